//! Brings a Luanti map's blocks up to date.
//!
//! Blocks have no times, and decompressing them all takes far longer than reading
//! them. So the database keeps a digest of each cube of 4×4×4 blocks as the file holds them. One
//! pass over the table finds the cubes that differ, and only those are decompressed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::edits::{Earlier, Edits};
use super::layers::{Context, Outcome, emptied};
use super::report::MAX_PROBLEMS;
use crate::engine::hash::xxh3_64_with_seed;
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::world::Map;
use crate::interop::mirror::source::sighting::read_steadily;
use crate::interop::mirror::source::sqlite::with_journals;
use crate::interop::mirror::store::blob::Blob;
use crate::interop::mirror::store::manifest::{Reading, encode};
use crate::interop::reader::{Packed, Reader};
use crate::{Layer, Position};

/// A map's digests are all in one blob.
pub(super) const DIGESTS_PART: [i32; 2] = [0, 0];
/// A running server saves every few seconds, so more attempts would only cost time.
const ATTEMPTS: u32 = 2;
const CUBE_SIDE: i32 = 4;

/// The sum of the digests of each cube's blocks; `None` if what the layer has there is unknown.
type Digests = BTreeMap<Position, Option<u64>>;

pub(super) fn read(context: &Context, path: &Path, edits: &mut Edits) -> Result<Outcome<bool>> {
    let blob = Blob::digests(context.name, DIGESTS_PART);
    let mut reader =
        MapReader { context, digests: stored_digests(context, &blob)?, edited: BTreeSet::new() };
    let (pass, steadiness) =
        read_steadily(&with_journals(path), ATTEMPTS, || match Map::open(path) {
            Ok(map) => reader.pass(&map, edits),
            Err(error) => Ok(Pass { problems: vec![error], ..Pass::default() }),
        })?;
    edits.save_digests(blob, encode(&reader.digests, Vec::new()))?;
    let chunks =
        if pass.problems.is_empty() { pass.blocks } else { pass.blocks.max(context.last.chunks) };
    let reading = Reading { chunks, has_digests: true, ..context.last };
    Ok(Outcome { form: pass.has_axes, reading, steadiness, problems: pass.problems, warning: None })
}

fn stored_digests(context: &Context, blob: &Blob) -> Result<Digests> {
    if let Some(Ok(digests)) = context.load_digests(blob)?.as_deref().map(postcard::from_bytes) {
        return Ok(digests);
    }
    let stored = context.stored.iter().flat_map(Layer::iter);
    stored.map(|entry| Ok((cube_of(entry?.position()), None))).collect()
}

/// What one reading of the table found.
#[derive(Default)]
struct Pass {
    has_axes: Option<bool>,
    blocks: u64,
    problems: Vec<InteropError>,
}

impl Pass {
    fn note(&mut self, problem: InteropError) {
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        }
    }
}

struct MapReader<'a> {
    context: &'a Context<'a>,
    /// Of what the transaction has.
    digests: Digests,
    /// The cubes in which that may differ from what was stored.
    edited: BTreeSet<Position>,
}

impl MapReader<'_> {
    fn pass(&mut self, map: &Map, edits: &mut Edits) -> Result<Pass> {
        let mut pass = Pass { has_axes: Some(map.has_axes()), ..Pass::default() };
        let (mut found, mut new) = (Digests::new(), Digests::new());
        let mut lost_rows = false;
        for block in map.chunks(0) {
            edits.progress.advance(1)?;
            match block {
                Ok(block) if self.digests.contains_key(&cube_of(block.position)) => {
                    add(found.entry(cube_of(block.position)).or_insert(Some(0)), &block);
                }
                // The layer has nothing in this cube, so there is nothing to compare.
                Ok(block) => {
                    let digest = new.entry(cube_of(block.position)).or_insert(Some(0));
                    put(block, Earlier::Absent, digest, &mut pass, edits)?;
                }
                Err(error) => {
                    pass.note(error);
                    lost_rows = true;
                    continue;
                }
            }
            pass.blocks += 1;
        }
        if pass.blocks == 0
            && !lost_rows
            && !self.digests.is_empty()
            && !self.context.may_be_emptied
        {
            pass.note(emptied(&map.path, "it has been emptied"));
            return Ok(pass);
        }
        let differs = |cube: &&Position| match self.digests[*cube] {
            Some(digest) => found.get(*cube) != Some(&Some(digest)),
            None => true,
        };
        // After lost rows, a cube that was not met may still exist.
        let cubes = if lost_rows { found.keys() } else { self.digests.keys() };
        for cube in cubes.filter(differs).copied().collect::<Vec<_>>() {
            self.read_cube(map, cube, lost_rows, &mut pass, edits)?;
        }
        self.edited.extend(new.keys());
        self.digests.extend(new);
        Ok(pass)
    }

    fn read_cube(
        &mut self,
        map: &Map,
        cube: Position,
        lost_rows: bool,
        pass: &mut Pass,
        edits: &mut Edits,
    ) -> Result<()> {
        let was_edited = !self.edited.insert(cube);
        let mut digest = Some(0);
        for position in positions_in(cube) {
            let earlier = match &self.context.stored {
                _ if was_edited => Earlier::Edited,
                Some(layer) if layer.contains(position)? => Earlier::Stored(layer),
                _ => Earlier::Absent,
            };
            match map.get(0, position) {
                Ok(Some(block)) => put(block, earlier, &mut digest, pass, edits)?,
                // The pass over the table has named what is lost.
                Ok(None) | Err(InteropError::Damaged { .. }) if lost_rows => digest = None,
                Ok(None) => edits.remove(position, earlier)?,
                // A map that stays locked would otherwise be waited for at every block.
                Err(error @ InteropError::Io { .. }) => return Err(error),
                Err(error) => {
                    pass.note(error);
                    digest = None;
                }
            }
        }
        match digest {
            Some(0) => self.digests.remove(&cube),
            _ => self.digests.insert(cube, digest),
        };
        Ok(edits.progress.advance(0)?)
    }
}

fn put(
    block: Packed,
    earlier: Earlier,
    digest: &mut Option<u64>,
    pass: &mut Pass,
    edits: &mut Edits,
) -> Result<()> {
    add(digest, &block);
    match block.unpacked() {
        Ok(block) => edits.put(block, earlier)?,
        Err(error) => {
            pass.note(error);
            *digest = None;
        }
    }
    Ok(())
}

/// A sum, so that the order of the rows does not count.
fn add(digest: &mut Option<u64>, block: &Packed) {
    let seed = block.position.iter().fold(0, |seed, axis| seed << 8 | (axis & 255) as u64);
    let hash = xxh3_64_with_seed(&block.bytes, seed);
    *digest = digest.map(|sum| sum.wrapping_add(hash));
}

fn cube_of(position: Position) -> Position {
    position.map(|axis| axis - axis.rem_euclid(CUBE_SIDE))
}

fn positions_in(cube: Position) -> impl Iterator<Item = Position> {
    let [x, y, z] = cube_of(cube);
    let along = move |index: i32, axis: u32| index / CUBE_SIDE.pow(axis) % CUBE_SIDE;
    (0..CUBE_SIDE.pow(3)).map(move |i| [x + along(i, 0), y + along(i, 1), z + along(i, 2)])
}
