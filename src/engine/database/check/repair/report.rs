//! What repair has to say.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use crate::engine::chunk::Address;
use crate::engine::database::check::damage::{Damage, MAX_LISTED};

/// What became of a chunk or value that repair could not simply copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fate {
    /// It was there and is gone. It reads as damaged until it is replaced.
    Lost,
    /// Its newest version is gone, and an older one has taken its place.
    Older,
    /// It was found without the index. It may be the newest version, an older one, or one that had
    /// been removed or never committed; its time may be that of its commit.
    Unconfirmed,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lost => "lost",
            Self::Older => "back as an older version",
            Self::Unconfirmed => "back, but may be older or have been removed",
        })
    }
}

/// What [`repair`](crate::repair) saved and what it could not.
#[derive(Clone, Debug)]
#[must_use = "what was lost is in the report, not an error"]
#[non_exhaustive]
pub struct RepairReport {
    /// Chunks and values in the new database.
    pub saved: u64,
    /// Blocks of 4 KiB that parity brought back whole.
    pub rebuilt_blocks: u64,
    /// The checkpoints that could not be opened, and that the new database has not.
    pub checkpoints_left_behind: Vec<String>,
    pub(super) fates: BTreeMap<Address, Fate>,
    /// How many more there are than [`chunks`](Self::chunks) lists.
    pub unlisted: u64,
    /// Where the index or a whole file is gone, so that chunks may be missing that nothing names.
    /// A gap without a layer may have taken recent changes anywhere.
    pub gaps: Vec<Damage>,
    /// What now reads as damaged in the checkpoints that were kept, by the oldest that lacks it.
    pub history_losses: Vec<Damage>,
    /// The heads of other [lines](crate::lines) in the folder. Repair one of them to get its line.
    pub other_lines: Vec<PathBuf>,
}

impl RepairReport {
    pub(super) fn new() -> Self {
        Self {
            saved: 0,
            rebuilt_blocks: 0,
            checkpoints_left_behind: Vec::new(),
            fates: BTreeMap::new(),
            unlisted: 0,
            gaps: Vec::new(),
            history_losses: Vec::new(),
            other_lines: Vec::new(),
        }
    }

    /// Whether the new database is known to hold exactly the last commit.
    pub fn is_complete(&self) -> bool {
        self.fates.is_empty() && self.gaps.is_empty() && self.unlisted == 0
    }

    /// The chunks and values that are not known to be as they were: the first 2²⁰.
    pub fn chunks(&self) -> impl Iterator<Item = (&Address, Fate)> {
        self.fates.iter().map(|(address, &fate)| (address, fate))
    }

    pub(super) fn add_history_loss(&mut self, loss: Damage) {
        if self.history_losses.len() < MAX_LISTED {
            self.history_losses.push(loss.in_history_if(true));
        }
    }

    /// `None` says that the chunk is as it should be after all.
    pub(super) fn set_fate(&mut self, address: impl FnOnce() -> Address, fate: Option<Fate>) {
        match fate {
            None if self.fates.is_empty() => {}
            None => drop(self.fates.remove(&address())),
            Some(fate) => {
                let address = address();
                if self.fates.len() < MAX_LISTED || self.fates.contains_key(&address) {
                    self.fates.insert(address, fate);
                } else {
                    self.unlisted += 1;
                }
            }
        }
    }

    pub(super) fn add_gap(&mut self, gap: Damage) {
        if self.gaps.len() < MAX_LISTED {
            self.gaps.push(gap);
        }
    }
}
