//! The job's file, as people type it.

use super::machine::{Machine, assert_says};
use crate::fixtures::write;

#[test]
fn what_is_wrong_is_told_with_its_line() {
    let machine = Machine::new();
    for (line, cause) in [
        ("keep_dayly = 7", "unknown field `keep_dayly`"),
        ("keep_daily = -1", "invalid value"),
        ("keep_within = '6m'", "minutes or months"),
        ("copies = ['s3://key:s3cret@bucket/a']", "login"),
        ("copies = ['sftp://nas/a']", "a copy is a folder"),
        ("copies = ['me@nas:backups']", "HOST:PATH"),
        (r#"state = "C:\new\state""#, "single quotes"),
        (r#"state = "C:\Users""#, "single quotes"),
        ("before = “s3cret”", "straight quotes"),
        ("rcon = 25575", "a host and a port"),
        ("server = 'again'", "duplicate"),
    ] {
        machine.set_job(line);
        let said = machine.ends(2, "run job.toml") + &machine.ends(1, "status job.toml");
        assert_says(&said, &["job.toml, line 5:", cause]);
        assert!(!said.contains("s3cret"), "{said}");
    }
    assert!(!machine.path("disk").exists());
}

#[test]
fn a_typo_that_stops_the_job_is_told_to_whom_the_last_round_told() {
    let machine = Machine::with_job("");
    machine.round(0, "");
    machine.set_job("exclude = [logs]");
    machine.ends(2, "run job.toml");
    let [(path, body)] = &machine.told()[..] else { panic!("not told once") };
    assert!(path == "/failure" && body.contains("line 5"), "{body}");
}

#[test]
fn files_that_windows_has_saved_are_read_the_same() {
    let machine = Machine::new();
    let texts = [
        ("job.toml", "server = 'mc'\ndatabase = 'dä'\n".to_owned()),
        (
            "mc/server.properties",
            machine.server.properties().replace("#Minecraft server properties\n", ""),
        ),
    ];
    let utf8 = |text: &str| text.as_bytes().to_vec();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [&utf8 as &dyn Fn(&str) -> Vec<u8>, &utf16] {
        for (name, text) in &texts {
            write(machine.path(name), encode(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
        }
        assert!(!machine.ends(0, "run job.toml").contains("-live"));
    }
    assert_eq!(super::machine::nights(&machine.path("dä")).len(), 2);
}
