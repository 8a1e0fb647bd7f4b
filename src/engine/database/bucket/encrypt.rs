//! The calls that are about a bucket's password.

use super::{Bucket, GarbageReport};
use crate::engine::error::Result;
use crate::engine::remote::encryption::{self, Password};

impl Bucket {
    /// Whether the world here takes a password; `None` if there is none yet. It needs no password.
    pub fn is_encrypted(&self) -> Result<Option<bool>> {
        if self.file.is_some() { Ok(Some(false)) } else { self.host.is_encrypted() }
    }

    /// Replaces the password, and sends no data again. Whoever has the bucket open goes on.
    ///
    /// The key that the password unlocks stays the same. So whoever has the old password and a
    /// copy of the old root can still read everything, later backups too. To shut them out, back up
    /// to a new URL.
    ///
    /// # Errors
    /// [`InvalidUse`](crate::ErrorKind::InvalidUse) if `new` is empty. After
    /// [`Unavailable`](crate::ErrorKind::Unavailable), either password may be the bucket's.
    pub fn change_password(&self, new: &str) -> Result<()> {
        encryption::change_password(self.world_host()?, &Password::new(new)?)
    }

    /// Encrypts a bucket that is in the clear, with the [password](crate::BucketOptions::password)
    /// that this handle was given. It fetches and sends every object once, and then deletes the
    /// clear ones and empties the cache on disk. Checkpoints and kept commits stay, and overlays go
    /// on once they are opened with the password.
    ///
    /// If it is interrupted, the bucket is whole, and either still clear or encrypted with clear
    /// objects left. Calling it again finishes it.
    ///
    /// # Errors
    /// [`Damaged`](crate::ErrorKind::Damaged) if an object is, and the bucket stays as it was.
    pub fn encrypt(&self) -> Result<GarbageReport> {
        let progress = self.progress.clone().unwrap_or_default();
        Ok(self.report(encryption::encrypt(self.world_host()?, &progress)?))
    }
}
