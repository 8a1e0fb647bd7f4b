//! Writes a `.swb` file under another name, and renames it once it is whole.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};
use zerocopy::IntoBytes;

use super::header::{HEADER_LEN, Header, RawHeader};
use super::record::{self, Deflater, Place};
use crate::Position;
use crate::interop::error::InteropError;
use crate::interop::format::Format;
use crate::steps::{StepChunk, planar};

/// A `.swb` file in the making. Nothing at its path changes until [`finish`](Self::finish).
///
/// ```
/// use regionstore::interop::swb::{Header, Reader, Writer};
/// use regionstore::steps::{Cell, StepChunk};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("0.swb");
/// let mut file = Writer::create(&path, Header::new(0, 0xF00D))?;
/// file.add(3, 4, &StepChunk::from_fn(|_, _| Cell::default()))?;
/// file.finish()?;
/// assert!(Reader::open(&path)?.positions().eq([[3, 4]]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    path: PathBuf,
    header: Header,
    // Declared before `draft`, so that the file is closed before it is removed.
    output: BufWriter<File>,
    draft: TempPath,
    len: u64,
    index: Vec<u8>,
    places: HashSet<Place>,
    deflater: Deflater,
    /// Set while a record is written in part.
    torn: bool,
}

impl Writer {
    /// Starts a file beside `path`, which is removed if the writer is dropped.
    ///
    /// # Errors
    /// [`InteropError::Io`].
    pub fn create(path: impl AsRef<Path>, header: Header) -> Result<Self, InteropError> {
        let path = path.as_ref();
        // Opened by us, so that it gets the usual permissions and not a temporary file's.
        let (file, draft) = tempfile::Builder::new()
            .prefix(".regionstore-swb-")
            .make_in(path.with_file_name(""), |draft| File::create_new(draft))
            .map(NamedTempFile::into_parts)
            .map_err(InteropError::io(path))?;
        let mut output = BufWriter::with_capacity(1 << 16, file);
        output
            .write_all(RawHeader::new(header, 0, 0).as_bytes())
            .map_err(InteropError::io(path))?;
        Ok(Self {
            path: path.into(),
            header,
            output,
            draft,
            len: HEADER_LEN as u64,
            index: Vec::new(),
            places: HashSet::new(),
            deflater: Deflater::new(),
            torn: false,
        })
    }

    /// Compresses and writes a chunk.
    ///
    /// # Errors
    /// [`InteropError::CannotHold`] if x or y is outside `0..=65535`, if the position is taken, or
    /// if the strata are too many for offsets of 16 bits; the writer can go on. After
    /// [`InteropError::Io`] it cannot.
    pub fn add(
        &mut self,
        chunk_x: i32,
        chunk_y: i32,
        chunk: &StepChunk,
    ) -> Result<(), InteropError> {
        self.add_with(None, [chunk_x, 0, chunk_y], |body| {
            planar::write(chunk, body).ok_or(TOO_MANY_STRATA.into())
        })
    }

    /// `layout` appends the body from its kind byte on, or says why it cannot.
    pub(super) fn add_with(
        &mut self,
        layer: Option<&str>,
        position: Position,
        layout: impl FnOnce(&mut Vec<u8>) -> Result<(), String>,
    ) -> Result<(), InteropError> {
        let refused = |cause: &str| InteropError::CannotHold {
            format: Format::Swb,
            layer: layer.map(String::from),
            position,
            cause: cause.into(),
        };
        let (Ok(x), 0, Ok(y)) =
            (u16::try_from(position[0]), position[1], u16::try_from(position[2]))
        else {
            return Err(refused("its positions go from (0, 0, 0) to (65535, 0, 65535)"));
        };
        if self.places.contains(&[x, y]) {
            return Err(refused("it was written already"));
        }
        if self.places.len() == u32::MAX as usize {
            return Err(refused("the count of chunks is full"));
        }
        let mut body = record::head([x, y]).to_vec();
        layout(&mut body).map_err(|cause| refused(&cause))?;

        self.check_whole()?;
        let record = self.deflater.record(&body);
        self.torn = true;
        self.output.write_all(record).map_err(InteropError::io(&self.path))?;
        self.torn = false;
        self.len += record.len() as u64;
        self.index.extend(
            (u64::from(y) | u64::from(x) << 16 | (record.len() as u64) << 32).to_le_bytes(),
        );
        self.places.insert([x, y]);
        Ok(())
    }

    /// Writes the index, syncs, and puts the file at its path, in place of any that is there.
    ///
    /// # Errors
    /// [`InteropError::Io`]. The path is then as it was.
    pub fn finish(self) -> Result<(), InteropError> {
        self.check_whole()?;
        let Self { path, header, mut output, draft, len, index, places, .. } = self;
        let publish = move || {
            output.write_all(&index)?;
            output.rewind()?;
            output.write_all(RawHeader::new(header, places.len() as u32, len).as_bytes())?;
            crate::engine::sync_file(&output.into_inner()?)
        };
        publish().map_err(InteropError::io(&path))?;
        draft.persist(&path).map_err(|failed| InteropError::io(&path)(failed.error))
    }

    fn check_whole(&self) -> Result<(), InteropError> {
        if self.torn {
            Err(InteropError::io(&self.path)(io::Error::other("an earlier write failed")))
        } else {
            Ok(())
        }
    }
}

pub(super) const TOO_MANY_STRATA: &str = "its strata are too many for offsets of 16 bits";

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("path", &self.path)
            .field("header", &self.header)
            .finish_non_exhaustive()
    }
}
