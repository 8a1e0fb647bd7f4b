//! A transaction that would leave no room to be sealed.
//!
//! A head goes only once all of it has been copied. So when a transaction has taken a share of the
//! room, it folds its *new* layers into regions, takes its bytes out of the head again, and goes
//! on. Only its own draft lists those regions, so its commit makes all of it appear at once.
//!
//! A layer is new if it has no regions, and no kept commit has it: those are read over the regions
//! of the newest. What the transaction has for any other layer stays in the head.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::context::RunMonitor;
use super::fold::{Fold, Ids};
use super::plan::{self, LEAST_FILE_LEN, Scope};
use super::state::State;
use super::survey::Survey;
use super::unfolded::Unfolded;
use super::upkeep::Upkeep;
use crate::engine::codec::training::Effort;
use crate::engine::database::state::{Engine, WriterGuard};
use crate::engine::error::{Error, Result, unless_damaged};
use crate::engine::folder::Pool;
use crate::engine::folder::shelf::ShelfChange;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerState;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::region::writer::{Durability, Writer};
use crate::engine::storage::Provisional;
use crate::engine::view::View;

/// The room is asked for each time that so much has been appended.
const LOOK_EVERY: u64 = 128 << 10;
/// It folds once it has this share of the room. The rest is for the copy, and for a region that is
/// being replaced.
const HEAD_SHARE: u64 = 4;
/// From then on room only gets shorter, and the index that is still in memory needs some too.
const LATER_HEAD_SHARE: u64 = 8;
/// Its regions are written again when there is less room, so they are shorter than sealing's.
const REGION_SHARE: u64 = 16;
const LEAST_REGION_LEN: u64 = 512 << 10;
/// A smaller commit is never refused while it fits.
const LARGE_COMMIT: u64 = 1 << 20;

pub(in crate::engine::database) struct Load<'a> {
    upkeep: &'a Upkeep,
    /// The head's length before what has not been folded.
    start: u64,
    next_look: u64,
    /// The length of all chunks that were put. The draft's lags behind what is being compressed.
    put_len: u64,
    loaded: Option<Loaded<'a>>,
}

/// The regions that a load has made. They go with it, unless it is committed.
struct Loaded<'a> {
    /// No run may plan without them, and no sweep take them for what a crash has left.
    state: MutexGuard<'a, State>,
    ids: Ids,
    /// After a crash, it shows whose they are.
    note: Option<Provisional>,
    regions: BTreeMap<(LayerId, Key), (Sealed, Provisional)>,
    /// How many of them a commit has listed. Any other that cannot be deleted is left to a sweep.
    listed: usize,
    /// The layers that have been folded, as they then were.
    view: Option<Arc<View>>,
    folded: Vec<LayerId>,
}

impl<'a> Load<'a> {
    pub(in crate::engine::database) fn new(upkeep: &'a Upkeep, writer: &Writer) -> Box<Self> {
        let start = writer.draft.len();
        Box::new(Self { upkeep, start, next_look: start + LOOK_EVERY, put_len: 0, loaded: None })
    }

    /// Where to look for what the draft lacks of `layer`, unless that is the last commit.
    pub(in crate::engine::database) fn view_of(&self, layer: LayerId) -> Option<&View> {
        self.loaded.as_ref().filter(|it| it.folded.contains(&layer))?.view.as_deref()
    }

    /// For after each change, of `len` bytes. After an error the draft's state is unknown.
    #[inline]
    pub(in crate::engine::database) fn keep_room(
        &mut self,
        writer: &mut Writer,
        len: usize,
    ) -> Result<()> {
        self.put_len += len as u64;
        if writer.draft.len() < self.next_look { Ok(()) } else { self.look(writer) }
    }

    /// What has been appended and not folded, and the room that this has together with the rest
    /// of its drive.
    fn measure(&self, writer: &Writer) -> (u64, u64) {
        let file = writer.region().reader.file();
        // Some of what was appended has not reached the file yet.
        let taken = file.and_then(|file| file.len().ok()).unwrap_or(0).saturating_sub(self.start);
        let room = free_room(writer).map_or(u64::MAX, |free| free.saturating_add(taken));
        (writer.draft.len() - self.start, room)
    }

    fn look(&mut self, writer: &mut Writer) -> Result<()> {
        let ((appended, room), mut pause) = (self.measure(writer), LOOK_EVERY);
        let share = if self.loaded.is_some() { LATER_HEAD_SHARE } else { HEAD_SHARE };
        if appended >= room / share && !self.fold(writer, room)? {
            // Each try reads all of the draft's index.
            pause = pause.max(appended / HEAD_SHARE);
        }
        self.next_look = writer.draft.len() + pause;
        Ok(())
    }

    /// Says whether it could.
    fn fold(&mut self, writer: &mut Writer, room: u64) -> Result<bool> {
        let engine = &self.upkeep.engine;
        let (committed, drafted) = (engine.current.committed(), writer.draft.so_far()?);
        let region_len = engine.options.region_len.min(LEAST_REGION_LEN.max(room / REGION_SHARE));
        let mut folded = self.loaded.as_ref().map_or(Vec::new(), |it| it.folded.clone());
        let jobs = jobs(engine, (&committed, &drafted), &mut folded, region_len)?;
        if jobs.is_empty() {
            return Ok(false);
        }
        let Some(unfolded) = Unfolded::of(&committed.head, &drafted, &folded)? else {
            return Ok(false);
        };
        let loaded = match &mut self.loaded {
            Some(loaded) => loaded,
            none => {
                let Some(state) = self.upkeep.try_to_exclude() else { return Ok(false) };
                none.insert(Loaded::begin(state)?)
            }
        };
        (loaded.view, loaded.folded) = (None, folded);
        loaded.write(engine, &private_view(engine, drafted), &jobs, region_len)?;

        // Only now that the regions have it may the head let go of it.
        writer.abandon();
        unfolded.put_back(&mut writer.draft)?;
        let added = loaded.regions.values().map(|(sealed, _)| sealed.clone()).collect();
        let notes = loaded.state.context.sweeper.notes(&committed.shelf)?;
        committed.shelf.write(&mut writer.draft, notes, &ShelfChange { removed: vec![], added })?;
        loaded.view = Some(private_view(engine, writer.draft.so_far()?));
        self.start = writer.draft.len();
        Ok(true)
    }

    pub(in crate::engine::database) fn commit(
        mut self: Box<Self>,
        guard: &mut WriterGuard<'_>,
        durability: Durability,
    ) -> Result<()> {
        let ready = self.finish(guard.writer());
        let Some(mut loaded) = self.loaded.take().filter(|_| ready.is_ok()) else {
            return guard.commit(ready, durability);
        };
        // Even after an error the commit may be on disk, so from here on only a sweep deletes them.
        let regions = std::mem::take(&mut loaded.regions);
        let count = regions.into_values().map(|(_, file)| file.keep()).count();
        // The note may go only once the commit is sure to stay.
        let committed = guard.commit(Ok(()), Durability::Durable);
        loaded.listed = if committed.is_ok() { count } else { 0 };
        committed
    }

    /// Folds the rest, and refuses what sealing would then not have the room for.
    fn finish(&mut self, writer: &mut Writer) -> Result<()> {
        if self.loaded.is_none() && self.put_len < LARGE_COMMIT {
            return Ok(());
        }
        let is_roomy = |free: u64| free / HEAD_SHARE > self.put_len;
        if self.loaded.is_none() && free_room(writer).is_none_or(is_roomy) {
            return Ok(());
        }
        writer.draft.so_far()?;
        let (appended, room) = self.measure(writer);
        if self.loaded.is_some() || appended >= room / HEAD_SHARE {
            self.fold(writer, room)?;
        }
        let (appended, room) = self.measure(writer);
        let free = room.saturating_sub(appended);
        if appended < LARGE_COMMIT.max(free) {
            return Ok(());
        }
        let engine = &self.upkeep.engine;
        let needed = growth(&private_view(engine, writer.draft.so_far()?))?;
        if needed <= free {
            return Ok(());
        }
        let more = (needed - free).div_ceil(1_000_000);
        let action = format!("commit this much without about {more} MB more room to seal it");
        Err(Error::io(engine.home.path(), &action, io::ErrorKind::StorageFull.into()))
    }
}

impl<'a> Loaded<'a> {
    fn begin(state: MutexGuard<'a, State>) -> Result<Self> {
        let (series, note) = state.context.folder().note_series()?;
        let (ids, regions) = (Ids::new(series), BTreeMap::new());
        Ok(Self {
            state,
            ids,
            note: Some(note),
            regions,
            listed: 0,
            view: None,
            folded: Vec::new(),
        })
    }

    fn write(&mut self, engine: &Arc<Engine>, view: &View, jobs: &[Fold], len: u64) -> Result<()> {
        // A transaction outlasts the start of closing, as the sealing that closing does.
        let monitor = RunMonitor::of_closing(engine);
        for job in jobs {
            let place = |sealed: &Sealed| (sealed.layer, sealed.range.first.clone());
            let new = monitor.with_packer(Effort::STEADY, false, |packer| {
                job.write(view, packer, len, &mut self.ids)
            })?;
            // No commit has listed them, so they go at once.
            job.sources.iter().for_each(|sealed| drop(self.regions.remove(&place(sealed))));
            let added = new.change.added.into_iter().zip(new.files);
            self.regions.extend(added.map(|(sealed, file)| (place(&sealed), (sealed, file))));
        }
        monitor.verdict()
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        // Not every system deletes a file that is mapped.
        self.view = None;
        self.regions.clear();
        if self.state.context.folder().count_of(self.ids.series).ok() != Some(self.listed) {
            self.note.take().into_iter().for_each(Provisional::keep);
            self.state.context.doubt_commit();
        }
        // Before the state is let go, or a sweep could see it.
        self.note = None;
    }
}

fn free_room(writer: &Writer) -> Option<u64> {
    writer.region().reader.file()?.free_room()
}

/// With a pool of its own, so that its regions are closed when it goes.
fn private_view(engine: &Engine, drafted: Arc<Region>) -> Arc<View> {
    View::of(drafted, &Pool::new(engine.home.regions(), engine.options.open_regions))
}

/// The jobs for the layers that are `folded` already, and for new ones, which it adds to those.
fn jobs(
    engine: &Engine,
    (committed, drafted): (&View, &Arc<Region>),
    folded: &mut Vec<LayerId>,
    region_len: u64,
) -> Result<Vec<Fold>> {
    let (old, view) = (&committed.head.catalog, private_view(engine, drafted.clone()));
    // An overlay's writes look at the last commit, and history is not the user's to take back.
    if old.base.is_some() || old.internal_layers() != drafted.catalog.internal_layers() {
        return Ok(Vec::new());
    }
    let mut jobs = Vec::new();
    for layer in drafted.catalog.user_layers() {
        let was_folded = folded.contains(&layer.id);
        if !was_folded && !is_new(committed, layer)? {
            continue;
        }
        let Survey { places, stretches } =
            Survey::of(&view, layer, Vec::new(), region_len, &|| Ok(()))?;
        if stretches.iter().any(|stretch| stretch.is_stuck) {
            return Ok(Vec::new());
        }
        if !was_folded {
            if stretches.iter().map(|stretch| stretch.added).sum::<u64>() < LEAST_FILE_LEN {
                continue;
            }
            folded.push(layer.id);
        }
        let planned = plan::jobs(&stretches, Scope::Changed, region_len, &mut { u64::MAX });
        jobs.extend(planned.into_iter().map(|job| Fold::of(layer, &places, job)));
    }
    Ok(jobs)
}

fn is_new(committed: &View, layer: &LayerState) -> Result<bool> {
    let catalog = &committed.head.catalog;
    let may_be_kept = catalog.annex.is_some() && catalog.layer(layer.id).is_some();
    let regions = unless_damaged(committed.shelf.list(layer.id, &Span::All))?;
    Ok(!may_be_kept && layer.masks.is_empty() && regions.is_some_and(|it| it.is_empty()))
}

/// By how much the regions grow if all of the head is sealed.
fn growth(view: &View) -> Result<u64> {
    let (mut added, mut freed) = (0u64, 0u64);
    for layer in view.head.catalog.user_layers() {
        for stretch in Survey::of(view, layer, Vec::new(), u64::MAX, &|| Ok(()))?.stretches {
            added = added.saturating_add(stretch.added);
            freed = freed.saturating_add(stretch.freed);
        }
    }
    Ok(added.saturating_sub(freed))
}
