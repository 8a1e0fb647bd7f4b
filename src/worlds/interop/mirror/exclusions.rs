//! What an owner has asked to leave out of a mirror.

use serde::{Deserialize, Serialize};

use super::path::InnerPath;

/// The exclusions that are in force.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Exclusions(Vec<Exclusion>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Exclusion {
    Path(InnerPath),
}

impl Exclusions {
    pub fn of_paths(paths: impl IntoIterator<Item = InnerPath>) -> Self {
        Self(paths.into_iter().map(Exclusion::Path).collect())
    }

    pub fn add(&mut self, path: InnerPath) {
        if !self.0.contains(&Exclusion::Path(path.clone())) {
            self.0.push(Exclusion::Path(path));
        }
    }

    /// Whether `path`, or a folder above it, is excluded.
    pub fn covers(&self, path: &InnerPath) -> bool {
        self.0.iter().any(|Exclusion::Path(excluded)| path.is_within(excluded))
    }
}
