//! What a load's draft has besides the layers that it folds, held in memory while its bytes are
//! taken out of the head.

use std::sync::Arc;

use crate::engine::codec::Encoder;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::catalog::Catalog;
use crate::engine::format::key::Key;
use crate::engine::format::record::{Encoding, Payload};
use crate::engine::format::span::Span;
use crate::engine::region::cursor::{Cursor, Differences};
use crate::engine::region::draft::{Draft, Written};
use crate::engine::region::{Located, Region};

const MAX_LEN: usize = 32 << 20;

pub(super) struct Unfolded {
    /// The draft's, with indexes that lie in the last commit.
    catalog: Catalog,
    changes: Vec<Change>,
}

struct Change {
    layer: LayerId,
    key: Key,
    /// `None` is a removal.
    chunk: Option<Held>,
}

struct Held {
    written: Written,
    encoding: Encoding,
    raw_len: usize,
    bytes: Vec<u8>,
}

impl Unfolded {
    /// `None` if it is too much to hold, or has damage that would be lost sight of.
    pub(super) fn of(
        committed: &Region,
        drafted: &Arc<Region>,
        folded: &[LayerId],
    ) -> Result<Option<Self>> {
        unless_damaged(Self::gather(committed, drafted, folded)).map(Option::flatten)
    }

    fn gather(
        committed: &Region,
        drafted: &Arc<Region>,
        folded: &[LayerId],
    ) -> Result<Option<Self>> {
        let (mut catalog, mut changes, mut len) = (drafted.catalog.clone(), Vec::new(), 0);
        catalog.ledger = committed.catalog.ledger;
        let encoder = Encoder::new(1);
        for layer in catalog.layers.iter_mut().filter(|layer| !layer.id.is_internal()) {
            let new = Cursor::new(&drafted.reader, layer.root.take(), Span::All);
            layer.chunks = 0;
            if folded.contains(&layer.id) {
                layer.masks.clear();
                continue;
            }
            if let Some(old) =
                committed.catalog.layer(layer.id).filter(|it| it.masks == layer.masks)
            {
                (layer.root, layer.chunks) = (old.root, old.chunks);
            }
            let old = Cursor::new(&drafted.reader, layer.root, Span::All);
            for step in Differences::new(old, new, true) {
                let (key, entry) = step?;
                let hold = |stored| {
                    let chunk = Located { region: drafted.clone(), layer: layer.id, stored };
                    Held::of(&chunk, layer.spec.compressed.then_some(&encoder))
                };
                let chunk = entry.and_then(|entry| entry.stored()).map(hold).transpose()?;
                len += size_of::<Change>() + chunk.as_ref().map_or(0, |held| held.bytes.len());
                if len > MAX_LEN {
                    return Ok(None);
                }
                changes.push(Change { layer: layer.id, key, chunk });
            }
        }
        Ok(Some(Self { catalog, changes }))
    }

    /// Into a draft that has been abandoned.
    pub(super) fn put_back(self, draft: &mut Draft) -> Result<()> {
        draft.catalog = self.catalog;
        self.changes.into_iter().try_for_each(|Change { layer, key, chunk }| match chunk {
            Some(Held { written, encoding, raw_len, bytes }) => {
                let payload = Payload { encoding, raw_len, bytes: &bytes };
                draft.put_copy(layer, key, written, payload, true).map(drop)
            }
            None => draft.remove(layer, key),
        })
    }
}

impl Held {
    /// Its record may be a patch against another that is about to go, so it is encoded afresh.
    fn of(chunk: &Located, encoder: Option<&Encoder>) -> Result<Self> {
        let raw = chunk.read()?;
        let (raw_len, encoded) = (raw.len(), encoder.and_then(|encoder| encoder.encode(&raw)));
        let (encoding, bytes) = encoded.unwrap_or((Encoding::Raw, raw));
        Ok(Self { written: Written::of(chunk.stored), encoding, raw_len, bytes })
    }
}
