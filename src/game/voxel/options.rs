//! Opening a world: checks its manifest against the caller's settings, and updates it.

use std::sync::Arc;

use super::impostor::Impostors;
use super::manifest::Manifest;
use super::rebase::OwnIds;
use super::reshape::reshape;
use super::source::VoxelSource;
use super::{Generator, Settings, VoxelError, World, WorldReader};
use crate::Database;
use crate::stream::{StreamOptions, Streamer};

/// What [`World::start`] leaves at its defaults.
#[derive(Clone, Debug)]
#[must_use]
pub struct WorldOptions {
    name: String,
    adopt_generator: bool,
    impostor_disk_cap: u64,
    threads: Option<usize>,
}

impl Default for WorldOptions {
    fn default() -> Self {
        Self {
            name: "voxel".to_owned(),
            adopt_generator: false,
            impostor_disk_cap: 256 << 20,
            threads: None,
        }
    }
}

impl WorldOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps several worlds in one database apart. The world uses the value `NAME/world` and the
    /// layers `NAME/edits` and `NAME/impostors`. Default `voxel`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Accepts another seed, chunk shape or generator. The terrain is then made anew from the
    /// given settings, and every edit keeps its place and its block. Default off.
    ///
    /// A new shape rewrites all edits, in one commit. If one lies above the new height, opening
    /// fails with [`VoxelError::OutsideWorld`] and changes nothing. A `World` that is still
    /// running refuses to save afterwards.
    pub fn adopt_generator(self, adopt_generator: bool) -> Self {
        Self { adopt_generator, ..self }
    }

    /// The most bytes of cached impostors, past which the oldest go. Default 256 MiB.
    pub fn impostor_disk_cap(self, bytes: u64) -> Self {
        Self { impostor_disk_cap: bytes, ..self }
    }

    /// As [`StreamOptions::threads`].
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The settings that the world was last opened with, or `None` if there is no such world.
    ///
    /// # Errors
    /// [`VoxelError::Database`] or [`VoxelError::BadManifest`] if that one value cannot be read.
    pub fn stored_settings(&self, db: &Database) -> Result<Option<Settings>, VoxelError> {
        Ok(Manifest::get(&db.values(), &self.part("world"))?.map(|manifest| manifest.settings))
    }

    /// As [`World::start`].
    pub fn start(
        &self,
        db: &Database,
        settings: &Settings,
        generator: impl Generator,
    ) -> Result<World, VoxelError> {
        let (manifest, reader) = self.open_reader(db, settings, Arc::new(generator))?;
        let settings = &settings.in_effect();
        let cache = self.part("impostors");
        let open_impostors =
            || Impostors::open(db, &cache, self.impostor_disk_cap, &reader, settings);
        let impostors =
            (settings.impostor_radius > settings.view_radius).then(open_impostors).transpose()?;
        let mut stream = StreamOptions::new(settings.view_radius)
            .coarse_radius(settings.impostor_radius)
            .load_budget(settings.load_budget);
        if let Some(threads) = self.threads {
            stream = stream.threads(threads);
        }
        let manifest_name = self.part("world");
        let source = VoxelSource { db: db.clone(), reader, manifest, manifest_name, impostors };
        Ok(World::new(settings.clone(), Streamer::batched(source, stream)))
    }

    fn open_reader(
        &self,
        db: &Database,
        settings: &Settings,
        generator: Arc<dyn Generator>,
    ) -> Result<(Manifest, WorldReader), VoxelError> {
        settings.check()?;
        let name = self.part("world");
        let stored = Manifest::get(&db.values(), &name)?;
        let edits = db.layer(&self.part("edits"))?;
        let own_ids = OwnIds::of(db, &edits, self.part("own-blocks"))?;
        let mut known = stored.clone();
        if let (Some(own_ids), Some(known)) = (&own_ids, &mut known) {
            own_ids.follow_base(db, &edits, (&name, known))?;
        }
        let manifest = match &known {
            Some(stored) => stored.reopened(settings, &*generator, self.adopt_generator)?,
            None if edits.count()? > 0 => {
                let cause = "it is gone, and there are edits".to_owned();
                return Err(VoxelError::BadManifest { name, cause });
            }
            None => Manifest::new(settings, &*generator, &[])?,
        };
        let reader = WorldReader::new(&manifest, generator, edits)?;

        let old_shape = stored.as_ref().map(Manifest::shape);
        let old_shape = old_shape.filter(|&shape| shape != reader.shape());
        // A reader can do without storing new names or radii, but not without moving the edits.
        let must_write = old_shape.is_some() || !db.is_read_only();
        let own_ids = own_ids.filter(|own_ids| !own_ids.are(&manifest));
        if must_write && (stored.as_ref() != Some(&manifest) || own_ids.is_some()) {
            let mut tx = db.write()?;
            if let Some(old_shape) = old_shape {
                reshape(&mut tx, &reader.edits, old_shape, reader.shape())?;
            }
            manifest.put(&mut tx, &name)?;
            own_ids.map_or(Ok(()), |own_ids| own_ids.put(&mut tx, &manifest))?;
            tx.commit()?;
        }
        Ok((manifest, reader))
    }

    fn part(&self, part: &str) -> String {
        format!("{}/{part}", self.name)
    }
}
