//! A seeded run of everything that writes, which notes what a power cut at each step may leave.

use std::path::Path;

use fastrand::Rng;

use super::kit::{self, Content};
use crate::storage::simulated::Simulated;
use crate::{Address, Database, ErrorKind, Options, Result, Selection, Stamp};

pub const WORLD: &str = "/saves/world";
pub const BACKUP: &str = "/backups/world";
pub const SAVED: &str = "/saves/copy.rgn";

/// Content that a path may show from one step on, and must have reached by another.
#[derive(Clone)]
struct Version {
    content: Option<Content>,
    possible_from: usize,
    certain_from: Option<usize>,
}

/// The versions of one path, oldest first. `None` is no database.
#[derive(Clone)]
pub struct History(Vec<Version>);

impl History {
    pub fn starting_with(content: Option<Content>) -> Self {
        Self(vec![Version { content, possible_from: 0, certain_from: Some(0) }])
    }

    fn begin(&mut self, content: Option<Content>, step: usize) {
        self.0.push(Version { content, possible_from: step, certain_from: None });
    }

    /// `content` has been promised to be durable.
    fn promise(&mut self, content: &Content, step: usize) {
        if let Some(version) =
            self.0.iter_mut().rev().find(|version| version.content.as_ref() == Some(content))
        {
            version.certain_from.get_or_insert(step);
        }
    }

    /// Whether `found` is a whole version, no older than the last one promised within `steps`.
    pub fn allows(&self, steps: usize, found: &Option<Content>) -> bool {
        let oldest = self
            .0
            .iter()
            .rposition(|version| version.certain_from.is_some_and(|step| step <= steps));
        self.0[oldest.unwrap_or(0)..]
            .iter()
            .any(|version| version.possible_from <= steps && version.content == *found)
    }

    /// What was known after `steps`, for going on from there.
    pub fn until(&self, steps: usize) -> Self {
        let known = |version: &Version| Version {
            certain_from: version.certain_from.filter(|&step| step <= steps),
            ..version.clone()
        };
        Self(self.0.iter().filter(|version| version.possible_from <= steps).map(known).collect())
    }
}

pub fn options(is_folder: bool) -> Options {
    Options::new().single_file(!is_folder).auto_seal(false).threads(1)
}

/// What a database holds, checked through and through; `None` if there is none.
pub fn read(disk: &Simulated, path: &str) -> Result<Option<Content>> {
    let db = match options(true).read_only(true).open_on(disk.storage(), Path::new(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        db => db?,
    };
    for checkpoint in db.checkpoints() {
        kit::content(&db.open_checkpoint(checkpoint.name())?)?;
    }
    kit::content(&db.snapshot()).map(Some)
}

pub struct Workload {
    pub disk: Simulated,
    pub world: History,
    pub backup: History,
    pub saved: History,
    pub db: Option<Database>,
    /// What the open database must show.
    pub model: Content,
    rng: Rng,
    is_folder: bool,
}

impl Workload {
    pub fn new(disk: Simulated, is_folder: bool, seed: u64) -> Self {
        let [world, backup, saved] = [(); 3].map(|()| History::starting_with(None));
        Self {
            disk,
            world,
            backup,
            saved,
            db: None,
            model: Content::new(),
            rng: Rng::with_seed(seed),
            is_folder,
        }
    }

    pub fn open(&mut self) -> Result<Database> {
        if self.db.is_none() {
            if self.world.0.iter().all(|version| version.content.is_none()) {
                self.world.begin(Some(Content::new()), self.disk.steps());
            }
            let db = options(self.is_folder).open_on(self.disk.storage(), Path::new(WORLD))?;
            self.model = kit::content(&db.snapshot())?;
            self.db = Some(db);
        }
        Ok(self.db.clone().unwrap())
    }

    pub fn close(&mut self) -> Result<()> {
        self.db.take().map_or(Ok(()), Database::close)
    }

    pub fn commit(&mut self, durable: bool) -> Result<()> {
        let (db, rng) = (self.open()?, &mut self.rng);
        let (mut content, mut tx) = (self.model.clone(), db.write()?);
        let stamp = Stamp::new().with_time(rng.u64(..));
        for _ in 0..rng.usize(1..8) {
            let (name, position) =
                (rng.choice(["terrain", "entities"]).unwrap(), [rng.i32(62..66), 0, rng.i32(0..2)]);
            let bytes = match rng.u8(..200) {
                // Longer than the tail that opening checks.
                0 => kit::noise(rng.u64(..), 2200 << 10),
                1..40 => {
                    tx.remove(&db.layer(name)?, position)?;
                    content.remove(&kit::chunk_at(name, position));
                    continue;
                }
                40..70 => kit::terrain(0, 600),
                _ => kit::terrain(rng.u64(..), rng.usize(..3000)),
            };
            tx.put_stamped(&db.layer(name)?, position, &bytes, stamp)?;
            content.insert(kit::chunk_at(name, position), (bytes, stamp));
        }
        tx.put_value_stamped("player", b"inventory", stamp)?;
        content.insert(Address::Value("player".into()), (b"inventory".to_vec(), stamp));
        self.world.begin(Some(content.clone()), self.disk.steps());
        if durable { tx.commit() } else { tx.commit_buffered() }?;
        self.model = content;
        self.promise_if(durable);
        Ok(())
    }

    fn promise_if(&mut self, durable: bool) {
        if durable {
            self.world.promise(&self.model, self.disk.steps());
        }
    }

    pub fn step(&mut self) -> Result<()> {
        let db = self.open()?;
        match self.rng.u8(..20) {
            0..5 => self.commit(true)?,
            5..9 => self.commit(false)?,
            9 => {
                self.commit(false)?;
                db.flush()?;
                self.promise_if(true);
            }
            10 | 11 => db.seal()?,
            12 => {
                // A commit in the middle, for the rewrite to catch up with.
                let this = std::sync::Arc::new(parking_lot::Mutex::new(Some(std::mem::replace(
                    self,
                    Self::new(self.disk.clone(), true, 0),
                ))));
                let (during, outcome) =
                    (this.clone(), std::sync::Arc::new(parking_lot::Mutex::new(None)));
                let result = outcome.clone();
                let progress = crate::Progress::new().on_update(move |_, _| {
                    result
                        .lock()
                        .get_or_insert_with(|| during.lock().as_mut().unwrap().commit(true));
                });
                let compacted = db.compact_with(&progress);
                *self = this.lock().take().unwrap();
                compacted.and(outcome.lock().take().unwrap_or(Ok(())))?;
            }
            13 | 14 => {
                self.backup.begin(Some(self.model.clone()), self.disk.steps());
                db.backup(BACKUP)?;
                self.backup.promise(&self.model, self.disk.steps());
            }
            15 => {
                self.saved.begin(Some(self.model.clone()), self.disk.steps());
                db.snapshot().save_as(SAVED, &Selection::everything())?;
                self.saved.promise(&self.model, self.disk.steps());
            }
            16 if self.is_folder => {
                if !db.drop_checkpoint("kept")? {
                    db.checkpoint("kept")?;
                }
            }
            17 => {
                let mut abandoned = db.write()?;
                abandoned.put_value("never", kit::noise(self.rng.u64(..), 100))?;
                // Reading it back puts nothing on disk, but a long one does.
                if self.rng.u8(..8) == 0 {
                    abandoned.put_value("never either", kit::noise(1, 2 << 20))?;
                }
            }
            _ => {
                self.commit(false)?;
                self.close()?;
                self.promise_if(true);
            }
        }
        Ok(())
    }

    /// Panics unless `disk`, cut after `steps`, holds only what may be there. Gives the world.
    pub fn check(&self, disk: &Simulated, steps: usize, label: &str) -> Option<Content> {
        let [world, ..] = [(WORLD, &self.world), (BACKUP, &self.backup), (SAVED, &self.saved)].map(
            |(path, history)| {
                let found = match read(disk, path) {
                    // Half of a first backup is no database, and says so.
                    Err(error)
                        if path == BACKUP && error.cause().contains("newest head is missing") =>
                    {
                        None
                    }
                    found => found.unwrap_or_else(|error| panic!("{label}, step {steps}: {error}")),
                };
                assert!(
                    history.allows(steps, &found),
                    "{label}, step {steps}: {path} is not a whole commit, or is too old"
                );
                found
            },
        );
        world
    }
}
