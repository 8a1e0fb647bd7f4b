//! A world's settings. They keep what was typed, and each getter gives the value in effect.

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
/// clamped by its getter. No release adds a field, so the postcard form may be stored or sent.
///
/// ```
/// use regionstore::voxel::Settings;
///
/// let settings = Settings::from_json(r#"{"seed": 7, "view_radius": 999}"#)?;
/// assert_eq!(settings.view_radius(), 32);
/// assert_eq!(settings.footprint(), [16.0, 16.0]);
/// # Ok::<(), regionstore::voxel::SettingsError>(())
/// ```
// The fields are the postcard format and part of the stored manifest: new options go in `WorldOptions`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "json::seed")]
    seed: u64,
    #[serde(deserialize_with = "json::three_counts")]
    chunk_blocks: [u32; 3],
    block_size: f32,
    #[serde(deserialize_with = "json::count")]
    view_radius: u32,
    #[serde(deserialize_with = "json::count")]
    impostor_radius: u32,
    #[serde(deserialize_with = "json::count")]
    impostor_step: u32,
    #[serde(deserialize_with = "json::count")]
    load_budget: u32,
    palette: Vec<String>,
    material: Option<String>,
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

    /// Reads what [`to_postcard`](Self::to_postcard) wrote, with the checks of `from_json`.
    pub fn from_postcard(bytes: &[u8]) -> Result<Self, SettingsError> {
        let settings: Self = postcard::from_bytes(bytes)
            .map_err(|error| SettingsError::malformed(format!("bad postcard: {error}")))?;
        settings.check()?;
        Ok(settings)
    }

    /// Every field in postcard, unclamped.
    pub fn to_postcard(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("numbers and strings always encode")
    }

    /// Refuses what no clamp can make usable.
    pub(super) fn check(&self) -> Result<(), SettingsError> {
        let [x, y, z] = self.chunk_blocks();
        let blocks = u128::from(x) * u128::from(y) * u128::from(z);
        if blocks > MAX_CHUNK_BLOCKS as u128 {
            let cause = format!(
                "a chunk of {x} x {y} x {z} is too large to hold: \
                 {blocks} blocks, where the limit is {MAX_CHUNK_BLOCKS}"
            );
            return Err(SettingsError::in_field("chunk_blocks", cause));
        }
        if !(self.block_size() * x.max(y).max(z) as f32).is_finite() {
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

    /// The seed of the terrain. Default 0.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Blocks in a chunk along x, y and z, each at least 1. Y is the world's height.
    /// Default `[16, 24, 16]`.
    pub fn chunk_blocks(&self) -> [u32; 3] {
        self.chunk_blocks.map(|blocks| blocks.max(1))
    }

    /// World units in a block, at least 0.01. Default 1.
    pub fn block_size(&self) -> f32 {
        self.block_size.max(MIN_BLOCK_SIZE)
    }

    /// A chunk's extent along x and z in world units.
    pub fn footprint(&self) -> [f32; 2] {
        let [x, _, z] = self.chunk_blocks();
        [x, z].map(|blocks| blocks as f32 * self.block_size())
    }

    /// Chunks around a viewer in full detail, at most 32. Default 5.
    pub fn view_radius(&self) -> u32 {
        self.view_radius.min(MAX_VIEW_RADIUS)
    }

    /// How far impostors reach, in chunks: at most 96, and at least the view radius.
    pub fn impostor_radius(&self) -> u32 {
        self.impostor_radius.clamp(self.view_radius(), MAX_IMPOSTOR_RADIUS)
    }

    /// Whether the impostor radius exceeds the view radius. By default it does not.
    pub fn impostors_on(&self) -> bool {
        self.impostor_radius() > self.view_radius()
    }

    /// Blocks between an impostor's samples, 1 to 64. Default 4.
    pub fn impostor_step(&self) -> u32 {
        self.impostor_step.clamp(1, MAX_IMPOSTOR_STEP)
    }

    /// The most chunks generated or loaded in a frame, at least 1. Default 3.
    pub fn load_budget(&self) -> u32 {
        self.load_budget.max(1)
    }

    /// Block names: air, the surface, what lies under it, then any others. Default empty.
    pub fn palette(&self) -> &[String] {
        &self.palette
    }

    /// The name of the material that all chunks share, for the renderer. Default none.
    pub fn material(&self) -> Option<&str> {
        self.material.as_deref()
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`chunk_blocks`](Self::chunk_blocks). A chunk too large is refused on opening.
    #[must_use]
    pub fn with_chunk_blocks(self, chunk_blocks: [u32; 3]) -> Self {
        Self { chunk_blocks, ..self }
    }

    /// Sets [`block_size`](Self::block_size).
    #[must_use]
    pub fn with_block_size(self, block_size: f32) -> Self {
        Self { block_size, ..self }
    }

    /// Sets [`view_radius`](Self::view_radius).
    #[must_use]
    pub fn with_view_radius(self, view_radius: u32) -> Self {
        Self { view_radius, ..self }
    }

    /// Sets [`impostor_radius`](Self::impostor_radius).
    #[must_use]
    pub fn with_impostor_radius(self, impostor_radius: u32) -> Self {
        Self { impostor_radius, ..self }
    }

    /// Sets [`impostor_step`](Self::impostor_step).
    #[must_use]
    pub fn with_impostor_step(self, impostor_step: u32) -> Self {
        Self { impostor_step, ..self }
    }

    /// Sets [`load_budget`](Self::load_budget).
    #[must_use]
    pub fn with_load_budget(self, load_budget: u32) -> Self {
        Self { load_budget, ..self }
    }

    /// Sets [`palette`](Self::palette).
    #[must_use]
    pub fn with_palette(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { palette: names.into_iter().map(|name| name.as_ref().to_owned()).collect(), ..self }
    }

    /// Sets [`material`](Self::material).
    #[must_use]
    pub fn with_material(self, material: impl Into<String>) -> Self {
        Self { material: Some(material.into()), ..self }
    }
}
