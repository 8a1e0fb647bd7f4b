//! `export --force` says what it destroys, and keeps away from a running server.

use crate::fixtures::*;
use crate::worlds::*;

#[test]
fn newer_and_unreadable_regions_are_named_and_a_dry_run_leaves_them() {
    for format in ["", " --format anvil"] {
        let shell = minecraft_world();
        shell.snapshot();
        let then = contents(&shell.path("world"));
        save_regions(
            &shell.path("world/region"),
            [0, 64].map(|x| ([x, 0], terrain([x, 0], "new"))),
        );
        write(shell.path("world/poi/r.5.5.mca"), "cut short");
        let before = files_in(&shell.path("world"));

        let line = format!("export db world --force{format}");
        let foreseen = shell.json(0, &format!("{line} --dry-run"));
        assert!(files_in(&shell.path("world")) == before);
        assert_eq!(foreseen["losses"].as_array().unwrap().len(), 3, "{foreseen}");
        let errors = shell.ends(0, &line).1;
        for said in [
            "r.0.0.mca: of its chunks, 1 newer",
            "r.2.0.mca: of its chunks, 1 not in the database",
            "r.5.5.mca: it cannot be read",
        ] {
            assert!(errors.contains(said), "{errors}");
        }
        assert_eq!(contents(&shell.path("world")), then);
    }
}

#[cfg(unix)]
#[test]
fn a_world_is_not_replaced_under_a_running_minecraft_server() {
    let shell = minecraft_world();
    shell.snapshot();
    save_dimension(&shell.path("world"), -2..2, "newer");
    let newer = contents(&shell.path("world/region"));
    let server = start_minecraft_server(&shell.path("world"));
    for rest in ["world", "world --format anvil", "world/DIM-1 --format anvil --layer region"] {
        let errors = shell.ends(1, &format!("export db {rest} --force")).1;
        assert!(errors.contains("running server"), "{errors}");
    }
    assert_eq!(contents(&shell.path("world/region")), newer);
    shell.snapshot();
    drop(server);
    shell.ends(0, "export db world --force");
}

#[test]
fn a_luanti_maps_newer_blocks_are_named_and_an_open_map_is_refused() {
    let (shell, map) = luanti_world();
    shell.snapshot();
    save_block(&map, [0, 0, 0], &block(2));
    if cfg!(target_os = "linux") {
        assert!(shell.ends(1, "export db world --force").1.contains("running server"));
    }
    drop(map);
    assert!(shell.ends(0, "export db world --force").1.contains("1 new or other"));
    assert_eq!(read_all(shell.path("world")).0[&[0, 0, 0]], block(1));
}
