//! Why some bytes are not a step chunk.

/// Why some bytes are not a step chunk. The remedy is always to bake the chunk again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// The bytes end too soon.
    #[error("the chunk is cut short")]
    Truncated,
    /// The bytes go on after the chunk has ended.
    #[error("bytes follow the end of the chunk")]
    TrailingBytes,
    /// The byte that says how the chunk is laid out has an unknown value.
    #[error("the chunk is of unknown kind {0}")]
    UnknownKind(u8),
    /// A field has a value that it cannot have.
    #[error("the chunk has an invalid {0}")]
    Invalid(&'static str),
    /// The strata of the cell with this number do not lie within the chunk's strata data.
    #[error("the strata of cell {0} lie outside the chunk")]
    StrataOutside(u8),
    /// The compressed bytes do not decompress, or not to the length that is stated.
    #[error("the chunk does not decompress to its stated length")]
    Compression,
}
