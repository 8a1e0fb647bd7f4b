//! The manifest of a world, a stored value: all that its edits depend on.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::shape::Shape;
use super::{Generator, MAX_PALETTE_LEN, Palette, Settings, SettingsError, VoxelError};
use crate::{Chunk, Stamp, Transaction, Values};

/// The schema version of the value.
const VERSION: u16 = 1;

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
    pub fn shape(&self) -> Shape {
        Shape(self.settings.in_effect().chunk_blocks)
    }

    pub fn get(values: &Values, name: &str) -> Result<Option<Self>, VoxelError> {
        values.get(name)?.map(|value| Self::decode(&value, name)).transpose()
    }

    fn decode(value: &Chunk, name: &str) -> Result<Self, VoxelError> {
        let manifest = match value.stamp().version() {
            VERSION => Self::parse(value),
            0 => Err("it has no schema version".to_owned()),
            newer => return Err(VoxelError::newer(&format!("the value {name:?}"), newer)),
        };
        manifest.map_err(|cause| VoxelError::BadManifest { name: name.into(), cause })
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (manifest, rest) =
            postcard::take_from_bytes::<Self>(bytes).map_err(|error| error.to_string())?;
        if !rest.is_empty() {
            return Err("bytes follow its end".to_owned());
        }
        manifest.settings.check().map_err(|error| error.to_string())?;
        Ok(manifest)
    }

    pub fn put(&self, tx: &mut Transaction, name: &str) -> crate::Result<()> {
        let (bytes, stamp) = self.stored_form();
        tx.put_value_stamped(name, bytes, stamp)
    }

    pub fn stored_form(&self) -> (Vec<u8>, Stamp) {
        let bytes = postcard::to_stdvec(self).expect("numbers and strings always encode");
        (bytes, Stamp::new().with_version(VERSION))
    }

    /// What must replace the `stored` one, if anything, for it to give edits the meaning that this
    /// manifest does. A restore or a second opening may have changed it.
    pub fn uphold(&self, stored: Option<Self>, name: &str) -> Result<Option<Self>, VoxelError> {
        let Some(stored) = stored else { return Ok(Some(self.clone())) };
        // Air is id 0 under any name.
        let mut names = stored.block_names.iter().zip(&self.block_names).skip(1);
        if stored.shape() != self.shape() || names.any(|(stored, own)| stored != own) {
            return Err(VoxelError::Replaced { name: name.into() });
        }
        let lacks_names = stored.block_names.len() < self.block_names.len();
        Ok(lacks_names.then(|| Self { block_names: self.block_names.clone(), ..stored }))
    }

    /// For a world made now, whose stored ids so far have these names.
    pub fn new(
        settings: &Settings,
        generator: &dyn Generator,
        known_names: &[String],
    ) -> Result<Self, SettingsError> {
        let palette = Palette::new(&settings.palette);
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
            Some(((what, stored), (_, given))) => {
                Err(VoxelError::Mismatch { what: what.into(), stored, given })
            }
        }
    }

    /// What must stay the same for the terrain under the edits to stay the same.
    pub fn identity(&self) -> [(&'static str, String); 3] {
        [
            ("seed", self.settings.seed.to_string()),
            ("chunk_blocks", format!("{:?}", self.shape().0)),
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
        let cause =
            format!("the first entry is air, which in this world is {old_air:?}, not {air:?}");
        return Err(SettingsError::in_field("palette", cause));
    }
    let mut names = [&palette[..1], solids].concat();
    let mut seen: HashSet<&String> = solids.iter().chain([air]).collect();
    names.extend(palette.iter().filter(|name| seen.insert(name)).cloned());
    if names.len() > MAX_PALETTE_LEN {
        let cause = format!("with its earlier names, the world would have over {MAX_PALETTE_LEN}");
        return Err(SettingsError::in_field("palette", cause));
    }
    Ok(names)
}
