//! Chunks that are not where they should be, and sources that are not what they should be.

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

const BOTH_WAYS_IN: [&str; 2] = ["import", "snapshot"];

/// The x of every chunk that `command` stores from one region, and its complaints.
fn take(command: &str, status: i32, name: &str, region: &[u8]) -> (Vec<i32>, String) {
    let shell = Shell::new();
    write(shell.path("world").join(name), region);
    let errors = shell.ends(status, &format!("{command} world db")).1;
    let x = |line: &str| line.split('\t').next().unwrap().parse().unwrap();
    (shell.ok("ls db").lines().map(x).collect(), errors)
}

#[test]
fn a_chunk_that_names_another_place_is_skipped_in_every_version_of_the_game() {
    let before_1_18 =
        |at, blocks: &str| compound("", &[compound("Level", &terrain_fields(at, blocks, 0))]);
    let kinds = [terrain, before_1_18, entities];
    for (command, chunk) in BOTH_WAYS_IN.into_iter().flat_map(|it| kinds.map(|kind| (it, kind))) {
        // The last is in its proper slot of another region.
        let chunks = [[0, 0], [9, 9], [34, 0]].map(|at| chunk(at, "a"));
        let region = anvil(&chunks.each_ref().map(Vec::as_slice));
        let (stored, errors) = take(command, 4, "region/r.0.0.mca", &region);
        assert_eq!(stored, [0]);
        assert!(errors.contains("(1, 0, 0)") && errors.contains("(9, 0, 9)"), "{errors}");
    }
}

#[test]
fn of_two_slots_on_one_sector_only_the_one_that_the_chunk_names_is_read() {
    for command in BOTH_WAYS_IN {
        for (payload, expected) in [(terrain([0, 0], "a"), &[0][..]), (nbt(1, 9), &[])] {
            let mut region = anvil(&[&payload]);
            region.copy_within(0..4, 4);
            let (stored, errors) = take(command, 4, "poi/r.0.0.mca", &region);
            assert_eq!(stored, expected);
            assert!(errors.contains("(1, 0, 0)"), "{errors}");
        }
    }
}

#[test]
fn a_renamed_file_reads_by_its_name_with_a_warning() {
    let region = anvil(&[&terrain([0, 0], "a"), &terrain([1, 0], "a")]);
    for command in BOTH_WAYS_IN {
        let (stored, errors) = take(command, 0, "region/r.2.0.mca", &region);
        assert_eq!(stored, [64, 65]);
        assert!(errors.contains("r.0.0"), "{errors}");
    }
}

#[test]
fn chunks_behind_a_zeroed_header_are_named_and_their_latest_copies_rescued_on_request() {
    let saved_at = |ticks| compound("", &terrain_fields([3, 0], "a", ticks));
    let mut region = anvil(&[&saved_at(9), &saved_at(5), &terrain([4, 0], "a"), &nbt(1, 9)]);
    region[..8192].fill(0);
    for command in BOTH_WAYS_IN {
        let (stored, errors) = take(command, 4, "region/r.0.0.mca", &region);
        assert!(stored.is_empty() && errors.contains("--rescue"), "{errors}");
    }
    let shell = Shell::new();
    write(shell.path("r.0.0.mca"), region);
    assert_eq!(shell.json(4, "import r.0.0.mca db --rescue")["chunks"], 2);
    assert_eq!(shell.feed("get db 3 0 0", b"").stdout, saved_at(9));
}

#[test]
fn a_file_whose_entities_have_all_left_is_no_damage() {
    let mut region = anvil(&[&entities([0, 0], "cow")]);
    region[..4096].fill(0);
    for command in BOTH_WAYS_IN {
        assert_eq!(take(command, 0, "entities/r.0.0.mca", &region), (vec![], String::new()));
    }
}

#[test]
fn an_unknown_codec_is_named_with_advice() {
    let (_, errors) = take("import", 4, "r.0.0.mca", &anvil_of(&[(0, 53, b"abc".into())]));
    assert!(errors.contains("codec number is 53") && errors.contains("deflate"), "{errors}");
}

#[cfg(unix)]
#[test]
fn a_dimension_that_is_a_dangling_link_is_named() {
    for command in BOTH_WAYS_IN {
        let shell = minecraft_world();
        std::os::unix::fs::symlink("../unmounted", shell.path("world/DIM1")).unwrap();
        let errors = shell.ends(4, &format!("{command} world db")).1;
        assert!(errors.contains("DIM1: it is a link that leads nowhere"), "{errors}");
        assert_eq!(shell.count("region"), 4);
    }
}

#[test]
fn what_we_do_not_read_is_named_and_leaves_no_database() {
    let shell = Shell::new();
    for file in ["bedrock/level.dat", "bedrock/db/000005.ldb", "cubic/region3d/0.0.0.3dr"] {
        write(shell.path(file), "?");
    }
    write(shell.path("world.zip"), b"PK\x03\x04 and so on");
    write(shell.path("photos/cat.png"), "?");
    for (source, said) in [
        ("bedrock", "Bedrock"),
        ("bedrock/db", "Bedrock"),
        ("cubic", "Cubic Chunks"),
        ("world.zip", "zip archive is not supported; unpack it"),
        ("photos", "this is not"),
    ] {
        for command in BOTH_WAYS_IN {
            let errors = shell.ends(1, &format!("{command} {source} new/db")).1;
            assert!(errors.contains(said), "{command} {source}: {errors}");
            assert!(!shell.path("new").exists());
        }
    }
}

#[test]
fn an_import_that_is_refused_late_leaves_no_database_and_spares_an_old_one() {
    let shell = minecraft_world();
    shell.ends(2, "import world db --layer moon");
    assert!(!shell.path("db").exists());
    shell.put("value put db motd", b"hello");
    shell.ends(2, "import world db --layer moon");
    assert_eq!(shell.ok("value get db motd"), "hello");
}
