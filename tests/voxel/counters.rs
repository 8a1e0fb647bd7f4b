//! A source of numbers that records its calls, and can be made to fail or to wait.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::{Mutex, MutexGuard};
use regionstore::Position;
use regionstore::stream::{Detail, Source, StreamOptions, Streamer};

#[derive(Default)]
pub struct State {
    pub stored: HashMap<Position, u32>,
    pub loads: Vec<(Position, Detail)>,
    pub threads: Vec<ThreadId>,
    pub unreadable: Option<Position>,
    pub disk_full: bool,
}

#[derive(Clone, Default)]
pub struct Counters {
    state: Arc<Mutex<State>>,
    /// Every call waits for this before it returns.
    pub gate: Arc<Mutex<()>>,
}

impl Counters {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// A streamer that saves only when it must.
    pub fn streamer(&self, options: StreamOptions) -> Streamer<Self> {
        Streamer::new(self.clone(), options.autosave(None))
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
    type Error = &'static str;

    fn load(&self, position: Position, detail: Detail) -> Result<u32, Self::Error> {
        let mut state = self.state();
        state.loads.push((position, detail));
        let stored = state.stored.get(&position).copied().unwrap_or(0);
        let outcome = if state.unreadable == Some(position) { Err("damaged") } else { Ok(stored) };
        drop(state);
        self.pass_gate();
        outcome
    }

    fn save(&self, chunks: &[(Position, &u32)]) -> Result<(), Self::Error> {
        self.pass_gate();
        let mut state = self.state();
        if state.disk_full {
            return Err("disk full");
        }
        state.stored.extend(chunks.iter().map(|&(position, &count)| (position, count)));
        Ok(())
    }
}
