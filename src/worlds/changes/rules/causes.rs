//! Looks within one section for the natural causes of doubtful changes.

use super::kind::{Kind, Matter};
use super::{Cause, Class};
use crate::worlds::contents::{CELLS, Game, Grid, SIDE, cell_at, place_of};

/// How far a Luanti trunk holds its leaves, at the least.
const TRUNK_REACH: usize = 2;
/// In Minecraft, leaves this near to a trunk hold their neighbours too.
const HOLDING_DISTANCES: [&str; 5] = ["1", "2", "3", "4", "5"];

struct Section<'a> {
    game: Game,
    grids: &'a [Grid<'a>; 2],
    kinds: [Vec<Kind>; 2],
}

/// Settles the classes of a section's changed cells, unless their cause may lie in another section.
pub(in crate::worlds::changes) fn look_for_causes(
    game: Game,
    grids: &[Grid; 2],
    classes: &mut [Option<Class>],
) {
    if !classes.iter().any(|class| matches!(class, Some(Class::Doubtful(_)))) {
        return;
    }
    let kinds = grids
        .each_ref()
        .map(|grid| grid.palette.iter().map(|it| Kind::of(&it.to_block())).collect());
    let (section, mut seen) = (Section { game, grids, kinds }, vec![false; CELLS]);
    for start in 0..CELLS {
        let Some(Class::Doubtful(cause)) = classes[start].filter(|_| !seen[start]) else {
            continue;
        };
        let reach = match cause {
            Cause::Landing => continue,
            Cause::Fall => [0; 3],
            Cause::Spring => [1, 0, 1],
            Cause::Growth | Cause::Decay => [1; 3],
        };
        let (mut group, mut next) = (vec![start], 0);
        seen[start] = true;
        while let Some(&cell) = group.get(next) {
            let is_alike = |other: &usize| classes[*other] == classes[start];
            let joining = around(cell, reach).filter(is_alike);
            group.extend(joining.filter(|&other| !std::mem::replace(&mut seen[other], true)));
            next += 1;
        }
        let class = section.class_of(&group, cause);
        group.iter().for_each(|&cell| classes[cell] = Some(class));
    }
}

/// The cells of a box around one, as far as they are in the section.
fn around(cell: usize, reach: [usize; 3]) -> impl Iterator<Item = usize> {
    let place = place_of(cell);
    let span = move |axis: usize| {
        place[axis].saturating_sub(reach[axis])..SIDE.min(place[axis] + reach[axis] + 1)
    };
    span(1).flat_map(move |y| span(2).flat_map(move |z| span(0).map(move |x| cell_at([x, y, z]))))
}

impl Section<'_> {
    fn before(&self, cell: usize) -> &Kind {
        &self.kinds[0][usize::from(self.grids[0].cells[cell])]
    }

    fn after(&self, cell: usize) -> &Kind {
        &self.kinds[1][usize::from(self.grids[1].cells[cell])]
    }

    fn class_of(&self, group: &[usize], cause: Cause) -> Class {
        let any = |test: &dyn Fn(usize) -> bool| group.iter().any(|&cell| test(cell));
        let is_explained = match cause {
            Cause::Spring => any(&|cell| self.has_still_water_beside(cell)),
            Cause::Growth => any(&|cell| self.has_grown(cell)),
            Cause::Decay if any(&|cell| self.is_still_held(cell)) => return Class::Act,
            Cause::Decay => true,
            Cause::Fall | Cause::Landing => return self.class_of_fall(group[0]),
        };
        let is_at_edge = |cell| place_of(cell).iter().any(|&axis| axis == 0 || axis == SIDE - 1);
        match is_explained {
            true => Class::Explained(cause),
            false if any(&is_at_edge) => Class::Doubtful(cause),
            false => Class::Act,
        }
    }

    fn has_still_water_beside(&self, cell: usize) -> bool {
        let is_still =
            |it| [self.before(it), self.after(it)].iter().all(|it| it.matter == Matter::Water);
        around(cell, [1, 0, 1]).any(is_still)
    }

    fn has_grown(&self, cell: usize) -> bool {
        let is_leaf = |kind: &Kind| kind.matter == Matter::Leaves;
        self.before(cell).matter == Matter::Sapling
            || around(cell, [1; 3]).any(|it| is_leaf(self.after(it)) && !is_leaf(self.before(it)))
    }

    /// Whether leaves that are gone would not have decayed.
    fn is_still_held(&self, cell: usize) -> bool {
        if self.game == Game::Luanti {
            let holds =
                |it: &Kind| it.matter == Matter::Log && it.species() == self.before(cell).species();
            return around(cell, [TRUNK_REACH; 3]).any(|it| holds(self.after(it)));
        }
        let mut touching =
            [[1, 0, 0], [0, 1, 0], [0, 0, 1]].into_iter().flat_map(|it| around(cell, it));
        touching.any(|it| {
            let distance = self.after(it).block.property("distance");
            self.after(it).matter == Matter::Log
                || (self.after(it).matter == Matter::Leaves
                    && distance.is_some_and(|it| HOLDING_DISTANCES.contains(&it)))
        })
    }

    /// By what the pile that it was part of had under it.
    fn class_of_fall(&self, cell: usize) -> Class {
        let [x, y, z] = place_of(cell);
        let mut below = (0..y).rev().map(|y| self.before(cell_at([x, y, z])));
        match below.find(|kind| kind.matter != Matter::Loose) {
            Some(kind) if kind.is_open() => Class::Explained(Cause::Fall),
            Some(_) => Class::Act,
            None => Class::Doubtful(Cause::Fall),
        }
    }
}
