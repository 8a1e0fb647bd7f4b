//! The owner's `colors.txt`.

use std::path::PathBuf;

use regionstore::Snapshot;
use regionstore::interop::mirror::{Dimension, Files};
use regionstore::map::BlockColours;

use crate::console::warn;
use crate::failure::{Result, Status};
use crate::text::read_typed;

#[derive(clap::Args)]
pub struct Colours {
    /// Lines of a block's name, red, green and blue, as minetestmapper takes them [default: the
    /// world's own colors.txt, over the built-in colours]
    #[arg(long, value_name = "FILE", alias = "colours")]
    colors: Option<PathBuf>,
}

impl Colours {
    /// `terrain` names a layer of the world whose colours are meant.
    pub fn load(&self, snapshot: &Snapshot, terrain: &str) -> Result<BlockColours> {
        let Some(path) = &self.colors else { return Ok(of_world(snapshot, terrain)) };
        BlockColours::parse(&read_typed(path)?)
            .map_err(|error| Status::Error.because(format!("{}: {error}", path.display())))
    }
}

/// Nobody asked for that file, so a flaw in it does not stop the map.
fn of_world(snapshot: &Snapshot, terrain: &str) -> BlockColours {
    let (Ok(files), Ok(dimension)) = (Files::of(snapshot), Dimension::find([terrain], None)) else {
        return BlockColours::new();
    };
    let path = PathBuf::from(dimension.world()).join("colors.txt");
    let read = || -> Result<_> {
        let bytes = files.read(&path)?.unwrap_or_default();
        Ok(BlockColours::parse(&encoding_rs::UTF_8.decode(&bytes).0)?)
    };
    read().unwrap_or_else(|failure| {
        warn(format!("the stored {} is not used: {}", path.display(), failure.message));
        BlockColours::new()
    })
}
