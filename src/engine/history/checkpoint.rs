//! The list of checkpoints. Each has two entries: by its commit's number, and by its name.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::engine::error::Result;
use crate::engine::format::annex::KeptCommit;
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::format::node::Stored;
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::CommitRef;
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{Flaw, LayerId, Version};
use crate::engine::hash::xxh3_128;
use crate::engine::region::Region;
use crate::engine::region::draft::Draft;
use crate::engine::stamp::Stamp;

/// The first number of a key says which part of the list it is in.
const BY_COMMIT: u64 = 0;
const DROPPED: u64 = 1;
const BY_NAME: u64 = 1 << 47;
/// The highest commit number that a key can hold.
pub(crate) const LAST_COMMIT: u64 = (1 << 48) - 1;

/// Who made a checkpoint, and what for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CheckpointKind {
    /// A person chose its name, so thinning spares it. All that 0.1 made are of this kind.
    Named,
    /// A schedule made it, and thinning may drop it.
    Automatic,
    /// It keeps what a rollback replaced. Choosing a checkpoint by time passes it over.
    Undo,
}

/// A policy for which checkpoints to keep.
pub(crate) trait Thinning: Debug + Send + Sync + RefUnwindSafe {
    /// Whether each is to stay, given the times and kinds of all, in the order of making.
    fn stays(&self, made: &[(u64, CheckpointKind)]) -> Vec<bool>;
}

const KINDS: [CheckpointKind; 3] =
    [CheckpointKind::Named, CheckpointKind::Automatic, CheckpointKind::Undo];

#[derive(Clone, Debug)]
pub(crate) struct CheckpointRecord {
    pub(crate) name: String,
    pub(crate) kind: CheckpointKind,
    pub(crate) time: u64,
    pub(crate) commit: u64,
    pub(crate) commit_time: u64,
    pub(crate) layers: Vec<Arc<LayerSpec>>,
}

impl CheckpointRecord {
    /// One that keeps the commit of `head`.
    pub(crate) fn of(head: &Region, name: &str, kind: CheckpointKind, time: u64) -> Self {
        let catalog = &head.catalog;
        let layers = catalog.user_layers().iter().map(|layer| layer.spec.clone()).collect();
        Self {
            name: name.into(),
            kind,
            time,
            commit: catalog.commit,
            commit_time: catalog.time,
            layers,
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = vec![self.kind as u8];
        wire::put_bytes(&mut out, self.name.as_bytes());
        [self.time, self.commit_time].into_iter().for_each(|time| wire::put_varint(&mut out, time));
        wire::put_list(&mut out, &self.layers, |out, spec| {
            LayerState::empty(spec.clone()).encode(out)
        });
        out
    }

    pub(crate) fn parse(commit: u64, bytes: &[u8]) -> Result<Self, Flaw> {
        const MALFORMED: Flaw = Flaw("a checkpoint's record is malformed");
        let mut fields = Fields(bytes);
        let [kind] = fields.array()?;
        let layer = |fields: &mut Fields<'_>| {
            let spec = LayerState::parse(fields, Version::CURRENT).map_err(|_| MALFORMED)?.spec;
            if spec.id <= LayerId::LAST { Ok(spec) } else { Err(MALFORMED) }
        };
        Ok(Self {
            // A later release's kind is spared, as a person's checkpoint is.
            kind: KINDS.get(usize::from(kind)).copied().unwrap_or(CheckpointKind::Named),
            name: fields.name()?.into(),
            time: fields.varint()?,
            commit,
            commit_time: fields.varint()?,
            layers: fields.list(layer)?,
        })
    }

    /// Adds it to the list.
    pub(crate) fn add(&self, draft: &mut Draft) -> Result<()> {
        let (list, stamp) = (LayerId::CHECKPOINTS, Stamp::from_parts(0, 0));
        draft.declare(&LayerSpec::unnamed(list));
        draft.put(list, by_commit(self.commit), stamp, &self.encode())?;
        draft.put(list, by_name(&self.name), stamp, &self.commit.to_le_bytes())?;
        let history = draft.history();
        history.checkpoints += 1;
        if self.kind == CheckpointKind::Automatic {
            history.last_automatic = self.time;
        }
        Ok(())
    }

    /// Takes it off the list, and leaves word for sealing to free what only it held.
    pub(crate) fn remove(&self, draft: &mut Draft) -> Result<()> {
        let list = LayerId::CHECKPOINTS;
        draft.remove(list, by_commit(self.commit))?;
        draft.remove(list, by_name(&self.name))?;
        draft.put(list, dropped(self.commit), Stamp::from_parts(0, 0), &[])?;
        if draft.catalog.root(LayerId::KEPT).is_some() {
            draft.remove(LayerId::KEPT, by_commit(self.commit))?;
        }
        let history = draft.history();
        history.checkpoints = history.checkpoints.saturating_sub(1);
        Ok(())
    }
}

pub(crate) fn by_commit(commit: u64) -> Key {
    Key::of_numbers(BY_COMMIT, commit)
}

/// 95 bits of the name's hash, so that a name of any length takes the same room.
pub(crate) fn by_name(name: &str) -> Key {
    let hash = xxh3_128(name.as_bytes());
    Key::of_numbers(BY_NAME | (hash >> 64) as u64, hash as u64)
}

pub(crate) fn dropped(commit: u64) -> Key {
    Key::of_numbers(DROPPED, commit)
}

/// The keys that `key` gives for `commits`.
pub(crate) fn keys(key: fn(u64) -> Key, commits: RangeInclusive<u64>) -> KeyRange {
    KeyRange { first: key(*commits.start()), last: key(LAST_COMMIT.min(*commits.end())) }
}

/// Notes where a commit of this head lies. The entry points to its catalog, and has its end in
/// place of a time.
pub(crate) fn keep(draft: &mut Draft, kept: KeptCommit) -> Result<()> {
    draft.declare(&LayerSpec::unnamed(LayerId::KEPT));
    let stored =
        Stored { record: kept.at.catalog, stamp: Stamp::from_parts(0, kept.at.end), order: 0 };
    draft.put_reference(LayerId::KEPT, by_commit(kept.number), stored)
}

pub(crate) fn kept(key: &Key, stored: Stored) -> KeptCommit {
    KeptCommit {
        number: key.numbers().1,
        at: CommitRef { end: stored.stamp.time(), catalog: stored.record },
    }
}
