//! The built-in generator.

use regionstore::voxel::{Block, Hills, Settings, Terrain};

pub const PALETTE: [&str; 7] = ["air", "grass", "stone", "water", "sand", "snow", "brick"];

fn terrain(seed: u64, chunk_blocks: [u32; 3], palette: &[&str]) -> Terrain {
    let settings = Settings::default().with_seed(seed).with_chunk_blocks(chunk_blocks);
    Terrain::new(&settings.with_palette(palette.iter().copied()), Hills).unwrap()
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
        assert!(heights.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 2), "from {start}");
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
