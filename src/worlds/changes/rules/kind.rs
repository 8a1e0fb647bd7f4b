//! What a block is made of, as far as its name and state tell.

use super::{base_name, is_among, numbered};
use crate::worlds::contents::Block;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Matter {
    Air,
    /// Luanti's mark for what is not generated.
    Ignore,
    Water,
    Lava,
    /// Of either, away from its source.
    Flowing,
    Fire,
    /// As they grow. Those that a player has placed are `Made`.
    Leaves,
    Log,
    Sapling,
    Crop,
    Farmland,
    /// Dirt, with or without something growing on it.
    Earth,
    /// What spreads or settles by itself, and nobody misses: grass, vines, snow.
    Cover,
    Flower,
    /// What grows by itself, and is worth having: cane, melons, crystals.
    Produce,
    Ice,
    /// Sand and gravel.
    Loose,
    Rock,
    /// What lava leaves where it meets water, other than plain stone.
    Cooled,
    /// What comes and goes as a machine or an animal moves.
    Passing,
    Made,
}

/// The first that fits counts.
const NAMES: [(Matter, &str); 19] = [
    (Matter::Made, "potted_* stripped_* fence_* stair_* slab_* nether_bricks smooth_*"),
    (Matter::Air, "air cave_air void_air"),
    (Matter::Ignore, "ignore"),
    (Matter::Flowing, "*_flowing"),
    (Matter::Water, "water bubble_column *water_source"),
    (Matter::Lava, "lava *lava_source"),
    (Matter::Fire, "fire soul_fire basic_flame permanent_flame"),
    (Matter::Leaves, "*leaves *_needles blueberry_bush_leaves_with_berries"),
    (Matter::Log, "*_log *tree *bush_stem mushroom_stem mangrove_roots"),
    (Matter::Sapling, "*sapling mangrove_propagule large_cactus_seedling"),
    (
        Matter::Crop,
        "wheat carrots potatoes beetroots nether_wart cocoa sweet_berry_bush *melon_stem \
         *pumpkin_stem torchflower_crop pitcher_crop",
    ),
    (Matter::Farmland, "farmland soil soil_wet dry_soil dry_soil_wet desert_sand_soil*"),
    (Matter::Earth, "dirt grass_block mycelium podzol dirt_with_* dry_dirt dry_dirt_with_*"),
    (
        Matter::Cover,
        "snow grass grass_* short_grass tall_grass fern fern_* large_fern dry_grass_* junglegrass \
         marram_grass_* dry_shrub dead_bush seagrass tall_seagrass vine *_vines *_vines_plant \
         glow_lichen sculk_vein apple apple_mark pale_hanging_moss frogspawn *_mushroom mushroom_*",
    ),
    (
        Matter::Produce,
        "sugar_cane papyrus cactus cactus_flower bamboo bamboo_sapling kelp kelp_plant melon pumpkin \
         chorus_plant chorus_flower *_amethyst_bud amethyst_cluster pointed_dripstone bee_nest",
    ),
    (Matter::Ice, "ice frosted_ice"),
    (Matter::Loose, "sand red_sand desert_sand silver_sand gravel"),
    (
        Matter::Rock,
        "stone deepslate granite diorite andesite tuff calcite netherrack end_stone bedrock clay \
         sandstone desert_stone desert_sandstone silver_sandstone snowblock cave_ice permafrost* \
         *_ore stone_with_* sand_with_kelp coral_*",
    ),
    (Matter::Cooled, "cobblestone obsidian basalt"),
];
const PASSING: &str = "piston_head moving_piston *firefly *butterfly_white *butterfly_red \
                       *butterfly_violet";
/// What Luanti's nodes put at the end of their names, since they have no states.
const STATE_ENDS: [&str; 5] = ["_active", "_open", "_on", "_off", "_wet"];
/// Copper weathers, coral dries out, a stem bears fruit, and a firefly hides by day.
const STATE_STARTS: [&str; 6] =
    ["exposed_", "weathered_", "oxidized_", "dead_", "attached_", "hidden_"];

pub(in crate::worlds::changes) struct Kind {
    pub(super) matter: Matter,
    /// Before Minecraft 1.13, as a later version would call it.
    pub(super) block: Block,
}

impl Kind {
    pub fn of(block: &Block) -> Self {
        let block = numbered::by_name(block).unwrap_or_else(|| block.clone());
        let was_placed =
            block.property("persistent") == Some("true") || block.property("param2") == Some("1");
        let matter = match matter_of(&block.name) {
            Matter::Water | Matter::Lava if block.property("level").is_some_and(|it| it != "0") => {
                Matter::Flowing
            }
            Matter::Leaves if was_placed => Matter::Made,
            matter => matter,
        };
        Self { matter, block }
    }

    pub fn is_air(&self) -> bool {
        self.matter == Matter::Air
    }

    /// Whether things fall and grow through it.
    pub(super) fn is_open(&self) -> bool {
        use Matter::*;
        matches!(self.matter, Air | Water | Lava | Flowing | Cover | Fire)
    }

    pub(super) fn name(&self) -> &str {
        base_name(&self.block.name)
    }

    /// What its name has in common with those of the same thing in other states.
    pub(super) fn stem(&self) -> &str {
        let mut name = self.name();
        name = STATE_STARTS.iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name);
        name = STATE_ENDS.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
        match self.matter {
            Matter::Crop => name
                .trim_start_matches("seed_")
                .trim_end_matches(|c: char| c == '_' || c.is_ascii_digit()),
            Matter::Produce if name.ends_with("amethyst_bud") => "amethyst_cluster",
            _ if name.ends_with("cauldron") => "cauldron",
            _ if is_among(name, "door_*") => name.trim_end_matches(['a', 'b', 'c', 'd']),
            _ if name == "copper_block" => "copper",
            // The wires of the mod mesecons are named by what they connect to.
            _ if self.block.name.starts_with("mesecons:wire_") => "wire",
            _ => name.trim_end_matches("_plant").trim_end_matches("_with_berries"),
        }
    }

    /// How far a crop has grown.
    pub(super) fn age(&self) -> u32 {
        let age = self.block.property("age").or_else(|| self.name().rsplit('_').next());
        age.and_then(|age| age.parse().ok()).unwrap_or(0)
    }

    /// What the names of a Luanti tree's trunk and leaves start with.
    pub(super) fn species(&self) -> &str {
        let name = self.name();
        ["leaves", "needles", "tree"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
    }
}

fn matter_of(full_name: &str) -> Matter {
    let name = base_name(full_name);
    let is_of = |mods| is_among(full_name, mods);
    let has_stage = name.rsplit('_').next().is_some_and(|end| end.parse::<u8>().is_ok());
    match NAMES.iter().find(|(_, patterns)| is_among(name, patterns)) {
        _ if is_of("farming:* mcl_farming:*") && (has_stage || name.starts_with("seed_")) => {
            Matter::Crop
        }
        // It would pass for a tuft of grass.
        _ if name == "grass_path" => Matter::Made,
        Some((matter, _)) => *matter,
        None if is_among(name, PASSING) => Matter::Passing,
        None if is_of("flowers:* mcl_flowers:*") || name == "poppy" => Matter::Flower,
        None => Matter::Made,
    }
}

/// Whether the land has such blocks without anyone building them. A tree's trunk is worth more.
pub(in crate::worlds::changes) fn is_wild(name: &str) -> bool {
    use Matter::*;
    let kind = Kind::of(&Block { name: name.into(), state: Vec::new() });
    matches!(kind.matter, Water | Lava | Leaves | Earth | Cover | Ice | Loose | Rock)
}
