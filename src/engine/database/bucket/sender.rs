//! Sends a database's files as they are, and with them an index that is made for few requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::bucket::manifest::{BackedFile, Heading};
use crate::engine::format::bucket::page::{Entry, Extent, LEAF_ENTRIES, Leaf, PageRef};
use crate::engine::format::bucket::root::Run;
use crate::engine::format::bucket::{Object, Piece};
use crate::engine::format::header::{HEADER_LEN, Role};
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerState;
use crate::engine::format::node::Stored;
use crate::engine::format::record::RecordRef;
use crate::engine::format::span::Span;
use crate::engine::format::{FileId, LayerId};
use crate::engine::progress::Progress;
use crate::engine::region::Region;
use crate::engine::region::cursor::Step;
use crate::engine::remote::upload::{OBJECT_LEN, Pages, Upload};
use crate::engine::view::View;
use crate::engine::view::join::{Joined, Seen, join};

/// Each backup adds a short piece to a head that has grown. Past this many they are sent again as
/// long ones.
const MAX_SHORT_PIECES: usize = 32;

pub(super) struct Sender<'a> {
    pub(super) upload: Upload,
    pub(super) progress: &'a Progress,
    pub(super) files: BTreeMap<FileId, BackedFile>,
}

impl Sender<'_> {
    /// Sends what the `earlier` copy of the file lacks. A single file becomes a head.
    pub(super) fn file(
        &mut self,
        region: &Region,
        earlier: Option<&BackedFile>,
    ) -> Result<BackedFile> {
        let (reader, end) = (&region.reader, region.commit.end);
        let mut pieces: Vec<Piece> = Vec::new();
        for piece in earlier.into_iter().flat_map(|earlier| &earlier.pieces) {
            // A copy that has gone another way has other bytes at the same offsets.
            let start = pieces.last().map_or(HEADER_LEN, Piece::end);
            let is_same = piece.start == start
                && piece.end() <= end
                && Object::of(
                    piece.object.epoch,
                    &reader.unchecked_bytes(start, piece.object.len as usize)?,
                ) == piece.object;
            if !is_same {
                break;
            }
            pieces.push(*piece);
        }
        let is_short = |piece: &Piece| piece.object.len < OBJECT_LEN as u64;
        if pieces.iter().filter(|piece| is_short(piece)).count() > MAX_SHORT_PIECES {
            pieces.truncate(pieces.iter().position(is_short).unwrap_or(0));
        }
        let first_new = pieces.last().map_or(HEADER_LEN, Piece::end);
        self.progress.advance(first_new)?;
        for start in (first_new..end).step_by(OBJECT_LEN) {
            let bytes =
                reader.unchecked_bytes(start, (end - start).min(OBJECT_LEN as u64) as usize)?;
            pieces.push(Piece { start, object: self.upload.add(&bytes)? });
            self.progress.advance(bytes.len() as u64)?;
        }
        let mut identity = reader.identity();
        if identity.role == Role::Single {
            identity.role = Role::Head;
        }
        let heading = Heading { identity, commit: region.commit, covered: region.covered };
        Ok(BackedFile { heading, pieces, leaves: Vec::new() })
    }

    /// The index of a sealed region. Only a cache layer's can have gaps by now, and those are misses.
    pub(super) fn region_leaves(
        &mut self,
        region: &Region,
        layer: LayerId,
        file: &BackedFile,
    ) -> Result<Vec<PageRef>> {
        let steps = region.cursor(layer, Span::All).filter_map(|step| match step {
            Ok((key, entry)) => Some(Ok((key, Some(entry.stored()?)))),
            Err(gap) => (!gap.error.is_damage()).then_some(Err(gap.error)),
        });
        let mut pages = Pages::default();
        self.add_leaves(&mut pages, (region, file), layer, steps)?;
        pages.into_leaves(&mut self.upload)
    }

    /// The index of a head, with a tombstone for each sealed chunk that it hides in another way.
    pub(super) fn head_run(&mut self, view: &Arc<View>, file: &BackedFile) -> Result<Option<Run>> {
        let mut pages = Pages::default();
        for layer in view.head.catalog.user_layers() {
            let joined =
                join(view.head.cursor(layer.id, Span::All), hidden(view, layer)?.into_iter());
            let steps = joined.filter_map(|joined| match joined {
                Joined::Key(key, Seen::Here(entry), _) => Some(Ok((key, entry.stored()))),
                Joined::Key(key, ..) => Some(Ok((key, None))),
                Joined::Gap(_, gap) => (!gap.error.is_damage()).then_some(Err(gap.error)),
            });
            self.add_leaves(&mut pages, (&view.head, file), layer.id, steps)?;
        }
        pages.into_run(&mut self.upload, 0)
    }

    fn add_leaves(
        &mut self,
        pages: &mut Pages,
        (region, file): (&Region, &BackedFile),
        layer: LayerId,
        mut steps: impl Iterator<Item = Result<(Key, Option<Stored>)>>,
    ) -> Result<()> {
        let extent = |record: RecordRef| -> Result<Extent> {
            let header = unless_damaged(region.reader.unchecked_header(record.offset))?;
            Ok(header.map_or(Extent::LOST, |header| Extent { record, len: header.len as u64 }))
        };
        let dictionary = region.catalog.layer(layer).and_then(|layer| layer.dictionary);
        let dictionary = dictionary.map(extent).transpose()?;
        loop {
            let entries = steps.by_ref().take(LEAF_ENTRIES).map(|step| {
                let (key, stored) = step?;
                let chunk = stored.map(|it| extent(it.record).map(|extent| (extent, it.stamp)));
                let base = stored.map(|it| unless_damaged(region.reader.unchecked_base(it.record)));
                let base = base.transpose()?.flatten().flatten().map(extent).transpose()?;
                Ok(Entry { key, number: 0, chunk: chunk.transpose()?, base })
            });
            let entries = entries.collect::<Result<Vec<_>>>()?;
            if entries.is_empty() {
                return Ok(());
            }
            let mut leaf = Leaf { file: file.id(), pieces: Vec::new(), dictionary, entries };
            let is_needed = |piece: &&Piece| {
                leaf.extents()
                    .any(|it| it.bytes().start < piece.end() && piece.start < it.bytes().end)
            };
            leaf.pieces = file.pieces.iter().filter(is_needed).copied().collect();
            pages.add_leaf(layer, &leaf);
            if pages.is_full() {
                pages.cut(&mut self.upload)?;
            }
            self.progress.advance(0)?;
        }
    }
}

/// The sealed keys under a part of a mask, or under a gap in a cache layer's index. A region that is
/// masked whole is left out of the index instead.
fn hidden(view: &Arc<View>, layer: &LayerState) -> Result<Vec<Step<()>>> {
    let gaps = view.head.cursor(layer.id, Span::All).filter_map(|step| Some(step.err()?.range));
    let ranges = layer.masks.iter().map(|mask| mask.range.clone()).chain(gaps).collect();
    let mut keys = Vec::new();
    for range in crate::engine::format::range::disjoint(ranges) {
        for sealed in view.shelf.list(layer.id, &Span::Range(range.clone()))? {
            if crate::engine::view::walk::is_masked(layer, &sealed.range) {
                continue;
            }
            let Some(region) = unless_damaged(view.shelf.open(&sealed))? else { continue };
            let steps = region.cursor(layer.id, Span::Range(range.clone()));
            keys.extend(steps.map(|step| step.map(|(key, _)| (key, ()))));
        }
    }
    Ok(keys)
}
