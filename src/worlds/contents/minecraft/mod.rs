//! A Minecraft chunk's fields, under the names that any version has given them.

pub(crate) mod cells;
pub(crate) mod entities;
mod items;
mod repack;
pub(super) mod splice;
mod text;

use self::cells::{Numbers, Packed, Paletted};
use super::section::{Section, Stored};
use super::{Biome, BlockEntity, Entity, Result, Unreadable};
use crate::Position;
use crate::interop::nbt::{Compound, Value};

/// The first `DataVersion` whose blocks have names, in 1.13.
pub(crate) const NAMED_BLOCKS: i32 = 1451;
/// The first whose packed numbers do not run on from one long into the next, in 1.16.
pub(crate) const PADDED_LONGS: i32 = 2529;
/// The first whose overworld reaches below 0, in 1.18.
pub(crate) const DEEP_WORLD: i32 = 2825;
/// A section's `Y` is a byte, and one more on either side may hold light.
const MAX_SECTIONS: usize = 258;
/// McRegion's chunks are 128 blocks high.
const COLUMN_SECTIONS: i32 = 8;

const BROKEN: Unreadable = Unreadable("its NBT is broken");

/// The parts of a chunk of terrain or of entities, not yet looked into.
#[derive(PartialEq, Eq)]
pub(crate) struct Fields<'a> {
    pub version: i32,
    /// Before 1.18.
    is_under_level: bool,
    status: Option<Value<'a>>,
    is_populated: Option<bool>,
    /// A finished chunk that 1.18 has yet to deepen has an early status again.
    awaits_deepening: bool,
    pub sections: Option<Value<'a>>,
    /// McRegion's blocks and their data.
    pub column: Option<(Value<'a>, Value<'a>)>,
    biomes: Option<Value<'a>>,
    block_entities: Option<Value<'a>>,
    pub entities: Option<Value<'a>>,
}

impl<'a> Fields<'a> {
    pub fn of(payload: &'a [u8]) -> Result<Self> {
        #[rustfmt::skip]
        const NAMES: [&str; 14] = [
            "DataVersion", "Level", "Status", "TerrainPopulated", "below_zero_retrogen", "sections",
            "Sections", "Blocks", "Data", "Biomes", "block_entities", "TileEntities", "entities",
            "Entities",
        ];
        let mut found =
            Compound::root(payload).and_then(|it| it.pick_if_whole(NAMES)).ok_or(BROKEN)?;
        let version = found[0].and_then(Value::integer).and_then(|it| it.try_into().ok());
        let level = found[1].and_then(Value::compound);
        let is_under_level = level.is_some();
        if let Some(level) = level {
            found = level.pick(NAMES);
        }
        let [_, _, status, populated, deepening, sections, old_sections, rest @ ..] = found;
        let [blocks, data, biomes, block_entities, tile_entities, entities, old_entities] = rest;
        Ok(Self {
            version: version.unwrap_or(0),
            is_under_level,
            status,
            is_populated: populated.and_then(Value::integer).map(|flag| flag != 0),
            awaits_deepening: deepening.is_some(),
            sections: sections.or(old_sections),
            column: blocks.zip(data),
            biomes,
            block_entities: block_entities.or(tile_entities),
            entities: entities.or(old_entities),
        })
    }

    pub fn is_generated(&self) -> bool {
        let Some(status) = self.status.and_then(Value::string) else {
            return self.is_populated.unwrap_or(true);
        };
        let status = status.strip_prefix("minecraft:").unwrap_or(&status);
        self.awaits_deepening || matches!(status, "full" | "fullchunk" | "postprocessed")
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.version < DEEP_WORLD || self.awaits_deepening
    }

    pub(super) fn sections(&self) -> Result<Vec<Section<'a>>> {
        if let Some((blocks, data)) = self.column {
            let section = |y| {
                let stored = Stored::Numbers(Numbers::of_column(blocks, data, y as usize)?);
                Ok(Section { y, stored, biomes: None })
            };
            return (0..COLUMN_SECTIONS).map(section).collect();
        }
        let list = match self.sections {
            Some(list) if list.is_list() => list,
            None if self.status.is_some() => return Ok(Vec::new()),
            _ => return Err(Unreadable("it has no list of sections")),
        };
        let mut sections = Vec::new();
        for (index, section) in list.elements().enumerate() {
            if index == MAX_SECTIONS {
                return Err(Unreadable("it has more sections than a world can be high"));
            }
            sections.extend(self.section(section.compound().ok_or(BROKEN)?)?);
        }
        sections.sort_by_key(|section| section.y);
        match sections.windows(2).any(|pair| pair[0].y == pair[1].y) {
            true => Err(Unreadable("two of its sections lie at one height")),
            false => Ok(sections),
        }
    }

    /// `None` if it has only light.
    fn section(&self, section: Compound<'a>) -> Result<Option<Section<'a>>> {
        #[rustfmt::skip]
        let [y, states, biomes, palette, longs, blocks, add, data, wide_blocks] = section.pick([
            "Y", "block_states", "biomes", "Palette", "BlockStates", "Blocks", "Add", "Data",
            "Blocks16",
        ]);
        let stored = match (states, palette, blocks) {
            (Some(states), ..) => Stored::Paletted(Paletted::Together(states)),
            (_, Some(palette), None) => {
                let is_padded = self.version >= PADDED_LONGS;
                Stored::Paletted(Paletted::Apart { palette, longs, is_padded })
            }
            (_, None, Some(blocks)) if wide_blocks.is_none() => {
                Stored::Numbers(Numbers::of_section(blocks, add, data)?)
            }
            (_, None, None) if wide_blocks.is_none() => return Ok(None),
            _ => return Err(Unreadable("a mod has stored its blocks in a way of its own")),
        };
        let y = y.and_then(Value::integer).and_then(|y| i16::try_from(y).ok());
        let y = y.ok_or(Unreadable("one of its sections has no height"))?.into();
        Ok(Some(Section { y, stored, biomes }))
    }

    pub(super) fn biome(&self, section: Option<&Section<'a>>, at: Position) -> Option<Biome<'a>> {
        let [x, y, z] = at;
        let Some(biomes) = self.biomes else {
            let [palette, longs] = section?.biomes?.compound()?.pick(["palette", "data"]);
            let packed = Packed::of_biomes(palette?.elements().count(), longs).ok()?;
            let index = packed.at(((y & 12) * 4 + (z & 12) + x / 4) as usize);
            return palette?.elements().nth(index.into())?.string().map(Biome::Named);
        };
        let column = (z * 16 + x) as usize;
        let number = match (biomes.bytes(), biomes.ints().len()) {
            (Some(bytes), _) => (*bytes.get(column)?).into(),
            (_, 256) => biomes.int_at(column)?,
            // From 1.15 on, one for each cube of four blocks.
            (_, len) => {
                let layer = (y.max(0) as usize / 4).min((len / 16).checked_sub(1)?);
                biomes.int_at(layer * 16 + ((z & 12) + x / 4) as usize)?
            }
        };
        number.try_into().ok().map(Biome::Numbered)
    }

    pub(super) fn block_entities(&self, origin: Position) -> Vec<BlockEntity> {
        let all = self.block_entities.into_iter().flat_map(Value::elements);
        all.filter_map(|it| entities::block_entity(it.compound()?, origin)).collect()
    }

    pub(super) fn entities(&self) -> Vec<Entity> {
        let mut all = Vec::new();
        for entity in self.entities.into_iter().flat_map(Value::elements) {
            entities::add_with_riders(entity, self.version, 0, &mut all);
        }
        all
    }
}
