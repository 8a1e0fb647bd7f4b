//! Small region files in memory, for the tests of this module and of those that build on it.

use std::path::Path;
use std::sync::Arc;

use super::draft::Draft;
use super::open::Opened;
use super::writer::Writer;
use crate::engine::format::header::{Identity, Role};
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::{DatabaseId, FileId, LayerId, Version};
use crate::engine::parallel::Threads;
use crate::engine::stamp::Stamp;
use crate::engine::storage::{Access, File, Storage};

pub(crate) const LAYER: LayerId = LayerId(1);

pub(crate) fn key(x: i32) -> Key {
    Key::of_position([x, 0, 0])
}

pub(crate) fn put(draft: &mut Draft, x: i32, bytes: &[u8]) {
    draft.put(LAYER, key(x), Stamp::from_parts(0, 0), bytes).unwrap();
}

/// The first commit of a file that has [`LAYER`].
pub(crate) fn draft(file: Arc<File>, role: Role, id: FileId) -> Draft {
    let identity = Identity { version: Version::CURRENT, role, database: DatabaseId(1), file: id };
    let mut draft = Draft::create(file, identity, Threads::ONE);
    draft.declare(&Arc::new(LayerSpec::plain(LAYER, "terrain")));
    draft
}

/// The writer of an empty head, ready for its draft to be changed.
pub(crate) fn head(storage: &Storage) -> (Writer, Arc<File>) {
    let file = Arc::new(storage.open(Path::new("/head"), Access::Create).unwrap());
    draft(file.clone(), Role::Head, FileId(1)).complete().unwrap();
    let opened = Opened::of_shared(file.clone(), None).unwrap().just_synced();
    let mut writer = Writer::new(storage, opened, Threads::ONE);
    writer.prepare().unwrap();
    (writer, file)
}
