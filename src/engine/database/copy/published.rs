//! Completes a copy of a bucket's last backup with what has been published since.

use std::path::Path;

use crate::engine::database::Options;
use crate::engine::error::Result;
use crate::engine::folder::lineage;
use crate::engine::format::span::Span;
use crate::engine::parallel::Threads;
use crate::engine::progress::Progress;
use crate::engine::region::writer::Durability;
use crate::engine::storage::Storage;
use crate::engine::view::View;

/// It all goes into one commit, which has the number and time of `world`'s.
pub(super) fn add_published(
    world: &View,
    threads: Threads,
    storage: Storage,
    to: &Path,
    progress: &Progress,
) -> Result<()> {
    let Some(remote) = &world.remote else { return Ok(()) };
    let Some(moment) = remote.standing().published else { return Ok(()) };
    let mut options = Options::new();
    options.threads = threads;
    let db = options.auto_seal(false).create(false).open_alone(storage, to)?;
    let (mut tx, head) = (db.write()?, db.engine().current.head());
    for spec in world.layers() {
        tx.draft(|draft| {
            draft.declare(&spec);
            for step in remote.clone().published(0, spec.id, &Span::All) {
                match step? {
                    (key, None) => draft.remove(spec.id, key)?,
                    (key, Some(chunk)) => match chunk.read() {
                        Err(error) if error.is_damage() && spec.is_cache() => {
                            draft.remove(spec.id, key)?;
                        }
                        bytes => draft.put(spec.id, key, chunk.stored.stamp, &bytes?)?,
                    },
                }
                progress.advance(0)?;
            }
            Ok(())
        })?;
    }
    tx.draft(|draft| {
        (draft.catalog.commit, draft.catalog.time) = (moment.commit, world.time());
        // By this the bucket knows a copy that it may take as its next backup.
        lineage::begin_session(&head, draft, moment.session)
    })?;
    tx.guard().amend(Durability::Durable)?;
    drop(tx);
    db.close()
}
