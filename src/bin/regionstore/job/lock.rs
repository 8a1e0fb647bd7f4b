//! Keeps two rounds from overlapping.
//!
//! The locked file is a byte long from the start of a round until its result is saved. Setting a
//! length takes no room, so a round that a full disk has silenced shows, as a killed one does.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::failure::{Result, io_failure};

/// `status` holds the lock for a moment.
const TRIES: u32 = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, PartialEq)]
pub enum LastRound {
    Finished,
    UnderWay,
    CutShort,
}

pub struct RoundLock(File);

impl RoundLock {
    /// `None` if another round has it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let file = File::options().write(true).create(true).truncate(false).open(path);
        let file = file.map_err(io_failure(path))?;
        for _ in 0..TRIES {
            match file.try_lock() {
                Ok(()) => {
                    super::give_to_folders_owner(&file, path);
                    file.set_len(1).map_err(io_failure(path))?;
                    return Ok(Some(Self(file)));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(BETWEEN_TRIES),
                Err(TryLockError::Error(error)) => return Err(io_failure(path)(error)),
            }
        }
        Ok(None)
    }

    pub fn finish(self) -> std::io::Result<()> {
        self.0.set_len(0)
    }
}

pub fn last_round(path: &Path) -> LastRound {
    let Ok(file) = File::open(path) else { return LastRound::Finished };
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => LastRound::UnderWay,
        _ if file.metadata().is_ok_and(|it| it.len() > 0) => LastRound::CutShort,
        _ => LastRound::Finished,
    }
}
