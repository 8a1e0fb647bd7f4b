//! What a job remembers between rounds. Losing it costs no backup. Times are Unix milliseconds, and
//! days count from 1970.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::failure::{Result, Status, io_failure};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// When the last round began, and when the last one ended.
    pub began: Option<u64>,
    pub ended: Option<u64>,
    /// What `--every` last was.
    pub interval: Option<u64>,
    /// Of the last round that ended.
    pub failures: Vec<String>,
    pub found_damage: bool,
    /// The last one that could read everything.
    pub snapshot: Option<GoodSnapshot>,
    /// What the job has had excluded, so that taking a line out of its file lifts that.
    pub exclude: Vec<String>,
    /// All that the database leaves out, whoever has asked for it.
    pub left_out: Vec<String>,
    /// Whom to tell if the settings can no longer be read.
    pub on_failure: Option<String>,
    /// The database and the copies, by their names.
    pub places: BTreeMap<String, Place>,
}

#[derive(Serialize, Deserialize)]
pub struct GoodSnapshot {
    pub checkpoint: String,
    pub time: u64,
    pub is_live: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// When its newest snapshot was taken. `None` until it has one.
    pub holds: Option<u64>,
    pub is_encrypted: bool,
    /// When a part was last found sound.
    pub checked: Option<u64>,
    /// The days whose parts have been, the last one included.
    pub checked_days: Option<[u64; 2]>,
    /// Its bytes on recent days.
    pub sizes: BTreeMap<u64, u64>,
}

impl State {
    pub fn load(path: &Path) -> Result<Self> {
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => serde_json::from_slice(&read.map_err(io_failure(path))?).map_err(|_| {
                let cause = "the job's record is unreadable; a round starts it anew";
                Status::Error.because(format!("{}: {cause}", path.display()))
            }),
        }
    }

    pub fn save(&self, path: &Path) -> Result {
        let text = serde_json::to_string_pretty(self).map_err(|it| Status::Error.because(it))?;
        super::write_privately(path, &text)
    }

    pub fn place(&mut self, name: &str) -> &mut Place {
        self.places.entry(name.into()).or_default()
    }

    /// Whether a round has stored something there.
    pub fn has_used(&self, name: &str) -> bool {
        self.places.get(name).is_some_and(|place| place.holds.is_some())
    }
}
