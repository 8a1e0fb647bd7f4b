//! The planar layout of a chunk: a `.swb` body from its kind byte on.
//!
//! It lives here because the compact encoding falls back on it.

use super::area::CELLS;
use super::cell::{Level, Steps};
use super::chunk::{Plane, StepChunk, Strata, SwimPlanes};
use super::malformed::Malformed;

const FULL: u8 = 0;
pub(super) const UNIFORM: u8 = 2;
const NO_STRATA: u16 = 0xFFFF;
pub(super) const LEVEL_LEN: usize = 19;

/// The longest layout: every plane, and 255 strata in every cell. It bounds decompression.
pub(crate) const MAX_LEN: usize = 5 + (19 + 10 + 2) * CELLS + 4 + CELLS * (1 + 255 * LEVEL_LEN);

pub(crate) fn parse(mut bytes: &[u8]) -> Result<StepChunk, Malformed> {
    let chunk = match take::<1>(&mut bytes)?[0] {
        UNIFORM => StepChunk::filled(uniform_level(take(&mut bytes)?)),
        FULL => parse_full(&mut bytes)?,
        kind => return Err(Malformed::UnknownKind(kind)),
    };
    if bytes.is_empty() { Ok(chunk) } else { Err(Malformed::TrailingBytes) }
}

fn parse_full(bytes: &mut &[u8]) -> Result<StepChunk, Malformed> {
    let &[has_strata, has_swim, walk_arrays, swim_arrays] = take(bytes)?;
    let mut chunk = StepChunk::filled(Level::default());
    let main = &mut *chunk.main;
    main.masks = [*take(bytes)?, *take(bytes)?];
    main.source = *take(bytes)?;
    for (gait, arrays) in [walk_arrays, swim_arrays].into_iter().enumerate() {
        for (direction, plane) in main.heights[gait].iter_mut().enumerate() {
            *plane = predict(&main.masks[gait], &main.source, direction);
            if arrays >> direction & 1 == 1 {
                let residuals: &Plane = take(bytes)?;
                plane
                    .iter_mut()
                    .zip(residuals)
                    .for_each(|(height, residual)| *height = height.wrapping_add(*residual));
            }
        }
    }
    if has_swim != 0 {
        let swim = chunk.swim.insert(SwimPlanes::empty());
        for plane in [&mut swim.source, &mut swim.mask].into_iter().chain(&mut swim.heights) {
            *plane = *take(bytes)?;
        }
    }
    if has_strata != 0 {
        chunk.strata = Some(parse_strata(bytes)?);
    }
    Ok(chunk)
}

fn parse_strata(bytes: &mut &[u8]) -> Result<Box<Strata>, Malformed> {
    let offsets = take::<{ 2 * CELLS }>(bytes)?;
    let len = u32::from_le_bytes(*take(bytes)?);
    let data = bytes.split_off(..len as usize).ok_or(Malformed::Truncated)?;
    let mut strata = Strata::empty();
    for (index, &offset) in offsets.as_chunks().0.iter().enumerate() {
        let offset = u16::from_le_bytes(offset);
        if offset != NO_STRATA {
            let levels = data
                .get(offset.into()..)
                .and_then(<[u8]>::split_first)
                .and_then(|(&count, rest)| rest.as_chunks().0.get(..count.into()))
                .ok_or(Malformed::StrataOutside(index as u8))?;
            strata.push(index, levels.iter().map(stratum_level));
        }
    }
    Ok(strata)
}

/// Appends the layout as the original writer makes it. `None` if 16 bits cannot reach some
/// cell's strata.
pub(crate) fn write(chunk: &StepChunk, out: &mut Vec<u8>) -> Option<()> {
    let main = &*chunk.main;
    if chunk.is_uniform() {
        out.push(UNIFORM);
        out.extend(uniform_bytes(main.get(0)));
        return Some(());
    }
    let arrays = out.len() + 3;
    out.extend([FULL, chunk.has_strata().into(), chunk.has_swim_layer().into(), 0, 0]);
    out.extend_from_slice(main.masks.as_flattened());
    out.extend_from_slice(&main.source);
    for gait in 0..2 {
        for (direction, plane) in main.heights[gait].iter().enumerate() {
            let mut residuals = predict(&main.masks[gait], &main.source, direction);
            if residuals != *plane {
                residuals
                    .iter_mut()
                    .zip(plane)
                    .for_each(|(value, height)| *value = height.wrapping_sub(*value));
                out[arrays + gait] |= 1 << direction;
                out.extend_from_slice(&residuals);
            }
        }
    }
    if let Some(swim) = &chunk.swim {
        out.extend_from_slice(&swim.source);
        out.extend_from_slice(&swim.mask);
        out.extend_from_slice(swim.heights.as_flattened());
    }
    if chunk.has_strata() { write_strata(chunk, out) } else { Some(()) }
}

fn write_strata(chunk: &StepChunk, out: &mut Vec<u8>) -> Option<()> {
    let mut data = Vec::new();
    for index in 0..CELLS {
        let mut offset = NO_STRATA;
        if let Some(levels) = chunk.strata_at(index) {
            offset = u16::try_from(data.len()).ok().filter(|&offset| offset != NO_STRATA)?;
            data.push(levels.len() as u8);
            for level in levels {
                data.extend([level.height as u8, level.steps.masks[0], level.steps.masks[1]]);
                data.extend_from_slice(level.steps.heights.as_flattened());
            }
        }
        out.extend(offset.to_le_bytes());
    }
    out.extend((data.len() as u32).to_le_bytes());
    out.extend_from_slice(&data);
    Some(())
}

fn predict(mask: &Plane, source: &Plane, direction: usize) -> Plane {
    let bit = 1 << direction;
    let mut plane = *source;
    plane
        .iter_mut()
        .zip(mask)
        .for_each(|(height, mask)| *height = if mask & bit == 0 { 0 } else { *height });
    plane
}

pub(super) fn uniform_level(&[walk, wet, height, heights @ ..]: &[u8; LEVEL_LEN]) -> Level {
    Level {
        height: height as i8,
        steps: Steps { masks: [walk, wet], heights: bytemuck::cast(heights) },
    }
}

pub(super) fn uniform_bytes(Level { height, steps }: Level) -> [u8; LEVEL_LEN] {
    let mut bytes = [0; LEVEL_LEN];
    bytes[..3].copy_from_slice(&[steps.masks[0], steps.masks[1], height as u8]);
    bytes[3..].copy_from_slice(steps.heights.as_flattened());
    bytes
}

fn stratum_level(&[height, walk, wet, heights @ ..]: &[u8; LEVEL_LEN]) -> Level {
    Level {
        height: height as i8,
        steps: Steps { masks: [walk, wet], heights: bytemuck::cast(heights) },
    }
}

fn take<'a, const N: usize>(bytes: &mut &'a [u8]) -> Result<&'a [u8; N], Malformed> {
    let (head, rest) = bytes.split_first_chunk().ok_or(Malformed::Truncated)?;
    *bytes = rest;
    Ok(head)
}
