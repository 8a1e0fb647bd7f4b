//! Reads a `.swb` file: the index at once, and each chunk when it is asked for.

use std::fmt;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::header::{HEADER_LEN, Header, PEEK_LEN, RawHeader};
use super::record::{HEAD_LEN, Inflater, MAX_RECORD_LEN, PREFIX_LEN, Place};
use crate::Position;
use crate::interop::error::InteropError;
use crate::interop::files::open_regular;
use crate::steps::malformed::Malformed;
use crate::steps::{StepChunk, planar};

/// The fingerprint of a file's sources, from its first 20 bytes alone.
///
/// # Errors
/// If the file cannot be read, or is not a `.swb` of version 9. Either way there is no cache.
pub fn peek_fingerprint(path: impl AsRef<Path>) -> Result<u64, InteropError> {
    let path = path.as_ref();
    Ok(read_header(path, open_regular(path)?.0, PEEK_LEN)?.header().fingerprint)
}

trait Input: Read + Seek + Send + Sync {}
impl<T: Read + Seek + Send + Sync> Input for T {}

/// An open `.swb` file. It keeps 16 bytes for each chunk, and no chunk.
///
/// ```no_run
/// let mut file = regionstore::interop::swb::Reader::open("Data/Pathfinding/0.swb")?;
/// println!("map {} has {} chunks", file.header().map_id, file.positions().len());
/// if let Some(chunk) = file.chunk(1500 >> 4, 1620 >> 4)? {
///     println!("{:?}", chunk.query(1500, 1620, 10));
/// }
/// # Ok::<(), regionstore::interop::InteropError>(())
/// ```
pub struct Reader {
    path: PathBuf,
    input: BufReader<Box<dyn Input>>,
    /// Where the input stands, unless a read has failed.
    offset: Option<u64>,
    header: Header,
    /// Sorted by place.
    pub(super) index: Vec<Entry>,
    inflater: Inflater,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub place: Place,
    pub len: u32,
    pub offset: u64,
}

impl Entry {
    pub fn position(self) -> Position {
        [self.place[0].into(), 0, self.place[1].into()]
    }
}

impl Reader {
    /// Reads the header and the index. A chunk that is listed twice means its later record.
    ///
    /// # Errors
    /// [`InteropError::Io`], [`InteropError::UnknownFormat`], [`InteropError::Unsupported`] for a
    /// version other than 9, or [`InteropError::Damaged`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, InteropError> {
        let path = path.as_ref();
        Self::new(path, Box::new(open_regular(path)?.0))
    }

    /// As [`open`](Self::open), for a file in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, InteropError> {
        Self::new(Path::new("(memory)"), Box::new(Cursor::new(bytes.into())))
    }

    fn new(path: &Path, input: Box<dyn Input>) -> Result<Self, InteropError> {
        let mut input = BufReader::new(input);
        let raw = read_header(path, &mut input, HEADER_LEN)?;
        let index = read_index(path, &mut input, &raw)?;
        Ok(Self {
            path: path.into(),
            input,
            offset: None,
            header: raw.header(),
            index,
            inflater: Inflater::default(),
        })
    }

    /// The map id, the fingerprint and the time of the bake.
    pub fn header(&self) -> Header {
        self.header
    }

    /// The x and y of every chunk, sorted.
    pub fn positions(&self) -> impl ExactSizeIterator<Item = [i32; 2]> {
        self.index.iter().map(|entry| entry.place.map(i32::from))
    }

    /// Reads and expands a chunk, which takes a few microseconds. `None` if it is not listed.
    ///
    /// # Errors
    /// [`InteropError::Io`], or [`InteropError::Damaged`], after which other chunks can still be
    /// read. A body that is stored without compression has no checksum, so a changed height in it
    /// goes unnoticed.
    pub fn chunk(&mut self, chunk_x: i32, chunk_y: i32) -> Result<Option<StepChunk>, InteropError> {
        self.with_body(chunk_x, chunk_y, |body| planar::parse(&body[HEAD_LEN..]))
    }

    /// A chunk's body, decompressed but not parsed. It fails as [`chunk`](Self::chunk) does.
    pub fn body(&mut self, chunk_x: i32, chunk_y: i32) -> Result<Option<Vec<u8>>, InteropError> {
        self.with_body(chunk_x, chunk_y, |body| Ok(body.to_vec()))
    }

    /// Only a body that parses is whole.
    pub(super) fn checked_body(&mut self, x: i32, y: i32) -> Result<Option<Vec<u8>>, InteropError> {
        self.with_body(x, y, |body| planar::parse(&body[HEAD_LEN..]).map(|_| body.to_vec()))
    }

    fn with_body<T>(
        &mut self,
        x: i32,
        y: i32,
        read: impl FnOnce(&[u8]) -> Result<T, Malformed>,
    ) -> Result<Option<T>, InteropError> {
        let Ok(found) =
            self.index.binary_search_by_key(&[x, y], |entry| entry.place.map(i32::from))
        else {
            return Ok(None);
        };
        let (entry, mut record) = (self.index[found], Vec::new());
        self.read_record(entry, &mut record)?;
        let outcome = self.inflater.body(&record, entry.place).and_then(read);
        outcome.map(Some).map_err(|cause| self.damaged(entry, cause))
    }

    /// Appends a record to `out`.
    pub(super) fn read_record(
        &mut self,
        entry: Entry,
        out: &mut Vec<u8>,
    ) -> Result<(), InteropError> {
        if entry.len as usize > MAX_RECORD_LEN {
            return Err(self.damaged(entry, Malformed::Invalid("length")));
        }
        if self.offset.take() != Some(entry.offset) {
            self.input.seek(SeekFrom::Start(entry.offset)).map_err(InteropError::io(&self.path))?;
        }
        let start = out.len();
        out.resize(start + entry.len as usize, 0);
        self.input.read_exact(&mut out[start..]).map_err(InteropError::io(&self.path))?;
        self.offset = Some(entry.offset + u64::from(entry.len));
        Ok(())
    }

    pub(super) fn damaged(&self, entry: Entry, cause: Malformed) -> InteropError {
        InteropError::damaged(&self.path, Some(entry.position()), cause)
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("path", &self.path)
            .field("header", &self.header)
            .finish_non_exhaustive()
    }
}

fn read_header(path: &Path, input: impl Read, len: usize) -> Result<RawHeader, InteropError> {
    let mut start = Vec::with_capacity(len);
    input.take(len as u64).read_to_end(&mut start).map_err(InteropError::io(path))?;
    RawHeader::parse(path, &start, len)
}

fn read_index(
    path: &Path,
    input: &mut (impl Read + Seek),
    raw: &RawHeader,
) -> Result<Vec<Entry>, InteropError> {
    let damaged = |cause: String| Err(InteropError::damaged(path, None, cause));
    let (count, start) = (raw.count.get(), raw.index_offset.get());
    let file_len = input.seek(SeekFrom::End(0)).map_err(InteropError::io(path))?;
    if start == 0 {
        return damaged("the file has no index, as when its writer was interrupted".into());
    }
    if start.saturating_add(8 * u64::from(count)) > file_len {
        return damaged(format!(
            "the file is cut short: it has {file_len} bytes, and an index of {count} chunks at {start}"
        ));
    }
    input.seek(SeekFrom::Start(start)).map_err(InteropError::io(path))?;
    let (mut index, mut offset) = (Vec::new(), HEADER_LEN as u64);
    for _ in 0..count {
        let mut bytes = [0; 8];
        input.read_exact(&mut bytes).map_err(InteropError::io(path))?;
        let word = u64::from_le_bytes(bytes);
        let (place @ [x, y], len) = ([(word >> 16) as u16, word as u16], (word >> 32) as u32);
        if (len as usize) < PREFIX_LEN || offset + u64::from(len) > start {
            return damaged(format!(
                "the index gives chunk ({x}, 0, {y}) {len} bytes at {offset}, which cannot be"
            ));
        }
        index.push(Entry { place, len, offset });
        offset += u64::from(len);
    }
    if offset != start {
        return damaged(format!(
            "the index has the records end at {offset}, but begins at {start}"
        ));
    }
    index.sort_unstable_by_key(|entry| (entry.place, std::cmp::Reverse(entry.offset)));
    index.dedup_by_key(|entry| entry.place);
    Ok(index)
}
