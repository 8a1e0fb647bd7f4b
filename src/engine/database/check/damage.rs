//! How verifying and repairing describe what is wrong.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::engine::chunk::Address;
use crate::engine::error::Error;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::range::KeyRange;
use crate::engine::position::Bounds;
use crate::engine::view;

/// A report lists no more than this.
pub(in crate::engine::database) const MAX_LISTED: usize = 1 << 20;

/// One piece of damage: a chunk, an area, or a part of a file that holds no chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The chunk or value, if the damage is in exactly one.
    pub address: Option<Address>,
    /// The layer, if chunks are affected.
    pub layer: Option<String>,
    /// A box around the affected positions.
    pub bounds: Option<Bounds>,
    /// The file.
    pub path: PathBuf,
    /// What is wrong, in words.
    pub cause: String,
    /// Whether it concerns checkpoints alone, and not the live world.
    pub is_in_history: bool,
}

impl Damage {
    pub(in crate::engine::database) fn of_file(error: &Error) -> Self {
        Self {
            address: None,
            layer: None,
            bounds: None,
            path: error.path().map(Path::to_owned).unwrap_or_default(),
            cause: error.cause().into(),
            is_in_history: false,
        }
    }

    pub(super) fn of_history(error: &Error) -> Self {
        Self::of_file(error).in_history_if(true)
    }

    pub(in crate::engine::database) fn of_range(
        error: &Error,
        spec: &LayerSpec,
        range: &KeyRange,
    ) -> Self {
        match spec.id {
            id if id.has_names() && !id.is_internal() => {
                Self { cause: format!("values: {}", error.cause()), ..Self::of_file(error) }
            }
            id if id.is_internal() => Self::of_history(error),
            _ => Self {
                layer: Some(spec.name.clone()),
                bounds: Some(range.bounds()),
                ..Self::of_file(error)
            },
        }
    }

    pub(super) fn of_chunk(error: &Error, spec: &LayerSpec, key: &Key) -> Self {
        if spec.id.is_internal() {
            return Self::of_history(error);
        }
        let address = Some(view::address(spec, key));
        Self {
            address,
            cause: error.cause().into(),
            ..Self::of_range(error, spec, &KeyRange::of_key(key))
        }
    }

    /// Where it is goes into the words, so that no program takes the live chunk for damaged.
    pub(in crate::engine::database) fn in_history_if(self, is_in_history: bool) -> Self {
        if !is_in_history || self.is_in_history {
            return self;
        }
        let cause = format!("in history, {}{}", self.place(), self.cause);
        Self { address: None, layer: None, bounds: None, path: self.path, cause, is_in_history }
    }

    fn place(&self) -> String {
        match (&self.address, &self.layer, self.bounds) {
            (Some(address), ..) => format!("{address}: "),
            (_, Some(layer), Some(Bounds::ALL)) => format!("all of layer {layer:?}: "),
            (_, Some(layer), Some(bounds)) => {
                format!("{:?} to {:?} of layer {layer:?}: ", bounds.min(), bounds.max())
            }
            _ => String::new(),
        }
    }

    pub(in crate::engine::database) fn to_error(&self) -> Error {
        Error::at(crate::ErrorKind::Damaged, &self.path, format!("{}{}", self.place(), self.cause))
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}, in {}", self.place(), self.cause, self.path.display())
    }
}
