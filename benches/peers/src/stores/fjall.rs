//! fjall: loaded by ingestion, tuned for point reads that hit, and a synced batch for a commit.

use fjall::config::{CompressionPolicy, HashRatioPolicy, PartitioningPolicy, PinningPolicy};
use fjall::{CompressionType, Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use regionstore::Position;

use super::peer::{BLOCK_CACHE_BYTES, Engine, View};
use super::{Put, Setup};
use crate::Result;
use crate::key::key;

pub struct Fjall {
    keyspace: Keyspace,
    db: Database,
}

impl Engine for Fjall {
    type View<'a> = Keyspace;

    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        let store = Self::open(setup)?;
        let mut ingestion = store.keyspace.start_ingestion()?;
        for (position, record) in records {
            ingestion.write(key(*position).to_be_bytes(), record.as_slice())?;
        }
        Ok(ingestion.finish()?)
    }

    fn compact(setup: &Setup) -> Result<()> {
        Ok(Self::open(setup)?.keyspace.major_compact()?)
    }

    /// fjall has no read-only mode.
    fn open(setup: &Setup) -> Result<Self> {
        let db = Database::builder(setup.data())
            .cache_size(BLOCK_CACHE_BYTES as u64)
            .worker_threads(setup.threads)
            .journal_compression(CompressionType::None)
            .open()?;
        // LZ4 over a block of frames finds the neighbours that repeat.
        let blocks = if setup.compressed { CompressionType::Lz4 } else { CompressionType::None };
        let keyspace = db.keyspace("terrain", || {
            KeyspaceCreateOptions::default()
                .expect_point_read_hits(true)
                .data_block_hash_ratio_policy(HashRatioPolicy::all(1.33))
                .data_block_compression_policy(CompressionPolicy::all(blocks))
                .index_block_partitioning_policy(PartitioningPolicy::all(false))
                .index_block_pinning_policy(PinningPolicy::all(true))
        })?;
        Ok(Self { keyspace, db })
    }

    fn view<T>(&self, work: impl FnOnce(Keyspace) -> Result<T>) -> Result<T> {
        work(self.keyspace.clone())
    }

    fn commit(&self, records: &[Put]) -> Result<()> {
        let mut batch = self.db.batch().durability(Some(PersistMode::SyncData));
        for (position, record) in records {
            batch.insert(&self.keyspace, key(*position).to_be_bytes(), record.as_slice());
        }
        Ok(batch.commit()?)
    }
}

impl View for Keyspace {
    #[inline]
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        Ok(self.get(key(position).to_be_bytes())?.map(|record| look(&record)))
    }
}
