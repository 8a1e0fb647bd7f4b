//! Sending objects, and building runs out of them.

use std::collections::HashMap;
use std::sync::Arc;

use super::host::Host;
use super::protection::{Drawn, Protection};
use super::store::{Action, Condition, Request};
use super::{envelope, roots};
use crate::engine::error::{Error, Result};
use crate::engine::format::bucket::name::Listed;
use crate::engine::format::bucket::page::{
    self, BRANCH_PAGES, Entry, Extent, LEAF_ENTRIES, Leaf, PageRef, Place,
};
use crate::engine::format::bucket::root::{Earlier, Root, Run};
use crate::engine::format::bucket::{MAX_OBJECT_LEN, OBJECTS, Object, Piece};
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::key::Key;
use crate::engine::format::record::{self, Owner, Payload};
use crate::engine::format::{FileId, LayerId};
use crate::engine::stamp::Stamp;
use crate::engine::storage::Bytes;

/// Objects are cut at about this length, which bounds what a failed request costs.
pub(crate) const OBJECT_LEN: usize = 8 << 20;
/// What is sent side by side.
const ROUND_LEN: u64 = 32 << 20;
const ROUND_OBJECTS: usize = 64;

/// Objects on their way. They are in the store only after [`finish`](Self::finish).
pub(crate) struct Upload {
    host: Arc<Host>,
    protection: Arc<dyn Protection>,
    /// See [`Drawn`]. It is worth a request only to an upload of more than one round.
    key_note: Option<Request>,
    epoch: u64,
    /// By id, those that no collector can delete while the epoch lasts.
    there: HashMap<u64, Object>,
    /// The names and lengths of what an upload has sent before it was interrupted.
    sent: HashMap<String, u64>,
    waiting: Vec<Request>,
    /// Whether this process will read them.
    keeps: bool,
    pub(crate) objects: u64,
    pub(crate) bytes: u64,
}

impl Upload {
    /// For a change to the root that was last read.
    fn new(host: &Arc<Host>, epoch: u64) -> Self {
        Self::under(host, Drawn { protection: host.keys().protection(), key_note: None }, epoch, [])
    }

    fn under(
        host: &Arc<Host>,
        Drawn { protection, key_note }: Drawn,
        epoch: u64,
        sent: impl IntoIterator<Item = Listed>,
    ) -> Self {
        let sent = sent.into_iter().map(|it| (it.name, it.len)).collect();
        let (host, there, waiting) = (host.clone(), HashMap::new(), Vec::new());
        let (keeps, objects, bytes) = (false, 0, 0);
        Self { host, protection, key_note, epoch, there, sent, waiting, keeps, objects, bytes }
    }

    /// Leaves out the objects that the root `lists`, and those that an upload of this epoch has
    /// sent before it was interrupted.
    pub(crate) fn skipping(
        host: &Arc<Host>,
        epoch: u64,
        lists: impl IntoIterator<Item = Object>,
    ) -> Result<Self> {
        let sent = host.list(&format!("{OBJECTS}/{epoch}"))?.into_iter();
        Ok(Self {
            there: lists.into_iter().map(|object| (object.id, object)).collect(),
            sent: sent.map(|it| (it.name, it.len)).collect(),
            ..Self::new(host, epoch)
        })
    }

    /// For a bucket's first root, or its first encrypted one. It too goes on where it was interrupted.
    pub(crate) fn under_new_key(host: &Arc<Host>, epoch: u64) -> Result<Self> {
        let listed = host.list(OBJECTS)?;
        Ok(Self::under(host, host.keys().draw(&host.link, epoch, &listed)?, epoch, listed))
    }

    pub(crate) fn protection(&self) -> &Arc<dyn Protection> {
        &self.protection
    }

    pub(super) fn was_sent(&self, object: &Object) -> bool {
        self.sent.get(&self.protection.name(object)) == Some(&object.len)
    }

    pub(crate) fn add(&mut self, content: &[u8]) -> Result<Object> {
        let object = Object::of(self.epoch, content);
        if object.len > MAX_OBJECT_LEN {
            return Err(Error::over_limit(
                "an object's length",
                content.len(),
                MAX_OBJECT_LEN as usize,
            ));
        }
        if let Some(there) = self.there.get(&object.id).filter(|there| there.len == object.len) {
            return Ok(*there);
        }
        self.there.insert(object.id, object);
        if !self.was_sent(&object) {
            self.put(object, content)?;
        }
        Ok(object)
    }

    pub(super) fn put(&mut self, object: Object, content: &[u8]) -> Result<()> {
        if self.keeps {
            self.host.blocks.keep(object, content);
        }
        let stored = Bytes::new(self.protection.store(&object, 0, content)?);
        let name = self.protection.name(&object);
        self.waiting.push(Request::new(name, Action::Put(stored, Condition::Always)));
        (self.objects, self.bytes) = (self.objects + 1, self.bytes + object.len);
        let len: u64 = self.waiting.iter().map(Request::len).sum();
        if len >= ROUND_LEN || self.waiting.len() >= ROUND_OBJECTS {
            self.waiting.splice(..0, self.key_note.take());
            self.finish()?;
        }
        Ok(())
    }

    /// Keeps a copy of `root`, for the change that is about to drop some of its objects.
    pub(crate) fn add_root(&mut self, root: &Root) -> Result<Earlier> {
        Ok(Earlier { root: self.add(&roots::encode(root))?, until: root.number })
    }

    pub(crate) fn finish(&mut self) -> Result<()> {
        self.host.link.demand(&std::mem::take(&mut self.waiting)).map(drop)
    }
}

impl Host {
    /// The objects whose names start with `folder`.
    pub(super) fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let replies = self.link.demand(&[Request::new(folder, Action::List)])?;
        let listed = replies.into_iter().flat_map(|reply| reply.listed);
        Ok(listed.filter_map(|(name, len)| Listed::parse(&name, len)).collect())
    }
}

/// Pages in key order, and the object that is being filled with them.
#[derive(Default)]
pub(crate) struct Pages {
    pages: Vec<PageRef>,
    content: Vec<u8>,
    len: u64,
}

impl Pages {
    pub(crate) fn of(leaves: Vec<PageRef>) -> Self {
        Self { pages: leaves, ..Self::default() }
    }

    fn append(&mut self, first: Place, last: Place, height: u8, bytes: &[u8]) -> PageRef {
        let (offset, stored) = (self.content.len() as u64, envelope::wrap(bytes));
        self.content.extend_from_slice(&stored);
        PageRef { first, last, height, object: Object::SAME, offset, len: stored.len() as u64 }
    }

    pub(crate) fn add_leaf(&mut self, layer: LayerId, leaf: &Leaf) {
        let (Some(first), Some(last)) = (leaf.entries.first(), leaf.entries.last()) else { return };
        let [first, last] = [first, last].map(|entry| (layer, entry.key.clone()));
        debug_assert!(self.pages.last().is_none_or(|before| before.last < first));
        let page = self.append(first, last, 0, &leaf.encode());
        self.pages.push(page);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.content.len() >= OBJECT_LEN
    }

    /// Ends the object.
    pub(crate) fn cut(&mut self, upload: &mut Upload) -> Result<()> {
        if !self.content.is_empty() {
            let object = upload.add(&std::mem::take(&mut self.content))?;
            let unplaced = self.pages.iter_mut().rev().take_while(|it| it.object == Object::SAME);
            unplaced.for_each(|page| page.object = object);
            self.len += object.len;
        }
        Ok(())
    }

    pub(crate) fn into_leaves(mut self, upload: &mut Upload) -> Result<Vec<PageRef>> {
        self.cut(upload).map(|()| self.pages)
    }

    /// Puts branches over the leaves. `None` without any.
    pub(crate) fn into_run(mut self, upload: &mut Upload, number: u64) -> Result<Option<Run>> {
        while self.pages.len() > 1 {
            for children in std::mem::take(&mut self.pages).chunks(BRANCH_PAGES) {
                let (first, last) = (&children[0], &children[children.len() - 1]);
                let (bytes, height) = (page::encode_branch(children), first.height + 1);
                let page = self.append(first.first.clone(), last.last.clone(), height, &bytes);
                self.pages.push(page);
            }
        }
        self.cut(upload)?;
        Ok(self.pages.pop().map(|top| Run { top, number, len: self.len }))
    }
}

/// What a published run has under a key.
pub(crate) enum Content<'a> {
    Removed,
    Chunk(Payload<'a>, Stamp),
    /// Its record was found ruined.
    Lost(Stamp),
}

/// Writes a published run. Each object has some records, and the leaves that lead to them.
pub(crate) struct RunWriter {
    pub(crate) upload: Upload,
    pages: Pages,
    layer: LayerId,
    leaf: Leaf,
}

impl RunWriter {
    pub(crate) fn new(host: &Arc<Host>, epoch: u64) -> Self {
        let pieces = vec![Piece { start: HEADER_LEN, object: Object::SAME }];
        let file = FileId(host.link.random());
        Self {
            upload: Upload { keeps: true, ..Upload::new(host, epoch) },
            pages: Pages::default(),
            layer: LayerId::VALUES,
            leaf: Leaf { file, pieces, dictionary: None, entries: Vec::new() },
        }
    }

    fn end_leaf(&mut self) {
        self.pages.add_leaf(self.layer, &self.leaf);
        self.leaf.entries.clear();
    }

    /// In order of layer and key.
    pub(crate) fn add(
        &mut self,
        (layer, key): (LayerId, Key),
        number: u64,
        content: Content<'_>,
    ) -> Result<()> {
        if layer != self.layer || self.leaf.entries.len() == LEAF_ENTRIES || self.pages.is_full() {
            self.end_leaf();
            self.layer = layer;
        }
        if self.pages.is_full() {
            self.pages.cut(&mut self.upload)?;
            self.leaf.file = FileId(self.upload.host.link.random());
        }
        let chunk = match content {
            Content::Removed => None,
            Content::Lost(stamp) => Some((Extent::LOST, stamp)),
            Content::Chunk(payload, stamp) => {
                let owner = Owner::Chunk { layer, key: key.clone(), schema: stamp.schema() };
                let (out, file) = (&mut self.pages.content, (self.leaf.file, HEADER_LEN));
                let record = record::encode(out, file, &owner, payload, false);
                Some((Extent { record, len: HEADER_LEN + out.len() as u64 - record.offset }, stamp))
            }
        };
        self.leaf.entries.push(Entry { key, number, chunk, base: None });
        Ok(())
    }

    /// `None` if nothing was added. The upload is yet to be finished.
    pub(crate) fn end(&mut self, number: u64) -> Result<Option<Run>> {
        self.end_leaf();
        std::mem::take(&mut self.pages).into_run(&mut self.upload, number)
    }
}
