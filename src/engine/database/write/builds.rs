//! Which thread is building which chunk, so that the others can wait for it, and never in a circle.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};

use crate::engine::chunk::Chunk;
use crate::engine::format::LayerId;
use crate::engine::position::Position;

/// An opening's serial, a layer and a position.
pub(super) type Place = (u64, LayerId, Position);

/// One for all databases, since a builder may ask another database for a chunk.
static BUILDS: LazyLock<Builds> = LazyLock::new(Builds::default);

#[derive(Default)]
struct Builds {
    inner: Mutex<Inner>,
    ended: Condvar,
}

#[derive(Default)]
struct Inner {
    /// Those at each place. Others wait for the first.
    builders: HashMap<Place, Vec<Builder>>,
    /// The thread that each is waiting for.
    waits: HashMap<ThreadId, ThreadId>,
}

#[derive(Clone)]
struct Builder {
    thread: ThreadId,
    built: Arc<OnceLock<Chunk>>,
}

pub(super) enum Turn {
    Build(Claim),
    /// Another thread has built it meanwhile.
    Built(Chunk),
    /// This thread is in the middle of building it.
    Circular,
}

/// The right to build. Dropping it, by a panic too, lets the next thread try.
pub(super) struct Claim {
    place: Place,
    builder: Builder,
}

/// Waits for any other builder, unless that is waiting for this thread, or `may_wait` is off. Then
/// both build.
pub(super) fn take_turn(place: Place, may_wait: bool) -> Turn {
    let (me, mut inner) = (thread::current().id(), BUILDS.inner.lock());
    loop {
        let builders = inner.builders.get(&place).map_or(&[][..], Vec::as_slice);
        if builders.iter().any(|builder| builder.thread == me) {
            return Turn::Circular;
        }
        let waits_for_me = |first: &Builder| {
            std::iter::successors(Some(&first.thread), |thread| inner.waits.get(thread))
                .any(|&thread| thread == me)
        };
        let Some(first) = builders
            .first()
            .filter(|first| first.built.get().is_some() || may_wait && !waits_for_me(first))
            .cloned()
        else {
            let builder = Builder { thread: me, built: Arc::default() };
            inner.builders.entry(place).or_default().push(builder.clone());
            return Turn::Build(Claim { place, builder });
        };
        if first.built.get().is_none() {
            inner.waits.insert(me, first.thread);
            BUILDS.ended.wait(&mut inner);
            inner.waits.remove(&me);
        }
        if let Some(chunk) = first.built.get() {
            return Turn::Built(chunk.clone());
        }
    }
}

impl Claim {
    /// Hands the chunk to those who wait, and to those who come until the claim is dropped.
    pub(super) fn share(&self, chunk: &Chunk) {
        let _inner = BUILDS.inner.lock();
        self.builder.built.get_or_init(|| chunk.clone());
        BUILDS.ended.notify_all();
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut inner = BUILDS.inner.lock();
        let builders = inner.builders.entry(self.place).or_default();
        builders.retain(|builder| builder.thread != self.builder.thread);
        if builders.is_empty() {
            inner.builders.remove(&self.place);
        }
        BUILDS.ended.notify_all();
    }
}
