//! Checks that every checkpoint is listed rightly, and that every old version decodes.

use std::sync::Arc;

use super::checker::Checker;
use super::damage::Damage;
use super::share::Share;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::key::Key;
use crate::engine::format::span::Span;
use crate::engine::format::{Flaw, LayerId};
use crate::engine::history::chain::{Chain, Content};
use crate::engine::history::checkpoint::{self, LAST_COMMIT};
use crate::engine::view::past::Archive;
use crate::engine::view::{Found, View};

/// Chains that are decoded together.
const ROUND: usize = 1024;

impl Checker<'_> {
    /// A record or an index that is itself damaged has been listed with its file.
    pub(super) fn old_versions(&mut self, now: &Arc<View>, share: &Share) -> Result<()> {
        if now.head.catalog.annex.is_none() || now.head.catalog.history.is_lost {
            return Ok(());
        }
        self.list(now)?;
        let Some(archive) = self.note(Archive::of(now), Damage::of_history)?.flatten() else {
            return Ok(());
        };
        for layer in now.head.catalog.layers.iter().filter_map(|layer| layer.id.history_of()) {
            let spec = now.head.catalog.layer(layer).map(|layer| layer.spec.clone());
            let is_due = |(_, found): &(Key, Found)| {
                found.located().is_none_or(|chain| share.has(chain.region.reader.id()))
            };
            let chains = now.walk(layer.history(), &Span::All).flatten();
            let mut chains = chains.filter(is_due).peekable();
            while chains.peek().is_some() {
                let round: Vec<_> = chains.by_ref().take(ROUND).collect();
                let results = self
                    .threads
                    .map(&round, |(key, found)| decode_all(&archive, layer, key, found));
                for ((key, _), result) in round.iter().zip(results) {
                    self.note(result, |error| match &spec {
                        Some(spec) => Damage::of_chunk(error, spec, key).in_history_if(true),
                        None => Damage::of_history(error),
                    })?;
                }
                self.progress.advance(0)?;
            }
        }
        Ok(())
    }

    fn list(&mut self, now: &Arc<View>) -> Result<()> {
        for (key, _) in now.listed(checkpoint::by_commit, 0..=LAST_COMMIT)?.flatten() {
            let opened = now.checkpoint_of(key.numbers().1).and_then(|record| {
                let named = now
                    .checkpoint_named(&record.name)?
                    .filter(|named| named.commit == record.commit);
                let named = named
                    .ok_or_else(|| now.damaged(Flaw("a checkpoint is not found by its name")))?;
                if now.head.catalog.history.is_archived(named.commit) {
                    Ok(())
                } else {
                    now.at(named).map(drop)
                }
            });
            self.note(opened, Damage::of_history)?;
            self.progress.advance(0)?;
        }
        Ok(())
    }
}

fn decode_all(archive: &Archive, layer: LayerId, key: &Key, found: &Found) -> Result<()> {
    let Some(record) = unless_damaged(found.hit().read(layer.history()))? else { return Ok(()) };
    let check = |chain: &Chain| -> Result<()> {
        for content in chain.contents(archive.base_of(chain, layer, key)?) {
            if let Content::Lost(_) = content.map_err(|why| archive.now.undecoded(why))? {
                return Err(archive.now.damaged(Flaw("an old version is lost")));
            }
        }
        Ok(())
    };
    let newest = archive.parse_chain(&record)?;
    check(&newest)?;
    newest.older.iter().try_for_each(|&full| check(&archive.full_chain(full)?))
}
