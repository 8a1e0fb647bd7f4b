//! Keeps a commit as a checkpoint, when asked and when the schedule says so.

use std::sync::Arc;

use super::Transaction;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::annex::KeptCommit;
use crate::engine::history::checkpoint::{
    self, CheckpointKind, CheckpointRecord, LAST_COMMIT, Thinning,
};
use crate::engine::region::writer::Durability;
use crate::engine::stamp;
use crate::engine::view::View;
use crate::limits::MAX_CHECKPOINTS;

impl Transaction<'_> {
    /// Drafts a checkpoint of the last commit, and gives that commit.
    pub(in crate::engine::database) fn keep(
        &mut self,
        name: &str,
        kind: CheckpointKind,
        time: u64,
    ) -> Result<Arc<View>> {
        let now = self.engine.current.committed();
        if now.checkpoint_named(name)?.is_some() {
            let cause = format!("there is a checkpoint {name:?} already; drop it first");
            return Err(self.engine.error(ErrorKind::AlreadyExists, cause));
        }
        let count = usize::try_from(now.head.catalog.history.checkpoints).unwrap_or(usize::MAX);
        if count >= MAX_CHECKPOINTS {
            return Err(Error::over_limit(
                "the number of checkpoints",
                count.saturating_add(1),
                MAX_CHECKPOINTS,
            ));
        }
        self.draft(|draft| {
            CheckpointRecord::of(&now.head, name, kind, time).add(draft)?;
            checkpoint::keep(draft, KeptCommit { number: now.commit_number(), at: now.head.commit })
        })?;
        Ok(now)
    }

    /// For right after a commit. It needs no sync of its own: after a power cut that takes it, it
    /// is due again.
    pub(super) fn checkpoint_if_due(&mut self) -> Result<()> {
        let engine = self.engine;
        let Some(interval) = engine.options.checkpoint_every else { return Ok(()) };
        let (head, now) = (engine.current.head(), stamp::now());
        // Also if the clock has been set back, or there would be none until it had caught up.
        if u128::from(now.abs_diff(head.catalog.history.last_automatic)) < interval.as_millis() {
            return Ok(());
        }
        let kept =
            self.keep(&format!("auto-{}", head.catalog.commit), CheckpointKind::Automatic, now);
        let drafted = self.take_failure().and(kept.map(drop));
        self.guard().commit(drafted, Durability::Buffered)?;

        // In a commit of its own, so that damage in the list does not cost the new checkpoint.
        let Some(policy) = &engine.options.thinning else { return Ok(()) };
        let thinned = self.drop_expired(&**policy);
        let drafted = self.take_failure().and(thinned);
        self.guard().commit(drafted, Durability::Buffered)
    }

    /// Their space is left to the next sealing that is due anyway.
    fn drop_expired(&mut self, policy: &dyn Thinning) -> Result<()> {
        let now = self.engine.current.committed();
        let commits = now.listed_commits(checkpoint::by_commit, 0..=LAST_COMMIT)?;
        let made = commits.iter().map(|&commit| now.checkpoint_of(commit));
        let made = made.map(|made| made.map(|it| (it.time, it.kind)));
        let stays = policy.stays(&made.collect::<Result<Vec<_>>>()?);
        for (commit, _) in commits.into_iter().zip(stays).filter(|(_, stays)| !stays) {
            let expired = now.checkpoint_of(commit)?;
            self.draft(|draft| expired.remove(draft))?;
        }
        Ok(())
    }
}
