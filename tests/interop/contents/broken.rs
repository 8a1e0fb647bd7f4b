//! Chunks that no game could read.

use regionstore::Database;
use regionstore::changes::{self, ChangesOptions};

use super::scene::*;
use crate::shell::Shell;
use crate::worlds::*;

#[test]
fn mutated_chunks_are_compared_or_named() {
    for version in [V1_12, V1_14, V1_21, Luanti(28), Luanti(29)] {
        let mut scene = Scene::new(version);
        scene.set([1, 4, 1], "54[data=2]").items.insert([1, 4, 1], vec![("gem", 3)]);
        scene.signs.insert([2, 4, 1], "text");
        scene.entities.insert(1, ("cow", [3, 4, 3]));
        let (db, whole) = (Database::in_memory().unwrap(), scene.payload([0; 3]));
        let layer = db.layer(if matches!(version, Luanti(_)) { "map" } else { "region" }).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for checkpoint in ["whole", "mutated"] {
            let mut tx = db.write().unwrap();
            for x in 0..300 {
                let mut payload = whole.clone();
                if checkpoint == "mutated" {
                    // What is not an array lies near the ends.
                    let near = rng.usize(..payload.len().min(250));
                    let at = if rng.bool() { near } else { payload.len() - 1 - near };
                    payload[at] = rng.choice([0, 1, 9, 10, 0x7F, 0xFF, payload[at] ^ 1]).unwrap();
                    payload.truncate(if x % 10 == 0 { at } else { usize::MAX });
                }
                tx.put(&layer, [x, 0, 0], payload).unwrap();
            }
            tx.commit().unwrap();
            db.checkpoint(checkpoint).unwrap();
        }
        let report = changes::find(&db, ChangesOptions::since("whole").all(true)).unwrap();
        assert!(
            (30..300).contains(&report.unreadable.len()),
            "{version:?}: {}",
            report.unreadable.len()
        );
        assert!(report.places.iter().flat_map(|place| report.blocks(place)).all(|it| it.is_ok()));
    }
}

#[test]
fn an_unreadable_chunk_is_named_and_the_others_are_listed_and_rolled_back() {
    let (shell, mut scene) = (Shell::new(), Scene::new(V1_21));
    let since = scene.snapshot(&shell);
    scene.set([1, 3, 1], "air");
    let chunks = [([0, 0], scene.payload([0; 3])), ([1, 0], terrain([1, 0], "no list"))];
    save_regions(&shell.path("world/region"), chunks);
    shell.snapshot();
    let (out, errors) = shell.ends(4, &format!("changes db --checkpoint {since}"));
    assert!(
        out.contains("Broke 1 stone") && errors.contains("chunk (1, 0, 0) of region is unreadable")
    );
    let (out, errors) = shell
        .ends(4, &format!("rollback db world --checkpoint {since} --area 0,0:20,9 --exact --yes"));
    assert!(
        out.contains("Rolled 1 block ") && errors.contains("chunk (1, 0, 0) is left"),
        "{out}{errors}"
    );
}
