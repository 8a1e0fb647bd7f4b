//! The sealed regions that one commit lists. Its pages are read on first use, and finding a
//! region that is open takes no lock.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::pin::OnRelease;
use super::pool::{Pool, Seat};
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerState;
use crate::engine::format::ledger::{self, Ledger, PageRef, Sealed};
use crate::engine::format::node::NodeRef;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::format::{LayerId, Version};
use crate::engine::region::Region;
use crate::engine::region::cursor::Cursor;
use crate::engine::region::draft::Draft;

/// A change writes one page again, and a first read parses one.
const PAGE_REGIONS: usize = 128;

/// A hold on an open region that costs no reference count.
pub(crate) type Seated = arc_swap::Guard<Option<Arc<Region>>>;

pub(crate) struct Listed {
    pub(crate) sealed: Sealed,
    seat: OnceLock<Arc<Seat>>,
    /// Where all regions fit in the pool, none has to close, and reads can skip the seat's atomics.
    kept_open: Option<OnceLock<Arc<Region>>>,
}

enum Source {
    Page(PageRef),
    /// A head of format 1 has an index by area for each layer.
    Areas(NodeRef),
}

struct Page {
    layer: LayerId,
    range: KeyRange,
    source: Source,
    regions: OnceLock<Vec<Listed>>,
}

struct Index {
    /// Without its pages.
    ledger: Ledger,
    pages: Vec<Page>,
}

pub(crate) struct Shelf {
    head: Arc<Region>,
    pool: Arc<Pool>,
    index: OnceLock<Index>,
    on_release: OnceLock<OnRelease>,
}

impl Shelf {
    pub(crate) fn new(head: &Arc<Region>, pool: &Arc<Pool>) -> Arc<Self> {
        let (head, pool) = (head.clone(), pool.clone());
        Arc::new(Self { head, pool, index: OnceLock::new(), on_release: OnceLock::new() })
    }

    /// The same regions, from another pool.
    pub(crate) fn in_pool(&self, pool: &Arc<Pool>) -> Arc<Self> {
        Self::new(&self.head, pool)
    }

    /// That of `head`, which is this one if it lists the same.
    pub(crate) fn following(self: &Arc<Self>, head: &Arc<Region>) -> Arc<Self> {
        let areas = |layer: &LayerState| Some((layer.id, layer.areas?));
        let [ours, theirs] =
            [&self.head, head].map(|head| head.catalog.layers.iter().filter_map(areas));
        let is_same = self.head.reader.is_same_opening(&head.reader)
            && self.head.catalog.ledger == head.catalog.ledger
            && ours.eq(theirs);
        if is_same { self.clone() } else { Self::new(head, &self.pool) }
    }

    pub(crate) fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    pub(super) fn notify(&self, on_release: &OnRelease) {
        self.on_release.get_or_init(|| on_release.clone());
    }

    #[inline(always)]
    fn index(&self) -> Result<&Index> {
        self.index.get().map_or_else(|| self.load_index(), Ok)
    }

    #[cold]
    fn load_index(&self) -> Result<&Index> {
        let catalog = &self.head.catalog;
        let read = |at| unless_damaged(self.head.reader.parsed(at, Ledger::parse));
        let lost = || Ledger { is_lost: true, ..Ledger::default() };
        let mut ledger = catalog
            .ledger
            .map(read)
            .transpose()?
            .map_or_else(Ledger::default, |read| read.unwrap_or_else(lost));
        let page = |layer, range, source| Page { layer, range, source, regions: OnceLock::new() };
        let by_area = catalog
            .layers
            .iter()
            .filter_map(|layer| Some(page(layer.id, KeyRange::all(), Source::Areas(layer.areas?))));
        let pages = std::mem::take(&mut ledger.pages).into_iter();
        let pages = match self.head.version() {
            Version::One => by_area.collect(),
            _ => pages.map(|at| page(at.layer, at.range.clone(), Source::Page(at))).collect(),
        };
        Ok(self.index.get_or_init(|| Index { ledger, pages }))
    }

    /// The pages, unless the ledger is lost.
    #[inline(always)]
    fn pages(&self) -> Result<&[Page]> {
        let index = self.index()?;
        if index.ledger.is_lost { Err(self.lost()) } else { Ok(&index.pages) }
    }

    #[cold]
    fn lost(&self) -> Error {
        Error::at(
            ErrorKind::Damaged,
            self.head.reader.path(),
            "the list of sealed regions is unreadable",
        )
    }

    #[inline(always)]
    fn regions_of<'a>(&self, page: &'a Page) -> Result<&'a [Listed]> {
        page.regions.get().map_or_else(|| self.load_page(page), |regions| Ok(regions))
    }

    /// What is damaged is listed as unknown regions.
    #[cold]
    fn load_page<'a>(&self, page: &'a Page) -> Result<&'a [Listed]> {
        let (reader, layer) = (&self.head.reader, page.layer);
        let regions = match &page.source {
            Source::Page(at) => {
                unless_damaged(reader.parsed(at.record, |bytes| ledger::parse_page(at, bytes)))?
                    .unwrap_or_else(|| vec![Sealed::unknown(layer, page.range.clone())])
            }
            Source::Areas(root) => {
                let mut regions: Vec<Sealed> = Vec::new();
                for step in Cursor::new(reader, Some(*root), Span::All) {
                    let (range, read) = match step {
                        Ok((corner, entry)) => {
                            let Some(stored) = entry.stored() else { continue };
                            let parse = |bytes: &[u8]| Sealed::of_area(layer, &corner, bytes);
                            (ledger::area(layer, &corner), reader.parsed(stored.record, parse))
                        }
                        Err(gap) if gap.range.first.len() > 12 => {
                            let corner = Key::of_position(gap.range.first.position());
                            (ledger::area(layer, &corner), Err(gap.error))
                        }
                        Err(gap) => (gap.range, Err(gap.error)),
                    };
                    let sealed =
                        unless_damaged(read)?.unwrap_or_else(|| Sealed::unknown(layer, range));
                    if regions.last().is_none_or(|last| last.range.last < sealed.range.first) {
                        regions.push(sealed);
                    }
                }
                regions
            }
        };
        let all_fit =
            self.pool.has_room_for(regions.len().saturating_mul(self.index()?.pages.len()));
        let listed = |sealed| Listed {
            sealed,
            seat: OnceLock::new(),
            kept_open: all_fit.then(OnceLock::new),
        };
        Ok(page.regions.get_or_init(|| regions.into_iter().map(listed).collect()))
    }

    /// The region whose run of keys has `key`.
    #[inline(always)]
    pub(crate) fn find(&self, layer: LayerId, key: &Key) -> Result<Option<&Listed>> {
        let pages = self.pages()?;
        let index = pages.partition_point(|page| (page.layer, &page.range.last) < (layer, key));
        let Some(page) = pages.get(index).filter(|page| page.layer == layer) else {
            return Ok(None);
        };
        let regions = self.regions_of(page)?;
        let next = regions.get(regions.partition_point(|listed| listed.sealed.range.last < *key));
        Ok(next.filter(|listed| listed.sealed.range.first <= *key))
    }

    /// A region, which is opened if need be. `seated` keeps it open.
    #[inline(always)]
    pub(crate) fn region<'a>(
        &self,
        listed: &'a Listed,
        seated: &'a mut Option<Seated>,
    ) -> Result<&'a Arc<Region>> {
        if let Some(region) = listed.kept_open.as_ref().and_then(OnceLock::get) {
            return Ok(region);
        }
        let seat = listed.seat.get_or_init(|| self.pool.seat(listed.sealed.file));
        seat.mark_used();
        let mut found = seat.region.load();
        if found.is_none() {
            let opened =
                self.pool.open(self.head.reader.identity().database, &listed.sealed, seat)?;
            found = Seated::from_inner(Some(opened));
        }
        let region = seated.insert(found).as_ref().expect("it has just been opened");
        if let Some(kept) = listed.kept_open.as_ref().filter(|_| region.reader.is_mapped()) {
            kept.get_or_init(|| region.clone());
        }
        Ok(region)
    }

    /// One of the regions that this shelf lists.
    pub(crate) fn open(&self, sealed: &Sealed) -> Result<Arc<Region>> {
        let listed =
            self.find(sealed.layer, &sealed.range.first)?.filter(|listed| listed.sealed == *sealed);
        let unlisted = || {
            Error::at(
                ErrorKind::NotFound,
                self.head.reader.path(),
                "a sealed region has been replaced",
            )
        };
        self.region(listed.ok_or_else(unlisted)?, &mut None).cloned()
    }

    pub(crate) fn is_open(&self, listed: &Listed) -> bool {
        listed.seat.get_or_init(|| self.pool.seat(listed.sealed.file)).region.load().is_some()
    }

    /// The layer's regions that `span` touches, in key order.
    pub(crate) fn list(&self, layer: LayerId, span: &Span) -> Result<Vec<Sealed>> {
        let mut found = Vec::new();
        for page in
            self.pages()?.iter().filter(|page| page.layer == layer && span.touches(&page.range))
        {
            let regions = self.regions_of(page)?.iter().map(|listed| &listed.sealed);
            found.extend(regions.filter(|sealed| span.touches(&sealed.range)).cloned());
        }
        Ok(found)
    }

    /// All regions, in order of layer and key.
    pub(crate) fn all(&self) -> Result<Vec<Sealed>> {
        let mut all = Vec::new();
        for page in self.pages()? {
            all.extend(self.regions_of(page)?.iter().map(|listed| listed.sealed.clone()));
        }
        Ok(all)
    }

    /// The sizes of each layer's regions. Only in format 1 does that read a page.
    pub(crate) fn sizes(&self) -> Result<BTreeMap<LayerId, Sizes>> {
        let mut sizes = BTreeMap::<LayerId, Sizes>::new();
        for page in &self.index()?.pages {
            let of_page = match &page.source {
                Source::Page(at) => Sizes { len: at.len, longest: at.longest },
                Source::Areas(_) => {
                    Sizes::of(self.regions_of(page)?.iter().map(|listed| &listed.sealed))
                }
            };
            let of_layer = sizes.entry(page.layer).or_default();
            *of_layer = of_layer.plus(of_page);
        }
        Ok(sizes)
    }

    /// The ledger, without its pages.
    pub(crate) fn notes(&self) -> Result<Ledger> {
        Ok(self.index()?.ledger.clone())
    }

    /// Gives `draft` a ledger with these `notes`, and these regions after `change`. Pages that
    /// stay the same in the same file are not written again.
    pub(crate) fn write(
        &self,
        draft: &mut Draft,
        mut notes: Ledger,
        change: &ShelfChange,
    ) -> Result<()> {
        let is_same_file = draft.identity().file == self.head.reader.id();
        let mut rewritten: Vec<Sealed> = change.added.clone();
        let is_touched = |page: &Page| {
            change.ranges().any(|(layer, range)| layer == page.layer && page.range.overlaps(&range))
        };
        let pages = &self.index()?.pages;
        for (index, page) in pages.iter().enumerate() {
            // New regions between two pages join the one before them.
            let is_followed = |added: &Sealed| {
                added.layer == page.layer
                    && page.range.last < added.range.first
                    && pages.get(index + 1).is_none_or(|next| {
                        next.layer != page.layer || added.range.last < next.range.first
                    })
            };
            match &page.source {
                Source::Page(at)
                    if is_same_file
                        && !is_touched(page)
                        && !change.added.iter().any(is_followed) =>
                {
                    notes.pages.push(at.clone());
                }
                _ => {
                    let regions = self.regions_of(page)?.iter().map(|listed| &listed.sealed);
                    rewritten.extend(regions.filter(|sealed| !change.removes(sealed)).cloned());
                }
            }
        }
        let place = |layer: LayerId, range: &KeyRange| (layer, range.first.clone());
        rewritten.sort_by_key(|sealed| place(sealed.layer, &sealed.range));
        let kept: Vec<_> = notes.pages.iter().map(|page| place(page.layer, &page.range)).collect();
        let gap_of = |sealed: &Sealed| {
            (sealed.layer, kept.partition_point(|page| *page < place(sealed.layer, &sealed.range)))
        };
        for run in rewritten.chunk_by(|a, b| gap_of(a) == gap_of(b)) {
            assert!(
                run.is_sorted_by(|a, b| a.range.last < b.range.first),
                "no two regions share a key"
            );
            for regions in run.chunks(run.len().div_ceil(run.len().div_ceil(PAGE_REGIONS))) {
                let Sizes { len, longest } = Sizes::of(regions.iter());
                let range = regions[0].range.joined(&regions[regions.len() - 1].range);
                let record = draft.write_bookkeeping(&ledger::encode_page(regions))?;
                notes.pages.push(PageRef { layer: regions[0].layer, range, record, len, longest });
            }
        }
        notes.pages.sort_by_key(|page| place(page.layer, &page.range));
        let is_needed = notes != Ledger::default();
        draft.catalog.ledger =
            is_needed.then(|| draft.write_bookkeeping(&notes.encode())).transpose()?;
        Ok(())
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        self.on_release.get().into_iter().for_each(|notify| notify());
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub(crate) len: u64,
    /// That of the longest record.
    pub(crate) longest: u64,
}

impl Sizes {
    fn of<'a>(regions: impl Iterator<Item = &'a Sealed>) -> Self {
        regions
            .map(|sealed| Self { len: sealed.len, longest: sealed.longest })
            .fold(Self::default(), Self::plus)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { len: self.len.saturating_add(other.len), longest: self.longest.max(other.longest) }
    }
}

/// Regions that go, and those that take their place. Each list is in order of layer and key.
#[derive(Default)]
pub(crate) struct ShelfChange {
    pub(crate) removed: Vec<Sealed>,
    pub(crate) added: Vec<Sealed>,
}

impl ShelfChange {
    fn removes(&self, sealed: &Sealed) -> bool {
        let place = (sealed.layer, &sealed.range);
        self.removed.binary_search_by(|gone| (gone.layer, &gone.range).cmp(&place)).is_ok()
    }

    /// For each list and layer, the run of keys that its regions span.
    fn ranges(&self) -> impl Iterator<Item = (LayerId, KeyRange)> {
        let runs = [&self.removed, &self.added]
            .into_iter()
            .flat_map(|list| list.chunk_by(|a, b| a.layer == b.layer));
        runs.map(|run| (run[0].layer, run[0].range.joined(&run[run.len() - 1].range)))
    }
}
