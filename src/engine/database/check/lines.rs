//! Choosing between the lines of a world that has gone different ways in one folder.

use std::path::{Path, PathBuf};

use crate::engine::error::Result;
use crate::engine::folder::Folder;
use crate::engine::folder::lines::{self as heads, FoundLine};
use crate::engine::storage::{self, Storage};

/// One state of the world that a folder holds; see [`lines`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// The file to give to [`keep_line`] or [`repair`](crate::repair).
    pub head: PathBuf,
    /// How many commits it has had.
    pub commit_number: u64,
    /// When the last was made, in milliseconds since the Unix epoch.
    pub time: u64,
    /// How many of its sealed regions are not in the folder, or have not arrived whole.
    pub missing_regions: u64,
    /// Whether it is the one that opening reads.
    pub is_current: bool,
    /// Whether the current line has all of its commits, and more.
    pub is_older: bool,
    /// Whether another was chosen over it. Its files stay until its head is deleted.
    pub is_set_aside: bool,
}

impl Line {
    fn of(found: FoundLine) -> Self {
        let FoundLine { head, commit, time, missing_regions, is_current, is_set_aside, is_older } =
            found;
        let (commit_number, missing_regions) = (commit, missing_regions as u64);
        Self { head, commit_number, time, missing_regions, is_current, is_older, is_set_aside }
    }
}

/// The lines of the world in the folder `path`, the current one first. It changes nothing.
///
/// A folder has more than one after a sync tool or a copy has mixed the files of two machines that
/// both played. Opening it for writing then fails with [`Forked`](crate::ErrorKind::Forked) until
/// [`keep_line`] has been called.
///
/// ```no_run
/// use regionstore::{Database, ErrorKind};
///
/// let db = match Database::open("saves/world") {
///     Err(error) if error.kind() == ErrorKind::Forked => {
///         let lines = regionstore::lines("saves/world")?;
///         let whole = lines.iter().filter(|line| line.missing_regions == 0);
///         let chosen = whole.max_by_key(|line| line.time).ok_or(error)?; // or ask the player
///         regionstore::keep_line(&chosen.head)?;
///         Database::open("saves/world")?
///     }
///     opened => opened?,
/// };
/// # Ok::<(), regionstore::Error>(())
/// ```
///
/// # Errors
/// [`Io`](crate::ErrorKind::Io), also if `path` is no folder.
pub fn lines(path: impl AsRef<Path>) -> Result<Vec<Line>> {
    let folder = Folder::new(&Storage::os(false), path.as_ref());
    Ok(heads::find(&folder)?.into_iter().map(Line::of).collect())
}

/// Makes the [line](lines) with this `head` the world of its folder. The others are set aside and
/// not deleted, so they can still be chosen or [repaired](crate::repair) into a folder of their own.
/// Heads are renamed, so list the lines again afterwards.
///
/// # Errors
/// [`NotOurs`](crate::ErrorKind::NotOurs) if it is no readable head,
/// [`Locked`](crate::ErrorKind::Locked) if a writer has the folder open, and
/// [`Io`](crate::ErrorKind::Io).
pub fn keep_line(head: impl AsRef<Path>) -> Result<()> {
    let head: PathBuf = head.as_ref().into();
    heads::keep(&Folder::new(&Storage::os(false), storage::parent(&head)), &head)
}
