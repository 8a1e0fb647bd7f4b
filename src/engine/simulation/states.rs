//! What a path may hold after a power cut at each step.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use super::kit::{self, Content};
use super::workload::options;
use crate::engine::hash::xxh3_64;
use crate::engine::storage::simulated::Simulated;
use crate::{Database, ErrorKind, Result};

/// A database's content and that of each checkpoint, stamps included, as hashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub live: u64,
    pub checkpoints: BTreeMap<String, u64>,
}

pub fn digest(content: &Content) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (address, (bytes, stamp)) in content {
        (address, xxh3_64(bytes), stamp).hash(&mut hasher);
    }
    hasher.finish()
}

impl State {
    pub fn without_checkpoints(content: &Content) -> Self {
        Self { live: digest(content), checkpoints: BTreeMap::new() }
    }

    pub fn of(db: &Database) -> Result<Self> {
        let mut state = Self::without_checkpoints(&kit::content(&db.snapshot())?);
        for checkpoint in db.list_checkpoints() {
            let name = checkpoint?.name().to_owned();
            state
                .checkpoints
                .insert(name.clone(), digest(&kit::content(&db.open_checkpoint(&name)?)?));
        }
        Ok(state)
    }

    /// `None` if there is no database.
    pub fn read(disk: &Simulated, path: &str) -> Result<Option<Self>> {
        match options(true).read_only(true).open_on(disk.storage(), Path::new(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            db => Self::of(&db?).map(Some),
        }
    }
}

/// A state that a path may show from one step on, and must have reached by another.
#[derive(Clone)]
struct Version {
    state: Option<State>,
    possible_from: usize,
    certain_from: Option<usize>,
}

/// The states of one path, oldest first. `None` is no database.
#[derive(Clone)]
pub struct Timeline(Vec<Version>);

impl Timeline {
    pub fn starting_with(state: Option<State>) -> Self {
        Self(vec![Version { state, possible_from: 0, certain_from: Some(0) }])
    }

    pub fn never_had_one(&self) -> bool {
        self.0.iter().all(|version| version.state.is_none())
    }

    pub fn begin(&mut self, state: State, step: usize) {
        self.0.push(Version { state: Some(state), possible_from: step, certain_from: None });
    }

    /// `state` has been promised to be durable.
    pub fn promise(&mut self, state: &State, step: usize) {
        if let Some(version) =
            self.0.iter_mut().rfind(|version| version.state.as_ref() == Some(state))
        {
            version.certain_from.get_or_insert(step);
        }
    }

    /// Whether a state has been begun and not yet promised.
    pub fn is_changing(&self, steps: usize) -> bool {
        let last = self.0.iter().rfind(|version| version.possible_from <= steps);
        last.is_some_and(|version| version.certain_from.is_none_or(|step| step >= steps))
    }

    /// Whether `found` is a whole state, no older than the last one promised within `steps`.
    pub fn allows(&self, steps: usize, found: &Option<State>) -> bool {
        let oldest = self
            .0
            .iter()
            .rposition(|version| version.certain_from.is_some_and(|step| step <= steps));
        self.0[oldest.unwrap_or(0)..]
            .iter()
            .any(|version| version.possible_from <= steps && version.state == *found)
    }

    /// What was known after `steps`, for going on from there.
    pub fn until(&self, steps: usize) -> Self {
        let known = |version: &Version| Version {
            certain_from: version.certain_from.filter(|&step| step <= steps),
            ..version.clone()
        };
        Self(self.0.iter().filter(|version| version.possible_from <= steps).map(known).collect())
    }
}
