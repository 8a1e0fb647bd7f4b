//! The seam: what a world needs of an object store. Real and simulated stores implement it.

use std::ops::Range;
use std::time::Duration;

use crate::engine::storage::Bytes;

/// No reply is taken that is longer than this and than what was expected.
pub(crate) const MAX_UNEXPECTED_LEN: u64 = 64 << 20;

/// A state of a name's content.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) tag: Option<String>,
    /// What Google's store goes by.
    pub(crate) generation: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Always,
    IfAbsent,
    IfStill(Version),
}

#[derive(Clone)]
pub(crate) enum Action {
    /// All of it, which is about this long.
    Get(u64),
    GetRange(Range<u64>),
    Put(Bytes, Condition),
    /// All names below this one.
    List,
    Delete,
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) name: String,
    pub(crate) action: Action,
}

impl Request {
    pub(crate) fn new(name: impl Into<String>, action: Action) -> Self {
        Self { name: name.into(), action }
    }

    /// About the bytes that it moves.
    pub(crate) fn len(&self) -> u64 {
        match &self.action {
            Action::Get(len) => *len,
            Action::GetRange(range) => range.end - range.start,
            Action::Put(bytes, _) => bytes.len() as u64,
            Action::List | Action::Delete => 0,
        }
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) bytes: Vec<u8>,
    /// The length of all that the name holds.
    pub(crate) whole_len: u64,
    pub(crate) version: Version,
    /// Names and their lengths.
    pub(crate) listed: Vec<(String, u64)>,
}

/// Why a request has failed. The texts are our own, since a store's may quote a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Missing,
    /// The put's condition does not hold.
    Conflict,
    /// The reply is not the range that was asked for.
    WrongRange,
    /// The store cannot do this at all.
    Unsupported,
    /// Asking again will not help.
    Refused(String),
    /// Asking again may help. A put may have landed.
    Failed(String),
}

pub(crate) type Answer = Result<Reply, Fault>;

pub(crate) trait Store: Send + Sync {
    /// Makes the requests side by side, each once, and gives up on them after `timeout`.
    fn send(&self, requests: Vec<Request>, timeout: Duration) -> Vec<Answer>;
    fn pause(&self, time: Duration);
    fn random(&self) -> u64;
}
