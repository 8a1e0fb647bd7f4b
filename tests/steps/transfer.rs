//! Importing and exporting `.swb` files.

use std::fs;

use regionstore::interop::swb::{self, Reader};
use regionstore::interop::{self, ExportOptions, Format, ImportOptions, InteropError, Source};
use regionstore::steps::{Answer, Area, Reason, StepCache};
use regionstore::{Database, ErrorKind, Progress, Stamp};
use xxhash_rust::xxh3::xxh3_64;

use crate::files::{assemble, crowded_chunk, strata_body, uniform_body};
use crate::support::{Level, corpus, corpus_digests, corpus_queries, flat};

fn import_with(db: &Database, file: &[u8], options: ImportOptions) -> Result<u64, InteropError> {
    let path = tempfile::NamedTempFile::new().unwrap();
    fs::write(&path, file).unwrap();
    Ok(interop::import(db, &Source::open(&path)?, options)?.chunks)
}

fn import(db: &Database, file: &[u8]) -> u64 {
    import_with(db, file, ImportOptions::new()).unwrap()
}

fn export(db: &Database) -> Result<Reader, InteropError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.swb");
    let count = interop::export(db, &path, Format::Swb, ExportOptions::new())?.chunks;
    let file = Reader::from_bytes(fs::read(path).unwrap()).unwrap();
    assert_eq!(file.positions().len() as u64, count);
    Ok(file)
}

fn kind(error: InteropError) -> ErrorKind {
    if let InteropError::Database(error) = error { error.kind() } else { panic!("{error}") }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_comes_back_with_its_header_and_bodies() {
    let (full, empty) = (corpus("edge-cases.swb"), corpus("empty.swb"));
    for (path, digests) in [(full, corpus_digests()), (empty, Vec::new())] {
        let (db, original) = (Database::in_memory().unwrap(), Reader::open(&path).unwrap());
        assert_eq!(import(&db, &fs::read(path).unwrap()), digests.len() as u64);
        db.compact().unwrap();
        let mut exported = export(&db).unwrap();
        assert_eq!(exported.header(), original.header());
        assert!(exported.positions().eq(original.positions()));
        for ([x, y], len, digest) in digests {
            let body = exported.body(x, y).unwrap().unwrap();
            assert_eq!((body.len(), xxh3_64(&body)), (len, digest), "chunk {x}, {y}");
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_queries_are_answered_and_counted_by_the_cache() {
    let path = corpus("edge-cases.swb");
    let (db, file) = (Database::in_memory().unwrap(), Reader::open(&path).unwrap());
    import(&db, &fs::read(path).unwrap());
    for memory in [0, 1 << 20] {
        let cache = StepCache::open(&db, "steps", swb::AREA, file.header().fingerprint);
        let mut cache = cache.unwrap().with_cache_bytes(memory);
        for ([x, y, z], expected) in corpus_queries() {
            assert_eq!(cache.query(x, y, z), expected, "{x}, {y}, {z}");
        }
        let stats = cache.stats();
        let reasons = [Reason::OffMap, Reason::NoChunk, Reason::NoStratum, Reason::HeightMismatch];
        assert_eq!(reasons.map(|reason| stats.fall_throughs(reason)), [28, 61, 311, 397]);
        assert_eq!(stats.hits + stats.misses, 3000 - 28);
        assert_eq!(stats.evictions + stats.resident_chunks as u64, stats.misses - 61);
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
    import(&db, &assemble(&bodies));
    let mut exported = export(&db).unwrap();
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
    import_with(&db, &assemble(&bodies), ImportOptions::new()).unwrap_err();
    assert_eq!(db.layer("steps").unwrap().count().unwrap(), 0);

    let options = ImportOptions::new().skip_unreadable(|error| damage.push(error));
    assert_eq!(import_with(&db, &assemble(&bodies), options).unwrap(), 2);
    assert!(matches!(damage[..], [InteropError::Damaged { position: Some([4, 0, 5]), .. }]));
    assert_eq!(*db.layer("steps").unwrap().get([7, 0, 8]).unwrap().unwrap(), flat(9).encode());
}

#[test]
fn cancelled_import_adds_nothing() {
    let db = Database::in_memory().unwrap();
    let progress = Progress::new();
    let canceller = progress.clone();
    let progress = progress.on_update(move |_, _| canceller.cancel());
    let (file, options) = (assemble(&[uniform_body(1, 2, 3)]), ImportOptions::new());
    assert_eq!(
        kind(import_with(&db.with_progress(&progress), &file, options).unwrap_err()),
        ErrorKind::Cancelled
    );
    assert_eq!(db.layer("steps").unwrap().count().unwrap(), 0);
}

#[test]
fn another_map_is_not_mixed_into_a_layer() {
    let db = Database::in_memory().unwrap();
    let mut bytes = assemble(&[uniform_body(1, 2, 3)]);
    import(&db, &bytes);
    bytes[8] = 4;
    let error = import_with(&db, &bytes, ImportOptions::new()).unwrap_err();
    assert!(matches!(error, InteropError::OtherMap { stored: 3, given: 4, .. }));
    assert_eq!(import_with(&db, &bytes, ImportOptions::new().layer("other")).unwrap(), 1);
}

#[test]
fn header_is_kept_as_documented_and_no_other_value_is_taken_for_it() {
    let (db, file) = (Database::in_memory().unwrap(), assemble(&[uniform_body(1, 2, 3)]));
    import(&db, &file);
    let kept = db.values().get("swb/steps").unwrap().unwrap();
    assert_eq!(*kept, [3, 77, 123].map(u64::to_le_bytes).concat());
    assert_eq!(kept.stamp().version(), 1);

    for (version, len, expected) in
        [(2, 24, ErrorKind::Newer), (0, 24, ErrorKind::InvalidUse), (1, 23, ErrorKind::InvalidUse)]
    {
        let mut tx = db.write().unwrap();
        tx.put_value_stamped("swb/steps", &kept[..len], Stamp::new().with_version(version))
            .unwrap();
        tx.commit().unwrap();
        assert_eq!(kind(export(&db).unwrap_err()), expected);
        assert_eq!(kind(import_with(&db, &file, ImportOptions::new()).unwrap_err()), expected);
        assert_eq!(swb::set_map_id(&db, "steps", 5).unwrap_err().kind(), expected);
    }
}

#[test]
fn export_refuses_by_position_what_the_format_cannot_hold() {
    let unfit = [
        ([-1, 0, 0], 1, flat(0).encode()),
        ([0, 0, 65536], 1, flat(0).encode()),
        ([0, 1, 0], 1, flat(0).encode()),
        ([3, 0, 0], 1, crowded_chunk().encode()),
        ([4, 0, 0], 1, b"text".to_vec()),
        ([5, 0, 0], 2, flat(0).encode()),
    ];
    for (at, version, bytes) in unfit {
        let db = Database::in_memory().unwrap();
        import(&db, &assemble(&[uniform_body(1, 2, 3)]));
        let (layer, mut tx) = (db.layer("steps").unwrap(), db.write().unwrap());
        tx.put_stamped(&layer, at, bytes, Stamp::new().with_version(version)).unwrap();
        tx.commit().unwrap();
        let error = export(&db).unwrap_err();
        assert!(matches!(error, InteropError::CannotHold { position, .. } if position == at));
    }
}

#[test]
fn map_baked_anew_is_exported_under_its_own_header() {
    let db = Database::in_memory().unwrap();
    assert_eq!(swb::set_map_id(&db, "steps", 5).unwrap_err().kind(), ErrorKind::NotFound);
    import(&db, &assemble(&[uniform_body(1, 2, 3)]));
    let cache = StepCache::open(&db, "steps", Area::cell(0, 0), 78).unwrap();
    cache.bake(Area::ALL, &Level::new(4)).unwrap();
    assert_eq!(export(&db).unwrap().header().map_id, 0);
    swb::set_map_id(&db, "steps", 5).unwrap();

    let mut file = export(&db).unwrap();
    assert_eq!((file.header().map_id, file.header().fingerprint), (5, 78));
    let unix_ms = (file.header().bake_ticks - 621_355_968_000_000_000) / 10_000;
    assert!(unix_ms.abs_diff(Stamp::new().time()) < 3_600_000);
    assert!(file.positions().eq([[0, 0]]));
    assert_eq!(file.chunk(0, 0).unwrap(), Some(flat(4)));
}

#[test]
fn an_export_overwrites_nothing_but_a_swb() {
    let folder = tempfile::tempdir().unwrap();
    let (own, out) = (folder.path().join("steps.rgn"), folder.path().join("out.swb"));
    let db = regionstore::Options::new().single_file(true).open(&own).unwrap();
    import(&db, &assemble(&[uniform_body(1, 2, 3)]));
    let run = |to| interop::export(&db, to, Format::Swb, ExportOptions::new().overwrite(true));
    let before = fs::read(&own).unwrap();
    run(&own).unwrap_err();
    assert!(fs::read(&own).unwrap() == before);
    fs::write(&out, "").unwrap();
    assert_eq!([&out, &out].map(|out| run(out).unwrap().replaced_files), [1, 1]);
}
