//! The one writer, and committing through it.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::current::Current;
use super::schedule::Schedule;
use crate::engine::error::Result;
use crate::engine::folder::lineage;
use crate::engine::format::lineage::Session;
use crate::engine::region::draft::Draft;
use crate::engine::region::writer::{Durability, Writer};
use crate::engine::storage::Lock;
use crate::engine::view::View;

/// What it takes to write, from opening until closing.
pub(in crate::engine::database) struct Writing {
    pub(in crate::engine::database) writer: Writer,
    /// This opening's session, until a commit has put it into the lineage.
    unnoted: Option<Session>,
    /// Keeps other writers out.
    _lock: Lock,
}

impl Writing {
    pub(in crate::engine::database) fn new(writer: Writer, session: Session, lock: Lock) -> Self {
        Self { writer, unnoted: Some(session), _lock: lock }
    }
}

/// The thread that has the writer, so that it is refused rather than left to wait for itself.
#[derive(Default)]
struct Holder(Mutex<Option<ThreadId>>);

pub(super) struct WriterSlot {
    writing: Mutex<Option<Box<Writing>>>,
    holder: Holder,
}

impl WriterSlot {
    pub(super) fn new(writing: Option<Writing>) -> Self {
        Self { writing: Mutex::new(writing.map(Box::new)), holder: Holder::default() }
    }

    pub(super) fn is_held_by_this_thread(&self) -> bool {
        *self.holder.0.lock() == Some(thread::current().id())
    }

    /// Waits for the writer; `None` once it has been taken away.
    pub(super) fn lock<'a>(
        &'a self,
        current: &'a Current,
        schedule: &'a Arc<Schedule>,
    ) -> Option<WriterGuard<'a>> {
        debug_assert!(!self.is_held_by_this_thread());
        let writing =
            MutexGuard::try_map(self.writing.lock(), |writing| writing.as_deref_mut()).ok()?;
        *self.holder.0.lock() = Some(thread::current().id());
        Some(WriterGuard { writing, holder: &self.holder, current, schedule })
    }

    pub(super) fn take(&self) -> Option<Box<Writing>> {
        self.writing.lock().take()
    }
}

/// The writer's lock. What has not been committed when it is let go is dropped.
pub(in crate::engine::database) struct WriterGuard<'a> {
    writing: MappedMutexGuard<'a, Writing>,
    holder: &'a Holder,
    current: &'a Current,
    schedule: &'a Arc<Schedule>,
}

impl WriterGuard<'_> {
    pub(in crate::engine::database) fn writer(&mut self) -> &mut Writer {
        &mut self.writing.writer
    }

    /// The draft, ready to be changed.
    pub(in crate::engine::database) fn draft(&mut self) -> Result<&mut Draft> {
        self.writing.writer.prepare()?;
        Ok(&mut self.writing.writer.draft)
    }

    /// Commits the draft, unless `drafted` is an error. Either way the draft starts afresh.
    pub(in crate::engine::database) fn commit(
        &mut self,
        drafted: Result<()>,
        durability: Durability,
    ) -> Result<()> {
        let Writing { writer, unnoted, .. } = &mut *self.writing;
        let has_changes = writer.has_changes();
        let session = unnoted.filter(|_| has_changes);
        let result = drafted.and_then(|()| {
            if let Some(session) = session {
                writer.prepare()?;
                lineage::begin_session(&writer.region().clone(), &mut writer.draft, session)?;
            }
            writer.commit(durability)
        });
        if result.is_ok() && session.is_some() {
            *unnoted = None;
        }
        self.publish();
        match &result {
            Ok(()) if has_changes => self.schedule.after_commit(self.writing.writer.region()),
            Ok(()) => {}
            Err(error) => self.schedule.after_failed_commit(error),
        }
        result
    }

    /// Commits a draft that changes only where things lie.
    pub(in crate::engine::database) fn amend(&mut self, durability: Durability) -> Result<()> {
        let result = self.writing.writer.amend(durability);
        self.publish();
        result
    }

    /// Shows readers the writer's last commit, and gives the view that they saw before.
    pub(in crate::engine::database) fn publish(&mut self) -> Arc<View> {
        self.writing.writer.abandon();
        self.current.publish(|view| view.head = self.writing.writer.region().clone())
    }
}

impl Drop for WriterGuard<'_> {
    fn drop(&mut self) {
        self.writing.writer.abandon();
        *self.holder.0.lock() = None;
    }
}
