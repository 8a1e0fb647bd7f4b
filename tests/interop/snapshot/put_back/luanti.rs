use std::fs;

use rusqlite::Connection;

use super::{players, roll_back, stacks};
use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

const TABLES: &str = "
    CREATE TABLE player (name TEXT PRIMARY KEY, posX NUMERIC, posY NUMERIC, posZ NUMERIC, hp INT);
    CREATE TABLE player_metadata (player TEXT REFERENCES player, metadata TEXT, value TEXT);
    CREATE TABLE player_inventories (player TEXT REFERENCES player, inv_id INT, inv_name TEXT);
    CREATE TABLE player_inventory_items (player TEXT REFERENCES player, inv_id INT, slot_id INT, item TEXT);";

fn save(tables: &Connection, name: &str, x: i32, item: &str) {
    let rows = format!(
        "DELETE FROM player_metadata WHERE player = '{name}';
         DELETE FROM player_inventories WHERE player = '{name}';
         DELETE FROM player_inventory_items WHERE player = '{name}';
         REPLACE INTO player VALUES ('{name}', {x}0, 15, -20, 20);
         INSERT INTO player_metadata VALUES ('{name}', 'home', '{x}');
         INSERT INTO player_inventories VALUES ('{name}', 0, 'main');
         INSERT INTO player_inventory_items VALUES ('{name}', 0, 0, '{item} 5'), ('{name}', 0, 1, '')"
    );
    tables.execute_batch(&format!("PRAGMA synchronous = OFF; {rows}")).unwrap();
}

/// Each player of the world as it is now.
fn summary(shell: &Shell) -> Vec<String> {
    let players = players(shell, &shell.snapshot()).into_iter();
    players
        .map(|it| format!("{} {} {}", it.id, it.position.unwrap()[0], stacks(&it).concat()))
        .collect()
}

fn check_ada_goes_back(shell: &Shell, before: &str) {
    let now = ["ada 9 main a:dirt 5", "bob 8 main a:sand 5", "eve 7 main a:tnt 5"];
    for (only, ada) in [(" --inventory", "ada 9 main a:mese 5"), ("", "ada 1 main a:mese 5")] {
        let undo = roll_back(shell, before, &format!("--player Ada{only}")).1;
        assert_eq!(summary(shell), [ada, now[1], now[2]]);
        shell.ok(&undo);
        assert_eq!(summary(shell), now);
    }
    let line = format!("rollback db world --checkpoint {before} --player eve");
    assert!(shell.ends(1, &format!("{line} --yes")).1.contains("--server-stopped"));
    assert!(shell.ends(3, &format!("{line} --inventory")).1.contains("does not exist"));
    let undo = roll_back(shell, before, "--player eve").1;
    assert_eq!(summary(shell), now[..2]);
    shell.ok(&undo);
    assert_eq!(summary(shell), now);
}

#[test]
fn only_that_players_rows_go_back() {
    let shell = luanti_world().0;
    write(shell.path("world/world.mt"), "backend = sqlite3\nplayer_backend = sqlite3\n");
    let open = || Connection::open(shell.path("world/players.sqlite")).unwrap();
    open().execute_batch(TABLES).unwrap();
    save(&open(), "ada", 1, "a:mese");
    save(&open(), "bob", 2, "a:gold");
    let before = shell.snapshot();
    save(&open(), "ada", 9, "a:dirt");
    save(&open(), "bob", 8, "a:sand");
    save(&open(), "eve", 7, "a:tnt");
    check_ada_goes_back(&shell, &before);
    roll_back(&shell, &before, "--player ada");
    let homes =
        "SELECT group_concat(value) FROM (SELECT value FROM player_metadata ORDER BY player)";
    assert_eq!(open().query_row(homes, [], |row| row.get(0)), Ok("1,8,7".to_owned()));
    if cfg!(target_os = "linux") {
        let _server = fs::File::open(shell.path("world/players.sqlite")).unwrap();
        let line =
            format!("rollback db world --checkpoint {before} --player bob --server-stopped --yes");
        assert!(shell.ends(1, &line).1.contains("running server"));
    }
}

#[test]
fn a_players_file_is_found_by_the_name_in_it() {
    let shell = luanti_world().0;
    let save = |name: &str, x: i32, item: &str| {
        let text = format!(
            "name = {name}\nposition = ({x}0,15,-20)\nPlayerArgsEnd\n\
             List main 2\nWidth 0\nItem {item} 5\nEmpty\nEndInventoryList\nEndInventory\n"
        );
        write(shell.path(&format!("world/players/{name}0")), text);
    };
    save("ada", 1, "a:mese");
    save("bob", 2, "a:gold");
    let before = shell.snapshot();
    save("ada", 9, "a:dirt");
    save("bob", 8, "a:sand");
    save("eve", 7, "a:tnt");
    check_ada_goes_back(&shell, &before);
}
