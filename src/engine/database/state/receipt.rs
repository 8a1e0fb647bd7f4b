//! How far the changes in a saver's batch have got.

use std::sync::Arc;

use parking_lot::Mutex;

/// What has become of the changes that a [`Receipt`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SaveState {
    /// They are in a batch that is yet to be submitted, or was taken back. No read sees them.
    Unsubmitted,
    /// Reads see them, and they are on their way to the disk. A failed try leaves them here.
    Waiting,
    /// They are on disk, or later changes to the same chunks and values are.
    Saved,
    /// Their batch was dropped without being saved.
    Dropped,
}

/// Follows one batch of a [`Saver`](crate::Saver) to the disk. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Receipt(Arc<Mutex<SaveState>>);

impl Receipt {
    /// How far the batch has got. It never waits for the disk.
    pub fn state(&self) -> SaveState {
        *self.0.lock()
    }

    /// What is saved stays so, whatever becomes of a copy of its batch.
    fn set(&self, new: SaveState) {
        let mut state = self.0.lock();
        if *state != SaveState::Saved {
            *state = new;
        }
    }
}

/// The end of a receipt that travels with the changes.
struct ReceiptUpdater(Receipt);

impl Drop for ReceiptUpdater {
    fn drop(&mut self) {
        self.0.set(SaveState::Dropped);
    }
}

/// Those of one batch. Once its last copy is dropped unsaved, its receipts say so.
#[derive(Clone, Default)]
pub(in crate::engine::database) struct ReceiptUpdaters(Vec<Arc<ReceiptUpdater>>);

impl ReceiptUpdaters {
    pub(in crate::engine::database) fn issue(&mut self) -> Receipt {
        let receipt = Receipt(Arc::new(Mutex::new(SaveState::Unsubmitted)));
        self.0.push(Arc::new(ReceiptUpdater(receipt.clone())));
        receipt
    }

    pub(in crate::engine::database) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Leaves out those whose receipts nobody has any more, or a long stall would pile them up.
    pub(in crate::engine::database) fn add(&mut self, more: &Self) {
        let is_watched = |updater: &&Arc<ReceiptUpdater>| Arc::strong_count(&updater.0.0) > 1;
        self.0.extend(more.0.iter().filter(is_watched).cloned());
    }

    pub(in crate::engine::database) fn set(&self, state: SaveState) {
        self.0.iter().for_each(|updater| updater.0.set(state));
    }
}
