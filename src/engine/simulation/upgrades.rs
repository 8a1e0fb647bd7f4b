//! A power cut, a kill, a failed step or a full disk at every step of an upgrade.

use std::path::Path;

use fastrand::Rng;

use super::kit;
use super::states::State;
use super::workload::{self, WORLD};
use crate::engine::format::Version;
use crate::engine::format::header::{HEADER_USED, Identity};
use crate::engine::storage::Access;
use crate::engine::storage::simulated::{Fault, Simulated};
use crate::{Database, ErrorKind, Result, Snapshot};

/// A frozen database, alone on a disk.
struct Old {
    label: String,
    disk: Simulated,
    base: Option<Snapshot>,
}

impl Old {
    fn all() -> impl Iterator<Item = Self> {
        let names =
            [(1, "history"), (1, "torn.rgn"), (2, "folder"), (2, "torn.rgn"), (2, "overlay")];
        names.into_iter().map(|(format, name)| {
            let (disk, from) = (Simulated::new(1), kit::frozen(format).join(name));
            if from.is_dir() {
                workload::load(&disk.storage(), &from, WORLD);
            } else {
                disk.storage().create_folders(Path::new(WORLD).parent().unwrap()).unwrap();
                let file = disk.storage().open(WORLD.as_ref(), Access::Create).unwrap();
                file.write_at(0, &std::fs::read(from).unwrap()).unwrap();
            }
            let base = || Database::open_read_only(kit::frozen(1).join("single.rgn")).unwrap();
            let base = (name == "overlay").then(|| base().snapshot());
            Self { label: format!("{name} of format {format}"), disk: disk.copy(), base }
        })
    }

    fn open(&self, disk: &Simulated, read_only: bool) -> Result<Database> {
        let options = workload::options(true).create(false).read_only(read_only);
        match &self.base {
            Some(base) => options.open_over_on(disk.storage(), WORLD.as_ref(), base),
            None => options.open_on(disk.storage(), WORLD.as_ref()),
        }
    }

    /// With the commit's number and time, by which an overlay knows its base.
    fn state(&self, disk: &Simulated) -> (State, u64, u64) {
        let db = self.open(disk, true).unwrap_or_else(|error| panic!("{}: {error}", self.label));
        (State::of(&db).unwrap(), db.snapshot().commit_number(), db.snapshot().time())
    }

    /// Panics unless `disk` holds what it did, and the next writer leaves only the newest format.
    fn check(&self, disk: &Simulated, before: &(State, u64, u64), step: usize) {
        let label = format!("{}, step {step}", self.label);
        assert!(self.state(disk) == *before, "{label}");
        let db = self.open(disk, false).unwrap_or_else(|error| panic!("{label}: {error}"));
        db.close().unwrap_or_else(|error| panic!("{label}: {error}"));
        let is_head = |path: &&std::path::PathBuf| {
            **path == *WORLD
                || path.parent() == Some(WORLD.as_ref()) && path.extension() == Some("rgn".as_ref())
        };
        let newest = disk.files().keys().rfind(is_head).cloned().unwrap();
        let file = disk.storage().open(&newest, Access::Read).unwrap();
        let header = file.read(0, HEADER_USED).unwrap();
        let versions = [0, 1].map(|copy| Identity::parse_copy(&header, copy).map(|it| it.version));
        assert_eq!(versions, [Ok(Version::CURRENT); 2], "{label}");
        assert!(self.state(disk) == *before, "{label}");
    }
}

#[test]
fn a_power_cut_during_an_upgrade_loses_nothing() {
    let rng = &mut Rng::with_seed(1);
    for old in Old::all() {
        let (before, disk) = (old.state(&old.disk), old.disk.copy());
        old.open(&disk, false).and_then(Database::close).unwrap();
        assert!(disk.steps() >= 4, "{}", old.label);
        // An upgrade in place has few steps, and each can tear in many ways.
        let rounds = kit::rounds("REGIONSTORE_UPGRADES", 1) * if disk.steps() < 10 { 4 } else { 1 };
        for step in (0..rounds).flat_map(|_| 0..=disk.steps()) {
            old.check(&disk.after_power_cut(step, rng), &before, step);

            // Only the process died, and the power goes while the next one takes it up.
            let next = disk.after_kill(step);
            let first = next.steps();
            old.open(&next, false).and_then(Database::close).unwrap();
            let cut = next.after_power_cut(rng.usize(first..=next.steps()), rng);
            old.check(&cut, &before, step);
        }
    }
}

#[test]
fn an_upgrade_that_fails_at_any_step_loses_nothing_and_is_made_later() {
    for (old, fault) in [Fault::Once, Fault::DiskFull]
        .into_iter()
        .flat_map(|it| Old::all().map(move |old| (old, it)))
    {
        let before = old.state(&old.disk);
        for nth in 0.. {
            let disk = old.disk.copy();
            disk.fail(nth, fault);
            let upgraded = old.open(&disk, false).and_then(Database::close);
            let has_failed = disk.heal().0;
            if let Err(error) = upgraded {
                let is_told = matches!(error.kind(), ErrorKind::Io | ErrorKind::Closed);
                assert!(has_failed && is_told, "{}, {fault:?} at {nth}: {error}", old.label);
            }
            old.check(&disk, &before, nth);
            if !has_failed {
                assert!(fault == Fault::DiskFull || nth >= 4, "{}", old.label);
                break;
            }
        }
    }
}
