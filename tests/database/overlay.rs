//! A save over a base.

use std::path::Path;

use regionstore::{
    Address, Bounds, Cached, Database, Error, ErrorKind, LayerOptions, Options, Selection, Snapshot,
};

use crate::kit::{self, chunk_at, content};

/// A world whose layers have other ids than a save gives them, and so need matching by name.
fn base_at(path: &Path) -> Database {
    let db = Database::open(path).unwrap();
    for scratch in ["a", "b"] {
        kit::put_all(&db, &db.layer(scratch).unwrap(), [([0; 3], b"gone")]);
        db.drop_layer(scratch).unwrap();
    }
    let chunks = kit::square(20).zip(0..).map(|(at, seed)| (at, kit::terrain(seed, 600)));
    kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
    let mut tx = db.write().unwrap();
    tx.put_value("title", b"the valley").unwrap();
    tx.commit().unwrap();
    db
}

fn set(db: &Database, layer: &str, changes: &[([i32; 3], Option<&str>)]) {
    let (layer, mut tx) = (db.layer(layer).unwrap(), db.write().unwrap());
    for &(position, change) in changes {
        match change {
            Some(bytes) => tx.put(&layer, position, bytes).unwrap(),
            None => tx.remove(&layer, position).unwrap(),
        }
    }
    tx.commit().unwrap();
}

#[test]
fn every_form_of_base_shows_through_and_an_untouched_save_is_small() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let world = base_at(&path("world"));
    let expected = content(&world.snapshot()).unwrap();
    world.snapshot().save_as(path("map.rgn"), &Selection::everything()).unwrap();
    let bytes = std::fs::read(path("map.rgn")).unwrap();
    std::fs::write(path("pack"), [&b"pack"[..], &bytes].concat()).unwrap();
    let folder_snapshot = world.snapshot();
    world.checkpoint("shipped").unwrap();
    set(&world, "terrain", &[([0, 0, 0], Some("later")), ([1, 0, 0], None)]);
    world.seal().unwrap();

    let bases = [
        folder_snapshot,
        world.open_checkpoint("shipped").unwrap(),
        Database::open_read_only(path("map.rgn")).unwrap().snapshot(),
        Options::new()
            .open(regionstore::Place::Range(path("pack"), 4..u64::MAX))
            .unwrap()
            .snapshot(),
        Database::from_bytes(bytes).unwrap().snapshot(),
    ];
    for (index, base) in bases.iter().enumerate() {
        let save = path(&format!("save-{index}"));
        Database::open_over(&save, base).unwrap().close().unwrap();
        assert!(kit::disk_bytes(&save) < 32 << 10, "{}", kit::disk_bytes(&save));
        let db = Database::open_over(&save, base).unwrap();
        assert_eq!(content(&db.snapshot()).unwrap(), expected, "base {index}");
        assert_eq!(db.layer("terrain").unwrap().count().unwrap(), 400);

        let flat = path(&format!("flat-{index}"));
        if index == 1 {
            db.snapshot().save_as(&flat, &Selection::everything()).unwrap();
        } else {
            db.snapshot().flatten(&flat).unwrap();
            let again = db.snapshot().flatten(&flat).unwrap_err();
            assert_eq!(again.kind(), ErrorKind::AlreadyExists);
        }
        assert_eq!(content(&Database::open(flat).unwrap().snapshot()).unwrap(), expected);
    }
}

#[test]
fn a_save_opens_over_its_own_base_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let (world, other) = (base_at(&path("world")), base_at(&path("other")));
    let db = Database::open_over(path("save"), &world.snapshot()).unwrap();
    set(&db, "terrain", &[([0, 0, 0], None)]);
    db.compact().unwrap();
    db.backup(path("backup")).unwrap();
    let (expected, itself) = (content(&db.snapshot()).unwrap(), db.snapshot());
    db.close().unwrap();
    assert!(regionstore::repair(path("save"), path("repaired")).unwrap().is_complete());

    for save in ["save", "backup", "repaired"].map(path) {
        let before = kit::files(&save);
        let alone = Database::open(&save).unwrap_err();
        assert!(alone.to_string().contains("open it over that base"), "{alone}");
        let refusals = [
            alone,
            Database::open_read_only(&save).unwrap_err(),
            Database::open_over(&save, &other.snapshot()).unwrap_err(),
        ];
        assert_eq!(refusals.map(|error| error.kind()), [ErrorKind::WrongBase; 3]);
        assert!(kit::files(&save) == before);
        let db = Database::open_over(&save, &world.snapshot()).unwrap();
        assert_eq!(content(&db.snapshot()).unwrap(), expected);
        assert!(db.is_overlay() && db.verify().unwrap().is_sound());
    }
    let accepting = Options::new().accept_patched_base(true);
    other.close().unwrap();
    for (save, base) in [("other", &world.snapshot()), ("save", &itself)] {
        assert_eq!(accepting.open_over(path(save), base).unwrap_err().kind(), ErrorKind::WrongBase);
    }
    assert_eq!(world.revert(&Selection::everything()).unwrap_err().kind(), ErrorKind::InvalidUse);
}

#[test]
fn a_patched_base_names_the_chunks_that_both_have_changed() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let world = base_at(&path("world"));
    let db = Database::open_over(path("save"), &world.snapshot()).unwrap();
    let mine = Some("mine");
    let at = |x| [x, 0, 0];
    set(&db, "terrain", &[(at(0), mine), (at(1), None), (at(2), mine), (at(3), mine)]);
    set(&db, "terrain", &[(at(4), mine), (at(-1), mine), (at(-2), mine)]);
    assert_eq!(db.clashes().unwrap(), []);
    db.close().unwrap();

    let theirs = Some("theirs");
    set(&world, "terrain", &[(at(0), theirs), (at(1), theirs), (at(2), None), (at(-1), theirs)]);
    set(&world, "terrain", &[(at(5), theirs)]);
    set(&world, "caves", &[(at(0), theirs)]);
    // Baked again: the same bytes at another time, in a database with another id.
    let terrain = world.layer("terrain").unwrap();
    let (mut tx, same) = (world.write().unwrap(), terrain.get(at(3)).unwrap().unwrap());
    tx.put_stamped(&terrain, at(3), &same, same.stamp().with_time(7)).unwrap();
    tx.commit().unwrap();
    world.snapshot().flatten(path("patched")).unwrap();
    let patched = Database::open_read_only(path("patched")).unwrap().snapshot();
    let refused = Database::open_over(path("save"), &patched).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::WrongBase);

    let clashes = |db: &Database| {
        let mut clashes = db.clashes().unwrap();
        clashes.sort();
        clashes
    };
    let expected =
        |xs: &[i32]| -> Vec<Address> { xs.iter().map(|&x| chunk_at("terrain", at(x))).collect() };
    for read_only in [true, false] {
        let options = Options::new().accept_patched_base(true).read_only(read_only);
        let db = options.open_over(path("save"), &patched).unwrap();
        assert_eq!(clashes(&db), expected(&[-1, 0, 1, 2]));
        let read = |layer, x| db.layer(layer).unwrap().get(at(x)).unwrap().unwrap().to_vec();
        assert_eq!(read("terrain", 0), b"mine");
        assert_eq!([read("terrain", 5), read("caves", 0)], [b"theirs"; 2]);
    }

    let db = Database::open_over(path("save"), &patched).unwrap();
    set(&db, "terrain", &[(at(0), Some("again")), (at(-1), None)]);
    assert_eq!(clashes(&db), expected(&[-1, 0, 1, 2]), "saving again settles nothing");
    assert!(!db.layer("terrain").unwrap().contains(at(-1)).unwrap());
    let only = |x| Selection::area(Bounds::new(at(x), at(x)));
    assert_eq!((db.keep_own(&only(0)).unwrap(), db.revert(&only(1)).unwrap()), (1, 1));
    assert_eq!(clashes(&db), expected(&[-1, 2]));
    assert_eq!(*db.layer("terrain").unwrap().get(at(1)).unwrap().unwrap(), *b"theirs");
}

#[test]
fn a_dropped_layer_stays_hidden_until_it_is_reverted() {
    let folder = tempfile::tempdir().unwrap();
    let (world, save) = (base_at(&folder.path().join("world")), folder.path().join("save"));
    let db = Database::open_over(&save, &world.snapshot()).unwrap();
    let before = db.snapshot();
    assert!(db.drop_layer("terrain").unwrap());
    db.compact().unwrap();
    db.close().unwrap();
    assert_eq!(before.layer("terrain").unwrap().count().unwrap(), 400);

    set(&world, "terrain", &[([0; 3], Some("patched"))]);
    let db = Options::new().accept_patched_base(true).open_over(&save, &world.snapshot()).unwrap();
    assert!(db.layers().is_empty());
    set(&db, "terrain", &[([1, 0, 0], Some("a new start"))]);
    assert_eq!(db.layer("terrain").unwrap().count().unwrap(), 1);
    db.drop_layer("terrain").unwrap();
    db.revert(&Selection::layers(["terrain"])).unwrap();
    assert_eq!(content(&db.snapshot()).unwrap(), content(&world.snapshot()).unwrap());
}

#[test]
fn a_cache_of_the_base_shows_under_its_own_fingerprint_alone() {
    let (folder, world) = (tempfile::tempdir().unwrap(), Database::in_memory().unwrap());
    let cache = |db: &Database, sources| db.layer_with("light", LayerOptions::new().cache(sources));
    kit::put_all(&world, &cache(&world, 1).unwrap(), [([0; 3], b"baked")]);
    let db = Database::open_over(folder.path(), &world.snapshot()).unwrap();
    let light = |sources| {
        let layer = cache(&db, sources).unwrap();
        layer.get_or_build([0; 3], || Ok::<_, Error>(b"built")).unwrap().to_vec()
    };
    assert_eq!([light(1), light(2), light(1)], [b"baked", b"built", b"baked"]);
    let layer = cache(&db, 1).unwrap();
    assert!(matches!(layer.get_cached([0; 3]).unwrap(), Cached::Hit(_)));
    assert!(matches!(layer.get_cached([1; 3]).unwrap(), Cached::Absent));
}

#[test]
fn a_reader_follows_the_saves_writer() {
    let folder = tempfile::tempdir().unwrap();
    let (base, save) =
        (base_at(&folder.path().join("world")).snapshot(), folder.path().join("save"));
    let db = Database::open_over(&save, &base).unwrap();
    let reader = Options::new().read_only(true).open_over(&save, &base).unwrap();
    let terrain = reader.layer("terrain").unwrap();
    for seals in [false, true] {
        let position = [seals.into(), 0, 0];
        assert!(kit::square(20).all(|at| at == [0; 3] || terrain.contains(at).unwrap()));
        set(&db, "terrain", &[(position, None)]);
        if seals {
            db.seal().unwrap();
        }
        assert!(reader.refresh().unwrap() && !terrain.contains(position).unwrap());
    }
}

#[test]
fn damage_in_the_base_is_never_absence_and_stops_no_save() {
    let folder = tempfile::tempdir().unwrap();
    let map = folder.path().join("map.rgn");
    let world = Database::open_file(&map).unwrap();
    let bytes = kit::noise(1, 500);
    kit::put_all(&world, &world.layer("terrain").unwrap(), [([0; 3], &bytes)]);
    world.close().unwrap();
    kit::spoil(&map, &bytes);

    let base: Snapshot = Database::open_read_only(&map).unwrap().snapshot();
    let db = Database::open_over(folder.path().join("save"), &base).unwrap();
    let terrain = db.layer("terrain").unwrap();
    let error = terrain.get([0; 3]).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Damaged, Some(&*map)));
    set(&db, "terrain", &[([0; 3], Some("mended"))]);
    assert_eq!(*terrain.get([0; 3]).unwrap().unwrap(), *b"mended");
}
