//! The buffered end of a file that is being written, and the hash of what is not yet synced.

use std::sync::Arc;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::node::NodeRef;
use crate::engine::format::patch::Base;
use crate::engine::format::record::{self, Owner, Payload, RecordRef};
use crate::engine::format::{BLOCK_LEN, FileId, checksum};
use crate::engine::hash::Xxh3Default;
use crate::engine::storage::File;
use crate::limits::MAX_FILE_LEN;

const BUFFER_LEN: usize = 1 << 20;
/// Opening hashes no more than this. A longer tail is synced before its slot is written.
pub(super) const MAX_TAIL_LEN: u64 = 2 << 20;

/// How far the file has been written, and the hash of the part since the last sync.
#[derive(Clone)]
pub(super) struct Tail {
    pub(super) start: u64,
    pub(super) end: u64,
    hasher: Xxh3Default,
}

impl Tail {
    pub(super) fn empty(end: u64) -> Self {
        Self { start: end, end, hasher: Xxh3Default::new() }
    }

    /// `None` once it is too long to be worth checking.
    pub(super) fn hash(&self) -> Option<u64> {
        (self.end - self.start <= MAX_TAIL_LEN).then(|| self.hasher.digest())
    }

    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.end += bytes.len() as u64;
        if self.end - self.start <= MAX_TAIL_LEN {
            self.hasher.update(bytes);
        }
    }
}

pub(super) struct Appender {
    pub(super) file: Arc<File>,
    pub(super) tail: Tail,
    /// The file may have bytes up to here, from a failed write too.
    pub(super) touched: u64,
    id: FileId,
    buffer: Vec<u8>,
}

impl Appender {
    pub(super) fn new(file: Arc<File>, id: FileId, end: u64) -> Self {
        Self { file, tail: Tail::empty(end), touched: end, id, buffer: Vec::new() }
    }

    pub(super) fn position(&self) -> u64 {
        self.tail.end + self.buffer.len() as u64
    }

    pub(super) fn record(
        &mut self,
        owner: &Owner,
        payload: Payload<'_>,
        aligned: bool,
    ) -> Result<RecordRef> {
        let at =
            record::encode(&mut self.buffer, (self.id, self.tail.end), owner, payload, aligned);
        self.flush_if_full().map(|()| at)
    }

    /// A record for patches to build on.
    pub(super) fn base(&mut self, owner: &Owner, payload: Payload<'_>) -> Result<Base> {
        let start = self.buffer.len();
        let at = record::encode(&mut self.buffer, (self.id, self.tail.end), owner, payload, false);
        let checksum = checksum::placed(&self.buffer[start + 4..], self.id, at.offset);
        self.flush_if_full().map(|()| Base { offset: at.offset, checksum })
    }

    pub(super) fn node(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<NodeRef> {
        let (start, offset) = (self.buffer.len(), self.position());
        encode(&mut self.buffer);
        let bytes = &self.buffer[start..];
        let at = NodeRef::new(offset, bytes.len(), checksum::placed(bytes, self.id, offset));
        self.flush_if_full().map(|()| at)
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(bytes);
        self.flush_if_full()
    }

    pub(super) fn pad_to_block(&mut self) {
        let padding = self.position().wrapping_neg() % BLOCK_LEN;
        self.buffer.resize(self.buffer.len() + padding as usize, 0);
    }

    fn flush_if_full(&mut self) -> Result<()> {
        let (start, len) = (self.tail.end, self.buffer.len());
        if len >= BUFFER_LEN {
            self.flush()?;
            // The disk works while the rest is compressed.
            self.file.start_writing(start, len);
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        if self.position() > MAX_FILE_LEN {
            let cause =
                format!("the file would pass the limit of {MAX_FILE_LEN} bytes; compact it");
            return Err(Error::at(ErrorKind::OverLimit, self.file.path(), cause));
        }
        self.touched = self.touched.max(self.position());
        self.file.write_at(self.tail.end, &self.buffer)?;
        self.tail.add(&self.buffer);
        self.buffer.clear();
        self.buffer.shrink_to(2 * BUFFER_LEN);
        Ok(())
    }

    /// Forgets all after `tail`, and gives the space back.
    pub(super) fn rewind(&mut self, tail: &Tail) {
        let wrote = self.position() > tail.end;
        self.buffer.clear();
        self.tail = tail.clone();
        if wrote {
            self.trim();
        }
    }

    /// Cuts off what lies past the end. No commit reaches it, so a failure only wastes space.
    pub(super) fn trim(&mut self) {
        if self.touched > self.tail.end {
            match self.file.set_len(self.tail.end) {
                Ok(()) => self.touched = self.tail.end,
                Err(error) => log::debug!("{error}"),
            }
        }
    }
}
