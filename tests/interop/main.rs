//! Other programs' formats, and the command.

#[path = "../kit/mod.rs"]
mod kit;

mod command;
mod command_history;
mod command_process;
mod corpus;
mod export;
mod fixtures;
mod import;
mod luanti;
mod map;
mod minecraft;
mod mutation;
mod shell;
