//! Finds the folders of regions in a world, and notes what else is there.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::names::{self, Area, FileName};
use super::region::{Externals, RegionFile};
use super::twins;
use crate::interop::error::{InteropError, Result};
use crate::interop::foreign;
use crate::interop::reader::{LeftAlone, Unreadable, leave};

/// How far below the source regions are looked for. A data pack's dimensions lie 4 deep or so.
const MAX_DEPTH: usize = 12;

pub(super) const NO_COORDINATES: &str = "its name has no coordinates (r.X.Z.mca)";

/// One folder of regions, which is one layer.
#[derive(Default)]
pub(super) struct Folder {
    pub regions: BTreeMap<Area, Arc<Path>>,
    pub externals: Arc<Externals>,
}

impl Folder {
    pub fn file(&self, area: Area) -> Option<RegionFile> {
        let path = self.regions.get(&area)?.clone();
        Some(RegionFile { path, area, externals: self.externals.clone() })
    }
}

#[derive(Default)]
pub(super) struct Scan {
    pub folders: BTreeMap<String, Folder>,
    /// By their whole paths.
    pub left_alone: Vec<LeftAlone>,
    pub unreadable: Vec<Unreadable>,
    /// Links may lead in circles.
    visited: HashSet<PathBuf>,
}

impl Scan {
    pub fn world(root: &Path) -> Result<Self> {
        let mut scan = Self::default();
        let real = fs::canonicalize(root).map_err(InteropError::io(root))?;
        scan.visit(root, &names::dimension_prefix(&real), &names::layer_of_folder(&real), 0)?;
        Ok(scan)
    }

    /// Regions in `path` become `layer`; the layers of folders in it start with `prefix`.
    fn visit(&mut self, path: &Path, prefix: &str, layer: &str, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH
            || !self.visited.insert(path.canonicalize().map_err(InteropError::io(path))?)
        {
            return Ok(());
        }
        if depth > 0 && foreign::folder(path).is_some() {
            self.unreadable.push(Unreadable::Foreign(path.into()));
            return Ok(());
        }
        let (folder, subfolders) = match self.list(path, layer) {
            // The likes of `lost+found` must not stop an import; a folder of chunks must.
            Err(_) if depth > 0 && !names::is_part_of_world(layer) => {
                self.leave(path.to_owned(), Some("it cannot be listed"));
                return Ok(());
            }
            listed => listed?,
        };
        let is_for_regions = names::REGION_FOLDERS.iter().any(|name| path.ends_with(name));
        let is_world = (depth == 0 || !is_for_regions)
            && ["region", "dimensions"].iter().any(|name| path.join(name).is_dir());
        for subfolder in subfolders {
            let before = (self.folders.len(), self.left_alone.len());
            let name = subfolder.file_name().unwrap_or_default().to_string_lossy();
            // A folder among regions is someone's backup, unless this is a world or a dimension
            // with strays.
            if (folder.regions.is_empty() || is_world) && !name.starts_with('.') {
                let layer = format!("{prefix}{name}");
                self.visit(&subfolder, &format!("{layer}/"), &layer, depth + 1)?;
            }
            if self.folders.len() == before.0 {
                // Name `playerdata` once, not every file in it.
                let inside = self.left_alone.split_off(before.1);
                self.left_alone.extend(inside.into_iter().filter(|file| file.reason.is_some()));
                self.leave(subfolder, None);
            }
        }
        if self.folders.contains_key(layer) || is_world && !prefix.is_empty() {
            for region in folder.regions.values() {
                self.leave(region.to_path_buf(), Some("it lies outside the folder of regions"));
            }
        } else if !folder.regions.is_empty() {
            self.folders.insert(layer.to_owned(), folder);
        }
        Ok(())
    }

    fn list(&mut self, path: &Path, layer: &str) -> Result<(Folder, Vec<PathBuf>)> {
        let (mut externals, mut subfolders) = (Externals::new(), Vec::new());
        let mut regions = BTreeMap::<Area, Vec<Arc<Path>>>::new();
        for entry in fs::read_dir(path).map_err(InteropError::io(path))? {
            let entry = entry.map_err(InteropError::io(path))?;
            let (file, kind) = (entry.path(), entry.file_type().map_err(InteropError::io(path))?);
            if kind.is_dir() || kind.is_symlink() && file.is_dir() {
                subfolders.push(file);
                continue;
            }
            // What the link led to is unknown, so any that may have been a folder counts.
            let is_lost_folder = kind.is_symlink()
                && (file.extension().is_none() || layer.contains("dimensions"))
                && !file.exists();
            match FileName::of(&entry.file_name()) {
                FileName::Region(area) => regions.entry(area).or_default().push(file.into()),
                FileName::External(position) => drop(externals.insert(position, file)),
                FileName::Unplaced => self.leave(file, Some(NO_COORDINATES)),
                _ if is_lost_folder => self.unreadable.push(Unreadable::DanglingLink(file)),
                FileName::Other => self.leave(file, None),
            }
        }
        let mut folder = Folder { regions: BTreeMap::new(), externals: externals.into() };
        for (area, mut files) in regions {
            twins::sort(&mut files, area);
            folder.regions.extend(files.pop().map(|newest| (area, newest)));
            files.iter().for_each(|older| self.leave(older.to_path_buf(), Some(twins::SUPERSEDED)));
        }
        // A folder reached both by a link and by its own name goes by the latter.
        subfolders.sort_by_cached_key(|folder| (folder.is_symlink(), folder.clone()));
        Ok((folder, subfolders))
    }

    fn leave(&mut self, path: PathBuf, reason: Option<&'static str>) {
        leave(&mut self.left_alone, path, reason);
    }
}
