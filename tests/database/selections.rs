//! Which chunks and values a selection takes in.

use std::collections::BTreeSet;

use regionstore::{Address, Bounds, Database, Position, Selection};

const LAYERS: [&str; 2] = ["entities", "terrain"];

fn grid() -> impl Iterator<Item = Position> {
    let far = [[i32::MIN; 3], [i32::MAX; 3], [5000, -3, 70_000]];
    (-6..6).flat_map(|x| (-6..6).map(move |z| [x * 3, x & 1, z * 7])).chain(far)
}

/// Every position of the grid in both layers, half of them sealed, and a player.
fn fill(db: &Database) {
    for (index, name) in LAYERS.into_iter().enumerate() {
        let (layer, mut tx) = (db.layer(name).unwrap(), db.write().unwrap());
        grid().for_each(|position| tx.put(&layer, position, b"new").unwrap());
        tx.put_value("players/ada", b"a sword").and_then(|()| tx.commit()).unwrap();
        if index == 0 {
            db.seal().unwrap();
        }
    }
}

/// Compares, saves and restores `selection`, which must take in just the chunks that `wanted` does.
#[track_caller]
fn check(selection: &Selection, wanted: impl Fn(&str, Position) -> bool) {
    let (db, folder) = (Database::in_memory().unwrap(), tempfile::tempdir().unwrap());
    let empty = db.snapshot();
    fill(&db);
    let all = || LAYERS.into_iter().flat_map(|layer| grid().map(move |at| (layer, at)));
    assert!(all().all(|(layer, at)| selection.contains(layer, at) == wanted(layer, at)));
    let expected: BTreeSet<_> = all()
        .filter(|&(layer, at)| wanted(layer, at))
        .map(|(layer, at)| (layer.into(), at))
        .collect();
    let changes = |later: &Database, selection| -> Vec<(String, Position)> {
        let chunk = |address: &Address| match address {
            Address::Chunk { layer, position } => (layer.clone(), *position),
            value => panic!("{value} was not selected"),
        };
        let changes = empty.diff(&later.snapshot(), selection).unwrap();
        let mut chunks: Vec<_> = changes.map(|change| chunk(change.unwrap().address())).collect();
        chunks.sort();
        chunks
    };
    assert!(changes(&db, selection).iter().eq(&expected));

    let path = folder.path().join("part.rgn");
    match db.snapshot().save_as(&path, selection) {
        Ok(()) => {
            let saved = Database::open_read_only(path).unwrap();
            assert!(changes(&saved, &Selection::everything()).iter().eq(&expected));
        }
        Err(error) => {
            assert_eq!(error.kind(), regionstore::ErrorKind::InvalidUse);
            assert!(expected.is_empty() && !path.exists());
        }
    }

    assert_eq!(db.restore(&empty, selection).unwrap(), expected.len() as u64);
    assert!(
        all().all(|(name, at)| db.layer(name).unwrap().contains(at).unwrap() != wanted(name, at))
    );
    assert!(db.values().contains("players/ada").unwrap());
}

#[test]
fn an_area_leaves_the_values_alone() {
    let area = Bounds::around([0; 3], 9);
    check(&Selection::area(area), |_, at| area.contains(at));
    let narrowed = Selection::area(area).in_layers(LAYERS).in_layers(["terrain", "sky"]);
    check(&narrowed, |layer, at| layer == "terrain" && area.contains(at));
}

#[test]
fn boxes_that_overlap_take_in_each_chunk_once() {
    let boxes = [([0; 3], 9), ([5, 0, 5], 9), ([-15, 0, -40], 3), ([i32::MAX; 3], 1)]
        .map(|(centre, radius)| Bounds::around(centre, radius));
    check(&Selection::areas(boxes), |_, at| boxes.iter().any(|area| area.contains(at)));
    check(&Selection::areas([]), |_, _| false);
}

#[test]
fn positions_may_repeat_or_be_absent() {
    let mut rng = fastrand::Rng::with_seed(1);
    let some: Vec<_> = grid().filter(|at| at[0] == i32::MIN || rng.bool()).collect();
    let listed = some.iter().chain(&some).chain(&[[1, 1, 1]]).copied();
    check(&Selection::positions(listed), |_, at| some.contains(&at));
    check(&Selection::positions([]), |_, _| false);
}
