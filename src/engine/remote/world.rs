//! The world that one root describes: its published runs, over those of its backup.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::{Arc, OnceLock, Weak};

use lru::LruCache;
use parking_lot::Mutex;

use super::files::{self, BackedFolder};
use super::host::{Host, Source};
use super::index::Indexed;
use super::roots;
use crate::engine::error::{ErrorKind, Result, unless_damaged};
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::LayerId;
use crate::engine::format::bucket::manifest::Manifest;
use crate::engine::format::bucket::root::{Root, Run};
use crate::engine::format::bucket::{BLOCK_LEN, Object};
use crate::engine::format::catalog::Catalog;
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::format::lineage::{Moment, Session};
use crate::engine::format::node::Stored;
use crate::engine::format::overlay::Digest;
use crate::engine::format::span::Span;
use crate::engine::region::reader::Reader;
use crate::engine::region::{Located, Region};
use crate::engine::storage::File;
use crate::engine::view::View;
use crate::engine::view::remote::{Keys, Remote, Standing};
use crate::engine::view::walk::Walk;

/// Leaves whose records are kept ready to read, each with its dictionary.
const OPEN_LEAVES: NonZero<usize> = NonZero::new(64).unwrap();

pub(crate) struct World {
    pub(crate) root: Root,
    pub(super) source: Source,
    /// The published ones, then the backup's.
    runs: Vec<Run>,
    folder: BackedFolder,
    backed_up: Arc<View>,
    regions: Mutex<LruCache<(Object, u64), Arc<Region>>>,
    /// The world before a later backup, as it was last asked for.
    replaced: Mutex<Option<(u64, Option<Arc<Self>>)>>,
    /// The same commit after a merge, once the runs of this one have been found collected.
    pub(super) merged: OnceLock<Arc<Self>>,
    pub(super) this: Weak<Self>,
}

impl World {
    /// This makes no request.
    pub(crate) fn new(host: &Arc<Host>, root: Root) -> Arc<Self> {
        let (source, backup, url) = (Source::new(host, Some(&root)), &root.backup, &host.link.url);
        let (folder, head) = (BackedFolder::new(&source, backup.manifest), backup.head);
        let file = Arc::new(File::remote(url, folder.file(head)));
        let head = Region {
            reader: Reader::plain(file, head.identity, head.commit.end, url, None),
            catalog: backup.catalog.clone(),
            commit: head.commit,
            covered: head.covered,
        };
        let pool = Pool::new(&Folder::new(&folder.storage(), url), None);
        let runs = root.runs.iter().chain(&backup.runs).cloned().collect();
        Arc::new_cyclic(|this| Self {
            runs,
            backed_up: View::of(Arc::new(head), &pool),
            regions: Mutex::new(LruCache::new(OPEN_LEAVES)),
            replaced: Mutex::default(),
            merged: OnceLock::new(),
            this: this.clone(),
            root,
            source,
            folder,
        })
    }

    /// The one that `view` shows, if that is a bucket's.
    pub(crate) fn of(view: &View) -> Option<Arc<Self>> {
        let remote: Arc<dyn std::any::Any + Send + Sync> = view.remote.clone()?;
        remote.downcast().ok()
    }

    pub(crate) fn view(self: &Arc<Self>) -> Arc<View> {
        let head = &self.backed_up.head;
        let head = Region { reader: head.reader.clone(), catalog: self.root.catalog(), ..**head };
        View::in_bucket(Arc::new(head), &self.backed_up.shelf, self.clone())
    }

    pub(crate) fn host(&self) -> &Arc<Host> {
        &self.source.host
    }

    pub(crate) fn manifest(&self) -> Result<&Manifest> {
        self.folder.manifest()
    }

    /// All objects that the root needs.
    pub(crate) fn objects(&self) -> Result<BTreeSet<Object>> {
        let mut objects = BTreeSet::from([self.root.backup.manifest]);
        objects.extend(self.manifest()?.0.iter().flat_map(|file| file.objects()));
        self.runs.iter().try_for_each(|run| self.source.objects_of(&run.top, &mut objects))?;
        Ok(objects)
    }

    /// The runs that have something which was published after `number`.
    fn runs_after(&self, number: u64) -> &[Run] {
        &self.runs[..self.root.runs.partition_point(|run| run.number > number)]
    }

    /// Fetches what [`Remote::as_it_was`] needs to know of `keys`.
    pub(crate) fn fetch_changes(&self, number: u64, layer: LayerId, keys: &[Key]) -> Result<()> {
        self.read_on(&|it| it.source.fetch_index(it.runs_after(number), layer, Keys::Sorted(keys)))
    }

    fn fetch_chunks(
        &self,
        layer: LayerId,
        keys: Keys<'_>,
        is_wanted: &dyn Fn(&Key, &Located) -> bool,
    ) -> Result<()> {
        let found: Box<dyn Iterator<Item = Result<Option<Indexed>>>> = match keys {
            Keys::Span(span) => {
                Box::new(self.source.walk(&self.runs, layer, span).map(|step| Ok(Some(step?.1))))
            }
            Keys::Sorted(sorted) => {
                self.source.fetch_index(&self.runs, layer, keys)?;
                Box::new(sorted.iter().map(|key| self.source.find(&self.runs, layer, key)))
            }
        };
        let (mut parts, mut blocks) = (Vec::new(), BTreeSet::new());
        for found in found {
            let Some(found) = unless_damaged(found)?.flatten() else { continue };
            if self.locate(layer, &found).is_some_and(|chunk| is_wanted(&found.entry().key, &chunk))
            {
                for part in found.parts() {
                    let reach = part.1.start / BLOCK_LEN..part.1.end.div_ceil(BLOCK_LEN);
                    let before = blocks.len();
                    blocks.extend(reach.map(|block| (part.0, block)));
                    parts.extend((blocks.len() > before).then_some(part));
                }
            }
            if blocks.len() as u64 * BLOCK_LEN >= self.host().room() {
                break;
            }
        }
        self.source.fetch(&parts)
    }

    /// `None` for a tombstone.
    pub(super) fn locate(&self, layer: LayerId, found: &Indexed) -> Option<Located> {
        let (extent, stamp) = found.entry().chunk?;
        let open = || self.open_leaf(layer, found);
        let region = self.regions.lock().get_or_insert(found.place, open).clone();
        Some(Located { region, layer, stored: Stored { record: extent.record, stamp, order: 0 } })
    }

    /// A region that has the leaf's records and dictionary, and no index of its own.
    fn open_leaf(&self, layer: LayerId, found: &Indexed) -> Arc<Region> {
        let (leaf, head) = (found.leaf(), &self.backed_up.head);
        let file = Arc::new(files::records_of(self, layer, found));
        let end = leaf.extents().map(|extent| extent.bytes().end).max().unwrap_or(0);
        let mut identity = head.reader.identity();
        identity.file = leaf.file;
        let mut state = LayerState::empty(LayerSpec::unnamed(layer));
        state.dictionary = leaf.dictionary.map(|extent| extent.record);
        let catalog = Catalog { layers: vec![state], ..Catalog::default() };
        let reader = Reader::plain(file.clone(), identity, end, file.path(), None);
        Arc::new(Region { reader, catalog, ..**head })
    }

    /// The root that this one has replaced, if that is still kept.
    pub(super) fn earlier(&self) -> Result<Option<Root>> {
        earlier(self.host(), &self.root, self.root.kept_from)
    }

    /// The last world over the backup that `number` lay over; `None` if it is no longer kept.
    fn before_backup(&self, number: u64) -> Result<Option<Arc<Self>>> {
        let known = self.replaced.lock().clone();
        if let Some((_, world)) = known.filter(|known| known.0 == number) {
            return Ok(world);
        }
        let mut root = self.earlier()?;
        while let Some(later) = root.take_if(|root| root.backup.change.number > number) {
            root = earlier(self.host(), &later, self.root.kept_from)?;
        }
        let world = root.map(|root| Self::new(self.host(), root));
        *self.replaced.lock() = Some((number, world.clone()));
        Ok(world)
    }

    fn was_published_after(&self, number: u64, layer: LayerId, key: &Key) -> Result<bool> {
        let found = self.read_on(&|it| it.source.find(it.runs_after(number), layer, key))?;
        Ok(found.is_some_and(|found| found.number() > number))
    }

    fn digest_before_backup(&self, number: u64, name: &str, key: &Key) -> Result<Digest> {
        let Some(world) = self.before_backup(number)? else { return Ok(Digest::Unknown) };
        let view = world.view();
        let Some(layer) = view.layers().into_iter().find(|spec| spec.name == name) else {
            return Ok(Digest::Absent);
        };
        if world.was_published_after(number, layer.id, key)? {
            return Ok(Digest::Unknown);
        }
        let chunk = view.read(layer.id, key)?;
        Ok(Digest::of(chunk.as_ref().map(|chunk| (&**chunk, chunk.stamp))))
    }
}

/// The root before `root`, if it has objects of commits from `kept_from` on. A root names the hash
/// of the one before it, so they form no circle.
pub(super) fn earlier(host: &Arc<Host>, root: &Root, kept_from: u64) -> Result<Option<Root>> {
    let Some(earlier) = root.earlier.filter(|earlier| earlier.until >= kept_from) else {
        return Ok(None);
    };
    // The copy from before a merge goes as soon as the commit before its own does.
    let number = earlier.until.saturating_sub(1);
    let source = Source::new(host, Some(&Root { number, ..root.clone() }));
    let bytes = source.read(&[(earlier.root, 0..earlier.root.len)], &[])?;
    if Object::of(earlier.root.epoch, &bytes) != earlier.root {
        return Err(
            source.damaged(&earlier.root, crate::engine::format::Flaw("it fails its checksum"))
        );
    }
    roots::parse(&host.path_of(&earlier.root), &bytes).map(Some)
}

impl Remote for World {
    fn standing(&self) -> Standing {
        let Root { bucket, number, backup, commit, .. } = &self.root;
        let moment = Moment { session: Session(backup.change.id), commit: *commit };
        let published = (*number > backup.change.number).then_some(moment);
        Standing { bucket: *bucket, number: *number, backup: backup.change.id, published }
    }

    fn backed_up(&self) -> Arc<View> {
        self.backed_up.clone()
    }

    fn find(&self, layer: LayerId, key: &Key) -> Result<Option<Located>> {
        self.read_on(&|world| {
            let found = world.source.find(&world.runs, layer, key)?;
            Ok(found.and_then(|found| world.locate(layer, &found)))
        })
    }

    fn walk(self: Arc<Self>, layer: LayerId, span: &Span) -> Walk<Located> {
        let span = span.clone();
        self.walk_on(move |world| {
            Box::new(world.source.walk(&world.runs, layer, &span).filter_map(move |step| {
                step.map(|(key, found)| Some((key, world.locate(layer, &found)?))).transpose()
            }))
        })
    }

    fn published(
        self: Arc<Self>,
        after: u64,
        layer: LayerId,
        span: &Span,
    ) -> Walk<Option<Located>> {
        let span = span.clone();
        self.walk_on(move |world| {
            let steps = world.source.walk(world.runs_after(after), layer, &span);
            let steps = steps.filter(move |it| !matches!(it, Ok((_, it)) if it.number() <= after));
            Box::new(steps.map(move |it| it.map(|(key, found)| (key, world.locate(layer, &found)))))
        })
    }

    fn prefetch(
        &self,
        layer: LayerId,
        keys: Keys<'_>,
        is_wanted: &dyn Fn(&Key, &Located) -> bool,
    ) -> Result<()> {
        self.read_on(&|world| world.fetch_chunks(layer, keys, is_wanted))
    }

    fn as_it_was(&self, number: u64, layer: &LayerSpec, key: &Key) -> Result<Option<Digest>> {
        let known = if number > self.root.number {
            Ok(Some(Digest::Unknown))
        } else if number >= self.root.backup.change.number {
            let has_changed = self.was_published_after(number, layer.id, key);
            has_changed.map(|has_changed| has_changed.then_some(Digest::Unknown))
        } else {
            match self.digest_before_backup(number, &layer.name, key) {
                Err(error) if error.kind() == ErrorKind::Expired => Ok(Some(Digest::Unknown)),
                digest => digest.map(Some),
            }
        };
        Ok(unless_damaged(known)?.unwrap_or(Some(Digest::Unknown)))
    }

    fn object_lens(&self) -> Result<Vec<u64>> {
        Ok(self.read_on(&Self::objects)?.iter().map(|object| object.len).collect())
    }

    fn newest(&self) -> Result<Arc<View>> {
        let root = self.host().root()?;
        // A static host's caches may serve an older root after a newer one.
        let is_older = root.bucket == self.root.bucket && root.number < self.root.number;
        Ok(Self::new(self.host(), if is_older { self.root.clone() } else { root }).view())
    }

    fn afresh(&self) -> Arc<View> {
        Self::new(&self.host().for_bulk(), self.root.clone()).view()
    }
}
