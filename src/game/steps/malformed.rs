//! Why some bytes are not a step chunk.

/// Why some bytes are not a step chunk. The remedy is always to bake the chunk again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct DecodeError(pub(super) Malformed);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("the chunk has schema version {0}")]
    Version(u16),
    #[error("the chunk is cut short")]
    Truncated,
    #[error("bytes follow the end of the chunk")]
    TrailingBytes,
    #[error("the chunk is of unknown kind {0}")]
    UnknownKind(u8),
    #[error("the chunk has an invalid {0}")]
    Invalid(&'static str),
    #[error("the strata of cell {0} lie outside the chunk")]
    StrataOutside(u8),
    #[error("the chunk does not decompress to its stated length")]
    Compression,
}
