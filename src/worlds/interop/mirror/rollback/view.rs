//! The world's folder as it is now, and what the database knows of it.

use std::io;
use std::path::{Path, PathBuf};

use crate::interop::error::{InteropError, Result};
use crate::interop::foreign;
use crate::interop::luanti::server::refuse_if_running;
use crate::interop::minecraft::names::Area;
use crate::interop::minecraft::region::Region;
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::mirror::dimension::{self, Dimension, are_same_part};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::served::{self, LiveMap};
use crate::interop::mirror::source::listing::{Listing, Node};
use crate::interop::mirror::source::seed;
use crate::interop::mirror::source::survey::{LayerSource, Survey};
use crate::interop::mirror::store::manifest::{LayerRecord, Manifest};
use crate::interop::open_files::Server;
use crate::{Database, Entry};

pub(in crate::worlds::interop::mirror) struct View {
    pub survey: Survey,
    pub manifest: Manifest,
    /// That of the checkpoint to go back to, which may have dimensions that are empty by now.
    earlier: Option<Manifest>,
}

impl View {
    pub fn of(db: &Database, world: &Path, checkpoint: Option<&str>) -> Result<Self> {
        if !world.metadata().map_err(InteropError::io(world))?.is_dir() {
            return Err(foreign::not_a_folder(world));
        }
        let manifest = Manifest::load(&db.snapshot())?.unwrap_or_default();
        let listing = Listing::of(world, &manifest.excluded, db.path())?;
        let earlier =
            checkpoint.map(|name| Manifest::load(&db.open_checkpoint(name)?)).transpose()?;
        Ok(Self {
            survey: Survey::of(listing, &manifest, served::map_in(db, world)?),
            manifest,
            earlier: earlier.flatten(),
        })
    }

    /// The same, once no server has the world of that dimension or can start on it.
    pub fn without_server(
        self,
        db: &Database,
        dimension: Option<&str>,
        server: Server,
        locks: &mut SessionLocks,
    ) -> Result<Self> {
        let (world, dimension) = (self.root(), self.find_dimension(dimension)?);
        if let Some(LayerSource::Map { path, .. }) = self.survey.layers.get(dimension.terrain()) {
            refuse_if_running(&path.with_file_name(""), Server::SaidToBeStopped)?;
            // No server has a map of which we are the writer.
            if !self.survey.is_served() {
                server.must_be_confirmed(
                    path,
                    "Luanti has no lock that shows whether its server runs",
                )?;
            }
        } else {
            let folder = world.join(dimension::split(dimension.terrain()).0);
            locks.lock_around(&folder)?;
            let mut within_root = folder.ancestors().take_while(|it| it.starts_with(world));
            let level = within_root.find(|folder| folder.join("level.dat").exists());
            locks.lock_creating(level.unwrap_or(world))?;
        }
        // A server that was just stopping may have written since the first look.
        let again = Self::of(db, world, None)?;
        Ok(Self { earlier: self.earlier, ..again })
    }

    pub fn root(&self) -> &Path {
        &self.survey.listing.root
    }

    /// Among the world's dimensions, and those whose folder is there but has lost all its regions.
    pub fn find_dimension(&self, wanted: Option<&str>) -> Result<Dimension> {
        let Survey { listing, layers, .. } = &self.survey;
        let is_emptied = |(name, record): &(&String, &LayerRecord)| {
            matches!(record, LayerRecord::Regions(folder) if listing.nodes.contains_key(&folder.path))
                && !layers.keys().any(|present| are_same_part(name, present))
        };
        let stored = self.earlier.iter().chain([&self.manifest]).flat_map(|it| &it.layers);
        let emptied = stored.filter(is_emptied).map(|(name, _)| name);
        let names: Vec<_> = layers.keys().chain(emptied).map(String::as_str).collect();
        if names.is_empty() {
            return Err(InteropError::unknown_format(self.root(), "a Minecraft or Luanti world"));
        }
        Dimension::find(names, wanted)
    }

    /// The path of a layer's folder or map, which need not exist.
    pub fn path_of(&self, layer: &str) -> Option<InnerPath> {
        let found = self.survey.layers.get(layer).map(|source| source.path().clone());
        found.or_else(|| InnerPath::of(Path::new(layer)))
    }

    /// The place of a folder of regions, if all of it that counts can be read.
    pub fn place_of(&self, folder: &InnerPath) -> Result<PathBuf> {
        let listing = &self.survey.listing;
        let is_link = matches!(listing.nodes.get(folder), Some(Node::Link(_)));
        let (path, cause) = match listing.hidden().find(|hidden| hidden.parent() == *folder) {
            Some(file) => {
                (file, "it cannot be read, and a new file might hide it; mend or remove it")
            }
            None if is_link || listing.hides(folder) => {
                (folder, "it belongs to the dimension, but is a link or unreadable")
            }
            None => return folder.under(self.root()),
        };
        Err(InteropError::io(&path.under(self.root())?)(io::Error::other(cause)))
    }

    /// Fails unless the world that holds `terrain` is the one in `then`, where that layer lay at
    /// `earlier`. What other worlds in the folder are does not count.
    pub fn check_world(
        &self,
        db: &Database,
        terrain: &str,
        then: &Manifest,
        earlier: &InnerPath,
    ) -> Result<()> {
        let path = self.path_of(terrain).unwrap_or_default();
        let seeds = seed::seeds(&self.survey.listing);
        let compared = seed::around(&then.seeds, earlier).and_then(|(world, stored)| {
            // A world that the game has moved may have no seed of its own in its new place yet.
            let own = (path != *earlier).then(|| seeds.get(&path.parent())).flatten();
            Some((own.or_else(|| seeds.get(world).filter(|_| path.is_within(world)))?, stored))
        });
        let is_source = self.survey.listing.real_root == Path::new(&self.manifest.source);
        let difference = match compared {
            Some((seed, stored)) if seed != stored => {
                format!("its seed is {seed}, and the database has {stored}")
            }
            None if !is_source && !self.resembles_mirror(db, terrain) => {
                format!("hardly a chunk is as in {}", self.manifest.source)
            }
            _ => return Ok(()),
        };
        let cause = format!("it is not the world of that checkpoint: {difference}");
        Err(InteropError::Unconfirmed { path: path.parent().under(self.root())?, cause })
    }

    /// Whether a tenth of a sample of the mirror's chunks are the same in the folder.
    fn resembles_mirror(&self, db: &Database, terrain: &str) -> bool {
        const SAMPLE: u64 = 200;
        let (Some(layer), Some(source)) =
            (db.snapshot().find_layer(terrain), self.survey.layers.get(terrain))
        else {
            return false;
        };
        let live = |position| match source {
            LayerSource::Map { path, served, .. } => {
                LiveMap::open(path, served.as_ref()).ok()?.get(position).ok()?
            }
            LayerSource::Regions { regions, .. } => {
                let (area, slot) = Area::of(position);
                Region::open(&regions.get(&area)?.file).ok()?.read(slot).ok()?
            }
        };
        let step = (layer.count().unwrap_or(0) / SAMPLE).max(1) as usize;
        let is_same = |entry: Entry| Some(*entry.read().ok()? == *live(entry.position())?.bytes);
        let sample: Vec<_> = layer.iter().flatten().step_by(step).map(is_same).collect();
        sample.iter().filter(|it| **it == Some(true)).count() * 10 >= sample.len()
    }
}
