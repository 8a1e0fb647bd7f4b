//! One region file of any layout. No chunk comes out of it that says that it belongs elsewhere.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::anvil::AnvilRegion;
use super::layout::{Body, Layout, rescue};
use super::names::Area;
use super::{SLOTS, chunk};
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::notice::Notice;
use crate::interop::reader::Packed;

/// The files of chunks that were too large for their regions.
pub(in crate::worlds::interop) type Externals = HashMap<Position, PathBuf>;

/// Where a region's chunks are on disk.
#[derive(Clone)]
pub(in crate::worlds::interop) struct RegionFile {
    pub path: Arc<Path>,
    pub area: Area,
    pub externals: Arc<Externals>,
}

impl RegionFile {
    /// External chunks are looked for by their usual names only.
    pub fn alone(path: Arc<Path>, area: Area) -> Self {
        Self { path, area, externals: Arc::default() }
    }
}

pub(in crate::worlds::interop) struct Region {
    file: RegionFile,
    body: Body,
    /// Whether the file was renamed, once a chunk has raised the question.
    renamed_from: Option<Option<Area>>,
}

impl Region {
    pub fn open(file: &RegionFile) -> Result<Self> {
        Ok(Self { body: Body::open(file)?, file: file.clone(), renamed_from: None })
    }

    /// The chunks behind a header of zeros that say where they belong; `None` for other files.
    pub fn rescue(file: &RegionFile) -> Option<Self> {
        let mut anvil = AnvilRegion::open(file).ok().filter(AnvilRegion::lists_nothing)?;
        rescue::rebuild_header(&mut anvil, file.area);
        Some(Self { body: Body::Anvil(anvil), file: file.clone(), renamed_from: None })
    }

    /// An Anvil file whose header lists no chunks, whatever follows it; `None` for other files.
    pub fn listing_nothing(file: &RegionFile) -> Option<Self> {
        let anvil = AnvilRegion::open(file).ok().filter(AnvilRegion::lists_nothing)?;
        Some(Self { body: Body::Anvil(anvil), file: file.clone(), renamed_from: None })
    }

    pub fn layout(&self) -> Layout {
        self.body.layout()
    }

    pub fn held_bytes(&self) -> usize {
        self.body.held_bytes()
    }

    /// When the chunk in `slot` was saved, in Unix milliseconds; `None` if there is none.
    pub fn time(&self, slot: usize) -> Option<u64> {
        self.body.time(slot)
    }

    /// Whether the game took the last chunk out of the file, as it does with entities. A file
    /// that was cut to nothing or zeroed has no times left to show for it.
    pub fn was_cleared_by_the_game(&self) -> bool {
        match &self.body {
            Body::Anvil(anvil) => anvil.has_times(),
            _ => true,
        }
    }

    /// A chunk still compressed. Its payload must go through [`check`](Self::check).
    pub fn packed(&mut self, slot: usize) -> Result<Option<Packed>> {
        self.body.read(&self.file, slot)
    }

    pub fn read(&mut self, slot: usize) -> Result<Option<Packed>> {
        let Some(packed) = self.packed(slot)? else { return Ok(None) };
        let plain = packed.unpacked()?;
        self.check(slot, chunk::position(&plain.bytes)).map(|()| Some(plain))
    }

    /// Fails unless a chunk that says that it lies at `stated` belongs in `slot`.
    pub fn check(&mut self, slot: usize, stated: Option<Position>) -> Result<()> {
        let position = self.file.area.position(slot);
        let cause = match stated {
            Some(stated) if stated == position => return Ok(()),
            Some(stated) if Some(Area::of(stated)) == self.renamed().map(|area| (area, slot)) => {
                return Ok(());
            }
            Some([x, y, z]) => format!("its slot holds chunk ({x}, {y}, {z})"),
            None if self.body.shares_sector(slot) => {
                "another slot points at the same sector, and the chunk does not say whose it is"
                    .into()
            }
            None => return Ok(()),
        };
        Err(InteropError::damaged(&self.file.path, Some(position), cause))
    }

    /// Says so if the chunks read so far have shown that the file was renamed.
    pub fn warning(&self) -> Option<Notice> {
        let name = self.renamed_from??.file_name("*");
        let message = format!("its chunks say that it was {name}; they are placed by its name");
        Some(Notice::new(&self.file.path, message))
    }

    /// The one other region that all chunks in their proper slots name.
    fn renamed(&mut self) -> Option<Area> {
        if self.renamed_from.is_none() {
            let own = self.file.area;
            let mut named = (0..SLOTS).filter_map(|slot| {
                let plain = self.packed(slot).ok()??.unpacked().ok()?;
                let (area, stated_slot) = Area::of(chunk::position(&plain.bytes)?);
                (stated_slot == slot).then_some(area)
            });
            let first = named.next().filter(|&first| first != own);
            self.renamed_from = Some(first.filter(|&first| named.all(|area| area == first)));
        }
        self.renamed_from.flatten()
    }
}
