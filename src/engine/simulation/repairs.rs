//! Repair and history: what is lost stays damage, and two ruined blocks do not take all of it.

use std::path::{Path, PathBuf};

use super::kit;
use super::states::State;
use super::workload::{self, BACKUP, WORLD};
use crate::engine::database::repair_on;
use crate::engine::format::LayerId;
use crate::engine::storage::simulated::Simulated;
use crate::{Database, ErrorKind, Progress, RepairReport, Selection, Stamp};

const BLOCK: usize = 4096;
const REPAIRED: &str = "/saves/repaired";
const DAYS: u64 = 4;

fn open(disk: &Simulated, path: &str) -> Database {
    workload::options(true).open_on(disk.storage(), Path::new(path)).unwrap()
}

/// Each day rewrites most of `chunks`, removes some and makes a checkpoint. Then all is sealed.
fn world(chunks: i32, len: usize) -> Simulated {
    let disk = Simulated::new(1);
    let db = open(&disk, WORLD);
    for day in 0..=DAYS {
        let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
        for x in 0..chunks {
            let (bytes, stamp) =
                (kit::noise(day << 32 | x as u64, len), Stamp::new().with_time(day));
            match (x as u64 + day) % 7 {
                0 => tx.remove(&layer, [x, 0, 0]),
                1 => Ok(()),
                _ => tx.put_stamped(&layer, [x, 0, 0], bytes, stamp),
            }
            .unwrap();
        }
        tx.commit().unwrap();
        if day < DAYS {
            db.checkpoint(day.to_string()).unwrap();
        }
    }
    db.seal().and_then(|()| db.close()).unwrap();
    disk
}

fn file(disk: &Simulated, name: &str) -> (PathBuf, usize) {
    let is_it = |path: &Path| {
        path.extension().is_some_and(|it| it == "rgn") && path.to_str().unwrap().contains(name)
    };
    disk.files().into_iter().find(|(path, _)| is_it(path)).unwrap_or_else(|| panic!("no {name}"))
}

fn region(disk: &Simulated, layer: LayerId) -> (PathBuf, usize) {
    file(disk, &format!("sealed-{}-", layer.0))
}

fn repair(disk: &Simulated) -> RepairReport {
    repair_on(&disk.storage(), Path::new(WORLD), Path::new(REPAIRED), &Progress::new()).unwrap()
}

/// Panics unless each read is right or damage, and no restore makes a healthy world wrong. Says how
/// many reads were damage.
fn compare(repaired: &Database, healthy: &Database, chunks: i32) -> usize {
    let names = (0..DAYS).map(|day| day.to_string());
    let at_checkpoints =
        names.map(|name| [repaired, healthy].map(|db| db.open_checkpoint(&name).unwrap()));
    let mut damaged = 0;
    for [got, wanted] in at_checkpoints.chain([[repaired, healthy].map(Database::snapshot)]) {
        let layers = [&got, &wanted].map(|snapshot| snapshot.layer("terrain").unwrap());
        for x in 0..chunks {
            match layers[0].get([x, 0, 0]) {
                Ok(chunk) => {
                    assert!(chunk.as_deref() == layers[1].get([x, 0, 0]).unwrap().as_deref(), "{x}")
                }
                Err(error) => damaged += usize::from(error.kind() == ErrorKind::Damaged),
            }
        }
        let target = Database::in_memory().unwrap();
        target.restore(&wanted, &Selection::everything()).unwrap();
        if let Err(error) = target.restore(&got, &Selection::everything()) {
            assert_eq!(error.kind(), ErrorKind::Damaged);
        }
        assert_eq!(target.layer("terrain").unwrap().count().unwrap(), layers[1].count().unwrap());
    }
    damaged
}

#[test]
fn what_repair_cannot_save_stays_damage_until_it_is_replaced() {
    let (chunks, terrain) = (200, LayerId(1));
    let sound = world(chunks, 1500);
    let healthy = open(&sound.copy(), WORLD);
    type Ruin = fn(&Simulated, &Path);
    let ruins: [Ruin; 3] = [
        |disk, path| disk.edit(path, |bytes| bytes[10 * BLOCK..30 * BLOCK].fill(0)),
        |disk, path| disk.edit(path, |bytes| bytes.truncate(bytes.len() / 2)),
        |disk, path| disk.storage().remove(path).unwrap(),
    ];
    for (layer, (nth, ruin)) in [terrain.history(), terrain]
        .into_iter()
        .flat_map(|layer| ruins.into_iter().enumerate().map(move |ruin| (layer, ruin)))
    {
        let (disk, label) = (sound.copy(), format!("{layer:?}, ruin {nth}"));
        ruin(&disk, &region(&disk, layer).0);
        let report = repair(&disk);
        assert!(report.is_complete() == layer.is_internal(), "{label}");
        let db = open(&disk, REPAIRED);
        assert!(compare(&db, &healthy, chunks) > 0, "{label}");
        let found = db.verify().unwrap();
        assert!(found.damage.iter().any(|it| it.to_string().contains("terrain")), "{label}");

        db.restore(&healthy.snapshot(), &Selection::everything()).unwrap();
        db.backup(BACKUP).unwrap_or_else(|error| panic!("{label}: {error}"));
        assert!(db.seal().err().is_none_or(|error| error.kind() == ErrorKind::Damaged), "{label}");
        assert!(
            kit::content(&db.snapshot()).unwrap() == kit::content(&healthy.snapshot()).unwrap()
        );
        compare(&db, &healthy, chunks);
        db.backup(BACKUP).unwrap_or_else(|error| panic!("{label}: {error}"));
        db.drop_checkpoints((0..DAYS).map(|day| day.to_string())).unwrap();
        drop(db.seal());
        assert_eq!(db.verify().unwrap().damage, [], "{label}");
    }
}

#[test]
fn a_repair_can_forget_what_the_live_world_has_lost() {
    let folder = tempfile::tempdir().unwrap();
    let [path, marked, forgotten] =
        ["world", "marked", "forgotten"].map(|it| folder.path().join(it));
    let db = kit::short_regions().open(&path).unwrap();
    let noise = |x: i32| kit::noise(x as u64, kit::REGION_LEN / 50);
    let chunks = (0..100).map(|x| ([x, 0, 0], noise(x)));
    kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
    db.seal().and_then(|()| db.close()).unwrap();
    kit::ruin(&path, &noise(0)[..64]);
    std::fs::remove_file(kit::file_with(&path, &noise(99)[..64])).unwrap();

    let saved = crate::repair(&path, &marked).unwrap().saved;
    let again = crate::repair(crate::RepairSource::from(&marked).forget_losses(), &forgotten);
    assert_eq!(again.unwrap().saved, saved);
    let [marked, forgotten] = [marked, forgotten].map(|path| Database::open(path).unwrap());
    for x in [0, 99] {
        let get = |db: &Database| db.layer("terrain").unwrap().get([x, 0, 0]);
        assert_eq!(get(&marked).unwrap_err().kind(), ErrorKind::Damaged);
        assert!(get(&forgotten).unwrap().is_none());
    }
    assert!(saved > 0 && forgotten.layer("terrain").unwrap().count().unwrap() == saved);
    assert!(forgotten.verify().unwrap().is_sound());
}

/// Panics unless repair brings back all checkpoints whole, whichever two blocks of the file go.
fn survives_any_two_blocks(sound: &Simulated, (path, len): (PathBuf, usize)) {
    let before = State::read(sound, WORLD).unwrap();
    for second in (0..len).step_by(BLOCK) {
        for first in (0..second).step_by(BLOCK) {
            let disk = sound.copy();
            disk.edit(&path, |bytes| {
                [first, second]
                    .into_iter()
                    .for_each(|at| bytes[at..len.min(at + BLOCK)].fill(0xA5));
            });
            let report = repair(&disk);
            let after = State::read(&disk, REPAIRED);
            assert!(after.is_ok_and(|after| after == before), "{first}, {second}: {report:?}");
        }
    }
}

#[test]
fn history_survives_any_two_blocks_of_a_small_head() {
    let disk = world(10, 100);
    region(&disk, LayerId(1).history());
    survives_any_two_blocks(&disk, file(&disk, "head-"));
}

#[test]
fn history_survives_any_two_blocks_of_its_list() {
    let disk = world(10, 100);
    // Each sealing gives only a few small layers a file.
    open(&disk, WORLD).seal().unwrap();
    survives_any_two_blocks(&disk, region(&disk, LayerId::CHECKPOINTS));
}

#[test]
fn an_overlay_lists_the_version_that_a_dropped_layer_showed() {
    let (base, disk) = (Database::in_memory().unwrap(), Simulated::new(1));
    kit::put_all(&base, &base.layer("terrain").unwrap(), [([0; 3], b"shipped")]);
    let options = workload::options(true);
    let db = options.open_over_on(disk.storage(), Path::new(WORLD), &base.snapshot()).unwrap();
    db.checkpoint("before").and_then(|_| db.drop_layer("terrain")).unwrap();
    db.checkpoint("after").unwrap();
    for _ in 0..2 {
        let versions = db.versions(&kit::chunk_at("terrain", [0; 3])).unwrap();
        let bytes = versions.iter().map(|version| version.read().unwrap().map(|it| it.to_vec()));
        assert_eq!(bytes.collect::<Vec<_>>(), [None, Some(b"shipped".to_vec())]);
        db.seal().unwrap();
    }
}

#[test]
fn mirrors_leave_a_checkpoint_small() {
    let db = open(&world(10, 100), WORLD);
    let before = db.stats().bytes_written;
    (0..100).for_each(|n| drop(db.checkpoint(format!("more {n}")).unwrap()));
    let each = (db.stats().bytes_written - before) / 100;
    // Zeros go ahead of a run of small commits, so each byte counts twice.
    assert!(each < 2 * (20 << 10), "{each} bytes");
}
