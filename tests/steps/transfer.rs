//! Importing and exporting `.swb` files.

use std::fs;

use regionstore::steps::swb::{self, Error, Reader};
use regionstore::steps::{Answer, Area, Reason, StepCache};
use regionstore::{Database, ErrorKind, Progress, Stamp};
use xxhash_rust::xxh3::xxh3_64;

use crate::files::{assemble, crowded_chunk, strata_body, uniform_body};
use crate::support::{Level, corpus, corpus_digests, corpus_queries, flat};

fn import(db: &Database, file: &mut Reader) -> u64 {
    swb::import(file, db, "steps", &Progress::new(), |damage| panic!("{damage}")).unwrap()
}

fn export(db: &Database) -> (Reader, Vec<Error>) {
    let (folder, mut skipped) = (tempfile::tempdir().unwrap(), Vec::new());
    let path = folder.path().join("out.swb");
    let count =
        swb::export(db, "steps", &path, &Progress::new(), |error| skipped.push(error)).unwrap();
    let file = Reader::from_bytes(fs::read(path).unwrap()).unwrap();
    assert_eq!(file.positions().len() as u64, count);
    (file, skipped)
}

#[test]
fn corpus_comes_back_with_its_header_and_bodies() {
    let (Some(full), Some(empty)) = (corpus("edge-cases.swb"), corpus("empty.swb")) else { return };
    for (path, digests) in [(full, corpus_digests()), (empty, Vec::new())] {
        let (db, mut original) = (Database::in_memory().unwrap(), Reader::open(path).unwrap());
        assert_eq!(import(&db, &mut original), digests.len() as u64);
        db.compact().unwrap();
        let (mut exported, skipped) = export(&db);
        assert!(skipped.is_empty());
        assert_eq!(exported.header(), original.header());
        assert!(exported.positions().eq(original.positions()));
        for ([x, y], len, digest) in digests {
            let body = exported.body(x, y).unwrap().unwrap();
            assert_eq!((body.len(), xxh3_64(&body)), (len, digest), "chunk {x}, {y}");
        }
    }
}

#[test]
fn corpus_queries_are_answered_and_counted_by_the_cache() {
    let Some(path) = corpus("edge-cases.swb") else { return };
    let (db, mut file) = (Database::in_memory().unwrap(), Reader::open(path).unwrap());
    import(&db, &mut file);
    for memory in [0, 1 << 20] {
        let cache = StepCache::open(&db, "steps", swb::AREA, file.header().fingerprint());
        let mut cache = cache.unwrap().with_memory(memory);
        for ([x, y, z], expected) in corpus_queries() {
            assert_eq!(cache.query(x, y, z), expected, "{x}, {y}, {z}");
        }
        let stats = cache.stats();
        let reasons = [Reason::OffMap, Reason::NoChunk, Reason::NoStratum, Reason::HeightMismatch];
        assert_eq!(reasons.map(|reason| stats.fall_throughs(reason)), [28, 61, 311, 397]);
        assert_eq!(stats.hits() + stats.misses(), 3000 - 28);
        assert_eq!(stats.evictions() + stats.resident_chunks() as u64, stats.misses() - 61);
    }
}

#[test]
fn bodies_that_the_original_would_not_write_come_back_unchanged() {
    let stratum = [&[1, 5, 0xFF, 0][..], &[5; 16]].concat();
    let mut all_zero_residuals =
        [&[3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0][..], &[0; 1024]].concat();
    all_zero_residuals[20] = 1;
    let constant_but_full = [&[4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0][..], &[0; 768]].concat();
    let bodies = [
        strata_body(0, &[0, 0], &stratum),
        strata_body(1, &[20, 0], &stratum.repeat(2)),
        strata_body(2, &[0], &[&stratum[..], &[7; 70_000]].concat()),
        all_zero_residuals,
        constant_but_full,
    ];
    let db = Database::in_memory().unwrap();
    import(&db, &mut Reader::from_bytes(assemble(&bodies)).unwrap());
    let mut exported = export(&db).0;
    for (x, body) in (0..).zip(bodies) {
        assert_eq!(exported.body(x, 0).unwrap(), Some(body), "chunk {x}");
    }
    let mut cache = StepCache::open(&db, "steps", swb::AREA, 77).unwrap();
    assert!(
        matches!(cache.query(1, 0, 5), Answer::Stratum(steps) if steps.walk_heights() == [5; 8])
    );
}

#[test]
fn import_names_and_skips_a_damaged_chunk() {
    let mut bodies = [uniform_body(1, 2, 3), uniform_body(4, 5, 6), uniform_body(7, 8, 9)];
    bodies[1][8] = 7;
    let (db, mut damage) = (Database::in_memory().unwrap(), Vec::new());
    let mut file = Reader::from_bytes(assemble(&bodies)).unwrap();
    assert_eq!(
        swb::import(&mut file, &db, "steps", &Progress::new(), |error| damage.push(error)).unwrap(),
        2
    );
    assert!(matches!(damage[..], [Error::DamagedChunk { position: [4, 0, 5], .. }]));
    assert_eq!(*db.layer("steps").unwrap().get([7, 0, 8]).unwrap().unwrap(), flat(9).encode());
}

#[test]
fn cancelled_import_adds_nothing() {
    let db = Database::in_memory().unwrap();
    let progress = Progress::new();
    let canceller = progress.clone();
    let progress = progress.on_update(move |_, _| canceller.cancel());
    let mut file = Reader::from_bytes(assemble(&[uniform_body(1, 2, 3)])).unwrap();
    let error = swb::import(&mut file, &db, "steps", &progress, drop).unwrap_err();
    assert!(matches!(error, Error::Database(error) if error.kind() == ErrorKind::Cancelled));
    assert_eq!(db.layer("steps").unwrap().count().unwrap(), 0);
}

#[test]
fn another_map_is_not_mixed_into_a_layer() {
    let db = Database::in_memory().unwrap();
    let mut bytes = assemble(&[uniform_body(1, 2, 3)]);
    import(&db, &mut Reader::from_bytes(bytes.clone()).unwrap());
    bytes[8] = 4;
    let mut other = Reader::from_bytes(bytes).unwrap();
    let error = swb::import(&mut other, &db, "steps", &Progress::new(), drop).unwrap_err();
    assert!(matches!(error, Error::OtherMap { held: 3, given: 4, .. }));
    assert_eq!(swb::import(&mut other, &db, "other", &Progress::new(), drop).unwrap(), 1);
}

#[test]
fn export_refuses_by_position_what_the_format_cannot_hold() {
    let db = Database::in_memory().unwrap();
    import(&db, &mut Reader::from_bytes(assemble(&[uniform_body(1, 2, 3)])).unwrap());
    let (layer, mut tx) = (db.layer("steps").unwrap(), db.write().unwrap());
    let unfit = [
        ([-1, 0, 0], 1, flat(0).encode()),
        ([0, 0, 65536], 1, flat(0).encode()),
        ([0, 1, 0], 1, flat(0).encode()),
        ([3, 0, 0], 1, crowded_chunk().encode()),
        ([4, 0, 0], 1, b"text".to_vec()),
        ([5, 0, 0], 2, flat(0).encode()),
    ];
    for (position, version, bytes) in &unfit {
        tx.put_stamped(&layer, *position, bytes, Stamp::new().with_version(*version)).unwrap();
    }
    tx.commit().unwrap();

    let (file, skipped) = export(&db);
    assert!(file.positions().eq([[1, 2]]));
    let position = |error| {
        if let Error::Refused { position, .. } = error { position } else { panic!("{error}") }
    };
    let mut refused: Vec<_> = skipped.into_iter().map(position).collect();
    refused.sort();
    assert_eq!(refused, unfit.map(|chunk| chunk.0));
}

#[test]
fn map_baked_anew_is_exported_under_its_own_header() {
    let db = Database::in_memory().unwrap();
    let error = swb::set_map_id(&db, "steps", 5).unwrap_err();
    assert!(matches!(error, Error::Database(error) if error.kind() == ErrorKind::NotFound));
    import(&db, &mut Reader::from_bytes(assemble(&[uniform_body(1, 2, 3)])).unwrap());
    let cache = StepCache::open(&db, "steps", Area::cell(0, 0), 78).unwrap();
    cache.bake(Area::ALL, &Level::new(4), &Progress::new()).unwrap();
    assert_eq!(export(&db).0.header().map_id(), 0);
    swb::set_map_id(&db, "steps", 5).unwrap();

    let mut file = export(&db).0;
    assert_eq!((file.header().map_id(), file.header().fingerprint()), (5, 78));
    assert!(file.header().bake_time().abs_diff(Stamp::new().time()) < 3_600_000);
    assert!(file.positions().eq([[0, 0]]));
    assert_eq!(file.chunk(0, 0).unwrap(), Some(flat(4)));
}
