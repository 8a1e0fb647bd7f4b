//! Stores that throttle, connections that stall, and slow lines.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use regionstore::{Bucket, BucketOptions, Database, ErrorKind};

use super::mock::http::{Request, Response, serve};
use super::mock::s3::{Dialect, S3, options, refusal};
use crate::kit::{self, content};

/// A kind of request: its method, and a part of its path.
type Kind = (&'static str, &'static str);
const KINDS: [Kind; 3] = [("GET", ".root"), ("PUT", "/objects/"), ("PUT", ".root")];

fn is_of((method, part): Kind, request: &Request<'_>) -> bool {
    request.method == method && request.path.contains(part)
}

fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    std::thread::scope(|scope| cases.into_iter().for_each(|it| drop(scope.spawn(|| check(it)))));
}

#[track_caller]
fn assert_backs_up(store: &S3, through: BucketOptions, len: usize) {
    let world = Database::in_memory().unwrap();
    kit::put_all(&world, &world.layer("terrain").unwrap(), [([0; 3], kit::noise(1, len))]);
    world.backup_to_bucket(&Bucket::new(through).unwrap()).unwrap();
    let copy = Database::open_read_only(&Bucket::new(options(&store.serve())).unwrap()).unwrap();
    assert!(content(&copy.snapshot()).unwrap() == content(&world.snapshot()).unwrap());
}

#[test]
fn a_store_that_throttles_is_outwaited_and_left_alone_as_long_as_it_asks() {
    side_by_side(
        KINDS.into_iter().flat_map(|kind| [(kind, true), (kind, false)]),
        |(kind, asks)| {
            let (store, since, refused) =
                (S3::new(Dialect::Amazon), OnceLock::new(), Arc::default());
            let times: Arc<Mutex<u32>> = Arc::clone(&refused);
            let endpoint = store.serve_behind(move |request| {
                let is_busy = is_of(kind, request)
                    && since.get_or_init(Instant::now).elapsed() < Duration::from_secs(2);
                *times.lock().unwrap() += u32::from(is_busy);
                let busy = is_busy.then(|| refusal(503, "SlowDown"))?;
                Some(if asks { busy.with("Retry-After", 2) } else { busy })
            });
            assert_backs_up(&store, options(&endpoint), 100);
            // A backup of one chunk has three objects.
            assert!(!asks || *refused.lock().unwrap() <= 3, "{kind:?}");
        },
    );
}

#[test]
fn a_wait_past_the_deadline_is_named_and_not_begun() {
    let endpoint = serve(|_| refusal(503, "SlowDown").with("Retry-After", 86_400));
    let error = Database::open_read_only(&Bucket::new(options(&endpoint)).unwrap()).unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.to_string().contains("86400 s"));
}

#[test]
fn a_stalled_connection_is_replaced() {
    side_by_side(KINDS.into_iter().chain([("GET", "/worlds")]).enumerate(), |(index, kind)| {
        let (store, has_stalled) = (S3::new(Dialect::Amazon), Arc::new(AtomicBool::new(false)));
        let stalls = has_stalled.clone();
        let endpoint = store.serve_behind(move |request| {
            let is_meant =
                is_of(kind, request) && (index < KINDS.len() || !request.query.is_empty());
            (is_meant && !stalls.swap(true, Relaxed)).then(Response::silence)
        });
        assert_backs_up(&store, options(&endpoint).deadline(Duration::from_secs(9)), 100);
        assert!(has_stalled.load(Relaxed));
    });
}

#[test]
fn a_slow_uplink_takes_as_long_as_it_needs() {
    const BYTES_A_SECOND: f64 = 75_000.0;
    let store = S3::new(Dialect::Amazon);
    let origin = store.clone();
    let endpoint = serve(move |request| {
        let (start, mut body, mut piece) = (Instant::now(), Vec::new(), [0; 4096]);
        while let Ok(len @ 1..) = request.body.read(&mut piece) {
            body.extend_from_slice(&piece[..len]);
            let due = Duration::from_secs_f64(body.len() as f64 / BYTES_A_SECOND);
            std::thread::sleep(due.saturating_sub(start.elapsed()));
        }
        origin.answer(&mut Request {
            method: request.method.clone(),
            path: request.path.clone(),
            query: request.query.clone(),
            head: request.head.clone(),
            body: &mut &body[..],
        })
    });
    assert_backs_up(&store, options(&endpoint).deadline(Duration::from_secs(4)), 800_000);
}
