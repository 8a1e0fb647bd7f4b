//! zstd, with contexts reused and dictionaries prepared once.
//!
//! Frames have no magic number, content size, dictionary id or checksum: the record has all that.

pub(crate) mod delta;
pub(crate) mod dense;
pub(crate) mod diff;
mod encoder;
mod form;
pub(crate) mod training;

use std::cell::RefCell;
use std::io::{self, Cursor};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use encoder::Encoder;
pub(crate) use form::{Form, array_shape, is_dense};
use zstd::zstd_safe::{
    CCtx, CParameter, DCtx, DDict, DParameter, FrameFormat, Strategy, WriteBuf,
    zstd_sys::ZSTD_ErrorCode,
};

use crate::engine::error::Error;
use crate::engine::format::Flaw;
use crate::engine::format::record::{Encoding, PATCH_METHOD, Payload};
use crate::engine::hash::xxh3_128;
use crate::engine::storage::Bytes;

/// No larger dictionary is written or accepted.
pub(crate) const MAX_DICTIONARY_LEN: usize = 1 << 20;
const WRONG_LENGTH: Flaw = Flaw("a record does not decompress to its stated length");

/// Why stored bytes were not decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Undecoded {
    Flawed(Flaw),
    /// It says nothing of the bytes. Taken for damage, it would have sealing drop them.
    OutOfMemory,
}

impl From<Flaw> for Undecoded {
    fn from(flaw: Flaw) -> Self {
        Self::Flawed(flaw)
    }
}

impl Undecoded {
    /// For bytes of `path`. `damaged` makes the error for a flaw.
    #[cold]
    pub(crate) fn error(self, path: &Path, damaged: impl FnOnce(Flaw) -> Error) -> Error {
        match self {
            Self::Flawed(flaw) => damaged(flaw),
            Self::OutOfMemory => Error::io(path, "decompress", io::ErrorKind::OutOfMemory.into()),
        }
    }
}

/// A dictionary to decode with.
pub(crate) struct Dictionary {
    bytes: Bytes,
    hash: OnceLock<u128>,
    used: AtomicBool,
    prepared: OnceLock<Option<DDict<'static>>>,
}

impl Dictionary {
    pub(crate) fn new(bytes: Bytes) -> Self {
        Self {
            bytes,
            hash: OnceLock::new(),
            used: AtomicBool::new(false),
            prepared: OnceLock::new(),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Tells dictionaries apart without comparing them each time.
    pub(crate) fn hash(&self) -> u128 {
        *self.hash.get_or_init(|| xxh3_128(&self.bytes))
    }

    /// Preparing copies the dictionary, which pays only from the second chunk on.
    fn prepared(&self) -> Option<&DDict<'static>> {
        if self.prepared.get().is_none() && !self.used.swap(true, Ordering::Relaxed) {
            return None;
        }
        self.prepared.get_or_init(|| DDict::try_create(&self.bytes)).as_ref()
    }
}

fn decoding_context() -> Option<DCtx<'static>> {
    let mut context = DCtx::try_create()?;
    context.set_parameter(DParameter::Format(FrameFormat::Magicless)).ok()?;
    Some(context)
}

fn encoding_context<'a>(level: i32) -> Option<CCtx<'a>> {
    let mut context = CCtx::try_create()?;
    for parameter in [
        CParameter::CompressionLevel(level),
        CParameter::Format(FrameFormat::Magicless),
        CParameter::ContentSizeFlag(false),
        CParameter::DictIdFlag(false),
    ]
    .into_iter()
    .chain(search(level))
    {
        context.set_parameter(parameter).ok()?;
    }
    Some(context)
}

/// How the levels of sealing and compaction search. Left to itself, zstd takes a level to mean far
/// slower searches for short chunks and dictionaries than for others.
fn search(level: i32) -> impl Iterator<Item = CParameter> {
    let fixed = match level {
        6 => Some((Strategy::ZSTD_lazy, 3, 4, 4)),
        10 => Some((Strategy::ZSTD_lazy2, 6, 4, 8)),
        _ => None,
    };
    fixed.into_iter().flat_map(|(strategy, depth, shortest, long_enough)| {
        [
            CParameter::Strategy(strategy),
            CParameter::SearchLog(depth),
            CParameter::MinMatch(shortest),
            CParameter::TargetLength(long_enough),
        ]
    })
}

thread_local! {
    static DECODER: RefCell<Option<DCtx<'static>>> = const { RefCell::new(None) };
}

/// The methods that this release reads.
const METHODS: &[u8] = &[PATCH_METHOD];

/// A record of any other method is a later release's.
#[inline]
pub(crate) fn knows(method: u8) -> bool {
    METHODS.contains(&method) || is_dense(Encoding::ByMethod(method))
}

/// Whether it takes its layer's dictionary to decode.
#[inline]
pub(crate) fn needs_dictionary(payload: Payload<'_>) -> bool {
    payload.encoding == Encoding::ZstdWithDictionary
        || is_dense(payload.encoding) && dense::needs_dictionary(payload.bytes)
}

/// Appends the payload's raw bytes to `out`.
pub(crate) fn decode(
    payload: Payload<'_>,
    dictionary: Option<&Dictionary>,
    out: &mut Vec<u8>,
) -> Result<(), Undecoded> {
    match payload.encoding {
        Encoding::Raw => {
            out.extend_from_slice(payload.bytes);
            return Ok(());
        }
        Encoding::Zstd | Encoding::ZstdWithDictionary => {}
        Encoding::ByMethod(method) if is_dense(payload.encoding) => {
            return decode_dense(method, payload, dictionary, out);
        }
        Encoding::ByMethod(_) => return Err(Flaw("a record cannot be decoded by itself").into()),
    }
    let start = out.len();
    out.try_reserve_exact(payload.raw_len).map_err(|_| Undecoded::OutOfMemory)?;
    let mut target = Cursor::new(&mut *out);
    target.set_position(start as u64);
    decompress(payload, dictionary, &mut target).inspect_err(|_| out.truncate(start))
}

#[inline(never)]
fn decode_dense(
    method: u8,
    payload: Payload<'_>,
    dictionary: Option<&Dictionary>,
    out: &mut Vec<u8>,
) -> Result<(), Undecoded> {
    out.try_reserve_exact(payload.raw_len).map_err(|_| Undecoded::OutOfMemory)?;
    dense::decode(method, payload.bytes, payload.raw_len, out, |frame, remainder| {
        decompress_frame(frame, dictionary, remainder).map(drop)
    })
}

/// Decodes a payload that is one frame into a `target` with room for it.
fn decompress<T: WriteBuf + ?Sized>(
    payload: Payload<'_>,
    dictionary: Option<&Dictionary>,
    target: &mut T,
) -> Result<(), Undecoded> {
    let len = decompress_frame(payload.bytes, dictionary, target)?;
    if len == payload.raw_len { Ok(()) } else { Err(WRONG_LENGTH.into()) }
}

/// Gives the length of the frame's content.
fn decompress_frame<T: WriteBuf + ?Sized>(
    frame: &[u8],
    dictionary: Option<&Dictionary>,
    target: &mut T,
) -> Result<usize, Undecoded> {
    let mut run = |context: &mut Option<DCtx<'static>>| {
        if context.is_none() {
            *context = decoding_context();
        }
        let context = context.as_mut()?;
        Some(match dictionary.map(|dictionary| (dictionary, dictionary.prepared())) {
            None => context.decompress(target, frame),
            Some((_, Some(prepared))) => context.decompress_using_ddict(target, frame, prepared),
            Some((raw, None)) => context.decompress_using_dict(target, frame, raw.bytes()),
        })
    };
    // A thread's own destructors may read after its context is gone.
    let decoded = DECODER
        .try_with(|context| run(&mut context.borrow_mut()))
        .unwrap_or_else(|_| run(&mut None));
    // zstd returns an error as its code, negated.
    let no_memory = (ZSTD_ErrorCode::ZSTD_error_memory_allocation as usize).wrapping_neg();
    match decoded.unwrap_or(Err(no_memory)) {
        Ok(len) => Ok(len),
        Err(code) if code == no_memory => Err(Undecoded::OutOfMemory),
        Err(_) => Err(WRONG_LENGTH.into()),
    }
}
