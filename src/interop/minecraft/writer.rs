//! Writes one region, as Anvil or as Linear, a chunk at a time and in slot order.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use libdeflater::Compressor;

use super::anvil::{self, EXTERNAL, MAX_SECTORS, PREFIX_LEN, SECTOR};
use super::names::{Area, external_name};
use super::{SLOTS, codec, linear};
use crate::Position;

/// The level of Linear's own converter.
const LINEAR_LEVEL: u8 = 6;

/// What a region's tables say of one chunk.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub position: Position,
    pub len: u32,
    pub seconds: u32,
}

pub(super) trait RegionWriter: Sized {
    const EXTENSION: &str;
    /// `entries` are all the region's chunks, in the order in which they will be added.
    fn create(path: &Path, entries: &[Entry]) -> io::Result<Self>;
    fn add(&mut self, entry: Entry, payload: &[u8]) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}

pub(super) struct AnvilWriter {
    path: PathBuf,
    file: BufWriter<File>,
    header: Vec<u8>,
    next_sector: usize,
    compressor: Compressor,
}

impl RegionWriter for AnvilWriter {
    const EXTENSION: &str = "mca";

    fn create(path: &Path, _: &[Entry]) -> io::Result<Self> {
        let mut file = BufWriter::with_capacity(64 * SECTOR, File::create_new(path)?);
        file.seek(SeekFrom::Start(anvil::HEADER_LEN as u64))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            header: vec![0; anvil::HEADER_LEN],
            next_sector: anvil::HEADER_LEN / SECTOR,
            compressor: Compressor::default(),
        })
    }

    fn add(&mut self, entry: Entry, payload: &[u8]) -> io::Result<()> {
        let mut data = vec![0; self.compressor.zlib_compress_bound(payload.len())];
        let len = self.compressor.zlib_compress(payload, &mut data).map_err(io::Error::other)?;
        data.truncate(len);
        let mut codec = codec::ZLIB;
        if PREFIX_LEN + data.len() > MAX_SECTORS * SECTOR {
            fs::write(self.path.with_file_name(external_name(entry.position)), &data)?;
            (codec, data) = (codec | EXTERNAL, Vec::new());
        }
        let sectors = (PREFIX_LEN + data.len()).div_ceil(SECTOR);
        self.file.write_all(&(data.len() as u32 + 1).to_be_bytes())?;
        self.file.write_all(&[codec])?;
        data.resize(sectors * SECTOR - PREFIX_LEN, 0);
        self.file.write_all(&data)?;

        let at = 4 * Area::of(entry.position).1;
        let location = (self.next_sector << 8 | sectors) as u32;
        self.header[at..][..4].copy_from_slice(&location.to_be_bytes());
        self.header[SECTOR + at..][..4].copy_from_slice(&entry.seconds.to_be_bytes());
        self.next_sector += sectors;
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(&self.header)?;
        self.file.flush()
    }
}

pub(super) struct LinearWriter {
    frame: zstd::Encoder<'static, File>,
    newest: u32,
    count: u16,
}

impl RegionWriter for LinearWriter {
    const EXTENSION: &str = "linear";

    fn create(path: &Path, entries: &[Entry]) -> io::Result<Self> {
        let mut table = vec![[[0; 4]; 2]; SLOTS];
        for entry in entries {
            table[Area::of(entry.position).1] = [entry.len, entry.seconds].map(u32::to_be_bytes);
        }
        let table = table.as_flattened().as_flattened();
        let payloads: u64 = entries.iter().map(|entry| u64::from(entry.len)).sum();

        let mut file = File::create_new(path)?;
        file.seek(SeekFrom::Start(linear::HEADER_LEN as u64))?;
        let mut frame = zstd::Encoder::new(file, LINEAR_LEVEL.into())?;
        frame.include_checksum(true)?;
        frame.set_pledged_src_size(Some(table.len() as u64 + payloads))?;
        frame.write_all(table)?;
        let newest = entries.iter().map(|entry| entry.seconds).max().unwrap_or(0);
        Ok(Self { frame, newest, count: entries.len() as u16 })
    }

    fn add(&mut self, _: Entry, payload: &[u8]) -> io::Result<()> {
        self.frame.write_all(payload)
    }

    fn finish(self) -> io::Result<()> {
        let mut file = self.frame.finish()?;
        let frame_len = u32::try_from(file.stream_position()? - linear::HEADER_LEN as u64)
            .map_err(|_| {
                io::Error::other("a Linear region holds at most 4 GiB; export to Anvil")
            })?;
        file.write_all(&linear::SIGNATURE)?;
        file.rewind()?;
        let header: [&[u8]; 7] = [
            &linear::SIGNATURE,
            &[1],
            &u64::from(self.newest).to_be_bytes(),
            &[LINEAR_LEVEL],
            &self.count.to_be_bytes(),
            &frame_len.to_be_bytes(),
            &[0; 8],
        ];
        file.write_all(&header.concat())
    }
}
