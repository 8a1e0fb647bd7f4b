//! What reads ask of the store, and what they make of its failures.

use std::path::Path;
use std::sync::{Arc, Barrier};

use super::store::Trouble;
use super::{backed_up, content, kit, overlay, publish_one, set};
use crate::engine::remote::cache::DiskCache;
use crate::engine::remote::store::Action;
use crate::engine::storage::simulated::Simulated;
use crate::stream::{LayerSource, StreamOptions, Streamer};
use crate::{Batch, Bounds, Cached, Database, Error, ErrorKind, LayerOptions, Position};

#[test]
fn reads_take_few_round_trips_and_fetch_little() {
    let (cloud, _) = backed_up(64, 1000);
    (0..30).for_each(|n| publish_one(&cloud, [n * 2, 0, 63 - n * 2], b"published").unwrap());
    let (bucket, chunk_len) = (cloud.bucket(), 1000);
    let terrain = Database::open_read_only(&bucket).unwrap().layer("terrain").unwrap();
    assert_eq!(terrain.get([40, 0, 40]).unwrap().unwrap().len(), chunk_len);
    let first = bucket.stats();
    assert!(first.round_trips <= 4 && first.bytes_received < 100 << 10, "{first:?}");
    for requests in [1, 1] {
        terrain.get([47, 0, 47]).unwrap().unwrap();
        assert_eq!(bucket.stats().requests, first.requests + requests);
    }

    let view = Bounds::around([20, 0, 30], 12);
    let positions: Vec<Position> = kit::square(64).filter(|&at| view.contains(at)).collect();
    for is_preloaded in [false, true] {
        let bucket = cloud.bucket();
        let terrain = overlay(&Simulated::new(1), &bucket).unwrap().layer("terrain").unwrap();
        assert!(!is_preloaded || terrain.preload(view).unwrap() == 625);
        assert_eq!(terrain.get_many(&positions).unwrap().iter().flatten().count(), 625);
        let stats = bucket.stats();
        assert!(stats.round_trips <= 4 && stats.requests <= 31, "{stats:?}");
        assert!(stats.bytes_received < 2 * 625 * chunk_len as u64 + (512 << 10), "{stats:?}");
    }
}

#[test]
fn a_store_that_answers_wrongly_gives_the_right_bytes_or_is_unavailable() {
    let (cloud, world) = backed_up(20, 1000);
    let expected = kit::content(&world.snapshot()).unwrap();
    let troubles =
        [Trouble::Shifted, Trouble::IgnoresRange, Trouble::Short, Trouble::Down, Trouble::Refused];
    for trouble in troubles {
        let (bucket, connection) = cloud.connect();
        let db = Database::open_read_only(&bucket).unwrap();
        connection.always(trouble);
        match kit::content(&db.snapshot()) {
            Ok(found) => assert!(found == expected && troubles[..2].contains(&trouble)),
            Err(error) => {
                let (terrain, first) = (db.layer("terrain").unwrap(), db.open_checkpoint("first"));
                let errors = [
                    error,
                    terrain.count().unwrap_err(),
                    first.unwrap_err(),
                    db.verify().unwrap_err(),
                ];
                assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Unavailable; 4]);
                assert!(!troubles[..2].contains(&trouble));
            }
        }
        // Throttled: two requests in three fail. Nothing wrong has stayed in a cache.
        connection.script(|index, _| if index % 3 == 2 { Trouble::None } else { Trouble::Down });
        assert!(kit::content(&db.snapshot()).unwrap() == expected, "{trouble:?}");
    }
}

#[test]
fn while_the_store_is_down_saves_go_on_and_nothing_is_built_over_it() {
    let (cloud, world) = backed_up(4, 40);
    let cache = LayerOptions::new().cache(1);
    kit::put_all(&world, &world.layer_with("light", cache).unwrap(), [([0; 3], b"baked")]);
    world.backup_to_bucket(&cloud.bucket()).unwrap();
    let (bucket, connection) = cloud.connect();
    let db = overlay(&Simulated::new(1), &bucket).unwrap();
    let [terrain, light] = ["terrain", "light"].map(|name| db.layer(name).unwrap());

    connection.always(Trouble::Down);
    assert!(matches!(terrain.get_cached([0; 3]).unwrap(), Cached::Miss));
    set(&db, [0, 0, 0], Some(b"saved"));
    set(&db, [1, 0, 0], None);
    let mut batch = Batch::new();
    batch.put(&terrain, [2, 0, 0], b"submitted").unwrap();
    kit::submit(&db, batch).unwrap();
    db.flush().and_then(|()| db.seal()).and_then(|()| db.checkpoint("offline")).unwrap();
    assert_eq!(
        terrain.get_many(&[[0, 0, 0], [1, 0, 0], [2, 0, 0]]).unwrap().iter().flatten().count(),
        2
    );
    assert_eq!(connection.requests(), 0);

    let built = light.get_or_build([0; 3], || Ok::<_, Error>(b"built"));
    assert_eq!(built.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(db.publish().unwrap_err().kind(), ErrorKind::Unavailable);
    connection.always(Trouble::None);
    assert_eq!(*light.get([0; 3]).unwrap().unwrap(), *b"baked");
    assert_eq!(db.publish().unwrap().changes, 3);
}

#[test]
fn saves_and_frames_go_on_in_the_middle_of_a_publish() {
    let (cloud, _) = backed_up(4, 40);
    let (bucket, connection) = cloud.connect();
    let db = overlay(&Simulated::new(1), &bucket).unwrap();
    set(&db, [0, 0, 0], Some(b"first"));
    set(&db, [1, 0, 0], Some(b"only"));
    let fresh = db.layer("fresh").unwrap();
    kit::put_all(&db, &fresh, [([0; 3], b"short-lived")]);
    let (saver, mut is_removed) = (db.clone(), false);
    // On the publisher's own thread, a write would be refused if that held the writer.
    connection.script(move |index, request| {
        set(&saver, [0, 0, 0], Some(format!("request {index}").as_bytes()));
        saver.layer("terrain").unwrap().get_cached([3, 0, 3]).unwrap();
        if request.name.starts_with("objects") && !std::mem::replace(&mut is_removed, true) {
            let mut tx = saver.write().unwrap();
            tx.remove(&fresh, [0; 3]).and_then(|()| tx.commit()).unwrap();
        }
        Trouble::None
    });
    db.publish().unwrap();
    let last = format!("request {}", connection.requests() - 1);
    connection.always(Trouble::None);
    assert_eq!(db.publish().unwrap().changes, 2);
    let found = content(&cloud);
    assert_eq!(found[&kit::chunk_at("terrain", [0; 3])].0, last.as_bytes());
    assert!(!found.contains_key(&kit::chunk_at("fresh", [0; 3])));
}

#[test]
fn a_streamer_neither_waits_for_the_store_nor_generates_over_it() {
    let (cloud, world) = backed_up(4, 40);
    let (mut tx, stamp) = (world.write().unwrap(), crate::Stamp::new().with_version(7));
    tx.put_stamped(&world.layer("terrain").unwrap(), [0; 3], b"stored", stamp).unwrap();
    tx.commit().and_then(|()| world.backup_to_bucket(&cloud.bucket())).unwrap();
    let (bucket, connection) = cloud.connect();
    let db = overlay(&Simulated::new(1), &bucket).unwrap();
    let terrain = db.layer("terrain").unwrap();
    let source = LayerSource::new(&db, &terrain, |_| b"generated".to_vec());
    let mut streamer = Streamer::batched(source, StreamOptions::new(0).threads(1));
    streamer.fill(&[[0; 3]]);
    // Its index has that chunk's place, and is not fetched by following.
    let rival = overlay(&Simulated::new(2), &cloud.bucket()).unwrap();
    [[-9, 0, -9], [9, 0, 9]].into_iter().for_each(|at| set(&rival, at, Some(b"another's")));
    rival.publish().and_then(|_| db.follow()).unwrap();

    let frame = std::thread::current().id();
    connection.script(move |_, _| {
        assert_ne!(std::thread::current().id(), frame);
        Trouble::Down
    });
    streamer.get_mut([0; 3]).unwrap().push(b'!');
    let mut saver = crate::Saver::new(&db);
    streamer.save_into(&mut saver).and_then(|()| saver.flush()).unwrap();
    assert_eq!(
        (connection.requests(), terrain.get([0; 3]).unwrap().unwrap().stamp().version()),
        (0, 7)
    );
    kit::eventually("a failed load", || {
        streamer
            .update(&[[3, 0, 3]])
            .iter()
            .any(|event| format!("{event:?}").contains("Unavailable"))
    });
    assert!(streamer.get([3, 0, 3]).is_none());
}

#[test]
fn many_threads_that_want_one_range_make_one_request() {
    let (cloud, _) = backed_up(20, 1000);
    let (bucket, connection) = cloud.connect();
    let terrain = Database::open_read_only(&bucket).unwrap().layer("terrain").unwrap();
    assert!(terrain.contains([9, 0, 9]).unwrap());
    connection.script(|_, _| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        Trouble::None
    });
    let start = Arc::new(Barrier::new(8));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (start.wait(), terrain.get([9, 0, 9]).unwrap().unwrap()));
        }
    });
    assert_eq!(connection.requests(), 1);
}

#[test]
fn the_cache_on_disk_outlives_a_process_stays_bounded_and_is_checked() {
    let (cloud, world) = backed_up(50, 1200);
    let (disk, expected) = (Simulated::new(1), kit::content(&world.snapshot()).unwrap());
    let read = |limit: u64| {
        let cache = DiskCache::new(disk.storage(), Path::new("/cache"), limit);
        let (bucket, connection) = cloud.connect_with(cache);
        let db = Database::open_read_only(&bucket).unwrap();
        connection.always(Trouble::None);
        assert!(kit::content(&db.snapshot()).unwrap() == expected);
        assert!(disk.files().values().sum::<usize>() as u64 <= limit);
        connection.requests()
    };
    assert!(read(10 << 20) > 0);
    assert_eq!(read(10 << 20), 0);
    for path in disk.files().keys() {
        disk.edit(path, |bytes| {
            bytes.iter_mut().skip(2000).step_by(40_000).for_each(|byte| *byte ^= 1)
        });
    }
    assert!(read(10 << 20) > 0);
    assert_eq!(read(10 << 20), 0);
    assert!(read(2200 << 10) > 0);
}

#[test]
fn rot_in_the_store_is_damage_and_merges_go_on_around_it() {
    let (cloud, _) = backed_up(20, 1000);
    let published = kit::noise(1000, 500);
    publish_one(&cloud, [30, 0, 0], &published).unwrap();
    for needle in [kit::noise(0, 1000), published] {
        cloud.edit(|objects| {
            for bytes in objects.values_mut() {
                let at = bytes.windows(32).position(|window| window == &needle[..32]);
                at.into_iter().for_each(|at| bytes[at] ^= 1);
            }
        });
    }
    (31..42).for_each(|x| publish_one(&cloud, [x, 0, 0], &kit::noise(x as u64, 500)).unwrap());
    cloud.bucket().collect_garbage(1).unwrap();
    assert!(cloud.published_runs() == 1, "the runs have been merged");
    let db = Database::open_read_only(&cloud.bucket()).unwrap();
    let terrain = db.layer("terrain").unwrap();
    for position in [[0, 0, 0], [30, 0, 0]] {
        assert_eq!(terrain.get(position).unwrap_err().kind(), ErrorKind::Damaged);
        let address = kit::chunk_at("terrain", position);
        assert!(db.verify().unwrap().damage.iter().any(|it| it.address.as_ref() == Some(&address)));
    }
    assert!([[0, 0, 1], [31, 0, 0]].iter().all(|&at| terrain.get(at).unwrap().is_some()));

    let db = Database::open_read_only(&cloud.bucket()).unwrap();
    cloud.edit(|objects| objects.retain(|name, _| !name.starts_with("objects")));
    assert_eq!(db.layer("terrain").unwrap().get([0, 0, 1]).unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(cloud.bucket().collect_garbage(1).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn an_interrupted_backup_does_not_send_again_what_has_arrived() {
    let (_, world) = backed_up(20, 1000);
    let (bucket, connection) = super::Cloud::default().connect();
    connection.script(|_, request| match (&request.action, request.name.ends_with("root")) {
        (Action::Put(..), true) => Trouble::Down,
        _ => Trouble::None,
    });
    assert_eq!(world.backup_to_bucket(&bucket).unwrap_err().kind(), ErrorKind::Unavailable);
    connection.always(Trouble::None);
    assert_eq!(world.backup_to_bucket(&bucket).unwrap().bytes_copied, 0);
}
