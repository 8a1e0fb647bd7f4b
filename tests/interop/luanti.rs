//! Reading Luanti maps in every state that a server leaves them in.

use std::fs;
use std::path::Path;

use regionstore::interop::{InteropError, Source};
use rusqlite::Connection;
use tempfile::tempdir;

use crate::fixtures::*;

fn save_row_of_blocks(map: &Connection, count: i32) -> Vec<Vec<u8>> {
    let blocks: Vec<_> = (0..count).map(|x| block(x as u64)).collect();
    (0..).zip(&blocks).for_each(|(x, block)| save_block(map, [x, -1, 2], block));
    blocks
}

fn read_without_changing(world: &Path) -> Vec<Vec<u8>> {
    let before = files_in(world);
    let blocks = read_clean(world);
    assert!(files_in(world) == before, "reading changed the source");
    blocks
}

#[test]
fn every_layout_of_the_table_reads_alike() {
    let corners = [[-2048, -2048, -2048], [-1, 2047, 0], [0, -1, 1], [2047, 2047, 2047]];
    for layout in [
        "(pos INT PRIMARY KEY, data BLOB, mtime INT)",
        "(POS INTEGER PRIMARY KEY, DATA BLOB)",
        "(pos INT PRIMARY KEY, data BLOB) WITHOUT ROWID",
        "(x INTEGER, y INTEGER, z INTEGER, data BLOB, PRIMARY KEY (x, z, y))",
        "(x INTEGER, y INTEGER, z INTEGER, data BLOB, PRIMARY KEY (x, z, y)) WITHOUT ROWID",
    ] {
        let dir = tempdir().unwrap();
        let path = dir.path().join(if cfg!(windows) { "a map #1%.db" } else { "a map #1?%.db" });
        let map = Connection::open(&path).unwrap();
        map.execute_batch(&format!("CREATE TABLE blocks {layout}; BEGIN")).unwrap();
        // More than one query's worth.
        let positions: Vec<_> = (-700..700).map(|y| [5, y, y % 3]).chain(corners).collect();
        for &[x, y, z] in &positions {
            if layout.starts_with("(x") {
                let row = (x, y, z, stored_block(&block(y as u64)));
                map.execute("INSERT INTO blocks VALUES (?1, ?2, ?3, ?4)", row).unwrap();
            } else {
                save_block(&map, [x, y, z], &block(y as u64));
            }
        }
        map.execute_batch("COMMIT").unwrap();
        let expected = positions.iter().map(|&at| (at, block(at[1] as u64))).collect();
        assert!(read_all(&path).0 == expected, "{layout}");
        let source = Source::open(&path).unwrap();
        assert_eq!(source.chunks().count(), positions.len(), "{layout}");
        assert_eq!(source.get("map", corners[1]).unwrap().unwrap().payload, block(2047));
        assert_eq!(source.get("map", [4096, -2, 1]).unwrap(), None);
    }
}

#[test]
fn blocks_in_a_wal_are_read_and_the_source_stays_as_it_was() {
    let dir = tempdir().unwrap();
    let (live, killed) = (dir.path().join("live"), dir.path().join("killed"));
    let map = luanti_map(&live.join("map.sqlite"));
    map.pragma_update(None, "journal_mode", "WAL").unwrap();
    let blocks = save_row_of_blocks(&map, 20);
    assert_eq!(read_clean(&live), blocks);

    files_in(&live).iter().for_each(|(name, bytes)| drop(write(killed.join(name), bytes)));
    assert_eq!(read_without_changing(&killed), blocks);
    fs::remove_file(killed.join("map.sqlite-shm")).unwrap();
    assert_eq!(read_without_changing(&killed), blocks);

    drop(map);
    assert_eq!(read_without_changing(&live), blocks);
}

#[test]
fn a_save_that_a_kill_cut_short_is_rolled_back_in_a_copy() {
    let dir = tempdir().unwrap();
    let (live, killed) = (dir.path().join("live"), dir.path().join("killed"));
    let map = luanti_map(&live.join("map.sqlite"));
    let blocks = save_row_of_blocks(&map, 200);
    map.execute_batch("PRAGMA cache_size = 1; BEGIN; UPDATE blocks SET data = zeroblob(400)")
        .unwrap();
    files_in(&live).iter().for_each(|(name, bytes)| drop(write(killed.join(name), bytes)));
    assert_eq!(read_without_changing(&killed), blocks);
}

#[test]
fn a_server_can_save_while_its_map_is_being_read() {
    let dir = tempdir().unwrap();
    let map = luanti_map(&dir.path().join("map.sqlite"));
    map.busy_timeout(std::time::Duration::ZERO).unwrap();
    save_row_of_blocks(&map, 1100);
    let source = Source::open(dir.path()).unwrap();
    let mut chunks = source.chunks();
    chunks.next().unwrap().unwrap();
    save_block(&map, [1050, -1, 2], &block(9999));
    assert_eq!(chunks.last().unwrap().unwrap().payload, block(9999));
}

#[test]
fn a_damaged_row_is_named() {
    let dir = tempdir().unwrap();
    let map = luanti_map(&dir.path().join("map.sqlite"));
    save_block(&map, [0, 0, 0], &block(0));
    map.execute_batch(
        "INSERT INTO blocks VALUES (1, NULL), (2, x''), (3, x'1d0102'), ('a', x'1c')",
    )
    .unwrap();
    let (chunks, errors) = read_all(dir.path());
    assert_eq!(chunks.len(), 1);
    assert_eq!(
        damaged_positions(&errors),
        [Some([1, 0, 0]), Some([2, 0, 0]), Some([3, 0, 0]), None]
    );
}

#[test]
fn a_ruined_page_costs_only_its_own_blocks_and_names_them() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("map.sqlite");
    save_row_of_blocks(&luanti_map(&path), 600);
    let whole = fs::read(&path).unwrap();
    let table_leaves: Vec<_> =
        (4096..whole.len()).step_by(4096).filter(|&at| whole[at] == 13).collect();
    for at in [table_leaves[0], table_leaves[20], *table_leaves.last().unwrap()] {
        let rows = usize::from(whole[at + 4]);
        let mut file = whole.clone();
        file[at..][..4096].fill(0xAB);
        let (chunks, errors) = read_all(write(&path, file));
        assert_eq!((chunks.len(), errors.len()), (600 - rows, rows));
        assert!(damaged_positions(&errors).iter().all(|at| !chunks.contains_key(&at.unwrap())));
    }
    let (chunks, errors) = read_all(write(&path, &whole[..table_leaves[20]]));
    assert!(chunks.len() > 200 && !errors.is_empty(), "{} {errors:?}", chunks.len());
}

#[test]
fn another_back_end_is_refused_by_name_even_beside_a_stale_map() {
    let dir = tempdir().unwrap();
    luanti_map(&dir.path().join("map.sqlite"));
    for settings in
        ["player_backend = files\r\nbackend = leveldb\r\n", "\u{feff}backend = leveldb\rgameid = a"]
    {
        write(dir.path().join("world.mt"), settings);
        let error = Source::open(dir.path()).unwrap_err();
        assert!(
            matches!(&error, InteropError::Unsupported { what, .. } if what.ends_with("\"leveldb\""))
        );
    }
}

#[test]
fn a_world_with_two_maps_is_not_taken_by_half() {
    let dir = tempdir().unwrap();
    luanti_map(&dir.path().join("map.sqlite"));
    write(dir.path().join("world.mt"), "backend = sqlite3\nreadonly_backend = sqlite3\n");
    assert!(matches!(Source::open(dir.path()), Err(InteropError::Unsupported { .. })));
    assert!(Source::open(dir.path().join("map.sqlite")).is_ok());
}

#[test]
fn an_endless_view_is_not_a_map() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("map.sqlite");
    let view = "CREATE VIEW blocks AS WITH RECURSIVE n(pos, data) AS \
                (SELECT 0, x'1c' UNION ALL SELECT pos + 1, data FROM n) SELECT * FROM n";
    Connection::open(&path).unwrap().execute_batch(view).unwrap();
    assert!(matches!(Source::open(path), Err(InteropError::UnknownFormat { .. })));
}

#[test]
fn a_damaged_row_number_does_not_hide_the_rows_after_it() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("map.sqlite");
    let map = luanti_map(&path);
    map.execute_batch(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) \
         INSERT INTO blocks SELECT i, x'1c00' FROM n",
    )
    .unwrap();
    let whole = fs::read(&path).unwrap();
    // Around the end of the first query. A cell: its length, the row number, the column types.
    for row in 1022..1027u16 {
        let cell = [7, 0x80 | (row >> 7) as u8, (row & 127) as u8, 3, 2, 16];
        let at = whole.windows(6).position(|bytes| bytes == cell).unwrap();
        let mut file = whole.clone();
        file[at + 1] = 0xFF;
        assert_eq!(read_all(write(&path, file)).0.len(), 2000, "row {row}");
    }
}
