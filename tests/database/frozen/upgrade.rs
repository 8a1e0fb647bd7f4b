//! From format 1 to the present one. `history` has five checkpoints, and its backup the first three.

use std::path::Path;

use regionstore::{CheckpointKind, Database};

use super::{copies, expected};
use crate::kit;

fn formats(folder: &Path) -> Vec<u8> {
    let heads = kit::region_files(folder, "head");
    heads.iter().map(|head| std::fs::read(head).unwrap()[8]).collect()
}

pub fn assert_has_history(format: u8, db: &Database, days: usize) {
    let checkpoints = crate::kit::checkpoints(&db);
    assert_eq!(checkpoints.len(), days);
    for (day, checkpoint) in checkpoints.iter().enumerate() {
        assert_eq!(checkpoint.kind(), CheckpointKind::Named);
        let listing = kit::listing(&db.open_checkpoint(checkpoint.name()).unwrap());
        assert_eq!(listing, expected(format, &format!("history-day-{day}")));
    }
    assert_eq!(db.verify().unwrap().damage(), []);
}

#[test]
fn reading_and_committing_leave_the_format_as_it_is() {
    let folder = copies(1);
    let path = folder.path().join("history");
    let before = kit::files(&path);
    assert_has_history(1, &Database::open_read_only(&path).unwrap(), 5);
    assert!(kit::files(&path) == before);

    let db = Database::open(&path).unwrap();
    kit::put_all(&db, &db.layer("new").unwrap(), [([0; 3], b"new")]);
    db.close().unwrap();
    assert!(formats(&path).iter().all(|&format| format == 1));
}

#[test]
fn compaction_makes_old_checkpoints_cheap_beside_a_reader() {
    let folder = copies(1);
    let path = folder.path().join("history");
    let (before, reader) = (kit::disk_bytes(&path), Database::open_read_only(&path).unwrap());
    let db = Database::open(&path).unwrap();
    db.compact().unwrap();
    assert_eq!(kit::listing(&reader.snapshot()), expected(1, "history"));
    reader.refresh().unwrap();
    assert_has_history(1, &reader, 5);
    assert_eq!(crate::kit::checkpoints(&reader), crate::kit::checkpoints(&db));

    drop(reader);
    db.seal().unwrap();
    assert_eq!(formats(&path), [2]);
    assert!(kit::disk_bytes(&path) < before * 2 / 3, "{} of {before}", kit::disk_bytes(&path));
    assert_has_history(1, &db, 5);
}

#[test]
fn an_old_backup_is_continued_before_and_after_the_upgrade() {
    let folder = copies(1);
    let (db, to) = (
        Database::open(folder.path().join("history")).unwrap(),
        folder.path().join("history-backup"),
    );
    assert_has_history(1, &Database::open_read_only(&to).unwrap(), 3);
    for _ in 0..2 {
        db.backup(&to).unwrap();
        let backup = Database::open_read_only(&to).unwrap();
        assert_has_history(1, &backup, 5);
        assert_eq!(kit::listing(&backup.snapshot()), expected(1, "history"));
        assert_eq!(db.backup(&to).unwrap().bytes_copied(), 0);
        db.seal().unwrap();
    }
    assert_eq!(formats(&to), [2]);
}
