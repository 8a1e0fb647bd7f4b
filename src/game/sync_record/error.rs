//! The ways in which a SYNC record fails, each with its values.

/// Why a SYNC record could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SyncError {
    /// The bytes do not start with `SYNC`.
    #[error(
        "not a SYNC record: it starts with \"{}\", not \"{}\"",
        found.escape_ascii(),
        expected.escape_ascii()
    )]
    #[non_exhaustive]
    WrongMagic {
        /// `SYNC`.
        expected: [u8; 4],
        /// The first four bytes.
        found: [u8; 4],
    },

    /// The bytes end inside the header or the compressed payload.
    #[error(
        "the SYNC record is cut short: {needed} bytes are needed at offset {offset}, \
         and {available} are there"
    )]
    #[non_exhaustive]
    CutShort {
        /// Where the incomplete part starts: 0 for the header, 24 for the payload.
        offset: usize,
        /// The length of that part.
        needed: usize,
        /// The bytes that there are from `offset` on.
        available: usize,
    },

    /// The payload is not a whole zstd frame.
    #[error("the SYNC record's zstd frame is bad: {cause}")]
    #[non_exhaustive]
    Zstd {
        /// What zstd said.
        cause: String,
    },

    /// The payload is not the postcard encoding of the type asked for, or the value has none.
    #[error("the SYNC record's payload does not fit its type as postcard: {cause}")]
    #[non_exhaustive]
    Postcard {
        /// What postcard said.
        cause: String,
    },

    /// The payload decompresses to fewer bytes than the header declares.
    #[error("the SYNC record's payload has {actual} bytes, but its header declares {expected}")]
    #[non_exhaustive]
    LengthMismatch {
        /// The length in the header.
        expected: usize,
        /// The length after decompression.
        actual: usize,
    },

    /// The payload goes on past its declared length, where decompression stopped.
    #[error("the SYNC record's payload has more than the {expected} bytes its header declares")]
    #[non_exhaustive]
    MoreThanDeclared {
        /// The length in the header.
        expected: usize,
    },

    /// The header declares more than [`MAX_CHUNK_LEN`](crate::limits::MAX_CHUNK_LEN).
    #[error("the SYNC record declares a payload of {declared} bytes, over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// The length in the header.
        declared: usize,
        /// The most that is decompressed.
        limit: usize,
    },

    /// The payload's length does not fit the header's 32 bits.
    #[error("a payload of {length} bytes is too large for a SYNC record's 32-bit length")]
    #[non_exhaustive]
    TooLarge {
        /// The payload's length, before or after compression.
        length: usize,
    },
}

impl SyncError {
    pub(super) fn zstd(error: std::io::Error) -> Self {
        Self::Zstd { cause: error.to_string() }
    }

    pub(super) fn postcard(error: postcard::Error) -> Self {
        Self::Postcard { cause: error.to_string() }
    }
}
