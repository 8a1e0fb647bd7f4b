//! Finds the steps of a [patch](crate::engine::format::patch), knowing nothing of what the bytes mean.
//!
//! It compares along the shift of the last copy, and along the one that lines up the ends. Only
//! where both fail for long does it look the bytes up in a table of the base.

use crate::engine::format::patch::{longest_result, put_step};

/// Bytes that are compared at once.
const BLOCK_LEN: usize = 64;
/// A shorter copy takes as much room as its bytes.
const LEAST_COPY: usize = 4;
/// The same for one that changes the shift, and with it those that follow.
const LEAST_SHIFTED_COPY: usize = 12;
/// After this many bytes without a copy, the table is asked.
const PATIENCE: usize = 24;
/// The table has one place of the base in this many, by the bytes that start there.
const STRIDE: usize = 16;

/// How many bytes `a` and `b` start with that are the same.
#[inline(never)]
fn shared_len(a: &[u8], b: &[u8]) -> usize {
    // Without a branch in it, this compiles to SSE2 or NEON.
    let is_same = |(a, b): &(&[u8; BLOCK_LEN], &[u8; BLOCK_LEN])| {
        a.iter().zip(*b).fold(0, |differing, (a, b)| differing | (a ^ b)) == 0
    };
    let blocks = a.as_chunks().0.iter().zip(b.as_chunks().0);
    let mut len = blocks.take_while(is_same).count() * BLOCK_LEN;
    for (a, b) in a[len..].as_chunks().0.iter().zip(b[len..].as_chunks().0) {
        match u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b) {
            0 => len += 8,
            differing => return len + differing.trailing_zeros() as usize / 8,
        }
    }
    len + a[len..].iter().zip(&b[len..]).take_while(|(a, b)| a == b).count()
}

/// The length and shift of a copy for the start of `rest`, which lies `at` in its chunk.
#[inline(always)]
fn copy(
    rest: &[u8],
    (base, at): (&[u8], usize),
    shift: isize,
    least: usize,
) -> Option<(usize, isize)> {
    let there = base.get(at.checked_add_signed(shift)?..)?;
    if there.first_chunk::<LEAST_COPY>()? != rest.first_chunk()? {
        return None;
    }
    Some((shared_len(rest, there), shift)).filter(|copy| copy.0 >= least)
}

/// Places in the base, by a hash of the bytes there.
#[derive(Default)]
struct Table(Vec<u32>);

impl Table {
    fn fill(&mut self, base: &[u8]) {
        let pieces = base.as_chunks::<STRIDE>().0;
        self.0.resize(pieces.len().next_power_of_two(), 0);
        // Of pieces that repeat, the first has the most after it.
        for (index, piece) in pieces.iter().enumerate().rev() {
            let slot = self.slot(piece);
            self.0[slot] = (index * STRIDE) as u32;
        }
    }

    #[inline]
    fn slot(&self, piece: &[u8; STRIDE]) -> usize {
        const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
        let both = u128::from_le_bytes(*piece);
        let hash = ((both as u64).wrapping_mul(ODD).rotate_left(29) ^ (both >> 64) as u64)
            .wrapping_mul(ODD);
        (hash >> 40) as usize & (self.0.len() - 1)
    }

    /// Where in `base` the start of `rest` may be.
    #[inline]
    fn find(&mut self, base: &[u8], rest: &[u8]) -> Option<usize> {
        let piece = rest.first_chunk()?;
        if self.0.is_empty() {
            self.fill(base);
        }
        Some(self.0[self.slot(piece)] as usize)
    }
}

/// Appends the steps that make `chunk` of `base`. Gives up, and says so, once `out` would be longer
/// than `limit`. Neither may be longer than a record.
pub(crate) fn steps(chunk: &[u8], base: &[u8], limit: usize, out: &mut Vec<u8>) -> bool {
    if chunk.len() > longest_result(base.len()) {
        return false;
    }
    let (mut table, end_shift) = (Table::default(), base.len() as isize - chunk.len() as isize);
    // The bytes from `given` to `at` have no copy so far.
    let (mut given, mut at, mut shift) = (0, 0, 0);
    while at < chunk.len() {
        if out.len() + (at - given) > limit {
            return false;
        }
        let rest = &chunk[at..];
        let mut best = copy(rest, (base, at), shift, LEAST_COPY);
        // Runs of one value match at any shift, so the first that matches may be the wrong one.
        if shift != end_shift {
            let least = best.map_or(LEAST_SHIFTED_COPY, |best| best.0 + LEAST_SHIFTED_COPY);
            best = copy(rest, (base, at), end_shift, least).or(best);
        }
        if best.is_none() && at - given >= PATIENCE {
            let found = table.find(base, rest);
            best =
                found.and_then(|from| copy(rest, (base, at), from as isize - at as isize, STRIDE));
        }
        let Some((len, new_shift)) = best else {
            at += 1;
            continue;
        };
        // The table finds a copy only some way in.
        let before = base[..at.saturating_add_signed(new_shift)].iter().rev();
        let back = chunk[given..at].iter().rev().zip(before).take_while(|(a, b)| a == b).count();
        put_step(out, &chunk[given..at - back], back + len, (new_shift - shift) as i32);
        (given, at, shift) = (at + len, at + len, new_shift);
    }
    if given < at {
        put_step(out, &chunk[given..], 0, 0);
    }
    out.len() <= limit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::format::patch::Steps;

    fn apply(bytes: &[u8], base: &[u8], len: usize) -> Option<Vec<u8>> {
        let (steps, mut out) = (Steps { bytes, base_len: base.len(), len }, Vec::new());
        steps.apply(base, &mut out).ok()?;
        if steps.only_overwrite() {
            let mut in_place = base.to_vec();
            assert!(steps.overwrite(&mut in_place).is_ok() && in_place == out);
        }
        Some(out)
    }

    #[test]
    fn edits_make_short_steps_that_give_the_chunk_and_broken_steps_do_no_harm() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let kinds = rng.choice([1, 3, 255]).unwrap();
            let base: Vec<u8> = (0..rng.usize(200..3000)).map(|_| rng.u8(..kinds)).collect();
            let (mut chunk, edits) = (base.clone(), rng.usize(..4));
            for _ in 0..edits {
                let (at, lens) = (rng.usize(..chunk.len() - 20), [0; 2].map(|_| rng.usize(..20)));
                let added = if rng.bool() { lens[0] } else { lens[1] };
                chunk.splice(at..at + lens[0], (0..added).map(|_| rng.u8(..)));
            }
            let mut bytes = Vec::new();
            assert!(steps(&chunk, &base, 8 + 80 * edits, &mut bytes));
            assert_eq!(apply(&bytes, &base, chunk.len()).unwrap(), chunk);
            for _ in 0..8 {
                *rng.choice(&mut bytes).unwrap() = rng.u8(..);
                assert!(apply(&bytes, &base, chunk.len()).is_none_or(|it| it.len() == chunk.len()));
            }
        }
    }

    #[test]
    fn it_gives_up_on_other_bytes_and_on_a_chunk_that_has_more_than_doubled() {
        let noise = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            (0..1000).map(|_| rng.u8(..)).collect::<Vec<_>>()
        };
        assert!(!steps(&noise(1), &noise(2), 500, &mut Vec::new()));
        assert!(!steps(&[0; 201], &[0; 100], 500, &mut Vec::new()));
    }
}
