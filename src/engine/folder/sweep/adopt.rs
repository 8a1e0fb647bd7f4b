//! A folder of format 1 has no ledger, so its upgrade has to tell by itself which files are ours.

use std::collections::HashSet;
use std::sync::Arc;

use crate::engine::error::{Result, unless_damaged};
use crate::engine::folder::lines::{self, Kinship};
use crate::engine::folder::shelf::Shelf;
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::lineage::Moment;
use crate::engine::format::{FileId, Version};
use crate::engine::region::Region;
use crate::engine::storage::Access;

/// What the upgrade of a folder of format 1 takes over as its own: the older heads, and the regions
/// that 0.1 would have deleted next.
pub(crate) fn adopt(folder: &Folder, head: &Arc<Region>) -> Result<(Vec<Moment>, Vec<FileId>)> {
    let listing = folder.list_all()?;
    let others = lines::others(folder, &listing, head)?;
    let ancestors = others.iter().filter(|other| other.kinship == Kinship::Ancestor);
    let moments = ancestors.filter_map(|other| other.moment).collect();
    let listed = unless_damaged(Shelf::new(head, &Pool::new(folder, None)).all())?;
    let is_all_known = others.iter().all(|other| other.kinship == Kinship::Ancestor)
        && listed.as_ref().is_some_and(|listed| listed.iter().all(|sealed| !sealed.is_unknown()))
        && lines::lacking(folder, &listing, head)? == 0;
    let listed: HashSet<FileId> = listed.into_iter().flatten().map(|sealed| sealed.file).collect();
    let mut leftovers = Vec::new();
    for (file, path) in listing.sealed().filter(|(file, _)| is_all_known && !listed.contains(file))
    {
        let is_ours = match lines::peek(folder, path)? {
            // One of a later commit has arrived before its head.
            Some((header, Some(region))) => {
                header.identity.database == head.reader.identity().database
                    && header.identity.version == Version::One
                    && (region.catalog.commit, region.catalog.time)
                        <= (head.catalog.commit, head.catalog.time)
            }
            // Sealing was cut off before it wrote the header, which comes last.
            _ => folder.storage.open(path, Access::Read)?.read(0, 8)?.iter().all(|&byte| byte == 0),
        };
        leftovers.extend(is_ours.then_some(file));
    }
    Ok((moments, leftovers))
}
