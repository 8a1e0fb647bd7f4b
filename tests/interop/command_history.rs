//! Checkpoints, backups, and the commands that ask before they destroy.

use serde_json::json;

use crate::fixtures::files_in;
use crate::shell::Shell;

#[test]
fn diff_lists_what_changed_since_a_checkpoint() {
    let shell = Shell::new();
    (0..3).for_each(|x| shell.put(&format!("put db {x} 0 0 --layer l"), b"old"));
    shell.ok("checkpoint make db before");
    shell.ends(1, "checkpoint make db before");
    shell.put("put db 0 0 0", b"new");
    shell.put("put db 3 0 0", b"new");
    shell.ok("rm db 1 0 0");
    shell.put("value put db seed", b"7");
    let expected = "added\tseed\nmodified\tl\t0\t0\t0\nremoved\tl\t1\t0\t0\nadded\tl\t3\t0\t0\n";
    assert_eq!(shell.ok("diff db before"), expected);
    let in_box = json!([{ "change": "added", "layer": "l", "x": 3, "y": 0, "z": 0 }]);
    assert_eq!(shell.json(0, "diff db before --box 2,0,0:9,0,0"), in_box);

    shell.ok("restore db db --checkpoint before --yes");
    assert_eq!(shell.ok("diff db before"), "");
    assert_eq!(shell.json(0, "checkpoint list db")[0]["name"], "before");
    shell.ok("checkpoint drop db before");
    shell.ends(3, "checkpoint drop db before");
}

#[test]
fn restore_changes_only_its_box_and_only_with_yes() {
    let shell = Shell::new();
    (-1..2).for_each(|x| shell.put(&format!("put db {x} 0 0"), b"house"));
    shell.ok("backup db copy");
    (-2..2).for_each(|x| shell.put(&format!("put db {x} 0 0"), b"crater"));
    let before = files_in(&shell.path("db"));
    let plan = shell.json(0, "restore copy db --box -2,0,0:0,0,0");
    assert_eq!((&plan["count"], &plan["applied"]), (&json!(3), &json!(false)));
    assert_eq!(plan["changes"][0]["change"], "removed");
    assert!(files_in(&shell.path("db")) == before);

    shell.ok("restore copy db --box -2,0,0:0,0,0 --yes");
    shell.ends(3, "get db -2 0 0");
    assert_eq!([shell.ok("get db 0 0 0"), shell.ok("get db 1 0 0")], ["house", "crater"]);
}

#[test]
fn prune_removes_what_meets_every_condition_and_only_with_yes() {
    let shell = Shell::new();
    for place in ["0 0 0 --time 5", "50 0 0 --time 5", "51 0 0", "52 0 0 --time 0"] {
        shell.put(&format!("put db {place} --layer l"), b"a");
    }
    let (before, line) =
        (files_in(&shell.path("db")), "prune db --outside -9,0,-9:9,0,9 --older-than 30d");
    assert_eq!(shell.ok(line), "removed\tl\t50\t0\t0\nWould remove 1 chunk; add --yes to do it\n");
    assert!(files_in(&shell.path("db")) == before);
    shell.ok(&format!("{line} --yes"));
    shell.ends(3, "get db 50 0 0");
    assert_eq!(shell.ok("ls db").lines().count(), 3);
    assert_eq!(shell.json(0, "prune db --box 51,0,0:60,0,0 --yes")["count"], 2);
}

#[test]
fn times_are_shown_as_dates() {
    let shell = Shell::new();
    shell.put("put db 0 0 0 --time 951868799000", b"a");
    shell.put("put db 1 0 0 --time 13574608496000", b"a");
    let key = "Blue is 2000-02-29 23:59:59 UTC, yellow is 2400-02-29 12:34:56 UTC";
    assert!(shell.ok("map db out.png --by age").contains(key));
}
