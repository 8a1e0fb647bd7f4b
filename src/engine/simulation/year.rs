//! A year of play, with all that can go wrong in one. After every step the disk is within its bound,
//! and every night the world and its checkpoints read right or, while there is rot, fail. A reader
//! follows the writer all the while.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::kit;
use crate::engine::database::repair_on;
use crate::engine::storage::simulated::Simulated;
use crate::{
    Database, Error, Options, Position, Progress, Prune, Result, Selection, Snapshot, Stamp,
};

const SEAL_AFTER: u64 = 128 << 10;
/// "A few commits", and the files of the smallest world.
const SLACK: u64 = 256 << 10;
const KEPT_DAYS: usize = 7;

/// The seed of each chunk.
type Model = BTreeMap<Position, u64>;

fn chunk(seed: u64) -> (Vec<u8>, Stamp) {
    (kit::noise(seed, chunk_len(seed) as usize), Stamp::new().with_time(seed >> 24))
}

fn chunk_len(seed: u64) -> u64 {
    200 + seed % 1800
}

struct Year {
    disk: Simulated,
    db: Option<Database>,
    /// It calls `refresh`, and holds no snapshot. Rot may keep it from opening.
    reader: Option<Database>,
    /// Counts repairs, each of which gives a new folder.
    generation: u32,
    rng: Rng,
    is_sparse: bool,
    model: Model,
    checkpoints: VecDeque<(String, Model)>,
    has_rot: bool,
    is_disk_full: bool,
    /// The most that the world and its history have needed since upkeep last had nothing to do.
    needed: u64,
    /// For each day, the live bytes, those of history too, and the most that the folder took.
    days: Vec<[u64; 3]>,
}

impl Year {
    fn path(&self, of: &str) -> PathBuf {
        format!("/{of}/{}", self.generation).into()
    }

    fn db(&self) -> Database {
        self.db.clone().unwrap()
    }

    fn open(&mut self) {
        self.reader = None;
        let options = Options::new().stepped().threads(1).seal_after(SEAL_AFTER).in_miniature();
        let opened = options.open_on(self.disk.storage(), &self.path("saves"));
        self.db = Some(opened.unwrap_or_else(|error| {
            assert!(self.has_rot && error.is_damage(), "{error}");
            let old = self.path("saves");
            self.generation += 1;
            let _report =
                repair_on(&self.disk.storage(), &old, &self.path("saves"), &Progress::new())
                    .unwrap();
            let db = options.open_on(self.disk.storage(), &self.path("saves")).unwrap();
            // What repair has lost reads as absent.
            db.restore(&self.truth(), &Selection::everything()).unwrap();
            db.drop_checkpoints(self.checkpoints.drain(..).map(|kept| kept.0)).unwrap();
            db
        }));
        self.follow();
    }

    fn follow(&mut self) {
        let followed = match &self.reader {
            Some(reader) => reader.refresh().map(drop),
            None => (Options::new().read_only(true))
                .open_on(self.disk.storage(), &self.path("saves"))
                .map(|reader| self.reader = Some(reader)),
        };
        if !self.allow(followed) {
            self.reader = None;
        }
    }

    /// Says whether it went well. Only rot and a full disk excuse a failure.
    fn allow<T>(&self, result: Result<T>) -> bool {
        let is_excused = |error: &Error| {
            self.has_rot && error.is_damage() || self.is_disk_full && error.is_disk_full()
        };
        result
            .map_err(|error| assert!(is_excused(&error), "day {}: {error}", self.days.len()))
            .is_ok()
    }

    fn lens(&self) -> [u64; 2] {
        let len =
            |(_, &seed): (&Position, &u64)| chunk_len(seed) + if self.is_sparse { 100 } else { 25 };
        let old: BTreeSet<_> = self
            .checkpoints
            .iter()
            .flat_map(|kept| &kept.1)
            .filter(|(at, seed)| self.model.get(*at) != Some(seed))
            .collect();
        let live: u64 = self.model.iter().map(len).sum();
        [live, live + old.into_iter().map(len).sum::<u64>()]
    }

    /// While sealing is under way, some data is both in the head and in its new region, and
    /// the reader keeps the old regions until there is a new head.
    fn check_bound(&mut self, is_at_rest: bool) {
        let mut files = self.disk.files();
        files.retain(|path, _| path.starts_with(self.path("saves")));
        let used = files.values().sum::<usize>() as u64;
        let day = self.days.last_mut().unwrap();
        day[2] = day[2].max(used);
        assert!(
            used <= if is_at_rest { 2 } else { 4 } * self.needed + 5 * SEAL_AFTER + SLACK,
            "day {}: {used} for {}: {files:?}",
            self.days.len(),
            self.needed
        );
    }

    /// Says whether there may be more to do.
    fn step_background(&mut self) -> bool {
        let stepped = self.db().step_background();
        self.check_bound(false);
        self.follow();
        self.allow(stepped.clone()) && stepped.unwrap()
    }

    fn rest(&mut self) {
        self.follow();
        // A reader leaves its old head without a word, and the next commit has that noticed.
        for round in 0..3u8 {
            self.allow(
                self.db()
                    .write()
                    .and_then(|mut tx| tx.put_value("clock", [round]).and_then(|()| tx.commit())),
            );
            assert!((0..10_000).any(|_| !self.step_background()), "upkeep comes to rest");
        }
        if self.allow(self.db().flush()) && !self.is_disk_full {
            self.needed = self.lens()[1];
            self.check_bound(true);
        }
    }

    fn save(&mut self, explores: bool) {
        while self.db().is_far_behind() && self.step_background() {}
        let (db, rng, mut changes) = (self.db(), &mut self.rng, Model::new());
        let spread = if self.is_sparse { 1 << 20 } else { 20 };
        let [x, z] = match rng.choice(self.model.keys()).filter(|_| !explores) {
            Some(&[x, _, z]) => [x, z],
            None => [rng.i32(-spread..spread), rng.i32(-spread..spread)],
        };
        for index in 0..rng.i32(1..16) {
            let known = rng.choice(self.model.keys()).copied().filter(|_| !explores);
            let far = || [rng.i32(-spread..spread), 0, rng.i32(-spread..spread)];
            let position = if self.is_sparse {
                known.unwrap_or_else(far)
            } else {
                [x + index % 4, 0, z + index / 4]
            };
            changes.insert(position, rng.u64(..));
        }
        self.needed +=
            changes.values().map(|&seed| chunk_len(seed)).sum::<u64>() * u64::from(explores);
        let saved = db.write().and_then(|mut tx| {
            for (&position, &seed) in &changes {
                tx.put_stamped(&db.layer("terrain")?, position, chunk(seed).0, chunk(seed).1)?;
            }
            tx.commit()
        });
        if self.allow(saved) {
            self.model.extend(changes);
        }
        self.needed = self.needed.max(self.lens()[1]);
        self.check_bound(false);
        (0..self.rng.u8(..4)).for_each(|_| _ = self.step_background());
    }

    /// By `prune`, or by plain removals, which say nothing of what they free.
    fn remove(&mut self, tenths: u64) {
        let (db, doomed): (_, BTreeSet<_>) = (
            self.db(),
            self.model.iter().filter(|(_, seed)| *seed % 10 < tenths).map(|(&at, _)| at).collect(),
        );
        let layer = db.layer("terrain").unwrap();
        let removed = match self.rng.bool() {
            true => db
                .prune(&layer, &Prune::new().matching(|entry| doomed.contains(&entry.position())))
                .map(drop),
            false => db.write().and_then(|mut tx| {
                doomed.iter().try_for_each(|&at| tx.remove(&layer, at)).and_then(|()| tx.commit())
            }),
        };
        if self.allow(removed) {
            self.model.retain(|position, _| !doomed.contains(position));
        }
    }

    fn checkpoint(&mut self) {
        let (db, name) = (self.db(), format!("day {}", self.days.len()));
        if self.allow(db.checkpoint(&name)) {
            self.checkpoints.push_back((name, self.model.clone()));
        }
        if self.checkpoints.len() > KEPT_DAYS
            && self.allow(db.drop_checkpoints([&self.checkpoints[0].0]))
        {
            self.checkpoints.pop_front();
        }
    }

    /// In the middle of upkeep. All commits were durable.
    fn crash(&mut self) {
        let first = self.disk.steps();
        (0..self.rng.u8(..8)).for_each(|_| _ = self.step_background());
        let steps = self.rng.usize(first..=self.disk.steps());
        let disk = if self.rng.bool() {
            self.disk.after_kill(steps)
        } else {
            self.disk.after_power_cut(steps, &mut self.rng)
        };
        (self.db, self.disk, self.is_disk_full) = (None, disk.copy(), false);
        self.open();
        // Opening deletes nothing. What the crash has left goes after the first commit.
        self.save(false);
    }

    /// One flipped bit, which parity heals, or two, which it may not.
    fn rot(&mut self) {
        let closed = self.db.take().unwrap().close();
        self.allow(closed);
        let files: Vec<_> = self
            .disk
            .files()
            .into_iter()
            .filter(|file| file.0.starts_with(self.path("saves")) && file.1 > 8192)
            .collect();
        let Some((path, len)) = self.rng.choice(files) else { return self.open() };
        (0..self.rng.u8(1..3))
            .for_each(|_| self.disk.edit(&path, |bytes| bytes[self.rng.usize(8192..len)] ^= 4));
        (self.disk, self.has_rot, self.is_disk_full) = (self.disk.copy(), true, false);
        self.open();
    }

    fn truth(&self) -> Snapshot {
        let db =
            Options::new().auto_seal(false).threads(1).open(regionstore::Place::Memory).unwrap();
        let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
        self.model.iter().for_each(|(&at, &seed)| {
            tx.put_stamped(&layer, at, chunk(seed).0, chunk(seed).1).unwrap()
        });
        tx.commit().map(|()| db.snapshot()).unwrap()
    }

    /// What an owner does about rot. Afterwards there is none.
    fn mend(&mut self) {
        let db = self.db();
        self.allow(db.compact());
        db.restore(&self.truth(), &Selection::everything()).unwrap();
        if db.compact().is_err() || !db.verify().unwrap().is_sound() {
            db.drop_checkpoints(self.checkpoints.drain(..).map(|kept| kept.0)).unwrap();
            db.compact().unwrap();
        }
        assert_eq!(db.verify().unwrap().damage, [], "day {}", self.days.len());
        drop(db.take_background_error());
        self.has_rot = false;
    }

    fn back_up(&mut self) {
        let (db, to) = (self.db(), self.path("backups"));
        if !self.allow(db.backup(&to))
            && !self.allow(db.backup(regionstore::Backup::from(&to).past_damage(true)))
        {
            return;
        }
        let backup = Options::new().read_only(true).open_on(self.disk.storage(), &to).unwrap();
        // A damaged chunk may be the earlier backup's.
        if !self.has_rot {
            self.check_reads(&backup);
        }
    }

    fn check_reads(&self, db: &Database) {
        let kept = self
            .checkpoints
            .iter()
            .step_by(3)
            .map(|(name, model)| (db.open_checkpoint(name), model));
        for (snapshot, model) in kept.chain([(Ok(db.snapshot()), &self.model)]) {
            let Some(layer) = self
                .allow(snapshot.clone())
                .then(|| snapshot.unwrap().find_layer("terrain"))
                .flatten()
            else {
                continue;
            };
            for (&position, &seed) in model {
                self.allow(layer.get(position).map(|found| {
                    assert!(
                        found.is_some_and(|found| (found.to_vec(), found.stamp()) == chunk(seed)),
                        "day {}",
                        self.days.len()
                    );
                }));
            }
            self.allow(
                layer
                    .count()
                    .map(|count| assert_eq!(count, model.len() as u64, "day {}", self.days.len())),
            );
        }
    }

    fn day(&mut self, day: u64, days: u64) {
        self.days.push([0; 3]);
        for _ in 0..12 {
            let explores = self.rng.u8(..3) == 0;
            self.save(explores);
        }
        self.checkpoint();
        match self.rng.u8(..20) {
            0..4 => self.crash(),
            4 | 5 if !self.has_rot => self.rot(),
            6 => {
                self.is_disk_full = true;
                self.disk.set_capacity(Some(
                    self.disk.files().values().sum::<usize>() + self.rng.usize(..300_000),
                ));
            }
            7..12 if self.is_disk_full => {
                self.disk.set_capacity(None);
                self.save(false);
                self.rest();
                self.is_disk_full = false;
            }
            7..10 if self.has_rot => self.mend(),
            12..15 => self.back_up(),
            15 => self.remove(2),
            _ => {}
        }
        if [days / 2, days * 7 / 8].contains(&day) {
            self.remove(9);
        }
        self.rest();
        self.check_reads(&self.db());
        self.reader.iter().for_each(|reader| self.check_reads(reader));
        let [live, with_history] = self.lens();
        self.days.last_mut().unwrap()[..2].copy_from_slice(&[live, with_history]);
    }
}

fn year(seed: u64, days: u64) -> Vec<[u64; 3]> {
    println!("seed {seed}");
    let (model, checkpoints) = Default::default();
    let mut year = Year {
        disk: Simulated::new(seed),
        db: None,
        reader: None,
        generation: 0,
        rng: Rng::with_seed(seed),
        is_sparse: seed % 2 == 1,
        model,
        checkpoints,
        has_rot: false,
        is_disk_full: false,
        needed: 0,
        days: Vec::new(),
    };
    year.open();
    (0..days).for_each(|day| year.day(day, days));

    year.days
}

/// The first two years, one above the other.
fn plot(years: &[Vec<[u64; 3]>], path: &Path) {
    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 470" font-family="sans-serif" font-size="12"><rect width="800" height="470" fill="white"/>"#,
    );
    let lines = [
        ("live data", "#1b7837"),
        ("with a week of checkpoints", "#2166ac"),
        ("on disk, at most", "#b2182b"),
    ];
    for (index, (days, title)) in years.iter().zip(["A dense world", "A sparse world"]).enumerate()
    {
        let (bottom, top) = (
            210 + 230 * index as u64,
            days.iter().map(|day| day[2]).max().unwrap().div_ceil(1_000_000),
        );
        write!(svg, r#"<text x="50" y="{}" font-weight="bold">{title}</text>"#, bottom - 190)
            .unwrap();
        for megabytes in (0..=top).step_by(top.div_ceil(5) as usize) {
            let y = bottom - 180 * megabytes / top;
            write!(svg, r##"<path d="M50 {y}H790" stroke="#ddd"/><text x="44" y="{}" text-anchor="end">{megabytes} MB</text>"##, y + 4).unwrap();
        }
        for day in (0..days.len()).step_by(60) {
            write!(
                svg,
                r#"<text x="{}" y="{}">day {day}</text>"#,
                50 + 740 * day / days.len(),
                bottom + 15
            )
            .unwrap();
        }
        for (line, (name, colour)) in lines.iter().enumerate() {
            let point = |(day, lens): (usize, &[u64; 3])| {
                format!(
                    "{},{} ",
                    50 + 740 * day / days.len(),
                    bottom - 180 * lens[line] / (top * 1_000_000)
                )
            };
            let points: String = days.iter().enumerate().map(point).collect();
            write!(svg, r#"<polyline points="{points}" fill="none" stroke="{colour}"/><text x="{}" y="{}" fill="{colour}">{name}</text>"#, [300, 380, 570][line], bottom - 190).unwrap();
        }
    }
    std::fs::write(path, svg + "</svg>\n").unwrap();
}

#[test]
fn a_year_of_mishaps_loses_nothing_unnoticed_and_keeps_the_disk_bound() {
    let (first, days) = (kit::rounds("REGIONSTORE_SEED", 0), kit::rounds("REGIONSTORE_DAYS", 40));
    let years: Vec<_> =
        (first..first + kit::rounds("REGIONSTORE_YEARS", 2)).map(|seed| year(seed, days)).collect();
    if let Some(path) = std::env::var_os("REGIONSTORE_PLOT") {
        plot(&years, path.as_ref());
    }
}
