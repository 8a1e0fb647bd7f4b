//! Reads and the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use regionstore::{
    Address, Bounds, Cached, Chunk, Database, Decoder, ErrorKind, LayerOptions, Options, Stamp,
};

use crate::kit;

#[test]
fn handles_can_go_anywhere() {
    fn is_free<T: Send + Sync + 'static>() {}
    is_free::<(
        Database,
        regionstore::Layer,
        regionstore::Values,
        regionstore::Snapshot,
        Chunk,
        regionstore::Entry,
    )>();
    is_free::<(regionstore::Batch, regionstore::Receipt, regionstore::Error, regionstore::Progress)>(
    );
}

#[test]
fn the_cache_stays_within_its_budget_and_counts() {
    let db = Options::new().cache_bytes(100_000).open(regionstore::Place::Memory).unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(&db, &layer, (0..100).map(|x| ([x, 0, 0], kit::terrain(x as u64, 4000))));
    for x in (0..100).flat_map(|x| [x, x]) {
        layer.get([x, 0, 0]).unwrap().unwrap();
        assert!(db.stats().cache_bytes <= 100_000);
    }
    let stats = db.stats();
    assert_eq!(
        (stats.cache_hits, stats.cache_misses, stats.cache_evictions),
        (100, 100, 100 - stats.cache_entries)
    );
    assert!(stats.cache_entries > 20);

    kit::put_all(
        &db,
        &layer,
        [([0, 1, 0], kit::terrain(0, 60_000)), ([0, 2, 0], kit::terrain(0, 200_000))],
    );
    assert_eq!([1, 2].map(|y| layer.get([0, y, 0]).unwrap().unwrap().len()), [60_000, 200_000]);
    assert!(matches!(
        [1, 2].map(|y| layer.get_cached([0, y, 0]).unwrap()),
        [Cached::Hit(_), Cached::Miss]
    ));
}

#[test]
fn identical_chunks_are_stored_decoded_and_held_once() {
    let db = Database::in_memory().unwrap();
    let (layer, sky) = (db.layer("terrain").unwrap(), kit::terrain(1, 5000));
    for y in 0..4 {
        kit::put_all(&db, &layer, kit::square(10).map(|[x, _, z]| ([x, y, z], &sky)));
    }
    assert_eq!(layer.preload(Bounds::ALL).unwrap(), 400);
    assert_eq!((db.stats().cache_misses, db.stats().cache_entries), (1, 1));
    assert_eq!(
        layer.usage().unwrap().stored_size,
        layer.meta([0; 3]).unwrap().unwrap().stored_size() as u64
    );
}

#[test]
fn asking_only_the_cache_never_decodes() {
    let db = Database::in_memory().unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(
        &db,
        &layer,
        kit::square(12).map(|[x, y, z]| ([x, y, z], kit::terrain((x * 12 + z) as u64, 800))),
    );
    assert!(matches!(
        [[1, 0, 1], [1, 1, 1]].map(|position| layer.get_cached(position).unwrap()),
        [Cached::Miss, Cached::Absent]
    ));
    assert_eq!(db.stats().cache_entries, 0);
    assert_eq!(layer.preload(Bounds::new([0; 3], [7, 9, 7])).unwrap(), 64);
    assert!(matches!(
        [[7, 0, 7], [8, 0, 7]].map(|position| layer.get_cached(position).unwrap()),
        [Cached::Hit(_), Cached::Miss]
    ));

    let mut buffer = vec![1, 2, 3];
    for [x, z] in [[7, 7], [8, 7]] {
        assert!(layer.read_into([x, 0, z], &mut buffer).unwrap().is_some());
        assert_eq!(buffer, kit::terrain((x * 12 + z) as u64, 800));
    }
    assert_eq!(
        (layer.read_into([-1; 3], &mut buffer).unwrap(), buffer.len(), db.stats().cache_entries),
        (None, 0, 64)
    );
}

#[test]
fn preloading_stops_at_the_budget() {
    let db = Options::new().cache_bytes(50_000).open(regionstore::Place::Memory).unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(&db, &layer, (0..100).map(|x| ([x, 0, 0], kit::terrain(x as u64, 5000))));
    assert_eq!(layer.preload(Bounds::ALL).unwrap(), 10);
}

#[test]
fn uncompressed_chunks_are_cast_where_they_lie_and_outlive_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer_with("heights", LayerOptions::new().compressed(false)).unwrap();
    kit::put_all(
        &db,
        &layer,
        (0..20).map(|x| ([x, 0, 0], bytemuck::cast_slice(&vec![x as f32; x as usize]).to_vec())),
    );
    let chunks: Vec<Chunk> = (0..20).map(|x| layer.get([x, 0, 0]).unwrap().unwrap()).collect();
    assert_eq!(chunks[5].as_ptr(), layer.get([5, 0, 0]).unwrap().unwrap().as_ptr());
    assert_eq!(db.stats().cache_entries, 0);
    assert_eq!(chunks[5].cast::<u64>().unwrap_err().kind(), ErrorKind::InvalidUse);

    db.drop_layer("heights").and_then(|_| db.compact()).and_then(|()| db.close()).unwrap();
    for (x, chunk) in chunks.iter().enumerate() {
        assert_eq!(chunk.cast::<f32>().unwrap(), vec![x as f32; x]);
    }
}

#[test]
fn a_box_reads_only_the_index_that_it_touches() {
    let folder = tempfile::tempdir().unwrap();
    let db = kit::short_regions().open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(
        &db,
        &layer,
        [i32::MIN, -1000, 0, 1000, i32::MAX]
            .map(|c| ([c; 3], kit::noise(c as u64, kit::REGION_LEN))),
    );
    db.seal().and_then(|()| db.close()).unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    assert_eq!(layer.iter_box(Bounds::new([1; 3], [1 << 30; 3])).count(), 1);
    assert_eq!((db.stats().open_regions, kit::region_files(folder.path(), "sealed").len()), (1, 5));
    assert_eq!(
        (layer.iter_box(Bounds::ALL).count(), layer.bounds().unwrap()),
        (5, Some(Bounds::ALL))
    );
}

#[test]
fn decoded_chunks_are_shared_unless_version_or_address_matter() {
    struct Labelling(Arc<AtomicU32>);
    impl Decoder for Labelling {
        type Output = String;
        type Error = regionstore::Error;

        fn decode(&self, address: &Address, chunk: &Chunk) -> regionstore::Result<String> {
            self.0.fetch_add(1, Relaxed);
            Ok(if self.needs_address(chunk.stamp()) {
                address.to_string()
            } else {
                chunk.stamp().version().to_string()
            })
        }

        fn needs_address(&self, stamp: Stamp) -> bool {
            stamp.version() == 0
        }
    }
    let db = Database::in_memory().unwrap();
    let (layer, mut tx, calls) =
        (db.layer("l").unwrap(), db.write().unwrap(), Arc::new(AtomicU32::new(0)));
    for (x, version) in (0..).zip([0, 0, 1, 1, 2]) {
        tx.put_stamped(&layer, [x, 0, 0], b"the same bytes", Stamp::new().with_version(version))
            .unwrap();
    }
    tx.commit().unwrap();
    let decoded = layer.decoded(Labelling(calls.clone()));
    for _ in 0..2 {
        let labels: Vec<_> =
            (0..5).map(|x| decoded.get([x, 0, 0]).unwrap().unwrap().to_string()).collect();
        assert_eq!(
            labels,
            ["chunk 0,0,0 of layer \"l\"", "chunk 1,0,0 of layer \"l\"", "1", "1", "2"]
        );
        assert_eq!(calls.load(Relaxed), 4);
        db.seal().unwrap();
    }
}

#[test]
fn a_prefix_with_a_nul_matches_no_name() {
    let db = Database::in_memory().unwrap();
    let mut tx = db.write().unwrap();
    tx.put_value("a", b"").and_then(|()| tx.commit()).unwrap();
    assert_eq!(["a", "a\0", "a\0\0\0M"].map(|prefix| db.values().list(prefix).count()), [1, 0, 0]);
}

#[test]
fn lent_bytes_are_the_chunks_and_are_checked_on_every_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world");
    let db = Database::open_file(&path).unwrap();
    let bytes = |[x, _, z]: [i32; 3]| kit::noise((x * 100 + z) as u64, 256);
    for compressed in [false, true] {
        let options = LayerOptions::new().compressed(compressed);
        let layer = db.layer_with(&compressed.to_string(), options).unwrap();
        kit::put_all(&db, &layer, kit::square(20).map(|at| (at, bytes(at))));

        for at in kit::square(20) {
            assert_eq!(layer.read_with(at, <[u8]>::to_vec).unwrap(), Some(bytes(at)));
            assert_eq!(layer.read_with([at[0], 1, at[2]], <[u8]>::len).unwrap(), None);
        }
        if !compressed {
            let at = kit::square(20).next().unwrap();
            kit::spoil(&path, &bytes(at));
            assert_eq!(layer.read_with(at, <[u8]>::len).unwrap_err().kind(), ErrorKind::Damaged);
            assert_eq!(layer.get(at).unwrap_err().kind(), ErrorKind::Damaged);
        }
    }
}

#[test]
fn chunks_of_a_large_read_stay_whole_as_their_neighbours_go() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let bytes = |seed: usize| match seed % 5 {
        0 => kit::noise(seed as u64, 3000),
        1 => kit::terrain(seed as u64, 100),
        _ => kit::terrain(seed as u64, 10_001 + 37 * seed),
    };
    let positions: Vec<_> = kit::square(20).collect();
    kit::put_all(&db, &layer, positions.iter().enumerate().map(|(seed, &at)| (at, bytes(seed))));
    let mut chunks: Vec<_> = layer.get_many(&positions).unwrap().into_iter().enumerate().collect();
    drop((layer, db));
    for step in [1, 2, 7] {
        chunks.retain(|(seed, _)| seed % step == 0);
        for (seed, chunk) in &chunks {
            let chunk = chunk.as_ref().unwrap();
            assert!(**chunk == bytes(*seed) && chunk.as_ptr().addr() % 16 == 0);
        }
    }
}
