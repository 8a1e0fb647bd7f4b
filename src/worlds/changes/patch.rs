//! Changes of one class within one section. Places are made of these.

use std::collections::BTreeMap;

use super::containers::Flow;
use super::rules::Class;
use super::{ContainerChange, EntityChange, Verb};
use crate::{Bounds, Position};

/// How to find a patch's blocks again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    pub chunk: Position,
    pub section: i32,
    pub class: Class,
    pub is_at_frontier: bool,
}

/// How many things of each name something has happened to.
pub(super) type Tally = BTreeMap<(Verb, String), u64>;

pub(super) struct Patch {
    pub bounds: Bounds,
    /// Of one of the changes.
    pub position: Position,
    pub source: Option<Source>,
    /// What it comes to if players did it.
    pub deeds: Tally,
    /// What it comes to if they did not.
    pub by_itself: Tally,
    pub containers: Vec<ContainerChange>,
    pub flows: Vec<Flow>,
    pub entities: Vec<EntityChange>,
}

impl Patch {
    pub fn count(&mut self, verb: Verb, name: &str, count: u64) {
        let tally = if verb == Verb::Changed { &mut self.by_itself } else { &mut self.deeds };
        *tally.entry((verb, name.into())).or_default() += count;
    }
}

/// By the section's position, and the class.
#[derive(Default)]
pub(super) struct Patches(pub BTreeMap<(Position, Class), Patch>);

impl Patches {
    /// The patch of a change at `position`, grown to take that in.
    pub fn at(&mut self, position: Position, class: Class) -> &mut Patch {
        let patch =
            self.0.entry((position.map(|axis| axis >> 4), class)).or_insert_with(|| Patch {
                bounds: Bounds::new(position, position),
                position,
                source: None,
                deeds: Tally::new(),
                by_itself: Tally::new(),
                containers: Vec::new(),
                flows: Vec::new(),
                entities: Vec::new(),
            });
        patch.bounds = patch.bounds.including(position);
        patch
    }
}
