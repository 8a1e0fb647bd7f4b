//! `setup` without questions. The only programs on its path are stand-ins that install nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::machine::{Machine, assert_says, nights, said};
use crate::fixtures::{files_in, write};
use crate::mock::s3::{Dialect, S3, refusal};

const ODD_JOB: &str = "it's 100% $HOME \"x\"/job.toml";
const CRONTAB: &str = r#"[ "$1" = -l ] || exec /bin/cat > crontab
/bin/cat crontab 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }"#;

fn add_program(machine: &Machine, name: &str, script: &str) {
    // Written by another process, since no file can be run while a child of ours has it open.
    let path = machine.path("bin").join(name);
    let text = write(machine.path("bin/text"), format!("#!/bin/sh\n{script}\n"));
    assert!(Command::new("install").arg(text).arg(path).status().unwrap().success());
}

fn setup(machine: &Machine, options: &str) -> Command {
    let mut command = machine.command(&format!("setup mc --unit-folder units {options}"));
    command.args(["--config", ODD_JOB]);
    command
}

fn run_as_a_timer(line: &str) {
    let mut command = Command::new("/bin/sh");
    said(0, command.args(["-c", line]).env_clear().current_dir("/").output().unwrap());
}

#[test]
fn without_consent_nothing_is_written_or_installed() {
    let machine = Machine::new();
    add_program(&machine, "crontab", CRONTAB);
    machine.server.game().stop();
    let before = files_in(&machine.path(""));
    assert_says(&machine.ends(2, "setup mc --unit-folder units"), &["Install a line", "--yes"]);
    assert!(files_in(&machine.path("")) == before);

    machine.ends(0, "setup mc --yes --no-timer");
    assert!(!machine.path("crontab").exists());
    machine.ends(0, "run");
    assert_says(&machine.ends(0, "status mc"), &["2 checkpoints", "unless its disk is lost"]);
    assert_says(&machine.ends(2, "setup mc --yes --no-timer --keep-all"), &["set up already"]);
}

#[test]
fn the_crontab_gets_one_line_that_works_with_nothing_of_the_shell() {
    let (machine, store) = (Machine::new(), S3::new(Dialect::Amazon));
    let endpoint = store.serve_behind(|request| {
        (!request.head.contains("Credential=dummy/")).then(|| refusal(403, "AccessDenied"))
    });
    add_program(&machine, "crontab", CRONTAB);
    write(machine.path("crontab"), b"# caf\xe9\n@reboot start");
    let with_keys = |options| {
        let mut command = setup(&machine, options);
        command.env("AWS_ENDPOINT", &endpoint).env("AWS_ACCESS_KEY_ID", "dummy");
        command.env("AWS_SECRET_ACCESS_KEY", "s3cret");
        command
    };
    let options = "--copy s3://worlds/valley --yes";
    assert_says(&said(2, with_keys(options).output().unwrap()), &["needs one of its own"]);
    let output = with_keys(options).env("REGIONSTORE_PASSWORD", "s3cret too").output().unwrap();
    let report = said(0, output);
    assert!(report.contains("bucket restore s3://worlds/valley") && !report.contains("s3cret"));
    said(0, setup(&machine, "--yes --no-run --at 3:07").output().unwrap());

    let table = fs::read(machine.path("crontab")).unwrap();
    let line = table.strip_prefix(b"# caf\xe9\n@reboot start\n7 3 * * * ").unwrap();
    let line = str::from_utf8(line).unwrap();
    assert!(line.lines().count() == 1 && !line.replace(r"\%", "").contains('%'), "{line}");
    let sent = store.billed();
    run_as_a_timer(&line.replace(r"\%", "%"));
    assert!(nights(&machine.path("job-backup.db")).len() == 2 && store.billed() != sent);
    for end in ["toml", "password", "env", "state.json"] {
        let file = machine.path(ODD_JOB).with_extension(end);
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{end}");
    }
}

#[test]
fn a_crontab_that_cannot_be_read_is_not_replaced() {
    let machine = Machine::new();
    add_program(&machine, "crontab", r#"[ "$1" = -l ] && exit 1; : > crontab"#);
    assert_says(&said(1, setup(&machine, "--yes").output().unwrap()), &["No timer is installed"]);
    assert!(!machine.path("crontab").exists());
}

#[test]
fn systemd_gets_a_timer_that_makes_up_for_missed_nights() {
    let machine = Machine::new();
    add_program(&machine, "systemctl", r#"echo "$@" >> calls"#);
    add_program(&machine, "loginctl", r#"echo "$@" >> calls"#);
    said(0, setup(&machine, "--yes --no-run").output().unwrap());
    let units: Vec<_> = files_in(&machine.path("units")).into_iter().collect();
    let [(_, service), (name, timer)] = &units[..] else { panic!("{units:?}") };
    assert_says(str::from_utf8(timer).unwrap(), &["*-*-* 04:00:00", "Persistent=true"]);
    let calls = fs::read_to_string(machine.path("calls")).unwrap();
    assert_says(&calls, &[&format!("enable --now {}", name.display())]);
    assert_eq!(calls.contains("enable-linger"), !rustix::process::geteuid().is_root());

    let service = str::from_utf8(service).unwrap();
    let line = service.lines().find_map(|it| it.strip_prefix("ExecStart=/bin/sh -c \"")).unwrap();
    let (mut plain, mut rest) = (String::new(), line.strip_suffix('"').unwrap().chars());
    while let Some(c) = rest.next() {
        let meant = if "%$\\".contains(c) { rest.next().unwrap() } else { c };
        assert!(c != '"' && (c == meant || (c, meant) == ('\\', '"')), "{line}");
        plain.push(meant);
    }
    run_as_a_timer(&plain);
    assert_eq!(nights(&machine.path("job-backup.db")).len(), 1);
}
