//! Compares the blocks of two versions of a chunk, section by section.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::patch::{Patches, Source};
use super::rules::{self, Circumstances, Class, Kind, Verdict};
use super::step::{Failure, Step, on_both};
use super::{Block, BlockChange, Verb};
use crate::worlds::contents::minecraft::DEEP_WORLD;
use crate::worlds::contents::{CELLS, Game, Grid, Terrain, place_of};
use crate::{Bounds, Position};

pub(super) struct Comparison<'a> {
    pub game: Game,
    pub chunk: Position,
    pub sides: [&'a Terrain<'a>; 2],
    pub area: Bounds,
    pub is_at_frontier: bool,
}

/// One kind of block that has become another.
struct Pair {
    blocks: [Block; 2],
    verdict: Verdict,
}

/// What differs in one section.
#[derive(Default)]
struct Differences {
    pairs: Vec<Pair>,
    /// Each with its class and its place in `pairs`.
    cells: Vec<(Position, Class, usize)>,
}

impl Comparison<'_> {
    pub fn patches(&self, with_natural: bool) -> Result<Patches, Failure> {
        let heights = self.sides.iter().flat_map(|side| &side.sections).map(|section| section.y);
        let mut patches = Patches::default();
        for section in BTreeSet::from_iter(heights) {
            let Differences { pairs, cells } = self.section(section)?;
            let mut groups = BTreeMap::new();
            for (at, class, pair) in cells {
                let group = groups.entry((class, pair)).or_insert((at, Bounds::new(at, at), 0));
                *group = (group.0, group.1.including(at), group.2 + 1);
            }
            groups.retain(|(class, _), _| with_natural || *class != Class::Natural);
            for ((class, pair), (first, bounds, count)) in groups {
                let Pair { blocks: [before, after], verdict } = &pairs[pair];
                let patch = patches.at(first, class);
                patch.bounds = patch.bounds.including(bounds.min()).including(bounds.max());
                let (chunk, is_at_frontier) = (self.chunk, self.is_at_frontier);
                patch.source = Some(Source { chunk, section, class, is_at_frontier });
                for (verb, block) in [(verdict.lost, before), (verdict.made, after)] {
                    verb.inspect(|&verb| patch.count(verb, &block.name, count));
                }
                if class != Class::Act {
                    let telling = if Kind::of(after).is_air() { before } else { after };
                    patch.count(Verb::Changed, &telling.name, count);
                }
            }
        }
        Ok(patches)
    }

    fn section(&self, y: i32) -> Result<Differences, Failure> {
        let mut differences = Differences::default();
        let sections = self.sides.map(|side| side.section(y));
        let is_outside = y < self.area.min()[1] >> 4 || y > self.area.max()[1] >> 4;
        if is_outside || matches!(sections, [Some(old), Some(new)] if old.is_stored_like(new)) {
            return Ok(differences);
        }
        let grids = on_both(self.sides, |side| side.grid(y))?;
        let circumstances = Circumstances {
            game: self.game,
            versions: self.sides.map(|side| side.version),
            section: y,
            was_deepened: self.sides[0].is_shallow() && self.sides[1].version >= DEEP_WORLD,
            is_at_frontier: self.is_at_frontier,
        };
        let mut changed = Vec::new();
        let (mut known, same) = (HashMap::new(), same_entries(&grids));
        for (cell, (&old, &new)) in grids[0].cells.iter().zip(&grids[1].cells).enumerate() {
            if same[usize::from(old)] == Some(new) {
                continue;
            }
            let pair = *known.entry((old, new)).or_insert_with(|| {
                let blocks = grids.each_ref().map(|grid| grid.at(cell).to_block());
                (blocks[0] != blocks[1]).then(|| {
                    let verdict = rules::judge(&blocks, &circumstances);
                    differences.pairs.push(Pair { blocks, verdict });
                    differences.pairs.len() - 1
                })
            });
            changed.extend(pair.map(|pair| (cell, pair)));
        }
        let mut classes = vec![None; CELLS];
        for &(cell, pair) in &changed {
            classes[cell] = Some(differences.pairs[pair].verdict.class);
        }
        rules::look_for_causes(self.game, &grids, &mut classes);

        let [x, _, z] = self.sides[0].origin;
        for (cell, pair) in changed {
            let [right, up, forward] = place_of(cell).map(|axis| axis as i32);
            let at = [x + right, y * 16 + up, z + forward];
            let class = classes[cell].filter(|_| self.area.contains(at));
            differences.cells.extend(class.map(|class| (at, class, pair)));
        }
        Ok(differences)
    }
}

/// For each entry of the earlier palette, one of the later with the same bytes. It is only a
/// short cut, so a long palette goes without.
fn same_entries([old, new]: &[Grid; 2]) -> Vec<Option<u16>> {
    const MOST: usize = 256;
    let find = |entry| new.palette.iter().take(MOST).position(|it| it == entry).map(|it| it as u16);
    old.palette.iter().map(find).collect()
}

/// The blocks of some patches of one chunk.
pub(super) fn list(
    step: &Step,
    sources: &[Source],
    area: Bounds,
) -> crate::Result<Vec<BlockChange>> {
    let mut changes = Vec::new();
    let Some(&Source { chunk, is_at_frontier, .. }) = sources.first() else { return Ok(changes) };
    let mut add_all = || {
        let payloads = step.terrain.read(chunk)?.map(Option::unwrap_or_default);
        let sides = on_both(payloads.each_ref(), |it| Terrain::read(step.game, chunk, it))?;
        let sides = sides.each_ref();
        let comparison = Comparison { game: step.game, chunk, sides, area, is_at_frontier };
        for sources in sources.chunk_by(|one, next| one.section == next.section) {
            let Differences { pairs, cells } = comparison.section(sources[0].section)?;
            for (position, class, pair) in cells {
                if sources.iter().any(|source| source.class == class) {
                    let [before, after] = pairs[pair].blocks.clone();
                    changes.push(BlockChange { position, before, after });
                }
            }
        }
        Ok(())
    };
    match add_all() {
        Ok(()) => Ok(changes),
        Err(Failure::Database(error)) => Err(error),
        Err(Failure::Unreadable { cause, .. }) => {
            let cause = format!("the chunk {chunk:?} can no longer be read: {cause}");
            Err(crate::Error::new(crate::ErrorKind::Damaged, cause))
        }
    }
}
