//! What a mirror keeps of files and players, with the input as the content of each: a tree of
//! pieces, a player's file of either game, a list of names and the note of a rollback.

#![no_main]

use std::fs;

use regionstore::Options;
use regionstore::interop::mirror::{self, Belongings, Files, PutBackOptions, UpdateOptions};

/// A gzip member of one stored block.
fn gzip(bytes: &[u8]) -> Vec<u8> {
    let crc = !bytes.iter().fold(u32::MAX, |crc, &byte| {
        (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320))
    });
    let len = bytes.len() as u16;
    let start = [
        [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0, 1].as_slice(),
        &len.to_le_bytes(),
        &(!len).to_le_bytes(),
    ];
    [&start.concat(), bytes, &crc.to_le_bytes(), &u32::from(len).to_le_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8])| {
    let folder = tempfile::tempdir().unwrap();
    let server = folder.path().join("games/server");
    let save = |bytes: &[u8]| {
        let text = [b"name = bob\n", bytes].concat();
        for (path, bytes) in [
            ("usercache.json", bytes),
            ("minecraft/level.dat", &gzip(bytes)),
            ("minecraft/playerdata/ada.dat", &gzip(bytes)),
            ("luanti/world.mt", b""),
            ("luanti/players/bob", &text),
            ("large", &[7; 300_000]),
        ] {
            fs::create_dir_all(server.join(path).parent().unwrap()).unwrap();
            fs::write(server.join(path), bytes).unwrap();
        }
    };
    let db = Options::new().threads(1).open(regionstore::Place::Memory).unwrap();
    save(input.0);
    let then = mirror::update(&db, &server, UpdateOptions::new()).unwrap().checkpoint;
    mirror::players(&db.snapshot()).unwrap();

    save(input.1);
    fs::write(server.join(".regionstore-put-back"), input.1).unwrap();
    for _ in 0..2 {
        for name in ["ada", "bob", "singleplayer"] {
            for what in [Belongings::Player, Belongings::Inventory] {
                let options = PutBackOptions::new(&then, what(name.into())).dry_run(true);
                drop(mirror::put_back(&db, &server, options));
            }
        }
        drop(fs::remove_file(server.join(".regionstore-put-back")));
    }

    let values = db.values();
    for entry in values.list("mirror/trees/").chain(values.list("~pooled/")).map(Result::unwrap) {
        let mut bytes = entry.read().unwrap().to_vec();
        bytes.iter_mut().rev().zip(input.1).for_each(|(byte, flip)| *byte ^= flip);
        let mut tx = db.write().unwrap();
        tx.put_value(&entry.name(), bytes).unwrap();
        tx.commit().unwrap();
        drop(Files::of(&db.snapshot()).unwrap().read("large"));
    }
    db.drop_checkpoints([&then]).unwrap();
    drop(mirror::free_unused(&db));
});
