//! A world in a bucket. It has an index of its own, made for few requests, which stands in for the
//! head and the sealed regions.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::diff::Source;
use super::walk::Walk;
use super::{Hit, View};
use crate::engine::error::Result;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::lineage::Moment;
use crate::engine::format::overlay::Digest;
use crate::engine::format::span::Span;
use crate::engine::region::Located;

/// Past this many published keys, comparing everything takes less memory.
const MAX_SUSPECTS: usize = 1 << 20;

/// Which state of which bucket it is.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    pub(crate) bucket: u64,
    /// Counts backups and publishes.
    pub(crate) number: u64,
    /// The id of the last backup.
    pub(crate) backup: u64,
    /// If there were publishes since: what a copy that has them notes in its lineage.
    pub(crate) published: Option<Moment>,
}

/// Keys that are about to be read.
#[derive(Clone, Copy)]
#[cfg_attr(not(any(feature = "bucket", fuzzing)), allow(dead_code))]
pub(crate) enum Keys<'a> {
    Sorted(&'a [Key]),
    Span(&'a Span),
}

#[cfg(any(feature = "bucket", fuzzing))]
impl Keys<'_> {
    pub(crate) fn touch(self, range: &crate::engine::format::range::KeyRange) -> bool {
        match self {
            Self::Span(span) => span.touches(range),
            Self::Sorted(keys) => {
                let next = keys.get(keys.partition_point(|key| *key < range.first));
                next.is_some_and(|key| *key <= range.last)
            }
        }
    }
}

pub(crate) trait Remote: Any + Send + Sync {
    fn standing(&self) -> Standing;
    /// The last backup as its own files have it, with its checkpoints.
    fn backed_up(&self) -> Arc<View>;
    fn find(&self, layer: LayerId, key: &Key) -> Result<Option<Located>>;
    fn walk(self: Arc<Self>, layer: LayerId, span: &Span) -> Walk<Located>;
    /// What was published over the last backup `after` that number; `None` is a removal.
    fn published(self: Arc<Self>, after: u64, layer: LayerId, span: &Span)
    -> Walk<Option<Located>>;
    /// Gets the wanted ones of these chunks into memory, as many as fit, in a few round trips.
    fn prefetch(
        &self,
        layer: LayerId,
        keys: Keys<'_>,
        is_wanted: &dyn Fn(&Key, &Located) -> bool,
    ) -> Result<()>;
    /// What the bucket had under `key` at `number`; `None` if it has not been touched since.
    fn as_it_was(&self, number: u64, layer: &LayerSpec, key: &Key) -> Result<Option<Digest>>;
    fn object_lens(&self) -> Result<Vec<u64>>;
    fn newest(&self) -> Result<Arc<View>>;
    /// The same past all caches, for reading everything once.
    fn afresh(&self) -> Arc<View>;
}

impl View {
    /// `head` only says which layers there are.
    #[cfg(any(feature = "bucket", fuzzing))]
    pub(crate) fn in_bucket(
        head: Arc<crate::engine::region::Region>,
        shelf: &Arc<crate::engine::folder::shelf::Shelf>,
        remote: Arc<dyn Remote>,
    ) -> Arc<Self> {
        Arc::new(Self { remote: Some(remote), ..Self::clone(&Self::over(head, shelf)) })
    }

    /// The bucket that shows through `layer`, and its id for that.
    pub(crate) fn remote_under(&self, layer: LayerId) -> Option<(&dyn Remote, LayerId)> {
        match self.beneath(layer) {
            Some((base, theirs)) => base.view.remote_under(theirs),
            None => Some((self.remote.as_deref()?, layer)),
        }
    }

    /// Fetches those of `keys` that are to come from a bucket and are not `at_hand`.
    pub(crate) fn prefetch(
        &self,
        layer: LayerId,
        keys: Keys<'_>,
        at_hand: impl Fn(Hit<'_>) -> bool,
    ) -> Result<()> {
        let Some((remote, theirs)) = self.remote_under(layer) else { return Ok(()) };
        // An overlay's own chunks can be read while the store is down.
        let is_remote = |key: &Key| {
            self.waiting_change(layer, key).0.is_none()
                && matches!(self.owner(layer, key, true), Ok(Some((view, _))) if view.remote.is_some())
        };
        let is_lacking = |chunk: &Located| !at_hand(Hit::Stored(&chunk.region, chunk.stored));
        let Keys::Sorted(keys) = keys else {
            return remote
                .prefetch(theirs, keys, &|key, chunk| is_lacking(chunk) && is_remote(key));
        };
        let keys: Vec<Key> = keys.iter().filter(|key| is_remote(key)).cloned().collect();
        remote.prefetch(theirs, Keys::Sorted(&keys), &|_, chunk| is_lacking(chunk))
    }
}

/// The keys under which two states of a bucket can differ. `None` unless publishes are all that lies
/// between them, and those are few and can be read.
pub(crate) fn suspects(sides: [&Source; 2], span: &Span) -> Option<BTreeSet<Key>> {
    let mut remotes = [sides[0].view.remote.clone()?, sides[1].view.remote.clone()?];
    remotes.sort_by_key(|remote| remote.standing().number);
    let ([old, new], [_, newer]) = (remotes.each_ref().map(|remote| remote.standing()), remotes);
    if (old.bucket, old.backup, sides[0].layer) != (new.bucket, new.backup, sides[1].layer) {
        return None;
    }
    let steps = newer.published(old.number, sides[0].layer, span).enumerate();
    steps.map(|(index, step)| Some(step.ok().filter(|_| index < MAX_SUSPECTS)?.0)).collect()
}
