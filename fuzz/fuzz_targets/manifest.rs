//! A mirror's manifest, with the input laid over a real one. An export writes nothing outside its
//! destination, and an update ends. The input is also read as an SQLite journal.

#![no_main]

use std::fs;

use regionstore::Options;
use regionstore::interop::mirror::{self, UpdateOptions};
use regionstore::interop::{ExportOptions, Format, export};

libfuzzer_sys::fuzz_target!(|edits: Vec<(u8, u8)>| {
    mirror::fuzz_journal(&edits.iter().flat_map(|&(a, b)| [a, b]).collect::<Vec<_>>());
    let folder = tempfile::tempdir().unwrap();
    let (world, around) = (folder.path().join("world"), folder.path().join("around"));
    let db = Options::new().threads(1).open(regionstore::Place::Memory).unwrap();
    let mut tx = db.write().unwrap();
    tx.put(&db.layer("region").unwrap(), [0, 0, 0], b"chunk").unwrap();
    tx.commit().unwrap();
    export(&db, &world, Format::Anvil, ExportOptions::new()).unwrap();
    fs::create_dir(world.join("aa")).unwrap();
    fs::write(world.join("aa/file"), "text").unwrap();
    std::os::unix::fs::symlink("aa", world.join("link")).unwrap();
    mirror::update(&db, &world, UpdateOptions::new().confirmed(true).exclude("*.[a-z]?")).unwrap();

    let name = format!("{}manifest", mirror::RECORDS_PREFIX);
    let mut manifest = db.values().get(&name).unwrap().unwrap().to_vec();
    for (at, byte) in edits {
        let at = usize::from(at) % manifest.len();
        manifest[at] = byte;
    }
    let mut tx = db.write().unwrap();
    tx.put_value(&name, manifest).unwrap();
    tx.commit().unwrap();

    fs::create_dir(&around).unwrap();
    let exported = mirror::export(&db, around.join("out"), ExportOptions::new());
    assert_eq!(fs::read_dir(&around).unwrap().count(), usize::from(exported.is_ok()));
    drop(mirror::update(&db, &world, UpdateOptions::new()));
});
