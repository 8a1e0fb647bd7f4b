//! The peers' compression: one zstd frame or LZ4 block for each chunk, with contexts that each thread reuses.
//!
//! Like regionstore's, the frames have no magic number, dictionary id or checksum. They start
//! with the chunk's length, in place of zstd's own field for it.

use std::cell::RefCell;
use std::io::{Cursor, Write};
use std::sync::OnceLock;

use zstd::zstd_safe::{self, CCtx, CDict, CParameter, DCtx, DDict, DParameter, FrameFormat};

use super::{Level, Name, Setup};
use crate::Result;

/// That of regionstore's compaction, `Effort::SMALLEST`.
const DICTIONARY_LEVEL: i32 = 10;

#[derive(Clone, Copy)]
pub enum Compression {
    None,
    /// zstd or LZ4, as the setup's level says.
    ByLevel,
    /// As Minecraft writes it. fastanvil inflates it by itself.
    Zlib,
}

pub struct Codec {
    compression: Compression,
    level: Level,
    dictionary: Option<Dictionary>,
}

struct Dictionary {
    bytes: Vec<u8>,
    encoding: OnceLock<CDict<'static>>,
    decoding: DDict<'static>,
}

thread_local! {
    static ENCODER: RefCell<CCtx<'static>> = RefCell::new(encoder(0));
    static DECODER: RefCell<DCtx<'static>> = {
        let mut context = DCtx::create();
        context.set_parameter(DParameter::Format(FrameFormat::Magicless)).expect("a known format");
        RefCell::new(context)
    };
}

fn encoder<'a>(level: i32) -> CCtx<'a> {
    let mut context = CCtx::create();
    for parameter in [
        CParameter::CompressionLevel(level),
        CParameter::Format(FrameFormat::Magicless),
        CParameter::ContentSizeFlag(false),
        CParameter::DictIdFlag(false),
    ] {
        context.set_parameter(parameter).expect("a known parameter");
    }
    context
}

impl Codec {
    pub fn new(setup: &Setup, compression: Compression) -> Result<Self> {
        let bytes = (setup.name == Name::LmdbDict).then(|| std::fs::read(setup.dictionary()));
        let dictionary = bytes.transpose()?.map(|bytes| Dictionary {
            decoding: DDict::create(&bytes),
            encoding: OnceLock::new(),
            bytes,
        });
        let compression = if setup.compressed { compression } else { Compression::None };
        Ok(Self { compression, level: setup.level, dictionary })
    }

    pub fn encode(&self, chunk: &[u8]) -> Result<Vec<u8>> {
        match self.compression {
            Compression::None => Ok(chunk.to_vec()),
            Compression::ByLevel => self.frame(chunk),
            Compression::Zlib => {
                let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
                zlib.write_all(chunk)?;
                Ok(zlib.finish()?)
            }
        }
    }

    fn frame(&self, chunk: &[u8]) -> Result<Vec<u8>> {
        let mut record = Vec::with_capacity(5 + zstd_safe::compress_bound(chunk.len()));
        let mut len = chunk.len();
        while len >= 0x80 {
            record.push(len as u8 | 0x80);
            len >>= 7;
        }
        record.push(len as u8);
        let Level::Zstd(level) = self.level else {
            thread_local!(static BLOCK: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
            return BLOCK.with_borrow_mut(|block| {
                block.resize(block.len().max(lz4::block::compress_bound(chunk.len())?), 0);
                let len = lz4::block::compress_to_buffer(chunk, None, false, block)?;
                Ok([&record, &block[..len]].concat())
            });
        };
        let start = record.len() as u64;
        let mut frame = Cursor::new(&mut record);
        frame.set_position(start);
        match &self.dictionary {
            None => ENCODER.with_borrow_mut(|context| {
                context.set_parameter(CParameter::CompressionLevel(level))?;
                context.compress2(&mut frame, chunk)
            }),
            // Writing with the dictionary is never timed, so the context need not be kept.
            Some(Dictionary { bytes, encoding, .. }) => {
                let prepared = encoding.get_or_init(|| CDict::create(bytes, DICTIONARY_LEVEL));
                let mut context = encoder(DICTIONARY_LEVEL);
                context.ref_cdict(prepared).and_then(|_| context.compress2(&mut frame, chunk))
            }
        }
        .map_err(zstd_safe::get_error_name)?;
        record.shrink_to_fit();
        Ok(record)
    }

    #[inline]
    pub fn decode(&self, record: &[u8], buffer: &mut Vec<u8>) -> Result<()> {
        if !matches!(self.compression, Compression::ByLevel) {
            buffer.clear();
            buffer.extend_from_slice(record);
            return Ok(());
        }
        let last = record.iter().position(|&byte| byte < 0x80).ok_or("a record has no length")?;
        let (len, frame) = record.split_at(last + 1);
        let len = len.iter().rfold(0, |len, byte| len << 7 | usize::from(byte & 0x7F));
        if self.level == Level::Lz4 {
            buffer.resize(len, 0);
            lz4::block::decompress_to_buffer(frame, Some(len.try_into()?), buffer)?;
            return Ok(());
        }
        buffer.clear();
        buffer.reserve_exact(len);
        let decoded = DECODER.with_borrow_mut(|context| match &self.dictionary {
            None => context.decompress(buffer, frame),
            Some(dictionary) => context.decompress_using_ddict(buffer, frame, &dictionary.decoding),
        });
        Ok(decoded.map(drop).map_err(zstd_safe::get_error_name)?)
    }
}
