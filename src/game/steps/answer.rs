//! The query rule, and what it gives.

use super::cell::{Cell, Level, Steps};

/// Two heights are near when they differ by no more than this.
pub(super) const NEAR: u32 = 2;

/// What a query gives: the steps and where they were found, or why there are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Answer {
    /// The cell's source height was near.
    Main(Steps),
    /// The swim layer's height was near. There are no walker's steps.
    Swim(Steps),
    /// A stratum's centre was near.
    Stratum(Steps),
    /// The cache does not know: ask the terrain itself.
    FallThrough(Reason),
}

/// Why a query fell through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The cell lies outside the map.
    OffMap,
    /// The chunk is not baked, or what was baked is stale, damaged or unreadable.
    NoChunk,
    /// The cell has strata, and none is near.
    NoStratum,
    /// Neither the source height nor the swim layer is near.
    HeightMismatch,
    /// A moving thing covers the cell, or one next to it.
    Covered,
}

impl Answer {
    /// The steps, unless the query fell through.
    #[inline]
    pub fn steps(self) -> Option<Steps> {
        match self {
            Self::Main(steps) | Self::Swim(steps) | Self::Stratum(steps) => Some(steps),
            Self::FallThrough(_) => None,
        }
    }
}

/// Applies the query rule, and counts each reason for falling through.
///
/// Counting here lets an answer be built where the caller wants it. Looking at it afterwards
/// would copy it, and that copy was a quarter of the time of a hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally([u64; 5]);

impl Tally {
    pub fn count(&self, reason: Reason) -> u64 {
        self.0[reason as usize]
    }

    #[inline(always)]
    pub fn fall_through(&mut self, reason: Reason) -> Answer {
        self.0[reason as usize] += 1;
        Answer::FallThrough(reason)
    }

    /// The rule for a cell with strata.
    #[inline]
    pub fn ask_strata(&mut self, mut strata: impl Iterator<Item = Level>, height: i32) -> Answer {
        match strata.find(|level| near(level.height, height)) {
            Some(level) => Answer::Stratum(level.steps),
            None => self.fall_through(Reason::NoStratum),
        }
    }

    /// The rule for a cell without. The swim layer is looked up only if it is needed.
    #[inline(always)]
    pub fn ask_main(&mut self, main: Level, swim: impl FnOnce() -> Level, height: i32) -> Answer {
        if near(main.height, height) {
            return Answer::Main(main.steps);
        }
        let swim = swim();
        if swim.height != Level::NO_SWIM.height && near(swim.height, height) {
            Answer::Swim(swim.steps)
        } else {
            self.fall_through(Reason::HeightMismatch)
        }
    }
}

impl Cell {
    /// The steps from `height`: those of the first stratum within 2 of it if the cell has strata,
    /// else of the source height if that is within 2, else of the swim layer if that is.
    pub fn query(&self, height: i32) -> Answer {
        match &self.strata {
            Some(strata) => Tally::default().ask_strata(strata.iter().copied(), height),
            None => Tally::default().ask_main(self.main, || self.swim, height),
        }
    }
}

#[inline(always)]
fn near(level: i8, height: i32) -> bool {
    (i32::from(level) + NEAR as i32).wrapping_sub(height) as u32 <= 2 * NEAR
}
