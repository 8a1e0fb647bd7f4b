//! What a database accepts. Anything larger is refused with the limit in the message.
//!
//! A later release may raise a limit, and never lowers one.

/// Bytes in one chunk or value. It also bounds what a broken file can make a read allocate.
pub const MAX_CHUNK_LEN: usize = 128 << 20;

/// Bytes in the name of a layer, value or checkpoint. It bounds the depth of the index.
pub const MAX_NAME_LEN: usize = 255;

/// Layers in one database. Every commit writes the list of them, at about 20 bytes and the name
/// for each.
pub const MAX_LAYERS: usize = 16_384;

/// Checkpoints in one database. Sealing holds a number for each in memory.
pub const MAX_CHECKPOINTS: usize = 1_000_000;

/// Bytes in one region file. It bounds what a broken file can ask to have mapped.
pub const MAX_FILE_LEN: u64 = 1 << 44;

/// The alignment of every chunk's bytes in memory, and so of the types they can be cast to.
pub const CHUNK_ALIGN: usize = 16;
