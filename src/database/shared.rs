//! What a database and all its handles share, and the state that readers see.
//!
//! Locks are taken in this order: `rewriting`, `writer`, then any one of the rest. Readers take
//! none of them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use arc_swap::ArcSwap;
use parking_lot::{Mutex, MutexGuard};

use super::Options;
use super::batch::Pending;
use super::building::Building;
use super::folder::{Folder, Opened};
use super::layers::Declared;
use super::pool::{Pool, Resident};
use super::queue::Queue;
use super::refresh::KnownLayers;
use super::sealer::Sealer;
use super::tiles::Tiles;
use crate::cache::Cache;
use crate::error::{Error, ErrorKind, Result};
use crate::region::Region;
use crate::region::open::Recovery;
use crate::region::writer::Writer;
use crate::storage::{Lock, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Folder,
    Single,
    /// Bytes, or a range of a file.
    Embedded,
}

/// What a read sees.
pub(super) struct State {
    pub(super) head: Arc<Region>,
    /// Batches that were handed over and are not yet committed, oldest first.
    pub(super) waiting: Vec<Arc<Pending>>,
    pub(super) resident: Arc<Resident>,
    pub(super) tiles: Tiles,
}

impl State {
    pub(super) fn of_commit(head: Arc<Region>) -> Arc<Self> {
        Arc::new(Self {
            head,
            waiting: Vec::new(),
            resident: Arc::default(),
            tiles: Tiles::default(),
        })
    }

    /// The same without the waiting batches.
    pub(super) fn committed(self: Arc<Self>) -> Arc<Self> {
        if self.waiting.is_empty() {
            return self;
        }
        Arc::new(Self {
            head: self.head.clone(),
            waiting: Vec::new(),
            resident: self.resident.clone(),
            tiles: Tiles::default(),
        })
    }
}

pub(super) struct Shared {
    pub(super) state: ArcSwap<State>,
    pub(super) cache: Cache,
    pub(super) pool: Pool,
    /// Tells this opening's handles from another's.
    pub(super) serial: u64,
    pub(super) options: Options,
    pub(super) storage: Storage,
    pub(super) path: PathBuf,
    pub(super) form: Form,
    pub(super) recovery: Option<Recovery>,
    pub(super) declared: Mutex<Declared>,
    pub(super) known_layers: Mutex<KnownLayers>,
    pub(super) queue: Queue,
    pub(super) sealer: Sealer,
    pub(super) building: Building,
    /// Held while files are made or deleted.
    pub(super) rewriting: Mutex<()>,
    pub(super) closing: AtomicBool,
    pub(super) damage_misses: AtomicU64,
    pub(super) rewrites: AtomicU64,
    pub(super) writer_lock: Mutex<Option<Lock>>,
    writer: Mutex<Option<Box<Writer>>>,
    writing_thread: Mutex<Option<ThreadId>>,
    publishing: Mutex<()>,
}

pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Shared {
    pub(super) fn new(
        options: &Options,
        storage: Storage,
        path: PathBuf,
        form: Form,
        opened: Opened,
        lock: Option<Lock>,
    ) -> Arc<Self> {
        let Opened { file, header, region } = opened;
        let writer = lock.is_some().then(|| {
            Box::new(Writer::new(&storage, file, region.clone(), &header, options.threads))
        });
        Arc::new(Self {
            cache: Cache::new(options.cache_bytes),
            pool: Pool::new(options.open_regions.unwrap_or(if storage.is_mapped() {
                256
            } else {
                64
            })),
            serial: next_serial(),
            options: options.clone().read_only(lock.is_none()),
            storage,
            path,
            form,
            recovery: header.recovery,
            declared: Mutex::default(),
            known_layers: Mutex::default(),
            queue: Queue::default(),
            sealer: Sealer::default(),
            building: Building::default(),
            rewriting: Mutex::default(),
            closing: AtomicBool::new(false),
            damage_misses: AtomicU64::new(0),
            rewrites: AtomicU64::new(0),
            writer_lock: Mutex::new(lock),
            writer: Mutex::new(writer),
            writing_thread: Mutex::default(),
            publishing: Mutex::default(),
            state: ArcSwap::new(State::of_commit(region)),
        })
    }

    pub(super) fn folder(&self) -> Folder<'_> {
        Folder { storage: &self.storage, path: &self.path }
    }

    pub(super) fn head(&self) -> Arc<Region> {
        self.state.load().head.clone()
    }

    /// The last commit.
    pub(super) fn committed(&self) -> Arc<State> {
        self.state.load_full().committed()
    }

    /// Changes what readers see, in one step.
    pub(super) fn publish(&self, change: impl FnOnce(&mut State)) {
        let _one_at_a_time = self.publishing.lock();
        let old = self.state.load_full();
        let mut state = State {
            head: old.head.clone(),
            waiting: old.waiting.clone(),
            resident: old.resident.clone(),
            tiles: Tiles::default(),
        };
        change(&mut state);
        if state.head.reader.id() != old.head.reader.id() {
            state.resident = Arc::default();
        }
        self.state.store(Arc::new(state));
    }

    pub(super) fn error(&self, kind: ErrorKind, cause: impl Into<String>) -> Error {
        Error::at(kind, &self.path, cause)
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        if self.options.read_only {
            return Err(self.error(ErrorKind::ReadOnly, "the database is open read-only"));
        }
        if self.closing.load(Relaxed) { Err(self.closed()) } else { Ok(()) }
    }

    fn closed(&self) -> Error {
        self.error(ErrorKind::Closed, "the database has been closed")
    }

    /// Fails where waiting for the writer would never end.
    pub(super) fn check_no_transaction(&self) -> Result<()> {
        if *self.writing_thread.lock() == Some(thread::current().id()) {
            let cause = "this thread has a transaction open; commit or drop that first";
            return Err(self.error(ErrorKind::InvalidUse, cause));
        }
        Ok(())
    }

    /// Waits for the one writer.
    pub(super) fn lock_writer(&self) -> Result<WriterGuard<'_>> {
        self.check_no_transaction()?;
        let writer = MutexGuard::try_map(self.writer.lock(), |writer| writer.as_deref_mut())
            .map_err(|_| self.closed())?;
        *self.writing_thread.lock() = Some(thread::current().id());
        Ok(WriterGuard { shared: self, writer })
    }

    pub(super) fn take_writer(&self) -> Option<Box<Writer>> {
        self.writer.lock().take()
    }
}

/// The writer's lock. What has not been committed when it is let go is dropped.
pub(super) struct WriterGuard<'a> {
    pub(super) shared: &'a Shared,
    pub(super) writer: parking_lot::MappedMutexGuard<'a, Writer>,
}

impl Drop for WriterGuard<'_> {
    fn drop(&mut self) {
        self.writer.abandon();
        *self.shared.writing_thread.lock() = None;
    }
}
