//! What step caches learn from a world.

use std::sync::Arc;

use super::{BlockPosition, World, WorldReader};
use crate::steps::LiveEdits;
use crate::{Layer, Position};

/// A world's end of its [`LiveEdits`].
pub(super) struct Announcer(Arc<LiveEdits>);

impl Announcer {
    pub fn new(reader: &WorldReader) -> Self {
        Self(LiveEdits::start(reader))
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl World {
    pub(crate) fn live_edits(&self) -> &Arc<LiveEdits> {
        &self.announcer.0
    }

    pub(super) fn announce_edit(&self, position: Position, index: u32) {
        if let Some(chunk) = self.edited_chunk(position) {
            self.live_edits().set((position, index), chunk.edit(index), || chunk.edits().collect());
        }
    }

    /// For after each call that may save, drop or bring back unsaved edits.
    pub(super) fn announce_unsaved(&self) {
        let loaded = self.streamer.unseen_by_reads().filter(|&at| self.chunk(at).is_some());
        let edits_of = |at| self.edited_chunk(at).into_iter().flat_map(|it| it.edits()).collect();
        self.live_edits().keep_unsaved(loaded, edits_of);
    }
}

impl WorldReader {
    pub(crate) fn edits_layer(&self) -> &Layer {
        &self.edits
    }

    pub(crate) fn block_position(&self, chunk: Position, index: u32) -> BlockPosition {
        let (origin, local) = (self.shape().origin(chunk), self.shape().local(index));
        [0, 1, 2].map(|axis| origin[axis] + i64::from(local[axis]))
    }
}
