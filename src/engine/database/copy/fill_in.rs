//! For a backup that goes past damage: gives each damaged chunk the version that the earlier backup
//! has, as one more commit on the new head.

use std::sync::Arc;

use crate::engine::error::{Result, unless_damaged};
use crate::engine::folder::backup::Target;
use crate::engine::folder::{Pool, lineage};
use crate::engine::format::Version;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::parallel::Threads;
use crate::engine::progress::Progress;
use crate::engine::region::open::Opened;
use crate::engine::region::upgrade;
use crate::engine::region::writer::{Durability, Writer};
use crate::engine::storage::File;
use crate::engine::view::View;

/// `head` is the synced copy that is yet to be published. Says how many chunks were filled in.
/// A head of format 1 takes no commit, so for that the earlier backup has to be set aside.
pub(super) fn fill_in(
    target: &Target,
    head: Arc<File>,
    earlier: &View,
    progress: &Progress,
) -> Result<u64> {
    let storage = &target.folder().storage;
    upgrade::from_format_2(&head)?;
    let opened = Opened::of_shared(head, None)?.just_synced();
    if opened.region.version() != Version::CURRENT {
        return Ok(0);
    }
    let copy = View::of(opened.region.clone(), &Pool::new(target.folder(), None));
    let (mut writer, mut filled) = (Writer::new(storage, opened, Threads::ONE), 0);
    writer.prepare()?;
    // A copy that has gone its own way may have given the id to another layer.
    let is_in_both = |spec: &Arc<LayerSpec>| {
        earlier.layers().iter().any(|old| (old.id, &old.name) == (spec.id, &spec.name))
    };
    for layer in copy
        .layers()
        .into_iter()
        .filter(|spec| !spec.is_cache() && is_in_both(spec))
        .map(|spec| spec.id)
    {
        for step in copy.walk(layer, &Span::All) {
            progress.advance(0)?;
            let range = match step {
                Ok((_, found)) if unless_damaged(found.hit().read(layer))?.is_some() => continue,
                Ok((key, _)) => KeyRange::of_key(&key),
                Err(gap) => unless_damaged::<()>(Err(gap.error)).map(|_| gap.range)?,
            };
            for step in earlier.walk(layer, &Span::Range(range)) {
                let Some((key, found)) = unless_damaged(step.map_err(Into::into))? else {
                    continue;
                };
                if unless_damaged(copy.read(layer, &key))?.is_none()
                    && let Some(chunk) = unless_damaged(found.hit().read(layer))?
                {
                    writer.draft.put(layer, key, chunk.stamp, &chunk)?;
                    filled += 1;
                }
            }
        }
    }
    if filled > 0 {
        // By this the next backup knows that the commit is not someone's play.
        let session = lineage::filling_after(lineage::moment(&copy.head)?);
        lineage::begin_session(&copy.head, &mut writer.draft, session)?;
        writer.commit(Durability::Durable)?;
        writer.close()?;
    }
    Ok(filled)
}
