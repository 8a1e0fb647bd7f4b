//! What a mirror keeps in the database besides chunks.

pub(super) mod blob;
pub(super) mod checkpoints;
mod first_manifest;
pub(super) mod forgotten;
pub(super) mod manifest;
