//! A broken database is opened, read, written to and sealed. Anything but a panic, a hang or a
//! huge allocation will do.

#![no_main]

use regionstore::{Database, Result};
use regionstore_fuzz::{WORLD, broken_database, options, read_everything};

fn write(db: &Database, seals: bool) -> Result<()> {
    let mut tx = db.write()?;
    for layer in db.layers().iter().take(4) {
        tx.get(layer, [60, 1, 0])?;
        tx.put(layer, [60, 1, 0], b"same")?;
        tx.put(layer, [-5000, 1, 0], b"new")?;
        tx.remove(layer, [1, 0, 0])?;
    }
    tx.put_value("player 1", b"more items")?;
    tx.commit()?;
    if seals { db.seal() } else { Ok(()) }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (disk, file) = broken_database(input);
    if let Some(Ok(db)) =
        file.map(|file| options().open(regionstore::Place::Bytes(std::sync::Arc::new(file))))
    {
        read_everything(&db);
    }
    if let Ok(db) = disk.open(&options(), WORLD) {
        read_everything(&db);
        // Sealing may train a dictionary, which takes far longer than all the rest.
        let _ = write(&db, input.first().is_some_and(|choice| choice % 3 != 1 || choice % 16 == 1));
    }
});
