//! Cells that are names, not amounts: all that counts is which of them are equal.
//!
//! A row is guessed at once from the rows behind and below it, and about half are right. In the
//! others each cell has that first guess and a second one, and few cells are neither.

use std::hint::select_unpredictable as select;

use super::recent::Recent;
use super::tables::{FIRST_MISS, PLANE, ROW_PAST, ROW_SHAPE, cell_weights};
use super::window::{Around, Padded, Window};
use super::{Plane, Row, grade};
use crate::engine::codec::dense::coder::{Coder, Guesses};

/// Which weights to use.
#[derive(Clone, Copy)]
pub(in crate::engine::codec::dense) enum Style {
    Blocks,
    Nodes,
    Mask,
}

pub(in crate::engine::codec::dense) struct Blocks {
    style: usize,
    recent: Recent,
    /// The value of the last row that was guessed to have only one: stone, water or air.
    ground: u16,
    guesses: Guesses,
}

impl Blocks {
    /// For cells that are likely to be below `palette_len`.
    pub(in crate::engine::codec::dense) fn new(style: Style, palette_len: usize) -> Self {
        let recent = Recent::new(palette_len);
        Self { style: style as usize, recent, ground: 0, guesses: Guesses::default() }
    }

    /// `floor` is the plane under the first.
    #[inline(never)]
    pub(in crate::engine::codec::dense) fn code(
        &mut self,
        coder: &mut impl Coder,
        floor: Option<&Plane>,
        planes: &mut [Plane],
    ) {
        const REPEATED: usize = 4;
        const FLOOR: usize = 5;
        let mut window = Window::after(floor);
        let (mut below, mut past) = (floor, FLOOR);
        for plane in planes {
            if let Some(below) = below
                && coder.ask([PLANE + 6 * self.style + past], *plane == *below)
            {
                (*plane, past) = (*below, REPEATED);
                window.repeat_plane();
                continue;
            }
            let mut missed = 0;
            for (z, row) in plane.iter_mut().enumerate() {
                let grade = self.code_row(coder, row, window.around(z));
                window.put(z, row, grade);
                missed += usize::from(grade != 0);
            }
            window.next_plane();
            (below, past) = (Some(&*plane), grade(missed).into());
        }
    }

    /// Returns the grade of the first guesses.
    #[inline(always)]
    fn code_row(&mut self, coder: &mut impl Coder, row: &mut Row, around: Around<u16>) -> u8 {
        let Around { behind, far_behind, corner, prior, ahead, edge, grades } = around;
        let first = &mut self.guesses.values[0];
        for (x, first) in first.iter_mut().enumerate() {
            *first = first_guess(behind.0[x + 1], prior.0[x + 1], corner.0[x + 1]);
        }
        let uniform = *first == [first[0]; 16];
        self.ground = select(uniform, first[0], self.ground);
        let shape = usize::from(behind.row() == prior.row())
            + 2 * usize::from(prior.row() == ahead.row())
            + 4 * usize::from(uniform);
        let table = 4 * self.style + edge;
        if coder.ask([ROW_PAST + 64 * table + grades, ROW_SHAPE + 8 * table + shape], row == first)
        {
            *row = *first;
            return 0;
        }
        let [latest, earlier] = self.recent.latest();
        let known = [latest, earlier, self.ground, u16::from(edge != 0)];
        guess_again(&mut self.guesses, behind, far_behind, corner, prior, ahead, known);
        // A bit for each cell so far, the last lowest.
        let mut misses = 0;
        let mut x = self.code_first_miss(coder, row, shape, &mut misses);
        while x < 16 {
            let near =
                [behind.0[x + 1], behind.0[x + 2], prior.0[x + 1], prior.0[x + 2], ahead.0[x + 1]];
            let [first, second] = &mut self.guesses.values;
            let cell = self.recent.code(coder, self.style, row[x], [first[x], second[x]], near);
            (second[x], second[(x + 1).min(15)], second[(x + 2).min(15)]) = (cell, cell, cell);
            misses = 2 * misses + 1;
            x = coder.cells(&self.guesses, row, x + 1, &mut misses);
        }
        if !coder.knows() {
            settle(row, &self.guesses, misses as u16);
        }
        // As `grade` does, without counting.
        let but_one = |bits: u32| bits & bits.wrapping_sub(1);
        1 + u8::from(but_one(misses) != 0) + u8::from(but_one(but_one(but_one(misses))) != 0)
    }

    /// Codes a row that has a miss, up to a cell that is neither guess. Returns its index or 16.
    #[inline(always)]
    fn code_first_miss(
        &self,
        coder: &mut impl Coder,
        row: &Row,
        shape: usize,
        misses: &mut u32,
    ) -> usize {
        let Guesses { values: [first, second], contexts } = &self.guesses;
        let mut x = 0;
        while x < 15 {
            let [near, far] = cell_weights(4, contexts[x].into());
            if !coder.ask([near, far, FIRST_MISS + 16 * shape + x], row[x] == first[x]) {
                break;
            }
            x += 1;
        }
        if !coder.ask(cell_weights(5, contexts[x].into()), row[x] == second[x]) {
            return x;
        }
        *misses = 1;
        coder.cells(&self.guesses, row, x + 1, misses)
    }
}

/// Right for layers and for walls.
#[inline(always)]
fn first_guess(behind: u16, below: u16, corner: u16) -> u16 {
    choose(equal(behind, corner), below, behind)
}

/// Fills in the second guesses and the contexts.
#[inline(never)]
fn guess_again(
    guesses: &mut Guesses,
    Padded(behind): &Padded<u16>,
    Padded(far_behind): &Padded<u16>,
    Padded(corner): &Padded<u16>,
    Padded(below): &Padded<u16>,
    Padded(ahead): &Padded<u16>,
    [latest, earlier, ground, edge]: [u16; 4],
) {
    for x in 0..16 {
        let first = guesses.values[0][x];
        let mut second = choose(equal(latest, first), earlier, latest);
        let mut context = edge << 11;
        let neighbours = [
            below[x],
            behind[x],
            below[x + 2],
            ahead[x + 1],
            behind[x + 2],
            behind[x + 1],
            below[x + 1],
        ];
        for (bit, neighbour) in neighbours.into_iter().enumerate() {
            let same = equal(neighbour, first);
            second = choose(same, second, neighbour);
            context |= same & (1 << bit);
        }
        context |= equal(first_guess(behind[x], below[x], corner[x]), first) & (1 << 7);
        context |= equal(first, ground) & (1 << 8);
        context |= equal(second, ground) & (1 << 9);
        context |= equal(far_behind[x + 1], behind[x + 1]) & (1 << 10);
        (guesses.values[1][x], guesses.contexts[x]) = (second, context);
    }
}

#[inline(never)]
fn settle(row: &mut Row, guesses: &Guesses, misses: u16) {
    let [first, second] = &guesses.values;
    for x in 0..16 {
        row[x] = choose(equal(misses & (0x8000 >> x), 0), first[x], second[x]);
    }
}

/// All ones if they are.
#[inline(always)]
fn equal(a: u16, b: u16) -> u16 {
    u16::from(a == b).wrapping_neg()
}

#[inline(always)]
fn choose(mask: u16, yes: u16, no: u16) -> u16 {
    no ^ (mask & (yes ^ no))
}
