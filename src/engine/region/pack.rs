//! Copies a layer's chunks into a new file, in key order, as small as the effort allows.
//!
//! A record that cannot be read does not stop it: the chunk goes on as a lost one.

use std::sync::Arc;

use super::draft::{Draft, Written};
use super::{Located, Region, sample};
use crate::engine::codec::Encoder;
use crate::engine::codec::training::{self, Effort};
use crate::engine::error::{Error, Result, unless_damaged};
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::{Encoding, Payload};
use crate::engine::format::{BLOCK_LEN, FileId};
use crate::engine::parallel::Threads;

/// Chunks between two reports of progress, unless this many bytes come first.
const REPORT_CHUNKS: u64 = 256;
const REPORT_BYTES: usize = 1 << 20;
/// About what a chunk takes in the index of a dense world.
pub(crate) const ENTRY_LEN: u64 = 8;
/// What a file takes besides: a header, and a parity frame with the padding before it.
pub(crate) const FILE_OVERHEAD: u64 = HEADER_LEN + 2 * BLOCK_LEN;

/// A chunk to copy.
pub(crate) struct Item {
    pub(crate) key: Key,
    pub(crate) chunk: Located,
    /// The sealed version that it replaces.
    pub(crate) older: Option<Located>,
}

/// Told of each chunk that goes on as a lost one.
pub(crate) type OnLoss<'a> = &'a (dyn Fn(&LayerSpec, &Key, &Located, &Error) -> Result<()> + Sync);

/// How a rewrite is to go about it.
#[derive(Clone, Copy)]
pub(crate) struct Packer<'a> {
    pub(crate) effort: Effort,
    pub(crate) threads: Threads,
    /// Counts chunks as done, and fails if the work is to stop.
    pub(crate) advance: &'a (dyn Fn(u64) -> Result<()> + Sync),
    pub(crate) on_loss: OnLoss<'a>,
}

/// How a layer's records are compressed in a new file.
#[derive(Default)]
pub(crate) struct Codec {
    dictionary: Option<Vec<u8>>,
    /// The file whose packed records fit as they are, and where those end.
    kept: Option<(FileId, u64)>,
}

impl Codec {
    /// That of `region`, whose packed records are then not compressed again.
    pub(crate) fn keeping(region: &Arc<Region>, spec: &LayerSpec) -> Result<Self> {
        let dictionary = region.dictionary(spec.id)?.map(|dictionary| dictionary.bytes().to_vec());
        Ok(Self { dictionary, kept: Some((region.reader.id(), region.carried())) })
    }

    fn keeps(&self, chunk: &Located) -> bool {
        let (file, offset) = (chunk.region.reader.id(), chunk.stored.record.offset);
        self.kept.is_some_and(|(kept, end)| file == kept && offset < end)
    }
}

/// What went into a file.
#[derive(Default)]
pub(crate) struct Packed {
    pub(crate) range: Option<KeyRange>,
    /// The length of the longest record, as it was.
    pub(crate) longest: u64,
}

impl Packer<'_> {
    /// Whether records are to stay as they are wherever they can.
    pub(crate) fn only_moves(&self) -> bool {
        self.effort.sample_bytes == 0
    }

    /// Chooses a dictionary for `chunks()`, of which each of `files` will need a copy.
    pub(crate) fn train<I: Iterator<Item = Result<Item>>>(
        &self,
        spec: &LayerSpec,
        files: u64,
        chunks: impl Fn() -> I,
    ) -> Result<Codec> {
        if !spec.compressed || self.only_moves() {
            return Ok(Codec::default());
        }
        let go_on = || (self.advance)(0);
        let watched = || {
            chunks().zip(0u64..).map(|(item, index)| {
                if index.is_multiple_of(REPORT_CHUNKS) {
                    go_on()?;
                }
                Ok(item?.chunk)
            })
        };
        let sample = sample::draw(watched, self.effort.sample_bytes)?;
        let records = sample.records / files.max(1);
        let dictionary =
            training::choose(&sample.payloads, records, self.effort, self.threads, &go_on)?;
        Ok(Codec { dictionary, kept: None })
    }

    /// Packs `chunks` as the layer `spec`, until they end or their old records come to `limit`.
    pub(crate) fn pack(
        &self,
        draft: &mut Draft,
        (spec, codec): (&LayerSpec, &Codec),
        chunks: impl Iterator<Item = Result<Item>>,
        limit: u64,
    ) -> Result<Packed> {
        draft.note_layers()?;
        let level = self.effort.level;
        let trained = codec.dictionary.as_ref().and_then(|it| Encoder::with_dictionary(level, it));
        draft.set_codec(spec.id, trained.unwrap_or_else(|| Encoder::new(level)))?;
        // Short of memory, zstd refuses the dictionary, and records that need it would be lost.
        let has_dictionary = draft.layer(spec.id)?.dictionary.is_some();
        let codec =
            if codec.dictionary.is_none() || has_dictionary { codec } else { &Codec::default() };
        let (mut packed, mut len) = (Packed::default(), 0);
        let (mut unreported, mut unreported_bytes) = (0, 0);
        for item in chunks {
            let mut item = item?;
            packed.range.get_or_insert_with(|| KeyRange::of_key(&item.key)).last = item.key.clone();
            if let Some(older) =
                item.older.take_if(|older| codec.keeps(older) && is_same(older, &item.chunk))
            {
                // Its record is compressed already, and perhaps better.
                item.chunk.stored.record = older.stored.record;
                item.chunk.region = older.region;
            }
            let is_kept = spec.compressed && codec.keeps(&item.chunk);
            let verbatim = |encoding| is_kept || self.only_moves() && is_portable(spec, encoding);
            let copied = self.copy(draft, spec, item, verbatim)?;
            packed.longest = packed.longest.max(copied.record_len);
            len += ENTRY_LEN + if copied.is_shared { 0 } else { copied.record_len };
            (unreported, unreported_bytes) = (unreported + 1, unreported_bytes + copied.raw_len);
            if unreported == REPORT_CHUNKS || unreported_bytes >= REPORT_BYTES {
                (self.advance)(unreported)?;
                (unreported, unreported_bytes) = (0, 0);
            }
            // A sparse index takes more than was counted.
            if len >= limit || draft.len() / 5 >= limit / 4 {
                break;
            }
        }
        draft.reset_codec()?;
        (self.advance)(unreported).map(|()| packed)
    }

    /// Copies a chunk without compressing it again, unless it needs its own file's dictionary.
    pub(crate) fn carry(
        &self,
        draft: &mut Draft,
        spec: &LayerSpec,
        key: Key,
        chunk: Located,
    ) -> Result<()> {
        let item = Item { key, chunk, older: None };
        self.copy(draft, spec, item, |encoding| is_portable(spec, encoding)).map(drop)
    }

    fn copy(
        &self,
        draft: &mut Draft,
        spec: &LayerSpec,
        Item { key, chunk, older }: Item,
        verbatim: impl Fn(Encoding) -> bool,
    ) -> Result<Copied> {
        let (written, mut raw) = (Written::of(chunk.stored), Vec::new());
        let read = chunk.record().and_then(|record| {
            let as_it_is = !record.is_patch() && verbatim(record.header.encoding);
            if !as_it_is {
                chunk.region.decode(chunk.layer, &record, &mut raw)?;
            }
            Ok((record, as_it_is))
        });
        match read {
            Ok((record, as_it_is)) => {
                let payload = if as_it_is { record.payload() } else { Payload::raw(&raw) };
                let is_shared = draft.put_copy(spec.id, key, written, payload, as_it_is)?;
                Ok(Copied { raw_len: payload.raw_len, record_len: chunk.record_len(), is_shared })
            }
            Err(error) if !error.is_damage() => Err(error),
            // A cache can build it again.
            Err(_) if spec.is_cache() => draft.remove(spec.id, key).map(|()| Copied::default()),
            Err(error) => {
                (self.on_loss)(spec, &key, &chunk, &error)?;
                let sealed = older.map(|older| older.version_before_loss().unwrap_or(older));
                let older = chunk.version_before_loss().or(sealed).map(|older| older.read());
                let older = older.map(unless_damaged).transpose()?.flatten();
                draft.put_lost(spec.id, key, written, older.as_deref()).map(|()| Copied::default())
            }
        }
    }
}

#[derive(Default)]
struct Copied {
    raw_len: usize,
    record_len: u64,
    is_shared: bool,
}

fn is_portable(spec: &LayerSpec, encoding: Encoding) -> bool {
    encoding == if spec.compressed { Encoding::Zstd } else { Encoding::Raw }
}

/// Whether both can be read, and have the same bytes.
fn is_same(a: &Located, b: &Located) -> bool {
    let len = |chunk: &Located| chunk.record().ok().map(|record| record.header.raw_len);
    len(a) == len(b) && a.read().is_ok_and(|a| b.read().is_ok_and(|b| a == b))
}
