//! Lists all that a folder holds, and remembers what could not be listed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::own_database::OwnDatabase;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::entries;
use crate::interop::minecraft::session::LOCK_FILE;
use crate::interop::mirror::exclusions::Exclusions;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::store::manifest::Gap;
use crate::interop::notice::Notice;
use crate::interop::set_aside;
use crate::interop::swap::is_ours;

/// Far past any real world, and short of what would exhaust the stack.
const MAX_DEPTH: usize = 64;

#[derive(Clone, PartialEq)]
pub(in crate::worlds::interop::mirror) enum Node {
    Folder,
    /// A link to a folder that is listed under this other path.
    Link(InnerPath),
    /// A file or a link to one, and where it is.
    File(PathBuf),
}

#[derive(Default)]
pub(in crate::worlds::interop::mirror) struct Listing {
    pub root: PathBuf,
    pub real_root: PathBuf,
    pub nodes: BTreeMap<InnerPath, Node>,
    /// What is there and is not listed, and why.
    pub gaps: BTreeMap<InnerPath, Gap>,
    pub folder_modes: BTreeMap<InnerPath, u32>,
    /// The links that lead to something which is not listed otherwise, and where to.
    pub followed_links: BTreeMap<InnerPath, String>,
    pub problems: Vec<InteropError>,
    pub warnings: Vec<Notice>,
}

impl Listing {
    /// Leaves out the `excluded` paths, and the database and its copies, which may lie in the folder.
    pub fn of(root: &Path, excluded: &Exclusions, database: &Path) -> Result<Self> {
        let real_root = root.canonicalize().map_err(InteropError::io(root))?;
        let real = real_root.clone();
        let listing = Self { root: root.into(), real_root, ..Self::default() };
        let database = OwnDatabase::at(database);
        let mut walk = Walk { listing, excluded, database, outside: HashMap::new() };
        walk.folder([root, &real], &InnerPath::default(), 0)?;
        Ok(walk.listing)
    }

    /// What could not be read.
    pub fn hidden(&self) -> impl Iterator<Item = &InnerPath> {
        self.gaps.iter().filter(|(_, gap)| **gap == Gap::Unreadable).map(|(path, _)| path)
    }

    /// Whether `path`, or a folder above it, could not be read.
    pub fn hides(&self, path: &InnerPath) -> bool {
        path.ancestors().any(|it| self.gaps.get(&it) == Some(&Gap::Unreadable))
    }

    /// Whether that holds of `folder` or of anything in it.
    pub fn hides_any_of(&self, folder: &InnerPath) -> bool {
        self.hides(folder) || self.gaps_in(folder).any(|(_, gap)| *gap == Gap::Unreadable)
    }

    pub fn gaps_in(&self, folder: &InnerPath) -> impl Iterator<Item = (&InnerPath, &Gap)> {
        self.gaps.range(folder.join("")..).take_while(|(path, _)| path.is_within(folder))
    }

    /// Whether there is a file called `name` in `folder`.
    pub fn has_file(&self, folder: &InnerPath, name: &str) -> bool {
        matches!(self.nodes.get(&folder.join(name)), Some(Node::File(_)))
    }

    /// Whether there is a folder at `path` with anything in it.
    pub fn has_content(&self, path: &InnerPath) -> bool {
        let first_inside = self.nodes.range(path.join("")..).next();
        first_inside.is_some_and(|(inside, _)| inside.is_within(path))
    }
}

/// Our own unfinished work, and the lock, which must not even be opened beside a server.
pub(in crate::worlds::interop::mirror) fn is_never_listed(path: &InnerPath) -> bool {
    path.name() == LOCK_FILE || is_ours(path.name().as_ref())
}

/// Unix permissions, if this is such a system. Only a folder's include the bits above `0o777`.
pub(in crate::worlds::interop::mirror) fn mode_of(path: &Path) -> Option<u32> {
    #[cfg(unix)]
    return path.metadata().ok().map(|metadata| {
        let kept_bits = if metadata.is_dir() { 0o3777 } else { 0o777 };
        std::os::unix::fs::MetadataExt::mode(&metadata) & kept_bits
    });
    #[cfg(not(unix))]
    return None.filter(|_| path.exists());
}

struct Walk<'a> {
    listing: Listing,
    excluded: &'a Exclusions,
    database: OwnDatabase,
    /// Folders outside the root, or excluded, that links have led to, and where each is listed.
    outside: HashMap<PathBuf, InnerPath>,
}

impl Walk<'_> {
    /// `real` is `path` without links.
    fn folder(&mut self, [path, real]: [&Path; 2], inner: &InnerPath, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            let cause = format!("it lies over the limit of {MAX_DEPTH} folders deep");
            return Err(InteropError::io(path)(io::Error::other(cause)));
        }
        let mut entries = entries(path)?;
        self.listing.folder_modes.extend(mode_of(path).map(|mode| (inner.clone(), mode)));
        entries.sort_by_cached_key(DirEntry::file_name);
        for entry in entries {
            let inner = inner.join(entry.file_name());
            if is_never_listed(&inner) {
                continue;
            } else if self.excluded.iter().any(|exclusion| exclusion.matches(&inner)) {
                self.listing.gaps.insert(inner, Gap::Excluded);
                continue;
            }
            match self.node(&entry, real, &inner, depth) {
                Ok(Some(node)) => _ = self.listing.nodes.insert(inner, node),
                Ok(None) => _ = self.listing.gaps.insert(inner, Gap::Skipped),
                // A server makes and deletes temporary folders all the time.
                Err(_) if is_gone(&entry.path()) => {}
                Err(error) => {
                    self.listing.gaps.insert(inner, Gap::Unreadable);
                    self.listing.problems.push(error);
                }
            }
        }
        Ok(())
    }

    fn node(
        &mut self,
        entry: &DirEntry,
        real_parent: &Path,
        inner: &InnerPath,
        depth: usize,
    ) -> Result<Option<Node>> {
        let path = entry.path();
        if entry.file_name() == "lost+found" {
            return Ok(None);
        }
        let mut kind = entry.file_type().map_err(InteropError::io(&path))?;
        let is_link = kind.is_symlink();
        if is_link {
            kind = match fs::metadata(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(InteropError::dangling_link(&path));
                }
                metadata => metadata.map_err(InteropError::io(&path))?.file_type(),
            };
        }
        // A socket, a pipe or a device has nothing to store.
        if !kind.is_file() && !kind.is_dir() || kind.is_dir() && path.join(set_aside::NOTE).exists()
        {
            return Ok(None);
        }
        let real = match is_link {
            true => path.canonicalize().map_err(InteropError::io(&path))?,
            false => real_parent.join(entry.file_name()),
        };
        if self.database.holds(&real) {
            return Ok(None);
        } else if kind.is_dir() && self.database.has_copy_at(&real) {
            self.warn(&path, "left out, since it is a copy of the database");
            return Ok(None);
        }
        let inside = real.strip_prefix(&self.listing.real_root).ok().and_then(InnerPath::of);
        let listed_as = inside.clone().filter(|it| it == inner || !self.excluded.covers(it));
        if inside.is_none() && self.listing.real_root.starts_with(&real) {
            self.warn(&path, "left out, since it is a link to a folder around the source");
            return Ok(None);
        } else if is_link && listed_as.is_none() {
            let place = if inside.is_some() { "is excluded" } else { "lies outside the source" };
            let target = real.display();
            self.warn(&path, format!("it is a link to {target}, which {place}; a copy is stored"));
            self.listing.followed_links.insert(inner.clone(), target.to_string());
        }
        if kind.is_file() {
            return Ok(Some(Node::File(path)));
        }
        let first = listed_as
            .unwrap_or_else(|| self.outside.entry(real.clone()).or_insert(inner.clone()).clone());
        if first != *inner {
            return Ok(Some(Node::Link(first)));
        }
        self.folder([&path, &real], inner, depth + 1).map(|()| Some(Node::Folder))
    }

    fn warn(&mut self, path: &Path, message: impl ToString) {
        self.listing.warnings.push(Notice::new(path, message));
    }
}

fn is_gone(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}
