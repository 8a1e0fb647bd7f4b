//! libmdbx: one file, the unnamed table, native integer keys, appended when loading.

use std::borrow::Cow;

use libmdbx::{
    Database, DatabaseOptions, Mode, NoWriteMap, RO, ReadWriteOptions, Table, TableFlags,
    Transaction, WriteFlags,
};
use regionstore::Position;

use super::peer::{Engine, View};
use super::{Put, Setup};
use crate::Result;
use crate::key::key;

pub struct Mdbx(Database<NoWriteMap>);

impl Mdbx {
    fn write(&self, records: &[Put], flags: WriteFlags) -> Result<()> {
        let txn = self.0.begin_rw_txn()?;
        let table = txn.create_table(None, TableFlags::INTEGER_KEY)?;
        for (position, record) in records {
            txn.put(&table, key(*position).to_ne_bytes(), record, flags)?;
        }
        Ok(txn.commit().map(drop)?)
    }
}

impl Engine for Mdbx {
    type View<'a> = (&'a Transaction<'a, RO, NoWriteMap>, Table<'a>);

    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        Self::open(setup)?.write(records, WriteFlags::APPEND)
    }

    fn open(setup: &Setup) -> Result<Self> {
        // Small steps, so that room which it has not used does not count against its size.
        let (max_size, growth_step) = (Some(64 << 30), Some(256 << 10));
        let writing = ReadWriteOptions { max_size, growth_step, ..ReadWriteOptions::default() };
        let options = DatabaseOptions {
            mode: if setup.writable { Mode::ReadWrite(writing) } else { Mode::ReadOnly },
            no_sub_dir: true,
            no_meminit: true,
            ..DatabaseOptions::default()
        };
        Ok(Self(Database::open_with_options(setup.data(), options)?))
    }

    fn view<T>(&self, work: impl FnOnce(Self::View<'_>) -> Result<T>) -> Result<T> {
        let txn = self.0.begin_ro_txn()?;
        work((&txn, txn.open_table(None)?))
    }

    fn commit(&self, records: &[Put]) -> Result<()> {
        self.write(records, WriteFlags::UPSERT)
    }
}

impl<'a> View for (&'a Transaction<'a, RO, NoWriteMap>, Table<'a>) {
    #[inline]
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let found: Option<Cow<[u8]>> = self.0.get(&self.1, key(position).to_ne_bytes())?;
        Ok(found.map(|record| look(&record)))
    }
}
