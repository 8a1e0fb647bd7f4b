//! What an expert puts around a key-value store to keep a world in it: spatial keys, zstd, a
//! cache of decoded chunks and threads.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use regionstore::Position;

use super::cache::Cache;
use super::codec::{Codec, Compression};
use super::{Put, Reader, Setup, Store};
use crate::Result;
use crate::key::key;

/// For a peer's own cache of pages or blocks: room for all of them, as the mapped stores have in
/// the page cache.
pub const BLOCK_CACHE_BYTES: usize = 1 << 30;

/// A key-value store. It sees frames, or raw chunks if the setup is not compressed.
pub trait Engine: Sized + Sync {
    const COMPRESSION: Compression = Compression::ByLevel;
    type View<'a>: View;

    /// Creates the store in its quickest durable way from records in key order, and closes it.
    fn load(setup: &Setup, records: &[Put]) -> Result<()>;

    /// Nothing, for a store that loading leaves packed.
    fn compact(_: &Setup) -> Result<()> {
        Ok(())
    }

    fn open(setup: &Setup) -> Result<Self>;

    fn view<T>(&self, work: impl FnOnce(Self::View<'_>) -> Result<T>) -> Result<T>;

    fn commit(&self, records: &[Put]) -> Result<()>;
}

/// A read transaction.
pub trait View {
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>>;

    #[inline]
    fn contains(&mut self, position: Position) -> Result<bool> {
        Ok(self.find(position, |_| ())?.is_some())
    }
}

pub struct Peer<E> {
    engine: E,
    tools: Arc<Tools>,
}

struct Tools {
    codec: Codec,
    cache: Cache,
    threads: usize,
    pool: OnceLock<ThreadPool>,
}

impl Tools {
    fn new(setup: &Setup, compression: Compression) -> Result<Self> {
        Ok(Self {
            codec: Codec::new(setup, compression)?,
            cache: Cache::new(setup.cache_bytes, setup.threads),
            threads: setup.threads,
            pool: OnceLock::new(),
        })
    }

    fn encode(&self, chunks: &[Put]) -> Result<Vec<Put>> {
        let encode = |(position, bytes): &Put| Ok((*position, self.codec.encode(bytes)?));
        if self.threads == 1 || chunks.len() == 1 {
            return chunks.iter().map(encode).collect();
        }
        let start = || ThreadPoolBuilder::new().num_threads(self.threads).build();
        let pool = self.pool.get_or_init(|| start().expect("threads can be started"));
        pool.install(|| chunks.par_iter().with_max_len(64).map(encode).collect())
    }
}

#[derive(Clone)]
pub struct Decoded(Arc<Vec<u8>>);

impl Deref for Decoded {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<E: Engine> Store for Peer<E> {
    type Chunk = Decoded;
    type Reader<'a> = PeerReader<E::View<'a>>;

    fn load(setup: &Setup, chunks: &[Put]) -> Result<()> {
        E::load(setup, &Tools::new(setup, E::COMPRESSION)?.encode(chunks)?)
    }

    fn compact(setup: &Setup) -> Result<()> {
        E::compact(setup)
    }

    fn open(setup: &Setup) -> Result<Self> {
        Ok(Self { engine: E::open(setup)?, tools: Arc::new(Tools::new(setup, E::COMPRESSION)?) })
    }

    fn read<T>(&self, work: impl FnOnce(&mut Self::Reader<'_>) -> Result<T>) -> Result<T> {
        self.engine.view(|view| work(&mut PeerReader { view, tools: self.tools.clone() }))
    }

    fn get_many(&self, positions: &[Position]) -> Result<Vec<Option<Decoded>>> {
        const RUN: usize = 16;
        let mut chunks = vec![None; positions.len()];
        let runs = Mutex::new(positions.chunks(RUN).zip(chunks.chunks_mut(RUN)));
        crate::os::on_threads(self.tools.threads, |_| {
            self.read(|reader| {
                for (positions, chunks) in std::iter::from_fn(|| runs.lock().next()) {
                    for (&position, chunk) in positions.iter().zip(chunks) {
                        *chunk = reader.decode(position)?;
                    }
                }
                Ok(())
            })
        })?;
        Ok(chunks)
    }

    fn commit(&self, chunks: &[Put]) -> Result<()> {
        self.engine.commit(&self.tools.encode(chunks)?)?;
        chunks.iter().for_each(|(position, _)| self.tools.cache.remove(key(*position)));
        Ok(())
    }

    fn misses(&self) -> u64 {
        self.tools.cache.misses()
    }
}

pub struct PeerReader<V> {
    view: V,
    tools: Arc<Tools>,
}

impl<V: View> PeerReader<V> {
    fn decode(&mut self, position: Position) -> Result<Option<Decoded>> {
        let mut bytes = Vec::new();
        Ok(self.read_into(position, &mut bytes)?.then(|| Decoded(Arc::new(bytes))))
    }
}

impl<V: View> Reader for PeerReader<V> {
    type Chunk = Decoded;

    #[inline]
    fn contains(&mut self, position: Position) -> Result<bool> {
        self.view.contains(position)
    }

    #[inline]
    fn peek<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        self.view.find(position, look)
    }

    #[inline]
    fn read_into(&mut self, position: Position, buffer: &mut Vec<u8>) -> Result<bool> {
        let decoded = self.view.find(position, |record| self.tools.codec.decode(record, buffer))?;
        Ok(decoded.transpose()?.is_some())
    }

    #[inline]
    fn get(&mut self, position: Position) -> Result<Option<Decoded>> {
        let key = key(position);
        if let Some(chunk) = self.tools.cache.get(key) {
            return Ok(Some(chunk));
        }
        Ok(self.decode(position)?.inspect(|chunk| self.tools.cache.insert(key, chunk.clone())))
    }
}
