//! Runs the example, which a plain `cargo test` builds.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use regionstore::Database;

/// Starts it, and gives the frame and the ore that it resumes with, after checking the ore.
fn start(world: &Path, frames: u64) -> (Child, impl Iterator<Item = String> + use<>, [u64; 2]) {
    let tests = std::env::current_exe().unwrap();
    let example = tests.ancestors().nth(2).unwrap().join("examples/miners");
    let mut command = Command::new(example);
    let mut game =
        command.arg(world).arg(frames.to_string()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(game.stdout.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.next().unwrap();
    let numbers: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    let [frame, carried, mined] = numbers[..] else { panic!("{line}") };
    assert_eq!(carried, mined, "{line}");
    (game, lines, [frame, carried])
}

fn wait_for_commits(world: &Path, count: u64) {
    let (reader, started) = (Database::open_read_only(world).unwrap(), Instant::now());
    let first = reader.snapshot().commit_number();
    while reader.snapshot().commit_number() < first + count {
        assert!(started.elapsed() < Duration::from_secs(60), "the game saves nothing");
        std::thread::sleep(Duration::from_millis(1));
        reader.refresh().unwrap();
    }
}

#[test]
fn the_example_is_killed_and_resumes_with_the_ore_that_the_ground_lacks() {
    let world = tempfile::tempdir().unwrap();
    let mut resumed = Vec::new();
    for life in 0..12 {
        let (mut game, _lines, state) = start(world.path(), 100_000);
        resumed.push(state);
        wait_for_commits(world.path(), 4 + life);
        std::thread::sleep(Duration::from_micros(life * 1400));
        game.kill().unwrap();
        game.wait().unwrap();
    }
    assert!(resumed.is_sorted_by(|a, b| a[0] < b[0] && a[1] <= b[1]), "{resumed:?}");
    assert!(resumed[11][1] > 100, "{resumed:?}");

    let (mut game, mut lines, [frame, _]) = start(world.path(), 20);
    assert_eq!(lines.next().unwrap(), format!("leaving at frame {}", frame + 20));
    assert!(game.wait().unwrap().success());
    let (mut game, _lines, [resumed, _]) = start(world.path(), 1);
    assert!(game.wait().unwrap().success() && resumed == frame + 20);
}
