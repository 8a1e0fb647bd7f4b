//! Which maps a save takes for its own.

use std::path::Path;

use regionstore::{Bucket, Database, ErrorKind, Options, Selection, Snapshot};

use crate::kit;

/// Maps of one seed have the same chunks, and all have the same positions.
fn baked(seed: u64) -> Database {
    let db = Database::in_memory().unwrap();
    let chunks = kit::square(20).zip(seed << 32..).map(|(at, seed)| (at, kit::terrain(seed, 40)));
    kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
    db
}

fn accept(save: &Path, base: &Snapshot) -> regionstore::Result<Database> {
    Options::new().accept_patched_base(true).open_over(save, base)
}

#[track_caller]
fn assert_refused(save: &Path, base: &Snapshot) -> String {
    let before = kit::files(save);
    let error = accept(save, base).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongBase, "{error}");
    assert!(kit::files(save) == before);
    error.to_string()
}

fn named(name: &str, seed: u64) -> Database {
    let db = baked(seed);
    db.name_map(name).map(|()| db).unwrap()
}

#[test]
fn a_save_follows_the_patches_of_a_named_map_and_refuses_any_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let db = Database::open_over(path("save"), &named("valley", 1).snapshot()).unwrap();
    kit::put_all(&db, &db.layer("terrain").unwrap(), [([0; 3], "mine")]);
    db.compact().and_then(|()| db.backup(path("backup"))).and_then(|_| db.close()).unwrap();
    assert!(regionstore::repair(path("save"), path("repaired")).unwrap().is_complete());

    for save in ["save", "backup", "repaired"].map(path) {
        let message = assert_refused(&save, &named("desert", 1).snapshot());
        assert!(message.contains("valley") && message.contains("desert"), "{message}");
        assert_refused(&save, &baked(1).snapshot());
        for read_only in [true, false] {
            let patched = named("valley", 2).snapshot();
            let db = Options::new().read_only(read_only).open_over(&save, &patched).unwrap();
            assert_eq!(db.clashes().unwrap(), [kit::chunk_at("terrain", [0; 3])]);
        }
    }
}

#[test]
fn a_save_takes_a_name_that_its_map_gains_and_a_mod_only_when_told_to() {
    let folder = tempfile::tempdir().unwrap();
    let (save, map) = (folder.path().join("save"), named("valley", 1).snapshot());
    let modded = Database::open_over(folder.path().join("mod"), &map).unwrap().snapshot();
    Database::open_over(&save, &baked(1).snapshot()).unwrap();
    for base in [&map, &modded, &map] {
        assert_eq!(Database::open_over(&save, base).unwrap_err().kind(), ErrorKind::WrongBase);
        accept(&save, base).unwrap();
    }
    assert_refused(&save, &baked(1).snapshot());
}

#[test]
fn the_name_is_in_every_copy() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let path = |name: &str| folder.path().join(name);
    let map = named("valley", 1);
    assert_eq!(map.name_map("").unwrap_err().kind(), ErrorKind::InvalidUse);
    map.snapshot().save_as(path("single"), &Selection::everything()).unwrap();
    Database::open(path("single")).unwrap().compact().unwrap();
    map.backup(&bucket).unwrap();
    let server = Database::open_over(path("server"), &bucket).unwrap();
    kit::put_all(&server, &server.layer("terrain").unwrap(), [([0; 3], kit::noise(1, 300_000))]);
    server.snapshot().flatten(path("flat")).unwrap();
    server.publish().and_then(|_| bucket.restore(path("restored"))).unwrap();
    Database::open(path("restored")).unwrap().seal().unwrap();
    kit::write_files(&path("headless"), &kit::files(&path("restored")));
    std::fs::remove_file(&kit::region_files(&path("headless"), "head")[0]).unwrap();
    assert!(!regionstore::repair(path("headless"), path("repaired")).unwrap().is_complete());

    assert_eq!(Database::open_read_only(&bucket).unwrap().snapshot().map_name(), Some("valley"));
    for name in ["single", "flat", "restored", "repaired"] {
        let copy = Database::open_read_only(path(name)).unwrap().snapshot();
        assert_eq!(copy.map_name(), Some("valley"), "{name}");
    }
}

#[test]
fn an_unnamed_base_with_nothing_in_common_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open_over(folder.path(), &baked(1).snapshot()).unwrap();
    kit::put_all(&db, &db.layer("terrain").unwrap(), [([-5; 3], "a hut outside the map")]);
    db.compact().and_then(|()| db.close()).unwrap();
    assert!(assert_refused(folder.path(), &baked(2).snapshot()).contains("nothing in common"));

    // Each patch is held against the one before, so in the end none of the first map need be left.
    let patched = |rows: i32| {
        let db = baked(1);
        let chunks = kit::square(20).filter(|at| at[0] < rows).map(|at| (at, "patched"));
        kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
        db.snapshot()
    };
    assert_refused(folder.path(), &patched(20));
    for rows in [12, 20] {
        accept(folder.path(), &patched(rows)).unwrap();
    }
}

#[test]
fn a_save_of_format_2_refuses_a_stranger_and_then_gets_to_know_its_map() {
    let folder = tempfile::tempdir().unwrap();
    kit::write_files(folder.path(), &kit::files(&kit::frozen(2).join("overlay")));
    let stranger = Database::in_memory().unwrap();
    kit::put_all(&stranger, &stranger.layer("stars").unwrap(), [([0; 3], "a sun")]);
    let read = |base: &Database| {
        let options = Options::new().accept_patched_base(true).read_only(true);
        options.open_over(folder.path(), &base.snapshot()).map(drop).map_err(|error| error.kind())
    };
    assert_eq!(read(&stranger), Err(ErrorKind::WrongBase));
    // It knows too little of its map to rule this one out.
    assert_eq!(read(&baked(1)), Ok(()));

    let map = Database::open_read_only(crate::frozen::overlay::base_path()).unwrap();
    Database::open_over(folder.path(), &map.snapshot()).unwrap();
    assert_refused(folder.path(), &baked(1).snapshot());
}
