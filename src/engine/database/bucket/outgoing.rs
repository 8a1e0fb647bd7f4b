//! An overlay's changes on their way into a bucket: gathered, checked for clashes, and sent.

use std::sync::Arc;

use crate::engine::chunk::Chunk;
use crate::engine::codec::Encoder;
use crate::engine::database::state::Engine;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::LayerId;
use crate::engine::format::bucket::root::Run;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::overlay::{Digest, Sent};
use crate::engine::format::record::Payload;
use crate::engine::format::span::Span;
use crate::engine::remote::World;
use crate::engine::remote::upload::{Content, RunWriter};
use crate::engine::view::remote::Keys;
use crate::engine::view::{self, Found, View, base};
use crate::limits::MAX_LAYERS;

/// As sealing compresses, since merges copy records as they are.
const LEVEL: i32 = 6;

pub(super) struct Change {
    pub(super) key: Key,
    chunk: Option<Found>,
    replaced: Digest,
    pub(super) has_mark: bool,
    /// Set once it has been sent, with 0 for the publish's id.
    pub(super) sent: Option<Sent>,
}

pub(super) struct LayerChanges {
    pub(super) spec: Arc<LayerSpec>,
    pub(super) changes: Vec<Change>,
}

/// For each layer with changes, the bucket's layer that takes them; `None` if they stay at home.
pub(super) type Targets = Vec<Option<Arc<LayerSpec>>>;

pub(super) struct Outgoing(pub(super) Vec<LayerChanges>);

/// What tells a chunk from a later one under its key.
pub(super) fn version_of(chunk: Option<&Chunk>, publish: u64) -> Sent {
    let digest = Digest::of(chunk.map(|chunk| (&**chunk, chunk.stamp)));
    Sent { publish, digest, time: chunk.map_or(0, |chunk| chunk.stamp.time()) }
}

impl Outgoing {
    pub(super) fn gather(engine: &Engine, world: &View) -> Result<Self> {
        let (ours, mut layers) = (world.layers(), Vec::new());
        if let Some(dropped) = base::hiding(&ours).next() {
            let cause = format!(
                "the layer {:?} has been dropped, which cannot be published; revert it, and remove \
                 its chunks instead",
                dropped.name
            );
            return Err(engine.error(ErrorKind::InvalidUse, cause));
        }
        for spec in ours.into_iter().filter(|spec| spec.id.marks_of().is_none()) {
            let changes = world.changes(spec.id, &Span::All).map(|step| {
                let (key, own) = step?;
                let (replaced, has_mark) = (own.read_mark(spec.id)?.replaced, own.mark.is_some());
                Ok(Change { key, chunk: own.chunk, replaced, has_mark, sent: None })
            });
            let changes = changes.collect::<Result<Vec<_>>>()?;
            layers.extend((!changes.is_empty()).then_some(LayerChanges { spec, changes }));
        }
        Ok(Self(layers))
    }

    /// Layers match by name, and one that the bucket lacks gets its next id. Each gains the overlay's
    /// schemas.
    pub(super) fn targets(&self, now: &View) -> Result<Targets> {
        let mut catalog = now.head.catalog.clone();
        let target = |LayerChanges { spec, .. }: &LayerChanges| {
            let theirs = catalog.layer_named(&spec.name).map(|layer| layer.spec.clone());
            match theirs {
                _ if spec.id == LayerId::VALUES => {
                    let theirs = catalog.layer(spec.id).map_or(spec, |layer| &layer.spec);
                    Ok(Some(theirs.with_schemas(&spec.schemas)))
                }
                Some(theirs) if theirs.fingerprint == spec.fingerprint => {
                    Ok(Some(theirs.with_schemas(&spec.schemas)))
                }
                Some(_) if spec.is_cache() => Ok(None),
                Some(_) => {
                    let cause = format!(
                        "the layer {:?} is a cache here, and not in the overlay",
                        spec.name
                    );
                    Err(Error::at(ErrorKind::InvalidUse, now.head.reader.path(), cause))
                }
                None if catalog.grids().count() >= MAX_LAYERS
                    || catalog.last_layer >= LayerId::LAST_MADE.0 =>
                {
                    Err(Error::over_limit("the number of layers", MAX_LAYERS + 1, MAX_LAYERS))
                }
                None => {
                    let id = LayerId(catalog.last_layer + 1);
                    let new = Arc::new(LayerSpec { id, ..LayerSpec::clone(spec) });
                    catalog.declare(&new);
                    Ok(Some(new))
                }
            }
        };
        self.0.iter().map(target).collect()
    }

    /// Fails with `Clash` if the bucket has changed any of these keys too. Otherwise a later check
    /// only has to look at what is published after `now`.
    pub(super) fn check(&mut self, now: &Arc<World>, targets: &Targets) -> Result<()> {
        let (view, mut clashes) = (now.view(), Vec::new());
        for (layer, target) in self.0.iter().zip(targets) {
            let Some(target) = target.as_ref().filter(|target| !target.is_cache()) else {
                continue;
            };
            let since = |change: &Change| match change.replaced {
                Digest::AsOf(_, number) if number >= now.root.backup.change.number => Some(number),
                _ => None,
            };
            let keys = |is_compared: bool| -> Vec<Key> {
                let changes = layer.changes.iter().filter(|it| since(it).is_none() == is_compared);
                changes.map(|change| change.key.clone()).collect()
            };
            let oldest = layer.changes.iter().filter_map(since).min().unwrap_or(u64::MAX);
            now.fetch_changes(oldest, target.id, &keys(false))?;
            view.prefetch(target.id, Keys::Sorted(&keys(true)), |_| false)?;
            for change in &layer.changes {
                if view.has_changed_since(change.replaced, Some(target), &change.key)? {
                    clashes.push(view::address(&layer.spec, &change.key));
                }
            }
        }
        if !clashes.is_empty() {
            return Err(Error::clash(view.head.reader.path(), clashes));
        }
        let changes = self.0.iter_mut().flat_map(|layer| &mut layer.changes);
        changes.for_each(|change| change.replaced = view.as_it_stands());
        Ok(())
    }

    /// `None` if they amount to nothing. The run's number is yet to be set.
    pub(super) fn send(&mut self, now: &Arc<World>, targets: &Targets) -> Result<Option<Run>> {
        let (view, encoder) = (now.view(), Encoder::new(LEVEL));
        let mut writer = RunWriter::new(now.host(), now.root.epoch);
        self.0
            .iter_mut()
            .flat_map(|layer| &mut layer.changes)
            .for_each(|change| change.sent = None);
        let layers = self.0.iter_mut().zip(targets);
        let mut layers: Vec<_> =
            layers.filter_map(|(layer, to)| Some((layer, to.as_ref()?))).collect();
        layers.sort_by_key(|(_, target)| target.id);
        for (LayerChanges { spec, changes }, target) in layers {
            let removals = changes.iter().filter(|change| change.chunk.is_none());
            let removals: Vec<Key> = removals.map(|change| change.key.clone()).collect();
            view.prefetch(target.id, Keys::Sorted(&removals), |_| true)?;
            for change in changes {
                let chunk = match change.chunk.as_ref().map(|found| found.hit().read(spec.id)) {
                    Some(Err(error)) if error.is_damage() && spec.is_cache() => continue,
                    chunk => chunk.transpose()?,
                };
                change.sent = Some(version_of(chunk.as_ref(), 0));
                let frame = chunk
                    .as_ref()
                    .filter(|_| target.compressed)
                    .and_then(|it| encoder.compress(it));
                let content = match (&chunk, &frame) {
                    (Some(chunk), Some(bytes)) => {
                        let (encoding, raw_len) = (encoder.encoding(), chunk.len());
                        Content::Chunk(Payload { encoding, raw_len, bytes }, chunk.stamp)
                    }
                    (Some(chunk), None) => Content::Chunk(Payload::raw(chunk), chunk.stamp),
                    // A tombstone over nothing would only clash with whoever builds there.
                    _ if matches!(view.locate(target.id, &change.key, |_| Ok(())), Ok(None)) => {
                        continue;
                    }
                    _ => Content::Removed,
                };
                writer.add((target.id, change.key.clone()), 0, content)?;
            }
        }
        let run = writer.end(0)?;
        writer.upload.finish().map(|()| run)
    }
}
