//! Copies a layer's chunks into a new file, in key order, as small as the effort allows.
//!
//! A record that cannot be read does not stop it: the chunk goes on as a lost one.

use super::Located;
use super::draft::{Draft, Written};
use super::recipe::Recipe;
use crate::engine::codec;
use crate::engine::codec::training::Effort;
use crate::engine::error::{Error, Result, unless_damaged};
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::{Encoding, Payload, RecordRef};
use crate::engine::format::{BLOCK_LEN, FileId};
use crate::engine::parallel::Threads;

/// Chunks between two reports of progress, unless this many bytes come first.
const REPORT_CHUNKS: u64 = 256;
const REPORT_BYTES: usize = 1 << 20;
/// Decoded records that are kept for the chunks that share them, unless they are longer than this.
const RECENT_RECORDS: usize = 32;
const MAX_RECENT_LEN: usize = 256 << 10;
/// About what a chunk takes in the index of a world without gaps.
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
    ) -> Result<Recipe> {
        if !spec.compressed || self.only_moves() {
            return Ok(Recipe::default());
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
        Recipe::train((spec, files), watched, (self.effort, self.threads), &go_on)
    }

    /// Packs `chunks` as the layer `spec`, until they end or their old records come to `limit`.
    pub(crate) fn pack(
        &self,
        draft: &mut Draft,
        (spec, recipe): (&LayerSpec, &Recipe),
        chunks: impl Iterator<Item = Result<Item>>,
        limit: u64,
    ) -> Result<Packed> {
        draft.note_layers()?;
        draft.set_codec(spec.id, recipe.encoder(spec, self.effort))?;
        // Without their dictionary, the records that need it would be lost.
        let is_whole = !recipe.has_dictionary() || draft.layer(spec.id)?.dictionary.is_some();
        let recipe = if is_whole { recipe } else { &Recipe::default() };
        let mut recent = Recent::default();
        let (mut packed, mut len) = (Packed::default(), 0);
        let (mut unreported, mut unreported_bytes) = (0, 0);
        for item in chunks {
            let mut item = item?;
            packed.range.get_or_insert_with(|| KeyRange::of_key(&item.key)).last = item.key.clone();
            if let Some(older) =
                item.older.take_if(|older| recipe.keeps(older) && is_same(older, &item.chunk))
            {
                // Its record is compressed already, and perhaps better.
                item.chunk.stored.record = older.stored.record;
                item.chunk.region = older.region;
            }
            let is_kept = spec.compressed && recipe.keeps(&item.chunk);
            let verbatim =
                |payload: Payload| is_kept || self.only_moves() && is_portable(spec, payload);
            let copied = self.copy(draft, spec, item, verbatim, &mut recent)?;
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

    /// Copies a chunk without compressing it again, unless it needs its own file's dictionary, or
    /// `densifies` is set and it has had no chance of the dense form.
    pub(crate) fn carry(
        &self,
        draft: &mut Draft,
        spec: &LayerSpec,
        key: Key,
        (chunk, densifies): (Located, bool),
    ) -> Result<()> {
        let is_due = densifies && chunk.stored.record.offset >= chunk.region.carried();
        let verbatim = |payload: Payload| {
            is_portable(spec, payload) && (!is_due || codec::is_dense(payload.encoding))
        };
        let item = Item { key, chunk, older: None };
        self.copy(draft, spec, item, verbatim, &mut Recent::default()).map(drop)
    }

    fn copy(
        &self,
        draft: &mut Draft,
        spec: &LayerSpec,
        Item { key, chunk, older }: Item,
        verbatim: impl Fn(Payload<'_>) -> bool,
        recent: &mut Recent,
    ) -> Result<Copied> {
        let (written, Decoded { place, raw }) = (Written::of(chunk.stored), recent.slot(&chunk));
        let read = chunk.record().and_then(|record| {
            let as_it_is = !record.is_patch() && verbatim(record.payload());
            if !as_it_is && *place != Some(place_of(&chunk)) {
                *place = None;
                raw.clear();
                chunk.region.decode(chunk.layer, &record, raw)?;
                *place = Some(place_of(&chunk));
            }
            Ok((record, as_it_is))
        });
        match read {
            Ok((record, as_it_is)) => {
                let payload = if as_it_is { record.payload() } else { Payload::raw(raw) };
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

/// The records that were decoded last, since many chunks may share one.
#[derive(Default)]
struct Recent {
    slots: Vec<Decoded>,
}

#[derive(Default)]
struct Decoded {
    place: Option<(FileId, RecordRef)>,
    raw: Vec<u8>,
}

fn place_of(chunk: &Located) -> (FileId, RecordRef) {
    (chunk.region.reader.id(), chunk.stored.record)
}

impl Recent {
    /// The one that has the chunk's record, or else the one that was used longest ago.
    fn slot(&mut self, chunk: &Located) -> &mut Decoded {
        self.slots.retain(|slot| slot.raw.capacity() <= MAX_RECENT_LEN);
        let found = self.slots.iter().rposition(|slot| slot.place == Some(place_of(chunk)));
        match found.or((self.slots.len() == RECENT_RECORDS).then_some(0)) {
            Some(index) => self.slots[index..].rotate_left(1),
            None => self.slots.push(Decoded::default()),
        }
        self.slots.last_mut().expect("it has just been put there")
    }
}

fn is_portable(spec: &LayerSpec, payload: Payload<'_>) -> bool {
    match payload.encoding {
        Encoding::Raw => !spec.compressed,
        Encoding::Zstd => spec.compressed,
        other => spec.dense && codec::is_dense(other) && !codec::needs_dictionary(payload),
    }
}

/// Whether both can be read, and have the same bytes.
fn is_same(a: &Located, b: &Located) -> bool {
    let len = |chunk: &Located| chunk.record().ok().map(|record| record.header.raw_len);
    len(a) == len(b) && a.read().is_ok_and(|a| b.read().is_ok_and(|b| a == b))
}
