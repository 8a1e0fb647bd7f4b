//! Removes the chunks that nobody needs, in the game's own files.

mod choice;
mod settings;

use std::io;
use std::path::Path;
use std::time::Duration;

use self::choice::Choice;
use self::settings::{Files, InFolder, InMirror};
use super::inhabited_time;
use super::rollback::journal::Journal;
use super::rollback::land::Land;
use super::rollback::map::MapPlan;
use super::rollback::plan::Plan;
use super::rollback::regions::{RegionsPlan, columns};
use super::rollback::view::View;
use super::rollback::{RollbackReport, carry_out, keep_for_undo};
use super::source::survey::{LayerSource, RegionSource};
use super::store::manifest::{LayerRecord, Manifest};
use crate::interop::error::{InteropError, Result};
use crate::interop::job::in_parallel;
use crate::interop::luanti::generation::{Cubes, META_FILE};
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::region::Region;
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::mirror::served::LiveMap;
use crate::interop::notice::Notice;
use crate::interop::open_files::Server;
use crate::{Bounds, Database, Layer, Position};

/// Which chunks to [`trim`]: those that meet every condition that is set, of which there must be
/// one. Chunks that Minecraft keeps force-loaded always stay.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TrimOptions {
    /// Only chunks in this box.
    pub inside: Option<Bounds>,
    /// Only chunks outside this box.
    pub outside: Option<Bounds>,
    /// Only chunks last saved before this time, in Unix milliseconds. Luanti's have none, and stay.
    pub older_than: Option<u64>,
    /// Only Minecraft's chunks near which players have spent less than this.
    pub inhabited_under: Option<Duration>,
    /// Spares the chunks within this many of one that stays, along x and z.
    pub margin: u16,
    /// The dimension, as [`Dimension::find`](super::Dimension::find) takes it.
    pub dimension: Option<String>,
    /// Only reports what would go. It writes nothing and takes no lock.
    pub dry_run: bool,
    /// As for [`RollbackOptions`](super::RollbackOptions::server_is_stopped).
    pub server_is_stopped: bool,
}

/// The chunks of a layer that a trim would remove.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrimChoice {
    /// Sorted.
    pub positions: Vec<Position>,
    /// What was spared, and conditions that matched nothing.
    pub warnings: Vec<Notice>,
}

impl TrimOptions {
    /// Applies the conditions and the margin to a layer of `db`, in place of a world's folder.
    ///
    /// # Errors
    /// [`InteropError::Unconfirmed`] as for [`trim`], and [`InteropError::Database`].
    pub fn choose(&self, db: &Database, layer: &Layer) -> Result<TrimChoice, InteropError> {
        let (mut choice, progress) = (Choice::new(self, db.path())?, db.progress());
        // Only a margin and a check of the times need to see what stays.
        let needs_all = self.margin > 0 || self.inhabited_under.is_some();
        progress.start(0);
        for entry in layer.iter_box(self.inside.filter(|_| !needs_all).unwrap_or(Bounds::ALL)) {
            let entry = entry?;
            choice.consider(entry.position(), entry.stamp().time(), || {
                Ok(inhabited_time(&entry.read()?))
            })?;
            progress.advance(1)?;
        }
        let snapshot = db.snapshot();
        let manifest = Manifest::load(&snapshot)?.unwrap_or_default();
        let files = InMirror { manifest: &manifest, values: snapshot.values() };
        let record = manifest.layers.get(layer.name());
        if let Some(LayerRecord::Regions(folder)) = record {
            choice.heed(&files, &folder.path.parent())?;
        }
        let mut chosen = choice.finish()?;
        if let Some(LayerRecord::Map(map)) = record {
            let meta = files.read(&map.path.parent().join(META_FILE).relative()?)?;
            let cubes = Cubes::from_meta(&meta.unwrap_or_default());
            let positions =
                Box::new(|bounds| layer.iter_box(bounds).map(|it| Ok(it?.position())).collect());
            let (land, mut report) =
                (Land { cubes, path: db.path(), positions }, RollbackReport::default());
            let removals = land.harmless_removals(&chosen.positions, &mut report)?;
            chosen.positions = removals.into_iter().map(|(position, _)| position).collect();
            chosen.warnings.extend(report.warnings);
        }
        Ok(chosen)
    }
}

/// Removes chunks of one dimension from the folder `world`, with their entities and points of
/// interest, so that the game generates them anew. No other file changes.
///
/// `world` is the folder that `db` mirrors. The mirror is [updated](super::update) first, and
/// [rolling back](super::roll_back) to the [checkpoint](RollbackReport::undo_checkpoint) of that
/// undoes the trim. If the process dies, run it again. Luanti's blocks stay where generating them
/// again would run through blocks that were not chosen.
///
/// # Errors
/// [`InteropError::Unconfirmed`] for another world, for a box to spare that holds no chunk, if the
/// server fixes its chunks' `InhabitedTime`, or if the list of force-loaded chunks cannot be read;
/// and those of [`roll_back`](super::roll_back).
pub fn trim(
    db: &Database,
    world: impl AsRef<Path>,
    options: TrimOptions,
) -> Result<RollbackReport, InteropError> {
    let (world, server) = (world.as_ref(), Server::stopped_if(options.server_is_stopped));
    let (mut locks, mut report) = (SessionLocks::new(server), RollbackReport::default());
    let dimension = options.dimension.as_deref();
    let mut view = View::of(db, world, None)?;
    if !options.dry_run {
        view = view.without_server(db, dimension, server, &mut locks)?;
    }
    Journal::unfinished(world).map_or(Ok(()), Err)?;
    let terrain = view.find_dimension(dimension)?.terrain().to_owned();
    let Some(record) = view.manifest.layers.get(&terrain) else {
        let cause = format!("the database has no snapshot of its {terrain:?}; take one first");
        return Err(InteropError::io(world)(io::Error::other(cause)));
    };
    view.check_world(db, &terrain, &view.manifest, record.path())?;

    let plan = plan(db, &view, terrain, &options, &mut report)?;
    plan.list_changes(&mut report);
    if !options.dry_run && !report.changes.is_empty() {
        keep_for_undo(db, world, &mut report)?;
        carry_out(db, world, &plan, None)?;
        // Or the next update would take a world that has lost most of its chunks for a mistake.
        let mut tx = db.write()?;
        for changes in report.changes.chunk_by(|one, next| one.layer == next.layer) {
            let layer = db.layer(&changes[0].layer)?;
            changes.iter().try_for_each(|change| tx.remove(&layer, change.position))?;
        }
        tx.commit()?;
    }
    Ok(report)
}

fn plan(
    db: &Database,
    view: &View,
    terrain: String,
    options: &TrimOptions,
    report: &mut RollbackReport,
) -> Result<Plan> {
    let regions = match view.survey.layers.get(&terrain) {
        Some(LayerSource::Map { path, served, .. }) => {
            let (map, mut choice) =
                (LiveMap::open(path, served.as_ref())?, Choice::new(options, view.root())?);
            for position in map.positions(Bounds::ALL)? {
                choice.consider(position, 0, || Ok(None))?;
            }
            let chosen = choice.finish()?;
            report.warnings.extend(chosen.warnings);
            return MapPlan::removing(terrain, &map, &chosen.positions, report).map(Plan::Map);
        }
        Some(LayerSource::Regions { regions, .. }) => Vec::from_iter(regions.values()),
        None => Vec::new(),
    };
    let (inside, outside) = (options.inside.map(columns), options.outside.map(columns));
    let options = TrimOptions { inside, outside, ..options.clone() };
    let (mut choice, progress) = (Choice::new(&options, view.root())?, db.progress());
    progress.start(regions.len() as u64);
    let read = |source: &&RegionSource| {
        progress.advance(1)?;
        Ok(read_region(source, &options))
    };
    for region in in_parallel(db.threads(), &regions, read)? {
        match region {
            Ok(chunks) => {
                chunks.iter().try_for_each(|it| {
                    choice.consider(it.position, it.time, || Ok(it.inhabited))
                })?;
            }
            Err(InteropError::Damaged { path, cause, .. }) => {
                report.warnings.push(Notice::new(&path, format!("left as it is, since {cause}")));
            }
            Err(error) => return Err(error),
        }
    }
    let folder = view.path_of(&terrain).unwrap_or_default().parent();
    choice.heed(&InFolder(&view.survey.listing.real_root), &folder)?;
    let chosen = choice.finish()?;
    report.warnings.extend(chosen.warnings);
    RegionsPlan::removing(terrain, view, &chosen.positions, report).map(Plan::Regions)
}

struct LiveChunk {
    position: Position,
    time: u64,
    inhabited: Option<Duration>,
}

fn read_region(source: &RegionSource, options: &TrimOptions) -> Result<Vec<LiveChunk>> {
    let (mut region, mut chunks) = (Region::open(&source.file)?, Vec::new());
    for slot in 0..SLOTS {
        let Some(time) = region.time(slot) else { continue };
        // A chunk that cannot be read has no InhabitedTime, and so stays.
        let chunk = options.inhabited_under.and_then(|_| region.read(slot).ok().flatten());
        let inhabited = chunk.and_then(|chunk| inhabited_time(&chunk.bytes));
        chunks.push(LiveChunk { position: source.file.area.position(slot), time, inhabited });
    }
    Ok(chunks)
}
