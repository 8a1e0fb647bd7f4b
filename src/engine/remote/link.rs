//! Requests to a store, with deadlines and retries.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::store::{Action, Answer, Fault, Reply, Request, Store};
use crate::engine::error::{Error, ErrorKind, Result};

pub(super) const TRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// A deadline is later by a second for this many bytes.
const SLOWEST_RATE: u64 = 128 << 10;

#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) requests: AtomicU64,
    pub(crate) round_trips: AtomicU64,
    pub(crate) sent: AtomicU64,
    pub(crate) received: AtomicU64,
}

pub(crate) struct Link {
    store: Arc<dyn Store>,
    /// Without any secret.
    pub(crate) url: PathBuf,
    pub(super) deadline: Duration,
    pub(crate) traffic: Traffic,
}

impl Link {
    pub(crate) fn new(store: Arc<dyn Store>, url: &str, deadline: Duration) -> Arc<Self> {
        Arc::new(Self { store, url: url.into(), deadline, traffic: Traffic::default() })
    }

    pub(crate) fn random(&self) -> u64 {
        self.store.random()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        format!("{}/{name}", self.url.display()).into()
    }

    pub(crate) fn error(&self, kind: ErrorKind, cause: impl Into<String>) -> Error {
        Error::at(kind, &self.url, cause)
    }

    /// Waits for between half of `time` and all of it, so that rivals fall out of step.
    pub(super) fn pause(&self, time: Duration) {
        self.store.pause(time.mul_f64(0.5 + (self.random() % 512) as f64 / 1024.0));
    }

    pub(super) fn pause_after_failure(&self, tries: u32) {
        self.pause(FIRST_PAUSE * (1 << (tries - 1)));
    }

    fn time_for(&self, requests: &[Request]) -> Duration {
        let bytes: u64 = requests.iter().map(Request::len).sum();
        self.deadline + Duration::from_secs(bytes / SLOWEST_RATE)
    }

    fn round_trip(&self, requests: Vec<Request>, timeout: Duration) -> Vec<Answer> {
        let puts = requests.iter().filter(|request| matches!(request.action, Action::Put(..)));
        self.traffic.sent.fetch_add(puts.map(Request::len).sum(), Relaxed);
        self.traffic.requests.fetch_add(requests.len() as u64, Relaxed);
        self.traffic.round_trips.fetch_add(1, Relaxed);
        let answers = self.store.send(requests, timeout);
        let received = answers.iter().flatten().map(|reply| reply.bytes.len() as u64);
        self.traffic.received.fetch_add(received.sum(), Relaxed);
        answers
    }

    /// For a put that must not be repeated blindly.
    pub(super) fn send_once(&self, request: Request) -> Answer {
        let requests = vec![request];
        let timeout = self.time_for(&requests);
        self.round_trip(requests, timeout).remove(0)
    }

    /// Makes requests that are safe to repeat, side by side, until the deadline.
    pub(super) fn send_all(&self, requests: &[Request]) -> Vec<Answer> {
        let deadline = Instant::now() + self.time_for(requests);
        let mut answers: Vec<Answer> = requests
            .iter()
            .map(|_| Err(Fault::Failed("there was no time to ask".into())))
            .collect();
        for tries in 0..TRIES {
            let has_failed = |index: &usize| matches!(answers[*index], Err(Fault::Failed(_)));
            let open: Vec<usize> = (0..requests.len()).filter(has_failed).collect();
            if open.is_empty() || Instant::now() >= deadline {
                break;
            }
            if tries > 0 {
                self.pause_after_failure(tries);
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
            let again = open.iter().map(|&index| requests[index].clone()).collect();
            for (index, answer) in open.into_iter().zip(self.round_trip(again, left)) {
                answers[index] = answer;
            }
        }
        answers
    }

    pub(super) fn send(&self, request: Request) -> Answer {
        self.send_all(&[request]).remove(0)
    }

    /// Fails unless every one of them succeeds.
    pub(super) fn demand(&self, requests: &[Request]) -> Result<Vec<Reply>> {
        let answers = requests.iter().zip(self.send_all(requests));
        answers
            .map(|(request, answer)| answer.map_err(|fault| self.failure(&request.name, fault)))
            .collect()
    }

    pub(super) fn failure(&self, name: &str, fault: Fault) -> Error {
        unavailable(&self.path(name), fault)
    }
}

fn unavailable(path: &Path, fault: Fault) -> Error {
    let cause = match fault {
        Fault::Missing => "the store has no such bucket; check the URL".into(),
        Fault::Conflict => "the store is busy with this name; try again".into(),
        Fault::WrongRange => "the host does not serve the ranges that it is asked for".into(),
        Fault::Unsupported => "the store can only be read".into(),
        Fault::Refused(why) => format!("the store refuses ({why}); check the keys and the URL"),
        Fault::Failed(why) => format!("the store has failed ({why}); try again later"),
    };
    Error::at(ErrorKind::Unavailable, path, cause)
}
