//! Decides what to load next and what to let go. It holds no chunk and does no I/O.
//!
//! Each tile lists the claims that viewers and pins have on it, and only tiles where something has
//! changed are planned again. A viewer that differs from last time withdraws its claims and makes
//! new ones. So a teleport is a step like any other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use super::crowd::{Crowd, Turnover, ViewerId};
use super::hash::PositionMap;
use super::tile::{Claim, Demand, Tile};
use super::tiling::Tiling;
use super::viewer::Reach;
use super::{Detail, StreamOptions, Viewer};
use crate::{Bounds, Position, Result};

/// An entry of the queue. A tile is opened into its positions only when it reaches the front.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    /// To the nearest viewer; squared.
    distance: u32,
    what: Needed,
    round: u32,
}

/// At equal distance a chunk comes first, so that no tile is opened before it must be.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Needed {
    Chunk(Position),
    Tile(Position),
}

#[derive(Default)]
struct Tiles {
    all: PositionMap<Tile>,
    outdated: Vec<Position>,
}

impl Tiles {
    /// The tile, which is to be planned again.
    fn outdate(&mut self, key: Position) -> &mut Tile {
        let tile = self.all.entry(key).or_default();
        if !std::mem::replace(&mut tile.is_outdated, true) {
            self.outdated.push(key);
        }
        tile
    }
}

pub(super) struct Plan {
    options: StreamOptions,
    tiling: Tiling,
    crowd: Crowd,
    pins: Vec<Reach>,
    tiles: Tiles,
    /// Nearest first.
    queue: BinaryHeap<Reverse<Queued>>,
    /// Counts the times that tiles were planned.
    round: u32,
}

impl Plan {
    pub fn new(options: StreamOptions) -> Self {
        Self {
            tiling: Tiling::of(&options),
            options,
            crowd: Crowd::default(),
            pins: Vec::new(),
            tiles: Tiles::default(),
            queue: BinaryHeap::new(),
            round: 0,
        }
    }

    /// Takes the viewers, and says whether any has changed. If so, a refresh must follow.
    pub fn set_viewers(&mut self, viewers: impl Iterator<Item = Viewer> + Clone) -> bool {
        let viewers = viewers.map(|viewer| viewer.on_grid(&self.options));
        let Some(Turnover { gone, come }) = self.crowd.replace(viewers) else { return false };
        let is_gone = |id| gone.binary_search_by_key(&id, |member| member.id).is_ok();
        for member in &gone {
            self.tiling.for_each_tile(member.viewer.reach(&self.options).keep, |key| {
                // One sweep for all, or a crowd would cost the square of its size.
                let tile = self.tiles.outdate(key);
                if !std::mem::replace(&mut tile.is_swept, true) {
                    tile.claims.retain(|claim| !claim.viewer.is_some_and(is_gone));
                }
            });
        }
        for member in come {
            self.claim(&member.viewer.reach(&self.options), Some(member.id));
        }
        true
    }

    pub fn pin(&mut self, area: Bounds) -> Result<()> {
        let reach = Reach::pinned(area, &self.options)?;
        self.claim(&reach, None);
        self.pins.push(reach);
        Ok(())
    }

    pub fn unpin(&mut self, area: Bounds) -> bool {
        let Ok(reach) = Reach::pinned(area, &self.options) else { return false };
        let Some(index) = self.pins.iter().position(|pin| *pin == reach) else { return false };
        self.pins.swap_remove(index);
        self.tiling.for_each_tile(reach.keep, |key| {
            let (own, tile) = (claim_on(self.tiling, key, &reach, None), self.tiles.outdate(key));
            if let Some(index) = tile.claims.iter().position(|claim| *claim == own) {
                tile.claims.swap_remove(index);
            }
        });
        true
    }

    fn claim(&mut self, reach: &Reach, viewer: Option<ViewerId>) {
        self.tiling.for_each_tile(reach.keep, |key| {
            self.tiles.outdate(key).claims.push(claim_on(self.tiling, key, reach, viewer));
        });
    }

    /// Plans the outdated tiles again, and hands `evict` each with the bits to let go.
    pub fn refresh(&mut self, mut evict: impl FnMut(Position, u64)) {
        if self.tiles.outdated.is_empty() {
            return;
        }
        self.drop_outdated_entries();
        self.round = self.round.wrapping_add(1);
        for key in self.tiles.outdated.drain(..) {
            let Entry::Occupied(mut entry) = self.tiles.all.entry(key) else { continue };
            let tile = entry.get_mut();
            (tile.is_outdated, tile.is_swept, tile.round) = (false, false, self.round);
            tile.gather_demand();
            let evicted = tile.evict();
            if evicted != 0 {
                evict(key, evicted);
            }
            if let needed @ 1.. = tile.needs_any() {
                let distance = tile.distance_to(needed, self.tiling.corners(key, needed));
                let what = Needed::Tile(key);
                self.queue.push(Reverse(Queued { distance, what, round: self.round }));
            }
            if tile.is_unused() {
                entry.remove();
            }
        }
    }

    /// Entries go out of date where they lie. Where that is most of them, or the queue has grown
    /// long, it is built anew, which keeps its length in proportion to the tiles.
    fn drop_outdated_entries(&mut self) {
        let Tiles { all, outdated } = &mut self.tiles;
        if outdated.len() > all.len() / 2 || self.queue.len() > 4 * all.len() + 4096 {
            self.queue.clear();
            for (&key, tile) in all {
                if !tile.is_outdated && tile.needs_any() != 0 {
                    tile.is_outdated = true;
                    outdated.push(key);
                }
            }
        }
    }

    /// The nearest load that is needed, which now counts as started.
    pub fn start_next(&mut self) -> Option<(Position, Detail)> {
        loop {
            let Reverse(Queued { what, round, .. }) = self.queue.pop()?;
            let (key, bit) = match what {
                Needed::Tile(key) => (key, 0),
                Needed::Chunk(position) => self.tiling.locate(position),
            };
            let Some(tile) = self.tiles.all.get_mut(&key).filter(|tile| tile.round == round) else {
                continue;
            };
            let Needed::Chunk(position) = what else {
                for position in self.tiling.positions(key, tile.needs_any()) {
                    let distance = tile.distance_to(self.tiling.locate(position).1, [position; 2]);
                    let what = Needed::Chunk(position);
                    self.queue.push(Reverse(Queued { distance, what, round }));
                }
                continue;
            };
            let details = [Detail::Full, Detail::Coarse];
            if let Some(detail) = details.into_iter().find(|&d| tile.needs(d) & bit != 0) {
                tile.loading |= bit;
                return Some((position, detail));
            }
        }
    }

    /// The position's tile, which is to be planned again, and its bit there.
    fn outdate(&mut self, position: Position) -> (&mut Tile, u64) {
        let (key, bit) = self.tiling.locate(position);
        (self.tiles.outdate(key), bit)
    }

    fn tile(&mut self, position: Position) -> (&mut Tile, u64) {
        let (key, bit) = self.tiling.locate(position);
        (self.tiles.all.entry(key).or_default(), bit)
    }

    /// A started load was taken back before it ran.
    pub fn cancel(&mut self, position: Position) {
        let (tile, bit) = self.outdate(position);
        tile.loading &= !bit;
        tile.superseded &= !bit;
    }

    /// A started load has ended. Says whether its outcome is still of use.
    pub fn finish(&mut self, position: Position, detail: Detail, succeeded: bool) -> bool {
        let (tile, bit) = self.tile(position);
        let accepted = tile.accepts(detail) & bit != 0;
        tile.loading &= !bit;
        tile.superseded &= !bit;
        match (accepted, succeeded, detail) {
            (false, ..) => {}
            (true, true, _) => tile.set_loaded(bit, detail),
            (true, false, Detail::Full) => tile.failed_full |= bit,
            (true, false, Detail::Coarse) => tile.failed_coarse |= bit,
        }
        if !accepted || tile.needs_any() & bit != 0 {
            self.outdate(position);
        }
        accepted
    }

    /// The chunk was loaded in full outside the plan.
    pub fn adopt(&mut self, position: Position) {
        let (tile, bit) = self.outdate(position);
        tile.superseded |= tile.loading & bit;
        tile.set_loaded(bit, Detail::Full);
    }

    /// Whatever is known of the position is out of date, unless it is held.
    pub fn invalidate(&mut self, position: Position) {
        let (tile, bit) = self.outdate(position);
        tile.superseded |= tile.loading & bit;
        tile.stale |= tile.loaded & !tile.held & bit;
        tile.failed_full &= !bit;
        tile.failed_coarse &= !bit;
    }

    /// The chunk is gone from memory, since a load outside the plan has failed.
    pub fn lose(&mut self, position: Position) {
        let (tile, bit) = self.outdate(position);
        tile.unload(bit);
        tile.failed_full |= bit;
    }

    /// The positions in `area` that are loaded, being loaded, or have failed to load.
    pub fn known_within(&self, area: Bounds) -> Vec<Position> {
        let within = |(&key, tile): (&Position, &Tile)| {
            self.tiling.positions(key, known(tile) & self.tiling.mask(key, area))
        };
        self.tiles.all.iter().flat_map(within).collect()
    }

    /// Whether the position is loaded, being loaded, or has failed to load.
    pub fn knows(&self, position: Position) -> bool {
        let (key, bit) = self.tiling.locate(position);
        self.tiles.all.get(&key).is_some_and(|tile| known(tile) & bit != 0)
    }

    /// Whether the chunk is loaded, but is to be loaded again.
    pub fn is_stale(&self, position: Position) -> bool {
        let (key, bit) = self.tiling.locate(position);
        self.tiles.all.get(&key).is_some_and(|tile| tile.stale & bit != 0)
    }

    /// The chunk has changed: it stays as it is until it is released.
    pub fn hold(&mut self, position: Position) {
        let (tile, bit) = self.tile(position);
        tile.held |= bit;
        tile.superseded |= tile.loading & bit;
        tile.stale &= !bit;
        if tile.demand.keep_full & bit == 0 {
            self.outdate(position);
        }
    }

    pub fn release(&mut self, position: Position) {
        let (tile, bit) = self.tile(position);
        tile.held &= !bit;
        if tile.demand.keep_full & bit == 0 {
            self.outdate(position);
        }
    }

    pub fn is_done(&self) -> bool {
        self.tiles.outdated.is_empty() && self.queue.is_empty()
    }
}

fn known(tile: &Tile) -> u64 {
    tile.loaded | tile.loading | tile.failed_full | tile.failed_coarse
}

fn claim_on(tiling: Tiling, key: Position, reach: &Reach, viewer: Option<ViewerId>) -> Claim {
    let (want_full, keep_full) =
        (tiling.mask(key, reach.want_full), tiling.mask(key, reach.keep_full));
    let (want, keep) = match reach.want == reach.want_full {
        true => (want_full, keep_full),
        false => (tiling.mask(key, reach.want), tiling.mask(key, reach.keep)),
    };
    Claim { viewer, centre: reach.centre, demand: Demand { want_full, want, keep_full, keep } }
}
