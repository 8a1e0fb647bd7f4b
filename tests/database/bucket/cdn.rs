//! Reading through a cache in front of the store.

use std::collections::HashMap;
use std::sync::Mutex;

use regionstore::{Bucket, BucketOptions, Database, ErrorKind};

use super::mock::http::{Response, serve};
use super::mock::s3::{Dialect, S3, options};
use super::{get, set};

#[derive(Clone, Copy, PartialEq)]
enum Cache {
    /// It keeps what the store does not forbid it to, and does not say so.
    Obedient,
    /// It keeps everything, by path and query.
    Greedy,
    /// It keeps everything, by path alone.
    Stubborn,
}

/// Reads a world, which is then replaced and collected, and gives what a new reader sees.
fn read_again(cache: Cache) -> Database {
    let (store, kept) = (S3::new(Dialect::Amazon), Mutex::new(HashMap::<_, Response>::new()));
    let bucket = Bucket::new(options(&store.serve())).unwrap();
    let front = serve(move |request| {
        let query = Some(request.query.clone()).filter(|_| cache == Cache::Greedy);
        let (key, kept) = ((request.path.clone(), query), &mut *kept.lock().unwrap());
        if let Some(response) = kept.get(&key).cloned() {
            return if cache == Cache::Obedient { response } else { response.with("Age", 60) };
        }
        let response = store.answer(request);
        let is_forbidden = response.headers.contains(&("Cache-Control", "no-cache".into()));
        // Only the root is asked for often enough to stay.
        if request.path.ends_with(".root") && !(is_forbidden && cache == Cache::Obedient) {
            kept.insert(key, response.clone());
        }
        response
    });
    let open = || {
        let options = BucketOptions::new(&format!("{front}/worlds/valley")).disk_cache_bytes(0);
        Database::open_read_only(&Bucket::new(options).unwrap()).unwrap()
    };
    let world = Database::in_memory().unwrap();
    set(&world, 0, Some("old"));
    world.backup_to_bucket(&bucket).unwrap();
    assert_eq!(get(&open(), 0).unwrap(), "old");
    set(&world, 0, Some("new"));
    world.compact().unwrap();
    world.backup_to_bucket(&bucket).and_then(|_| bucket.collect_garbage(1)).unwrap();
    open()
}

#[test]
fn caches_are_told_not_to_keep_the_root() {
    assert_eq!(get(&read_again(Cache::Obedient), 0).unwrap(), "new");
}

#[test]
fn a_root_out_of_a_cache_is_asked_for_again_past_it() {
    assert_eq!(get(&read_again(Cache::Greedy), 0).unwrap(), "new");
}

#[test]
fn a_cache_that_cannot_be_passed_is_named_and_is_no_damage() {
    let error = read_again(Cache::Stubborn).layer("terrain").unwrap().get([0; 3]).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unavailable && error.to_string().contains("cache"),
        "{error}"
    );
}
