//! The world at an archived checkpoint: old versions, laid over the history's base.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::{Found, Hit, View};
use crate::engine::chunk::Chunk;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::annex::HistoryGap;
use crate::engine::format::key::Key;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::format::{Flaw, LayerId};
use crate::engine::history::chain::{Chain, Form, FullChain, OldVersion};
use crate::engine::history::changes;
use crate::engine::history::checkpoint::CheckpointRecord;
use crate::engine::region::cursor::{Gap, Step};
use crate::engine::storage::Bytes;

const UNKNOWN: Flaw = Flaw("an index was found ruined when this checkpoint was archived");
/// Past this many changed keys, comparing everything takes less memory.
const MAX_CHANGED_KEYS: usize = 1 << 20;

/// A head's history, and the commits that its chains build on.
pub(crate) struct Archive {
    /// The commit that has the history.
    pub(crate) now: Arc<View>,
    pub(crate) base: Arc<View>,
    next_base: Option<Arc<View>>,
}

impl Archive {
    /// `None` if nothing has been archived.
    pub(crate) fn of(now: &Arc<View>) -> Result<Option<Arc<Self>>> {
        let history = &now.head.catalog.history;
        let Some(base) = history.base else { return Ok(None) };
        let next_base = history.next_base.map(|kept| now.kept(kept)).transpose()?;
        Ok(Some(Arc::new(Self { now: now.clone(), base: now.kept(base)?, next_base })))
    }

    pub(crate) fn parse_chain(&self, record: &Chunk) -> Result<Chain> {
        Chain::parse(record).map_err(|flaw| self.now.damaged(flaw))
    }

    /// The chain of a key's newest old versions.
    pub(crate) fn chain(&self, layer: LayerId, key: &Key) -> Result<Option<Chain>> {
        self.now.read(layer.history(), key)?.map(|record| self.parse_chain(&record)).transpose()
    }

    pub(crate) fn full_chain(&self, full: FullChain) -> Result<Chain> {
        let chain =
            self.now.read(LayerId::CHAINS, &full.key())?.map(|record| self.parse_chain(&record));
        let chain = chain.transpose()?.filter(|chain| chain.until() == Some(full.until));
        chain.ok_or_else(|| self.now.damaged(Flaw("a chain of old versions is missing")))
    }

    /// The bytes that `chain` builds on. If they are damaged, decoding it will say so.
    pub(crate) fn base_of(
        &self,
        chain: &Chain,
        layer: LayerId,
        key: &Key,
    ) -> Result<Option<Bytes>> {
        let Some(base) = self.view_under(chain) else { return Ok(None) };
        Ok(unless_damaged(base.read(layer, key))?.flatten().map(|chunk| chunk.bytes))
    }

    fn view_under(&self, chain: &Chain) -> Option<&View> {
        let commit = chain.builds_on()?;
        let next = self.next_base.as_ref().filter(|next| next.commit_number() == commit);
        Some(next.unwrap_or(&self.base))
    }
}

/// An old version that has been found and not yet decoded.
pub(crate) struct Old {
    archive: Arc<Archive>,
    layer: LayerId,
    key: Key,
    chain: Chain,
    index: usize,
}

impl Old {
    pub(crate) fn version(&self) -> &OldVersion {
        &self.chain.versions[self.index]
    }

    /// Fails if the version is known to be lost.
    pub(super) fn lens(&self) -> Result<(usize, usize)> {
        match self.version().form {
            Form::Lost => self.read().map(|chunk| (chunk.len(), 0)),
            _ => Ok(self.version().lens()),
        }
    }

    /// Like `read`, but it does not decode the chunk that it builds on if that is `at_hand`.
    pub(crate) fn read_over(
        &self,
        at_hand: impl FnOnce(Hit<'_>) -> Option<Chunk>,
    ) -> Result<Chunk> {
        let view = self.archive.view_under(&self.chain);
        let found = view.map(|view| view.locate(self.layer, &self.key, |hit| Ok(at_hand(hit))));
        match found {
            Some(Ok(Some(Some(base)))) if self.chain.needs_base(self.index) => {
                let decoded = self.chain.decode(self.index, Some(base.bytes));
                decoded.map_err(|why| self.archive.now.undecoded(why))
            }
            // Whatever has failed there fails again, and is then told.
            _ => self.read(),
        }
    }

    pub(super) fn read(&self) -> Result<Chunk> {
        let needs_base = self.chain.needs_base(self.index);
        let base = needs_base
            .then(|| self.archive.base_of(&self.chain, self.layer, &self.key))
            .transpose()?;
        self.chain.decode(self.index, base.flatten()).map_err(|why| self.archive.now.undecoded(why))
    }
}

pub(super) struct Past {
    pub(super) checkpoint: CheckpointRecord,
    pub(super) archive: Arc<Archive>,
}

impl Past {
    pub(super) fn view(checkpoint: CheckpointRecord, archive: Arc<Archive>) -> Arc<View> {
        debug_assert!(checkpoint.commit <= archive.base.commit_number(), "it is archived");
        let base = View::clone(&archive.base);
        Arc::new(View { past: Some(Arc::new(Self { checkpoint, archive })), ..base })
    }

    fn history_gaps(&self) -> &[HistoryGap] {
        &self.archive.now.head.catalog.history.gaps
    }

    /// Whether [`find`](Self::find) could take more than a look at open indexes.
    pub(super) fn may_have(&self, layer: LayerId, key: &Key) -> Result<bool> {
        Ok(self.archive.now.locate_or(Some(()), layer.history(), key, |_| Ok(()))?.is_some())
    }

    /// The version that the checkpoint saw, where `Some(None)` is absent; `None` if that is the
    /// base's.
    #[inline(never)]
    pub(super) fn find(&self, layer: LayerId, key: &Key) -> Result<Option<Option<Found>>> {
        self.find_in(self.archive.chain(layer, key)?, layer, key)
    }

    fn find_in(
        &self,
        chain: Option<Chain>,
        layer: LayerId,
        key: &Key,
    ) -> Result<Option<Option<Found>>> {
        let commit = self.checkpoint.commit;
        let mut chain = chain.unwrap_or_default();
        if let Some(full) = chain.full_chain_for(commit) {
            chain = self.archive.full_chain(full)?;
        }
        let index = chain.index_for(commit);
        // A version that was archived by the gap's end is sure. A later one, or the base's, may
        // have replaced one that the gap has hidden.
        let until = index.map_or(u64::MAX, |index| chain.versions[index].until);
        if self
            .history_gaps()
            .iter()
            .any(|gap| gap.hides(commit, layer, key) && until > *gap.commits.end())
        {
            return Err(self.archive.now.damaged(UNKNOWN));
        }
        Ok(index.map(|index| {
            let old = Old { archive: self.archive.clone(), layer, key: key.clone(), chain, index };
            (!matches!(old.version().form, Form::Absent)).then(|| Found::Old(Arc::new(old)))
        }))
    }

    pub(super) fn walk(
        self: &Arc<Self>,
        layer: LayerId,
        span: &Span,
    ) -> impl Iterator<Item = Step<Option<Found>>> + use<> {
        let past = self.clone();
        self.archive.now.walk(layer.history(), span).filter_map(move |step| {
            let (key, record) = match step {
                Ok(found) => found,
                Err(gap) => return Some(Err(gap)),
            };
            let chain = record
                .hit()
                .read(layer.history())
                .and_then(|record| past.archive.parse_chain(&record));
            match chain.and_then(|chain| past.find_in(Some(chain), layer, &key)) {
                Ok(found) => Some(Ok((key, found?))),
                Err(error) => Some(Err(Gap { range: KeyRange::of_key(&key), error })),
            }
        })
    }

    pub(super) fn gaps(&self, layer: LayerId, span: &Span) -> Vec<Gap> {
        let concerns = |gap: &&HistoryGap| {
            gap.concerns(self.checkpoint.commit, layer) && span.touches(&gap.range)
        };
        let describe = |gap: &HistoryGap| Gap {
            range: gap.range.clone(),
            error: self.archive.now.damaged(UNKNOWN),
        };
        self.history_gaps().iter().filter(concerns).map(describe).collect()
    }

    /// Adds the keys in `span` that changed after one of `commits`. Says whether that is all of
    /// them.
    pub(super) fn add_changed(
        &self,
        layer: LayerId,
        span: &Span,
        commits: Range<u64>,
        keys: &mut BTreeSet<Key>,
    ) -> Result<bool> {
        let (now, Some(pages)) = (&self.archive.now, changes::pages_of(commits)) else {
            return Ok(true);
        };
        for step in now.walk(LayerId::CHANGES, &Span::Range(pages)) {
            let page =
                step.map_err(Into::into).and_then(|(_, found)| found.hit().read(LayerId::CHANGES));
            match unless_damaged(page)?.map(|page| changes::parse(&page)) {
                Some(Ok((own, changed))) if own == layer => {
                    keys.extend(changed.into_iter().filter(|key| span.holds(key)))
                }
                Some(Ok(_)) => {}
                _ => return Ok(false),
            }
            if keys.len() > MAX_CHANGED_KEYS {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::engine::folder::{Folder, Pool};
    use crate::engine::format::annex::KeptCommit;
    use crate::engine::format::layer::LayerSpec;
    use crate::engine::history::chain::Content;
    use crate::engine::history::checkpoint::CheckpointKind;
    use crate::engine::region::fixture::{self, LAYER, key, put};
    use crate::engine::region::writer::Durability;
    use crate::engine::stamp::Stamp;
    use crate::engine::storage::Storage;

    /// What chunk 0 reads as at commits 10, 20, 30 and 40. It was absent until 10, "old" until 20
    /// and "later" until 30.
    fn story(gaps: Vec<HistoryGap>) -> [String; 4] {
        let storage = Storage::memory();
        let (mut writer, _) = fixture::head(&storage);
        put(&mut writer.draft, 0, b"base");
        writer.draft.catalog.commit = 49;
        writer.commit(Durability::Buffered).unwrap();
        let base = KeptCommit { number: 50, at: writer.region().commit };

        let chunk = |bytes: &[u8]| Content::Chunk(Chunk::copy_of(bytes, Stamp::from_parts(0, 0)));
        let contents = [Content::Absent, chunk(b"old"), chunk(b"later"), chunk(b"base")];
        let mut chain = Chain::default();
        for (until, pair) in [10, 20, 30].into_iter().zip(contents.windows(2)) {
            assert!(chain.push(until, &pair[0], &pair[1], 50).is_none());
        }
        let (draft, (bytes, stamp)) = (&mut writer.draft, chain.encode());
        draft.declare(&LayerSpec::unnamed(LAYER.history()));
        draft.put(LAYER.history(), key(0), stamp, &bytes).unwrap();
        (draft.history().base, draft.history().gaps) = (Some(base), gaps);
        put(draft, 0, b"live");
        writer.commit(Durability::Buffered).unwrap();

        let pool = Pool::new(&Folder::new(&storage, Path::new("/")), None);
        let now = View::of(writer.region().clone(), &pool);
        [10, 20, 30, 40].map(|commit| {
            let record = CheckpointRecord::of(&now.head, "kept", CheckpointKind::Named, 0);
            match now.at(CheckpointRecord { commit, ..record }).unwrap().read(LAYER, &key(0)) {
                Ok(chunk) => chunk.map_or("-".into(), |it| String::from_utf8_lossy(&it).into()),
                Err(_) => "damage".into(),
            }
        })
    }

    #[test]
    fn a_checkpoint_sees_the_oldest_version_that_lasted_until_it_and_else_the_base() {
        assert_eq!(story(Vec::new()), ["-", "old", "later", "base"]);
    }

    #[test]
    fn a_gap_hides_only_what_was_not_archived_by_its_end() {
        let gap = |commits| vec![HistoryGap { layer: None, range: KeyRange::all(), commits }];
        assert_eq!(story(gap(0..=25)), ["-", "old", "later", "base"]);
        assert_eq!(story(gap(0..=45)), ["-", "old", "later", "damage"]);
    }
}
