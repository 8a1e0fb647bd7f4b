//! Broken history is read, thinned and added to. Anything but a panic, a hang or a huge allocation
//! will do.

#![no_main]

use regionstore::{Address, Database, Result};
use regionstore_fuzz::{WORLD, broken_history, options, read_everything};

fn go_on(db: &Database) -> Result<()> {
    let mut tx = db.write()?;
    tx.put(&db.layer("terrain")?, [55, 2, 0], b"new")?;
    tx.commit()?;
    db.drop_checkpoints(["3", "30", "31"])?;
    db.checkpoint("new").and_then(|_| db.seal())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let disk = broken_history(input);
    let Ok(db) = disk.open(&options(), WORLD) else { return };
    read_everything(&db);
    let chunk = Address::Chunk { layer: "terrain".into(), position: [55, 2, 0] };
    for address in [chunk, Address::Value("player".into())] {
        db.versions(&address).into_iter().flatten().for_each(|version| drop(version.read()));
    }
    let _ = (db.checkpoint_at(0), go_on(&db));
});
