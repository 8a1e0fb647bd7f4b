//! Keeps an export out of another world, and out of a folder above or below the right one.

use std::path::Path;

use crate::interop::error::{InteropError, Result};
use crate::interop::files::entries;
use crate::interop::job::Job;
use crate::interop::mirror::dimension::are_same_part;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::listing::Listing;
use crate::interop::mirror::source::seed;
use crate::interop::mirror::source::survey::Survey;
use crate::interop::mirror::store::manifest::Manifest;
use crate::interop::staging::STAGING_PREFIX;

/// Each marks the folder that it is in as a world's.
const WORLD_FILES: [&str; 2] = ["level.dat", "world.mt"];

/// What an export puts in the place of what is there.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    AllFiles,
    ChunksAlone,
}

/// `then` is of the state to export, and `now` of the last snapshot.
pub(super) fn check(job: &Job, then: &Manifest, now: &Manifest, database: &Path) -> Result<()> {
    check_folder(job, [then, now], database, Extent::AllFiles)
}

/// The same for an export of all layers without the other files.
pub(super) fn check_for_chunks(
    job: &Job,
    then: &Manifest,
    now: &Manifest,
    database: &Path,
) -> Result<()> {
    check_folder(job, [then, now], database, Extent::ChunksAlone)
}

/// Refuses to put the layer that came from `origin` into `folder`, if that is in another world.
pub(super) fn check_seed(
    folder: &Path,
    origin: &InnerPath,
    then: &Manifest,
    now: &Manifest,
) -> Result<()> {
    let stored = [then, now].map(|it| seed::around(&it.seeds, origin).map(|(_, seed)| seed));
    match (stored[0].or(stored[1]), seed::of_world_around(folder)) {
        (Some(seed), Some(found)) if !stored.contains(&Some(&found)) => {
            let doubt =
                format!("it is another world: its seed is {found}, and the database has {seed}");
            Err(refusal(folder, &doubt, then))
        }
        _ => Ok(()),
    }
}

fn check_folder(
    job: &Job,
    [then, now]: [&Manifest; 2],
    database: &Path,
    extent: Extent,
) -> Result<()> {
    let folder = job.destination;
    if !folder.is_dir() {
        return Ok(());
    }
    let doubt = match job.overwrite {
        true => doubt_on_replacing(folder, [then, now], database, extent)?,
        false => doubt_on_adding(folder, then),
    };
    doubt.map_or(Ok(()), |doubt| Err(refusal(folder, &doubt, then)))
}

fn refusal(folder: &Path, doubt: &str, then: &Manifest) -> InteropError {
    let cause = format!(
        "{doubt}. Nothing was changed; the snapshot is of {}, so give that folder or a new one",
        then.source
    );
    InteropError::Unconfirmed { path: folder.into(), cause }
}

fn is_world(folder: &Path) -> bool {
    WORLD_FILES.iter().any(|name| folder.join(name).exists())
}

fn doubt_on_adding(folder: &Path, then: &Manifest) -> Option<String> {
    let has_world_at_root =
        WORLD_FILES.iter().any(|name| then.items.contains_key(&InnerPath::default().join(name)));
    let has_chunks_at_root = then.layers.values().any(|it| it.path().parent().is_root());
    (is_world(folder) && !has_world_at_root && !has_chunks_at_root)
        .then(|| "it is a world, and this would go inside it".into())
}

fn doubt_on_replacing(
    folder: &Path,
    [then, now]: [&Manifest; 2],
    database: &Path,
    extent: Extent,
) -> Result<Option<String>> {
    let Survey { listing, layers, .. } =
        Survey::of(Listing::of(folder, &then.excluded, database)?, now, None);
    let is_source = [then, now].iter().any(|it| listing.real_root == Path::new(&it.source));
    let seeds = seed::seeds(&listing);

    // Each world is judged by itself, since a side world may get a new seed every month.
    let (mut same, mut others) = (0, Vec::new());
    for (world, seed) in &seeds {
        let stored = [then, now].map(|it| it.seeds.get(world));
        if stored.contains(&Some(seed)) {
            same += 1;
        } else if let Some(stored) = stored[0].or(stored[1]) {
            let whose =
                if world.is_root() { "its seed".into() } else { format!("the seed of {world}") };
            others.push(format!("{whose} is {seed}, and the database has {stored}"));
        }
    }
    if let Some(difference) =
        others.first().filter(|_| same == 0 || (!is_source && same < others.len()))
    {
        return Ok(Some(format!("it is another world: {difference}")));
    } else if is_source {
        return Ok(None);
    } else if same == 0 && listing.real_root.ancestors().skip(1).any(is_world) {
        return Ok(Some("it is a folder inside a world".into()));
    }

    // The layout has to agree too: Bukkit's Nether is a folder of its own with the same seed.
    let is_known_layer = |name: &String| {
        [then, now].iter().flat_map(|it| it.layers.keys()).any(|known| are_same_part(known, name))
    };
    if layers.keys().any(is_known_layer) || (same > 0 && layers.is_empty()) {
        return Ok(None);
    } else if let Some(path) = layers.values().map(|it| it.path()).chain(seeds.keys()).next() {
        let place = if path.is_root() { "at its top".into() } else { format!("in {path}") };
        return Ok(Some(format!("it has a world {place}, where the snapshot has none")));
    } else if extent == Extent::ChunksAlone {
        return Ok(None);
    }
    let is_known = |path: &&InnerPath| [then, now].iter().any(|it| it.items.contains_key(*path));
    let (known, strange): (Vec<_>, Vec<_>) =
        listing.nodes.keys().filter(|path| path.parent().is_root()).partition(is_known);
    let is_staged =
        |it: &std::fs::DirEntry| it.file_name().to_string_lossy().starts_with(STAGING_PREFIX);
    let was_cut_short = entries(folder)?.iter().any(is_staged);
    let stranger = strange.first().filter(|_| strange.len() >= known.len() && !was_cut_short);
    Ok(stranger.map(|name| format!("it holds no world, but other things such as {name}")))
}
