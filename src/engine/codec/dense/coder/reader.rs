//! Turns a stream into answers.

use std::hint::select_unpredictable as select;

use super::{Coder, Guesses, share_of_yes};
use crate::engine::codec::dense::model::Row;

/// Any bytes are a stream of answers, and zeros follow them for ever.
pub(in crate::engine::codec::dense) struct Reader<'a> {
    bytes: &'a [u8],
    code: u64,
    range: u64,
}

impl<'a> Reader<'a> {
    pub(in crate::engine::codec::dense) fn new(mut bytes: &'a [u8]) -> Self {
        let code = next_word(&mut bytes) << 32 | next_word(&mut bytes);
        Self { bytes, code, range: u64::MAX }
    }

    #[inline(always)]
    fn narrow(&mut self, range: u64) {
        self.range = range;
        if range >> 32 == 0 {
            self.code = self.code << 32 | next_word(&mut self.bytes);
            self.range <<= 32;
        }
    }
}

#[cold]
fn next_word(bytes: &mut &[u8]) -> u64 {
    let last = || (std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)), &[][..]);
    let (word, rest) = bytes.split_first_chunk().map_or_else(last, |(word, rest)| (*word, rest));
    *bytes = rest;
    u32::from_be_bytes(word).into()
}

impl Coder for Reader<'_> {
    fn knows(&self) -> bool {
        false
    }

    #[inline(always)]
    fn cells(&mut self, guesses: &Guesses, _: &Row, start: usize, misses: &mut u32) -> usize {
        let (mut code, mut range, mut missed) = (self.code, self.range, true);
        for x in start..16 {
            let [first, either] = guesses.shares(x, missed, range);
            if code >= either {
                self.code = code - either;
                self.narrow(range - either);
                return x;
            }
            missed = code >= first;
            *misses = 2 * *misses + u32::from(missed);
            code = code.min(code.wrapping_sub(first));
            range = select(missed, either - first, first);
            if range >> 32 == 0 {
                (code, range) = (code << 32 | next_word(&mut self.bytes), range << 32);
            }
        }
        (self.code, self.range) = (code, range);
        16
    }

    #[inline(always)]
    fn ask<const N: usize>(&mut self, weights: [usize; N], _: bool) -> bool {
        let yes = share_of_yes(self.range, weights);
        if self.code < yes {
            self.narrow(yes);
            true
        } else {
            self.code -= yes;
            self.narrow(self.range - yes);
            false
        }
    }

    #[inline(always)]
    fn pick(&mut self, count: usize, _: usize) -> usize {
        let share = self.range / count as u64;
        let number = (self.code / share).min(count as u64 - 1);
        self.code -= share * number;
        self.narrow(share);
        number as usize
    }
}
