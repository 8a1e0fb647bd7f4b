//! What a Minecraft server writes down that a trim has to know: the chunks that it keeps loaded,
//! and whether it counts the time that players spend in a chunk.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::interop::error::{InteropError, Result};
use crate::interop::files::read_start;
use crate::interop::minecraft::layout::codec;
use crate::interop::minecraft::nbt::{self, Compound, Value};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::store::content::FileValues;
use crate::interop::mirror::store::manifest::{Item, Manifest};
use crate::{Position, Values};

const MAX_FILE_LEN: u64 = 32 << 20;
/// Within a dimension's folder: until version 26.1, and from then on.
const TICKET_FILES: [&str; 2] = ["data/chunks.dat", "data/minecraft/chunk_tickets.dat"];
/// Mods' tickets lie in a list for each mod.
const MAX_TICKET_DEPTH: usize = 8;
const FIXED_TIME: &str = "fixed-chunk-inhabited-time";

/// A server's files, by their paths from the mirror's root.
pub(super) trait Files {
    /// `None` if it is known not to exist.
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>>;
}

pub(super) struct InFolder<'a>(pub &'a Path);

impl Files for InFolder<'_> {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(path);
        path.symlink_metadata().is_ok().then(|| read_start(&path, MAX_FILE_LEN)).transpose()
    }
}

pub(super) struct InMirror<'a> {
    pub manifest: &'a Manifest,
    pub values: Values,
}

impl Files for InMirror<'_> {
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let Some(inner) = InnerPath::of(path) else { return Ok(None) };
        match self.manifest.items.get(&inner) {
            Some(Item::File(record)) if record.len <= MAX_FILE_LEN => {
                let mut bytes = Vec::new();
                FileValues::of(&inner).copy_to(&self.values, record.len, &mut bytes, path)?;
                Ok(Some(bytes))
            }
            None if self.manifest.gap(&inner).is_none() => Ok(None),
            _ => Err(InteropError::io(path)(io::Error::other("the snapshot does not have it"))),
        }
    }
}

pub(super) fn force_loaded(files: &dyn Files, dimension: &Path) -> Result<HashSet<Position>> {
    let mut chunks = HashSet::new();
    for path in TICKET_FILES.map(|file| dimension.join(file)) {
        let Some(stored) = files.read(&path)?.filter(|it| !it.is_empty()) else { continue };
        // The game reads it without its gzip too.
        let unpacked = codec::unpacker(codec::GZIP).ok().and_then(|it| it(stored.clone()).ok());
        let plain = unpacked.unwrap_or(stored);
        let root = Compound::root(&plain).filter(|_| nbt::is_whole(&plain));
        let root = root.ok_or_else(|| InteropError::damaged(&path, None, "it is not NBT"))?;
        root.for_each(|(name, value)| add_tickets(name, value, 0, &mut chunks));
    }
    Ok(chunks)
}

/// The game's `Forced` until 1.21.5 and its tickets' `chunk_pos` since, and the `Chunk` of a
/// ticket in Forge and NeoForge.
fn add_tickets(name: &[u8], value: Value, depth: usize, chunks: &mut HashSet<Position>) {
    if matches!(name, b"Forced" | b"chunk_pos" | b"Chunk") {
        let packed = value.longs().chain(value.integer());
        chunks.extend(packed.map(|both| [both as i32, 0, (both >> 32) as i32]));
        chunks.extend(value.int_pair().map(|[x, z]| [x, 0, z]));
    } else if depth < MAX_TICKET_DEPTH {
        let fields = value.compound().into_iter().flatten();
        for (name, value) in fields.chain(value.elements().map(|element| (name, element))) {
            add_tickets(name, value, depth + 1, chunks);
        }
    }
}

/// The file in which Paper is told to give all chunks of a dimension one `InhabitedTime`.
pub(super) fn fixing_inhabited_time(files: &dyn Files, dimension: &Path) -> Option<PathBuf> {
    // The mirror's root may be the world, and the server's folder the one above it.
    let folders = || dimension.ancestors().chain([Path::new("..")]);
    let own = folders().map(|folder| folder.join("paper-world.yml"));
    let shared = folders()
        .flat_map(|it| ["config/paper-world-defaults.yml", "paper.yml"].map(|file| it.join(file)));
    // Settings that cannot be read leave the chunks' own times to go by.
    let decisive = own.chain(shared).find_map(|path| {
        let text = String::from_utf8_lossy(&files.read(&path).ok()??).into_owned();
        Some((text.lines().filter_map(fixed_time).max()?, path))
    });
    decisive.filter(|(ticks, _)| *ticks >= 0).map(|(_, path)| path)
}

fn fixed_time(line: &str) -> Option<i64> {
    let value = line.trim_start().strip_prefix(FIXED_TIME)?.trim_start().strip_prefix(':')?;
    value.split('#').next()?.trim().trim_matches(['"', '\'']).parse().ok()
}
