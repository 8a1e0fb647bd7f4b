//! What to delete: a pure function from what is known of a folder to a list of files.
//!
//! A sealed region is *ours* if the ledger has retired it or noted its series, or if a head that
//! the newest is known to replace lists it. It goes if it is ours and nothing *needs* it: not the
//! newest head, a reader or any other head. While a head is unreadable or the newest lacks regions,
//! only what this very writer has made or replaced can be judged.

use std::collections::HashSet;

use crate::engine::folder::names::HeadName;
use crate::engine::format::FileId;
use crate::engine::format::ledger::{Ledger, Series};

/// What the folder shows.
#[derive(Default)]
pub(super) struct Facts {
    /// The sealed regions that lie in it.
    pub(super) there: HashSet<FileId>,
    pub(super) newest: Needs,
    /// The newest head's ledger.
    pub(super) notes: Ledger,
    /// Retired regions that someone may be reading through an earlier commit of the newest head.
    pub(super) held: HashSet<FileId>,
    pub(super) others: Vec<Other>,
}

/// What a head, or whoever reads it, cannot do without.
#[derive(Default)]
pub(super) struct Needs {
    pub(super) regions: HashSet<FileId>,
    /// Heads of format 1 that its checkpoints lie in.
    pub(super) heads: HashSet<FileId>,
    /// Whether all of its list could be read.
    pub(super) is_whole: bool,
}

/// A head beside the newest.
pub(super) enum Other {
    /// The newest replaces it, and nobody reads it. It has the regions that it shows to be ours.
    Replaced(HeadName, HashSet<FileId>),
    /// The newest replaces it, but someone reads it.
    Pinned(Needs),
    /// Someone's data: another line, a head that was set aside, or one that cannot be read.
    Stranger(Needs),
}

/// What this writer has done since it opened the folder.
#[derive(Default)]
pub(super) struct OwnWork {
    /// Regions and heads that it has replaced, and that are not yet deleted.
    pub(super) retired: HashSet<FileId>,
    pub(super) left_heads: HashSet<FileId>,
    /// All series that it has begun, and those that may still get files.
    pub(super) begun: Vec<Series>,
    pub(super) open: Vec<Series>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Plan {
    pub(super) regions: HashSet<FileId>,
    pub(super) heads: Vec<SpentHead>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct SpentHead {
    pub(super) name: HeadName,
    /// It is the only proof that these regions are ours, so it stays until they are gone.
    pub(super) after: Vec<FileId>,
}

impl Facts {
    fn needs(&self) -> impl Iterator<Item = &Needs> {
        let of_others = self.others.iter().filter_map(|other| match other {
            Other::Replaced(..) => None,
            Other::Pinned(needs) | Other::Stranger(needs) => Some(needs),
        });
        of_others.chain([&self.newest])
    }

    fn replaced(&self) -> impl Iterator<Item = (HeadName, &HashSet<FileId>)> {
        self.others.iter().filter_map(|other| match other {
            Other::Replaced(name, listed) => Some((*name, listed)),
            _ => None,
        })
    }

    fn is_needed(&self, file: FileId) -> bool {
        self.held.contains(&file) || self.needs().any(|needs| needs.regions.contains(&file))
    }
}

pub(super) fn plan(facts: &Facts, own: &OwnWork) -> Plan {
    let retired: HashSet<FileId> = facts.notes.retired.iter().copied().collect();
    // Otherwise a sync may be under way, and what is older the only whole state.
    let has_arrived = facts.newest.regions.is_subset(&facts.there);
    let is_ours = |file: FileId| {
        let series = Series::of(file);
        retired.contains(&file)
            || facts.notes.series.contains(&series) && !own.open.contains(&series)
            || facts.replaced().any(|(_, listed)| listed.contains(&file))
    };
    let is_own_work = |file: FileId| own.begun.contains(&Series::of(file));
    let may_be_in_unreadable_list = |file: FileId| {
        let in_other = |other: &Other| match other {
            Other::Replaced(..) => false,
            Other::Pinned(needs) => !needs.is_whole,
            Other::Stranger(needs) => !needs.is_whole && !is_own_work(file),
        };
        !facts.newest.is_whole && !retired.contains(&file) || facts.others.iter().any(in_other)
    };
    let goes = |&file: &FileId| {
        is_ours(file)
            && !facts.is_needed(file)
            && !may_be_in_unreadable_list(file)
            && (has_arrived || is_own_work(file) || own.retired.contains(&file))
    };
    let regions: HashSet<FileId> = facts.there.iter().copied().filter(goes).collect();

    let spent = |(name, listed): (HeadName, &HashSet<FileId>)| {
        if facts.needs().any(|needs| needs.heads.contains(&name.file)) {
            return None;
        }
        if own.left_heads.contains(&name.file) {
            return Some(SpentHead { name, after: Vec::new() });
        }
        let has_no_other_proof = |file: &FileId| !facts.is_needed(*file) && !retired.contains(file);
        let after: Vec<_> =
            listed.intersection(&facts.there).copied().filter(has_no_other_proof).collect();
        (has_arrived && after.iter().all(|file| regions.contains(file)))
            .then_some(SpentHead { name, after })
    };
    Plan { heads: facts.replaced().filter_map(spent).collect(), regions }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD_HEAD: HeadName = HeadName { number: 1, file: FileId(99) };
    /// Each is of a series of its own.
    const LIVE: FileId = FileId(Series::LEN);
    const RETIRED: FileId = FileId(2 * Series::LEN);
    const UNLISTED: FileId = FileId(3 * Series::LEN);

    fn facts(others: impl IntoIterator<Item = Other>) -> Facts {
        Facts {
            there: [LIVE, RETIRED, UNLISTED].into(),
            newest: needs([LIVE]),
            notes: Ledger { retired: vec![RETIRED], ..Ledger::default() },
            held: HashSet::new(),
            others: others.into_iter().collect(),
        }
    }

    fn needs<const N: usize>(regions: [FileId; N]) -> Needs {
        Needs { regions: regions.into(), heads: HashSet::new(), is_whole: true }
    }

    fn old_head() -> Other {
        Other::Replaced(OLD_HEAD, [LIVE, RETIRED, UNLISTED].into())
    }

    fn regions<const N: usize>(regions: [FileId; N]) -> Plan {
        Plan { regions: regions.into(), heads: Vec::new() }
    }

    fn planned(facts: &Facts) -> Plan {
        plan(facts, &OwnWork::default())
    }

    #[test]
    fn a_retired_region_goes_and_one_that_nothing_shows_to_be_ours_stays() {
        assert_eq!(planned(&facts([])), regions([RETIRED]));
    }

    #[test]
    fn what_a_noted_series_has_left_goes_once_the_series_has_ended() {
        let mut facts = facts([]);
        facts.notes.series = [LIVE, UNLISTED].map(Series::of).into();
        assert_eq!(planned(&facts), regions([RETIRED, UNLISTED]));
        let writing = OwnWork { open: vec![Series::of(UNLISTED)], ..OwnWork::default() };
        assert_eq!(plan(&facts, &writing), regions([RETIRED]));
    }

    #[test]
    fn readers_and_other_lines_keep_what_they_need_and_nothing_else() {
        assert_eq!(planned(&Facts { held: [RETIRED].into(), ..facts([]) }), regions([]));
        for other in [Other::Pinned, Other::Stranger] {
            assert_eq!(planned(&facts([other(needs([RETIRED]))])), regions([]));
            assert_eq!(planned(&facts([other(needs([LIVE]))])), regions([RETIRED]));
        }
    }

    #[test]
    fn a_replaced_head_goes_after_the_regions_that_it_alone_shows_to_be_ours() {
        let heads = vec![SpentHead { name: OLD_HEAD, after: vec![UNLISTED] }];
        assert_eq!(planned(&facts([old_head()])), Plan { heads, ..regions([RETIRED, UNLISTED]) });
        assert_eq!(planned(&facts([old_head(), Other::Stranger(Needs::default())])), regions([]));
    }

    #[test]
    fn a_head_that_a_checkpoint_of_format_1_lies_in_stays() {
        let reader = Other::Pinned(Needs { heads: [OLD_HEAD.file].into(), ..needs([]) });
        assert_eq!(planned(&facts([old_head(), reader])).heads, []);
    }

    #[test]
    fn an_unreadable_stranger_keeps_all_but_what_was_made_since_opening() {
        let own = OwnWork { begun: vec![Series::of(RETIRED)], ..OwnWork::default() };
        let (stranger, reader) =
            (Other::Stranger(Needs::default()), Other::Pinned(Needs::default()));
        let beside_stranger = facts([stranger]);
        assert_eq!(planned(&beside_stranger), regions([]));
        assert_eq!(plan(&beside_stranger, &own), regions([RETIRED]));
        assert_eq!(plan(&facts([reader]), &own), regions([]));
    }

    #[test]
    fn a_damaged_list_in_the_newest_head_keeps_all_that_it_has_not_retired() {
        let facts = Facts { newest: Needs::default(), ..facts([old_head()]) };
        assert_eq!(planned(&facts), regions([RETIRED]));
    }

    #[test]
    fn while_the_newest_head_lacks_regions_only_what_this_writer_has_replaced_goes() {
        let facts = Facts { there: [RETIRED, UNLISTED].into(), ..facts([old_head()]) };
        assert_eq!(planned(&facts), regions([]));
        let (retired, left_heads) = ([RETIRED].into(), [OLD_HEAD.file].into());
        let heads = vec![SpentHead { name: OLD_HEAD, after: Vec::new() }];
        let own = OwnWork { retired, left_heads, ..OwnWork::default() };
        assert_eq!(plan(&facts, &own), Plan { heads, ..regions([RETIRED]) });
    }
}
