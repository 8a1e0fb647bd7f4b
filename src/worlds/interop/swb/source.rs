//! A `.swb` file as a [`Source`](crate::interop::Source), whose payloads are the file's bodies.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::header::MAGIC;
use crate::interop::error::Result;
use crate::interop::files::file_len;
use crate::interop::format::Format;
use crate::interop::reader::{Found, Packed, PackedChunks, Reader};
use crate::{Position, Stamp};

struct Bodies {
    path: Arc<Path>,
    file: Mutex<super::Reader>,
}

pub(in crate::worlds::interop) fn open_file(path: &Path, start: &[u8]) -> Result<Option<Found>> {
    // The signature is also a possible first location of an Anvil region. A small version number
    // after it is not a possible second one.
    if !start.starts_with(&MAGIC) || start.get(5..8).is_some_and(|version| version != [0; 3]) {
        return Ok(None);
    }
    let reader = Box::new(Bodies { path: path.into(), file: super::Reader::open(path)?.into() });
    Ok(Some(Found::one_layer(reader, "steps")))
}

impl Reader for Bodies {
    fn format(&self) -> Format {
        Format::Swb
    }

    fn size_on_disk(&self) -> Result<u64> {
        file_len(&self.path)
    }

    fn estimate_count(&self, _: usize) -> u64 {
        self.file.lock().positions().len() as u64
    }

    fn chunks(&self, layer: usize) -> PackedChunks<'_> {
        let positions: Vec<_> = self.file.lock().positions().collect();
        Box::new(
            positions.into_iter().filter_map(move |[x, y]| self.get(layer, [x, 0, y]).transpose()),
        )
    }

    fn get(&self, _: usize, position: Position) -> Result<Option<Packed>> {
        let [x, 0, y] = position else { return Ok(None) };
        let mut file = self.file.lock();
        let stamp = Stamp::new().with_time(file.header().bake_time());
        let packed = |bytes| Packed { file: self.path.clone(), position, stamp, bytes, unpack: Ok };
        Ok(file.checked_body(x, y)?.map(packed))
    }
}
