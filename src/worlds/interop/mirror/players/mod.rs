//! Where the games keep their players, in a checkpoint or in the folder as it is now.

#[cfg(feature = "land")]
mod list;
pub(super) mod luanti;
pub(super) mod minecraft;
#[cfg(feature = "land")]
mod mounts;
pub(super) mod names;

use std::collections::BTreeMap;

#[cfg(feature = "land")]
pub use self::list::{Player, players};
#[cfg(feature = "land")]
pub(crate) use self::mounts::mounts;
use super::path::InnerPath;
use super::source::listing::{Listing, Node};
use super::stored::{Files, MAX_READ_LEN};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::read_start;
use crate::interop::luanti::world::SETTINGS_FILE;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum Game {
    Minecraft,
    Luanti,
}

/// The mirrored folder.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Stored(&'a Files),
    Live(&'a Listing),
}

impl<'a> Source<'a> {
    /// The files at any depth in `folder`, in order.
    fn files_under(self, folder: &InnerPath) -> Vec<&'a InnerPath> {
        let (first, is_in) = (folder.join(""), |path: &&InnerPath| path.is_within(folder));
        let paths: Vec<_> = match self {
            Self::Stored(files) => {
                files.manifest.items.range(first..).map(|it| it.0).take_while(is_in).collect()
            }
            Self::Live(listing) => {
                listing.nodes.range(first..).map(|it| it.0).take_while(is_in).collect()
            }
        };
        paths.into_iter().filter(|path| self.has_file(path)).collect()
    }

    pub fn files_in(self, folder: &InnerPath) -> impl Iterator<Item = &'a InnerPath> {
        self.files_under(folder).into_iter().filter(|path| path.parent() == *folder)
    }

    pub fn has(self, path: &InnerPath) -> bool {
        match self {
            Self::Stored(files) => files.manifest.items.contains_key(path),
            Self::Live(listing) => listing.nodes.contains_key(path),
        }
    }

    pub fn has_file(self, path: &InnerPath) -> bool {
        match self {
            Self::Stored(files) => files.record(path).is_some(),
            Self::Live(listing) => matches!(listing.nodes.get(path), Some(Node::File(_))),
        }
    }

    pub fn read(self, path: &InnerPath) -> Result<Option<Vec<u8>>> {
        let listing = match self {
            Self::Stored(files) => return files.bytes(path),
            Self::Live(listing) => listing,
        };
        let Some(Node::File(place)) = listing.nodes.get(path) else { return Ok(None) };
        let bytes = read_start(place, MAX_READ_LEN + 1)?;
        if bytes.len() as u64 > MAX_READ_LEN {
            return Err(
                self.damaged(path, &format!("it is over the limit of {MAX_READ_LEN} bytes"))
            );
        }
        Ok(Some(bytes))
    }

    pub fn damaged(self, path: &InnerPath, cause: &str) -> InteropError {
        match self {
            Self::Stored(_) => InteropError::damaged(
                path.to_string().as_ref(),
                None,
                format!("in the checkpoint, {cause}"),
            ),
            Self::Live(listing) => {
                InteropError::damaged(&listing.root.join(path.to_string()), None, cause)
            }
        }
    }

    /// By their folders.
    pub fn worlds(self) -> BTreeMap<InnerPath, Game> {
        let world = |path: &InnerPath| match path.name() {
            minecraft::LEVEL_FILE => Some((path.parent(), Game::Minecraft)),
            SETTINGS_FILE => Some((path.parent(), Game::Luanti)),
            _ => None,
        };
        self.files_under(&InnerPath::default()).into_iter().filter_map(world).collect()
    }
}
