//! A copy of the database: in a folder, or in a bucket.

use std::path::{Path, PathBuf};

use regionstore::{Backup, Bucket, Database};

use super::Job;
use crate::failure::{Result, Status};
use crate::open::Opener;
use crate::password::{self, Choice};
use crate::url::as_url;

pub struct Copy {
    /// Its URL, or its absolute path.
    pub name: String,
    /// Where it is, if it is on this machine.
    pub folder: Option<PathBuf>,
}

/// A copy that can be read and written. Nothing of it is cached, so what is read is what it has.
pub enum Reached<'a> {
    Folder(&'a Path),
    Bucket { bucket: Bucket, is_encrypted: bool },
}

impl Copy {
    pub fn named(typed: &str, start: &Path) -> Self {
        if as_url(typed.as_ref()).is_none() {
            let folder = super::resolve(start, typed);
            return Self { name: folder.to_string_lossy().into(), folder: Some(folder) };
        }
        let local = url::Url::parse(typed).ok().filter(|url| url.scheme() == "file");
        Self { name: typed.into(), folder: local.and_then(|url| url.to_file_path().ok()) }
    }

    pub fn is_url(&self) -> bool {
        as_url(self.name.as_ref()).is_some()
    }

    pub fn is_vacant(&self) -> bool {
        self.folder.as_deref().is_some_and(super::is_vacant)
    }

    pub fn reach(&self, job: &Job, open: &Opener) -> Result<Reached<'_>> {
        if !self.is_url() {
            return Ok(Reached::Folder(self.name.as_ref()));
        }
        let choice = match (job.password_file(), job.settings.encrypt) {
            (Some(file), _) => Choice::Password(password::read_file(&file)?),
            (None, Some(false)) => Choice::Refused,
            (None, _) => open.network.passwords.given()?,
        };
        let is_encrypted = matches!(choice, Choice::Password(_));
        if job.settings.encrypt == Some(true) && !is_encrypted {
            return Err(Status::Error.because(format!("there is no password. {PASSWORD_WAYS}")));
        }
        let network = open.network.uncached(job.settings.machine_credentials);
        Ok(Reached::Bucket { bucket: network.bucket_with(&self.name, &choice)?, is_encrypted })
    }
}

pub const PASSWORD_WAYS: &str = "The job's password comes from its password_file or from \
                                 REGIONSTORE_PASSWORD; encrypt = false goes without";

impl Reached<'_> {
    pub fn as_target(&self) -> Backup {
        match self {
            Self::Folder(folder) => Backup::from(*folder),
            Self::Bucket { bucket, .. } => Backup::from(bucket),
        }
    }

    pub fn read(&self, open: &Opener) -> regionstore::Result<Database> {
        match self {
            Self::Folder(folder) => open.options.clone().read_only(true).open(*folder),
            Self::Bucket { bucket, .. } => open.options.open(bucket),
        }
    }
}
