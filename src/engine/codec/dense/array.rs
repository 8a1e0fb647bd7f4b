//! A game's own arrays. The remainder is what lies before and after the cells.
//!
//! The array is cut into columns of 16 × 16 cells, and wide cells into parts of two bytes.

use super::chunk::{Chunk, Span};
use super::coder::Coder;
use super::model::blocks::{Blocks, Style};
use super::model::{Cube, Plane};
use crate::engine::format::Flaw;
use crate::engine::format::wire::{Fields, put_varint};
use crate::limits::MAX_CHUNK_LEN;

/// Where a chunk's cells are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ArrayShape {
    dimensions: [u32; 3],
    cell_len: u32,
    offset: u32,
}

impl ArrayShape {
    /// The fastest-running axis comes first, and `offset` bytes come before the cells. `None` unless
    /// the first two dimensions are from 4 to 4,096, the third from 1 to 4,096, a cell has from 1 to
    /// 16 bytes, and all of it fits in a chunk.
    pub(crate) fn new(dimensions: [u32; 3], cell_len: u32, offset: u32) -> Option<Self> {
        let [x, z, y] = dimensions;
        let sound =
            [(x, 4), (z, 4), (y, 1)].iter().all(|&(len, least)| (least..=4096).contains(&len))
                && (1..=16).contains(&cell_len)
                && [x, z, y, cell_len].map(u64::from).iter().product::<u64>() + u64::from(offset)
                    <= MAX_CHUNK_LEN as u64;
        sound.then_some(Self { dimensions, cell_len, offset })
    }

    pub(crate) fn dimensions(self) -> [u32; 3] {
        self.dimensions
    }

    pub(crate) fn cell_len(self) -> u32 {
        self.cell_len
    }

    pub(crate) fn offset(self) -> u32 {
        self.offset
    }

    pub(crate) fn put(self, out: &mut Vec<u8>) {
        for number in self.dimensions().into_iter().chain([self.cell_len(), self.offset()]) {
            put_varint(out, number.into());
        }
    }

    pub(crate) fn parse(fields: &mut Fields) -> Result<Self, Flaw> {
        Self::new([fields.u32()?, fields.u32()?, fields.u32()?], fields.u32()?, fields.u32()?)
            .ok_or(Flaw("an array's shape is impossible"))
    }

    fn span(self) -> Span {
        let len = self.dimensions.iter().product::<u32>() * self.cell_len;
        self.offset as usize..(self.offset + len) as usize
    }

    pub(super) fn remainder(self, raw: &[u8]) -> Option<Vec<u8>> {
        let span = self.span();
        Some([raw.get(..span.start)?, raw.get(span.end..)?].concat())
    }

    pub(super) fn split(self, coder: &mut impl Coder, raw: &[u8]) -> Option<Vec<u8>> {
        let remainder = self.remainder(raw)?;
        self.code(coder, &mut Chunk::Given(raw));
        Some(remainder)
    }

    pub(super) fn join(
        self,
        coder: &mut impl Coder,
        remainder: &[u8],
        raw: &mut [u8],
    ) -> Option<()> {
        let span = self.span();
        let (before, after) = remainder.split_at_checked(span.start)?;
        (raw.len() == span.end + after.len()).then_some(())?;
        raw[..span.start].copy_from_slice(before);
        raw[span.end..].copy_from_slice(after);
        self.code(coder, &mut Chunk::Wanted(raw));
        Some(())
    }

    fn code(self, coder: &mut impl Coder, chunk: &mut Chunk) {
        let [width, depth, _] = self.dimensions.map(|len| len as usize);
        for part in (0..self.cell_len as usize).step_by(2) {
            let mut model = Blocks::new(Style::Blocks, 1);
            for z in (0..depth).step_by(16) {
                for x in (0..width).step_by(16) {
                    self.code_column(coder, &mut model, chunk, [x, z], part);
                }
            }
        }
    }

    /// A column that reaches past the array repeats its last cell, and its last row.
    fn code_column(
        self,
        coder: &mut impl Coder,
        model: &mut Blocks,
        chunk: &mut Chunk,
        [x, z]: [usize; 2],
        part: usize,
    ) {
        let [width, depth, height] = self.dimensions.map(|len| len as usize);
        let cell_len = self.cell_len as usize;
        let (columns, rows, wide) = ((width - x).min(16), (depth - z).min(16), part + 1 < cell_len);
        let span = |y: usize, row: usize| {
            let start =
                self.offset as usize + ((y * depth + z + row.min(rows - 1)) * width + x) * cell_len;
            start..start + columns * cell_len
        };
        let mut cube: Cube = [[[0; 16]; 16]; 16];
        let mut floor: Option<Plane> = None;
        for bottom in (0..height).step_by(16) {
            let planes = &mut cube[..(height - bottom).min(16)];
            for (index, row) in planes.as_flattened_mut().iter_mut().enumerate() {
                chunk.load(&span(bottom + index / 16, index % 16), |bytes| {
                    for (cell, bytes) in row.iter_mut().zip(bytes.chunks_exact(cell_len)) {
                        *cell = u16::from_le_bytes([
                            bytes[part],
                            if wide { bytes[part + 1] } else { 0 },
                        ]);
                    }
                    let last = row[columns - 1];
                    row[columns..].fill(last);
                });
            }
            model.code(coder, floor.as_ref(), planes);
            for (index, row) in
                planes.as_flattened().iter().enumerate().filter(|(index, _)| index % 16 < rows)
            {
                chunk.store(&span(bottom + index / 16, index % 16), |bytes| {
                    for (cell, bytes) in row.iter().zip(bytes.chunks_exact_mut(cell_len)) {
                        bytes[part] = *cell as u8;
                        if wide {
                            bytes[part + 1] = (cell >> 8) as u8;
                        }
                    }
                });
            }
            floor = planes.last().copied();
        }
    }
}
