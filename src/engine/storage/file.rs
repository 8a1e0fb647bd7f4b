//! An open file whose errors carry its path and whose writes are counted.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::disk::DiskFile;
use super::raw::Lender;
use super::{Bytes, Counters, Mapping, memory};
use crate::engine::error::{Error, Result};

pub(crate) struct File {
    path: PathBuf,
    content: Content,
    counters: Arc<Counters>,
}

/// Which files are mapped.
#[derive(Clone)]
pub(super) enum Mapped {
    All,
    None,
    /// Those on a drive that stays. The first file to be mapped answers for all of its database.
    OnFixedDrives(Arc<OnceLock<bool>>),
}

impl Mapped {
    pub(super) fn new(asked_for: Option<bool>) -> Self {
        match asked_for {
            Some(true) => Self::All,
            Some(false) => Self::None,
            None => Self::OnFixedDrives(Arc::default()),
        }
    }

    fn includes(&self, file: &dyn DiskFile) -> bool {
        match self {
            Self::All => true,
            Self::None => false,
            Self::OnFixedDrives(is_fixed) => *is_fixed.get_or_init(|| !file.may_vanish()),
        }
    }
}

enum Content {
    Whole {
        file: Box<dyn DiskFile>,
        mapped: Mapped,
        lender: Lender,
    },
    /// Part of a larger file.
    Range {
        file: Arc<File>,
        start: u64,
        len: u64,
    },
    Bytes(Bytes),
    /// A file whose unreadable blocks read as zeros.
    Forgiving(Box<File>),
    /// A file with some runs of bytes, keyed by offset, put right.
    Mended {
        file: Arc<File>,
        mends: Arc<BTreeMap<u64, Vec<u8>>>,
    },
}

impl File {
    pub(super) fn new(
        path: &Path,
        file: Box<dyn DiskFile>,
        mapped: Mapped,
        counters: Arc<Counters>,
    ) -> Self {
        Self {
            path: path.into(),
            content: Content::Whole { file, mapped, lender: Lender::default() },
            counters,
        }
    }

    #[cfg(any(feature = "bucket", fuzzing))]
    pub(crate) fn remote(path: &Path, file: Box<dyn DiskFile>) -> Self {
        Self::new(path, file, Mapped::None, Arc::default())
    }

    pub(crate) fn of_bytes(bytes: Bytes) -> Self {
        Self { path: "<bytes>".into(), content: Content::Bytes(bytes), counters: Arc::default() }
    }

    /// The part from `start` that is `len` long, or as much of it as the file has.
    pub(crate) fn range(self, start: u64, len: u64) -> Result<Self> {
        let whole = self.len()?;
        let (start, len) = (start.min(whole), len.min(whole.saturating_sub(start)));
        let path = self.path.clone();
        Ok(Self {
            path,
            content: Content::Range { file: Arc::new(self), start, len },
            counters: Arc::default(),
        })
    }

    pub(crate) fn forgiving(file: Self) -> Self {
        Self {
            path: file.path.clone(),
            content: Content::Forgiving(Box::new(file)),
            counters: Arc::default(),
        }
    }

    pub(crate) fn mended(file: Arc<Self>, mends: Arc<BTreeMap<u64, Vec<u8>>>) -> Self {
        Self {
            path: file.path.clone(),
            content: Content::Mended { file, mends },
            counters: Arc::default(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn len(&self) -> Result<u64> {
        match &self.content {
            Content::Whole { file, lender, .. } => {
                let len = lender.measure(|| file.len());
                len.map_err(|error| Error::io(&self.path, "read its length", error))
            }
            Content::Range { len, .. } => Ok(*len),
            Content::Bytes(bytes) => Ok(bytes.len() as u64),
            Content::Forgiving(file) => file.len(),
            Content::Mended { file, .. } => file.len(),
        }
    }

    /// `len` bytes from `offset`, or fewer if the file ends first.
    pub(crate) fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let mut buffer = vec![0; len];
        let read = self.read_at(offset, &mut buffer)?;
        buffer.truncate(read);
        Ok(buffer)
    }

    /// Fills `buffer` as far as the file goes, and says how far that is.
    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        match &self.content {
            Content::Whole { file, .. } => {
                file.read_at(offset, buffer).map_err(|error| Error::io(&self.path, "read", error))
            }
            Content::Range { file, start, len } => {
                let inside = len.saturating_sub(offset).min(buffer.len() as u64) as usize;
                file.read_at(start.saturating_add(offset), &mut buffer[..inside])
            }
            Content::Bytes(bytes) => Ok(memory::read_slice(bytes, offset, buffer)),
            Content::Forgiving(file) => file.read_at(offset, buffer).or_else(|_| {
                const SECTOR_LEN: usize = 512;
                let len = file.len()?.saturating_sub(offset).min(buffer.len() as u64) as usize;
                let (first, rest) = buffer[..len]
                    .split_at_mut(len.min(offset.wrapping_neg() as usize % SECTOR_LEN));
                let mut at = offset;
                for sector in std::iter::once(first).chain(rest.chunks_mut(SECTOR_LEN)) {
                    if file.read_at(at, sector).is_err() {
                        sector.fill(0);
                    }
                    at += sector.len() as u64;
                }
                Ok(len)
            }),
            Content::Mended { file, mends } => {
                let read = file.read_at(offset, buffer)?;
                let before_end = mends.range(..offset.saturating_add(read as u64)).rev();
                for (&start, mend) in
                    before_end.take_while(|(start, mend)| *start + mend.len() as u64 > offset)
                {
                    let target = &mut buffer[start.saturating_sub(offset) as usize..read];
                    memory::read_slice(mend, offset.saturating_sub(start), target);
                }
                Ok(read)
            }
        }
    }

    /// The whole file, if it is in memory as it is.
    pub(crate) fn bytes(&self) -> Option<&Bytes> {
        if let Content::Bytes(bytes) = &self.content { Some(bytes) } else { None }
    }

    /// Whether a mapping shows what is appended after it was made.
    pub(crate) fn can_map_ahead(&self) -> bool {
        matches!(&self.content, Content::Whole { file, .. } if file.can_map_ahead())
    }

    /// The bytes that its drive can still take, if that is known.
    pub(crate) fn free_room(&self) -> Option<u64> {
        if let Content::Whole { file, .. } = &self.content { file.free_room() } else { None }
    }

    /// A mapping of the first `capacity` bytes, unless plain reads are wanted or all there is.
    pub(crate) fn map(&self, capacity: u64) -> Option<Mapping> {
        self.map_from(0, capacity)
    }

    fn map_from(&self, offset: u64, capacity: u64) -> Option<Mapping> {
        match &self.content {
            Content::Whole { file, mapped, .. } if mapped.includes(&**file) => {
                file.map(offset, capacity.try_into().ok()?)
            }
            Content::Range { file, start, len } => {
                file.map_from(start + offset, capacity.min(*len))
            }
            _ => None,
        }
    }

    /// The bytes in `range` of one of this file's mappings. They can no longer be written to.
    pub(crate) fn lend(&self, mapping: &Mapping, range: Range<usize>) -> Option<Bytes> {
        self.lend_from(0, mapping, range)
    }

    fn lend_from(&self, offset: u64, mapping: &Mapping, range: Range<usize>) -> Option<Bytes> {
        match &self.content {
            Content::Whole { lender, .. } => lender.lend(mapping, offset, range),
            Content::Range { file, start, .. } => file.lend_from(start + offset, mapping, range),
            _ => None,
        }
    }

    pub(crate) fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset + bytes.len() as u64;
        self.counters.bytes_written.fetch_add(bytes.len() as u64, Relaxed);
        self.change("write", |file, lender| {
            lender.change(offset..end, || file.write_at(offset, bytes))
        })
    }

    /// Reads up to `len` bytes and, if `is_right` takes them, writes them back as they are.
    pub(crate) fn write_again(
        &self,
        offset: u64,
        len: usize,
        is_right: impl FnOnce(&[u8]) -> bool,
    ) -> Result<bool> {
        let bytes = self.read(offset, len)?;
        if !is_right(&bytes) {
            return Ok(false);
        }
        self.counters.bytes_written.fetch_add(bytes.len() as u64, Relaxed);
        self.change("write", |file, _| file.write_at(offset, &bytes)).map(|()| true)
    }

    pub(crate) fn start_writing(&self, offset: u64, len: usize) {
        if let Content::Whole { file, .. } = &self.content {
            file.start_writing(offset, len);
        }
    }

    pub(crate) fn set_len(&self, len: u64) -> Result<()> {
        self.change("set its length", |file, lender| lender.cut(len, || file.set_len(len)))
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.counters.syncs.fetch_add(1, Relaxed);
        self.change("sync", |file, _| file.sync())
    }

    fn change(
        &self,
        action: &str,
        change: impl FnOnce(&dyn DiskFile, &Lender) -> io::Result<()>,
    ) -> Result<()> {
        let result = match &self.content {
            Content::Whole { file, lender, .. } => change(&**file, lender),
            _ => Err(io::ErrorKind::ReadOnlyFilesystem.into()),
        };
        result.map_err(|error| Error::io(&self.path, action, error))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use parking_lot::Mutex;

    use super::*;

    /// A file of 100 bytes whose cut is slow: it says that it has begun, and waits to be let go.
    struct SlowCut {
        len: Mutex<u64>,
        has_begun: mpsc::Sender<()>,
        goes_on: Mutex<mpsc::Receiver<()>>,
    }

    impl DiskFile for SlowCut {
        fn len(&self) -> io::Result<u64> {
            Ok(*self.len.lock())
        }

        fn set_len(&self, len: u64) -> io::Result<()> {
            self.has_begun.send(()).unwrap();
            // Whoever rightly waits for the cut never lets it go.
            let _ = self.goes_on.lock().recv_timeout(Duration::from_millis(200));
            *self.len.lock() = len;
            Ok(())
        }

        fn read_at(&self, _: u64, _: &mut [u8]) -> io::Result<usize> {
            unreachable!()
        }

        fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
            unreachable!()
        }

        fn sync(&self) -> io::Result<()> {
            unreachable!()
        }
    }

    #[test]
    fn bytes_that_are_being_cut_off_are_not_lent() {
        let ((has_begun, begun), (go_on, goes_on)) = (mpsc::channel(), mpsc::channel());
        let slow = SlowCut { len: Mutex::new(100), has_begun, goes_on: Mutex::new(goes_on) };
        let file = File::new(Path::new("file"), Box::new(slow), Mapped::All, Arc::default());
        let mapping = Mapping::holding(&[0; 100]).unwrap();
        let lent = std::thread::scope(|scope| {
            scope.spawn(|| file.set_len(50).unwrap());
            begun.recv().unwrap();
            let lent = file.len().map(|_| file.lend(&mapping, 0..100));
            drop(go_on);
            lent
        });
        assert!(lent.unwrap().is_none());
        assert!(file.lend(&mapping, 0..50).is_some());
    }
}
