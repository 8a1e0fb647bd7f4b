//! Real second processes: this test binary, started again to run one of the ignored tests.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use regionstore::{Database, ErrorKind, Options, Snapshot};

use crate::kit;

const WORLD: &str = "REGIONSTORE_TEST_WORLD";
const SLOTS: u64 = 24;
const REGIONS: i32 = 60;

fn world_of_parent() -> Option<PathBuf> {
    std::env::var_os(WORLD).map(PathBuf::from)
}

fn child_arguments(test: &str) -> [String; 4] {
    [&format!("processes::{test}"), "--exact", "--ignored", "--nocapture"].map(String::from)
}

/// Kills the child if a failed assertion would otherwise leave it running.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Each round writes three chunks, removes one, and notes its number.
fn changes(round: u64) -> impl Iterator<Item = ([i32; 3], Option<Vec<u8>>)> {
    (0..4).map(move |step| {
        let slot = ((round * 5 + step * 7) % SLOTS) as i32;
        ([slot * 16, 0, 0], (step > 0).then(|| kit::noise(round * 4 + step, 30_000)))
    })
}

/// The round that a snapshot holds, having checked that it holds exactly that.
fn round_of(snapshot: &Snapshot) -> u64 {
    let Some(round) = snapshot.values().get("round").unwrap() else { return 0 };
    let (round, layer) = (round.cast::<u64>().unwrap()[0], snapshot.layer("terrain").unwrap());
    let expected: std::collections::BTreeMap<_, _> =
        (round.saturating_sub(SLOTS) + 1..=round).flat_map(changes).collect();
    for (position, bytes) in expected {
        assert!(
            layer.get(position).unwrap().as_deref() == bytes.as_deref(),
            "round {round} is not whole"
        );
    }
    round
}

#[test]
#[ignore = "run by its parent"]
fn writing_child() {
    let Some(path) = world_of_parent() else { return };
    let db = Options::new().seal_after(300_000).open(path).unwrap();
    let layer = db.layer("terrain").unwrap();
    for round in round_of(&db.snapshot()) + 1.. {
        let mut tx = db.write().unwrap();
        for (position, bytes) in changes(round) {
            match bytes {
                Some(bytes) => tx.put(&layer, position, bytes).unwrap(),
                None => tx.remove(&layer, position).unwrap(),
            }
        }
        tx.put_value("round", round.to_ne_bytes()).unwrap();
        // A kill takes no buffered commit either.
        if round % 3 == 0 { tx.commit() } else { tx.commit_buffered() }.unwrap();
        println!("\ncommitted {round}");
        if round % 8 == 0 && db.path().is_file() {
            db.seal().unwrap();
        }
    }
}

fn kill_writers(path: &Path, kills: u64) {
    let (reader, mut rng, mut seen) =
        (Database::open_read_only(path).unwrap(), fastrand::Rng::with_seed(1), 0);
    for kill in 0..kills {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut child = Running(
            command
                .args(child_arguments("writing_child"))
                .env(WORLD, path)
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let lines = BufReader::new(child.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut committed =
            lines.filter_map(|line| line.strip_prefix("committed ")?.parse::<u64>().ok());
        let (held, mut promised) = (reader.snapshot(), 0);
        // Some are killed while they open and recover.
        for _ in 0..rng.u8(..8) {
            promised = committed.next().expect("the writer is running");
            assert_eq!(Database::open(path).unwrap_err().kind(), ErrorKind::Locked);
            reader.refresh().unwrap();
            let now = round_of(&reader.snapshot());
            assert!(now >= promised.max(seen), "kill {kill}: the reader went back");
            seen = now;
        }
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..6000)));
        drop(child);
        promised = committed.last().unwrap_or(promised);
        round_of(&held);

        let db = Options::new().mapped(kill % 2 == 0).open(path).unwrap();
        assert!(round_of(&db.snapshot()) >= promised.max(seen), "kill {kill}: a commit was lost");
        assert_eq!((db.recovery(), db.verify().unwrap().damage), (None, vec![]), "kill {kill}");
    }
    println!("{kills} kills over {seen} commits");
}

#[test]
fn a_killed_writer_loses_no_commit_and_breaks_no_reader() {
    let (folder, kills) = (tempfile::tempdir().unwrap(), kit::rounds("REGIONSTORE_KILLS", 40));
    for (single_file, kills) in [(false, kills - kills / 4), (true, kills / 4)] {
        let path = folder.path().join(single_file.to_string());
        drop(Options::new().single_file(single_file).open(&path).unwrap());
        kill_writers(&path, kills);
    }
}

#[test]
fn a_second_writer_is_locked_out_while_a_single_file_is_being_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open_file(folder.path().join("world")).unwrap();
    std::thread::scope(|scope| {
        let sealing = scope.spawn(|| (0..40).for_each(|_| db.seal().unwrap()));
        while !sealing.is_finished() {
            let error = Database::open(db.path()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Locked, "{error}");
        }
    });
}

#[test]
#[ignore = "run by its parent"]
fn many_regions_child() {
    let Some(path) = world_of_parent() else { return };
    let positions: Vec<_> = (0..REGIONS).map(|region| [region * 128, 0, 0]).collect();
    let bytes = |x: i32| kit::noise(x as u64, kit::REGION_LEN);
    let db = kit::short_regions().open(&path).unwrap();
    let layer =
        db.layer_with("terrain", regionstore::LayerOptions::new().compressed(false)).unwrap();
    kit::put_all(&db, &layer, positions.iter().map(|&position| (position, bytes(position[0]))));
    db.seal().unwrap();
    for day in 0..130 {
        kit::put_all(&db, &db.layer("signs").unwrap(), [([0; 3], [day])]);
        db.checkpoint(day.to_string()).unwrap();
    }
    db.backup(path.with_extension("backup")).and_then(|_| db.close()).unwrap();
    drop(layer);
    assert_eq!(kit::region_files(&path, "sealed").len(), REGIONS as usize);
    for options in [Options::new(), Options::new().mapped(false).open_regions(8)] {
        let db = options.cache_bytes(4 << 20).open(&path).unwrap();
        let layer = db.layer("terrain").unwrap();
        for &position in &positions {
            assert!(*layer.get(position).unwrap().unwrap() == bytes(position[0]));
        }
        assert!(db.verify().unwrap().is_sound());
    }
}

/// Runs the ignored test `child` under the shell's `ulimit` with these arguments.
#[cfg(unix)]
fn passes_under(limit: &str, child: &str) {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#)])
        .arg(std::env::current_exe().unwrap())
        .args(child_arguments(child))
        .env(WORLD, folder.path().join("world"))
        // Each of glibc's arenas reserves 64 MiB.
        .env("MALLOC_ARENA_MAX", "1")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[cfg(unix)]
fn more_regions_and_checkpoints_than_descriptors_work() {
    passes_under("-n 40", "many_regions_child");
}

#[test]
#[ignore = "run by its parent"]
fn large_world_child() {
    let Some(path) = world_of_parent() else { return };
    let db =
        Options::new().threads(1).seal_after(4 << 20).region_bytes(4 << 20).open(path).unwrap();
    let layer =
        db.layer_with("terrain", regionstore::LayerOptions::new().compressed(false)).unwrap();
    let (chunks, mut chunk) = (kit::rounds("REGIONSTORE_MEGABYTES", 200) as i32, vec![1; 1 << 20]);
    for x in 0..chunks {
        chunk[..4].copy_from_slice(&x.to_le_bytes());
        let mut tx = db.write().unwrap();
        tx.put(&layer, [x, 0, 0], &chunk).and_then(|()| tx.commit_buffered()).unwrap();
    }
    db.seal().unwrap();
    for x in 0..chunks {
        assert!(layer.read_into([x, 0, 0], &mut chunk).unwrap().is_some());
        assert_eq!(chunk[..4], x.to_le_bytes());
    }
    // Mappings have left room for the game.
    assert!(Vec::<u8>::new().try_reserve_exact(32 << 20).is_ok());
}

#[test]
#[cfg(target_os = "linux")]
fn a_world_larger_than_the_address_space_works() {
    let megabytes = kit::rounds("REGIONSTORE_MEGABYTES", 200);
    passes_under(&format!("-v {}", megabytes << 10), "large_world_child");
}

/// Takes all memory but for some pieces that are too small for zstd's context.
fn exhaust_memory() -> Vec<Vec<u8>> {
    let mut pieces = Vec::with_capacity(1 << 16);
    loop {
        let mut piece = Vec::new();
        if piece.try_reserve_exact(32 << 10).is_err() {
            break;
        }
        pieces.push(piece);
    }
    pieces.iter_mut().step_by(16).take(64).for_each(|piece| *piece = Vec::new());
    pieces
}

#[test]
#[ignore = "run by its parent"]
fn out_of_memory_child() {
    let Some(path) = world_of_parent() else { return };
    let db = Options::new().threads(1).auto_seal(false).open(path).unwrap();
    let layer = db.layer("terrain").unwrap();
    let version = |day: u8| [kit::terrain(1, 3000), vec![day]].concat();
    for day in 0..3 {
        kit::put_all(&db, &layer, [([0; 3], version(day))]);
        db.checkpoint(day.to_string()).unwrap();
    }
    db.seal().unwrap();
    let old = db.open_checkpoint("0").unwrap().layer("terrain").unwrap();
    // A new thread has no context yet.
    let starved = std::thread::scope(|scope| {
        let read = || {
            let _taken = exhaust_memory();
            [&layer, &old].map(|layer| layer.get([0; 3]).map(drop).map_err(|error| error.kind()))
        };
        scope.spawn(read).join().unwrap()
    });
    assert_eq!(starved, [Err(ErrorKind::Io); 2]);
    assert!(*old.get([0; 3]).unwrap().unwrap() == version(0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_lack_of_memory_is_not_taken_for_damage() {
    passes_under("-v 300000", "out_of_memory_child");
}
