//! What a mirror keeps in the database besides chunks.

pub(super) mod blob;
pub(super) mod checkpoints;
pub(super) mod manifest;
