//! The folder that keeps what an export has replaced, beside the destination.
//!
//! It has the destination's layout, and two files of ours. One says which paths the export took
//! over. The other comes once all of those have arrived: until then, the rest of the earlier state
//! is still in the destination. A third lists the folders set aside with it, behind links.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::access::Access;
use super::error::{InteropError, Result};
use super::files::{read_start, remove_file, sync_file, sync_folder};

/// What all our own files in a world's folder start with.
pub(super) const OUR_PREFIX: &str = ".regionstore-";
/// Marks such a folder.
pub(super) const NOTE: &str = ".regionstore-set-aside";
const WHOLE: &str = ".regionstore-whole";
const OTHERS: &str = ".regionstore-others";
/// What comes before the number in its name: after the destination's, or alone inside that.
const BESIDE: &str = ".before-export-";
const INSIDE: &str = ".regionstore-before-export-";
const MAX_NOTE_LEN: u64 = 256 << 20;

/// The part of a folder that an export takes over, by paths within it.
pub(super) enum Scope {
    Files(BTreeSet<PathBuf>),
    AllBut(BTreeSet<PathBuf>),
}

impl Scope {
    /// The kind and then the paths, each ended by a zero byte.
    fn encode(&self) -> Vec<u8> {
        let (mut bytes, paths) = match self {
            Self::Files(paths) => (b"files\0".to_vec(), paths),
            Self::AllBut(paths) => (b"all but\0".to_vec(), paths),
        };
        for path in paths {
            bytes.extend(path.as_os_str().as_encoded_bytes().iter().chain(&[0]));
        }
        bytes
    }

    /// The paths are only ever compared with those in the folder, so none can lead out of it.
    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut fields = bytes.strip_suffix(&[0])?.split(|&byte| byte == 0);
        let kind = fields.next()?;
        let paths = fields.map(|field| name_of(field).map(PathBuf::from)).collect::<Option<_>>()?;
        match kind {
            b"files" => Some(Self::Files(paths)),
            b"all but" => Some(Self::AllBut(paths)),
            _ => None,
        }
    }
}

fn name_of(bytes: &[u8]) -> Option<&OsStr> {
    #[cfg(unix)]
    return Some(std::os::unix::ffi::OsStrExt::from_bytes(bytes));
    #[cfg(not(unix))]
    return str::from_utf8(bytes).ok().map(OsStr::new);
}

pub(super) struct SetAside {
    pub path: PathBuf,
}

impl SetAside {
    /// Makes one for `folder`, and no more open than that. It goes inside the folder if files
    /// cannot be moved to its side, as from a container's volume.
    pub fn create(folder: &Path, scope: &Scope) -> Result<Self> {
        let real = folder.canonicalize().map_err(InteropError::io(folder))?;
        let beside = real.parent().zip(real.file_name()).filter(|it| can_move(&real, it.0));
        let path = match beside {
            Some((parent, name)) => {
                create_numbered(parent, OsString::from_iter([name, OsStr::new(BESIDE)]))?
            }
            None => create_numbered(&real, INSIDE.into())?,
        };
        let (this, note) = (Self { path: path.clone() }, path.join(NOTE));
        let written = fs::write(&note, scope.encode()).map_err(InteropError::io(&note));
        let made = written.and_then(|()| {
            sync_file(&note)?;
            Access::of(&real).map_or(Ok(()), |access| access.owner.give(&note, folder))?;
            Access::copy(&real, &path)?;
            path.ancestors().take(2).try_for_each(sync_folder)
        });
        match made {
            Ok(()) => Ok(this),
            Err(error) => this.remove().and(Err(error)),
        }
    }

    /// Also gives the folder that it was made for, and the part of that which its files replace.
    pub fn open(path: &Path) -> Result<(Self, PathBuf, Scope)> {
        let path = path.canonicalize().map_err(InteropError::io(path))?;
        let not_ours = || {
            InteropError::unknown_format(
                &path,
                "a folder as an export has set it aside and named it",
            )
        };
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let stem = &name[..name.iter().rposition(|it| !it.is_ascii_digit()).map_or(0, |at| at + 1)];
        let folder = match stem.strip_suffix(BESIDE.as_bytes()).and_then(name_of) {
            Some(name) if !name.is_empty() => path.with_file_name(name),
            _ if stem == INSIDE.as_bytes() => path.with_file_name(""),
            _ => return Err(not_ours()),
        };
        let note = Some(path.join(NOTE)).filter(|note| note.exists()).ok_or_else(not_ours)?;
        let scope = Scope::decode(&read_start(&note, MAX_NOTE_LEN)?).ok_or_else(not_ours)?;
        let scope = if path.join(WHOLE).exists() { scope } else { Scope::Files(BTreeSet::new()) };
        Ok((Self { path }, folder, scope))
    }

    /// The folders that were set aside together with it.
    pub fn others(&self) -> Result<Vec<PathBuf>> {
        let list = self.path.join(OTHERS);
        let list = if list.exists() { read_start(&list, MAX_NOTE_LEN)? } else { Vec::new() };
        let paths = list.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        Ok(paths.filter_map(name_of).map(PathBuf::from).collect())
    }

    pub fn mark_whole(&self) -> Result<()> {
        let mark = self.path.join(WHOLE);
        fs::write(&mark, "").map_err(InteropError::io(&mark))?;
        sync_folder(&self.path)
    }

    /// Before its files start to leave.
    pub fn mark_partial(&self) -> Result<()> {
        let mark = self.path.join(WHOLE);
        if mark.exists() {
            remove_file(&mark).and_then(|()| sync_folder(&self.path))
        } else {
            Ok(())
        }
    }

    /// Removes it, unless it has anything but empty folders and our own files.
    pub fn remove(self) -> Result<()> {
        fn is_empty(folder: &Path) -> bool {
            let is_nothing = |entry: fs::DirEntry| match entry.file_type() {
                Ok(kind) if kind.is_dir() => is_empty(&entry.path()),
                _ => [NOTE, WHOLE, OTHERS, "session.lock"]
                    .iter()
                    .any(|ours| entry.file_name() == *ours),
            };
            fs::read_dir(folder).is_ok_and(|mut all| all.all(|entry| entry.is_ok_and(is_nothing)))
        }
        match is_empty(&self.path) {
            true => fs::remove_dir_all(&self.path).map_err(InteropError::io(&self.path)),
            false => Ok(()),
        }
    }
}

/// The folders that one export sets aside. The first lists the others, so that it undoes them all.
#[derive(Default)]
pub(super) struct Chain {
    pub first: Option<PathBuf>,
}

impl Chain {
    pub fn add(&mut self, folder: PathBuf) -> Result<()> {
        let Some(first) = &self.first else {
            self.first = Some(folder);
            return Ok(());
        };
        let (list, entry) = (first.join(OTHERS), folder.as_os_str().as_encoded_bytes());
        let file = fs::File::options().append(true).create(true).open(&list);
        file.and_then(|mut file| file.write_all(&[entry, &[0]].concat()))
            .map_err(InteropError::io(&list))?;
        sync_file(&list).and_then(|()| sync_folder(first))
    }
}

/// Only trying tells: two mounts of one disk look alike, and no file moves between them.
fn can_move(from: &Path, to: &Path) -> bool {
    let probe = tempfile::Builder::new().prefix(OUR_PREFIX).tempfile_in(from);
    let target = tempfile::Builder::new().prefix(OUR_PREFIX).tempdir_in(to);
    match (probe, target) {
        (Ok(probe), Ok(target)) => {
            probe.into_temp_path().persist(target.path().join("probe")).is_ok()
        }
        _ => false,
    }
}

fn create_numbered(parent: &Path, stem: OsString) -> Result<PathBuf> {
    let mut number = 0u64;
    loop {
        number += 1;
        let path = parent.join(OsString::from_iter([stem.clone(), number.to_string().into()]));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map_err(InteropError::io(&path)).map(|()| path),
        }
    }
}
