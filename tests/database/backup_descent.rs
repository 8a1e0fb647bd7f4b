//! A backup replaces only a state that its database has been in.

use std::path::Path;

use regionstore::{Backup, Bucket, Database, ErrorKind, Options};

use crate::kit::{self, content};

fn play(db: &Database, moves: &[&str]) {
    for bytes in moves {
        kit::put_all(db, &db.layer("terrain").unwrap(), [([0; 3], bytes)]);
    }
}

fn content_at(path: &Path) -> kit::Content {
    content(&Database::open_read_only(path).unwrap().snapshot()).unwrap()
}

fn copy(from: &Path, to: &Path) {
    match from.is_dir() {
        true => kit::write_files(to, &kit::files(from)),
        false => drop(std::fs::copy(from, to).unwrap()),
    }
}

/// Gives the message.
#[track_caller]
fn assert_refused(db: &Database, to: &Path) -> String {
    let before = kit::files(to);
    let error = db.backup(to).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Forked, "{error}");
    assert!(kit::files(to) == before);
    error.to_string()
}

#[test]
fn an_older_or_diverged_copy_is_refused_by_a_folder_and_a_bucket() {
    for is_single in [false, true] {
        let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
        let [world, old, to] = ["world", "old", "backup"].map(|name| folder.path().join(name));
        let open = |path: &Path| Options::new().single_file(is_single).open(path).unwrap();
        play(&open(&world), &["monday"]);
        copy(&world, &old);
        let db = open(&world);
        play(&db, &["tuesday", "wednesday"]);
        db.backup(&to).and_then(|_| db.backup(&bucket)).unwrap();

        let old = open(&old);
        let message = assert_refused(&old, &to);
        assert!(message.contains("commit 3") && message.contains("commit 1"), "{message}");
        assert!(message.contains("newer"), "{message}");
        // Neither the number of its commit nor the time gives it away for long.
        for _ in 0..4 {
            assert_eq!(old.backup(&bucket).unwrap_err().kind(), ErrorKind::Forked);
            play(&old, &["elsewhere"]);
            assert!(assert_refused(&old, &to).contains("different ways"));
            old.seal().unwrap();
        }
        let in_bucket = Database::open_read_only(&bucket).unwrap().snapshot();
        assert!(content(&in_bucket).unwrap() == content(&db.snapshot()).unwrap());

        old.backup(Backup::from(&bucket).replace(true)).and_then(|_| old.backup(&bucket)).unwrap();
        assert_eq!(db.backup(&bucket).unwrap_err().kind(), ErrorKind::Forked);
    }
}

#[test]
fn a_backup_is_kept_once_it_has_been_played_on_but_not_for_being_opened() {
    let folder = tempfile::tempdir().unwrap();
    let [world, to] = ["world", "backup"].map(|name| folder.path().join(name));
    let db = Database::open(world).unwrap();
    play(&db, &["monday"]);
    db.backup(&to).unwrap();
    Database::open(&to).unwrap().compact().unwrap();
    play(&db, &["tuesday"]);
    db.backup(&to).unwrap();

    play(&Database::open(&to).unwrap(), &["in the backup"]);
    play(&db, &["wednesday", "thursday"]);
    assert_refused(&db, &to);
}

#[test]
fn the_backups_state_can_be_taken_back_and_gone_on_from() {
    let folder = tempfile::tempdir().unwrap();
    let [world, old, to] = ["world", "old", "backup"].map(|name| folder.path().join(name));
    play(&Database::open(&world).unwrap(), &["monday"]);
    copy(&world, &old);
    let db = Database::open(&world).unwrap();
    play(&db, &["tuesday"]);
    db.backup(&to).unwrap();

    Database::open_read_only(&to).unwrap().backup(&old).unwrap();
    assert!(content_at(&old) == content_at(&world));
    let db = Database::open(&old).unwrap();
    play(&db, &["wednesday"]);
    db.backup(&to).unwrap();
}

#[test]
fn a_backup_is_continued_after_many_openings_and_rewrites() {
    for is_single in [false, true] {
        let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
        let [world, to] = ["world", "backup"].map(|name| folder.path().join(name));
        let open = || Options::new().single_file(is_single).threads(1).open(&world).unwrap();
        for opening in 0..=600 {
            let db = open();
            let mut tx = db.write().unwrap();
            tx.put_value("day", opening.to_string()).and_then(|()| tx.commit_buffered()).unwrap();
            match opening % 200 {
                50 => db.seal().unwrap(),
                150 => db.compact().unwrap(),
                _ => {}
            }
            if [0, 1, 600].contains(&opening) {
                db.backup(&to).and_then(|_| db.backup(&bucket)).unwrap();
            }
        }
        assert!(content_at(&to) == content_at(&world));
    }
}

#[test]
fn a_backup_made_past_damage_takes_the_next_one_until_it_is_played_on() {
    let folder = tempfile::tempdir().unwrap();
    let [world, to] = ["world", "backup"].map(|name| folder.path().join(name));
    let (db, doomed) = (Database::open(&world).unwrap(), kit::noise(1, 3000));
    play(&db, &["monday"]);
    db.backup(&to).unwrap();
    kit::put_all(&db, &db.layer("terrain").unwrap(), [([0; 3], &doomed)]);
    db.close().unwrap();
    kit::ruin(&world, &doomed);

    let db = Database::open_read_only(&world).unwrap();
    let past_damage = || db.backup(Backup::from(&to).past_damage(true));
    past_damage().and_then(|_| past_damage()).unwrap();
    assert_eq!(content_at(&to)[&kit::chunk_at("terrain", [0; 3])].0, b"monday");
    play(&Database::open(&to).unwrap(), &["in the backup"]);
    assert_eq!(past_damage().unwrap_err().kind(), ErrorKind::Forked);
}

#[test]
fn a_newer_backup_whose_head_is_ruined_is_known_by_its_regions() {
    let folder = tempfile::tempdir().unwrap();
    let [world, old, to] = ["world", "old", "backup"].map(|name| folder.path().join(name));
    play(&Database::open(&world).unwrap(), &["monday"]);
    copy(&world, &old);
    let db = Database::open(&world).unwrap();
    kit::put_all(&db, &db.layer("terrain").unwrap(), [([0; 3], kit::noise(1, 300_000))]);
    db.seal().and_then(|()| db.backup(&to)).unwrap();
    kit::edit(&kit::region_files(&to, "head")[0], |bytes| bytes[8192..].fill(0));

    assert_refused(&Database::open(&old).unwrap(), &to);
    db.backup(&to).unwrap();
    assert!(content_at(&to) == content_at(&world));
}

#[test]
fn restoring_spares_a_folder_that_is_newer_than_the_bucket() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let [world, save] = ["world", "save"].map(|name| folder.path().join(name));
    let db = Database::open(&world).unwrap();
    play(&db, &["monday"]);
    db.backup(&bucket).and_then(|_| db.close()).unwrap();
    let server = Database::open_over(save, &bucket).unwrap();
    for published in ["tuesday", "wednesday"] {
        play(&server, &[published]);
        server.publish().and_then(|_| bucket.restore(&world)).unwrap();
        bucket.restore(&world).unwrap();
    }

    play(&Database::open(&world).unwrap(), &["at home"]);
    let before = kit::files(&world);
    for _ in 0..3 {
        assert_eq!(bucket.restore(&world).unwrap_err().kind(), ErrorKind::Forked);
        play(&server, &[&server.snapshot().commit_number().to_string()]);
        server.publish().unwrap();
    }
    assert!(kit::files(&world) == before);
    bucket.restore(Backup::from(&world).replace(true)).unwrap();
    assert!(content_at(&world) == content(&server.snapshot()).unwrap());
}

#[test]
fn what_earlier_releases_wrote_goes_by_the_same_rule() {
    let frozen = |format, name| kit::frozen(format).join(name);
    for from in [frozen(1, "folder"), frozen(1, "single.rgn"), frozen(2, "single.rgn")] {
        let folder = tempfile::tempdir().unwrap();
        let [world, to, played] = ["world", "to", "played"].map(|name| folder.path().join(name));
        let untouched = Database::open_read_only(&from).unwrap();
        untouched.backup(&to).and_then(|_| untouched.backup(&played)).unwrap();
        play(&Database::open(&played).unwrap(), &["in the backup"]);

        copy(&from, &world);
        let db = Database::open(&world).unwrap();
        play(&db, &["monday", "tuesday"]);
        db.compact().and_then(|()| db.backup(&to)).unwrap();
        assert_refused(&db, &played);
        assert_refused(&untouched, &to);
    }
}

#[test]
fn an_old_backup_of_format_1_takes_later_states_and_never_replaces_them() {
    let folder = tempfile::tempdir().unwrap();
    kit::write_files(folder.path(), &kit::files(&kit::frozen(1)));
    let [newer, older, twin] =
        ["history", "history-backup", "twin"].map(|it| folder.path().join(it));
    copy(&older, &twin);
    assert_refused(&Database::open_read_only(&older).unwrap(), &newer);
    let diverged = Database::open(&twin).unwrap();
    play(&diverged, &["elsewhere"; 40]);
    diverged.seal().unwrap();
    assert_refused(&diverged, &newer);

    let db = Database::open(&newer).unwrap();
    play(&db, &["monday"]);
    db.compact().and_then(|()| db.backup(&older)).unwrap();
}
