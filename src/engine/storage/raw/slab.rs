//! Memory for many decoded chunks at once, which costs one page fault for 512 pages.
//!
//! A slab is one huge page. Each piece gives its own pages back when it is dropped, so a chunk that
//! outlives its neighbours holds no more than it would on the heap.

use std::ops::Range;
use std::sync::Arc;

use memmap2::{Advice, MmapMut, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;

use super::Bytes;
use crate::limits::CHUNK_ALIGN;

const SLAB_LEN: usize = 2 << 20;
const PAGE_LEN: usize = 4096;
const PAGES: usize = SLAB_LEN / PAGE_LEN;
/// A shorter piece would hold mostly its neighbours' bytes, and a longer one waste a slab's end.
const PIECE_LENS: Range<usize> = PAGE_LEN..SLAB_LEN / 4;
/// Clearing a huge page takes as long as this much of small ones.
const LEAST_WORTH_A_SLAB: usize = SLAB_LEN / 4;

struct Slab {
    /// Twice as long as it need be, so that it has an aligned part.
    memory: MmapRaw,
    start: usize,
    /// For each page, the pieces that lie in it, and one more while the slab is being filled.
    users: Mutex<[u8; PAGES]>,
}

fn pages(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / PAGE_LEN..bytes.end.div_ceil(PAGE_LEN)
}

impl Slab {
    fn new() -> Option<Self> {
        // SAFETY: it reads a constant of the system.
        if unsafe { libc::sysconf(libc::_SC_PAGESIZE) } != PAGE_LEN as libc::c_long {
            return None;
        }
        let memory = MmapRaw::from(MmapMut::map_anon(2 * SLAB_LEN).ok()?);
        let start = memory.as_ptr().addr().wrapping_neg() % SLAB_LEN;
        memory.advise_range(Advice::HugePage, start, SLAB_LEN).ok()?;
        Some(Self { memory, start, users: Mutex::new([1; PAGES]) })
    }

    fn at(&self, offset: usize) -> *mut u8 {
        self.memory.as_mut_ptr().wrapping_add(self.start + offset)
    }

    /// Advice that is refused only keeps the memory until the slab goes.
    fn leave(&self, pages: Range<usize>) {
        let mut users = self.users.lock();
        users[pages.clone()].iter_mut().for_each(|count| *count -= 1);
        let mut first = pages.start;
        for run in users[pages].chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            if run[0] == 0 {
                let (offset, len) = (self.start + first * PAGE_LEN, run.len() * PAGE_LEN);
                // SAFETY: no piece lies in these pages, and none will, since the filler has left.
                let _ = unsafe {
                    self.memory.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, len)
                };
            }
            first += run.len();
        }
    }
}

struct Piece {
    slab: Arc<Slab>,
    bytes: Range<usize>,
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the filler wrote these bytes before it made the piece, and never goes back. Their
        // pages stay while the piece counts among their users.
        unsafe { std::slice::from_raw_parts(self.slab.at(self.bytes.start), self.bytes.len()) }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.slab.leave(pages(&self.bytes));
    }
}

/// The one writer of a slab.
struct Filling {
    slab: Arc<Slab>,
    len: usize,
}

impl Drop for Filling {
    fn drop(&mut self) {
        // Or the system would put a huge page back in place of what is given up.
        let _ = self.slab.memory.advise(Advice::NoHugePage);
        self.slab.leave(0..PAGES);
    }
}

/// Copies chunks into slabs, one after another.
#[derive(Default)]
pub(crate) struct Slabs(Option<Filling>);

impl Slabs {
    /// An aligned copy, unless the heap suits it better. `to_come` is about how many more bytes
    /// will be asked for.
    pub(crate) fn copy(&mut self, bytes: &[u8], to_come: usize) -> Option<Bytes> {
        if !PIECE_LENS.contains(&bytes.len()) {
            return None;
        }
        if self.0.as_ref().is_none_or(|filling| filling.len + bytes.len() > SLAB_LEN) {
            let slab = (to_come >= LEAST_WORTH_A_SLAB).then(Slab::new)??;
            self.0 = Some(Filling { slab: Arc::new(slab), len: 0 });
        }
        let Filling { slab, len } = self.0.as_mut()?;
        let place = *len..*len + bytes.len();
        *len = place.end.next_multiple_of(CHUNK_ALIGN);
        slab.users.lock()[pages(&place)].iter_mut().for_each(|count| *count += 1);
        // SAFETY: the place lies inside the slab and past all of its pieces, so nothing refers to it.
        unsafe { slab.at(place.start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Some(Bytes::new(Piece { slab: slab.clone(), bytes: place }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resident_pages(slab: &Slab) -> usize {
        let mut pages = [0u8; PAGES];
        // SAFETY: the range is mapped, and `pages` has a byte for each page of it.
        assert_eq!(unsafe { libc::mincore(slab.at(0).cast(), SLAB_LEN, pages.as_mut_ptr()) }, 0);
        pages.iter().filter(|&&page| page & 1 == 1).count()
    }

    #[test]
    fn pieces_keep_their_bytes_and_only_their_own_pages() {
        let (mut rng, mut slabs) = (fastrand::Rng::with_seed(1), Slabs::default());
        let mut pieces = Vec::new();
        for byte in 1..=200 {
            // Not every kernel has huge pages.
            let Some(piece) = slabs.copy(&vec![byte; rng.usize(4096..9000)], usize::MAX) else {
                return assert!(Slab::new().is_none());
            };
            assert!(piece.as_ptr().addr().is_multiple_of(CHUNK_ALIGN));
            pieces.push((byte, piece));
        }
        let slab = slabs.0.take().unwrap().slab.clone();
        rng.shuffle(&mut pieces);
        while pieces.pop().is_some() {
            assert!(resident_pages(&slab) <= 4 * pieces.len());
            assert!(pieces.iter().all(|(byte, it)| [it[0], it[it.len() - 1]] == [*byte; 2]));
        }
    }
}
