//! Other programs' worlds, in and out.
