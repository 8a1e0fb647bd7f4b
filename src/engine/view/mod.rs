//! One state of the world, and the one order in which a key is looked for in it:
//!
//! 1. the waiting batches, newest first; or at an archived checkpoint, the old versions;
//! 2. the head's index, where a tombstone ends the search; or in a bucket, its index alone;
//! 3. the head's masks;
//! 4. the one sealed region whose run of keys has it;
//! 5. in an overlay, the marks, which end the search too, and then the base;
//! 6. chunks that were built and wait, which yield to anything else.
//!
//! `locate` follows it for one key and `walk` for many. Nothing that a view can reach changes.

pub(crate) mod base;
pub(crate) mod checkpoints;
mod deferred;
pub(crate) mod diff;
mod hit;
pub(crate) mod join;
mod locate;
pub(crate) mod past;
pub(crate) mod remote;
mod schemas;
mod touched;
mod waiting;
pub(crate) mod walk;

use std::sync::Arc;

use base::Base;
pub(crate) use deferred::Deferred;
pub(crate) use hit::{Found, Hit, decode, in_place};
use past::Past;
use remote::Remote;
pub(crate) use waiting::{Pending, PendingChange};

use crate::engine::chunk::Address;
use crate::engine::codec::Undecoded;
use crate::engine::error::Error;
use crate::engine::folder::Pool;
use crate::engine::folder::shelf::Shelf;
use crate::engine::format::Flaw;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::region::Region;

#[derive(Clone)]
pub(crate) struct View {
    pub(crate) head: Arc<Region>,
    pub(crate) shelf: Arc<Shelf>,
    /// Batches that were handed over and are not yet committed, oldest first.
    pub(crate) waiting: Vec<Arc<Pending>>,
    /// Set at an archived checkpoint, where `head` is the history's base.
    past: Option<Arc<Past>>,
    /// Set in an overlay, but only for its readers: upkeep works on the files [alone](Self::alone).
    pub(crate) base: Option<Arc<Base>>,
    /// Set for a world in a bucket.
    pub(crate) remote: Option<Arc<dyn Remote>>,
}

impl View {
    /// A commit with the regions that it lists.
    pub(crate) fn of(head: Arc<Region>, pool: &Arc<Pool>) -> Arc<Self> {
        Self::over(head.clone(), &Shelf::new(&head, pool))
    }

    /// A commit over the regions of a later one of the same head. Sealing only moves into regions
    /// what every kept commit has in its own index too, so these serve it as well.
    pub(crate) fn over(head: Arc<Region>, shelf: &Arc<Shelf>) -> Arc<Self> {
        Arc::new(Self {
            head,
            shelf: shelf.clone(),
            waiting: Vec::new(),
            past: None,
            base: None,
            remote: None,
        })
    }

    /// The same without the waiting batches.
    pub(crate) fn committed(self: Arc<Self>) -> Arc<Self> {
        if self.waiting.is_empty() {
            return self;
        }
        Arc::new(Self { waiting: Vec::new(), ..Self::clone(&self) })
    }

    /// Whether it is a checkpoint's that has old versions laid over a later commit, or lies over one.
    pub(crate) fn is_archived(&self) -> bool {
        self.past.is_some() || self.base.as_ref().is_some_and(|base| base.view.is_archived())
    }

    pub(crate) fn commit_number(&self) -> u64 {
        self.past.as_ref().map_or(self.head.catalog.commit, |past| past.checkpoint.commit)
    }

    pub(crate) fn time(&self) -> u64 {
        self.past.as_ref().map_or(self.head.catalog.time, |past| past.checkpoint.commit_time)
    }

    /// The user's layers and values, in order of id.
    pub(crate) fn layers(&self) -> Vec<Arc<LayerSpec>> {
        let mut layers = match &self.past {
            Some(past) => past.checkpoint.layers.clone(),
            None => self.head.catalog.user_specs(),
        };
        if let Some(base) = &self.base {
            layers.extend_from_slice(&base.gained);
            layers.sort_by_key(|spec| spec.id);
        }
        layers
    }

    #[cold]
    pub(crate) fn undecoded(&self, why: Undecoded) -> Error {
        why.error(self.head.reader.path(), |flaw| self.damaged(flaw))
    }

    /// For what is wrong with something that the head leads to.
    #[cold]
    pub(crate) fn damaged(&self, flaw: Flaw) -> Error {
        Error::at(crate::engine::error::ErrorKind::Damaged, self.head.reader.path(), flaw.0)
    }
}

pub(crate) fn address(spec: &LayerSpec, key: &Key) -> Address {
    match spec.id {
        id if id.has_names() => Address::Value(key.name()),
        _ => Address::Chunk { layer: spec.name.clone(), position: key.position() },
    }
}
