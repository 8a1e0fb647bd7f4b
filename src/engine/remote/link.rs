//! Requests to a store, with deadlines and retries.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::probe::Conditions;
use super::retry::Retry;
use super::store::{Answer, Fault, Reply, Request, Store};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::storage::Storage;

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
    pub(super) conditions: OnceLock<Conditions>,
}

impl Link {
    pub(crate) fn new(store: Arc<dyn Store>, url: &str, deadline: Duration) -> Arc<Self> {
        let (traffic, conditions) = (Traffic::default(), OnceLock::new());
        Arc::new(Self { store, url: url.into(), deadline, traffic, conditions })
    }

    /// See [`Store::restrict`].
    pub(crate) fn restrict(&self, like: &Storage) -> Result<()> {
        self.store.restrict(like)
    }

    /// See [`Store::for_copies`].
    pub(crate) fn for_copies(&self, storage: Storage) -> Storage {
        self.store.for_copies(storage)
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

    /// Between half of `time` and all of it, so that rivals fall out of step.
    pub(super) fn scattered(&self, time: Duration) -> Duration {
        time.mul_f64(0.5 + (self.random() % 512) as f64 / 1024.0)
    }

    pub(super) fn wait(&self, time: Duration) {
        self.store.pause(time);
    }

    /// Makes each request once.
    pub(super) fn round_trip(&self, requests: Vec<Request>, patience: Duration) -> Vec<Answer> {
        self.traffic.sent.fetch_add(requests.iter().map(Request::len).sum(), Relaxed);
        self.traffic.requests.fetch_add(requests.len() as u64, Relaxed);
        self.traffic.round_trips.fetch_add(1, Relaxed);
        let answers = self.store.send(requests, patience);
        let received = answers.iter().flatten().map(|reply| reply.bytes.len() as u64);
        self.traffic.received.fetch_add(received.sum(), Relaxed);
        answers
    }

    /// Makes requests that are safe to repeat, side by side, until a whole deadline has brought
    /// none of them through.
    pub(super) fn send_all(&self, requests: &[Request]) -> Vec<Answer> {
        let mut answers: Vec<Answer> = requests.iter().map(|_| Err(Fault::Stalled)).collect();
        let (mut open, mut retry) = (Vec::from_iter(0..requests.len()), Retry::new(self));
        while !open.is_empty() {
            let (start, asked) = (Instant::now(), open.len());
            let again = open.iter().map(|&index| requests[index].clone()).collect();
            for (&index, answer) in open.iter().zip(self.round_trip(again, retry.patience())) {
                answers[index] = answer;
            }
            open.retain(|&index| answers[index].as_ref().is_err_and(Fault::may_pass));
            if open.len() < asked {
                retry = Retry::new(self);
            }
            let faults = open.iter().filter_map(|&index| answers[index].as_ref().err());
            if !open.is_empty() && !retry.goes_on(start.elapsed(), faults) {
                break;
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
        Fault::Refused(cause) => cause,
        Fault::Failed(why) => format!("the store has failed ({why}); try again later"),
        Fault::Throttled(wait) => {
            format!(
                "the store is busy, and asks for a wait of {} s; try again then",
                wait.as_secs()
            )
        }
        Fault::Stalled => "the store has not answered before the deadline; try again later".into(),
    };
    Error::at(ErrorKind::Unavailable, path, cause)
}
