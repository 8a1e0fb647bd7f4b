//! The results, as rows that print as JSON, as a table or as a chart.

pub mod chart;
pub mod table;
mod targets;

use serde::{Deserialize, Serialize};

use crate::stores::Name;

/// One object of the JSON. Lower is better.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub workload: String,
    pub store: Name,
    /// Set for a peer with LZ4 in place of zstd.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lz4: bool,
    pub threads: usize,
    /// Of the rounds.
    pub median: f64,
    /// Their interquartile range, in the same unit.
    pub spread: f64,
    pub unit: String,
}

impl Row {
    /// Its store's name, with its compression unless that is the usual one.
    fn column(&self) -> String {
        crate::label(self.store) + if self.lz4 { "+lz4" } else { "" }
    }
}

/// The value that the share `at` of `values` lies below. There must be some.
pub fn quantile(values: &mut [f64], at: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = at * (values.len() - 1) as f64;
    let (low, high) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
    low + (high - low) * rank.fract()
}

#[test]
fn quantiles_lie_between_their_neighbours() {
    let mut values = [40.0, 10.0, 30.0, 20.0];
    assert_eq!([0.0, 0.25, 0.5, 1.0].map(|at| quantile(&mut values, at)), [10.0, 17.5, 25.0, 40.0]);
}
