//! Takes the zstd frames and the dictionary out of a compacted region file, as `docs/format.md`
//! describes them, so that zstd alone can be timed on the very same bytes.

use regionstore::Position;
use zstd::zstd_safe::{DCtx, DDict, DParameter, FrameFormat};

/// A compressed record.
pub struct Frame {
    /// The first chunk that uses it.
    pub position: Position,
    pub raw_len: usize,
    pub bytes: Vec<u8>,
}

/// The compressed records of a file with one layer.
pub struct Frames {
    pub dictionary: Option<Vec<u8>>,
    pub frames: Vec<Frame>,
}

impl Frames {
    pub fn of_file(file: &[u8]) -> Self {
        let id = u64::from_le_bytes(file[24..32].try_into().expect("eight bytes"));
        let (mut found, mut offset) = (Self { dictionary: None, frames: Vec::new() }, 8192);
        while offset < file.len() {
            offset += found.take_record(&file[offset..], id, offset as u64).unwrap_or(1);
        }
        found
    }

    /// The record's length, if one starts here.
    fn take_record(&mut self, record: &[u8], id: u64, offset: u64) -> Option<usize> {
        let mark = *record.get(4).filter(|&mark| mark & 0xF0 == 0xD0)?;
        let mut rest = &record[5..];
        let stored_len = varint(&mut rest).filter(|&len| len < 1 << 20)?;
        let raw_len = if mark & 3 == 0 { stored_len } else { varint(&mut rest)? };
        let owner_len = varint(&mut rest).filter(|&len| len < 32)?;
        let (mut owner, payload) = rest.get(..owner_len + stored_len)?.split_at(owner_len);
        let len = record.len() - rest.len() + owner_len + stored_len;
        let sum = xxhash_rust::xxh3::xxh3_64(&record[4..len])
            ^ id
            ^ offset.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        if ((sum ^ (sum >> 32)) as u32).to_le_bytes() != record[..4] {
            return None;
        }
        match (mark >> 2 & 3, mark & 3) {
            (0, 1..) => {
                varint(&mut owner)?;
                let mut coordinate =
                    || varint(&mut owner).map(|zigzag| (zigzag >> 1) as i32 ^ -(zigzag as i32 & 1));
                let position = [coordinate()?, coordinate()?, coordinate()?];
                self.frames.push(Frame { position, raw_len, bytes: payload.to_vec() });
            }
            (2, _) => self.dictionary = Some(payload.to_vec()),
            _ => {}
        }
        Some(len)
    }

    /// Decompresses a frame into a buffer, with the context and dictionary prepared once.
    pub fn decoder(&self) -> impl FnMut(&Frame, &mut Vec<u8>) + use<> {
        let mut context = DCtx::create();
        context
            .set_parameter(DParameter::Format(FrameFormat::Magicless))
            .expect("zstd knows the format");
        let dictionary = self.dictionary.as_deref().map(DDict::create);
        move |frame, buffer| {
            buffer.clear();
            buffer.reserve(frame.raw_len);
            let len = match &dictionary {
                Some(dictionary) => {
                    context.decompress_using_ddict(buffer, &frame.bytes, dictionary)
                }
                None => context.decompress(buffer, &frame.bytes),
            };
            assert_eq!(len, Ok(frame.raw_len));
        }
    }
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let len = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
    let value =
        bytes[..len].iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7F));
    *bytes = &bytes[len..];
    Some(value)
}
