//! One bucket as this process has it, and reading its objects.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::cache::{Blocks, DiskCache, Loaded, PlainFile, Stretch};
use super::envelope;
use super::link::Link;
use super::protection::Keys;
use super::store::Action;
use crate::engine::codec::Undecoded;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::Flaw;
use crate::engine::format::bucket::page::{Page, PageRef};
use crate::engine::format::bucket::root::{self, Root, Run};
use crate::engine::format::bucket::{BLOCK_LEN, MAX_OBJECT_LEN, Object, Piece};

/// Bytes of blocks that stay in memory, and as many while a whole world is read.
const MEMORY: u64 = 64 << 20;
const BULK_MEMORY: u64 = 256 << 20;
const PAGES: NonZero<usize> = NonZero::new(512).unwrap();
/// A branch of the longest names fits.
const MAX_PAGE_LEN: usize = 4 << 20;

/// Bytes of an object.
pub(super) type Part = (Object, Range<u64>);
/// All that a page's checks depend on is in its reference, so that is kept with it.
type Pages = LruCache<(Object, u64), (PageRef, Arc<Page>)>;

pub(crate) struct Host {
    pub(crate) link: Arc<Link>,
    pub(super) blocks: Blocks,
    pages: Mutex<Pages>,
    memory: u64,
}

impl Host {
    pub(crate) fn new(link: &Arc<Link>, keys: Keys, disk: Option<DiskCache>) -> Arc<Self> {
        Self::with(link, Blocks::new(link, keys, disk.map(Arc::new), MEMORY, None), MEMORY)
    }

    fn with(link: &Arc<Link>, blocks: Blocks, memory: u64) -> Arc<Self> {
        let pages = Mutex::new(LruCache::new(PAGES));
        Arc::new(Self { link: link.clone(), blocks, pages, memory })
    }

    /// One that has nothing cached and leaves the disk's cache alone, for reading everything.
    pub(super) fn for_bulk(&self) -> Arc<Self> {
        self.for_bulk_with(self.keys().clone())
    }

    /// The same, for the bucket as it is before it is encrypted.
    pub(super) fn without_password(&self) -> Arc<Self> {
        self.for_bulk_with(Keys::default())
    }

    fn for_bulk_with(&self, keys: Keys) -> Arc<Self> {
        Self::with(&self.link, Blocks::new(&self.link, keys, None, BULK_MEMORY, None), BULK_MEMORY)
    }

    pub(super) fn for_plain(&self, file: PlainFile) -> Arc<Self> {
        let blocks =
            Blocks::new(&self.link, Keys::default(), self.blocks.disk(), MEMORY, Some(file));
        Self::with(&self.link, blocks, MEMORY)
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.blocks.keys
    }

    pub(super) fn path_of(&self, object: &Object) -> PathBuf {
        self.link.path(&self.keys().protection().name(object))
    }

    pub(super) fn is_bulk(&self) -> bool {
        self.memory == BULK_MEMORY
    }

    /// Bytes that may be fetched ahead and still be there when they are read.
    pub(super) fn room(&self) -> u64 {
        self.memory / 2
    }
}

/// Reads for the sake of one root.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) host: Arc<Host>,
    bucket: u64,
    number: u64,
    published: Arc<[Run]>,
}

fn blocks_of<'a>(parts: impl IntoIterator<Item = &'a Part>) -> BTreeSet<(Object, u64)> {
    let stretch = |(object, range): &Part| Stretch {
        object: *object,
        blocks: range.start / BLOCK_LEN..range.end.div_ceil(BLOCK_LEN),
    };
    parts
        .into_iter()
        .filter(|part| !part.1.is_empty())
        .flat_map(|part| stretch(part).ids())
        .collect()
}

/// Where the bytes in `range` of a file lie, as far as its `pieces` have them without a gap.
pub(super) fn parts_of(pieces: &[Piece], range: Range<u64>) -> Vec<Part> {
    let (mut at, mut parts) = (range.start, Vec::new());
    for piece in &pieces[pieces.partition_point(|piece| piece.end() <= at)..] {
        if piece.start > at || at >= range.end {
            break;
        }
        let end = range.end.min(piece.end());
        parts.push((piece.object, at - piece.start..end - piece.start));
        at = end;
    }
    parts
}

pub(super) fn part_of(page: &PageRef) -> Part {
    (page.object, page.offset..page.offset + page.len)
}

impl Source {
    pub(super) fn new(host: &Arc<Host>, root: Option<&Root>) -> Self {
        let (bucket, number) = root.map_or((0, 0), |root| (root.bucket, root.number));
        let published = root.map_or(&[][..], |root| &root.runs).into();
        Self { host: host.clone(), bucket, number, published }
    }

    /// Gets all of `parts` into memory in one round trip. Damage is left to the read that meets it.
    pub(super) fn fetch(&self, parts: &[Part]) -> Result<()> {
        let loaded = self.host.blocks.load(blocks_of(parts), false);
        let mut errors = loaded.into_values().filter_map(Result::err);
        errors.find(|error| error.kind() == ErrorKind::Unavailable).map_or(Ok(()), Err)
    }

    /// The bytes of `parts`. What else is fetched `along` with them takes no round trip of its own.
    pub(super) fn read(&self, parts: &[Part], along: &[Part]) -> Result<Vec<u8>> {
        let loaded = self.host.blocks.load(blocks_of(parts.iter().chain(along)), true);
        let mut out = Vec::new();
        parts.iter().try_for_each(|part| self.append(&loaded, part, &mut out)).map(|()| out)
    }

    fn append(&self, loaded: &Loaded, part: &Part, out: &mut Vec<u8>) -> Result<()> {
        for id in blocks_of([part]) {
            let (bytes, start) = (loaded[&id].clone(), id.1 * BLOCK_LEN);
            let bytes = bytes.map_err(|error| self.explain(error))?;
            let end = bytes.len().min((part.1.end - start) as usize);
            out.extend_from_slice(&bytes[part.1.start.saturating_sub(start) as usize..end]);
        }
        Ok(())
    }

    /// Whether no collector can have deleted what this root lists.
    fn is_kept_by(&self, now: &Root) -> bool {
        // The oldest commit may be kept only as it was after a merge.
        let is_oldest = now.kept_from == self.number && now.runs.ends_with(&self.published);
        now.bucket == self.bucket && (now.kept_from < self.number || is_oldest)
    }

    /// An object is missing because this root is too old, or else by damage.
    fn explain(&self, error: Error) -> Error {
        let (ErrorKind::NotFound, Some(path)) = (error.kind(), error.path()) else { return error };
        let now = self.host.fetch_root(&Action::GetPastCaches);
        match now.map(|now| now.filter(|now| self.is_kept_by(&now.root))) {
            Ok(Some(now)) if now.is_cached => Error::at(
                ErrorKind::Unavailable,
                &self.host.link.path(root::NAME),
                "a cache in front of the store serves this from an earlier time, and an object \
                 that it lists is gone; purge it, and have the cache leave this name alone",
            ),
            Ok(Some(_)) => Error::at(ErrorKind::Damaged, path, error.cause()),
            Ok(None) => self.host.link.error(
                ErrorKind::Expired,
                "the bucket no longer keeps this commit; refresh, follow or open it again",
            ),
            Err(error) => error,
        }
    }

    pub(super) fn damaged(&self, object: &Object, flaw: Flaw) -> Error {
        Error::at(ErrorKind::Damaged, &self.host.path_of(object), flaw.0)
    }

    fn undecoded(&self, object: &Object, why: Undecoded) -> Error {
        why.error(&self.host.path_of(object), |flaw| self.damaged(object, flaw))
    }

    /// An object that is one envelope.
    pub(super) fn unwrap(&self, object: Object) -> Result<Vec<u8>> {
        let stored = self.read(&[(object, 0..object.len)], &[])?;
        envelope::unwrap(&stored, MAX_OBJECT_LEN as usize)
            .map_err(|why| self.undecoded(&object, why))
    }

    pub(super) fn page_at_hand(&self, at: &PageRef) -> Option<Arc<Page>> {
        let pages = &mut self.host.pages.lock();
        pages
            .get(&(at.object, at.offset))
            .filter(|known| known.0 == *at)
            .map(|known| known.1.clone())
    }

    pub(super) fn page(&self, at: &PageRef) -> Result<Arc<Page>> {
        if let Some(page) = self.page_at_hand(at) {
            return Ok(page);
        }
        let page = envelope::unwrap(&self.read(&[part_of(at)], &[])?, MAX_PAGE_LEN)
            .and_then(|bytes| Ok(Page::parse(at, &bytes)?))
            .map_err(|why| self.undecoded(&at.object, why))?;
        let page = Arc::new(page);
        self.host.pages.lock().put((at.object, at.offset), (at.clone(), page.clone()));
        Ok(page)
    }
}
