//! Decides what becomes of a layer of which the source no longer has a file.
//!
//! It goes if something explains that: an exclusion, a move, a new seed, or others of its kind that
//! have come in its place. Otherwise a disk may be missing, and it is kept until that is confirmed.

use std::collections::BTreeSet;

use super::Run;
use crate::interop::mirror::dimension::{self, are_same_part, is_terrain};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::seed;
use crate::interop::mirror::source::survey::Survey;
use crate::interop::mirror::store::manifest::LayerRecord;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// Its place cannot be read.
    Hidden,
    Unconfirmed,
    /// Its folder is there, and may well be empty.
    Emptied,
    Moved,
    Excluded,
    /// The owner or the server has deleted it.
    Deleted,
}

/// The layers that are new in this update.
pub(super) struct Newcomers<'a> {
    names: Vec<&'a str>,
    series: BTreeSet<String>,
}

impl<'a> Newcomers<'a> {
    pub fn of(run: &Run, survey: &'a Survey) -> Self {
        let names = survey.layers.keys().filter(|name| !run.last.layers.contains_key(*name));
        let names: Vec<_> = names.map(String::as_str).collect();
        Self { series: names.iter().map(|name| dimension::series(name)).collect(), names }
    }

    pub fn fate_of(&self, name: &str, last: &LayerRecord, run: &Run, survey: &Survey) -> Fate {
        let (listing, path) = (&survey.listing, last.path());
        let is_excluded = |path: &InnerPath| run.next.excluded.covers(path);
        let has_only_excluded_files = matches!(last, LayerRecord::Regions(folder)
            if folder.regions.values().all(|region| is_excluded(&path.join(&region.name))));
        // An unmounted disk leaves an empty folder, and a deleted one leaves nothing.
        let is_gone = |folder: &InnerPath| !folder.is_root() && !listing.nodes.contains_key(folder);
        let has_chunks = run.before.find_layer(name).is_some_and(|it| it.iter().next().is_some());
        let is_renamed = |(world, seed): (&InnerPath, &String)| {
            let is_it = |(new, its_seed)| its_seed == seed && !run.last.seeds.contains_key(new);
            is_gone(world) && run.next.seeds.iter().any(is_it)
        };
        if listing.hides_any_of(path) {
            Fate::Hidden
        } else if is_excluded(path) || has_only_excluded_files {
            Fate::Excluded
        } else if is_gone(&path.parent()) && self.series.contains(&dimension::series(name)) {
            Fate::Deleted
        } else if self.names.iter().any(|new| are_same_part(name, new))
            || seed::around(&run.last.seeds, path).is_some_and(is_renamed)
        {
            Fate::Moved
        } else if !has_chunks || !is_terrain(name) && listing.nodes.contains_key(path) {
            Fate::Emptied
        } else if run.may_lose(path) {
            Fate::Deleted
        } else {
            Fate::Unconfirmed
        }
    }
}
