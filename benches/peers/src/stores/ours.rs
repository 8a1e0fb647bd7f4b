//! regionstore, with its default options but for the threads and the cache's size.

use std::fs;

use regionstore::{Chunk, Database, Layer, LayerOptions, Options, Position};

use super::{Name, Put, Reader, Setup, Store};
use crate::Result;
use crate::frames::Frames;

const LAYER: &str = "terrain";
/// A file that is no longer, such as the lock, has no records.
const HEADER_LEN: usize = 8192;

pub struct Ours {
    db: Database,
    layer: Layer,
}

fn options(setup: &Setup) -> Options {
    Options::new()
        .single_file(setup.name == Name::RegionstoreFile)
        .threads(setup.threads)
        .cache_bytes(setup.cache_bytes)
}

/// The frames and the dictionary of each region file of a compacted folder.
pub fn frames(setup: &Setup) -> Result<Vec<Frames>> {
    let mut regions = Vec::new();
    for path in crate::os::files(&setup.folder)? {
        let file = fs::read(path)?;
        regions.extend((file.len() > HEADER_LEN).then(|| Frames::of_file(&file)));
    }
    Ok(regions)
}

impl Store for Ours {
    type Chunk = Chunk;
    type Reader<'a> = Layer;

    fn load(setup: &Setup, chunks: &[Put]) -> Result<()> {
        let db = options(setup).auto_seal(false).open(setup.data())?;
        let layer = if setup.compressed {
            db.layer(LAYER)?
        } else {
            db.layer_with(LAYER, LayerOptions::new().compressed(false))?
        };
        let store = Self { db, layer };
        store.commit(chunks)?;
        Ok(store.db.close()?)
    }

    fn compact(setup: &Setup) -> Result<()> {
        if setup.name != Name::RegionstoreFresh {
            let db = options(setup).open(setup.data())?;
            db.compact()?;
            db.close()?;
        }
        Ok(())
    }

    fn open(setup: &Setup) -> Result<Self> {
        let db = options(setup).read_only(!setup.writable).open(setup.data())?;
        Ok(Self { layer: db.layer(LAYER)?, db })
    }

    fn read<T>(&self, work: impl FnOnce(&mut Layer) -> Result<T>) -> Result<T> {
        work(&mut self.layer.clone())
    }

    fn get_many(&self, positions: &[Position]) -> Result<Vec<Option<Chunk>>> {
        Ok(self.layer.get_many(positions)?)
    }

    fn commit(&self, chunks: &[Put]) -> Result<()> {
        let mut tx = self.db.write()?;
        chunks.iter().try_for_each(|(position, bytes)| tx.put(&self.layer, *position, bytes))?;
        Ok(tx.commit()?)
    }

    fn misses(&self) -> u64 {
        self.db.stats().cache_misses
    }

    fn syncs(&self) -> Option<u64> {
        Some(self.db.stats().syncs)
    }

    fn seals(&self) -> Option<u64> {
        Some(self.db.stats().rewrites)
    }
}

impl Reader for Layer {
    type Chunk = Chunk;

    #[inline]
    fn contains(&mut self, position: Position) -> Result<bool> {
        Ok(Layer::contains(self, position)?)
    }

    #[inline]
    fn peek<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        Ok(self.read_with(position, look)?)
    }

    #[inline]
    fn read_into(&mut self, position: Position, buffer: &mut Vec<u8>) -> Result<bool> {
        Ok(Layer::read_into(self, position, buffer)?.is_some())
    }

    #[inline]
    fn get(&mut self, position: Position) -> Result<Option<Chunk>> {
        Ok(Layer::get(self, position)?)
    }
}
