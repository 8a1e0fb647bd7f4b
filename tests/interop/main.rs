//! Other programs' formats, and the command.

mod corpus;
mod fixtures;
mod luanti;
mod minecraft;
mod mutation;
