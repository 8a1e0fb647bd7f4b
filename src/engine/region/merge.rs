//! Copy on write: makes a new tree from an old one and sorted changes, writing only changed paths.

use super::append::Appender;
use super::reader::Reader;
use crate::engine::error::Result;
use crate::engine::format::Flaw;
use crate::engine::format::key::Key;
use crate::engine::format::node::{self, IndexEntry, MISPLACED, Node, NodeRef};

/// Keys go into a list if their leaves would have fewer entries than this on average.
const SPARSE_LEAF_ENTRIES: usize = 8;

/// A key and its new entry; `None` deletes it.
pub(super) type Edit = (Key, Option<IndexEntry>);

pub(super) struct Merge<'a> {
    pub(super) reader: &'a Reader,
    pub(super) out: &'a mut Appender,
    /// Chunks gained less chunks lost.
    pub(super) gained: i64,
}

impl Merge<'_> {
    pub(super) fn tree(
        &mut self,
        root: Option<NodeRef>,
        edits: &[Edit],
    ) -> Result<Option<NodeRef>> {
        debug_assert!(edits.is_sorted_by(|a, b| a.0 < b.0));
        self.subtree(root, edits, 0)
    }

    /// All of `edits`, and the node if it is sound, share their first `known` digits.
    fn subtree(
        &mut self,
        at: Option<NodeRef>,
        edits: &[Edit],
        known: usize,
    ) -> Result<Option<NodeRef>> {
        let (Some((first, _)), Some((last, _))) = (edits.first(), edits.last()) else {
            return Ok(at);
        };
        let reader = self.reader;
        let damaged = |flaw: Flaw| reader.damaged(flaw, at.map_or(0, NodeRef::offset));
        let bytes = at.map(|at| reader.node(at)).transpose()?;
        let old = bytes.as_deref().map(Node::parse).transpose().map_err(damaged)?;

        if let Some(list) = old.filter(|old| old.is_list()) {
            return self.relist(at, list.listed().map_err(damaged)?, edits, known);
        }
        let depth = shared_len(first, last).min(first.len() - 1);
        if old.is_none() && depth >= known && self.are_sparse(edits, depth) {
            return self.list(depth, edits);
        }
        let depth = old.map_or(depth, |old| depth.min(shared_len(first, old.prefix())));
        let (prefix, is_leaf) = (&first[..depth], depth == first.len() - 1);
        let same_node = old.filter(|old| old.depth() == depth);
        let kind_fits = same_node.map_or(old.is_none() || !is_leaf, |old| old.is_leaf() == is_leaf);
        if depth < known || !kind_fits {
            return Err(damaged(MISPLACED));
        }
        let digits = || {
            node::digits_descending(same_node.map_or(0, Node::bitmap))
                .zip(same_node.into_iter().cycle())
        };

        if is_leaf {
            let mut entries = [None; 64];
            for (digit, old) in digits() {
                entries[usize::from(digit)] = Some(old.entry(digit).map_err(damaged)?);
            }
            return self.leaf(at, prefix, entries, edits);
        }
        let mut children = [None; 64];
        for (digit, old) in digits() {
            children[usize::from(digit)] = Some(*old.child(digit).map_err(damaged)?);
        }
        if let Some(&digit) = old.and_then(|old| old.prefix().get(depth)) {
            children[usize::from(digit & 63)] = at;
        }
        let mut changed = false;
        for run in edits.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)) {
            let child = &mut children[usize::from(run[0].0[depth])];
            let new = self.subtree(*child, run, depth + 1)?;
            changed |= std::mem::replace(child, new) != new;
        }
        let mut left = children.iter().flatten();
        match (left.next(), left.next()) {
            _ if !changed => Ok(at),
            (only, None) => Ok(only.copied()),
            _ => self.out.node(|out| node::encode_branch(out, prefix, &children)).map(Some),
        }
    }

    fn are_sparse(&self, edits: &[Edit], depth: usize) -> bool {
        let len = edits[0].0.len();
        let leaves = || edits.chunk_by(|a, b| a.0[..len - 1] == b.0[..len - 1]).count();
        edits.len() <= 64
            && (2..=node::MAX_END_LEN).contains(&(len - depth))
            && edits.iter().all(|(key, entry)| key.len() == len && entry.is_some())
            && edits.len() < SPARSE_LEAF_ENTRIES * leaves()
    }

    fn list(&mut self, depth: usize, edits: &[Edit]) -> Result<Option<NodeRef>> {
        let listed: Vec<_> =
            edits.iter().filter_map(|(key, entry)| Some((key, (*entry)?))).collect();
        self.gained += chunks(listed.iter().map(|listed| listed.1));
        self.out.node(|out| node::encode_list(out, depth, &listed)).map(Some)
    }

    /// Builds a list's subtree anew, in whatever shape now suits it.
    fn relist(
        &mut self,
        at: Option<NodeRef>,
        old: Vec<(Key, IndexEntry)>,
        edits: &[Edit],
        known: usize,
    ) -> Result<Option<NodeRef>> {
        let old_chunks = chunks(old.iter().map(|listed| listed.1));
        let mut all: Vec<Edit> = Vec::with_capacity(old.len() + edits.len());
        let mut old = old.into_iter().map(|(key, entry)| (key, Some(entry))).peekable();
        let mut changed = false;
        for (key, new) in edits {
            all.extend(std::iter::from_fn(|| old.next_if(|listed| listed.0 < *key)));
            changed |= *new != old.next_if(|listed| listed.0 == *key).and_then(|listed| listed.1);
            all.extend(new.is_some().then(|| (key.clone(), *new)));
        }
        if !changed {
            return Ok(at);
        }
        all.extend(old);
        if all.windows(2).any(|pair| pair[1].0.starts_with(&pair[0].0)) {
            return Err(self.reader.damaged(MISPLACED, at.map_or(0, NodeRef::offset)));
        }
        self.gained -= old_chunks;
        self.subtree(None, &all, known)
    }

    fn leaf(
        &mut self,
        at: Option<NodeRef>,
        prefix: &[u8],
        mut entries: [Option<IndexEntry>; 64],
        edits: &[Edit],
    ) -> Result<Option<NodeRef>> {
        let mut changed = false;
        for (key, new) in edits {
            let old = std::mem::replace(&mut entries[usize::from(key[prefix.len()])], *new);
            self.gained += chunks(*new) - chunks(old);
            changed |= old != *new;
        }
        if !changed {
            Ok(at)
        } else if entries.iter().all(Option::is_none) {
            Ok(None)
        } else {
            self.out.node(|out| node::encode_leaf(out, prefix, &entries)).map(Some)
        }
    }
}

fn chunks(entries: impl IntoIterator<Item = IndexEntry>) -> i64 {
    entries.into_iter().filter_map(IndexEntry::stored).count() as i64
}

fn shared_len(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
