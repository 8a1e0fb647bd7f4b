//! The README's chart: how many times better than the best peer, for each workload and world.

use std::fmt::Write;

use super::Row;
use super::targets::{TARGETS, Target};
use crate::{Result, label};

const WIDTH: f64 = 760.0;
const LEFT: f64 = 250.0;
const RIGHT: f64 = WIDTH - 110.0;
const TOP: f64 = 66.0;
const BAR: f64 = 13.0;
const GAP: f64 = 9.0;
const COLOURS: [&str; 4] = ["#1f6fb2", "#d9822b", "#4a9a5b", "#8a63b8"];

/// `None` for what the chart leaves out.
fn caption(workload: &str) -> Option<&'static str> {
    Some(match workload {
        "replay" => "The median save",
        "replay_bytes_written" => "Bytes written in play",
        "replay_mean_size" => "Mean size in play",
        "open_first" => "Open and read a chunk",
        "warm_start" => "Open and decode a full view",
        "lookup" => "Find a position",
        "commit_1" => "Commit one chunk",
        "commit_64" => "Commit 64 chunks",
        "bulk_load" => "Load the world",
        "size" => "Size, compacted",
        _ => return None,
    })
}

/// Theirs over ours on one thread, and who they are.
fn ratio(target: &Target, rows: &[Row]) -> Option<(f64, String)> {
    let (ours, theirs) = target.pairs(rows).into_iter().find(|(ours, _)| ours.threads == 1)?;
    Some((theirs.median / ours.median, label(theirs.store)))
}

/// An SVG picture. Bars start at 1 on a logarithmic axis, so a loss points left.
pub fn render(worlds: &[(String, Vec<Row>)]) -> Result<String> {
    let groups: Vec<(&str, Vec<_>)> = TARGETS
        .iter()
        .filter_map(|target| {
            let bars = worlds.iter().map(|(_, rows)| ratio(target, rows));
            Some((caption(target.workload)?, bars.collect::<Vec<_>>()))
        })
        .filter(|(_, bars)| bars.iter().any(Option::is_some))
        .collect();
    if groups.is_empty() {
        return Err("the results do not have both regionstore and a peer on one thread".into());
    }
    let powers = groups.iter().flat_map(|group| group.1.iter().flatten()).map(|bar| bar.0.log2());
    let (low, high) = powers.fold((-1.0, 1.0), |(low, high), at| (at.min(low), at.max(high)));
    let (low, high) = (low.floor(), high.ceil());
    let x = |ratio: f64| LEFT + (ratio.log2() - low) / (high - low) * (RIGHT - LEFT);
    let pitch = BAR * worlds.len() as f64 + GAP;
    let bottom = TOP + pitch * groups.len() as f64;

    let mut svg = String::new();
    let height = bottom + 28.0;
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#222">
<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="bold">Times faster or smaller than the best peer, on one thread</text>"##
    )?;
    for (index, ((name, _), colour)) in worlds.iter().zip(COLOURS.iter().cycle()).enumerate() {
        let (left, name) = (16 + 130 * index, name.replace('&', "&amp;").replace('<', "&lt;"));
        writeln!(svg, r#"<rect x="{left}" y="38" width="11" height="11" fill="{colour}"/>"#)?;
        writeln!(svg, r#"<text x="{}" y="48">{name}</text>"#, left + 16)?;
    }
    for power in low as i32..=high as i32 {
        let (ratio, stroke) = (2f64.powi(power), if power == 0 { "#222" } else { "#e2e2e2" });
        let (x, below) = (x(ratio), bottom + 14.0);
        writeln!(svg, r#"<path d="M{x:.1} {}V{bottom}" stroke="{stroke}"/>"#, TOP - GAP)?;
        writeln!(svg, r#"<text x="{x:.1}" y="{below}" text-anchor="middle">{ratio}×</text>"#)?;
    }
    for (index, (caption, bars)) in groups.iter().enumerate() {
        let top = TOP + pitch * index as f64;
        let middle = top + (pitch - GAP) / 2.0 + 4.0;
        writeln!(svg, r#"<text x="16" y="{middle}">{caption}</text>"#)?;
        for (index, (bar, colour)) in bars.iter().zip(COLOURS.iter().cycle()).enumerate() {
            let Some((ratio, peer)) = bar else { continue };
            let (left, right, y) = (x(ratio.min(1.0)), x(ratio.max(1.0)), top + BAR * index as f64);
            writeln!(
                svg,
                r#"<rect x="{left:.1}" y="{y}" width="{:.1}" height="{}" fill="{colour}"/>
<text x="{:.1}" y="{}" font-size="11">{ratio:.2}× {peer}</text>"#,
                right - left,
                BAR - 1.0,
                right + 5.0,
                y + BAR - 3.0,
            )?;
        }
    }
    Ok(svg + "</svg>\n")
}
