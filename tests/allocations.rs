//! A test binary of its own, since it counts the allocations of the whole process.

use std::alloc::System;

use regionstore::{Bounds, Database};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

mod kit;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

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
    for _ in ["in the head", "sealed"] {
        layer.preload(Bounds::ALL).and_then(|_| layer.get([0; 3])).unwrap();
        let counted = Region::new(ALLOCATOR);
        assert!(kit::square(40).all(|position| layer.get(position).unwrap().is_some()));
        assert_eq!(counted.change().allocations, 0);
        db.seal().unwrap();
    }
}
