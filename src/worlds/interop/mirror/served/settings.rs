//! A world's `world.mt` on disk.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::interop::access::{Access, set_mode};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{read_start, sync_folder};
use crate::interop::luanti::link::{self, Link, POSTGRESQL, SQLITE};
use crate::interop::luanti::world::{MAX_SETTINGS_LEN, SETTINGS_FILE};
use crate::interop::set_aside::OUR_PREFIX;

/// Where a world has its map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// In a database of ours.
    Served(Link),
    /// With another back end, such as `sqlite3`.
    Elsewhere {
        /// Its name.
        back_end: String,
        /// What Luanti's `--migrate postgresql` would write to.
        link: Option<Link>,
    },
}

impl Standing {
    /// The way to a database of ours, in use or not.
    pub fn link(&self) -> Option<&Link> {
        match self {
            Self::Served(link) => Some(link),
            Self::Elsewhere { link, .. } => link.as_ref(),
        }
    }

    /// Whether it is in `map.sqlite`.
    pub fn is_sqlite(&self) -> bool {
        matches!(self, Self::Elsewhere { back_end, .. } if back_end == SQLITE)
    }
}

pub(super) struct Settings {
    pub world: PathBuf,
    pub text: Vec<u8>,
}

impl Settings {
    pub fn read(world: &Path) -> Result<Self> {
        let path = world.join(SETTINGS_FILE);
        if !path.exists() {
            return Err(InteropError::unknown_format(world, "a Luanti world, with a world.mt"));
        }
        let text = read_start(&path, MAX_SETTINGS_LEN)?;
        let cause = match () {
            () if text.len() as u64 == MAX_SETTINGS_LEN => "it is over the limit of 1 MiB",
            () if text.contains(&0) => "it is UTF-16, which Luanti cannot read; save it as UTF-8",
            () => return Ok(Self { world: world.into(), text }),
        };
        Err(InteropError::io(&path)(io::Error::other(cause)))
    }

    pub fn standing(&self) -> Standing {
        match (link::back_end(&self.text), Link::find(&self.text)) {
            (back_end, Some(link)) if back_end == POSTGRESQL => Standing::Served(link),
            (back_end, link) => Standing::Elsewhere { back_end, link },
        }
    }

    /// The settings with that link, unless they would not read back so.
    pub fn with_link(&self, link: &Link, back_end: &str) -> Result<Vec<u8>> {
        let text = link.put_into(&self.text, back_end);
        let is_found = Link::find(&text).is_some_and(|found| found.token == link.token);
        if is_found && link::back_end(&text) == back_end {
            return Ok(text);
        }
        let cause = "no setting can be added to it; close its braces, and end its lines with LF";
        Err(InteropError::io(&self.world.join(SETTINGS_FILE))(io::Error::other(cause)))
    }

    /// Luanti writes the file anew with its own permissions, so only the folder's can keep a password.
    pub fn make_private(&self) -> Result<()> {
        let shut =
            |path: &Path| Access::of(path).map_or(Ok(()), |it| set_mode(path, it.mode & !0o077));
        shut(&self.world).and_then(|()| shut(&self.world.join(SETTINGS_FILE)))
    }

    /// Whole or not at all.
    pub fn replace(&self, text: &[u8]) -> Result<()> {
        let path = self.world.join(SETTINGS_FILE);
        if text == self.text {
            return Ok(());
        }
        let file = tempfile::Builder::new().prefix(OUR_PREFIX).tempfile_in(&self.world);
        let mut file = file.map_err(InteropError::io(&self.world))?;
        Access::copy(&path, file.path())?;
        let written = file.write_all(text).and_then(|()| file.as_file().sync_all());
        written.and_then(|()| Ok(file.persist(&path)?)).map_err(InteropError::io(&path))?;
        sync_folder(&self.world)
    }
}
