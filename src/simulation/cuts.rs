//! A power cut after every step of a workload, and again while recovering from it.

use fastrand::Rng;

use super::kit;
use super::workload::{self, BACKUP, History, SAVED, Workload};
use crate::storage::simulated::Simulated;

/// Cuts after each of the workload's steps from `first` on, and says how many cuts that made.
fn cut_everywhere(
    run: &Workload,
    first: usize,
    is_folder: bool,
    recoveries: u32,
    rng: &mut Rng,
    label: &str,
) -> u64 {
    let mut cuts = 0;
    for steps in first..=run.disk.steps() {
        let disk = run.disk.after_power_cut(steps, rng);
        let world = run.check(&disk, steps, label);
        cuts += 1;
        if recoveries == 0 || rng.u8(..16) > 0 {
            continue;
        }
        let mut next;
        if rng.bool() {
            next = Workload::new(disk.clone(), is_folder, rng.u64(..));
            next.world = History::starting_with(world);
            [next.backup, next.saved] = [BACKUP, SAVED]
                .map(|path| History::starting_with(workload::read(&disk, path).unwrap_or(None)));
        } else {
            // Only the process died, and the power goes while the next one is at work.
            next = Workload::new(run.disk.after_kill(steps), is_folder, rng.u64(..));
            [next.world, next.backup, next.saved] =
                [&run.world, &run.backup, &run.saved].map(|history| history.until(steps));
        }
        let (first, label) = (next.disk.steps(), format!("{label}, recovering from step {steps}"));
        next.commit(rng.bool())
            .and_then(|()| next.step())
            .unwrap_or_else(|error| panic!("{label}: {error}"));
        cuts += cut_everywhere(&next, first, is_folder, recoveries - 1, rng, &label);
    }
    cuts
}

#[test]
fn a_power_cut_leaves_a_whole_commit_no_older_than_the_last_durable_one() {
    let (wanted, mut cuts) = (kit::rounds("REGIONSTORE_CUTS", 6000), 0);
    let first_seed = kit::rounds("REGIONSTORE_SEED", 0);
    let mut seed = first_seed;
    while cuts < wanted {
        let is_folder = !seed.is_multiple_of(3);
        let mut run = Workload::new(Simulated::new(seed), is_folder, seed);
        (0..25).for_each(|_| run.step().unwrap_or_else(|error| panic!("seed {seed}: {error}")));
        cuts += cut_everywhere(
            &run,
            0,
            is_folder,
            2,
            &mut Rng::with_seed(seed),
            &format!("seed {seed}"),
        );
        seed += 1;
    }
    println!("{cuts} cuts, seeds {first_seed}..{seed}");
}
