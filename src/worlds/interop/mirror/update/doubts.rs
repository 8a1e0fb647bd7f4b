//! Keeps a wrong path or an unmounted disk from replacing a mirror unasked.

use std::path::Path;

use super::Run;
use super::layers::Leftovers;
use crate::Snapshot;
use crate::interop::error::{InteropError, Result};
use crate::interop::foreign;
use crate::interop::import::refuse_cache;
use crate::interop::mirror::dimension::are_same_part;
use crate::interop::mirror::source::seed;
use crate::interop::mirror::source::survey::Survey;
use crate::interop::mirror::store::checkpoints::Occasion;
use crate::interop::mirror::store::manifest::Manifest;

/// A source is nearly empty if it has under this share of the mirror's chunks.
const NEARLY_EMPTY: u64 = 4;
/// Without seeds to go by, it is another world if under this share of the chunks is unchanged.
const NEARLY_ALL_CHANGED: u64 = 10;
/// A world smaller than this may well change throughout in a day.
const SMALL_WORLD: u64 = 1024;

/// The checks that need no chunk read. Says whether the update will replace chunks that no update
/// put there.
pub(super) fn check_source(
    survey: &mut Survey,
    before: &Snapshot,
    last: &Manifest,
    next: &Manifest,
    is_confirmed: bool,
) -> Result<bool> {
    let root = survey.listing.root.clone();
    if survey.layers.is_empty() && last.layers.is_empty() {
        // Why there is none, such as that it is a Bedrock world, says more than that there is none.
        let no_world = || InteropError::unknown_format(&root, "a Minecraft or Luanti world");
        let why = foreign::folder(&root).or_else(|| survey.listing.problems.pop());
        return Err(why.unwrap_or_else(no_world));
    }
    // The same for a world that has been converted since the last update.
    let (problems, is_foreign) =
        (&mut survey.listing.problems, |it: &_| matches!(it, InteropError::Unsupported { .. }));
    if survey.layers.is_empty()
        && !is_confirmed
        && let Some(index) = problems.iter().position(is_foreign)
    {
        return Err(problems.remove(index));
    }
    let mut foreign_layer = None;
    for name in survey.layers.keys().filter(|name| !last.layers.contains_key(*name)) {
        if let Some(layer) = before.find_layer(name) {
            refuse_cache(&layer)?;
            foreign_layer = foreign_layer.or(layer.iter().next().map(|_| name));
        }
    }
    let is_known = |new: &String| last.layers.keys().any(|old| are_same_part(old, new));
    let doubt = if let Some(difference) = seed::difference(&last.seeds, &next.seeds) {
        format!("it looks like another world: {difference}")
    } else if let Some(name) = foreign_layer {
        format!("it would replace the layer {name:?}, whose chunks came in another way")
    } else if survey.layers.is_empty() {
        "it has no chunks at all".into()
    } else if !last.layers.is_empty() && !survey.layers.keys().any(is_known) {
        format!("it looks like another world: it has none of the dimensions of {}", last.source)
    } else {
        return Ok(false);
    };
    if is_confirmed { Ok(foreign_layer.is_some()) } else { Err(unconfirmed(&root, doubt)) }
}

/// The checks on what the transaction would do.
pub(super) fn check_changes(run: &Run, survey: &Survey, leftovers: &Leftovers) -> Result<()> {
    let (root, tally) = (&survey.listing.root, run.report.chunk_tally);
    if run.options.confirmed || tally.changed + tally.removed == 0 {
        return Ok(());
    }
    // A vanished dimension that is kept must not make what is left of the source look full.
    let is_kept =
        |name: &str| run.next.layers.contains_key(name) && !survey.layers.contains_key(name);
    let names = run.last.layers.keys().filter(|name| !is_kept(name));
    let layers = names.filter_map(|name| run.before.find_layer(name));
    let had = layers.map(|layer| layer.count()).sum::<crate::Result<u64>>()?;
    let has = (had + tally.added).saturating_sub(tally.removed);
    let unchanged = had.saturating_sub(tally.changed + tally.removed);

    let seeds_agree = run.next.seeds.keys().any(|world| run.last.seeds.contains_key(world));
    let may_be_another = !seeds_agree
        && !leftovers.any_moved
        && (had >= SMALL_WORLD || run.last.source != run.next.source);
    // Before a rollback, that much is gone may be the very reason for it.
    if has * NEARLY_EMPTY < had && run.options.occasion == Occasion::Update {
        Err(unconfirmed(root, format!("it is nearly empty: {has} chunks are left of {had}")))
    } else if may_be_another && unchanged * NEARLY_ALL_CHANGED < had {
        let doubt =
            format!("it looks like another world: {unchanged} of {had} chunks are the same");
        Err(unconfirmed(root, doubt))
    } else {
        Ok(())
    }
}

fn unconfirmed(root: &Path, doubt: String) -> InteropError {
    let cause =
        format!("{doubt}. Nothing was changed; check the path, or confirm (snapshot --yes)");
    InteropError::Unconfirmed { path: root.into(), cause }
}
