//! Lists all that a folder holds, and remembers what could not be listed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use crate::interop::error::{InteropError, Result};
use crate::interop::files::entries;
use crate::interop::minecraft::session::LOCK_FILE;
use crate::interop::mirror::exclusions::Exclusions;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::store::manifest::Gap;
use crate::interop::notice::Notice;

/// Far past any real world, and short of what would exhaust the stack.
const MAX_DEPTH: usize = 64;
/// What our own unfinished work is called.
const WORK_PREFIX: &str = ".regionstore-";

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
    pub problems: Vec<InteropError>,
    pub warnings: Vec<Notice>,
}

impl Listing {
    /// Leaves out the `excluded` paths, and the database, which may lie in the folder.
    pub fn of(root: &Path, excluded: &Exclusions, database: &Path) -> Result<Self> {
        let real_root = root.canonicalize().map_err(InteropError::io(root))?;
        let real = real_root.clone();
        let listing = Self { root: root.into(), real_root, ..Self::default() };
        let database = database.canonicalize().ok();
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
        let mut inside = self.gaps.range(folder.join("")..).take_while(|it| it.0.is_within(folder));
        self.hides(folder) || inside.any(|(_, gap)| *gap == Gap::Unreadable)
    }

    /// Whether there is a folder at `path` with anything in it.
    pub fn has_content(&self, path: &InnerPath) -> bool {
        let first_inside = self.nodes.range(path.join("")..).next();
        first_inside.is_some_and(|(inside, _)| inside.is_within(path))
    }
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
    database: Option<PathBuf>,
    /// Folders outside the root that links have led to, and where each is listed.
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
            let (name, inner) = (entry.file_name(), inner.join(entry.file_name()));
            let is_ours = name.as_encoded_bytes().starts_with(WORK_PREFIX.as_bytes());
            if is_ours || name == LOCK_FILE {
                continue;
            } else if self.excluded.covers(&inner) {
                self.listing.gaps.insert(inner, Gap::Excluded);
                continue;
            }
            match self.node(&entry, real, &inner, depth) {
                Ok(Some(node)) => _ = self.listing.nodes.insert(inner, node),
                Ok(None) => _ = self.listing.gaps.insert(inner, Gap::Skipped),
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
        if kind.is_file() {
            return Ok(Some(Node::File(path)));
        } else if !kind.is_dir() {
            self.leave_out(&path, "it is neither a file nor a folder");
            return Ok(None);
        }
        let real = match is_link {
            true => path.canonicalize().map_err(InteropError::io(&path))?,
            false => real_parent.join(entry.file_name()),
        };
        if Some(&real) == self.database.as_ref() {
            return Ok(None);
        }
        let known = match real.strip_prefix(&self.listing.real_root) {
            Ok(inside) => InnerPath::of(inside).filter(|inside| inside != inner),
            Err(_) if self.listing.real_root.starts_with(&real) => {
                self.leave_out(&path, "it is a link to a folder around the source");
                return Ok(None);
            }
            Err(_) => Some(self.outside.entry(real.clone()).or_insert(inner.clone()).clone())
                .filter(|first| first != inner),
        };
        match known {
            Some(target) => Ok(Some(Node::Link(target))),
            None => self.folder([&path, &real], inner, depth + 1).map(|()| Some(Node::Folder)),
        }
    }

    fn leave_out(&mut self, path: &Path, reason: &str) {
        self.listing.warnings.push(Notice::new(path, format!("left out, since {reason}")));
    }
}
