//! The fingerprint that a ModernUO server gives its map files.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::engine::hash::{Xxh3, xxh3_64_with_seed};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{entries, open_regular};

const SEED: u64 = 9_609_125_370_673_258_709;

/// The fingerprint that a server with the game's files in `folder` expects of the `.swb` for a map.
/// A file with [another](super::peek_fingerprint) is stale, and the server bakes it again.
///
/// `file_index` is the N of `mapN.mul`, which is usually the map's id. It reads every byte of
/// `tiledata.mul` and of the map's three files, whatever the case of their names. As in the server,
/// `mapNLegacyMUL.uop` comes before `mapN.mul`, and a file may be missing.
///
/// # Errors
/// [`InteropError::Io`], and [`InteropError::UnknownFormat`] if all the files are missing.
pub fn server_fingerprint(folder: impl AsRef<Path>, file_index: u32) -> Result<u64, InteropError> {
    let folder = folder.as_ref();
    let files = entries(folder)?;
    let find = |name: &str| {
        let spelt = files.iter().filter(|file| file.file_name().eq_ignore_ascii_case(name));
        spelt.max_by_key(|file| file.file_name() == name).map(|file| file.path())
    };
    let tiles = find("tiledata.mul");
    let [packed, plain, index, statics] =
        [("map", "LegacyMUL.uop"), ("map", ".mul"), ("staidx", ".mul"), ("statics", ".mul")]
            .map(|(start, end)| find(&format!("{start}{file_index}{end}")));
    let map: Vec<_> = [packed.or(plain), index, statics].into_iter().flatten().collect();
    if tiles.is_none() && map.is_empty() {
        return Err(InteropError::unknown_format(folder, "a folder with tiledata.mul or a map"));
    }
    let hashes = [tiles.map_or(Ok(0), |tiles| hash_files(&[tiles]))?, hash_files(&map)?];
    Ok(xxh3_64_with_seed(hashes.map(u64::to_le_bytes).as_flattened(), SEED))
}

fn hash_files(paths: &[PathBuf]) -> Result<u64> {
    let mut hasher = Xxh3::with_seed(SEED);
    for path in paths {
        let mut file = BufReader::with_capacity(1 << 18, open_regular(path)?.0);
        while let bytes @ [_, ..] = file.fill_buf().map_err(InteropError::io(path))? {
            let len = bytes.len();
            hasher.update(bytes);
            file.consume(len);
        }
    }
    Ok(hasher.digest())
}
