//! A power cut after every step of making, changing and sealing an overlay.

use std::path::Path;

use fastrand::Rng;

use super::kit;
use super::workload::{WORLD, options};
use crate::engine::storage::simulated::Simulated;
use crate::{Bounds, Database, Selection};

#[test]
fn a_power_cut_never_uncovers_what_an_overlay_has_removed() {
    let world = Database::in_memory().unwrap();
    let chunks = kit::square(12).zip(0..).map(|(at, seed)| (at, kit::noise(seed, 40)));
    kit::put_all(&world, &world.layer("terrain").unwrap(), chunks);
    let base = world.snapshot();
    for (seed, is_folder) in [(0, true), (1, false)] {
        let (disk, mut rng) = (Simulated::new(seed), Rng::with_seed(seed));
        let open = |disk: &Simulated| {
            options(is_folder).stepped().open_over_on(disk.storage(), Path::new(WORLD), &base)
        };
        // Each state, with the step by which it was durable.
        let mut states = vec![(0, kit::content(&base).unwrap())];
        let db = open(&disk).unwrap();
        let terrain = db.layer("terrain").unwrap();
        for round in 0..6 {
            let mut tx = db.write().unwrap();
            for position in kit::square(12) {
                match rng.u8(..8) {
                    0 => tx.remove(&terrain, position).unwrap(),
                    1 => tx.put(&terrain, position, kit::noise(rng.u64(..), 2000)).unwrap(),
                    _ => {}
                }
            }
            // A patch in every other round.
            let busy = [kit::noise(1, 500), vec![round as u8]].concat();
            tx.put(&terrain, [11, 0, 11], busy).and_then(|()| tx.commit()).unwrap();
            states.push((disk.steps(), kit::content(&db.snapshot()).unwrap()));
            if round % 2 == 1 {
                db.seal().unwrap();
                db.revert(&Selection::area(Bounds::around([round; 3], 5))).unwrap();
                states.push((disk.steps(), kit::content(&db.snapshot()).unwrap()));
            }
        }
        for steps in 0..=disk.steps() {
            let found = open(&disk.after_power_cut(steps, &mut rng)).unwrap();
            let found = kit::content(&found.snapshot()).unwrap();
            let durable = states.iter().rposition(|state| state.0 <= steps).unwrap();
            let mut allowed = states[durable..].iter().take(2);
            assert!(allowed.any(|state| state.1 == found), "seed {seed}, step {steps}");
        }
    }
}
