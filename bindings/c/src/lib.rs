//! The C interface. Its doc comments become `include/regionstore.h`, whose first lines are the
//! contract that a caller keeps.
//!
//! # Safety
//!
//! By that contract a pointer is null or valid, a handle is freed once and not used afterwards, and
//! a handle that is passed as mutable is used by one thread at a time. That is just what
//! `Option<&T>`, `Option<Box<T>>` and `Option<&mut T>` promise, and they have a pointer's layout.
//! So calls take those, and `MaybeUninit` for what they only write. Flags come as integers, never as
//! enums. This leaves `unsafe` for strings and arrays (`arguments`), the owner inside a chunk
//! (`chunk`), a transaction's lifetime and thread (`transaction`) and the log's callback (`logger`).
//!
//! Every call that can panic runs inside `status::guard`.

mod arguments;
mod batch;
mod chunk;
mod cursor;
mod database;
mod history;
mod layer;
mod logger;
mod overlay;
mod status;
mod steps;
mod transaction;
mod upkeep;

/// The version of the interface that this header describes. It rises whenever a program built
/// against the old header would go wrong. Added calls and failure codes do not raise it.
pub const RGN_ABI_VERSION: u32 = 2;

/// The library's RGN_ABI_VERSION. Compare the two before any other call. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_abi_version() -> u32 {
    RGN_ABI_VERSION
}

// What the header says of threads.
const _: () = {
    const fn any_thread<T: Send + Sync>() {}
    const fn one_thread_at_a_time<T: Send>() {}
    any_thread::<database::RgnDatabase>();
    any_thread::<layer::RgnLayer>();
    any_thread::<history::RgnSnapshot>();
    any_thread::<upkeep::RgnProgress>();
    any_thread::<upkeep::RgnReport>();
    any_thread::<regionstore::Chunk>();
    any_thread::<steps::RgnStepCache>();
    one_thread_at_a_time::<batch::RgnBatch>();
    one_thread_at_a_time::<cursor::RgnCursor>();
    one_thread_at_a_time::<steps::RgnCover>();
};
