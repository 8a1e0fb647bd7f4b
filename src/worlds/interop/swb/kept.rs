//! The header that a layer keeps for its export, in the value `swb/LAYER`.

use super::Header;
use crate::{Database, Error, ErrorKind, Layer, Result, Snapshot, Stamp, Transaction};

/// The schema version of the value: the map id, the fingerprint and the ticks, each a u64.
const VERSION: u16 = 1;

/// Sets the map id that an [`export`](fn@crate::interop::export) of a layer baked here writes in
/// place of 0. It holds until the layer's fingerprint changes, and is one small durable commit.
///
/// # Errors
/// If there is no such layer, or the commit fails.
pub fn set_map_id(db: &Database, layer: &str, map_id: u32) -> Result<()> {
    let mut tx = db.write()?;
    let snapshot = db.snapshot();
    // A snapshot lacks a layer that nothing has been baked into, but has the error for none.
    let layer = db.find_layer(layer).map_or_else(|| snapshot.layer(layer), Ok)?;
    let old = current(&snapshot, &layer)?;
    put(&mut tx, &layer, Header { map_id, ..old })?;
    tx.commit()
}

/// The header that was last kept under the layer's name, which may have been baked anew since.
pub(super) fn get(snapshot: &Snapshot, layer: &str) -> Result<Option<Header>> {
    let name = value_name(layer);
    let Some(value) = snapshot.values().get(&name)? else { return Ok(None) };
    match (value.stamp().version(), value.as_chunks::<8>()) {
        (VERSION, (&[map_id @ [.., 0, 0, 0, 0], fingerprint, ticks], [])) => {
            let [map_id, fingerprint, ticks] = [map_id, fingerprint, ticks].map(u64::from_le_bytes);
            Ok(Some(Header { map_id: map_id as u32, fingerprint, bake_ticks: ticks }))
        }
        (version, _) if version > VERSION => {
            let cause = format!("the value {name:?} has schema version {version}");
            Err(Error::new(ErrorKind::Newer, cause))
        }
        _ => {
            let cause = format!("the value {name:?} is not a .swb header; move or remove it");
            Err(Error::new(ErrorKind::InvalidUse, cause))
        }
    }
}

/// The header of what the layer holds now.
pub(super) fn current(snapshot: &Snapshot, layer: &Layer) -> Result<Header> {
    let fingerprint = layer.fingerprint().unwrap_or(0);
    let kept = get(snapshot, layer.name())?.filter(|kept| kept.fingerprint == fingerprint);
    Ok(kept.unwrap_or_else(|| Header::new(0, fingerprint)))
}

pub(super) fn put(tx: &mut Transaction, layer: &Layer, header: Header) -> Result<()> {
    let fields = [header.map_id.into(), header.fingerprint, header.bake_ticks];
    let bytes = fields.map(u64::to_le_bytes).concat();
    tx.put_value_stamped(&value_name(layer.name()), bytes, Stamp::new().with_version(VERSION))
}

fn value_name(layer: &str) -> String {
    format!("swb/{layer}")
}
