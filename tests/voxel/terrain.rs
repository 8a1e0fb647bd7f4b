//! The built-in generator.

use regionstore::voxel::{Block, Generator, Hills, Settings, Terrain};

pub const PALETTE: [&str; 7] = ["air", "grass", "stone", "water", "sand", "snow", "brick"];

fn terrain(seed: u64, chunk_blocks: [u32; 3], palette: &[&str]) -> Terrain {
    let settings = Settings { seed, chunk_blocks, ..Settings::default() };
    let palette = palette.iter().copied().map(String::from).collect();
    Terrain::new(&Settings { palette, ..settings }, Hills).unwrap()
}

pub fn height(column: &[Block]) -> usize {
    column.iter().rposition(|block| !block.is_air()).map_or(0, |top| top + 1)
}

#[test]
fn chunk_shape_does_not_change_the_terrain() {
    let (wide, narrow) = (terrain(3, [16, 24, 16], &PALETTE), terrain(3, [5, 24, 7], &PALETTE));
    let blocks = narrow.chunk([-3, 0, 2]);
    assert_eq!(blocks.origin(), [-15, 0, 14]);
    for (x, z) in (0..5).flat_map(|x| (0..7).map(move |z| (x, z))) {
        assert_eq!(blocks.column(x, z), wide.column(i64::from(x) - 15, i64::from(z) + 14));
    }
}

#[test]
fn ground_is_hilly_and_unbroken_even_at_the_end_of_the_grid() {
    let terrain = terrain(1, [16, 24, 16], &[]);
    for start in [-4000, i64::from(i32::MAX) * 16 - 8000, i64::from(i32::MIN) * 16] {
        let heights: Vec<_> =
            (start..start + 8000).map(|x| height(&terrain.column(x, start))).collect();
        let (low, high) = (heights.iter().min().unwrap(), heights.iter().max().unwrap());
        assert!((1..=4).contains(low) && *high >= 15, "{low}..{high} from {start}");
        let steps_over =
            |most| heights.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) > most).count();
        // There are 500 chunk borders on the way.
        assert!(steps_over(4) == 0 && steps_over(1) < 160, "{} cliffs from {start}", steps_over(1));
    }
}

#[test]
fn palette_decides_the_blocks() {
    let used = |palette: &[&str]| {
        let terrain = terrain(1, [16, 24, 16], palette);
        let columns = (0..20_000).flat_map(|i| terrain.column(i % 200 * 16, i / 200 * 16));
        columns
            .map(Block::index)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    assert_eq!(used(&[]), [0, 1]);
    assert_eq!(used(&["air", "rock", "rock", "brick"]), [0, 1]);
    assert_eq!(used(&PALETTE[..3]), [0, 1, 2]);
    assert_eq!(used(&PALETTE), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn world_one_block_tall_is_all_surface() {
    assert_eq!(terrain(0, [1, 1, 1], &PALETTE[..3]).chunk([9, 0, 9]).as_slice(), [Block::new(1)]);
}

/// Stored worlds depend on these blocks. If this fails, the generator needs a new version.
#[test]
fn version_1_is_pinned() {
    let digest = |seed, shape, palette| {
        let terrain = terrain(seed, shape, palette);
        let near = (-20..20).map(|i| [i * 7, 0, i * i - 150]);
        let chunks = near.chain([[i32::MAX, 0, i32::MIN], [-123_456_789, 0, 987_654_321]]);
        let blocks = chunks.flat_map(|position| terrain.chunk(position).as_slice().to_vec());
        let bytes: Vec<u8> = blocks.flat_map(|block| block.index().to_le_bytes()).collect();
        xxhash_rust::xxh3::xxh3_64(&bytes)
    };
    let digests = [
        digest(0, [16, 24, 16], &[]),
        digest(7, [16, 64, 16], &PALETTE),
        digest(u64::MAX, [5, 700, 3], &PALETTE),
        digest(1, [16, 6, 16], &PALETTE[..3]),
    ];
    let pinned =
        [12063203207043678266, 9449993534716268916, 12842422678159766687, 10783539711174003334];
    assert_eq!((Hills.version(), digests), (1, pinned));
}
