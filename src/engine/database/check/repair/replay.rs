//! Makes the old database's checkpoints again in the new one, oldest first, each by how it differs
//! from the one before.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::rescue::LAST_NUMBER;
use super::{RepairReport, losses, unless_newer};
use crate::engine::database::check::damage::Damage;
use crate::engine::database::{Database, Transaction};
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerSpec, Mask};
use crate::engine::format::range::{self, KeyRange};
use crate::engine::format::span::Span;
use crate::engine::history::checkpoint::{self, CheckpointKind, CheckpointRecord, LAST_COMMIT};
use crate::engine::progress::Progress;
use crate::engine::region::Region;
use crate::engine::region::cursor::Gap;
use crate::engine::region::writer::Durability;
use crate::engine::stamp::Stamp;
use crate::engine::view::diff::{self, Comparison, Source};
use crate::engine::view::join::{Joined, Seen, Side};
use crate::engine::view::{Found, View};

/// Gives the last of them, as the old database has it.
pub(super) fn checkpoints(
    db: &Database,
    from: &Folder,
    head: Arc<Region>,
    report: &mut RepairReport,
    progress: &Progress,
) -> Result<Option<Arc<View>>> {
    let old = View::of(head, &Pool::mending(from));
    report.rebuilt_blocks += rebuilt_in_history(from, &old, progress)?;
    let mut replay = Replay { db, report, progress: progress.without_counts(), last: None };
    for checkpoint in &old.head.catalog.old_checkpoints {
        replay.one(
            &checkpoint.name,
            (CheckpointKind::Named, checkpoint.time),
            old.at_old(checkpoint),
        )?;
    }
    if old.head.catalog.annex.is_none() {
        return Ok(replay.last);
    }
    let listed = old.listed(checkpoint::by_commit, 0..=LAST_COMMIT);
    for step in listed.unwrap_or_else(|error| {
        replay.report.add_history_loss(Damage::of_file(&error));
        Box::new(std::iter::empty())
    }) {
        match step.map_err(Error::from).and_then(|(key, _)| old.checkpoint_of(key.numbers().1)) {
            Ok(record) => {
                let CheckpointRecord { name, kind, time, .. } = record.clone();
                replay.one(&name, (kind, time), old.at(record))?;
            }
            Err(error) => replay.report.add_history_loss(Damage::of_file(&error)),
        }
    }
    Ok(replay.last)
}

/// The regions of the live world are counted when they are rescued.
fn rebuilt_in_history(from: &Folder, old: &View, progress: &Progress) -> Result<u64> {
    let (database, mut blocks) = (old.head.reader.identity().database, 0);
    // What cannot be read here is reported as a loss of the checkpoints that need it.
    for sealed in old.shelf.all().iter().flatten().filter(|sealed| sealed.layer.is_internal()) {
        progress.advance(0)?;
        blocks += from.open_mended(database, sealed).map_or(0, |mended| mended.1);
    }
    Ok(blocks)
}

/// Any failure to read the old database is a loss, not an error.
struct Replay<'a> {
    db: &'a Database,
    report: &'a mut RepairReport,
    progress: Progress,
    /// What the new database holds now.
    last: Option<Arc<View>>,
}

impl Replay<'_> {
    fn one(
        &mut self,
        name: &str,
        (kind, time): (CheckpointKind, u64),
        view: Result<Arc<View>>,
    ) -> Result<()> {
        let is_name = crate::engine::database::read::values::check_name("checkpoint", name).is_ok();
        let is_taken = self.db.engine().current.committed().checkpoint_named(name)?.is_some();
        let Some(view) = unless_newer(view)?.ok().filter(|_| is_name && !is_taken) else {
            self.report.checkpoints_left_behind.push(name.into());
            return Ok(());
        };
        let (mut tx, layers) = (self.db.write_in_head()?, view.layers());
        tx.draft(|draft| {
            let is_gone = |spec: &&Arc<LayerSpec>| layers.iter().all(|kept| kept.id != spec.id);
            self.last.iter().for_each(|last| {
                last.layers().iter().filter(is_gone).for_each(|gone| draft.drop_layer(gone.id))
            });
            layers.iter().for_each(|spec| draft.declare(spec));
            draft.catalog.base = view.head.catalog.base;
            draft.catalog.map = view.head.catalog.map.clone();
            (draft.catalog.commit, draft.catalog.time) =
                (draft.catalog.commit.max(view.commit_number().min(LAST_NUMBER)), view.time());
            Ok(())
        })?;
        for spec in &layers {
            self.layer(&mut tx, name, &view, spec)?;
        }
        // It keeps its number and time.
        tx.guard().amend(Durability::Buffered)?;
        tx.keep(name, kind, time)?;
        tx.commit_buffered()?;
        self.last = Some(view);
        // Sealing names the marks again, and seals all else.
        unless_damaged(self.db.with_progress(&self.progress).seal_due()).map(drop)
    }

    fn layer(
        &mut self,
        tx: &mut Transaction<'_>,
        name: &str,
        view: &Arc<View>,
        spec: &LayerSpec,
    ) -> Result<()> {
        let has_it = |view: &&Arc<View>| view.layers().iter().any(|own| own.id == spec.id);
        let sides = [self.last.as_ref().filter(has_it), Some(view)]
            .map(|view| Some(Source { view: view?.clone(), layer: spec.id }));
        let at = LayerAt { name, view, spec };
        // The runs of keys that are unknown before, and now.
        let (mut before, mut now) = (BTreeSet::new(), BTreeSet::new());
        for difference in diff::differences(sides, Span::All, Comparison::default()) {
            self.progress.advance(0)?;
            match difference {
                // It is marked already.
                Joined::Key(_, Seen::Unknown(_), Seen::Unknown(_)) => {}
                Joined::Key(key, _, new) => self.copy(tx, &at, key, new.known())?,
                Joined::Gap(..) if spec.is_cache() => {}
                Joined::Gap(_, Gap { range, .. }) if range.first == range.last => {
                    self.copy_key(tx, &at, range.first)?;
                }
                Joined::Gap(Side::Left, gap) => _ = before.insert(gap.range),
                Joined::Gap(Side::Right, gap) => _ = now.insert(gap.range),
            }
        }
        let changed = before.symmetric_difference(&now).cloned().collect();
        range::disjoint(changed).into_iter().try_for_each(|range| self.copy_range(tx, &at, range))
    }

    /// Makes `range` anew, where a gap has begun or ended and the differences do not tell all.
    fn copy_range(
        &mut self,
        tx: &mut Transaction<'_>,
        at: &LayerAt<'_>,
        range: KeyRange,
    ) -> Result<()> {
        let (layer, span) = (at.spec.id, Span::Range(range.clone()));
        // A mask hides only what is sealed. The head's own entries come before it, tombstones too.
        losses::mask(tx, layer, Mask { range: range.clone(), is_damage: false })?;
        for step in self.db.engine().current.head().cursor(layer, span.clone()) {
            self.copy_key(tx, at, step?.0)?;
        }
        for step in at.view.walk(layer, &span) {
            match step {
                Ok((key, found)) => self.copy(tx, at, key, Ok(Some(found)))?,
                Err(gap) if gap.range.first == gap.range.last => {
                    self.copy_key(tx, at, gap.range.first)?;
                }
                Err(gap) if gap.range.overlaps(&range) => {
                    let range = gap.range.within(&range);
                    let loss = Damage::of_range(&at.lacks(&gap.error), at.spec, &range);
                    self.report.add_history_loss(loss);
                    losses::mask(tx, layer, Mask { range, is_damage: true })?;
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn copy_key(&mut self, tx: &mut Transaction<'_>, at: &LayerAt<'_>, key: Key) -> Result<()> {
        let found = at.view.find(at.spec.id, &key);
        self.copy(tx, at, key, found)
    }

    fn copy(
        &mut self,
        tx: &mut Transaction<'_>,
        at: &LayerAt<'_>,
        key: Key,
        found: Result<Option<Found>>,
    ) -> Result<()> {
        let layer = at.spec.id;
        self.progress.advance(0)?;
        // Only a key that a caller could have given may go into a new index.
        if !key.is_of(layer) {
            return Ok(());
        }
        let stamp = found.iter().flatten().map(|found| found.hit().stamp()).next();
        let read = found.and_then(|found| found.map(|found| found.hit().read(layer)).transpose());
        match unless_newer(read)? {
            Ok(chunk) => {
                let chunk = chunk.filter(|chunk| chunk.len() <= crate::limits::MAX_CHUNK_LEN);
                tx.set(layer, key, chunk.as_ref().map(|chunk| (&**chunk, chunk.stamp)))
            }
            Err(_) if at.spec.is_cache() => tx.set(layer, key, None),
            Err(error) => {
                self.report.add_history_loss(Damage::of_chunk(&at.lacks(&error), at.spec, &key));
                losses::mark(tx, layer, key, stamp.unwrap_or(Stamp::from_parts(0, 0)))
            }
        }
    }
}

/// A layer at the checkpoint that is being made again.
struct LayerAt<'a> {
    name: &'a str,
    view: &'a Arc<View>,
    spec: &'a LayerSpec,
}

impl LayerAt<'_> {
    fn lacks(&self, error: &Error) -> Error {
        let cause = format!("{}, so checkpoint {:?} lacks it", error.cause(), self.name);
        Error::at(ErrorKind::Damaged, error.path().unwrap_or(self.view.head.reader.path()), cause)
    }
}
