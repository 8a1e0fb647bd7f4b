//! The shape of a serde type: the names, order and types of its fields and variants.
//!
//! Its hash is stored in the stamp of each chunk, so **neither the trace nor the hash may ever
//! change**. The names of types are left out, as is all else that makes no difference in postcard:
//! boxes, newtypes, and which kind of list or map it is.
//!
//! `serde-reflection` cannot do this job. It goes by the names of types, and so fails on a generic
//! type that is used in two ways, and it stops at the first type that checks its input.

mod probe;
mod sample;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use parking_lot::RwLock;
use serde::de::DeserializeOwned;

use crate::Stamp;
use crate::engine::SchemaId;
use crate::engine::hash::xxh3_64;
use probe::{Kind, Probe, Seen, Step};

/// A file can hold any number of shapes.
const MAX_VERDICTS: usize = 256;

/// A type's shape.
pub struct Shape {
    /// The first is the type itself.
    nodes: Vec<Node>,
    pub(super) hash: u32,
    /// How many variants each enum has, in the order that the hash comes upon them.
    pub(super) variants: Vec<u32>,
    verdicts: RwLock<HashMap<SchemaId, bool>>,
}

struct Node {
    kind: Kind,
    parts: Vec<usize>,
}

impl Shape {
    pub(super) fn of<T: DeserializeOwned>() -> Self {
        let mut trace = Trace { probe: Probe::run::<T>, nodes: Vec::new(), known: HashMap::new() };
        trace.add(&mut Vec::new(), Probe::run::<T>(&[]));
        let Hashed { hash, variants } = hash(&trace.nodes, &[]);
        Self { nodes: trace.nodes, hash, variants, verdicts: RwLock::default() }
    }

    /// Whether `stored` is this shape, or is what it was before its enums gained last variants.
    pub(super) fn reads(&self, stored: &SchemaId) -> bool {
        if stored.shape == self.hash {
            return true;
        }
        if let Some(&verdict) = self.verdicts.read().get(stored) {
            return verdict;
        }
        let gives_it = |variants: &[u32]| hash(&self.nodes, variants).hash == stored.shape;
        let verdict = match &*stored.variants {
            // A repair may have lost the counts. That one enum has grown can still be seen.
            [] => (0..self.variants.len()).any(|grown| {
                (0..self.variants[grown])
                    .any(|had| gives_it(&[&self.variants[..grown], &[had]].concat()))
            }),
            variants => gives_it(variants),
        };
        let mut verdicts = self.verdicts.write();
        if verdicts.len() < MAX_VERDICTS {
            verdicts.insert(stored.clone(), verdict);
        }
        verdict
    }
}

/// Finds each part of a type, with one probe for each.
struct Trace {
    probe: fn(&[Step]) -> Option<Seen>,
    nodes: Vec<Node>,
    /// The types that have been met, so that one which contains itself comes to an end.
    known: HashMap<Seen, usize>,
}

impl Trace {
    /// Adds what was `seen` at `path`, and its parts.
    fn add(&mut self, path: &mut Vec<Step>, seen: Option<Seen>) -> usize {
        let seen = seen.unwrap_or(Seen { kind: Kind::Scalar("unknown"), visitor: None });
        let index = self.nodes.len();
        if seen.visitor.is_some() && *self.known.entry(seen).or_insert(index) != index {
            return self.known[&seen];
        }
        self.nodes.push(Node { kind: seen.kind, parts: Vec::new() });
        for part in 0..seen.kind.parts() {
            let name = seen.kind.names().get(part).map(|name| Step::Name(name));
            // By name, no value has to be made up for the fields before. Not every type takes that.
            let found = name
                .into_iter()
                .chain([Step::Place(part)])
                .find_map(|step| Some((step, (self.probe)(&[path, &[step][..]].concat())?)));
            path.extend(found.map(|(step, _)| step));
            let added = self.add(path, found.map(|(_, seen)| seen));
            path.truncate(path.len() - usize::from(found.is_some()));
            self.nodes[index].parts.push(added);
        }
        index
    }
}

struct Hashed {
    hash: u32,
    variants: Vec<u32>,
}

/// The hash as it would be if the first enums had no more variants than `at_most`.
fn hash(nodes: &[Node], at_most: &[u32]) -> Hashed {
    let visits = vec![Visit::NotYet; nodes.len()];
    let mut hasher = Hasher { nodes, at_most, visits, variants: Vec::new() };
    let hash = hasher.hash(0, 0) % u64::from(Stamp::MAX_SHAPE) + 1;
    Hashed { hash: hash as u32, variants: hasher.variants }
}

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    Open { depth: u64 },
    Done(u64),
}

struct Hasher<'a> {
    nodes: &'a [Node],
    at_most: &'a [u32],
    visits: Vec<Visit>,
    variants: Vec<u32>,
}

impl Hasher<'_> {
    fn hash(&mut self, index: usize, depth: u64) -> u64 {
        match self.visits[index] {
            Visit::NotYet => self.visits[index] = Visit::Open { depth },
            Visit::Open { depth: outer } => return depth - outer,
            Visit::Done(hash) => return hash,
        }
        let Node { kind, parts } = &self.nodes[index];
        let mut count = parts.len();
        if let Kind::Enum(_) = kind {
            let at_most = self.at_most.get(self.variants.len());
            count = at_most.map_or(count, |&at_most| count.min(at_most as usize));
            self.variants.push(count as u32);
        }
        let mut text = match kind {
            Kind::Scalar(name) => (*name).to_owned(),
            Kind::Option => "option".to_owned(),
            Kind::List => "list".to_owned(),
            Kind::Map => "map".to_owned(),
            Kind::Array(len) => format!("array {len}"),
            Kind::Tuple(_) => "tuple".to_owned(),
            Kind::Struct(_) => "struct".to_owned(),
            Kind::Enum(_) => "enum".to_owned(),
        };
        for (place, &part) in parts[..count].iter().enumerate() {
            let name = kind.names().get(place).unwrap_or(&"");
            text += &format!("\0{name}\0{}", self.hash(part, depth + 1));
        }
        let hash = xxh3_64(text.as_bytes());
        self.visits[index] = Visit::Done(hash);
        hash
    }
}
