//! A running world's edits, saved or not, as step caches on any thread see them.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::engine::Watch;
use crate::engine::hash::xxh3_64;
use crate::steps::area::{Area, positions};
use crate::steps::cache::Log;
use crate::voxel::{Block, WorldReader};
use crate::{Bounds, Layer, Position};

/// A chunk's edits, by their index in it.
pub(crate) type Edits = BTreeMap<u32, Block>;

/// The worlds that run, in the order of their starts.
static RUNNING: Mutex<Vec<Weak<LiveEdits>>> = Mutex::new(Vec::new());

pub(crate) struct LiveEdits {
    opening: u64,
    /// Tells the worlds of one database apart.
    pub(super) world: u32,
    /// Rises with the log, so that a query need not lock to see that nothing has changed.
    changes: AtomicU64,
    has_news: Arc<AtomicBool>,
    state: Mutex<State>,
}

struct State {
    /// Until the world is dropped.
    source: Option<(WorldReader, Watch)>,
    /// The chunks that the world holds with edits which no read sees yet.
    unsaved: HashMap<Position, Edits>,
    /// The step chunks that edits have reached.
    log: Log,
}

/// How far a handle has followed.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    changes: Option<u64>,
    log: u64,
}

impl LiveEdits {
    pub(crate) fn start(reader: &WorldReader) -> Arc<Self> {
        let (layer, watch) = (reader.edits_layer(), Watch::new(reader.edits_layer()));
        let edits = Arc::new(Self {
            opening: layer.opening(),
            world: xxh3_64(layer.name().as_bytes()) as u32,
            changes: AtomicU64::new(0),
            has_news: watch.news_flag(),
            state: Mutex::new(State {
                source: Some((reader.clone(), watch)),
                unsaved: HashMap::new(),
                log: Log::default(),
            }),
        });
        RUNNING.lock().push(Arc::downgrade(&edits));
        edits
    }

    pub(crate) fn end(&self) {
        RUNNING.lock().retain(|running| !std::ptr::eq(running.as_ptr(), self));
        let mut state = self.state.lock();
        state.log.push(Bounds::ALL);
        self.changes.fetch_add(1, SeqCst);
        // Dropped after the lock, since it may be the last handle on its database.
        let _source = state.source.take();
        drop(state);
    }

    /// The running world of that number in the layer's database.
    pub(super) fn find(layer: &Layer, world: u32) -> Option<Arc<Self>> {
        let running = RUNNING.lock();
        let mut all = running.iter().rev().filter_map(Weak::upgrade);
        all.find(|edits| (edits.opening, edits.world) == (layer.opening(), world))
    }

    /// One block of a chunk has been set. `edit` is `None` if it is as generated again.
    pub(crate) fn set(
        &self,
        (position, index): (Position, u32),
        edit: Option<Block>,
        all: impl FnOnce() -> Edits,
    ) {
        let state = &mut *self.state.lock();
        let Some((reader, _)) = &state.source else { return };
        let edits = state.unsaved.entry(position).or_insert_with(all);
        match edit {
            Some(block) => edits.insert(index, block),
            None => edits.remove(&index),
        };
        let [x, _, z] = reader.block_position(position, index).map(clamp);
        state.log.push(Area::cell(x, z).with_border().chunks());
        self.changes.fetch_add(1, SeqCst);
    }

    /// These are now the chunks whose edits no read sees.
    pub(crate) fn keep_unsaved(
        &self,
        now: impl Iterator<Item = Position>,
        edits_of: impl Fn(Position) -> Edits,
    ) {
        let state = &mut *self.state.lock();
        let Some((reader, _)) = &state.source else { return };
        let mut before = std::mem::take(&mut state.unsaved);
        let mut changed = Vec::new();
        for position in now {
            state.unsaved.entry(position).or_insert_with(|| {
                before.remove(&position).unwrap_or_else(|| {
                    changed.push(position);
                    edits_of(position)
                })
            });
        }
        for position in changed.into_iter().chain(before.into_keys()) {
            state.log.push(reach(reader, position));
            self.changes.fetch_add(1, SeqCst);
        }
    }

    #[inline(always)]
    pub(super) fn is_ahead_of(&self, seen: Seen) -> bool {
        // In this order: whoever takes the news has raised the count before.
        self.has_news.load(SeqCst) || Some(self.changes.load(SeqCst)) != seen.changes
    }

    /// The step chunks that edits have reached since then, or `None` if the world has ended.
    pub(super) fn catch_up(&self, seen: &mut Seen) -> Option<Vec<Bounds>> {
        let state = &mut *self.state.lock();
        let (reader, watch) = state.source.as_ref()?;
        if watch.has_news() {
            self.changes.fetch_add(1, SeqCst);
            match watch.take_news().unwrap_or_default().written.positions() {
                Some(written) => written.for_each(|at| state.log.push(reach(reader, at))),
                None => state.log.push(Bounds::ALL),
            }
        }
        let reached = seen.changes.map_or(vec![Bounds::ALL], |_| state.log.since(seen.log));
        *seen = Seen { changes: Some(self.changes.load(SeqCst)), log: state.log.next() };
        Some(reached)
    }

    /// The [`digest`] of the edits under a step chunk, unless they cannot be read.
    pub(super) fn digest(&self, chunk: Position) -> Option<u64> {
        let reader = self.state.lock().source.as_ref()?.0.clone();
        digest(&reader, chunk, |position, add| {
            if let Some(edits) = self.state.lock().unsaved.get(&position) {
                edits.iter().for_each(|(&index, &block)| add(index, block));
                return Some(());
            }
            let stored = reader.edits_of(position).ok()?;
            stored.into_iter().for_each(|(index, block)| add(index, block));
            Some(())
        })
    }
}

/// A hash of the edits that a step chunk is baked from, and 0 for none. `list` gives those of one of
/// the world's chunks.
pub(super) fn digest(
    reader: &WorldReader,
    chunk: Position,
    list: impl Fn(Position, &mut dyn FnMut(u32, Block)) -> Option<()>,
) -> Option<u64> {
    let cells = Area::of_chunk(chunk).with_border();
    let [size_x, _, size_z] = reader.chunk_blocks().map(|blocks| blocks as i32);
    let holder = |[x, z]: [i32; 2]| [x.div_euclid(size_x), 0, z.div_euclid(size_z)];
    let mut sum = 0u64;
    for position in positions(Bounds::new(holder(cells.min), holder(cells.max))) {
        list(position, &mut |index, block| {
            let [x, y, z] = reader.block_position(position, index).map(clamp);
            if cells.contains(x, z) {
                let fields = [x, y, z, block.index().into()].map(i32::to_le_bytes);
                sum = sum.wrapping_add(xxh3_64(fields.as_flattened()));
            }
        })?;
    }
    Some(sum)
}

/// The step chunks that are baked from one of the world's chunks.
fn reach(reader: &WorldReader, position: Position) -> Bounds {
    let [x, _, z] = reader.block_position(position, 0);
    let [size_x, _, size_z] = reader.chunk_blocks().map(i64::from);
    Area::new([x, z].map(clamp), [x + size_x - 1, z + size_z - 1].map(clamp)).with_border().chunks()
}

fn clamp(coordinate: i64) -> i32 {
    coordinate.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}
