//! Blocks on disk, for any number of processes and buckets at once.
//!
//! A block's hash picks one of a fixed number of files, and a full file replaces its oldest block.
//! So the size is bounded without a list or a lock. Each block has a checksum over its bytes and its
//! id: whatever a crash or another process leaves is a miss. Only their owner may read the files,
//! since the blocks may be of any world. They are kept as in their store, so perhaps encrypted.

use std::path::{Path, PathBuf};
use std::sync::Once;

use parking_lot::Mutex;
use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::BlockId;
use crate::engine::error::Result;
use crate::engine::format::bucket::{BLOCK_LEN, encrypted};
use crate::engine::format::checksum;
use crate::engine::remote::protection::{Opened, Protection};
use crate::engine::storage::{Access, Bytes, File, Storage, parent};

/// A folder of our own can be closed to others, whichever one the user has named.
const FOLDER: &str = "regionstore-blocks";
const WAYS: usize = 64;
/// A file starts with a label for each of its blocks.
const LABELS_LEN: u64 = size_of::<[Label; WAYS]>() as u64;
/// The longest that a block is stored in.
const WAY_LEN: u64 = BLOCK_LEN + encrypted::TRAILER_LEN;
const FILE_LEN: u64 = LABELS_LEN + WAYS as u64 * WAY_LEN;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Label {
    key: U64,
    checksum: U64,
    /// Higher for a later block; 0 for none.
    order: U64,
}

pub(crate) struct DiskCache {
    storage: Storage,
    folder: PathBuf,
    files: u64,
    is_prepared: Mutex<bool>,
    warning: Once,
}

fn key(protection: &dyn Protection, (object, block): BlockId) -> u64 {
    checksum::hash(format!("{} {} {block}", protection.name(&object), object.len).as_bytes())
}

fn file_name(index: u64) -> String {
    format!("blocks-{index}.cache")
}

fn labels(file: &File) -> Result<[Label; WAYS]> {
    let mut labels = <[Label; WAYS]>::new_zeroed();
    file.read_at(0, labels.as_mut_bytes()).map(|_| labels)
}

impl DiskCache {
    /// `None` if `limit` has no room for one file.
    pub(crate) fn new(storage: Storage, folder: &Path, limit: u64) -> Option<Self> {
        (limit >= FILE_LEN).then(|| Self {
            storage: storage.private(),
            folder: folder.join(FOLDER),
            files: limit / FILE_LEN,
            is_prepared: Mutex::new(false),
            warning: Once::new(),
        })
    }

    fn path(&self, key: u64) -> PathBuf {
        self.folder.join(file_name(key % self.files))
    }

    pub(super) fn get(&self, protection: &dyn Protection, id: BlockId) -> Option<Bytes> {
        let (key, (object, block)) = (key(protection, id), id);
        let stored = protection.stored(&object, &(block..block + 1));
        let file = self.storage.open(&self.path(key), Access::Read).ok()?;
        let (way, label) = (0..).zip(labels(&file).ok()?).find(|(_, it)| it.key.get() == key)?;
        let stored = file.read(LABELS_LEN + way * WAY_LEN, (stored.end - stored.start) as usize);
        let stored = stored.ok().filter(|it| checksum::hash(it) ^ key == label.checksum.get())?;
        let Opened::Sound(bytes) = protection.open(&object, block, &stored) else { return None };
        Some(Bytes::new(bytes))
    }

    /// A cache that cannot be written to only costs requests.
    pub(super) fn put(&self, protection: &dyn Protection, id: BlockId, bytes: &[u8]) {
        let stored = protection.store(&id.0, id.1, bytes);
        if let Err(error) = stored.and_then(|stored| self.try_put(key(protection, id), &stored)) {
            self.warning.call_once(|| log::warn!("fetched blocks are not kept: {error}"));
        }
    }

    /// Deletes the blocks of all buckets.
    pub(in crate::engine::remote) fn clear(&self) -> Result<()> {
        for folder in [&self.folder, parent(&self.folder)] {
            if self.storage.kind(folder)?.is_some() {
                self.delete_from(folder, 0)?;
            }
        }
        Ok(())
    }

    fn try_put(&self, key: u64, bytes: &[u8]) -> Result<()> {
        // Held throughout, so that two threads do not take one place.
        let mut is_prepared = self.is_prepared.lock();
        if !*is_prepared {
            self.prepare()?;
            *is_prepared = true;
        }
        let open = |access| self.storage.open(&self.path(key), access);
        let file = open(Access::Write).or_else(|_| open(Access::Create))?;
        let labels = labels(&file)?;
        let way =
            (0..WAYS).min_by_key(|&way| (labels[way].key.get() != key, labels[way].order.get()));
        let (way, newest) = (way.unwrap_or(0), labels.iter().map(|label| label.order.get()).max());
        let label = Label {
            key: key.into(),
            checksum: (checksum::hash(bytes) ^ key).into(),
            order: newest.unwrap_or(0).saturating_add(1).into(),
        };
        file.write_at(LABELS_LEN + way as u64 * WAY_LEN, bytes)?;
        file.write_at((way * size_of::<Label>()) as u64, label.as_bytes())
    }

    fn prepare(&self) -> Result<()> {
        self.storage.create_folders(&self.folder)?;
        self.storage.restrict_folder(&self.folder)?;
        // Release 0.2 kept its files one folder up, where anyone could read them.
        if let Err(error) = self.delete_from(parent(&self.folder), 0) {
            log::warn!("{error}");
        }
        // A higher limit may have left more.
        self.delete_from(&self.folder, self.files)
    }

    fn delete_from(&self, folder: &Path, first: u64) -> Result<()> {
        let index = |name: &str| name.strip_prefix("blocks-")?.strip_suffix(".cache")?.parse().ok();
        let names = self.storage.list(folder)?;
        let mut surplus = names.iter().filter_map(|name| index(name)).filter(|&n| n >= first);
        surplus.try_for_each(|index| self.storage.remove(&folder.join(file_name(index))))
    }
}
