//! Between a `.swb` file and a layer of a database.
//!
//! The header's fields are kept in the value `swb/LAYER`.

use std::path::Path;

use super::reader::Entry;
use super::record::{HEAD_LEN, Inflater};
use super::writer::TOO_MANY_STRATA;
use super::{Error, Header, Reader, Writer};
use crate::steps::{compact, parallel, stored};
use crate::{Database, ErrorKind, Layer, Progress};

/// Records that are converted together end at either of these.
const ROUND_CHUNKS: usize = 4096;
const ROUND_BYTES: usize = 4 << 20;

/// Adds a file's chunks to the cache layer `layer`, at (chunk x, 0, chunk y), and says how many.
/// [`StepCache::open`](crate::steps::StepCache::open) finds them under the file's fingerprint.
///
/// It is one durable commit, converted on the database's threads. Each [`Error::DamagedChunk`]
/// goes to `on_damage`, and the rest come in. A layer that has another fingerprint is stale, and
/// is emptied first, even if the import then fails.
///
/// ```no_run
/// use regionstore::steps::swb;
/// use regionstore::{Database, Progress};
///
/// let db = Database::open_file("steps.db")?;
/// let mut file = swb::Reader::open("Data/Pathfinding/0.swb")?;
/// swb::import(&mut file, &db, "felucca", &Progress::new(), |damage| eprintln!("{damage}"))?;
/// db.compact()?;
/// # Ok::<(), swb::Error>(())
/// ```
///
/// # Errors
/// [`Error::OtherMap`] if the layer holds a map of another id, [`Error::Io`], or
/// [`Error::Database`], which includes cancelling.
pub fn import(
    file: &mut Reader,
    db: &Database,
    layer: &str,
    progress: &Progress,
    mut on_damage: impl FnMut(Error),
) -> Result<u64, Error> {
    let header = file.header();
    if let Some(old) = db.find_layer(layer)
        && let Some(kept) = kept_header(db, &old)?.filter(|kept| kept.map_id() != header.map_id())
        && old.iter().next().is_some()
    {
        return Err(Error::OtherMap {
            layer: layer.into(),
            held: kept.map_id(),
            given: header.map_id(),
        });
    }
    let mut entries = file.index.clone();
    entries.sort_unstable_by_key(|entry| entry.offset);
    progress.start(entries.len() as u64);
    progress.advance(0)?;

    let layer = stored::open_layer(db, layer, header.fingerprint())?;
    let stamp = stored::stamp().with_time(header.bake_time());
    let (mut tx, mut count) = (db.write()?, 0);
    tx.put_value(&value_name(&layer), header_bytes(header))?;
    let (mut rest, mut records) = (&entries[..], Vec::new());
    while !rest.is_empty() {
        let (before, mut round) = (rest.len(), Vec::new());
        records.clear();
        while round.len() < ROUND_CHUNKS
            && records.len() < ROUND_BYTES
            && let Some(&entry) = rest.split_off_first()
        {
            let start = records.len();
            match file.read_record(entry, &mut records) {
                Ok(()) => round.push((entry, start..records.len())),
                Err(damage @ Error::DamagedChunk { .. }) => on_damage(damage),
                Err(error) => return Err(error),
            }
        }
        let converted =
            parallel::map(db.threads(), &round, |inflater: &mut Inflater, (entry, range)| {
                compact::from_planar(
                    &inflater.body(&records[range.clone()], entry.place)?[HEAD_LEN..],
                )
            });
        for ((Entry { place: [x, y], .. }, _), bytes) in round.into_iter().zip(converted) {
            match bytes {
                Ok(bytes) => {
                    tx.put_stamped(&layer, [x.into(), 0, y.into()], bytes, stamp)?;
                    count += 1;
                }
                Err(cause) => on_damage(file.damaged([x, y], cause)),
            }
        }
        progress.advance((before - rest.len()) as u64)?;
    }
    tx.commit()?;
    Ok(count)
}

/// Writes the layer's chunks to `path`, in place of any file that is there, and says how many.
///
/// An imported map gets back its header's fields and the very bytes of its bodies. One that was
/// baked here has the present time, and the id from [`set_map_id`] or else 0.
///
/// A chunk that the format cannot hold is left out, and goes to `on_skip` as [`Error::Refused`];
/// so does damage in the database, as [`Error::Database`].
///
/// # Errors
/// [`Error::Io`], or [`Error::Database`], which includes a missing layer and cancelling. `path` is
/// then as it was.
pub fn export(
    db: &Database,
    layer: &str,
    path: impl AsRef<Path>,
    progress: &Progress,
    mut on_skip: impl FnMut(Error),
) -> Result<u64, Error> {
    let layer = find_layer(db, layer)?;
    let mut file = Writer::create(path, header_of(db, &layer)?)?;
    // The total is only for show, and damage is reported where it is met.
    progress.start(layer.count().unwrap_or(0));
    let mut count = 0;
    for entry in layer.iter() {
        let added = entry
            .and_then(|entry| Ok((entry.position(), entry.read()?)))
            .map_err(Error::from)
            .and_then(|(position, chunk)| {
                file.add_with(position, |body| {
                    match stored::bytes(&chunk).and_then(|bytes| compact::to_planar(bytes, body)) {
                        Ok(fits) => fits.ok_or(TOO_MANY_STRATA.into()),
                        Err(cause) => Err(format!("it is not a step chunk ({cause})")),
                    }
                })
            });
        match added {
            Ok(()) => count += 1,
            Err(refusal @ Error::Refused { .. }) => on_skip(refusal),
            Err(Error::Database(damage)) if damage.kind() == ErrorKind::Damaged => {
                on_skip(damage.into())
            }
            Err(error) => return Err(error),
        }
        progress.advance(1)?;
    }
    file.finish().map(|()| count)
}

/// Sets the map id that [`export`] writes for a layer, until its fingerprint changes. It is one
/// small durable commit.
///
/// # Errors
/// [`Error::Database`] if there is no such layer, or the commit fails.
pub fn set_map_id(db: &Database, layer: &str, map_id: u32) -> Result<(), Error> {
    let layer = find_layer(db, layer)?;
    let old = header_of(db, &layer)?;
    let header = Header::new(map_id, old.fingerprint()).with_bake_ticks(old.bake_ticks());
    let mut tx = db.write()?;
    tx.put_value(&value_name(&layer), header_bytes(header))?;
    Ok(tx.commit()?)
}

fn find_layer(db: &Database, name: &str) -> crate::Result<Layer> {
    // A snapshot makes no layer, and has the error for a missing one.
    db.find_layer(name).map_or_else(|| db.snapshot().layer(name), Ok)
}

fn header_of(db: &Database, layer: &Layer) -> crate::Result<Header> {
    Ok(kept_header(db, layer)?.unwrap_or_else(|| Header::new(0, layer.fingerprint().unwrap_or(0))))
}

/// The header that was kept for the layer, unless the layer has been baked anew since.
fn kept_header(db: &Database, layer: &Layer) -> crate::Result<Option<Header>> {
    let Some(value) = db.values().get(&value_name(layer))? else { return Ok(None) };
    let (&[map_id, fingerprint, bake_ticks], []) = value.as_chunks() else { return Ok(None) };
    let header = Header::new(u64::from_le_bytes(map_id) as u32, u64::from_le_bytes(fingerprint));
    let is_current = layer.fingerprint() == Some(header.fingerprint());
    Ok(is_current.then(|| header.with_bake_ticks(u64::from_le_bytes(bake_ticks))))
}

fn header_bytes(header: Header) -> Vec<u8> {
    [header.map_id().into(), header.fingerprint(), header.bake_ticks()]
        .map(u64::to_le_bytes)
        .concat()
}

fn value_name(layer: &Layer) -> String {
    format!("swb/{}", layer.name())
}
