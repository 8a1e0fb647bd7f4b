//! Reading a chunk that is stored as a patch, and copying it to another file as one.
//!
//! A base is always a whole record that needs no dictionary, so a read takes two records and
//! nothing else.

use std::collections::HashMap;

use super::append::Appender;
use super::reader::{Reader, Record};
use crate::engine::codec::{self, Undecoded};
use crate::engine::error::Result;
use crate::engine::format::patch::{Base, MAX_BASE_LEN, Steps};
use crate::engine::format::record::{Encoding, Owner, Payload, RecordRef};
use crate::engine::format::wire::Fields;
use crate::engine::format::{FileId, Flaw};

/// Bases that a new file remembers having copied. One that it has forgotten is copied again.
const MAX_COPIED: usize = 64 << 10;

/// A patch and its base, both checked.
pub(crate) struct Patched<'a> {
    pub(super) base: Record<'a>,
    pub(super) steps: Steps<'a>,
}

impl Record<'_> {
    pub(crate) fn is_patch(&self) -> bool {
        self.header.encoding == Encoding::PATCH
    }

    pub(super) fn can_be_base(&self) -> bool {
        matches!(self.header.encoding, Encoding::Raw | Encoding::Zstd)
    }

    pub(super) fn as_base(&self) -> Base {
        Base { offset: self.offset, checksum: self.header.checksum() }
    }
}

impl Reader {
    /// For a record that [is a patch](Record::is_patch).
    pub(crate) fn patched<'a>(&'a self, patch: &'a Record<'_>) -> Result<Patched<'a>> {
        let mut fields = Fields(patch.payload().bytes);
        let named = Base::parse(&mut fields).map_err(|flaw| self.damaged(flaw, patch.offset))?;
        let base = self.record(named.record())?;
        if base.as_base() != named || !base.can_be_base() {
            return Err(self.damaged(Flaw("a patch does not fit its base"), patch.offset));
        }
        let (base_len, len) = (base.header.raw_len, patch.header.raw_len);
        Ok(Patched { base, steps: Steps { bytes: fields.0, base_len, len } })
    }

    /// Appends the chunk to `out`.
    pub(super) fn decode_patch(&self, patch: &Record<'_>, out: &mut Vec<u8>) -> Result<()> {
        let decoded = self.patched(patch)?.decode(out);
        decoded.map_err(|why| why.error(self.path(), |flaw| self.damaged(flaw, patch.offset)))
    }

    /// The base of the record `at`, if that is a patch. Nothing is checked.
    pub(crate) fn unchecked_base(&self, at: RecordRef) -> Result<Option<RecordRef>> {
        let header = self.unchecked_header(at.offset)?;
        if header.encoding != Encoding::PATCH {
            return Ok(None);
        }
        let len = header.len.min(header.payload_start + MAX_BASE_LEN);
        let start = self.unchecked_bytes(at.offset, len)?;
        Ok(Base::parse(&mut Fields(&start[header.payload_start..])).ok().map(Base::record))
    }

    /// The length of that base, or 0. It is good for estimates only.
    pub(crate) fn base_len(&self, at: RecordRef) -> u64 {
        let header = || self.unchecked_header(self.unchecked_base(at).ok()??.offset).ok();
        header().map_or(0, |header| header.len as u64)
    }
}

impl Patched<'_> {
    /// It never needs more room in `out` than the chunk does.
    fn decode(&self, out: &mut Vec<u8>) -> Result<(), Undecoded> {
        let start = out.len();
        let decoded = if self.steps.only_overwrite() {
            codec::decode(self.base.payload(), None, out)?;
            self.steps.overwrite(&mut out[start..])
        } else {
            let mut base = Vec::new();
            codec::decode(self.base.payload(), None, &mut base)?;
            self.steps.check()?;
            out.try_reserve_exact(self.steps.len).map_err(|_| Undecoded::OutOfMemory)?;
            self.steps.apply(&base, out)
        };
        Ok(decoded.inspect_err(|_| out.truncate(start))?)
    }
}

/// Where a new file has put the bases of the patches that it has taken over.
#[derive(Default)]
pub(super) struct CopiedBases(HashMap<(FileId, u64), Base>);

impl CopiedBases {
    /// Appends a patch of the file `from`, after its base unless that is there already.
    pub(super) fn copy(
        &mut self,
        out: &mut Appender,
        (from, patched): (FileId, &Patched<'_>),
        owner: &Owner,
    ) -> Result<RecordRef> {
        if self.0.len() >= MAX_COPIED {
            self.0.clear();
        }
        let base = match self.0.get(&(from, patched.base.offset)) {
            Some(&base) => base,
            None => {
                // Repair may take it for the chunk's last version, so it keeps its own schema.
                let own = patched.base.owner();
                let base = out.base(own.as_ref().unwrap_or(owner), patched.base.payload())?;
                self.0.insert((from, patched.base.offset), base);
                base
            }
        };
        let mut bytes = Vec::with_capacity(MAX_BASE_LEN + patched.steps.bytes.len());
        base.encode(&mut bytes);
        bytes.extend_from_slice(patched.steps.bytes);
        out.record(owner, Payload::patch(&bytes, patched.steps.len), false)
    }
}
