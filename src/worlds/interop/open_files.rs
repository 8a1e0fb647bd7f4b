//! Sees a running server by the files that it has open. Luanti and Minecraft before 1.16 take no
//! lock on their worlds, so that is the only sign of them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{InteropError, Result};

/// A child that is being started has copies of its parent's descriptors for a moment.
const SECOND_LOOK_AFTER: Duration = Duration::from_millis(300);

/// What the owner has said of the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Server {
    #[default]
    MayRun,
    SaidToBeStopped,
}

impl Server {
    pub fn stopped_if(is_stopped: bool) -> Self {
        if is_stopped { Self::SaidToBeStopped } else { Self::MayRun }
    }

    /// Fails unless the owner has confirmed what we cannot see.
    pub fn must_be_confirmed(self, path: &Path, why: &str) -> Result<()> {
        let cause = format!("{why}; stop the server, and confirm that (--server-stopped)");
        match self {
            Self::MayRun => Err(InteropError::Unconfirmed { path: path.into(), cause }),
            Self::SaidToBeStopped => Ok(()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    /// The system says that no process has any of the files open.
    Closed,
    /// None was seen to, but there may be one that we cannot see.
    Unsure,
}

/// Fails if any of `files` stays open elsewhere. Those that do not exist count as closed.
pub(super) fn refuse_if_open(files: &[PathBuf]) -> Result<Sight> {
    let (open, sight) = look(files.iter().filter(|file| file.is_file()));
    if !open.is_empty() {
        std::thread::sleep(SECOND_LOOK_AFTER);
        if let Some(&file) = look(open.into_iter()).0.first() {
            return Err(InteropError::ServerRunning { path: file.clone() });
        }
    }
    Ok(sight)
}

/// `None` if that cannot be seen from here.
pub(super) fn is_any_open(files: &[PathBuf]) -> Option<bool> {
    match look(files.iter().filter(|file| file.is_file())) {
        (open, Sight::Unsure) if open.is_empty() => None,
        (open, _) => Some(!open.is_empty()),
    }
}

/// The files that are open, and how sure we are of the rest.
fn look<'a>(files: impl Iterator<Item = &'a PathBuf>) -> (Vec<&'a PathBuf>, Sight) {
    let (mut open, mut unsure) = (Vec::new(), Vec::new());
    for file in files {
        match is_open(file) {
            Some(true) => open.push(file),
            Some(false) => {}
            None => unsure.push(file),
        }
    }
    if unsure.is_empty() {
        return (open, Sight::Closed);
    }
    #[cfg(target_os = "linux")]
    open.extend(open_in_visible_processes(&unsure));
    (open, Sight::Unsure)
}

#[cfg(target_os = "linux")]
fn is_open(file: &Path) -> Option<bool> {
    crate::engine::is_open_elsewhere(std::fs::File::open(file).ok()?)
}

#[cfg(windows)]
fn is_open(file: &Path) -> Option<bool> {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARING_VIOLATION: i32 = 32;
    match std::fs::File::options().read(true).share_mode(0).open(file) {
        Ok(_) => Some(false),
        Err(error) => (error.raw_os_error() == Some(SHARING_VIOLATION)).then_some(true),
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
fn is_open(_: &Path) -> Option<bool> {
    None
}

/// Goes by the files' identities, since in a container they have other paths.
#[cfg(target_os = "linux")]
fn open_in_visible_processes<'a>(files: &[&'a PathBuf]) -> Vec<&'a PathBuf> {
    use std::collections::{HashMap, HashSet};
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    // Processes end and close files while they are listed, so errors say nothing.
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let name = |path: PathBuf| path.file_name().map(ToOwned::to_owned);
    let by_identity: HashMap<_, _> =
        files.iter().filter_map(|&file| Some((identity(file)?, file))).collect();
    let names: HashSet<_> = files.iter().filter_map(|it| name(it.canonicalize().ok()?)).collect();
    listed(Path::new("/proc"))
        .filter(|process| process.file_name().to_string_lossy().parse::<u32>().is_ok())
        .flat_map(|process| listed(&process.path().join("fd")))
        // By name first, since looking at a stranger's file on a dead network drive would hang.
        .filter(|open| {
            open.path().read_link().ok().and_then(name).is_some_and(|it| names.contains(&it))
        })
        .filter_map(|open| by_identity.get(&identity(&open.path())?).copied())
        .collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn without_a_lease_an_open_file_is_seen_under_another_path() {
        let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let [ours, theirs, other] = folders.each_ref().map(|it| it.path().join("map.sqlite"));
        [&ours, &other].into_iter().for_each(|path| std::fs::write(path, "").unwrap());
        std::fs::hard_link(&ours, &theirs).unwrap();
        let _server = std::fs::File::open(theirs).unwrap();
        assert_eq!(open_in_visible_processes(&[&ours, &other]), [&ours]);
    }
}
