//! A test binary of its own, since counting replaces the allocator. It counts one thread alone:
//! the pool's threads allocate as they start, which on a busy machine can be at any time.

use regionstore::{Bounds, Database};

mod kit;

#[test]
fn a_cached_read_allocates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    kit::put_all(
        &db,
        &layer,
        (0..).zip(kit::square(40)).map(|(seed, position)| (position, kit::terrain(seed, 300))),
    );
    for place in ["in the head", "sealed"] {
        layer.preload(Bounds::ALL).and_then(|_| layer.get([0; 3])).unwrap();
        let counted = allocation_counter::measure(|| {
            assert!(kit::square(40).all(|position| layer.get(position).unwrap().is_some()));
        });
        assert_eq!(counted.count_total, 0, "{place}");
        db.seal().unwrap();
    }
}
