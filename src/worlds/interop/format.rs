//! The formats that this build reads and writes.

use std::fmt;

/// A way of storing a world that is not ours.
// The numbers are spelt out so that they do not depend on the features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Minecraft's `.mca` and `.mcr` regions.
    #[cfg(feature = "anvil")]
    Anvil = 0,
    /// Minecraft regions as `.linear` files, version 1.
    #[cfg(feature = "anvil")]
    Linear = 1,
    /// A Luanti (Minetest) `map.sqlite`.
    #[cfg(feature = "luanti")]
    Luanti = 2,
    /// A `.swb` step cache.
    #[cfg(feature = "swb")]
    Swb = 3,
    /// SYNC records in files named `x.y.z.sync`.
    #[cfg(feature = "sync-record")]
    Sync = 4,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match *self {
            #[cfg(feature = "anvil")]
            Self::Anvil => "Anvil",
            #[cfg(feature = "anvil")]
            Self::Linear => "Linear",
            #[cfg(feature = "luanti")]
            Self::Luanti => "Luanti",
            #[cfg(feature = "swb")]
            Self::Swb => ".swb",
            #[cfg(feature = "sync-record")]
            Self::Sync => "SYNC",
        })
    }
}
