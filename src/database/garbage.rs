//! Deletes the files of a folder that no head, checkpoint or reader needs.

use std::collections::HashSet;
use std::sync::Arc;

use super::folder::Folder;
use super::names::{HeadName, Name};
use super::pool;
use super::shared::Shared;
use crate::error::Result;
use crate::format::FileId;
use crate::format::span::Span;
use crate::region::Region;
use crate::storage::{Access, LockMode};

impl Shared {
    /// Says whether all is gone that could go; if not, it is worth trying again later.
    pub(super) fn collect_garbage(&self) -> Result<bool> {
        let (needed, complete) = self.folder().collect_garbage(&self.head())?;
        self.pool.retain(|file| needed.contains(&file));
        Ok(complete)
    }
}

impl Folder<'_> {
    /// Gives the sealed regions that are still needed. `current` must be on disk, name and all.
    pub(super) fn collect_garbage(self, current: &Arc<Region>) -> Result<(HashSet<FileId>, bool)> {
        let listing = self.list_all()?;
        let newest = listing.head_with_id(current.reader.id());
        // A newer head is one whose handover failed halfway. Only opening can tell if it counts.
        if listing.heads().max() != newest {
            return Ok((listing.sealed().collect(), true));
        }
        let (mut needed, mut complete) = (HashSet::new(), true);
        let mut kept_heads: Vec<Option<HeadName>> = vec![newest];
        add_all_it_ever_listed(current, &mut needed)?;
        for checkpoint in &current.catalog.checkpoints {
            kept_heads.push(listing.head_with_id(checkpoint.head));
            add_listed(&Arc::new(self.open_checkpoint(current, checkpoint)?), &mut needed)?;
        }
        let delete = |path: &std::path::Path| {
            self.storage.remove(path).inspect_err(|error| log::debug!("{error}")).is_ok()
        };
        for head in listing.heads().filter(|&head| Some(head) != newest) {
            let is_kept = kept_heads.contains(&Some(head));
            let free = self
                .storage
                .try_lock(&head.pin(self.path), LockMode::Exclusive)?
                .map(|_lock| is_kept || delete(&head.path(self.path)));
            if free != Some(true) {
                complete = false;
                if let Some(opened) = self.open_head(head, Access::Read)? {
                    add_all_it_ever_listed(&opened.region, &mut needed)?;
                }
            } else if !is_kept {
                complete &= delete(&head.pin(self.path));
            }
        }
        for (path, name) in &listing.0 {
            let unneeded = match name {
                Name::Sealed(file) => !needed.contains(file),
                Name::Pin(pin) => !listing.heads().any(|head| head == *pin),
                name => *name == Name::Unfinished,
            };
            complete &= !unneeded || delete(path);
        }
        Ok((needed, complete))
    }
}

/// Regions come only with a new head, so its first commit lists those of all its snapshots.
fn add_all_it_ever_listed(head: &Arc<Region>, needed: &mut HashSet<FileId>) -> Result<()> {
    if let Some(first) = head.catalog.first {
        add_listed(&Arc::new(Region::at(head.reader.clone(), first)?), needed)?;
    }
    add_listed(head, needed)
}

fn add_listed(head: &Arc<Region>, needed: &mut HashSet<FileId>) -> Result<()> {
    for layer in &head.catalog.layers {
        for listed in pool::listing(head, layer.id, &Span::All) {
            needed.insert(listed?.1.file());
        }
    }
    Ok(())
}
