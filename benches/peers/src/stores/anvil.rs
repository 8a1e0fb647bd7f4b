//! Anvil files through fastanvil: zlib as Minecraft writes it, and regions that are kept open.
//!
//! It has no atomic commit and no way to find a chunk without reading it, so it is only loaded
//! and read.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use fastanvil::{CompressionScheme, Region};
use regionstore::Position;

use super::codec::Compression;
use super::peer::{Engine, View};
use super::{Put, Setup};
use crate::Result;

const SECTOR: usize = 4096;

pub struct Anvil(PathBuf);

pub struct Regions<'a> {
    folder: &'a Path,
    open: HashMap<[i32; 2], Option<Region<RegionFile>>>,
}

/// The region, and the place in it.
fn locate([x, _, z]: Position) -> ([i32; 2], usize, usize) {
    ([x >> 5, z >> 5], (x & 31) as usize, (z & 31) as usize)
}

fn path(folder: &Path, [x, z]: [i32; 2]) -> PathBuf {
    folder.join(format!("r.{x}.{z}.mca"))
}

impl Engine for Anvil {
    const COMPRESSION: Compression = Compression::Zlib;
    type View<'a> = Regions<'a>;

    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        let mut regions = BTreeMap::<_, Vec<_>>::new();
        for (position, record) in records {
            let (region, x, z) = locate(*position);
            regions.entry(region).or_default().push((x, z, record));
        }
        for (at, records) in regions {
            let mut bytes = Cursor::new(Vec::new());
            let mut region = Region::create(&mut bytes)?;
            for (x, z, record) in records {
                region.write_compressed_chunk(x, z, CompressionScheme::Zlib, record)?;
            }
            let mut file = File::create(path(&setup.folder, at))?;
            file.write_all(bytes.get_ref())?;
            file.sync_data()?;
        }
        Ok(File::open(&setup.folder)?.sync_all()?)
    }

    fn open(setup: &Setup) -> Result<Self> {
        Ok(Self(setup.folder.clone()))
    }

    fn view<T>(&self, work: impl FnOnce(Regions<'_>) -> Result<T>) -> Result<T> {
        work(Regions { folder: &self.0, open: HashMap::new() })
    }

    fn commit(&self, _: &[Put]) -> Result<()> {
        Err("Anvil files have no atomic commit".into())
    }
}

impl View for Regions<'_> {
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let (at, x, z) = locate(position);
        let region = match self.open.entry(at) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(match File::open(path(self.folder, at)) {
                Ok(file) => Some(Region::from_stream(RegionFile::new(file)?)?),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => return Err(error.into()),
            }),
        };
        let Some(region) = region else { return Ok(None) };
        Ok(region.read_chunk(x, z)?.map(|chunk| look(&chunk)))
    }
}

/// Keeps the table of locations in memory and seeks without a system call. On a plain `File`,
/// fastanvil makes 2,048 of them to open a region.
struct RegionFile {
    file: File,
    locations: Vec<u8>,
    offset: u64,
}

impl RegionFile {
    fn new(file: File) -> io::Result<Self> {
        let mut locations = vec![0; SECTOR];
        file.read_exact_at(&mut locations, 0)?;
        Ok(Self { file, locations, offset: 0 })
    }
}

impl Read for RegionFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match self.locations.get(self.offset as usize..) {
            Some(mut locations @ [_, ..]) => locations.read(buffer)?,
            _ => self.file.read_at(buffer, self.offset)?,
        };
        self.offset += len as u64;
        Ok(len)
    }
}

impl Seek for RegionFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(offset) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.offset = offset;
        Ok(offset)
    }
}
