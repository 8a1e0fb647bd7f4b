//! A broken bucket is read, published to and collected. Anything but a panic, a hang or a huge
//! allocation will do.

#![no_main]

use regionstore::fuzzing::Disk;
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
    if let Ok(db) = options().open(&bucket) {
        read_everything(&db);
        let _ = (publish(&bucket), bucket.collect_garbage(100), db.refresh());
    }
});
