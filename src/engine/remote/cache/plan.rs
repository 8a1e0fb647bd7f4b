//! Joins wanted blocks into few requests.

use std::ops::Range;

use super::BlockId;
use crate::engine::format::bucket::Object;

/// Unwanted blocks that may come along, besides half as many as are wanted.
const SPARE_BLOCKS: u64 = 8;
/// Fetching a longer gap takes more time than another request beside the first.
const LONGEST_GAP: u64 = 16;

/// Blocks of an object that follow on each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::engine::remote) struct Stretch {
    pub(in crate::engine::remote) object: Object,
    pub(in crate::engine::remote) blocks: Range<u64>,
}

impl Stretch {
    pub(in crate::engine::remote) fn ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        let object = self.object;
        self.blocks.clone().map(move |block| (object, block))
    }
}

/// `wanted` is in order. The shortest gaps are bridged first.
pub(super) fn stretches(wanted: &[BlockId]) -> Vec<Stretch> {
    let gap = |index: usize| {
        let (before, after) = (wanted[index - 1], wanted[index]);
        (before.0 == after.0).then(|| (after.1 - before.1 - 1, index))
    };
    let mut gaps: Vec<(u64, usize)> = (1..wanted.len()).filter_map(gap).collect();
    gaps.sort_unstable();
    let mut spare = SPARE_BLOCKS + wanted.len() as u64 / 2;
    let mut is_bridged = vec![false; wanted.len()];
    for (len, index) in gaps {
        if len <= spare.min(LONGEST_GAP) {
            (spare, is_bridged[index]) = (spare - len, true);
        }
    }
    let mut stretches: Vec<Stretch> = Vec::new();
    for (&(object, block), is_bridged) in wanted.iter().zip(is_bridged) {
        match stretches.last_mut().filter(|_| is_bridged) {
            Some(last) => last.blocks.end = block + 1,
            None => stretches.push(Stretch { object, blocks: block..block + 1 }),
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_gaps_are_bridged_while_little_is_wasted() {
        let [a, b] = [1, 2].map(|id| Object { epoch: 0, id, len: 1 << 30 });
        let wanted = [(a, 0), (a, 1), (a, 9), (a, 11), (a, 20), (a, 500), (b, 501)];
        let planned: Vec<_> = stretches(&wanted).into_iter().map(|it| it.blocks).collect();
        assert_eq!(planned, [0..12, 20..21, 500..501, 501..502]);
    }
}
