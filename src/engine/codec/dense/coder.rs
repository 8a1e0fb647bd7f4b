//! A binary range coder whose probabilities come from fixed weights.
//!
//! A model is written once, against [`Coder`], and runs in both directions: it passes what it
//! believes the answer to be, and goes on with what it gets back. Only the writer's belief is
//! true; the reader ignores it.

/// Log odds in eighths of a bit, as `i8`. [`super::model::tables`] says which is where.
static WEIGHTS: &[u8; super::model::tables::LEN] = include_bytes!("weights.bin");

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

pub(super) trait Coder {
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

pub(super) struct Writer {
    bytes: Vec<u8>,
    low: u64,
    range: u64,
}

impl Writer {
    pub(super) fn new() -> Self {
        Self { bytes: Vec::with_capacity(256), low: 0, range: u64::MAX }
    }

    /// The fewest bytes that lie in the range when zeros follow them.
    pub(super) fn finish(mut self) -> Vec<u8> {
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
            self.bytes.extend_from_slice(&((self.low >> 32) as u32).to_be_bytes());
            self.low <<= 32;
            self.range <<= 32;
        }
    }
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

/// Any bytes are a stream of answers, and zeros follow them for ever.
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    code: u64,
    range: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let mut reader = Self { bytes, code: 0, range: u64::MAX };
        reader.shift();
        reader.shift();
        reader
    }

    #[inline(always)]
    fn shift(&mut self) {
        let (word, rest) = match self.bytes.split_first_chunk() {
            Some((word, rest)) => (u32::from_be_bytes(*word), rest),
            None => (last_word(self.bytes), &[][..]),
        };
        self.bytes = rest;
        self.code = self.code << 32 | u64::from(word);
    }

    #[inline(always)]
    fn narrow(&mut self, range: u64) {
        self.range = range;
        if range >> 32 == 0 {
            self.shift();
            self.range <<= 32;
        }
    }
}

#[cold]
fn last_word(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

impl Coder for Reader<'_> {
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
