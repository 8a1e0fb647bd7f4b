//! Reading the list of checkpoints, and the world as one of them keeps it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::past::{Archive, Past};
use super::walk::Walk;
use super::{Found, View};
use crate::engine::error::Result;
use crate::engine::format::annex::KeptCommit;
use crate::engine::format::catalog::OldCheckpoint;
use crate::engine::format::key::Key;
use crate::engine::format::span::Span;
use crate::engine::format::{Flaw, LayerId};
use crate::engine::history::checkpoint::{self, CheckpointRecord, LAST_COMMIT};

const LIST_IS_LOST: Flaw = Flaw("the list of checkpoints is unreadable");

impl View {
    /// An earlier commit of this head.
    pub(crate) fn kept(&self, kept: KeptCommit) -> Result<Arc<Self>> {
        let head = self.head.earlier(kept.at)?;
        if head.catalog.commit != kept.number {
            return Err(self.damaged(Flaw("a kept commit is not the one that it should be")));
        }
        Ok(Self::over(head, &self.shelf))
    }

    /// The commits from `first` on that checkpoints keep in this head, oldest first.
    pub(crate) fn kept_commits(
        &self,
        first: u64,
    ) -> impl Iterator<Item = Result<KeptCommit>> + use<> {
        let keys = checkpoint::keys(checkpoint::by_commit, first..=LAST_COMMIT);
        self.head.cursor(LayerId::KEPT, Span::Range(keys)).filter_map(|step| match step {
            Ok((key, entry)) => Some(Ok(checkpoint::kept(&key, entry.stored()?))),
            Err(gap) => Some(Err(gap.error)),
        })
    }

    pub(crate) fn check_list_is_known(&self) -> Result<()> {
        if self.head.catalog.history.is_lost { Err(self.damaged(LIST_IS_LOST)) } else { Ok(()) }
    }

    /// The entries that `key` gives for `commits`, in a head of format 2.
    pub(crate) fn listed(
        &self,
        key: fn(u64) -> Key,
        commits: RangeInclusive<u64>,
    ) -> Result<Walk<Found>> {
        self.check_list_is_known()?;
        Ok(self.walk(LayerId::CHECKPOINTS, &Span::Range(checkpoint::keys(key, commits))))
    }

    /// The numbers in those entries.
    pub(crate) fn listed_commits(
        &self,
        key: fn(u64) -> Key,
        commits: RangeInclusive<u64>,
    ) -> Result<Vec<u64>> {
        self.listed(key, commits)?.map(|step| Ok(step?.0.numbers().1)).collect()
    }

    /// Some of the newest checkpoints in `commits`, oldest first; none only if there is none.
    pub(crate) fn last_checkpoints(&self, commits: RangeInclusive<u64>) -> Result<Vec<u64>> {
        let (first, last) = (*commits.start(), self.head.catalog.commit.min(*commits.end()));
        let mut reach = 64u64;
        loop {
            let start = last.saturating_sub(reach).max(first);
            let found = self.listed_commits(checkpoint::by_commit, start..=last)?;
            if !found.is_empty() || start == first {
                return Ok(found);
            }
            reach = reach.saturating_mul(4);
        }
    }

    pub(crate) fn checkpoint_of(&self, commit: u64) -> Result<CheckpointRecord> {
        let record = self.read(LayerId::CHECKPOINTS, &checkpoint::by_commit(commit))?;
        let record =
            record.ok_or(LIST_IS_LOST).and_then(|record| CheckpointRecord::parse(commit, &record));
        record.map_err(|flaw| self.damaged(flaw))
    }

    pub(crate) fn checkpoint_named(&self, name: &str) -> Result<Option<CheckpointRecord>> {
        self.check_list_is_known()?;
        let Some(commit) = self.read(LayerId::CHECKPOINTS, &checkpoint::by_name(name))? else {
            return Ok(None);
        };
        let commit = <[u8; 8]>::try_from(&*commit).map_err(|_| self.damaged(LIST_IS_LOST))?;
        let record = self.checkpoint_of(u64::from_le_bytes(commit) & LAST_COMMIT)?;
        if record.name == name { Ok(Some(record)) } else { Err(self.damaged(LIST_IS_LOST)) }
    }

    /// The world as `checkpoint` keeps it.
    pub(crate) fn at(self: &Arc<Self>, checkpoint: CheckpointRecord) -> Result<Arc<Self>> {
        let commit = checkpoint.commit;
        if self.head.catalog.history.is_archived(commit)
            && let Some(archive) = Archive::of(self)?
        {
            return Ok(Past::view(checkpoint, archive));
        }
        let kept =
            self.kept_commits(commit).next().transpose()?.filter(|kept| kept.number == commit);
        self.kept(kept.ok_or_else(|| self.damaged(Flaw("a checkpoint's commit is lost")))?)
    }

    /// The same for a checkpoint of format 1, which has a head and regions of its own.
    pub(crate) fn at_old(&self, checkpoint: &OldCheckpoint) -> Result<Arc<Self>> {
        let pool = self.shelf.pool();
        Ok(Self::of(pool.folder().open_old_checkpoint(&self.head, checkpoint)?, pool))
    }
}
