//! `rollback --exact`.

use std::sync::{Arc, Mutex};

use fastanvil::{Chunk, JavaChunk};
use regionstore::interop::mirror::{self, RollbackOptions};
use regionstore::{Bounds, Database, Progress};

use super::scene::*;
use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

const AREA: &str = "--area -5,2,3:20,18,9 --exact --server-stopped";

/// Blocks of many kinds, a chest and a sign, both within the area and beside it.
fn scene(version: Version, seed: u64) -> Scene {
    let (mut scene, mut rng) = (Scene::new(version), fastrand::Rng::with_seed(seed));
    // The sections of the two differ in their bits, and only the first has upper ones.
    let (kinds, height) = if seed == 1 { (40, 32) } else { (9, 16) };
    for _ in 0..900 {
        let (kind, state) = (rng.u8(220..220 + kinds / 2), rng.u8(1..3));
        let block = match version {
            Minecraft(1451..) => format!("mod:block_{kind}[kind={state}]"),
            Minecraft(_) => format!("{kind}[data={state}]"),
            Luanti(_) => format!("mod:node_{kind}[param2={state}]"),
        };
        scene.set([rng.i32(-16..32), rng.i32(0..height), rng.i32(0..16)], &block);
    }
    for z in [4, 12] {
        scene.items.insert([seed as i32, 5, z], vec![("mod:gem", seed as u8)]);
        scene.signs.insert([7, 5, z], if seed == 1 { "old" } else { "new" });
    }
    scene
}

/// What the rollback should make of them.
fn mixed(then: &Scene, now: &Scene) -> Scene {
    let (area, mut mixed) = (Bounds::new([-5, 2, 3], [20, 18, 9]), now.clone());
    macro_rules! take {
        ($($part:ident),*) => {$(
            mixed.$part.retain(|at, _| !area.contains(*at));
            mixed.$part.extend(then.$part.clone().into_iter().filter(|it| area.contains(it.0)));
        )*};
    }
    take!(blocks, items, signs);
    mixed
}

/// By `changes`, which the other tests check against the same scenes.
#[track_caller]
fn assert_world_is(shell: &Shell, expected: &Scene) {
    let other = Shell::new();
    let since = expected.snapshot(&other);
    other.delete("world");
    copy_folder(&shell.path("world"), &other.path("world"));
    other.ends(0, "snapshot world db --read-all --yes");
    assert_eq!(other.summaries(&since, "--all"), [""; 0], "{:?}", expected.version);
}

#[test]
fn only_the_area_goes_back_and_that_can_be_undone() {
    let same = [V1_12, V1_14, V1_16, V1_21, Luanti(28), Luanti(29)].map(|version| [version; 2]);
    for [old, new] in same.into_iter().chain([[Luanti(28), Luanti(29)]]) {
        let (then, now) = (scene(old, 1), scene(new, 2));
        let (shell, since) = played(&then, &now);
        let (line, files) = (
            format!("rollback db world --checkpoint {since} {AREA}"),
            files_in(&shell.path("world")),
        );
        assert!(shell.ok(&line).contains("add --yes"));
        assert!(files_in(&shell.path("world")) == files);

        let done = shell.ok(&format!("{line} --yes"));
        let expected = mixed(&then, &now);
        assert_world_is(&shell, &expected);
        if matches!(new, Minecraft(1451..)) {
            for ([x, _, _], payload) in read_all(shell.path("world/region")).0 {
                assert!(payload.windows(10).any(|it| it == b"isLightOn\0"));
                let chunk = JavaChunk::from_bytes(&payload).unwrap();
                for n in 0..8192 {
                    let found = chunk.block(n % 16, (n / 256) as isize, n / 16 % 16);
                    let wanted = expected.block([
                        x * 16 + n as i32 % 16,
                        n as i32 / 256,
                        n as i32 / 16 % 16,
                    ]);
                    assert_eq!(
                        found.map_or("minecraft:air", |it| it.name()),
                        wanted.split('[').next().unwrap()
                    );
                }
            }
        }
        assert!(shell.ok(&line).contains("is as it was"));
        shell.ok(done.split_once("To undo it: regionstore ").unwrap().1.trim());
        assert_world_is(&shell, &now);
    }
}

#[test]
fn the_killed_come_back_and_no_wanderer_is_lost_or_doubled() {
    for version in [V1_14, V1_21, Luanti(29)] {
        let [mut then, mut now] = [version; 2].map(Scene::new);
        then.entities.extend((1..).zip([
            ("m:cow", [1, 4, 4]),
            ("m:pig", [18, 4, 4]),
            ("m:cat", [3, 4, 14]),
        ]));
        now.entities.extend((2..).zip([
            ("m:pig", [-9, 4, 4]),
            ("m:cat", [3, 4, 8]),
            ("m:wither", [4, 4, 4]),
        ]));
        let (shell, since) = played(&then, &now);
        let done = shell.ok(&format!("rollback db world --checkpoint {since} {AREA} --yes"));
        let mut expected = now.clone();
        expected.entities.remove(&4);
        expected.entities.insert(1, then.entities[&1]);
        assert_world_is(&shell, &expected);
        shell.ok(done.split_once("To undo it: regionstore ").unwrap().1.trim());
        assert_world_is(&shell, &now);
    }
}

#[test]
fn two_versions_of_minecraft_are_never_mixed_in_a_chunk() {
    let (then, now) = (scene(Minecraft(3700), 1), scene(V1_21, 2));
    let (shell, since) = played(&then, &now);
    let world = contents(&shell.path("world"));
    let errors = shell.ends(1, &format!("rollback db world --checkpoint {since} {AREA} --yes")).1;
    assert!(errors.contains("3700 and 3955"), "{errors}");
    assert!(contents(&shell.path("world")) == world);

    shell.ok(&format!("rollback db world --checkpoint {since} --area 0,0:15,15 --exact --yes"));
    assert!(read_all(shell.path("world/region")).0[&[0, 0, 0]] == then.payload([0, 0, 0]));
}

#[test]
fn a_chunk_that_is_new_stays_and_one_that_is_gone_comes_back() {
    for version in [V1_21, Luanti(29)] {
        let then = Scene { chunks: vec![-1, 0], ..scene(version, 1) };
        let (shell, since) = played(&then, &Scene { chunks: vec![0, 1], ..then.clone() });
        let errors =
            shell.ends(0, &format!("rollback db world --checkpoint {since} {AREA} --yes")).1;
        assert!(errors.contains("is left as it is"), "{errors}");
        assert_world_is(&shell, &scene(version, 1));
    }
}

#[test]
fn points_of_interest_go_back_with_their_blocks() {
    let poi = |places: &[[i32; 3]]| {
        let record = |&[x, y, z]: &[i32; 3]| {
            [field(11, "pos", &[3, x, y, z].map(i32::to_be_bytes).concat()), vec![0]].concat()
        };
        let records =
            [vec![10, 0, 0, 0, places.len() as u8], places.iter().flat_map(record).collect()]
                .concat();
        move |valid| {
            compound(
                "",
                &[compound(
                    "Sections",
                    &[compound("0", &[field(9, "Records", &records), field(1, "Valid", &[valid])])],
                )],
            )
        }
    };
    let (shell, scene) = (Shell::new(), Scene::new(V1_21));
    scene.save(&shell);
    save_regions(&shell.path("world/poi"), [([0, 0], poi(&[[1, 4, 4], [1, 4, 14]])(1))]);
    let since = shell.snapshot();
    save_regions(&shell.path("world/poi"), [([0, 0], poi(&[[2, 4, 4], [2, 4, 14]])(1))]);
    shell.ok(&format!("rollback db world --checkpoint {since} {AREA} --yes"));
    assert_eq!(read_clean(shell.path("world/poi")), [poi(&[[2, 4, 14], [1, 4, 4]])(0)]);
}

#[cfg(unix)]
#[test]
fn it_refuses_beside_a_server() {
    let (shell, since) = played(&scene(V1_21, 1), &scene(V1_21, 2));
    let _server = start_minecraft_server(&shell.path("world"));
    let errors = shell.ends(1, &format!("rollback db world --checkpoint {since} {AREA} --yes")).1;
    assert!(errors.contains("running server"), "{errors}");
}

#[test]
fn one_that_is_cut_short_is_finished_as_exactly() {
    let (then, now) = (scene(V1_21, 1), scene(V1_21, 2));
    let (shell, since) = played(&then, &now);
    let (world, states) = (shell.path("world"), Arc::new(Mutex::new(Vec::new())));
    let (seen, watched) = (states.clone(), world.clone());
    let progress = Progress::new().on_update(move |_, _| {
        if watched.join(".regionstore-rollback").exists() {
            seen.lock().unwrap().push(files_in(&watched));
        }
    });
    let db = Database::open(shell.path("db")).unwrap();
    let options = RollbackOptions::exact(since, Bounds::new([-5, 2, 3], [20, 18, 9]));
    mirror::roll_back(&db.with_progress(&progress), &world, options.server_is_stopped(true))
        .unwrap();
    db.close().unwrap();

    shell.delete("world");
    states.lock().unwrap()[0].iter().for_each(|(file, bytes)| drop(write(world.join(file), bytes)));
    let errors = shell.ends(0, "rollback db world --at 0s --area 9999,0:9999,0 --yes").1;
    assert!(errors.contains("finished"), "{errors}");
    assert_world_is(&shell, &mixed(&then, &now));
}
