//! Stands in for the follower of voxel worlds in a build that has none.

use super::StepSource;
use super::stored::Origin;
use crate::{Bounds, Layer, Position};

#[derive(Default)]
pub(crate) struct Follower {}

impl Follower {
    pub(crate) fn follow(&mut self, _: &(impl StepSource + ?Sized)) {}

    pub(crate) fn follow_origin(&mut self, _: &Layer, _: Option<Origin>) {}

    pub(crate) fn is_behind(&self) -> bool {
        false
    }

    pub(crate) fn catch_up(&mut self) -> Vec<Bounds> {
        Vec::new()
    }

    pub(crate) fn trusts(&self, _: Position, origin: Option<Origin>) -> bool {
        origin.is_none()
    }

    pub(crate) fn origin(
        &self,
        _: Position,
        _: &(impl StepSource + ?Sized),
    ) -> Result<Option<Origin>, ()> {
        Ok(None)
    }
}
