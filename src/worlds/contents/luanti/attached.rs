//! What a Luanti block has besides its nodes: their metadata and timers, and static objects.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::{items, swap_order};
use crate::Position;
use crate::worlds::contents::{BlockEntity, CELLS, Entity, Item, Result, Unreadable, place_of};

/// An object's position is stored in ten thousandths of a node.
const OBJECT_SCALE: f64 = 10_000.0;
const LUA_ENTITY: u8 = 7;
const LAST_WITH_TYPED_METADATA: u8 = 22;

/// A node's index, its timeout and the time that has passed.
pub(crate) type Timer = [u8; 10];

pub(crate) struct Attached<'a> {
    pub(super) version: u8,
    pub(super) metadata: Cow<'a, [u8]>,
    pub(super) objects: &'a [u8],
    pub timers: &'a [Timer],
}

/// Of one node.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Metadata<'a> {
    pub cell: usize,
    pub fields: Vec<Field<'a>>,
    pub inventory: &'a [u8],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Field<'a> {
    pub name: &'a [u8],
    pub value: &'a [u8],
    pub is_private: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Object<'a> {
    pub position: Position,
    /// All of it, as it is stored.
    pub encoded: &'a [u8],
    kind: u8,
    data: &'a [u8],
}

impl<'a> Attached<'a> {
    pub fn metadata(&self) -> Result<Vec<Metadata<'_>>> {
        match self.version {
            LAST_WITH_TYPED_METADATA => typed_metadata(&mut Cursor(&self.metadata)),
            _ => metadata(&mut Cursor(&self.metadata)),
        }
    }

    pub fn objects(&self) -> Result<Vec<Object<'a>>> {
        objects(&mut Cursor(self.objects))
    }

    pub(in crate::worlds::contents) fn block_entities(
        &self,
        origin: Position,
    ) -> Result<Vec<BlockEntity>> {
        let block_entity = |mut node: Metadata| {
            let text = node.fields.iter().find(|field| field.name == b"text");
            let text = String::from_utf8_lossy(text.map_or(&[], |field| field.value));
            let place = place_of(node.cell);
            Ok(BlockEntity {
                position: std::array::from_fn(|axis| origin[axis] + place[axis] as i32),
                items: Item::from_inventory(&mut node.inventory)?,
                text: text.lines().map(Into::into).collect(),
                has_loot: false,
            })
        };
        self.metadata()?.into_iter().map(block_entity).collect()
    }

    pub(in crate::worlds::contents) fn entities(&self) -> Result<Vec<Entity>> {
        Ok(self.objects()?.iter().filter_map(Object::entity).collect())
    }
}

pub(super) fn skip_metadata(input: &mut Cursor) -> Result<()> {
    metadata(input).map(drop)
}

fn cell(input: &mut Cursor) -> Result<usize> {
    Ok(swap_order(usize::from(input.u16()?) % CELLS))
}

fn metadata<'a>(input: &mut Cursor<'a>) -> Result<Vec<Metadata<'a>>> {
    let has_privacy = match input.u8()? {
        0 => return Ok(Vec::new()),
        version @ (1 | 2) => version == 2,
        _ => return Err(Unreadable("its metadata has an unknown version")),
    };
    let node = |input: &mut Cursor<'a>| {
        let (cell, count) = (cell(input)?, input.u32()?);
        let field = |_| {
            let (name, value) = (input.short_string()?, input.long_string()?);
            Ok(Field { name, value, is_private: has_privacy && input.u8()? != 0 })
        };
        let fields = (0..count).map(field).collect::<Result<_>>()?;
        Ok(Metadata { cell, fields, inventory: input.span(items::skip_inventory)? })
    };
    (0..input.u16()?).map(|_| node(input)).collect()
}

/// Before format 23, each kind of node had a layout of its own.
fn typed_metadata<'a>(input: &mut Cursor<'a>) -> Result<Vec<Metadata<'a>>> {
    const SIGN: u16 = 14;
    const LOCKED_CHEST: u16 = 17;
    input.u16()?;
    let node = |input: &mut Cursor<'a>| {
        let (cell, kind) = (cell(input)?, input.u16()?);
        let (mut content, mut fields) = (Cursor(input.short_string()?), Vec::new());
        if matches!(kind, SIGN | LOCKED_CHEST) {
            let name = if kind == SIGN { &b"text"[..] } else { b"owner" };
            fields.push(Field { name, value: content.short_string()?, is_private: false });
        }
        let inventory = content.span(items::skip_inventory).unwrap_or(b"EndInventory\n");
        Ok(Metadata { cell, fields, inventory })
    };
    (0..input.u16()?).map(|_| node(input)).collect()
}

pub(super) fn objects<'a>(input: &mut Cursor<'a>) -> Result<Vec<Object<'a>>> {
    input.u8()?;
    let object = |input: &mut Cursor<'a>| {
        let (start, kind) = (input.0, input.u8()?);
        // A node reaches half a unit to either side of its position.
        let mut axis = || Ok((f64::from(input.u32()? as i32) / OBJECT_SCALE).round() as i32);
        let position = [axis()?, axis()?, axis()?];
        let data = input.short_string()?;
        Ok(Object { position, encoded: &start[..start.len() - input.0.len()], kind, data })
    };
    (0..input.u16()?).map(|_| object(input)).collect()
}

impl Object<'_> {
    /// `None` for what the server would not load either.
    pub fn entity(&self) -> Option<Entity> {
        let mut data = Cursor(self.data);
        data.u8().ok().filter(|_| self.kind == LUA_ENTITY)?;
        let name = String::from_utf8_lossy(data.short_string().ok()?).into();
        let state = String::from_utf8_lossy(data.long_string().ok()?);
        // These are the fields of the common libraries for mobs.
        let text = |key| Some(lua_field(&state, key)?.strip_prefix('"')?.split('"').next()?.into());
        let [label, owner] =
            ["nametag", "owner"].map(|key| text(key).filter(|it: &String| !it.is_empty()));
        let is_set = |key| lua_field(&state, key).is_some_and(|it| it.starts_with("true"));
        let despawns = match label.is_some() || owner.is_some() || is_set("tamed") {
            true => Some(false),
            false => (is_set("remove_ok") || is_set("can_despawn")).then_some(true),
        };
        let (position, items) = (self.position, Vec::new());
        Some(Entity { name, id: None, position, label, items, despawns, version: 0 })
    }
}

/// What follows `key =` or `["key"] =` in a table that Lua has serialized.
fn lua_field<'a>(table: &'a str, key: &str) -> Option<&'a str> {
    table.match_indices(key).find_map(|(at, _)| {
        let rest = table[at + key.len()..].trim_start_matches(['"', ']', ' ']).strip_prefix('=')?;
        table[..at].ends_with(['{', ',', ' ', '"']).then(|| rest.trim_start())
    })
}
