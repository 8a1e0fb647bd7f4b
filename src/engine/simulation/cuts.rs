//! A power cut after every step of a workload, and again while recovering from it.

use fastrand::Rng;

use super::kit;
use super::workload::Workload;
use crate::engine::storage::simulated::Simulated;

/// How often a cut is followed by more work and more cuts.
#[derive(Clone, Copy)]
struct Recoveries {
    depth: u32,
    one_in: u8,
}

/// Cuts after each of the workload's steps from `first` on, and says how many cuts that made.
fn cut_everywhere(
    run: &Workload,
    first: usize,
    recoveries: Recoveries,
    rng: &mut Rng,
    label: &str,
) -> u64 {
    let mut cuts = 0;
    for steps in first..=run.disk.steps() {
        let disk = run.disk.after_power_cut(steps, rng);
        run.check(&disk, steps, label);
        cuts += 1;
        if recoveries.depth == 0 || rng.u8(..recoveries.one_in) > 0 {
            continue;
        }
        let mut next;
        if rng.bool() {
            next = Workload::going_on(disk, run.is_folder(), rng.u64(..));
        } else {
            // Only the process died, and the power goes while the next one is at work.
            next = Workload::new(run.disk.after_kill(steps), run.is_folder(), rng.u64(..));
            [next.world, next.backup, next.saved] =
                [&run.world, &run.backup, &run.saved].map(|timeline| timeline.until(steps));
        }
        let (first, label) = (next.disk.steps(), format!("{label}, recovering from step {steps}"));
        next.commit(rng.bool())
            .and_then(|()| next.step())
            .unwrap_or_else(|error| panic!("{label}: {error}"));
        cuts += cut_everywhere(
            &next,
            first,
            Recoveries { depth: recoveries.depth - 1, ..recoveries },
            rng,
            &label,
        );
    }
    cuts
}

#[test]
fn a_power_cut_leaves_a_whole_commit_no_older_than_the_last_durable_one() {
    let (wanted, mut cuts) = (kit::rounds("REGIONSTORE_CUTS", 1500), 0);
    let first_seed = kit::rounds("REGIONSTORE_SEED", 0);
    let mut seed = first_seed;
    while cuts < wanted || seed < first_seed + 4 {
        // The first seeds, which every run takes, are kept short.
        let mut run = Workload::of_seed(seed);
        (0..if seed < 4 { 16 } else { 30 })
            .for_each(|_| run.step().unwrap_or_else(|error| panic!("seed {seed}: {error}")));
        let recoveries = Recoveries { depth: 2, one_in: if seed < 4 { 96 } else { 24 } };
        cuts +=
            cut_everywhere(&run, 0, recoveries, &mut Rng::with_seed(seed), &format!("seed {seed}"));
        seed += 1;
    }
    println!("{cuts} cuts, seeds {first_seed}..{seed}");
}

#[test]
fn so_does_one_around_a_commit_that_is_too_long_to_be_hashed() {
    for seed in 0..kit::rounds("REGIONSTORE_LONG_TAILS", 4) {
        let mut run = Workload::new(Simulated::new(seed), false, seed);
        run.commit(true).unwrap();
        let first = run.disk.steps();
        run.commit_long(seed % 2 == 0).and_then(|()| run.commit(false)).unwrap();
        let rng = &mut Rng::with_seed(seed);
        for (depth, one_in) in [(1, 3), (0, 1), (0, 1)] {
            cut_everywhere(&run, first, Recoveries { depth, one_in }, rng, &format!("seed {seed}"));
        }
    }
}
