//! What a collection leaves after a merge, and who may still read it.

use std::path::Path;

use regionstore::{Bucket, Database};

use super::file_url;
use crate::kit::{self, content};

const CHUNKS: usize = 1200;
const LIVE_BYTES: u64 = CHUNKS as u64 * 500;

fn bucket_at(path: &Path) -> Bucket {
    Bucket::new(&file_url(&path.join("bucket"))).unwrap()
}

/// A server that has replaced all chunks with each publish.
fn server_after(publishes: u64, path: &Path) -> Database {
    Database::in_memory().unwrap().backup_to_bucket(&bucket_at(path)).unwrap();
    let server = Database::open_over_bucket(path.join("save"), &bucket_at(path)).unwrap();
    for round in 0..publishes {
        // The later ones are a little longer, so that a merge is due.
        let chunks = kit::square(40).take(CHUNKS).zip(round << 20..);
        let chunks = chunks.map(|(at, seed)| (at, kit::noise(seed, 500 + round as usize)));
        kit::put_all(&server, &server.layer("terrain").unwrap(), chunks);
        server.publish().unwrap();
    }
    server
}

#[test]
fn keeping_one_commit_leaves_one_copy_whoever_has_merged() {
    // The collector merges two, and the fifth publish merges all.
    for publishes in [2, 5] {
        let folder = tempfile::tempdir().unwrap();
        server_after(publishes, folder.path());
        bucket_at(folder.path()).collect_garbage(1).unwrap();
        let left = kit::disk_bytes(&folder.path().join("bucket"));
        assert!(left < LIVE_BYTES * 5 / 4, "{left} after {publishes}");
    }
}

#[test]
fn readers_of_the_kept_commit_go_on_in_the_merged_run() {
    let folder = tempfile::tempdir().unwrap();
    let server = server_after(2, folder.path());
    let expected = content(&server.snapshot()).unwrap();
    let open = || Database::open_read_only(&bucket_at(folder.path())).unwrap();
    let [untouched, indexed, halfway] = [open(), open(), open()];
    assert_eq!(indexed.layer("terrain").unwrap().count().unwrap(), CHUNKS as u64);
    let terrain = halfway.layer("terrain").unwrap();
    let mut walk = terrain.iter();
    walk.by_ref().take(10).for_each(|chunk| drop(chunk.unwrap()));
    let late = Database::open_over_bucket(folder.path().join("late"), &bucket_at(folder.path()));
    let late = late.unwrap();

    assert!(bucket_at(folder.path()).collect_garbage(1).unwrap().bytes > LIVE_BYTES);
    super::set(&server, 0, Some("later"));
    server.publish().unwrap();
    assert_eq!(walk.map(Result::unwrap).count(), CHUNKS - 10);
    assert!(untouched.layer("terrain").unwrap().get([3, 0, 3]).unwrap().is_some());
    for reader in [&untouched, &indexed, &halfway, &late] {
        assert!(content(&reader.snapshot()).unwrap() == expected);
    }
    assert!(untouched.verify().unwrap().is_sound());
    super::set(&late, 1, Some("from the old runs"));
    assert_eq!(late.publish().unwrap().changes, 1);
}
