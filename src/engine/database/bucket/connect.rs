//! Reaching a real store.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use zeroize::Zeroizing;

use crate::engine::remote::cache::DiskCache;
use crate::engine::remote::client::{Address, Client, Login};
use crate::engine::remote::encryption::Password;
use crate::engine::remote::link::Link;
use crate::engine::remote::{Host, Keys};
use crate::engine::storage::Storage;
use crate::{Bucket, Error, ErrorKind, Result};

const DEADLINE: Duration = Duration::from_secs(30);
const LONGEST_DEADLINE: Duration = Duration::from_secs(24 * 60 * 60);

/// A URL with settings, for [`Bucket::new`].
///
/// ```
/// use regionstore::{Bucket, BucketOptions};
///
/// let options = BucketOptions::new("s3://worlds/valley")
///     .setting("endpoint", "http://127.0.0.1:9000")
///     .setting("access_key_id", "the-key")
///     .setting("secret_access_key", "its-secret")
///     .disk_cache_bytes(10 << 30);
/// let bucket = Bucket::new(options)?;
/// # Ok::<(), regionstore::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct BucketOptions {
    url: String,
    login: Login,
    secrecy: Secrecy,
    deadline: Duration,
    cache_folder: Option<PathBuf>,
    cache_bytes: u64,
}

#[derive(Clone)]
enum Secrecy {
    Unsaid,
    Unencrypted,
    Password(Zeroizing<String>),
}

impl<Url: AsRef<str> + ?Sized> From<&Url> for BucketOptions {
    fn from(url: &Url) -> Self {
        Self::new(url.as_ref())
    }
}

impl BucketOptions {
    /// The defaults for the world at `url`.
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            login: Login::default(),
            secrecy: Secrecy::Unsaid,
            deadline: DEADLINE,
            cache_folder: None,
            cache_bytes: 1 << 30,
        }
    }

    /// Gives the store's client a setting, such as `endpoint`, `region`, `access_key_id` or
    /// `secret_access_key`, by the name that the crate `object_store` has for it.
    ///
    /// Without any, they come from the variables that start with `AWS_`, `GOOGLE_` or `AZURE_`, and
    /// from the profile in `~/.aws`. With one, neither is read, so that the keys found there are
    /// never used with another store.
    pub fn setting(mut self, name: &str, value: &str) -> Self {
        self.login.settings.push((name.into(), value.into()));
        self
    }

    /// Encrypts a new bucket with this password, and opens one that has it. A bucket that is not
    /// encrypted is then refused, until [`Bucket::encrypt`] has moved it.
    ///
    /// The first call that needs the store derives a key, with 64 MiB of memory and a fraction of a
    /// second. Clones of the [`Bucket`] share it. Nothing can be read without the password.
    pub fn password(self, password: &str) -> Self {
        Self { secrecy: Secrecy::Password(Zeroizing::new(password.into())), ..self }
    }

    /// Goes without a password on purpose. The first copy of a server's folder in a remote store
    /// needs either this or a [`password`](Self::password).
    pub fn unencrypted(self) -> Self {
        Self { secrecy: Secrecy::Unencrypted, ..self }
    }

    /// Without keys, gets some from the cloud that this machine runs in, which may ask its metadata
    /// address. Off by default, and requests without keys then go unsigned.
    pub fn machine_credentials(mut self, asks: bool) -> Self {
        self.login.asks_machine = asks;
        self
    }

    /// How long the store may fail or stay silent before a call gives up. A transfer that keeps
    /// moving takes as long as it needs. The default is 30 s.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline: deadline.min(LONGEST_DEADLINE), ..self }
    }

    /// Where fetched blocks are kept, for this user alone; processes and buckets may share it. The
    /// default is `regionstore` in the user's folder for caches.
    pub fn disk_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_folder: Some(folder.into()), ..self }
    }

    /// The most that the cache takes on disk, 1 GiB by default. Under 2 MiB there is none.
    pub fn disk_cache_bytes(self, cache_bytes: u64) -> Self {
        Self { cache_bytes, ..self }
    }

    fn open_cache(&self) -> Option<DiskCache> {
        let default = || Some(dirs::cache_dir()?.join("regionstore"));
        let folder = std::path::absolute(self.cache_folder.clone().or_else(default)?).ok()?;
        let limit = Some(self.cache_bytes).filter(|&bytes| bytes >= 2 << 20)?;
        DiskCache::new(Storage::os(false), &folder, limit)
    }
}

// The settings' values may be secret, and so may a URL that has not been checked.
impl fmt::Debug for BucketOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.login.settings.iter().map(|(name, _)| name).collect();
        f.debug_struct("BucketOptions")
            .field("settings", &names)
            .field("has_password", &matches!(self.secrecy, Secrecy::Password(_)))
            .field("machine_credentials", &self.login.asks_machine)
            .field("deadline", &self.deadline)
            .field("disk_cache", &self.cache_folder)
            .field("disk_cache_bytes", &self.cache_bytes)
            .finish_non_exhaustive()
    }
}

impl Bucket {
    /// The world at `url`, which starts with `s3://`, `gs://`, `az://`, `http://`, `https://` or
    /// `file://`. One that ends with `.rgn` is a single region file, and can only be read. Keys come
    /// from the environment, unless [`BucketOptions`] stand in for the URL and have some. No request
    /// is made yet.
    ///
    /// # Errors
    /// [`InvalidUse`](crate::ErrorKind::InvalidUse) for any other URL, for one with a login or a query,
    /// for settings that the store's client refuses, and for an empty password.
    pub fn new(url: impl Into<BucketOptions>) -> Result<Self> {
        let options = url.into();
        let address = Address::parse(&options.url)?;
        let keys = match (&options.secrecy, &address.file) {
            (Secrecy::Password(_), Some(name)) => {
                let cause = "a password was given, but a single file is never encrypted";
                return Err(Error::at(ErrorKind::Password, name.as_ref(), cause));
            }
            (Secrecy::Password(text), None) => Password::new(text)?.into(),
            _ => Keys::default(),
        };
        let client = address.connect(&options.login)?;
        let link = Link::new(client, address.folder(), options.deadline);
        let cache = if address.is_local() { None } else { options.open_cache() };
        let guards_servers = !address.is_local() && matches!(options.secrecy, Secrecy::Unsaid);
        Ok(Self { file: address.file, guards_servers, ..Self::on(Host::new(&link, keys, cache)) })
    }

    /// An empty one that lives as long as it and what was opened from it, for tests.
    pub fn in_memory() -> Self {
        let link = Link::new(Arc::new(Client::in_memory()), "memory:", DEADLINE);
        Self::on(Host::new(&link, Keys::default(), None))
    }
}
