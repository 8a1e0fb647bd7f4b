//! Times, boxes and areas mean what the owner meant, or are refused.

use crate::shell::Shell;
use crate::worlds::*;

/// The status, and all that it printed, of a command whose last word may have spaces.
fn run(shell: &Shell, line: &str, last: &str) -> (i32, String) {
    let output = shell.command(line).arg(last).env("TZ", "UTC").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[cfg(unix)]
#[test]
fn a_date_is_understood_however_it_is_written() {
    let shell = minecraft_world();
    shell.snapshot();
    for (typed, meant) in [
        ("20150301040000", "2015-03-01 04:00:00"),
        ("201503010400", "2015-03-01 04:00:00"),
        ("20150301", "2015-03-01 00:00:00"),
        ("20150301-040506", "2015-03-01 04:05:06"),
        ("2015-03-01T04-05", "2015-03-01 04:05:00"),
        ("2015-03-01_04-05-06", "2015-03-01 04:05:06"),
        ("2015/3/1", "2015-03-01 00:00:00"),
        ("2015/03/01 4:05", "2015-03-01 04:05:00"),
        ("2015-03-01T04:05:06Z", "2015-03-01 04:05:06"),
        ("2015-03-01T04:05-02:00", "2015-03-01 06:05:00"),
        ("2015-03-01 04:05:06+01", "2015-03-01 03:05:06"),
        ("1425182400", "2015-03-01 04:00:00"),
        ("1425182400000", "2015-03-01 04:00:00"),
    ] {
        let (status, said) = run(&shell, "export db out --at", typed);
        assert!(status == 3 && said.contains(&format!("as old as {meant}")), "{typed}: {said}");
    }
    for typed in ["yesterday", "Yesterday 18:30"] {
        assert_eq!(run(&shell, "export db out --at", typed).0, 3, "{typed}");
    }
}

#[test]
fn an_unclear_time_removes_nothing() {
    let shell = minecraft_world();
    shell.snapshot();
    for typed in ["2015030104", "20151301040000", "2099030104000", "1425182400000000", "18:30:00"] {
        assert_eq!(
            run(&shell, "prune db --layer region --yes --older-than", typed).0,
            2,
            "{typed}"
        );
    }
    assert!(shell.ends(1, "prune db --layer region --yes --older-than 90").1.contains("90d"));
    let errors = shell.ends(0, "prune db --layer region --yes --older-than 20150301040000").1;
    assert!(errors.contains("2015-0"), "{errors}");
    assert_eq!(shell.count("region"), 4);
}

#[test]
fn the_date_that_the_list_prints_picks_its_checkpoint_and_the_choice_is_told() {
    let shell = Shell::new();
    shell.put("put db 0 0 0", b"a");
    (0..4).for_each(|number| drop(shell.ok(&format!("checkpoint make db night-{number}"))));
    for row in shell.ok("checkpoint list db --long").lines().take(4) {
        let fields: Vec<_> = row.split('\t').collect();
        for line in ["ls db --at", "export db out --format anvil --dry-run --at"] {
            let (status, said) = run(&shell, line, fields[2]);
            assert!(status == 0 && said.contains(fields[0]), "{row}: {said}");
        }
    }
}

#[test]
fn the_height_of_a_box_does_not_count_in_minecraft() {
    let shell = minecraft_world();
    let then = shell.snapshot();
    save_dimension(&shell.path("world"), -2..2, "crater");
    shell.snapshot();
    assert_eq!(shell.ok("ls db --layer region --box 0,4,0:1,5,0").lines().count(), 2);
    assert_eq!(shell.ok(&format!("diff db {then} --box 0,4,0:1,5,0")).lines().count(), 6);
    let restore = format!("restore db db --checkpoint {then} --box 0,4,0:0,5,0");
    assert_eq!(shell.json(0, &restore)["count"], 3);
    assert_eq!(shell.json(0, "map db m.png --by size --area 0,64,0:20,70,20")["chunks"], 2);
    shell.ok("prune db --dimension overworld --outside 0,4,0:1,5,0 --yes");
    assert_eq!(shell.count("region"), 2);
}

#[test]
fn in_a_games_own_layer_the_height_counts_and_a_box_around_nothing_is_named() {
    let shell = Shell::new();
    shell.put("put db 0 0 0 --layer entities", b"a sheep");
    assert!(shell.ends(0, "prune db --box 0,4,0:1,5,0 --yes").1.contains("no chunk lies"));
    assert!(shell.ends(1, "prune db --outside 900,900:999,999 --yes").1.contains("no chunk lies"));
    assert!(shell.ends(0, "ls db --box 900,900:999,999").1.contains("no chunk lies"));
    assert_eq!(shell.count("entities"), 1);
}

#[test]
fn corners_can_be_pasted_as_the_games_print_them() {
    let shell = minecraft_world();
    shell.snapshot();
    for typed in [
        "XYZ: -0.300 / 64.00000 / 5.5 : XYZ: 20.1 / 70.0 / 17.9",
        "-0,300 / 64,0 / 5,5:20,1 / 70,0 / 17,9",
        "Block: -1 64 5:Block: 20 70 17",
        "pos: (-0.3, 8.5, 5.5) to pos: (20.1, 9.0, 17.9)",
        "(-1,8,5) (20,9,17)",
        "[-1, ~, 5]:[20.1d, 70.0d, 17.9d]",
        "x=-1, z=5 : X: 20 Z: 17",
        "-1 64 5 20 70 17",
    ] {
        let (status, said) = run(&shell, "rollback db world --at 0s --area", typed);
        assert!(status == 0 && said.contains("-16,0:31,31"), "{typed}: {said}");
    }
    for typed in ["1,2,3,4", "z=1, x=2:3,4", "1,5 2:3,5 4", "Chunk: 1 2 3:4 5 6", "1,2:3,4,5"] {
        assert_eq!(run(&shell, "rollback db world --at 0s --area", typed).0, 2, "{typed}");
    }
}

#[test]
fn payloads_come_as_json_if_asked() {
    let shell = crate::shell::Shell::new();
    shell.put("put db 0 0 0", b"\0\xff");
    shell.put("value put db name", b"\0\xff");
    for line in ["get db 0 0 0", "value get db name"] {
        assert_eq!(shell.json(0, line), serde_json::json!({ "length": 2, "hex": "00ff" }));
    }
}
