//! The files that a trim and the undoing of an export read: a dimension's list of force-loaded
//! chunks, Paper's settings, and the note in a folder that was set aside.

#![no_main]

use std::fs;

use regionstore::interop::mirror::{self, TrimOptions, UpdateOptions};
use regionstore::interop::{ExportOptions, Format, export};
use regionstore::{Options, Place};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let world = folder.path().join("world");
    let db = Options::new().threads(1).open(Place::Memory).unwrap();
    let mut tx = db.write().unwrap();
    tx.put(&db.layer("region").unwrap(), [0, 0, 0], b"chunk").unwrap();
    tx.commit().unwrap();
    export(&db, &world, Format::Anvil, ExportOptions::new()).unwrap();
    mirror::update(&db, &world, UpdateOptions::new().confirmed(true)).unwrap();

    fs::create_dir(world.join("data")).unwrap();
    for file in ["data/chunks.dat", "paper-world.yml"] {
        fs::write(world.join(file), input).unwrap();
    }
    let mut options = TrimOptions::default();
    (options.inhabited_under, options.dry_run) = (Some(std::time::Duration::from_secs(60)), true);
    drop(mirror::trim(&db, &world, options));

    let outside = folder.path().join("outside");
    fs::write(&outside, "").unwrap();
    let report = mirror::export(&db, &world, ExportOptions::new().overwrite(true)).unwrap();
    let set_aside = report.set_aside.unwrap();
    fs::write(set_aside.join(".regionstore-set-aside"), input).unwrap();
    drop(mirror::undo_export(set_aside, true));
    assert!(outside.exists());
});
