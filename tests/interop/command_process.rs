//! The command beside other processes: servers, pipes and Ctrl-C.

use regionstore::Database;

use crate::fixtures::*;
use crate::shell::Shell;

#[test]
fn reading_commands_work_beside_a_running_server() {
    let shell = Shell::new();
    let server = Database::open(shell.path("db")).unwrap();
    let mut tx = server.write().unwrap();
    tx.put(&server.layer("l").unwrap(), [0, 0, 0], b"live").unwrap();
    tx.commit().unwrap();
    server.checkpoint("c").unwrap();
    let _open = server.write().unwrap();

    assert_eq!(shell.ok("get db 0 0 0"), "live");
    for line in [
        "ls db",
        "stat db",
        "verify db",
        "backup db copy",
        "export db out --format anvil",
        "map db m.png",
        "diff db c",
        "checkpoint list db",
        "value list db",
        "restore copy db",
        "prune db --box 0,0,0:1,1,1",
    ] {
        shell.ok(line);
    }
    shell.ends(1, "rm db 0 0 0");
}

#[test]
fn a_closed_pipe_is_no_error_and_stops_no_work() {
    let shell = Shell::new();
    write(shell.path("good/r.0.0.mca"), anvil(&[&noise(1, 300_000), b"b"]));
    write(shell.path("bad/r.1.0.mca"), "cut short");
    for (line, status) in [
        ("import good db", 0),
        ("import bad db", 4),
        ("get db 0 0 0", 0),
        ("ls db --json", 0),
        ("completions zsh", 0),
        ("--help", 0),
        ("prune db --box 0,0,0:0,0,0 --yes", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = shell.command(line);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(status), "{line}");
    }
    assert_eq!(shell.ok("ls db").lines().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_under_the_output_is_an_error() {
    let shell = Shell::new();
    shell.put("put db 0 0 0", b"a");
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(shell.command("get db 0 0 0").stdout(full).output().unwrap().status.code(), Some(1));
}

#[cfg(unix)]
#[test]
fn ctrl_c_during_an_import_leaves_the_database_as_it_was() {
    use std::io::{BufRead, BufReader};

    let shell = Shell::new();
    shell.put("put db 0 0 0 --layer region", b"old");
    let before = shell.ok("ls db");
    // Its complaints fill the pipe, so the import cannot end before they are read.
    let chunks: Vec<_> =
        (0..1024).map(|slot| (slot, 3 + (slot % 8) as u8 * 10, b"new".into())).collect();
    (0..8).for_each(|x| drop(write(shell.path(&format!("world/r.{x}.0.mca")), anvil_of(&chunks))));

    let mut child = shell.command("import world db").spawn().unwrap();
    let mut complaints = BufReader::new(child.stderr.take().unwrap()).lines();
    complaints.next().unwrap().unwrap();
    let signal = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    // Slowly, so that the handler's thread gets its turn however busy the machine is.
    complaints.for_each(|_| std::thread::sleep(std::time::Duration::from_micros(500)));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(shell.ok("ls db"), before);
    shell.ok("verify db");
}
