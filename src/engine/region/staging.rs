//! Payloads on their way to the file: repeats are found first, and the rest is compressed in bulk.
//!
//! A hash only finds a candidate. The bytes are compared before a record is shared.

use std::ops::Range;
use std::sync::Arc;

use lru::LruCache;

use super::append::Appender;
use super::reader::Reader;
use crate::engine::codec::{self, Dictionary, Encoder};
use crate::engine::error::Result;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::record::{Encoding, Owner, Payload, RecordRef};
use crate::engine::format::{LayerId, checksum};
use crate::engine::parallel::{Started, Threads};
use crate::engine::storage;

/// Bytes gathered before they are compressed together.
const BATCH_LEN: usize = 2 << 20;
const BATCH_PAYLOADS: usize = 8 << 10;
/// Less than this is compressed sooner than another thread can help.
const PARALLEL_LEN: usize = 128 << 10;
/// Payloads that can be found again, the most recently used.
const MAX_KNOWN: usize = 64 << 10;
/// Payloads that did repeat are kept as they came, so that the next repeat needs no decoding.
const REPEATED_SLOTS: usize = 256;
const MAX_REPEATED_LEN: usize = 32 << 10;

/// Asks for all of a short chunk at once. If it is not in the processor's cache, that takes a
/// quarter off hashing or comparing it.
pub(super) fn prefetch(chunk: &[u8]) {
    const MOST: usize = 32 << 10;
    chunk[..chunk.len().min(MOST)].chunks(storage::PREFETCH_LEN).for_each(storage::prefetch);
}

/// A record, or the promise of one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Written(RecordRef),
    /// The nth payload staged since [`Staging::forget_numbers`].
    Numbered(usize),
}

/// A payload that can be found again.
#[derive(Clone, Copy)]
struct Known {
    target: Target,
    is_shared: bool,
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

#[derive(Default)]
struct Batch {
    staged: Vec<Staged>,
    bytes: Vec<u8>,
}

/// For each of a batch's payloads its frame, unless it is best stored as it is.
type Frame = Option<(Encoding, Vec<u8>)>;

pub(super) struct Staging {
    encoder: Arc<Encoder>,
    /// The encoder's dictionary, for comparing with what it wrote.
    dictionary: Option<Dictionary>,
    threads: Threads,
    written: Vec<RecordRef>,
    /// Other threads are at this batch while the caller fills the next.
    compressing: Option<(Arc<Batch>, Started<Frame>)>,
    filling: Batch,
    known: LruCache<(LayerId, u64), Known>,
    repeated: Vec<Option<(RecordRef, Vec<u8>)>>,
}

impl Staging {
    pub(super) fn new(encoder: Encoder, threads: Threads) -> Self {
        Self {
            encoder: Arc::new(encoder),
            dictionary: None,
            threads,
            written: Vec::new(),
            compressing: None,
            filling: Batch::default(),
            known: LruCache::unbounded(),
            repeated: Vec::new(),
        }
    }

    /// Nothing may be staged.
    pub(super) fn set_encoder(&mut self, encoder: Encoder, dictionary: Option<Dictionary>) {
        (self.encoder, self.dictionary) = (Arc::new(encoder), dictionary);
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
        if let Some(&Known { target, .. }) = self.known.get(&hash)
            && self.holds(out, published, target, payload, hash.1)?
        {
            self.known.put(hash, Known { target, is_shared: true });
            return Ok((target, true));
        }
        let target =
            Target::Numbered(self.written.len() + self.sent().len() + self.filling.staged.len());
        let Batch { staged, bytes } = &mut self.filling;
        let start = bytes.len();
        bytes.extend_from_slice(payload.bytes);
        staged.push(Staged {
            owner: owner(),
            hash,
            bytes: start..bytes.len(),
            encoding: payload.encoding,
            raw_len: payload.raw_len,
            compress: layer.compressed && !verbatim,
            aligned: !layer.compressed,
        });
        self.known.put(hash, Known { target, is_shared: false });
        if self.known.len() > MAX_KNOWN {
            self.known.pop_lru();
        }
        let (len, is_full) = (bytes.len(), staged.len() >= BATCH_PAYLOADS);
        if len >= PARALLEL_LEN && self.threads.count() == 1 {
            // With nobody to share it with, it is best done while the processor's cache has it.
            self.write(out)?;
        } else if is_full || len >= BATCH_LEN || len >= PARALLEL_LEN && self.compressing.is_none() {
            // The first batch is short, so that other threads start early.
            self.send(out)?;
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
        let dictionary =
            self.dictionary.as_ref().filter(|_| codec::needs_dictionary(record.payload()));
        let mut raw = Vec::new();
        let same = payload.encoding == Encoding::Raw
            && codec::decode(record.payload(), dictionary, &mut raw).is_ok()
            && raw == payload.bytes;
        if same && raw.len() <= MAX_REPEATED_LEN {
            *slot = Some((at, raw));
        }
        Ok(same)
    }

    /// Makes sure that no chunk comes to share the record `at`, which has these `bytes`. It fails
    /// if one may do so already.
    pub(super) fn reserve(&mut self, layer: LayerId, at: RecordRef, bytes: &[u8]) -> bool {
        let hash = (layer, checksum::hash(bytes));
        let is_alone = |known: &Known| {
            !known.is_shared && matches!(known.target, Target::Written(own) if own == at)
        };
        self.known.peek(&hash).is_some_and(is_alone) && self.known.pop(&hash).is_some()
    }

    fn sent(&self) -> &[Staged] {
        self.compressing.as_ref().map_or(&[], |(batch, _)| &batch.staged)
    }

    /// The record, or the payload while it is still here.
    pub(super) fn resolve(&self, target: Target) -> Result<RecordRef, Payload<'_>> {
        let number = match target {
            Target::Written(at) => return Ok(at),
            Target::Numbered(number) => number,
        };
        self.written.get(number).copied().ok_or_else(|| {
            let index = number - self.written.len();
            match &self.compressing {
                Some((batch, _)) if index < batch.staged.len() => batch.payload(index),
                _ => self.filling.payload(index - self.sent().len()),
            }
        })
    }

    /// Compresses and appends all that is staged, in the order that it came.
    pub(super) fn write(&mut self, out: &mut Appender) -> Result<()> {
        self.send(out)?;
        self.send(out)
    }

    /// Starts compressing the batch that was being filled, and appends the one before it.
    fn send(&mut self, out: &mut Appender) -> Result<()> {
        let previous = self.compressing.take().map(|(batch, started)| (started.finish(), batch));
        if !self.filling.staged.is_empty() {
            let batch = Arc::new(std::mem::take(&mut self.filling));
            let (source, encoder) = (batch.clone(), self.encoder.clone());
            let compress = move |index: usize| -> Frame {
                source.staged[index]
                    .compress
                    .then(|| encoder.encode(source.payload(index).bytes))?
            };
            let threads = self.threads.only_if(batch.bytes.len() >= PARALLEL_LEN);
            let started = threads.start(batch.staged.len(), compress);
            self.compressing = Some((batch, started));
        }
        let Some((frames, batch)) = previous else { return Ok(()) };
        for (index, (staged, frame)) in batch.staged.iter().zip(&frames).enumerate() {
            let mut payload = batch.payload(index);
            if let Some((encoding, frame)) = frame {
                (payload.encoding, payload.bytes) = (*encoding, frame);
            }
            let at = out.record(&staged.owner, payload, staged.aligned)?;
            self.written.push(at);
            if let Some(known) = self.known.peek_mut(&staged.hash) {
                known.target = Target::Written(at);
            }
        }
        // Its memory serves the next batch.
        self.filling = Arc::into_inner(batch).unwrap_or_default();
        self.filling.clear();
        Ok(())
    }

    /// For when no [`Target::Numbered`] is left.
    pub(super) fn forget_numbers(&mut self) {
        self.written.clear();
    }

    /// For when appended bytes are taken back, and their offsets will be used again.
    pub(super) fn abandon(&mut self) {
        self.compressing = None;
        self.filling.clear();
        self.forget_numbers();
        self.known.clear();
        self.repeated.clear();
    }
}

impl Batch {
    fn payload(&self, index: usize) -> Payload<'_> {
        let Staged { encoding, raw_len, bytes, .. } = &self.staged[index];
        Payload { encoding: *encoding, raw_len: *raw_len, bytes: &self.bytes[bytes.clone()] }
    }

    fn clear(&mut self) {
        self.staged.clear();
        self.bytes.clear();
        self.bytes.shrink_to(2 * BATCH_LEN);
    }
}
