//! What to seal: a pure function from sizes and counts to jobs.

use std::cmp::Reverse;
use std::ops::Range;

use crate::engine::format::BLOCK_LEN;
use crate::engine::region::pack::FILE_OVERHEAD;

/// A region is rewritten once its changes are a third of it. That bounds what sealing writes for
/// each byte committed, and what the head has to carry.
pub(super) const CHANGED_SHARE: u64 = 3;
/// What has less than this stays in the head, rather than be its layer's only file.
pub(super) const LEAST_FILE_LEN: u64 = 256 << 10;
/// With one block of records.
const SMALLEST_FILE_LEN: u64 = FILE_OVERHEAD + BLOCK_LEN;
/// A region is small, and joins its neighbours, below this share of a full one.
const SMALL_SHARE: u64 = 8;
/// No cut is made if more than one byte in this many would be stored on both sides of it.
const REPEATED_SHARE: u64 = 16;

/// What a run that nobody waits for writes for regions that still have more than half of their bytes in use.
const TIDYING_LEN: u64 = 14 << 20;

/// Which regions are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine::database) enum Scope {
    /// Those of which enough has changed.
    Due,
    /// All with any change.
    Changed,
}

/// A run of one layer's keys: a sealed region's, or keys between regions that only the head has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stretch {
    /// The region's length, or 0.
    pub(super) sealed: u64,
    /// The head's entries, the bytes that they add, and the sealed bytes that they replace.
    pub(super) changes: u64,
    pub(super) added: u64,
    pub(super) freed: u64,
    /// Of the added bytes, those of records that an earlier stretch has too.
    pub(super) repeated: u64,
    /// It cannot be rewritten now: it is damaged, or compaction is at it.
    pub(super) is_stuck: bool,
}

impl Stretch {
    /// About what it takes once it has been rewritten.
    fn after(self) -> u64 {
        self.sealed.saturating_add(self.added).saturating_sub(self.freed)
    }

    fn mainly_frees(self) -> bool {
        self.added <= self.freed / 2
    }

    /// The sealed bytes that would be written again just to take in the head's.
    pub(super) fn copied_for_changes(self) -> u64 {
        if self.mainly_frees() { 0 } else { self.sealed.saturating_sub(self.freed) }
    }

    fn is_mostly_repeats(self) -> bool {
        self.repeated.saturating_mul(REPEATED_SHARE) > self.after()
    }

    fn plus(self, other: Self) -> Self {
        Self {
            sealed: self.sealed.saturating_add(other.sealed),
            changes: self.changes.saturating_add(other.changes),
            added: self.added.saturating_add(other.added),
            freed: self.freed.saturating_add(other.freed),
            repeated: self.repeated.saturating_add(other.repeated),
            is_stuck: self.is_stuck || other.is_stuck,
        }
    }
}

/// Neighbouring stretches that are rewritten in one step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Job {
    pub(super) stretches: Range<usize>,
    pub(super) total: Stretch,
}

impl Job {
    fn take_in(&mut self, next: &Self) {
        debug_assert_eq!(self.stretches.end, next.stretches.start);
        (self.stretches.end, self.total) = (next.stretches.end, self.total.plus(next.total));
    }
}

/// How many regions of about equal length `total` becomes, and where each ends.
pub(super) fn cuts(total: Stretch, region_len: u64) -> (u64, u64) {
    match total.after() {
        _ if total.is_mostly_repeats() => (1, u64::MAX),
        after if after <= region_len + region_len / 4 => (1, 2 * region_len),
        after => (after.div_ceil(region_len), after.div_ceil(after.div_ceil(region_len))),
    }
}

/// What new files for small layers may cost in one run, for a world of `len` bytes.
pub(super) fn allowance(len: u64) -> u64 {
    2 * SMALLEST_FILE_LEN + len / 20
}

/// The jobs for one layer, in key order. Each small file that they make is taken off `allowance`.
pub(super) fn jobs(
    stretches: &[Stretch],
    scope: Scope,
    region_len: u64,
    allowance: &mut u64,
) -> Vec<Job> {
    let is_small = |stretch: Stretch| stretch.after() < region_len / SMALL_SHARE;
    let mut jobs: Vec<(Job, bool)> = Vec::new();
    for unit in with_loose_keys_attached(stretches, is_small) {
        let Stretch { sealed, changes, added, freed, is_stuck, .. } = unit.total;
        let is_wanted = match scope {
            _ if is_stuck || changes == 0 => false,
            _ if sealed == 0 && added >= LEAST_FILE_LEN.min(region_len / 2) => true,
            Scope::Due => sealed > 0 && added.max(freed) >= sealed / CHANGED_SHARE,
            Scope::Changed if sealed > 0 => true,
            Scope::Changed => {
                allowance.checked_sub(SMALLEST_FILE_LEN).map(|left| *allowance = left).is_some()
            }
        };
        let can_join = |job: &Job, is_wanted: bool| {
            !job.total.is_stuck && (is_wanted || job.total.sealed > 0 && is_small(job.total))
        };
        match jobs.last_mut() {
            Some((last, is_last_wanted))
                if can_join(last, *is_last_wanted)
                    && can_join(&unit, is_wanted)
                    && (is_small(last.total) || is_small(unit.total))
                    && last.total.plus(unit.total).after() <= region_len =>
            {
                last.take_in(&unit);
                *is_last_wanted = true;
            }
            _ => jobs.push((unit, is_wanted)),
        }
    }
    jobs.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(job, _)| job).collect()
}

/// Of the jobs that are due, those for a run that nobody waits for. A backup sends all they write.
///
/// Unless the run `renews` the head, that keeps what is folded and each later run would fold it
/// again. Regions that lose a little at a time all fall due together, so those take turns.
pub(super) fn worth_doing_now<T>(
    mut jobs: Vec<T>,
    total: impl Fn(&T) -> Stretch,
    renews: bool,
) -> Vec<T> {
    jobs.sort_by_key(|job| Reverse(total(job).freed));
    let mut left = TIDYING_LEN;
    jobs.retain(|job| match total(job) {
        stretch if !stretch.mainly_frees() => renews,
        Stretch { sealed, freed, .. } if freed >= sealed / 2 => true,
        stretch => left.checked_sub(stretch.after()).map(|rest| left = rest).is_some(),
    });
    jobs
}

/// A few keys between regions get no file of their own: they go with a neighbour.
fn with_loose_keys_attached(stretches: &[Stretch], is_small: impl Fn(Stretch) -> bool) -> Vec<Job> {
    let is_loose = |stretch: Stretch| {
        stretch.sealed == 0 && (is_small(stretch) || stretch.is_mostly_repeats())
    };
    let mut units: Vec<Job> = Vec::new();
    for (index, &total) in stretches.iter().enumerate() {
        let unit = Job { stretches: index..index + 1, total };
        match units.last_mut().filter(|last| !last.total.is_stuck && !total.is_stuck) {
            Some(last) if is_loose(total) || last.total.sealed == 0 && is_small(last.total) => {
                last.take_in(&unit)
            }
            _ => units.push(unit),
        }
    }
    units
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;
    const FULL: u64 = 16 * MB;

    fn region(sealed: u64, added: u64, freed: u64) -> Stretch {
        Stretch {
            sealed,
            added,
            freed,
            changes: u64::from(added + freed > 0),
            ..Stretch::default()
        }
    }

    fn loose(added: u64) -> Stretch {
        region(0, added, 0)
    }

    fn planned(stretches: &[Stretch], scope: Scope) -> Vec<(usize, usize)> {
        let jobs = jobs(stretches, scope, FULL, &mut allowance(0));
        jobs.into_iter().map(|job| (job.stretches.start, job.stretches.end)).collect()
    }

    #[test]
    fn a_region_is_due_once_a_third_is_added_or_freed() {
        let stretches = [
            region(12 * MB, 3 * MB, 3 * MB),
            region(12 * MB, 4 * MB, 0),
            region(12 * MB, 0, 4 * MB),
            region(12 * MB, 0, 0),
        ];
        assert_eq!(planned(&stretches, Scope::Due), [(1, 2), (2, 3)]);
        assert_eq!(planned(&stretches, Scope::Changed), [(0, 1), (1, 2), (2, 3)]);
    }

    #[test]
    fn a_few_new_keys_go_with_a_neighbour_and_many_get_a_file() {
        let stretches =
            [loose(100), region(8 * MB, 0, 0), loose(100), region(8 * MB, 0, 0), loose(5 * MB)];
        assert_eq!(planned(&stretches, Scope::Due), [(4, 5)]);
        assert_eq!(planned(&stretches, Scope::Changed), [(0, 3), (4, 5)]);
    }

    #[test]
    fn small_regions_are_merged_into_few_full_ones_and_then_left_alone() {
        let jobs = jobs(&vec![region(SMALLEST_FILE_LEN, 0, 0); 2000], Scope::Due, FULL, &mut 0);
        assert_eq!(jobs.len(), 3);
        assert!(jobs.iter().all(|job| job.total.sealed <= FULL));
        let merged: Vec<_> = jobs.iter().map(|job| region(job.total.sealed, 0, 0)).collect();
        assert_eq!(planned(&merged, Scope::Changed), []);
    }

    #[test]
    fn small_layers_get_files_only_while_those_cost_the_world_little() {
        let mut left = allowance(MB);
        let sealed =
            (0..100).filter(|_| !jobs(&[loose(100)], Scope::Changed, FULL, &mut left).is_empty());
        assert_eq!(sealed.count(), 4);
        assert_eq!(planned(&[loose(100)], Scope::Due), []);
    }

    #[test]
    fn a_stuck_region_is_in_no_job_and_stops_no_other() {
        let stuck = Stretch { is_stuck: true, ..region(MB, MB, MB) };
        assert_eq!(
            planned(&[region(MB, MB, MB), stuck, loose(100), region(MB, MB, MB)], Scope::Changed),
            [(0, 1), (2, 4)]
        );
    }

    #[test]
    fn an_unhurried_run_folds_only_for_a_new_head_and_tidies_a_region_at_a_time() {
        let due = [(6, 6), (0, 6), (0, 7), (0, 9), (0, 16)]
            .map(|(added, freed)| region(FULL, added * MB, freed * MB));
        let freed = |renews| {
            let jobs = worth_doing_now(due.to_vec(), |it| *it, renews);
            Vec::from_iter(jobs.iter().map(|it| (it.added / MB, it.freed / MB)))
        };
        assert_eq!(freed(false), [(0, 16), (0, 9), (0, 7)]);
        assert_eq!(freed(true), [(0, 16), (0, 9), (0, 7), (6, 6)]);
    }

    #[test]
    fn much_is_cut_evenly_unless_the_pieces_would_repeat_each_other() {
        assert_eq!(cuts(loose(18 * MB), FULL).0, 1);
        assert_eq!(cuts(loose(36 * MB), FULL), (3, 12 * MB));
        let repeating = [loose(FULL), Stretch { repeated: 10 * MB, ..loose(11 * MB) }];
        let [job] = &jobs(&repeating, Scope::Due, FULL, &mut 0)[..] else { panic!("one job") };
        assert_eq!(cuts(job.total, FULL), (1, u64::MAX));
    }
}
