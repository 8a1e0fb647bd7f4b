//! What a checkpoint knows of a world, and what it does not.
//!
//! That it lacks a chunk means that the chunk did not exist only where it read everything and has
//! lost nothing since. Elsewhere the live chunk stays, in a rollback and in an export alike.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::dimension::{are_same_part, in_each_layout, join, split};
use super::path::InnerPath;
use super::store::manifest::{LayerRecord, Manifest, Reading};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::names::{Area, REGION_EXTENSIONS};
use crate::interop::notice::Notice;
use crate::interop::reader::Packed;
use crate::{Bounds, ChangeKind, CheckpointKind, Database, ErrorKind, Layer, Position, Snapshot};

/// The database at a checkpoint, or now.
pub(super) struct Past {
    pub snapshot: Snapshot,
    pub manifest: Manifest,
    /// The checkpoint of the update that wrote the manifest. What that has and this state lacks
    /// was removed on purpose, as by pruning.
    pub taken: Option<(String, Snapshot)>,
}

impl Past {
    /// `name` is that of the snapshot's checkpoint. Without a manifest, it vouches for nothing.
    pub fn of(db: &Database, snapshot: Snapshot, name: Option<&str>) -> Result<Self> {
        let manifest = Manifest::load(&snapshot)?.unwrap_or_default();
        let listed = db.list_checkpoints().rev().map_while(|listed| listed.ok());
        let mut earlier = listed.skip_while(|it| name.is_some_and(|name| it.name() != name));
        // Without it, more counts as lost, which keeps more of the live world.
        let taken = earlier.find(|it| it.kind() != CheckpointKind::Named).and_then(|checkpoint| {
            let taken = db.open_checkpoint(checkpoint.name()).ok()?;
            let is_its_own = Manifest::load(&taken).ok()?? == manifest;
            is_its_own.then(|| (checkpoint.name().into(), taken))
        });
        Ok(Self { snapshot, manifest, taken })
    }

    /// What it has of the part of the world that is called `name` now. The game may have moved it.
    pub fn layer(&self, name: &str) -> PastLayer<'_> {
        let manifest = &self.manifest;
        let moved = || {
            let mut layers = self.snapshot.layers();
            // The layer of the manifest before any that came in some other way.
            layers.sort_by_key(|it| !manifest.layers.contains_key(it.name()));
            layers.into_iter().find(|it| are_same_part(it.name(), name))
        };
        let layer = self.snapshot.find_layer(name).or_else(moved);
        let record = manifest.layers.get(layer.as_ref().map_or(name, Layer::name));
        let places = match record {
            Some(record) => vec![record.path().clone()],
            None => self.places_for(name),
        };
        PastLayer { past: self, layer, record, places }
    }

    /// Where the folder of a layer that it has no record of may have been.
    fn places_for(&self, name: &str) -> Vec<InnerPath> {
        let kind = split(name).1;
        let beside_terrain = self.manifest.layers.keys().map(|it| join(split(it).0, kind));
        let in_gaps = self
            .manifest
            .gaps
            .keys()
            .filter_map(InnerPath::as_str)
            .flat_map(|gap| [gap.to_owned(), format!("{gap}/{kind}")]);
        let moved = beside_terrain.chain(in_gaps).filter(|other| are_same_part(other, name));
        let names = moved.chain(in_each_layout(name)).chain([name.to_owned()]);
        names.filter_map(|name| InnerPath::of(Path::new(&name))).collect()
    }

    /// Release 0.2 left no trace of what it could not read. A live file that its checkpoint lacks
    /// may be such a one if it was there at the time, or is a link.
    pub fn may_have_overlooked(&self, live: &Path) -> bool {
        let then =
            UNIX_EPOCH + Duration::from_millis(self.snapshot.time().min(i64::MAX as u64 >> 16));
        let was_there = |file: std::fs::Metadata| {
            file.is_symlink() || file.created().or(file.modified()).is_ok_and(|made| made < then)
        };
        !self.manifest.records_gaps && live.symlink_metadata().is_ok_and(was_there)
    }
}

/// How well a checkpoint knows one file of chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Knowledge {
    /// A chunk that it lacks did not exist.
    Whole,
    /// Some chunks could not be read, or have been lost since. It may have older versions of them.
    Partial,
    /// The file was excluded or unreadable. All that it has of it is older.
    None,
}

/// What to do with one chunk.
pub(super) enum Verdict {
    Same,
    /// The checkpoint cannot say what it was, so the live one stays.
    Unknown,
    /// The same, since the database's version is damaged.
    Damaged,
    Change(ChangeKind),
}

#[derive(Clone)]
pub(super) struct PastLayer<'a> {
    past: &'a Past,
    pub layer: Option<Layer>,
    pub record: Option<&'a LayerRecord>,
    places: Vec<InnerPath>,
}

impl PastLayer<'_> {
    /// Whether the checkpoint knows that there was no such folder, or what was in it.
    pub fn knows_folder(&self) -> bool {
        let manifest = &self.past.manifest;
        let was_listed = || self.places.iter().any(|it| manifest.items.contains_key(it));
        let is_accounted_for = match (self.record, &self.layer) {
            (Some(_), _) => true,
            // Its chunks came in some other way, which says nothing of those that did not.
            (None, Some(_)) => false,
            (None, None) => manifest.records_gaps || was_listed(),
        };
        is_accounted_for && self.places.iter().all(|place| manifest.gap(place).is_none())
    }

    /// `live` is the region's file in the world, if it has one.
    pub fn knowledge_of_region(&self, area: Area, live: Option<&Path>) -> Knowledge {
        let record = match self.record {
            Some(LayerRecord::Regions(folder)) => folder.regions.get(&area),
            _ => None,
        };
        let names = match record {
            Some(record) => vec![record.name.clone()],
            None => REGION_EXTENSIONS.map(|end| area.file_name(end)).into(),
        };
        let mut files = self.places.iter().flat_map(|it| names.iter().map(|name| it.join(name)));
        if files.any(|file| self.past.manifest.gap(&file).is_some()) {
            return Knowledge::None;
        }
        match record {
            Some(record) => self.knowledge(record.reading, area.bounds()),
            None if live.is_some_and(|it| self.past.may_have_overlooked(it)) => Knowledge::Partial,
            None if self.knows_folder() => Knowledge::Whole,
            None => Knowledge::Partial,
        }
    }

    pub fn knowledge_of_map(&self) -> Knowledge {
        match self.record {
            Some(_) if !self.knows_folder() => Knowledge::None,
            Some(LayerRecord::Map(map)) => self.knowledge(map.reading, Bounds::ALL),
            _ => Knowledge::Partial,
        }
    }

    /// A repair by release 0.2 left no mark where it lost a chunk, so only their number tells.
    fn knowledge(&self, reading: Reading, bounds: Bounds) -> Knowledge {
        let has_all = |layer: &Layer| {
            let count = match bounds == Bounds::ALL {
                true => layer.count(),
                false => layer.iter_box(bounds).try_fold(0, |count, it| it.map(|_| count + 1)),
            };
            count.is_ok_and(|count| count >= reading.chunks)
        };
        let was_pruned = |layer: &Layer| {
            let taken = self.past.taken.as_ref().and_then(|it| it.1.find_layer(layer.name()));
            taken.is_some_and(|taken| has_all(&taken))
        };
        let is_there = self.layer.as_ref().is_some_and(|it| has_all(it) || was_pruned(it));
        match reading.is_whole && (is_there || reading.chunks == 0) {
            true => Knowledge::Whole,
            false => Knowledge::Partial,
        }
    }

    /// The chunks that it lists within `bounds`. Damage shows when a chunk is judged.
    pub fn positions(&self, bounds: Bounds) -> impl Iterator<Item = Result<Position>> {
        let entries = self.layer.iter().flat_map(move |layer| layer.iter_box(bounds));
        entries.filter_map(|entry| match entry {
            Err(error) if error.kind() == ErrorKind::Damaged => None,
            entry => Some(entry.map(|entry| entry.position()).map_err(Into::into)),
        })
    }

    /// `now` is the unpacked chunk in the world. One that cannot be read counts as changed.
    pub fn judge(
        &self,
        position: Position,
        knowledge: Knowledge,
        now: Result<Option<&Packed>, &InteropError>,
    ) -> Result<Verdict> {
        let then = match self.layer.as_ref().map_or(Ok(None), |layer| layer.get(position)) {
            Err(error) if error.kind() == ErrorKind::Damaged => return Ok(Verdict::Damaged),
            then => then?,
        };
        // A live chunk that was saved between the stored one and the checkpoint is what that missed.
        let was_missed = |stored: u64, live: u64| match knowledge {
            Knowledge::Whole => false,
            Knowledge::Partial => stored < live && live <= self.past.snapshot.time(),
            Knowledge::None => true,
        };
        Ok(match (then, now) {
            (None, Ok(None)) => Verdict::Same,
            (None, _) if knowledge != Knowledge::Whole => Verdict::Unknown,
            (None, _) => Verdict::Change(ChangeKind::Removed),
            (Some(_), Ok(None)) => Verdict::Change(ChangeKind::Added),
            (Some(then), Ok(Some(now))) if *then == *now.bytes => Verdict::Same,
            (Some(then), Ok(Some(now))) if was_missed(then.stamp().time(), now.stamp.time()) => {
                Verdict::Unknown
            }
            (Some(_), _) => Verdict::Change(ChangeKind::Modified),
        })
    }
}

/// Chunks that are passed over for one reason, to be named in one line.
#[derive(Default)]
pub(super) struct Tally {
    pub count: u64,
    first: Position,
}

impl Tally {
    pub fn add(&mut self, position: Position) {
        if self.count == 0 {
            self.first = position;
        }
        self.count += 1;
    }

    /// `what` is said of the first, and has to hold of the others too.
    pub fn describe(&self, what: &str) -> Option<String> {
        let [x, y, z] = self.first;
        match self.count.checked_sub(1)? {
            0 => Some(format!("chunk ({x}, {y}, {z}) {what}")),
            more => Some(format!("chunk ({x}, {y}, {z}) {what}. The same holds for {more} more")),
        }
    }
}

/// The chunks of one file or folder of which a checkpoint cannot say what they were.
#[derive(Default)]
pub(super) struct Unknowns {
    pub unread: Tally,
    pub damaged: Tally,
}

impl Unknowns {
    /// Gives the change to make, if there is one.
    pub fn note(&mut self, position: Position, verdict: &Verdict) -> Option<ChangeKind> {
        match verdict {
            Verdict::Same => {}
            Verdict::Unknown => self.unread.add(position),
            Verdict::Damaged => self.damaged.add(position),
            Verdict::Change(kind) => return Some(*kind),
        }
        None
    }

    pub fn warning(&self, path: &Path) -> Option<Notice> {
        let what = "is left as it is: the checkpoint excluded it, could not read it or has lost it";
        self.unread.describe(what).map(|message| Notice::new(path, message))
    }

    pub fn problem(&self, path: &Path) -> Option<Notice> {
        let what = "cannot be put back: it is damaged in the database";
        self.damaged.describe(what).map(|message| Notice::new(path, message))
    }
}
