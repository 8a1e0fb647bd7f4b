//! Going through a box, the values, the layers, the checkpoints or an overlay's clashes.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use regionstore::{Address, Bounds, Entry, Layer, Position, Values};

use crate::arguments::{RgnBox, RgnPosition, RgnStamp, RgnString, give, need};
use crate::chunk::{RgnChunk, emptied};
use crate::database::RgnDatabase;
use crate::history::RgnSnapshot;
use crate::layer::RgnLayer;
use crate::status::{ABSENT, Failure, OK, RgnStatus, c_string, free, guard};

/// A list, as it was when the cursor was made. It is read as you go.
pub struct RgnCursor {
    rest: Box<dyn Iterator<Item = regionstore::Result<Item>> + Send>,
    current: Option<Item>,
}

enum Item {
    Chunk(Entry),
    Value(Entry<String>, CString),
    Named { name: CString, time: u64 },
    Placed { layer: CString, position: Position },
}

/// One item of a list. What it does not have is zero.
#[repr(C)]
pub struct RgnEntry {
    /// Of a value, layer or checkpoint. It is the cursor's, and lasts until that moves or is freed.
    pub name: *const c_char,
    /// Of a chunk that clashes. It lasts as long as a name does.
    pub layer: *const c_char,
    /// Of a chunk or value. A checkpoint has only the time.
    pub stamp: RgnStamp,
    /// Of a chunk.
    pub position: RgnPosition,
}

impl RgnCursor {
    fn new(items: impl Iterator<Item = regionstore::Result<Item>> + Send + 'static) -> Self {
        Self { rest: Box::new(items), current: None }
    }

    fn of_values(values: &Values, prefix: &str) -> Self {
        Self::new(values.list(prefix).map(|entry| {
            let entry = entry?;
            let name = c_string(&entry.name());
            Ok(Item::Value(entry, name))
        }))
    }

    pub fn of_addresses(addresses: Vec<Address>) -> Self {
        Self::new(addresses.into_iter().map(|address| {
            Ok(match address {
                Address::Chunk { layer, position } => {
                    Item::Placed { layer: c_string(&layer), position }
                }
                Address::Value(name) => Item::Named { name: c_string(&name), time: 0 },
                other => Item::Named { name: c_string(&other.to_string()), time: 0 },
            })
        }))
    }

    fn of_layers(layers: Vec<Layer>) -> Self {
        let named = |layer: Layer| Ok(Item::Named { name: c_string(layer.name()), time: 0 });
        Self::new(layers.into_iter().map(named))
    }
}

/// Lists the chunks in a box, or with NULL all, neighbours together. The cost follows what is there,
/// not the box's volume. Free with rgn_cursor_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_list_chunks(
    layer: Option<&RgnLayer>,
    area: Option<&RgnBox>,
    out: Option<&mut MaybeUninit<Option<Box<RgnCursor>>>>,
) -> RgnStatus {
    guard(|| {
        give(out, || {
            let bounds = area.map_or(Bounds::ALL, |&area| area.into());
            let entries = need(layer, "layer")?.0.iter_box(bounds);
            Ok(RgnCursor::new(entries.map(|entry| entry.map(Item::Chunk))))
        })
    })
}

/// Lists the values whose names start with `prefix`, by name. Free with rgn_cursor_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_list_values(
    db: Option<&RgnDatabase>,
    prefix: RgnString,
    out: Option<&mut MaybeUninit<Option<Box<RgnCursor>>>>,
) -> RgnStatus {
    let list = || Ok(RgnCursor::of_values(&need(db, "db")?.0.values(), prefix.text("prefix")?));
    guard(|| give(out, list))
}

/// rgn_list_values for a snapshot. Free with rgn_cursor_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_snapshot_list_values(
    snapshot: Option<&RgnSnapshot>,
    prefix: RgnString,
    out: Option<&mut MaybeUninit<Option<Box<RgnCursor>>>>,
) -> RgnStatus {
    guard(|| {
        give(out, || {
            let values = need(snapshot, "snapshot")?.0.values();
            Ok(RgnCursor::of_values(&values, prefix.text("prefix")?))
        })
    })
}

/// Lists the layers, by name. Free with rgn_cursor_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_list_layers(
    db: Option<&RgnDatabase>,
    out: Option<&mut MaybeUninit<Option<Box<RgnCursor>>>>,
) -> RgnStatus {
    guard(|| give(out, || Ok(RgnCursor::of_layers(need(db, "db")?.0.layers()))))
}

/// Lists the checkpoints, newest first. Free with rgn_cursor_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_list_checkpoints(
    db: Option<&RgnDatabase>,
    out: Option<&mut MaybeUninit<Option<Box<RgnCursor>>>>,
) -> RgnStatus {
    guard(|| {
        give(out, || {
            Ok(RgnCursor::new(need(db, "db")?.0.list_checkpoints().rev().map(|listed| {
                listed.map(|found| Item::Named { name: c_string(found.name()), time: found.time() })
            })))
        })
    })
}

/// Moves to the next item, or says RGN_ABSENT at the end. After RGN_DAMAGED, call it again for what
/// lies beyond the damage. One thread at a time.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_cursor_next(
    cursor: Option<&mut RgnCursor>,
    out: Option<&mut MaybeUninit<RgnEntry>>,
) -> RgnStatus {
    guard(|| {
        let (name, layer, stamp, position) = Default::default();
        let out = need(out, "out")?.write(RgnEntry { name, layer, stamp, position });
        let cursor = need(cursor, "cursor")?;
        cursor.current = None;
        let Some(item) = cursor.rest.next().transpose()? else { return ABSENT };
        match cursor.current.insert(item) {
            Item::Chunk(entry) => {
                (out.position, out.stamp) = (entry.position().into(), entry.stamp().into());
            }
            Item::Value(entry, name) => {
                (out.name, out.stamp) = (name.as_ptr(), entry.stamp().into())
            }
            Item::Named { name, time } => (out.name, out.stamp.time) = (name.as_ptr(), *time),
            Item::Placed { layer, position } => {
                (out.layer, out.position) = (layer.as_ptr(), (*position).into())
            }
        }
        OK
    })
}

/// Reads the chunk or value that the cursor is at, without putting it into the cache. Release with
/// rgn_chunk_release. One thread at a time.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_cursor_read(
    cursor: Option<&mut RgnCursor>,
    out: Option<&mut MaybeUninit<RgnChunk>>,
) -> RgnStatus {
    guard(|| {
        emptied(out)?.hold(Some(match &need(cursor, "cursor")?.current {
            Some(Item::Chunk(entry)) => entry.read()?,
            Some(Item::Value(entry, _)) => entry.read()?,
            _ => return Err(Failure::invalid("the cursor is not at a chunk or a value")),
        }))
    })
}

/// Frees the cursor. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_cursor_free(cursor: Option<Box<RgnCursor>>) {
    free(cursor);
}
