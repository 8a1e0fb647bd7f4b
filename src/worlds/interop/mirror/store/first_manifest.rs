//! The manifest as release 0.2 wrote it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::manifest::{Gap, Item, LayerRecord, Manifest};
use crate::interop::mirror::exclusions::Exclusions;
use crate::interop::mirror::path::InnerPath;

pub(super) const VERSION: u8 = 1;

#[derive(Deserialize)]
pub(super) struct FirstManifest {
    source: String,
    excluded: Vec<InnerPath>,
    seeds: BTreeMap<InnerPath, String>,
    layers: BTreeMap<String, LayerRecord>,
    items: BTreeMap<InnerPath, Item>,
}

impl From<FirstManifest> for Manifest {
    fn from(FirstManifest { source, mut excluded, seeds, layers, items }: FirstManifest) -> Self {
        // `--exclude .` was taken, and left nothing out.
        excluded.retain(|path| !path.is_root());
        let gaps = excluded.iter().map(|path| (path.clone(), Gap::Excluded)).collect();
        let excluded = Exclusions::of_paths(excluded);
        Self { source, excluded, gaps, seeds, layers, items, ..Self::default() }
    }
}
