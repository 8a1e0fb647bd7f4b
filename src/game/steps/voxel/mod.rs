//! Steps over the voxel world, which follow its edits by themselves.

mod edits;
mod follower;
mod terrain;

pub(crate) use self::edits::LiveEdits;
pub(crate) use self::follower::Follower;
pub use self::terrain::VoxelTerrain;
