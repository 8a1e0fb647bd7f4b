//! Names for the blocks of Minecraft before 1.13, as far as the rules need them.

use crate::worlds::contents::Block;

/// `None` for a block that has a name, or that no rule knows.
pub(super) fn by_name(block: &Block) -> Option<Block> {
    let data: u8 = block.property("data").and_then(|data| data.parse().ok()).unwrap_or(0);
    let with = |name: &str, property: &str, value: String| {
        Some(Block { name: name.into(), state: vec![(property.into(), value)] })
    };
    let name = match block.name.parse::<u16>().ok()? {
        8 | 9 => return with("water", "level", data.to_string()),
        10 | 11 => return with("lava", "level", data.to_string()),
        18 | 161 => return with("leaves", "persistent", (data & 4 != 0).to_string()),
        59 => return with("wheat", "age", data.to_string()),
        104 | 105 => return with("melon_stem", "age", data.to_string()),
        115 => return with("nether_wart", "age", data.to_string()),
        127 => return with("cocoa", "age", (data >> 2).to_string()),
        141 => return with("carrots", "age", data.to_string()),
        142 => return with("potatoes", "age", data.to_string()),
        207 => return with("beetroots", "age", data.to_string()),
        0 => "air",
        1 => "stone",
        2 => "grass_block",
        3 => "dirt",
        4 => "cobblestone",
        6 => "sapling",
        7 => "bedrock",
        12 => "sand",
        13 => "gravel",
        14..=16 | 21 | 56 | 73 | 74 | 129 | 153 => "any_ore",
        17 | 162 => "any_log",
        24 => "sandstone",
        31 | 32 => "short_grass",
        34 | 36 => "piston_head",
        37 | 38 | 175 => "poppy",
        39 | 40 => "any_mushroom",
        49 => "obsidian",
        51 => "fire",
        60 => "farmland",
        78 => "snow",
        79 | 212 => "ice",
        81 => "cactus",
        82 => "clay",
        83 => "sugar_cane",
        86 => "pumpkin",
        87 => "netherrack",
        103 => "melon",
        106 => "vine",
        110 => "mycelium",
        121 => "end_stone",
        // These have two numbers, for off and on.
        61 | 62 => "furnace",
        75 | 76 => "redstone_torch",
        93 | 94 => "repeater",
        123 | 124 => "redstone_lamp",
        149 | 150 => "comparator",
        // Their data changes as they work or are used.
        23
        | 26..=29
        | 33
        | 55
        | 64
        | 69..=72
        | 77
        | 117
        | 118
        | 131
        | 132
        | 143
        | 147
        | 148
        | 151
        | 154
        | 157
        | 158
        | 193..=197
        | 218 => &block.name,
        _ => return None,
    };
    Some(Block { name: name.into(), state: Vec::new() })
}
