//! RocksDB: loaded by ingesting one table, hashed blocks, pinned reads, and a synced batch for a
//! commit.

use regionstore::Position;
use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompressionType, DataBlockIndexType, IngestExternalFileOptions,
    LogLevel, Options, ReadOptions, SstFileWriter, WriteBatch, WriteOptions,
};

use super::peer::{BLOCK_CACHE_BYTES, Engine, View};
use super::{Put, Setup};
use crate::Result;
use crate::key::key;

pub struct Rocks(DB);

fn options(setup: &Setup) -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&Cache::new_lru_cache(BLOCK_CACHE_BYTES));
    table.set_data_block_index_type(DataBlockIndexType::BinaryAndHash);
    let mut options = Options::default();
    options.create_if_missing(true);
    options.set_block_based_table_factory(&table);
    // LZ4 over a block of frames finds the neighbours that repeat.
    let blocks = if setup.compressed { DBCompressionType::Lz4 } else { DBCompressionType::None };
    options.set_compression_type(blocks);
    options.set_max_background_jobs(setup.threads as i32);
    options.set_max_file_opening_threads(1);
    options.set_stats_dump_period_sec(0);
    options.set_stats_persist_period_sec(0);
    options.set_log_level(LogLevel::Error);
    options
}

impl Engine for Rocks {
    type View<'a> = (&'a DB, ReadOptions);

    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        let (options, path) = (options(setup), setup.folder.join("load.sst"));
        let mut table = SstFileWriter::create(&options);
        table.open(&path)?;
        for (position, record) in records {
            table.put(key(*position).to_be_bytes(), record)?;
        }
        table.finish()?;
        let mut ingestion = IngestExternalFileOptions::default();
        ingestion.set_move_files(true);
        Ok(DB::open(&options, setup.data())?.ingest_external_file_opts(&ingestion, vec![path])?)
    }

    fn open(setup: &Setup) -> Result<Self> {
        Ok(Self(if setup.writable {
            DB::open(&options(setup), setup.data())?
        } else {
            DB::open_for_read_only(&options(setup), setup.data(), false)?
        }))
    }

    fn view<T>(&self, work: impl FnOnce(Self::View<'_>) -> Result<T>) -> Result<T> {
        work((&self.0, ReadOptions::default()))
    }

    fn commit(&self, records: &[Put]) -> Result<()> {
        let (mut batch, mut durable) = (WriteBatch::default(), WriteOptions::default());
        for (position, record) in records {
            batch.put(key(*position).to_be_bytes(), record);
        }
        durable.set_sync(true);
        Ok(self.0.write_opt(batch, &durable)?)
    }
}

impl View for (&DB, ReadOptions) {
    #[inline]
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        Ok(self.0.get_pinned_opt(key(position).to_be_bytes(), &self.1)?.map(|record| look(&record)))
    }
}
