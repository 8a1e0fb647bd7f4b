//! Baked pathfinding steps.

#![allow(dead_code)]

mod answer;
mod area;
mod cell;
mod chunk;
mod compact;
mod malformed;
mod planar;
mod rule;
mod source;
#[cfg(feature = "swb")]
pub mod swb;
mod terrain;

pub use self::answer::{Answer, Reason};
pub use self::area::Area;
pub use self::cell::{Cell, Direction, Steps};
pub use self::chunk::StepChunk;
pub use self::malformed::Malformed;
pub use self::rule::StepRule;
pub use self::source::{SourceError, StepSource};
pub use self::terrain::{Column, Matter, Terrain};
