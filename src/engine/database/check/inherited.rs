//! Losses that a database had from the start, because repair made it. No backup of it can have what
//! they stand for, so they do not stop one, as any other mark of damage does.

use crate::engine::format::annex::{History, HistoryGap};
use crate::engine::history::chain::OldVersion;
use crate::engine::stamp::Stamp;

/// In place of a lost chunk's own. A stamp goes wherever sealing and archiving take its chunk.
const FLAGS: u16 = 0xDEAD;

pub(super) fn stamp(of_lost: Stamp) -> Stamp {
    of_lost.with_flags(FLAGS)
}

pub(super) fn is_chunk(lost: Stamp) -> bool {
    lost.flags() == FLAGS
}

#[cfg(feature = "mirror")]
impl Stamp {
    /// Whether the unreadable chunk that has it is one that repair has given up on.
    pub(crate) fn is_written_off(self) -> bool {
        is_chunk(self)
    }
}

/// One that lay in a gap has no stamp.
pub(super) fn is_version(lost: &OldVersion, history: &History) -> bool {
    is_chunk(lost.stamp)
        || lost.stamp == Stamp::from_parts(0, 0) && lost.until < history.repaired_at
}

pub(super) fn is_gap(gap: &HistoryGap, history: &History) -> bool {
    *gap.commits.end() < history.repaired_at
}
