//! Other programs' formats, and the command.

#[path = "../kit/mod.rs"]
mod kit;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../database/bucket/mock/mod.rs"]
mod mock;

mod command;
mod command_bucket;
mod command_checkpoints;
mod command_history;
mod command_overlay;
mod command_password;
mod command_process;
mod command_upkeep;
mod contents;
mod corpus;
mod export;
mod fixtures;
mod import;
mod layouts;
mod luanti;
mod map;
mod minecraft;
mod misplaced;
mod mutation;
mod nightly;
mod overwrite;
mod playable;
mod rollback;
mod serve;
mod shell;
mod snapshot;
mod snapshot_doubts;
mod snapshot_frozen;
mod terrain;
mod trim;
mod typing;
mod unknowns;
mod worlds;
