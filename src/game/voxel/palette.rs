//! Blocks and their names.

use std::collections::HashMap;

/// A kind of block: its place in a [`Palette`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Block(u16);

impl Block {
    /// Empty space, the first entry of every palette.
    pub const AIR: Self = Self(0);

    /// The block at this place in the palette.
    pub const fn new(index: u16) -> Self {
        Self(index)
    }

    /// The block's place in the palette.
    pub const fn index(self) -> u16 {
        self.0
    }

    /// Whether this is [`AIR`](Self::AIR).
    pub const fn is_air(self) -> bool {
        self.0 == 0
    }
}

/// The names of blocks. A name that is listed twice means its first place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Palette {
    names: Vec<String>,
    blocks: HashMap<String, Block>,
    surface: Block,
    under: Block,
}

impl Palette {
    /// Takes at most `MAX_PALETTE_LEN` names, and supplies air and a surface if they lack them.
    pub(super) fn new(listed: &[String]) -> Self {
        let mut names = listed.to_vec();
        names.extend(["air", "ground"].iter().skip(listed.len()).map(|&name| name.to_owned()));
        let mut blocks = HashMap::new();
        for (name, index) in names.iter().zip(0..=u16::MAX) {
            blocks.entry(name.clone()).or_insert(Block(index));
        }
        let surface = blocks[&names[1]];
        let under = names.get(2).map_or(surface, |name| blocks[name]);
        Self { names, blocks, surface, under }
    }

    pub(super) fn with_ground(self, surface: Block, under: Block) -> Self {
        Self { surface, under, ..self }
    }

    /// The block of this name. One hash look-up.
    pub fn block(&self, name: &str) -> Option<Block> {
        self.blocks.get(name).copied()
    }

    /// The block's name, if the palette is that long.
    pub fn name(&self, block: Block) -> Option<&str> {
        self.names.get(usize::from(block.0)).map(String::as_str)
    }

    /// Every name, by block index.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What covers the terrain: the second entry when the world was made, or else `ground`.
    pub fn surface(&self) -> Block {
        self.surface
    }

    /// What lies under the surface: the third entry when the world was made, or else the surface.
    pub fn under(&self) -> Block {
        self.under
    }
}
