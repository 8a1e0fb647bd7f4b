//! Reads single chunks as they were at the checkpoint, and as they are in the world.

use std::collections::HashMap;

use crate::interop::error::Result;
use crate::interop::minecraft::names::Area;
use crate::interop::minecraft::region::Region;
use crate::interop::mirror::dimension::is_terrain;
use crate::interop::mirror::past::Past;
use crate::interop::mirror::rollback::ChunkChange;
use crate::interop::mirror::rollback::view::View;
use crate::interop::mirror::served::LiveMap;
use crate::interop::mirror::source::survey::LayerSource;
use crate::{Chunk, Layer, Position};

pub(super) struct Sides<'a> {
    past: &'a Past,
    pub view: &'a View,
    layers: HashMap<String, Option<Layer>>,
    map: Option<LiveMap>,
    /// The one that was read last, with its layer.
    region: Option<(String, Area, Region)>,
}

impl<'a> Sides<'a> {
    pub fn new(past: &'a Past, view: &'a View) -> Self {
        Self { past, view, layers: HashMap::new(), map: None, region: None }
    }

    pub fn then(&mut self, layer: &str, position: Position) -> Result<Option<Chunk>> {
        let earlier =
            self.layers.entry(layer.into()).or_insert_with(|| self.past.layer(layer).layer);
        Ok(earlier.as_ref().map_or(Ok(None), |earlier| earlier.get(position))?)
    }

    pub fn now(&mut self, layer: &str, position: Position) -> Result<Option<Vec<u8>>> {
        let chunk = match self.view.survey.layers.get(layer) {
            None => None,
            Some(LayerSource::Map { path, served, .. }) => {
                let map =
                    self.map.take().map_or_else(|| LiveMap::open(path, served.as_ref()), Ok)?;
                self.map.insert(map).get(position)?
            }
            Some(LayerSource::Regions { regions, .. }) => {
                let (area, slot) = Area::of(position);
                let Some(source) = regions.get(&area) else { return Ok(None) };
                let open = self.region.take().filter(|open| open.0 == layer && open.1 == area);
                let region = open.map_or_else(|| Region::open(&source.file), |open| Ok(open.2))?;
                self.region.insert((layer.into(), area, region)).2.read(slot)?
            }
        };
        Ok(chunk.map(|chunk| chunk.bytes))
    }
}

/// Terrain first, and region by region, so that each file is opened once.
pub(super) fn in_reading_order(changes: &[ChunkChange]) -> Vec<&ChunkChange> {
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|&it| (!is_terrain(&it.layer), &it.layer, Area::of(it.position).0));
    changes
}
