//! The open sealed regions: a bounded pool, with a lock-free table of the recent ones before it.

use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwapOption;
use lru::LruCache;
use parking_lot::Mutex;

use super::names;
use super::shared::{Shared, State};
use crate::error::{Error, ErrorKind, Result};
use crate::format::catalog::{LayerState, SealedRef};
use crate::format::header::Role;
use crate::format::key::Area;
use crate::format::node::{IndexEntry, Stored};
use crate::format::span::Span;
use crate::format::{FileId, LayerId};
use crate::region::Region;
use crate::region::cursor::Cursor;
use crate::region::open::Header;
use crate::storage::Access;

const RECENT: usize = 128;
const RESIDENT: usize = 64;

/// What a head has for an area, which holds for as long as it is the head.
struct Recent {
    head: FileId,
    layer: LayerId,
    area: Area,
    region: Option<Arc<Region>>,
}

/// The first mapped regions that were read under a head. They stay as long as it does, so reading
/// them takes no atomic operation.
pub(super) struct Resident([OnceLock<(LayerId, Area, Arc<Region>)>; RESIDENT]);

impl Default for Resident {
    fn default() -> Self {
        Self([const { OnceLock::new() }; RESIDENT])
    }
}

impl Resident {
    /// With its index for [`at`](Self::at).
    #[inline(always)]
    pub(super) fn find(&self, layer: LayerId, area: Area) -> Option<(u8, &Arc<Region>)> {
        let index = place(layer, area) % RESIDENT;
        self.0[index]
            .get()
            .filter(|known| known.0 == layer && known.1 == area)
            .map(|known| (index as u8, &known.2))
    }

    #[inline(always)]
    pub(super) fn at(&self, index: u8) -> Option<&Arc<Region>> {
        self.0[usize::from(index) % RESIDENT].get().map(|known| &known.2)
    }
}

#[inline(always)]
fn place(layer: LayerId, area: Area) -> usize {
    area.neighbourhood() ^ (layer.0 as usize).wrapping_mul(37)
}

pub(super) struct Pool {
    /// Holds no region that `open` does not.
    recent: [ArcSwapOption<Recent>; RECENT],
    open: Mutex<LruCache<FileId, Arc<Region>>>,
    capacity: usize,
}

impl Pool {
    pub(super) fn new(capacity: usize) -> Self {
        let recent = [const { ArcSwapOption::const_empty() }; RECENT];
        Self { recent, open: Mutex::new(LruCache::unbounded()), capacity: capacity.max(1) }
    }

    #[inline]
    fn slot(&self, layer: LayerId, area: Area) -> &ArcSwapOption<Recent> {
        &self.recent[place(layer, area) % RECENT]
    }

    pub(super) fn len(&self) -> usize {
        self.open.lock().len()
    }

    /// Closes the regions that are not to be kept, once nobody reads them.
    pub(super) fn retain(&self, keep: impl Fn(FileId) -> bool) {
        let mut open = self.open.lock();
        let unwanted: Vec<FileId> =
            open.iter().map(|(&file, _)| file).filter(|&file| !keep(file)).collect();
        for file in unwanted {
            open.pop(&file);
            self.forget_recent(file);
        }
    }

    fn forget_recent(&self, file: FileId) {
        for slot in &self.recent {
            if slot
                .load()
                .as_ref()
                .and_then(|recent| recent.region.as_ref())
                .is_some_and(|region| region.reader.id() == file)
            {
                slot.store(None);
            }
        }
    }
}

impl Shared {
    /// The sealed region that covers `area`, if there is one. `held` keeps it open if need be.
    #[inline(always)]
    pub(super) fn covering<'a>(
        &self,
        (state, layer, area): (&'a State, &LayerState, Area),
        held: &'a mut Option<Arc<Region>>,
    ) -> Result<Option<&'a Arc<Region>>> {
        if layer.regions.is_none() {
            return Ok(None);
        }
        if let Some((_, region)) = state.resident.find(layer.id, area) {
            return Ok(Some(region));
        }
        let resident = &state.resident.0[place(layer.id, area) % RESIDENT];
        *held = self.recent(&state.head, layer, area)?;
        if let Some(region) =
            held.as_ref().filter(|region| resident.get().is_none() && region.reader.is_mapped())
        {
            resident.get_or_init(|| (layer.id, area, region.clone()));
        }
        Ok(held.as_ref())
    }

    #[inline(never)]
    fn recent(&self, head: &Region, layer: &LayerState, area: Area) -> Result<Option<Arc<Region>>> {
        match &*self.pool.slot(layer.id, area).load() {
            Some(recent)
                if recent.head == head.reader.id()
                    && recent.layer == layer.id
                    && recent.area == area =>
            {
                Ok(recent.region.clone())
            }
            _ => self.make_recent(head, layer, area),
        }
    }

    fn make_recent(
        &self,
        head: &Region,
        layer: &LayerState,
        area: Area,
    ) -> Result<Option<Arc<Region>>> {
        let sealed = listed(head, layer, area)?;
        let region = sealed.map(|sealed| self.sealed(head, layer.id, area, sealed)).transpose()?;
        let open = self.pool.open.lock();
        if sealed.is_none_or(|sealed| open.contains(&sealed.file())) {
            let recent =
                Recent { head: head.reader.id(), layer: layer.id, area, region: region.clone() };
            self.pool.slot(layer.id, area).store(Some(Arc::new(recent)));
        }
        Ok(region)
    }

    /// Whether reading in `area` would have to open a file.
    pub(super) fn must_open(&self, state: &State, layer: &LayerState, area: Area) -> Result<bool> {
        let head = &state.head;
        if state.resident.find(layer.id, area).is_some() {
            return Ok(false);
        }
        Ok(listed(head, layer, area)?
            .is_some_and(|sealed| !self.pool.open.lock().contains(&sealed.file())))
    }

    /// A sealed region, from the pool.
    pub(super) fn sealed(
        &self,
        head: &Region,
        layer: LayerId,
        area: Area,
        sealed: SealedRef,
    ) -> Result<Arc<Region>> {
        if let Some(region) = self.pool.open.lock().get(&sealed.file()) {
            return Ok(region.clone());
        }
        let mut region = self.open_sealed(head, layer, area, sealed)?;
        region.reader = region.reader.without_descriptor();
        let mut open = self.pool.open.lock();
        let region = open.get_or_insert(sealed.file(), || Arc::new(region)).clone();
        if open.len() > self.pool.capacity
            && let Some((evicted, _)) = open.pop_lru()
        {
            self.pool.forget_recent(evicted);
        }
        Ok(region)
    }

    /// Opens a sealed region afresh, and makes sure that it is the one that the head lists.
    pub(super) fn open_sealed(
        &self,
        head: &Region,
        layer: LayerId,
        area: Area,
        sealed: SealedRef,
    ) -> Result<Region> {
        let path = names::sealed(&self.path, layer, area, sealed.file());
        let damaged = |cause: &str| Error::at(ErrorKind::Damaged, &path, cause);
        let swapped = || damaged("another file has taken this sealed region's place");
        let file = Arc::new(match self.storage.open(&path, Access::Read) {
            Err(error) if error.is_missing_file() => {
                return Err(damaged("this sealed region is missing"));
            }
            file => file?,
        });
        let header = Header::read(&file)
            .map_err(|error| if error.kind() == ErrorKind::NotOurs { swapped() } else { error })?;
        let identity = header.identity;
        if identity.file != sealed.file()
            || identity.database != head.reader.identity().database
            || identity.role != (Role::Sealed { layer, area: area.corner() })
            || header.slot.commit.end != sealed.len()
        {
            return Err(swapped());
        }
        header.region(file, None)
    }
}

fn read_listing(head: &Region, stored: Stored) -> Result<SealedRef> {
    let record = head.reader.record(stored.record)?;
    SealedRef::parse(record.payload().bytes)
        .map_err(|flaw| head.reader.damaged(flaw, record.offset))
}

/// What the head lists for one area.
pub(super) fn listed(head: &Region, layer: &LayerState, area: Area) -> Result<Option<SealedRef>> {
    let Some(root) = layer.regions else { return Ok(None) };
    head.reader
        .find(root, &area.key())?
        .and_then(IndexEntry::stored)
        .map(|stored| read_listing(head, stored))
        .transpose()
}

/// The sealed regions that `span` touches, in key order.
pub(super) fn listing(
    head: &Arc<Region>,
    layer: LayerId,
    span: &Span,
) -> impl Iterator<Item = Result<(Area, SealedRef)>> + Send + use<> {
    let root = head.catalog.layer(layer).and_then(|layer| layer.regions);
    let head = head.clone();
    Cursor::new(&head.reader, root, span.area_corners(layer)).filter_map(move |found| match found {
        Ok((key, entry)) => {
            entry.stored().map(|stored| Ok((Area::of(layer, &key), read_listing(&head, stored)?)))
        }
        Err(error) => Some(Err(error)),
    })
}
