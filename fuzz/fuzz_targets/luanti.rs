//! A Luanti map: a valid one in either schema, with the input's patches applied.

#![no_main]

use std::sync::LazyLock;

use regionstore::Database;
use regionstore::interop::{ExportOptions, Format, Source, export};

static MAPS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let db = Database::in_memory().unwrap();
    let layer = db.layer("map").unwrap();
    let mut tx = db.write().unwrap();
    for x in 0..200 {
        // Both kinds of block, and a few that spill into overflow pages.
        let body = vec![x as u8; if x % 100 == 0 { 5000 } else { 40 }];
        tx.put(&layer, [x, -x, 3], [&[28 + x as u8 % 2], &body[..]].concat()).unwrap();
    }
    tx.commit().unwrap();
    let folder = tempfile::tempdir().unwrap();
    export(&db, folder.path(), Format::Luanti, ExportOptions::new()).unwrap();
    let path = folder.path().join("map.sqlite");
    let by_key = std::fs::read(&path).unwrap();
    let to_axes = "CREATE TABLE new (x, y, z, data, PRIMARY KEY (x, z, y)) WITHOUT ROWID;
        INSERT INTO new SELECT pos % 100, rowid, 3, data FROM blocks;
        DROP TABLE blocks; ALTER TABLE new RENAME TO blocks; VACUUM";
    rusqlite::Connection::open(&path).unwrap().execute_batch(to_axes).unwrap();
    [by_key, std::fs::read(&path).unwrap()]
});

libfuzzer_sys::fuzz_target!(|input: (Vec<(u16, u8)>, u16)| {
    let (patches, cut) = input;
    let mut file = MAPS[patches.len() % 2].clone();
    let len = file.len();
    for (at, byte) in patches {
        file[usize::from(at) % len] = byte;
    }
    file.truncate(len.saturating_sub(cut.into()));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("map.sqlite"), file).unwrap();

    let Ok(source) = Source::open(folder.path()) else { return };
    for chunk in source.chunks().flatten().step_by(16) {
        let _ = source.get("map", chunk.position);
    }
});
