//! Things that people take for a world that we read, and what to tell them.

use std::path::Path;

use super::error::InteropError;

const ARCHIVES: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive"),
    (b"PK\x05\x06", "a zip archive"),
    (b"7z\xBC\xAF\x27\x1C", "a 7z archive"),
    (b"Rar!\x1A\x07", "a RAR archive"),
    (b"\xFD7zXZ\0", "an xz archive"),
    (b"\x28\xB5\x2F\xFD", "a zstd archive"),
];
const GZIP: &[u8] = b"\x1F\x8B\x08";
const TAR_SIGNATURE_AT: usize = 257;

/// The refusal for a file that starts so, if it is of a kind that we know and do not read.
pub(super) fn file(path: &Path, start: &[u8]) -> Option<InteropError> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_tar = start.get(TAR_SIGNATURE_AT..).is_some_and(|rest| rest.starts_with(b"ustar"));
    let archive = match extension.to_str() {
        Some("mcworld" | "mctemplate" | "ldb") => return Some(bedrock(path)),
        Some("3dr" | "2dr") => return Some(cubic_chunks(path)),
        Some("dat" | "mt") => {
            return Some(refusal(path, "a file of settings", "give the folder of its world"));
        }
        _ if is_tar => "a tar archive",
        _ if start.starts_with(GZIP) => "a gzip archive",
        _ => ARCHIVES.iter().find(|(signature, _)| start.starts_with(signature))?.1,
    };
    Some(refusal(path, archive, "unpack it, and give the folder of the world"))
}

/// The same for a folder.
pub(super) fn folder(path: &Path) -> Option<InteropError> {
    let is_bedrock = |world: &Path| {
        world.join("db").is_dir()
            && ["level.dat", "levelname.txt"].iter().any(|name| world.join(name).is_file())
    };
    if is_bedrock(path) || path.ends_with("db") && path.parent().is_some_and(is_bedrock) {
        Some(bedrock(path))
    } else {
        path.ends_with("region3d").then(|| cubic_chunks(path))
    }
}

/// The refusal to read the chunks of a world that has a file for each, two folders deep.
pub(super) fn alpha_world(path: &Path) -> Option<InteropError> {
    let inside = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_chunk = |name: &str| name.starts_with("c.") && name.ends_with(".dat");
    let mut files =
        inside(path).flat_map(|it| inside(&it.path())).flat_map(|it| inside(&it.path()));
    let is_alpha = path.join("level.dat").is_file()
        && files.any(|file| file.file_name().to_str().is_some_and(is_chunk));
    let advice = "`snapshot` backs it up as it is, and Minecraft from Beta 1.3 to 1.1 converts it";
    is_alpha.then(|| refusal(path, "reading the chunks of a Minecraft Alpha world", advice))
}

/// The refusal for a file where a world's folder is wanted.
pub(super) fn not_a_folder(path: &Path) -> InteropError {
    let known = super::files::read_start(path, 512).ok().and_then(|start| file(path, &start));
    known.unwrap_or_else(|| InteropError::unknown_format(path, "the folder of a world"))
}

fn bedrock(path: &Path) -> InteropError {
    let advice = "convert it to a Java Edition world first, with a tool such as Chunker or Amulet";
    refusal(path, "a Minecraft Bedrock Edition world (LevelDB)", advice)
}

fn cubic_chunks(path: &Path) -> InteropError {
    let advice = "convert the world to Anvil first, with the mod's CubicChunksConverter";
    refusal(path, "the region3d format of Cubic Chunks", advice)
}

fn refusal(path: &Path, what: &str, advice: &str) -> InteropError {
    InteropError::Unsupported { path: path.into(), what: what.into(), advice: advice.into() }
}
