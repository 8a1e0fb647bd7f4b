//! Where a head's history stands. With the internal layers it makes up the *annex*, a record that
//! is written only when one of them changes, so that history adds nothing to other commits.

use std::ops::RangeInclusive;

use super::key::Key;
use super::range::KeyRange;
use super::record::CommitRef;
use super::wire::{self, Fields};
use super::{Flaw, LayerId};

/// A commit of this head that stays readable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KeptCommit {
    pub(crate) number: u64,
    pub(crate) at: CommitRef,
}

/// Changes that are unknown, because an index could not be read when they were archived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HistoryGap {
    /// `None` is all.
    pub(crate) layer: Option<LayerId>,
    pub(crate) range: KeyRange,
    /// The checkpoints concerned, by their commits' numbers.
    pub(crate) commits: RangeInclusive<u64>,
}

impl HistoryGap {
    pub(crate) fn concerns(&self, commit: u64, layer: LayerId) -> bool {
        self.commits.contains(&commit) && self.layer.is_none_or(|own| own == layer)
    }

    pub(crate) fn hides(&self, commit: u64, layer: LayerId, key: &Key) -> bool {
        self.concerns(commit, layer) && self.range.contains(key)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct History {
    /// Checkpoints up to this commit are archived: they read it, with old versions laid over it.
    pub(crate) base: Option<KeptCommit>,
    /// The commit that archiving is on its way to. Some chains build on it already.
    pub(crate) next_base: Option<KeptCommit>,
    /// The last number given to a full chain or a page of changes.
    pub(crate) serial: u64,
    /// Checkpoints in the list.
    pub(crate) checkpoints: u64,
    /// When the last automatic one was made.
    pub(crate) last_automatic: u64,
    pub(crate) gaps: Vec<HistoryGap>,
    /// The annex could not be read, so nothing is known of checkpoints.
    pub(crate) is_lost: bool,
    /// The commits before this one are those that repair made of another database's checkpoints.
    pub(crate) repaired_at: u64,
}

impl History {
    pub(super) fn lost() -> Self {
        Self { is_lost: true, ..Self::default() }
    }

    pub(crate) fn is_archived(&self, commit: u64) -> bool {
        self.base.is_some_and(|base| commit <= base.number)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        for kept in [self.base, self.next_base] {
            CommitRef::encode_if(kept.map(|kept| kept.at), out);
            kept.into_iter().for_each(|kept| wire::put_varint(out, kept.number));
        }
        for number in [self.serial, self.checkpoints, self.last_automatic, self.is_lost.into()] {
            wire::put_varint(out, number);
        }
        wire::put_list(out, &self.gaps, |out, gap| {
            wire::put_varint(out, gap.layer.map_or(0, |layer| u64::from(layer.0) + 1));
            gap.range.encode(out);
            wire::put_varint(out, *gap.commits.start());
            wire::put_varint(out, *gap.commits.end());
        });
    }

    pub(super) fn parse(fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        let mut kept = || {
            let at = CommitRef::parse_if(fields)?;
            at.map(|at| Ok(KeptCommit { at, number: fields.count()? })).transpose()
        };
        Ok(Self {
            base: kept()?,
            next_base: kept()?,
            serial: fields.count()?,
            checkpoints: fields.count()?,
            last_automatic: fields.varint()?,
            is_lost: fields.varint()? != 0,
            // It comes last in the annex.
            repaired_at: 0,
            gaps: fields.list(|fields| {
                Ok(HistoryGap {
                    layer: fields.u32()?.checked_sub(1).map(LayerId),
                    range: KeyRange::parse(fields)?,
                    commits: fields.count()?..=fields.count()?,
                })
            })?,
        })
    }
}
