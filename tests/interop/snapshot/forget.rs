//! `forget` leaves no trace of a file's content, and all else as it was.

use std::path::Path;

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

const NIGHTS: u64 = 4;

/// No codec can shrink it, so wherever it is stored its bytes show.
fn secret(night: u64) -> Vec<u8> {
    noise(night, 600)
}

fn has_secret(folder: &Path) -> bool {
    let secrets: Vec<_> = (0..NIGHTS).map(secret).collect();
    let marks: Vec<_> = secrets.iter().map(|secret| &secret[300..316]).collect();
    let is_mark = |bytes: &[u8]| marks.iter().any(|mark| mark[0] == bytes[0] && *mark == bytes);
    files_in(folder).values().any(|bytes| bytes.windows(16).any(is_mark))
}

/// The secret is in a file that changes, in many alike, of which a dictionary is made, and in one
/// whose versions are too long to share a chain.
fn play(shell: &Shell, night: u64) {
    let with_noise = |seed, len| [secret(night), noise(100 + seed, len)].concat();
    write(shell.path("world/token"), secret(night));
    write(shell.path("world/keys/long"), with_noise(night, 600_000));
    for index in 0..60 {
        write(shell.path(&format!("world/keys/{index}.key")), with_noise(index, 50));
        write(shell.path(&format!("world/other/{index}")), noise(1000 * night + 500 + index, 5000));
    }
    write(shell.path("world/playerdata/ada.dat"), format!("{night} apples"));
}

#[test]
fn a_file_goes_from_every_checkpoint_and_from_copies() {
    let (shell, mut expected) = (minecraft_world(), Vec::new());
    for night in 0..NIGHTS {
        play(&shell, night);
        let mut world = contents(&shell.path("world"));
        world.retain(|path, _| !path.starts_with("keys") && !path.starts_with("token"));
        expected.push((shell.snapshot(), world));
        if night == 1 {
            shell.ok("compact db");
        }
    }
    let bucket =
        format!("file:///{}", shell.path("bucket").to_str().unwrap().trim_start_matches('/'));
    std::fs::create_dir(shell.path("bucket")).unwrap();
    let back_up = || ["copy", &bucket].map(|to| shell.ok(&format!("backup db {to}")));
    back_up();
    assert!(shell.ok("forget db token keys").contains("Would remove 62 files"));
    assert!(["db", "copy", "bucket"].iter().all(|name| has_secret(&shell.path(name))));

    shell.ok("forget db token --yes");
    shell.ok("forget db keys --yes");
    assert!(!has_secret(&shell.path("db")));
    shell.snapshot();
    back_up();
    assert!(!has_secret(&shell.path("bucket")));
    shell.ok(&format!("verify {bucket}"));
    for db in ["db", "copy"] {
        assert!(!has_secret(&shell.path(db)), "{db}");
        shell.ok(&format!("verify {db}"));
        for (checkpoint, world) in &expected {
            shell.ok(&format!("export {db} out --checkpoint {checkpoint}"));
            assert!(contents(&shell.path("out")) == *world, "{db} {checkpoint}");
            shell.delete("out");
        }
    }
    shell.ok(&format!("checkpoint drop db {}", expected[1].0));
    shell.ok("compact db");
    shell.ok("verify db");
}

#[test]
fn a_forgotten_file_is_not_known_to_have_been_absent_and_can_be_included_again() {
    let shell = minecraft_world();
    write(shell.path("world/token"), "old");
    let first = shell.snapshot();
    shell.ok("forget db token --yes");
    write(shell.path("world/token"), "new");
    shell.ends(0, &format!("export db world --force --checkpoint {first}"));
    assert_eq!(std::fs::read(shell.path("world/token")).unwrap(), b"new");

    shell.ok("snapshot world db --include token");
    shell.ok("export db now");
    shell.ok(&format!("export db then --checkpoint {first}"));
    assert!(shell.path("now/token").exists() && !shell.path("then/token").exists());
}

#[test]
fn chunks_and_what_matches_nothing_are_refused() {
    let shell = minecraft_world();
    shell.snapshot();
    assert!(shell.ends(3, "forget db level.dat ada.dat --yes").1.contains("ada.dat"));
    assert!(shell.ends(1, "forget db DIM-1 --yes").1.contains("chunks"));
    shell.ok("value get db mirror/files/playerdata/ada.dat");
    assert_eq!(shell.json(0, "forget db *.dat")["files"].as_array().unwrap().len(), 2);
}

#[test]
fn what_release_0_2_kept_can_be_forgotten_once_no_reader_holds_it() {
    let shell = Shell::new();
    copy_folder(&crate::kit::frozen(2).join("snapshots"), &shell.path("db"));
    let reader = regionstore::Database::open_read_only(shell.path("db")).unwrap();
    assert!(shell.ends(1, "forget db mods/large.jar --yes").1.contains("still being read"));
    drop(reader);
    shell.ok("forget db mods/large.jar --yes");
    assert_eq!(shell.ok("value list db mirror/pieces/ --checkpoint house"), "");
    shell.ok("export db out --checkpoint house");
    assert!(
        shell.path("out/world/level.dat").exists() && !shell.path("out/mods/large.jar").exists()
    );
}

#[test]
fn a_line_that_was_set_aside_is_named() {
    let shell = minecraft_world();
    write(shell.path("world/token"), secret(0));
    shell.snapshot();
    let aside = shell.path("db/set-aside-0000000000000001.rgn");
    std::fs::copy(&crate::kit::region_files(&shell.path("db"), "head")[0], &aside).unwrap();
    assert!(shell.ends(1, "forget db token --yes").1.contains("set-aside-"));
    std::fs::remove_file(aside).unwrap();
    shell.ok("forget db token --yes");
    assert!(!has_secret(&shell.path("db")));
}

#[test]
fn other_files_with_the_same_content_are_named() {
    let shell = minecraft_world();
    write(shell.path("world/old name"), secret(0));
    write(shell.path("world/as long"), secret(1));
    shell.snapshot();
    std::fs::rename(shell.path("world/old name"), shell.path("world/token")).unwrap();
    shell.snapshot();
    for line in ["forget db token", "forget db token --yes"] {
        let errors = shell.ends(0, line).1;
        assert!(errors.contains("old name: it has the same content"), "{errors}");
        assert_eq!(errors.lines().count(), 1, "{errors}");
    }
}
