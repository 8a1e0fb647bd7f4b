//! Nothing that a database makes is more open than the database.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use regionstore::{Database, Selection};

use crate::kit;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o777
}

fn owner(path: &Path) -> [u32; 2] {
    path.metadata().map(|it| [it.uid(), it.gid()]).unwrap()
}

/// `path` and all below it.
fn tree(path: &Path) -> Vec<PathBuf> {
    let inside = fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
    inside.flat_map(|path| tree(&path)).chain([path.to_owned()]).collect()
}

fn fill_and_seal(db: &Database) {
    kit::put_all(db, &db.layer("terrain").unwrap(), [([0; 3], kit::noise(1, 300_000))]);
    db.seal().unwrap();
}

#[test]
fn all_that_comes_of_a_private_database_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for (name, mode) in [("world", 0o700), ("made before", 0o755)] {
        fs::create_dir(at(name)).unwrap();
        set_mode(&at(name), mode);
    }
    let db = Database::open(at("world")).unwrap();
    fill_and_seal(&db);
    db.backup(at("backup")).and_then(|_| db.backup(at("made before"))).unwrap();
    db.close().unwrap();
    let snapshot = Database::open_read_only(at("world")).unwrap().snapshot();
    snapshot.save_as(at("slot"), &Selection::everything()).unwrap();
    snapshot.flatten(at("flat")).unwrap();
    drop(regionstore::repair(at("world"), at("repaired")).unwrap());
    drop(regionstore::repair(at("slot"), at("repaired slot")).unwrap());
    Database::open_read_only(at("slot")).unwrap().backup(at("backup of slot")).unwrap();
    for path in tree(folder.path()).into_iter().filter(|path| path != folder.path()) {
        assert_eq!(mode(&path), if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
    }
}

#[test]
fn a_rewritten_file_keeps_its_mode_and_owner() {
    for wanted in [0o600, 0o640, 0o666] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("world");
        let db = Database::open_file(&path).unwrap();
        set_mode(&path, wanted);
        // Only root can give a file away.
        let _ = chown(&path, Some(1234), Some(5678));
        let before = owner(&path);
        fill_and_seal(&db);
        assert_eq!((mode(&path), owner(&path)), (wanted, before));
    }
}

#[test]
fn a_folder_stays_its_owners_when_root_seals_it() {
    let folder = tempfile::tempdir().unwrap();
    Database::open(folder.path()).unwrap().close().unwrap();
    let shared = |path: &Path| if path.is_dir() { 0o770 } else { 0o660 };
    for path in tree(folder.path()) {
        set_mode(&path, shared(&path));
        let _ = chown(&path, Some(1234), Some(5678));
    }
    fill_and_seal(&Database::open(folder.path()).unwrap());
    for path in tree(folder.path()) {
        assert_eq!((mode(&path), owner(&path)), (shared(&path), owner(folder.path())), "{path:?}");
    }
}

#[test]
fn a_copy_of_a_database_that_nobody_may_write_can_be_written_by_its_owner() {
    let folder = tempfile::tempdir().unwrap();
    let (path, backup) = (folder.path().join("world"), folder.path().join("backup"));
    fill_and_seal(&Database::open_file(&path).unwrap());
    set_mode(&path, 0o400);
    Database::open_read_only(&path).unwrap().backup(&backup).unwrap();
    assert!(tree(&backup).iter().all(|path| mode(path) & 0o677 == 0o600));
}
