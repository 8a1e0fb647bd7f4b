//! Compaction's own steps: each writes a few sealed regions again, as small as they get.
//!
//! A step takes long, so it holds no lock. It *claims* its regions, and sealing goes on around
//! them.

use std::collections::HashSet;
use std::sync::Arc;

use super::context::{RunMonitor, UpkeepContext};
use super::fold::{Fold, Folded, Ids};
use super::plan::Stretch;
use crate::engine::codec::training::Effort;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerState;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::span::Span;
use crate::engine::format::{FileId, LayerId};
use crate::engine::region::Region;
use crate::engine::view::View;

/// Goes through all regions once, in order of layer and key.
pub(super) struct Compaction {
    effort: Effort,
    /// Regions that it has nothing to gain from.
    spared: HashSet<FileId>,
    /// The last key that has been dealt with.
    done_to: Option<(LayerId, Key)>,
    /// Up to here regions are taken one by one, since one of them is damaged.
    singly_to: Option<(LayerId, Key)>,
}

pub(super) struct Claim {
    fold: Fold,
    effort: Effort,
    region_len: u64,
    /// The regions, under a head without entries.
    view: Arc<View>,
}

impl Claim {
    pub(super) fn write(&self, monitor: &RunMonitor, ids: &mut Ids) -> Result<Folded> {
        monitor.with_packer(self.effort, true, |packer| {
            self.fold.write(&self.view, packer, self.region_len, ids)
        })
    }
}

impl Compaction {
    pub(super) fn new(effort: Effort, spared: HashSet<FileId>) -> Self {
        Self { effort, spared, done_to: None, singly_to: None }
    }

    /// The next regions to write again. No run may be under way, since its plan may have them too.
    pub(super) fn claim(&mut self, context: &mut UpkeepContext) -> Result<Option<Claim>> {
        let (now, region_len) = (context.engine.current.committed(), context.region_len());
        let place = |sealed: &Sealed| Some((sealed.layer, sealed.range.last.clone()));
        for layer in now
            .head
            .catalog
            .layers
            .iter()
            .filter(|layer| self.done_to.as_ref().is_none_or(|done| done.0 <= layer.id))
        {
            let regions =
                unless_damaged(now.shelf.list(layer.id, &Span::All))?.into_iter().flatten();
            let (mut sources, mut len) = (Vec::<Sealed>::new(), 0);
            for sealed in regions.filter(|sealed| place(sealed) > self.done_to) {
                if self.spared.contains(&sealed.file) {
                    if sources.is_empty() {
                        continue;
                    }
                    break;
                }
                let is_alone = sources.last().is_some_and(|last| place(last) <= self.singly_to);
                if is_alone || !sources.is_empty() && len + sealed.len > region_len {
                    break;
                }
                len += sealed.len;
                sources.push(sealed);
            }
            let (Some(first), Some(last)) = (sources.first(), sources.last()) else { continue };
            let range = first.range.joined(&last.range);
            context.claimed = Some((layer.id, range.clone()));
            let mut catalog = now.head.catalog.clone();
            catalog.layers = vec![LayerState::empty(layer.spec.clone())];
            let head = Arc::new(Region { reader: now.head.reader.clone(), catalog, ..*now.head });
            let fold = Fold {
                spec: layer.spec.clone(),
                range,
                sources,
                total: Stretch { sealed: len, ..Stretch::default() },
            };
            return Ok(Some(Claim {
                fold,
                effort: self.effort,
                region_len,
                view: View::over(head, &now.shelf),
            }));
        }
        Ok(None)
    }

    /// Lists what was `written` for `claim`. No run may be under way.
    pub(super) fn hand_over(
        &mut self,
        context: &mut UpkeepContext,
        monitor: &RunMonitor,
        claim: Claim,
        written: Result<Folded>,
    ) -> Result<()> {
        let Claim { fold, view, .. } = claim;
        drop(view);
        context.claimed = None;
        let end = Some((fold.spec.id, fold.range.last.clone()));
        if written.as_ref().is_err_and(crate::Error::is_damage) && fold.sources.len() > 1 {
            self.singly_to = end;
            return Ok(());
        }
        self.done_to = end;
        let Some(folded) = monitor.past_damage(written)? else { return Ok(()) };
        if self.effort.only_shrinks && folded.outgrows(fold.total) {
            return Ok(());
        }
        // Their layer may have been dropped meanwhile.
        let listed = context
            .engine
            .current
            .committed()
            .shelf
            .list(fold.spec.id, &Span::Range(fold.range))?;
        if listed != fold.sources {
            return Ok(());
        }
        context.count_healed(folded.healed_blocks);
        context.restock(folded.change, folded.files, |_| Ok(()))
    }
}
