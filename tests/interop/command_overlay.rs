//! The command on a save over a base.

use serde_json::json;

use crate::shell::Shell;

#[test]
fn a_named_map_is_followed_and_no_other_is_taken() {
    let shell = Shell::new();
    for (map, name) in [("first", "valley"), ("second", "valley"), ("other", "desert")] {
        shell.put(&format!("put {map} 0 0 0"), map.as_bytes());
        shell.ends(3, &format!("overlay name {map}"));
        shell.ok(&format!("overlay name {map} {name}"));
    }
    assert_eq!(shell.ok("overlay name other"), "desert\n");
    shell.ok("overlay make save --base first");
    assert_eq!(shell.ok("get save 0 0 0 --base second"), "second");
    assert!(
        shell.ends(1, "get save 0 0 0 --base other --accept-patched-base").1.contains("valley")
    );
}

#[test]
fn pruning_a_save_leaves_its_map_whole() {
    let shell = Shell::new();
    (0..3).for_each(|x| shell.put(&format!("put map {x} 0 0"), b"shipped"));
    [0, 1, 7].iter().for_each(|x| shell.put(&format!("put save {x} 0 0 --base map"), b"mine"));
    assert_eq!(shell.json(0, "prune save --outside 0,0:0,0 --base map --yes")["count"], 2);
    let read = [0, 1, 2].map(|x| shell.ok(&format!("get save {x} 0 0 --base map")));
    assert_eq!(read, ["mine", "shipped", "shipped"]);
    shell.ends(3, "get save 7 0 0 --base map");
}

#[test]
fn a_save_is_changed_patched_and_flattened_from_the_command() {
    let shell = Shell::new();
    for x in 0..3 {
        shell.put(&format!("put map {x} 0 0"), b"shipped");
    }
    shell.ends(2, "overlay make save");
    shell.ok("overlay make save --base map");
    shell.put("put save 0 0 0 --base map", b"mine");
    shell.ok("rm save 1 0 0 --base map");
    assert_eq!(shell.ok("ls save --base map").lines().count(), 2);
    assert!(shell.ends(2, "get save 2 0 0").1.contains("--base"));
    shell.ends(1, "get nowhere 2 0 0 --base map");
    shell.ends(1, "rm nowhere 2 0 0 --base map");
    assert!(!shell.path("nowhere").exists());
    shell.ok("checkpoint make map v1");

    for x in 0..3 {
        shell.put(&format!("put map {x} 0 0"), b"patched");
    }
    assert!(shell.ends(1, "get save 2 0 0 --base map").1.contains("patched base"));
    assert_eq!(shell.ok("get save 2 0 0 --base map --base-checkpoint v1"), "shipped");
    let clashes = shell.ok("overlay clashes save --base map --accept-patched-base");
    assert_eq!(clashes, "chunks\t0\t0\t0\nchunks\t1\t0\t0\n");

    shell.ok("overlay make save --base map --accept-patched-base");
    assert_eq!(shell.json(0, "overlay keep save --box 0,0:0,0 --base map"), json!({ "count": 1 }));
    shell.ends(2, "overlay revert save --base map");
    shell.ok("overlay revert save --box 1,0:1,0 --base map --yes");
    assert_eq!(shell.ok("overlay clashes save --base map"), "");
    for line in ["stat save", "verify save", "compact save", "backup save copy"] {
        shell.ok(&format!("{line} --base map"));
    }
    shell.ok("overlay flatten copy whole --base map");
    let read = [0, 1, 2].map(|x| shell.ok(&format!("get whole {x} 0 0")));
    assert_eq!(read, ["mine", "patched", "patched"]);
}

#[test]
fn a_base_that_nothing_needs_is_named_and_a_silent_command_gives_json_too() {
    let shell = Shell::new();
    ["map", "plain"].into_iter().for_each(|db| shell.put(&format!("put {db} 0 0 0"), b"a"));
    assert!(shell.ends(0, "ls plain --base map").1.contains("--base had no effect"));
    assert_eq!(shell.ok("checkpoint make plain first --json"), "{}\n");
}
