//! LMDB through heed: one file, the unnamed database, native integer keys, appended when loading.

use heed::byteorder::NativeEndian;
use heed::types::{Bytes, U64};
use heed::{CommitOrAbort, Env, EnvFlags, EnvOpenOptions, IntegerComparator, PutFlags, RoTxn};
use regionstore::Position;

use super::peer::{Engine, View};
use super::{Put, Setup};
use crate::Result;
use crate::key::key;

type Table<'e> = heed::Database<'e, U64<NativeEndian>, Bytes, IntegerComparator>;

pub struct Lmdb(Env);

impl Lmdb {
    fn table(&self) -> Result<Table<'_>> {
        let opened = self.0.open_databases_and_commit(self.0.read_txn()?, |opener, txn| {
            let options = opener.database_options().types().key_comparator();
            options.open(txn).map(CommitOrAbort::<_, ()>::Commit)
        })?;
        Ok(opened.unwrap_commit().ok_or("LMDB has no unnamed database")?)
    }

    fn write(&self, records: &[Put], flags: PutFlags) -> Result<()> {
        let table = self.table()?;
        let mut txn = self.0.write_txn()?;
        for (position, record) in records {
            table.put_with_flags(&mut txn, flags, &key(*position), record)?;
        }
        Ok(txn.commit()?)
    }
}

impl Engine for Lmdb {
    type View<'a> = (Table<'a>, RoTxn<'a, heed::WithTls>);

    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        Self::open(setup)?.write(records, PutFlags::APPEND)
    }

    #[expect(unsafe_code, reason = "heed has no safe way to open")]
    fn open(setup: &Setup) -> Result<Self> {
        let mut flags = EnvFlags::NO_SUB_DIR;
        flags.set(EnvFlags::READ_ONLY, !setup.writable);
        let mut options = EnvOpenOptions::new();
        // SAFETY: the flags keep locking and syncing on, and only LMDB changes the file.
        Ok(Self(unsafe { options.map_size(64 << 30).flags(flags).open(setup.data())? }))
    }

    fn view<T>(&self, work: impl FnOnce(Self::View<'_>) -> Result<T>) -> Result<T> {
        work((self.table()?, self.0.read_txn()?))
    }

    fn commit(&self, records: &[Put]) -> Result<()> {
        self.write(records, PutFlags::empty())
    }
}

impl View for (Table<'_>, RoTxn<'_, heed::WithTls>) {
    #[inline]
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        Ok(self.0.get(&self.1, &key(position))?.map(look))
    }
}
