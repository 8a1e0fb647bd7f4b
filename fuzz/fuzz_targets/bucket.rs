//! A broken bucket is read, published to and collected. Anything but a panic, a hang or a huge
//! allocation will do. The input is also the key slot of an encrypted root, which is all of such a
//! bucket that is parsed before it is authenticated.

#![no_main]

use regionstore::fuzzing::{Disk, Objects};
use regionstore::{Bucket, Result};
use regionstore_fuzz::{WORLD, broken_bucket, options, read_everything};

fn publish(bucket: &Bucket) -> Result<()> {
    let db = Disk::empty().open_over_bucket(&options(), WORLD, bucket)?;
    let (terrain, mut tx) = (db.layer("terrain")?, db.write()?);
    tx.put(&terrain, [55, 2, 0], b"new")?;
    tx.put(&db.layer("new")?, [0, 0, 0], b"new")?;
    tx.remove(&terrain, [60, 1, 0])?;
    tx.commit().and_then(|()| db.publish()).map(drop)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let bucket = broken_bucket(input);
    let root = ("regionstore.root".into(), [b"\x89RGNBK\r\n\x03\x01", input].concat());
    assert!(options().open(&Objects::with(vec![root]).bucket()).is_err());
    if let Ok(db) = options().open(&bucket) {
        read_everything(&db);
        let _ = (publish(&bucket), bucket.collect_garbage(100), db.refresh());
    }
});
