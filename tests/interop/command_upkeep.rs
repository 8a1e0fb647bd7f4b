//! The command on a database that has grown, rotted or been mixed with a copy of itself.

use crate::fixtures::*;
use crate::kit::{disk_bytes, region_files};
use crate::shell::Shell;
use crate::worlds::copy_folder;

#[test]
fn commands_that_write_keep_the_database_small_without_compact() {
    let shell = Shell::new();
    for round in 0..30 {
        shell.put("put db 0 0 0", &noise(round, 4_000_000));
    }
    let bytes = disk_bytes(&shell.path("db"));
    assert!(bytes < 50_000_000, "{bytes} of 120 MB are left");
}

#[test]
fn a_backup_goes_past_damage_only_if_told_and_keeps_its_last_good_version() {
    let shell = Shell::new();
    shell.put("put db 0 0 0", b"good");
    shell.ok("backup db copy");
    shell.put("put db 0 0 0", &noise(1, 20_000));
    shell.put("put db 1 0 0", b"new");
    // More than parity can bring back.
    (0..4).for_each(|block| shell.damage("db", &noise(1, 20_000)[block * 4096..]));
    assert!(shell.ends(4, "backup db copy").1.contains("--past-damage"));
    shell.ends(3, "get copy 1 0 0");

    assert_eq!(shell.json(4, "backup db copy --past-damage")["kept_versions"], 1);
    assert_eq!([shell.ok("get copy 0 0 0"), shell.ok("get copy 1 0 0")], ["good", "new"]);
}

#[test]
fn restore_brings_back_what_a_lost_file_held() {
    let shell = Shell::new();
    (0..2).for_each(|x| shell.put(&format!("put db {x} 0 0"), &noise(x, 600_000)));
    shell.ok("compact db");
    shell.ok("backup db copy");
    shell.put("put db 0 0 0", b"later");
    shell.ok("compact db");
    for file in region_files(&shell.path("db"), "sealed") {
        std::fs::remove_file(file).unwrap();
    }
    shell.ends(4, "get db 1 0 0");
    shell.ends(4, "restore copy db");
    shell.ends(4, "restore db copy --yes");
    shell.ends(0, "restore copy db --yes");
    assert_eq!(shell.feed("get db 1 0 0", b"").stdout, noise(1, 600_000));
    shell.ok("verify db");
}

#[test]
fn damage_in_history_is_told_apart_and_spares_the_live_world() {
    let shell = Shell::new();
    shell.put("put db 0 0 0", &noise(1, 20_000));
    shell.ok("checkpoint make db old");
    shell.put("put db 0 0 0", b"live");
    (0..4).for_each(|block| shell.damage("db", &noise(1, 20_000)[block * 4096..]));
    assert_eq!(shell.json(4, "log db 0 0 0")[1]["state"], "damaged");
    let verified = shell.json(4, "verify db");
    let damage = verified["damage"].as_array().unwrap();
    assert!(damage.iter().any(|damage| damage["in_history"] == true), "{verified}");
    let repaired = shell.json(4, "repair db saved");
    assert!(
        repaired["complete"] == true && repaired["history_losses"][0].is_object(),
        "{repaired}"
    );
    assert_eq!(shell.ok("get saved 0 0 0"), "live");
}

#[test]
fn of_two_mixed_copies_either_can_be_kept_or_repaired() {
    let shell = Shell::new();
    shell.put("put db 0 0 0", b"shared");
    copy_folder(&shell.path("db"), &shell.path("laptop"));
    for (seed, copy) in [(1, "db"), (2, "laptop")] {
        shell.put(&format!("put {copy} 0 0 0"), copy.as_bytes());
        shell.put(&format!("put {copy} 1 0 0"), &noise(seed, 2_000_000));
        shell.ok(&format!("compact {copy}"));
    }
    copy_folder(&shell.path("laptop"), &shell.path("db"));

    assert!(shell.ends(1, "rm db 0 0 0").1.contains("regionstore lines"));
    let lines = shell.json(0, "lines db");
    assert!(lines[0]["state"] == "current" && lines[1]["state"] == "rival", "{lines}");
    let (rival, current) = (lines[1]["head"].as_str().unwrap(), shell.ok("get db 0 0 0"));
    let verified = shell.ends(4, "verify db").0;
    assert!(verified.contains(rival) && verified.contains("regionstore lines"), "{verified}");
    assert_eq!(shell.json(0, "repair db first")["other_lines"][0], rival);
    shell.ok(&format!("repair {rival} second"));
    let other = shell.ok("get second 0 0 0");
    assert!(shell.ok("get first 0 0 0") == current && other != current);

    shell.ends(3, "lines db --keep nonsense");
    assert!(shell.ok(&format!("lines db --keep {rival}")).contains("\tset aside\t"));
    shell.ok("rm db 1 0 0");
    assert_eq!(shell.ok("get db 0 0 0"), other);
    assert!(shell.json(0, "verify db")["strays"][0].is_string());
    shell.ends(1, "lines nowhere");
}

#[test]
#[cfg(target_os = "linux")]
fn stat_fits_under_a_cap_on_memory_however_many_cores_there_are() {
    let shell = Shell::new();
    let db = regionstore::Database::open(shell.path("db")).unwrap();
    let chunks = (0..600).map(|x| ([x, 0, 0], crate::kit::terrain(x as u64, 20_000)));
    crate::kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
    db.close().unwrap();
    let output = std::process::Command::new("sh")
        .args(["-c", r#"ulimit -v 100000 && exec "$0" stat "$1" --threads 16"#])
        .arg(env!("CARGO_BIN_EXE_regionstore"))
        .arg(shell.path("db"))
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
