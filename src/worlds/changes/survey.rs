//! Reads the chunks that differ in one step, on all cores, and collects what has changed in them.

use std::collections::HashSet;

use super::blocks::Comparison;
use super::entities::{self, Sightings};
use super::patch::Patches;
use super::rules::Class;
use super::step::{Failure, Layers, Step, on_both};
use super::{ChangesOptions, UnreadableChunk, Verb, containers};
use crate::engine::Threads;
use crate::interop::{InteropError, mirror};
use crate::worlds::contents::minecraft::NAMED_BLOCKS;
use crate::worlds::contents::{self, Entity, Game, Terrain};
use crate::{Bounds, ChangeKind, Position, Progress, Result};

/// Chunks that are read before their findings are merged.
const BATCH: usize = 4096;

#[derive(Default)]
pub(super) struct Found {
    pub patches: Patches,
    pub unreadable: Vec<UnreadableChunk>,
}

/// What differs in one chunk of terrain.
#[derive(Default)]
struct Finding {
    patches: Patches,
    entities: Sightings,
    is_removed: bool,
}

struct Survey<'a> {
    step: &'a Step,
    options: &'a ChangesOptions,
    progress: &'a Progress,
    /// The chunks of terrain that differ, in the area and one beyond it.
    differing: HashSet<Position>,
}

pub(super) fn survey(
    step: &Step,
    options: &ChangesOptions,
    progress: &Progress,
) -> Result<Found, InteropError> {
    let bounds = step.chunks_of(options.area);
    let around = Bounds::new(
        bounds.min().map(|axis| axis.saturating_sub(1)),
        bounds.max().map(|axis| axis.saturating_add(1)),
    );
    let mut chunks = step.terrain.differing(around)?;
    let differing = chunks.iter().map(|(at, _)| *at).collect();
    chunks.retain(|&(at, kind)| bounds.contains(at) && (options.all || kind != ChangeKind::Added));
    let survey = Survey { step, options, progress, differing };

    let (mut found, mut sightings) = (Found::default(), Sightings::default());
    let mut removed = HashSet::new();
    let merge = |at, finding: Finding| {
        found.patches.0.extend(finding.patches.0);
        sightings.extend(finding.entities);
        removed.extend(finding.is_removed.then_some(at));
    };
    found.unreadable = survey.each(&step.terrain, &chunks, |at| survey.terrain(at), merge)?;
    let entity_chunks = step.entities.differing(bounds)?;
    found.unreadable.extend(survey.add_entities(&step.entities, &entity_chunks, &mut sightings)?);

    sightings.before.retain(|entity| !removed.contains(&step.chunk_of(entity.position)));
    if sightings.has_missing() {
        survey.look_further(&chunks, &mut sightings)?;
        let [earlier, later] = step.snapshots();
        sightings.elsewhere.extend(mirror::mounts(earlier, later)?.iter().filter_map(|it| it.id));
    }
    entities::compare(sightings, options, &mut found.patches);
    Ok(found)
}

impl Survey<'_> {
    /// Gives the chunks that could not be read.
    fn each<R: Send>(
        &self,
        layers: &Layers,
        chunks: &[(Position, ChangeKind)],
        work: impl Fn(Position) -> Result<R, Failure> + Sync,
        mut merge: impl FnMut(Position, R),
    ) -> Result<Vec<UnreadableChunk>> {
        let mut unreadable = Vec::new();
        for batch in chunks.chunks(BATCH) {
            for (&(at, _), result) in batch.iter().zip(Threads(None).map(batch, |it| work(it.0))) {
                match result {
                    Ok(finding) => merge(at, finding),
                    Err(failure) => unreadable.push(layers.unreadable(at, failure)?),
                }
            }
            self.progress.advance(batch.len() as u64)?;
        }
        Ok(unreadable)
    }

    fn terrain(&self, chunk: Position) -> Result<Finding, Failure> {
        let (game, mut finding) = (self.step.game, Finding::default());
        let payloads = self.step.terrain.read(chunk)?;
        if let [Some(before), Some(after)] = &payloads
            && contents::hold_the_same(game, before, after)
        {
            return Ok(finding);
        }
        let sides = on_both(payloads.each_ref(), |payload| {
            payload.as_deref().map(|payload| Terrain::read(game, chunk, payload)).transpose()
        })?;
        let [before, after] = on_both(sides.each_ref(), |side| {
            side.as_ref().map_or(Ok(Vec::new()), Terrain::entities)
        })?;
        finding.entities = Sightings::new(before, after);
        match sides.each_ref().map(|side| side.as_ref().filter(|it| it.is_generated)) {
            [Some(before), Some(after)] => {
                finding.patches = self.patches(chunk, [before, after])?;
            }
            [Some(before), None] => {
                finding.is_removed = true;
                self.add_whole(before, Class::Removed, Verb::Removed, &mut finding.patches);
            }
            [None, Some(after)] if self.options.all => {
                self.add_whole(after, Class::New, Verb::Generated, &mut finding.patches);
            }
            _ => {}
        }
        Ok(finding)
    }

    fn patches(&self, chunk: Position, sides: [&Terrain; 2]) -> Result<Patches, Failure> {
        let (game, area) = (self.step.game, self.options.area);
        let mut comparison = Comparison { game, chunk, sides, area, is_at_frontier: false };
        let mut patches = comparison.patches(self.options.all)?;
        // Only these generate into land that they have finished before.
        let spills_over = game == Game::Luanti || sides[1].version < NAMED_BLOCKS;
        if spills_over && !patches.0.is_empty() && self.borders_on_new_land(chunk) {
            comparison.is_at_frontier = true;
            patches = comparison.patches(self.options.all)?;
        }
        containers::compare(sides, self.options, &mut patches)?;
        Ok(patches)
    }

    fn borders_on_new_land(&self, [x, y, z]: Position) -> bool {
        let mut around = (0..27).map(|n| [x + n % 3 - 1, y + n / 3 % 3 - 1, z + n / 9 - 1]);
        around.any(|at| {
            let is_land = |payload: Option<Vec<u8>>| {
                payload.is_some_and(|payload| contents::is_generated(self.step.game, &payload))
            };
            // A neighbour that cannot be read is named in its own turn.
            self.differing.contains(&at)
                && self.step.terrain.read(at).is_ok_and(|it| it.map(is_land) == [false, true])
        })
    }

    fn add_whole(&self, terrain: &Terrain, class: Class, verb: Verb, patches: &mut Patches) {
        let bounds = terrain.bounds();
        let patch = patches.at(terrain.origin, class);
        patch.bounds = patch.bounds.including(bounds.min()).including(bounds.max());
        patch.count(verb, "chunk", 1);
    }

    fn add_entities(
        &self,
        layers: &Layers,
        chunks: &[(Position, ChangeKind)],
        sightings: &mut Sightings,
    ) -> Result<Vec<UnreadableChunk>> {
        let read = |at| {
            let entities = |payload: Option<Vec<u8>>| -> contents::Result<Vec<Entity>> {
                payload.map_or(Ok(Vec::new()), |it| contents::entities_in(self.step.game, &it))
            };
            on_both(layers.read(at)?, entities).map(|[before, after]| Sightings::new(before, after))
        };
        self.each(layers, chunks, read, |_, more| sightings.extend(more))
    }

    /// Adds the entities of new land, of land beyond the area and of the other dimensions. What
    /// cannot be read there was not asked about.
    fn look_further(
        &self,
        read: &[(Position, ChangeKind)],
        sightings: &mut Sightings,
    ) -> Result<()> {
        let (step, bounds) = (self.step, self.step.chunks_of(self.options.area));
        let mut further = step.entities.differing(Bounds::ALL)?;
        // From 1.17 on, an entity that has moved is always in that layer.
        if further.is_empty() {
            let read: HashSet<_> = read.iter().map(|(at, _)| at).collect();
            let mut further = step.terrain.differing(Bounds::ALL)?;
            further.retain(|(at, kind)| !read.contains(at) && *kind != ChangeKind::Removed);
            self.add_entities(&step.terrain, &further, sightings)?;
        }
        further.retain(|(at, _)| !bounds.contains(*at));
        self.add_entities(&step.entities, &further, sightings)?;
        for layers in step.other_dimensions() {
            let mut there = Sightings::default();
            self.add_entities(&layers, &layers.differing(Bounds::ALL)?, &mut there)?;
            sightings.elsewhere.extend(there.after.iter().filter_map(|entity| entity.id));
        }
        Ok(())
    }
}
