//! Boxes, sizes and names, to and from text.

use regionstore::interop::Notice;
use regionstore::{Bounds, ChangeKind};
use serde_json::{Value, json};

/// Along one side, in both Minecraft and Luanti.
pub const BLOCKS_PER_CHUNK: u16 = 16;

/// Whether a character could move the cursor, end the line or reorder it.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace_unsafe(text: &str, with: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unsafe(c) { safe += &with(c) } else { safe.push(c) });
    safe
}

/// Names come from files, so none reaches a terminal as it is.
pub fn escape(text: &str) -> String {
    replace_unsafe(text, |c| c.escape_default().to_string())
}

pub fn escape_json(value: &Value) -> String {
    replace_unsafe(&value.to_string(), |c| format!("\\u{:04x}", u32::from(c)))
}

/// Two corners of three numbers, or of x and z alone, which stands for every y.
pub fn parse_box(text: &str) -> Result<Bounds, &'static str> {
    parse_corners(text, |axis| axis.parse().ok())
        .ok_or("expected two corners in whole numbers, as X,Z:X,Z or X,Y,Z:X,Y,Z")
}

/// The chunks that a box of blocks touches. The games show positions with fractions.
pub fn parse_area(text: &str) -> Result<Bounds, &'static str> {
    let chunk = |axis: &str| {
        let block = axis.parse::<f64>().ok().filter(|block| block.abs() <= i32::MAX.into())?;
        Some((block / f64::from(BLOCKS_PER_CHUNK)).floor() as i32)
    };
    parse_corners(text, chunk).ok_or("expected two corners, as X,Z:X,Z or X,Y,Z:X,Y,Z")
}

fn parse_corners(text: &str, parse_axis: impl Fn(&str) -> Option<i32>) -> Option<Bounds> {
    let corner = |text: &str| -> Option<Vec<i32>> {
        text.split(',').map(|axis| parse_axis(axis.trim())).collect()
    };
    let (near, far) = text.split_once(':')?;
    match (&corner(near)?[..], &corner(far)?[..]) {
        (&[x, y, z], &[far_x, far_y, far_z]) => Some(Bounds::new([x, y, z], [far_x, far_y, far_z])),
        (&[x, z], &[far_x, far_z]) => Some(Bounds::new([x, i32::MIN, z], [far_x, i32::MAX, far_z])),
        _ => None,
    }
}

/// As `--box` takes it.
pub fn show_box(bounds: Bounds) -> String {
    [bounds.min(), bounds.max()].map(|[x, y, z]| format!("{x},{y},{z}")).join(":")
}

pub fn box_json(bounds: Bounds) -> Value {
    json!({ "min": bounds.min(), "max": bounds.max() })
}

pub fn notices_json(notices: &[Notice]) -> Value {
    let one = |it: &Notice| json!({ "path": it.path().to_string_lossy(), "message": it.message() });
    notices.iter().map(one).collect()
}

pub fn show_bytes(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|(size, _)| bytes as f64 >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", bytes as f64 / size),
        None => format!("{bytes} B"),
    }
}

pub fn change_name(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => "added",
        ChangeKind::Removed => "removed",
        _ => "modified",
    }
}

/// `1 chunk`, `2 chunks`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
