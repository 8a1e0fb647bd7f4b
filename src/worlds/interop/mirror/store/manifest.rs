//! The record of what a mirror holds: which layers and files it made, and how each came in.
//!
//! It is a version byte and then postcard. Checkpoints keep old ones, so a change to any type here
//! needs a new version, and the old one must still read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::first_manifest::{self, FirstManifest};
use super::forgotten;
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::layout::Layout;
use crate::interop::minecraft::names::{Area, FileName};
use crate::interop::mirror::exclusions::Exclusions;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::sighting::Sighting;
use crate::{Error, ErrorKind, Snapshot, Transaction};

const VERSION: u8 = 2;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct Manifest {
    /// Where the folder was, as that system spelt it.
    pub source: String,
    pub excluded: Exclusions,
    /// What the folder had, but was not read. Ask [`gap`](Self::gap) about a path.
    pub gaps: BTreeMap<InnerPath, Gap>,
    /// Release 0.2 left no trace of what it had never been able to read.
    pub records_gaps: bool,
    /// Whose the folder was, on Unix.
    pub owner: Option<Owner>,
    /// Each world's own seed, by its folder.
    pub seeds: BTreeMap<InnerPath, String>,
    /// Unix permissions of the folders, the root among them, and of the files of chunks.
    pub modes: BTreeMap<InnerPath, u32>,
    /// The links whose targets are stored as copies, and where each led.
    pub followed_links: BTreeMap<InnerPath, String>,
    /// Hashes of the warnings about the folder, each of which is given only once.
    pub warned_of: BTreeSet<u64>,
    pub layers: BTreeMap<String, LayerRecord>,
    pub items: BTreeMap<InnerPath, Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct Owner {
    pub user: u32,
    pub group: u32,
}

/// Why a checkpoint cannot say what was at a path or under it. That it lacks something there does
/// not mean that it did not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) enum Gap {
    Excluded,
    /// It could not be read, or had vanished unconfirmed. What is stored there is older.
    Unreadable,
    /// It is nothing to store, such as a socket, `lost+found` or the database itself.
    Skipped,
}

/// Anything in the folder but a file of chunks.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) enum Item {
    Folder,
    /// A link to another folder of the mirror.
    Link(InnerPath),
    File(FileRecord),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct FileRecord {
    pub len: u64,
    /// Unix milliseconds.
    pub modified: u64,
    /// Unix permissions, if that was the system.
    pub mode: Option<u32>,
    pub sighting: Option<Sighting>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) enum LayerRecord {
    Regions(RegionFolder),
    Map(MapRecord),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct RegionFolder {
    pub path: InnerPath,
    pub regions: BTreeMap<Area, RegionRecord>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct RegionRecord {
    pub name: String,
    pub layout: Layout,
    pub reading: Reading,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct MapRecord {
    pub path: InnerPath,
    pub has_axes: bool,
    pub reading: Reading,
}

/// How the last reading of a file of chunks went.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct Reading {
    /// How many chunks the file had.
    pub chunks: u64,
    /// Every chunk was read, so one that the layer lacks did not exist.
    pub is_whole: bool,
    /// The stored digests describe the stored chunks.
    pub has_digests: bool,
    /// While the file looks like this, it need not be read.
    pub sighting: Option<Sighting>,
}

impl Reading {
    /// For chunks that stay though their file was not read.
    pub fn kept(self) -> Self {
        Self { is_whole: false, sighting: None, ..self }
    }
}

impl Manifest {
    /// `None` if the database has no mirror.
    pub fn load(snapshot: &Snapshot) -> Result<Option<Self>> {
        let Some(mut manifest) = Self::load_as_written(snapshot)? else { return Ok(None) };
        forgotten::apply(&snapshot.values(), &mut manifest).map(|()| Some(manifest))
    }

    /// With the files that have been forgotten since.
    pub fn load_as_written(snapshot: &Snapshot) -> Result<Option<Self>> {
        let Some(bytes) = Blob::manifest().load(&snapshot.values())? else { return Ok(None) };
        let decoded = match bytes.split_first() {
            Some((&VERSION, rest)) => postcard::from_bytes(rest),
            Some((&first_manifest::VERSION, rest)) => {
                postcard::from_bytes::<FirstManifest>(rest).map(Self::from)
            }
            Some((1.., _)) => {
                return Err(fault(ErrorKind::Newer, "is of a later release; upgrade"));
            }
            _ => return Err(fault(ErrorKind::Damaged, "has no version")),
        };
        decoded
            .map(Some)
            .map_err(|error| fault(ErrorKind::Damaged, &format!("is broken ({error})")))
    }

    /// Why it cannot say what was at `path`, which need not have existed.
    pub fn gap(&self, path: &InnerPath) -> Option<Gap> {
        let excluded = self.excluded.covers(path).then_some(Gap::Excluded);
        excluded.or_else(|| path.ancestors().find_map(|it| self.gaps.get(&it).copied()))
    }

    pub fn save(&self, tx: &mut Transaction) -> Result<()> {
        Blob::manifest().save(tx, &encode(self, vec![VERSION]))
    }

    /// Makes the next update read every file and compare every chunk.
    pub fn forget_what_was_seen(&mut self) {
        let readings = self.layers.values_mut().flat_map(LayerRecord::readings);
        readings.for_each(|reading| (reading.sighting, reading.has_digests) = (None, false));
        for item in self.items.values_mut() {
            if let Item::File(file) = item {
                file.sighting = None;
            }
        }
    }
}

fn fault(kind: ErrorKind, cause: &str) -> InteropError {
    Error::new(kind, format!("the mirror's manifest {cause}")).into()
}

pub(in crate::worlds::interop::mirror) fn encode(
    record: &impl Serialize,
    start: Vec<u8>,
) -> Vec<u8> {
    postcard::to_extend(record, start).expect("postcard can write every type of ours to a Vec")
}

impl LayerRecord {
    /// Its folder of regions, or its map's file.
    pub fn path(&self) -> &InnerPath {
        match self {
            Self::Regions(folder) => &folder.path,
            Self::Map(map) => &map.path,
        }
    }

    /// How many chunks its files had.
    pub fn chunks(&self) -> u64 {
        match self {
            Self::Regions(folder) => {
                folder.regions.values().fold(0, |sum, it| sum.saturating_add(it.reading.chunks))
            }
            Self::Map(map) => map.reading.chunks,
        }
    }

    pub fn readings(&mut self) -> Vec<&mut Reading> {
        match self {
            Self::Regions(folder) => {
                folder.regions.values_mut().map(|it| &mut it.reading).collect()
            }
            Self::Map(map) => vec![&mut map.reading],
        }
    }
}

impl RegionFolder {
    /// The name and the layout for a file with chunks of `area`: those that it had, or else those
    /// of its neighbours. A server that has left Anvil may no longer read it.
    pub fn shape(&self, area: Area) -> (String, Layout) {
        let has_chunks = |region: &&RegionRecord| region.reading.chunks > 0;
        if let Some(own) = self.regions.get(&area).filter(has_chunks).filter(|it| it.is_of(area)) {
            return (own.name.clone(), own.layout);
        }
        let mut layouts = self.regions.values().filter(has_chunks).map(|region| region.layout);
        let layout = layouts.find(|&layout| layout != Layout::Anvil).unwrap_or(Layout::Anvil);
        (area.file_name(layout.extension()), layout)
    }
}

impl RegionRecord {
    /// Whether its name is one for that region, and so cannot lead anywhere else.
    pub fn is_of(&self, area: Area) -> bool {
        FileName::of(OsStr::new(&self.name)) == FileName::Region(area)
    }
}
