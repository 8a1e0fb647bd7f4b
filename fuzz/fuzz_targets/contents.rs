//! Two versions of a chunk of either game: what has changed between them, and a splice of both.

#![no_main]

use regionstore::changes::{self, ChangesOptions};
use regionstore::interop::mirror::{self, RollbackOptions, UpdateOptions};
use regionstore::interop::{ExportOptions, Format, export};
use regionstore::{Bounds, Options, Place};

// A byte chooses the layer, two say where the later version differs, and two how many of the last
// bytes go there.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[kind, a, b, c, d], rest)) = input.split_first_chunk() else { return };
    let (before, patch) =
        rest.split_at(rest.len().saturating_sub(u16::from_le_bytes([c, d]).into()));
    let mut after = before.to_vec();
    after
        .iter_mut()
        .skip(u16::from_le_bytes([a, b]).into())
        .zip(patch)
        .for_each(|(to, from)| *to = *from);
    let (layers, format): (&[&str], _) = match kind % 2 {
        0 => (&["region", "entities", "poi"], Format::Anvil),
        _ => (&["map"], Format::Luanti),
    };

    let folder = tempfile::tempdir().unwrap();
    let (world, open) =
        (folder.path().join("world"), || Options::new().threads(1).open(Place::Memory).unwrap());
    let (db, mut first) = (open(), None);
    for payload in [before, &after] {
        let chunks = open();
        let mut tx = chunks.write().unwrap();
        layers
            .iter()
            .for_each(|name| tx.put(&chunks.layer(name).unwrap(), [0; 3], payload).unwrap());
        tx.commit().unwrap();
        drop(std::fs::remove_dir_all(&world));
        let Ok(_) = export(&chunks, &world, format, ExportOptions::new()) else { return };
        let Ok(report) = mirror::update(&db, &world, UpdateOptions::new().confirmed(true)) else {
            return;
        };
        first.get_or_insert(report.checkpoint);
    }
    let first = first.unwrap();
    if let Ok(report) = changes::find(&db, ChangesOptions::since(&first).all(true)) {
        assert!(
            report.places.iter().flat_map(|place| report.blocks(place)).all(|block| block.is_ok())
        );
    }
    let options =
        RollbackOptions::exact(first, Bounds::new([2, -70, 3], [9, 40, 12])).dry_run(true);
    drop(mirror::roll_back(&db, &world, options));
});
