//! Restoring and repairing an overlay.

use std::path::Path;

use regionstore::{
    Bounds, Bucket, Database, ErrorKind, LayerOptions, Options, Selection, Snapshot,
};

use crate::kit::{self, content};

fn set(db: &Database, layer: &str, x: i32, change: Option<&str>) {
    let (layer, mut tx) = (db.layer(layer).unwrap(), db.write().unwrap());
    match change {
        Some(bytes) => tx.put(&layer, [x, 0, 0], bytes),
        None => tx.remove(&layer, [x, 0, 0]),
    }
    .and_then(|()| tx.commit())
    .unwrap();
}

fn shipped() -> Database {
    let world = Database::in_memory().unwrap();
    (0..8).for_each(|x| set(&world, "terrain", x, Some("shipped")));
    world
}

fn two_servers(folder: &Path) -> [Database; 2] {
    let bucket = Bucket::in_memory();
    shipped().backup_to_bucket(&bucket).unwrap();
    ["a", "b"].map(|name| Database::open_over_bucket(folder.join(name), &bucket).unwrap())
}

#[track_caller]
fn assert_same(a: &Snapshot, b: &Snapshot) {
    assert_eq!(content(a).unwrap(), content(b).unwrap());
}

#[test]
fn a_checkpoint_shows_the_layers_that_the_bucket_has_gained() {
    for (is_archived, selection) in
        [(false, Selection::everything()), (true, Selection::area(Bounds::around([0; 3], 4)))]
    {
        let folder = tempfile::tempdir().unwrap();
        let [a, b] = two_servers(folder.path());
        a.checkpoint("noon").unwrap();
        set(&b, "towns", 0, Some("b"));
        b.publish().and_then(|_| a.follow()).unwrap();
        for layer in ["towns", "notes"] {
            set(&a, layer, 1, Some("a"));
        }
        if is_archived {
            a.checkpoint("night").and_then(|_| a.seal()).unwrap();
        }
        let noon = a.open_checkpoint("noon").unwrap();
        assert_same(&noon, &b.snapshot());
        assert_eq!(noon.layer("towns").unwrap().count().unwrap(), 1);
        assert_eq!(a.restore(&noon, &selection).unwrap(), 2);
        a.publish().unwrap();
        assert!(!b.follow().unwrap());
    }
}

#[test]
fn a_checkpoint_shows_the_layers_of_a_patch_unless_it_had_dropped_them() {
    let (folder, world) = (tempfile::tempdir().unwrap(), shipped());
    let db = Database::open_over(folder.path(), &world.snapshot()).unwrap();
    db.drop_layer("terrain").and_then(|_| db.checkpoint("noon")).unwrap();
    db.close().unwrap();
    set(&world, "caves", 0, Some("patched"));
    let accepting = Options::new().accept_patched_base(true);
    let db = accepting.open_over(folder.path(), &world.snapshot()).unwrap();
    let noon = db.open_checkpoint("noon").unwrap();
    assert_eq!(db.restore(&noon, &Selection::everything()).unwrap(), 0);
    assert_eq!(Vec::from_iter(noon.layers().iter().map(|layer| layer.name())), ["caves"]);
}

#[test]
fn restoring_uncovers_the_base() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b] = two_servers(folder.path());
    set(&a, "terrain", 7, Some("kept"));
    let noon = a.checkpoint("noon").unwrap();
    let changes = [(0, Some("a")), (1, None), (7, None), (20, Some("a")), (21, Some("a"))];
    for (x, change) in changes.into_iter().chain([(21, None)]) {
        set(&a, "terrain", x, change);
    }
    assert_eq!(a.restore(&noon, &Selection::everything()).unwrap(), 4);
    assert_same(&a.snapshot(), &noon);

    [0, 1, 20, 21].into_iter().for_each(|x| set(&b, "terrain", x, Some("b")));
    b.publish().and_then(|_| a.follow()).unwrap();
    assert_eq!(a.clashes().unwrap(), []);
    assert_eq!(a.publish().unwrap().changes, 1);
}

#[test]
fn restoring_a_dropped_layer_shows_the_bases_again() {
    for is_made_again in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let [a, b] = two_servers(folder.path());
        set(&a, "terrain", 0, None);
        set(&a, "terrain", 1, Some("a"));
        a.checkpoint("noon").and_then(|_| a.drop_layer("terrain")).unwrap();
        let noon = a.open_checkpoint("noon").unwrap();
        if is_made_again {
            assert_eq!(a.restore(&noon, &Selection::positions([[1, 0, 0], [2, 0, 0]])).unwrap(), 2);
            set(&a, "terrain", 30, Some("since"));
            assert_eq!(a.layer("terrain").unwrap().count().unwrap(), 3);
        }
        let changed = a.restore(&noon, &Selection::everything()).unwrap();
        assert_eq!(changed, if is_made_again { 6 } else { 7 });
        assert_same(&a.snapshot(), &noon);
        assert_eq!(a.publish().unwrap().changes, 2);
        b.follow().unwrap();
        assert_same(&b.snapshot(), &noon);
    }
}

#[test]
fn an_overlay_that_loses_its_head_is_repaired_over_the_same_base() {
    // Chunks that hide nothing have no marks, and removals have nothing else.
    for (x, change) in [(20, Some("built")), (0, Some("changed")), (0, None)] {
        let (folder, world) = (tempfile::tempdir().unwrap(), shipped());
        let [save, repaired] = ["save", "repaired"].map(|name| folder.path().join(name));
        set(&world, "untouched", 0, Some("shipped"));
        let db = Database::open_over(&save, &world.snapshot()).unwrap();
        set(&db, "terrain", x, change);
        let expected = content(&db.snapshot()).unwrap();
        db.seal().and_then(|()| db.close()).unwrap();
        kit::region_files(&save, "head").into_iter().try_for_each(std::fs::remove_file).unwrap();

        assert!(!regionstore::repair(&save, &repaired).unwrap().is_complete());
        assert_eq!(Database::open(&repaired).unwrap_err().kind(), ErrorKind::WrongBase);
        let db = Database::open_over(&repaired, &world.snapshot()).unwrap();
        assert_eq!(content(&db.snapshot()).unwrap(), expected);
    }
}

#[test]
fn trimming_a_cache_moves_a_base_on_but_not_its_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let world = Options::new().auto_seal(false).open(regionstore::Place::Memory).unwrap();
    let light = world.layer_with("light", LayerOptions::new().cache(1).disk_cap(20_000)).unwrap();
    kit::put_all(&world, &light, kit::square(10).zip(0..).map(|(at, n)| (at, kit::noise(n, 999))));
    world.checkpoint("shipped").unwrap();
    let open_both = || {
        [("live", world.snapshot()), ("kept", world.open_checkpoint("shipped").unwrap())].map(
            |(name, base)| {
                Database::open_over(folder.path().join(name), &base).err().map(|it| it.kind())
            },
        )
    };
    assert_eq!(open_both(), [None, None]);
    world.seal().unwrap();
    assert_eq!(open_both(), [Some(ErrorKind::WrongBase), None]);
}
