//! A figure counts only if its answers were right, so the checks have to notice wrong ones.

use std::collections::HashSet;

use clap::ValueEnum;

use crate::plan::{Game, Plan};
use crate::play::{Play, Played};
use crate::shelf::{Item, Shelf};
use crate::stores::{LEVEL, Name, Put};
use crate::workloads::{Bench, Workload};
use crate::{label, os};

/// A flat world across four Anvil regions, whose chunks all differ.
fn world(filler: u8) -> Vec<Put> {
    let chunk = |x: i32, z: i32| [&x.to_le_bytes()[..], &[filler; 300], &z.to_le_bytes()].concat();
    (-4..4).flat_map(|x| (-4..4).map(move |z| ([x, 0, z], chunk(x, z)))).collect()
}

fn stores() -> impl Iterator<Item = Name> {
    let is_built = |&name: &Name| name.missing_feature().is_none();
    Name::value_variants().iter().copied().filter(|&name| name != Name::Zstd).filter(is_built)
}

/// Builds each store from `stored`, puts it on the shelf of `expected`, and hands that to `test`.
fn mix_up(stored: Vec<Put>, expected: Vec<Put>, test: impl Fn(&Bench, Item)) {
    let folder = tempfile::tempdir().unwrap();
    let plans = [stored, expected].map(|chunks| Plan::new(Game::Minecraft, chunks).unwrap());
    let [from, to] =
        plans.each_ref().map(|plan| Bench::new(Shelf::new(plan, folder.path()).unwrap()));
    for item in stores().map(|name| Item { name, compressed: true, level: LEVEL }) {
        from.shelf.stock(item, false).unwrap();
        os::copy(&from.shelf.setup(item, 1).folder, &to.shelf.setup(item, 1).folder).unwrap();
        test(&to, item);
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
        mix_up(stored, expected, |bench, item| {
            assert_caught(bench.shelf.stock(item, false), item.name)
        });
    }
}

#[test]
fn timed_reads_notice_another_worlds_chunks() {
    use Workload::*;
    mix_up(world(1), world(2), |bench, item| {
        for workload in [OpenFirst, CachedRead, UncachedRead, Walk, ReadDuringSaves] {
            if workload.applies_to(item.name) {
                assert_caught(bench.sample(workload, item, 2), item.name);
            }
        }
    });
}

#[test]
fn play_repeats_no_payload() {
    let plan = Plan::new(Game::Minecraft, world(1)).unwrap();
    let played = Played::new(&plan, Some(vec![world(2), world(2)])).unwrap();
    let (Play::Laps(saves, _), mut seen) = (played.play.clone(), HashSet::new()) else { panic!() };
    let check = |save: &[Put]| {
        assert!(save.iter().all(|put| seen.insert(put.1.clone())));
        Ok(())
    };
    Play::Laps(saves, 3).run(check).unwrap();
    assert!(played.more_saves(true, 4, 8).into_iter().flatten().all(|put| seen.insert(put.1)));
}
