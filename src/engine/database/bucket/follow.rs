//! Moving an overlay on to a later commit of its bucket, and clearing what it has published.
//!
//! No request is made while the writer is held, so saving never waits for the store.

use std::convert::Infallible;
use std::sync::Arc;

use super::news;
use super::outgoing::version_of;
use crate::engine::database::overlay::{adopt_layers, world};
use crate::engine::database::state::Engine;
use crate::engine::database::{Database, Transaction};
use crate::engine::error::{ErrorKind, Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::bucket::root::Root;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::overlay::{BaseLink, Digest, Mark};
use crate::engine::format::span::Span;
use crate::engine::region::writer::Durability;
use crate::engine::remote::World;
use crate::engine::view::View;
use crate::engine::view::base::Base;
use crate::engine::view::remote::Remote;

/// What has become of a publish.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Landed {
        publish: u64,
        number: u64,
    },
    /// It can no longer land, and the root does not recall it. Each key tells by what it holds.
    Unrecalled {
        publish: u64,
    },
}

/// What is to become of a key's mark, if that is still as it was `seen`.
struct Step {
    layer: LayerId,
    key: Key,
    seen: Mark,
    replaced: Digest,
    /// Whether the bucket has what was sent.
    has_landed: bool,
}

impl Database {
    /// Moves an overlay on to the newest commit of the [bucket](crate::Bucket) under it, and says
    /// whether there was one. Its own changes stay on top, and [`clashes`](Self::clashes) lists those
    /// that the bucket has changed too, however often it has followed since.
    ///
    /// Streamers load again what has changed. For whatever else you hold in memory, a
    /// [`diff`](crate::Snapshot::diff) of snapshots from before and after reads only what was
    /// published in between.
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable); [`InvalidUse`](ErrorKind::InvalidUse) if the base is
    /// no bucket; [`WrongBase`](ErrorKind::WrongBase) if that now holds another world; and those of
    /// [every call that writes](Database#calls-that-write). After an error it has not moved.
    pub fn follow(&self) -> Result<bool> {
        let engine = self.engine();
        engine.check_writable().and_then(|()| engine.check_no_transaction())?;

        let _one_at_a_time = engine.exchanging.lock();
        let before = bucket_under(engine)?;
        if !settle_publish(self, &before)? {
            let root = before.host().root()?;
            // A static host's caches may serve an older root after a newer one.
            if root.bucket != before.root.bucket || root.number >= before.root.number {
                move_to(self, &same_world(&before, root)?, None)?;
            }
        }
        Ok(bucket_under(engine)?.root.number != before.root.number)
    }
}

/// A transaction in which no encoder runs, since the caller holds a lock. Batches that wait come after.
pub(super) fn begin(db: &Database) -> Result<Transaction<'_>> {
    let mut tx = Transaction::without_batches(db.engine())?;
    tx.guard().writer().check().map(|()| tx)
}

pub(super) fn bucket_under(engine: &Engine) -> Result<Arc<World>> {
    let cause = "the base is not the world of a bucket; open the overlay over one";
    World::of(&world(engine)?.1.view).ok_or_else(|| engine.error(ErrorKind::InvalidUse, cause))
}

/// The world of `root`, unless that is another than `known`'s.
pub(super) fn same_world(known: &World, root: Root) -> Result<Arc<World>> {
    if root.backup.head.identity.database != known.root.backup.head.identity.database {
        return Err(known.host().link.error(ErrorKind::WrongBase, "this now holds another world"));
    }
    Ok(World::new(known.host(), root))
}

/// For an overlay that has just been laid over `base`, which may have moved on since it was closed.
pub(super) fn catch_up(db: &Database, base: &Arc<World>) -> Result<()> {
    if settle_publish(db, base)? {
        return Ok(());
    }
    apply(db, base, plan(&world(db.engine())?.0, base, None)?)
}

/// Finds out what has become of a publish that was cut off, and says whether there was one.
pub(super) fn settle_publish(db: &Database, base: &Arc<World>) -> Result<bool> {
    let link = db.engine().current.head().catalog.base;
    let Some(publish) = link.and_then(|link| link.publishing) else { return Ok(false) };
    let (host, mut recalling) = (base.host(), None);
    // Its put may still be on its way. Any change to the root keeps that from landing.
    let fenced = host.change_root(host.link.random(), |root| {
        recalling = root.filter(|root| root.recalls(publish).is_some()).cloned();
        Ok(root.filter(|_| recalling.is_none()).cloned())
    })?;
    let root = fenced.map(|landed| landed.root).or(recalling).ok_or_else(|| host.no_world())?;
    let outcome = root.recalls(publish).map_or(Outcome::Unrecalled { publish }, |change| {
        Outcome::Landed { publish, number: change.number }
    });
    move_to(db, &same_world(base, root)?, Some(outcome)).map(|()| true)
}

/// For a publish that is known not to have landed. What its marks say of it means nothing then.
pub(super) fn forget_publish(db: &Database) -> Result<()> {
    let mut tx = begin(db)?;
    tx.draft(|draft| {
        draft.catalog.base.iter_mut().for_each(|link| link.publishing = None);
        Ok(())
    })?;
    tx.commit()
}

pub(super) fn move_to(db: &Database, new: &Arc<World>, outcome: Option<Outcome>) -> Result<()> {
    let engine = db.engine();
    super::unchanged::take_back(db, new)?;
    let has_new_backup = bucket_under(engine)?.root.backup.change != new.root.backup.change;
    let steps = match outcome.is_some() || has_new_backup {
        true => plan(&world(engine)?.0, new, outcome)?,
        false => Vec::new(),
    };
    apply(db, new, steps)
}

/// After an error the overlay lies over the old commit, as its caller will assume.
fn apply(db: &Database, new: &Arc<World>, steps: Vec<Step>) -> Result<()> {
    let (engine, view) = (db.engine(), new.view());
    let landed = steps.iter().filter(|step| step.has_landed);
    let landed = landed.filter_map(|step| Some(((step.layer, step.key.clone()), step.seen.sent?)));
    let writes = news::of_move(engine, new, &landed.collect())?;
    let mut tx = begin(db)?;
    tx.tell_nobody();
    let (now, old) = world(engine)?;
    // A streamer's chunks in a batch that is yet to be submitted were made from the old commit too.
    let mut claimed = Vec::new();
    let Ok(under_way) = engine.watches.begin(|claims| {
        claimed.extend(claims.iter().map(|it| (it.layer, Key::of_position(it.position))));
        Ok::<_, Infallible>(writes)
    });
    // Before the commit: readers must not find a published chunk in neither place.
    let under = |own: &View| Base::new(view.clone(), own.layers(), old.touched.clone());
    let waiting = engine.current.publish(|own| own.base = Some(under(own))).waiting.clone();
    // A batch that still waits was made from the old commit, and must clash as such.
    let before = std::mem::take(&mut *engine.bases_of_waiting.lock());
    let places = waiting.iter().flat_map(|batch| batch.iter()).map(|it| (it.0, it.1.clone()));
    let places = places.chain(claimed);
    let since =
        |place: &(LayerId, Key)| before.get(place).copied().unwrap_or(old.view.as_it_stands());
    engine.bases_of_waiting.lock().extend(places.map(|place| (place.clone(), since(&place))));
    commit_move(&mut tx, (&now, &old), &view, steps).inspect_err(|_| {
        engine.current.publish(|own| own.base = Some(old.clone()));
        *engine.bases_of_waiting.lock() = before;
    })?;
    under_way.tell_watchers();
    Ok(())
}

/// It leaves the writer held, so that a failure can be undone before anyone else writes.
fn commit_move(
    tx: &mut Transaction<'_>,
    (now, old): (&View, &Base),
    view: &View,
    steps: Vec<Step>,
) -> Result<()> {
    let engine = tx.engine;
    let published = match steps.iter().any(|step| step.has_landed) {
        true => now.commit_number(),
        false => now.head.catalog.base.map_or(0, |link| link.published),
    };
    for Step { layer, key, seen, replaced, has_landed } in steps {
        let Some(own) =
            now.own(layer, &key)?.filter(|own| own.read_mark(layer).is_ok_and(|it| it == seen))
        else {
            continue;
        };
        let chunk = unless_damaged(own.chunk.map(|found| found.hit().read(layer)).transpose())?;
        let is_as_sent = seen
            .sent
            .zip(chunk)
            .is_some_and(|(sent, chunk)| version_of(chunk.as_ref(), sent.publish) == sent);
        if has_landed
            && is_as_sent
            && !engine.bases_of_waiting.lock().contains_key(&(layer, key.clone()))
        {
            tx.unset(layer, &key)?;
        } else {
            old.touched.iter().for_each(|touched| touched.add(layer, &key));
            tx.set_mark(layer, key, Mark::of(replaced))?;
        }
    }
    adopt_layers(tx, view)?;
    let link = BaseLink { base: view.id(), publishing: None, published };
    if now.head.catalog.base != Some(link) {
        tx.draft(|draft| {
            draft.catalog.base = Some(link);
            Ok(())
        })?;
    }
    tx.finish(Durability::Durable)
}

/// Settles the marks of a publish, and pins down those that only an earlier backup explains, while
/// the bucket still keeps that.
fn plan(now: &View, new: &Arc<World>, outcome: Option<Outcome>) -> Result<Vec<Step>> {
    let (theirs, mut steps) = (new.view(), Vec::new());
    for spec in now.layers().into_iter().filter(|spec| spec.id.marks_of().is_none()) {
        let is_match = |other: &Arc<LayerSpec>| {
            other.id.marks_of().is_none()
                && (&other.name, other.fingerprint) == (&spec.name, spec.fingerprint)
        };
        let target = theirs.layers().into_iter().find(is_match);
        for step in now.changes(spec.id, &Span::All) {
            let (key, own) = step?;
            let seen = own.read_mark(spec.id)?;
            let landed_at = match (outcome, seen.sent) {
                (Some(Outcome::Landed { publish, number }), Some(sent))
                    if sent.publish == publish =>
                {
                    Some(number)
                }
                (Some(Outcome::Unrecalled { publish }), Some(sent)) if sent.publish == publish => {
                    let read = target.as_ref().map_or(Ok(None), |it| theirs.read(it.id, &key));
                    let there = unless_damaged(read)?.map(|it| version_of(it.as_ref(), publish));
                    (there == Some(sent)).then_some(new.root.number)
                }
                _ => None,
            };
            let replaced = match (landed_at, seen.replaced, &target) {
                (Some(number), ..) => Digest::AsOf(new.root.bucket, number),
                (None, Digest::AsOf(bucket, number), Some(target))
                    if bucket == new.root.bucket
                        && number < new.root.backup.change.number
                        && !spec.is_cache() =>
                {
                    new.as_it_was(number, target, &key)?.unwrap_or(seen.replaced)
                }
                _ => continue,
            };
            steps.push(Step {
                layer: spec.id,
                key,
                seen,
                replaced,
                has_landed: landed_at.is_some(),
            });
        }
    }
    Ok(steps)
}
