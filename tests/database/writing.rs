//! Transactions and limits.

use regionstore::limits::{MAX_CHUNK_LEN, MAX_LAYERS, MAX_NAME_LEN};
use regionstore::{Database, ErrorKind, Options};

use crate::kit;

#[test]
fn a_small_durable_commit_syncs_once_and_a_buffered_one_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    for reopened in [false, true] {
        let db = Database::open(folder.path()).unwrap();
        let (layer, before) = (db.layer("terrain").unwrap(), db.stats().syncs);
        for round in 1..=20 {
            kit::put_all(
                &db,
                &layer,
                (0..64).map(|region| ([region * 128, 0, 0], kit::terrain(round, 100))),
            );
            assert_eq!(db.stats().syncs - before, round, "reopened: {reopened}");
        }
        let mut tx = db.write().unwrap();
        tx.put_value("a", b"buffered").and_then(|()| tx.commit_buffered()).unwrap();
        assert_eq!(db.stats().syncs - before, 20);
        db.flush()
            .and_then(|()| db.flush())
            .and_then(|()| db.seal().map(|()| assert!(db.stats().syncs - before > 21)))
            .unwrap();
    }
}

#[test]
fn a_transaction_that_has_spilled_reads_its_writes_and_can_still_be_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open_file(folder.path().join("world")).unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(&db, &layer, [([0; 3], b"old")]);
    let before = kit::files(folder.path());
    for (round, commits) in [(0, false), (1, true)] {
        let mut tx = db.write().unwrap();
        let bytes = |[x, _, z]: [i32; 3]| [x, z, round].map(i32::to_le_bytes).concat();
        kit::square(270).for_each(|position| tx.put(&layer, position, bytes(position)).unwrap());
        assert!(kit::disk_bytes(folder.path()) > 1 << 20);
        kit::square(270).step_by(997).for_each(|position| {
            assert_eq!(*tx.get(&layer, position).unwrap().unwrap(), bytes(position))
        });
        assert_eq!(*layer.get([0; 3]).unwrap().unwrap(), *b"old");
        if commits {
            tx.commit().unwrap();
            // The dropped transaction had other bytes at these same offsets.
            kit::square(270).step_by(997).for_each(|position| {
                assert_eq!(*layer.get(position).unwrap().unwrap(), bytes(position))
            });
        } else {
            drop(tx);
            let mut after = kit::files(folder.path());
            // Windows does not cut a file that is mapped.
            for (name, bytes) in after.iter_mut().filter(|_| cfg!(windows)) {
                bytes.truncate(before[name].len());
            }
            assert!(after == before);
        }
    }
    assert_eq!(layer.count().unwrap(), 270 * 270);
}

#[test]
fn a_rotten_record_is_not_shared() {
    let folder = tempfile::tempdir().unwrap();
    let db =
        Options::new().single_file(true).mapped(false).open(folder.path().join("world")).unwrap();
    let (layer, bytes) = (db.layer("terrain").unwrap(), kit::noise(1, 200));
    (0..2).for_each(|x| kit::put_all(&db, &layer, [([x, 0, 0], &bytes)]));
    kit::spoil(db.path(), &bytes);
    kit::put_all(&db, &layer, [([2, 0, 0], &bytes)]);
    assert_eq!(*layer.get([2, 0, 0]).unwrap().unwrap(), bytes);
}

#[test]
fn limits_are_refused_with_their_number_and_leave_the_transaction_usable() {
    let refused = |result: regionstore::Result<()>, limit: usize| {
        let error = result.unwrap_err();
        assert!(
            error.kind() == ErrorKind::OverLimit && error.to_string().contains(&limit.to_string()),
            "{error}"
        );
    };
    let db = Database::in_memory().unwrap();
    let (layer, mut tx, longest) =
        (db.layer("terrain").unwrap(), db.write().unwrap(), "é".repeat(MAX_NAME_LEN / 2) + "n");
    let zeros = vec![0; MAX_CHUNK_LEN + 1];
    refused(tx.put(&layer, [0; 3], &zeros), MAX_CHUNK_LEN);
    refused(tx.put_value(&format!("{longest}n"), b""), MAX_NAME_LEN);
    refused(db.layer(&format!("{longest}n")).map(drop), MAX_NAME_LEN);
    assert_eq!(
        ["", "a\0b"].map(|name| tx.put_value(name, b"").unwrap_err().kind()),
        [ErrorKind::InvalidUse; 2]
    );
    tx.put(&layer, [0; 3], &zeros[1..])
        .and_then(|()| tx.put_value(&longest, b"v"))
        .and_then(|()| tx.commit())
        .unwrap();
    assert!(*layer.get([0; 3]).unwrap().unwrap() == zeros[1..]);
    assert_eq!(db.values().list("é").next().unwrap().unwrap().name(), longest);

    db.checkpoint("7").unwrap();
    (1..MAX_LAYERS).for_each(|index| drop(db.layer(&index.to_string()).unwrap()));
    refused(db.layer("one more").map(drop), MAX_LAYERS);
    db.write().unwrap().commit().unwrap();
    assert_eq!(db.open_checkpoint("7").unwrap().values().count().unwrap(), 1);
    assert!(db.verify().unwrap().is_sound());
}

#[test]
fn waiting_on_your_own_transaction_is_an_error_not_a_hang() {
    let db = Database::in_memory().unwrap();
    let _open = db.write().unwrap();
    for result in [
        db.write().map(drop),
        db.flush(),
        db.seal(),
        db.drop_layer("l").map(drop),
        regionstore::Saver::new(&db).flush(),
        db.clone().close(),
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::InvalidUse);
    }
}

#[test]
fn an_item_moved_from_a_chest_to_a_player_is_never_in_both_or_neither() {
    let db = Options::new().seal_after(20_000).open(regionstore::Place::Memory).unwrap();
    let chests = db.layer("chests").unwrap();
    let set = |in_chest: u32| {
        let mut tx = db.write().unwrap();
        tx.put(&chests, [0; 3], in_chest.to_ne_bytes())
            .and_then(|()| tx.put_value("player", (2000 - in_chest).to_ne_bytes()))
            .unwrap();
        tx.commit().unwrap();
    };
    set(2000);
    std::thread::scope(|scope| {
        let mover = scope.spawn(|| (0..2000).rev().for_each(set));
        while !mover.is_finished() {
            let snapshot = db.snapshot();
            let both =
                [snapshot.layer("chests").unwrap().get([0; 3]), snapshot.values().get("player")];
            assert_eq!(
                both.map(|chunk| chunk.unwrap().unwrap().cast::<u32>().unwrap()[0])
                    .iter()
                    .sum::<u32>(),
                2000
            );
        }
    });
    assert!(db.stats().rewrites > 0);
}

#[test]
fn a_transaction_reads_and_shares_what_other_threads_are_still_compressing() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().threads(3).open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let bytes = |x: i32| kit::terrain(x as u64, 100_000);
    for commits in [false, true] {
        let mut tx = db.write().unwrap();
        for x in 0..70 {
            tx.put(&layer, [x, 0, 0], bytes(x)).unwrap();
            // From the batch being filled, the one being compressed, and the file.
            for (y, earlier) in [(1, x), (2, (x - 21).max(0)), (3, x / 3)] {
                tx.put(&layer, [x, y, 0], bytes(earlier)).unwrap();
                assert!(*tx.get(&layer, [x, y, 0]).unwrap().unwrap() == bytes(earlier));
            }
        }
        if commits {
            tx.commit().unwrap();
        } else {
            drop(tx);
        }
        assert_eq!(layer.count().unwrap(), if commits { 280 } else { 0 });
    }
    assert!((0..70).all(|x| *layer.get([x, 3, 0]).unwrap().unwrap() == bytes(x / 3)));
    assert_eq!(layer.preload(regionstore::Bounds::ALL).unwrap(), 280);
    assert_eq!(db.stats().cache_entries, 70);
}
