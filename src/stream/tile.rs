//! The state of 64 neighbouring positions, a bit each, so that a plan is made a word at a time.

use super::{Detail, StreamOptions};
use crate::{Bounds, Position};

/// How positions are grouped: the base-2 logarithm of a tile's side along each axis.
#[derive(Clone, Copy)]
pub(super) struct Tiling([u32; 3]);

impl Tiling {
    pub fn of(options: &StreamOptions) -> Self {
        Self(if options.vertical_radius.is_some() { [2, 2, 2] } else { [3, 0, 3] })
    }

    /// The position's tile, and its bit there. X counts fastest, then y.
    pub fn locate(self, position: Position) -> (Position, u64) {
        let [x, y, z] = [0, 1, 2].map(|axis| position[axis] & ((1 << self.0[axis]) - 1));
        let bit = x | y << self.0[0] | z << (self.0[0] + self.0[1]);
        ([0, 1, 2].map(|axis| position[axis] >> self.0[axis]), 1 << bit)
    }

    /// The positions whose bits are set.
    pub fn positions(self, tile: Position, mut mask: u64) -> impl Iterator<Item = Position> {
        std::iter::from_fn(move || {
            let bit = (mask != 0).then(|| mask.trailing_zeros() as i32)?;
            mask &= mask - 1;
            let within = [bit, bit >> self.0[0], bit >> (self.0[0] + self.0[1])];
            Some([0, 1, 2].map(|a| tile[a] << self.0[a] | within[a] & ((1 << self.0[a]) - 1)))
        })
    }

    /// Every tile that `area` touches.
    pub fn tiles(self, area: Bounds) -> impl Iterator<Item = Position> {
        let (low, high) = (self.locate(area.min()).0, self.locate(area.max()).0);
        (low[2]..=high[2])
            .flat_map(move |z| (low[1]..=high[1]).map(move |y| (y, z)))
            .flat_map(move |(y, z)| (low[0]..=high[0]).map(move |x| [x, y, z]))
    }

    /// The tile's lowest and highest positions.
    pub fn corners(self, tile: Position) -> [Position; 2] {
        let low = [0, 1, 2].map(|axis| tile[axis] << self.0[axis]);
        [low, [0, 1, 2].map(|axis| low[axis] | ((1 << self.0[axis]) - 1))]
    }

    /// The bits of the tile's positions that are in `area`.
    pub fn mask(self, tile: Position, area: Bounds) -> u64 {
        let [low, high] = self.corners(tile);
        if area.contains(low) && area.contains(high) {
            return u64::MAX;
        }
        let (mut mask, mut stride) = (1, 1);
        for axis in 0..3 {
            let inside = low[axis].max(area.min()[axis])..=high[axis].min(area.max()[axis]);
            mask = inside.fold(0, |all, at| all | mask << ((at - low[axis]) * stride));
            stride <<= self.0[axis];
        }
        mask
    }
}

/// What the viewers ask of a tile.
#[derive(Default)]
pub(super) struct Demand {
    /// Within a view radius.
    pub want_full: u64,
    /// Within a coarse radius, which includes the view radius.
    pub want: u64,
    /// Within a view radius and its margin.
    pub keep_full: u64,
    /// Within a coarse radius and its margin.
    pub keep: u64,
}

#[derive(Default)]
pub(super) struct Tile {
    pub demand: Demand,
    /// No position of the tile is nearer than this to a viewer who reaches it; squared.
    pub distance: u64,
    pub loaded: u64,
    /// Loaded in full detail.
    pub full: u64,
    /// Changed and not yet saved, so neither replaced nor let go.
    pub held: u64,
    /// Loaded, but to be loaded again.
    pub stale: u64,
    pub loading: u64,
    /// Loading, but what arrives will be out of date.
    pub superseded: u64,
    pub failed_full: u64,
    pub failed_coarse: u64,
}

impl Tile {
    /// The positions for which a load of this detail should start.
    pub fn needs(&self, detail: Detail) -> u64 {
        let Demand { want_full, want, keep_full, keep } = self.demand;
        let needed = match detail {
            Detail::Full => {
                (want_full & !self.full | self.stale & self.full & keep_full) & !self.failed_full
            }
            Detail::Coarse => {
                let missing = want & !self.loaded | self.stale & !self.full & keep;
                (missing & !want_full | self.full & keep & !keep_full) & !self.failed_coarse
            }
        };
        needed & !self.loading & !self.held
    }

    pub fn needs_any(&self) -> u64 {
        self.needs(Detail::Full) | self.needs(Detail::Coarse)
    }

    /// The positions where a load of this detail that arrives now is still of use.
    pub fn accepts(&self, detail: Detail) -> u64 {
        let of_use = match detail {
            Detail::Full => self.demand.keep_full,
            Detail::Coarse => self.demand.keep & !(self.full & self.demand.keep_full),
        };
        of_use & !self.superseded
    }

    pub fn set_loaded(&mut self, bit: u64, detail: Detail) {
        self.loaded |= bit;
        self.stale &= !bit;
        self.full = if detail == Detail::Full { self.full | bit } else { self.full & !bit };
    }

    /// Forgets what is out of range, and returns the loaded positions among that.
    pub fn evict(&mut self) -> u64 {
        let evicted = self.loaded & !self.demand.keep & !self.held;
        self.loaded &= !evicted;
        self.full &= !evicted;
        self.stale &= !evicted;
        self.failed_full &= self.demand.keep_full;
        self.failed_coarse &= self.demand.keep;
        evicted
    }

    pub fn is_unused(&self) -> bool {
        self.demand.keep | self.loaded | self.loading == 0
    }
}
