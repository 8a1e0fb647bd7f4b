//! An endless voxel world that stores its edits.
