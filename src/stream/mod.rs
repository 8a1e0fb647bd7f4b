//! Keeps the chunks around moving viewers loaded.
