//! The few places in an array that are not 0, and what they hold, in Rice codes.

use crate::steps::compact::bits::{BitReader, BitWriter, set_bits, unzigzag, width_of, zigzag};
use crate::steps::compact::pattern::nonzero_flags;
use crate::steps::malformed::Malformed;

/// The parameter at which a value is just its 8 bits.
const PLAIN: u32 = 8;

/// Places in rising order, as the gaps between them.
pub(super) struct Places {
    gaps: Codes,
    array_len: usize,
}

impl Places {
    pub fn of(array: &[u8]) -> Self {
        Self::visiting(array, |_| {})
    }

    /// Calls `visit` with each value that is not 0.
    fn visiting(array: &[u8], mut visit: impl FnMut(u8)) -> Self {
        let (mut gaps, mut next) = (Vec::with_capacity(array.len()), 0);
        for (start, part) in (0..).step_by(32).zip(array.chunks(32)) {
            let mut padded = [0; 32];
            padded[..part.len()].copy_from_slice(part);
            let words = padded.as_chunks().0.iter().rev();
            let found = words.fold(0, |found, &word| found << 8 | nonzero_mask(word));
            for index in set_bits(found) {
                gaps.push((start + index - next) as u32);
                next = start + index + 1;
                visit(padded[index]);
            }
        }
        Self { gaps: Codes::of(gaps), array_len: array.len() }
    }

    pub fn bit_len(&self) -> u32 {
        self.gaps.bit_len
    }

    pub fn write(&self, bits: &mut BitWriter) {
        let Codes { values, parameter, .. } = &self.gaps;
        if bits.flag(!values.is_empty()) {
            bits.write(values.len() as u32 - 1, width_of(self.array_len as u32 - 1));
            bits.write(*parameter, 3);
            values.iter().for_each(|&gap| bits.rice(gap, *parameter));
        }
    }

    /// Each place that it gives is less than `array_len`.
    #[inline]
    pub fn read(bits: &mut BitReader, array_len: usize) -> Result<Vec<u16>, Malformed> {
        if !bits.flag() {
            return Ok(Vec::new());
        }
        let count = bits.read(width_of(array_len as u32 - 1)) + 1;
        let (parameter, mut next) = (bits.read(3), 0u32);
        let mut read_place = || {
            next = next.saturating_add(bits.rice(parameter)).saturating_add(1);
            (next - 1) as u16
        };
        let places = (0..count).map(|_| read_place()).collect();
        if next as usize <= array_len { Ok(places) } else { Err(Malformed::Invalid("place")) }
    }
}

/// What a prediction got wrong, with the values taken as signed and most often small.
pub(super) struct Corrections {
    places: Places,
    codes: Codes,
}

impl Corrections {
    pub fn of(array: &[u8]) -> Self {
        let mut values = Vec::with_capacity(array.len());
        let places = Places::visiting(array, |value| values.push(u32::from(zigzag(value)) - 1));
        let (plain_len, mut codes) = (8 * values.len() as u32, Codes::of(values));
        if plain_len < codes.bit_len {
            (codes.parameter, codes.bit_len) = (PLAIN, plain_len);
        }
        Self { places, codes }
    }

    pub fn bit_len(&self) -> u32 {
        self.places.bit_len() + self.codes.bit_len
    }

    pub fn write(&self, bits: &mut BitWriter) {
        self.places.write(bits);
        let Codes { ref values, parameter, .. } = self.codes;
        if !values.is_empty() {
            bits.write(parameter, 4);
            for &code in values {
                if parameter == PLAIN { bits.write(code, 8) } else { bits.rice(code, parameter) }
            }
        }
    }

    /// Calls `correct` with each place, in rising order, and its value.
    #[inline]
    pub fn read(
        bits: &mut BitReader,
        array_len: usize,
        mut correct: impl FnMut(usize, u8),
    ) -> Result<(), Malformed> {
        let places = Places::read(bits, array_len)?;
        let parameter = if places.is_empty() { 0 } else { bits.read(4) };
        if parameter > PLAIN {
            return Err(Malformed::Invalid("Rice parameter"));
        }
        for place in places {
            let code = if parameter == PLAIN { bits.read(8) } else { bits.rice(parameter) };
            correct(place.into(), unzigzag((code as u8).wrapping_add(1)));
        }
        Ok(())
    }
}

/// Numbers, with the Rice parameter that suits them.
struct Codes {
    values: Vec<u32>,
    parameter: u32,
    bit_len: u32,
}

impl Codes {
    fn of(values: Vec<u32>) -> Self {
        let len_with =
            |parameter: u32| values.iter().map(|it| (it >> parameter) + 1 + parameter).sum();
        let (mut parameter, mut bit_len) = (0, len_with(0));
        // The length falls and then rises.
        while parameter < 7
            && let next = len_with(parameter + 1)
            && next < bit_len
        {
            (parameter, bit_len) = (parameter + 1, next);
        }
        Self { values, parameter, bit_len }
    }
}

/// A bit for each byte that is not 0.
fn nonzero_mask(bytes: [u8; 8]) -> u32 {
    (nonzero_flags(u64::from_le_bytes(bytes)).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32
}
