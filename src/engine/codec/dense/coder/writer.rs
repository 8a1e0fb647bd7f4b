//! Turns answers into a stream.

use std::hint::select_unpredictable as select;

use super::{Coder, Guesses, share_of_yes};
use crate::engine::codec::dense::model::Row;

pub(in crate::engine::codec::dense) struct Writer {
    bytes: Vec<u8>,
    low: u64,
    range: u64,
}

impl Writer {
    pub(in crate::engine::codec::dense) fn new() -> Self {
        Self { bytes: Vec::with_capacity(256), low: 0, range: u64::MAX }
    }

    /// The fewest bytes that lie in the range when zeros follow them.
    pub(in crate::engine::codec::dense) fn finish(mut self) -> Vec<u8> {
        let gaps =
            (0..=8).rev().map(|len| self.low.wrapping_neg() & ((1u128 << (8 * len)) - 1) as u64);
        let gap = gaps.into_iter().find(|&gap| gap < self.range).unwrap_or(0);
        self.raise(gap);
        self.bytes.extend(self.low.to_be_bytes());
        while self.bytes.pop_if(|byte| *byte == 0).is_some() {}
        self.bytes
    }

    #[inline(always)]
    fn raise(&mut self, by: u64) {
        let carried;
        (self.low, carried) = self.low.overflowing_add(by);
        if carried {
            carry(&mut self.bytes);
        }
    }

    #[inline(always)]
    fn narrow(&mut self, range: u64) {
        self.range = range;
        if range >> 32 == 0 {
            emit(&mut self.bytes, self.low);
            self.low <<= 32;
            self.range <<= 32;
        }
    }
}

#[cold]
fn emit(bytes: &mut Vec<u8>, low: u64) {
    bytes.extend_from_slice(&low.to_be_bytes()[..4]);
}

#[cold]
fn carry(bytes: &mut [u8]) {
    for byte in bytes.iter_mut().rev() {
        *byte = byte.wrapping_add(1);
        if *byte != 0 {
            break;
        }
    }
}

impl Coder for Writer {
    fn knows(&self) -> bool {
        true
    }

    #[inline(always)]
    fn cells(&mut self, guesses: &Guesses, row: &Row, start: usize, misses: &mut u32) -> usize {
        let (mut low, mut range, mut missed) = (self.low, self.range, true);
        let mut x = start;
        while x < 16 {
            let [first, either] = guesses.shares(x, missed, range);
            let wrong = guesses.values.each_ref().map(|guess| guess[x] ^ row[x]);
            if wrong[0].min(wrong[1]) == 0 {
                missed = wrong[0] != 0;
                *misses = 2 * *misses + u32::from(missed);
                let carried;
                (low, carried) = low.overflowing_add(select(missed, first, 0));
                range = select(missed, either - first, first);
                if carried {
                    carry(&mut self.bytes);
                }
                if range >> 32 == 0 {
                    emit(&mut self.bytes, low);
                    (low, range) = (low << 32, range << 32);
                }
                x += 1;
            } else {
                self.low = low;
                self.raise(either);
                self.narrow(range - either);
                return x;
            }
        }
        (self.low, self.range) = (low, range);
        16
    }

    #[inline(always)]
    fn ask<const N: usize>(&mut self, weights: [usize; N], answer: bool) -> bool {
        let yes = share_of_yes(self.range, weights);
        if answer {
            self.narrow(yes);
        } else {
            self.raise(yes);
            self.narrow(self.range - yes);
        }
        answer
    }

    #[inline(always)]
    fn pick(&mut self, count: usize, number: usize) -> usize {
        // Only of a chunk that is about to be refused is the number too high.
        let (share, number) = (self.range / count as u64, number.min(count - 1));
        self.raise(share * number as u64);
        self.narrow(share);
        number
    }
}
