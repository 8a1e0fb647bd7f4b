//! Boxes of chunks and areas of blocks: how they are typed, and what they mean in a world.

use regionstore::interop::mirror::{Dimension, inhabited_time};
use regionstore::{Bounds, Layer};

use crate::failure::{Result, Status};
use crate::text::{BLOCKS_PER_CHUNK, show_box};

/// What the games print before a player's position.
const CAPTIONS: [&str; 5] = ["targeted block:", "block:", "xyz:", "pos:", "position:"];

/// Two corners of three numbers, or of x and z alone, which stands for every y.
pub fn parse_box(text: &str) -> std::result::Result<Bounds, &'static str> {
    let is_of_blocks = CAPTIONS.iter().any(|caption| text.to_lowercase().contains(caption));
    parse_corners(text, |axis| axis.parse().ok().filter(|_| !is_of_blocks))
        .ok_or("expected two corners in whole chunks of 16 blocks, as X,Z:X,Z or X,Y,Z:X,Y,Z")
}

/// The chunks that a box of blocks touches.
pub fn parse_area(text: &str) -> std::result::Result<Bounds, &'static str> {
    TypedArea::parse(text).map(|area| area.chunks())
}

/// A box of blocks. The games show positions with fractions, and differ in which block that is.
#[derive(Clone, Copy)]
pub struct TypedArea {
    in_minecraft: Bounds,
    in_luanti: Bounds,
}

impl TypedArea {
    pub fn parse(text: &str) -> std::result::Result<Self, &'static str> {
        let corners = |to_block: fn(f64) -> f64| {
            parse_corners(text, |axis| {
                // Minecraft's `/data` marks a number's type with a letter.
                let block = axis.trim_end_matches('d').replace(',', ".").parse::<f64>().ok();
                Some(to_block(block.filter(|block| block.abs() <= i32::MAX.into())?) as i32)
            })
        };
        let (in_minecraft, in_luanti) = corners(f64::floor).zip(corners(f64::round)).ok_or(
            "expected two corners with a colon between them, as X,Z:X,Z, X,Y,Z:X,Y,Z or as the \
             game shows them",
        )?;
        Ok(Self { in_minecraft, in_luanti })
    }

    /// Without heights, y is every number.
    pub fn blocks(self, dimension: Option<&Dimension>) -> Bounds {
        match dimension.is_some_and(|it| it.terrain().rsplit('/').next() == Some("map")) {
            true => self.in_luanti,
            false => self.in_minecraft,
        }
    }

    /// Those that it touches.
    pub fn chunks(self) -> Bounds {
        let chunk = |axis: i32| match axis {
            i32::MIN | i32::MAX => axis,
            _ => axis.div_euclid(BLOCKS_PER_CHUNK.into()),
        };
        Bounds::new(self.in_minecraft.min().map(chunk), self.in_minecraft.max().map(chunk))
    }
}

/// A box of blocks, as `--area` takes it.
pub fn show_blocks(blocks: Bounds) -> String {
    match (blocks.min(), blocks.max()) {
        ([x, i32::MIN, z], [far_x, i32::MAX, far_z]) => format!("{x},{z}:{far_x},{far_z}"),
        _ => show_box(blocks),
    }
}

fn parse_corners(text: &str, parse_axis: impl Fn(&str) -> Option<i32>) -> Option<Bounds> {
    let text = without_captions(text);
    let [near, far] = match text.split_once([':', ';']).or(text.split_once(" to ")) {
        Some((near, far)) => [axes(near)?, axes(far)?],
        None => corners_in_a_row(&text)?,
    };
    let corner = |x, y, z| Some([parse_axis(x)?, y, parse_axis(z)?]);
    match (&near[..], &far[..]) {
        (&[x, z], &[far_x, far_z])
        | (&[x, "~", z], &[far_x, _, far_z])
        | (&[x, _, z], &[far_x, "~", far_z]) => {
            Some(Bounds::new(corner(x, i32::MIN, z)?, corner(far_x, i32::MAX, far_z)?))
        }
        (&[x, y, z], &[far_x, far_y, far_z]) => Some(Bounds::new(
            corner(x, parse_axis(y)?, z)?,
            corner(far_x, parse_axis(far_y)?, far_z)?,
        )),
        _ => None,
    }
}

/// Leaves no colon but the one between the corners.
fn without_captions(text: &str) -> String {
    let mut text = text.to_lowercase().replace('\u{2212}', "-");
    for caption in CAPTIONS {
        text = text.replace(caption, " ");
    }
    for axis in ['x', 'y', 'z'] {
        for label in [": ", ":", " = "] {
            text = text.replace(&format!("{axis}{label}"), &format!("{axis}="));
        }
    }
    text
}

/// `(1,2,3) (4,5,6)`, or six numbers as `/fill` takes them. Four could be in either order.
fn corners_in_a_row(text: &str) -> Option<[Vec<&str>; 2]> {
    if let Some((near, far)) = text.split_once([')', ']']) {
        return Some([axes(near)?, axes(far.trim_start_matches([' ', ',']))?]);
    }
    let mut near = numbers(text).filter(|all| all.len() == 6)?;
    let far = near.split_off(3);
    Some([unlabelled(near)?, unlabelled(far)?])
}

fn axes(corner: &str) -> Option<Vec<&str>> {
    unlabelled(numbers(corner)?)
}

fn numbers(text: &str) -> Option<Vec<&str>> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "()[]".contains(c));
    // Between slashes, as on Minecraft's debug screen, a comma can only be a decimal one.
    let parts = text.split(if text.contains('/') { '/' } else { ',' });
    let parts: Vec<Vec<_>> = parts.map(|part| part.split_whitespace().collect()).collect();
    // "1,5 2,5" may have decimal commas too.
    let is_clear = parts.len() == 1 || parts.iter().all(|part| part.len() == 1);
    is_clear.then(|| parts.concat())
}

/// Takes `x=` and the like off the numbers, if each is in its place.
fn unlabelled(axes: Vec<&str>) -> Option<Vec<&str>> {
    let labels: &[_] = if axes.len() == 2 { &["x=", "z="] } else { &["x=", "y=", "z="] };
    let plain = axes.iter().zip(labels).map(|(axis, label)| axis.trim_start_matches(label));
    (axes.len() == labels.len()).then(|| plain.collect())
}

/// What `bounds` means in these layers. Minecraft's chunks are whole columns, all at y = 0, so
/// there the height does not count.
pub fn fit_to(layers: &[Layer], bounds: Bounds) -> Result<Bounds> {
    let ([x, low, z], [far_x, high, far_z]) = (bounds.min(), bounds.max());
    if (low..=high).contains(&0) {
        return Ok(bounds);
    }
    let (mut has_columns, mut has_heights) = (false, false);
    for layer in layers {
        let Some(all) = layer.bounds()? else { continue };
        let is_flat = all.min()[1] == 0 && all.max()[1] == 0;
        has_columns |= is_flat && is_of_minecraft(layer);
        has_heights |= !is_flat;
    }
    match (has_columns, has_heights) {
        (false, _) => Ok(bounds),
        (true, false) => Ok(Bounds::new([x, 0, z], [far_x, 0, far_z])),
        (true, true) => Err(Status::Usage.because(
            "the height counts in some layers, and not in Minecraft's; give --layer, or X,Z:X,Z",
        )),
    }
}

/// A game of its own may call a layer `entities` too, so the content has to agree.
fn is_of_minecraft(layer: &Layer) -> bool {
    const NBT_COMPOUND: u8 = 10;
    let has_the_name =
        matches!(layer.name().rsplit('/').next(), Some("region" | "entities" | "poi"));
    // Damage is left for the command itself to report.
    layer.iter().find_map(|entry| entry.ok()?.read().ok()).is_some_and(|chunk| {
        (has_the_name && chunk.first() == Some(&NBT_COMPOUND)) || inhabited_time(&chunk).is_some()
    })
}

/// Says so if the layers have chunks and the box has none of them.
pub fn missed_by(layers: &[Layer], bounds: Bounds) -> Option<String> {
    let has_any = |bounds| layers.iter().any(|layer| layer.iter_box(bounds).next().is_some());
    let ([x, _, z], [far_x, _, far_z]) = (bounds.min(), bounds.max());
    (!has_any(bounds) && has_any(Bounds::ALL)).then(|| {
        format!(
            "no chunk lies in the box {x},{z}:{far_x},{far_z}, which counts chunks of 16 blocks"
        )
    })
}

/// The blocks that whole chunks cover, as `--area` takes them.
pub fn show_area(chunks: Bounds, has_heights: bool) -> String {
    let side = i64::from(BLOCKS_PER_CHUNK);
    let [x, y, z] = chunks.min().map(|axis| i64::from(axis) * side);
    let [far_x, far_y, far_z] = chunks.max().map(|axis| (i64::from(axis) + 1) * side - 1);
    match has_heights && chunks.min()[1] > i32::MIN {
        false => format!("{x},{z}:{far_x},{far_z}"),
        true => format!("{x},{y},{z}:{far_x},{far_y},{far_z}"),
    }
}
