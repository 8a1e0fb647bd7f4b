//! Imports a `.swb` file into a cache layer, in the step cache's own encoding.

use std::ops::Range;
use std::path::Path;

use super::reader::Entry;
use super::record::{HEAD_LEN, Inflater};
use super::{Header, Reader, kept};
use crate::engine::Threads;
use crate::interop::error::{InteropError, Result};
use crate::steps::{compact, stored};
use crate::{Database, Progress};

/// Records that are read before any is converted end at either of these.
const ROUND_CHUNKS: usize = 4096;
const ROUND_BYTES: usize = 4 << 20;
/// Records that a thread converts with one decompressor.
const RUN: usize = 32;

/// Says how many chunks came in. `on_damage` gets each that did not, and may end the import.
pub(in crate::worlds::interop) fn import(
    db: &Database,
    path: &Path,
    layer: &str,
    progress: &Progress,
    mut on_damage: impl FnMut(InteropError) -> Result<()>,
) -> Result<u64> {
    let mut file = Reader::open(path)?;
    let header = file.header();
    refuse_other_map(db, layer, header)?;
    let mut entries = file.index.clone();
    entries.sort_unstable_by_key(|entry| entry.offset);
    progress.start(entries.len() as u64);
    progress.advance(0)?;

    let layer = stored::open_layer(db, layer, header.fingerprint)?;
    let stamp = stored::stamp().with_time(header.bake_time());
    let (mut tx, mut count) = (db.write()?, 0);
    kept::put(&mut tx, &layer, header)?;
    let (mut rest, mut records) = (&entries[..], Vec::new());
    while !rest.is_empty() {
        let (before, mut round) = (rest.len(), Vec::<(Entry, Range<usize>)>::new());
        records.clear();
        while round.len() < ROUND_CHUNKS
            && records.len() < ROUND_BYTES
            && let Some(&entry) = rest.split_off_first()
        {
            let start = records.len();
            match file.read_record(entry, &mut records) {
                Ok(()) => round.push((entry, start..records.len())),
                Err(damage @ InteropError::Damaged { .. }) => on_damage(damage)?,
                Err(error) => return Err(error),
            }
        }
        let converted =
            Threads(Some(db.threads())).map(&Vec::from_iter(round.chunks(RUN)), |run| {
                let mut inflater = Inflater::default();
                Vec::from_iter(run.iter().map(|(entry, range)| {
                    let body = inflater.body(&records[range.clone()], entry.place)?;
                    compact::from_planar(&body[HEAD_LEN..])
                }))
            });
        for ((entry, _), bytes) in round.iter().zip(converted.into_iter().flatten()) {
            match bytes {
                Ok(bytes) => {
                    tx.put_stamped(&layer, entry.position(), bytes, stamp)?;
                    count += 1;
                }
                Err(cause) => on_damage(file.damaged(*entry, cause))?,
            }
        }
        progress.advance((before - rest.len()) as u64)?;
    }
    tx.commit()?;
    Ok(count)
}

fn refuse_other_map(db: &Database, name: &str, given: Header) -> Result<()> {
    if let Some(kept) = kept::get(&db.snapshot(), name)?
        && kept.map_id != given.map_id
        && let Some(layer) = db.find_layer(name)
        && layer.fingerprint() == Some(kept.fingerprint)
        && layer.iter().next().is_some()
    {
        let (stored, given) = (kept.map_id, given.map_id);
        return Err(InteropError::OtherMap { layer: name.into(), stored, given });
    }
    Ok(())
}
