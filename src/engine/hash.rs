//! The hashes of the xxHash family. Their values are stored, so they can never change.
//!
//! This is the library's one mention of the crate that computes them. It picks its vector
//! instructions at compile time: SSE2 or NEON, and AVX2 only where the target enables it.

#[allow(unused_imports, reason = "some serve only some features")]
pub(crate) use xxhash_rust::xxh3::{Xxh3, Xxh3Default, xxh3_64, xxh3_64_with_seed, xxh3_128};
#[cfg(feature = "anvil")]
#[allow(unused_imports, reason = "some serve only some features")]
pub(crate) use xxhash_rust::{
    xxh32::xxh32,
    xxh64::{Xxh64, xxh64},
};
