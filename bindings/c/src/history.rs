//! Snapshots and checkpoints, and bringing a part of one back.

use std::mem::MaybeUninit;

use regionstore::{Selection, Snapshot};

use crate::arguments::{RgnBox, RgnString, array, give, need, tell};
use crate::chunk::{RgnChunk, emptied};
use crate::database::RgnDatabase;
use crate::layer::RgnLayer;
use crate::status::{ABSENT, OK, Result, RgnStatus, found, free, guard};

/// The database at one moment. The files that it needs stay on disk while it is held.
pub struct RgnSnapshot(pub Snapshot);

/// A part of a world. One that is all zeros takes in nothing.
#[repr(C)]
pub struct RgnSelection {
    /// The chunks in any of these boxes; with NULL, all of those of `layers`.
    pub boxes: *const RgnBox,
    pub box_count: usize,
    /// Only in these layers; with NULL, in all.
    pub layers: *const RgnString,
    pub layer_count: usize,
    /// Also the value of this name, unless it is NULL.
    pub value: RgnString,
    /// Also the values whose names start with this, unless it is NULL.
    pub value_prefix: RgnString,
}

impl RgnSelection {
    pub fn read(&self) -> Result<Selection> {
        // SAFETY: only C can make a selection, and it lends these arrays.
        let (boxes, layers) = unsafe {
            let boxes = array(self.boxes, self.box_count, "boxes")?;
            (boxes, array(self.layers, self.layer_count, "layers")?)
        };
        let mut selection = match self.boxes.is_null() {
            true => Selection::all_layers(),
            false => Selection::areas(boxes.iter().map(|&area| area.into())),
        };
        if !self.layers.is_null() || boxes.is_empty() {
            let names = layers.iter().map(|name| name.text("layers"));
            selection = selection.in_layers(names.collect::<Result<Vec<_>>>()?);
        }
        if let Some(name) = self.value.optional("value")? {
            selection = selection.with_value(name);
        }
        if let Some(prefix) = self.value_prefix.optional("value_prefix")? {
            selection = selection.with_values(prefix);
        }
        Ok(selection)
    }
}

/// The world as reads see it now, with every tick from rgn_save. Free with rgn_snapshot_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_snapshot(
    db: Option<&RgnDatabase>,
    out: Option<&mut MaybeUninit<Option<Box<RgnSnapshot>>>>,
) -> RgnStatus {
    guard(|| give(out, || Ok(RgnSnapshot(need(db, "db")?.0.snapshot()))))
}

/// Frees the handle. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_snapshot_free(snapshot: Option<Box<RgnSnapshot>>) {
    free(snapshot);
}

/// A layer as it was, or RGN_NOT_FOUND. Free with rgn_layer_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_snapshot_layer(
    snapshot: Option<&RgnSnapshot>,
    name: RgnString,
    out: Option<&mut MaybeUninit<Option<Box<RgnLayer>>>>,
) -> RgnStatus {
    let open = || Ok(RgnLayer(need(snapshot, "snapshot")?.0.layer(name.text("name")?)?));
    guard(|| give(out, open))
}

/// A value as it was, or RGN_ABSENT. Release with rgn_chunk_release. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_snapshot_get_value(
    snapshot: Option<&RgnSnapshot>,
    name: RgnString,
    out: Option<&mut MaybeUninit<RgnChunk>>,
) -> RgnStatus {
    guard(|| emptied(out)?.hold(need(snapshot, "snapshot")?.0.values().get(name.text("name")?)?))
}

/// Writes a selection, or with NULL everything, as one small file to ship. One that takes in
/// nothing is RGN_INVALID_USE. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_snapshot_save_as(
    snapshot: Option<&RgnSnapshot>,
    path: RgnString,
    selection: Option<&RgnSelection>,
) -> RgnStatus {
    guard(|| {
        let selection = selection.map_or(Ok(Selection::everything()), RgnSelection::read)?;
        need(snapshot, "snapshot")?.0.save_as(path.path()?, &selection).map(|()| OK)?
    })
}

/// Keeps the world as it is now under a name, across restarts. It copies nothing. Writes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_checkpoint(db: Option<&RgnDatabase>, name: RgnString) -> RgnStatus {
    guard(|| need(db, "db")?.0.checkpoint(name.text("name")?).map(|_| OK)?)
}

/// Drops a checkpoint, or says RGN_ABSENT. Writes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_drop_checkpoint(db: Option<&RgnDatabase>, name: RgnString) -> RgnStatus {
    guard(|| found(need(db, "db")?.0.drop_checkpoints([name.text("name")?])? > 0))
}

/// The world at a checkpoint, or RGN_NOT_FOUND. Free with rgn_snapshot_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_open_checkpoint(
    db: Option<&RgnDatabase>,
    name: RgnString,
    out: Option<&mut MaybeUninit<Option<Box<RgnSnapshot>>>>,
) -> RgnStatus {
    let open = || Ok(RgnSnapshot(need(db, "db")?.0.open_checkpoint(name.text("name")?)?));
    guard(|| give(out, open))
}

/// The world at the last checkpoint no later than `time`, in milliseconds since the Unix epoch, or
/// RGN_ABSENT. Free with rgn_snapshot_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_open_checkpoint_at(
    db: Option<&RgnDatabase>,
    time: u64,
    out: Option<&mut MaybeUninit<Option<Box<RgnSnapshot>>>>,
) -> RgnStatus {
    guard(|| {
        let (out, db) = (need(out, "out")?.write(None), &need(db, "db")?.0);
        let Some(checkpoint) = db.checkpoint_at(time)? else { return ABSENT };
        *out = Some(Box::new(RgnSnapshot(db.open_checkpoint(checkpoint.name())?)));
        OK
    })
}

/// Makes a selection what it is in `from`, in one commit. `from` may be of any database, such as a
/// backup. `changed`, which may be NULL, gets how many chunks and values have changed. Read those
/// that the game holds in memory again, or its next save undoes this. Writes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_restore(
    db: Option<&RgnDatabase>,
    from: Option<&RgnSnapshot>,
    selection: Option<&RgnSelection>,
    changed: Option<&mut MaybeUninit<u64>>,
) -> RgnStatus {
    guard(|| {
        let selection = need(selection, "selection")?.read()?;
        tell(changed, need(db, "db")?.0.restore(&need(from, "from")?.0, &selection)?)
    })
}
