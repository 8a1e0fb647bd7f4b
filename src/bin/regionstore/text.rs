//! Boxes, times, sizes and names, to and from text.

use std::time::{SystemTime, UNIX_EPOCH};

use regionstore::{Bounds, Position};
use serde_json::{Value, json};

const DAY_MS: u64 = 86_400_000;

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

pub fn parse_box(text: &str) -> Result<Bounds, &'static str> {
    let corner = |text: &str| -> Option<Position> {
        let axes: Option<Vec<i32>> = text.split(',').map(|axis| axis.trim().parse().ok()).collect();
        axes?.try_into().ok()
    };
    let corners = text.split_once(':').and_then(|(a, b)| corner(a).zip(corner(b)));
    corners.map(|(a, b)| Bounds::new(a, b)).ok_or("expected two corners, such as -8,0,-8:7,0,7")
}

/// Unix milliseconds, or a span before now.
pub fn parse_time(text: &str) -> Result<u64, &'static str> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let units = [('s', 1000), ('m', 60_000), ('h', 3_600_000), ('d', DAY_MS)];
    let ago = units.into_iter().find_map(|(unit, ms)| {
        Some(now.saturating_sub(text.strip_suffix(unit)?.parse::<u64>().ok()?.saturating_mul(ms)))
    });
    ago.or(text.parse().ok()).ok_or("expected Unix milliseconds, or an age such as 90d or 12h")
}

/// As `--box` takes it.
pub fn show_box(bounds: Bounds) -> String {
    [bounds.min(), bounds.max()].map(|[x, y, z]| format!("{x},{y},{z}")).join(":")
}

pub fn box_json(bounds: Bounds) -> Value {
    json!({ "min": bounds.min(), "max": bounds.max() })
}

pub fn show_bytes(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|(size, _)| bytes as f64 >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", bytes as f64 / size),
        None => format!("{bytes} B"),
    }
}

/// `1 chunk`, `2 chunks`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn show_time(ms: u64) -> String {
    const DAYS_IN_400_YEARS: u64 = 146_097;
    let (mut year, mut day) =
        (1970 + ms / DAY_MS / DAYS_IN_400_YEARS * 400, ms / DAY_MS % DAYS_IN_400_YEARS);
    let seconds = ms % DAY_MS / 1000;
    loop {
        let leap =
            year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let months = [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        for (month, days) in (1..).zip(months) {
            if day < days {
                let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
                return format!(
                    "{year}-{month:02}-{:02} {hour:02}:{minute:02}:{second:02} UTC",
                    day + 1
                );
            }
            day -= days;
        }
        year += 1;
    }
}
