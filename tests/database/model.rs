//! Seeded runs of every operation against a `BTreeMap`. `REGIONSTORE_MODEL_RUNS` makes more.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;
use regionstore::{
    Address, Batch, Bounds, ChangeKind, Database, LayerOptions, Options, Position, Prune,
    Selection, Snapshot, Stamp,
};

use crate::kit::{self, Content};

const LAYERS: [&str; 3] = ["terrain", "entities", "raw"];

type Edit = (Address, Option<(Vec<u8>, Stamp)>);

struct Run<'a> {
    rng: Rng,
    folder: &'a Path,
    options: Options,
    is_folder: bool,
    db: Database,
    model: Content,
    snapshots: Vec<(Snapshot, Content)>,
    checkpoints: BTreeMap<String, Content>,
    reader: Database,
}

fn position(rng: &mut Rng) -> Position {
    let edges = [
        i32::MIN,
        i32::MIN + 63,
        i32::MIN + 64,
        -65,
        -64,
        63,
        64,
        1_431_655_871,
        1_431_655_872,
        i32::MAX,
    ];
    match rng.u8(..20) {
        0 => [0; 3].map(|_| rng.choice(edges).unwrap()),
        1..4 => [rng.i32(60..68), 0, rng.i32(-68..-60)],
        _ => [rng.i32(-5..5), rng.i32(-1..2), rng.i32(-5..5)],
    }
}

fn address(rng: &mut Rng) -> Address {
    if rng.u8(..5) > 0 {
        return kit::chunk_at(rng.choice(LAYERS).unwrap(), position(rng));
    }
    Address::Value(
        (0..rng.usize(1..5)).map(|_| rng.choice(["a", "b", "/", "é", "\u{1}"]).unwrap()).collect(),
    )
}

fn edits(rng: &mut Rng) -> Vec<Edit> {
    let count = if rng.u8(..8) == 0 { 400 } else { rng.usize(..30) };
    let edit = |rng: &mut Rng| {
        let bytes = match rng.u8(..12) {
            0..3 => return (address(rng), None),
            3 => Vec::new(),
            4 => kit::noise(rng.u64(..), rng.usize(..300)),
            5..8 => kit::terrain(rng.u64(..4), 700),
            _ => kit::terrain(rng.u64(..), rng.usize(..1500)),
        };
        let time = [0, 1_700_000_000_000 + rng.u64(..300), u64::MAX][rng.usize(..3)];
        (
            address(rng),
            Some((
                bytes,
                Stamp::new()
                    .with_time(time)
                    .with_version(rng.u16(..3))
                    .with_flags(rng.u16(..2) << 15),
            )),
        )
    };
    (0..count).map(|_| edit(rng)).collect()
}

fn apply(model: &mut Content, (address, content): &Edit) {
    match content {
        Some(content) => model.insert(address.clone(), content.clone()),
        None => model.remove(address),
    };
}

fn is_in(address: &Address, name: &str, bounds: Bounds) -> bool {
    matches!(address, Address::Chunk { layer, position } if layer == name && bounds.contains(*position))
}

fn check_diff((earlier, then): &(Snapshot, Content), (later, now): &(Snapshot, Content)) {
    assert_eq!(kit::content(earlier).unwrap(), *then);
    let changes = earlier.diff(later, &Selection::everything()).unwrap().map(Result::unwrap);
    let mut changes: Vec<_> =
        changes.map(|change| (change.address().clone(), change.kind())).collect();
    changes.sort_by(|a, b| a.0.cmp(&b.0));
    let kind = |address: &Address| match (then.get(address), now.get(address)) {
        (None, _) => Some(ChangeKind::Added),
        (_, None) => Some(ChangeKind::Removed),
        (old, new) => (old != new).then_some(ChangeKind::Modified),
    };
    let expected: BTreeMap<_, _> = then
        .keys()
        .chain(now.keys())
        .filter_map(|address| Some((address.clone(), kind(address)?)))
        .collect();
    assert_eq!(changes, expected.into_iter().collect::<Vec<_>>());
}

impl Run<'_> {
    fn layer(&self, name: &str) -> regionstore::Layer {
        self.db
            .layer_with(
                name,
                if name == "raw" {
                    LayerOptions::new().compressed(false)
                } else {
                    LayerOptions::new()
                },
            )
            .unwrap()
    }

    fn transaction(&mut self) {
        let (db, mut own) = (self.db.clone(), self.model.clone());
        let mut tx = db.write().unwrap();
        for edit in edits(&mut self.rng) {
            match &edit {
                (Address::Value(name), Some((bytes, stamp))) => {
                    tx.put_value_stamped(name, bytes, *stamp)
                }
                (Address::Value(name), None) => tx.remove_value(name),
                (Address::Chunk { layer, position }, Some((bytes, stamp))) => {
                    tx.put_stamped(&self.layer(layer), *position, bytes, *stamp)
                }
                (Address::Chunk { layer, position }, None) => {
                    tx.remove(&self.layer(layer), *position)
                }
                _ => unreachable!(),
            }
            .unwrap();
            apply(&mut own, &edit);
            let asked = if self.rng.bool() { edit.0 } else { address(&mut self.rng) };
            let found = match &asked {
                Address::Chunk { layer, position } => tx.get(&self.layer(layer), *position),
                Address::Value(name) => tx.get_value(name),
                _ => unreachable!(),
            };
            assert_eq!(
                found.unwrap().map(|chunk| (chunk.to_vec(), chunk.stamp())).as_ref(),
                own.get(&asked)
            );
        }
        match self.rng.u8(..5) {
            0 => return,
            1 => tx.commit().unwrap(),
            _ => tx.commit_buffered().unwrap(),
        }
        self.model = own;
    }

    fn batches(&mut self) {
        // An open transaction keeps the batches waiting while they are read.
        let db = self.db.clone();
        let holding = self.rng.bool().then(|| db.write().unwrap());
        for _ in 0..self.rng.usize(1..4) {
            let mut batch = Batch::new();
            for edit in edits(&mut self.rng) {
                match &edit {
                    (Address::Value(name), Some((bytes, stamp))) => {
                        batch.put_value_stamped(name, bytes, *stamp)
                    }
                    (Address::Value(name), None) => batch.remove_value(name),
                    (Address::Chunk { layer, position }, Some((bytes, stamp))) => {
                        batch.put_stamped(&self.layer(layer), *position, bytes, *stamp)
                    }
                    (Address::Chunk { layer, position }, None) => {
                        batch.remove(&self.layer(layer), *position)
                    }
                    _ => unreachable!(),
                }
                .unwrap();
                apply(&mut self.model, &edit);
            }
            crate::kit::submit(&db, batch).unwrap();
        }
        self.check_reads();
        drop(holding);
        drop(db.write().unwrap());
    }

    fn check_reads(&mut self) {
        let name = self.rng.choice(LAYERS).unwrap();
        let (layer, bounds) =
            (self.layer(name), Bounds::new(position(&mut self.rng), position(&mut self.rng)));
        let within = |bounds| {
            self.model
                .keys()
                .filter(move |address| is_in(address, name, bounds))
                .filter_map(Address::position)
        };
        let mut found: Vec<_> =
            layer.iter_box(bounds).map(|entry| entry.unwrap().position()).collect();
        found.sort();
        assert_eq!(found, within(bounds).collect::<Vec<_>>());
        assert_eq!(layer.count().unwrap(), within(Bounds::ALL).count() as u64);
        let around = within(Bounds::ALL)
            .map(|p| Bounds::new(p, p))
            .reduce(|all, one| all.including(one.min()));
        assert_eq!(layer.bounds().unwrap(), around);

        let positions: Vec<_> = (0..60).map(|_| position(&mut self.rng)).collect();
        for (&position, many) in positions.iter().zip(layer.get_many(&positions).unwrap()) {
            let expected = self.model.get(&kit::chunk_at(name, position));
            for chunk in [many, layer.get(position).unwrap()] {
                assert_eq!(chunk.map(|chunk| (chunk.to_vec(), chunk.stamp())).as_ref(), expected);
            }
            assert_eq!(layer.contains(position).unwrap(), expected.is_some());
            assert_eq!(
                layer.meta(position).unwrap().map(|meta| meta.size()),
                expected.map(|chunk| chunk.0.len())
            );
        }
        let prefix = self.rng.choice(["", "a", "ab", "é", "a/b", "\u{1}", "a\0"]).unwrap();
        let listed: Vec<_> = self
            .db
            .values()
            .list(prefix)
            .map(|entry| Address::Value(entry.unwrap().name()))
            .collect();
        let expected = self
            .model
            .keys()
            .filter(|address| matches!(address, Address::Value(name) if name.starts_with(prefix)));
        assert_eq!(listed, expected.cloned().collect::<Vec<_>>());
    }

    fn earlier(&mut self) -> Option<(Snapshot, Content)> {
        if self.rng.bool() {
            return self.rng.choice(&self.snapshots).cloned();
        }
        let (name, content) = self.rng.choice(&self.checkpoints)?;
        Some((self.db.open_checkpoint(name).unwrap(), content.clone()))
    }

    fn check_checkpoints(&self, db: &Database) {
        assert_eq!(db.list_checkpoints().count(), self.checkpoints.len());
        for (name, content) in &self.checkpoints {
            assert!(
                kit::content(&db.open_checkpoint(name).unwrap()).unwrap() == *content,
                "{name}"
            );
        }
    }

    /// Each checkpoint's version is in the story, and no two neighbours in it are the same.
    fn check_versions(&mut self) {
        let address =
            self.rng.choice(self.model.keys()).cloned().unwrap_or_else(|| address(&mut self.rng));
        let kept = self
            .db
            .list_checkpoints()
            .rev()
            .map(|listed| &self.checkpoints[listed.unwrap().name()]);
        let mut expected: Vec<_> = [&self.model]
            .into_iter()
            .chain(kept)
            .map(|content| content.get(&address).cloned())
            .collect();
        expected.dedup();
        if expected.len() > 1 {
            expected.pop_if(|oldest| oldest.is_none());
        }
        let read = |version: regionstore::KeptVersion| {
            version.read().unwrap().map(|chunk| (chunk.to_vec(), chunk.stamp()))
        };
        assert_eq!(
            self.db.versions(&address).unwrap().into_iter().map(read).collect::<Vec<_>>(),
            expected
        );
    }

    fn step(&mut self) {
        let (name, bounds) =
            (self.rng.choice(LAYERS).unwrap(), Bounds::around(position(&mut self.rng), 4));
        match self.rng.u8(..43) {
            0..14 => self.transaction(),
            14..18 => self.batches(),
            18 | 19 => {
                // With commits going on meanwhile.
                let (db, thoroughly) = (self.db.clone(), self.rng.u8(..8) == 0);
                let rewrite =
                    std::thread::spawn(move || if thoroughly { db.compact() } else { db.seal() });
                (0..4).for_each(|_| self.transaction());
                rewrite.join().unwrap().unwrap();
            }
            20 | 21 => {
                self.db.clone().close().unwrap();
                self.db = self.options.open(self.folder.join("world")).unwrap();
                assert_eq!(self.db.recovery(), None);
            }
            22..25 => {
                self.snapshots.truncate(2);
                self.snapshots.insert(0, (self.db.snapshot(), self.model.clone()));
            }
            25 | 26 | 36 | 37 if self.is_folder => {
                let name = format!("checkpoint {}", self.rng.u8(..6));
                assert_eq!(
                    self.db.drop_checkpoints([&name]).unwrap() > 0,
                    self.checkpoints.remove(&name).is_some()
                );
                if self.rng.u8(..3) > 0 {
                    self.db.checkpoint(&name).unwrap();
                    self.checkpoints.insert(name, self.model.clone());
                }
            }
            27..30 => {
                let now = (self.db.snapshot(), self.model.clone());
                let sides = [self.earlier(), self.rng.bool().then(|| self.earlier()).flatten()];
                let [old, new] = sides.map(|side| side.unwrap_or(now.clone()));
                check_diff(&old, &new);
            }
            30 => {
                let Some((snapshot, then)) =
                    self.earlier().filter(|earlier| earlier.0.find_layer(name).is_some())
                else {
                    return;
                };
                self.db.restore(&snapshot, &Selection::area(bounds).in_layers([name])).unwrap();
                self.model.retain(|address, _| !is_in(address, name, bounds));
                self.model
                    .extend(then.into_iter().filter(|(address, _)| is_in(address, name, bounds)));
            }
            31 => {
                let before = self.model.len();
                self.model.retain(|address, chunk| {
                    !(is_in(address, name, bounds)
                        && (1..1_700_000_000_100).contains(&chunk.1.time()))
                });
                let prune = Prune::new().within(bounds).older_than(1_700_000_000_100);
                assert_eq!(
                    self.db.prune(&self.layer(name), &prune).unwrap(),
                    (before - self.model.len()) as u64
                );
            }
            32 if self.rng.bool() => {
                self.db.drop_layer(name).unwrap();
                self.model.retain(|address, _| !is_in(address, name, Bounds::ALL));
            }
            33 => {
                self.db.backup(self.folder.join("backup")).unwrap();
                let backup = Database::open_read_only(self.folder.join("backup")).unwrap();
                assert_eq!(kit::content(&backup.snapshot()).unwrap(), self.model);
                assert_eq!(backup.verify().unwrap().damage, []);
                self.check_checkpoints(&backup);
            }
            34 | 35 => {
                self.reader.refresh().unwrap();
                assert_eq!(kit::content(&self.reader.snapshot()).unwrap(), self.model);
            }
            38 => (0..20).for_each(|_| self.check_versions()),
            _ => self.check_reads(),
        }
    }
}

fn run(seed: u64, is_folder: bool, mapped: bool) {
    println!("seed {seed}");
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new()
        .single_file(!is_folder)
        .mapped(mapped)
        .cache_bytes(100_000)
        .seal_after(150_000)
        .region_bytes(kit::REGION_LEN as u64)
        .open_regions(8);
    let db = options.open(folder.path().join("world")).unwrap();
    let reader = options.clone().read_only(true).open(db.path()).unwrap();
    let (model, snapshots, checkpoints) = Default::default();
    let mut run = Run {
        rng: Rng::with_seed(seed),
        folder: folder.path(),
        options,
        is_folder,
        db,
        model,
        snapshots,
        checkpoints,
        reader,
    };
    (0..120).for_each(|_| run.step());
    assert_eq!(kit::content(&run.db.snapshot()).unwrap(), run.model);
    assert_eq!(run.db.verify().unwrap().damage, []);
    run.check_checkpoints(&run.db);
    run.db.clone().close().unwrap();
    let report = regionstore::repair(run.db.path(), folder.path().join("repaired")).unwrap();
    assert!(report.is_complete(), "{report:?}");
    let repaired = Database::open(folder.path().join("repaired")).unwrap();
    assert_eq!(kit::content(&repaired.snapshot()).unwrap(), run.model);
    run.check_checkpoints(&repaired);
}

#[test]
fn a_folder_behaves_like_a_map() {
    (0..kit::rounds("REGIONSTORE_MODEL_RUNS", 4)).for_each(|seed| run(seed, true, seed % 2 == 0));
}

#[test]
fn a_single_file_behaves_like_a_map() {
    (0..kit::rounds("REGIONSTORE_MODEL_RUNS", 4))
        .for_each(|seed| run(1000 + seed, false, seed % 2 == 0));
}
