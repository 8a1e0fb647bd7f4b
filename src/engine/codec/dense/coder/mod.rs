//! A binary range coder whose probabilities come from fixed weights.
//!
//! A model is written once, against [`Coder`], and runs in both directions: it passes what it
//! believes the answer to be, and goes on with what it gets back. Only the writer's belief is
//! true; the reader ignores it.

mod reader;
mod writer;

use std::hint::select_unpredictable as select;

pub(super) use self::reader::Reader;
pub(super) use self::writer::Writer;
use super::model::Row;
use super::model::tables::{CONTEXTS, cell_weights};

/// Log odds in eighths of a bit, as `i8`. [`super::model::tables`] says which is where.
static WEIGHTS: &[u8; super::model::tables::LEN] = include_bytes!("../weights.bin");

/// No answer is taken to be surer than 2¹⁴ to 1.
const SUREST: i32 = 112;

/// The chance of a yes in 65,536ths, for each sum of weights modulo 2,048.
static CHANCES: [u16; 2048] = {
    /// 256 × 2^(i/8).
    const STEPS: [u32; 8] = [256, 279, 304, 332, 362, 395, 431, 470];
    let mut chances = [0; 2048];
    let mut sum = -1024_i32;
    while sum < 1024 {
        let size = if sum.abs() < SUREST { sum.abs() } else { SUREST } as usize;
        let lesser = (1 << 24) / (256 + (STEPS[size % 8] << (size / 8)));
        chances[(sum & 2047) as usize] = if sum < 0 { lesser } else { 65536 - lesser } as u16;
        sum += 1;
    }
    chances
};

#[inline(always)]
fn share_of_yes<const N: usize>(range: u64, weights: [usize; N]) -> u64 {
    let mut sum = 0;
    for at in weights {
        sum += i32::from(WEIGHTS[at] as i8);
    }
    (range >> 16) * u64::from(CHANCES[(sum & 2047) as usize])
}

/// For each context of a cell, four chances of 16 bits: that it is the first guess, and that it is
/// either; then the same after a cell that was not its first guess.
static CELL_CHANCES: [u64; CONTEXTS] = {
    const fn chance(question: usize, context: usize) -> u64 {
        let [near, far] = cell_weights(question, context);
        CHANCES[(WEIGHTS[near] as i8 as i32 + WEIGHTS[far] as i8 as i32) as usize & 2047] as u64
    }
    let mut chances = [0; CONTEXTS];
    let mut pair = 0;
    while pair < 2 * CONTEXTS {
        let either = chance(pair % 2 * 2, pair / 2);
        let first = 1 + (((either - 2) * chance(pair % 2 * 2 + 1, pair / 2)) >> 16);
        chances[pair / 2] |= (first | either << 16) << (pair % 2 * 32);
        pair += 1;
    }
    chances
};

/// What is expected of each cell of a row.
#[derive(Default)]
pub(super) struct Guesses {
    /// The first guesses, and the second.
    pub(super) values: [Row; 2],
    pub(super) contexts: Row,
}

impl Guesses {
    /// The shares of `range` for the first guess, and for both.
    #[inline(always)]
    fn shares(&self, x: usize, after_miss: bool, range: u64) -> [u64; 2] {
        let chances = CELL_CHANCES[usize::from(self.contexts[x]) % CONTEXTS];
        let chances = select(after_miss, chances >> 32, chances) as u32;
        [chances & 0xFFFF, chances >> 16].map(|chance| (range >> 16) * u64::from(chance))
    }
}

pub(super) trait Coder {
    /// Whether it heeds the answers that it is given. Those that take work can be spared if not.
    fn knows(&self) -> bool;

    /// Codes cells of `row` from `start` on, up to one that is neither guess, and returns its index
    /// or 16. The cell before `start` was a miss. Each other cell shifts a bit into `misses`: 1
    /// if it is the second guess.
    ///
    /// Most of the time goes here, so it does not branch on which guess is right.
    fn cells(&mut self, guesses: &Guesses, row: &Row, start: usize, misses: &mut u32) -> usize;

    /// Codes a yes or no, whose odds are the sum of the weights at these places.
    fn ask<const N: usize>(&mut self, weights: [usize; N], answer: bool) -> bool;

    /// Codes one of `count` equally likely numbers, from 1 to 65,536 of them.
    fn pick(&mut self, count: usize, number: usize) -> usize;

    /// Codes a number below 2¹⁶ that is likely to be small: its length in bits, with 16 weights
    /// from `table` on, and then its bits.
    #[inline(always)]
    fn number(&mut self, table: usize, number: usize) -> usize {
        let mut len = 0;
        while len < 16 && !self.ask([table + len], number >> len == 0) {
            len += 1;
        }
        if len < 2 {
            return len;
        }
        let top = 1 << (len - 1);
        top + self.pick(top, number % top)
    }
}
