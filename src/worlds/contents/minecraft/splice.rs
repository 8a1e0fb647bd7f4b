//! Splices Minecraft's chunks of terrain, of entities and of points of interest.

use std::collections::{BTreeMap, BTreeSet};

use super::entities::{add_with_riders, block_position};
use super::{BROKEN, Fields, repack};
use crate::Position;
use crate::interop::nbt::{Compound, Encoded, Value};
use crate::worlds::contents::splice::{
    Cut, NOW, Outcome, Refusal, Spliced, THEN, count_differing, splice_lists,
};
use crate::worlds::contents::{Game, Result, Terrain};

/// The first `DataVersion` that lights a chunk and measures its heights if those are missing, in 1.14.
const MENDS_LIGHT: i32 = 1901;
const BLOCK_ENTITIES: [&str; 2] = ["block_entities", "TileEntities"];
const TICKS: [&str; 4] = ["block_ticks", "fluid_ticks", "TileTicks", "LiquidTicks"];

/// Fields to replace or, with `None`, to remove.
pub(super) type Edits = Vec<(&'static str, Option<Encoded>)>;

pub(super) fn edited(compound: Compound, edits: &Edits) -> Encoded {
    let borrowed = edits.iter().map(|(name, value)| (*name, value.as_ref().map(Encoded::value)));
    compound.with(&Vec::from_iter(borrowed))
}

fn root(payload: &[u8]) -> Result<Compound<'_>> {
    Compound::root(payload).filter(|root| root.clone().pick_if_whole([]).is_some()).ok_or(BROKEN)
}

fn elements<'a>(holder: Option<Compound<'a>>, list: &str) -> Vec<Value<'a>> {
    holder.and_then(|it| it.get(list)).into_iter().flat_map(Value::elements).collect()
}

pub(in crate::worlds::contents) fn terrain(
    cut: &mut Cut,
    chunk: Position,
    payloads: [&[u8]; 2],
) -> Outcome {
    let read = |side: usize| Terrain::read(Game::Minecraft, chunk, payloads[side]);
    let sides = [read(THEN)?, read(NOW)?];
    let (versions, origin) = (sides.each_ref().map(|side| side.version), sides[NOW].origin);
    let roots = [root(payloads[THEN])?, root(payloads[NOW])?];
    let levels = roots.clone().map(|root| root.get("Level")?.compound());
    let holders = [THEN, NOW].map(|side| levels[side].clone().unwrap_or(roots[side].clone()));
    let lists = |name| holders.clone().map(|holder| elements(Some(holder), name));

    let (mut masks, mut blocks) = (BTreeMap::new(), 0);
    for y in BTreeSet::from_iter(sides.iter().flat_map(|side| &side.sections).map(|it| it.y)) {
        let mask = cut.mask([origin[0], y * 16, origin[2]]);
        let sections = sides.each_ref().map(|side| side.section(y));
        if mask.contains(&true) && !matches!(sections, [Some(a), Some(b)] if a.is_stored_like(b)) {
            let differing = count_differing(&[sides[THEN].grid(y)?, sides[NOW].grid(y)?], &mask);
            masks.extend((differing > 0).then_some((y, mask)));
            blocks += differing;
        }
    }
    let area = cut.area;
    let by_position = |name| {
        let spliced = splice_lists(lists(name), |_, it| {
            let position = it.compound().and_then(|fields| block_position(fields, origin));
            position.is_some_and(|position| area.contains(position))
        });
        Some((name, Some(Encoded::list(spliced?))))
    };
    let mut edits = Edits::from_iter(BLOCK_ENTITIES.into_iter().filter_map(by_position));
    edits.extend(
        entity_list(cut, lists("Entities")).map(|it| ("Entities", Some(Encoded::list(it)))),
    );
    if blocks == 0 && edits.is_empty() {
        return Ok(None);
    }
    let fields = [Fields::of(payloads[THEN])?, Fields::of(payloads[NOW])?];
    let is_column = fields.each_ref().map(|it| it.column.is_some());
    if versions[THEN] != versions[NOW] || is_column[THEN] != is_column[NOW] {
        return Err(Refusal::Versions(versions));
    }
    edits.extend(TICKS.into_iter().filter_map(by_position));
    if blocks > 0 {
        let is_relit = versions[NOW] >= MENDS_LIGHT;
        edits.extend(repack::blocks(&sides, &fields, &masks, is_relit)?);
        if is_relit {
            edits.push(("isLightOn", Some(Encoded::byte(0))));
            edits.extend([("Heightmaps", None), ("starlight.light_version", None)]);
        } else if holders[NOW].clone().get("LightPopulated").is_some() {
            edits.push(("LightPopulated", Some(Encoded::byte(0))));
        }
    }
    let mut chunk = edited(holders[NOW].clone(), &edits);
    if levels[NOW].is_some() {
        chunk = edited(roots[NOW].clone(), &vec![("Level", Some(chunk))]);
    }
    Ok(Some(Spliced { payload: chunk.into_root(), blocks }))
}

fn entity_list<'a>(cut: &mut Cut, lists: [Vec<Value<'a>>; 2]) -> Option<Vec<Value<'a>>> {
    splice_lists(lists, |side, &entity| {
        let mut riders = Vec::new();
        add_with_riders(entity, 0, 0, &mut riders);
        cut.takes(side, &riders)
    })
}

/// The roots of a chunk that the game stores only while it has something in it.
fn roots(payloads: [Option<&[u8]>; 2]) -> Result<[Option<Compound<'_>>; 2]> {
    Ok([payloads[THEN].map(root).transpose()?, payloads[NOW].map(root).transpose()?])
}

fn versions(roots: &[Option<Compound>; 2]) -> [Option<i32>; 2] {
    roots.clone().map(|root| root?.get("DataVersion")?.integer()?.try_into().ok())
}

impl Cut<'_> {
    /// For the layer `entities`.
    pub fn entities(&mut self, payloads: [Option<&[u8]>; 2]) -> Outcome {
        let roots = roots(payloads)?;
        let lists = roots.clone().map(|root| elements(root, "Entities"));
        let present = BTreeSet::from_iter(lists[NOW].iter().copied());
        let Some(list) = entity_list(self, lists) else { return Ok(None) };
        if let [Some(then), Some(now)] = versions(&roots)
            && then != now
            && !list.iter().all(|entity| present.contains(entity))
        {
            return Err(Refusal::Versions([then, now]));
        }
        let edits = vec![("Entities", Some(Encoded::list(list)))];
        let latest = roots.into_iter().flatten().next_back();
        Ok(latest.map(|root| Spliced { payload: edited(root, &edits).into_root(), blocks: 0 }))
    }

    /// For the layer `poi`. The game checks a section that is not `Valid` against its blocks.
    pub fn points_of_interest(&self, payloads: [Option<&[u8]>; 2]) -> Outcome {
        let roots = roots(payloads)?;
        let is_of_one_version = !matches!(versions(&roots), [Some(then), Some(now)] if then != now);
        let sections = roots.clone().map(|root| {
            BTreeMap::from_iter(
                root.and_then(|it| it.get("Sections")?.compound()).into_iter().flatten(),
            )
        });
        let mut spliced = BTreeMap::new();
        for &name in BTreeSet::from_iter(sections.iter().flat_map(BTreeMap::keys)) {
            let sides = sections.each_ref().map(|side| side.get(name)?.compound());
            let records =
                splice_lists(sides.clone().map(|it| elements(it, "Records")), |side, record| {
                    let position = record.get("pos").map(|it| Vec::from_iter(it.ints()));
                    let is_inside = position
                        .and_then(|it| it.try_into().ok())
                        .is_some_and(|it| self.area.contains(it));
                    is_inside && (side == NOW || is_of_one_version)
                });
            if let Some((records, latest)) = records.zip(sides.into_iter().flatten().next_back()) {
                let edits = vec![
                    ("Records", Some(Encoded::list(records))),
                    ("Valid", Some(Encoded::byte(0))),
                ];
                spliced.insert(name, edited(latest, &edits));
            }
        }
        let latest = roots.into_iter().flatten().next_back().filter(|_| !spliced.is_empty());
        Ok(latest.map(|root| {
            let [_, mut all] = sections;
            all.extend(spliced.iter().map(|(name, section)| (*name, section.value())));
            let edits = vec![("Sections", Some(Encoded::compound(all)))];
            Spliced { payload: edited(root, &edits).into_root(), blocks: 0 }
        }))
    }
}
