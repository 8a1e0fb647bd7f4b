//! Chooses among several files for one region. Converting a world leaves the old files beside the
//! new ones, and copying it resets the files' times, so the chunks' own times decide.

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::SLOTS;
use super::layout::Layout;
use super::names::Area;
use super::region::{Region, RegionFile};

pub(in crate::worlds::interop) const SUPERSEDED: &str =
    "another file holds the same region, and its chunks are newer";

/// Sorts the files of one region so that the one that the game uses comes last.
pub(in crate::worlds::interop) fn sort(files: &mut [Arc<Path>], area: Area) {
    if files.len() < 2 {
        return;
    }
    files.sort_by_cached_key(|path| {
        let is_mcr = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("mcr"));
        let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
        let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let file_time = modified.map(|since| since.as_millis() as u64);
        let newest_chunk = match Region::open(&RegionFile::alone(path.clone(), area)) {
            Ok(region) => {
                let newest = (0..SLOTS).filter_map(|slot| region.time(slot)).max();
                if region.layout() == Layout::Pump { newest.and(file_time) } else { newest }
            }
            // It must not lose for being unreadable, or stale chunks would be taken in silence.
            Err(_) => file_time,
        };
        (!is_mcr, newest_chunk.map(|time| time / 1000), file_time, path.clone())
    });
}
