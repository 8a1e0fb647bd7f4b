//! Who owns a file and who may read it. What takes another's place gets both from it, so that after
//! work by root the server's own user can still save. Only Unix has these.

use std::path::Path;

use super::error::{InteropError, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Owner {
    pub user: u32,
    pub group: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub owner: Owner,
    pub mode: u32,
}

impl Access {
    /// Of what `path` leads to. `None` if there is nothing, or on other systems.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = Path::new(".").join(path).metadata().ok()?;
        #[cfg(unix)]
        return {
            use std::os::unix::fs::MetadataExt;
            let owner = Owner { user: metadata.uid(), group: metadata.gid() };
            Some(Self { owner, mode: metadata.mode() & kept_bits(metadata.is_dir()) })
        };
        #[cfg(not(unix))]
        return None.filter(|_| metadata.is_dir());
    }

    /// Gives `path` the owner and the permissions of `model`.
    pub fn copy(model: &Path, path: &Path) -> Result<()> {
        let Some(Self { owner, mode }) = Self::of(model) else { return Ok(()) };
        owner.give(path, model)?;
        set_mode(path, mode)
    }
}

impl Owner {
    /// `place` is what the user knows `path` as. A link is not followed.
    pub fn give(self, path: &Path, place: &Path) -> Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, lchown};
            let now = path.symlink_metadata().map_err(InteropError::io(path))?;
            if (now.uid(), now.gid()) != (self.user, self.group)
                && let Err(error) = lchown(path, Some(self.user), Some(self.group))
                // Its owner can write to it in any group, and may not be in the old one.
                && now.uid() != self.user
            {
                let cause =
                    format!("a new file cannot be given its owner ({error}); run as that user");
                return Err(InteropError::io(place)(std::io::Error::new(error.kind(), cause)));
            }
        }
        let _ = (path, place);
        Ok(())
    }
}

/// No file gets a bit that would run it as its owner.
fn kept_bits(is_folder: bool) -> u32 {
    if is_folder { 0o3777 } else { 0o777 }
}

pub(super) fn set_mode(path: &Path, mode: u32) -> Result<()> {
    let mode = mode & kept_bits(path.is_dir());
    if Access::of(path).is_none_or(|now| now.mode == mode) {
        return Ok(());
    }
    #[cfg(unix)]
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
    #[cfg(not(unix))]
    let permissions = path.metadata().map_err(InteropError::io(path))?.permissions();
    std::fs::set_permissions(path, permissions).map_err(InteropError::io(path))
}
