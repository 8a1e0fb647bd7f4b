//! A copy that has what the database lacks.

use std::fs;

use super::machine::{Machine, assert_says, nights};
use crate::fixtures::{noise, write};
use crate::worlds::{contents, copy_folder};

/// Each night has other land and another large file. Their checkpoints may share a second.
fn play(machine: &Machine, night: u64) {
    machine.server.game().play(&mut fastrand::Rng::with_seed(night), 3);
    write(machine.path("mc/world/data/map.dat"), noise(night, 100_000));
}

fn assert_every_night_comes_back(machine: &Machine, db: &str) {
    let nights = nights(&machine.path(db));
    assert_eq!(nights.len(), machine.server.game().flushed.len());
    assert!(nights.is_sorted_by_key(|(_, time)| time));
    for (index, (name, _)) in nights.iter().enumerate() {
        machine.ends(0, &format!("export {db} out --checkpoint {name}"));
        assert!(contents(&machine.path("out/world")) == machine.server.game().flushed[index]);
        machine.shell.delete("out");
    }
}

#[test]
fn after_a_disk_is_put_back_one_command_joins_the_copys_nights_with_those_since() {
    let machine = Machine::new();
    let bucket = url::Url::from_file_path(machine.path("bucket")).unwrap();
    machine.set_job(&format!("copies = ['disk/beside', '{bucket}']"));
    for night in 0..3 {
        play(&machine, night);
        machine.round(0, "");
        if night == 0 {
            copy_folder(&machine.path("disk"), &machine.path("image"));
        }
    }
    let sent = nights(&machine.path("disk/db"));
    machine.shell.delete("disk");
    fs::rename(machine.path("image"), machine.path("disk")).unwrap();

    // Checkpoints are named by the second, and no disk is put back within one.
    std::thread::sleep(std::time::Duration::from_secs(1));
    play(&machine, 3);
    assert_says(&machine.round(1, ""), &["this copy is newer", "job.toml --take-back"]);
    let since = nights(&machine.path("disk/db")).pop().unwrap();
    play(&machine, 4);
    assert_says(&machine.round(0, "--take-back"), &["2 checkpoints more"]);
    let joined = nights(&machine.path("disk/db"));
    assert_eq!(joined[..3], sent);
    assert_eq!(joined[3].1, since.1);
    play(&machine, 5);
    machine.round(0, "");

    machine.ends(0, &format!("bucket restore {bucket} restored"));
    assert_every_night_comes_back(&machine, "restored");
    assert_eq!(nights(&machine.path("disk/beside")), nights(&machine.path("restored")));
    assert_eq!(machine.path("disk").read_dir().unwrap().count(), 2);
}

#[test]
fn a_new_machine_neither_starts_over_nor_thins_what_the_copy_has_kept() {
    let machine = Machine::with_job("copies = ['usb']");
    for night in 0..2 {
        play(&machine, night);
        machine.round(0, "");
    }
    ["disk", "job.state.json"].into_iter().for_each(|name| machine.shell.delete(name));
    machine.set_job("copies = ['usb']\nkeep_last = 1");
    assert_says(&machine.round(1, ""), &["usb has one", "--take-back"]);
    assert_says(&machine.round(1, "--take-back"), &["would drop 1 checkpoint"]);
    assert!(!machine.path("disk").exists());

    machine.set_job("copies = ['usb']");
    machine.round(0, "--take-back");
    assert_every_night_comes_back(&machine, "disk/db");
}
