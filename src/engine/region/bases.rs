//! The decoded bytes of the bases that a writer has lately built on. Any other is decoded again.

use lru::LruCache;

use super::reader::Record;
use super::staging::Target;
use crate::engine::codec;
use crate::engine::format::record::RecordRef;

const MAX_BYTES: usize = 32 << 20;
/// Of that, what may wait for its record to be written.
const MAX_EXPECTED_BYTES: usize = 2 << 20;
const MAX_SPARE_BYTES: usize = 1 << 20;
const MAX_KEPT_BYTES: usize = MAX_BYTES - MAX_EXPECTED_BYTES - MAX_SPARE_BYTES;
/// What keeping one takes besides its bytes.
const OVERHEAD: usize = 128;
/// Once the room is full, one base in this many pushes out others. Were it each, a game that goes
/// round a few more chunks than fit would never find one.
const ADMIT_EVERY: u32 = 8;

pub(super) struct Kept {
    pub(super) bytes: Vec<u8>,
    /// What its patches have cost so far.
    pub(super) spent: usize,
}

impl Kept {
    fn cost(&self) -> usize {
        self.bytes.capacity() + OVERHEAD
    }
}

/// It must be dropped when appended bytes are taken back, since their offsets are used again.
pub(super) struct Bases {
    kept: LruCache<RecordRef, Kept>,
    kept_bytes: usize,
    turned_away: u32,
    expected: Vec<(Target, Kept)>,
    expected_bytes: usize,
    /// The memory of the last one that went.
    spare: Vec<u8>,
}

impl Default for Bases {
    fn default() -> Self {
        Self {
            kept: LruCache::unbounded(),
            kept_bytes: 0,
            turned_away: 0,
            expected: Vec::new(),
            expected_bytes: 0,
            spare: Vec::new(),
        }
    }
}

impl Bases {
    /// `None` if it cannot be decoded.
    pub(super) fn take(&mut self, base: &Record<'_>) -> Option<Kept> {
        if let Some(kept) = self.kept.pop(&base.as_base().record()) {
            self.kept_bytes -= kept.cost();
            return Some(kept);
        }
        let mut kept = self.empty(base.header.raw_len);
        codec::decode(base.payload(), None, &mut kept.bytes).ok().map(|()| kept)
    }

    fn empty(&mut self, len: usize) -> Kept {
        let fits = (len..=len + len / 4).contains(&self.spare.capacity());
        Kept { bytes: if fits { std::mem::take(&mut self.spare) } else { Vec::new() }, spent: 0 }
    }

    pub(super) fn keep(&mut self, at: RecordRef, kept: Kept) {
        if self.kept_bytes + kept.cost() > MAX_KEPT_BYTES {
            self.turned_away = (self.turned_away + 1) % ADMIT_EVERY;
            if self.turned_away != 0 || kept.cost() > MAX_KEPT_BYTES {
                return self.recycle(kept);
            }
        }
        self.kept_bytes += kept.cost();
        self.kept_bytes -= self.kept.put(at, kept).map_or(0, |replaced| replaced.cost());
        while self.kept_bytes > MAX_KEPT_BYTES
            && let Some((_, oldest)) = self.kept.pop_lru()
        {
            self.kept_bytes -= oldest.cost();
            self.recycle(oldest);
        }
    }

    pub(super) fn recycle(&mut self, kept: Kept) {
        if kept.cost() <= MAX_SPARE_BYTES {
            self.spare = kept.bytes;
            self.spare.clear();
        }
    }

    /// For a chunk that has been staged whole. Copying it now is quicker than decoding it later.
    pub(super) fn expect(&mut self, target: Target, chunk: &[u8]) {
        if self.expected_bytes + chunk.len() <= MAX_EXPECTED_BYTES {
            let mut kept = self.empty(chunk.len());
            kept.bytes.extend_from_slice(chunk);
            self.expected_bytes += kept.cost();
            self.expected.push((target, kept));
        }
    }

    /// For when all that was staged has been written.
    pub(super) fn settle(&mut self, record_of: impl Fn(Target) -> Option<RecordRef>) {
        self.expected_bytes = 0;
        for (target, kept) in std::mem::take(&mut self.expected) {
            if let Some(at) = record_of(target) {
                self.keep(at, kept);
            }
        }
    }
}
