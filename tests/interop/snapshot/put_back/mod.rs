//! `rollback --file` and `rollback --player` change what was asked for, and nothing else.

mod files;
mod luanti;
mod minecraft;

use regionstore::Database;
use regionstore::interop::mirror::{self, Player};

use crate::shell::Shell;

/// Rolls `what` back, and gives the listed changes and the command that undoes them.
#[track_caller]
fn roll_back(shell: &Shell, checkpoint: &str, what: &str) -> (Vec<String>, String) {
    let line = format!("rollback db world --checkpoint {checkpoint} {what}");
    let rows =
        |out: &str| Vec::from_iter(out.lines().filter(|it| it.contains('\t')).map(String::from));
    let before = crate::fixtures::files_in(&shell.path("world"));
    let listed = rows(&shell.ok(&line));
    assert!(crate::fixtures::files_in(&shell.path("world")) == before, "listing changes nothing");
    let out = shell.ok(&format!("{line} --server-stopped --yes"));
    assert_eq!(rows(&out), listed);
    assert!(shell.feed(&line, b"").stdout.iter().all(|&byte| byte != b'\t'), "{line} is done");
    let undo = out.lines().find_map(|it| it.strip_prefix("To undo it: regionstore "));
    (listed, undo.unwrap().into())
}

fn players(shell: &Shell, checkpoint: &str) -> Vec<Player> {
    let db = Database::open_read_only(shell.path("db")).unwrap();
    mirror::players(&db.open_checkpoint(checkpoint).unwrap()).unwrap()
}

fn stacks(player: &Player) -> Vec<String> {
    player.inventory.iter().map(|it| format!("{} {} {}", it.list, it.name, it.count)).collect()
}
