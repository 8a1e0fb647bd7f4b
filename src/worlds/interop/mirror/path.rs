//! The path of a file within a mirrored folder, in a form that every system can store.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::interop::destination::is_plain_name;
use crate::interop::error::{InteropError, Result};

/// Names joined by slashes; empty for the folder itself. On Unix a name need not be UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct InnerPath(Vec<u8>);

impl InnerPath {
    /// `None` if `relative` is not a path that stays inside its folder.
    pub fn of(relative: &Path) -> Option<Self> {
        relative.components().try_fold(Self::default(), |path, part| match part {
            Component::Normal(name) => Some(path.join(name)),
            Component::CurDir => Some(path),
            _ => None,
        })
    }

    pub fn join(&self, name: impl AsRef<OsStr>) -> Self {
        let slash: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self([&self.0, slash, name.as_ref().as_encoded_bytes()].concat())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0)].to_vec())
    }

    /// Itself and the folders above it, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |path| Some(path.parent()))
            .take_while(|path| !path.is_root())
    }

    /// The last name, or nothing if that is not UTF-8.
    pub fn name(&self) -> &str {
        self.names().last().and_then(|name| str::from_utf8(name).ok()).unwrap_or("")
    }

    /// Whether it is `folder` or lies in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(&folder.0[..]);
        folder.is_root() || matches!(rest, Some([] | [b'/', ..]))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    /// A relative path of this system. A database may come from anywhere, so this fails for any
    /// name that would lead elsewhere than into its folder.
    pub fn relative(&self) -> Result<PathBuf> {
        let parts: Option<PathBuf> = self.names().map(plain_name).collect();
        parts.ok_or_else(|| InteropError::Unsupported {
            path: self.to_string().into(),
            what: "this stored name".into(),
            advice: "it does not name a file inside the folder on this system".into(),
        })
    }

    pub fn under(&self, root: &Path) -> Result<PathBuf> {
        Ok(if self.is_root() { root.to_owned() } else { root.join(self.relative()?) })
    }

    fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|_| !self.is_root())
    }
}

fn plain_name(name: &[u8]) -> Option<&OsStr> {
    #[cfg(unix)]
    let name = <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
    #[cfg(not(unix))]
    let name = OsStr::new(str::from_utf8(name).ok()?);
    let is_plain = match cfg!(unix) {
        true => !matches!(name.as_encoded_bytes(), b"" | b"." | b".."),
        false => name.to_str().is_some_and(is_plain_name),
    };
    is_plain.then_some(name)
}

impl fmt::Display for InnerPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}
