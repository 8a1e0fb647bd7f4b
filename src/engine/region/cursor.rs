//! Walks a tree in key order, and two trees side by side.
//!
//! A node must start with the digits that led to it, so no walk meets a node twice, whatever the
//! file says.

use std::cmp::Ordering;

use super::reader::Reader;
use crate::engine::error::{Error, Result};

use crate::engine::format::key::Key;
use crate::engine::format::node::{self, IndexEntry, Node, NodeRef};
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;

/// Keys that a walk can say nothing about, and why.
#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub(crate) range: KeyRange,
    pub(crate) error: Error,
}

impl From<Gap> for Error {
    fn from(gap: Gap) -> Self {
        gap.error
    }
}

/// What a walk yields, in key order. It goes on after a gap.
pub(crate) type Step<T> = Result<(Key, T), Gap>;

#[derive(Clone, Copy, PartialEq)]
enum Item {
    Node(NodeRef),
    Entry(IndexEntry),
}

/// The entries of a tree within a span. After an error it goes on past the damaged subtree.
pub(crate) struct Cursor {
    reader: Reader,
    span: Span,
    /// What is left, the next on top.
    stack: Vec<(Key, Item)>,
    last_node: u64,
}

impl Cursor {
    pub(crate) fn new(reader: &Reader, root: Option<NodeRef>, span: Span) -> Self {
        let stack = root.map(|root| (Key::default(), Item::Node(root))).into_iter().collect();
        Self { reader: reader.clone(), span, stack, last_node: 0 }
    }

    /// The offset of the node that was read last: after an error, the damaged one.
    pub(crate) fn last_node(&self) -> u64 {
        self.last_node
    }

    fn expand(&mut self, path: &[u8], at: NodeRef) -> Result<()> {
        self.last_node = at.offset();
        let bytes = self.reader.node(at)?;
        let mut push_items = || {
            let node = Node::parse(&bytes)?;
            if !node.prefix().starts_with(path) {
                return Err(node::MISPLACED);
            }
            if node.is_list() {
                let wanted =
                    node.listed()?.into_iter().rev().filter(|(key, _)| self.span.holds(key));
                self.stack.extend(wanted.map(|(key, entry)| (key, Item::Entry(entry))));
                return Ok(());
            }
            for digit in
                node::digits_descending(node.bitmap() & self.span.digits_after(node.prefix()))
            {
                let item = if node.is_leaf() {
                    Item::Entry(node.entry(digit)?)
                } else {
                    Item::Node(*node.child(digit)?)
                };
                self.stack.push((Key::child(node.prefix(), digit), item));
            }
            Ok(())
        };
        push_items().map_err(|flaw| self.reader.damaged(flaw, at.offset()))
    }

    /// Replaces a node on top by its items, or takes an entry off.
    fn step(&mut self) -> Result<Option<(Key, IndexEntry)>, Gap> {
        match self.stack.pop() {
            Some((key, Item::Entry(entry))) => Ok(Some((key, entry))),
            Some((path, Item::Node(at))) => match self.expand(&path, at) {
                Ok(()) => Ok(None),
                Err(error) => Err(Gap { range: KeyRange::of_prefix(&path), error }),
            },
            None => Ok(None),
        }
    }
}

impl Iterator for Cursor {
    type Item = Step<IndexEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.stack.is_empty() {
            if let Some(step) = self.step().transpose() {
                return Some(step);
            }
        }
        None
    }
}

/// The keys whose entries differ between two trees, each with what the second has. Trees of one
/// file skip the subtrees that they share. After a gap in one, all that the other has there differs.
pub(crate) struct Differences {
    old: Cursor,
    new: Cursor,
    same_file: bool,
}

impl Differences {
    pub(crate) fn new(old: Cursor, new: Cursor, same_file: bool) -> Self {
        Self { old, new, same_file }
    }

    fn advance(&mut self) -> Result<Option<(Key, Option<IndexEntry>)>, Gap> {
        loop {
            let order = match (self.old.stack.last(), self.new.stack.last()) {
                (None, None) => return Ok(None),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(old), Some(new)) => {
                    let is_node = |item: Item| matches!(item, Item::Node(_));
                    if self.same_file && old.1 == new.1 && (is_node(old.1) || old.0 == new.0) {
                        self.old.stack.pop();
                        self.new.stack.pop();
                        continue;
                    }
                    old.0.cmp(&new.0).then(is_node(new.1).cmp(&is_node(old.1)))
                }
            };
            let old = if order.is_le() { self.old.step()? } else { None };
            let new = if order.is_ge() { self.new.step()? } else { None };
            match (old, new) {
                (_, Some((key, entry))) => return Ok(Some((key, Some(entry)))),
                (Some((key, _)), None) => return Ok(Some((key, None))),
                (None, None) => {}
            }
        }
    }
}

impl Iterator for Differences {
    type Item = Step<Option<IndexEntry>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::engine::region::fixture::{self, LAYER, key, put};
    use crate::engine::region::writer::Durability;
    use crate::engine::storage::Storage;

    #[test]
    fn walks_and_differences_agree_with_a_map() {
        let (mut writer, _) = fixture::head(&Storage::memory());
        let (mut rng, mut model) = (fastrand::Rng::with_seed(1), BTreeMap::new());
        for round in 0..30u32 {
            let (before, mut changed) = (writer.region().clone(), BTreeSet::new());
            for _ in 0..rng.usize(1..40) {
                // Near and far, for leaves and for lists.
                let x = rng.i32(-40..40) << rng.choice([0, 0, 9, 20]).unwrap();
                let is_put = model.get(&key(x)) != Some(&true) || rng.bool();
                if !changed.insert(key(x)) {
                    continue;
                } else if is_put {
                    put(&mut writer.draft, x, &round.to_le_bytes());
                } else {
                    writer.draft.remove(LAYER, key(x)).unwrap();
                }
                model.insert(key(x), is_put);
            }
            writer.commit(Durability::Buffered).unwrap();
            let [old, new] = [&before, writer.region()].map(|it| it.cursor(LAYER, Span::All));
            let differing = Differences::new(old, new, true).map(|step| step.unwrap().0);
            assert!(differing.eq(changed), "round {round}");
            let walked = writer.region().cursor(LAYER, Span::All).map(|step| step.unwrap());
            assert!(walked.map(|(key, entry)| (key, entry.stored().is_some())).eq(model.clone()));
        }
    }

    #[test]
    fn a_ruined_node_is_a_gap_that_has_its_keys_and_the_walk_goes_on() {
        let (mut writer, file) = fixture::head(&Storage::memory());
        (0..200).for_each(|x| put(&mut writer.draft, x, b"chunk"));
        writer.commit(Durability::Buffered).unwrap();
        let mut cursor = writer.region().cursor(LAYER, Span::All);
        cursor.nth(100).unwrap().unwrap();
        file.write_at(cursor.last_node(), b"ruined").unwrap();

        let steps: Vec<_> = writer.region().afresh().unwrap().cursor(LAYER, Span::All).collect();
        let gaps: Vec<_> = steps.iter().filter_map(|step| step.as_ref().err()).collect();
        assert!(gaps.len() == 1 && steps[0].is_ok() && steps[steps.len() - 1].is_ok());
        for x in 0..200 {
            let is_walked = steps.iter().flatten().any(|(own, _)| *own == key(x));
            assert_ne!(is_walked, gaps[0].range.contains(&key(x)), "{x}");
        }
    }
}
