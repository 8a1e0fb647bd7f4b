//! From each earlier format to the present one. In format 1, `history` has five checkpoints, and its
//! backup the first three.

use std::path::Path;

use regionstore::{CheckpointKind, Database};

use super::{FORMATS, NAMES, copies, expected};
use crate::kit;

fn formats(folder: &Path) -> Vec<u8> {
    let heads = kit::region_files(folder, "head");
    heads.iter().map(|head| std::fs::read(head).unwrap()[8]).collect()
}

pub fn assert_has_history(format: u8, db: &Database, days: usize) {
    let checkpoints = crate::kit::checkpoints(db);
    assert_eq!(checkpoints.len(), days);
    for (day, checkpoint) in checkpoints.iter().enumerate() {
        assert_eq!(checkpoint.kind(), CheckpointKind::Named);
        let listing = kit::listing(&db.open_checkpoint(checkpoint.name()).unwrap());
        assert_eq!(listing, expected(format, &format!("history-day-{day}")));
    }
    assert_eq!(db.verify().unwrap().damage, []);
}

#[test]
fn reading_changes_nothing_and_the_first_writer_upgrades_all_but_the_regions() {
    for format in FORMATS {
        let folder = copies(format);
        for name in NAMES.into_iter().chain(["history"]) {
            let (path, before) = (folder.path().join(name), kit::files(folder.path()));
            let reader = Database::open_read_only(&path).unwrap();
            assert_eq!(kit::listing(&reader.snapshot()), expected(format, name));
            assert!(reader.verify().unwrap().is_sound());
            assert!(kit::files(folder.path()) == before);

            Database::open(&path).and_then(Database::close).unwrap();
            let head = if path.is_dir() { kit::region_files(&path, "head") } else { vec![path] };
            let head = std::fs::read(head.iter().max().unwrap()).unwrap();
            assert_eq!([head[8], head[4096 + 8]], [3, 3], "{name}");
            for (file, bytes) in kit::files(folder.path()) {
                assert!(!file.contains("sealed-") || before.get(&file) == Some(&bytes), "{file}");
            }
            for _ in 0..2 {
                assert_eq!(kit::listing(&reader.snapshot()), expected(format, name));
                assert_eq!(reader.verify().unwrap().damage, []);
                reader.refresh().unwrap();
            }
        }
    }
}

#[test]
fn an_overlay_still_knows_its_base_once_that_is_upgraded() {
    let (base, folder) = (copies(1), copies(2));
    let base = Database::open(base.path().join("single.rgn")).unwrap();
    let db = Database::open_over(folder.path().join("overlay"), &base.snapshot()).unwrap();
    assert_eq!(kit::listing(&db.snapshot()), expected(2, "overlay"));
    assert_eq!(formats(db.path()), [3]);
}

#[test]
fn a_backup_of_format_2_follows_its_world_into_the_present_format() {
    let folder = copies(2);
    let (path, to) = (folder.path().join("folder"), folder.path().join("backup"));
    let reader = Database::open_read_only(&path).unwrap();
    reader.backup(&to).unwrap();
    assert_eq!(formats(&to), [2]);

    let db = Database::open(&path).unwrap();
    kit::put_all(&db, &db.layer("new").unwrap(), [([0; 3], b"new")]);
    reader.refresh().unwrap();
    assert_eq!(reader.backup(&to).unwrap().files_copied, 1);
    assert_eq!(formats(&to), [3]);
    let backup = Database::open_read_only(&to).unwrap();
    assert_eq!(kit::listing(&backup.snapshot()), kit::listing(&db.snapshot()));
}

#[test]
fn old_checkpoints_become_cheap_beside_a_reader() {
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
    assert_eq!(formats(&path), [3]);
    assert!(kit::disk_bytes(&path) < before * 2 / 3, "{} of {before}", kit::disk_bytes(&path));
    assert_has_history(1, &db, 5);
}

#[test]
fn an_old_backup_is_continued_before_and_after_the_upgrade() {
    let folder = copies(1);
    let (path, to) = (folder.path().join("history"), folder.path().join("history-backup"));
    assert_has_history(1, &Database::open_read_only(&to).unwrap(), 3);
    for read_only in [true, false] {
        let db = regionstore::Options::new().read_only(read_only).open(&path).unwrap();
        db.backup(&to).unwrap();
        let backup = Database::open_read_only(&to).unwrap();
        assert_has_history(1, &backup, 5);
        assert_eq!(kit::listing(&backup.snapshot()), expected(1, "history"));
        assert_eq!(db.backup(&to).unwrap().bytes_copied, 0);
    }
    assert_eq!(formats(&to), [3]);
}

#[test]
fn a_backup_past_damage_in_an_old_format_keeps_the_earlier_backups_version() {
    for format in FORMATS {
        let (folder, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let path = folder.path().join("world.rgn");
        std::fs::write(&path, std::fs::read(kit::frozen(format).join("single.rgn")).unwrap())
            .unwrap();
        let db = Database::open_read_only(&path).unwrap();
        db.backup(to.path()).unwrap();
        let chunk = db.layer("heights").unwrap().iter().next().unwrap().unwrap().read();
        let bytes = chunk.unwrap().to_vec();
        drop(db);
        kit::ruin(folder.path(), &bytes);

        let backup = regionstore::Backup::from(to.path()).past_damage(true);
        let report = Database::open_read_only(&path).unwrap().backup(backup).unwrap();
        // Format 1 takes no commit, so there the earlier backup stays beside the new one.
        assert_eq!(report.set_aside.is_some(), format == 1);
        report.set_aside.into_iter().try_for_each(regionstore::keep_line).unwrap();
        let kept = Database::open_read_only(to.path()).unwrap();
        assert_eq!(kit::listing(&kept.snapshot()), expected(format, "single.rgn"));
    }
}
