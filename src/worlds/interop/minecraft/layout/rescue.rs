//! Finds the chunks in an Anvil file whose header no longer lists them.

use std::collections::BTreeMap;

use super::anvil::{AnvilRegion, HEADER_LEN, MAX_SECTORS, PREFIX_LEN, SECTOR};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::names::Area;
use crate::interop::minecraft::region::RegionFile;
use crate::interop::minecraft::{chunk, nbt};

/// A location has 24 bits for the sector.
const SECTORS_END: u64 = 1 << 24;

/// Tells a header that was wiped from that of a region with no chunks.
pub(super) fn refuse_zeroed_header(region: &mut AnvilRegion, file: &RegionFile) -> Result<()> {
    if !region.lists_nothing() {
        return Ok(());
    }
    // The game takes entities out of a file by clearing their locations, and leaves their times
    // and their data. It never takes terrain out.
    let has_times = region.has_times();
    let mut found = whole_chunks(region);
    if found.any(|found| !has_times || chunk::terrain_position(&found.payload).is_some()) {
        let cause = "its header is all zeros, though whole chunks follow; ask for a rescue \
                     (import --rescue) of those that say where they belong";
        return Err(InteropError::damaged(&file.path, None, cause));
    }
    Ok(())
}

/// Lists the chunks that name a place in `area`. Free sectors keep older copies, so the one that
/// the game saved last wins.
pub(in crate::worlds::interop::minecraft) fn rebuild_header(region: &mut AnvilRegion, area: Area) {
    let mut best = BTreeMap::new();
    for found in whole_chunks(region) {
        let place = chunk::position(&found.payload).map(Area::of);
        if let Some((_, slot)) = place.filter(|(stated, _)| *stated == area) {
            let candidate = (chunk::last_update(&found.payload), found.location);
            let known = best.entry(slot).or_insert(candidate);
            *known = candidate.max(*known);
        }
    }
    best.into_iter().for_each(|(slot, (_, location))| region.set_location(slot, location));
}

struct Found {
    /// As the header would have it.
    location: u32,
    payload: Vec<u8>,
}

fn whole_chunks(region: &mut AnvilRegion) -> impl Iterator<Item = Found> {
    let end = region.len().div_ceil(SECTOR as u64).min(SECTORS_END);
    let mut sector = (HEADER_LEN / SECTOR) as u64;
    std::iter::from_fn(move || {
        while sector < end {
            let start = sector;
            sector += 1;
            if let Some((stored_len, payload)) = region.probe(start * SECTOR as u64)
                && nbt::is_whole(&payload)
            {
                let sectors = (PREFIX_LEN + stored_len).div_ceil(SECTOR).min(MAX_SECTORS);
                return Some(Found { location: (start as u32) << 8 | sectors as u32, payload });
            }
        }
        None
    })
}
