//! Decides, for every layer and region, whether it is read, skipped, kept or removed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::edits::{self, Edits};
use super::vanished::{Fate, Newcomers};
use super::{Run, map, region};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::layout::Layout;
use crate::interop::minecraft::names::Area;
use crate::interop::mirror::dimension::{is_terrain, split};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::sighting::{Sighting, Steadiness};
use crate::interop::mirror::source::sqlite::with_journals;
use crate::interop::mirror::source::survey::{LayerSource, RegionSource, Survey};
use crate::interop::mirror::store::blob::Blob;
use crate::interop::mirror::store::manifest::{
    Gap, LayerRecord, MapRecord, Reading, RegionFolder, RegionRecord,
};
use crate::interop::notice::Notice;
use crate::{Bounds, ErrorKind, Layer, Values};

/// What the layers leave for the other files to see to.
#[derive(Default)]
pub(super) struct Leftovers {
    /// Files of chunks that could not be read whole. They are stored as they are too, so that no
    /// byte of the source is missing from the mirror.
    pub damaged_files: BTreeMap<InnerPath, PathBuf>,
    /// Folders that have vanished with a dimension, and whose files stay with it.
    pub kept_folders: Vec<InnerPath>,
    /// What has become of each layer of which the source has no file.
    pub fates: BTreeMap<String, Fate>,
}

/// What a reader of one file of chunks needs to know.
pub(super) struct Context<'a> {
    pub name: &'a str,
    /// The layer and the values before the update.
    pub stored: Option<Layer>,
    pub values: Values,
    pub last: Reading,
    pub may_be_emptied: bool,
}

impl Context<'_> {
    /// `None` if there are none to trust, which only costs time.
    pub fn load_digests(&self, blob: &Blob) -> Result<Option<Vec<u8>>> {
        match self.last.has_digests.then(|| blob.load(&self.values)) {
            Some(Err(InteropError::Database(error))) if error.kind() == ErrorKind::Damaged => {
                Ok(None)
            }
            loaded => loaded.unwrap_or(Ok(None)),
        }
    }
}

/// A file of chunks to read, and the layer that they go to.
type Task<'a, Source> = (Layer, (Context<'a>, Source));

/// What came of reading it.
pub(super) struct Outcome<Form> {
    /// How the file is laid out, if it could be opened and has chunks.
    pub form: Option<Form>,
    pub reading: Reading,
    pub steadiness: Steadiness,
    pub problems: Vec<InteropError>,
    pub warning: Option<Notice>,
}

pub(super) fn update(run: &mut Run, survey: &Survey) -> Result<Leftovers> {
    let mut leftovers = Leftovers::default();
    let (mut regions, mut maps) = (Vec::new(), Vec::new());
    for (name, source) in &survey.layers {
        let layer = run.db.layer_with(name, crate::LayerOptions::new().dense(true))?;
        match source {
            LayerSource::Regions { folder, regions: sources } => {
                let record = carry_regions(run, survey, name, folder, sources)?;
                for (area, source) in sources.iter().filter(|(_, source)| !source.is_unchanged) {
                    let last = record.regions.get(area).map(|last| last.reading);
                    regions.push((layer.clone(), (context(run, name, folder, last), source)));
                }
                run.next.layers.insert(name.clone(), LayerRecord::Regions(record));
            }
            LayerSource::Map { inner, path, served } => {
                let (has_axes, mut reading) = match run.last.layers.get(name) {
                    Some(LayerRecord::Map(last)) => (last.has_axes, last.reading),
                    _ => Default::default(),
                };
                if served.is_some() {
                    reading = Reading {
                        chunks: layer.count().unwrap_or(reading.chunks),
                        is_whole: true,
                        ..Reading::default()
                    };
                    Blob::digests(name, map::DIGESTS_PART).remove(&mut run.tx)?;
                } else if reading.sighting != Some(Sighting::of(&with_journals(path))) {
                    maps.push((layer, (context(run, name, inner, Some(reading)), (inner, path))));
                }
                let record = MapRecord { path: inner.clone(), has_axes, reading };
                run.next.layers.insert(name.clone(), LayerRecord::Map(record));
            }
        }
    }
    let newcomers = Newcomers::of(run, survey);
    for (name, last) in run.last.layers.iter().filter(|it| !survey.layers.contains_key(it.0)) {
        leftovers.fates.insert(name.clone(), newcomers.fate_of(name, last, run, survey));
        keep_or_remove(run, survey, name, last, &mut leftovers)?;
    }
    read_regions(run, &regions, &mut leftovers)?;
    read_maps(run, &maps, &mut leftovers)?;
    Ok(leftovers)
}

fn context<'a>(run: &Run, name: &'a str, path: &InnerPath, last: Option<Reading>) -> Context<'a> {
    let (stored, values) = (run.before.find_layer(name), run.before.values());
    let may_be_emptied = run.may_lose(path);
    Context { name, stored, values, last: last.unwrap_or_default(), may_be_emptied }
}

/// The folder's last record, without the regions whose files have been deleted.
fn carry_regions(
    run: &mut Run,
    survey: &Survey,
    name: &str,
    folder: &InnerPath,
    sources: &BTreeMap<Area, RegionSource>,
) -> Result<RegionFolder> {
    let mut regions = match run.last.layers.get(name) {
        Some(LayerRecord::Regions(last)) => last.regions.clone(),
        _ => BTreeMap::new(),
    };
    let mut areas: BTreeSet<_> = regions.keys().copied().collect();
    for entry in
        run.before.find_layer(name).iter().filter(|_| !run.is_trusted).flat_map(Layer::iter)
    {
        areas.insert(Area::of(entry?.position()).0);
    }
    for area in areas.into_iter().filter(|area| !sources.contains_key(area)) {
        match regions.get_mut(&area) {
            Some(last) if survey.listing.hides(&folder.join(&last.name)) => {
                last.reading = last.reading.kept();
            }
            _ => {
                regions.remove(&area);
                remove_chunks(run, name, area.bounds())?;
                Blob::digests(name, area.coordinates()).remove(&mut run.tx)?;
            }
        }
    }
    Ok(RegionFolder { path: folder.clone(), regions })
}

/// Sees to a layer of which the source has no file.
fn keep_or_remove(
    run: &mut Run,
    survey: &Survey,
    name: &str,
    last: &LayerRecord,
    leftovers: &mut Leftovers,
) -> Result<()> {
    let (listing, path, fate) = (&survey.listing, last.path(), leftovers.fates[name]);
    if fate == Fate::Deleted && is_terrain(name) {
        run.report.dimensions_removed.push(split(name).0.into());
    }
    if !matches!(fate, Fate::Hidden | Fate::Unconfirmed) {
        let parts = match last {
            LayerRecord::Regions(folder) => {
                folder.regions.keys().map(|it| it.coordinates()).collect()
            }
            LayerRecord::Map(_) => vec![map::DIGESTS_PART],
        };
        parts.into_iter().try_for_each(|part| Blob::digests(name, part).remove(&mut run.tx))?;
        return remove_chunks(run, name, Bounds::ALL);
    }
    if fate == Fate::Unconfirmed {
        run.report.add_problems([emptied(&path.under(&listing.root)?, "it has vanished")]);
        // An unmounted disk leaves an empty folder.
        let holds_layer =
            |it: &InnerPath| survey.layers.values().any(|new| new.path().is_within(it));
        let gone = path.ancestors().take_while(|it| !listing.has_content(it) && !holds_layer(it));
        let gone = gone.last();
        run.next.gaps.insert(gone.as_ref().unwrap_or(path).clone(), Gap::Unreadable);
        leftovers.kept_folders.extend(gone);
    }
    let mut kept = last.clone();
    kept.readings().into_iter().for_each(|reading| *reading = reading.kept());
    run.next.layers.insert(name.into(), kept);
    Ok(())
}

pub(super) fn emptied(path: &Path, what: &str) -> InteropError {
    let cause = format!(
        "{what}, and its chunks are kept as they were; if that is meant, confirm it (snapshot --yes)"
    );
    InteropError::Unconfirmed { path: path.into(), cause }
}

fn remove_chunks(run: &mut Run, name: &str, bounds: Bounds) -> Result<()> {
    let Some(stored) = run.before.find_layer(name) else { return Ok(()) };
    let layer = run.db.layer(name)?;
    for entry in stored.iter_box(bounds) {
        run.tx.remove(&layer, entry?.position())?;
        run.report.chunk_tally.removed += 1;
    }
    Ok(())
}

fn read_regions(
    run: &mut Run,
    tasks: &[Task<&RegionSource>],
    leftovers: &mut Leftovers,
) -> Result<()> {
    let outcomes =
        read_all(run, tasks, |(context, source), edits| region::read(context, source, edits))?;
    for ((_, (context, source)), outcome) in tasks.iter().zip(outcomes) {
        let (form, reading) =
            take_note(run, outcome, (&source.inner, &source.file.path), leftovers);
        let Some(LayerRecord::Regions(folder)) = run.next.layers.get_mut(context.name) else {
            unreachable!("a layer is recorded before its files are read");
        };
        let (name, layout) = match (form, folder.regions.remove(&source.file.area)) {
            // Chunks that are kept go back into the kind of file that they came from.
            (None, Some(last)) if !reading.is_whole => (last.name, last.layout),
            _ => (source.inner.name().into(), form.unwrap_or(Layout::Anvil)),
        };
        folder.regions.insert(source.file.area, RegionRecord { name, layout, reading });
    }
    Ok(())
}

fn read_maps(
    run: &mut Run,
    tasks: &[Task<(&InnerPath, &PathBuf)>],
    leftovers: &mut Leftovers,
) -> Result<()> {
    let outcomes =
        read_all(run, tasks, |(context, (_, path)), edits| map::read(context, path, edits))?;
    for ((_, (context, (inner, path))), outcome) in tasks.iter().zip(outcomes) {
        let (has_axes, reading) = take_note(run, outcome, (inner, path), leftovers);
        let Some(LayerRecord::Map(record)) = run.next.layers.get_mut(context.name) else {
            unreachable!("a layer is recorded before its files are read");
        };
        (record.has_axes, record.reading) = (has_axes.unwrap_or(record.has_axes), reading);
    }
    Ok(())
}

fn read_all<T: Sync, R: Send>(
    run: &mut Run,
    tasks: &[(Layer, T)],
    read: impl Fn(&T, &mut Edits) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let means = (run.db.threads(), &run.progress);
    let (outcomes, tallies): (_, Vec<_>) =
        edits::apply_all(&mut run.tx, tasks, means, read)?.into_iter().unzip();
    tallies.into_iter().for_each(|tally| run.report.chunk_tally += tally);
    run.report.files_read += tasks.len() as u64;
    Ok(outcomes)
}

fn take_note<Form>(
    run: &mut Run,
    outcome: Outcome<Form>,
    (inner, path): (&InnerPath, &Path),
    leftovers: &mut Leftovers,
) -> (Option<Form>, Reading) {
    let Outcome { form, mut reading, steadiness, problems, warning } = outcome;
    let is_in_content = |problem: &InteropError| {
        matches!(problem, InteropError::Damaged { .. } | InteropError::Unsupported { .. })
    };
    if problems.iter().any(is_in_content) {
        leftovers.damaged_files.insert(inner.clone(), path.into());
    }
    if steadiness == Steadiness::Changing {
        let message =
            "it changed each time that it was read, so its chunks are of different moments";
        run.report.warnings.push(Notice::new(path, message));
    }
    reading.is_whole = problems.is_empty();
    reading.sighting = steadiness.sighting().filter(|_| reading.is_whole);
    run.report.add_problems(problems);
    run.report.warnings.extend(warning);
    (form, reading)
}
