//! The stored description of a world: all that its edits depend on.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Generator, MAX_PALETTE_LEN, Palette, Settings, SettingsError, VoxelError};
use crate::typed::Schema;

// The order and types of the fields are the stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// As last opened.
    pub settings: Settings,
    pub generator_name: String,
    pub generator_version: u32,
    /// What the generator works from. It outlives changes to the settings' palette, or
    /// reordering that would change what the terrain is made of.
    pub terrain_palette: Vec<String>,
    /// The name of each block id in stored edits. Id 0 is air, and the list only grows.
    pub block_names: Vec<String>,
}

impl Manifest {
    pub fn schema() -> Schema<Self> {
        Schema::postcard(1)
    }

    /// For a world made now, whose stored ids so far have these names.
    pub fn new(
        settings: &Settings,
        generator: &dyn Generator,
        known_names: &[String],
    ) -> Result<Self, SettingsError> {
        let palette = Palette::new(settings.palette());
        Ok(Self {
            settings: settings.clone(),
            generator_name: generator.name().to_owned(),
            generator_version: generator.version(),
            block_names: extend_names(known_names, palette.names())?,
            terrain_palette: palette.names().to_vec(),
        })
    }

    /// This world, opened under `settings`.
    pub fn reopened(
        &self,
        settings: &Settings,
        generator: &dyn Generator,
        adopt: bool,
    ) -> Result<Self, VoxelError> {
        let new = Self::new(settings, generator, &self.block_names)?;
        let mut pairs = self.identity().into_iter().zip(new.identity());
        match pairs.find(|(stored, given)| stored != given) {
            None => Ok(Self { terrain_palette: self.terrain_palette.clone(), ..new }),
            Some(_) if adopt => Ok(new),
            Some(((what, stored), (_, given))) => Err(VoxelError::Mismatch { what, stored, given }),
        }
    }

    /// What must stay the same for the terrain under the edits to stay the same.
    pub fn identity(&self) -> [(&'static str, String); 3] {
        [
            ("seed", self.settings.seed().to_string()),
            ("chunk_blocks", format!("{:?}", self.settings.chunk_blocks())),
            ("generator", format!("{:?} version {}", self.generator_name, self.generator_version)),
        ]
    }
}

/// Appends the palette's new names. Air is whatever comes first, so it alone can be renamed.
fn extend_names(known: &[String], palette: &[String]) -> Result<Vec<String>, SettingsError> {
    let air = &palette[0];
    let solids = known.get(1..).unwrap_or_default();
    if let Some(old_air) = known.first()
        && old_air != air
        && (solids.contains(air) || palette.contains(old_air))
    {
        let problem =
            format!("the first entry is air, which in this world is {old_air:?}, not {air:?}");
        return Err(SettingsError::field("palette", problem));
    }
    let mut names = [&palette[..1], solids].concat();
    let mut seen: HashSet<&String> = solids.iter().chain([air]).collect();
    names.extend(palette.iter().filter(|name| seen.insert(name)).cloned());
    if names.len() > MAX_PALETTE_LEN {
        let problem =
            format!("with its earlier names, the world would have over {MAX_PALETTE_LEN}");
        return Err(SettingsError::field("palette", problem));
    }
    Ok(names)
}
