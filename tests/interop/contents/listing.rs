//! What `changes` prints.

use super::scene::*;
use crate::shell::Shell;
use crate::worlds::copy_folder;

#[test]
fn places_come_worst_first_each_with_its_own_checkpoints() {
    let (shell, mut scene) = (Shell::new(), Scene::new(V1_21));
    let first = scene.snapshot(&shell);
    let built = scene.set([-15, 4, 2], "gold_block").set([-14, 4, 2], "glass").snapshot(&shell);
    scene.set([-15, 4, 2], "air").set([-14, 4, 2], "air").set([30, 3, 2], "air");
    let griefed = scene.set([-13, 4, 2], "water[level=3]").snapshot(&shell);

    let all = ["Broke 1 gold_block and 1 glass", "Broke 1 stone", "Built 1 glass and 1 gold_block"];
    assert_eq!(shell.summaries(&first, ""), all);
    assert_eq!(shell.summaries(&first, &format!("--until {built}")), all[2..]);
    assert_eq!(shell.summaries(&first, "--area 20,3,0:40,3,9"), all[1..2]);
    let worst = &shell.json(0, &format!("changes db --checkpoint {first}"))["places"][0];
    assert_eq!([&worst["from"]["checkpoint"], &worst["to"]["checkpoint"]], [&*built, &*griefed]);

    let text = shell.ok(&format!("changes db --checkpoint {first}"));
    assert!(text.starts_with("1. At -15,4,2, between "), "{text}");
    let options = text.lines().nth(2).unwrap().trim();
    assert_eq!(options, format!("--checkpoint {built} --area -15,4,2:-13,4,2 --exact"));
    assert!(shell.ok(&format!("rollback db world {options}")).contains("Would roll 3 blocks"));

    let blocks = shell.ok(&format!("changes db --checkpoint {built} --blocks --area -16,0:0,9"));
    assert_eq!(
        blocks,
        "-15\t4\t2\tminecraft:gold_block\tminecraft:air\n-14\t4\t2\tminecraft:glass\tminecraft:air\n"
    );
    let with_all = shell.ok(&format!("changes db --checkpoint {built} --blocks --all"));
    assert!(
        with_all.contains("-13\t4\t2\tminecraft:air\tminecraft:water[level=3]\n"),
        "{with_all}"
    );

    shell.ends(2, "changes db");
    shell.ends(2, &format!("changes db --checkpoint {first} --until never"));
    assert!(
        shell
            .ends(3, &format!("changes db --checkpoint {griefed} --until {first}"))
            .1
            .contains("earlier")
    );
}

#[test]
fn players_text_stays_text() {
    for version in [V1_14, V1_21, Luanti(29)] {
        let mut before = Scene::new(version);
        before.set([1, 4, 1], "a:sign").set([2, 4, 1], "a:b\tc\n\u{1b}(0");
        before.signs.insert([1, 4, 1], "Welcome");
        let mut after = before.clone();
        after.blocks.remove(&[2, 4, 1]);
        after.signs.insert([1, 4, 1], "\u{1b}[2J \"é\"");
        let (shell, since) = played(&before, &after);
        let line = format!("changes db --checkpoint {since}");
        let sign = &shell.json(0, &line)["places"][0]["containers"][0];
        assert_eq!(
            [&sign["text_before"][0], &sign["text_after"][0]],
            ["Welcome", "\u{1b}[2J \"é\""]
        );
        assert!(shell.ok(&line).contains(r"Rewrote 1 a:sign; broke 1 a:b\tc\n\u{1b}(0"));
        let blocks = shell.ok(&format!("{line} --blocks"));
        assert_eq!((blocks.lines().count(), blocks.split('\t').count()), (1, 5));
        assert!(!blocks.contains('\u{1b}'));
    }
}

#[test]
fn a_dimension_is_followed_to_the_folder_that_the_game_moves_it_to() {
    let (shell, mut scene) = (Shell::new(), Scene::new(V1_21));
    let since = scene.snapshot(&shell);
    scene.set([1, 3, 1], "air").save(&shell);
    copy_folder(
        &shell.path("world/region"),
        &shell.path("world/dimensions/minecraft/overworld/region"),
    );
    shell.delete("world/region");
    shell.ends(0, "snapshot world db --yes");
    assert_eq!(shell.summaries(&since, ""), ["Broke 1 stone"]);
}

#[test]
fn chunks_that_are_gone_are_a_place_and_their_animals_are_not_killed() {
    let mut before = Scene::new(V1_21);
    before.entities.insert(1, ("minecraft:cow", [20, 4, 1]));
    let (shell, since) = played(&before, &Scene { chunks: vec![-1], ..before.clone() });
    assert_eq!(shell.summaries(&since, ""), ["Removed 2 chunks"]);
}
