//! A database that a server keeps writing to is stored as of one commit.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::Connection;

use crate::shell::Shell;
use crate::worlds::*;

const ACCOUNTS: u32 = 4000;

/// A world with a database of 12 MB, in which the accounts always come to 0.
fn bank(settings: &str) -> (Shell, Connection) {
    let (shell, _) = luanti_world();
    let bank = Connection::open(shell.path("world/mod_storage.sqlite")).unwrap();
    bank.execute_batch(&format!(
        "PRAGMA {settings}; PRAGMA synchronous = 0; \
         CREATE TABLE accounts (id INTEGER PRIMARY KEY, coins, padding); \
         WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < {ACCOUNTS}) \
         INSERT INTO accounts SELECT i, 0, zeroblob(3000) FROM c"
    ))
    .unwrap();
    (shell, bank)
}

#[track_caller]
fn assert_is_balanced(shell: &Shell) {
    shell.ok("export db out");
    let copy = Connection::open(shell.path("out/mod_storage.sqlite")).unwrap();
    let check = copy.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(check.unwrap(), "ok");
    let sums =
        copy.query_row("SELECT sum(coins), count(*) FROM accounts", [], |row| row.try_into());
    assert_eq!(sums, Ok((0, ACCOUNTS)));
}

#[test]
fn a_busy_database_is_stored_as_of_one_commit_in_every_journal_mode() {
    for mode in ["DELETE", "TRUNCATE", "PERSIST", "MEMORY", "OFF", "WAL"] {
        let (shell, bank) = bank(&format!("journal_mode = {mode}"));
        let is_done = &AtomicBool::new(false);
        let output = std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(1);
                while !is_done.load(Ordering::Relaxed) {
                    let [from, to] = [(); 2].map(|()| random.u32(1..=ACCOUNTS));
                    let len = random.u32(..20_000);
                    bank.execute_batch(&format!(
                        "BEGIN; UPDATE accounts SET coins = coins - 1 WHERE id = {from}; \
                         UPDATE accounts SET coins = coins + 1, padding = randomblob({len}) \
                         WHERE id = {to}; COMMIT"
                    ))
                    .unwrap();
                    std::thread::sleep(Duration::from_millis(15));
                }
            });
            let output = shell.feed("snapshot world db", b"");
            is_done.store(true, Ordering::Relaxed);
            output
        });
        assert!(output.status.success() && output.stderr.is_empty(), "{mode}: {output:?}");
        assert_is_balanced(&shell);
    }
}

#[test]
fn a_database_that_its_server_never_unlocks_is_stored_as_of_its_last_commit() {
    for mode in ["DELETE", "WAL"] {
        let (shell, bank) =
            bank(&format!("locking_mode = EXCLUSIVE; PRAGMA journal_mode = {mode}"));
        bank.execute_batch("PRAGMA cache_size = 1; BEGIN; UPDATE accounts SET coins = 1").unwrap();
        shell.ok("snapshot world db");
        assert_is_balanced(&shell);
    }
}

#[test]
fn half_a_transaction_is_not_stored_though_no_journal_shows_it() {
    let (shell, bank) = bank("journal_mode = MEMORY");
    bank.execute_batch("PRAGMA cache_size = 1; BEGIN; UPDATE accounts SET coins = 1").unwrap();
    let snapshot = shell.command("snapshot world db").spawn().unwrap();
    std::thread::sleep(Duration::from_secs(1));
    bank.execute_batch("ROLLBACK").unwrap();
    assert!(snapshot.wait_with_output().unwrap().status.success());
    assert_is_balanced(&shell);
}

#[cfg(unix)]
#[test]
fn a_database_in_use_with_a_log_is_read_where_it_lies() {
    let (shell, bank) = bank("journal_mode = WAL");
    bank.execute_batch(
        "PRAGMA wal_autocheckpoint = 0; UPDATE accounts SET coins = 5 WHERE id = 1; \
         PRAGMA wal_checkpoint; UPDATE accounts SET coins = -5, padding = zeroblob(90000) WHERE id = 99; \
         PRAGMA cache_size = 1; BEGIN; UPDATE accounts SET coins = 1",
    )
    .unwrap();
    let no_room = shell.path("no room for a copy");
    let output = shell.command("snapshot world db").env("TMPDIR", no_room).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_is_balanced(&shell);
}
