//! What an owner has asked to leave out of a mirror: paths, and patterns of paths.

use std::fmt;

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use super::path::InnerPath;

/// Matching recurses along a pattern, which may come from a database.
const MAX_PATTERN_LEN: usize = 1024;

/// The exclusions that are in force.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Exclusions(Vec<Exclusion>);

/// Either kind starts at the source.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Exclusion {
    Path(InnerPath),
    Pattern(Wildcards),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Wildcards(Pattern);

impl Exclusions {
    pub fn of_paths(paths: impl IntoIterator<Item = InnerPath>) -> Self {
        Self(paths.into_iter().map(Exclusion::Path).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Exclusion> {
        self.0.iter()
    }

    pub fn add(&mut self, exclusion: Exclusion) {
        if !self.0.contains(&exclusion) {
            self.0.push(exclusion);
        }
    }

    /// Removes those that `goes` picks, and says whether there were any.
    pub fn lift(&mut self, mut goes: impl FnMut(&Exclusion) -> bool) -> bool {
        self.0.extract_if(.., |it| goes(it)).count() > 0
    }

    /// Whether `path`, or a folder above it, is excluded.
    pub fn covers(&self, path: &InnerPath) -> bool {
        self.iter().any(|exclusion| exclusion.covers(path))
    }
}

impl Exclusion {
    /// Whether it stands for `path` itself.
    pub fn matches(&self, path: &InnerPath) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        match self {
            Self::Path(excluded) => excluded == path,
            Self::Pattern(Wildcards(pattern)) => {
                pattern.matches_with(&String::from_utf8_lossy(path.as_bytes()), options)
            }
        }
    }

    pub fn covers(&self, path: &InnerPath) -> bool {
        match self {
            Self::Path(excluded) => path.is_within(excluded),
            Self::Pattern(_) => path.ancestors().any(|it| self.matches(&it)),
        }
    }
}

/// As it can be typed again.
impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.fmt(f),
            Self::Pattern(Wildcards(pattern)) if pattern.as_str().contains('/') => pattern.fmt(f),
            Self::Pattern(Wildcards(pattern)) => write!(f, "./{pattern}"),
        }
    }
}

impl TryFrom<String> for Wildcards {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.len() > MAX_PATTERN_LEN {
            return Err("a pattern may have at most 1,024 bytes");
        }
        Pattern::new(&text).map(Self).map_err(|error| error.msg)
    }
}

impl From<Wildcards> for String {
    fn from(Wildcards(pattern): Wildcards) -> Self {
        pattern.as_str().into()
    }
}
