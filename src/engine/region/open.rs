//! Finds a file's newest whole commit. The cost does not depend on the file's size.

use std::fmt;
use std::sync::Arc;

use super::Region;
use super::append::{MAX_TAIL_LEN, Tail};
use super::reader::Reader;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::header::{HEADER_USED, Identity, NoIdentity, Role, Slot};
use crate::engine::format::{Version, checksum};
use crate::engine::storage::{File, Lock};

/// Why opening could not take the newest commit on trust.
///
/// After a crash or power cut either is to be expected, and no durable commit has been lost. At
/// any other time the disk has lost data, and perhaps the last commits with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Recovery {
    /// The newest commit was not whole, so the last synced one is in use.
    TornCommit,
    /// One of the two slots was unreadable, so the other's commit is in use.
    UnreadableSlot,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TornCommit => "the newest commit is not whole; using the last synced one",
            Self::UnreadableSlot => "one of the header's slots is unreadable; using the other",
        })
    }
}

/// What the header says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) identity: Identity,
    pub(crate) slot: Slot,
    pub(crate) index: usize,
    /// The highest in either slot.
    pub(crate) sequence: u64,
    /// Whether `slot` is known to be synced, along with the file's name.
    pub(crate) clean: bool,
    /// Whether `slot` was chosen because its tail has the right hash.
    pub(crate) by_tail: bool,
    pub(crate) recovery: Option<Recovery>,
}

/// A head or single file, just opened.
pub(crate) struct Opened {
    pub(crate) file: Arc<File>,
    pub(crate) header: Header,
    pub(crate) region: Arc<Region>,
}

impl Opened {
    pub(crate) fn new(file: File, pin: Option<Lock>) -> Result<Self> {
        Self::of_shared(Arc::new(file), pin)
    }

    pub(crate) fn of_shared(file: Arc<File>, pin: Option<Lock>) -> Result<Self> {
        let header = Header::read(&file)?;
        Ok(Self { region: Arc::new(header.region(file.clone(), pin)?), file, header })
    }

    /// For a file that this process has just written, synced and named.
    pub(crate) fn just_synced(mut self) -> Self {
        self.header.clean = true;
        self
    }
}

pub(crate) fn identity(file: &File, header: &[u8]) -> Result<Identity> {
    Identity::parse(header).map_err(|why| {
        let (kind, cause) = match why {
            NoIdentity::NotOurs => (ErrorKind::NotOurs, "this is not a region file".into()),
            NoIdentity::Damaged => {
                (ErrorKind::Damaged, "both copies of the header are unreadable".into())
            }
            NoIdentity::Newer(found) => (
                ErrorKind::Newer,
                format!(
                    "it has format {found}, and this release reads {}",
                    Version::CURRENT as u16
                ),
            ),
        };
        Error::at(kind, file.path(), cause)
    })
}

impl Header {
    pub(crate) fn read(file: &Arc<File>) -> Result<Self> {
        let damaged = |cause: &str| Error::at(ErrorKind::Damaged, file.path(), cause);
        let (identity, slots) = read_slots(file)?;
        // Taken after the slots: a live writer appends before it writes one.
        let len = file.len()?;
        let (index, recovery) = match slots {
            [None, None] => return Err(damaged("both slots of the header are unreadable")),
            [Some(_), None] => (0, Some(Recovery::UnreadableSlot)),
            [None, Some(_)] => (1, Some(Recovery::UnreadableSlot)),
            // The original is the one known to be synced.
            [Some(first), Some(second)] if first.sequence == second.sequence => {
                (usize::from(first.closed), None)
            }
            [Some(first), Some(second)] => {
                let (newest, slot) =
                    if first.sequence > second.sequence { (0, first) } else { (1, second) };
                // With synced bytes missing it is damage, not a torn write.
                if len < slot.tail_start || is_whole(&read_tail(file, &slot)?, &slot) {
                    (newest, None)
                } else {
                    (1 - newest, Some(Recovery::TornCommit))
                }
            }
        };
        let Some(slot) = slots[index].filter(|slot| slot.commit.end <= len) else {
            return Err(damaged(&format!("the file is cut short, at {len} bytes")));
        };
        let clean =
            slots[1 - index].is_some_and(|other| other.closed && other.sequence == slot.sequence);
        let sequence = slots.iter().flatten().map(|slot| slot.sequence).max().unwrap_or(0);
        let by_tail =
            recovery.is_none() && slots[1 - index].is_some_and(|other| other.sequence < sequence);
        Ok(Self { identity, slot, index, sequence, clean, by_tail, recovery })
    }

    /// The file as of this header's commit.
    pub(crate) fn region(&self, file: Arc<File>, pin: Option<Lock>) -> Result<Region> {
        let (end, sealed) =
            (self.slot.commit.end, matches!(self.identity.role, Role::Sealed { .. }));
        let reader = Reader::plain(file.clone(), self.identity, end, file.path(), pin)
            .published(end, !sealed);
        Ok(Region { covered: self.slot.covered, ..Region::at(reader, self.slot.commit)? })
    }
}

fn read_slots(file: &File) -> Result<(Identity, [Option<Slot>; 2])> {
    let mut header = [0; HEADER_USED];
    let mut tries_left = 3;
    loop {
        let len = file.read_at(0, &mut header)?;
        let identity = identity(file, &header[..len])?;
        let slots = [0, 1].map(|index| Slot::parse(&header[..len], index, identity.file));
        tries_left -= 1;
        if tries_left == 0 || slots.iter().all(Option::is_some) {
            return Ok((identity, slots));
        }
        // A live writer may have been halfway through writing it.
        std::thread::yield_now();
    }
}

/// The bytes that were not yet synced when `slot` was written, as far as they are there.
fn read_tail(file: &File, slot: &Slot) -> Result<Vec<u8>> {
    file.read(slot.tail_start, tail_len(slot))
}

pub(super) fn tail_len(slot: &Slot) -> usize {
    (slot.commit.end - slot.tail_start).min(MAX_TAIL_LEN) as usize
}

pub(super) fn is_whole(bytes: &[u8], slot: &Slot) -> bool {
    let mut tail = Tail::empty(slot.tail_start);
    tail.add(bytes);
    tail.end == slot.commit.end && checksum::matches(Some(slot.tail_hash), tail.hash())
}
