//! Other programs' formats, and the command.

mod corpus;
