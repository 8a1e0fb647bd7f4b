//! What history stores in the internal layers: checkpoints, chains of old versions, and the keys
//! that changed. These are records and their arithmetic; `view` reads them and sealing writes them.
//!
//! The invariant: a checkpoint that keeps commit `c` sees, under each key, the version with the
//! lowest `until` that is not below `c`, and if there is none, what the history's base has.

pub(crate) mod chain;
pub(crate) mod changes;
pub(crate) mod checkpoint;
pub(crate) mod pool;
