//! `snapshot` beside a running server.

use regionstore::Database;
use regionstore::interop::mirror::{self, UpdateOptions};

use super::server::{Manner, PASSWORD, Server};
use crate::fixtures::write;
use crate::shell::Shell;
use crate::worlds::*;

const PAUSE: [&str; 3] = ["save-off", "save-all flush", "save-on"];

pub fn running(manner: Manner) -> (Shell, Server) {
    let shell = Shell::new();
    let server = Server::start(&shell.path("mc"));
    server.game().manner = manner;
    (shell, server)
}

/// Whether the checkpoint is marked as live, and what was said on standard error.
#[track_caller]
pub fn snapshot(shell: &Shell, status: i32, rest: &str) -> (bool, String) {
    let (out, errors) = shell.ends(status, &format!("snapshot --json {rest}"));
    let report: serde_json::Value = serde_json::from_str(&out).unwrap();
    let is_live = report["checkpoint"].as_str().unwrap().ends_with("-live");
    assert_eq!(report["live"], is_live);
    assert!(!(out + &errors).contains(PASSWORD));
    (is_live, errors)
}

#[test]
fn what_the_server_has_in_memory_is_stored_as_one_moment() {
    let cases = [(Manner::Plain, "mc"), (Manner::Halting, "mc/world"), (Manner::HangsUp, "mc")];
    for (manner, source) in cases {
        let (shell, server) = running(manner);
        server.game().play(&mut fastrand::Rng::with_seed(1), 5);
        assert_eq!(snapshot(&shell, 0, &format!("{source} db")), (false, String::new()));
        assert_eq!(server.game().commands, PAUSE);
        shell.ok("export db out");
        let world = shell.path(if source == "mc" { "out/world" } else { "out" });
        assert_eq!(contents(&world), server.game().flushed[0]);
    }
}

#[test]
fn saving_is_on_again_before_the_checkpoint_is_made() {
    let (shell, server) = running(Manner::Plain);
    let (db, (tell, told)) = (shell.path("db"), std::sync::mpsc::channel());
    let count = move || Database::open_read_only(&db).unwrap().list_checkpoints().count();
    server.game().at_save_on = Some(Box::new(move || tell.send(count()).unwrap()));
    shell.ok("snapshot mc db");
    assert_eq!(told.try_recv(), Ok(0));
}

#[test]
fn without_rcon_it_is_taken_live_and_advised_once() {
    let (shell, server) = running(Manner::Plain);
    write(shell.path("mc/server.properties"), server.properties().replace("=true", "=false"));
    let (is_live, advice) = snapshot(&shell, 0, "mc db");
    assert!(is_live && advice.contains("enable-rcon=true"), "{advice}");
    assert_eq!(snapshot(&shell, 0, "mc db"), (true, String::new()));
    server.game().stop();
    assert_eq!(snapshot(&shell, 0, "mc db"), (false, String::new()));
    assert_eq!(server.game().logins, 0);
}

#[test]
fn a_pause_that_has_not_held_is_never_taken_for_one_moment() {
    let (shell, server) = running(Manner::Meddled);
    assert!(snapshot(&shell, 0, "mc db").0);
    server.game().manner = Manner::FailsToSave;
    let (is_live, errors) = snapshot(&shell, 0, "mc db");
    assert!(is_live && errors.contains("could not carry out save-all flush"), "{errors}");
    assert!(server.game().is_saving);

    write(shell.path("mc/server.properties"), server.properties() + "rcon.password=hunter2\n");
    let (is_live, errors) = snapshot(&shell, 0, "mc db");
    assert!(is_live && errors.contains("refuses the password") && !errors.contains("hunter2"));
}

#[test]
fn settings_copied_from_another_server_do_not_pass_for_a_pause() {
    let (shell, other) = running(Manner::Plain);
    let own = Server::start(&shell.path("copy"));
    write(shell.path("copy/server.properties"), other.properties());
    let (is_live, errors) = snapshot(&shell, 0, "copy db");
    assert!(is_live && errors.contains("it is another one"), "{errors}");
    assert!(other.game().is_saving);

    assert!(!snapshot(&shell, 0, &format!("copy db --rcon {}", own.address)).0);
    own.game().stop();
    assert_eq!(snapshot(&shell, 0, "copy db"), (false, String::new()));
    assert_eq!(other.game().logins, 1);
}

#[test]
fn each_server_in_a_folder_is_paused() {
    let shell = Shell::new();
    let servers = ["all/a", "all/old/b"].map(|name| Server::start(&shell.path(name)));
    assert_eq!(snapshot(&shell, 0, "all db"), (false, String::new()));
    servers.iter().for_each(|server| assert_eq!(server.game().commands, PAUSE));
}

#[test]
fn saving_is_on_again_after_an_error() {
    let (shell, server) = running(Manner::Plain);
    shell.ends(1, "snapshot mc db --exclude ../outside");
    assert_eq!(server.game().commands, PAUSE);
}

#[test]
fn saving_that_stays_off_is_an_error_and_is_tried_again() {
    let (shell, server) = running(Manner::Deaf);
    assert!(snapshot(&shell, 1, "mc db").1.contains("give it save-on"));
    server.game().manner = Manner::Plain;
    let _writer = Database::open(shell.path("db")).unwrap();
    shell.ends(1, "snapshot mc db");
    assert!(server.game().is_saving);
}

#[test]
fn the_next_run_after_a_kill_turns_saving_on_even_if_it_fails() {
    let (shell, server) = running(Manner::Stalls);
    let mut child = shell.command("snapshot mc db").spawn().unwrap();
    server.wait_until(|game| game.commands.len() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    server.game().manner = Manner::Plain;
    assert!(!server.game().is_saving);

    let _writer = Database::open(shell.path("db")).unwrap();
    shell.ends(1, "snapshot mc db");
    assert!(server.game().is_saving);
    // From then on, saving that is off is the owner's doing.
    shell.ends(1, "snapshot mc db");
    assert_eq!(server.game().commands, PAUSE);
}

#[cfg(unix)]
#[test]
fn saving_is_on_again_after_ctrl_c_or_a_stop_of_the_service() {
    use rustix::process::Signal;
    for signal in [Signal::INT, Signal::TERM] {
        let (shell, server) = running(Manner::Stalls);
        let mut child = shell.command("snapshot mc db").spawn().unwrap();
        server.wait_until(|game| game.commands.len() == 2);
        super::signal(&child, signal);
        server.wait_until(|game| game.logins == 2);
        server.game().manner = Manner::Plain;
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(server.game().commands, PAUSE);
    }
}

#[cfg(unix)]
#[test]
fn a_second_ctrl_c_does_not_wait_for_a_long_flush_and_saving_is_on_after_it() {
    let (shell, server) = running(Manner::Stalls);
    let mut child = shell.command("snapshot mc db").spawn().unwrap();
    server.wait_until(|game| game.commands.len() == 2);
    super::signal(&child, rustix::process::Signal::INT);
    std::thread::sleep(std::time::Duration::from_millis(300));
    server.wait_until(|game| game.logins == 2);
    super::signal(&child, rustix::process::Signal::INT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    server.game().manner = Manner::Plain;
    server.wait_until(|game| game.is_saving);
}

#[cfg(target_os = "linux")]
#[test]
fn the_library_marks_what_it_takes_beside_a_game() {
    let (shell, map) = luanti_world();
    let db = Database::open(shell.path("db")).unwrap();
    assert!(mirror::update(&db, shell.path("world"), UpdateOptions::new()).unwrap().is_live);
    drop(map);
    assert!(mirror::was_taken_live(&db.list_checkpoints().next().unwrap().unwrap()));
}

#[test]
fn the_library_takes_the_word_of_a_caller_that_pauses() {
    let shell = minecraft_world();
    let db = Database::open(shell.path("db")).unwrap();
    for held_still in [true, false] {
        let options = UpdateOptions::new().after_reading(move || held_still);
        assert_eq!(mirror::update(&db, shell.path("world"), options).unwrap().is_live, !held_still);
    }
}
