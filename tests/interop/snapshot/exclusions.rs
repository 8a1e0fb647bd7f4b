//! What is excluded stays out until it is included, and what is typed is never passed over.

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

const FILES: [&str; 6] =
    ["[old] notes", "a.jar", "data/lod.sqlite", "logs/a", "logs/b/c", "mods/b.jar"];

fn cluttered_world() -> Shell {
    let shell = minecraft_world();
    FILES.iter().for_each(|name| drop(write(shell.path("world").join(name), name)));
    shell
}

/// Those of `FILES` that the database lacks.
fn left_out(shell: &Shell, db: &str) -> Vec<&'static str> {
    let stored = shell.ok(&format!("value list {db} mirror/files/"));
    FILES.into_iter().filter(|name| !stored.contains(&format!("files/{name}\t"))).collect()
}

#[test]
fn a_path_is_anchored_and_a_name_with_wildcards_is_not() {
    let shell = cluttered_world();
    let absolute = |name| shell.path("world").join(name).to_str().unwrap().to_owned();
    let cases: [(&str, &[&str]); 10] = [
        ("*.jar", &["a.jar", "mods/b.jar"]),
        ("./*.jar", &["a.jar"]),
        ("world/*.jar", &["a.jar"]),
        ("logs/*", &["logs/a", "logs/b/c"]),
        ("logs/**", &["logs/a", "logs/b/c"]),
        ("**/lod.sqlite", &["data/lod.sqlite"]),
        ("[old] notes", &["[old] notes"]),
        ("mods/../logs/b/", &["logs/b/c"]),
        (&absolute("logs"), &["logs/a", "logs/b/c"]),
        (&absolute("*.jar"), &["a.jar"]),
    ];
    for (index, (typed, expected)) in cases.into_iter().enumerate() {
        let mut command = shell.command(&format!("snapshot world db{index} --exclude"));
        let output = command.arg(typed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{typed}: {output:?}");
        assert_eq!(left_out(&shell, &format!("db{index}")), expected, "{typed}");
    }
}

#[test]
fn what_matches_nothing_is_named_and_what_is_outside_is_refused() {
    let shell = cluttered_world();
    for typed in ["Logs", "logs,cache", "lod.sqlite", "*.zip"] {
        let errors = shell.ends(0, &format!("snapshot world db --exclude {typed}")).1;
        assert!(errors.contains(typed) && errors.contains("matches nothing"), "{errors}");
    }
    shell.ok("snapshot world db --exclude logs --exclude logs/a --exclude session.lock");
    for typed in ["..", ".", "/elsewhere", "a**b"] {
        shell.ends(1, &format!("snapshot world db --exclude {typed}"));
    }
}

#[test]
fn exclusions_hold_until_they_are_lifted() {
    let shell = cluttered_world();
    shell.ok("snapshot world db --exclude *.jar --exclude logs");
    assert!(shell.ok("snapshot world db").contains("**/*.jar, logs"));
    assert_eq!(left_out(&shell, "db"), ["a.jar", "logs/a", "logs/b/c", "mods/b.jar"]);

    assert!(shell.ends(1, "snapshot world db --include logs/a").1.contains("--include logs"));
    shell.ok("snapshot world db --include *.jar");
    shell.snapshot();
    assert_eq!(left_out(&shell, "db"), ["logs/a", "logs/b/c"]);
    assert!(shell.ends(0, "snapshot world db --include Logs").1.contains("Logs"));
}

#[test]
fn newly_excluded_chunks_go_without_a_question() {
    for (excluded, layers_left) in [("DIM-1", 3), ("entities", 5), ("r.*.0.mca", 0)] {
        let shell = minecraft_world();
        save_dimension(&shell.path("world/DIM-1"), 0..30, "lava");
        shell.snapshot();
        let confirm = if layers_left == 0 { " --yes" } else { "" };
        shell.ok(&format!("snapshot world db --exclude {excluded}{confirm}"));
        shell.snapshot();
        assert_eq!(shell.json(0, "stat db")["layers"].as_array().unwrap().len(), layers_left);
    }
}

#[cfg(unix)]
#[test]
fn links_that_lead_out_of_the_backup_are_followed_and_named_once() {
    use std::os::unix::fs::symlink;
    let shell = minecraft_world();
    copy_folder(&shell.path("world"), &shell.path("server/storage/world"));
    write(shell.path("secrets/key"), "hunter2");
    symlink("storage/world", shell.path("server/world")).unwrap();
    symlink("../secrets/key", shell.path("server/key")).unwrap();
    symlink("../secrets", shell.path("server/keys")).unwrap();
    let errors = shell.ends(0, "snapshot server db --exclude storage").1;
    for link in ["server/world:", "server/key:", "server/keys:"] {
        assert!(errors.contains(link), "{errors}");
    }
    shell.ok("snapshot server db");
    shell.ok("export db out");
    assert_eq!(contents(&shell.path("out/world")), contents(&shell.path("world")));
}

#[cfg(unix)]
#[test]
fn a_file_can_be_excluded_by_way_of_a_link() {
    let shell = cluttered_world();
    std::os::unix::fs::symlink("logs", shell.path("world/link")).unwrap();
    shell.ok("snapshot world db --exclude link/a");
    assert_eq!(left_out(&shell, "db"), ["logs/a"]);
}

#[cfg(unix)]
#[test]
fn the_database_is_private_also_if_it_was_not() {
    use std::os::unix::fs::PermissionsExt;
    let shell = minecraft_world();
    copy_folder(&crate::kit::frozen(2).join("snapshots"), &shell.path("old"));
    for db in ["new", "old"] {
        shell.ends(0, &format!("snapshot world {db} --yes"));
        shell.ok(&format!("compact {db}"));
        shell.ok(&format!("backup {db} {db}-copy"));
        for folder in [shell.path(db), shell.path(&format!("{db}-copy"))] {
            for path in files_in(&folder).keys().flat_map(|name| name.ancestors()) {
                let mode = folder.join(path).metadata().unwrap().permissions().mode();
                assert_eq!(mode & 0o077, 0, "{folder:?} {path:?}");
            }
        }
    }
}
