//! Worlds in object storage: in memory, in a local folder, on a web server and in S3.

mod cdn;
mod collecting;
mod dialects;
mod keys;
mod local;
mod mock;
mod s3;
mod tls;
mod weather;
mod web;

use std::path::Path;

use regionstore::{
    Address, Bounds, Bucket, Database, ErrorKind, LayerOptions, Options, Selection, Snapshot,
};

use crate::kit::{self, chunk_at, content};

pub fn file_url(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

fn set(db: &Database, x: i32, change: Option<&str>) {
    let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
    match change {
        Some(bytes) => tx.put(&layer, [x, 0, 0], bytes),
        None => tx.remove(&layer, [x, 0, 0]),
    }
    .and_then(|()| tx.commit())
    .unwrap();
}

fn get(db: &Database, x: i32) -> Option<String> {
    let chunk = db.layer("terrain").unwrap().get([x, 0, 0]).unwrap();
    chunk.map(|chunk| String::from_utf8_lossy(&chunk).into())
}

/// Several regions with dictionaries, history in each form, and changes in the head.
fn world_at(path: &Path) -> Database {
    let db = kit::short_regions().open(path).unwrap();
    let chunks = kit::square(36)
        .zip(0..)
        .map(|(at, seed)| (at, [kit::noise(0, 300), kit::noise(seed + 1, 1700)].concat()));
    kit::put_all(&db, &db.layer("terrain").unwrap(), chunks);
    let raw = db.layer_with("heights", LayerOptions::new().compressed(false)).unwrap();
    kit::put_all(&db, &raw, [([0; 3], kit::noise(1, 40_000))]);
    for (day, seals) in [true, true, false].into_iter().enumerate() {
        set(&db, day as i32, None);
        set(&db, 9, Some(&format!("day {day}")));
        let mut tx = db.write().unwrap();
        tx.put_value("spieler/jörg", [day as u8]).and_then(|()| tx.commit()).unwrap();
        db.checkpoint(format!("day {day}")).unwrap();
        if seals {
            db.seal().unwrap();
        }
    }
    db
}

#[track_caller]
fn assert_same_with_history(copy: &Database, original: &Database) {
    assert!(content(&copy.snapshot()).unwrap() == content(&original.snapshot()).unwrap());
    assert_eq!(crate::kit::checkpoints(copy), crate::kit::checkpoints(original));
    for checkpoint in crate::kit::checkpoints(original) {
        let [a, b] =
            [copy, original].map(|db| content(&db.open_checkpoint(checkpoint.name()).unwrap()));
        assert!(a.unwrap() == b.unwrap(), "{}", checkpoint.name());
    }
    assert_eq!(copy.verify().unwrap().damage, []);
}

/// A small world in a bucket, and two servers over it.
fn two_servers(folder: &Path, bucket: &Bucket) -> (Database, [Database; 2]) {
    let world = Database::open(folder.join("world")).unwrap();
    (0..8).for_each(|x| set(&world, x, Some("shipped")));
    world.checkpoint("shipped").unwrap();
    world.backup_to_bucket(bucket).unwrap();
    (world, ["a", "b"].map(|name| Database::open_over_bucket(folder.join(name), bucket).unwrap()))
}

fn at(xs: &[i32]) -> Vec<Address> {
    xs.iter().map(|&x| chunk_at("terrain", [x, 0, 0])).collect()
}

fn only(x: i32) -> Selection {
    Selection::positions([[x, 0, 0]])
}

/// What every store that can be written to must do.
fn backs_up_what_is_new_and_restores(folder: &Path, bucket: &Bucket) {
    let world = world_at(&folder.join("world"));
    assert_eq!(Database::open_read_only(bucket).unwrap_err().kind(), ErrorKind::NotFound);
    let first = world.backup_to_bucket(bucket).unwrap().bytes_copied;
    assert_eq!(world.backup_to_bucket(bucket).unwrap().bytes_copied, 0);
    let reader = Database::open_read_only(bucket).unwrap();
    assert_same_with_history(&reader, &world);

    set(&world, 20, Some("later"));
    let second = world.backup_to_bucket(bucket).unwrap().bytes_copied;
    assert!(first > 2_000_000 && second < 10_000, "{first} {second}");
    assert!(reader.refresh().unwrap() && !reader.refresh().unwrap());
    assert_eq!(get(&reader, 20).unwrap(), "later");

    world.drop_layer("heights").and_then(|_| world.seal()).unwrap();
    assert!(world.backup_to_bucket(bucket).unwrap().bytes_copied < first * 2 / 3);
    assert!(bucket.collect_garbage(1).unwrap().objects > 0);
    bucket.restore(folder.join("restored")).unwrap();
    assert_same_with_history(&Database::open(folder.join("restored")).unwrap(), &world);
    let stranger = Database::in_memory().unwrap().backup_to_bucket(bucket);
    assert_eq!(stranger.unwrap_err().kind(), ErrorKind::NotOurs);
}

/// What every store that honours conditional puts must do.
fn publishes_and_names_clashes(folder: &Path, bucket: &Bucket) {
    let (_, [a, b]) = two_servers(folder, bucket);
    let before = b.snapshot();
    for (x, change) in [(0, Some("a")), (1, None), (2, Some("a")), (20, Some("a"))] {
        set(&a, x, change);
    }
    for (x, change) in [(0, None), (1, Some("b")), (3, Some("b")), (20, Some("b"))] {
        set(&b, x, change);
    }
    assert_eq!(a.publish().unwrap().changes, 4);
    assert_eq!(a.publish().unwrap().changes, 0);
    let published = content(&a.snapshot()).unwrap();
    assert_eq!(a.revert(&Selection::everything()).unwrap(), 0, "it keeps nothing of its own");

    for _ in 0..2 {
        let error = b.publish().unwrap_err();
        assert_eq!((error.kind(), error.clashes()), (ErrorKind::Clash, &at(&[0, 1, 20])[..]));
        assert!(
            content(&Database::open_read_only(bucket).unwrap().snapshot()).unwrap() == published
        );
        // Following hides none of them, and nor does saving again.
        b.follow().unwrap();
        set(&b, 1, Some("b"));
        assert_eq!((b.clashes().unwrap(), get(&b, 2).unwrap()), (at(&[0, 1, 20]), "a".into()));
    }
    b.revert(&only(0)).and_then(|_| b.keep_own(&Selection::everything())).unwrap();
    b.publish().unwrap();
    assert!(a.follow().unwrap() && !a.follow().unwrap());
    let seen = [0, 1, 2, 3, 4, 20].map(|x| get(&a, x).unwrap());
    assert_eq!(seen, ["a", "b", "a", "b", "shipped", "b"]);
    assert_eq!(changed(&before, &b.snapshot()), at(&[0, 1, 2, 3, 20]));
    assert_eq!(a.layer("terrain").unwrap().count().unwrap(), 9);
}

fn changed(old: &Snapshot, new: &Snapshot) -> Vec<Address> {
    let changes = old.diff(new, &Selection::everything()).unwrap();
    let mut found: Vec<_> = changes.map(|change| change.unwrap().address().clone()).collect();
    found.sort();
    found
}

#[test]
fn memory_and_a_local_folder_take_backups_and_publishes() {
    for check in [backs_up_what_is_new_and_restores, publishes_and_names_clashes] {
        let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        check(first.path(), &Bucket::in_memory());
        check(second.path(), &Bucket::new(&file_url(&second.path().join("a bucket ü"))).unwrap());
    }
}

#[test]
fn every_frozen_database_goes_through_a_bucket_and_takes_a_publish() {
    for format in crate::frozen::FORMATS {
        for name in ["single.rgn", "folder", "history"] {
            let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
            let original = Database::open_read_only(kit::frozen(format).join(name)).unwrap();
            original.backup_to_bucket(&bucket).unwrap();
            assert_same_with_history(&Database::open_read_only(&bucket).unwrap(), &original);
            let server = Database::open_over_bucket(folder.path().join("server"), &bucket).unwrap();
            set(&server, 77, Some("published"));
            server.publish().and_then(|_| bucket.restore(folder.path().join("copy"))).unwrap();
            let copy = Database::open(folder.path().join("copy")).unwrap();
            assert_same_with_history(&copy, &Database::open_read_only(&bucket).unwrap());
            copy.backup_to_bucket(&bucket).unwrap();
        }
    }
}

#[test]
fn a_backup_must_have_what_was_published() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let (world, [a, b]) = two_servers(folder.path(), &bucket);
    let restored = |name: &str| {
        bucket.restore(folder.path().join(name)).unwrap();
        Database::open(folder.path().join(name)).unwrap()
    };
    set(&a, 0, Some("a"));
    a.publish().unwrap();
    let stale = restored("stale");
    set(&a, 1, None);
    a.publish().unwrap();
    let fresh = restored("fresh");
    assert_same_with_history(&fresh, &Database::open_read_only(&bucket).unwrap());

    (2..5).for_each(|x| set(&b, x, Some("b")));
    set(&fresh, 2, Some("patched"));
    for _ in 0..2 {
        for lacking in [&world, &stale] {
            set(lacking, 7, Some("however many commits it has"));
            assert_eq!(lacking.backup_to_bucket(&bucket).unwrap_err().kind(), ErrorKind::Forked);
        }
        fresh.seal().and_then(|()| fresh.backup_to_bucket(&bucket)).unwrap();
    }
    // Only what the backup has really changed clashes, also once the old one is collected.
    assert_eq!(b.publish().unwrap_err().clashes(), at(&[2]));
    b.close().unwrap();
    let b = Database::open_over_bucket(folder.path().join("b"), &bucket).unwrap();
    bucket.collect_garbage(1).unwrap();
    assert_eq!(b.clashes().unwrap(), at(&[2]));
    b.revert(&only(2)).and_then(|_| b.publish()).unwrap();
    assert_eq!([0, 1, 2, 3].map(|x| get(&b, x).unwrap_or_default()), ["a", "", "patched", "b"]);
}

#[test]
fn the_last_commits_are_kept_and_an_older_one_has_expired() {
    let folder = tempfile::tempdir().unwrap();
    let url = file_url(&folder.path().join("bucket"));
    let bucket = Bucket::new(&url).unwrap();
    let (_, [a, b]) = two_servers(folder.path(), &bucket);
    set(&b, 0, Some("b"));
    let mut readers = Vec::new();
    for round in 0..30 {
        set(&a, 0, Some(&round.to_string()));
        a.publish().unwrap();
        readers.push(Database::open_read_only(&Bucket::new(&url).unwrap()).unwrap());
    }
    let size = || kit::disk_bytes(&folder.path().join("bucket"));
    let (before, deleted) = (size(), bucket.collect_garbage(10).unwrap().bytes);
    assert!(deleted > 0 && size() < before);
    for (round, reader) in readers.iter().enumerate().skip(20) {
        assert_eq!(get(reader, 0).unwrap(), round.to_string());
    }
    let oldest = readers[0].layer("terrain").unwrap();
    assert_eq!(oldest.get([0; 3]).unwrap_err().kind(), ErrorKind::Expired);
    assert!(readers[0].refresh().unwrap() && *oldest.get([0; 3]).unwrap().unwrap() == *b"29");
    assert_eq!(
        readers[0].open_checkpoint("shipped").unwrap().layer("terrain").unwrap().count().unwrap(),
        8
    );
    assert_eq!(
        b.publish().unwrap_err().clashes(),
        at(&[0]),
        "merges keep what a clash is found by"
    );
}

#[test]
fn layers_match_by_name_and_caches_never_clash() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let (_, [a, b]) = two_servers(folder.path(), &bucket);
    let put = |db: &Database, name: &str, options: LayerOptions, x: i32| {
        kit::put_all(db, &db.layer_with(name, options).unwrap(), [([x, 0, 0], name)]);
    };
    let (plain, cache) = (LayerOptions::new, |sources| LayerOptions::new().cache(sources));
    for (db, names, x) in [(&a, ["caves", "towns"], 0), (&b, ["towns", "caves"], 1)] {
        names.into_iter().for_each(|name| put(db, name, plain(), x));
        put(db, "light", cache(1), 0);
        put(db, "meshes", cache(x as u64), x);
    }
    assert_eq!([&a, &b].map(|db| db.publish().unwrap().changes), [4, 3]);
    let counts = |db: &Database| {
        ["caves", "towns", "light", "meshes"].map(|name| db.layer(name).unwrap().count().unwrap())
    };
    assert_eq!(
        [counts(&Database::open_read_only(&bucket).unwrap()), counts(&b)],
        [[2, 2, 1, 1]; 2]
    );

    a.drop_layer("caves").unwrap();
    assert_eq!(a.publish().unwrap_err().kind(), ErrorKind::InvalidUse);
    let local = Database::open_over(
        folder.path().join("local"),
        &Database::in_memory().unwrap().snapshot(),
    );
    assert_eq!(local.unwrap().publish().unwrap_err().kind(), ErrorKind::InvalidUse);
}

#[test]
fn a_sparse_world_of_many_pages_and_a_hidden_layer_read_as_they_do_at_home() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let (world, mut rng) =
        (kit::short_regions().open(folder.path()).unwrap(), fastrand::Rng::with_seed(1));
    for (round, name) in ["terrain", "terrain", "other", "terrain"].into_iter().enumerate() {
        let chunks =
            (0..3000).map(|seed| ([0; 3].map(|_| rng.i32(-40..40) << round), kit::noise(seed, 90)));
        kit::put_all(&world, &world.layer(name).unwrap(), chunks);
        if round % 2 == 0 {
            world.seal().unwrap();
        }
    }
    world.drop_layer("other").unwrap();
    world.backup_to_bucket(&bucket).unwrap();
    let copy = Options::new().open(&bucket).unwrap();
    assert!(content(&copy.snapshot()).unwrap() == content(&world.snapshot()).unwrap());
    let area = Bounds::around([9, -9, 0], 20);
    let [ours, theirs] = [&world, &copy].map(|db| {
        db.layer("terrain")
            .unwrap()
            .iter_box(area)
            .map(|it| it.unwrap().position())
            .collect::<Vec<_>>()
    });
    assert!(ours == theirs && ours.len() > 100);
}

#[test]
fn a_region_that_was_lost_and_restored_stays_hidden() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let (path, earlier) = (folder.path().join("world"), Database::in_memory().unwrap());
    set(&earlier, 1, Some("all that the backup had"));
    world_at(&path).close().unwrap();
    std::fs::remove_file(kit::file_with(&path, &kit::noise(500, 1700)[..64])).unwrap();
    let world = kit::short_regions().open(&path).unwrap();
    world.restore(&earlier.snapshot(), &Selection::layers(["terrain"])).unwrap();
    world.backup_to_bucket(&bucket).unwrap();
    let copy = Database::open_read_only(&bucket).unwrap();
    assert!(content(&copy.snapshot()).unwrap() == content(&world.snapshot()).unwrap());
}

#[test]
fn a_damaged_world_never_replaces_a_good_backup() {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
    let (world, _) = two_servers(folder.path(), &bucket);
    let (good, bytes) = (content(&world.snapshot()).unwrap(), kit::noise(5, 500));
    kit::put_all(&world, &world.layer("terrain").unwrap(), [([0; 3], &bytes)]);
    world.close().unwrap();
    kit::ruin(&folder.path().join("world"), &bytes);
    let world = Database::open_read_only(folder.path().join("world")).unwrap();
    assert_eq!(world.backup_to_bucket(&bucket).unwrap_err().kind(), ErrorKind::Damaged);
    assert!(content(&Database::open_read_only(&bucket).unwrap().snapshot()).unwrap() == good);
}

#[test]
fn a_url_never_becomes_a_local_folder() {
    let url = "s3://worlds/valley";
    let errors =
        [Database::open(url).unwrap_err(), Database::in_memory().unwrap().backup(url).unwrap_err()];
    assert!(
        errors.iter().all(|error| error.to_string().contains("local path"))
            && !Path::new("s3:").exists()
    );
}

#[test]
fn calls_work_inside_a_runtime() {
    let runtimes = [
        tokio::runtime::Builder::new_current_thread(),
        tokio::runtime::Builder::new_multi_thread(),
    ];
    for mut runtime in runtimes {
        let folder = tempfile::tempdir().unwrap();
        runtime.build().unwrap().block_on(async {
            let bucket = Bucket::new(&file_url(&folder.path().join("bucket"))).unwrap();
            publishes_and_names_clashes(folder.path(), &bucket);
        });
    }
}
