//! A seeded year of nights, through all that befalls a machine, and then its loss. `.ci/year` runs
//! it, with a clock that can be set and a small disk that can be filled.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::machine::{Machine, assert_says, nights, said};
use crate::fixtures::{noise, write};
use crate::mock::s3::{Dialect, S3, refusal};
use crate::worlds::{contents, copy_folder};

const DAY: i64 = 86_400;
const URL: &str = "s3://worlds/valley";
const PASSWORD: &str = "written on paper";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Night {
    Calm,
    Kill,
    FullDisk,
    Outage,
    Unmounted,
    MachineOff,
}

struct Year {
    machine: Machine,
    rng: fastrand::Rng,
    /// It has the database and the user's home, and so the job.
    disk: PathBuf,
    endpoint: String,
    is_store_down: Arc<AtomicBool>,
    /// Unix seconds.
    clock: i64,
    /// Each checkpoint that was ever made, by its time: its name, and which flush it must hold.
    made: BTreeMap<u64, (String, usize)>,
    last_took: Duration,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/year"))
}

impl Year {
    fn new(store: &S3) -> Self {
        let is_store_down = Arc::new(AtomicBool::new(false));
        let is_down = is_store_down.clone();
        Self {
            machine: Machine::new(),
            rng: fastrand::Rng::with_seed(variable("REGIONSTORE_YEAR_SEED").parse().unwrap()),
            disk: variable("REGIONSTORE_YEAR_DISK").into(),
            endpoint: store
                .serve_behind(move |_| is_down.load(Relaxed).then(|| refusal(503, "Down"))),
            is_store_down,
            clock: (Timestamp::now().as_second() / DAY + 1) * DAY + 4 * 3600,
            made: BTreeMap::new(),
            last_took: Duration::ZERO,
        }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.machine.command(line);
        command.env("HOME", self.disk.join("home")).env("TZ", "UTC");
        command.env("LD_PRELOAD", variable("REGIONSTORE_FAKETIME")).env("NO_FAKE_STAT", "1");
        command.env("FAKETIME", format!("+{}", self.clock - Timestamp::now().as_second()));
        command.env("DONT_FAKE_MONOTONIC", "1").env("FAKETIME_DISABLE_SHM", "1");
        command
    }

    fn with_keys(&self, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("AWS_ENDPOINT", &self.endpoint).env("AWS_ACCESS_KEY_ID", "dummy");
        command.env("AWS_SECRET_ACCESS_KEY", "dummy").env("REGIONSTORE_PASSWORD", PASSWORD);
        command
    }

    fn pass_a_day(&mut self) {
        self.clock += DAY;
        let chunks = self.rng.usize(..12);
        self.machine.server.game().play(&mut self.rng, chunks);
        let file = format!("mc/world/data/map_{}.dat", self.rng.u8(..5));
        write(self.machine.path(&file), noise(self.rng.u64(..), self.rng.usize(1..40_000)));
    }

    fn note_checkpoints(&mut self) {
        let flush = self.machine.server.game().flushed.len() - 1;
        for (name, time) in nights(&self.disk.join("db")) {
            assert!(!name.ends_with("-live"));
            self.made.entry(time).or_insert((name, flush));
        }
    }

    /// The exit status, the service and `status` must agree, and saving must be on.
    #[track_caller]
    fn round(&mut self, status: i32, line: &str) -> String {
        let start = Instant::now();
        let report = said(status, self.command(line).output().unwrap());
        if status == 0 {
            self.last_took = start.elapsed();
        }
        let told: Vec<_> = self.machine.told().into_iter().map(|(path, _)| path).collect();
        assert_eq!(told, [if status == 0 { "/success" } else { "/failure" }]);
        said(status, self.command("status").output().unwrap());
        assert!(self.machine.server.game().is_saving);
        self.note_checkpoints();
        report
    }

    fn live_through(&mut self, night: Night) {
        self.pass_a_day();
        match night {
            Night::Calm => drop(self.round(0, "run")),
            Night::MachineOff => {}
            Night::Kill => {
                let mut round = self.command("run").spawn().unwrap();
                // Mostly early, where it writes.
                std::thread::sleep(self.last_took.mul_f64(self.rng.f64().powi(2)));
                round.kill().unwrap();
                round.wait().unwrap();
                // What it had sent may still be on its way.
                std::thread::sleep(Duration::from_millis(300));
                self.machine.told();
                self.note_checkpoints();
            }
            Night::FullDisk => {
                let path = self.disk.join("filler");
                let mut filler = File::create(&path).unwrap();
                while filler.write_all(&[1; 1 << 16]).is_ok() {}
                let left = 4096 * self.rng.u64(..8).pow(2);
                filler.set_len(filler.metadata().unwrap().len() - left).unwrap();
                assert_says(&self.round(1, "run"), &["its disk runs full"]);
                fs::remove_file(path).unwrap();
            }
            Night::Outage => {
                self.is_store_down.store(true, Relaxed);
                assert_says(
                    &self.round(1, "run --deadline 1"),
                    &["snapshot: made", "usb/db: sent"],
                );
                self.is_store_down.store(false, Relaxed);
            }
            Night::Unmounted => {
                let [usb, away] = ["usb", "away"].map(|name| self.machine.path(name));
                fs::rename(&usb, &away).unwrap();
                assert_says(&self.round(1, "run"), &["is its disk mounted?", "valley: sent"]);
                fs::rename(away, usb).unwrap();
            }
        }
    }

    fn wipe_disk(&self) {
        for name in ["db", "home"] {
            fs::remove_dir_all(self.disk.join(name)).unwrap();
        }
    }

    /// The owner looks only after two nights, and then pastes what the round has printed.
    fn put_the_disk_back_a_week(&mut self) {
        self.live_through(Night::Calm);
        copy_folder(&self.disk, &self.machine.path("image"));
        (0..7).for_each(|_| self.live_through(Night::Calm));
        self.wipe_disk();
        copy_folder(&self.machine.path("image"), &self.disk);
        let mut report = String::new();
        for _ in 0..2 {
            self.pass_a_day();
            report = self.round(1, "run");
        }
        assert_says(&report, &["this copy is newer"]);
        let command = report.lines().find_map(|it| it.split_once("go on from them: regionstore "));
        self.pass_a_day();
        self.round(0, command.unwrap().1);
    }

    /// What `setup`'s rules keep of all that was ever made, worked out apart from the product.
    fn to_be_kept(&self) -> Vec<(String, u64)> {
        let newest = *self.made.keys().last().unwrap();
        let (mut seen, mut kept) = (<[HashSet<_>; 3]>::default(), Vec::new());
        for (&time, (name, _)) in self.made.iter().rev() {
            let date = Timestamp::from_millisecond(time as i64).unwrap();
            let mut stays = newest - time < 2000 * DAY as u64;
            for (seen, (period, count)) in
                seen.iter_mut().zip([("%F", 14), ("%G %V", 8), ("%Y %m", 24)])
            {
                stays |= seen.len() < count && seen.insert(date.strftime(period).to_string());
            }
            kept.extend(stays.then(|| (name.clone(), time)));
        }
        kept.into_iter().rev().collect()
    }
}

#[test]
#[ignore = "needs .ci/year"]
fn every_kept_night_of_a_year_comes_back_from_the_bucket_and_the_password() {
    let store = S3::new(Dialect::Amazon);
    let mut year = Year::new(&store);
    year.machine.server.game().play(&mut year.rng, 200);
    let (service, db) = (&year.machine.service, year.disk.join("db"));
    let setup = format!(
        "setup mc --database {} --copy {URL} --copy usb/db --on-failure {service}/failure \
         --on-success {service}/success --no-timer --no-run --yes",
        db.display()
    );
    said(0, year.with_keys(&setup).output().unwrap());
    year.round(0, "run");

    // Thirteen nights are not in the list: the first, the last, and those around the disk put back.
    let count = variable("REGIONSTORE_YEAR_NIGHTS").parse::<usize>().unwrap() - 13;
    let rarer = [Night::FullDisk, Night::Outage, Night::Unmounted, Night::MachineOff];
    let mut list = [vec![Night::Kill; 3 + count / 12], rarer.repeat(1 + count / 40)].concat();
    list.resize(count.max(list.len()), Night::Calm);
    year.rng.shuffle(&mut list);
    let mut tally = BTreeMap::<_, u32>::new();
    for (index, &night) in list.iter().enumerate() {
        if index == list.len() * 3 / 4 {
            year.put_the_disk_back_a_week();
        }
        year.live_through(night);
        *tally.entry(night).or_default() += 1;
    }
    year.live_through(Night::Calm);
    println!("{}", said(0, year.command("status").output().unwrap()));

    year.wipe_disk();
    year.machine.server.game().stop();
    ["mc", "usb", "image"].into_iter().for_each(|name| year.machine.shell.delete(name));
    said(1, year.with_keys(&format!("bucket restore {URL} db --no-password")).output().unwrap());
    said(0, year.with_keys(&format!("bucket restore {URL} db")).output().unwrap());
    year.machine.ends(0, "verify db");
    let kept = nights(&year.machine.path("db"));
    assert_eq!(kept, year.to_be_kept());
    for (name, time) in &kept {
        year.machine.ends(0, &format!("export db out --checkpoint {name}"));
        let flushed = &year.machine.server.game().flushed[year.made[time].1];
        assert!(contents(&year.machine.path("out/world")) == *flushed, "{name}");
        year.machine.shell.delete("out");
    }
    let (made, billed) = (year.made.len(), store.billed());
    println!(
        "{tally:?}: {} of {made} nights are kept, in {billed} bytes, and came back",
        kept.len()
    );
}

#[test]
#[ignore = "needs .ci/year"]
fn the_default_rules_never_thin_a_history_that_is_there() {
    let mut year = Year::new(&S3::new(Dialect::Amazon));
    for (days, kept) in [(0, "14 days"), (0, "14 days"), (5, "every night")] {
        year.clock += days * DAY;
        said(0, year.command("snapshot mc db").output().unwrap());
        assert_says(&year.machine.ends(2, "setup mc --database db --no-timer"), &[kept]);
    }
}
