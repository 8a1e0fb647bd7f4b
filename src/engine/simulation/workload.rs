//! A seeded run of everything that writes, which notes what a power cut at each step may leave.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::kit::{self, Content};
use super::states::{State, Timeline, digest};
use crate::engine::storage::simulated::Simulated;
use crate::engine::storage::{Access, Storage};
use crate::{Address, Database, ErrorKind, Options, Progress, Prune, Result, Selection, Stamp};

pub const WORLD: &str = "/saves/world";
pub const BACKUP: &str = "/backups/world";
pub const SAVED: &str = "/saves/copy.rgn";
/// Longer than the tail that opening checks.
pub const LONG: usize = 2200 << 10;

type Edit = (Address, Option<(Vec<u8>, Stamp)>);

pub fn options(is_folder: bool) -> Options {
    Options::new().single_file(!is_folder).auto_seal(false).threads(1)
}

/// What a database holds; `None` if there is none.
pub fn read(disk: &Simulated, path: &str) -> Result<Option<Content>> {
    match options(true).read_only(true).open_on(disk.storage(), Path::new(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        db => kit::content(&db?.snapshot()).map(Some),
    }
}

/// Puts a real folder's files on the disk.
pub fn load(storage: &Storage, from: &Path, to: &str) {
    for (name, bytes) in kit::files(from) {
        let path = Path::new(to).join(name);
        storage.create_folders(path.parent().unwrap()).unwrap();
        storage.open(&path, Access::Create).unwrap().write_at(0, &bytes).unwrap();
    }
}

pub struct Workload {
    pub disk: Simulated,
    pub world: Timeline,
    pub backup: Timeline,
    pub saved: Timeline,
    pub db: Option<Database>,
    /// What the open database must show.
    pub model: Content,
    checkpoints: BTreeMap<String, u64>,
    rng: Rng,
    is_folder: bool,
}

impl Workload {
    pub fn new(disk: Simulated, is_folder: bool, seed: u64) -> Self {
        let [world, backup, saved] = [(); 3].map(|()| Timeline::starting_with(None));
        let (model, checkpoints) = Default::default();
        Self {
            disk,
            world,
            backup,
            saved,
            db: None,
            model,
            checkpoints,
            rng: Rng::with_seed(seed),
            is_folder,
        }
    }

    /// One that finds whatever `disk` holds, all of it durable.
    pub fn going_on(disk: Simulated, is_folder: bool, seed: u64) -> Self {
        let found = |path| Timeline::starting_with(State::read(&disk, path).unwrap_or(None));
        let [world, backup, saved] = [WORLD, BACKUP, SAVED].map(found);
        Self { world, backup, saved, ..Self::new(disk, is_folder, seed) }
    }

    /// On a folder with checkpoints and a backup that 0.1 has written.
    pub fn on_format_1(seed: u64) -> Self {
        let disk = Simulated::new(seed);
        load(&disk.storage(), &kit::frozen(1).join("history"), WORLD);
        load(&disk.storage(), &kit::frozen(1).join("history-backup"), BACKUP);
        Self::going_on(disk.copy(), true, seed)
    }

    pub fn of_seed(seed: u64) -> Self {
        match seed % 4 {
            3 => Self::on_format_1(seed),
            shape => Self::new(Simulated::new(seed), shape > 0, seed),
        }
    }

    pub fn is_folder(&self) -> bool {
        self.is_folder
    }

    pub fn state(&self) -> State {
        State { live: digest(&self.model), checkpoints: self.checkpoints.clone() }
    }

    pub fn open(&mut self) -> Result<Database> {
        if self.db.is_none() {
            if self.world.never_had_one() {
                self.world.begin(State::without_checkpoints(&Content::new()), self.disk.steps());
            }
            let storage =
                if self.rng.bool() { self.disk.mapped_storage() } else { self.disk.storage() };
            let options =
                options(self.is_folder).stepped().auto_seal(true).seal_after(6000).in_miniature();
            let db = options.open_on(storage, Path::new(WORLD))?;
            db.layer_with("terrain", kit::hilly().dense(self.rng.bool()))?;
            (self.model, self.checkpoints) =
                (kit::content(&db.snapshot())?, State::of(&db)?.checkpoints);
            self.db = Some(db);
        }
        Ok(self.db.clone().unwrap())
    }

    pub fn close(&mut self) -> Result<()> {
        self.db.take().map_or(Ok(()), Database::close)
    }

    /// Runs `work`, which is to take the database to `model` and `checkpoints` in one commit.
    fn change(
        &mut self,
        model: Content,
        checkpoints: BTreeMap<String, u64>,
        durable: bool,
        work: impl FnOnce(&Database) -> Result<()>,
    ) -> Result<()> {
        let db = self.open()?;
        self.world.begin(
            State { live: digest(&model), checkpoints: checkpoints.clone() },
            self.disk.steps(),
        );
        work(&db)?;
        (self.model, self.checkpoints) = (model, checkpoints);
        if durable {
            self.promise();
        }
        Ok(())
    }

    fn promise(&mut self) {
        self.world.promise(&self.state(), self.disk.steps());
    }

    fn edits(&mut self) -> Vec<Edit> {
        let (rng, model) = (&mut self.rng, &self.model);
        let stamp = Stamp::new().with_time(rng.u64(..));
        let edit = |_| {
            let address = kit::chunk_at(
                rng.choice(["terrain", "entities"]).unwrap(),
                [rng.i32(60..66), 0, rng.i32(0..2)],
            );
            let bytes = match (rng.u8(..20), model.get(&address)) {
                (0..4, _) => return (address, None),
                (4..7, _) => kit::terrain(0, 600),
                // A small change, or none, which a commit keeps as a patch and history as a delta.
                (7..12, Some((old, _))) if old.len() < LONG => {
                    [old, &kit::noise(rng.u64(..), rng.usize(..3))[..]].concat()
                }
                (12..16, _) => kit::hills(rng.u64(..)),
                _ => kit::terrain(rng.u64(..), rng.usize(..5000)),
            };
            (address, Some((bytes, stamp)))
        };
        let player = (Address::Value("player".into()), Some((b"inventory".to_vec(), stamp)));
        // Saved each time with another time in it, and so mostly a patch.
        let busy = [kit::terrain(1, 600), stamp.time().to_le_bytes().into()].concat();
        let busy = (kit::chunk_at("terrain", [61, 1, 0]), Some((busy, stamp)));
        (0..1 + stamp.time() % 7).map(edit).chain([player, busy]).collect()
    }

    fn edited(&self, edits: &[Edit]) -> Content {
        let mut content = self.model.clone();
        for (address, chunk) in edits {
            content.remove(address);
            content.extend(chunk.clone().map(|chunk| (address.clone(), chunk)));
        }
        content
    }

    pub fn commit(&mut self, durable: bool) -> Result<()> {
        self.open()?;
        let edits = self.edits();
        self.commit_edits(&edits, durable)
    }

    /// One that is too long for its slot to have a hash of it.
    pub fn commit_long(&mut self, durable: bool) -> Result<()> {
        self.open()?;
        let chunk = (kit::noise(self.rng.u64(..), LONG), Stamp::new().with_time(1));
        self.commit_edits(&[(kit::chunk_at("terrain", [60, 0, 0]), Some(chunk))], durable)
    }

    fn commit_edits(&mut self, edits: &[Edit], durable: bool) -> Result<()> {
        self.change(self.edited(edits), self.checkpoints.clone(), durable, |db| {
            let mut tx = db.write()?;
            for (address, chunk) in edits {
                match (address, chunk) {
                    (Address::Value(name), Some((bytes, stamp))) => {
                        tx.put_value_stamped(name, bytes, *stamp)
                    }
                    (Address::Chunk { layer, position }, Some((bytes, stamp))) => {
                        tx.put_stamped(&db.layer(layer)?, *position, bytes, *stamp)
                    }
                    (Address::Chunk { layer, position }, None) => {
                        tx.remove(&db.layer(layer)?, *position)
                    }
                    _ => unreachable!(),
                }?;
            }
            if durable { tx.commit() } else { tx.commit_buffered() }
        })
    }

    /// Two batches that share a commit.
    fn submit(&mut self, db: &Database) -> Result<()> {
        while db.is_far_behind() {
            db.step_background()?;
        }
        let both = [self.edits(), self.edits()];
        self.change(self.edited(&both.concat()), self.checkpoints.clone(), true, |db| {
            let mut saver = crate::Saver::new(db);
            for edits in &both {
                let batch = saver.batch();
                for (address, chunk) in edits {
                    match (address, chunk) {
                        (Address::Value(name), Some((bytes, stamp))) => {
                            batch.put_value_stamped(name, bytes, *stamp)
                        }
                        (Address::Chunk { layer, position }, Some((bytes, stamp))) => {
                            batch.put_stamped(&db.layer(layer)?, *position, bytes, *stamp)
                        }
                        (Address::Chunk { layer, position }, None) => {
                            batch.remove(&db.layer(layer)?, *position)
                        }
                        _ => unreachable!(),
                    }?;
                }
                saver.submit()?;
            }
            let stepped = db.step_background();
            // A game that gives up, so that the model has one outcome to follow.
            stepped.and_then(|_| saver.submit()).inspect_err(|_| drop(saver.take_back()))?;
            assert_eq!(saver.unsaved(), 0, "one step commits them");
            Ok(())
        })
    }

    pub fn background(&mut self, steps: usize) -> Result<()> {
        let db = self.open()?;
        (0..steps).try_for_each(|_| db.step_background().map(drop))
    }

    fn make_or_drop_checkpoint(&mut self) -> Result<()> {
        let mut checkpoints = self.checkpoints.clone();
        let name = format!("day {}", self.rng.u8(..4));
        let drops = checkpoints.remove(&name).is_some();
        checkpoints.extend((!drops).then(|| (name.clone(), digest(&self.model))));
        self.change(self.model.clone(), checkpoints, true, |db| {
            if drops {
                db.drop_checkpoints([&name]).map(|dropped| assert_eq!(dropped, 1))
            } else {
                db.checkpoint(&name).map(drop)
            }
        })
    }

    fn prune_or_drop_layer(&mut self) -> Result<()> {
        let (drops, mut model) = (self.rng.u8(..3) == 0, self.model.clone());
        model.retain(|address, _| !matches!(address, Address::Chunk { layer, position } if layer == "entities" && (drops || position[0] > 62)));
        // With nothing to remove there may be no commit, and no sync.
        let durable = model.len() < self.model.len();
        self.change(model, self.checkpoints.clone(), durable, |db| match drops {
            true => db.drop_layer("entities").map(drop),
            false => db
                .prune(
                    &db.layer("entities")?,
                    &Prune::new().matching(|entry| entry.position()[0] > 62),
                )
                .map(drop),
        })
    }

    /// With a commit and some sealing in the middle, for it to catch up with.
    fn compact(&mut self, db: &Database) -> Result<()> {
        let this = Arc::new(Mutex::new(Some(std::mem::replace(
            self,
            Self::new(self.disk.clone(), true, 0),
        ))));
        let (during, outcome) = (this.clone(), Arc::new(Mutex::new(None)));
        let result = outcome.clone();
        let progress = Progress::new().on_update(move |_, _| {
            result.lock().get_or_insert_with(|| {
                let mut run = during.lock();
                let run = run.as_mut().unwrap();
                run.commit(true).and_then(|()| run.background(if run.is_folder { 6 } else { 0 }))
            });
        });
        let compacted = db.with_progress(&progress).compact();
        *self = this.lock().take().unwrap();
        compacted.and(outcome.lock().take().unwrap_or(Ok(())))
    }

    pub fn step(&mut self) -> Result<()> {
        let db = self.open()?;
        match self.rng.u8(..36) {
            0..5 => self.commit(true)?,
            5..9 => self.commit(false)?,
            9 => self.commit(false).and_then(|()| db.flush()).map(|()| self.promise())?,
            10..13 => self.submit(&db)?,
            13..21 => {
                let steps = self.rng.usize(1..8);
                self.commit(false).and_then(|()| self.background(steps))?;
            }
            21 => db.seal()?,
            22 => db.compact_dense()?,
            23 => self.compact(&db)?,
            24 | 25 => {
                self.backup.begin(self.state(), self.disk.steps());
                db.backup(BACKUP)?;
                self.backup.promise(&self.state(), self.disk.steps());
            }
            26 => {
                let state = State::without_checkpoints(&self.model);
                self.saved.begin(state.clone(), self.disk.steps());
                db.snapshot().save_as(SAVED, &Selection::everything())?;
                self.saved.promise(&state, self.disk.steps());
            }
            27..32 if self.is_folder => self.make_or_drop_checkpoint()?,
            32 => self.prune_or_drop_layer()?,
            33 => {
                let mut abandoned = db.write()?;
                abandoned.put_value("never", kit::noise(self.rng.u64(..), 100))?;
                // A short one puts nothing on disk, but a long one does.
                if self.rng.u8(..8) == 0 {
                    abandoned.put_value("never either", kit::noise(1, 2 << 20))?;
                }
            }
            _ => self.commit(false).and_then(|()| self.close()).map(|()| self.promise())?,
        }
        Ok(())
    }

    /// Panics unless `disk`, cut after `steps`, holds only what may be there.
    pub fn check(&self, disk: &Simulated, steps: usize, label: &str) {
        for (path, timeline) in [(WORLD, &self.world), (BACKUP, &self.backup), (SAVED, &self.saved)]
        {
            // Nothing is being written to a copy that is not changing.
            if path != WORLD && !timeline.is_changing(steps) && !steps.is_multiple_of(8) {
                continue;
            }
            let found = match State::read(disk, path) {
                // Half of a first backup is no database, and says so.
                Err(error)
                    if path == BACKUP && error.cause().contains("newest head is missing") =>
                {
                    None
                }
                found => found.unwrap_or_else(|error| panic!("{label}, step {steps}: {error}")),
            };
            assert!(
                timeline.allows(steps, &found),
                "{label}, step {steps}: {path} is not a whole commit, or is too old"
            );
        }
    }
}

#[test]
fn the_workload_writes_patches_and_sealing_carries_them() {
    let (mut run, mut heads) = (Workload::of_seed(1), std::collections::BTreeSet::new());
    for _ in 0..20 {
        run.commit(true).and_then(|()| run.background(8)).unwrap();
        let head = run.disk.files().into_iter().map(|file| file.0).filter(|path| {
            path.to_string_lossy().contains("head-") && path.extension().unwrap() == "rgn"
        });
        let head = head.max().unwrap();
        if super::hostile::patches_in(&run.disk, &head) > 0 {
            heads.insert(head);
        }
    }
    assert!(heads.len() > 1, "{heads:?}");
}
