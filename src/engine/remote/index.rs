//! Looking through runs, of which the first that has a key decides. All runs are descended side by
//! side, so their number adds requests but no round trips.

use std::collections::VecDeque;
use std::sync::Arc;

use super::host::{Part, Source, part_of, parts_of};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::bucket::Object;
use crate::engine::format::bucket::page::{Entry, Leaf, Page, PageRef};
use crate::engine::format::bucket::root::Run;
use crate::engine::format::key::Key;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::region::cursor::{Gap, Step};
use crate::engine::view::join::{Joined, Seen, join};
use crate::engine::view::remote::Keys;
use crate::engine::view::walk::Walk;

/// The most pages that are fetched together: for a read, and ahead of a walk of one run.
const LEVEL_PAGES: usize = 256;
const WALK_PAGES: usize = 32;

/// An entry where it was found.
#[derive(Clone)]
pub(super) struct Indexed {
    page: Arc<Page>,
    /// The leaf's object, and its offset in that.
    pub(super) place: (Object, u64),
    index: usize,
    run: u64,
}

impl Indexed {
    pub(super) fn leaf(&self) -> &Leaf {
        let Page::Leaf(leaf) = &*self.page else { unreachable!("only leaves have entries") };
        leaf
    }

    pub(super) fn entry(&self) -> &Entry {
        &self.leaf().entries[self.index]
    }

    /// That of the publish which made it; 0 in a backup.
    pub(super) fn number(&self) -> u64 {
        Some(self.entry().number).filter(|&number| number > 0).unwrap_or(self.run)
    }

    /// Its record, and the base or dictionary that it may need.
    pub(super) fn parts(&self) -> Vec<Part> {
        let (leaf, entry) = (self.leaf(), self.entry());
        let extents = entry.extents().chain(leaf.dictionary.filter(|_| entry.chunk.is_some()));
        extents.flat_map(|extent| parts_of(&leaf.pieces, extent.bytes())).collect()
    }
}

fn is_touched(page: &PageRef, layer: LayerId, keys: Keys<'_>) -> bool {
    page.keys_of(layer).is_some_and(|range| keys.touch(&range))
}

impl Source {
    /// Fetches the pages on the way to `keys`, a level in each round trip.
    pub(super) fn fetch_index(&self, runs: &[Run], layer: LayerId, keys: Keys<'_>) -> Result<()> {
        let tops = runs.iter().map(|run| &run.top);
        let mut level: Vec<PageRef> =
            tops.filter(|top| is_touched(top, layer, keys)).cloned().collect();
        while !level.is_empty() {
            let lacking = level.iter().filter(|at| self.page_at_hand(at).is_none());
            self.fetch(&lacking.map(part_of).collect::<Vec<_>>())?;
            for at in std::mem::take(&mut level).iter().filter(|at| at.height > 0) {
                if let Some(Page::Branch(children)) = unless_damaged(self.page(at))?.as_deref() {
                    let touched = children.iter().filter(|child| is_touched(child, layer, keys));
                    let room = LEVEL_PAGES.saturating_sub(level.len());
                    level.extend(touched.take(room).cloned());
                }
            }
        }
        Ok(())
    }

    pub(super) fn find(&self, runs: &[Run], layer: LayerId, key: &Key) -> Result<Option<Indexed>> {
        for (passed, run) in runs.iter().enumerate() {
            let mut next = run.top.has(layer, key).then(|| run.top.clone());
            while let Some(at) = next.take() {
                let page = self.page_at_hand(&at).map(Ok).unwrap_or_else(|| {
                    let keys = Keys::Sorted(std::slice::from_ref(key));
                    self.fetch_index(&runs[passed..], layer, keys).and_then(|()| self.page(&at))
                })?;
                match &*page {
                    Page::Branch(children) => {
                        let is_before = |it: &PageRef| (it.last.0, &it.last.1) < (layer, key);
                        let child = children.get(children.partition_point(is_before));
                        next = child.filter(|child| child.has(layer, key)).cloned();
                    }
                    Page::Leaf(leaf) => {
                        if let Ok(index) = leaf.entries.binary_search_by(|it| it.key.cmp(key)) {
                            let place = (at.object, at.offset);
                            return Ok(Some(Indexed { page, place, index, run: run.number }));
                        }
                    }
                }
            }
        }
        Ok(None)
    }

    /// Tombstones too. It goes on after damage, and ends when the store fails.
    pub(super) fn walk(&self, runs: &[Run], layer: LayerId, span: &Span) -> Walk<Indexed> {
        let (source, runs, span) = (self.clone(), runs.to_vec(), span.clone());
        let start = move || match source.fetch_index(&runs, layer, Keys::Span(&span)) {
            Ok(()) => source.walk_fetched(&runs, layer, &span),
            Err(error) => Box::new(std::iter::once(Err(Gap { range: KeyRange::all(), error }))),
        };
        let mut has_failed = false;
        Box::new(std::iter::once_with(start).flatten().map_while(move |step| match step {
            _ if has_failed => None,
            Err(Gap { range, error }) if !error.is_damage() => {
                has_failed = true;
                Some(Err(Gap { range: KeyRange { first: range.first, ..KeyRange::all() }, error }))
            }
            step => Some(step),
        }))
    }

    /// Halves are joined, so that an entry passes few joins however many runs there are.
    fn walk_fetched(&self, runs: &[Run], layer: LayerId, span: &Span) -> Walk<Indexed> {
        let (newer, older) = match runs {
            [] => return Box::new(std::iter::empty()),
            [run] => return Box::new(RunWalk::new(self, run, layer, span)),
            _ => runs.split_at(runs.len() / 2),
        };
        let [newer, older] = [newer, older].map(|runs| self.walk_fetched(runs, layer, span));
        Box::new(join(newer, older).filter_map(|joined| match joined {
            Joined::Key(key, Seen::Here(found), _)
            | Joined::Key(key, Seen::Absent, Seen::Here(found)) => Some(Ok((key, found))),
            Joined::Key(..) => None,
            Joined::Gap(_, gap) => Some(Err(gap)),
        }))
    }

    /// The objects that a run's pages lie in. A published run has no others.
    pub(super) fn objects_of(&self, at: &PageRef, found: &mut impl Extend<Object>) -> Result<()> {
        found.extend([at.object]);
        if at.height > 0
            && let Page::Branch(children) = &*self.page(at)?
        {
            children.iter().try_for_each(|child| self.objects_of(child, found))?;
        }
        Ok(())
    }
}

struct RunWalk {
    source: Source,
    run: u64,
    layer: LayerId,
    span: Span,
    /// The pages that are left, the next on top.
    stack: Vec<PageRef>,
    /// How many of them have been fetched.
    fetched: usize,
    ready: VecDeque<Indexed>,
}

impl RunWalk {
    fn new(source: &Source, run: &Run, layer: LayerId, span: &Span) -> Self {
        let top = Some(run.top.clone()).filter(|top| is_touched(top, layer, Keys::Span(span)));
        let (stack, ready) = (top.into_iter().collect(), VecDeque::new());
        Self {
            source: source.clone(),
            run: run.number,
            layer,
            span: span.clone(),
            stack,
            fetched: 0,
            ready,
        }
    }

    fn expand(&mut self, at: &PageRef) -> Result<()> {
        if self.fetched == 0 {
            let next = self.stack.iter().rev().take(WALK_PAGES - 1).chain([at]);
            let next: Vec<Part> = next.map(part_of).collect();
            self.source.fetch(&next)?;
            self.fetched = next.len();
        }
        self.fetched = if at.height == 0 { self.fetched - 1 } else { 0 };
        let page = self.source.page(at)?;
        match &*page {
            Page::Branch(children) => {
                let is_wanted = |it: &&PageRef| is_touched(it, self.layer, Keys::Span(&self.span));
                self.stack.extend(children.iter().rev().filter(is_wanted).cloned());
            }
            Page::Leaf(leaf) => {
                let held = leaf.entries.iter().enumerate().filter(|it| self.span.holds(&it.1.key));
                let (place, run) = ((at.object, at.offset), self.run);
                self.ready.extend(held.map(|it| Indexed {
                    page: page.clone(),
                    place,
                    index: it.0,
                    run,
                }));
            }
        }
        Ok(())
    }
}

impl Iterator for RunWalk {
    type Item = Step<Indexed>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(found) = self.ready.pop_front() {
                return Some(Ok((found.entry().key.clone(), found)));
            }
            let at = self.stack.pop()?;
            if let Err(error) = self.expand(&at) {
                return Some(Err(Gap { range: at.keys_of(self.layer)?, error }));
            }
        }
    }
}
