//! A commit in the making. Records and index spill to the end of the file as it grows, so it may
//! be larger than memory; none of it counts until a slot points to it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

mod patches;

use super::append::Appender;
use super::merge::{Edit, Merge};
use super::patched::CopiedBases;
use super::patcher::Patcher;
use super::reader::Reader;
use super::staging::{Staging, Target};
use super::vital::Vital;
use super::{Located, Region};
use crate::engine::codec::{Dictionary, Encoder};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::annex::{History, KeptCommit};
use crate::engine::format::catalog::Catalog;
use crate::engine::format::header::{HEADER_LEN, Identity, Role, Slot};
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerSpec, LayerState, Mask};
use crate::engine::format::node::{IndexEntry, Stored};
use crate::engine::format::parity::{self, Parity};
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::{CommitRef, Owner, Payload, RecordRef};
use crate::engine::format::{BLOCK_LEN, LayerId, Version};
use crate::engine::parallel::Threads;
use crate::engine::stamp::Stamp;
use crate::engine::storage::{Bytes, File};

/// Commits want speed; sealing and compaction compress their records again.
const COMMIT_LEVEL: i32 = 1;
/// Index changes held in memory before they spill.
const MAX_CHANGES: usize = 64 << 10;
/// Parity is added once this much is unprotected.
const MAX_UNPROTECTED: u64 = 512 << 10;
/// Removals and shared records leave no trace but the index. A commit with more of them than this
/// is protected at once.
const MAX_UNPROTECTED_ENTRIES: usize = 16;
/// A new head with history is mirrored whole up to this length, since old versions build on its
/// chunks.
const SMALL_HEAD: u64 = 32 << 10;
/// A shorter region of old versions gets no mirror, which would add too much to it.
const LONG_REGION: u64 = 256 << 10;
/// Past this many layers, the catalogs that only serve repair take a fixed share of a file.
const FEW_LAYERS: usize = 64;
const BYTES_PER_NOTED_BYTE: u64 = 16;

#[derive(Clone, Copy)]
enum Change {
    Put(Target, Written),
    /// With the last readable version, if there is one.
    Lost(Option<Target>, Written),
    Remove,
}

/// What the index keeps of a chunk besides its record.
#[derive(Clone, Copy)]
pub(crate) struct Written {
    pub(crate) stamp: Stamp,
    pub(crate) order: u64,
}

impl Written {
    pub(crate) fn of(stored: Stored) -> Self {
        Self { stamp: stored.stamp, order: stored.order }
    }

    fn at(self, record: RecordRef) -> IndexEntry {
        IndexEntry::Stored(Stored { record, stamp: self.stamp, order: self.order })
    }
}

/// What a draft has under a key.
pub(crate) enum Drafted {
    /// Neither it nor the file has anything; a sealed region may.
    Nothing,
    Removed,
    Staged(Vec<u8>, Stamp),
    /// The offsets may be used again, so it must not reach the cache.
    Unpublished(Located),
    Published(Stored),
}

pub(crate) struct Draft {
    pub(crate) catalog: Catalog,
    pub(super) out: Appender,
    pub(super) published: Reader,
    pub(super) staging: Staging,
    patcher: Patcher,
    copied_bases: CopiedBases,
    /// Where parity's protection ends.
    pub(super) covered: u64,
    changes: BTreeMap<LayerId, BTreeMap<Key, Change>>,
    change_count: usize,
    index_only_entries: usize,
    wants_parity: bool,
    annex_has_changed: bool,
    dictionary_blocks: usize,
    next_note_at: u64,
    vital: Vital,
    /// In a new file, the number of the first commit that it keeps.
    first_kept: Option<u64>,
    /// The history's base and next base, as of when their catalogs were last mirrored.
    mirrored_bases: [Option<KeptCommit>; 2],
}

impl Draft {
    /// The first commit of a new, empty file.
    pub(crate) fn create(file: Arc<File>, identity: Identity, threads: Threads) -> Self {
        let published = Reader::plain(file.clone(), identity, HEADER_LEN, file.path(), None);
        Self::after(file, published, Catalog::default(), HEADER_LEN, threads)
    }

    pub(super) fn after(
        file: Arc<File>,
        published: Reader,
        catalog: Catalog,
        covered: u64,
        threads: Threads,
    ) -> Self {
        Self {
            mirrored_bases: [catalog.history.base, catalog.history.next_base],
            vital: Vital::default(),
            first_kept: None,
            catalog,
            out: Appender::new(file, published.id(), published.end()),
            patcher: Patcher::new(published.end()),
            copied_bases: CopiedBases::default(),
            published,
            staging: Staging::new(Encoder::new(COMMIT_LEVEL), threads),
            covered,
            changes: BTreeMap::new(),
            change_count: 0,
            index_only_entries: 0,
            wants_parity: false,
            annex_has_changed: false,
            dictionary_blocks: 0,
            next_note_at: 0,
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        self.published.identity()
    }

    /// Whether there are changes that the catalog does not show yet.
    pub(super) fn has_changes(&self) -> bool {
        self.change_count > 0
    }

    /// The file's length so far, without what is still being compressed.
    pub(crate) fn len(&self) -> u64 {
        self.out.position()
    }

    pub(crate) fn declare(&mut self, spec: &Arc<LayerSpec>) {
        if self.catalog.layer(spec.id).is_none() {
            // Nothing else says what a layer is called.
            self.wants_parity = true;
            self.annex_has_changed |= spec.id.is_internal();
        }
        self.catalog.declare(spec);
    }

    pub(crate) fn history(&mut self) -> &mut History {
        debug_assert!(self.identity().role == Role::Head);
        self.annex_has_changed = true;
        &mut self.catalog.history
    }

    pub(crate) fn layer(&mut self, layer: LayerId) -> Result<&mut LayerState> {
        self.annex_has_changed |= layer.is_internal();
        self.catalog.layer_mut(layer).ok_or_else(no_such_layer)
    }

    /// Whether this file has nothing at all for the layer.
    pub(crate) fn is_empty(&self, layer: LayerId) -> bool {
        !self.changes.contains_key(&layer)
            && self
                .catalog
                .layer(layer)
                .is_none_or(|state| state.root.is_none() && state.masks.is_empty())
    }

    pub(crate) fn drop_layer(&mut self, layer: LayerId) {
        self.changes.remove(&layer);
        self.annex_has_changed |= layer.is_internal();
        self.catalog.layers.retain(|state| state.id != layer);
    }

    /// Takes a layer's entries and masks out of this file. What is sealed shows again.
    pub(crate) fn forget_entries(&mut self, layer: LayerId) -> Result<()> {
        self.changes.remove(&layer);
        let state = self.layer(layer)?;
        (state.root, state.chunks, state.masks) = (None, 0, Vec::new());
        Ok(())
    }

    /// Takes all chunks out of a layer, sealed ones too.
    pub(crate) fn clear_layer(&mut self, layer: LayerId) -> Result<()> {
        let identity = self.identity();
        self.changes.remove(&layer);
        self.layer(layer).map(|state| clear(state, identity))
    }

    /// Stores a new chunk.
    pub(crate) fn put(
        &mut self,
        layer: LayerId,
        key: Key,
        stamp: Stamp,
        bytes: &[u8],
    ) -> Result<()> {
        let state = self.layer(layer)?;
        let order = if state.spec.is_cache() { state.puts + 1 } else { 0 };
        state.puts = state.puts.max(order);
        self.save(layer, key, Written { stamp, order }, bytes)
    }

    /// Puts a raw payload, or with `verbatim` one that is to stay as it is. Says whether it shares
    /// an earlier one's record.
    pub(crate) fn put_copy(
        &mut self,
        layer: LayerId,
        key: Key,
        written: Written,
        payload: Payload<'_>,
        verbatim: bool,
    ) -> Result<bool> {
        let (target, shared) = self.stage(layer, &key, written, payload, verbatim)?;
        self.change(layer, key, Change::Put(target, written)).map(|()| shared)
    }

    /// Puts a chunk that reads as damage. Only repair looks at its `older` version.
    pub(crate) fn put_lost(
        &mut self,
        layer: LayerId,
        key: Key,
        written: Written,
        older: Option<&[u8]>,
    ) -> Result<()> {
        self.layer(layer)?;
        let stage = |older| self.stage(layer, &key, written, Payload::raw(older), false);
        let target = older.map(stage).transpose()?.map(|(target, _)| target);
        self.change(layer, key, Change::Lost(target, written))
    }

    /// Puts an entry for a record that is in the file already.
    pub(crate) fn put_reference(&mut self, layer: LayerId, key: Key, stored: Stored) -> Result<()> {
        self.layer(layer)?;
        self.change(layer, key, Change::Put(Target::Written(stored.record), Written::of(stored)))
    }

    fn stage(
        &mut self,
        layer: LayerId,
        key: &Key,
        written: Written,
        payload: Payload<'_>,
        verbatim: bool,
    ) -> Result<(Target, bool)> {
        self.annex_has_changed |= layer.is_internal();
        let state = self.catalog.layer_mut(layer).ok_or_else(no_such_layer)?;
        state.puts = state.puts.max(written.order);
        let owner = || Owner::Chunk { layer, key: key.clone(), schema: written.stamp.schema() };
        let file = (&mut self.out, &self.published);
        let (target, shared) = self.staging.add(file, (&state.spec, owner), payload, verbatim)?;
        if shared {
            self.index_only_entries += 1;
            self.wants_parity |=
                !self.staging.resolve(target).is_ok_and(|at| at.offset < self.covered);
        }
        Ok((target, shared))
    }

    pub(crate) fn remove(&mut self, layer: LayerId, key: Key) -> Result<()> {
        self.layer(layer)?;
        self.index_only_entries += 1;
        self.change(layer, key, Change::Remove)
    }

    fn change(&mut self, layer: LayerId, key: Key, change: Change) -> Result<()> {
        self.catalog.changes += 1;
        self.change_uncounted(layer, key, change)
    }

    fn change_uncounted(&mut self, layer: LayerId, key: Key, change: Change) -> Result<()> {
        self.changes.entry(layer).or_default().insert(key, change);
        self.change_count += 1;
        if self.change_count >= MAX_CHANGES { self.spill() } else { Ok(()) }
    }

    pub(crate) fn find(&mut self, layer: LayerId, key: &Key) -> Result<Drafted> {
        let Some(state) = self.catalog.layer(layer) else { return Ok(Drafted::Removed) };
        let entry = match self.changes.get(&layer).and_then(|changes| changes.get(key)) {
            Some(Change::Remove) => Some(IndexEntry::Tombstone),
            Some(Change::Lost(_, written)) => Some(written.at(RecordRef::NOWHERE)),
            Some(&Change::Put(target, written)) => match self.staging.resolve(target) {
                Ok(record) => Some(written.at(record)),
                Err(staged) => return Ok(Drafted::Staged(staged.bytes.to_vec(), written.stamp)),
            },
            None => match state.root {
                Some(root) => self.reader().find(root, key)?,
                None => None,
            },
        };
        let is_cleared = state.mask_at(key).is_some_and(|mask| !mask.is_damage);
        Ok(match entry {
            None if is_cleared => Drafted::Removed,
            None => Drafted::Nothing,
            Some(IndexEntry::Tombstone) => Drafted::Removed,
            Some(IndexEntry::Stored(stored)) if stored.record.offset < self.published.end() => {
                Drafted::Published(stored)
            }
            Some(IndexEntry::Stored(stored)) => {
                self.out.flush()?;
                let commit = CommitRef { end: self.out.tail.end, catalog: stored.record };
                let region = Region {
                    reader: self.reader(),
                    catalog: Catalog::default(),
                    commit,
                    covered: HEADER_LEN,
                };
                Drafted::Unpublished(Located { region: Arc::new(region), layer, stored })
            }
        })
    }

    fn reader(&self) -> Reader {
        self.published.with_unpublished(self.out.tail.end)
    }

    /// Compresses what follows with `encoder`, whose dictionary becomes the layer's.
    pub(crate) fn set_codec(&mut self, layer: LayerId, encoder: Encoder) -> Result<()> {
        self.staging.write(&mut self.out)?;
        let Some(bytes) = encoder.dictionary() else {
            self.staging.set_encoder(encoder, None);
            return Ok(());
        };
        let at = self.out.record(&Owner::Dictionary(layer), Payload::raw(bytes), false)?;
        self.layer(layer)?.dictionary = Some(at);
        if layer == LayerId::CHECKPOINTS {
            self.vital.add_record(at);
        }
        self.dictionary_blocks = self.dictionary_blocks.max(bytes.len() / BLOCK_LEN as usize + 2);
        let dictionary = Dictionary::new(Bytes::new(bytes.to_vec()));
        self.staging.set_encoder(encoder, Some(dictionary));
        Ok(())
    }

    /// Writes a catalog that no slot points to. Should the file lose its end, repair finds the
    /// layers so far in it, and the name of the one that follows.
    pub(crate) fn note_layers(&mut self) -> Result<()> {
        // Not an index for each small layer either: history has the block of each root mirrored.
        if self.len() >= self.next_note_at {
            self.spill()?;
            let start = self.len();
            self.write_catalog()?;
            // With thousands of small layers, a catalog for each would dwarf the chunks.
            if self.catalog.layers.len() > FEW_LAYERS {
                self.next_note_at = self.len() + (self.len() - start) * BYTES_PER_NOTED_BYTE;
            }
        }
        Ok(())
    }

    /// Goes back to compressing as commits do.
    pub(crate) fn reset_codec(&mut self) -> Result<()> {
        self.set_codec(LayerId::VALUES, Encoder::new(COMMIT_LEVEL))
    }

    /// Writes a record for the catalog to point to. No scan could bring it back, so it gets parity.
    pub(crate) fn write_bookkeeping(&mut self, bytes: &[u8]) -> Result<RecordRef> {
        self.wants_parity = true;
        self.write_note(bytes).inspect(|&at| self.vital.add_record(at))
    }

    /// The same for a record whose loss costs no data.
    pub(crate) fn write_note(&mut self, bytes: &[u8]) -> Result<RecordRef> {
        self.out.record(&Owner::Bookkeeping, Payload::raw(bytes), false)
    }

    fn write_catalog(&mut self) -> Result<RecordRef> {
        let identity = self.identity();
        assert!(identity.version == Version::CURRENT, "opening for writing has upgraded it");
        if std::mem::take(&mut self.annex_has_changed) && identity.role == Role::Head {
            self.catalog.annex = Some(self.write_bookkeeping(&self.catalog.encode_annex())?);
            let bases = [self.catalog.history.base, self.catalog.history.next_base];
            let earlier = std::mem::replace(&mut self.mirrored_bases, bases);
            for base in bases.into_iter().flatten().filter(|&base| !earlier.contains(&Some(base))) {
                self.vital.add_record(base.at.catalog);
            }
        }
        let at = self.out.record(&Owner::Catalog, Payload::raw(&self.catalog.encode()), false)?;
        // It is the way to them.
        if !self.vital.is_empty() {
            self.vital.add_record(at);
        }
        Ok(at)
    }

    /// What it has so far, to be read until it is abandoned. Its offsets may be used again, so
    /// nothing of it must reach the cache.
    pub(crate) fn so_far(&mut self) -> Result<Arc<Region>> {
        self.spill()?;
        let commit = CommitRef { end: self.out.tail.end, catalog: RecordRef::NOWHERE };
        let (reader, catalog) = (self.reader(), self.catalog.clone());
        Ok(Arc::new(Region { reader, catalog, commit, covered: HEADER_LEN }))
    }

    fn spill(&mut self) -> Result<()> {
        self.write_index()?;
        self.out.flush()
    }

    fn write_index(&mut self) -> Result<()> {
        // Records first: an entry has its record's offset and tag.
        self.staging.write(&mut self.out)?;
        let reader = self.reader();
        let identity = self.identity();
        let removed = (identity.role == Role::Head).then_some(IndexEntry::Tombstone);
        for (layer, changes) in std::mem::take(&mut self.changes) {
            let Some(state) = self.catalog.layer_mut(layer) else { continue };
            // Kept commits are never sealed, so there is nothing for a tombstone to hide.
            let removed = removed.filter(|_| layer != LayerId::KEPT);
            let record = |target: Target| self.staging.resolve(target).ok();
            let entry = |change: Change| match change {
                Change::Put(target, written) => record(target).map(|record| written.at(record)),
                Change::Lost(older, written) => Some(
                    written
                        .at(older.and_then(record).map_or(RecordRef::NOWHERE, RecordRef::flipped)),
                ),
                Change::Remove => removed,
            };
            let edits: Vec<Edit> =
                changes.into_iter().map(|(key, change)| (key, entry(change))).collect();
            let mut merge = Merge { reader: &reader, out: &mut self.out, gained: 0 };
            let nodes_start = merge.out.position();
            state.root = match merge.tree(state.root, &edits) {
                // A lost subtree would uncover stale sealed chunks, so a cache starts again.
                Err(error) if error.is_damage() && state.spec.is_cache() => {
                    log::warn!("emptying the cache layer {:?}: {error}", state.spec.name);
                    clear(state, identity);
                    merge.gained = 0;
                    merge.tree(None, &edits)?
                }
                root => root?,
            };
            state.chunks = state.chunks.saturating_add_signed(merge.gained);
            if [LayerId::CHECKPOINTS, LayerId::KEPT].contains(&layer) {
                self.vital.add_bytes(nodes_start..self.out.position());
            }
            if layer == LayerId::CHECKPOINTS {
                let chunks = edits.iter().filter_map(|(_, entry)| entry.as_ref()?.stored());
                chunks.for_each(|stored| self.vital.add_record(stored.record));
            }
        }
        self.change_count = 0;
        self.patcher.bases.settle(|target| self.staging.resolve(target).ok());
        self.staging.forget_numbers();
        Ok(())
    }

    /// Writes all that is left, and the catalog. Nothing is synced.
    pub(super) fn finish(&mut self) -> Result<CommitRef> {
        self.write_index()?;
        let catalog = self.write_catalog()?;
        let due = self.out.position() - self.covered >= MAX_UNPROTECTED;
        if due || self.wants_parity || self.index_only_entries > MAX_UNPROTECTED_ENTRIES {
            self.protect()?;
        }
        (self.wants_parity, self.index_only_entries) = (false, 0);
        self.out.flush()?;
        Ok(CommitRef { end: self.out.tail.end, catalog })
    }

    /// Appends parity for all that has none.
    pub(super) fn protect(&mut self) -> Result<()> {
        self.out.pad_to_block();
        self.out.flush()?;
        let (reader, end) = (self.reader(), self.out.position());
        let longest = parity::MAX_BLOCKS as u64 * BLOCK_LEN;
        for start in (self.covered..end).step_by(longest as usize) {
            self.write_frame(&reader, start..end.min(start + longest), self.dictionary_blocks)?;
        }
        let vital = std::mem::take(&mut self.vital);
        // Repair finds live chunks without any list, so only history is worth the room.
        if !self.catalog.internal_layers().is_empty() {
            for run in vital.into_runs(&reader)? {
                self.write_frame(&reader, run, parity::MAX_GROUPS)?;
            }
        }
        self.dictionary_blocks = 0;
        // The block that the last frame ends in is shared with what follows, and covered with that.
        self.covered = self.out.position() / BLOCK_LEN * BLOCK_LEN;
        self.out.flush()
    }

    /// Appends parity for `run`, of which any `neighbours` blocks in a row may then be lost.
    fn write_frame(&mut self, reader: &Reader, run: Range<u64>, neighbours: usize) -> Result<()> {
        debug_assert!(run.start >= HEADER_LEN && run.end <= reader.end());
        let blocks = ((run.end - run.start) / BLOCK_LEN) as usize;
        let mut parity = Parity::new(run.start, blocks, neighbours);
        reader.unchecked_pieces(run.start, run.end, |_, blocks| {
            parity.add(blocks, reader.id());
            Ok(())
        })?;
        self.out.pad_to_block();
        self.out.bytes(&parity.encode(reader.id(), self.out.position()))
    }

    /// For a new file: makes what it has so far a commit that stays readable. Its parity comes
    /// with the rest.
    pub(crate) fn keep_commit(&mut self) -> Result<CommitRef> {
        self.write_index()?;
        let catalog = self.write_catalog()?;
        self.out.flush()?;
        let commit = CommitRef { end: self.out.tail.end, catalog };
        if self.catalog.first.is_none() {
            (self.catalog.first, self.catalog.changes) = (Some(commit), 0);
            self.first_kept = Some(self.catalog.commit);
        }
        Ok(commit)
    }

    /// For a new file: gets what it has so far to disk, so that completing it is quick.
    pub(crate) fn sync_so_far(&mut self) -> Result<()> {
        self.spill()?;
        if self.out.position() - self.covered >= MAX_UNPROTECTED {
            self.protect()?;
        }
        self.out.file.sync()
    }

    /// For a new file: completes it, header and all, and syncs it.
    pub(crate) fn complete(mut self) -> Result<(Slot, Catalog)> {
        // Without later commits, all of it is what the file starts with. If its parity counted as
        // appended, sealing could be due again at once, and so for ever.
        if self.first_kept.is_none_or(|first| first == self.catalog.commit) {
            (self.catalog.first, self.catalog.changes) = (None, 0);
        }
        self.write_index()?;
        self.mirror_what_history_needs();
        self.wants_parity = !self.catalog.layers.is_empty();
        let slot = Slot::synced(0, self.finish()?, self.covered);
        // The header comes last. No name leads to the file until it is synced, so one sync will do.
        self.out.file.write_at(0, &self.identity().header(&slot))?;
        self.out.file.sync()?;
        Ok((slot, self.catalog))
    }

    /// In a new file: the roots of its indexes, or all of a small head.
    fn mirror_what_history_needs(&mut self) {
        let (len, is_head) = (self.out.position(), self.identity().role == Role::Head);
        if is_head && len <= HEADER_LEN + SMALL_HEAD {
            self.vital.add_bytes(HEADER_LEN..len);
        } else if is_head || len >= LONG_REGION {
            for root in self.catalog.layers.iter().filter_map(|layer| layer.root) {
                self.vital.add_bytes(root.offset()..root.offset() + root.len() as u64);
            }
        }
    }

    /// Forgets all that has not reached the file.
    pub(super) fn abandon(&mut self) {
        self.changes.clear();
        self.staging.abandon();
        self.patcher = Patcher::new(self.published.end());
        (self.change_count, self.index_only_entries, self.wants_parity) = (0, 0, false);
        (self.annex_has_changed, self.vital) = (false, Vital::default());
        self.mirrored_bases = [None; 2];
    }
}

fn clear(layer: &mut LayerState, file: Identity) {
    (layer.root, layer.chunks, layer.masks) = (None, 0, Vec::new());
    if file.role == Role::Head {
        layer.add_mask(Mask { range: KeyRange::all(), is_damage: false });
    }
}

pub(crate) fn no_such_layer() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "the layer was dropped, or emptied for another fingerprint; open it again",
    )
}
