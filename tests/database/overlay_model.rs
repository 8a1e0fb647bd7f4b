//! Seeded runs of everything that changes an overlay, against a map.

use std::collections::BTreeSet;

use fastrand::Rng;
use regionstore::{Address, Batch, Bounds, Database, Options, Selection, Snapshot, Stamp};

use crate::kit::{self, Content, chunk_at, content};

const LAYERS: [&str; 2] = ["terrain", "things"];

fn any_address(rng: &mut Rng) -> Address {
    match rng.usize(..5) {
        0 => Address::Value(format!("players/{}", rng.u8(..12))),
        n => chunk_at(LAYERS[n / 4], [rng.i32(-7..7), 0, rng.i32(-7..7)]),
    }
}

/// Makes some puts, removals and, given the base, reverts.
fn change(db: &Database, model: &mut Content, base: Option<&Content>, rng: &mut Rng) {
    let mut tx = db.write().unwrap();
    let mut batch = (base.is_some() && rng.u8(..4) == 0).then(Batch::new);
    for _ in 0..rng.usize(1..80) {
        let (address, stamp) = (any_address(rng), Stamp::new().with_version(rng.u16(..3)));
        let bytes = (rng.u8(..3) > 0).then(|| kit::terrain(rng.u64(..), rng.usize(8..1500)));
        let reverted = base.filter(|_| batch.is_none() && rng.u8(..5) == 0);
        let seen = match &address {
            Address::Chunk { layer, position } => {
                let (layer, position) = (&db.layer(layer).unwrap(), *position);
                match (&mut batch, &bytes) {
                    _ if reverted.is_some() => tx.revert(layer, position),
                    (None, Some(bytes)) => tx.put_stamped(layer, position, bytes, stamp),
                    (None, None) => tx.remove(layer, position),
                    (Some(batch), Some(bytes)) => batch.put_stamped(layer, position, bytes, stamp),
                    (Some(batch), None) => batch.remove(layer, position),
                }
                .and_then(|()| tx.get(layer, position))
            }
            Address::Value(name) => match (&mut batch, &bytes) {
                _ if reverted.is_some() => tx.revert_value(name),
                (None, Some(bytes)) => tx.put_value_stamped(name, bytes, stamp),
                (None, None) => tx.remove_value(name),
                (Some(batch), Some(bytes)) => batch.put_value_stamped(name, bytes, stamp),
                (Some(batch), None) => batch.remove_value(name),
            }
            .and_then(|()| tx.get_value(name)),
            _ => unreachable!(),
        };
        let now =
            reverted.map_or(bytes.map(|bytes| (bytes, stamp)), |base| base.get(&address).cloned());
        if batch.is_none() {
            assert_eq!(seen.unwrap().map(|chunk| (chunk.to_vec(), chunk.stamp())), now);
        }
        match now {
            Some(now) => model.insert(address, now),
            None => model.remove(&address),
        };
    }
    if let Some(batch) = batch {
        // It waits behind the transaction, and shows all the same.
        crate::kit::submit(db, batch).unwrap();
        check_reads(db, model);
    }
    tx.commit_buffered().unwrap();
    db.flush().unwrap();
}

fn check_reads(db: &Database, model: &Content) {
    for name in LAYERS {
        let (layer, mut expected) = (db.layer(name).unwrap(), BTreeSet::new());
        for position in kit::square(14).map(|[x, y, z]| [x - 7, y, z - 7]) {
            let found = layer.get(position).unwrap().map(|chunk| (chunk.to_vec(), chunk.stamp()));
            assert_eq!(found.as_ref(), model.get(&chunk_at(name, position)), "{name} {position:?}");
            expected.extend(found.map(|_| position));
        }
        assert_eq!(layer.count().unwrap(), expected.len() as u64);
        let listed: BTreeSet<_> = layer.iter().map(|entry| entry.unwrap().position()).collect();
        assert_eq!(listed, expected);
    }
    let values = model.keys().filter(|address| address.position().is_none());
    assert_eq!(db.values().count().unwrap(), values.count() as u64);
}

fn check_diff((old, was): (&Snapshot, &Content), (new, is): (&Snapshot, &Content)) {
    let changes = old.diff(new, &Selection::everything()).unwrap();
    let mut found: Vec<_> = changes.map(|change| change.unwrap().address().clone()).collect();
    found.sort();
    let differs = |address: &&Address| was.get(address) != is.get(address);
    let expected: BTreeSet<_> = was.keys().chain(is.keys()).filter(differs).cloned().collect();
    assert_eq!(found, Vec::from_iter(expected));
}

#[test]
fn an_overlay_and_its_base_read_as_one_world() {
    for seed in 0..kit::rounds("REGIONSTORE_OVERLAY_SEEDS", 3) {
        println!("seed {seed}");
        let (mut rng, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let (mut world, mut shipped) = (Database::in_memory().unwrap(), Content::new());
        LAYERS.iter().rev().for_each(|name| drop(world.layer(name)));
        (0..8).for_each(|_| change(&world, &mut shipped, None, &mut rng));
        world.seal().unwrap();
        if seed % 3 == 1 {
            // A mod between the map and the save.
            let map = shipped.clone();
            world = Database::open_over(folder.path().join("mod"), &world.snapshot()).unwrap();
            change(&world, &mut shipped, Some(&map), &mut rng);
        }
        let (base, is_single) = (world.snapshot(), seed % 3 == 2);
        let options = Options::new().single_file(is_single).seal_after(64 << 10).threads(1);
        let open = || options.open_over(folder.path().join("save"), &base).unwrap();
        let (mut db, mut model) = (open(), shipped.clone());
        let mut kept: Vec<(Option<Snapshot>, Content)> = Vec::new();
        for step in 0..40 {
            change(&db, &mut model, Some(&shipped), &mut rng);
            let area = Bounds::around([rng.i32(-7..7), 0, rng.i32(-7..7)], 3);
            let take_area = |model: &mut Content, from: &Content| {
                let is_in =
                    |address: &Address| address.position().is_some_and(|at| area.contains(at));
                model.retain(|address, _| !is_in(address));
                model.extend(from.clone().into_iter().filter(|(address, _)| is_in(address)));
            };
            let selection = Selection::area(area);
            let earlier = (!kept.is_empty()).then(|| rng.usize(..kept.len())).map(|index| {
                let named = || db.open_checkpoint(&index.to_string()).unwrap();
                (kept[index].0.clone().unwrap_or_else(named), kept[index].1.clone())
            });
            if let Some((snapshot, was)) = &earlier {
                assert!(content(snapshot).unwrap() == *was);
                check_diff((snapshot, was), (&db.snapshot(), &model));
            }
            match (rng.u8(..8), earlier) {
                _ if step == 30 && seed == 0 => db.compact().unwrap(),
                (0 | 1, _) => db.seal().unwrap(),
                (2, _) => {
                    db.close().unwrap();
                    db = open();
                }
                (3, _) => {
                    db.revert(&selection).unwrap();
                    take_area(&mut model, &shipped);
                }
                (4, Some((snapshot, was))) => {
                    db.restore(&snapshot, &selection).unwrap();
                    take_area(&mut model, &was);
                }
                (5, _) if !is_single => {
                    db.checkpoint(kept.len().to_string()).unwrap();
                    kept.push((None, model.clone()));
                }
                _ => kept.push((Some(db.snapshot()), model.clone())),
            }
            check_reads(&db, &model);
        }
        check_diff((&base, &shipped), (&db.snapshot(), &model));
        assert!(db.verify().unwrap().is_sound() && db.clashes().unwrap().is_empty());
        db.revert(&Selection::everything()).unwrap();
        assert!(content(&db.snapshot()).unwrap() == shipped);
    }
}
