//! The state of 64 neighbouring positions, a bit each.

use smallvec::SmallVec;

use super::Detail;
use super::crowd::ViewerId;
use crate::Position;

/// What viewers and pins ask of a tile.
#[derive(Clone, Copy, Default, PartialEq)]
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

/// What one viewer or pin asks of a tile.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    /// `None` for a pin.
    pub viewer: Option<ViewerId>,
    pub centre: Position,
    pub demand: Demand,
}

#[derive(Default)]
pub(super) struct Tile {
    pub claims: SmallVec<[Claim; 1]>,
    /// The sum of the claims, unless the tile is outdated.
    pub demand: Demand,
    /// Something has changed, and the tile is on the list of those to plan again.
    pub is_outdated: bool,
    /// The claims of viewers who have moved are gone. It lasts until the tile is planned again.
    pub is_swept: bool,
    /// Entries of the queue from any other round of planning are out of date.
    pub round: u32,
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
    pub fn gather_demand(&mut self) {
        let mut sum = Demand::default();
        for claim in &self.claims {
            sum.want_full |= claim.demand.want_full;
            sum.want |= claim.demand.want;
            sum.keep_full |= claim.demand.keep_full;
            sum.keep |= claim.demand.keep;
        }
        self.demand = sum;
    }

    /// To a box around the positions in `mask`, from the nearest of those who keep one of them;
    /// squared. That is within a viewer's reach, so nothing overflows.
    pub fn distance_to(&self, mask: u64, [low, high]: [Position; 2]) -> u32 {
        let from = |centre: Position| -> u32 {
            let gap =
                |axis: usize| (low[axis] - centre[axis]).max(centre[axis] - high[axis]).max(0);
            (0..3).map(|axis| gap(axis).unsigned_abs().pow(2)).sum()
        };
        let keepers = self.claims.iter().filter(|claim| claim.demand.keep & mask != 0);
        keepers.map(|claim| from(claim.centre)).min().unwrap_or(0)
    }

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

    pub fn unload(&mut self, bits: u64) {
        self.loaded &= !bits;
        self.full &= !bits;
        self.stale &= !bits;
    }

    /// Forgets what is out of range, and returns the loaded positions among that.
    pub fn evict(&mut self) -> u64 {
        let evicted = self.loaded & !self.demand.keep & !self.held;
        self.unload(evicted);
        self.failed_full &= self.demand.keep_full;
        self.failed_coarse &= self.demand.keep;
        evicted
    }

    pub fn is_unused(&self) -> bool {
        self.demand.keep | self.loaded | self.loading == 0
    }
}
