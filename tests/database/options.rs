//! A setting is honoured, or opening refuses it.

use std::time::Duration;

use regionstore::retention::Retention;
use regionstore::{Database, ErrorKind, Options, Place};

use crate::kit;

fn assert_refused(opened: regionstore::Result<Database>, setting: &str) {
    let error = opened.unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidUse && error.cause().contains(setting), "{error}");
}

#[test]
fn a_single_file_refuses_to_promise_checkpoints_but_its_readers_take_the_same_options() {
    let folder = tempfile::tempdir().unwrap();
    let (path, base) = (folder.path().join("world"), Database::in_memory().unwrap().snapshot());
    let hourly = Options::new().checkpoint_every(Duration::from_secs(3600));
    let single = hourly.clone().single_file(true);
    for opened in [single.open(&path), single.open_over(&path, &base), single.open(Place::Memory)] {
        assert_refused(opened, "checkpoint_every");
    }
    assert!(kit::files(folder.path()).is_empty());

    Database::open_file(&path).unwrap().close().unwrap();
    assert_refused(hourly.open(&path), "checkpoint_every");
    hourly.open(Place::Range(path.clone(), 0..u64::MAX)).unwrap();
    hourly.read_only(true).open(&path).unwrap();
}

#[test]
fn what_cannot_be_had_is_refused_before_anything_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let (path, new) = (folder.path().join("world"), Options::new);
    assert_refused(new().retention(Retention::new().daily(7)).open(&path), "checkpoint_every");
    assert_refused(new().region_bytes(1000).open(&path), "region_bytes");
    assert_refused(new().region_bytes(1 << 30).open(&path), "region_bytes");
    assert_refused(new().read_only(true).open(Place::Memory), "read_only");
    assert_refused(new().create(false).open(Place::Memory), "create");
    assert_refused(Database::open_file(folder.path()), "single file");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);

    Database::open(&path).unwrap().close().unwrap();
    Database::open_file(&path).expect("a database that is there opens as what it is");
}
