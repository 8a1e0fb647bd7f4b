//! Sealing, and the files that a folder keeps.

use std::sync::mpsc;

use regionstore::{Bounds, Database, ErrorKind, Layer, Options, Progress, Prune, Selection};

use crate::kit;

fn fill(db: &Database, layer: &Layer, round: u64) {
    kit::put_all(
        db,
        layer,
        kit::square(20)
            .map(|[x, y, z]| ([x + 54, y, z], kit::noise(round << 16 | (x * 20 + z) as u64, 1500))),
    );
}

/// Two regions' worth, for [`kit::short_regions`]: x from 54 to 63, and from 64 to 73.
fn fill_two_regions(db: &Database, layer: &Layer, round: u64) {
    let chunk =
        |[x, y, z]: [i32; 3]| ([x + 54, y, z], kit::noise(round << 16 | (x * 20 + z) as u64, 4500));
    for half in [0..10, 10..20] {
        kit::put_all(db, layer, kit::square(20).filter(|at| half.contains(&at[0])).map(chunk));
        db.seal().unwrap();
    }
}

#[test]
fn endless_rewriting_keeps_the_folder_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().seal_after(200_000).open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    (0..40).for_each(|round| fill(&db, &layer, round));
    db.close().unwrap();
    // Each commit is the whole world, and several may come while one is sealed.
    assert!(kit::disk_bytes(folder.path()) < 10 * 600_000, "{}", kit::disk_bytes(folder.path()));
}

#[test]
fn sealing_rewrites_only_what_has_changed_and_keeps_the_cache_warm() {
    let folder = tempfile::tempdir().unwrap();
    let db = kit::short_regions().open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    fill_two_regions(&db, &layer, 0);
    layer.preload(Bounds::ALL).unwrap();
    let before = kit::region_files(folder.path(), "sealed");
    kit::put_all(&db, &layer, [([54, 0, 0], b"changed")]);
    db.seal().unwrap();
    let after = kit::region_files(folder.path(), "sealed");
    assert_eq!((after.len(), after.iter().filter(|path| before.contains(path)).count()), (2, 1));
    layer.preload(Bounds::ALL).unwrap();
    assert_eq!((db.stats().cache_misses, db.stats().cache_entries), (401, 400));
}

#[test]
fn a_snapshot_holds_its_files_until_it_is_let_go() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let sealed_after = |round| {
        fill(&db, &layer, round);
        db.seal().map(|()| kit::region_files(folder.path(), "sealed").len()).unwrap()
    };
    assert_eq!(sealed_after(0), 1);
    let snapshot = db.snapshot();
    // It holds its head, and so the regions that this had before and after sealing.
    assert_eq!([1, 2, 3].map(sealed_after), [2, 3, 3]);
    assert_eq!(
        *snapshot.layer("terrain").unwrap().get([54, 0, 0]).unwrap().unwrap(),
        kit::noise(0, 1500)
    );
    // No commit is needed for that.
    drop(snapshot);
    kit::eventually("the snapshot's files go", || kit::region_files(folder.path(), "").len() == 2);
}

#[test]
fn a_diff_opens_no_region_that_both_sides_share() {
    let folder = tempfile::tempdir().unwrap();
    let db = kit::short_regions().open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    fill_two_regions(&db, &layer, 0);
    let reader = Database::open_read_only(folder.path()).unwrap();
    let drawn = reader.snapshot();
    kit::put_all(&db, &layer, [([55, 0, 0], b"y")]);
    db.seal().and_then(|()| reader.refresh()).unwrap();
    assert_eq!(drawn.diff(&reader.snapshot(), &Selection::everything()).unwrap().count(), 1);
    assert_eq!(reader.stats().open_regions, 2, "the old and the new one of the west");
}

#[test]
fn pruning_and_dropping_give_the_space_back() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layers = ["terrain", "entities"].map(|name| db.layer(name).unwrap());
    layers.iter().for_each(|layer| fill(&db, layer, 0));
    db.seal().and_then(|()| db.drop_layer("entities")).unwrap();
    kit::eventually("the layer's space", || kit::disk_bytes(folder.path()) < 700_000);
    let prune = Prune::new()
        .outside(Bounds::new([54, 0, 0], [58, 0, 19]))
        .matching(|entry| entry.position()[2] > 0);
    assert_eq!(db.prune(&layers[0], &prune).unwrap(), 15 * 19);
    kit::eventually("the pruned space", || kit::disk_bytes(folder.path()) < 250_000);
}

#[test]
fn cancelling_or_closing_stops_a_rewrite_and_leaves_nothing() {
    for closes in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let db = Options::new().auto_seal(false).open(folder.path()).unwrap();
        fill(&db, &db.layer("terrain").unwrap(), 0);
        let (before, (sender, started)) =
            (kit::files(folder.path()).into_keys().collect::<Vec<_>>(), mpsc::channel());
        let (stopping, watched) = (Progress::new(), db.clone());
        let progress = stopping.clone().on_update(move |done, total| {
            sender.send((done, total)).unwrap();
            // A write goes through while the rewrite stands still here, until closing begins.
            if closes {
                kit::eventually("closing", || watched.write().is_err())
            } else {
                stopping.cancel()
            }
        });
        std::thread::scope(|scope| {
            let sealing = scope.spawn(|| db.with_progress(&progress).seal());
            assert!(matches!(started.recv().unwrap(), (1..400, 400)));
            if closes {
                db.clone().close().unwrap();
            }
            assert_eq!(
                sealing.join().unwrap().unwrap_err().kind(),
                if closes { ErrorKind::Closed } else { ErrorKind::Cancelled }
            );
        });
        assert_eq!(kit::files(folder.path()).into_keys().collect::<Vec<_>>(), before);
    }
}

#[test]
fn a_missing_or_swapped_region_is_named_damage_in_its_area_only() {
    for swapped in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let db = kit::short_regions().open(folder.path()).unwrap();
        fill_two_regions(&db, &db.layer("terrain").unwrap(), 0);
        db.close().unwrap();
        let [west, east] =
            [0, 399].map(|seed| kit::file_with(folder.path(), &kit::noise(seed, 4500)));
        if swapped { std::fs::copy(&west, &east).map(drop) } else { std::fs::remove_file(&east) }
            .unwrap();

        let db = Options::new().seal_after(1000).open(folder.path()).unwrap();
        let layer = db.layer("terrain").unwrap();
        assert!(layer.contains([63, 0, 0]).unwrap());
        let error = layer.get([70, 0, 0]).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Damaged, Some(&*east)));
        let bounds = db.verify().unwrap().damage[0].bounds.unwrap();
        assert!(
            bounds.contains([64, 0, 0])
                && bounds.contains([73, 0, 19])
                && !bounds.contains([63, 0, 0])
        );

        // Sealing goes on around it, and says so.
        fill(&db, &layer, 1);
        let mut failure = None;
        kit::eventually("the failure", || {
            db.flush().map_err(|error| failure = Some(error)).is_err()
        });
        assert_eq!(failure.unwrap().path(), Some(&*east));
        assert!(db.stats().rewrites > 0);
        assert_eq!(layer.get([64, 0, 0]).unwrap().unwrap().len(), 1500);
    }
}

#[test]
fn a_rewrite_whose_file_is_deleted_under_it_fails() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open_file(folder.path().join("world")).unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(&db, &layer, [([0; 3], b"old")]);
    let unfinished = folder.path().join("world.regionstore-tmp");
    let cleaner =
        regionstore::Progress::new().on_update(move |_, _| drop(std::fs::remove_file(&unfinished)));
    assert_eq!(
        db.with_progress(&cleaner).compact().unwrap_err().kind(),
        regionstore::ErrorKind::Io
    );
    kit::put_all(&db, &layer, [([0; 3], b"new")]);
    db.close().unwrap();
    let db = Database::open(folder.path().join("world")).unwrap();
    assert_eq!(*db.layer("terrain").unwrap().get([0; 3]).unwrap().unwrap(), *b"new");
}

#[test]
fn a_program_that_only_opens_to_save_keeps_the_folder_bounded() {
    for way in ["commit", "submit", "wait", "flush"] {
        let folder = tempfile::tempdir().unwrap();
        for round in 0..40 {
            let db = Options::new().seal_after(100_000).open(folder.path()).unwrap();
            let (layer, chunk) = (db.layer("terrain").unwrap(), kit::noise(round, 100_000));
            if way == "commit" {
                kit::put_all(&db, &layer, [([0; 3], chunk)]);
            } else {
                let mut batch = regionstore::Batch::new();
                batch.put(&layer, [0; 3], chunk).unwrap();
                let receipt = kit::submit(&db, batch).unwrap();
                if way == "wait" {
                    kit::eventually("its commit", || {
                        receipt.state() == regionstore::SaveState::Saved
                    });
                }
            }
            if way == "flush" {
                db.flush().unwrap();
            }
            db.close().unwrap();
            assert!(kit::disk_bytes(folder.path()) < 1_000_000, "{way}, round {round}");
        }
    }
}
