use std::fs;

use super::{players, roll_back, stacks};
use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

const ADA: &str = "00000001-0000-0002-0000-0003ffffffff";
const BOB: &str = "11111111-1111-1111-1111-111111111111";

fn string(name: &str, text: &str) -> Vec<u8> {
    field(8, name, &[&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat())
}

fn list(name: &str, tag: u8, elements: &[Vec<u8>]) -> Vec<u8> {
    field(
        9,
        name,
        &[&[tag][..], &(elements.len() as u32).to_be_bytes(), &elements.concat()].concat(),
    )
}

/// Ada at `x`, with `item` in her hand and on her head, and `ender` in her chest.
fn ada(x: f64, item: &str, ender: &str, version: i32) -> Vec<Vec<u8>> {
    let stack = |id| [string("id", id), field(3, "count", &2i32.to_be_bytes())];
    let slots = |name, id| {
        list(name, 10, &[[stack(id).concat(), field(1, "Slot", &[0]), vec![0]].concat()])
    };
    vec![
        field(3, "DataVersion", &version.to_be_bytes()),
        field(11, "UUID", &[4, 1, 2, 3, -1].map(i32::to_be_bytes).concat()),
        slots("Inventory", item),
        compound("equipment", &[compound("head", &stack(item))]),
        slots("EnderItems", ender),
        list("Pos", 6, &[x, 64.0, -3.5].map(|axis| axis.to_be_bytes().to_vec())),
        string("Dimension", "minecraft:the_nether"),
    ]
}

fn file(fields: &[Vec<u8>]) -> Vec<u8> {
    encode(1, &compound("", fields))
}

fn nbt(shell: &Shell, path: &str) -> Vec<u8> {
    let (mut plain, packed) = (vec![0; 4096], fs::read(shell.path(path)).unwrap());
    let len = libdeflater::Decompressor::new().gzip_decompress(&packed, &mut plain).unwrap();
    plain[..len].to_vec()
}

/// The list of names lies beside the world, as a text editor on Windows saves it.
fn server() -> (Shell, String) {
    let shell = minecraft_world();
    shell.delete("world/playerdata");
    write(
        shell.path("usercache.json"),
        format!("\u{feff}[{{\"name\":\"Ada\",\"uuid\":\"{ADA}\"}}]\r\n"),
    );
    write(
        shell.path(&format!("world/playerdata/{ADA}.dat")),
        file(&ada(1.0, "diamond", "gold", 4400)),
    );
    write(shell.path(&format!("world/stats/{ADA}.json")), "then");
    write(shell.path(&format!("world/playerdata/{BOB}.dat")), "broken");
    let before = shell.snapshot();
    write(
        shell.path(&format!("world/playerdata/{ADA}.dat")),
        file(&ada(9.0, "dirt", "iron", 4400)),
    );
    write(shell.path(&format!("world/stats/{ADA}.json")), "now");
    write(
        shell.path(&format!("world/playerdata/{BOB}.dat")),
        file(&[compound("bukkit", &[string("lastKnownName", "Bob")])]),
    );
    (shell, before)
}

#[test]
fn players_are_listed_with_what_is_known_of_them() {
    let (shell, before) = server();
    let [ada, bob] = &players(&shell, &before)[..] else { panic!("two players") };
    assert_eq!(
        (&*ada.id, ada.name.as_deref(), ada.position),
        (ADA, Some("Ada"), Some([1.0, 64.0, -3.5]))
    );
    assert_eq!(ada.dimension.as_deref(), Some("minecraft:the_nether"));
    assert_eq!(stacks(ada).iter().filter(|it| it.ends_with("diamond 2")).count(), 2);
    assert!(ada.inventory.len() == 3 && bob.id == BOB && bob.unreadable.is_some());
    assert_eq!(players(&shell, &shell.snapshot())[1].name.as_deref(), Some("Bob"));
}

#[test]
fn a_player_goes_back_alone_by_name_or_uuid() {
    let (shell, before) = server();
    let now = files_in(&shell.path("world"));
    for who in ["ada", &ADA.replace('-', "").to_uppercase()] {
        let (listed, undo) = roll_back(&shell, &before, &format!("--player {who}"));
        assert_eq!(
            listed,
            [format!("modified\tplayerdata/{ADA}.dat"), format!("modified\tstats/{ADA}.json")]
        );
        assert_eq!(
            nbt(&shell, &format!("world/playerdata/{ADA}.dat")),
            compound("", &ada(1.0, "diamond", "gold", 4400))
        );
        shell.ok(&undo);
        assert!(files_in(&shell.path("world")) == now);
    }
    let errors = shell.ends(3, &format!("rollback db world --checkpoint {before} --player eve")).1;
    assert!(errors.contains("Ada, Bob"), "{errors}");
}

#[test]
fn an_inventory_goes_back_alone_unless_the_game_has_been_updated() {
    let (shell, before) = server();
    let path = format!("world/playerdata/{ADA}.dat");
    let (listed, undo) = roll_back(&shell, &before, "--player Ada --inventory");
    assert_eq!(
        (listed.len(), nbt(&shell, &path)),
        (1, compound("", &ada(9.0, "diamond", "iron", 4400)))
    );
    shell.ok(&undo);
    assert_eq!(nbt(&shell, &path), compound("", &ada(9.0, "dirt", "iron", 4400)));
    write(shell.path(&path), file(&ada(9.0, "dirt", "iron", 4800)));
    let line = format!("rollback db world --checkpoint {before} --player Ada --inventory --yes");
    assert!(shell.ends(1, &line).1.contains("two versions"));
}

#[test]
fn a_player_goes_to_where_a_newer_game_looks() {
    let (shell, before) = server();
    fs::create_dir(shell.path("world/players")).unwrap();
    fs::rename(shell.path("world/playerdata"), shell.path("world/players/data")).unwrap();
    fs::rename(shell.path("world/stats"), shell.path("world/players/stats")).unwrap();
    let listed = roll_back(&shell, &before, "--player Ada").0;
    assert_eq!(
        listed,
        [
            format!("modified\tplayers/data/{ADA}.dat"),
            format!("modified\tplayers/stats/{ADA}.json")
        ]
    );
}

#[test]
fn a_single_player_goes_back_and_the_rest_of_level_dat_does_not() {
    let shell = minecraft_world();
    shell.delete("world/playerdata");
    let level = |time: i64, player: &[Vec<u8>]| {
        let seed = field(4, "RandomSeed", &7i64.to_be_bytes());
        [compound(
            "Data",
            &[seed, compound("Player", player), field(4, "Time", &time.to_be_bytes())],
        )]
    };
    write(shell.path("world/level.dat"), file(&level(1, &ada(1.0, "diamond", "gold", 4400))));
    let before = shell.snapshot();
    assert_eq!(players(&shell, &before)[0].position, Some([1.0, 64.0, -3.5]));
    write(shell.path("world/level.dat"), file(&level(2, &ada(9.0, "dirt", "iron", 4400))));
    for (only, expected) in [
        (" --inventory", ada(9.0, "diamond", "iron", 4400)),
        ("", ada(1.0, "diamond", "gold", 4400)),
    ] {
        let undo = roll_back(&shell, &before, &format!("--player {ADA}{only}")).1;
        assert_eq!(nbt(&shell, "world/level.dat"), compound("", &level(2, &expected)));
        shell.ok(&undo);
        assert_eq!(
            nbt(&shell, "world/level.dat"),
            compound("", &level(2, &ada(9.0, "dirt", "iron", 4400)))
        );
    }
}

#[test]
fn no_broken_file_of_a_player_is_more_than_unreadable() {
    let (shell, mut rng) = (minecraft_world(), fastrand::Rng::with_seed(1));
    shell.delete("world/playerdata");
    for number in 0..300 {
        let mut plain = compound("", &ada(1.0, "diamond", "gold", 4400));
        let at = rng.usize(..plain.len());
        plain[at] = rng.u8(..16);
        write(shell.path(&format!("world/playerdata/{number}.dat")), encode(1, &plain));
    }
    let listed = players(&shell, &shell.snapshot());
    let unreadable = listed.iter().filter(|it| it.unreadable.is_some()).count();
    assert!(listed.len() == 300 && (1..300).contains(&unreadable));
}
