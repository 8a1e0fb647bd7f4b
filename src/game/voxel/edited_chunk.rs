//! A chunk in full detail that knows where it differs from the generated terrain.

use std::collections::BTreeMap;

use super::{Block, Blocks};

#[derive(Clone)]
pub(crate) struct EditedChunk {
    blocks: Blocks,
    /// What the generator had put at each edited index.
    generated: BTreeMap<u32, Block>,
}

impl EditedChunk {
    pub fn new(mut blocks: Blocks, edits: &[(u32, Block)]) -> Self {
        let apply = |&(index, block): &(u32, Block)| {
            (index, std::mem::replace(&mut blocks.blocks[index as usize], block))
        };
        Self { generated: edits.iter().map(apply).collect(), blocks }
    }

    pub fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    pub fn into_blocks(self) -> Blocks {
        self.blocks
    }

    /// Putting back what was generated ends the edit.
    pub fn set(&mut self, index: u32, block: Block) {
        let before = std::mem::replace(&mut self.blocks.blocks[index as usize], block);
        if *self.generated.entry(index).or_insert(before) == block {
            self.generated.remove(&index);
        }
    }

    /// The block at `index`, if it is an edit.
    #[cfg(feature = "steps")]
    pub fn edit(&self, index: u32) -> Option<Block> {
        self.generated.contains_key(&index).then(|| self.blocks.blocks[index as usize])
    }

    /// By rising index.
    pub fn edits(&self) -> impl Iterator<Item = (u32, Block)> {
        self.generated.keys().map(|&index| (index, self.blocks.blocks[index as usize]))
    }
}
