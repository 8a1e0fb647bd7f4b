//! Servers on loopback.

pub mod http;
pub mod s3;
