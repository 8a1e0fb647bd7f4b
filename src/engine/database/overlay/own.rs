//! What a database stores itself, for work that must leave an overlay's base alone.
#![allow(dead_code, reason = "some of it serves only some features")]

use crate::engine::chunk::Chunk;
use crate::engine::database::read::table::Table;
use crate::engine::database::read::values;
use crate::engine::database::{Layer, Transaction, Values};
use crate::engine::error::Result;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::position::Position;

impl Layer {
    /// The layer as it is now, without what shows through from a base.
    pub(crate) fn own(&self) -> Self {
        Self { table: without_base(&self.table) }
    }
}

impl Values {
    /// Like [`Layer::own`].
    pub(crate) fn own(&self) -> Self {
        Self { table: without_base(&self.table) }
    }
}

fn without_base(table: &Table) -> Table {
    Table::new(&table.engine, table.spec.clone(), Some(&table.view().without_base()))
}

impl Transaction<'_> {
    /// Like [`get`](Self::get), but what shows through from a base is absent.
    pub(crate) fn get_own(&mut self, layer: &Layer, position: Position) -> Result<Option<Chunk>> {
        let chunk = self.get(layer, position)?;
        Ok(chunk
            .filter(|_| self.may_have_changed(layer.table.spec.id, &Key::of_position(position))))
    }

    /// Like [`get_own`](Self::get_own), for the value called `name`.
    pub(crate) fn get_own_value(&mut self, name: &str) -> Result<Option<Chunk>> {
        let (value, key) = (self.get_value(name)?, values::key(name)?);
        Ok(value.filter(|_| self.may_have_changed(LayerId::VALUES, &key)))
    }
}
