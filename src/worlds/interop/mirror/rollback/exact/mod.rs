//! Narrows a rollback of whole chunks to the blocks within an area.
//!
//! The chunks that result go into a database in memory, which then stands in for the checkpoint.
//! So they are written, and finished after a kill, as any rollback's are.

mod crossings;
mod sides;

use std::collections::HashMap;
use std::io;

use self::crossings::Crossings;
use self::sides::Sides;
use super::options::{ChunkChange, Narrowed, RollbackReport};
use super::view::View;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::dimension::{is_terrain, split};
use crate::interop::mirror::past::{Past, Tally};
use crate::interop::notice::Notice;
use crate::worlds::contents::splice::{Cut, Outcome, Refusal, Spliced};
use crate::worlds::contents::{self, Game, Unreadable};
use crate::{Bounds, ChangeKind, Database, Position, Progress};

/// No Minecraft world reaches further up or down, in blocks.
const MAX_HEIGHT: i32 = 2032;

/// What becomes of a chunk.
enum Fate {
    Same,
    Spliced(Spliced),
    /// As in a rollback that is not exact.
    Whole,
    /// It did not exist then, and the game cannot generate a part of it.
    TooNew,
    Unreadable(Unreadable),
}

struct Narrowing<'a> {
    game: Game,
    area: Bounds,
    sides: Sides<'a>,
    crossings: Crossings,
    /// Where the terrain is not spliced: whether it goes back whole, or stays. The chunk's entities
    /// and points of interest do as it does.
    goes_whole: HashMap<Position, bool>,
}

/// `changes` are those of whole chunks, with the terrain's first.
pub(super) fn narrow(
    changes: &[ChunkChange],
    area: Bounds,
    past: &Past,
    view: &View,
    report: &mut RollbackReport,
    progress: &Progress,
) -> Result<Narrowed> {
    let game = changes.first().map_or(Game::Minecraft, |first| Game::of_layer(&first.layer));
    let mut sides = Sides::new(past, view);
    let crossings = Crossings::find(game, area, changes, &mut sides)?;
    let mut narrowing = Narrowing { game, area, sides, crossings, goes_whole: HashMap::new() };
    let (db, mut kinds) = (Database::in_memory()?, HashMap::new());
    let (mut too_new, mut tx) = (Tally::default(), db.write()?);
    progress.start(changes.len() as u64);
    for change in sides::in_reading_order(changes) {
        let (layer, position) = (db.layer(&change.layer)?, change.position);
        let key = (change.layer.clone(), position);
        match narrowing.decide(change)? {
            Fate::Same => {}
            Fate::Spliced(Spliced { payload, blocks }) => {
                tx.put(&layer, position, payload)?;
                report.blocks += blocks;
                let is_new = change.kind == ChangeKind::Added;
                kinds.insert(key, if is_new { ChangeKind::Added } else { ChangeKind::Modified });
            }
            Fate::Whole => {
                if let Some(then) = narrowing.sides.then(&change.layer, position)? {
                    tx.put_stamped(&layer, position, &*then, then.stamp())?;
                }
                kinds.insert(key, change.kind);
            }
            Fate::TooNew => too_new.add(position),
            Fate::Unreadable(cause) => {
                let [x, y, z] = position;
                let message = format!(
                    "chunk ({x}, {y}, {z}) is left as it is: it is unreadable now or then, since \
                     {cause}. Only a rollback that is not exact can put it back"
                );
                report.problems.push(Notice::new(&view.root().join(&*change.layer), message));
                report.chunks_left += 1;
            }
        }
        progress.advance(1)?;
    }
    tx.commit()?;
    let why = "is left as it is: it had not been generated then, so it has no blocks to go back to";
    report.warnings.extend(too_new.describe(why).map(|message| Notice::new(view.root(), message)));
    report.chunks_left += too_new.count;
    Ok(Narrowed { chunks: db, kinds })
}

impl Narrowing<'_> {
    fn decide(&mut self, change: &ChunkChange) -> Result<Fate> {
        let (layer, position) = (&*change.layer, change.position);
        if !is_terrain(layer)
            && let Some(&goes_whole) = self.goes_whole.get(&position)
        {
            return Ok(if goes_whole { Fate::Whole } else { Fate::Same });
        }
        let then = self.sides.then(layer, position)?;
        let fate = match self.sides.now(layer, position) {
            Err(InteropError::Damaged { .. }) => {
                Ok(Fate::Unreadable(Unreadable("it is damaged in the world")))
            }
            now => self.splice(change, [then.as_deref(), now?.as_deref()]),
        };
        let fate = match fate {
            Ok(Fate::TooNew) if self.game == Game::Luanti => Fate::TooNew,
            Ok(Fate::TooNew | Fate::Unreadable(_)) | Err(_) if self.covers(position) => Fate::Whole,
            Ok(fate) => fate,
            Err(Refusal::Unreadable(cause)) => Fate::Unreadable(cause),
            Err(Refusal::Versions(versions)) => return Err(self.two_versions(change, versions)),
        };
        if is_terrain(layer) && !matches!(fate, Fate::Same | Fate::Spliced(_)) {
            self.goes_whole.insert(position, matches!(fate, Fate::Whole));
        }
        Ok(fate)
    }

    fn splice(
        &mut self,
        change: &ChunkChange,
        payloads: [Option<&[u8]>; 2],
    ) -> Result<Fate, Refusal> {
        let (game, chunk) = (self.game, change.position);
        let has_crossed = &mut |side, entity: &_| self.crossings.take(side, entity);
        let mut cut = Cut { area: self.area, has_crossed };
        let fate = |outcome: Outcome| Ok(outcome?.map_or(Fate::Same, Fate::Spliced));
        match split(&change.layer).1 {
            "entities" => return fate(cut.entities(payloads)),
            "poi" => return fate(cut.points_of_interest(payloads)),
            _ => {}
        }
        let [then, now] = payloads.map(|payload| {
            let is_land = |it| contents::Terrain::read(game, chunk, it).map(|it| it.is_generated);
            payload.map_or(Ok(false), is_land)
        });
        match (then?, now?, payloads) {
            // There is nothing around the area to keep.
            (true, false, _) => Ok(Fate::Whole),
            (false, true, _) => Ok(Fate::TooNew),
            // Luanti's mods can build in blocks that are not generated.
            (is_land, _, [Some(then), Some(now)]) if is_land || game == Game::Luanti => {
                fate(cut.terrain(game, chunk, [then, now]))
            }
            _ => Ok(Fate::Same),
        }
    }

    /// Whether all of a chunk lies within the area.
    fn covers(&self, chunk: Position) -> bool {
        let Ok([x, y, z]) = contents::origin_of(chunk) else { return false };
        let [low, high] =
            if self.game == Game::Luanti { [y, y + 15] } else { [-MAX_HEIGHT, MAX_HEIGHT - 1] };
        self.area.contains([x, low, z]) && self.area.contains([x + 15, high, z + 15])
    }

    fn two_versions(&self, change: &ChunkChange, [then, now]: [i32; 2]) -> InteropError {
        let [x, y, z] = change.position;
        let cause = format!(
            "chunk ({x}, {y}, {z}) was saved by another version of the game then than now (data \
             versions {then} and {now}), and the game would misread a mix of the two. Nothing was \
             changed. Roll back whole chunks, which the game upgrades, or choose a later checkpoint"
        );
        InteropError::io(&self.sides.view.root().join(&*change.layer))(io::Error::other(cause))
    }
}
