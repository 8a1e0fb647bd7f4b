//! Sorts the files of a listing into those that hold a layer's chunks, and the rest.
//!
//! Every file that is not read as chunks stays in the listing and is stored as it is, so nothing
//! is left out for being in an odd place.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::listing::{Listing, Node};
use super::sighting::Sighting;
use crate::interop::error::Result;
use crate::interop::foreign;
use crate::interop::luanti::connect::{SIDE_FILES, side_file};
use crate::interop::luanti::world::{MAP_FILE, SETTINGS_FILE, refuse_other_back_ends};
use crate::interop::minecraft::names::{Area, FileName, REGION_FOLDERS};
use crate::interop::minecraft::region::{Externals, RegionFile};
use crate::interop::minecraft::twins;
use crate::interop::mirror::dimension;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::store::manifest::{LayerRecord, Manifest, RegionFolder};
use crate::interop::notice::Notice;
use crate::limits::MAX_NAME_LEN;

pub(in crate::worlds::interop::mirror) struct Survey {
    /// Without the files of the layers.
    pub listing: Listing,
    pub layers: BTreeMap<String, LayerSource>,
}

pub(in crate::worlds::interop::mirror) enum LayerSource {
    Regions { folder: InnerPath, regions: BTreeMap<Area, RegionSource> },
    Map { inner: InnerPath, path: PathBuf },
}

impl LayerSource {
    /// Its folder of regions, or its map's file.
    pub fn path(&self) -> &InnerPath {
        match self {
            Self::Regions { folder, .. } => folder,
            Self::Map { inner, .. } => inner,
        }
    }
}

pub(in crate::worlds::interop::mirror) struct RegionSource {
    pub inner: InnerPath,
    pub file: RegionFile,
    /// All files of the region: this one, older twins and external chunks.
    pub watched: Vec<PathBuf>,
    pub has_twins: bool,
    /// They are as they were when they were last read whole.
    pub is_unchanged: bool,
}

/// The files for one region.
#[derive(Default)]
struct Candidates {
    regions: Vec<Arc<Path>>,
    externals: Externals,
}

impl Survey {
    pub fn of(listing: Listing, last: &Manifest) -> Self {
        let mut survey = Self { listing, layers: BTreeMap::new() };
        survey.find_maps();
        let mut folders = region_folders(&survey.listing);
        // Regions right in the source are a layer only if it is a folder of regions, and no world.
        let at_root = folders.remove(&InnerPath::default());
        folders.retain(|folder, _| REGION_FOLDERS.contains(&folder.name()));
        if folders.is_empty() && survey.layers.is_empty() {
            folders.extend(at_root.map(|areas| (InnerPath::default(), areas)));
        }
        for (folder, areas) in folders {
            let name = if folder.is_root() { Some("region") } else { folder.as_str() };
            if let Some(name) = name.filter(|name| name.len() <= MAX_NAME_LEN) {
                let last = match last.layers.get(name) {
                    Some(LayerRecord::Regions(last)) => Some(last),
                    _ => None,
                };
                survey.add_regions(name, &folder, areas, last);
            }
        }
        survey.find_foreign_worlds();
        survey
    }

    fn find_maps(&mut self) {
        let is_map = |inner: &&InnerPath| inner.name().eq_ignore_ascii_case(MAP_FILE);
        let maps: Vec<_> = self.listing.nodes.keys().filter(is_map).cloned().collect();
        for inner in maps {
            let name = inner.parent().as_str().map(|folder| dimension::join(folder, "map"));
            if let Some(name) = name.filter(|name| name.len() <= MAX_NAME_LEN)
                && let Some(Node::File(path)) = self.listing.nodes.get(&inner).cloned()
                && check_back_end(&path).is_ok()
                && !self.layers.contains_key(&name)
            {
                for end in ["", SIDE_FILES[0], SIDE_FILES[1], SIDE_FILES[2]] {
                    self.listing.nodes.remove(&inner.parent().join(inner.name().to_owned() + end));
                }
                self.layers.insert(name, LayerSource::Map { inner, path });
            }
        }
    }

    fn add_regions(
        &mut self,
        name: &str,
        folder: &InnerPath,
        areas: BTreeMap<Area, Candidates>,
        last: Option<&RegionFolder>,
    ) {
        let mut regions = BTreeMap::new();
        for (area, Candidates { regions: mut files, externals }) in areas {
            let paths = files.iter().map(|path| path.to_path_buf());
            let mut watched: Vec<_> = paths.chain(externals.values().cloned()).collect();
            watched.sort();
            let record = last.and_then(|last| last.regions.get(&area));
            let record = record.filter(|it| it.reading.sighting == Some(Sighting::of(&watched)));
            match record {
                // Choosing again would mean reading them.
                Some(record) => files.sort_by_key(|path| path.ends_with(&record.name)),
                None => twins::sort(&mut files, area),
            }
            let Some(path) = files.pop() else { continue };
            let inner_of = |path: &Path| folder.join(path.file_name().unwrap_or_default());
            for taken in externals.values().map(PathBuf::as_path).chain([&*path]) {
                self.listing.nodes.remove(&inner_of(taken));
            }
            let source = RegionSource {
                inner: inner_of(&path),
                file: RegionFile { path, area, externals: externals.into() },
                watched,
                has_twins: !files.is_empty(),
                is_unchanged: record.is_some(),
            };
            regions.insert(area, source);
        }
        let mut chosen = regions.values().filter(|it| it.has_twins && !it.is_unchanged);
        if let Some(first) = chosen.next() {
            let mut message = "its chunks are newer than those in another file for the same \
                               region, which is kept as it is"
                .to_owned();
            if let more @ 1.. = chosen.count() {
                message += &format!("; the same holds for {more} more in the folder");
            }
            self.listing.warnings.push(Notice::new(&first.file.path, message));
        }
        if !regions.is_empty() {
            self.layers
                .insert(name.into(), LayerSource::Regions { folder: folder.clone(), regions });
        }
    }

    /// Worlds whose chunks are not where we can read them. Their files are stored all the same.
    fn find_foreign_worlds(&mut self) {
        let Listing { nodes, problems, root, .. } = &mut self.listing;
        for (inner, node) in &*nodes {
            problems.extend(match (node, inner.name()) {
                (Node::File(path), SETTINGS_FILE) => check_back_end(path).err(),
                (Node::Folder, "db" | "region3d") => {
                    inner.under(root).ok().as_deref().and_then(foreign::folder)
                }
                _ => None,
            });
        }
    }
}

/// Checks the world that `file` lies in.
fn check_back_end(file: &Path) -> Result<()> {
    refuse_other_back_ends(&file.with_file_name(""))
}

/// The files that change when an SQLite database does.
pub(in crate::worlds::interop::mirror) fn with_journals(database: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-journal"].map(|end| side_file(database, end))
}

fn region_folders(listing: &Listing) -> BTreeMap<InnerPath, BTreeMap<Area, Candidates>> {
    let mut folders = BTreeMap::<_, BTreeMap<_, Candidates>>::new();
    for (inner, node) in &listing.nodes {
        let Node::File(path) = node else { continue };
        match FileName::of(OsStr::new(inner.name())) {
            FileName::Region(area) => {
                let files = folders.entry(inner.parent()).or_default().entry(area).or_default();
                files.regions.push(path.as_path().into());
            }
            FileName::External(position) => {
                let areas = folders.entry(inner.parent()).or_default();
                let files = areas.entry(Area::of(position).0).or_default();
                files.externals.insert(position, path.clone());
            }
            _ => {}
        }
    }
    folders
}
