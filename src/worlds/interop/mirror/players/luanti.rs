//! Luanti's players: rows of `players.sqlite`, or a text file for each.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

use super::Source;
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::connect::{COPY_NAME, private_folder};
use crate::interop::luanti::players::PlayerTables;
use crate::interop::luanti::world::{SETTINGS_FILE, setting_in};
use crate::interop::mirror::path::InnerPath;

pub(in crate::worlds::interop::mirror) const TABLES_FILE: &str = "players.sqlite";
/// The line between the settings in a player's file and their inventory.
const END_OF_SETTINGS: &[u8] = b"PlayerArgsEnd";

/// The players of one world at one moment.
pub(in crate::worlds::interop::mirror) enum Players {
    /// `None` until the first player has joined.
    Tables(Option<PlayerTables>),
    /// By name, which a file's own need not be.
    Files(BTreeMap<String, PlayerFile>),
}

pub(in crate::worlds::interop::mirror) struct PlayerFile {
    pub path: InnerPath,
    /// With the line that ends them.
    pub settings: Vec<u8>,
    pub inventory: Vec<u8>,
}

impl Players {
    pub fn of(source: Source, world: &InnerPath) -> Result<Self> {
        let (settings, tables) = (world.join(SETTINGS_FILE), world.join(TABLES_FILE));
        let back_end = setting_in(&source.read(&settings)?.unwrap_or_default(), "player_backend");
        let unset = if source.has_file(&tables) { "sqlite3" } else { "files" };
        match back_end.as_deref().unwrap_or(unset) {
            "sqlite3" => source
                .has_file(&tables)
                .then(|| open(source, &tables))
                .transpose()
                .map(Self::Tables),
            "files" => {
                let (folder, mut files) = (world.join("players"), BTreeMap::new());
                for path in source.files_in(&folder) {
                    if let Some((name, file)) =
                        PlayerFile::parse(path, source.read(path)?.unwrap_or_default())
                    {
                        // The server takes the first, which has the shortest name.
                        files.entry(name).or_insert(file);
                    }
                }
                Ok(Self::Files(files))
            }
            other => Err(InteropError::Unsupported {
                path: settings.to_string().into(),
                what: format!("the player back end {other:?}"),
                advice: "move the players with `luantiserver --migrate-players sqlite3`".into(),
            }),
        }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        match self {
            Self::Tables(tables) => tables.as_ref().map_or(Ok(Vec::new()), PlayerTables::names),
            Self::Files(files) => Ok(files.keys().cloned().collect()),
        }
    }
}

fn open(source: Source, path: &InnerPath) -> Result<PlayerTables> {
    let files = match source {
        Source::Live(listing) => {
            let place = path.under(&listing.root)?;
            return PlayerTables::open(&place, &place, None);
        }
        Source::Stored(files) => files,
    };
    let folder = private_folder()?;
    let place = folder.path().join(COPY_NAME);
    let mut copy = File::create_new(&place).map_err(InteropError::io(&place))?;
    files.stream(path, &mut |bytes| copy.write_all(bytes).map_err(InteropError::io(&place)))?;
    drop(copy);
    PlayerTables::open(&place, path.to_string().as_ref(), Some(folder))
}

impl PlayerFile {
    /// With the player's name. `None` if it is no player's, as the server too would find.
    fn parse(path: &InnerPath, mut settings: Vec<u8>) -> Option<(String, Self)> {
        let mut end = 0;
        settings.split_inclusive(|&byte| byte == b'\n').find(|line| {
            end += line.len();
            line.trim_ascii() == END_OF_SETTINGS
        })?;
        let inventory = settings.split_off(end);
        Some((setting_in(&settings, "name")?, Self { path: path.clone(), settings, inventory }))
    }
}
