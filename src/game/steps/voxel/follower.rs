//! Ties a handle of the step cache to the voxel world that it is baked from.
//!
//! A bake names the edits that it was made from, and is used only while they are the world's. So no
//! order of saving, no crash and no restore can leave one that contradicts the world.

use std::sync::Arc;

use super::edits::{LiveEdits, Seen};
use crate::steps::StepSource;
use crate::steps::stored::Origin;
use crate::{Bounds, Layer, Position};

#[derive(Default)]
pub(crate) struct Follower {
    edits: Option<Arc<LiveEdits>>,
    seen: Seen,
}

impl Follower {
    /// Follows the source's world, if it has one.
    pub(crate) fn follow(&mut self, source: &(impl StepSource + ?Sized)) {
        if let Some(edits) = source.voxels().map(|terrain| terrain.live_edits())
            && !self.edits.as_ref().is_some_and(|own| Arc::ptr_eq(own, edits))
        {
            self.switch(edits.clone());
        }
    }

    fn switch(&mut self, edits: Arc<LiveEdits>) {
        *self = Self { edits: Some(edits), seen: Seen::default() };
    }

    #[inline(always)]
    pub(crate) fn is_behind(&self) -> bool {
        self.edits.as_ref().is_some_and(|edits| edits.is_ahead_of(self.seen))
    }

    /// The step chunks that must leave memory.
    pub(crate) fn catch_up(&mut self) -> Vec<Bounds> {
        let Some(edits) = &self.edits else { return Vec::new() };
        edits.catch_up(&mut self.seen).unwrap_or_else(|| {
            self.edits = None;
            vec![Bounds::ALL]
        })
    }

    /// Follows the world that a stored bake names, if it runs and no other is followed.
    pub(crate) fn follow_origin(&mut self, layer: &Layer, origin: Option<Origin>) {
        if let (None, Some(origin)) = (&self.edits, origin)
            && let Some(edits) = LiveEdits::find(layer, origin.world)
        {
            self.switch(edits);
        }
    }

    /// Whether a bake of this origin shows the terrain as it is now.
    pub(crate) fn trusts(&self, position: Position, origin: Option<Origin>) -> bool {
        match &self.edits {
            Some(edits) => edits.digest(position) == Some(origin.map_or(0, |it| it.edits)),
            None => origin.is_none(),
        }
    }

    /// What a bake by `source` would be made from now. `Err` if that is not known.
    pub(crate) fn origin(
        &self,
        position: Position,
        source: &(impl StepSource + ?Sized),
    ) -> Result<Option<Origin>, ()> {
        let Some(live) = &self.edits else { return Ok(None) };
        // The world may hold a chunk that has been written since.
        let edits = source.voxels().map_or_else(|| live.digest(position), |it| it.digest(position));
        Ok(Some(Origin { world: live.world, edits: edits.ok_or(())? }))
    }
}
