//! A stream of bits, lowest first, and the list of residuals that is built on it.

use crate::steps::malformed::Malformed;

/// The ones of a Rice code that are handled at once. With the rest of it they fit in 32 bits.
const RICE_RUN: u32 = 24;

pub(super) struct BitWriter {
    bytes: Vec<u8>,
    waiting: u64,
    waiting_len: u32,
}

impl BitWriter {
    pub fn after(bytes: Vec<u8>) -> Self {
        Self { bytes, waiting: 0, waiting_len: 0 }
    }

    /// Writes up to 32 bits; `value` has no others.
    #[inline]
    pub fn write(&mut self, value: u32, len: u32) {
        self.waiting |= u64::from(value) << self.waiting_len;
        self.waiting_len += len;
        if self.waiting_len >= 32 {
            self.bytes.extend_from_slice(&(self.waiting as u32).to_le_bytes());
            self.waiting >>= 32;
            self.waiting_len -= 32;
        }
    }

    #[inline]
    pub fn flag(&mut self, set: bool) -> bool {
        self.write(set.into(), 1);
        set
    }

    #[inline]
    pub fn byte(&mut self, value: u8) {
        self.write(value.into(), 8);
    }

    /// Writes which of the residuals are not 0, and those in as few bits as the largest needs.
    pub fn residuals<const N: usize>(&mut self, residuals: [u8; N]) {
        if !self.flag(residuals != [0; N]) {
            return;
        }
        let (mut present, mut all_bits) = (0, 0);
        for (index, &residual) in residuals.iter().enumerate() {
            present |= u32::from(residual != 0) << index;
            all_bits |= zigzag(residual).saturating_sub(1);
        }
        let width = width_of(all_bits.into()).max(1);
        self.write(present, N as u32);
        self.write(width - 1, 3);
        for index in set_bits(present) {
            self.write(u32::from(zigzag(residuals[index]) - 1), width);
        }
    }

    /// A 1 for each time that `1 << parameter` goes into `value`, a 0, and the remainder.
    #[inline]
    pub fn rice(&mut self, value: u32, parameter: u32) {
        let mut ones = value >> parameter;
        while ones >= RICE_RUN {
            self.write((1 << RICE_RUN) - 1, RICE_RUN);
            ones -= RICE_RUN;
        }
        let remainder = value & ((1 << parameter) - 1);
        self.write(remainder << (ones + 1) | ((1 << ones) - 1), ones + 1 + parameter);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend_from_slice(
            &self.waiting.to_le_bytes()[..self.waiting_len.div_ceil(8) as usize],
        );
        self.bytes
    }
}

/// Reads zeros past the end, so that only [`finish`](Self::finish) has to check.
pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Reads up to 32 bits.
    #[inline(always)]
    pub fn read(&mut self, len: u32) -> u32 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        let value = word >> (self.position % 8) & ((1 << len) - 1);
        self.position += len as usize;
        value as u32
    }

    #[inline(always)]
    pub fn flag(&mut self) -> bool {
        self.read(1) == 1
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        self.read(8) as u8
    }

    /// Adds what [`BitWriter::residuals`] wrote to the predictions.
    #[inline(always)]
    pub fn add_residuals<const N: usize>(&mut self, predictions: &mut [u8; N]) {
        if self.flag() {
            let head = self.read(N as u32 + 3);
            let width = (head >> N) + 1;
            for index in set_bits(head & ((1 << N) - 1)) {
                let residual = unzigzag((self.read(width) as u8).wrapping_add(1));
                predictions[index] = predictions[index].wrapping_add(residual);
            }
        }
    }

    /// Reads what [`BitWriter::rice`] wrote, with a `parameter` under 8.
    #[inline(always)]
    pub fn rice(&mut self, parameter: u32) -> u32 {
        let mut earlier_ones = 0u32;
        loop {
            let (start, word) = (self.position, self.read(32));
            let ones = word.trailing_ones();
            if ones < RICE_RUN {
                self.position = start + (ones + 1 + parameter) as usize;
                let remainder = word >> (ones + 1) & ((1 << parameter) - 1);
                return earlier_ones.wrapping_add(ones) << parameter | remainder;
            }
            self.position = start + RICE_RUN as usize;
            earlier_ones = earlier_ones.wrapping_add(RICE_RUN);
        }
    }

    pub fn finish(self) -> Result<(), Malformed> {
        match self.position.div_ceil(8).cmp(&self.bytes.len()) {
            std::cmp::Ordering::Less => Err(Malformed::TrailingBytes),
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Greater => Err(Malformed::Truncated),
        }
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes
        .get(start..)
        .unwrap_or_default()
        .iter()
        .rev()
        .fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The bits needed to write `value`.
#[inline]
pub(super) fn width_of(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}

#[inline]
pub(super) fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[inline]
pub(super) fn zigzag(residual: u8) -> u8 {
    residual << 1 ^ (residual as i8 >> 7) as u8
}

#[inline]
pub(super) fn unzigzag(code: u8) -> u8 {
    code >> 1 ^ (code & 1).wrapping_neg()
}
