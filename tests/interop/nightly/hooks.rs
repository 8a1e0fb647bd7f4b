//! The owner's commands before and after a snapshot.

use std::fs;
use std::process::Command;

use super::pausing::running;
use super::server::Manner;
use crate::shell::Shell;
use crate::worlds::minecraft_world;

fn hooked(shell: &Shell, line: &str, before: &str) -> Command {
    let mut command = shell.command(line);
    command.args(["--before", before, "--after", "echo after$REGIONSTORE_PASSWORD >> log"]);
    command.env("REGIONSTORE_PASSWORD", "secret");
    command
}

fn log(shell: &Shell) -> String {
    fs::read_to_string(shell.path("log")).unwrap_or_default()
}

#[test]
fn commands_run_around_the_reading_and_see_no_password() {
    let shell = minecraft_world();
    let before = "echo noise; echo made > world/dump.sql";
    let output = hooked(&shell, "snapshot world db --json", before).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&report["files"], &report["live"]), (&3.into(), &false.into()));
    assert_eq!(log(&shell), "after\n");
}

#[test]
fn a_command_counts_as_a_pause_only_if_the_server_saves() {
    let (shell, _server) = running(Manner::Plain);
    for (before, is_live) in [("true", true), ("touch -t 200101010000 mc/world/level.dat", false)] {
        let output = hooked(&shell, "snapshot mc db --no-rcon", before).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).contains("-live"), is_live);
    }
}

#[test]
fn a_command_that_fails_or_hangs_costs_no_backup() {
    // The pipes stay open, and the test waits, unless what the command has started is ended too.
    for (before, said) in [("exit 3", "has failed"), ("sleep 900 & sleep 900", "still ran")] {
        let shell = minecraft_world();
        let mut command = hooked(&shell, "snapshot world db --hook-timeout 1s", before);
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(said), "{output:?}");
        assert!(shell.ok("checkpoint list db").contains("-live"));
        assert_eq!(log(&shell), "after\n");
    }
}

#[test]
fn the_command_for_afterwards_is_made_up_for_after_a_kill() {
    let shell = minecraft_world();
    hooked(&shell, "snapshot world db", "kill -KILL $PPID").output().unwrap();
    assert_eq!(log(&shell), "");
    hooked(&shell, "snapshot world db", "echo before >> log").output().unwrap();
    assert_eq!(log(&shell), "after\nbefore\nafter\n");
}
