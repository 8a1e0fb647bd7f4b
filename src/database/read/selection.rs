//! Which part of a database to compare, restore or save.

use std::collections::BTreeSet;

use super::table::Table;
use super::{Snapshot, no_layer, values};
use crate::error::Result;
use crate::format::span::Span;
use crate::position::Bounds;

/// Some layers, perhaps only a box of them, and some values: what to [compare](Snapshot::diff),
/// [restore](crate::Database::restore) or [save](Snapshot::save_as).
///
/// ```
/// use regionstore::{Bounds, Selection};
/// let spawn = Selection::layers(["terrain", "entities"]).within(Bounds::around([0, 0, 0], 8));
/// let one_player = Selection::value("players/ada");
/// let all_players = Selection::values("players/");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Selection {
    /// `None` is all.
    layers: Option<BTreeSet<String>>,
    bounds: Bounds,
    values: BTreeSet<(String, Reach)>,
}

/// In this order, a prefix sorts before all that it takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Prefix,
    Name,
}

/// One layer of a selection, or some of its values, in each of some snapshots that has it.
pub(in crate::database) struct Part<const N: usize> {
    pub(in crate::database) tables: [Option<Table>; N],
    pub(in crate::database) span: Span,
}

impl Selection {
    /// All layers and all values.
    pub fn everything() -> Self {
        Self::all_layers().with_values("")
    }

    /// All layers, and no values.
    pub fn all_layers() -> Self {
        Self { layers: None, bounds: Bounds::ALL, values: BTreeSet::new() }
    }

    /// These layers, and no values. Using it fails with [`NotFound`](crate::ErrorKind::NotFound)
    /// if one of them exists nowhere.
    pub fn layers<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        Self {
            layers: Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect()),
            ..Self::all_layers()
        }
    }

    /// The values whose names start with `prefix`, and no layers. `"players/ada"` takes in
    /// `"players/adam"` too; [`value`](Self::value) does not.
    pub fn values(prefix: &str) -> Self {
        Self::layers::<String>([]).with_values(prefix)
    }

    /// The value called `name`, and no layers.
    pub fn value(name: &str) -> Self {
        Self::layers::<String>([]).with_value(name)
    }

    /// Of the layers, only this box.
    pub fn within(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// Adds the values whose names start with `prefix`.
    pub fn with_values(mut self, prefix: &str) -> Self {
        self.values.insert((prefix.into(), Reach::Prefix));
        self
    }

    /// Adds the value called `name`.
    pub fn with_value(mut self, name: &str) -> Self {
        self.values.insert((name.into(), Reach::Name));
        self
    }

    /// The values first, in parts that do not overlap, then the layers by name.
    pub(in crate::database) fn parts<const N: usize>(
        &self,
        snapshots: [&Snapshot; N],
    ) -> Result<Vec<Part<N>>> {
        let all = || {
            snapshots
                .iter()
                .flat_map(|snapshot| snapshot.layers())
                .map(|layer| layer.name().to_owned())
                .collect()
        };
        let (mut parts, mut prefix) = (Vec::new(), None);
        for (name, reach) in &self.values {
            if prefix.is_some_and(|prefix| name.starts_with(prefix)) {
                continue;
            }
            prefix = (*reach == Reach::Prefix).then_some(name.as_str());
            parts.push(Part {
                tables: snapshots.map(|snapshot| Some(snapshot.values().table)),
                span: match reach {
                    Reach::Prefix => Span::of_name_prefix(name),
                    // A key ends in zeros, so no other starts with all of it.
                    Reach::Name => Span::of_subtree(values::key(name)?),
                },
            });
        }
        for name in self.layers.clone().unwrap_or_else(all) {
            let tables =
                snapshots.map(|snapshot| snapshot.find_layer(&name).map(|layer| layer.table));
            if tables.iter().all(Option::is_none) {
                return Err(no_layer(&snapshots[0].engine, &name));
            }
            parts.push(Part { tables, span: Span::of_bounds(self.bounds) });
        }
        Ok(parts)
    }
}
