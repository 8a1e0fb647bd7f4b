//! The values that no guess foresaw, of which the latest are the likeliest to come again.

use super::tables::{LITERAL, RECENT};
use crate::engine::codec::dense::coder::Coder;

const MAX_LEN: usize = 32;

pub(super) struct Recent {
    /// `met` values, latest first; then those of the palette that have not come yet, up to `len`.
    values: [u16; MAX_LEN],
    len: usize,
    met: usize,
}

impl Recent {
    pub(super) fn new(palette_len: usize) -> Self {
        let values = std::array::from_fn(|value| value as u16);
        Self { values, len: palette_len.clamp(2, MAX_LEN), met: 0 }
    }

    #[inline(always)]
    pub(super) fn latest(&self) -> [u16; 2] {
        [self.values[0], self.values[1]]
    }

    /// Codes a cell that is neither of the values `tried`. `near` are some of its neighbours.
    #[inline(always)]
    pub(super) fn code(
        &mut self,
        coder: &mut impl Coder,
        style: usize,
        cell: u16,
        tried: [u16; 2],
        near: [u16; 5],
    ) -> u16 {
        let untried = |value: u16| (value != tried[0]) & (value != tried[1]);
        let crowded = near.iter().fold(false, |any, &near| any | untried(near));
        let mut asked = 0;
        // Each value moves back as it is passed, which makes room at the front.
        let mut passed = self.values[0];
        for rank in 0..self.len.min(MAX_LEN) {
            let value = std::mem::replace(&mut self.values[rank], passed);
            passed = value;
            if !untried(value) {
                continue;
            }
            let is_near = near.iter().fold(false, |any, &near| any | (near == value));
            let state = usize::from(rank >= self.met)
                + 2 * usize::from(rank + 1 == self.len)
                + 4 * (usize::from(crowded) + usize::from(is_near));
            if coder.ask([RECENT + 96 * style + 8 * state + asked.min(7)], cell == value) {
                self.values[0] = value;
                self.met += usize::from(rank >= self.met);
                return value;
            }
            asked += 1;
        }
        if self.len < MAX_LEN {
            self.values[self.len] = passed;
            self.len += 1;
        }
        self.met = self.len.min(self.met + 1);
        let low = coder.number(LITERAL, usize::from(cell & 255));
        let high = coder.number(LITERAL + 16, usize::from(cell >> 8));
        self.values[0] = (low + (high << 8)) as u16;
        self.values[0]
    }
}
