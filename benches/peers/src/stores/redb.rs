//! redb: integer keys, loaded through a cursor, compacted, and its default one-sync commit.

use std::ops::Bound;

use redb::{
    Builder, CompactionMode, Database, ReadOnlyDatabase, ReadOnlyTable, ReadableDatabase,
    ReadableTable, TableDefinition,
};
use regionstore::Position;

use super::peer::{BLOCK_CACHE_BYTES, Engine, View};
use super::{Put, Setup};
use crate::Result;
use crate::key::key;

const TABLE: TableDefinition<u64, &[u8]> = TableDefinition::new("terrain");

pub enum Redb {
    Writable(Database),
    ReadOnly(ReadOnlyDatabase),
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(BLOCK_CACHE_BYTES);
    builder
}

impl Engine for Redb {
    type View<'a> = ReadOnlyTable<u64, &'static [u8]>;

    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        let db = builder().create(setup.data())?;
        let txn = db.begin_write()?;
        let mut table = txn.open_table(TABLE)?;
        let mut end = table.upper_bound_mut(Bound::<u64>::Unbounded)?;
        for (position, record) in records {
            end.insert_before(key(*position), record.as_slice())?;
        }
        end.close()?;
        drop(table);
        Ok(txn.commit()?)
    }

    fn compact(setup: &Setup) -> Result<()> {
        builder().open(setup.data())?.compact(CompactionMode::Maximum)?;
        Ok(())
    }

    fn open(setup: &Setup) -> Result<Self> {
        Ok(if setup.writable {
            Self::Writable(builder().open(setup.data())?)
        } else {
            Self::ReadOnly(builder().open_read_only(setup.data())?)
        })
    }

    fn view<T>(&self, work: impl FnOnce(Self::View<'_>) -> Result<T>) -> Result<T> {
        let txn = match self {
            Self::Writable(db) => db.begin_read()?,
            Self::ReadOnly(db) => db.begin_read()?,
        };
        work(txn.open_table(TABLE)?)
    }

    fn commit(&self, records: &[Put]) -> Result<()> {
        let Self::Writable(db) = self else { return Err("redb was opened read-only".into()) };
        let txn = db.begin_write()?;
        let mut table = txn.open_table(TABLE)?;
        for (position, record) in records {
            table.insert(key(*position), record.as_slice())?;
        }
        drop(table);
        Ok(txn.commit()?)
    }
}

impl View for ReadOnlyTable<u64, &'static [u8]> {
    #[inline]
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        Ok(self.get(key(position))?.map(|record| look(record.value())))
    }
}
