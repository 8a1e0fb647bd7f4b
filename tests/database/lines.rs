//! A folder that a sync tool or a copy has filled from two machines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regionstore::{Database, ErrorKind, keep_line, lines, repair};
use tempfile::TempDir;

use crate::kit::{self, Content};

type Files = BTreeMap<String, Vec<u8>>;

/// Rewrites some of a world of several regions, and gives what it then holds.
fn play(path: &Path, seed: u64, seals: bool) -> Content {
    let db = kit::short_regions().open(path).unwrap();
    let count = if seed.is_multiple_of(5) { 1000 } else { 400 };
    let chunks = (0..count).map(|x| ([x, 0, 0], kit::noise(seed << 32 | x as u64, 3000)));
    kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
    if seals {
        db.seal().unwrap();
    }
    let content = kit::content(&db.snapshot()).unwrap();
    db.close().map(|()| content).unwrap()
}

fn read(path: &Path) -> Content {
    kit::content(&Database::open_read_only(path).unwrap().snapshot()).unwrap()
}

fn regions(path: &Path) -> Files {
    let mut files = kit::files(path);
    files.retain(|name, _| name.contains(".rgn"));
    files
}

/// A world, and a copy of it on another machine.
fn two_machines() -> (TempDir, [PathBuf; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["home", "laptop"].map(|name| folder.path().join(name));
    play(&paths[0], 0, true);
    kit::write_files(&paths[1], &kit::files(&paths[0]));
    (folder, paths)
}

fn assert_is_refused(path: &Path) {
    let before = regions(path);
    let error = Database::open(path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Forked, "{error}");
    assert!(error.to_string().contains("keep_line"), "{error}");
    assert!(!Database::open_read_only(path).unwrap().verify().unwrap().is_sound());
    assert!(regions(path) == before);
}

fn assert_repair_gives_each(folder: &TempDir, path: &Path, wanted: &[Content; 2]) {
    let repaired = |(index, line): (usize, &regionstore::Line)| {
        let to = folder.path().join(format!("line {index}"));
        assert!(repair(&line.head, &to).unwrap().is_complete());
        read(&to)
    };
    let found: Vec<_> = lines(path).unwrap().iter().enumerate().map(repaired).collect();
    assert!(found.len() == 2 && wanted.iter().all(|content| found.contains(content)));
}

#[test]
fn two_lines_in_one_folder_are_named_kept_and_chosen_between() {
    let (folder, [home, laptop]) = two_machines();
    let contents = [play(&home, 1, true), play(&laptop, 2, true)];
    kit::write_files(&home, &kit::files(&laptop));
    assert_is_refused(&home);
    assert_repair_gives_each(&folder, &home, &contents);

    let other = contents.iter().find(|content| **content != read(&home)).unwrap();
    let first = read(&home);
    keep_line(&lines(&home).unwrap()[1].head).unwrap();
    assert!(read(&home) == *other);

    // Playing on deletes nothing that the other line needs.
    (3..6).for_each(|seed| drop(play(&home, seed, true)));
    let report = Database::open(&home).unwrap().verify().unwrap();
    assert!(report.is_sound() && !report.strays.is_empty());
    let aside = lines(&home).unwrap().into_iter().find(|line| line.is_set_aside).unwrap();
    keep_line(&aside.head).unwrap();
    assert!(read(&home) == first);
}

#[test]
fn a_conflicted_copy_of_the_head_is_a_line() {
    let (folder, [home, laptop]) = two_machines();
    let contents = [play(&home, 1, false), play(&laptop, 2, false)];
    let head = kit::region_files(&laptop, "head").remove(0);
    let name = format!("{} (conflicted copy).rgn", head.file_stem().unwrap().display());
    std::fs::copy(&head, home.join(&name)).unwrap();

    assert_is_refused(&home);
    assert!(Database::open(&home).unwrap_err().to_string().contains(&name));
    let report = Database::open_read_only(&home).unwrap().verify().unwrap();
    assert!(report.damage.iter().any(|damage| damage.path.ends_with(&name)));
    assert_repair_gives_each(&folder, &home, &contents);
}

#[test]
fn a_head_that_arrives_before_its_regions_deletes_nothing() {
    let (_folder, [home, laptop]) = two_machines();
    let (old, new) = (read(&home), play(&laptop, 1, true));
    let (late, early): (Files, Files) =
        kit::files(&laptop).into_iter().partition(|(name, _)| name.starts_with("regions"));
    kit::write_files(&home, &early);
    assert_is_refused(&home);
    let found = lines(&home).unwrap();
    assert!(found[0].missing_regions > 0 && found[1].missing_regions == 0);
    let older = home.with_extension("older");
    assert!(repair(&found[1].head, &older).unwrap().is_complete() && read(&older) == old);

    kit::write_files(&home, &late);
    assert!(kit::content(&Database::open(&home).unwrap().snapshot()).unwrap() == new);
}

#[test]
fn a_later_save_copied_over_an_older_one_needs_no_choice() {
    let (_folder, [home, laptop]) = two_machines();
    (1..4).for_each(|seed| drop(play(&laptop, seed, true)));
    kit::write_files(&home, &kit::files(&laptop));
    assert!(play(&home, 4, true).len() == 1000 && lines(&home).unwrap().len() == 1);
    let report = Database::open(&home).unwrap().verify().unwrap();
    assert!(report.is_sound() && report.strays.is_empty(), "{report:?}");
}

#[test]
fn repair_falls_back_to_an_older_head() {
    let (_folder, [home, laptop]) = two_machines();
    let old = play(&home, 1, false);
    kit::write_files(&laptop, &kit::files(&home));
    let held = Database::open_read_only(&laptop).unwrap();
    kit::short_regions().open(&laptop).unwrap().seal().unwrap();
    drop(held);
    let heads = kit::region_files(&laptop, "head");
    assert_eq!(heads.len(), 2);
    std::fs::remove_file(&heads[1]).unwrap();

    let to = home.with_extension("repaired");
    assert!(!repair(&laptop, &to).unwrap().is_complete());
    assert!(read(&to) == old);
}
