//! Joins a world's three numberings of blocks by name: the generator's, the stored edits' and
//! the game's, which is the palette of its current settings.

use super::manifest::Manifest;
use super::{Block, MAX_PALETTE_LEN, Palette, SettingsError};

pub(super) struct BlockMap {
    /// The settings' palette, then any names that the world had before.
    pub palette: Palette,
    /// By the generator's index. Empty if that is the game's index too.
    generated: Vec<Block>,
    /// By stored id.
    stored: Vec<Block>,
    /// By the game's index.
    ids: Vec<u16>,
}

impl BlockMap {
    pub fn new(manifest: &Manifest, terrain: &Palette) -> Result<Self, SettingsError> {
        let listed = Palette::new(&manifest.settings.palette);
        let dropped = manifest.block_names.iter().filter(|name| listed.block(name).is_none());
        let names: Vec<String> = listed.names().iter().chain(dropped).cloned().collect();
        if names.len() > MAX_PALETTE_LEN {
            let cause = format!("with its earlier names, it has over {MAX_PALETTE_LEN} entries");
            return Err(SettingsError::in_field("palette", cause));
        }
        let palette = Palette::new(&names);
        // Only air's old name can be unknown.
        let find = |name: &String| palette.block(name).unwrap_or(Block::AIR);
        let find_generated = |name: &String| {
            if *name == terrain.names()[0] { Block::AIR } else { find(name) }
        };

        let stored: Vec<Block> = manifest.block_names.iter().map(find).collect();
        let mut ids = vec![0; names.len()];
        for (block, id) in stored.iter().zip(0..=u16::MAX) {
            ids[usize::from(block.index())] = id;
        }
        let mut generated: Vec<Block> = terrain.names().iter().map(find_generated).collect();
        let [surface, under] =
            [terrain.surface(), terrain.under()].map(|block| generated[usize::from(block.index())]);
        if generated.iter().enumerate().all(|(index, block)| index == usize::from(block.index())) {
            generated.clear();
        }
        Ok(Self { palette: palette.with_ground(surface, under), generated, stored, ids })
    }

    /// Turns the generator's blocks into the game's.
    pub fn translate(&self, blocks: &mut [Block]) {
        if !self.generated.is_empty() {
            for block in blocks {
                *block = *self.generated.get(usize::from(block.index())).unwrap_or(block);
            }
        }
    }

    pub fn block(&self, id: u16) -> Option<Block> {
        self.stored.get(usize::from(id)).copied()
    }

    /// The stored id of a block that is the first of its name in the palette.
    pub fn id(&self, block: Block) -> u16 {
        self.ids[usize::from(block.index())]
    }
}
