//! Pictures and tiles of a game's land.

use std::fs;
use std::time::Duration;

use regionstore::map::{self, Atlas, BlockColours, Colouring, MapOptions, Tile, Top};
use regionstore::{Database, Layer, Position};

use crate::fixtures::write;
use crate::kit::put_all;
use crate::map::pixels;
use crate::shell::Shell;
use crate::worlds::{compound, field, level_dat, save_regions};

const VOID: [u8; 3] = [16, 16, 20];
const RED: [u8; 3] = [255, 32, 32];

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

fn list(name: &str, tag: u8, elements: &[Vec<u8>]) -> Vec<u8> {
    let header = [&[tag][..], &(elements.len() as u32).to_be_bytes()].concat();
    field(9, name, &[header, elements.concat()].concat())
}

/// The names in a cube of 16, and each cell's place among them, with x running fastest.
fn paletted<'a>(block: impl Fn([i32; 3]) -> &'a str) -> (Vec<&'a str>, Vec<u8>) {
    let mut palette = Vec::new();
    let place = |cell: i32| {
        let name = block([cell & 15, cell >> 4 & 15, cell >> 8]);
        if !palette.contains(&name) {
            palette.push(name);
        }
        palette.iter().position(|known| *known == name).unwrap() as u8
    };
    let cells = (0..4096).map(place).collect();
    (palette, cells)
}

/// A Minecraft chunk of 8 sections. `block` gets x and z within it.
fn chunk<'a>(
    [x, z]: [i32; 2],
    biome: &str,
    ticks: i64,
    block: impl Fn(Position) -> &'a str,
) -> Vec<u8> {
    let section = |level: i32| {
        let (names, cells) = paletted(|[x, z, y]| block([x, 16 * level + y, z]));
        let names = names.iter().map(|name| match name.contains(':') {
            true => [field(8, "Name", &text(name)), vec![0]].concat(),
            false => [field(8, "Name", &text(&format!("minecraft:{name}"))), vec![0]].concat(),
        });
        let long = |cells: &[u8]| cells.iter().rfold(0, |long, &cell| long << 4 | u64::from(cell));
        let longs = cells.chunks(16).flat_map(|cells| long(cells).to_be_bytes());
        let data =
            field(12, "data", &Vec::from_iter(256_u32.to_be_bytes().into_iter().chain(longs)));
        let blocks = compound("block_states", &[list("palette", 10, &Vec::from_iter(names)), data]);
        let biomes = compound("biomes", &[list("palette", 8, &[text(biome)])]);
        [field(1, "Y", &[level as u8]), blocks, biomes, vec![0]].concat()
    };
    let fields = [
        field(3, "DataVersion", &3700_i32.to_be_bytes()),
        field(8, "Status", &text("minecraft:full")),
        field(3, "xPos", &x.to_be_bytes()),
        field(3, "zPos", &z.to_be_bytes()),
        field(4, "InhabitedTime", &ticks.to_be_bytes()),
        list("sections", 10, &Vec::from_iter((0..8).map(section))),
    ];
    compound("", &fields)
}

fn flat(at: [i32; 2], top: &str) -> Vec<u8> {
    chunk(at, "minecraft:plains", 0, |[_, y, _]| if y <= 64 { top } else { "air" })
}

fn luanti_block<'a>(node: impl Fn(Position) -> &'a str) -> Vec<u8> {
    let (names, cells) = paletted(node);
    let mut block = vec![29, 0, 255, 255, 0, 0, 0, 0, 0, 0, names.len() as u8];
    block.extend((0..).zip(names).flat_map(|(id, name)| [vec![0, id], text(name)].concat()));
    block.extend([2, 2].into_iter().chain(cells.into_iter().flat_map(|id| [0, id])));
    [block, vec![0; 8192], vec![0, 0, 0, 0, 10, 0, 0]].concat()
}

fn layer_of(name: &str, chunks: impl IntoIterator<Item = (Position, Vec<u8>)>) -> Layer {
    let db = Database::in_memory().unwrap();
    put_all(&db, &db.layer(name).unwrap(), chunks);
    db.snapshot().layer(name).unwrap()
}

/// At a pixel a block, if `side` is the longer one.
fn land(layer: &Layer, side: u32) -> Vec<Vec<[u8; 3]>> {
    let mut png = Vec::new();
    let options = MapOptions::new().colouring(Colouring::Terrain).max_side(side);
    map::draw(layer, options).unwrap().write_png(&mut png).unwrap();
    pixels(&png)
}

fn colour(name: &str) -> [u8; 3] {
    BlockColours::new().of(name).unwrap()
}

fn block(name: &str, y: i32) -> Top {
    Top::Block { name: name.into(), y }
}

fn light(pixel: [u8; 3]) -> u32 {
    pixel.into_iter().map(u32::from).sum()
}

#[test]
fn land_has_relief_across_chunks_and_tiles_water_by_depth_and_the_tints_of_biomes() {
    let hill = |[_, y, _]: Position| if y <= 70 { "stone" } else { "air" };
    let sea = |[x, y, _]: Position| match y {
        65.. => "air",
        _ if y > 63 - 40 * (x / 8) => "water",
        _ => "sand",
    };
    let lawn = |[_, y, _]: Position| ["grass_block", "torch", "air"][(y - 64).clamp(0, 2) as usize];
    let chunks = [
        (0, chunk([0, 0], "minecraft:plains", 0, sea)),
        (2, chunk([2, 0], "minecraft:plains", 0, lawn)),
        (3, chunk([3, 0], "minecraft:desert", 0, lawn)),
        (4, chunk([4, 0], "mymod:crater", 0, lawn)),
        (5, flat([5, 0], "mymod:unobtainium")),
        (6, flat([6, 0], "mymod:fir_leaves")),
        (15, flat([15, 0], "stone")),
        (16, chunk([16, 0], "minecraft:plains", 0, hill)),
        (17, flat([17, 0], "stone")),
    ];
    let row = land(&layer_of("region", chunks.map(|(x, it)| ([x, 0, 0], it))), 288).remove(5);
    let (shallow, deep, stone) = (row[4], row[12], colour("stone"));
    assert!(deep[2] > 2 * deep[0] && light(shallow) > light(deep) + 100, "{shallow:?} {deep:?}");
    assert_eq!([row[20], row[40], row[72]], [VOID, colour("grass_block"), colour("grass_block")]);
    assert!(row[56][0] > row[40][0] + 20, "a desert's grass is dry");
    assert_eq!([row[88], row[104]], [colour("mymod:unobtainium"), colour("oak_leaves")]);
    assert_eq!([row[255], row[257], row[273]], [stone; 3]);
    assert!(light(row[256]) > light(stone) + 60 && light(row[272]) < light(stone) - 60);
}

#[test]
fn the_nether_shows_below_its_roof_whatever_is_built_on_it() {
    let nether = chunk([0, 0], "minecraft:nether_wastes", 0, |[x, y, _]| match (x, y) {
        (1, 127) => "air",
        (_, 127) => "bedrock",
        (1, 41..) => "air",
        (2, _) | (_, 100..) => "netherrack",
        (_, ..=40) => "soul_sand",
        _ => "air",
    });
    let (layer, atlas) =
        (layer_of("DIM-1/region", [([0; 3], nether)]), Atlas::new(BlockColours::new()));
    let tops = [0, 1, 2].map(|x| atlas.top(&layer, [x, 3]).unwrap());
    let floor = block("minecraft:soul_sand", 40);
    assert_eq!(tops, [floor.clone(), floor, block("minecraft:netherrack", 63)]);
}

#[test]
fn luanti_has_north_up_and_shows_the_highest_node_of_a_stack() {
    let filled = |name| luanti_block(move |_| name);
    let strip = luanti_block(|[_, y, z]| if y < 3 && z < 4 { "wool:red" } else { "air" });
    let blocks = [
        ([0, -1, 0], filled("default:stone")),
        ([0, 0, 0], strip),
        ([0, 1, 0], filled("air")),
        ([0, 2, 0], filled("ignore")),
        ([0, 0, 1], filled("default:dirt_with_snow")),
        ([0, 1, 1], filled("air")),
    ];
    let layer = layer_of("map", blocks);
    let picture = land(&layer, 32);
    let down_the_middle = [5, 22, 30].map(|y| picture[y][8]);
    assert_eq!(down_the_middle, ["snow_block", "stone", "red_wool"].map(colour));

    let (atlas, mut png) = (Atlas::new(BlockColours::new()), Vec::new());
    assert_eq!(atlas.top(&layer, [8, 1]).unwrap(), block("wool:red", 2));
    let drawn = atlas.draw(&layer, &Tile::at(&layer, 0, [0, 0]).unwrap(), Duration::MAX).unwrap();
    drawn.write_png(&mut png).unwrap();
    assert_eq!(pixels(&png)[224..].iter().map(|row| &row[..16]).collect::<Vec<_>>(), picture);
}

#[test]
fn moments_share_what_is_the_same_and_a_hurried_tile_ends_up_like_a_patient_one() {
    let db = Database::in_memory().unwrap();
    let (region, sand) = (db.layer("region").unwrap(), flat([0, 0], "sand"));
    put_all(&db, &region, (0..20).map(|x| ([x, 0, 1], &sand)));
    db.checkpoint("before").unwrap();
    put_all(&db, &region, [([3, 0, 1], flat([3, 1], "obsidian"))]);
    db.checkpoint("after").unwrap();
    put_all(&db, &region, [([3, 0, 1], flat([3, 1], "ice"))]);
    db.seal().unwrap();
    let layer = |name| db.open_checkpoint(name).unwrap().layer("region").unwrap();
    let (before, after) = (layer("before"), layer("after"));
    let version = |layer, x| Tile::at(layer, 0, [x, 0]).unwrap().version();
    assert_ne!(version(&before, 0), version(&after, 0));
    assert_eq!(version(&before, 1), version(&after, 1));

    let draw = |atlas: &Atlas, layer, level, patience| {
        let tile = Tile::at(layer, level, [0, 0]).unwrap();
        let (drawn, mut png) = (atlas.draw(layer, &tile, patience).unwrap(), Vec::new());
        drawn.write_png(&mut png).unwrap();
        (drawn.missing, png)
    };
    for level in [1, 3] {
        let [hurried, patient] = [(); 2].map(|()| Atlas::new(BlockColours::new()));
        let missing: Vec<_> =
            (0..20).map(|_| draw(&hurried, &before, level, Duration::ZERO).0).collect();
        assert_eq!(missing, Vec::from_iter((0..20).rev()));
        // Without patience it reads one column, and that is all that differs.
        let next = draw(&hurried, &after, level, Duration::ZERO);
        assert!(next == draw(&patient, &after, level, Duration::MAX));
        assert!(next != draw(&hurried, &before, level, Duration::ZERO));
    }
}

#[test]
fn any_extent_and_any_tile_is_drawn() {
    let corners = [i32::MIN, 0, i32::MAX].map(|it| ([it, 0, it], flat([0, 0], "sand")));
    let layer = layer_of("region", corners);
    let picture = land(&layer, 64);
    assert_eq!([picture[0][0], picture[32][32], picture[5][9]], [RED, colour("sand"), VOID]);
    let atlas = Atlas::new(BlockColours::new());
    for (level, along) in [(0, i32::MIN), (28, i32::MAX), (28, i32::MIN), (28, -1), (27, 0)] {
        atlas.draw(&layer, &Tile::at(&layer, level, [along; 2]).unwrap(), Duration::MAX).unwrap();
    }
    assert!(Tile::at(&layer, 29, [0, 0]).is_err());
}

#[test]
fn broken_chunks_and_colours_never_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut mutate = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        for _ in 0..rng.usize(1..4) {
            let reach = if rng.bool() { bytes.len() } else { bytes.len().min(300) };
            bytes[rng.usize(..reach)] = rng.u8(..);
        }
        bytes
    };
    let seeds = [("region", flat([0, 0], "water")), ("map", luanti_block(|_| "default:dirt"))];
    for (name, seed) in seeds {
        let layer = layer_of(name, (0..300).map(|x| ([x % 20, 0, x / 20], mutate(&seed))));
        let picture = map::draw(&layer, MapOptions::new().colouring(Colouring::Terrain)).unwrap();
        assert!((1..300).contains(&picture.unreadable.len()), "{name}");
    }
    let texts = (0..2000).map(|_| mutate(b"# all\r\na:b 1 2 3\nc 4 5 6 0 7 # hidden\n"));
    let taken = texts.filter(|it| BlockColours::parse(&String::from_utf8_lossy(it)).is_ok());
    assert!((1..2000).contains(&taken.count()));
}

fn shell_with(chunks: impl IntoIterator<Item = Vec<u8>>) -> Shell {
    let shell = Shell::new();
    write(shell.path("world/level.dat"), level_dat(7));
    save_regions(&shell.path("world/region"), (0..).map(|x| [x, 0]).zip(chunks));
    shell.ok("snapshot world db");
    shell
}

/// The middle of each chunk in a row of three.
fn drawn(shell: &Shell, status: i32, options: &str) -> [[u8; 3]; 3] {
    shell.ends(status, &format!("map db out.png --max-side 48{options}"));
    let picture = pixels(&fs::read(shell.path("out.png")).unwrap());
    [8, 24, 40].map(|x| picture[8][x])
}

#[test]
fn the_command_draws_terrain_unasked_and_names_what_it_cannot_read() {
    let mut broken = flat([2, 0], "sand");
    let at = broken.windows(4).rposition(|it| it == b"Name").unwrap();
    broken[at] = b'n';
    let shell = shell_with([flat([0, 0], "sand"), flat([1, 0], "stone"), broken]);
    assert_eq!(drawn(&shell, 4, ""), [colour("sand"), colour("stone"), RED]);
    let (_, errors) = shell.ends(4, "map db out.png");
    assert!(errors.contains("the chunk 2 0 0 of region is unreadable"), "{errors}");

    shell.put("put other 0 0 0", b"no game's");
    assert!(shell.ok("map other out.png").contains("All are alike"));
    assert!(shell.ends(1, "map other out.png --by terrain").1.contains("no terrain"));
    assert!(shell.ends(2, "map other out.png --by inhabited").1.contains("Minecraft"));
}

#[test]
fn the_owners_colours_come_from_the_world_or_a_file_however_it_was_saved() {
    let shell = shell_with([flat([0, 0], "sand"), flat([1, 0], "mymod:ore"), flat([2, 0], "ice")]);
    write(shell.path("world/colors.txt"), "minecraft:sand 9 8 7\n");
    shell.ok("snapshot world db");
    assert_eq!(drawn(&shell, 0, ""), [[9, 8, 7], colour("stone"), colour("ice")]);

    let typed = "\u{feff}mymod:ore\t1 2 3 255 0 # mine\r\n\r\nice 0 0 0 0\r\n";
    let utf16: Vec<_> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [typed.as_bytes(), &utf16] {
        write(shell.path("mine.txt"), bytes);
        assert_eq!(drawn(&shell, 0, " --colors mine.txt"), [colour("sand"), [1, 2, 3], VOID]);
    }
    write(shell.path("mine.txt"), "sand 1 2 3\nice 1 2 256\n");
    assert!(shell.ends(1, "map db out.png --colors mine.txt").1.contains("mine.txt: line 2"));
}

#[test]
fn inhabited_time_has_fixed_classes() {
    let stayed = |x, ticks| chunk([x, 0], "minecraft:plains", ticks, |_| "stone");
    let shell = shell_with([stayed(0, 199), stayed(1, 1200), stayed(2, 72_000)]);
    assert_eq!(drawn(&shell, 0, " --by inhabited"), [[70, 72, 80], [36, 134, 150], [250, 230, 60]]);
}

#[test]
fn change_is_drawn_over_the_land() {
    let shell =
        shell_with([flat([0, 0], "obsidian"), flat([1, 0], "snow_block"), flat([2, 0], "bricks")]);
    shell.ok("checkpoint make db then");
    let later = [flat([0, 0], "obsidian"), flat([1, 0], "snow_block"), flat([2, 0], "obsidian")];
    save_regions(&shell.path("world/region"), (0..).map(|x| [x, 0]).zip(later));
    shell.ok("snapshot world db --read-all");
    let [dark, snow, changed] = drawn(&shell, 0, " --by change --checkpoint then");
    assert!(light(snow) > light(dark) + 300, "the land shows through");
    assert!(changed[0] > 140 && changed[2] < 60, "{changed:?}");
}
