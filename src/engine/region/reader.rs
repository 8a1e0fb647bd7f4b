//! Checked reads of nodes and records, from a mapping where there is one.
//!
//! Nothing leaves this module unchecked, save where a name says so.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::checked::Checked;
use crate::engine::chunk::AlignedBuffer;
use crate::engine::codec::{self, Dictionary, MAX_DICTIONARY_LEN};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::header::{HEADER_LEN, Identity};
use crate::engine::format::node::{IndexEntry, Node, NodeRef};
use crate::engine::format::record::{
    Encoding, LOST, MAX_FIXED_LEN, Owner, Payload, RecordHeader, RecordRef,
};
use crate::engine::format::{FileId, Flaw, LayerId, checksum};
use crate::engine::storage::{self, Bytes, File, Lock, Mapping};

const OUTSIDE: Flaw = Flaw("a reference points outside the file");
/// A head this short is read sooner than it is mapped. Its next commit maps it.
const LONGEST_COPIED: u64 = 32 << 10;
const SMALLEST_MAPPING: u64 = 1 << 20;
/// A shorter file is read whole about as soon as in part.
const LEAST_NARROW_LEN: u64 = 256 << 10;

/// What all commits of an open file share.
struct Common {
    identity: Identity,
    path: PathBuf,
    /// Most files have one, which reads then share without writing to anything.
    first_dictionary: OnceLock<(RecordRef, Arc<Dictionary>)>,
    dictionaries: Mutex<Vec<(RecordRef, Arc<Dictionary>)>>,
    /// Keeps a head and the sealed regions that it lists from being deleted.
    _pin: Option<Lock>,
}

#[derive(Clone)]
struct Mapped {
    /// From the end of the header to the end of the commit.
    body: Bytes,
    checked: Checked,
    mapping: Option<Mapping>,
}

impl Mapped {
    fn copy(file: &File, body: Range<usize>) -> Option<Self> {
        let mut buffer = AlignedBuffer::with_room(body.len());
        let start = buffer.vec.len();
        buffer.vec.resize(start + body.len(), 0);
        let read = file.read_at(body.start as u64, &mut buffer.vec[start..]).ok()?;
        let checked = Checked::new(body.end);
        (read == body.len()).then(|| Self { body: buffer.into_bytes(), checked, mapping: None })
    }

    #[inline(always)]
    fn remembered_node(&self, at: NodeRef) -> Option<&[u8]> {
        let offset = usize::try_from(at.offset()).ok()?;
        let bytes = self.body.get(offset.wrapping_sub(HEADER_LEN as usize)..)?.get(..at.len())?;
        // Where to look in the node follows from its start. This makes one wait for memory of two.
        storage::prefetch(bytes);
        storage::prefetch(&bytes[bytes.len().saturating_sub(storage::PREFETCH_LEN)..]);
        self.checked.contains(offset).then_some(bytes)
    }
}

#[derive(Clone)]
pub(crate) struct Reader {
    mapped: Option<Mapped>,
    id: FileId,
    end: u64,
    /// For what is not mapped.
    file: Option<Arc<File>>,
    common: Arc<Common>,
}

/// A record that has passed its checksum.
pub(crate) struct Record<'a> {
    pub(crate) header: RecordHeader,
    pub(crate) offset: u64,
    bytes: Cow<'a, [u8]>,
}

impl Record<'_> {
    /// The id of the chunk's layer in this file. In an overlay it is `called` by another.
    #[inline]
    pub(crate) fn layer(&self, called: LayerId) -> LayerId {
        self.header.layer(&self.bytes).unwrap_or(called)
    }

    pub(super) fn owner(&self) -> Result<Owner, Flaw> {
        self.header.owner(&self.bytes)
    }

    #[inline]
    pub(crate) fn payload(&self) -> Payload<'_> {
        let header = &self.header;
        Payload {
            encoding: header.encoding,
            raw_len: header.raw_len,
            bytes: &self.bytes[header.payload_start..],
        }
    }
}

impl Reader {
    /// A reader that makes plain reads up to `end`.
    pub(crate) fn plain(
        file: Arc<File>,
        identity: Identity,
        end: u64,
        path: &Path,
        pin: Option<Lock>,
    ) -> Self {
        let common = Common {
            identity,
            path: path.into(),
            first_dictionary: OnceLock::new(),
            dictionaries: Mutex::default(),
            _pin: pin,
        };
        Self { mapped: None, id: identity.file, end, file: Some(file), common: Arc::new(common) }
    }

    /// A reader up to the `end` of a published commit, mapped if the file allows. A file that may
    /// grow gets room for it, except on Windows, which cannot map past the end.
    pub(crate) fn published(&self, end: u64, may_grow: bool) -> Self {
        let body = usize::try_from(end).ok().map(|end| HEADER_LEN as usize..end);
        let within = |mapped: &Mapped| {
            let body = self.file.as_ref()?.lend(mapped.mapping.as_ref()?, body.clone()?)?;
            Some(Mapped { body, checked: mapped.checked.clone(), mapping: mapped.mapping.clone() })
        };
        let afresh = || {
            let (file, body) = (self.file.as_ref()?, body.clone()?);
            if let Some(bytes) =
                file.bytes().and_then(|bytes| bytes.share(bytes.get(body.clone())?))
            {
                let checked = Checked::new(body.end);
                return Some(Mapped { body: bytes, checked, mapping: None });
            }
            let roomy = may_grow && file.can_map_ahead();
            if roomy && self.mapped.is_none() && end <= LONGEST_COPIED {
                return Mapped::copy(file, body);
            }
            let mapping = file.map(if roomy { (2 * end).max(SMALLEST_MAPPING) } else { end })?;
            if end >= LEAST_NARROW_LEN && self.mapped.is_none() {
                mapping.start_narrow();
            }
            let checked = Checked::new(mapping.capacity());
            Some(Mapped { body: file.lend(&mapping, body)?, checked, mapping: Some(mapping) })
        };
        let mapped = self.mapped.as_ref().and_then(within).or_else(afresh);
        Self { mapped, id: self.id, end, file: self.file.clone(), common: self.common.clone() }
    }

    /// A reader of the same commit that remembers no check. Without a descriptor there is no
    /// other than this one.
    pub(crate) fn afresh(&self) -> Self {
        let Some(file) = self.file.clone() else { return self.clone() };
        Self::plain(file, self.identity(), self.end, self.path(), None).published(self.end, false)
    }

    /// Reads through `mends`, which [`heal`](super::heal) has made for this file.
    pub(super) fn mended(&self, mends: &super::heal::Mends) -> Self {
        let Some(file) = self.file.clone() else { return self.clone() };
        let file = Arc::new(File::mended(file, mends.clone()));
        Self::plain(file, self.identity(), self.end, self.path(), None)
    }

    /// Reaches on to `end` by plain reads, which leave no trace of bytes that may be taken back.
    pub(super) fn with_unpublished(&self, end: u64) -> Self {
        Self { end, ..self.clone() }
    }

    /// The same without a copy in memory, which would not show that the file has rotted since.
    pub(super) fn without_copy(&self) -> Self {
        let may_be_copied = self.file.as_ref().is_some_and(|file| file.bytes().is_none());
        let mapped = self.mapped.clone().filter(|it| it.mapping.is_some() || !may_be_copied);
        Self { mapped, ..self.clone() }
    }

    /// Gives up the descriptor if the mapping makes it needless.
    pub(crate) fn without_descriptor(self) -> Self {
        Self { file: self.file.filter(|_| self.mapped.is_none()), ..self }
    }

    #[inline]
    pub(crate) fn id(&self) -> FileId {
        self.id
    }

    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    /// Copies of one file may have gone different ways, so only this says that offsets agree.
    pub(crate) fn is_same_opening(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.common, &other.common)
    }

    pub(crate) fn identity(&self) -> Identity {
        self.common.identity
    }

    pub(crate) fn path(&self) -> &Path {
        &self.common.path
    }

    pub(crate) fn file(&self) -> Option<&Arc<File>> {
        self.file.as_ref()
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        self.mapped.is_some()
    }

    #[cold]
    pub(crate) fn damaged(&self, flaw: Flaw, offset: u64) -> Error {
        Error::at(ErrorKind::Damaged, self.path(), format!("{} (at byte {offset})", flaw.0))
    }

    /// The mapped bytes from `offset` to the end of the commit.
    #[inline(always)]
    fn mapped_from(&self, offset: u64) -> Option<&[u8]> {
        self.mapped.as_ref()?.body.get(usize::try_from(offset.wrapping_sub(HEADER_LEN)).ok()?..)
    }

    #[inline(always)]
    pub(crate) fn unchecked_bytes(&self, offset: u64, len: usize) -> Result<Cow<'_, [u8]>> {
        match self.mapped_from(offset).and_then(|rest| rest.get(..len)) {
            Some(bytes) => {
                self.will_read(offset, len);
                Ok(Cow::Borrowed(bytes))
            }
            None => self.read_plain(offset, len).map(Cow::Owned),
        }
    }

    #[inline(never)]
    fn read_plain(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let inside = offset >= HEADER_LEN && offset.saturating_add(len as u64) <= self.end;
        let bytes =
            self.file.as_ref().filter(|_| inside).map(|file| file.read(offset, len)).transpose()?;
        bytes.filter(|bytes| bytes.len() == len).ok_or_else(|| self.damaged(OUTSIDE, offset))
    }

    /// Passes the bytes from `start` to `end` to `take`, in pieces of whole blocks.
    pub(crate) fn unchecked_pieces(
        &self,
        start: u64,
        end: u64,
        mut take: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        const PIECE_LEN: u64 = 256 << 10;
        (start..end).step_by(PIECE_LEN as usize).try_for_each(|offset| {
            take(offset, &self.unchecked_bytes(offset, (end - offset).min(PIECE_LEN) as usize)?)
        })
    }

    /// A node's bytes. One in the mapping is checked on first use, any other on every use.
    #[inline(never)]
    pub(crate) fn node(&self, at: NodeRef) -> Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.mapped.as_ref().and_then(|mapped| mapped.remembered_node(at)) {
            return Ok(Cow::Borrowed(bytes));
        }
        let bytes = self.unchecked_bytes(at.offset(), at.len())?;
        if !checksum::matches(at.checksum(), checksum::placed(&bytes, self.id, at.offset())) {
            return Err(self.damaged(Flaw("an index node fails its checksum"), at.offset()));
        }
        Node::parse(&bytes)
            .and_then(Node::validate)
            .map_err(|flaw| self.damaged(flaw, at.offset()))?;
        if let (Cow::Borrowed(_), Some(mapped)) = (&bytes, &self.mapped) {
            mapped.checked.insert(at.offset() as usize);
        }
        Ok(bytes)
    }

    /// What the tree at `root` has under `key`.
    #[inline(never)]
    pub(crate) fn find(&self, root: NodeRef, key: &[u8]) -> Result<Option<IndexEntry>> {
        storage::with_popcount(
            #[inline(always)]
            || self.descend(root, key),
        )
    }

    /// Only the leaf's prefix is compared: a key that strays from a branch's prefix strays from
    /// that of every leaf below.
    #[inline(always)]
    fn descend(&self, root: NodeRef, key: &[u8]) -> Result<Option<IndexEntry>> {
        let (mut at, mut least_depth) = (root, 0);
        let mut unremembered;
        loop {
            let bytes = match self.mapped.as_ref().and_then(|mapped| mapped.remembered_node(at)) {
                Some(bytes) => bytes,
                None => {
                    unremembered = self.node(at)?;
                    &unremembered
                }
            };
            let damaged = move |flaw: Flaw| self.damaged(flaw, at.offset());
            let node = Node::parse(bytes).map_err(damaged)?;
            if node.depth() < least_depth {
                return Err(damaged(Flaw("the index has a cycle")));
            }
            match key.get(node.depth()) {
                _ if node.is_list() => {
                    return node
                        .place_in_list(key)
                        .map(|place| node.entry(place))
                        .transpose()
                        .map_err(damaged);
                }
                Some(&digit) if node.is_leaf() && node.is_last_before(key) => {
                    return node.has(digit).then(|| node.entry(digit)).transpose().map_err(damaged);
                }
                Some(&digit) if !node.is_leaf() && node.has(digit) => {
                    (least_depth, at) = (node.depth() + 1, *node.child(digit).map_err(damaged)?);
                }
                _ => return Ok(None),
            }
        }
    }

    /// Has the system start reading the bytes in `range`, if they are mapped.
    pub(crate) fn fetch(&self, range: Range<u64>) {
        if let Some(mapping) = self.mapping() {
            mapping.fetch(range.start.min(self.end) as usize..range.end.min(self.end) as usize);
        }
    }

    /// For bytes that start in the mapping.
    #[inline(always)]
    fn will_read(&self, offset: u64, len: usize) {
        if let Some(mapping) = self.mapping() {
            mapping.will_read(offset as usize, len);
        }
    }

    #[inline(always)]
    fn mapping(&self) -> Option<&Mapping> {
        self.mapped.as_ref()?.mapping.as_ref()
    }

    /// A record's header, good for estimates only.
    pub(crate) fn unchecked_header(&self, offset: u64) -> Result<RecordHeader> {
        let len = self.end.saturating_sub(offset).min(MAX_FIXED_LEN as u64);
        RecordHeader::parse(&self.unchecked_bytes(offset, len as usize)?)
            .map_err(|flaw| self.damaged(flaw, offset))
    }

    #[inline(never)]
    fn read_record(&self, offset: u64) -> Result<(RecordHeader, Vec<u8>)> {
        // Most records are short, and then one read gets all of it.
        const FIRST_READ_LEN: u64 = 2048;
        let len = self.end.saturating_sub(offset).min(FIRST_READ_LEN);
        let mut bytes = self.read_plain(offset, len as usize)?;
        let header = RecordHeader::parse(&bytes).map_err(|flaw| self.damaged(flaw, offset))?;
        if header.len > bytes.len() {
            bytes = self.read_plain(offset, header.len)?;
        }
        bytes.truncate(header.len);
        Ok((header, bytes))
    }

    #[inline(always)]
    pub(crate) fn record(&self, at: RecordRef) -> Result<Record<'_>> {
        let (header, bytes) = match self.mapped_from(at.offset).filter(|rest| !rest.is_empty()) {
            Some(rest) => {
                let header =
                    RecordHeader::parse(rest).map_err(|flaw| self.damaged(flaw, at.offset))?;
                self.will_read(at.offset, header.len);
                (
                    header,
                    Cow::Borrowed(
                        rest.get(..header.len).ok_or_else(|| self.damaged(OUTSIDE, at.offset))?,
                    ),
                )
            }
            None if at == RecordRef::NOWHERE => return Err(self.damaged(LOST, 0)),
            None => {
                self.read_record(at.offset).map(|(header, bytes)| (header, Cow::Owned(bytes)))?
            }
        };
        header.check(&bytes, self.id, at).map_err(|flaw| self.damaged(flaw, at.offset))?;
        // Only now, or rot could pass for a later release's work.
        if let Encoding::ByMethod(method) = header.encoding
            && !codec::knows(method)
        {
            return Err(self.unknown_method(method));
        }
        Ok(Record { header, offset: at.offset, bytes })
    }

    #[cold]
    fn unknown_method(&self, method: u8) -> Error {
        Error::at(ErrorKind::Newer, self.path(), format!("a record is stored by method {method}"))
    }

    /// What `parse` makes of a record that is never compressed.
    pub(crate) fn parsed<T>(
        &self,
        at: RecordRef,
        parse: impl FnOnce(&[u8]) -> Result<T, Flaw>,
    ) -> Result<T> {
        parse(self.record(at)?.payload().bytes).map_err(|flaw| self.damaged(flaw, at.offset))
    }

    /// A raw record's payload where it lies in the mapping. `None` for any other, and for damage,
    /// which [`record`](Self::record) reports.
    #[inline(always)]
    pub(crate) fn raw_in_place(&self, at: RecordRef) -> Option<&[u8]> {
        let rest = self.mapped_from(at.offset)?;
        storage::prefetch(rest);
        let header =
            RecordHeader::parse(rest).ok().filter(|header| header.encoding == Encoding::Raw)?;
        let bytes = rest.get(..header.len)?;
        self.will_read(at.offset, header.len);
        header.check(bytes, self.id, at).ok()?;
        bytes.get(header.payload_start..)
    }

    /// A handle on bytes of the mapping; `None` for any others.
    #[inline(always)]
    pub(crate) fn share(&self, bytes: &[u8]) -> Option<Bytes> {
        self.mapped.as_ref()?.body.share(bytes)
    }

    pub(super) fn dictionary(&self, at: RecordRef) -> Result<Cow<'_, Arc<Dictionary>>> {
        match self.common.first_dictionary.get() {
            Some((first, dictionary)) if *first == at => Ok(Cow::Borrowed(dictionary)),
            _ => self.load_dictionary(at).map(Cow::Owned),
        }
    }

    fn load_dictionary(&self, at: RecordRef) -> Result<Arc<Dictionary>> {
        let mut known = self.common.dictionaries.lock();
        if let Some((_, dictionary)) = known.iter().find(|known| known.0 == at) {
            return Ok(dictionary.clone());
        }

        let record = self.record(at)?;
        let bytes = record.payload().bytes;
        if bytes.len() > MAX_DICTIONARY_LEN {
            return Err(self.damaged(Flaw("a dictionary is too long"), at.offset));
        }
        let bytes = self.share(bytes).unwrap_or_else(|| Bytes::new(bytes.to_vec()));
        let dictionary = Arc::new(Dictionary::new(bytes));
        known.push((at, dictionary.clone()));
        self.common.first_dictionary.get_or_init(|| (at, dictionary.clone()));
        Ok(dictionary)
    }
}
