//! How a bucket's bytes lie in the store: in the clear, or [encrypted](super::encryption).
//!
//! Everything above this deals in the same objects either way. The invariant: whoever has a password
//! is never handed [`Clear`], so nothing that a store replies can make it send or trust clear bytes.

use std::ops::Range;
use std::sync::Arc;

#[cfg(feature = "bucket")]
use super::encryption::Keyring;
use super::link::Link;
use super::roots;
use super::store::Request;
use crate::engine::error::{ErrorKind, Result};
use crate::engine::format::bucket::encrypted::KeySlot;
use crate::engine::format::bucket::name::{self, Listed};
use crate::engine::format::bucket::root::{self, Root};
use crate::engine::format::bucket::{BLOCK_LEN, CHECKSUM_LEN, Object};
use crate::engine::format::{Flaw, checksum, wire};

/// What a stored block turns out to be.
pub(crate) enum Opened {
    Sound(Vec<u8>),
    /// It fails its checksum. Its records have their own, so some may still be of use.
    Unsound(Vec<u8>),
    /// Nobody who has the key has written this here.
    Changed,
    /// It is a sound block of another object.
    Swapped,
}

impl Opened {
    /// Its bytes, unless none of them may be used.
    pub(super) fn bytes(self) -> Result<Vec<u8>, Flaw> {
        match self {
            Self::Sound(bytes) | Self::Unsound(bytes) => Ok(bytes),
            Self::Changed => Err(Flaw("a block of this object was changed after it was encrypted")),
            Self::Swapped => Err(Flaw("this object was swapped for another one of the bucket")),
        }
    }
}

pub(crate) trait Protection: Send + Sync {
    fn name(&self, object: &Object) -> String;
    /// What it adds to each block.
    fn trailer_len(&self) -> u64;
    /// The blocks from `first` on, which hold `content`, as they are stored.
    fn store(&self, object: &Object, first: u64, content: &[u8]) -> Result<Vec<u8>>;
    fn open(&self, object: &Object, block: u64, stored: &[u8]) -> Opened;
    fn store_root(&self, root: &Root) -> Result<Vec<u8>>;

    /// Where these blocks lie as stored.
    fn stored(&self, object: &Object, blocks: &Range<u64>) -> Range<u64> {
        let start = |block: u64| (block * BLOCK_LEN).min(object.len) + block * self.trailer_len();
        start(blocks.start)..start(blocks.end)
    }
}

/// Each block is followed by its checksum.
struct Clear;

fn block_checksum(object: &Object, block: u64, bytes: &[u8]) -> u64 {
    checksum::hash(bytes) ^ object.id ^ block
}

impl Protection for Clear {
    fn name(&self, object: &Object) -> String {
        name::clear(object.epoch, object.id)
    }

    fn trailer_len(&self) -> u64 {
        CHECKSUM_LEN
    }

    fn store(&self, object: &Object, first: u64, content: &[u8]) -> Result<Vec<u8>> {
        let blocks = content.chunks(BLOCK_LEN as usize);
        let mut out = Vec::with_capacity(content.len() + blocks.len() * CHECKSUM_LEN as usize);
        for (block, bytes) in (first..).zip(blocks) {
            out.extend_from_slice(bytes);
            wire::put_u64(&mut out, block_checksum(object, block, bytes));
        }
        Ok(out)
    }

    fn open(&self, object: &Object, block: u64, stored: &[u8]) -> Opened {
        let Some((bytes, sum)) = stored.split_last_chunk() else {
            return Opened::Unsound(stored.into());
        };
        match checksum::matches(u64::from_le_bytes(*sum), block_checksum(object, block, bytes)) {
            true => Opened::Sound(bytes.into()),
            false => Opened::Unsound(bytes.into()),
        }
    }

    fn store_root(&self, root: &Root) -> Result<Vec<u8>> {
        Ok(roots::encode(root))
    }
}

/// The protection of a world that has no root yet.
pub(super) struct Drawn {
    pub(super) protection: Arc<dyn Protection>,
    /// Stores its key, so that an upload which is cut off can be taken up again.
    pub(super) key_note: Option<Request>,
}

/// What a process has to get at a bucket's bytes: by default, nothing.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    #[cfg(feature = "bucket")]
    pub(super) ring: Option<Arc<Keyring>>,
}

impl Keys {
    pub(crate) fn has_password(&self) -> bool {
        #[cfg(feature = "bucket")]
        if self.ring.is_some() {
            return true;
        }
        false
    }

    /// That of the last root that was read.
    pub(super) fn protection(&self) -> Arc<dyn Protection> {
        #[cfg(feature = "bucket")]
        if let Some(ring) = &self.ring {
            return ring.current();
        }
        Arc::new(Clear)
    }

    /// `listed` is what earlier tries have left in the store.
    #[cfg_attr(not(feature = "bucket"), expect(unused_variables))]
    pub(super) fn draw(&self, link: &Link, epoch: u64, listed: &[Listed]) -> Result<Drawn> {
        #[cfg(feature = "bucket")]
        if let Some(ring) = &self.ring {
            return ring.draw(link, epoch, listed);
        }
        Ok(Drawn { protection: Arc::new(Clear), key_note: None })
    }

    pub(super) fn open_root(
        &self,
        link: &Link,
        stored: &[u8],
    ) -> Result<(Root, Arc<dyn Protection>)> {
        let path = link.path(root::NAME);
        let refuse = |cause| Err(link.error(ErrorKind::Password, cause));
        let Some(parts) = KeySlot::parse(stored).map_err(|why| roots::unreadable(&path, why))?
        else {
            let root = roots::parse(&path, stored)?;
            return match self.has_password() {
                false => Ok((root, Arc::new(Clear))),
                true => refuse(
                    "a password was given, but this bucket is not encrypted. If it once was, \
                     someone has replaced it; if not, encrypt it or leave the password out",
                ),
            };
        };
        #[cfg(feature = "bucket")]
        if let Some(ring) = &self.ring {
            let (bytes, protection) = ring.open_root(link, parts)?;
            return Ok((roots::parse(&path, &bytes)?, protection));
        }
        drop(parts);
        refuse("this bucket is encrypted; give its password")
    }
}
