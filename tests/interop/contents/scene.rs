//! A few chunks of either game, written from their formats' descriptions.

use std::collections::BTreeMap;

use regionstore::Position;

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    /// Its `DataVersion`.
    Minecraft(i32),
    Luanti(u8),
}
pub use Version::*;

pub const V1_12: Version = Minecraft(1343);
pub const V1_14: Version = Minecraft(1976);
pub const V1_16: Version = Minecraft(2586);
pub const V1_21: Version = Minecraft(3955);

/// Stone up to y = 3 and air up to 31, in a row of chunks along x.
#[derive(Clone)]
pub struct Scene {
    pub version: Version,
    pub chunks: Vec<i32>,
    /// As `--blocks` prints them.
    pub blocks: BTreeMap<Position, String>,
    /// By slot. A count of 0 is an empty one.
    pub items: BTreeMap<Position, Vec<(&'static str, u8)>>,
    pub signs: BTreeMap<Position, &'static str>,
    /// By id.
    pub entities: BTreeMap<i32, (&'static str, Position)>,
}

fn int(name: &str, number: i32) -> Vec<u8> {
    field(3, name, &number.to_be_bytes())
}

fn short_text(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

fn string(name: &str, text: &str) -> Vec<u8> {
    field(8, name, &short_text(text))
}

fn list(name: &str, tag: u8, elements: &[Vec<u8>]) -> Vec<u8> {
    field(
        9,
        name,
        &[&[tag][..], &(elements.len() as u32).to_be_bytes(), &elements.concat()].concat(),
    )
}

fn element(fields: &[Vec<u8>]) -> Vec<u8> {
    [fields.concat(), vec![0]].concat()
}

fn name_and_state(block: &str) -> (&str, Vec<(&str, &str)>) {
    let (name, state) = block.trim_end_matches(']').split_once('[').unwrap_or((block, ""));
    (name, state.split(',').filter_map(|it| it.split_once('=')).collect())
}

fn number_in(block: &str) -> u8 {
    name_and_state(block).1.first().map_or(0, |it| it.1.parse().unwrap())
}

fn palette_of(cells: &[&str]) -> (Vec<String>, Vec<usize>) {
    let mut palette = Vec::<String>::new();
    let index = |block: &&str| {
        palette.iter().position(|it| it == block).unwrap_or_else(|| {
            palette.push(block.to_string());
            palette.len() - 1
        })
    };
    let indices = cells.iter().map(index).collect();
    (palette, indices)
}

impl Scene {
    pub fn new(version: Version) -> Self {
        let (blocks, items, signs, entities) = Default::default();
        Self { version, chunks: vec![-1, 0, 1], blocks, items, signs, entities }
    }

    pub fn set(&mut self, at: Position, block: &str) -> &mut Self {
        let is_bare = !block.contains(':') && matches!(self.version, Minecraft(1451..));
        self.blocks.insert(at, if is_bare { format!("minecraft:{block}") } else { block.into() });
        self
    }

    pub fn block(&self, at: Position) -> &str {
        let [stone, air] = match self.version {
            Minecraft(1451..) => ["minecraft:stone", "minecraft:air"],
            Minecraft(_) => ["1", "0"],
            Luanti(_) => ["default:stone", "air"],
        };
        self.blocks.get(&at).map_or(if at[1] < 4 { stone } else { air }, String::as_str)
    }

    /// Writes it as `world`, and makes a checkpoint of that.
    pub fn snapshot(&self, shell: &Shell) -> String {
        self.save(shell);
        shell.json(0, "snapshot world db --read-all --yes")["checkpoint"].as_str().unwrap().into()
    }

    pub fn save(&self, shell: &Shell) {
        if shell.path("world").exists() {
            shell.delete("world");
        }
        let Minecraft(version) = self.version else {
            write(shell.path("world/world.mt"), "gameid = mine\nbackend = sqlite3\n");
            write(shell.path("world/map_meta.txt"), "seed = 7\n[end_of_params]\n");
            let map = luanti_map(&shell.path("world/map.sqlite"));
            for at in self.chunks.iter().flat_map(|&x| [[x, 0, 0], [x, 1, 0]]) {
                let payload = self.payload(at);
                let data = if payload[0] < 29 { payload } else { stored_block(&payload) };
                map.execute("INSERT INTO blocks VALUES (?1, ?2)", (at[1] * 4096 + at[0], data))
                    .unwrap();
            }
            return;
        };
        write(shell.path("world/level.dat"), level_dat(7));
        let chunks = self.chunks.iter().map(|&x| ([x, 0], self.payload([x, 0, 0])));
        save_regions(&shell.path("world/region"), chunks);
        if version >= 2700 {
            let entities = |x: i32| {
                let position = field(11, "Position", &[2, x, 0].map(i32::to_be_bytes).concat());
                compound("", &[int("DataVersion", version), position, self.entity_list(x)])
            };
            let inhabited =
                self.chunks.iter().filter(|&&x| self.entities.values().any(|it| it.1[0] >> 4 == x));
            save_regions(&shell.path("world/entities"), inhabited.map(|&x| ([x, 0], entities(x))));
        }
    }

    pub fn payload(&self, chunk: Position) -> Vec<u8> {
        match self.version {
            Minecraft(version) => self.minecraft(version, chunk[0]),
            Luanti(version) => self.luanti(version, chunk),
        }
    }

    fn minecraft(&self, version: i32, x: i32) -> Vec<u8> {
        let sections = Vec::from_iter((0..2).filter_map(|y| self.section(version, x, y)));
        let located =
            |[x, y, z]: Position, more| element(&[int("x", x), int("y", y), int("z", z), more]);
        let chests = self.items.iter().filter(|it| it.0[0] >> 4 == x).map(|(at, items)| {
            let item = |(slot, &(name, count)): (usize, &(&str, u8))| {
                let count = if version >= 3837 {
                    int("count", count.into())
                } else {
                    field(1, "Count", &[count])
                };
                element(&[field(1, "Slot", &[slot as u8]), string("id", name), count])
            };
            located(*at, list("Items", 10, &Vec::from_iter(items.iter().enumerate().map(item))))
        });
        let signs = self.signs.iter().filter(|it| it.0[0] >> 4 == x).map(|(at, text)| {
            let json = serde_json::json!({ "text": text }).to_string();
            let front = compound("front_text", &[list("messages", 8, &[short_text(&json)])]);
            located(*at, if version >= 3463 { front } else { string("Text1", &json) })
        });
        let held = Vec::from_iter(chests.chain(signs));
        let mut fields = vec![int("xPos", x), int("zPos", 0), field(1, "isLightOn", &[1])];
        fields.extend((version >= 1451).then(|| string("Status", "full")));
        if version >= 2844 {
            fields.extend([list("sections", 10, &sections), list("block_entities", 10, &held)]);
        } else {
            fields.extend([list("Sections", 10, &sections), list("TileEntities", 10, &held)]);
            fields = vec![compound("Level", &[fields.concat(), self.entity_list(x)])];
        }
        compound("", &[fields.concat(), int("DataVersion", version)])
    }

    fn section(&self, version: i32, x: i32, y: i32) -> Option<Vec<u8>> {
        let cells = Vec::from_iter(
            (0..4096).map(|n| self.block([x * 16 + n % 16, y * 16 + n / 256, n / 16 % 16])),
        );
        let (palette, indices) = palette_of(&cells);
        let height = field(1, "Y", &[y as u8]);
        if version < 2844 && y > 0 && palette.len() == 1 {
            return None;
        } else if version < 1451 {
            let ids =
                Vec::from_iter(cells.iter().map(|it| name_and_state(it).0.parse::<u8>().unwrap()));
            let data = Vec::from_iter(
                cells.chunks(2).map(|two| number_in(two[0]) | number_in(two[1]) << 4),
            );
            return Some(element(&[height, byte_array("Blocks", &ids), byte_array("Data", &data)]));
        }
        let entry = |block: &String| {
            let (name, state) = name_and_state(block);
            let properties = Vec::from_iter(state.iter().map(|(name, value)| string(name, value)));
            let properties =
                if state.is_empty() { Vec::new() } else { compound("Properties", &properties) };
            element(&[string("Name", name), properties])
        };
        let entries = Vec::from_iter(palette.iter().map(entry));
        let width = (4..).find(|bits| 1 << bits >= palette.len()).unwrap();
        let mut bits = Vec::new();
        for index in indices {
            if version >= 2529 && bits.len() % 64 + width > 64 {
                bits.resize(bits.len().next_multiple_of(64), 0);
            }
            bits.extend((0..width).map(|bit| (index >> bit & 1) as u64));
        }
        let long =
            |bits: &[u64]| bits.iter().rev().fold(0, |long, bit| long << 1 | bit).to_be_bytes();
        let longs = Vec::from_iter(bits.chunks(64).map(long));
        let longs = |name| {
            field(12, name, &[&(longs.len() as u32).to_be_bytes(), longs.as_flattened()].concat())
        };
        Some(match (version >= 2844, palette.len()) {
            (false, _) => element(&[height, list("Palette", 10, &entries), longs("BlockStates")]),
            (true, len) => {
                let data = if len > 1 { longs("data") } else { Vec::new() };
                let biomes =
                    compound("biomes", &[list("palette", 8, &[short_text("minecraft:plains")])]);
                element(&[
                    height,
                    compound("block_states", &[list("palette", 10, &entries), data]),
                    biomes,
                ])
            }
        })
    }

    fn entity_list(&self, x: i32) -> Vec<u8> {
        let entity = |(id, (name, at)): (&i32, &(&str, Position))| {
            let position = at.map(|axis| (f64::from(axis) + 0.25).to_be_bytes().to_vec());
            let id = field(11, "UUID", &[4, 0, 0, 0, *id].map(i32::to_be_bytes).concat());
            element(&[string("id", name), list("Pos", 6, &position), id])
        };
        list(
            "Entities",
            10,
            &Vec::from_iter(self.entities.iter().filter(|it| it.1.1[0] >> 4 == x).map(entity)),
        )
    }

    fn luanti(&self, version: u8, chunk: Position) -> Vec<u8> {
        let places =
            (0..4096).map(|n| [chunk[0] * 16 + n % 16, chunk[1] * 16 + n / 16 % 16, n / 256]);
        let cells = Vec::from_iter(places.clone().map(|at| self.block(at)));
        let (palette, ids) =
            palette_of(&Vec::from_iter(cells.iter().map(|it| name_and_state(it).0)));
        let short = |number: usize| (number as u16).to_be_bytes().to_vec();
        let counted =
            |first: u8, all: Vec<Vec<u8>>| [vec![first], short(all.len()), all.concat()].concat();
        let names = counted(
            0,
            palette
                .iter()
                .enumerate()
                .map(|(id, name)| [short(id), short_text(name)].concat())
                .collect(),
        );
        let mut nodes = Vec::from_iter(ids.into_iter().flat_map(short));
        nodes.extend([0; 4096].into_iter().chain(cells.iter().map(|it| number_in(it))));

        let node = |(index, at): (usize, Position)| {
            let (sign, items) = (self.signs.get(&at), self.items.get(&at));
            let text =
                sign.map(|it| [short_text("text"), vec![0; 2], short_text(it), vec![0]].concat());
            let line = |&(name, count): &(&str, u8)| match count {
                0 => "Empty\n".into(),
                _ => format!("Item {name} {count}\n"),
            };
            let lines: String = items.into_iter().flatten().map(line).collect();
            let inventory =
                format!("List main 32\nWidth 0\n{lines}EndInventoryList\nEndInventory\n");
            let fields = [vec![0, 0, 0, sign.is_some().into()], text.unwrap_or_default()].concat();
            (sign.is_some() || items.is_some())
                .then(|| [short(index), fields, inventory.into()].concat())
        };
        let metadata = counted(2, places.enumerate().filter_map(node).collect());
        let object = |(name, at): &(&str, Position)| {
            let data = [vec![1], short_text(name), vec![0; 22]].concat();
            [
                vec![7],
                at.map(|axis| (axis * 10_000).to_be_bytes()).concat(),
                short(data.len()),
                data,
            ]
            .concat()
        };
        let objects = counted(
            0,
            self.entities
                .values()
                .filter(|it| it.1.map(|axis| axis >> 4) == chunk)
                .map(object)
                .collect(),
        );
        let (start, time, timers) =
            (vec![version, 0, 255, 255], vec![0; 4], counted(10, Vec::new()));
        match version {
            29 => [start, time, names, vec![2, 2], nodes, metadata, objects, timers].concat(),
            _ => [
                start,
                vec![2, 2],
                encode(2, &nodes),
                encode(2, &metadata),
                objects,
                time,
                names,
                timers,
            ]
            .concat(),
        }
    }
}

/// A shell whose database has both, and the name of the first's checkpoint.
pub fn played(before: &Scene, after: &Scene) -> (Shell, String) {
    let shell = Shell::new();
    let checkpoint = before.snapshot(&shell);
    after.snapshot(&shell);
    (shell, checkpoint)
}

impl Shell {
    /// Of the places that `changes` lists.
    #[track_caller]
    pub fn summaries(&self, since: &str, options: &str) -> Vec<String> {
        let report = self.json(0, format!("changes db --checkpoint {since} {options}").trim());
        let places = report["places"].as_array().unwrap();
        places.iter().map(|place| place["summary"].as_str().unwrap().into()).collect()
    }
}
