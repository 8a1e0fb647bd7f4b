//! The rows as two Markdown tables: every figure, then each target with its verdict.

use std::collections::{BTreeMap, BTreeSet};

use super::Row;
use super::targets::{Against, TARGETS};
use crate::label;
use crate::plan::Game;
use crate::stores::Name;

pub fn render(rows: &[Row], game: Game) -> String {
    format!("{}\n{}", aligned(&figures(rows)), aligned(&verdicts(rows, game)))
}

fn figures(rows: &[Row]) -> Vec<Vec<String>> {
    let stores: BTreeMap<_, _> =
        rows.iter().map(|row| ((row.lz4, row.store), row.column())).collect();
    let heading = ["workload", "threads", "unit"].map(String::from);
    let mut lines = vec![heading.into_iter().chain(stores.values().cloned()).collect()];
    let mut seen = BTreeSet::new();
    for first in rows.iter().filter(|row| seen.insert((&row.workload, row.threads))) {
        let (unit, scale) = if first.unit == "bytes" { ("MB", 1e6) } else { (&*first.unit, 1.0) };
        let cell = |&(lz4, store): &(bool, Name)| {
            let wanted = (&first.workload, first.threads, lz4, store);
            let row =
                rows.iter().find(|row| (&row.workload, row.threads, row.lz4, row.store) == wanted);
            row.map_or(String::new(), |row| match row.spread / row.median * 50.0 {
                percent if percent >= 0.5 => {
                    format!("{} ±{percent:.0}%", short(row.median / scale))
                }
                _ => short(row.median / scale),
            })
        };
        let start = [first.workload.clone(), first.threads.to_string(), unit.into()];
        lines.push(start.into_iter().chain(stores.keys().map(cell)).collect());
    }
    lines
}

fn verdicts(rows: &[Row], game: Game) -> Vec<Vec<String>> {
    let word = |met| String::from(if met { "met" } else { "MISSED" });
    let heading =
        ["workload", "threads", "against", "regionstore is", "target", "verdict", "against LZ4"];
    let mut lines = vec![heading.map(String::from).to_vec()];
    for target in &TARGETS {
        for (ours, theirs) in target.pairs(rows) {
            let against = match target.against {
                Against::PeersAt(other) => format!("{} {other}", label(theirs.store)),
                Against::OurOneThread => "one thread".into(),
                _ => label(theirs.store),
            };
            let (ratio, verdict) = target.judge(game, ours.median, theirs.median);
            let (goal, verdict) = verdict.map(|(goal, met)| (goal, word(met))).unwrap_or_default();
            let (workload, threads) = (ours.workload.clone(), ours.threads.to_string());
            let lz4 = target.best_rival(rows, ours, true).map(|theirs| {
                format!(
                    "{} ({})",
                    target.judge(game, ours.median, theirs.median).0,
                    label(theirs.store)
                )
            });
            lines.push(vec![
                workload,
                threads,
                against,
                ratio,
                goal,
                verdict,
                lz4.unwrap_or_default(),
            ]);
        }
    }
    for row in rows.iter().filter(|row| row.store == Name::Regionstore && row.unit == "syncs") {
        let (workload, threads) = (row.workload.clone(), row.threads.to_string());
        let (count, verdict) = (format!("{:.2} a commit", row.median), word(row.median == 1.0));
        lines.push(vec![
            workload,
            threads,
            String::new(),
            count,
            "one sync".into(),
            verdict,
            String::new(),
        ]);
    }
    lines
}

/// Three digits or more, and a whole number as it is.
fn short(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 => 0,
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

fn aligned(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<usize> = (0..lines[0].len()).filter_map(width).collect();
    let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    let render = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:<width$} "));
        cells.collect::<String>() + "|\n"
    };
    [&lines[0], &rule].into_iter().chain(&lines[1..]).map(render).collect()
}
