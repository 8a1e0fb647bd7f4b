//! Remembers which index nodes of a mapping have passed their checks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::engine::format::node::MIN_NODE_LEN;

const WORDS_PER_PAGE: usize = 512;
const BYTES_PER_WORD: usize = 64 * MIN_NODE_LEN;
const BYTES_PER_PAGE: usize = WORDS_PER_PAGE * BYTES_PER_WORD;

/// A bit for each place where a node can start: at most 1/256 of the file. Pages of bits come
/// into being on first use, so that opening a large file costs no more than a small one.
/// Clones share the bits.
#[derive(Clone)]
pub(super) struct Checked(Arc<[OnceLock<Box<[AtomicU64; WORDS_PER_PAGE]>>]>);

impl Checked {
    pub(super) fn new(capacity: usize) -> Self {
        Self((0..capacity.div_ceil(BYTES_PER_PAGE)).map(|_| OnceLock::new()).collect())
    }

    #[inline(always)]
    pub(super) fn contains(&self, offset: usize) -> bool {
        let page = self.0.get(offset / BYTES_PER_PAGE).and_then(OnceLock::get);
        page.is_some_and(|page| {
            page[offset / BYTES_PER_WORD % WORDS_PER_PAGE].load(Relaxed) & bit(offset) != 0
        })
    }

    pub(super) fn insert(&self, offset: usize) {
        if let Some(page) = self.0.get(offset / BYTES_PER_PAGE) {
            let page = page.get_or_init(|| Box::new([const { AtomicU64::new(0) }; WORDS_PER_PAGE]));
            page[offset / BYTES_PER_WORD % WORDS_PER_PAGE].fetch_or(bit(offset), Relaxed);
        }
    }
}

#[inline(always)]
fn bit(offset: usize) -> u64 {
    1 << (offset / MIN_NODE_LEN % 64)
}
