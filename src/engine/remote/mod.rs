//! A world in object storage: requests, caches, and the index and root that lie there.
//!
//! The invariant: a root lists only objects that are in the store, and is replaced only by a put
//! that names the root before it. A store that fails is `Unavailable`, never absence or damage.

pub(crate) mod cache;
#[cfg(feature = "bucket")]
pub(crate) mod client;
pub(crate) mod collect;
#[cfg(feature = "bucket")]
pub(crate) mod encryption;
mod envelope;
pub(crate) mod files;
mod host;
mod index;
pub(crate) mod link;
pub(crate) mod merge;
mod merged;
mod probe;
mod protection;
mod retry;
pub(crate) mod roots;
pub(crate) mod store;
pub(crate) mod upload;
mod world;

pub(crate) use envelope::wrap;
pub(crate) use host::Host;
pub(crate) use protection::Keys;
pub(crate) use world::World;
