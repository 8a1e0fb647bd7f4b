//! Layers, and reading their chunks.

use std::mem::MaybeUninit;

use regionstore::{Cached, Layer, LayerOptions};

use crate::arguments::{RgnBox, RgnPosition, RgnString, check_flags, give, need, tell};
use crate::chunk::{RgnChunk, emptied};
use crate::database::RgnDatabase;
use crate::status::{ABSENT, PENDING, Result, RgnStatus, found, free, guard};

/// A named grid of chunks. One from a database sees each commit and submitted batch, and one from a
/// snapshot never changes. No read waits for a commit.
pub struct RgnLayer(pub Layer);

/// Stores chunks as they are, so that reads hand them out straight from the mapped file.
pub const RGN_LAYER_UNCOMPRESSED: u32 = 1;
/// The chunks can be built again. Another fingerprint empties the layer, and damage reads as absence.
pub const RGN_LAYER_CACHE: u32 = 2;

/// How a layer keeps its chunks. Zero is each field's default.
#[repr(C)]
pub struct RgnLayerOptions {
    /// Any of RGN_LAYER_*.
    pub flags: u32,
    /// For a cache: stands for all that it is built from.
    pub fingerprint: u64,
    /// For a cache: the bytes on disk beyond which its oldest chunks go. By default no limit.
    pub disk_cap: u64,
}

fn settings(given: &RgnLayerOptions) -> Result<LayerOptions> {
    check_flags(given.flags, RGN_LAYER_UNCOMPRESSED | RGN_LAYER_CACHE)?;
    let mut options = LayerOptions::new().compressed(given.flags & RGN_LAYER_UNCOMPRESSED == 0);
    if given.flags & RGN_LAYER_CACHE != 0 {
        options = options.cache(given.fingerprint);
    }
    Ok(if given.disk_cap > 0 { options.disk_cap(given.disk_cap) } else { options })
}

/// Opens a layer, or makes it. With NULL for `options` it keeps those that it has. It writes only to
/// empty a stale cache. Free with rgn_layer_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_layer_open(
    db: Option<&RgnDatabase>,
    name: RgnString,
    options: Option<&RgnLayerOptions>,
    out: Option<&mut MaybeUninit<Option<Box<RgnLayer>>>>,
) -> RgnStatus {
    guard(|| {
        give(out, || {
            let (db, name) = (&need(db, "db")?.0, name.text("name")?);
            Ok(RgnLayer(match options {
                Some(options) => db.layer_with(name, settings(options)?)?,
                None => db.layer(name)?,
            }))
        })
    })
}

/// Frees the handle. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_layer_free(layer: Option<Box<RgnLayer>>) {
    free(layer);
}

/// Drops a layer with all its chunks, or says RGN_ABSENT. Writes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_drop_layer(db: Option<&RgnDatabase>, name: RgnString) -> RgnStatus {
    guard(|| found(need(db, "db")?.0.drop_layer(name.text("name")?)?))
}

/// Reads a chunk, or says RGN_ABSENT. A cached one is neither copied nor allocated. Release with
/// rgn_chunk_release. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_get(
    layer: Option<&RgnLayer>,
    position: RgnPosition,
    out: Option<&mut MaybeUninit<RgnChunk>>,
) -> RgnStatus {
    guard(|| emptied(out)?.hold(need(layer, "layer")?.0.get(position.into())?))
}

/// Like rgn_get, for a frame that must not wait: RGN_PENDING if it would have to decode or to open a
/// file. Leave that chunk to rgn_get or rgn_preload on another thread. Release with
/// rgn_chunk_release. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_get_cached(
    layer: Option<&RgnLayer>,
    position: RgnPosition,
    out: Option<&mut MaybeUninit<RgnChunk>>,
) -> RgnStatus {
    guard(|| {
        let out = emptied(out)?;
        match need(layer, "layer")?.0.get_cached(position.into())? {
            Cached::Hit(chunk) => out.hold(Some(chunk)),
            Cached::Absent => ABSENT,
            _ => PENDING,
        }
    })
}

/// RGN_OK if there is a chunk, or RGN_ABSENT. It reads only the index. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_contains(layer: Option<&RgnLayer>, position: RgnPosition) -> RgnStatus {
    guard(|| found(need(layer, "layer")?.0.contains(position.into())?))
}

/// Counts the layer's chunks. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_count(
    layer: Option<&RgnLayer>,
    out: Option<&mut MaybeUninit<u64>>,
) -> RgnStatus {
    guard(|| tell(Some(need(out, "out")?), need(layer, "layer")?.0.count()?))
}

/// Decodes the chunks in a box into the cache, on several threads. `count`, which may be NULL, gets
/// how many are now at hand. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_preload(
    layer: Option<&RgnLayer>,
    area: RgnBox,
    count: Option<&mut MaybeUninit<u64>>,
) -> RgnStatus {
    guard(|| tell(count, need(layer, "layer")?.0.preload(area.into())?))
}
