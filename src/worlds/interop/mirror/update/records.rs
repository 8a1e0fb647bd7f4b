//! Completes the manifest with what an update saw besides content: gaps, modes and seeds.

use super::Run;
use crate::interop::mirror::source::listing::mode_of;
use crate::interop::mirror::source::survey::{LayerSource, Survey};
use crate::interop::mirror::store::manifest::Gap;

pub(super) fn complete(run: &mut Run, survey: &Survey) {
    let Run { last, next, .. } = run;
    next.gaps.extend(survey.listing.gaps.clone());
    next.modes = survey.listing.folder_modes.clone();
    for layer in survey.layers.values() {
        let files = match layer {
            LayerSource::Map { inner, path } => vec![(inner, path.as_path())],
            LayerSource::Regions { regions, .. } => {
                regions.values().map(|region| (&region.inner, &*region.file.path)).collect()
            }
        };
        for (inner, path) in files {
            next.modes.extend(mode_of(path).map(|mode| (inner.clone(), mode)));
        }
    }
    for (path, mode) in &last.modes {
        if next.gap(path) == Some(Gap::Unreadable) {
            next.modes.entry(path.clone()).or_insert(*mode);
        }
    }
    // A seed that cannot be read tonight must still unmask another world tomorrow.
    for (world, seed) in last.seeds.iter().filter(|_| !run.options.confirmed) {
        if next.layers.values().any(|layer| layer.path().is_within(world)) {
            next.seeds.entry(world.clone()).or_insert_with(|| seed.clone());
        }
    }
}
