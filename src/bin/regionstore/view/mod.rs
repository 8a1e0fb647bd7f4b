//! The page of `view`, and the server behind it. It only ever reads the database.

mod assets;
mod line;
mod places;
mod players;
mod recent;
mod server;
mod source;
mod tiles;
mod world;

use std::path::Path;

use regionstore::map::Atlas;

pub use self::server::Server;
use self::source::Source;
use crate::colours::Colours;
use crate::failure::{Result, Status};
use crate::open::Opener;

/// All that the page's questions are answered from.
pub struct Site {
    source: Source,
    atlas: Atlas,
    dimensions: world::Dimensions,
    tiles: tiles::Cache,
    places: places::Cache,
    players: players::Cache,
}

impl Site {
    pub fn open(open: &Opener, path: &Path, colours: &Colours) -> Result<Self> {
        let (source, db) = Source::open(open, path)?;
        let (now, dimensions) = (db.snapshot(), world::Dimensions::default());
        let Some(first) = dimensions.with_those_of(&now).into_iter().next() else {
            return Err(Status::Error.because(
                "the database has no world of Minecraft or Luanti; `snapshot` stores one, and \
                 `map` draws other layers",
            ));
        };
        let atlas = Atlas::new(colours.load(&now, first.terrain())?);
        let (tiles, places, players) = Default::default();
        Ok(Self { source, atlas, dimensions, tiles, places, players })
    }
}
