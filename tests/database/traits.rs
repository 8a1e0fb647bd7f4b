//! The traits that users rely on. Most are inferred, so a private field can take one away.

use std::fmt::Debug;

use regionstore::typed::{Schema, TypedError, TypedLayer, TypedValues};
use regionstore::*;

const fn shared<T: Clone + Debug + Send + Sync + 'static>() {}
const fn sent<T: Debug + Send + 'static>() {}
const fn error<T: std::error::Error + Send + Sync + 'static>() {}

macro_rules! assert_all {
    ($check:ident: $($type:ty),*) => { const _: () = { $($check::<$type>();)* }; };
}

assert_all!(shared: Database, Layer, Values, Snapshot, Chunk, Entry, Entry<String>, Error);
assert_all!(shared: Options, LayerOptions, Selection, Prune, Progress, Checkpoint, Change, Cached);
assert_all!(shared: Stats, Usage, DiskUsage, BackupReport, VerifyReport, RepairReport, Damage);
assert_all!(shared: Schema<u8>, TypedLayer<u8>, TypedValues<u8>);
assert_all!(shared: Receipt, SaveState);
assert_all!(sent: Batch, Saver, Request<Chunk>, Entries, Entries<String>, Changes);
assert_all!(error: Error, TypedError);
