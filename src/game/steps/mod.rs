//! Baked pathfinding steps, warm from the first search.
//!
//! For every cell of a map, a [`StepCache`] keeps which of the eight steps out of it a walker or
//! a swimmer can take, and at what height each lands. A pathfinder reads those instead of probing
//! terrain. The cache is never wrong: where it does not know, the query falls through, and the
//! game probes as it did before.
//!
//! The steps come from the game's own rule, as a [`StepSource`], or from a [`StepRule`] over its
//! [`Terrain`].
//!
//! ```
//! use regionstore::steps::{Area, Column, Direction, Matter};
//! use regionstore::steps::{BoxError, StepCache, StepRule, Terrain};
//! use regionstore::Database;
//!
//! struct Stairs;
//!
//! impl Terrain for Stairs {
//!     fn column(&self, x: i32, _y: i32) -> Result<Column, BoxError> {
//!         Ok(Column::default().with(-128..x, Matter::Solid))
//!     }
//! }
//!
//! let db = Database::in_memory()?;
//! let (rule, map) = (StepRule::new(), Area::new([0, 0], [63, 63]));
//! let mut cache = StepCache::open(&db, "stairs", map, rule.fingerprint(1))?;
//! cache.bake(Area::ALL, &rule.over(Stairs))?; // nothing to do next time
//!
//! let steps = cache.query(20, 9, 20).steps().unwrap();
//! assert_eq!(steps.walk(Direction::East), Some(21));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(all(doctest, feature = "voxel", feature = "swb"))]
#[doc = include_str!("../../../docs/steps.md")]
mod manual {}

mod answer;
mod area;
mod cache;
mod cell;
mod chunk;
pub(crate) mod compact;
mod error;
#[cfg(not(feature = "voxel"))]
mod fixed;
pub(crate) mod malformed;
mod mover;
pub(crate) mod planar;
mod rule;
mod source;
pub(crate) mod stored;
mod terrain;
#[cfg(feature = "voxel")]
mod voxel;

#[cfg(not(feature = "voxel"))]
pub(crate) use self::fixed::Follower;
#[cfg(feature = "voxel")]
pub(crate) use self::voxel::{Follower, LiveEdits};

pub use self::answer::{Answer, Reason};
pub use self::area::Area;
pub use self::cache::{Cover, StepCache, StepStats};
pub use self::cell::{Cell, Direction, Steps};
pub use self::chunk::StepChunk;
pub use self::error::BakeError;
pub use self::malformed::DecodeError;
pub use self::mover::Mover;
pub use self::rule::{RuleSource, StepRule};
pub use self::source::{BoxError, StepSource};
pub use self::terrain::{Column, Matter, Terrain};
#[cfg(feature = "voxel")]
pub use self::voxel::VoxelTerrain;
