//! Just enough of NBT, the encoding of a Minecraft chunk, to find where a chunk ends.

/// The game's own limit on nesting.
const MAX_DEPTH: usize = 512;
const END: u8 = 0;
const STRING: u8 = 8;
const LIST: u8 = 9;
const COMPOUND: u8 = 10;

/// Whether `bytes` is one named compound and nothing more.
pub(super) fn is_whole(bytes: &[u8]) -> bool {
    let [COMPOUND, named @ ..] = bytes else { return false };
    skip(STRING, named, 0).and_then(|body| skip(COMPOUND, body, 0)).is_some_and(<[u8]>::is_empty)
}

/// What follows the value of type `tag` that `bytes` starts with.
fn skip(tag: u8, bytes: &[u8], depth: usize) -> Option<&[u8]> {
    let array = |width: usize| {
        let (count, rest) = bytes.split_first_chunk()?;
        rest.get((u32::from_be_bytes(*count) as usize).checked_mul(width)?..)
    };
    match tag {
        _ if depth > MAX_DEPTH => None,
        1 => bytes.get(1..),
        2 => bytes.get(2..),
        3 | 5 => bytes.get(4..),
        4 | 6 => bytes.get(8..),
        7 => array(1),
        11 => array(4),
        12 => array(8),
        STRING => {
            let (len, rest) = bytes.split_first_chunk()?;
            rest.get(usize::from(u16::from_be_bytes(*len))..)
        }
        LIST => {
            let (&[element, count @ ..], rest) = bytes.split_first_chunk::<5>()?;
            (0..i32::from_be_bytes(count)).try_fold(rest, |rest, _| skip(element, rest, depth + 1))
        }
        COMPOUND => {
            let mut rest = bytes;
            loop {
                match rest.split_first()? {
                    (&END, after) => return Some(after),
                    (&tag, named) => rest = skip(tag, skip(STRING, named, depth)?, depth + 1)?,
                }
            }
        }
        _ => None,
    }
}
