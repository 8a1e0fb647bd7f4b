//! Handing over batches.

use std::sync::Arc;
use std::task::{Context, Poll, Wake};

use regionstore::{Batch, Database, Error, ErrorKind, Layer, LayerOptions, Options, SubmitError};

fn batch(layer: &Layer, x: i32, bytes: &[u8]) -> Batch {
    let mut batch = Batch::new();
    batch.put(layer, [x, 0, 0], bytes).unwrap();
    batch
}

#[test]
fn waiting_batches_are_readable_share_a_sync_and_follow_the_open_transaction() {
    let db = Database::in_memory().unwrap();
    let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
    let tickets: Vec<_> =
        (0..10).map(|round| db.submit(batch(&layer, 0, &[round])).unwrap()).collect();
    assert_eq!(*layer.get([0; 3]).unwrap().unwrap(), [9]);
    assert!(
        tickets.iter().all(|ticket| ticket.try_wait().is_none())
            && db.snapshot().find_layer("terrain").is_none()
    );
    let before = db.stats().syncs();
    tx.put(&layer, [0; 3], b"earlier").and_then(|()| tx.commit_buffered()).unwrap();

    assert_eq!(*db.write().unwrap().get(&layer, [0; 3]).unwrap().unwrap(), [9]);
    assert!(tickets.iter().all(|ticket| matches!(ticket.try_wait(), Some(Ok(())))));
    assert_eq!(db.stats().syncs() - before, 1);
}

#[test]
fn a_full_queue_hands_the_batch_back() {
    let db = Options::new().queue_bytes(10_000).open(regionstore::Place::Memory).unwrap();
    let (layer, blocking) = (db.layer("terrain").unwrap(), db.write().unwrap());
    db.try_submit(batch(&layer, 0, &[0; 20_000])).unwrap();
    let Err(SubmitError::Full(returned)) = db.try_submit(batch(&layer, 1, b"later")) else {
        panic!("the queue is unbounded")
    };
    assert!(!layer.contains([1, 0, 0]).unwrap());
    assert_eq!(
        Error::from(db.try_submit(returned.clone()).unwrap_err()).kind(),
        ErrorKind::OverLimit
    );
    drop(blocking);
    db.submit(returned).unwrap().wait().unwrap();
    assert_eq!(layer.count().unwrap(), 2);
}

#[test]
fn a_batch_for_a_dropped_layer_fails_alone() {
    let db = Database::in_memory().unwrap();
    let (kept, dropped) = (db.layer("kept").unwrap(), db.layer("dropped").unwrap());
    let mut doomed = batch(&dropped, 0, b"x");
    doomed.put(&kept, [5, 0, 0], b"goes down with it").unwrap();
    db.drop_layer("dropped").unwrap();
    let blocking = db.write().unwrap();
    let tickets = [doomed, batch(&kept, 0, b"y")].map(|batch| db.submit(batch).unwrap());
    drop(blocking);
    assert_eq!(
        tickets.map(|ticket| ticket.wait().map_err(|error| error.kind())),
        [Err(ErrorKind::NotFound), Ok(())]
    );
    assert_eq!((kept.count().unwrap(), dropped.count().unwrap()), (1, 0));
}

#[test]
fn a_lost_batch_is_reported_without_its_ticket_but_a_stale_build_is_not() {
    let db = Database::in_memory().unwrap();
    let dropped = db.layer("dropped").unwrap();
    db.drop_layer("dropped").unwrap();
    dropped.get_or_build([0; 3], || Ok::<_, Error>(b"x")).unwrap();
    let caches = [1, 2].map(|print| db.layer_with("meshes", LayerOptions::new().cache(print)));
    db.submit(batch(caches[0].as_ref().unwrap(), 0, b"stale")).unwrap();
    db.flush().unwrap();

    db.submit(batch(&dropped, 0, b"x")).unwrap();
    assert_eq!(db.flush().unwrap_err().kind(), ErrorKind::NotFound);
    db.close().unwrap();
}

#[test]
fn a_ticket_can_be_awaited_without_a_runtime() {
    struct Signal(std::sync::mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    let db = Database::in_memory().unwrap();
    let (blocking, (sender, woken)) = (db.write().unwrap(), std::sync::mpsc::channel());
    let mut ticket =
        std::pin::pin!(db.submit(batch(&db.layer("terrain").unwrap(), 0, b"x")).unwrap());
    let waker = Arc::new(Signal(sender)).into();
    assert!(Future::poll(ticket.as_mut(), &mut Context::from_waker(&waker)).is_pending());
    drop(blocking);
    woken.recv().unwrap();
    assert!(matches!(Future::poll(ticket, &mut Context::from_waker(&waker)), Poll::Ready(Ok(()))));
}

#[test]
fn closing_commits_every_batch_that_was_taken() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let tickets = std::thread::scope(|scope| {
        let submitter = scope.spawn(|| {
            (0..).map_while(|x| db.submit(batch(&layer, x, b"x")).ok()).collect::<Vec<_>>()
        });
        crate::kit::eventually("some batches", || layer.contains([200, 0, 0]).unwrap());
        db.clone().close().unwrap();
        submitter.join().unwrap()
    });
    assert!(tickets.iter().all(|ticket| matches!(ticket.try_wait(), Some(Ok(())))));
    assert_eq!(
        Database::open(folder.path()).unwrap().layer("terrain").unwrap().count().unwrap(),
        tickets.len() as u64
    );
}
