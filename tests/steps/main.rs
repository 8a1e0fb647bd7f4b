//! The step cache and `.swb` files.

mod encoding;
mod files;
mod rule;
mod support;
