//! Carries changes from the threads that read files to the one that holds the transaction.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::store::blob::Blob;
use crate::interop::reader::Packed;
use crate::{Error, ErrorKind, Layer, Position, Progress, Transaction};

/// A batch of edits ends at either of these.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_EDITS: usize = 256;
/// Batches that may wait, so that reading goes on while the database compresses.
const BATCHES_AHEAD: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub added: u64,
    pub changed: u64,
    pub removed: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.changed += other.changed;
        self.removed += other.removed;
    }
}

enum Edit {
    Put(Packed),
    Remove(Position),
    Digests(Blob, Vec<u8>),
}

/// Takes one file's edits to one layer, in order.
pub(super) struct Edits<'a> {
    layer: &'a Layer,
    batch: Vec<Edit>,
    bytes: usize,
    send: &'a mut dyn FnMut(Layer, Vec<Edit>) -> Result<()>,
    pub progress: &'a Progress,
    pub tally: Tally,
}

impl Edits<'_> {
    /// Stores an unpacked chunk, unless the layer has just that. `earlier` is what it has.
    pub fn put(&mut self, chunk: Packed, earlier: Earlier) -> Result<()> {
        match earlier {
            Earlier::Absent => self.tally.added += 1,
            Earlier::Stored(layer) if is_stored(layer, &chunk)? => return Ok(()),
            Earlier::Stored(_) => self.tally.changed += 1,
            Earlier::Edited => {}
        }
        self.bytes += chunk.bytes.len();
        self.push(Edit::Put(chunk))
    }

    pub fn remove(&mut self, position: Position, earlier: Earlier) -> Result<()> {
        match earlier {
            Earlier::Absent => return Ok(()),
            Earlier::Stored(_) => self.tally.removed += 1,
            Earlier::Edited => {}
        }
        self.push(Edit::Remove(position))
    }

    pub fn save_digests(&mut self, blob: Blob, digests: Vec<u8>) -> Result<()> {
        self.push(Edit::Digests(blob, digests))
    }

    fn push(&mut self, edit: Edit) -> Result<()> {
        self.batch.push(edit);
        if self.bytes >= BATCH_BYTES || self.batch.len() >= BATCH_EDITS {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        (self.send)(self.layer.clone(), std::mem::take(&mut self.batch))
    }
}

/// What the transaction has at a position before an edit.
#[derive(Clone, Copy)]
pub(super) enum Earlier<'a> {
    Absent,
    /// What this layer has, as it was before the update.
    Stored(&'a Layer),
    /// Whatever an earlier reading of the same file left there.
    Edited,
}

fn is_stored(layer: &Layer, chunk: &Packed) -> Result<bool> {
    let is_same = |meta: crate::Meta| match (meta.stamp(), meta.size()) {
        stored if stored != (chunk.stamp, chunk.bytes.len()) => Ok(None),
        _ => layer.read_with(chunk.position, |stored| stored == chunk.bytes),
    };
    match layer.meta(chunk.position).and_then(|meta| meta.map_or(Ok(None), is_same)) {
        // Writing over a damaged chunk heals it.
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(false),
        same => Ok(same? == Some(true)),
    }
}

/// Has `read` turn each task into edits of the task's layer, on up to `threads` threads, and makes
/// those edits in `tx`. Gives what it returned for each, in the tasks' order.
pub(super) fn apply_all<T: Sync, R: Send>(
    tx: &mut Transaction,
    tasks: &[(Layer, T)],
    (threads, progress): (usize, &Progress),
    read: impl Fn(&T, &mut Edits) -> Result<R> + Sync,
) -> Result<Vec<(R, Tally)>> {
    let next = AtomicUsize::new(0);
    let work = |send: &mut dyn FnMut(Layer, Vec<Edit>) -> Result<()>| -> Result<Vec<_>> {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some((layer, task)) = tasks.get(index) else { return Ok(done) };
            let (batch, tally) = Default::default();
            let mut edits = Edits { layer, batch, bytes: 0, send, progress, tally };
            let outcome =
                read(task, &mut edits).and_then(|outcome| edits.flush().map(|()| outcome));
            let outcome = outcome.inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))?;
            done.push((index, (outcome, edits.tally)));
        }
    };
    let mut done = match threads {
        1 => work(&mut |layer, batch| apply(tx, &layer, batch))?,
        _ => thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
            let mut readers = Vec::new();
            for _ in 0..threads.min(tasks.len()) {
                let (sender, work) = (sender.clone(), &work);
                // The transaction has failed, and its error is the one that is returned.
                let gone = |_| Error::new(ErrorKind::Cancelled, "the update has ended").into();
                let read =
                    move || work(&mut |layer, batch| sender.send((layer, batch)).map_err(gone));
                let reader = thread::Builder::new().name("regionstore-mirror".into());
                let cannot_start = InteropError::io("a thread for reading".as_ref());
                readers.push(reader.spawn_scoped(scope, read).map_err(cannot_start)?);
            }
            drop(sender);
            batches.into_iter().try_for_each(|(layer, batch)| apply(tx, &layer, batch))?;
            let mut done = Vec::new();
            for reader in readers {
                done.extend(
                    reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                );
            }
            Ok::<_, InteropError>(done)
        })?,
    };
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, outcome)| outcome).collect())
}

fn apply(tx: &mut Transaction, layer: &Layer, batch: Vec<Edit>) -> Result<()> {
    for edit in batch {
        match edit {
            Edit::Put(chunk) => tx.put_stamped(layer, chunk.position, &chunk.bytes, chunk.stamp)?,
            Edit::Remove(position) => tx.remove(layer, position)?,
            Edit::Digests(blob, digests) => blob.save(tx, &digests)?,
        }
    }
    Ok(())
}
