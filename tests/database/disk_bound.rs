//! What a world takes on disk, whatever its shape and whatever is done to it.

use std::path::Path;

use regionstore::{Database, LayerOptions, Options, Prune, Stamp};

use crate::kit;

fn assert_does_not_grow<T>(db: &Database, what: &str, work: impl FnOnce() -> T) {
    let before = kit::disk_blocks(db.path());
    work();
    let after = kit::disk_blocks(db.path());
    assert!(after <= before + before / 10 + (64 << 10), "{what}: from {before} to {after}");
}

fn fill(db: &Database, layer: &str, chunks: i32) {
    let chunks = (0..chunks).map(|x| ([x, 0, 0], kit::noise(x as u64, 8000)));
    kit::put_all(db, &db.layer(layer).unwrap(), chunks);
}

#[test]
fn upkeep_never_makes_a_sparse_world_or_one_of_many_layers_larger() {
    let areas = kit::rounds("REGIONSTORE_AREAS", 5000) as i32;
    for (layers, chunks) in [(1, areas), (1, 300), (60, 1), (60, 40)] {
        let folder = tempfile::tempdir().unwrap();
        let db = Options::new().auto_seal(false).open(folder.path()).unwrap();
        let mut tx = db.write().unwrap();
        for (layer, index) in (0..layers).flat_map(|layer| (0..chunks).map(move |at| (layer, at))) {
            let (layer, at) =
                (db.layer(&layer.to_string()).unwrap(), [index % 300, 0, index / 300]);
            tx.put(&layer, at.map(|c| c * 128), kit::noise(index as u64, 200)).unwrap();
        }
        tx.commit().unwrap();
        let first = Prune::new().matching(|entry| entry.position() == [0; 3]);
        assert_does_not_grow(&db, "prune", || db.prune(&db.layer("0").unwrap(), &first).unwrap());
        assert_does_not_grow(&db, "seal", || db.seal().unwrap());
        let half = Prune::new().matching(|entry| entry.position()[0] % 256 == 0);
        assert_does_not_grow(&db, "prune", || db.prune(&db.layer("0").unwrap(), &half).unwrap());
        assert_does_not_grow(&db, "compact", || db.compact().unwrap());
        assert!(kit::region_files(folder.path(), "sealed").len() <= 1 + layers / 3);
    }
}

#[test]
fn nor_one_with_checkpoints() {
    let folder = tempfile::tempdir().unwrap();
    let db = kit::short_regions().open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    for night in 0..6u64 {
        // The same bytes under a new time, other bytes, and none.
        let chunk = |x: i32| kit::noise(x as u64 + night * 1000 * (x as u64 % 2), 100 << (x % 5));
        kit::put_all(&db, &layer, (0..500 - 40 * night as i32).map(|x| ([x, 0, 0], chunk(x))));
        db.prune(&layer, &Prune::new().matching(|entry| entry.position()[0] > 450)).unwrap();
        db.checkpoint(night.to_string()).unwrap();
        match night % 3 {
            0 => assert_does_not_grow(&db, "seal", || db.seal().unwrap()),
            1 => assert_does_not_grow(&db, "compact", || db.compact().unwrap()),
            _ => {}
        }
    }
}

fn short_head(path: &Path) -> Database {
    kit::short_regions().auto_seal(true).open(path).unwrap()
}

#[test]
fn removals_give_the_space_back_by_what_they_free() {
    let folder = tempfile::tempdir().unwrap();
    let db = short_head(folder.path());
    fill(&db, "terrain", 1500);
    db.seal().unwrap();
    let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
    (10..1500).for_each(|x| tx.remove(&layer, [x, 0, 0]).unwrap());
    tx.commit().unwrap();
    kit::eventually("the space is back", || kit::disk_bytes(folder.path()) < 500_000);
}

#[test]
fn a_single_file_keeps_the_bound_by_itself_unless_told_not_to() {
    for auto_seal in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let options = Options::new().single_file(true).seal_after(100_000).auto_seal(auto_seal);
        let db = options.open(folder.path().join("world")).unwrap();
        let (layer, mut most) = (db.layer("terrain").unwrap(), 0);
        for round in 0..200 {
            kit::put_all(&db, &layer, [([round % 10, 0, 0], kit::noise(round as u64, 30_000))]);
            most = most.max(db.path().metadata().map_or(0, |file| file.len()));
        }
        db.close().unwrap();
        // Twice the live data, five times `seal_after`, a few commits.
        assert_eq!(most < 1_200_000, auto_seal, "{most}");
        assert!(*layer.get([9, 0, 0]).unwrap().unwrap() == kit::noise(199, 30_000));
    }
}

#[test]
fn files_go_once_a_reader_has_moved_on_though_nothing_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    let db = short_head(folder.path());
    fill(&db, "terrain", 100);
    let reader = Database::open_read_only(folder.path()).unwrap();
    db.seal().unwrap();
    assert_eq!(kit::region_files(folder.path(), "head").len(), 2);
    reader.refresh().unwrap();
    kit::eventually("the old head goes", || kit::region_files(folder.path(), "head").len() == 1);
}

#[test]
fn closing_gives_back_a_dropped_layer() {
    let folder = tempfile::tempdir().unwrap();
    let db = short_head(folder.path());
    fill(&db, "old", 1000);
    fill(&db, "new", 10);
    db.drop_layer("old").and_then(|_| db.close()).unwrap();
    assert!(kit::disk_bytes(folder.path()) < 500_000);
}

#[test]
fn trimming_a_cache_leaves_other_layers_files_alone() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    fill(&db, "terrain", 300);
    db.seal().unwrap();
    let terrain = kit::region_files(folder.path(), "sealed");
    let cache = db.layer_with("meshes", LayerOptions::new().cache(1).disk_cap(400_000)).unwrap();
    for x in 0..100 {
        kit::put_all(&db, &cache, [([x, 0, 0], kit::noise(x as u64, 30_000))]);
        kit::put_all(&db, &db.layer("terrain").unwrap(), [([x % 20, 0, 0], [x as u8])]);
    }
    kit::eventually("the cache is trimmed", || cache.count().unwrap() < 20);
    assert!(terrain.iter().all(|file| file.exists()));
}

#[test]
fn a_cache_drops_what_was_written_first_whatever_the_clock_said() {
    let db = Options::new().auto_seal(false).open(regionstore::Place::Memory).unwrap();
    let cache = db.layer_with("meshes", LayerOptions::new().cache(1).disk_cap(100_000)).unwrap();
    for x in 0..100 {
        let (mut tx, earlier) = (db.write().unwrap(), Stamp::new().with_time(1000 - x as u64));
        tx.put_stamped(&cache, [-x, 0, 0], kit::noise(x as u64, 2000), earlier).unwrap();
        tx.commit().and_then(|()| if x % 30 == 9 { db.seal() } else { Ok(()) }).unwrap();
    }
    let kept: Vec<bool> = (0..100).map(|x| cache.contains([-x, 0, 0]).unwrap()).collect();
    assert!(kept.is_sorted() && !kept[0] && kept[70]);
}

#[test]
fn what_compaction_would_free_is_known_to_a_tenth() {
    for (single_file, seals, keeps) in
        [(true, false, false), (false, false, false), (false, true, false), (false, false, true)]
    {
        let folder = tempfile::tempdir().unwrap();
        let db =
            kit::short_regions().single_file(single_file).open(folder.path().join("w")).unwrap();
        for round in 0..3 {
            let chunk = |x: i32| [kit::terrain(x as u64, 1500), vec![round]].concat();
            let chunks = (0..900).map(|x| ([x % 30, 0, x / 30], chunk(x)));
            kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
            if seals && round == 0 {
                db.seal().unwrap();
            }
            if keeps {
                db.checkpoint(round.to_string()).unwrap();
            }
        }
        let before = db.disk_usage().unwrap();
        db.compact().unwrap();
        let after = db.disk_usage().unwrap();
        let freed = before.bytes - after.bytes;
        assert!(before.reclaimable.abs_diff(freed) <= freed / 10, "{before:?}, {after:?}");
        assert!(after.reclaimable <= after.bytes / 10, "{after:?}");
        assert_eq!(before.history() > 0, keeps);
    }
}

#[test]
fn compaction_gives_a_small_world_no_file_that_does_not_pay() {
    for side in [1, 30, 100] {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::open(folder.path()).unwrap();
        let chunks = kit::square(side).zip(0..);
        let chunks = chunks.map(|(at, seed)| (at.map(|axis| 4 * axis), kit::noise(seed, 30)));
        kit::put_all(&db, &db.layer("edits").unwrap(), chunks);
        let content = kit::content(&db.snapshot()).unwrap();
        db.close().unwrap();
        let (before, db) = (kit::disk_bytes(folder.path()), Database::open(folder.path()).unwrap());
        db.compact().unwrap();
        assert!(kit::content(&db.snapshot()).unwrap() == content);
        db.close().unwrap();
        let after = kit::disk_bytes(folder.path());
        // The head notes the attempt, and may get one more frame of parity.
        assert!(
            after <= before + (12 << 10) && kit::region_files(folder.path(), "sealed").is_empty(),
            "from {before} to {after}"
        );
    }
}

#[test]
fn compaction_frees_garbage_and_never_enlarges() {
    for single_file in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let db =
            kit::short_regions().single_file(single_file).open(folder.path().join("w")).unwrap();
        let (layer, size) = (db.layer("terrain").unwrap(), || kit::disk_bytes(folder.path()));
        let compact = || {
            let (before, content) = (size(), kit::content(&db.snapshot()).unwrap());
            db.compact().unwrap();
            // A new head has a few blocks of bookkeeping.
            assert!(size() <= before + (12 << 10), "from {before} to {}", size());
            assert!(kit::content(&db.snapshot()).unwrap() == content);
            size()
        };
        let put = |xs: std::ops::Range<i32>| {
            kit::put_all(&db, &layer, xs.map(|x| ([x, 0, 0], kit::terrain(x as u64, 1500))))
        };
        put(0..1);
        compact();
        put(0..900);
        let (fresh, smallest) = (size(), compact());
        assert!(smallest < fresh * 9 / 10 && compact() == smallest, "{fresh}, {smallest}");

        let mut tx = db.write().unwrap();
        (0..45).for_each(|x| tx.remove(&layer, [x, 0, 0]).unwrap());
        tx.commit().unwrap();
        assert!(compact() < smallest, "garbage goes, though the rest cannot get smaller");
        fill(&db, "noise", 40);
        compact();
    }
}

#[test]
fn nor_does_it_enlarge_many_tiny_layers_with_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().auto_seal(false).open(folder.path()).unwrap();
    let mut tx = db.write().unwrap();
    for seed in 0..400 {
        tx.put(&db.layer(&format!("plot {seed}")).unwrap(), [0; 3], kit::noise(seed, 5000))
            .unwrap();
    }
    tx.commit().and_then(|()| db.checkpoint("first")).and_then(|_| db.seal_due()).unwrap();
    for _ in 0..2 {
        let before = kit::disk_bytes(folder.path());
        db.compact().unwrap();
        let after = kit::disk_bytes(folder.path());
        assert!(after <= before + (12 << 10), "from {before} to {after}");
    }
}

#[test]
fn a_chunk_without_neighbours_costs_little_more_than_one_with_them() {
    let sizes = [1, 4, 4096].map(|apart| {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::open_file(folder.path().join("w")).unwrap();
        let layer = db.layer("edits").unwrap();
        let places = || kit::square(60).map(|at| at.map(|c| c * apart)).zip(0..);
        kit::put_all(&db, &layer, places().map(|(at, seed)| (at, kit::noise(seed, 30))));
        for (at, seed) in places() {
            assert!(*layer.get(at).unwrap().unwrap() == kit::noise(seed, 30));
            assert!(!layer.contains([at[0], 1, at[2]]).unwrap());
        }
        let corner = regionstore::Bounds::new([0; 3], [2 * apart, 0, apart]);
        assert_eq!((layer.iter_box(corner).count(), layer.count().unwrap()), (6, 3600));
        kit::disk_bytes(folder.path()) / 3600
    });
    assert!(sizes.iter().all(|&size| size <= sizes[0] + 16), "{sizes:?}");
}
