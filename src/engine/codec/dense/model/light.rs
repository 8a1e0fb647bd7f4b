//! Levels of light from 0 to 15, from the top down, with the blocks that they lie in as a guide.

use super::tables::{
    LIGHT, LIGHT_AHEAD, LIGHT_KIND, LIGHT_NEAR, LIGHT_OTHER, LIGHT_OTHER_NEAR, LIGHT_PLANE,
    LIGHT_ROW_PAST, LIGHT_ROW_SHAPE,
};
use super::window::{Around, Padded, Window};
use super::{Cube, Plane, Row, grade};
use crate::engine::codec::dense::coder::Coder;

const FULL: u8 = 15;

/// What a kind of block has been seen to do with light.
const UNKNOWN: u8 = 0;
const OPAQUE: u8 = 1;
const CLEAR: u8 = 2;
const DIM: u8 = 3;

/// `ceiling` is the plane over the highest.
#[inline(never)]
pub(in crate::engine::codec::dense) fn code(
    coder: &mut impl Coder,
    blocks: &Cube,
    ceiling: Option<&Plane<u8>>,
    levels: &mut Cube<u8>,
) {
    let first = levels[0][0][0];
    let uniform = coder.knows() && levels.iter().all(|plane| *plane == [[first; 16]; 16]);
    if coder.ask([LIGHT], uniform) {
        let dark = coder.ask([LIGHT + 1], first == 0);
        let level = if dark { 0 } else { coder.pick(16, first.into()) as u8 };
        *levels = [[[level; 16]; 16]; 16];
        return;
    }
    let mut above = ceiling.or_else(|| {
        let sunlit = coder.knows() && is_sunlit(&levels[15]);
        coder.ask([LIGHT + 2], sunlit).then_some(&[[FULL; 16]; 16])
    });
    let mut window = Window::after(above);
    let mut model = Light { kinds: [UNKNOWN; 256], guesses: Guesses::default() };
    let mut repeated = false;
    for (y, plane) in levels.iter_mut().enumerate().rev() {
        if let Some(above) = above {
            let past =
                usize::from(repeated) + 2 * usize::from(blocks[y] == blocks[(y + 1).min(15)]);
            repeated = coder.ask([LIGHT_PLANE + past], *plane == *above);
            if repeated {
                *plane = *above;
                window.repeat_plane();
                continue;
            }
        }
        for (z, row) in plane.iter_mut().enumerate() {
            let grade = model.code_row(coder, &blocks[y][z], row, window.around(z));
            window.put(z, row, grade);
        }
        window.next_plane();
        above = Some(&*plane);
    }
}

/// Whether most of the light in `plane` is full.
fn is_sunlit(plane: &Plane<u8>) -> bool {
    let vote = |&level: &u8| 2 * i16::from(level == FULL) - i16::from(level != 0);
    plane.as_flattened().iter().map(vote).sum::<i16>() > 0
}

struct Light {
    /// By the low byte of a block.
    kinds: [u8; 256],
    guesses: Guesses,
}

#[derive(Default)]
struct Guesses {
    kinds: Row<u8>,
    levels: Row<u8>,
    /// What makes the row hard to guess, in three bits.
    doubts: Row<u8>,
    near: Row<u8>,
    ahead: Row<u8>,
}

impl Light {
    /// Returns the grade of the guesses.
    #[inline(always)]
    fn code_row(
        &mut self,
        coder: &mut impl Coder,
        blocks: &Row,
        row: &mut Row<u8>,
        around: Around<u8>,
    ) -> u8 {
        let Around { behind, corner, prior: above, ahead, edge, grades, .. } = around;
        let Self { kinds, guesses } = self;
        let kind = |block: u16| kinds[usize::from(block as u8)];
        guesses.kinds =
            if *blocks == [blocks[0]; 16] { [kind(blocks[0]); 16] } else { blocks.map(kind) };
        guess(guesses, behind.row(), above.row(), corner.row());
        let doubts = guesses.doubts.iter().fold(0, |all, doubts| all | doubts);
        let weights =
            [LIGHT_ROW_PAST + 64 * edge + grades, LIGHT_ROW_SHAPE + 8 * edge + usize::from(doubts)];
        if coder.ask(weights, *row == guesses.levels) {
            *row = guesses.levels;
            return 0;
        }
        find_contexts(guesses, behind, above, ahead.row());
        let (mut left, mut error, mut misses) = (guesses.levels[0], 0, 0);
        for x in 0..16 {
            let (guess, kind) = (guesses.levels[x], &mut kinds[usize::from(blocks[x] as u8)]);
            let state =
                3 * usize::from(*kind) + usize::from(guess != 0) + usize::from(guess == FULL);
            let weights = [
                LIGHT_NEAR + usize::from(6 * guesses.near[x] + compare(left, guess)),
                LIGHT_AHEAD + usize::from(guesses.ahead[x]),
                LIGHT_KIND + 24 * edge + 12 * usize::from(error != 0) + state,
            ];
            if coder.ask(weights, row[x] == guess) {
                (left, error) = (guess, 0);
            } else {
                let near = [left, behind.0[x + 1], above.0[x + 1]];
                left = code_miss(coder, row[x], guess, error, near, state);
                *kind = lesson(*kind, left, guess, near[2]);
                (error, misses) = (left as i8 - guess as i8, misses + 1);
            }
            row[x] = left;
        }
        grade(misses)
    }
}

/// A block's kind after a wrong guess.
#[inline(always)]
fn lesson(kind: u8, level: u8, guess: u8, above: u8) -> u8 {
    match (kind, level, above) {
        (UNKNOWN, 0, _) if guess > 1 => OPAQUE,
        (_, 0, _) => kind,
        (_, FULL, FULL) => CLEAR,
        (_, _, FULL) => DIM,
        (UNKNOWN | OPAQUE, ..) => CLEAR,
        _ => kind,
    }
}

/// `error` is that of the guess on the left. `near` has the levels on the left, behind and above.
#[inline(always)]
fn code_miss(
    coder: &mut impl Coder,
    level: u8,
    guess: u8,
    error: i8,
    near: [u8; 3],
    state: usize,
) -> u8 {
    let [left, behind, _] = near;
    let others = [
        (guess, error),
        (left, 0),
        (0, 0),
        (guess, 1),
        (left, -1),
        (left, 1),
        (guess, -1),
        (guess, 2),
        (FULL, 0),
        (behind, 0),
        (guess, -2),
    ];
    let mut tried = 1_u16 << guess;
    for (index, (base, step)) in others.into_iter().enumerate() {
        let other = base.saturating_add_signed(step).min(FULL);
        if tried & (1 << other) != 0 {
            continue;
        }
        tried |= 1 << other;
        let context = near.iter().fold(0, |context, &near| 6 * context + compare(near, other));
        let weights = [
            LIGHT_OTHER + 12 * index + state,
            LIGHT_OTHER_NEAR
                + 216 * (usize::from(other != 0) + usize::from(other == FULL))
                + usize::from(context),
        ];
        if coder.ask(weights, level == other) {
            return other;
        }
    }
    coder.pick(16, level.into()) as u8
}

/// Light keeps its slope, or else fades from the brighter neighbour.
#[inline(never)]
fn guess(guesses: &mut Guesses, behind: &Row<u8>, above: &Row<u8>, corner: &Row<u8>) {
    for x in 0..16 {
        let (kind, behind, above, corner) = (guesses.kinds[x], behind[x], above[x], corner[x]);
        let sloped = (above + behind).saturating_sub(corner).min(FULL);
        let faded = above.max(behind).saturating_sub(1);
        let shaded = equal(above.min(behind).min(corner), 0);
        let sun = equal(above, FULL) & equal(kind, CLEAR) & FULL;
        let level = ((shaded & faded) | (!shaded & sloped) | sun) & !equal(kind, OPAQUE);
        let dark = equal(level, 0);
        guesses.levels[x] = level;
        guesses.doubts[x] = (!dark & !equal(level, FULL) & 1)
            | (!dark & equal(kind, UNKNOWN) & 2)
            | (dark & !equal(kind.max(OPAQUE), OPAQUE) & 4);
    }
}

#[inline(always)]
fn find_contexts(
    guesses: &mut Guesses,
    Padded(behind): &Padded<u8>,
    Padded(above): &Padded<u8>,
    ahead: &Row<u8>,
) {
    let Guesses { levels, near, ahead: far, .. } = guesses;
    (*near, *far) = ([0; 16], [0; 16]);
    add_digit(near, &behind[1..], levels);
    add_digit(near, &above[1..], levels);
    add_digit(far, &behind[2..], levels);
    add_digit(far, &above[2..], levels);
    add_digit(far, ahead, levels);
}

#[inline(never)]
fn add_digit(contexts: &mut Row<u8>, neighbours: &[u8], guesses: &Row<u8>) {
    let neighbours = &neighbours[..16];
    for x in 0..16 {
        contexts[x] = 6 * contexts[x] + compare(neighbours[x], guesses[x]);
    }
}

/// 0 for darkness; else 1 to 5 as `level` is from 2 below `guess` to 2 above it.
#[inline(always)]
fn compare(level: u8, guess: u8) -> u8 {
    ((level + 2).saturating_sub(guess).min(4) + 1) & !equal(level, 0)
}

/// All ones if they are.
#[inline(always)]
fn equal(a: u8, b: u8) -> u8 {
    u8::from(a == b).wrapping_neg()
}
