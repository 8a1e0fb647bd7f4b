//! Pooled values, of which history keeps no old versions.
//!
//! Such a value is named for its content, and its owner removes it only once no checkpoint needs
//! it. So every checkpoint can share the present's one copy, and a removal frees it for good.

use crate::engine::format::LayerId;
use crate::engine::format::key::Key;

/// What their names start with.
pub(crate) const POOL_PREFIX: &str = "~pooled/";

pub(crate) fn is_pooled(layer: LayerId, key: &Key) -> bool {
    layer == LayerId::VALUES && key.name().starts_with(POOL_PREFIX)
}
