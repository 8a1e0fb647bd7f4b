//! The text of a settings file, in whichever Unicode encoding an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::SettingsError;

/// Room for the longest palette, so that only a wrong path reaches it.
const MAX_FILE_LEN: u64 = 16 << 20;

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, SettingsError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes))
        .map_err(SettingsError::io)?;
    if bytes.len() as u64 > MAX_FILE_LEN {
        return Err(SettingsError::malformed(format!("the file is over {MAX_FILE_LEN} bytes")));
    }
    Ok(bytes)
}

/// JSON starts with an ASCII character, so without a mark its zero bytes tell the encoding.
pub(super) fn decode(bytes: &[u8]) -> Result<String, SettingsError> {
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [_, 0, 0, 0, ..] => utf32(bytes, u32::from_le_bytes),
        [0, 0, ..] => utf32(bytes, u32::from_be_bytes),
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    };
    let text =
        text.map_err(|cause| SettingsError::malformed(format!("{cause}; save it as UTF-8")))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn utf8(bytes: &[u8]) -> Result<String, String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8 text")
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (units, rest) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(units.iter().copied().map(unit)).collect();
    text.ok().filter(|_| rest.is_empty()).ok_or_else(|| "it is broken UTF-16 text".to_owned())
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String, String> {
    let (units, rest) = bytes.as_chunks();
    let text: Option<String> = units.iter().copied().map(unit).map(char::from_u32).collect();
    text.filter(|_| rest.is_empty()).ok_or_else(|| "it is broken UTF-32 text".to_owned())
}
