//! An overlay holds only real changes, and shrinking it takes nothing from its base.

use regionstore::{
    Bounds, Bucket, Database, ErrorKind, Options, Prune, Saver, Selection, Snapshot, Stamp,
};

use crate::kit::{self, content};

fn at(x: i32) -> [i32; 3] {
    [x, 0, 0]
}

/// Ten chunks and a value, all made at `time`.
fn baked(time: u64) -> Database {
    let db = Database::in_memory().unwrap();
    let (terrain, stamp) = (db.layer("terrain").unwrap(), Stamp::new().with_time(time));
    let mut tx = db.write().unwrap();
    (0..10).for_each(|x| tx.put_stamped(&terrain, at(x), "shipped", stamp).unwrap());
    tx.put_value_stamped("title", "shipped", stamp).and_then(|()| tx.commit()).unwrap();
    db
}

fn put(db: &Database, x: i32, bytes: &str) {
    kit::put_all(db, &db.layer("terrain").unwrap(), [(at(x), bytes)]);
}

fn get(db: &Database, x: i32) -> Option<String> {
    let chunk = db.layer("terrain").unwrap().get(at(x)).unwrap();
    chunk.map(|chunk| String::from_utf8_lossy(&chunk).into())
}

fn take_all_back(db: &Database) -> u64 {
    db.revert(&Selection::everything()).unwrap()
}

#[test]
fn saving_what_the_base_has_is_no_change_and_takes_an_earlier_one_back() {
    let (folder, map) = (tempfile::tempdir().unwrap(), baked(1));
    let db = Database::open_over(folder.path(), &map.snapshot()).unwrap();
    let (terrain, commit) = (db.layer("terrain").unwrap(), db.snapshot().commit_number());
    put(&db, 0, "shipped");
    assert_eq!(db.snapshot().commit_number(), commit);

    (1..4).for_each(|x| put(&db, x, "changed"));
    db.seal().unwrap();
    let mut tx = db.write().unwrap();
    tx.remove(&terrain, at(4)).unwrap();
    [1, 4].into_iter().for_each(|x| tx.put(&terrain, at(x), "shipped").unwrap());
    tx.put_value("title", "shipped").and_then(|()| tx.commit()).unwrap();
    let mut saver = Saver::new(&db);
    [2, 3, 5].into_iter().for_each(|x| saver.batch().put(&terrain, at(x), "shipped").unwrap());
    saver.flush().unwrap();
    assert!(content(&db.snapshot()).unwrap() == content(&map.snapshot()).unwrap());
    assert_eq!(take_all_back(&db), 0);

    let mut tx = db.write().unwrap();
    tx.put_stamped(&terrain, at(0), "shipped", Stamp::new().with_version(1)).unwrap();
    tx.put_stamped(&terrain, at(1), "shipped", Stamp::new().with_flags(1)).unwrap();
    tx.put(&terrain, at(2), "shipper").and_then(|()| tx.commit()).unwrap();
    assert_eq!(take_all_back(&db), 3);
}

#[test]
fn a_slot_restored_over_a_rebaked_base_brings_only_the_players_changes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let db = Database::open_over(path("save"), &baked(1).snapshot()).unwrap();
    put(&db, 0, "mine");
    db.snapshot().save_as(path("slot.rgn"), &Selection::everything()).unwrap();
    put(&db, 0, "later");
    put(&db, 1, "later");
    db.close().unwrap();

    let over = |base: &Snapshot| {
        Options::new().accept_patched_base(true).open_over(path("save"), base).unwrap()
    };
    let (map, slot) = (baked(2), Database::open_read_only(path("slot.rgn")).unwrap().snapshot());
    let db = over(&map.snapshot());
    assert_eq!(db.restore(&slot, &Selection::everything()).unwrap(), 2);
    assert_eq!(db.restore(&slot, &Selection::everything()).unwrap(), 0);
    db.close().unwrap();

    (1..10).for_each(|x| put(&map, x, "patched"));
    let db = over(&map.snapshot());
    assert_eq!([0, 1, 9].map(|x| get(&db, x).unwrap()), ["mine", "patched", "patched"]);
    assert_eq!(db.clashes().unwrap(), []);
}

/// Two servers over one bucket.
fn servers(folder: &tempfile::TempDir) -> (Bucket, [Database; 2]) {
    let bucket = Bucket::in_memory();
    baked(1).backup(&bucket).unwrap();
    let open = |name| Database::open_over(folder.path().join(name), &bucket).unwrap();
    let servers = ["a", "b"].map(open);
    (bucket, servers)
}

#[test]
fn an_unchanged_save_over_a_bucket_makes_no_request_and_hides_no_publish() {
    for was_read in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let (bucket, [a, b]) = servers(&folder);
        if was_read {
            get(&a, 0);
        }
        let requests = bucket.stats().requests;
        put(&a, 0, "shipped");
        assert_eq!(bucket.stats().requests, requests);

        put(&b, 0, "theirs");
        b.publish().and_then(|_| a.follow()).unwrap();
        assert_eq!(get(&a, 0).unwrap(), "theirs");
        assert_eq!(a.publish().unwrap().changes, 0);
    }
}

#[test]
fn saving_again_settles_no_clash_with_a_publish_of_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let (_bucket, [a, b]) = servers(&folder);
    [&a, &b].into_iter().for_each(|server| put(server, 0, "one more coin"));
    b.publish().and_then(|_| a.follow()).unwrap();
    assert_eq!(get(&b, 0), get(&a, 0));
    put(&a, 0, "one more coin");
    assert_eq!(a.publish().unwrap_err().kind(), ErrorKind::Clash);
}

#[test]
fn pruning_an_overlay_frees_its_own_chunks_and_hides_none_of_the_map() {
    let (folder, map) = (tempfile::tempdir().unwrap(), baked(1));
    let db = Database::open_over(folder.path(), &map.snapshot()).unwrap();
    let terrain = db.layer("terrain").unwrap();
    [0, 5, 20].into_iter().for_each(|x| put(&db, x, "mine"));
    let mut tx = db.write().unwrap();
    tx.remove(&terrain, at(6)).and_then(|()| tx.commit()).unwrap();

    let far = Prune::new().outside(Bounds::around([0; 3], 1));
    assert_eq!(far.find(&terrain).count(), 2);
    assert_eq!(db.prune(&terrain, &far).unwrap(), 2);
    db.compact().unwrap();
    let left = [0, 5, 6, 7, 20].map(|x| get(&db, x).unwrap_or_default());
    assert_eq!(left, ["mine", "shipped", "", "shipped", ""]);
    assert_eq!(take_all_back(&db), 2);
}

#[test]
fn pruning_without_a_condition_is_an_error() {
    let db = baked(1);
    let terrain = db.layer("terrain").unwrap();
    assert_eq!(db.prune(&terrain, &Prune::new()).unwrap_err().kind(), ErrorKind::InvalidUse);
    assert!(Prune::new().find(&terrain).map(|entry| entry.is_err()).eq([true]));
    assert_eq!(db.prune(&terrain, &Prune::new().within(Bounds::ALL)).unwrap(), 10);
}
