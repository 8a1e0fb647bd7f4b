//! Looking at the folder that is mirrored. Nothing here writes, to it or to the database.

pub(super) mod in_use;
pub(super) mod listing;
pub(super) mod own_database;
pub(super) mod seed;
pub(super) mod sighting;
pub(super) mod sqlite;
pub(super) mod survey;
pub(super) mod typed_path;
pub(super) mod vital;
