//! A local folder as a store. It needs no links, so any file system will do.
//!
//! Nothing that is written is more open than the folder of the objects, whoever writes it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::engine::error::{Error, Result};
use crate::engine::format::bucket::OBJECTS;
use crate::engine::format::checksum;
use crate::engine::remote::store::{
    Action, Answer, Condition, Fault, MAX_UNEXPECTED_LEN, OWN_NAMES, Reply, Request, Store, Version,
};
use crate::engine::storage::{Access, Lock, LockMode, PathKind, Provisional, Storage, parent};

/// A folder has no put that replaces only one version, so a lock on this file makes one.
const LOCK: &str = "regionstore.lock";
/// Windows' codes for a file that someone holds for a moment, as a virus scanner does.
const IN_USE: [i32; 3] = [32, 33, 303];

pub(super) struct Folder {
    storage: Storage,
    path: PathBuf,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        use io::ErrorKind::{ResourceBusy, StaleNetworkFileHandle, TimedOut};
        let may_pass = error.io_error().is_some_and(|error| {
            matches!(error.kind(), ResourceBusy | StaleNetworkFileHandle | TimedOut)
                || cfg!(windows) && error.raw_os_error().is_some_and(|code| IN_USE.contains(&code))
        });
        if may_pass {
            Self::Failed(error.cause().into())
        } else {
            Self::Refused(error.cause().into())
        }
    }
}

impl Store for Folder {
    fn send(&self, requests: Vec<Request>, patience: Duration) -> Vec<Answer> {
        requests.iter().map(|request| self.answer(request, patience)).collect()
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn random(&self) -> u64 {
        self.storage.random()
    }

    fn restrict(&self, like: &Storage) -> Result<()> {
        let objects = self.path.join(OBJECTS);
        make_folder(like, &objects)?;
        let is_ours = |name: &String| name == OBJECTS || name.starts_with(OWN_NAMES);
        if like.list(&self.path)?.iter().all(is_ours) {
            like.restrict_folder(&self.path)?;
        }
        like.restrict_folder(&objects)
    }

    fn for_copies(&self, storage: Storage) -> Storage {
        storage.of_database(&self.path.join(OBJECTS))
    }
}

fn make_folder(storage: &Storage, path: &Path) -> Result<()> {
    if storage.kind(path)?.is_some() {
        return Ok(());
    }
    storage.create_folders(path).and_then(|()| storage.sync_way_to(path))
}

impl Folder {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { storage: Storage::os(false).of_database(&path.join(OBJECTS)).outside(false), path }
    }

    fn answer(&self, request: &Request, patience: Duration) -> Answer {
        let path = self.path.join(&request.name);
        match &request.action {
            Action::Get(_) | Action::GetPastCaches => self.get(request, 0..u64::MAX),
            Action::GetRange(range) => self.get(request, range.clone()),
            Action::Put(bytes, Condition::Always) => self.put(&path, bytes),
            Action::Put(bytes, condition) => {
                let _lock = self.lock(patience)?;
                let holds = match (self.get(request, 0..u64::MAX), condition) {
                    (Ok(there), Condition::IfStill(version)) => there.version == *version,
                    (Ok(_), _) => false,
                    (Err(Fault::Missing), _) => matches!(condition, Condition::IfAbsent),
                    (Err(fault), _) => return Err(fault),
                };
                if holds { self.put(&path, bytes) } else { Err(Fault::Conflict) }
            }
            Action::List => {
                let mut listed = Vec::new();
                self.list(&request.name, &mut listed)?;
                Ok(Reply { listed, ..Reply::default() })
            }
            Action::Delete => Ok(self.storage.remove(&path).map(|()| Reply::default())?),
            Action::ListHidden | Action::DeleteHidden(_) => Err(Fault::Unsupported),
        }
    }

    fn get(&self, request: &Request, range: Range<u64>) -> Answer {
        let path = self.path.join(&request.name);
        let file = match self.storage.open(&path, Access::Read) {
            Err(error) if error.is_missing_file() => return Err(Fault::Missing),
            file => file?,
        };
        let whole_len = file.len()?;
        let len = range.end.min(whole_len).checked_sub(range.start);
        let len = len.filter(|&len| len <= request.reply_len().max(MAX_UNEXPECTED_LEN));
        let bytes = file.read(range.start, len.ok_or(Fault::WrongRange)? as usize)?;
        // A file's time and length can come again, which a condition must not be fooled by.
        let tag = match request.may_change() {
            true => checksum::hash(&bytes).to_string(),
            false => format!("{:?}", path.metadata().and_then(|it| it.modified()).ok()),
        };
        let version = Version { tag: Some(tag), generation: None };
        Ok(Reply { bytes, whole_len, version, ..Reply::default() })
    }

    fn put(&self, path: &Path, bytes: &[u8]) -> Answer {
        let folder = parent(path);
        make_folder(&self.storage, folder)?;
        let draft = if folder == self.path {
            folder.join(format!("{OWN_NAMES}{:016x}", self.random()))
        } else {
            // Named like an object, so that what a kill leaves behind is collected.
            folder.join(format!("{:016x}", self.random()))
        };
        let (draft, file) = Provisional::create(&self.storage, &draft)?;
        file.write_at(0, bytes).and_then(|()| file.sync())?;
        drop(file);
        // A collector may have taken the draft, or on Windows a reader may be in the way.
        let landed = draft.publish(path).and_then(|()| self.storage.sync_folder(folder));
        landed.map(|()| Reply::default()).map_err(|error| Fault::Failed(error.cause().into()))
    }

    fn lock(&self, patience: Duration) -> Result<Lock, Fault> {
        make_folder(&self.storage, &self.path)?;
        let start = Instant::now();
        while start.elapsed() < patience {
            match self.storage.try_lock(&self.path.join(LOCK), LockMode::Exclusive)? {
                Some(lock) => return Ok(lock),
                None => self.pause(Duration::from_millis(2)),
            }
        }
        Err(Fault::Failed(format!("another process keeps {LOCK} locked")))
    }

    /// What vanishes meanwhile is left out.
    fn list(&self, name: &str, listed: &mut Vec<(String, u64)>) -> Result<()> {
        let path = self.path.join(name);
        match self.storage.kind(&path)? {
            // Objects lie two levels down, and a link may lead in a circle.
            Some(PathKind::Folder) if name.matches('/').count() < 2 => {
                let below = self.storage.list(&path)?;
                below.iter().try_for_each(|below| self.list(&format!("{name}/{below}"), listed))?;
            }
            Some(PathKind::File) => {
                listed.extend(self.storage.len(&path)?.map(|it| (name.into(), it)))
            }
            _ => {}
        }
        Ok(())
    }
}
