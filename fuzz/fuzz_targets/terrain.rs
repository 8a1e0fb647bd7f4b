//! The map of the land: a `colors.txt`, and any bytes as a stack of chunks, drawn as any tile.

#![no_main]

use std::time::Duration;

use regionstore::Database;
use regionstore::map::{Atlas, BlockColours, Tile};

/// Each with its height.
type Chunks<'a> = Vec<(i16, &'a [u8])>;

libfuzzer_sys::fuzz_target!(|input: (&str, bool, u8, [i32; 2], Chunks<'_>)| {
    let (colours, is_luanti, level, square, chunks) = input;
    let atlas = Atlas::new(BlockColours::parse(colours).unwrap_or_default());
    let _ = atlas.colours().of(colours);

    let db = Database::in_memory().unwrap();
    let layer = db.layer(if is_luanti { "map" } else { "region" }).unwrap();
    let mut tx = db.write().unwrap();
    for (y, chunk) in chunks {
        tx.put(&layer, [0, y.into(), 0], chunk).unwrap();
    }
    tx.commit().unwrap();
    atlas.top(&layer, [3, 9]).unwrap();
    let tile = Tile::at(&layer, level % (Tile::MAX_LEVEL + 1), square).unwrap();
    assert_eq!(atlas.draw(&layer, &tile, Duration::MAX).unwrap().missing, 0);
});
