//! Encrypted buckets: one random key for each, which a password unlocks.

mod change;
mod key;
mod keyring;

pub(crate) use change::{change_password, encrypt};
pub(super) use keyring::Keyring;
pub(crate) use keyring::Password;
