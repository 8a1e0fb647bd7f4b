//! A world's blocks as they are now, in `map.sqlite` or in the database.

use std::path::{Path, PathBuf};

use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::world::Map;
use crate::interop::reader::{Packed, Reader};
use crate::{Bounds, ErrorKind, Layer, Position};

pub(in crate::worlds::interop::mirror) struct LiveMap {
    /// Where `map.sqlite` is, or would be.
    pub path: PathBuf,
    blocks: Blocks,
}

enum Blocks {
    File(Box<Map>),
    Served(Layer),
}

impl LiveMap {
    pub fn open(path: &Path, served: Option<&Layer>) -> Result<Self> {
        let blocks = match served {
            Some(layer) => Blocks::Served(layer.clone()),
            None => Blocks::File(Map::open(path)?.into()),
        };
        Ok(Self { path: path.into(), blocks })
    }

    pub fn served(&self) -> Option<&Layer> {
        if let Blocks::Served(layer) = &self.blocks { Some(layer) } else { None }
    }

    pub fn positions(&self, bounds: Bounds) -> Result<Vec<Position>> {
        match &self.blocks {
            Blocks::File(map) => map.positions(bounds),
            Blocks::Served(layer) => layer.iter_box(bounds).map(|it| Ok(it?.position())).collect(),
        }
    }

    /// Unpacked. One that cannot be read is [`InteropError::Damaged`].
    pub fn get(&self, position: Position) -> Result<Option<Packed>> {
        let found = match &self.blocks {
            Blocks::File(map) => return map.get(0, position)?.map(Packed::unpacked).transpose(),
            Blocks::Served(layer) => layer.get(position),
        };
        let found = found.map_err(|error| match error.kind() {
            ErrorKind::Damaged => InteropError::damaged(&self.path, Some(position), error),
            _ => InteropError::io(&self.path)(std::io::Error::other(error)),
        })?;
        Ok(found.map(|block| Packed {
            file: self.path.as_path().into(),
            position,
            stamp: block.stamp(),
            bytes: block.to_vec(),
            unpack: Ok,
        }))
    }
}
