//! A batch on its way into the queue, and in it.

use std::sync::Arc;

use super::outcome::Outcome;
use super::receipt::ReceiptUpdaters;
use crate::engine::view::Pending;

/// A batch's changes, with the receipts that follow them.
#[derive(Clone, Default)]
pub(in crate::engine::database) struct BatchContent {
    pub(in crate::engine::database) changes: Pending,
    pub(in crate::engine::database) receipts: ReceiptUpdaters,
}

#[derive(Clone)]
pub(in crate::engine::database) struct Queued {
    pub(in crate::engine::database) changes: Arc<Pending>,
    pub(in crate::engine::database) receipts: ReceiptUpdaters,
    /// A plain batch has one, and leaves the queue after one try. A saver's is ordered: it stays
    /// until it has landed, and nothing lands without it.
    pub(in crate::engine::database) ticket: Option<Arc<Outcome>>,
}

impl Queued {
    pub(super) fn new(content: BatchContent, ticket: Option<Arc<Outcome>>) -> Self {
        Self { changes: Arc::new(content.changes), receipts: content.receipts, ticket }
    }

    pub(in crate::engine::database) fn is_ordered(&self) -> bool {
        self.ticket.is_none()
    }
}

impl BatchContent {
    /// The ordered ones among `batches`, as one.
    pub(super) fn of_ordered(batches: &[Queued]) -> Self {
        let mut all = Self::default();
        for batch in batches.iter().filter(|batch| batch.is_ordered()) {
            all.add(&batch.changes, &batch.receipts);
        }
        all
    }

    pub(in crate::engine::database) fn add(&mut self, later: &Pending, receipts: &ReceiptUpdaters) {
        self.changes.add(later);
        self.receipts.add(receipts);
    }
}
