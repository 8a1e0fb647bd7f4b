//! A patch: how a chunk differs from its *base*, an earlier and whole record of the same file.
//!
//! After the base's place come steps. Each gives some bytes, then copies some from the base.

use super::Flaw;
use super::record::RecordRef;
use super::wire::{self, Fields};

/// What a patch says of its base fits in this many bytes.
pub(crate) const MAX_BASE_LEN: usize = 14;
const MALFORMED: Flaw = Flaw("a patch is malformed");

/// The record that a patch builds on. No other will do, whatever lies there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Base {
    pub(crate) offset: u64,
    pub(crate) checksum: u32,
}

impl Base {
    pub(crate) fn record(self) -> RecordRef {
        RecordRef { offset: self.offset, tag: self.checksum as u16 }
    }

    /// From the start of a patch.
    pub(crate) fn parse(fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        Ok(Self { offset: fields.count()?, checksum: u32::from_le_bytes(fields.array()?) })
    }

    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        wire::put_varint(out, self.offset);
        out.extend_from_slice(&self.checksum.to_le_bytes());
    }
}

/// The longest chunk that a patch may make of a base, so that a few bytes cannot stand for gigabytes.
pub(crate) fn longest_result(base_len: usize) -> usize {
    base_len.saturating_mul(2)
}

/// A copy's *shift* is how much later its bytes lie in the base than in the chunk. `turn` is how
/// that differs from the shift of the copy before.
pub(crate) fn put_step(out: &mut Vec<u8>, given: &[u8], copied: usize, turn: i32) {
    wire::put_bytes(out, given);
    wire::put_varint(out, (copied as u64) << 1 | u64::from(turn != 0));
    if turn != 0 {
        wire::put_signed(out, turn);
    }
}

/// A patch's steps, between a base and a chunk of these lengths.
#[derive(Clone, Copy)]
pub(crate) struct Steps<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) base_len: usize,
    pub(crate) len: usize,
}

impl Steps<'_> {
    /// Gives `step` where each starts in the chunk, its own bytes, and what it copies.
    #[inline(always)]
    fn each(self, mut step: impl FnMut(usize, &[u8], std::ops::Range<usize>)) -> Result<(), Flaw> {
        if self.len > longest_result(self.base_len) {
            return Err(MALFORMED);
        }
        let (mut fields, mut at, mut shift) = (Fields(self.bytes), 0, 0i32);
        while !fields.0.is_empty() {
            let (given, copy) = (fields.bytes()?, fields.at_most(2 * self.len + 1)?);
            if copy & 1 == 1 {
                shift = shift.checked_add(fields.signed()?).ok_or(MALFORMED)?;
            }
            let (to, copied) = (at + given.len(), copy >> 1);
            // A step that copies nothing has no place in the base.
            let from = if copied == 0 { Some(0) } else { to.checked_add_signed(shift as isize) };
            let from =
                from.filter(|from| from + copied <= self.base_len && to + copied <= self.len);
            let from = from.ok_or(MALFORMED)?;
            step(at, given, from..from + copied);
            at = to + copied;
        }
        if at == self.len { Ok(()) } else { Err(MALFORMED) }
    }

    pub(crate) fn check(self) -> Result<(), Flaw> {
        self.each(|_, _, _| {})
    }

    /// Appends the chunk to `out`.
    pub(crate) fn apply(self, base: &[u8], out: &mut Vec<u8>) -> Result<(), Flaw> {
        Self { base_len: base.len(), ..self }.each(|_, given, copied| {
            out.extend_from_slice(given);
            out.extend_from_slice(&base[copied]);
        })
    }

    /// Whether the chunk is its base with some bytes overwritten.
    pub(crate) fn only_overwrite(self) -> bool {
        let mut stays = true;
        self.len == self.base_len
            && self
                .each(|at, given, copied| {
                    stays &= copied.is_empty() || copied.start == at + given.len()
                })
                .is_ok()
            && stays
    }

    /// Turns the base into the chunk where it lies, if the steps [`only_overwrite`](Self::only_overwrite).
    pub(crate) fn overwrite(self, base: &mut [u8]) -> Result<(), Flaw> {
        Self { len: base.len(), ..self }
            .each(|at, given, _| base[at..at + given.len()].copy_from_slice(given))
    }
}
