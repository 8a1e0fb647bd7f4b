//! Payloads on their way to the file: repeats are found first, and the rest is compressed in bulk.
//!
//! A hash only finds a candidate. The bytes are compared before a record is shared.

use std::ops::Range;

use lru::LruCache;

use super::append::Appender;
use super::reader::Reader;
use crate::codec::{self, Dictionary, Encoder};
use crate::error::Result;
use crate::format::catalog::LayerSpec;
use crate::format::record::{Encoding, Owner, Payload, RecordRef};
use crate::format::{LayerId, checksum};
use crate::parallel::Threads;

/// Bytes gathered before they are compressed together.
const BATCH_LEN: usize = 2 << 20;
const BATCH_PAYLOADS: usize = 8 << 10;
/// Less than this is compressed sooner than a thread starts.
const PARALLEL_LEN: usize = 128 << 10;
/// Payloads that can be found again, the most recently used.
const MAX_KNOWN: usize = 64 << 10;
/// Payloads that did repeat are kept as they came, so that the next repeat needs no decoding.
const REPEATED_SLOTS: usize = 256;
const MAX_REPEATED_LEN: usize = 32 << 10;

/// A record, or the promise of one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Written(RecordRef),
    /// The nth payload staged since [`Staging::forget_numbers`].
    Numbered(usize),
}

struct Staged {
    owner: Owner,
    hash: (LayerId, u64),
    bytes: Range<usize>,
    encoding: Encoding,
    raw_len: usize,
    compress: bool,
    aligned: bool,
}

pub(super) struct Staging {
    encoder: Encoder,
    /// The encoder's dictionary, for comparing with what it wrote.
    dictionary: Option<Dictionary>,
    threads: Threads,
    staged: Vec<Staged>,
    bytes: Vec<u8>,
    written: Vec<RecordRef>,
    known: LruCache<(LayerId, u64), Target>,
    repeated: Vec<Option<(RecordRef, Vec<u8>)>>,
}

impl Staging {
    pub(super) fn new(encoder: Encoder, threads: Threads) -> Self {
        let (staged, bytes, written) = (Vec::new(), Vec::new(), Vec::new());
        let (known, repeated) = (LruCache::unbounded(), Vec::new());
        Self { encoder, dictionary: None, threads, staged, bytes, written, known, repeated }
    }

    /// Nothing may be staged.
    pub(super) fn set_encoder(&mut self, encoder: Encoder, dictionary: Option<Dictionary>) {
        (self.encoder, self.dictionary) = (encoder, dictionary);
    }

    /// Takes a payload that is raw, or, with `verbatim`, in the form that it is to keep. Says
    /// whether it shares an earlier one's record.
    pub(super) fn add(
        &mut self,
        (out, published): (&mut Appender, &Reader),
        (layer, owner): (&LayerSpec, impl FnOnce() -> Owner),
        payload: Payload<'_>,
        verbatim: bool,
    ) -> Result<(Target, bool)> {
        let hash = (layer.id, checksum::hash(payload.bytes));
        if let Some(&target) = self.known.get(&hash)
            && self.holds(out, published, target, payload, hash.1)?
        {
            return Ok((target, true));
        }
        let target = Target::Numbered(self.written.len() + self.staged.len());
        let start = self.bytes.len();
        self.bytes.extend_from_slice(payload.bytes);
        self.staged.push(Staged {
            owner: owner(),
            hash,
            bytes: start..self.bytes.len(),
            encoding: payload.encoding,
            raw_len: payload.raw_len,
            compress: layer.compressed && !verbatim,
            aligned: !layer.compressed,
        });
        self.known.put(hash, target);
        if self.known.len() > MAX_KNOWN {
            self.known.pop_lru();
        }
        if self.bytes.len() >= BATCH_LEN || self.staged.len() >= BATCH_PAYLOADS {
            self.write(out)?;
        }
        Ok((target, false))
    }

    fn holds(
        &mut self,
        out: &mut Appender,
        published: &Reader,
        target: Target,
        payload: Payload<'_>,
        hash: u64,
    ) -> Result<bool> {
        let at = match self.resolve(target) {
            Ok(at) => at,
            Err(staged) => return Ok(staged == payload),
        };
        self.repeated.resize(REPEATED_SLOTS, None);
        let slot = &mut self.repeated[hash as usize % REPEATED_SLOTS];
        let remembered =
            slot.as_ref().filter(|slot| slot.0 == at && payload.encoding == Encoding::Raw);
        if let Some((_, raw)) = remembered {
            // One that has been on disk for a while may have rotted.
            return Ok(raw == payload.bytes
                && (at.offset >= published.end() || published.record(at).is_ok()));
        }
        if at.offset >= out.tail.end {
            out.flush()?;
        }
        let reader = published.with_unpublished(out.tail.end);
        let Ok(record) = reader.record(at) else { return Ok(false) };
        if record.payload() == payload {
            return Ok(true);
        }
        let dictionary = self
            .dictionary
            .as_ref()
            .filter(|_| record.header.encoding == Encoding::ZstdWithDictionary);
        let mut raw = Vec::new();
        let same = payload.encoding == Encoding::Raw
            && codec::decode(record.payload(), dictionary, &mut raw).is_ok()
            && raw == payload.bytes;
        if same && raw.len() <= MAX_REPEATED_LEN {
            *slot = Some((at, raw));
        }
        Ok(same)
    }

    /// The record, or the payload while it is still here.
    pub(super) fn resolve(&self, target: Target) -> Result<RecordRef, Payload<'_>> {
        match target {
            Target::Written(at) => Ok(at),
            Target::Numbered(number) => match self.written.get(number) {
                Some(&at) => Ok(at),
                None => Err(self.staged[number - self.written.len()].payload(&self.bytes)),
            },
        }
    }

    /// Compresses and appends all that is staged, in the order that it came.
    pub(super) fn write(&mut self, out: &mut Appender) -> Result<()> {
        let threads = self.threads.only_if(self.bytes.len() >= PARALLEL_LEN);
        let frames = threads.map(&self.staged, |staged| {
            staged
                .compress
                .then(|| self.encoder.compress(staged.payload(&self.bytes).bytes))
                .flatten()
        });
        for (staged, frame) in self.staged.iter().zip(&frames) {
            let mut payload = staged.payload(&self.bytes);
            if let Some(frame) = frame {
                (payload.encoding, payload.bytes) = (self.encoder.encoding(), frame);
            }
            let at = out.record(&staged.owner, payload, staged.aligned)?;
            self.written.push(at);
            if let Some(known) = self.known.peek_mut(&staged.hash) {
                *known = Target::Written(at);
            }
        }
        self.clear_staged();
        Ok(())
    }

    /// For when no [`Target::Numbered`] is left.
    pub(super) fn forget_numbers(&mut self) {
        self.written.clear();
    }

    /// For when appended bytes are taken back, and their offsets will be used again.
    pub(super) fn abandon(&mut self) {
        self.clear_staged();
        self.forget_numbers();
        self.known.clear();
        self.repeated.clear();
    }

    fn clear_staged(&mut self) {
        self.staged.clear();
        self.bytes.clear();
        self.bytes.shrink_to(2 * BATCH_LEN);
    }
}

impl Staged {
    fn payload<'a>(&self, bytes: &'a [u8]) -> Payload<'a> {
        Payload {
            encoding: self.encoding,
            raw_len: self.raw_len,
            bytes: &bytes[self.bytes.clone()],
        }
    }
}
