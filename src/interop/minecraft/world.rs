//! The reader of a Minecraft world: finds a chunk's region, and tells Anvil from Linear.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::SLOTS;
use super::anvil::{self, AnvilRegion};
use super::linear::{self, LinearRegion};
use super::names::{self, Area, FileName};
use super::scan::{Folder, NO_COORDINATES, Scan};
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{file_len, read_start};
use crate::interop::format::Format;
use crate::interop::reader::{Found, Packed, PackedChunks, Reader};

/// Regions kept open for reads by position: well under the usual limit on descriptors.
const OPEN_REGIONS: NonZeroUsize = NonZeroUsize::new(64).unwrap();
/// Decompressed Linear regions kept for reads by position.
const HELD_BYTES: usize = 256 << 20;

pub(in crate::interop) fn open_folder(root: &Path) -> Result<Option<Found>> {
    let Scan { folders, mut left_alone, .. } = Scan::world(root)?;
    if folders.is_empty() {
        let unplaced = left_alone.iter().find(|file| file.reason == Some(NO_COORDINATES));
        return unplaced.map_or(Ok(None), |file| Err(no_coordinates(&file.path)));
    }
    for file in &mut left_alone {
        file.path = file.path.strip_prefix(root).unwrap_or(&file.path).to_owned();
    }
    let mut regions = folders.values().flat_map(|folder| folder.regions.values());
    let is_whole = regions.any(|region| region.parent() != Some(root));
    let (layers, folders) = folders.into_iter().map(|(name, f)| (Arc::from(name), f)).unzip();
    Ok(Some(Found { reader: World::boxed(folders, is_whole), layers, left_alone }))
}

pub(in crate::interop) fn open_file(path: &Path, start: &[u8]) -> Result<Option<Found>> {
    if start.starts_with(&linear::SIGNATURE) {
        linear::refuse_other_layouts(path, start, file_len(path)?)?;
    } else if !names::has_region_extension(path) && !anvil::looks_like(start, file_len(path)?) {
        return Ok(None);
    }
    let name = path.file_name().unwrap_or_default();
    let (area, _) = Area::from_name(name).ok_or_else(|| no_coordinates(path))?;
    let mut folder = Folder::default();
    folder.regions.insert(area, path.into());
    // If the folder cannot be listed, external chunks are still looked for by their usual names.
    for entry in fs::read_dir(Path::new(".").join(path).with_file_name("")).into_iter().flatten() {
        if let Ok(entry) = entry
            && let FileName::External(position) = FileName::of(&entry.file_name())
            && Area::of(position).0 == area
        {
            folder.external.insert(position, entry.path());
        }
    }
    let reader = World::boxed(vec![folder], false);
    Ok(Some(Found { reader, layers: vec!["region".into()], left_alone: Vec::new() }))
}

fn no_coordinates(path: &Path) -> InteropError {
    InteropError::NoCoordinates { path: path.to_owned(), pattern: "r.X.Z.mca (or .linear)".into() }
}

struct World {
    folders: Vec<Folder>,
    /// The source is more than one folder of regions or one file.
    is_whole: bool,
    open: Mutex<LruCache<(usize, Area), Region>>,
}

enum Region {
    Anvil(AnvilRegion),
    Linear(LinearRegion),
}

impl Region {
    fn open(path: &Arc<Path>) -> Result<Self> {
        let start = read_start(path, anvil::HEADER_LEN as u64)?;
        let named_linear = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("linear"));
        if start.starts_with(&linear::SIGNATURE)
            || named_linear && !start.is_empty() && !anvil::looks_like(&start, file_len(path)?)
        {
            LinearRegion::open(path.clone(), &start).map(Self::Linear)
        } else {
            AnvilRegion::open(path.clone(), start).map(Self::Anvil)
        }
    }

    fn held_bytes(&self) -> usize {
        match self {
            Self::Anvil(_) => 0,
            Self::Linear(region) => region.held_bytes(),
        }
    }
}

impl World {
    fn boxed(folders: Vec<Folder>, is_whole: bool) -> Box<dyn Reader> {
        Box::new(Self { folders, is_whole, open: Mutex::new(LruCache::new(OPEN_REGIONS)) })
    }

    fn read(&self, layer: usize, region: &mut Region, at: Position) -> Result<Option<Packed>> {
        match region {
            Region::Anvil(region) => region.read(at, &self.folders[layer].external),
            Region::Linear(region) => region.read(at),
        }
    }

    fn chunks_of(&self, layer: usize, area: Area, path: &Arc<Path>) -> PackedChunks<'_> {
        match Region::open(path) {
            Ok(mut region) => Box::new((0..SLOTS).filter_map(move |slot| {
                self.read(layer, &mut region, area.position(slot)).transpose()
            })),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }

    fn regions(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.folders.iter().flat_map(|folder| folder.regions.values())
    }
}

impl Reader for World {
    fn format(&self) -> Format {
        let mut starts = self.regions().filter_map(|path| read_start(path, 8).ok());
        match starts.find(|start| !start.is_empty()) {
            Some(start) if start == linear::SIGNATURE => Format::Linear,
            _ => Format::Anvil,
        }
    }

    fn size_on_disk(&self) -> Result<u64> {
        let regions = self.regions().map(|path| file_len(path));
        let external = self.folders.iter().flat_map(|folder| folder.external.values());
        regions.chain(external.map(|path| file_len(path))).sum()
    }

    fn estimate_count(&self, layer: usize) -> u64 {
        let paths = self.folders[layer].regions.values();
        let starts = paths.filter_map(|path| read_start(path, anvil::SECTOR as u64).ok());
        starts.map(|start| linear::count(&start).unwrap_or_else(|| anvil::count(&start))).sum()
    }

    fn chunks(&self, layer: usize) -> PackedChunks<'_> {
        let regions = self.folders[layer].regions.iter();
        Box::new(regions.flat_map(move |(area, path)| self.chunks_of(layer, *area, path)))
    }

    fn means_another_layer(&self, name: &str) -> bool {
        self.is_whole && names::is_part_of_world(name)
    }

    fn get(&self, layer: usize, position: Position) -> Result<Option<Packed>> {
        let (area, _) = Area::of(position);
        let Some(path) = self.folders[layer].regions.get(&area).filter(|_| position[1] == 0) else {
            return Ok(None);
        };
        let mut open = self.open.lock();
        if !open.contains(&(layer, area)) {
            while open.iter().map(|(_, region)| region.held_bytes()).sum::<usize>() > HELD_BYTES {
                open.pop_lru();
            }
        }
        let region = open.try_get_or_insert_mut((layer, area), || Region::open(path))?;
        self.read(layer, region, position)
    }
}
