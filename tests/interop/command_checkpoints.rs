//! Thinning checkpoints, and what the command tells of history.

use serde_json::{Value, json};

use crate::fixtures::*;
use crate::kit::disk_bytes;
use crate::shell::Shell;
use crate::worlds::*;

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn thinning_lists_first_and_spares_named_checkpoints_unless_told() {
    let shell = minecraft_world();
    let first = shell.snapshot();
    shell.ok("checkpoint make db mine");
    shell.snapshot();
    let last = shell.snapshot();
    save_dimension(&shell.path("world"), -2..2, "crater");
    shell.ok("rollback db world --at 0s --area 0,0:0,0 --yes");
    let kinds = || column(&shell.json(0, "checkpoint list db"), "kind");

    let listed = shell.ok("checkpoint thin db --keep-monthly 1 --keep-within 0s");
    assert!(
        listed.starts_with(&first) && listed.contains("drop 2 checkpoints and keep 3"),
        "{listed}"
    );
    assert_eq!(kinds(), json!(["automatic", "named", "automatic", "automatic", "undo"]));
    assert_eq!(shell.json(0, "checkpoint thin db --keep-last 1 --yes")["count"], 2);
    assert_eq!(kinds(), json!(["named", "automatic", "undo"]));
    shell.ok("checkpoint thin db --keep-daily 1 --keep-within 0s --include-named --yes");
    assert_eq!(shell.json(0, "checkpoint list db")[0]["name"], last);
    for rules in
        ["--yes", "--keep-last 0 --yes", "--keep-daily x", "--keep-within 0s", "--keep-within 6m"]
    {
        shell.ends(2, &format!("checkpoint thin db {rules}"));
    }
}

#[test]
fn a_snapshot_of_the_griefing_does_not_push_out_the_clean_one() {
    let shell = minecraft_world();
    shell.snapshot();
    save_dimension(&shell.path("world"), -2..2, "crater");
    shell.snapshot();
    for rules in ["--keep-daily 14 --keep-weekly 8", "--keep-within 1mo"] {
        assert_eq!(shell.json(0, &format!("checkpoint thin db {rules} --yes"))["kept"], 2);
    }
}

#[test]
fn what_history_takes_is_told_and_thinning_frees_it() {
    let shell = Shell::new();
    for night in 0..5 {
        shell.put("put db 0 0 0", &noise(night, 500_000));
        shell.ok(&format!("checkpoint make db {night}"));
    }
    shell.ok("compact db");
    let history = shell.json(0, "stat db")["history_bytes"].as_u64().unwrap();
    assert!((1_900_000..2_300_000).contains(&history), "{history}");
    assert_eq!(shell.json(0, "checkpoint list db --long")["history_bytes"], history);
    assert!(shell.ok("checkpoint list db --long").contains("history takes about 2."));
    assert!(shell.ok("checkpoint list db").lines().all(|line| line.split('\t').count() == 2));

    shell.ok("checkpoint thin db --keep-last 1 --include-named --yes");
    assert!(disk_bytes(&shell.path("db")) < 700_000);
    assert_eq!(shell.feed("get db 0 0 0 --checkpoint 4", b"").stdout, noise(4, 500_000));
}

#[test]
fn the_history_of_a_small_world_becomes_deltas_before_it_outgrows_the_world() {
    let (shell, mut chunk) = (Shell::new(), noise(1, 600_000));
    for night in 0..12 {
        chunk[night] ^= 1;
        shell.put("put db 0 0 0", &chunk);
        shell.ok(&format!("checkpoint make db {night}"));
        let bytes = disk_bytes(&shell.path("db"));
        assert!(bytes < 2_000_000, "{bytes} on night {night}");
    }
}

#[test]
fn log_lists_each_version_with_the_last_checkpoint_that_has_it() {
    let shell = Shell::new();
    for (day, text) in [("mon", "hut"), ("tue", "same"), ("wed", "gone"), ("thu", "house")] {
        for (put, remove) in
            [("put db -1 0 2", "rm db -1 0 2"), ("value put db motd", "value rm db motd")]
        {
            match text {
                "same" => {}
                "gone" => drop(shell.ok(remove)),
                _ => shell.put(put, text.as_bytes()),
            }
        }
        shell.ok(&format!("checkpoint make db {day}"));
    }
    for line in ["log db -1 0 2", "value log db motd"] {
        let listed = shell.ok(line);
        let starts: Vec<_> =
            listed.lines().map(|row| Vec::from_iter(row.split('\t').step_by(2).take(2))).collect();
        assert_eq!(starts, [["(now)", "5"], ["wed", "absent"], ["tue", "3"]]);
        assert!(listed.lines().all(|row| row.contains(" UTC\t")), "{listed}");
        assert_eq!(shell.json(0, line)[2]["checkpoint"]["name"], "tue");
    }
    for line in ["log db 0 0 0", "log db -1 0 2 --layer other", "value log db other"] {
        shell.ends(3, line);
    }
}

#[test]
fn diff_leaves_out_a_new_time_alone_if_asked_or_given_a_time() {
    let shell = Shell::new();
    (0..2).for_each(|x| shell.put(&format!("put db {x} 0 0 --time 1"), b"old"));
    shell.ok("checkpoint make db before");
    shell.put("put db 0 0 0 --time 2", b"old");
    shell.put("put db 1 0 0 --time 2", b"new");
    let changed = |line| column(&shell.json(0, line), "x");
    assert_eq!(changed("diff db before"), json!([0, 1]));
    assert_eq!(changed("diff db before --ignore-time"), json!([1]));
    assert_eq!(changed("diff db --at 0s"), json!([1]));
}
