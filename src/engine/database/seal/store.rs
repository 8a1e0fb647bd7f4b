//! Where history is written: gathered in memory, and then put into a head in one go.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::handover::Handover;
use crate::engine::chunk::Chunk;
use crate::engine::codec::Encoder;
use crate::engine::database::state::Engine;
use crate::engine::error::Result;
use crate::engine::folder::Pool;
use crate::engine::format::LayerId;
use crate::engine::format::annex::History;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::record::{Encoding, Payload};
use crate::engine::history::chain::{Chain, FullChain};
use crate::engine::region::draft::{Draft, Drafted, Written};
use crate::engine::region::writer::Durability;
use crate::engine::stamp::Stamp;
use crate::engine::view::View;

/// What is gathered before it is written. The writer is held for as long as that takes.
const BATCH_LEN: usize = 8 << 20;
const BATCH_RECORDS: usize = 16 << 10;

/// Reads through a region's parity, but only once a plain read has found damage.
pub(super) struct Mender(pub(super) Arc<Pool>);

impl Mender {
    pub(super) fn read(&self, view: &View, layer: LayerId, key: &Key) -> Result<Option<Chunk>> {
        match view.read(layer, key) {
            Err(error) if error.is_damage() => {
                View::over(view.head.clone(), &view.shelf.in_pool(&self.0)).read(layer, key)
            }
            read => read,
        }
    }
}

pub(super) enum Destination<'a> {
    /// The head that takes the commits.
    Live(&'a Engine),
    /// The next head, during an upgrade.
    Next(&'a mut Draft),
}

pub(super) struct Store<'a> {
    destination: Destination<'a>,
    pub(super) mender: Mender,
    /// Its base, serial and gaps go out with the records.
    pub(super) history: History,
    /// `None` is a removal.
    gathered: BTreeMap<(LayerId, Key), Option<Chunk>>,
    gathered_len: usize,
}

impl<'a> Store<'a> {
    pub(super) fn new(destination: Destination<'a>, view: &View) -> Self {
        let mender = Mender(Pool::mending(view.shelf.pool().folder()));
        Self {
            destination,
            mender,
            history: view.head.catalog.history.clone(),
            gathered: BTreeMap::new(),
            gathered_len: 0,
        }
    }

    pub(super) fn read(&mut self, layer: LayerId, key: &Key) -> Result<Option<Chunk>> {
        if let Some(gathered) = self.gathered.get(&(layer, key.clone())) {
            return Ok(gathered.clone());
        }
        match &mut self.destination {
            Destination::Live(engine) => self.mender.read(&engine.current.committed(), layer, key),
            Destination::Next(draft) => Ok(match draft.find(layer, key)? {
                Drafted::Staged(bytes, stamp) => Some(Chunk::copy_of(&bytes, stamp)),
                Drafted::Unpublished(own) => Some(Chunk::copy_of(&own.read()?, own.stored.stamp)),
                Drafted::Nothing | Drafted::Removed | Drafted::Published(_) => None,
            }),
        }
    }

    pub(super) fn put(&mut self, layer: LayerId, key: Key, bytes: Vec<u8>, stamp: Stamp) {
        self.gathered_len += bytes.len();
        let chunk = Chunk { bytes: crate::engine::storage::Bytes::new(bytes), stamp };
        self.gathered_len -=
            self.gathered.insert((layer, key), Some(chunk)).flatten().map_or(0, |old| old.len());
    }

    pub(super) fn remove(&mut self, layer: LayerId, key: Key) {
        self.gathered_len -=
            self.gathered.insert((layer, key), None).flatten().map_or(0, |old| old.len());
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.history.serial += 1;
        self.history.serial
    }

    pub(super) fn put_chain(&mut self, layer: LayerId, key: Key, chain: &Chain) {
        let (bytes, stamp) = chain.encode();
        if chain.until().is_some() {
            self.put(layer, key, bytes, stamp)
        } else {
            self.remove(layer, key)
        }
    }

    /// Stores a chain that is full, and says where.
    pub(super) fn put_full_chain(
        &mut self,
        chain: &Chain,
        serial: Option<u64>,
    ) -> Option<FullChain> {
        debug_assert!(chain.builds_on().is_none() && chain.older.is_empty());
        let serial = serial.unwrap_or_else(|| self.next_serial());
        self.put_chain(LayerId::CHAINS, FullChain { until: 0, serial }.key(), chain);
        Some(FullChain { until: chain.until()?, serial })
    }

    pub(super) fn is_full(&self) -> bool {
        self.gathered_len >= BATCH_LEN || self.gathered.len() >= BATCH_RECORDS
    }

    /// Writes all that was gathered, whole or not at all.
    pub(super) fn flush(&mut self) -> Result<()> {
        let (gathered, len) =
            (std::mem::take(&mut self.gathered), std::mem::take(&mut self.gathered_len));
        // Compressed before the writer is taken.
        let encoder = Encoder::new(1);
        let frames: Vec<_> =
            gathered.values().map(|chunk| encoder.compress(chunk.as_ref()?)).collect();
        let write = |draft: &mut Draft| {
            for (((layer, key), chunk), frame) in gathered.into_iter().zip(&frames) {
                draft.declare(&LayerSpec::unnamed(layer));
                let Some(chunk) = chunk else {
                    draft.remove(layer, key)?;
                    continue;
                };
                let packed = frame.as_deref().map(|bytes| Payload {
                    encoding: Encoding::Zstd,
                    raw_len: chunk.len(),
                    bytes,
                });
                let written = Written { stamp: chunk.stamp, order: 0 };
                draft.put_copy(
                    layer,
                    key,
                    written,
                    packed.unwrap_or(Payload::raw(&chunk)),
                    true,
                )?;
            }
            // The rest is the business of those who make and drop checkpoints.
            let (own, history) = (&self.history, draft.history());
            (history.base, history.next_base, history.serial) =
                (own.base, own.next_base, own.serial);
            history.gaps.clone_from(&own.gaps);
            Ok(())
        };
        match &mut self.destination {
            Destination::Next(draft) => write(draft),
            Destination::Live(engine) => {
                let mut guard = Handover::begin(engine)?;
                write(guard.draft()?)?;
                // The commit that replaces regions is durable, and makes this one so.
                guard.amend(Durability::Buffered)?;
                engine.schedule.got_on(len as u64);
                Ok(())
            }
        }
    }
}
