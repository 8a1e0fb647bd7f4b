//! What has been submitted is in every copy, and what has not is counted on closing.

use regionstore::{Batch, ChangeKind, Database, Error, ErrorKind, LayerOptions, Options, Place};
use regionstore::{Saver, Selection, Stamp};

use crate::kit;

#[test]
fn waiting_ticks_are_readable_share_a_sync_and_follow_the_open_transaction() {
    let db = Database::in_memory().unwrap();
    let (layer, mut tx, mut saver) =
        (db.layer("land").unwrap(), db.write().unwrap(), Saver::new(&db));
    for round in 0..10 {
        saver.batch().put(&layer, [0; 3], [round]).and_then(|()| saver.submit()).unwrap();
    }
    assert_eq!(*layer.get([0; 3]).unwrap().unwrap(), [9]);
    let before = db.stats().syncs;
    tx.put(&layer, [0; 3], b"earlier").and_then(|()| tx.commit_buffered()).unwrap();

    assert_eq!(*db.write().unwrap().get(&layer, [0; 3]).unwrap().unwrap(), [9]);
    assert_eq!((saver.unsaved(), db.stats().syncs - before), (0, 1));
}

#[test]
fn every_copy_has_what_was_submitted_and_nothing_later() {
    let (folder, db) = (tempfile::tempdir().unwrap(), Database::in_memory().unwrap());
    let (land, mut saver) = (db.layer("land").unwrap(), Saver::new(&db));
    kit::put_all(&db, &land, (0..3).map(|x| ([x, 0, 0], b"old".to_vec())));
    let (before, in_the_way) = (db.snapshot(), db.write().unwrap());
    let batch = saver.batch();
    batch.put_deferred(&land, [0; 3], || Ok((b"new".to_vec(), Stamp::new()))).unwrap();
    batch.remove(&land, [1, 0, 0]).unwrap();
    batch.put(&db.layer("made just now").unwrap(), [0; 3], b"new").unwrap();
    batch.put_value("players/ada", b"a sword").unwrap();
    saver.submit().unwrap();
    db.layer("built").unwrap().get_or_build([0; 3], || Ok::<_, Error>(b"new")).unwrap();

    let (snapshot, all) = (db.snapshot(), Selection::everything());
    saver.batch().put_value("later", b"1").and_then(|()| saver.submit()).unwrap();
    let [slot, flat] = ["slot.rgn", "flat"].map(|name| folder.path().join(name));
    snapshot.save_as(&slot, &all).and_then(|()| snapshot.flatten(&flat)).unwrap();
    let kinds: Vec<_> =
        before.diff(&snapshot, &all).unwrap().map(|it| it.unwrap().kind()).collect();
    let count = |kind| kinds.iter().filter(|&&it| it == kind).count();
    assert_eq!(
        [ChangeKind::Added, ChangeKind::Modified, ChangeKind::Removed].map(count),
        [3, 1, 1]
    );
    drop(in_the_way);

    saver.batch().remove_value("later").and_then(|()| saver.flush()).unwrap();
    let wanted = kit::content(&db.snapshot()).unwrap();
    assert_eq!(wanted.len(), 5);
    for copy in [slot, flat] {
        assert_eq!(
            kit::content(&Database::open_read_only(copy).unwrap().snapshot()).unwrap(),
            wanted
        );
    }
}

#[test]
fn a_base_has_what_was_submitted_to_it() {
    let (folder, map) = (tempfile::tempdir().unwrap(), Database::in_memory().unwrap());
    let (mut saver, in_the_way) = (Saver::new(&map), map.write().unwrap());
    saver.batch().put_value("name", b"valley").and_then(|()| saver.submit()).unwrap();
    let base = map.snapshot();
    drop(in_the_way);
    let save = Database::open_over(folder.path(), &base).unwrap();
    assert!(save.values().contains("name").unwrap());
    save.close().unwrap();
    Database::open_over(folder.path(), &map.snapshot()).unwrap();
}

#[test]
fn closing_counts_what_was_never_submitted() {
    let unsaved = |db: Database| match db.close() {
        Err(error) if error.kind() == ErrorKind::Unsaved => {
            error.cause().split(' ').next().unwrap().parse().unwrap()
        }
        closed => closed.map(|()| 0).unwrap(),
    };
    let start = || {
        let db = Database::in_memory().unwrap();
        let (land, mut saver, mut loose) =
            (db.layer("land").unwrap(), Saver::new(&db), Batch::new());
        saver.batch().put_value("player", b"1").unwrap();
        (0..2).for_each(|x| loose.put(&land, [x; 3], b"2").unwrap());
        (db, saver, loose)
    };
    let (db, _saver, _loose) = start();
    assert_eq!(unsaved(db), 3);
    let (db, saver, mut loose) = start();
    drop(saver);
    loose.clear();
    assert_eq!(unsaved(db), 1);
    let (db, mut saver, loose) = start();
    saver.put_back(&loose).and_then(|()| saver.submit()).unwrap();
    assert_eq!(unsaved(db), 0);
}

#[test]
fn builders_wait_for_room_but_not_behind_their_own_transaction() {
    let db = Options::new().queue_bytes(10_000).open(Place::Memory).unwrap();
    let (layer, blocking) = (db.layer("terrain").unwrap(), db.write().unwrap());
    let build = |x| layer.get_or_build([x; 3], || Ok::<_, Error>([0; 20_000]));
    build(0).unwrap();
    assert_eq!(build(1).unwrap_err().kind(), ErrorKind::InvalidUse);
    drop(blocking);
    (1..5).for_each(|x| drop(build(x).unwrap()));
    assert_eq!(layer.count().unwrap(), 5);
}

#[test]
fn what_was_built_for_a_layer_that_has_gone_is_no_loss() {
    let db = Database::in_memory().unwrap();
    let dropped = db.layer("dropped").unwrap();
    db.drop_layer("dropped").unwrap();
    let [stale, _] =
        [1, 2].map(|it| db.layer_with("meshes", LayerOptions::new().cache(it)).unwrap());
    for layer in [dropped, stale] {
        layer.get_or_build([0; 3], || Ok::<_, Error>(b"x")).unwrap();
    }
    db.flush().and_then(|()| db.close()).unwrap();
}

#[test]
fn closing_commits_every_tick_that_was_taken() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let (layer, mut saver) = (db.layer("terrain").unwrap(), Saver::new(&db));
    let taken = std::thread::scope(|scope| {
        let mut tick =
            |&x: &i32| saver.batch().put(&layer, [x, 0, 0], b"x").and(saver.submit()).is_ok();
        let game = scope.spawn(move || (0..).take_while(&mut tick).count());
        kit::eventually("some ticks", || {
            db.layer("terrain").unwrap().contains([200, 0, 0]).unwrap()
        });
        assert!(db.clone().close().err().is_none_or(|error| error.kind() == ErrorKind::Unsaved));
        game.join().unwrap()
    });
    let db = Database::open(folder.path()).unwrap();
    assert_eq!(db.layer("terrain").unwrap().count().unwrap(), taken as u64);
}

#[test]
fn nothing_passes_for_saved_while_ticks_are_taken_back() {
    let db = Database::in_memory().unwrap();
    let mut saver = Saver::new(&db);
    saver.batch().put_value_deferred("player", || Err("too heavy".into())).unwrap();
    saver.flush().unwrap_err();
    let _out = saver.take_back().unwrap();
    for refused in [db.write().map(drop), db.flush(), saver.flush()] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidUse);
    }
    assert_eq!(db.close().unwrap_err().kind(), ErrorKind::Unsaved);
}

#[test]
fn slips_that_would_empty_a_world_or_its_map_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [map, save, typo] = ["map.rgn", "save", "bakcup"].map(|name| folder.path().join(name));
    let baked = Database::open_file(&map).unwrap();
    kit::put_all(&baked, &baked.layer("land").unwrap(), [([0; 3], b"a castle".to_vec())]);
    let around_a_player =
        regionstore::Prune::new().outside(regionstore::Bounds::around([0, 70, 0], 8));
    let pruned = baked.prune(&baked.layer("land").unwrap(), &around_a_player);
    let restored =
        baked.restore(&Database::open(typo).unwrap().snapshot(), &Selection::everything());
    baked.close().unwrap();
    let db =
        Database::open_over(save, &Database::open_read_only(&map).unwrap().snapshot()).unwrap();
    let saved = db.snapshot().save_as(&map, &Selection::values(""));
    for refused in [pruned.map(drop), restored.map(drop), saved] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidUse);
    }
}
