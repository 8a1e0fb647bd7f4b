use std::io::Write;

use super::client::*;
use super::served_world;
use crate::fixtures::*;
use crate::kit;

const HERE: [i32; 3] = [0, 0, 0];
const THERE: [i32; 3] = [5, -6, 7];

/// A block that is marked as generated.
fn land(seed: u64) -> Vec<u8> {
    [&[29, 0], &block(seed)[..]].concat()
}

#[test]
fn a_save_is_whole_once_it_is_answered_and_not_at_all_before() {
    let (shell, served) = served_world();
    let (mut game, mut other) = (served.connect(), served.connect());
    game.query("BEGIN;").unwrap();
    game.save(THERE, &block(2));
    game.call(DELETE, &HERE, None).unwrap();
    assert_eq!([game.load(HERE), game.load(THERE)], [None, Some(block(2))]);
    let listed = game.query("SELECT posX, posY, posZ FROM blocks").unwrap();
    assert!(listed.len() == 16 && listed.contains(&["5", "-6", "7"].map(Vec::from).into()));
    assert_eq!([other.load(HERE), other.load(THERE)], [Some(block(1)), None]);
    drop(game);

    other.query("BEGIN;").unwrap();
    other.save([1, 1, 0], &block(3));
    other.query("COMMIT;").unwrap();
    other.call(DELETE, &[-1, -1, 0], None).unwrap();
    drop(served);
    let served = Served::start(&shell, "");
    let loaded = [HERE, THERE, [1, 1, 0], [-1, -1, 0]].map(|at| served.connect().load(at));
    assert_eq!(loaded, [Some(block(1)), None, Some(block(3)), None]);
}

#[test]
fn a_mapper_sees_one_moment_through_saves_and_snapshots() {
    let (shell, served) = served_world();
    let (mut game, mut mapper) = (served.connect(), served.connect());
    mapper.query("START TRANSACTION;").unwrap();
    mapper.query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;").unwrap();
    game.save(HERE, &block(2));
    shell.ends(0, "snapshot world db");
    game.save([0, 9, 0], &block(2));
    assert_eq!(mapper.load(HERE), Some(block(1)));
    let column = "SELECT posY::int4, data FROM blocks WHERE posX = $1::int4 AND posZ = $2::int4 \
                  AND (posY BETWEEN $3::int4 AND $4::int4)";
    let columns = "SELECT posX::int4, posZ::int4 FROM blocks WHERE (posX BETWEEN $1::int4 AND \
        $2::int4) AND (posY BETWEEN $3::int4 AND $4::int4) AND (posZ BETWEEN $5::int4 AND $6::int4) \
        GROUP BY posX, posZ";
    assert_eq!(mapper.call(columns, &[-1, 9, -9, 9, 0, 0], None).unwrap().len(), 3);
    assert_eq!(mapper.call(columns, &[9, -1, -9, 9, 0, 0], None).unwrap().len(), 0);
    assert_eq!(mapper.call(column, &[0, 0, -1, 9], None).unwrap().len(), 3);
    mapper.query("COMMIT;").unwrap();
    assert_eq!(mapper.call(column, &[0, 0, -1, 9], None).unwrap().len(), 4);
}

#[test]
fn nobody_else_gets_in_and_what_is_wrong_is_named() {
    let (shell, served) = served_world();
    assert!(Client::log_in(served.address, "guess").err().unwrap().contains("28P01"));
    assert!(Client::greet(served.address).query("BEGIN").unwrap_err().contains("log in"));
    let idle: Vec<_> = (0..70).map(|_| Client::greet(served.address)).collect();
    let mut game = served.connect();
    drop(idle);
    assert!(game.query("DROP TABLE blocks").unwrap_err().contains("does not know"));
    assert!(game.call(READ, &[0], None).unwrap_err().contains("3 parameters"));
    assert!(game.call(WRITE, &[0, 0, 2048], Some(&[28])).unwrap_err().contains("outside"));

    game.query("BEGIN").unwrap();
    game.save(HERE, &block(2));
    game.call(WRITE, &THERE, Some(&[29, 1, 2])).unwrap();
    assert!(game.query("COMMIT").unwrap_err().contains("broken"));
    assert_eq!(game.load(HERE), Some(block(1)));
    let second = served.connect().call(WRITE, &HERE, Some(&[28]));
    assert!(second.unwrap_err().contains("another server"));
    game.0.write_all(b"Q\x7F\0\0\0").unwrap();
    assert!(game.answer().unwrap_err().contains("limit"));

    #[cfg(unix)]
    for path in ["world", "world/world.mt", "db/serve.lock"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(shell.path(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
    assert!(shell.ends(1, "serve world db --port 0").1.contains("served already"));
}

#[test]
fn a_damaged_block_is_an_error_until_it_is_rolled_back() {
    let (shell, served) = served_world();
    let (before, payload) = (shell.snapshot(), [&[28], &kit::noise(5, 400)[..]].concat());
    served.connect().call(WRITE, &HERE, Some(&payload)).unwrap();
    served.connect().save(THERE, &block(2));
    drop(served);
    shell.damage("db", &payload);
    let served = Served::start(&shell, "");
    assert!(served.connect().call(READ, &HERE, None).unwrap_err().contains("XX001"));
    shell.ends(4, "serve world db --leave --yes");
    assert!(!shell.path("world/map.sqlite").exists());
    shell.ends(0, &format!("rollback db world --checkpoint {before} --area 0,0,0:1,1,1 --yes"));
    assert_eq!(served.connect().load(HERE), Some(block(1)));
}

#[test]
fn history_is_kept_beside_the_game_and_goes_back_without_it() {
    let shell = crate::worlds::luanti_world().0;
    let served = Served::start(&shell, " --yes --checkpoint-every 1s");
    let mut game = served.connect();
    game.save(HERE, &land(2));
    shell.ends(0, "checkpoint make db built");
    game.save(HERE, &land(3));
    write(shell.path("world/players/ada"), "griefed");
    kit::eventually("a checkpoint has the player", || {
        shell.feed("file get db players/ada", b"").stdout == b"griefed"
    });

    let line = "rollback db world --checkpoint built --area 0,0,0:1,1,1";
    assert!(shell.ok(line).contains("Would roll 1 chunk"));
    assert!(shell.ends(1, &format!("{line} --yes")).1.contains("stop Luanti first"));
    shell.ends(1, "rm db --layer map 0 0 0");
    shell.ends(0, "backup db copy");
    shell.ok("verify db");
    assert_eq!(game.load(HERE), Some(land(3)));
    drop(game);
    kit::eventually("the game is gone", || {
        shell.feed(&format!("{line} --yes"), b"").status.success()
    });
    assert_eq!(served.connect().load(HERE), Some(land(2)));

    let settings = std::fs::read(shell.path("world/world.mt")).unwrap();
    shell.ends(0, "rollback db world --checkpoint built --file world.mt --file players --yes");
    assert_eq!(std::fs::read(shell.path("world/world.mt")).unwrap(), settings);
    assert!(!shell.path("world/players/ada").exists());
}

#[test]
fn the_nightly_job_copies_the_live_map_and_knows_that_it_is_no_backup() {
    let (shell, served) = served_world();
    let mut game = served.connect();
    game.save(THERE, &block(2));
    let job = "server = \"world\"\ndatabase = \"db\"\n";
    write(shell.path("job.toml"), job);
    shell.ends(0, "run job.toml");
    assert!(shell.ends(1, "status job.toml").0.contains("the map itself"));
    write(shell.path("job.toml"), format!("{job}copies = [\"copy\"]\n"));
    shell.ends(0, "run job.toml");
    assert!(shell.ends(0, "status job.toml").0.contains("`serve` runs"));
    assert_eq!(shell.feed("get copy 5 -6 7", b"").stdout, block(2));
    assert!(shell.ends(1, "run job.toml --take-back").1.contains("stop Luanti"));
    game.save(HERE, &block(3));
}
