//! Numbers of which each is close to the last of its kind.

use super::tables::SERIES;
use crate::engine::codec::dense::coder::Coder;

/// Stands for a step that is too long for [`Coder::number`].
const FAR: usize = 0xFFFF;

#[derive(Clone, Copy)]
pub(in crate::engine::codec::dense) enum Kind {
    /// A section's height.
    Section,
    X,
    Y,
    Z,
}

#[derive(Default)]
pub(in crate::engine::codec::dense) struct Series {
    last: [i32; 4],
    /// The last step of any kind, up to 3.
    step: usize,
}

impl Series {
    #[inline(always)]
    pub(in crate::engine::codec::dense) fn code(
        &mut self,
        coder: &mut impl Coder,
        kind: Kind,
        number: i32,
    ) -> i32 {
        let last = &mut self.last[kind as usize];
        let signed = number.wrapping_sub(*last);
        let given = ((signed << 1) ^ (signed >> 31)) as u32 as usize;
        let mut step = coder.number(SERIES + 64 * kind as usize + 16 * self.step, given.min(FAR));
        if step == FAR {
            step = (coder.pick(1 << 16, given >> 16) << 16) + coder.pick(1 << 16, given & 0xFFFF);
        }
        self.step = step.min(3);
        *last = last.wrapping_add((step >> 1) as i32 ^ -((step & 1) as i32));
        *last
    }
}
