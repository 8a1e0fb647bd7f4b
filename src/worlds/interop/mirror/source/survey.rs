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
use crate::Layer;
use crate::interop::error::Result;
use crate::interop::foreign;
use crate::interop::luanti::connect::SIDE_FILES;
use crate::interop::luanti::world::{MAP_FILE, Map, SETTINGS_FILE, refuse_other_back_ends};
use crate::interop::minecraft::names::{Area, FileName, REGION_FOLDERS};
use crate::interop::minecraft::region::{Externals, RegionFile};
use crate::interop::minecraft::twins;
use crate::interop::mirror::dimension;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::served::{self, ASIDE};
use crate::interop::mirror::store::manifest::{Gap, LayerRecord, Manifest, RegionFolder};
use crate::interop::notice::Notice;
use crate::limits::MAX_NAME_LEN;

pub(in crate::worlds::interop::mirror) struct Survey {
    /// Without the files of the layers.
    pub listing: Listing,
    pub layers: BTreeMap<String, LayerSource>,
    /// It has a world even if it has no layers, such as one of Minecraft Alpha.
    pub has_world_of_files: bool,
}

pub(in crate::worlds::interop::mirror) enum LayerSource {
    Regions {
        folder: InnerPath,
        regions: BTreeMap<Area, RegionSource>,
    },
    Map {
        inner: InnerPath,
        path: PathBuf,
        /// Its blocks, if they live in the database and there is no such file.
        served: Option<Layer>,
    },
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
    /// `served` is the map of the world at the root, if that lives in the database.
    pub fn of(listing: Listing, last: &Manifest, served: Option<Layer>) -> Self {
        let has_world_of_files = listing.nodes.keys().any(|inner| inner.name() == "level.dat");
        let mut survey = Self { listing, layers: BTreeMap::new(), has_world_of_files };
        survey.skip_maps_left_aside();
        if served.is_some() {
            let (inner, path) =
                (InnerPath::default().join(MAP_FILE), survey.listing.root.join(MAP_FILE));
            survey.add_map(served::LAYER.into(), inner, path, served);
        }
        survey.find_maps(last);
        let mut folders = region_folders(&survey.listing);
        // Regions right in the source are a layer only if it is a folder of regions, and no world.
        let at_root = folders.remove(&InnerPath::default());
        folders.retain(|folder, _| {
            let usual = folder.name().to_ascii_lowercase();
            let has_usual_twin = usual != folder.name()
                && survey.listing.nodes.contains_key(&folder.parent().join(&usual));
            REGION_FOLDERS.contains(&&*usual) && !has_usual_twin
        });
        if folders.is_empty() && survey.layers.is_empty() {
            folders.extend(at_root.map(|areas| (InnerPath::default(), areas)));
        }
        for (folder, areas) in folders {
            let kind = if folder.is_root() { "region" } else { folder.name() };
            if let Some(name) = &survey.layer_name(&folder, &kind.to_ascii_lowercase()) {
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

    /// The layer for the chunks at `path`. Without one, their files are stored as they are.
    fn layer_name(&mut self, path: &InnerPath, kind: &str) -> Option<String> {
        let name = path.parent().as_str().map(|folder| dimension::join(folder, kind));
        let name = name.filter(|name| name.len() <= MAX_NAME_LEN);
        if name.is_none() {
            let message = format!(
                "its path is not UTF-8 or has over {MAX_NAME_LEN} bytes, so it is stored as plain \
                 files, which take more room and cannot be rolled back; rename the world"
            );
            let path = self.listing.root.join(path.to_string());
            self.listing.warnings.push(Notice::new(&path, message));
            self.has_world_of_files = true;
        }
        name
    }

    fn find_maps(&mut self, last: &Manifest) {
        let is_map = |inner: &&InnerPath| inner.name().eq_ignore_ascii_case(MAP_FILE);
        let maps: Vec<_> = self.listing.nodes.keys().filter(is_map).cloned().collect();
        for inner in maps {
            let folder = inner.parent();
            // A broken map is still a map, but a plugin may call any database so.
            let is_surely_a_map = last.layers.values().any(|layer| *layer.path() == inner)
                || folder.is_root()
                || self.listing.has_file(&folder, SETTINGS_FILE) && !self.belongs_to_a_mod(&folder);
            if let Some(Node::File(path)) = self.listing.nodes.get(&inner).cloned()
                && check_back_end(&path).is_ok()
                && (is_surely_a_map || !self.belongs_to_a_mod(&folder) && Map::open(&path).is_ok())
                && let Some(name) = self.layer_name(&inner, "map")
                && !self.layers.contains_key(&name)
            {
                self.add_map(name, inner, path, None);
            }
        }
    }

    fn add_map(&mut self, name: String, inner: InnerPath, path: PathBuf, served: Option<Layer>) {
        for end in [""].into_iter().chain(SIDE_FILES) {
            self.listing.nodes.remove(&inner.parent().join(inner.name().to_owned() + end));
        }
        self.layers.insert(name, LayerSource::Map { inner, path, served });
    }

    fn skip_maps_left_aside(&mut self) {
        let Listing { nodes, gaps, .. } = &mut self.listing;
        let aside =
            nodes.iter().filter(|it| it.0.name().starts_with(ASIDE) && *it.1 != Node::Folder);
        for inner in aside.map(|(inner, _)| inner.clone()).collect::<Vec<_>>() {
            nodes.remove(&inner);
            gaps.insert(inner, Gap::Skipped);
        }
    }

    /// Whether `file` is the `world.mt` that leads a server to the database.
    pub fn is_link_to_database(&self, file: &InnerPath) -> bool {
        file.as_str() == Some(SETTINGS_FILE) && self.is_served()
    }

    pub fn is_served(&self) -> bool {
        matches!(self.layers.get(served::LAYER), Some(LayerSource::Map { served: Some(_), .. }))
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
        let mut chosen = regions.values().filter(|it| it.has_twins);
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

    /// Luanti's mods and games bring worlds of their own, for tests and as templates.
    fn belongs_to_a_mod(&self, folder: &InnerPath) -> bool {
        let is_of_mods = |above: &InnerPath| {
            let marks = ["mod.conf", "modpack.conf", "game.conf", "init.lua"];
            matches!(above.name(), "mods" | "worldmods")
                || marks.iter().any(|name| self.listing.has_file(above, name))
        };
        folder.ancestors().any(|above| is_of_mods(&above))
    }

    /// Worlds whose chunks are not where we can read them. Their files are stored all the same.
    fn find_foreign_worlds(&mut self) {
        let problem = |(inner, node): (&InnerPath, &Node)| match (node, inner.name()) {
            _ if self.is_link_to_database(inner) => None,
            (Node::File(path), SETTINGS_FILE) if !self.belongs_to_a_mod(&inner.parent()) => {
                served::is_elsewhere(path.parent()?).or_else(|| check_back_end(path).err())
            }
            (Node::Folder, "db" | "region3d") => {
                inner.under(&self.listing.root).ok().as_deref().and_then(foreign::folder)
            }
            _ => None,
        };
        let problems: Vec<_> = self.listing.nodes.iter().filter_map(problem).collect();
        self.listing.problems.extend(problems);
    }
}

/// Checks the world that `file` lies in.
fn check_back_end(file: &Path) -> Result<()> {
    refuse_other_back_ends(&file.with_file_name(""))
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
