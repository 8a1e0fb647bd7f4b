//! A world's settings. They keep what was typed, and are clamped where they are used.

mod error;
mod json;
mod text;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::error::SettingsError;

/// Blocks in one chunk: 32 MiB in memory, and still one record if every one is edited.
pub const MAX_CHUNK_BLOCKS: usize = 1 << 24;

/// Block names that a world can have had, since a block is 16 bits.
pub const MAX_PALETTE_LEN: usize = 1 << 16;

const MAX_VIEW_RADIUS: u32 = 32;
const MAX_IMPOSTOR_RADIUS: u32 = 96;
const MAX_IMPOSTOR_STEP: u32 = 64;
const MIN_BLOCK_SIZE: f32 = 0.01;

/// The shape of a voxel world and how far it is streamed.
///
/// Every field is optional in JSON. A value out of range is kept as far as its type can hold it, and
/// clamped [where it is used](Self::in_effect). No release adds a field, so the postcard form may be stored or sent.
///
/// ```
/// use regionstore::voxel::Settings;
///
/// let settings = Settings::from_json(r#"{"seed": 7, "view_radius": 999}"#)?;
/// assert_eq!(settings, Settings { seed: 7, view_radius: 999, ..Settings::default() });
/// assert_eq!(settings.in_effect().view_radius, 32);
/// # Ok::<(), regionstore::voxel::SettingsError>(())
/// ```
// The fields are the postcard format and part of the stored manifest: new options go in `WorldOptions`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The seed of the terrain. Default 0.
    #[serde(deserialize_with = "json::seed")]
    pub seed: u64,
    /// Blocks in a chunk along x, y and z, each at least 1. Y is the world's height.
    /// Default `[16, 24, 16]`. A chunk over [`MAX_CHUNK_BLOCKS`] is refused on opening.
    #[serde(deserialize_with = "json::three_counts")]
    pub chunk_blocks: [u32; 3],
    /// World units in a block, at least 0.01. Default 1.
    pub block_size: f32,
    /// Chunks around a viewer in full detail, at most 32. Default 5.
    #[serde(deserialize_with = "json::count")]
    pub view_radius: u32,
    /// How far impostors reach, in chunks: at most 96. They are off unless it exceeds the view
    /// radius. Default 0.
    #[serde(deserialize_with = "json::count")]
    pub impostor_radius: u32,
    /// Blocks between an impostor's samples, 1 to 64. Default 4.
    #[serde(deserialize_with = "json::count")]
    pub impostor_step: u32,
    /// The most chunks generated or loaded in a frame, at least 1. Default 3.
    #[serde(deserialize_with = "json::count")]
    pub load_budget: u32,
    /// Block names: air, the surface, what lies under it, then any others. Default empty.
    pub palette: Vec<String>,
    /// The name of the material that all chunks share, for the renderer. Default none.
    pub material: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            chunk_blocks: [16, 24, 16],
            block_size: 1.0,
            view_radius: 5,
            impostor_radius: 0,
            impostor_step: 4,
            load_budget: 3,
            palette: Vec::new(),
            material: None,
        }
    }
}

impl Settings {
    /// Reads JSON in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.
    ///
    /// # Errors
    /// If the bytes are not one JSON object. A misspelt field, a value of the wrong type or a
    /// chunk over [`MAX_CHUNK_BLOCKS`] is an error that names its [field](SettingsError::field).
    pub fn from_json(bytes: impl AsRef<[u8]>) -> Result<Self, SettingsError> {
        let settings = json::parse(&text::decode(bytes.as_ref())?)?;
        settings.check()?;
        Ok(settings)
    }

    /// [`from_json`](Self::from_json) on a file of up to 16 MiB, whose path is in any error.
    pub fn from_json_file(path: impl AsRef<Path>) -> Result<Self, SettingsError> {
        let path = path.as_ref();
        text::read_file(path).and_then(Self::from_json).map_err(|error| error.in_file(path))
    }

    /// Every field as indented JSON, unclamped.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("numbers and strings always encode")
    }

    /// The same with each value clamped into its range, as a world uses it.
    #[must_use]
    pub fn in_effect(&self) -> Self {
        let view_radius = self.view_radius.min(MAX_VIEW_RADIUS);
        Self {
            chunk_blocks: self.chunk_blocks.map(|blocks| blocks.max(1)),
            block_size: self.block_size.max(MIN_BLOCK_SIZE),
            view_radius,
            impostor_radius: self.impostor_radius.clamp(view_radius, MAX_IMPOSTOR_RADIUS),
            impostor_step: self.impostor_step.clamp(1, MAX_IMPOSTOR_STEP),
            load_budget: self.load_budget.max(1),
            ..self.clone()
        }
    }

    /// Refuses what no clamp can make usable.
    pub(super) fn check(&self) -> Result<(), SettingsError> {
        let Self { chunk_blocks: [x, y, z], block_size, .. } = self.in_effect();
        let blocks = u128::from(x) * u128::from(y) * u128::from(z);
        if blocks > MAX_CHUNK_BLOCKS as u128 {
            let cause = format!(
                "a chunk of {x} x {y} x {z} is too large to hold: \
                 {blocks} blocks, where the limit is {MAX_CHUNK_BLOCKS}"
            );
            return Err(SettingsError::in_field("chunk_blocks", cause));
        }
        if !(block_size * x.max(y).max(z) as f32).is_finite() {
            let cause = "it is so large that a chunk's size does not fit an f32".to_owned();
            return Err(SettingsError::in_field("block_size", cause));
        }
        if self.palette.len() > MAX_PALETTE_LEN {
            let cause =
                format!("{} names, where the limit is {MAX_PALETTE_LEN}", self.palette.len());
            return Err(SettingsError::in_field("palette", cause));
        }
        Ok(())
    }
}
