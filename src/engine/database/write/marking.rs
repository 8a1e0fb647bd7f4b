//! Keeps an overlay's marks in step with its changes.
//!
//! The invariant: every change over a chunk of the base has a mark, which says what it replaced. A
//! mark is made by a key's first change, and later ones leave it alone. What equals the base is no
//! change.

use std::sync::Arc;

use super::Transaction;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::overlay::{Digest, Mark};
use crate::engine::region::draft::{Drafted, no_such_layer};
use crate::engine::stamp::Stamp;
use crate::engine::storage::without_network;
use crate::engine::view::Hit;
use crate::engine::view::base::{self, Base};
use crate::limits::MAX_LAYERS;

impl Transaction<'_> {
    /// The base, in an overlay. Only the holder of the writer changes it.
    pub(super) fn base(&mut self) -> Option<Arc<Base>> {
        self.guard().writer().region().catalog.base?;
        self.engine.current.load().base.clone()
    }

    /// Must come before a change to `key`. It never fails for the base's sake, nor waits for a
    /// network.
    pub(in crate::engine::database) fn mark(
        &mut self,
        base: &Base,
        layer: LayerId,
        key: &Key,
        is_removal: bool,
    ) -> Result<()> {
        base.touched.iter().for_each(|touched| touched.add(layer, key));
        let Some(theirs) = base.under(layer) else { return Ok(()) };
        let has_mark = self.has_own(layer.marks(), key);
        if matches!(has_mark, Ok(true)) {
            return Ok(());
        }
        let is_vacant =
            || matches!(without_network(|| base.view.locate(theirs, key, |_| Ok(()))), Ok(None));
        let is_cache = self.spec_of(layer)?.is_cache();
        let replaced = match has_mark.and_then(|_| self.has_own(layer, key)) {
            // It replaced nothing, but the base may have got a chunk there since.
            Ok(true) if is_removal && !is_vacant() => Digest::Absent,
            Ok(true) => return Ok(()),
            Ok(false) if base.view.remote.is_some() => {
                let earlier =
                    self.engine.bases_of_waiting.lock().get(&(layer, key.clone())).copied();
                earlier.unwrap_or_else(|| base.view.as_it_stands())
            }
            Ok(false) if !is_cache => match without_network(|| base.digest(layer, key)) {
                Err(error) if error.kind() == ErrorKind::Unavailable => base.view.as_it_stands(),
                Ok(Digest::Absent) => return Ok(()),
                digest => digest.unwrap_or(Digest::Unknown),
            },
            Ok(false) if is_vacant() => return Ok(()),
            // Nobody asks what a cache's chunk replaced.
            Ok(false) | Err(_) => Digest::Unknown,
        };
        self.set_mark(layer, key.clone(), Mark::of(replaced))
    }

    /// If the base has this content under `key`, takes back any change there, and says so. Like
    /// [`mark`](Self::mark) it never fails for the base's sake: in doubt, the content differs.
    pub(super) fn take_back_if_same(
        &mut self,
        base: &Base,
        layer: LayerId,
        key: &Key,
        (bytes, stamp): (&[u8], Stamp),
    ) -> Result<bool> {
        let Some(theirs) = base.under(layer) else { return Ok(false) };
        let is_same = |hit: Hit<'_>| {
            Ok(hit.stamp().version_and_flags() == stamp.version_and_flags()
                && hit.meta()?.size == bytes.len()
                && *hit.read(theirs)? == *bytes)
        };
        if !matches!(without_network(|| base.view.locate(theirs, key, is_same)), Ok(Some(true))) {
            return Ok(false);
        }
        let has_changed = self.may_have_changed(layer, key);
        if base.view.remote.is_some() && !self.may_forget(base, layer, key, has_changed) {
            return Ok(false);
        }
        if has_changed {
            self.unset(layer, key)?;
        }
        self.engine.bases_of_waiting.lock().remove(&(layer, key.clone()));
        Ok(true)
    }

    /// Over a bucket, whether a put of what that has can go without a trace.
    fn may_forget(&self, base: &Base, layer: LayerId, key: &Key, has_changed: bool) -> bool {
        let (engine, now) = (self.engine, self.engine.current.view());
        // The earlier change may yet land, and then this put has to undo it.
        let may_be_sent = engine.is_exchanging()
            || now.head.catalog.base.is_some_and(|link| link.publishing.is_some());
        // If others have made the same of it meanwhile, as by adding a coin each, that is a clash.
        let clashes = || -> Result<bool> {
            let marked = now.own(layer, key)?.map(|own| own.read_mark(layer)).transpose()?;
            let waited = engine.bases_of_waiting.lock().get(&(layer, key.clone())).copied();
            marked.map(|mark| mark.replaced).or(waited).map_or(Ok(false), |replaced| {
                base.view.has_changed_since(replaced, base.spec_under(layer).as_deref(), key)
            })
        };
        !(has_changed && may_be_sent) && matches!(without_network(clashes), Ok(false))
    }

    /// Whether the overlay has a chunk or a mark under `key`, or is too damaged to tell.
    pub(in crate::engine::database) fn may_have_changed(
        &mut self,
        layer: LayerId,
        key: &Key,
    ) -> bool {
        [layer, layer.marks()].into_iter().any(|layer| self.has_own(layer, key).unwrap_or(true))
    }

    pub(super) fn has_own(&mut self, layer: LayerId, key: &Key) -> Result<bool> {
        Ok(match self.guard().writer().draft.find(layer, key)? {
            Drafted::Removed => false,
            Drafted::Nothing => {
                self.engine.current.load().locate_own(None, layer, key, |_| Ok(()))?.is_some()
            }
            _ => true,
        })
    }

    fn spec_of(&mut self, layer: LayerId) -> Result<Arc<LayerSpec>> {
        let state = self.guard().writer().draft.catalog.layer(layer);
        state.map(|state| state.spec.clone()).ok_or_else(no_such_layer)
    }

    pub(in crate::engine::database) fn set_mark(
        &mut self,
        layer: LayerId,
        key: Key,
        mark: Mark,
    ) -> Result<()> {
        let spec = self.spec_of(layer)?;
        self.draft(|draft| {
            if draft.catalog.layer(layer.marks()).is_none() {
                draft.declare(&spec.marks());
            }
            draft.put(layer.marks(), key, Stamp::from_parts(0, 0), &mark.encode())
        })
    }

    /// Takes the overlay's chunk and mark away, so that the base shows.
    pub(in crate::engine::database) fn unset(&mut self, layer: LayerId, key: &Key) -> Result<()> {
        self.declare(layer)?;
        self.note(layer, key);
        self.engine.bases_of_waiting.lock().remove(&(layer, key.clone()));
        self.draft(|draft| {
            draft.remove(layer, key.clone())?;
            match draft.catalog.layer(layer.marks()) {
                Some(_) => draft.remove(layer.marks(), key.clone()),
                None => Ok(()),
            }
        })
    }

    /// For a layer that is being dropped. With `hides`, the base's layer of its name stays hidden.
    pub(super) fn drop_marks(&mut self, spec: &LayerSpec, hides: bool) -> Result<()> {
        let world = self.engine.current.view();
        let Some(base) = &world.base else { return Ok(()) };
        let is_named = |other: &Arc<LayerSpec>| other.name == spec.name;
        let (ours, theirs) = (world.layers(), base.view.layers());
        let hides = hides
            && theirs.iter().any(|other| other.is_grid() && is_named(other))
            && !base::hiding(&ours).any(is_named);
        let hidden = base::hiding(&ours).count();
        if hides && hidden >= MAX_LAYERS {
            return Err(Error::over_limit("the number of hidden layers", hidden + 1, MAX_LAYERS));
        }
        self.draft(|draft| {
            if !hides {
                draft.drop_layer(spec.id.marks());
                return Ok(());
            }
            draft.declare(&spec.marks());
            draft.clear_layer(spec.id.marks())
        })
    }
}
