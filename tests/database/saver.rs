//! Ordered batches, and changes that are encoded later.

use std::sync::Arc;
use std::thread;

use regionstore::{
    Address, Batch, Cached, Database, ErrorKind, LayerOptions, SaveState, Saver, Stamp, Values,
};

use crate::kit;

const AT: [i32; 3] = [1, 2, 3];

#[test]
fn submitting_waits_neither_for_a_transaction_nor_for_room() {
    let db = Database::in_memory().unwrap();
    let (layer, mut saver, tx) = (db.layer("land").unwrap(), Saver::new(&db), db.write().unwrap());
    for x in 0..1000 {
        saver.batch().put(&layer, [x, 0, 0], b"new").unwrap();
        saver.batch().remove(&layer, [x - 2, 0, 0]).unwrap();
        saver.submit().unwrap();
        assert!(layer.contains([x, 0, 0]).unwrap() && !layer.contains([x - 2, 0, 0]).unwrap());
    }
    drop(tx);
    saver.flush().unwrap();
    assert_eq!(db.snapshot().layer("land").unwrap().count().unwrap(), 2);
}

#[test]
fn a_deferred_chunk_is_encoded_off_the_callers_thread_and_then_let_go() {
    let db = Database::in_memory().unwrap();
    let (layer, mut batch) = (db.layer("land").unwrap(), Batch::new());
    let (caller, value) = (thread::current().id(), Arc::new(vec![7]));
    let (held, stamp) = (value.clone(), Stamp::new().with_version(4));
    let encode = move || {
        assert_ne!(thread::current().id(), caller);
        Ok((held.to_vec(), stamp))
    };
    batch.put_deferred(&layer, AT, encode).unwrap();
    let receipt = kit::submit(&db, batch).unwrap();
    kit::eventually("its commit", || receipt.state() == SaveState::Saved);
    let chunk = layer.get(AT).unwrap().unwrap();
    assert_eq!((&chunk[..], chunk.stamp(), Arc::strong_count(&value)), (&[7][..], stamp, 1));
}

#[test]
fn reads_see_a_deferred_chunk_without_waiting_for_its_encoder() {
    let db = Database::in_memory().unwrap();
    let (layer, mut saver) = (db.layer("land").unwrap(), Saver::new(&db));
    let (caller, gate) = (thread::current().id(), Arc::new(parking_lot::Mutex::new(())));
    let (closed, own_gate) = (gate.lock(), gate.clone());
    let encode = move || {
        drop((thread::current().id() != caller).then(|| own_gate.lock()));
        Ok((vec![7], Stamp::new()))
    };
    saver.batch().put_deferred(&layer, AT, encode).unwrap();
    saver.submit().unwrap();
    assert!(matches!(layer.get_cached(AT).unwrap(), Cached::Miss));
    assert_eq!(*layer.get(AT).unwrap().unwrap(), [7]);
    assert_eq!((layer.count().unwrap(), layer.iter().count()), (1, 1));
    drop(closed);
}

#[test]
fn a_failed_encoder_holds_up_all_later_ticks_until_its_value_is_replaced() {
    let db = Database::in_memory().unwrap();
    let mut saver = Saver::new(&db);
    saver.batch().put_value_deferred("player", || Err("too heavy".into())).unwrap();
    saver.flush().unwrap_err();
    saver.batch().put_value("chest", b"empty").unwrap();
    let reads =
        [db.values().get("player").map(drop), db.values().list("").next().unwrap().map(drop)];
    for error in reads.into_iter().chain([saver.flush()]).map(Result::unwrap_err) {
        assert_eq!(error.kind(), ErrorKind::Callback);
        assert!(
            error.to_string().contains("player") && error.to_string().contains("too heavy"),
            "{error}"
        );
    }
    assert_eq!((db.snapshot().commit_number(), saver.unsaved()), (0, 2));

    saver.batch().put_value("player", b"a sword").unwrap();
    saver.flush().unwrap();
    assert_eq!(db.snapshot().values().count().unwrap(), 2);
}

#[test]
fn a_change_that_cannot_be_encoded_is_named_and_can_be_skipped() {
    let db = Database::in_memory().unwrap();
    let (land, mut saver) = (db.layer("land").unwrap(), Saver::new(&db));
    saver.batch().put(&land, AT, b"old").and_then(|()| saver.flush()).unwrap();
    saver.batch().put_deferred(&land, AT, || Err("too heavy".into())).unwrap();
    saver.batch().put_value_deferred("cursed", || panic!("a bug in the encoder")).unwrap();
    saver.batch().put_value("player", b"a sword").unwrap();
    let (receipt, mut skipped) = (saver.receipt(), Vec::new());
    while let Err(error) = saver.flush() {
        assert!(saver.skip(&error));
        skipped.push(error.address().unwrap().clone());
    }
    let chunk = Address::Chunk { layer: "land".into(), position: AT };
    assert_eq!(skipped, [Address::Value("cursed".into()), chunk]);
    assert_eq!((&*land.get(AT).unwrap().unwrap(), db.values().count().unwrap()), (&b"old"[..], 1));
    assert_eq!(receipt.state(), SaveState::Incomplete);
}

#[test]
fn skipping_spares_a_later_change_that_can_be_encoded() {
    let db = Database::in_memory().unwrap();
    let mut saver = Saver::new(&db);
    saver.batch().put_value_deferred("player", || Err("too heavy".into())).unwrap();
    let error = saver.flush().unwrap_err();
    saver.batch().put_value_deferred("player", || Ok((vec![1], Stamp::new()))).unwrap();
    drop(saver.submit());
    assert!(saver.skip(&error));
    saver.flush().unwrap();
    assert_eq!(*db.values().get("player").unwrap().unwrap(), [1]);
}

#[test]
fn a_value_that_panics_when_it_is_dropped_does_not_stop_saving() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("as this test means it to");
        }
    }
    let db = Database::in_memory().unwrap();
    let mut saver = Saver::new(&db);
    for name in ["first", "second"] {
        let bomb = Bomb;
        let encode = move || Ok((vec![size_of_val(&bomb) as u8], Stamp::new()));
        saver.batch().put_value_deferred(name, encode).unwrap();
        let receipt = saver.receipt();
        saver.submit().unwrap();
        kit::eventually("its commit", || receipt.state() == SaveState::Saved);
    }
}

#[test]
fn a_value_that_holds_the_last_handle_closes_the_database() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let (mut saver, gate) = (Saver::new(&db), Arc::new(parking_lot::Mutex::new(())));
    let (closed, own_gate) = (gate.lock(), gate.clone());
    let encode = move || {
        drop(own_gate.lock());
        Ok((vec![db.is_read_only().into()], Stamp::new()))
    };
    saver.batch().put_value_deferred("player", encode).and_then(|()| saver.submit()).unwrap();
    drop((saver, closed));
    kit::eventually("the folder is free", || Database::open(folder.path()).is_ok());
    assert!(Database::open(folder.path()).unwrap().values().contains("player").unwrap());
}

#[test]
fn a_batch_for_dropped_layers_is_taken_back_and_put_back() {
    let db = Database::in_memory().unwrap();
    let mut saver = Saver::new(&db);
    let meshes = db.layer_with("meshes", LayerOptions::new().cache(1)).unwrap();
    saver.batch().put(&meshes, AT, b"old mesh").unwrap();
    saver.batch().put(&db.layer("land").unwrap(), AT, b"stone").unwrap();
    assert!(saver.take_back().is_none());
    db.drop_layer("land").unwrap();
    let meshes = db.layer_with("meshes", LayerOptions::new().cache(2)).unwrap();
    assert_eq!(saver.flush().unwrap_err().kind(), ErrorKind::NotFound);

    let batch = saver.take_back().unwrap();
    saver.batch().put_value("later", b"depends on the batch").unwrap();
    assert_eq!(saver.submit().unwrap_err().kind(), ErrorKind::InvalidUse);
    assert_eq!(saver.put_back(&batch).unwrap_err().kind(), ErrorKind::NotFound);
    let land = db.layer("land").unwrap();
    saver.put_back(&batch).and_then(|()| saver.flush()).unwrap();
    assert_eq!([land, meshes].map(|layer| layer.count().unwrap()), [1, 0]);
}

#[test]
fn a_batch_that_is_refused_stays_and_one_that_is_dropped_says_so() {
    let db = Database::in_memory().unwrap();
    let mut saver = Saver::new(&db);
    let foreign = Database::in_memory().unwrap().layer("land").unwrap();
    assert_eq!(saver.batch().put(&foreign, AT, b"x").unwrap_err().kind(), ErrorKind::InvalidUse);
    saver.batch().put_value("player", b"a sword").unwrap();
    let receipt = saver.receipt();
    assert_eq!(db.close().unwrap_err().kind(), ErrorKind::Unsaved);
    assert_eq!(saver.submit().unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!((saver.batch().len(), receipt.state()), (1, SaveState::Unsubmitted));
    drop(saver);
    assert_eq!(receipt.state(), SaveState::Dropped);
}

#[test]
fn chunks_for_a_cache_that_has_been_emptied_hold_nothing_up() {
    let db = Database::in_memory().unwrap();
    let (mut saver, cache) = (Saver::new(&db), |sources| LayerOptions::new().cache(sources));
    saver.batch().put(&db.layer_with("meshes", cache(1)).unwrap(), AT, b"old mesh").unwrap();
    saver.batch().put_value("player", b"a sword").unwrap();
    let meshes = db.layer_with("meshes", cache(2)).unwrap();
    saver.flush().unwrap();
    assert_eq!((meshes.count().unwrap(), db.snapshot().values().count().unwrap()), (0, 1));
}

#[test]
fn an_encoder_that_writes_is_refused_and_does_not_hang() {
    let db = Database::in_memory().unwrap();
    let (mut batch, own) = (Batch::new(), db.clone());
    let encode = move || Ok(own.write().map(|tx| (Vec::new(), tx.stamp()))?);
    batch.put_value_deferred("player", encode).unwrap();
    drop(kit::submit(&db, batch));
    assert_eq!(db.flush().unwrap_err().kind(), ErrorKind::Callback);
}

#[test]
fn savers_on_several_threads_never_show_half_of_a_tick() {
    let db = Database::in_memory().unwrap();
    let read = |values: &Values, name: String| values.get(&name).unwrap().map(|tick| tick.to_vec());
    thread::scope(|scope| {
        for player in 0..3 {
            let mut saver = Saver::new(&db);
            let db = &db;
            scope.spawn(move || {
                for tick in 0..=255u8 {
                    let encode = move || Ok((vec![tick], Stamp::new()));
                    saver.batch().put_value_deferred(&format!("hand {player}"), encode).unwrap();
                    saver.batch().put_value(&format!("chest {player}"), [tick]).unwrap();
                    if tick % 16 == 15 { saver.flush() } else { saver.submit() }.unwrap();
                    assert_eq!(read(&db.values(), format!("hand {player}")), Some(vec![tick]));
                    let saved = db.snapshot().values();
                    let [hand, chest] =
                        ["hand", "chest"].map(|of| read(&saved, format!("{of} {player}")));
                    assert!(hand == chest && hand == Some(vec![tick]));
                }
            });
        }
    });
}

#[test]
fn a_tick_over_a_base_hides_its_chunks_and_listed_positions_are_reverted() {
    let (base, places) = (Database::in_memory().unwrap(), [[0, 0, 0], [1, 0, 0], [90, 0, 0]]);
    let (map, mut tx) = (base.layer("terrain").unwrap(), base.write().unwrap());
    places.iter().for_each(|&at| tx.put(&map, at, "map").unwrap());
    tx.commit().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open_over(folder.path().join("save"), &base.snapshot()).unwrap();
    let (terrain, mut saver) = (db.layer("terrain").unwrap(), Saver::new(&db));
    let firsts = || places.map(|at| terrain.get(at).unwrap().map(|chunk| chunk[0]));

    saver.batch().put_deferred(&terrain, places[0], || Ok((vec![1], Stamp::new()))).unwrap();
    places[1..].iter().for_each(|&at| saver.batch().remove(&terrain, at).unwrap());
    let in_the_way = db.write().unwrap();
    saver.submit().unwrap();
    assert_eq!((firsts(), terrain.iter().count()), ([Some(1), None, None], 1));
    drop(in_the_way);

    let selection = regionstore::Selection::positions([places[0], places[2]]);
    assert_eq!(db.revert(&selection).unwrap(), 2);
    assert_eq!(firsts(), [Some(b'm'), None, Some(b'm')]);
}
