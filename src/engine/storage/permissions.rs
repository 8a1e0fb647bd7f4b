//! Who may use the files and folders that we make, on Unix.
//!
//! The invariant: what joins a database is like the files that it has, in mode and in owner, and
//! nobody can read a copy who cannot read its source. Both are looked up whenever something is made,
//! so a `chmod` counts at once.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use super::disk::Models;

const PRIVATE: u32 = 0o700;
/// With the bit by which a folder passes its group on.
const ALL_BITS: u32 = 0o2777;

/// Who can read something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Audience {
    Owner,
    Group(u32),
    Everyone,
}

impl Audience {
    fn of(entry: &Metadata) -> Self {
        let needed = if entry.is_dir() { 0o1 } else { 0o4 };
        match entry.mode() {
            mode if mode & needed != 0 => Self::Everyone,
            mode if mode >> 3 & needed != 0 => Self::Group(entry.gid()),
            _ => Self::Owner,
        }
    }

    /// Those who are in both.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Everyone, narrower) | (narrower, Self::Everyone) => narrower,
            _ if self == other => self,
            _ => Self::Owner,
        }
    }

    fn bits(self) -> u32 {
        match self {
            Self::Owner => PRIVATE,
            Self::Group(_) => 0o2770,
            Self::Everyone => ALL_BITS,
        }
    }
}

/// A database as it lies on the disk.
struct Found {
    /// Its folder or its single file.
    top: Metadata,
    /// The single file, or the least open of the heads. A new folder has none.
    head: Option<Metadata>,
}

impl Found {
    fn at(path: Option<&Path>) -> io::Result<Option<Self>> {
        let Some(path) = path.filter(|path| path.exists()) else { return Ok(None) };
        let top = fs::metadata(path)?;
        if !top.is_dir() {
            return Ok(Some(Self { head: Some(top.clone()), top }));
        }
        let paths = fs::read_dir(path)?.flatten().map(|entry| entry.path());
        let heads = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rgn"));
        // The writer may delete one meanwhile.
        let heads = heads.filter_map(|path| fs::metadata(path).ok());
        Ok(Some(Self { top, head: heads.min_by_key(|head| (head.mode() & 0o77).count_ones()) }))
    }

    fn audience(&self) -> Audience {
        self.head.iter().map(Audience::of).fold(Audience::of(&self.top), Audience::and)
    }
}

/// What one new file or folder is to be like.
struct Wanted {
    /// Its mode and owner. Without it, those are the process's defaults.
    like: Option<Metadata>,
    /// Who may read it at most, and the bits that it may have.
    audience: Audience,
    bits: u32,
}

impl Wanted {
    fn new(models: &Models, is_folder: bool) -> io::Result<Self> {
        let mut wanted = Self { like: None, audience: Audience::Everyone, bits: ALL_BITS };
        if let Some(source) = Found::at(models.source.as_deref())? {
            wanted.audience = source.audience();
            wanted.bits = wanted.audience.bits() & (source.top.mode() | 0o2755);
        }
        if models.is_private {
            (wanted.audience, wanted.bits) = (Audience::Owner, PRIVATE);
        }
        if let Some(own) = Found::at(models.own.as_deref())? {
            if Audience::of(&own.top) == Audience::Owner {
                wanted.bits &= PRIVATE;
            }
            wanted.like = own.head.map(|head| if is_folder { own.top } else { head });
        }
        Ok(wanted)
    }

    /// It starts out private if it is yet to be given to its owner.
    fn first_bits(&self) -> u32 {
        self.bits & if self.like.is_some() { PRIVATE } else { 0o777 }
    }

    fn apply(&self, file: &File) -> io::Result<()> {
        let now = file.metadata()?;
        let readers = if let Audience::Group(group) = self.audience { Some(group) } else { None };
        let group = self.like.as_ref().map(Metadata::gid).or(readers).unwrap_or(now.gid());
        // Only root can give a file away, and only a member can give it to a group.
        if let Some(like) = self.like.as_ref().filter(|like| like.uid() != now.uid()) {
            let _ = fchown(file, Some(like.uid()), None);
        }
        let is_in_group = group == now.gid() || fchown(file, None, Some(group)).is_ok();
        let owners = if now.is_dir() { 0o700 } else { 0o600 };
        let mut mode = (self.like.as_ref().unwrap_or(&now).mode() | owners) & self.bits;
        if !is_in_group || readers.is_some_and(|readers| readers != group) {
            // Another group gets no more than anyone does.
            mode &= !0o070 | (mode & 0o7) << 3;
        }
        if mode == now.mode() & ALL_BITS {
            return Ok(());
        }
        file.set_permissions(Permissions::from_mode(mode))
    }

    fn apply_to_folder(&self, path: &Path, flags: i32) -> io::Result<()> {
        self.apply(
            &OpenOptions::new().read(true).custom_flags(libc::O_DIRECTORY | flags).open(path)?,
        )
    }
}

/// FAT and some shares have no modes, and that must not keep anyone from saving.
fn where_possible(applied: io::Result<()>, path: &Path) {
    if let Err(error) = applied {
        log::warn!("{}: cannot set its permissions: {error}", path.display());
    }
}

pub(super) fn create_file(models: &Models, path: &Path) -> io::Result<File> {
    let (wanted, mut options) = (Wanted::new(models, false)?, OpenOptions::new());
    options.read(true).write(true).create_new(true).mode(wanted.first_bits() & 0o666);
    options.open(path).inspect(|file| where_possible(wanted.apply(file), path))
}

pub(super) fn create_folder(models: &Models, path: &Path) -> io::Result<()> {
    let wanted = Wanted::new(models, true)?;
    DirBuilder::new().mode(wanted.first_bits()).create(path)?;
    // A link that has taken its place meanwhile must not get what it was to get.
    where_possible(wanted.apply_to_folder(path, libc::O_NOFOLLOW), path);
    Ok(())
}

/// Closes a folder that was there before to all who cannot read the source.
pub(super) fn restrict_folder(models: &Models, path: &Path) -> io::Result<()> {
    let audience = Wanted::new(models, true)?.audience;
    let now = Audience::of(&fs::metadata(path)?);
    if now.and(audience) != now {
        let wanted = Wanted { like: None, audience, bits: audience.bits() };
        where_possible(wanted.apply_to_folder(path, 0), path);
    }
    Ok(())
}
