//! Generated chunks of every shape that the dense form knows. They never change, since a test pins
//! their stored bytes.

/// Seeded numbers that depend on no crate's version.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}

fn height(seed: u64, x: usize, z: usize) -> usize {
    let wave = |at: usize| (at + seed as usize % 97) % 14;
    17 + wave(x).abs_diff(7) + wave(z / 2).abs_diff(7)
}

/// Section `level` of hills, by x, z and y: air is 0, and of the other `kinds` most are ores.
fn land(seed: u64, level: usize, kinds: usize) -> Vec<usize> {
    let mut dice = Dice(seed + level as u64);
    let cell = |index: usize| {
        let (top, y) = (height(seed, index % 16, index / 16 % 16), 16 * level + index / 256);
        match top.checked_sub(y) {
            None => 0,
            Some(0..3) => 2 % kinds,
            _ if dice.below(if kinds > 40 { 3 } else { 60 }) == 0 => dice.below(kinds),
            _ => 1,
        }
    };
    (0..4096).map(cell).collect()
}

/// A lamp at `lamp`, or else the sun.
fn light(cells: &[usize], lamp: Option<usize>) -> Vec<usize> {
    let level = |(index, &cell): (usize, &usize)| {
        let away = |lamp: usize| [1, 16, 256].map(|by| (index / by % 16).abs_diff(lamp / by % 16));
        let fading = lamp.map_or(0, |lamp| away(lamp).iter().sum::<usize>());
        if cell == 0 || cell == 2 { 15_usize.saturating_sub(fading + cell) } else { 0 }
    };
    cells.iter().enumerate().map(level).collect()
}

fn tag(kind: u8, name: &str, content: &[u8]) -> Vec<u8> {
    [&[kind][..], &string(name), content].concat()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

fn compound(tags: &[Vec<u8>]) -> Vec<u8> {
    [tags.concat(), vec![0]].concat()
}

fn list(kind: u8, items: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let items: Vec<_> = items.collect();
    [&[kind][..], &(items.len() as u32).to_be_bytes(), &items.concat()].concat()
}

/// An array of bytes (7), ints (11) or longs (12) with cells of `bits` bits.
fn array(kind: u8, name: &str, cells: &[usize], bits: usize, padded: bool) -> Vec<u8> {
    let size = if kind == 7 { 8 } else { 32 * usize::from(kind - 10) };
    let mut words = Vec::<u64>::new();
    for (index, cell) in cells.iter().enumerate() {
        let start = index * bits + usize::from(padded) * (index / (size / bits)) * (size % bits);
        for bit in 0..bits {
            words.resize((start + bit) / size + 1, 0);
            words[(start + bit) / size] |= (*cell as u64 >> bit & 1) << ((start + bit) % size);
        }
    }
    let bytes = words.iter().flat_map(|word| word.to_be_bytes().into_iter().skip(8 - size / 8));
    tag(
        kind,
        name,
        &(words.len() as u32).to_be_bytes().into_iter().chain(bytes).collect::<Vec<_>>(),
    )
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// From 1.2, with a mod's array.
    Nibbles,
    /// From 1.13.
    Straddling,
    /// From 1.16, with a height map that an upgrade left in the older packing.
    Padded,
    /// From 1.18.
    Tall,
}

pub const ERAS: [Era; 4] = [Era::Nibbles, Era::Straddling, Era::Padded, Era::Tall];

fn section(era: Era, seed: u64, level: usize, kinds: usize) -> Vec<u8> {
    let cells = land(seed, level, kinds);
    let mut tags = vec![tag(1, "Y", &[(level as u8).wrapping_sub(u8::from(era == Era::Tall))])];
    if era == Era::Nibbles {
        let shifted = |by: usize| cells.iter().map(|cell| cell >> by).collect::<Vec<_>>();
        tags.push(array(7, "Blocks", &cells, 8, true));
        tags.extend(
            [("Data", 1), ("Add", 8)].map(|(name, by)| array(7, name, &shifted(by), 4, true)),
        );
        tags.push(array(
            7,
            "Data16",
            &shifted(0).iter().flat_map(|&c| [c >> 8, c]).collect::<Vec<_>>(),
            8,
            true,
        ));
    } else {
        // Each section numbers the kinds in its own way.
        let kinds = if level == 2 { 1 } else { kinds };
        let turned: Vec<_> = cells.iter().map(|cell| (cell + level) % kinds).collect();
        let name = |index| format!("minecraft:block_{}", (index + kinds - level % kinds) % kinds);
        let palette =
            list(10, (0..kinds).map(|index| compound(&[tag(8, "Name", &string(&name(index)))])));
        let bits = kinds.next_power_of_two().ilog2().max(4) as usize;
        if era == Era::Tall {
            let data = if kinds > 1 { array(12, "data", &turned, bits, true) } else { Vec::new() };
            tags.push(tag(10, "block_states", &compound(&[data, tag(9, "palette", &palette)])));
        } else {
            tags.push(tag(9, "Palette", &palette));
            tags.push(array(12, "BlockStates", &turned, bits, era == Era::Padded));
        }
    }
    tags.push(array(7, "SkyLight", &light(&cells, None), 4, true));
    if level == 1 {
        tags.push(array(
            7,
            "BlockLight",
            &light(&cells, Some(3000 + seed as usize % 999)),
            4,
            true,
        ));
    }
    compound(&tags)
}

/// A chunk's NBT with `kinds` of block, at least 2.
pub fn minecraft(era: Era, seed: u64, kinds: usize) -> Vec<u8> {
    let mut dice = Dice(seed);
    let heights: Vec<_> = (0..256).map(|index| height(seed, index % 16, index / 16)).collect();
    let wooded: Vec<_> =
        heights.iter().map(|top| top + 9 * usize::from(dice.below(9) == 0)).collect();
    let biomes: Vec<_> = heights.iter().map(|top| top / 8).collect();
    let tick = |index: i32| {
        let int = |name, value: i32| tag(3, name, &value.to_be_bytes());
        compound(&[int("x", index / 2 - 29_000_000), int("t", 5), int("y", 60), int("z", -index)])
    };
    let sections = list(10, (0..3).map(|level| section(era, seed, level, kinds)));
    let mut tags = vec![
        tag(9, if era == Era::Tall { "sections" } else { "Sections" }, &sections),
        tag(9, "TileTicks", &list(10, (0..5).map(tick))),
    ];
    if era == Era::Nibbles {
        tags.extend([
            array(11, "HeightMap", &heights, 32, true),
            array(7, "Biomes", &biomes, 8, true),
        ]);
    } else {
        let map = |name, cells| array(12, name, cells, 9, era != Era::Straddling);
        let mut maps = vec![
            map("OCEAN_FLOOR", &heights),
            map("WORLD_SURFACE", &wooded),
            map("MOTION", &wooded),
        ];
        if era == Era::Padded {
            maps.push(array(12, "UPGRADED", &[&heights[..], &[511; 7]].concat(), 9, false));
        }
        let caves: Vec<_> = land(seed, 1, 3).iter().take(3000).map(|cell| cell / 2).collect();
        let mask = array(if era == Era::Tall { 12 } else { 7 }, "AIR", &caves, 1, true);
        let mut short =
            |index: usize| ((index / 3 + 16 * dice.below(256)) as u16).to_be_bytes().to_vec();
        let positions = list(9, (0..3).map(|count| list(2, (0..20 * count).map(&mut short))));
        tags.push(tag(10, "Heightmaps", &compound(&maps)));
        tags.push(tag(10, "CarvingMasks", &compound(&[mask])));
        tags.push(tag(9, "PostProcessing", &positions));
        tags.push(array(11, "Biomes", &biomes.repeat(4), 32, true));
    }
    let level = compound(&tags);
    tag(10, "", &if era == Era::Tall { level } else { compound(&[tag(10, "Level", &level)]) })
}

/// A block of format 29 with `kinds` of node, from 2 to 255.
pub fn luanti(seed: u64, kinds: usize) -> Vec<u8> {
    let mut block = vec![29, 1, 255, 255, 0, 0, 1, seed as u8, 0, 0, kinds as u8];
    for index in 0..kinds {
        let id = [kinds - 1 - index, index, (index + 2) % kinds][seed as usize % 3];
        block.extend([0, id as u8].into_iter().chain(string(&format!("default:node_{id}"))));
    }
    let cells = land(seed, 1, kinds);
    let night = light(&cells, Some(3500));
    let day = if seed.is_multiple_of(2) { light(&cells, None) } else { night.clone() };
    let order = || (0..4096).map(|index| index % 16 + index / 256 * 16 + index / 16 % 16 * 256);
    block.extend([2, 2]);
    block.extend(order().flat_map(|index| [0, cells[index] as u8]));
    block.extend(order().map(|index| (day[index] + 16 * night[index]) as u8));
    block.extend(order().map(|index| if cells[index] > 2 { index as u8 % 4 } else { 0 }));
    block.extend([0, 0, 0, 0, 10, 0, 0]);
    block
}

/// `header_len` bytes, cells of `cell_len` bytes, and a tail.
pub fn cells(
    seed: u64,
    [width, depth, levels]: [u32; 3],
    cell_len: u32,
    header_len: u32,
) -> Vec<u8> {
    let mut dice = Dice(seed);
    let mut chunk = vec![7; header_len as usize];
    for index in 0..(width * depth * levels) as usize {
        let [width, depth] = [width, depth].map(|len| len as usize);
        let solid = 15 + index / width / depth < height(seed, index % width, index / width % depth);
        let cell = if dice.below(200) == 0 { dice.below(1 << 30) } else { usize::from(solid) };
        chunk.extend((0..cell_len).map(|byte| (cell >> (byte % 4 * 7)) as u8));
    }
    chunk.extend(b"tail");
    chunk
}
