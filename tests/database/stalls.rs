//! Nothing waits for ever, or for long work of another thread's. Each test has a deadline.

use std::sync::{Barrier, Mutex, mpsc};

use regionstore::{Database, Error, ErrorKind, Options, Progress};

use crate::kit;

/// Runs `test` on a thread that is left behind if it hangs.
fn without_hanging(test: impl FnOnce() + Send + 'static) {
    let running = std::thread::spawn(test);
    kit::eventually("the test comes to its end", || running.is_finished());
    running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

#[test]
#[should_panic(expected = "as this test means it to")]
fn a_failure_beside_work_that_stands_still_ends_the_test() {
    without_hanging(|| {
        let db = Database::in_memory().unwrap();
        kit::put_all(&db, &db.layer("terrain").unwrap(), [([0; 3], kit::noise(1, 300_000))]);
        while_stopped(&db, Database::seal, |_, _| true, || panic!("as this test means it to"));
    });
}

/// Does `meanwhile` while `work` stands still, at the first progress for which `stops` holds.
fn while_stopped(
    db: &Database,
    work: fn(&Database) -> regionstore::Result<()>,
    stops: fn(u64, u64) -> bool,
    meanwhile: impl FnOnce(),
) {
    let ((has_stopped, stopped), (go_on, goes_on)) = (mpsc::channel(), mpsc::channel::<()>());
    let goes_on = Mutex::new(goes_on);
    let db = db.with_progress(&Progress::new().on_update(move |done, total| {
        if stops(done, total) {
            let _ = has_stopped.send(());
            let _ = goes_on.lock().unwrap().recv();
        }
    }));
    // The thread owns the sender and this one `go_on`, so a failure of either releases the other.
    let working = std::thread::spawn(move || work(&db));
    stopped.recv().expect("the work stands still before it ends");
    meanwhile();
    drop(go_on);
    working.join().unwrap().unwrap();
}

#[test]
fn saving_and_sealing_go_on_while_a_compaction_stands_still() {
    without_hanging(|| {
        let folder = tempfile::tempdir().unwrap();
        let db =
            kit::short_regions().auto_seal(true).seal_after(256 << 10).open(folder.path()).unwrap();
        let layer = db.layer("terrain").unwrap();
        let chunks = |round: u64, xs: std::ops::Range<i32>| {
            xs.map(move |x| ([x, 0, 0], kit::noise(round << 32 | x as u64, 4000)))
        };
        kit::put_all(&db, &layer, chunks(0, 0..600));
        db.seal().unwrap();
        while_stopped(
            &db,
            Database::compact,
            |_, _| true,
            || {
                let rewrites = db.stats().rewrites;
                // Many times what holds a writer back, in the region at hand and outside it.
                for round in 1..30 {
                    kit::put_all(&db, &layer, chunks(round, 0..25).chain(chunks(round, 575..600)));
                }
                kit::eventually("sealing goes on", || db.stats().rewrites > rewrites);
            },
        );
        for (position, bytes) in
            chunks(29, 0..25).chain(chunks(0, 25..575)).chain(chunks(29, 575..600))
        {
            assert!(*layer.get(position).unwrap().unwrap() == bytes);
        }
    });
}

#[test]
fn a_writer_that_has_outrun_sealing_goes_on_before_a_whole_region_is_done() {
    without_hanging(|| {
        let folder = tempfile::tempdir().unwrap();
        let db = Options::new().seal_after(64 << 10).open(folder.path()).unwrap();
        let layer = db.layer("terrain").unwrap();
        let put = |round: u64, xs: std::ops::Range<i32>| {
            kit::put_all(
                &db,
                &layer,
                xs.map(|x| ([x, 0, 0], kit::noise(round << 32 | x as u64, 2000))),
            )
        };
        put(0, 0..2000);
        db.seal().unwrap();
        put(1, 0..1);
        while_stopped(
            &db,
            Database::seal,
            |done, total| done > total * 3 / 4,
            || {
                // Nearly three times what holds a writer back.
                (2..12).for_each(|round| put(round, 0..25));
            },
        );
        assert!(*layer.get([24, 0, 0]).unwrap().unwrap() == kit::noise(11 << 32 | 24, 2000));
    });
}

#[test]
fn builders_that_need_each_others_chunks_come_to_an_end() {
    without_hanging(|| {
        let db = Database::in_memory().unwrap();
        let (layer, both_building) = (db.layer("light").unwrap(), Barrier::new(2));
        let build = |own: i32| {
            layer.get_or_build([own, 0, 0], || {
                both_building.wait();
                layer
                    .get_or_build([1 - own, 0, 0], || Ok::<_, Error>(b"lit"))
                    .map(|other| other.to_vec())
            })
        };
        std::thread::scope(|scope| {
            for thread in [0, 1].map(|own| scope.spawn(move || build(own))) {
                assert_eq!(*thread.join().unwrap().unwrap(), *b"lit");
            }
        });
        let itself =
            || layer.get_or_build([5; 3], || Ok::<_, Error>(b"")).map(|chunk| chunk.to_vec());
        assert_eq!(layer.get_or_build([5; 3], itself).unwrap_err().kind(), ErrorKind::InvalidUse);
    });
}
