//! What changes by itself in the two games, and what takes a player.
//!
//! Whatever no rule knows, such as a mod's block, takes a player. So a gap in these rules lists too
//! much, and hides nothing.

mod causes;
mod entities;
mod judge;
mod kind;
mod numbered;

pub(super) use self::causes::look_for_causes;
pub(super) use self::entities::{despawns, keeps_items};
pub(super) use self::judge::judge;
pub(super) use self::kind::{Kind, is_wild};
use super::Verb;
use crate::worlds::contents::Game;

/// Who or what has made a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Class {
    /// A player.
    Act,
    /// Nobody, but it may follow from an act, as lava flows from where it was poured.
    Effect,
    Natural,
    /// An act, unless this cause is found nearby.
    Doubtful(Cause),
    /// An effect of this cause.
    Explained(Cause),
    /// A whole chunk.
    New,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cause {
    /// Still water makes more of itself.
    Spring,
    /// A sapling becomes a tree.
    Growth,
    /// Leaves go once they have no trunk.
    Decay,
    /// Sand or gravel goes from above a hollow.
    Fall,
    /// It comes to lie further down.
    Landing,
}

/// What it means that one kind of block has become another.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub class: Class,
    /// If it is an act: what was done to the earlier block, and to make the later one.
    pub lost: Option<Verb>,
    pub made: Option<Verb>,
}

pub(super) struct Circumstances {
    pub game: Game,
    /// Of the chunk, before and after.
    pub versions: [i32; 2],
    pub section: i32,
    /// Whether Minecraft 1.18 may have added land below the chunk meanwhile.
    pub was_deepened: bool,
    /// Whether the game has generated land next to the chunk meanwhile.
    pub is_at_frontier: bool,
}

/// Without the game's or the mod's name.
pub(super) fn base_name(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// Whether `name` is among `patterns`, which spaces part. A `*` at an end stands for anything.
fn is_among(name: &str, patterns: &str) -> bool {
    patterns.split_ascii_whitespace().any(|it| match (it.strip_prefix('*'), it.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => name == it,
    })
}
