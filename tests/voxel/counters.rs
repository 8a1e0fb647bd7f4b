//! A source of numbers that records its calls, and can be made to fail or to wait.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::{Mutex, MutexGuard};
use regionstore::stream::{Detail, Origin, Source, StreamOptions, Streamer};
use regionstore::{Batch, Database, Layer, Position};

#[derive(Default)]
pub struct State {
    pub loads: Vec<(Position, Detail)>,
    pub threads: Vec<ThreadId>,
    pub unreadable: Option<Position>,
    pub refuses_saves: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Trouble(pub &'static str);

impl From<regionstore::Error> for Trouble {
    fn from(_: regionstore::Error) -> Self {
        Self("the database")
    }
}

#[derive(Clone)]
pub struct Counters {
    pub db: Database,
    layer: Layer,
    state: Arc<Mutex<State>>,
    /// Every call waits for this before it returns.
    pub gate: Arc<Mutex<()>>,
}

impl Default for Counters {
    fn default() -> Self {
        let (db, state, gate) = (Database::in_memory().unwrap(), Arc::default(), Arc::default());
        Self { layer: db.layer("counts").unwrap(), db, state, gate }
    }
}

impl Counters {
    pub fn stored(&self, position: Position) -> u32 {
        self.layer
            .get(position)
            .unwrap()
            .map_or(0, |it| u32::from_le_bytes(it[..].try_into().unwrap()))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn streamer(&self, options: StreamOptions) -> Streamer<Self> {
        Streamer::batched(self.clone(), options)
    }

    pub fn wait_for_calls(&self, count: usize) {
        while self.state().threads.len() < count {
            thread::yield_now();
        }
    }

    fn pass_gate(&self) {
        self.state().threads.push(thread::current().id());
        drop(self.gate.lock());
    }
}

impl Source for Counters {
    type Chunk = u32;
    type Error = Trouble;

    fn database(&self) -> &Database {
        &self.db
    }

    fn layer(&self) -> &Layer {
        &self.layer
    }

    fn load(&self, position: Position, detail: Detail) -> Result<(u32, Origin), Trouble> {
        let (mut state, stored) = (self.state(), (self.stored(position), Origin::Stored));
        state.loads.push((position, detail));
        let is_unreadable = state.unreadable == Some(position);
        drop(state);
        self.pass_gate();
        if is_unreadable { Err(Trouble("damaged")) } else { Ok(stored) }
    }

    fn save_into(&self, batch: &mut Batch, chunks: &[(Position, Arc<u32>)]) -> Result<(), Trouble> {
        for (position, count) in chunks {
            batch.put(&self.layer, *position, count.to_le_bytes())?;
            if self.state().refuses_saves {
                return Err(Trouble("half way"));
            }
        }
        Ok(())
    }
}
