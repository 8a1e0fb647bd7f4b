//! Encrypted buckets in the hands of a store that reads, changes and swaps what it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;

use super::kills::{ENDINGS, at_every_request, die_at};
use super::store::{Cloud, Trouble};
use super::{backed_up, backed_up_to, content, kit, options, overlay, publish_one, set};
use crate::engine::format::bucket::root;
use crate::engine::remote::cache::DiskCache;
use crate::engine::remote::store::Action;
use crate::engine::storage::simulated::Simulated;
use crate::{Database, Error, ErrorKind};

const CHUNK_LEN: usize = 1000;

fn encrypted(side: i32) -> (Cloud, Database) {
    backed_up_to(Cloud::default().with_password("first"), side, CHUNK_LEN)
}

fn objects(cloud: &Cloud) -> BTreeMap<String, Vec<u8>> {
    cloud.edit(|objects| objects.clone())
}

/// Whether it has bytes of the first chunk, which does not compress, or a root that is in the clear.
fn betrays(bytes: &[u8]) -> bool {
    let chunk = kit::noise(0, CHUNK_LEN);
    bytes.windows(16).any(|it| it == &chunk[..16] || it.starts_with(b"\x89RGNBK\r\n\x03\0"))
}

fn refusal(cloud: &Cloud) -> Error {
    Database::open_read_only(&cloud.bucket()).unwrap_err()
}

#[test]
fn neither_the_store_nor_the_cache_holds_anything_in_the_clear() {
    let seen = |(cloud, _): (Cloud, Database)| {
        publish_one(&cloud, [30, 0, 0], &kit::noise(0, CHUNK_LEN)).unwrap();
        let disk = Simulated::new(1);
        let requests = [(); 2].map(|()| {
            let cache = DiskCache::new(disk.storage(), Path::new("/cache"), 10 << 20);
            let (bucket, connection) = cloud.connect_with(cache);
            let db = Database::open_read_only(&bucket).unwrap();
            assert!(kit::content(&db.snapshot()).unwrap() == content(&cloud));
            connection.requests()
        });
        let mut in_cache = false;
        disk.files().keys().for_each(|path| disk.edit(path, |bytes| in_cache |= betrays(bytes)));
        (objects(&cloud).values().any(|bytes| betrays(bytes)), in_cache, requests)
    };
    let (in_store, in_cache, requests) = seen(backed_up(8, CHUNK_LEN));
    assert!(in_store && in_cache && requests[1] == 1);
    assert_eq!(seen(encrypted(8)), (false, false, requests));
}

#[test]
fn the_same_world_under_the_same_password_shares_no_name_and_no_salt() {
    let ((one, db), other) = (encrypted(8), Cloud::default().with_password("first"));
    db.backup_to_bucket(&other.bucket()).unwrap();
    let (mut names, mut salts) = (BTreeSet::new(), BTreeSet::new());
    for (name, bytes) in [one, other].iter().flat_map(objects).filter(|it| it.0.contains('/')) {
        assert!(names.insert(name));
        assert!(bytes.chunks(16_424).all(|it| salts.insert(*it.last_chunk::<16>().unwrap())));
    }
    assert!(salts.len() > names.len());
}

#[test]
fn encryption_takes_no_more_requests() {
    let requests = |cloud: Cloud| {
        let (db, (bucket, connection)) = (backed_up(8, CHUNK_LEN).1, cloud.connect());
        let mut counts = Vec::new();
        for round in 0..2 {
            set(&db, [0, 0, 0], Some(&[round]));
            db.backup_to_bucket(&bucket).unwrap();
            counts.push(connection.requests());
        }
        let save = overlay(&Simulated::new(1), &bucket).unwrap();
        set(&save, [1, 1, 1], Some(b"published"));
        save.publish().and_then(|_| bucket.collect_garbage(1)).unwrap();
        (counts, connection.requests())
    };
    assert_eq!(requests(Cloud::default().with_password("first")), requests(Cloud::default()));
}

#[test]
fn a_wrong_missing_or_needless_password_is_told_and_nothing_is_sent() {
    let (cloud, db) = encrypted(4);
    // The store has put a clear root of the same world in the place of ours.
    let swapped = cloud.copy();
    swapped.edit(BTreeMap::clear);
    db.backup_to_bucket(&swapped.without_password().bucket()).unwrap();
    set(&db, [0, 0, 0], Some(b"new"));
    for (cloud, cause) in [
        (cloud.with_password("First"), "the password is wrong"),
        (cloud.without_password(), "this bucket is encrypted"),
        (swapped, "not encrypted"),
    ] {
        let before = objects(&cloud);
        let sending = db.backup(crate::Backup::from(&cloud.bucket()).replace(true)).unwrap_err();
        for error in [refusal(&cloud), sending, cloud.bucket().collect_garbage(1).unwrap_err()] {
            assert!(
                error.kind() == ErrorKind::Password && error.cause().contains(cause),
                "{error}"
            );
        }
        assert!(objects(&cloud) == before);
    }
}

#[test]
fn a_changed_block_and_a_swapped_object_are_told_apart() {
    let (start, db) = encrypted(8);
    let longest = |cloud: &Cloud| {
        let mut all = Vec::from_iter(objects(cloud));
        all.sort_by_key(|(_, bytes)| std::cmp::Reverse(bytes.len()));
        all
    };
    let (name, sound) = longest(&start).remove(0);
    let another = longest(&start).into_iter().skip(1).find(|it| it.0.contains('/')).unwrap().1;
    let mut changed = sound.clone();
    changed[20_000] ^= 1;
    let mut shuffled = sound.clone();
    shuffled[..2 * 16_424].rotate_left(16_424);
    for (bytes, cause) in [
        (changed, "was changed"),
        (shuffled, "was changed"),
        (another, "was swapped"),
        (sound[..16_424].to_vec(), "its length"),
    ] {
        let cloud = start.copy();
        cloud.edit(|objects| objects.insert(name.clone(), bytes));
        let bucket = cloud.bucket();
        let (ours, theirs) = (db.layer("terrain").unwrap(), options(true).open(&bucket).unwrap());
        let errors: Vec<Error> = (kit::square(8))
            .filter_map(|at| {
                let chunk = theirs.layer("terrain").unwrap().get(at);
                chunk.map(|it| assert!(it.as_deref() == ours.get(at).unwrap().as_deref())).err()
            })
            .collect();
        assert!(errors.len() > 10 && bucket.stats().requests < 30, "{cause}");
        assert!(errors.iter().all(|it| it.is_damage() && it.cause().contains(cause)), "{errors:?}");
        let damage = theirs.verify().unwrap().damage;
        assert!(damage.iter().any(|it| it.to_string().contains(cause)), "{damage:?}");
    }
}

#[test]
fn no_change_to_the_store_gives_wrong_bytes() {
    let (start, _) = encrypted(3);
    let (expected, names) = (content(&start), Vec::from_iter(objects(&start).into_keys()));
    for seed in 0..kit::rounds("REGIONSTORE_BUCKET_SEEDS", 100) {
        let (cloud, mut rng) = (start.copy(), Rng::with_seed(seed));
        let name = if rng.bool() { root::NAME } else { &names[rng.usize(..names.len())] };
        cloud.edit(|objects| {
            let bytes = objects.get_mut(name).unwrap();
            let at = rng.usize(..bytes.len());
            if rng.u8(..4) == 0 { bytes.truncate(at) } else { bytes[at] ^= rng.u8(1..) }
        });
        let db = Database::open_read_only(&cloud.bucket());
        match db.and_then(|db| kit::content(&db.snapshot())) {
            Ok(found) => assert!(name != root::NAME && found == expected, "{seed}"),
            Err(error) => assert_ne!(error.cause(), "the password is wrong", "{seed}"),
        }
    }
}

#[test]
fn a_new_password_sends_no_data_and_a_running_server_does_not_bring_the_old_one_back() {
    let (start, _) = encrypted(4);
    for ending in ENDINGS {
        at_every_request(6, |nth| {
            let cloud = start.copy();
            let server = overlay(&Simulated::new(1), &cloud.bucket()).unwrap();
            let (bucket, connection) = cloud.connect();
            die_at(&connection, nth, ending);
            let outcome = bucket.change_password("zweites Paßwört");
            cloud.deliver();
            set(&server, [0, 0, 0], Some(b"published"));
            server.publish().unwrap();
            let new = cloud.with_password("zweites Paßwo\u{308}rt");
            let has_changed = Database::open_read_only(&new.bucket()).is_ok();
            assert!(has_changed || outcome.is_err());
            let (right, wrong) = if has_changed { (new, cloud) } else { (cloud, new) };
            assert!(content(&right) == kit::content(&server.snapshot()).unwrap());
            assert_eq!(refusal(&wrong).cause(), "the password is wrong");
            connection.requests() > nth
        });
    }
    let before = objects(&start);
    start.bucket().change_password("second").unwrap();
    assert!(objects(&start).into_iter().all(|it| (before[&it.0] == it.1) == (it.0 != root::NAME)));
}

#[test]
fn a_move_to_encryption_survives_a_kill_keeps_everything_and_leaves_nothing_clear() {
    let (start, db) = backed_up(4, CHUNK_LEN);
    let first = kit::content(&db.open_checkpoint("first").unwrap()).unwrap();
    set(&db, [0, 0, 1], Some(b"a second backup"));
    db.backup_to_bucket(&start.bucket()).unwrap();
    publish_one(&start, [30, 0, 0], &kit::noise(0, CHUNK_LEN)).unwrap();
    let (expected, disk) = (content(&start), Simulated::new(1));
    set(&overlay(&disk, &start.bucket()).unwrap(), [1, 0, 0], Some(b"not yet published"));
    for ending in [Trouble::LostReply, Trouble::Late] {
        at_every_request(25, |nth| {
            let clear = start.copy();
            let cloud = clear.with_password("first");
            let (bucket, connection) = cloud.connect();
            die_at(&connection, nth, ending);
            let outcome = bucket.encrypt();
            let has_moved = clear.bucket().is_encrypted().unwrap().unwrap();
            assert!(has_moved || outcome.is_err());
            assert!(content(if has_moved { &cloud } else { &clear }) == expected);

            cloud.bucket().encrypt().unwrap();
            cloud.deliver();
            for (name, bytes) in objects(&cloud) {
                assert!(!betrays(&bytes), "{ending:?} {nth}");
                assert!(name.rsplit_once('/').is_none_or(|(_, last)| last.len() == 32), "{name}");
            }
            let moved = Database::open_read_only(&cloud.bucket()).unwrap();
            assert!(kit::content(&moved.open_checkpoint("first").unwrap()).unwrap() == first);
            assert!(content(&cloud) == expected, "{ending:?} {nth}");
            connection.requests() > nth
        });
    }
    let cloud = start.with_password("first");
    cloud.bucket().encrypt().unwrap();
    assert_eq!(overlay(&disk, &cloud.bucket()).unwrap().publish().unwrap().changes, 1);
}

#[test]
fn a_move_takes_along_what_rivals_publish_and_outlives_their_collections() {
    let (start, _) = backed_up(4, CHUNK_LEN);
    at_every_request(15, |nth| {
        let clear = start.copy();
        let (cloud, rival) = (clear.with_password("first"), clear.clone());
        let (bucket, connection) = cloud.connect();
        let (sender, published) = std::sync::mpsc::channel();
        connection.script(move |index, _| {
            if index == nth && publish_one(&rival, [30, 0, 0], b"meanwhile").is_ok() {
                rival.bucket().collect_garbage(1).unwrap();
                sender.send(content(&rival)).unwrap();
            }
            Trouble::None
        });
        bucket.encrypt().unwrap();
        assert!(content(&cloud) == published.try_recv().unwrap_or_else(|_| content(&start)));
        connection.requests() > nth
    });
}

#[test]
fn a_long_first_backup_goes_on_where_it_was_cut_off() {
    let db = options(true).open(crate::Place::Memory).unwrap();
    // Each layer is long enough for a file, which takes two objects.
    for layer in 0..36 {
        let chunk = [([0; 3], kit::noise(layer, 270_000))];
        kit::put_all(&db, &db.layer(&format!("layer {layer}")).unwrap(), chunk);
    }
    db.seal().unwrap();
    let cloud = Cloud::default().with_password("first");
    let whole = db.backup_to_bucket(&cloud.copy().bucket()).unwrap().files_copied;
    assert!(whole > 64, "{whole} objects go in one round");
    let (bucket, connection) = cloud.connect();
    connection.script(|index, request| match request.action {
        Action::Put(..) if index > 50 => Trouble::Refused,
        _ => Trouble::None,
    });
    db.backup_to_bucket(&bucket).unwrap_err();
    let other = cloud.copy().with_password("other");
    assert_eq!(db.backup_to_bucket(&other.bucket()).unwrap().files_copied, whole);
    assert!(db.backup_to_bucket(&cloud.bucket()).unwrap().files_copied < whole - 40);
    assert!(content(&cloud) == content(&other));

    let has_note = || objects(&cloud).contains_key("objects/0/key");
    assert!(has_note());
    cloud.bucket().change_password("second").unwrap();
    assert!(!has_note());
}
