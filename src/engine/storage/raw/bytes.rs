//! Shared byte handles.

use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

/// Bytes that keep their owner alive, and are cheap to clone and to narrow.
#[derive(Clone)]
pub(crate) struct Bytes {
    pub(super) slice: NonNull<[u8]>,
    pub(super) _owner: Arc<dyn Send + Sync>,
}

// SAFETY: this is a `&[u8]` beside an owner that is itself `Send + Sync`.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

impl Bytes {
    pub(crate) fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        // Borrowed only once it is in the `Arc`, where it never moves and is never lent mutably.
        let owner = Arc::new(owner);
        Self { slice: NonNull::from((*owner).as_ref()), _owner: owner }
    }

    /// A handle on `part`, if that lies inside these bytes.
    #[inline(always)]
    pub(crate) fn share(&self, part: &[u8]) -> Option<Self> {
        let start = part.as_ptr().addr().wrapping_sub(self.as_ptr().addr());
        let slice = NonNull::from(self.get(start..)?.get(..part.len())?);
        Some(Self { slice, _owner: self._owner.clone() })
    }

    /// Panics if `range` is not inside, as slicing does.
    #[inline]
    pub(crate) fn narrowed(mut self, range: Range<usize>) -> Self {
        self.slice = NonNull::from(&self[range]);
        self
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the slice came from a shared borrow of the owner, or is published bytes of its
        // mapping, and the owner lives as long as `self`.
        unsafe { self.slice.as_ref() }
    }
}
