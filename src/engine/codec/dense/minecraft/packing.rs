//! The ways in which the game lays cells out in an array.
//!
//! Bits that belong to no cell are lost, and a chunk in which they are not zero is refused later.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    /// A big-endian number of this many bytes for each cell.
    Whole(usize),
    /// Cells of 1 or 4 bits in bytes, lowest first.
    Bytes(usize),
    /// Cells of this many bits in big-endian longs, lowest first, as many as fit in each.
    Padded(usize),
    /// The same, but a cell may go on in the next long, as before 1.16.
    Straddling(usize),
}

impl Packing {
    pub(super) fn of_longs(cells: usize, longs: usize) -> Option<Self> {
        (1..=12).find_map(|bits| match longs {
            _ if longs == cells.div_ceil(64 / bits) => Some(Self::Padded(bits)),
            _ => (longs == cells * bits / 64).then_some(Self::Straddling(bits)),
        })
    }

    /// How many cells `len` bytes have room for.
    pub(super) fn room(self, len: usize) -> usize {
        match self {
            Self::Whole(width) => len / width,
            Self::Padded(bits) => len / 8 * (64 / bits),
            Self::Bytes(bits) | Self::Straddling(bits) => len * 8 / bits,
        }
    }

    /// Into zeros, in whole planes.
    pub(super) fn unpack(self, bytes: &[u8], cells: &mut [u16]) {
        match self {
            Self::Whole(1) => {
                cells.iter_mut().zip(bytes).for_each(|(cell, &byte)| *cell = byte.into())
            }
            Self::Whole(width) => {
                for (cell, bytes) in cells.iter_mut().zip(bytes.chunks_exact(width)) {
                    *cell = u16::from_be_bytes([bytes[width - 2], bytes[width - 1]]);
                }
            }
            Self::Bytes(bits) => unpack_words(bytes, cells, bits, |[byte]| byte.into()),
            // Constants let the compiler unroll the common widths.
            Self::Padded(1) => {
                for (rows, long) in
                    cells.as_chunks_mut::<64>().0.iter_mut().zip(bytes.as_chunks::<8>().0)
                {
                    // Most of a mask is zeros.
                    if *long != [0; 8] {
                        unpack_words(long, rows, 1, u64::from_be_bytes);
                    }
                }
            }
            Self::Padded(4) => {
                for (row, long) in
                    cells.as_chunks_mut::<16>().0.iter_mut().zip(bytes.as_chunks::<8>().0)
                {
                    let bytes = u64::from_be_bytes(*long).to_le_bytes();
                    *row = bytemuck::cast(
                        bytes.map(|byte| [u16::from(byte & 15), u16::from(byte >> 4)]),
                    );
                }
            }
            Self::Padded(5) => unpack_words(bytes, cells, 5, u64::from_be_bytes),
            Self::Padded(bits) => unpack_words(bytes, cells, bits, u64::from_be_bytes),
            Self::Straddling(bits) => {
                let mut longs = bytes.as_chunks().0.iter();
                let (mut held, mut count) = (0, 0);
                for cell in cells {
                    if count < bits {
                        held |=
                            longs.next().map_or(0, |long| u128::from(u64::from_be_bytes(*long)))
                                << count;
                        count += 64;
                    }
                    *cell = held as u16 & ((1 << bits) - 1);
                    (held, count) = (held >> bits, count - bits);
                }
            }
        }
    }

    /// Into zeros. A cell loses the bits that do not fit.
    pub(super) fn pack(self, cells: &[u16], bytes: &mut [u8]) {
        match self {
            Self::Whole(1) => cells.iter().zip(bytes).for_each(|(&cell, byte)| *byte = cell as u8),
            Self::Whole(width) => {
                for (cell, bytes) in cells.iter().zip(bytes.chunks_exact_mut(width)) {
                    bytes[width - 2..].copy_from_slice(&cell.to_be_bytes());
                }
            }
            Self::Bytes(bits) => pack_words(cells, bytes, bits, |word| [word as u8]),
            Self::Padded(1) => {
                for (rows, long) in
                    cells.as_chunks::<64>().0.iter().zip(bytes.as_chunks_mut::<8>().0)
                {
                    if rows.iter().fold(0, |any, cell| any | cell) != 0 {
                        *long = rows
                            .iter()
                            .rev()
                            .fold(0, |word, cell| 2 * word + u64::from(cell & 1))
                            .to_be_bytes();
                    }
                }
            }
            Self::Padded(4) => {
                // In two passes, each of which the compiler makes quick.
                for ([even, odd], byte) in cells.as_chunks().0.iter().zip(&mut *bytes) {
                    *byte = (even & 15 | odd << 4) as u8;
                }
                bytes
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .for_each(|long| *long = u64::from_le_bytes(*long).to_be_bytes());
            }
            Self::Padded(5) => pack_words(cells, bytes, 5, u64::to_be_bytes),
            Self::Padded(bits) => pack_words(cells, bytes, bits, u64::to_be_bytes),
            Self::Straddling(bits) => {
                let mut longs = bytes.as_chunks_mut().0.iter_mut();
                let (mut held, mut count) = (0, 0);
                for cell in cells {
                    held |= u128::from(cell & ((1 << bits) - 1)) << count;
                    count += bits;
                    if count >= 64
                        && let Some(long) = longs.next()
                    {
                        *long = (held as u64).to_be_bytes();
                        (held, count) = (held >> 64, count - 64);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn unpack_words<const N: usize>(
    bytes: &[u8],
    cells: &mut [u16],
    bits: usize,
    read: impl Fn([u8; N]) -> u64,
) {
    let unpack = |word: &[u8; N], cells: &mut [u16]| {
        let word = read(*word);
        for (index, cell) in cells.iter_mut().enumerate() {
            *cell = (word >> (index * bits)) as u16 & ((1 << bits) - 1);
        }
    };
    let (words, whole) = (bytes.as_chunks().0, cells.len() / (8 * N / bits));
    let mut groups = cells.chunks_exact_mut(8 * N / bits);
    words.iter().zip(&mut groups).for_each(|(word, cells)| unpack(word, cells));
    if let Some(word) = words.get(whole) {
        unpack(word, groups.into_remainder());
    }
}

#[inline(always)]
fn pack_words<const N: usize>(
    cells: &[u16],
    bytes: &mut [u8],
    bits: usize,
    write: impl Fn(u64) -> [u8; N],
) {
    let pack = |cells: &[u16]| {
        let mut word = 0;
        for (index, cell) in cells.iter().enumerate() {
            word |= u64::from(cell & ((1 << bits) - 1)) << (index * bits);
        }
        write(word)
    };
    let (words, groups) = (bytes.as_chunks_mut().0, cells.chunks_exact(8 * N / bits));
    if let Some(word) = words.get_mut(groups.len()) {
        *word = pack(groups.remainder());
    }
    words.iter_mut().zip(groups).for_each(|(word, cells)| *word = pack(cells));
}
