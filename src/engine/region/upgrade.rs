//! Upgrades a head or single file of format 2 where it lies. Format 3 only adds to that, so nothing
//! changes but the version in the header, and it takes no room.

use crate::engine::error::Result;
use crate::engine::format::header::{HEADER_USED, Identity};
use crate::engine::format::{BLOCK_LEN, Version};
use crate::engine::storage::File;

/// Also finishes one that was cut off. Says whether it has changed the file.
///
/// Both copies of the identity are on disk when it returns. Until then nothing new may be written,
/// since an older release goes by whichever copy it understands.
pub(crate) fn from_format_2(file: &File) -> Result<bool> {
    let header = file.read(0, HEADER_USED)?;
    let found = super::open::identity(file, &header)?;
    let wanted = Identity { version: Version::CURRENT, ..found };
    let copy = |index: usize| Identity::parse_copy(&header, index);
    let is_halfway = |index| copy(index) != Ok(wanted) && found.is_within_upgrade(&header, index);
    if found.version != Version::Two && !(0..2).any(is_halfway) {
        return Ok(false);
    }
    // A write may tear, so the other copy must be whole on disk by then. An unreadable copy
    // therefore goes first, and then one that a killed writer may have left unsynced.
    let mut order = [0, 1];
    order.sort_by_key(|&index| copy(index).ok().map(|identity| identity != wanted));
    for index in order {
        file.write_at(index as u64 * BLOCK_LEN, &wanted.encode())?;
        file.sync()?;
    }
    Ok(true)
}
