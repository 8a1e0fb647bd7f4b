//! Makes the old database's checkpoints again in the new one, oldest first, each by how it differs
//! from the one before.

use std::sync::Arc;

use super::RepairReport;
use super::rescue::LAST_NUMBER;
use crate::engine::database::check::damage::Damage;
use crate::engine::database::{Database, Transaction};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::span::Span;
use crate::engine::history::checkpoint::{self, CheckpointKind, CheckpointRecord, LAST_COMMIT};
use crate::engine::progress::Progress;
use crate::engine::region::Region;
use crate::engine::region::writer::Durability;
use crate::engine::view::View;
use crate::engine::view::diff::{self, Comparison, Source};
use crate::engine::view::join::{Joined, Side};

pub(super) fn checkpoints(
    db: &Database,
    from: &Folder,
    head: Arc<Region>,
    report: &mut RepairReport,
    progress: &Progress,
) -> Result<()> {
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
        return Ok(());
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
    Ok(())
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
        let Some(view) = view.ok().filter(|_| is_name && !is_taken) else {
            self.report.checkpoints.push(name.into());
            return Ok(());
        };
        let (mut tx, layers) = (self.db.write()?, view.layers());
        tx.draft(|draft| {
            let is_gone = |spec: &&Arc<LayerSpec>| layers.iter().all(|kept| kept.id != spec.id);
            self.last.iter().for_each(|last| {
                last.layers().iter().filter(is_gone).for_each(|gone| draft.drop_layer(gone.id))
            });
            layers.iter().for_each(|spec| draft.declare(spec));
            draft.catalog.base = view.head.catalog.base;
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
        self.db.with_progress(&self.progress).seal_due()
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
        let named = |error: &Error| {
            let cause = format!("{}, so checkpoint {name:?} lacks it", error.cause());
            Error::at(ErrorKind::Damaged, error.path().unwrap_or(view.head.reader.path()), cause)
        };
        for difference in diff::differences(sides, Span::All, Comparison::default()) {
            self.progress.advance(0)?;
            match difference {
                Joined::Key(key, _, new) if key.is_of(spec.id) => {
                    let read = new
                        .known()
                        .and_then(|found| found.map(|found| found.hit().read(spec.id)).transpose());
                    if let Some(error) = read.as_ref().err().filter(|_| !spec.is_cache()) {
                        self.report.add_history_loss(Damage::of_chunk(&named(error), spec, &key));
                    }
                    let chunk = read
                        .unwrap_or(None)
                        .filter(|chunk| chunk.len() <= crate::limits::MAX_CHUNK_LEN);
                    tx.set(spec.id, key, chunk.as_ref().map(|chunk| (&**chunk, chunk.stamp)))?;
                }
                Joined::Gap(Side::Right, gap) if !spec.is_cache() => {
                    self.report.add_history_loss(Damage::of_range(
                        &named(&gap.error),
                        spec,
                        &gap.range,
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
