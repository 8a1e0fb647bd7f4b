//! The command on worlds at URLs.

use serde_json::json;

use crate::shell::Shell;

#[test]
fn a_world_is_backed_up_read_published_to_and_restored_from_the_command() {
    let shell = Shell::new();
    let url = url::Url::from_file_path(shell.path("bucket")).unwrap();
    shell.ends(1, &format!("get {url} 0 0 0"));
    for x in 0..3 {
        shell.put(&format!("put world {x} 0 0"), b"shipped");
    }
    shell.ok("checkpoint make world v1");
    shell.ok("rm world 2 0 0");
    shell.ok(&format!("backup world {url}"));
    for line in [
        "ls DB",
        "get DB 0 0 0",
        "checkpoint list DB",
        "diff DB v1",
        "log DB 2 0 0",
        "value list DB",
    ] {
        assert_eq!(
            shell.ok(&line.replace("DB", url.as_str())),
            shell.ok(&line.replace("DB", "world"))
        );
    }
    for line in ["stat DB", "verify DB", "map DB map.png", "restore DB world", "backup DB copy"] {
        shell.ok(&line.replace("DB", url.as_str()));
    }
    for line in
        ["rm DB 0 0 0", "compact DB", "repair DB out", "lines DB", "overlay flatten world DB"]
    {
        assert!(
            shell.ends(2, &line.replace("DB", url.as_str())).1.contains("local path"),
            "{line}"
        );
    }

    for (save, x) in [("a", 0), ("b", 0), ("b", 1)] {
        shell.put(&format!("put {save} {x} 0 0 --base {url}"), save.as_bytes());
    }
    assert_eq!(shell.json(0, &format!("bucket publish a --base {url}"))["count"], json!(1));
    assert_eq!(shell.ends(1, &format!("bucket publish b --base {url}")).0, "chunks\t0\t0\t0\n");
    shell.ok(&format!("overlay revert b --box 0,0:0,0 --base {url} --yes"));
    shell.ok(&format!("bucket publish b --base {url}"));
    assert!(shell.ends(1, &format!("backup world {url}")).1.contains("publishes"));

    shell.ok(&format!("bucket collect {url} --keep 1"));
    shell.ends(2, &format!("bucket restore {url} copy"));
    shell.ok(&format!("bucket restore {url} copy --yes"));
    shell.ok(&format!("bucket restore {url} restored"));
    assert_eq!([0, 1].map(|x| shell.ok(&format!("get restored {x} 0 0"))), ["a", "b"]);
    assert_eq!(shell.ok("get restored 2 0 0 --checkpoint v1"), "shipped");
    shell.ok(&format!("backup restored {url}"));

    shell.put("put restored 0 0 0", b"later");
    let refusal = shell.ends(1, &format!("bucket restore {url} restored --yes")).1;
    assert!(refusal.contains(&format!("`regionstore backup restored {url}`")), "{refusal}");
    assert_eq!(shell.ok("get restored 0 0 0"), "later");
    let refusal = shell.ends(1, "backup copy restored").1;
    assert!(refusal.contains("newer") && refusal.contains("`regionstore backup restored copy`"));
    shell.ok("backup restored copy");
    shell.ok(&format!("bucket restore {url} restored --replace"));
    shell.ok(&format!("backup world {url} --replace"));
    shell.ok("backup world copy --replace");
    let read = ["restored", url.as_str(), "copy"].map(|db| shell.ok(&format!("get {db} 0 0 0")));
    assert_eq!(read, ["a", "shipped", "shipped"]);
}
