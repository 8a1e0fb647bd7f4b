//! Objects as the region files that the rest of the engine reads.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use super::cache::PlainFile;
use super::host::{Host, Source, parts_of};
use super::index::Indexed;
use super::store::{Action, Fault, Request};
use super::world::World;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::bucket::manifest::{Heading, Manifest};
use crate::engine::format::bucket::page::Extent;
use crate::engine::format::bucket::{BLOCK_LEN, Object, Piece};
use crate::engine::format::header::{HEADER_LEN, Role};
use crate::engine::format::{FileId, LayerId, checksum};
use crate::engine::storage::{Access, Disk, DiskFile, File, Lock, LockMode, PathKind, Storage};

/// A file that can only be read.
trait Contents: Send + Sync + 'static {
    fn len(&self) -> u64;
    /// Fewer bytes only if the file ends first.
    fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>>;
}

struct ReadOnly<T>(T);

fn read_only<T>() -> io::Result<T> {
    Err(io::ErrorKind::ReadOnlyFilesystem.into())
}

impl<T: Contents> DiskFile for ReadOnly<T> {
    fn len(&self) -> io::Result<u64> {
        Ok(self.0.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.len().saturating_sub(offset).min(buffer.len() as u64);
        let bytes = self.0.read(offset, len).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        read_only()
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        read_only()
    }

    fn sync(&self) -> io::Result<()> {
        read_only()
    }
}

/// The records of one leaf. A read of one fetches exactly that, and finds zeros after it.
struct Records {
    source: Source,
    pieces: Vec<Piece>,
    /// In order of offset.
    extents: Vec<Extent>,
    dictionary: Option<Extent>,
    has_read: AtomicBool,
    len: u64,
    /// Where the leaf is from.
    world: Weak<World>,
    layer: LayerId,
    found: Indexed,
}

impl Contents for Records {
    fn len(&self) -> u64 {
        self.len
    }

    fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let index = self.extents.binary_search_by_key(&offset, |extent| extent.record.offset);
        let Ok(index) = index else { return Ok(Vec::new()) };
        let parts = |extent: Extent| parts_of(&self.pieces, extent.bytes());
        let along = self.dictionary.filter(|_| !self.has_read.load(Relaxed));
        let extent = self.extents[index];
        let fetch = || self.source.read(&parts(extent), &along.map_or(Vec::new(), parts));
        let mut bytes = match self.world.upgrade() {
            Some(world) => world.record_on((self.layer, self.found.leaf()), extent, &fetch)?,
            None => fetch()?,
        };
        self.has_read.store(true, Relaxed);
        bytes.resize(len as usize, 0);
        Ok(bytes)
    }
}

pub(super) fn records_of(world: &World, layer: LayerId, found: &Indexed) -> File {
    let (source, leaf) = (&world.source, found.leaf());
    let mut extents: Vec<Extent> = leaf.extents().collect();
    extents.sort_unstable_by_key(|extent| extent.record.offset);
    let host = &source.host;
    let path = leaf.pieces.first().map_or(host.link.path(""), |it| host.path_of(&it.object));
    let records = Records {
        len: extents.iter().map(|extent| extent.bytes().end).max().unwrap_or(0),
        source: source.clone(),
        pieces: leaf.pieces.clone(),
        extents,
        dictionary: leaf.dictionary,
        has_read: AtomicBool::new(false),
        world: world.this.clone(),
        layer,
        found: found.clone(),
    };
    File::remote(&path, Box::new(ReadOnly(records)))
}

/// The files of a backup, as the folder that they would make.
#[derive(Clone)]
pub(super) struct BackedFolder {
    source: Source,
    listed_in: Object,
    manifest: Arc<OnceLock<Manifest>>,
}

struct Backed {
    folder: BackedFolder,
    heading: Heading,
    is_fetched: AtomicBool,
}

impl Contents for Backed {
    fn len(&self) -> u64 {
        self.heading.commit.end
    }

    fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let (source, end) = (&self.folder.source, offset.saturating_add(len));
        let mut bytes = Vec::new();
        if offset < HEADER_LEN {
            bytes = self.heading.header()[offset as usize..end.min(HEADER_LEN) as usize].to_vec();
        }
        if end > HEADER_LEN {
            let file = self.folder.manifest()?.file(self.heading.identity.file);
            let pieces = file.map_or(&[][..], |file| &file.pieces);
            let host = &source.host;
            if host.is_bulk() && self.len() <= host.room() && !self.is_fetched.swap(true, Relaxed) {
                source.fetch(&parts_of(pieces, HEADER_LEN..self.len()))?;
            }
            bytes.extend(source.read(&parts_of(pieces, offset.max(HEADER_LEN)..end), &[])?);
        }
        Ok(bytes)
    }
}

impl BackedFolder {
    pub(super) fn new(source: &Source, listed_in: Object) -> Self {
        Self { source: source.clone(), listed_in, manifest: Arc::default() }
    }

    pub(super) fn manifest(&self) -> Result<&Manifest> {
        if let Some(manifest) = self.manifest.get() {
            return Ok(manifest);
        }
        let manifest = Manifest::parse(&self.source.unwrap(self.listed_in)?)
            .map_err(|flaw| self.source.damaged(&self.listed_in, flaw))?;
        Ok(self.manifest.get_or_init(|| manifest))
    }

    pub(super) fn storage(&self) -> Storage {
        Storage::remote(Arc::new(self.clone()))
    }

    /// This makes no request.
    pub(super) fn file(&self, heading: Heading) -> Box<dyn DiskFile> {
        Box::new(ReadOnly(Backed { folder: self.clone(), heading, is_fetched: false.into() }))
    }
}

impl Disk for BackedFolder {
    /// Every region file's name ends with its id.
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        if access != Access::Read {
            return read_only();
        }
        let id = path.to_str().and_then(|path| path.strip_suffix(".rgn")?.rsplit('-').next());
        let id = id.and_then(|id| u64::from_str_radix(id, 16).ok());
        let manifest = self.manifest().map_err(io::Error::other)?;
        let file = id.and_then(|id| manifest.file(FileId(id))).ok_or(io::ErrorKind::NotFound)?;
        Ok(self.file(file.heading))
    }

    fn kind(&self, _: &Path) -> io::Result<PathKind> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }

    /// Only heads are ever looked for, by the checkpoints of format 1.
    fn list(&self, _: &Path) -> io::Result<Vec<String>> {
        let files = self.manifest().map_err(io::Error::other)?.0.iter();
        let heads = files.filter(|file| file.heading.identity.role == Role::Head);
        Ok(heads.map(|head| format!("head-00000000-{:016x}.rgn", head.id().0)).collect())
    }

    fn create_folder(&self, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        read_only()
    }

    fn try_lock(&self, _: &Path, _: LockMode) -> io::Result<Option<Lock>> {
        read_only()
    }

    fn random(&self) -> u64 {
        self.source.host.link.random()
    }
}

struct Plain(Source, Object);

impl Contents for Plain {
    fn len(&self) -> u64 {
        self.1.len
    }

    fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        self.0.read(&[(self.1, offset..offset + len)], &[])
    }
}

/// The single region file called `name`.
pub(crate) fn open_plain(host: &Host, name: &str) -> Result<File> {
    let (link, path) = (&host.link, host.link.path(name));
    let reply = match link.send(Request::new(name, Action::GetRange(0..BLOCK_LEN))) {
        Err(Fault::WrongRange) => link.send(Request::new(name, Action::Get(0))),
        answer => answer,
    };
    let reply = reply.map_err(|fault| match fault {
        Fault::Missing => Error::at(ErrorKind::NotFound, &path, "there is no database here"),
        fault => link.failure(name, fault),
    })?;
    let len = reply.whole_len.min(crate::limits::MAX_FILE_LEN);
    if (reply.bytes.len() as u64) < len.min(BLOCK_LEN) {
        return Err(link.failure(name, Fault::WrongRange));
    }
    // The header names the file and its commit, so its blocks can be told from any other's.
    let id = checksum::hash(&reply.bytes[..len.min(BLOCK_LEN) as usize]);
    let object = Object { epoch: 0, id, len };
    let host = host.for_plain(PlainFile { name: name.into(), version: reply.version });
    let whole_blocks = reply.bytes.len() as u64 / BLOCK_LEN * BLOCK_LEN;
    let known = if reply.bytes.len() as u64 >= len { len } else { whole_blocks };
    host.blocks.keep(object, &reply.bytes[..known as usize]);
    Ok(File::remote(&path, Box::new(ReadOnly(Plain(Source::new(&host, None), object)))))
}
