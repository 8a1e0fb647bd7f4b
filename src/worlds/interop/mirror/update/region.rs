//! Brings one region's chunks up to date.
//!
//! The database keeps a digest of each chunk as the file holds it, so that only chunks that have
//! changed are decompressed.

use super::edits::{Earlier, Edits};
use super::layers::{Context, Outcome, emptied};
use crate::engine::hash::xxh3_64_with_seed;
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::layout::Layout;
use crate::interop::minecraft::names::Area;
use crate::interop::minecraft::region::Region;
use crate::interop::minecraft::{SLOTS, chunk};
use crate::interop::mirror::dimension::is_terrain;
use crate::interop::mirror::source::sighting::read_steadily;
use crate::interop::mirror::source::survey::RegionSource;
use crate::interop::mirror::store::blob::Blob;
use crate::interop::mirror::store::manifest::Reading;
use crate::interop::reader::Packed;

const ATTEMPTS: u32 = 3;
/// The digest of a slot that is empty, or whose chunk is unknown.
const UNKNOWN: Digest = [0; 8];

type Digest = [u8; 8];

#[derive(Clone, Copy)]
struct Slot<'a> {
    earlier: Earlier<'a>,
    digest: Digest,
}

pub(super) fn read(
    context: &Context,
    source: &RegionSource,
    edits: &mut Edits,
) -> Result<Outcome<Layout>> {
    let area = source.file.area;
    let blob = Blob::digests(context.name, area.coordinates());
    let mut slots = stored_slots(context, source, &blob)?;
    let mut is_cleared_in_place = false;
    let ((region, mut problems), steadiness) = read_steadily(&source.watched, ATTEMPTS, || {
        let opened = Region::open(&source.file);
        let is_damaged = matches!(opened, Err(InteropError::Damaged { .. }));
        let cleared = is_damaged.then(|| Region::listing_nothing(&source.file)).flatten();
        is_cleared_in_place = cleared.is_some();
        match cleared.map_or(opened, Ok) {
            Ok(mut region) => {
                put_chunks(&mut region, &mut slots, edits).map(|it| (Some(region), it))
            }
            Err(error) => Ok((None, vec![error])),
        }
    })?;

    // Removals wait for the last reading, since a file in mid-write may seem to lack chunks.
    let mut reading = Reading { has_digests: true, ..context.last };
    let count = |region: &Region| (0..SLOTS).filter_map(|slot| region.time(slot)).count() as u64;
    if let Some(region) = &region {
        let had_chunks = slots.iter().any(|slot| !matches!(slot.earlier, Earlier::Absent));
        let is_ordinary = !is_terrain(context.name) && region.was_cleared_by_the_game();
        // Paper deletes chunks so, and leaves their times. A wiped header looks much the same.
        let was_known_empty = context.last.is_whole || region.was_cleared_by_the_game();
        if is_cleared_in_place && (had_chunks || !was_known_empty) && !context.may_be_emptied {
            let cause = "its header lists no chunks, though whole chunks follow; if they were \
                         deleted, confirm it (snapshot --yes), and if not, ask for a rescue \
                         (import --rescue)";
            problems.push(InteropError::damaged(&source.file.path, None, cause));
        } else if count(region) == 0 && had_chunks && !is_ordinary && !context.may_be_emptied {
            problems.push(emptied(&source.file.path, "it has been emptied"));
        } else {
            reading.chunks = count(region);
            for (index, slot) in slots.iter_mut().enumerate() {
                if region.time(index).is_none() {
                    edits.remove(area.position(index), slot.earlier)?;
                    slot.digest = UNKNOWN;
                }
            }
        }
    }
    edits.save_digests(blob, slots.iter().flat_map(|slot| slot.digest).collect())?;
    let warning = region.as_ref().and_then(Region::warning);
    let form = region.filter(|region| problems.is_empty() || count(region) > 0);
    Ok(Outcome { form: form.map(|region| region.layout()), reading, steadiness, problems, warning })
}

fn stored_slots<'a>(
    context: &'a Context,
    source: &RegionSource,
    blob: &Blob,
) -> Result<Vec<Slot<'a>>> {
    let mut slots = vec![Slot { earlier: Earlier::Absent, digest: UNKNOWN }; SLOTS];
    let Some(layer) = &context.stored else { return Ok(slots) };
    let digests = context.load_digests(blob)?.unwrap_or_default();
    for entry in layer.iter_box(source.file.area.bounds()) {
        let (_, index) = Area::of(entry?.position());
        let digest = digests.as_chunks().0.get(index).copied().unwrap_or(UNKNOWN);
        slots[index] = Slot { earlier: Earlier::Stored(layer), digest };
    }
    Ok(slots)
}

/// Stores the chunks that have changed, and gives the errors of those that cannot be read.
fn put_chunks(
    region: &mut Region,
    slots: &mut [Slot],
    edits: &mut Edits,
) -> Result<Vec<InteropError>> {
    let mut problems = Vec::new();
    for (index, slot) in slots.iter_mut().enumerate() {
        match changed_chunk(region, index, slot.digest) {
            Ok(Some((chunk, digest))) => {
                edits.put(chunk, slot.earlier)?;
                *slot = Slot { earlier: Earlier::Edited, digest };
                edits.progress.advance(1)?;
            }
            Ok(None) => {}
            Err(error) => problems.push(error),
        }
    }
    edits.progress.advance(0)?;
    Ok(problems)
}

fn changed_chunk(
    region: &mut Region,
    slot: usize,
    known: Digest,
) -> Result<Option<(Packed, Digest)>> {
    let Some(packed) = region.packed(slot)? else { return Ok(None) };
    let digest = xxh3_64_with_seed(&packed.bytes, packed.stamp.time()).max(1).to_le_bytes();
    if digest == known {
        return Ok(None);
    }
    let plain = packed.unpacked()?;
    region.check(slot, chunk::position(&plain.bytes))?;
    Ok(Some((plain, digest)))
}
