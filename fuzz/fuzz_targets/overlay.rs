//! A broken overlay is opened over its base, read, backed up and reverted, and then over a
//! stranger. Anything but a panic, a hang or a huge allocation will do.

#![no_main]

use regionstore::{Database, Result, Selection};
use regionstore_fuzz::{WORLD, broken_overlay, options, read_everything};

fn go_on(db: &Database) -> Result<()> {
    let (terrain, mut tx) = (db.layer("terrain")?, db.write()?);
    tx.put(&terrain, [55, 2, 0], b"new")?;
    tx.remove(&terrain, [60, 1, 0])?;
    db.backup("/backup").and_then(|_| tx.commit()).and_then(|()| db.backup("/backup"))?;
    db.keep_own(&Selection::all_layers())?;
    db.revert(&Selection::everything()).and_then(|_| db.seal())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (disk, base) = broken_overlay(input);
    let options = options().accept_patched_base(true);
    if let Ok(db) = disk.open_over(&options, WORLD, &base) {
        read_everything(&db);
        let _ = (db.clashes(), go_on(&db));
    }
    let stranger = Database::in_memory().unwrap().snapshot();
    drop(disk.open_over(&options, WORLD, &stranger));
});
