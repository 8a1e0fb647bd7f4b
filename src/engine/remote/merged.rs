//! Reading on when the runs of a commit have been merged, and the old ones collected.
//!
//! The commit is still kept, only in other objects, so its readers are not to notice.

use std::sync::Arc;

use super::world::{self, World};
use crate::engine::error::{ErrorKind, Result};
use crate::engine::format::LayerId;
use crate::engine::format::bucket::page::{Extent, Leaf};
use crate::engine::format::bucket::root::Root;
use crate::engine::format::key::Key;
use crate::engine::format::record::{self, Owner};
use crate::engine::region::cursor::Gap;
use crate::engine::view::remote::Remote;
use crate::engine::view::walk::Walk;

impl World {
    /// The same commit in fewer runs, if the bucket has that.
    fn find_merged(&self) -> Result<Option<&Arc<Self>>> {
        let (own, host) = (&self.root, self.host());
        let (None, Some(newest)) = (self.merged.get(), own.runs.first()) else {
            return Ok(self.merged.get());
        };
        let is_kept = |now: &Root| now.bucket == own.bucket && now.kept_from <= own.number;
        let mut next = host.newest_root()?.filter(is_kept);
        while let Some(root) = next {
            let start = root.runs.iter().position(|run| run.number == newest.number);
            if let Some(runs) = start.map(|start| &root.runs[start..]) {
                let merged = || Self::new(host, Root { runs: runs.to_vec(), ..own.clone() });
                return Ok((runs.len() < own.runs.len()).then(|| self.merged.get_or_init(merged)));
            }
            next = world::earlier(host, &root, own.number)?;
        }
        Ok(None)
    }

    /// Tries `here`, and `there` if that has expired and a merge is why.
    fn either<T>(
        &self,
        here: impl FnOnce() -> Result<T>,
        there: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        if let Some(merged) = self.merged.get() {
            return there(merged);
        }
        match here() {
            Err(error) if error.kind() == ErrorKind::Expired => {
                there(self.find_merged()?.ok_or(error)?)
            }
            outcome => outcome,
        }
    }

    /// Runs `read` on whichever runs hold this commit now.
    pub(super) fn read_on<T>(&self, read: &dyn Fn(&Self) -> Result<T>) -> Result<T> {
        self.either(|| read(self), |merged| merged.read_on(read))
    }

    /// The same for a walk, which goes on after its last key.
    pub(super) fn walk_on<T: 'static>(
        self: Arc<Self>,
        walk: impl Fn(Arc<Self>) -> Walk<T> + Send + Sync + 'static,
    ) -> Walk<T> {
        let mut world = self.merged.get().cloned().unwrap_or(self);
        let (mut steps, mut last) = (walk(world.clone()), None::<Key>);
        Box::new(std::iter::from_fn(move || {
            loop {
                match steps.next()? {
                    Ok((key, _)) if last.as_ref().is_some_and(|last| key <= *last) => {}
                    Ok((key, found)) => {
                        last = Some(key.clone());
                        return Some(Ok((key, found)));
                    }
                    Err(gap) if gap.error.kind() == ErrorKind::Expired => {
                        world = match world.find_merged() {
                            Ok(Some(merged)) => merged.clone(),
                            Ok(None) => return Some(Err(gap)),
                            Err(error) => return Some(Err(Gap { error, ..gap })),
                        };
                        steps = walk(world.clone());
                    }
                    Err(gap) => return Some(Err(gap)),
                }
            }
        }))
    }

    /// The bytes of a record that the leaf has already led someone to. If they can no longer be
    /// `fetch`ed, they are made again from the merged run's.
    pub(super) fn record_on(
        &self,
        (layer, leaf): (LayerId, &Leaf),
        extent: Extent,
        fetch: &dyn Fn() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let again = |merged: &Self| -> Result<Option<Vec<u8>>> {
            let entry = leaf.entries.iter().find(|it| it.chunk.is_some_and(|it| it.0 == extent));
            let Some(key) = entry.map(|entry| entry.key.clone()) else { return Ok(None) };
            let Some(chunk) = merged.find(layer, &key)? else { return Ok(None) };
            let owner = Owner::Chunk { layer, key, schema: chunk.stored.stamp.schema() };
            let (mut bytes, place) = (Vec::new(), (leaf.file, extent.record.offset));
            let made = record::encode(&mut bytes, place, &owner, chunk.record()?.payload(), false);
            Ok((made == extent.record).then_some(bytes))
        };
        self.either(fetch, |merged| again(merged)?.map_or_else(fetch, Ok))
    }
}
