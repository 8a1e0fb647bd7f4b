//! How the server generates land, as far as removing blocks has to know it.
//!
//! It makes a cube of blocks at once. If any block of that is absent or not marked as generated, it
//! runs caves, ores and trees over the whole cube and one block around it, whatever is built there.

use std::path::Path;

use super::world::{setting, setting_in};
use crate::interop::error::Result;
use crate::{Bounds, Position};

/// Beside the map. It has the size of the cubes.
pub(in crate::worlds::interop) const META_FILE: &str = "map_meta.txt";
const DEFAULT_SIDE: i32 = 5;
/// In the byte after a block's version.
const NOT_GENERATED: u8 = 0x08;

/// Whether the server takes the block as it is.
pub(in crate::worlds::interop) fn is_generated(payload: &[u8]) -> bool {
    payload.get(1).is_some_and(|flags| flags & NOT_GENERATED == 0)
}

/// A world's cubes, by their sides in blocks.
#[derive(Clone, Copy)]
pub(in crate::worlds::interop) struct Cubes([i32; 3]);

impl Cubes {
    /// Of the world whose map is the file `map`.
    pub fn of(map: &Path) -> Result<Self> {
        let text = setting(&map.with_file_name(META_FILE), "chunksize")?;
        Ok(Self::parse(&text.unwrap_or_default()))
    }

    /// By the content of a world's [`META_FILE`].
    pub fn from_meta(meta: &[u8]) -> Self {
        Self::parse(&setting_in(meta, "chunksize").unwrap_or_default())
    }

    /// One number, or in later versions one for each axis.
    fn parse(text: &str) -> Self {
        let sides = text.split(['(', ')', ',', ' ']).filter_map(|side| side.parse::<u8>().ok());
        Self(match sides.map(|side| side.max(1).into()).collect::<Vec<i32>>()[..] {
            [side] => [side; 3],
            [x, y, z] => [x, y, z],
            _ => [DEFAULT_SIDE; 3],
        })
    }

    /// The blocks that the server may change when it generates the one at `position`.
    pub fn reach(self, position: Position) -> Bounds {
        let corner = |past: fn(i32) -> i32| {
            std::array::from_fn(|axis| {
                let (side, at) = (self.0[axis], position[axis]);
                let into_cube = (at.rem_euclid(side) + side / 2) % side;
                at.saturating_add(past(side) - into_cube)
            })
        };
        Bounds::new(corner(|_| -1), corner(|side| side))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cube_lies_around_the_origin_and_reaches_a_block_further() {
        let reach = Cubes::parse("").reach([-2, 3, -3]);
        assert_eq!(reach, Bounds::new([-3, 2, -8], [3, 8, -2]));
        let reach = Cubes::parse("(4, 1, 2)").reach([2, 7, i32::MAX]);
        assert_eq!(reach, Bounds::new([1, 6, i32::MAX - 1], [6, 8, i32::MAX]));
    }
}
