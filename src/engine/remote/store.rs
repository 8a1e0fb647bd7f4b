//! The seam: what a world needs of an object store. Real and simulated stores implement it.

use std::ops::Range;
use std::time::Duration;

use super::probe;
use crate::engine::format::bucket::root;
use crate::engine::storage::{Bytes, Storage};

/// No reply is taken that is longer than this and than what was expected.
pub(crate) const MAX_UNEXPECTED_LEN: u64 = 64 << 20;
/// How the names beside the objects start, such as the root's.
pub(crate) const OWN_NAMES: &str = "regionstore.";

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
    /// All of a short one, by whatever means there are to get past a cache in front of the store.
    GetPastCaches,
    GetRange(Range<u64>),
    Put(Bytes, Condition),
    /// All names below this one.
    List,
    Delete,
    /// The versions below this name that the store keeps although nobody has asked it to. Most stores
    /// have none, and do not support it.
    ListHidden,
    DeleteHidden(String),
}

/// A version that has been replaced or deleted.
pub(crate) struct Hidden {
    pub(crate) name: String,
    pub(crate) id: String,
    /// `None` for the marker that hides the others.
    pub(crate) len: Option<u64>,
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

    /// The bytes that it puts.
    pub(crate) fn len(&self) -> u64 {
        if let Action::Put(bytes, _) = &self.action { bytes.len() as u64 } else { 0 }
    }

    /// About the bytes that it gets.
    pub(crate) fn reply_len(&self) -> u64 {
        match &self.action {
            Action::Get(len) => *len,
            Action::GetRange(range) => range.end - range.start,
            _ => 0,
        }
    }

    /// Whether its name is one that is put again and again.
    pub(crate) fn may_change(&self) -> bool {
        [root::NAME, probe::NAME].contains(&&*self.name)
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
    pub(crate) hidden: Vec<Hidden>,
    /// Whether a cache in front of the store says that it has answered.
    pub(crate) is_cached: bool,
    /// Whether the store keeps a version of what was deleted.
    pub(crate) is_hidden: bool,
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
    /// Asking again will not help. It says why, and what will.
    Refused(String),
    /// Asking again may help. A put may have landed.
    Failed(String),
    /// The same, once this time has passed.
    Throttled(Duration),
    /// The same, on another connection.
    Stalled,
}

impl Fault {
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Throttled(_) | Self::Stalled)
    }
}

pub(crate) type Answer = Result<Reply, Fault>;

pub(crate) trait Store: Send + Sync {
    /// Makes the requests side by side, each once, and gives up once none has moved for `patience`.
    fn send(&self, requests: Vec<Request>, patience: Duration) -> Vec<Answer>;
    fn pause(&self, time: Duration);
    fn random(&self) -> u64;
    /// Keeps a store on this machine's disks from all who cannot read what this storage makes.
    fn restrict(&self, _like: &Storage) -> crate::Result<()> {
        Ok(())
    }

    /// What makes copies of its world, no more open than the world is.
    fn for_copies(&self, storage: Storage) -> Storage {
        storage
    }
}
