//! A figure counts only if its answers were right, so the checks have to notice wrong ones.

use clap::ValueEnum;

use crate::plan::{Game, Plan};
use crate::shelf::Shelf;
use crate::stores::{LEVEL, Name, Put};
use crate::workloads::{Bench, Workload};
use crate::{label, os};

/// A flat world across four Anvil regions, whose chunks all differ.
fn world(filler: u8) -> Vec<Put> {
    let chunk = |x: i32, z: i32| [&x.to_le_bytes()[..], &[filler; 300], &z.to_le_bytes()].concat();
    (-4..4).flat_map(|x| (-4..4).map(move |z| ([x, 0, z], chunk(x, z)))).collect()
}

fn stores() -> impl Iterator<Item = Name> {
    let is_built = |&name: &Name| name != Name::Rocksdb || cfg!(feature = "rocksdb");
    Name::value_variants().iter().copied().filter(|&name| name != Name::Zstd).filter(is_built)
}

/// Builds each store from `stored`, puts it on the shelf of `expected`, and hands that to `test`.
fn mix_up(stored: Vec<Put>, expected: Vec<Put>, test: impl Fn(&Plan, &Shelf, Name)) {
    let folder = tempfile::tempdir().unwrap();
    let plans = [stored, expected].map(|chunks| Plan::new(Game::Minecraft, chunks).unwrap());
    let [from, to] = plans.each_ref().map(|plan| Shelf::new(plan, folder.path()).unwrap());
    for name in stores() {
        from.stock(name, true, false).unwrap();
        os::copy(&from.setup(name, true, 1).folder, &to.setup(name, true, 1).folder).unwrap();
        test(&plans[1], &to, name);
    }
}

fn assert_caught<T>(result: crate::Result<T>, name: Name) {
    let error = result.err().unwrap_or_else(|| panic!("{} passed", label(name)));
    assert!(error.to_string().contains("wrong answer"), "{}: {error}", label(name));
}

#[test]
fn stocking_notices_a_changed_byte_a_missing_chunk_and_one_too_many() {
    let (mut changed, mut short) = (world(1), world(1));
    changed[20].1[9] ^= 1;
    short.remove(20);
    for (stored, expected) in [(changed, world(1)), (short.clone(), world(1)), (world(1), short)] {
        mix_up(stored, expected, |_, shelf, name| {
            assert_caught(shelf.stock(name, true, false), name)
        });
    }
}

#[test]
fn timed_reads_notice_another_worlds_chunks() {
    use Workload::*;
    mix_up(world(1), world(2), |plan, shelf, name| {
        for workload in [OpenFirst, CachedRead, UncachedRead, Walk, ReadDuringSaves] {
            if workload.applies_to(name) {
                assert_caught(Bench::new(plan, shelf, LEVEL).sample(workload, name, 2), name);
            }
        }
    });
}
