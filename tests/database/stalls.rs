//! Nothing waits for ever, or for long work of another thread's. A fault shows as a hang.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::task::{Context, Wake, Waker};

use regionstore::{Batch, Database, Error, ErrorKind, Options, Progress};

use crate::kit;

#[test]
fn saving_and_sealing_go_on_while_a_compaction_stands_still() {
    let folder = tempfile::tempdir().unwrap();
    let db =
        kit::short_regions().auto_seal(true).seal_after(256 << 10).open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let chunks = |round: u64, xs: std::ops::Range<i32>| {
        xs.map(move |x| ([x, 0, 0], kit::noise(round << 32 | x as u64, 4000)))
    };
    kit::put_all(&db, &layer, chunks(0, 0..600));
    let ((has_stopped, stopped), (go_on, goes_on)) = (mpsc::channel(), mpsc::channel::<()>());
    let goes_on = Mutex::new(goes_on);
    let progress = Progress::new().on_update(move |_, _| {
        let _ = has_stopped.send(());
        let _ = goes_on.lock().unwrap().recv();
    });
    std::thread::scope(|scope| {
        let compaction = scope.spawn(|| db.with_progress(&progress).compact());
        stopped.recv().unwrap();
        let rewrites = db.stats().rewrites();
        // Many times what holds a writer back, in the region at hand and outside it.
        for round in 1..30 {
            kit::put_all(&db, &layer, chunks(round, 0..25).chain(chunks(round, 575..600)));
        }
        kit::eventually("sealing goes on", || db.stats().rewrites() > rewrites);
        drop(go_on);
        compaction.join().unwrap().unwrap();
    });
    for (position, bytes) in chunks(29, 0..25).chain(chunks(0, 25..575)).chain(chunks(29, 575..600))
    {
        assert!(*layer.get(position).unwrap().unwrap() == bytes);
    }
}

#[test]
fn a_writer_that_has_outrun_sealing_goes_on_before_a_whole_region_is_done() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().seal_after(64 << 10).open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let put = |round: u64, xs: std::ops::Range<i32>| {
        kit::put_all(&db, &layer, xs.map(|x| ([x, 0, 0], kit::noise(round << 32 | x as u64, 2000))))
    };
    put(0, 0..2000);
    db.seal().unwrap();
    put(1, 0..1);
    let ((has_stopped, stopped), (go_on, goes_on)) = (mpsc::channel(), mpsc::channel::<()>());
    let goes_on = Mutex::new(goes_on);
    let progress = Progress::new().on_update(move |done, total| {
        if done > total * 3 / 4 {
            let _ = has_stopped.send(());
            let _ = goes_on.lock().unwrap().recv();
        }
    });
    std::thread::scope(|scope| {
        let sealing = scope.spawn(|| db.with_progress(&progress).seal());
        stopped.recv().unwrap();
        // Nearly three times what holds a writer back.
        (2..12).for_each(|round| put(round, 0..25));
        drop(go_on);
        sealing.join().unwrap().unwrap();
    });
    assert!(*layer.get([24, 0, 0]).unwrap().unwrap() == kit::noise(11 << 32 | 24, 2000));
}

#[test]
fn builders_that_need_each_others_chunks_come_to_an_end() {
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
    let itself = || layer.get_or_build([5; 3], || Ok::<_, Error>(b"")).map(|chunk| chunk.to_vec());
    assert_eq!(layer.get_or_build([5; 3], itself).unwrap_err().kind(), ErrorKind::InvalidUse);
}

struct Unruly(Database, AtomicBool);

impl Wake for Unruly {
    fn wake(self: Arc<Self>) {
        self.1.store(self.0.write().is_ok(), SeqCst);
        panic!("as this test means it to");
    }
}

#[test]
fn a_waker_may_take_the_writer_and_may_panic() {
    let db = Database::in_memory().unwrap();
    let batch = || {
        let mut batch = Batch::new();
        batch.put_value("player", b"items").map(|()| batch).unwrap()
    };
    let (open, unruly) = (db.write().unwrap(), Arc::new(Unruly(db.clone(), false.into())));
    let (mut ticket, waker) = (db.submit(batch()).unwrap(), Waker::from(unruly.clone()));
    assert!(Pin::new(&mut ticket).poll(&mut Context::from_waker(&waker)).is_pending());
    drop(open);
    kit::eventually("it has had the writer", || unruly.1.load(SeqCst));
    db.submit(batch()).unwrap().wait().unwrap();
}
