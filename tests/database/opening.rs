//! Opening: what is refused, what is left alone, and where a database can live.

use regionstore::{Database, ErrorKind, Options, Recovery, Selection};

use crate::kit;

fn kind<T>(result: regionstore::Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

fn world(path: &std::path::Path, single_file: bool) -> Database {
    let db = Options::new().single_file(single_file).open(path).unwrap();
    kit::put_all(
        &db,
        &db.layer("terrain").unwrap(),
        kit::square(4).map(|position| (position, kit::terrain(position[0] as u64, 500))),
    );
    db
}

#[test]
fn what_is_not_ours_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("notes.txt", kit::terrain(1, 20_000)), ("empty", Vec::new())] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let before = kit::files(folder.path());
        let error = Database::open_file(folder.path().join(name)).unwrap_err();
        assert_eq!(
            (error.kind(), error.path()),
            (ErrorKind::NotOurs, Some(&*folder.path().join(name)))
        );
        assert_eq!(kind(Database::open(folder.path())), Some(ErrorKind::NotOurs));
        assert_eq!(kit::files(folder.path()), before);
    }
}

#[test]
fn a_missing_database_is_not_created_unless_wanted() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("world"), folder.path().to_owned()] {
        assert_eq!(kind(Database::open_read_only(&path)), Some(ErrorKind::NotFound));
        assert_eq!(kind(Options::new().create(false).open(&path)), Some(ErrorKind::NotFound));
    }
    assert!(kit::files(folder.path()).is_empty());
}

#[test]
fn a_newer_format_is_told_from_damage() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.rgn");
    drop(world(&path, true));
    kit::edit(&path, |bytes| [8, 4096 + 8].into_iter().for_each(|version| bytes[version] = 4));
    assert_eq!(kind(Database::open(&path)), Some(ErrorKind::Newer));
    kit::edit(&path, |bytes| {
        [8, 4096 + 8]
            .into_iter()
            .for_each(|version| bytes[version..version + 4].copy_from_slice(&[1, 0, 9, 9]))
    });
    assert_eq!(kind(Database::open(&path)), Some(ErrorKind::Damaged));
}

#[test]
fn a_second_writer_is_locked_out_until_the_first_is_dropped() {
    for single_file in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let db = world(&folder.path().join("world"), single_file);
        let (path, terrain) = (db.path().to_owned(), db.layer("terrain").unwrap());
        db.compact().unwrap();
        assert_eq!(kind(Database::open(&path)), Some(ErrorKind::Locked));
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(&path, folder.path().join("link")).unwrap();
            assert_eq!(kind(Database::open(folder.path().join("link"))), Some(ErrorKind::Locked));
        }
        drop(db);
        let again = Database::open(&path).unwrap();
        assert!(terrain.contains([0; 3]).unwrap());
        assert_eq!(
            kind(again.write().unwrap().put(&terrain, [0; 3], b"x")),
            Some(ErrorKind::InvalidUse)
        );
    }
}

#[test]
fn opening_and_closing_without_a_commit_changes_no_byte() {
    for single_file in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let path = if single_file { folder.path().join("world") } else { folder.path().to_owned() };
        drop(world(&path, single_file));
        let before = kit::files(folder.path());
        let db = Database::open(&path).unwrap();
        db.write().unwrap().commit().unwrap();
        db.write().unwrap().put(&db.layer("new").unwrap(), [0; 3], b"dropped").unwrap();
        db.close().unwrap();
        assert!(kit::files(folder.path()) == before);
    }
}

#[test]
fn reading_only_creates_nothing_and_refuses_writes() {
    let folder = tempfile::tempdir().unwrap();
    world(folder.path(), false).seal().unwrap();
    for name in kit::files(folder.path()).keys().filter(|name| !name.ends_with(".rgn")) {
        std::fs::remove_file(folder.path().join(name)).unwrap();
    }
    let before = kit::files(folder.path());
    let db = Database::open_read_only(folder.path()).unwrap();
    assert_eq!(db.layer("terrain").unwrap().count().unwrap(), 16);
    assert_eq!(kind(db.layer("other")), Some(ErrorKind::NotFound));
    assert_eq!(
        [kind(db.write()), kind(db.compact()), kind(db.checkpoint("c"))],
        [Some(ErrorKind::ReadOnly); 3]
    );
    drop(db);
    assert!(kit::files(folder.path()) == before);
}

#[test]
fn a_file_opens_from_bytes_at_any_alignment_and_from_inside_a_pack() {
    struct Shifted(Vec<u8>, usize);
    impl AsRef<[u8]> for Shifted {
        fn as_ref(&self) -> &[u8] {
            &self.0[self.1..]
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let db = world(&folder.path().join("world.rgn"), true);
    kit::put_all(
        &db,
        &db.layer_with("raw", regionstore::LayerOptions::new().compressed(false)).unwrap(),
        [([0; 3], 7u128.to_ne_bytes())],
    );
    let expected = kit::content(&db.snapshot()).unwrap();
    drop(db);
    let file = std::fs::read(folder.path().join("world.rgn")).unwrap();
    for shift in [0, 1, 7, 4099] {
        let pack = [&vec![0xAA; shift][..], &file, b"the next asset"].concat();
        std::fs::write(folder.path().join("pack"), &pack).unwrap();
        let range = shift as u64..(shift + file.len()) as u64;
        let in_pack = |mapped| {
            Options::new()
                .mapped(mapped)
                .open(regionstore::Place::Range(folder.path().join("pack"), range.clone()))
        };
        for db in [in_pack(true), in_pack(false), Database::from_bytes(Shifted(pack, shift))]
            .map(Result::unwrap)
        {
            assert_eq!(kit::content(&db.snapshot()).unwrap(), expected);
            assert_eq!(
                db.layer("raw").unwrap().get([0; 3]).unwrap().unwrap().cast::<u128>().unwrap(),
                [7]
            );
            assert!(db.verify().unwrap().is_sound());
        }
        assert_eq!(
            kind(Options::new().open(regionstore::Place::Range(
                folder.path().join("pack"),
                range.start..range.end - 1
            ))),
            Some(ErrorKind::Damaged)
        );
    }
}

#[test]
fn a_sealed_region_reads_alone_but_a_head_does_not() {
    let folder = tempfile::tempdir().unwrap();
    world(folder.path(), false).seal().unwrap();
    let [sealed, head] =
        ["sealed", "head"].map(|prefix| kit::region_files(folder.path(), prefix).remove(0));
    assert_eq!(
        Database::open_read_only(&sealed).unwrap().layer("terrain").unwrap().count().unwrap(),
        16
    );
    assert_eq!(
        [kind(Database::open(&sealed)), kind(Database::open_read_only(&head))],
        [Some(ErrorKind::InvalidUse); 2]
    );
}

#[test]
fn a_deleted_head_is_damage_and_not_a_new_world() {
    let folder = tempfile::tempdir().unwrap();
    drop(world(folder.path(), false));
    std::fs::remove_file(&kit::region_files(folder.path(), "head")[0]).unwrap();
    assert_eq!(kind(Database::open(folder.path())), Some(ErrorKind::Damaged));
}

#[test]
fn rot_in_the_last_commit_is_a_reported_fallback_after_a_crash_and_damage_after_a_close() {
    let folder = tempfile::tempdir().unwrap();
    let (path, crashed) = (folder.path().join("world.rgn"), folder.path().join("crashed.rgn"));
    let (db, house) = (world(&path, true), kit::noise(1, 100));
    kit::put_all(&db, &db.layer("terrain").unwrap(), [([0; 3], &house)]);
    std::fs::copy(&path, &crashed).unwrap();
    drop(db);
    [&path, &crashed].into_iter().for_each(|path| kit::spoil(path, &house));

    let db = Database::open(&crashed).unwrap();
    assert_eq!(db.recovery(), Some(Recovery::TornCommit));
    assert_eq!(*db.layer("terrain").unwrap().get([0; 3]).unwrap().unwrap(), kit::terrain(0, 500));
    let db = Database::open(&path).unwrap();
    assert_eq!(
        (db.recovery(), kind(db.layer("terrain").unwrap().get([0; 3]))),
        (None, Some(ErrorKind::Damaged))
    );
    assert!(
        db.verify()
            .unwrap()
            .damage
            .iter()
            .any(|damage| damage.address == Some(kit::chunk_at("terrain", [0; 3])))
    );
}

#[test]
#[cfg(unix)]
fn a_reader_follows_a_copy_that_is_renamed_over_its_file_but_not_a_stranger() {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy] = ["world", "copy"].map(|name| folder.path().join(name));
    drop(world(&path, true));
    let reader = Database::open_read_only(&path).unwrap();
    let terrain = reader.layer("terrain").unwrap();
    std::fs::copy(&path, &copy).unwrap();
    for (name, follows) in [("terrain", true), ("entities", false)] {
        let db = Database::open_file(&copy).unwrap();
        kit::put_all(&db, &db.layer(name).unwrap(), [([0; 3], kit::noise(follows.into(), 50_000))]);
        db.close().unwrap();
        std::fs::rename(&copy, &path).unwrap();
        assert_eq!(reader.refresh().ok(), follows.then_some(true));
        assert_eq!(*terrain.get([0; 3]).unwrap().unwrap(), kit::noise(1, 50_000));
    }
}

#[test]
fn a_reader_follows_any_selection_but_its_handle_never_comes_to_mean_another_layer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shipped");
    let add = |db: &Database, name| kit::put_all(db, &db.layer(name).unwrap(), [([0; 3], name)]);
    let db = Database::in_memory().unwrap();
    ["terrain", "entities"].into_iter().for_each(|name| add(&db, name));
    let ship = |names: &[&str]| db.snapshot().save_as(&path, &Selection::layers(names)).unwrap();
    ship(&["entities"]);
    let reader = Database::open_read_only(&path).unwrap();
    let entities = reader.layer("entities").unwrap();
    for names in [&["terrain"][..], &["terrain", "entities"], &["terrain"]] {
        ship(names);
        reader.refresh().unwrap();
        assert_eq!(entities.contains([0; 3]).unwrap(), names.contains(&"entities"));
    }

    add(&Database::open(&path).unwrap(), "light");
    assert_eq!(kind(reader.refresh()), Some(ErrorKind::Closed));
    assert!(entities.get([0; 3]).unwrap().is_none());
}
