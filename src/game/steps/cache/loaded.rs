//! The chunks that one handle keeps in memory, within a budget of bytes.
//!
//! It belongs to one thread, so a hit takes no lock. Eviction goes in order of arrival, and
//! spares once a chunk that was used since.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasherDefault, Hasher};

use crate::steps::answer::{Answer, Reason, Tally};
use crate::steps::area::{Area, CELLS, count, index_of, positions};
use crate::steps::compact::Compact;
use crate::{Bounds, Position};

/// A bit for each cell of a chunk.
pub(super) type CellSet = [u64; CELLS / 64];

pub(super) struct Slot {
    chunk: Compact,
    covered: Option<Box<CellSet>>,
    used: bool,
}

impl Slot {
    pub fn new(chunk: Compact, covered: Option<Box<CellSet>>) -> Self {
        Self { chunk, covered, used: false }
    }

    #[inline(always)]
    pub fn answer(&self, x: i32, y: i32, height: i32, tally: &mut Tally) -> Answer {
        let index = index_of(x, y);
        match &self.covered {
            Some(covered) if has(covered, index) => tally.fall_through(Reason::Covered),
            _ => self.chunk.answer(index, height, tally),
        }
    }

    fn heap_bytes(&self) -> usize {
        self.chunk.heap_bytes() + self.covered.as_deref().map_or(0, size_of_val)
    }
}

#[inline(always)]
pub(super) fn has(cells: &CellSet, index: u8) -> bool {
    cells[usize::from(index / 64)] >> (index % 64) & 1 == 1
}

/// The cells of a chunk that lie in any of the areas, if there are some.
pub(super) fn cells_within(
    position: Position,
    areas: impl Iterator<Item = Area>,
) -> Option<Box<CellSet>> {
    let mut cells: Option<Box<CellSet>> = None;
    for part in areas.filter_map(|area| area.intersection(Area::of_chunk(position))) {
        let cells = cells.get_or_insert_default();
        for y in part.min[1]..=part.max[1] {
            for index in index_of(part.min[0], y)..=index_of(part.max[0], y) {
                cells[usize::from(index / 64)] |= 1 << (index % 64);
            }
        }
    }
    cells
}

/// What a chunk may cost in the table and the queue. A table grows once removals have worn it
/// and it is 7/16 full, so it has under five buckets for each entry; a queue has under two.
const ENTRY_BYTES: usize = 5 * (size_of::<(u64, Slot)>() + 1) + 2 * size_of::<u64>();

pub(super) struct LoadedChunks {
    slots: HashMap<u64, Slot, BuildHasherDefault<Multiply>>,
    /// Every key of `slots`, once, in order of arrival.
    queue: VecDeque<u64>,
    budget: usize,
    heap_bytes: usize,
    /// The table never shrinks, so its cost follows the most entries that it has had.
    most_entries: usize,
    pub evictions: u64,
}

impl LoadedChunks {
    pub fn new(budget: usize) -> Self {
        Self {
            slots: HashMap::default(),
            queue: VecDeque::new(),
            budget,
            heap_bytes: 0,
            most_entries: 0,
            evictions: 0,
        }
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn bytes(&self) -> usize {
        self.heap_bytes + self.most_entries * ENTRY_BYTES
    }

    pub fn contains(&self, position: Position) -> bool {
        self.slots.contains_key(&key(position))
    }

    #[inline(always)]
    pub fn touch(&mut self, position: Position) -> Option<&Slot> {
        let slot = self.slots.get_mut(&key(position))?;
        slot.used = true;
        Some(slot)
    }

    /// Whether `slot` can come in without another going out.
    pub fn has_room(&self, slot: &Slot) -> bool {
        // A run of uniform chunks must not give the whole budget to the table for good.
        let table = self.most_entries.max(self.len() + 1) * ENTRY_BYTES;
        table <= self.budget / 2 && table + self.heap_bytes + slot.heap_bytes() <= self.budget
    }

    /// Adds a chunk that is not resident. One that is over the budget by itself stays alone.
    pub fn insert(&mut self, position: Position, slot: Slot) {
        while !self.has_room(&slot) && self.evict() {}
        self.heap_bytes += slot.heap_bytes();
        self.slots.insert(key(position), slot);
        self.queue.push_back(key(position));
        self.most_entries = self.most_entries.max(self.len());
    }

    fn evict(&mut self) -> bool {
        while let Some(key) = self.queue.pop_front() {
            let Entry::Occupied(mut entry) = self.slots.entry(key) else { continue };
            if std::mem::take(&mut entry.get_mut().used) {
                self.queue.push_back(key);
            } else {
                self.heap_bytes -= entry.remove().heap_bytes();
                self.evictions += 1;
                return true;
            }
        }
        false
    }

    /// Forgets the chunks in any of the bounds.
    pub fn remove(&mut self, all: &[Bounds]) {
        for &bounds in all {
            for position in self.within(bounds) {
                self.heap_bytes -=
                    self.slots.remove(&key(position)).map_or(0, |slot| slot.heap_bytes());
            }
        }
        if self.queue.len() > self.len() {
            self.queue.retain(|key| self.slots.contains_key(key));
        }
    }

    /// Asks again which cells are covered, for the chunks in `bounds`.
    pub fn update_covers(
        &mut self,
        bounds: Bounds,
        covered: impl Fn(Position) -> Option<Box<CellSet>>,
    ) {
        for position in self.within(bounds) {
            if let Some(slot) = self.slots.get_mut(&key(position)) {
                self.heap_bytes -= slot.heap_bytes();
                slot.covered = covered(position);
                self.heap_bytes += slot.heap_bytes();
            }
        }
        while self.bytes() > self.budget && self.len() > 1 && self.evict() {}
    }

    fn within(&self, bounds: Bounds) -> Vec<Position> {
        if count(bounds) <= self.len() as u64 {
            positions(bounds).filter(|&position| self.contains(position)).collect()
        } else {
            self.queue
                .iter()
                .map(|&key| position(key))
                .filter(|&position| bounds.contains(position))
                .collect()
        }
    }
}

#[inline(always)]
fn key([x, _, y]: Position) -> u64 {
    u64::from(x as u32) << 32 | u64::from(y as u32)
}

fn position(key: u64) -> Position {
    [(key >> 32) as i32, 0, key as i32]
}

/// A hash of one multiplication: the standard one would take longer than the rest of a hit.
#[derive(Default)]
struct Multiply(u64);

impl Hasher for Multiply {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    #[inline(always)]
    fn write_u64(&mut self, key: u64) {
        let product = u128::from(key) * 0x9E37_79B9_7F4A_7C15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}
