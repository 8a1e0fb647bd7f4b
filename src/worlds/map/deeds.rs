//! Where players have changed something, as against growth and decay.

use crate::changes::Report;
use crate::worlds::contents::Game;
use crate::{Bounds, Position};

/// In chunks.
#[derive(Clone, Debug)]
pub(super) struct Deeds {
    around: Vec<Bounds>,
    /// These count though their terrain may be the same, as where animals were killed.
    pub certain: Vec<Position>,
}

impl Deeds {
    pub fn of(report: &Report) -> Self {
        let has_heights = Game::of_layer(&report.terrain) == Game::Luanti;
        let chunk = |[x, y, z]: Position| [x >> 4, if has_heights { y >> 4 } else { 0 }, z >> 4];
        let places = report.places.iter();
        let around = places.clone().map(|it| Bounds::new(chunk(it.min), chunk(it.max)));
        // Nobody can say that nothing happened in these.
        let unknown = report.unreadable.iter().map(|it| Bounds::new(it.position, it.position));
        let entities = places.flat_map(|it| &it.entities).map(|it| chunk(it.position));
        let mut certain: Vec<_> = entities.collect();
        certain.sort_unstable();
        certain.dedup();
        Self { around: around.chain(unknown).collect(), certain }
    }

    pub fn may_touch(&self, chunk: Position) -> bool {
        self.around.iter().any(|it| it.contains(chunk))
    }
}
