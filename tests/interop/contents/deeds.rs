//! What counts as a player's deed, and what as the game's own doing.

use regionstore::changes::{self, ChangesOptions};
use regionstore::{Database, Position};

use super::scene::*;
use crate::fixtures::{encode, write};
use crate::shell::Shell;
use crate::worlds::{compound, copy_folder, field};

/// The summaries of the places between two scenes' terrain.
fn summaries(before: &Scene, after: &Scene, all: bool) -> String {
    let db = Database::in_memory().unwrap();
    let is_luanti = matches!(before.version, Luanti(_));
    let layer = db.layer(if is_luanti { "map" } else { "region" }).unwrap();
    for (scene, name) in [(before, "before"), (after, "after")] {
        let mut tx = db.write().unwrap();
        for at in scene.chunks.iter().flat_map(|&x| (0..=is_luanti.into()).map(move |y| [x, y, 0]))
        {
            tx.put(&layer, at, scene.payload(at)).unwrap();
        }
        tx.commit().unwrap();
        db.checkpoint(name).unwrap();
    }
    let report = changes::find(&db, ChangesOptions::since("before").all(all)).unwrap();
    assert_eq!(report.unreadable, []);
    Vec::from_iter(report.places.iter().map(|place| &*place.summary)).join(" | ")
}

/// Each of `cells` is a position, and its block before and after.
fn told(version: Version, cells: &[(Position, &str, &str)]) -> String {
    let [mut before, mut after] = [version; 2].map(Scene::new);
    for &(at, old, new) in cells {
        before.set(at, old);
        after.set(at, new);
    }
    let told = summaries(&before, &after, false);
    assert!(
        !told.is_empty() || summaries(&before, &after, true).starts_with("By itself"),
        "{cells:?}"
    );
    told
}

#[test]
fn griefing_is_never_taken_for_nature() {
    let deeds = [
        (V1_21, "oak_log[axis=y]", "air", "Broke 1 oak_log"),
        (V1_21, "oak_leaves[distance=7,persistent=true]", "air", "Broke 1 oak_leaves"),
        (V1_21, "oak_planks", "fire[age=3]", "Lit 1 fire; broke 1 oak_planks"),
        (V1_21, "air", "lava[level=0]", "Poured 1 lava"),
        (V1_21, "air", "water[level=0]", "Poured 1 water"),
        (V1_21, "water[level=0]", "air", "Broke 1 water"),
        (V1_21, "wheat[age=7]", "wheat[age=1]", "Harvested 1 wheat"),
        (V1_21, "wheat[age=7]", "water[level=3]", "Harvested 1 wheat"),
        (V1_21, "melon", "air", "Harvested 1 melon"),
        (V1_21, "farmland[moisture=7]", "dirt", "Trampled 1 farmland"),
        (V1_21, "sand", "air", "Broke 1 sand"),
        (V1_21, "dandelion", "air", "Broke 1 dandelion"),
        (V1_21, "air", "oak_log[axis=y]", "Built 1 oak_log"),
        (
            V1_21,
            "oak_fence_gate[open=false]",
            "oak_fence_gate[open=true]",
            "Altered 1 oak_fence_gate",
        ),
        (V1_21, "create:cog", "other:cog", "Broke 1 create:cog; built 1 other:cog"),
        (V1_12, "35[data=14]", "35[data=3]", "Broke 1 of #35; built 1 of #35"),
        (V1_12, "59[data=7]", "59", "Harvested 1 of #59"),
        (V1_12, "0", "11", "Poured 1 of #11"),
        (Luanti(29), "default:tree", "air", "Broke 1 tree"),
        (Luanti(29), "default:leaves[param2=1]", "air", "Broke 1 leaves"),
        (Luanti(29), "air", "fire:basic_flame", "Lit 1 fire:basic_flame"),
        (Luanti(28), "air", "default:lava_source", "Poured 1 lava_source"),
        (Luanti(29), "farming:wheat_8", "farming:seed_wheat", "Harvested 1 farming:wheat_8"),
        (Luanti(29), "farming:soil_wet", "default:dirt", "Trampled 1 farming:soil_wet"),
    ];
    for (version, old, new, expected) in deeds {
        assert_eq!(told(version, &[([5, 4, 5], old, new)]), expected);
    }
}

#[test]
fn what_changes_by_itself_is_listed_only_on_request() {
    let changes = [
        (V1_21, "wheat[age=1]", "wheat[age=7]"),
        (V1_21, "dirt", "grass_block[snowy=false]"),
        (V1_21, "air", "sugar_cane[age=0]"),
        (V1_21, "kelp[age=3]", "kelp_plant"),
        (V1_21, "air", "water[level=2]"),
        (V1_21, "air", "snow[layers=1]"),
        (V1_21, "water[level=0]", "ice"),
        (V1_21, "oak_leaves[distance=7,persistent=false]", "air"),
        (V1_21, "furnace[facing=east,lit=true]", "furnace[facing=east,lit=false]"),
        (V1_21, "cut_copper", "exposed_cut_copper"),
        (V1_14, "oak_sapling[stage=1]", "oak_log[axis=y]"),
        (V1_12, "8[data=2]", "9[data=2]"),
        (V1_12, "62", "61"),
        (Luanti(29), "air", "flowers:geranium"),
        (Luanti(29), "air", "default:water_flowing[param2=5]"),
        (Luanti(29), "farming:seed_wheat", "farming:wheat_3[param2=3]"),
        (Luanti(29), "doors:door_wood_a", "doors:door_wood_c[param2=1]"),
        (Luanti(28), "ignore", "default:cobble"),
    ];
    for (version, old, new) in changes {
        assert_eq!(told(version, &[([5, 4, 5], old, new)]), "", "{old} to {new}");
    }
}

#[test]
fn the_surroundings_tell_a_cause_also_across_a_border() {
    const WATER: &str = "water[level=0]";
    const LEAVES: &str = "oak_leaves[distance=1,persistent=false]";
    let spring =
        [([14, 4, 5], WATER, WATER), ([15, 4, 5], "air", WATER), ([16, 4, 5], "air", WATER)];
    assert_eq!(told(V1_21, &spring), "");
    assert_eq!(told(V1_21, &spring[1..]), "Poured 2 water");

    let tree = [
        ([5, 15, 5], "air", "oak_log"),
        ([5, 16, 5], "air", "oak_log"),
        ([5, 17, 5], "air", LEAVES),
    ];
    assert_eq!(told(V1_21, &tree), "");
    assert_eq!(told(V1_21, &tree[..2]), "Built 2 oak_log");

    let leaves = ([5, 5, 5], LEAVES, "air");
    assert_eq!(told(V1_21, &[leaves, ([5, 4, 5], "oak_log", "air")]), "Broke 1 oak_log");
    assert_eq!(told(V1_21, &[leaves, ([5, 4, 5], "oak_log", "oak_log")]), "Broke 1 oak_leaves");

    for height in [9, 16, 20] {
        assert_eq!(
            told(V1_21, &[([5, height, 5], "gravel", "air"), ([5, 4, 5], "air", "gravel")]),
            ""
        );
    }
}

#[test]
fn new_land_may_carve_its_neighbour_but_not_what_is_built_there() {
    let mut before = Scene::new(Luanti(29));
    before.set([30, 4, 1], "default:wood");
    let mut after = before.clone();
    after.set([30, 2, 5], "air").set([30, 4, 1], "air");
    assert_eq!(summaries(&before, &after, false), "Broke 1 wood and 1 stone");
    after.chunks.push(2);
    assert_eq!(summaries(&before, &after, false), "Broke 1 wood");
    assert!(summaries(&before, &after, true).contains("Generated 2 chunks"));
}

#[test]
fn an_upgrade_is_no_deed_and_hides_none() {
    let [mut before, mut after] = [V1_12, V1_21].map(Scene::new);
    before.set([1, 4, 1], "54").set([2, 4, 1], "5").set([3, 4, 1], "31[data=1]");
    before.items.insert([1, 4, 1], vec![("minecraft:planks", 9), ("minecraft:diamond", 3)]);
    after.set([1, 4, 1], "chest[facing=east]").set([3, 4, 1], "short_grass");
    after.items.insert([1, 4, 1], vec![("minecraft:oak_planks", 9)]);
    assert_eq!(summaries(&before, &after, false), "Took 3 diamond; broke 1 of #5");
}

#[test]
fn items_are_taken_moved_sorted_or_smelted() {
    let mut before = Scene::new(V1_21);
    before
        .set([1, 4, 1], "chest")
        .set([20, 4, 1], "chest")
        .set([9, 4, 1], "chest")
        .set([5, 4, 5], "furnace");
    before.items.insert([1, 4, 1], vec![("diamond", 10), ("bread", 5)]);
    before.items.insert([5, 4, 5], vec![("raw_iron", 20), ("coal", 5), ("iron_ingot", 4)]);
    let told = |changes: &[(Position, &[(&'static str, u8)])]| {
        let mut after = before.clone();
        after.items.extend(changes.iter().map(|(at, items)| (*at, items.to_vec())));
        summaries(&before, &after, false)
    };
    assert_eq!(told(&[([1, 4, 1], &[("bread", 5), ("diamond", 6), ("diamond", 4)])]), "");
    assert_eq!(told(&[([1, 4, 1], &[("bread", 5)])]), "Took 10 diamond");
    let emptied = ([1, 4, 1], &[("bread", 5)][..]);
    assert_eq!(told(&[emptied, ([9, 4, 1], &[("diamond", 7)])]), "Took 3 diamond; moved 7 diamond");
    assert_eq!(
        told(&[emptied, ([20, 4, 1], &[("diamond", 10)])]),
        "Took 10 diamond | Stored 10 diamond"
    );
    assert_eq!(told(&[([5, 4, 5], &[("raw_iron", 12), ("coal", 4), ("iron_ingot", 12)])]), "");
    assert_eq!(told(&[([5, 4, 5], &[("raw_iron", 20), ("coal", 5)])]), "Took 4 iron_ingot");
}

#[test]
fn an_animal_is_killed_only_if_it_is_nowhere() {
    for version in [V1_14, V1_21, Luanti(29)] {
        let mut before = Scene::new(version);
        let all = [
            ("m:cow", [1, 4, 1]),
            ("m:cow", [14, 4, 1]),
            ("m:zombie", [3, 4, 3]),
            ("m:pig", [30, 4, 9]),
        ];
        before.entities.extend((1..).zip(all));
        let mut after = before.clone();
        after.chunks.push(2);
        after.entities =
            [(2, ("m:cow", [17, 4, 1])), (4, ("m:pig", [35, 4, 9])), (5, ("m:hen", [2, 4, 2]))]
                .into();
        let (shell, since) = played(&before, &after);
        assert_eq!(shell.summaries(&since, ""), ["Killed 1 m:cow"], "{version:?}");
        assert_eq!(shell.summaries(&since, "--area 0,0:15,15"), ["Killed 1 m:cow"], "{version:?}");
        assert_eq!(shell.summaries(&since, "--area 8,0:15,15"), [""; 0], "{version:?}");
    }
}

#[test]
fn a_hopper_passes_items_on_by_itself() {
    let mut before = Scene::new(V1_21);
    before.set([1, 5, 1], "hopper").set([1, 4, 1], "chest");
    before.items.insert([1, 5, 1], vec![("bread", 5)]);
    let mut after = Scene { items: [].into(), ..before.clone() };
    assert_eq!(summaries(&before, &after, false), "Took 5 bread");
    after.items.insert([1, 4, 1], vec![("bread", 5)]);
    assert_eq!(summaries(&before, &after, false), "");
}

#[test]
fn an_animal_that_is_ridden_or_has_gone_through_a_portal_is_alive() {
    let (shell, mut scene) = (Shell::new(), Scene::new(V1_21));
    scene.entities.extend((1..).zip(["horse", "pig", "cow"].map(|name| (name, [1, 4, 1]))));
    let since = scene.snapshot(&shell);
    let nether = Shell::new();
    scene.entities.retain(|id, _| *id == 2);
    scene.save(&nether);
    Scene::new(V1_21).save(&shell);
    copy_folder(&nether.path("world/region"), &shell.path("world/DIM-1/region"));
    copy_folder(&nether.path("world/entities"), &shell.path("world/DIM-1/entities"));
    let horse = compound(
        "Entity",
        &[
            field(8, "id", b"\0\x05horse"),
            field(9, "Pos", &[&[6, 0, 0, 0, 3][..], &[0; 24]].concat()),
            field(11, "UUID", &[4, 0, 0, 0, 1].map(i32::to_be_bytes).concat()),
        ],
    );
    let player = encode(1, &compound("", &[compound("RootVehicle", &[horse])]));
    write(shell.path("world/playerdata/ada.dat"), player);
    shell.ends(0, "snapshot world db --yes");
    assert_eq!(shell.summaries(&since, ""), ["Killed 1 cow"]);
}
