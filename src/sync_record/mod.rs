//! SYNC records.
