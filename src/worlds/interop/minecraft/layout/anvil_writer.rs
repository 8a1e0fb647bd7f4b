//! Writes chunks to an Anvil region, new or old. Each goes to the end of the file, so that no byte
//! of another chunk moves.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use libdeflater::Compressor;

use super::anvil::{self, EXTERNAL, HEADER_LEN, MAX_SECTORS, PREFIX_LEN, SECTOR};
use super::{Entry, NewRegion, codec};
use crate::Position;
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::names::{Area, external_name};

pub(super) fn write(region: &NewRegion, path: &Path) -> io::Result<()> {
    let mut writer = AnvilWriter::open(path)?;
    for (&slot, entry) in &region.entries {
        writer.put(region.area.position(slot), entry.time, &region.payload(slot)?)?;
    }
    writer.finish()
}

pub(in crate::worlds::interop) struct AnvilWriter {
    path: PathBuf,
    file: BufWriter<File>,
    header: Vec<u8>,
    next_sector: usize,
    compressor: Compressor,
}

impl AnvilWriter {
    /// Opens a region, or creates it. It is not whole until [`finish`](Self::finish).
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let mut header = Vec::new();
        (&file).take(HEADER_LEN as u64).read_to_end(&mut header)?;
        header.resize(HEADER_LEN, 0);
        // In a file that was cut short, the lost chunks' locations must not come to mean new ones.
        let len = file.metadata()?.len().max(HEADER_LEN as u64);
        let plausible = len + (SLOTS * MAX_SECTORS * SECTOR) as u64;
        let locations = (0..SLOTS).filter_map(|slot| anvil::location(&header, slot));
        let ends = locations.map(|(offset, room)| offset + room as u64);
        let end = ends.filter(|&end| end <= plausible).fold(len, u64::max);
        let next_sector = end.div_ceil(SECTOR as u64) as usize;
        file.seek(SeekFrom::Start((next_sector * SECTOR) as u64))?;
        let file = BufWriter::with_capacity(64 * SECTOR, file);
        Ok(Self { path: path.into(), file, header, next_sector, compressor: Compressor::default() })
    }

    /// A chunk too large for a region goes to a file of its own beside it.
    pub fn put(&mut self, position: Position, time: u64, payload: &[u8]) -> io::Result<()> {
        let mut data = vec![0; self.compressor.zlib_compress_bound(payload.len())];
        let len = self.compressor.zlib_compress(payload, &mut data).map_err(io::Error::other)?;
        data.truncate(len);
        let mut codec = codec::ZLIB;
        if PREFIX_LEN + data.len() > MAX_SECTORS * SECTOR {
            fs::write(self.path.with_file_name(external_name(position)), &data)?;
            (codec, data) = (codec | EXTERNAL, Vec::new());
        }
        let sectors = (PREFIX_LEN + data.len()).div_ceil(SECTOR);
        self.file.write_all(&(data.len() as u32 + 1).to_be_bytes())?;
        self.file.write_all(&[codec])?;
        data.resize(sectors * SECTOR - PREFIX_LEN, 0);
        self.file.write_all(&data)?;

        let location = u32::try_from(self.next_sector << 8 | sectors)
            .map_err(|_| io::Error::other("an Anvil region holds at most 64 GiB"))?;
        self.set(position, location, Entry { len: 0, time }.seconds());
        self.next_sector += sectors;
        Ok(())
    }

    pub fn remove(&mut self, position: Position) {
        self.set(position, 0, 0);
    }

    fn set(&mut self, position: Position, location: u32, seconds: u32) {
        let at = 4 * Area::of(position).1;
        self.header[at..][..4].copy_from_slice(&location.to_be_bytes());
        self.header[SECTOR + at..][..4].copy_from_slice(&seconds.to_be_bytes());
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(&self.header)?;
        self.file.flush()
    }
}
