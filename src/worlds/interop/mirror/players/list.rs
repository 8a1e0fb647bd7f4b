//! Lists the players of a checkpoint, with where they were and what they had.

use std::path::Path;

use super::luanti::{PlayerFile, Players};
use super::minecraft::{World, noted_name};
use super::names::Names;
use super::{Game, Source};
use crate::changes::Item;
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::players::PlayerTables;
use crate::interop::luanti::world::setting_in;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::stored::Files;
use crate::interop::nbt::Value;
use crate::{ErrorKind, Snapshot};

/// Luanti keeps a position in tenths of a node.
const TENTHS: f64 = 10.0;

/// A player of either game at one moment.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Player {
    /// Their UUID, or in Luanti their name.
    pub id: String,
    /// `None` if the server no longer knows it.
    pub name: Option<String>,
    /// The world's folder in the source, which is empty if the source is the world.
    pub world: String,
    /// Such as `minecraft:the_nether`. Luanti has none.
    pub dimension: Option<String>,
    /// In the coordinates that a player sees.
    pub position: Option<[f64; 3]>,
    /// In Minecraft the lists are `Inventory`, `equipment` and `EnderItems`.
    pub inventory: Vec<Item>,
    /// Why the rest is unknown, if their file is broken. If that holds all of a world's players,
    /// there is one with an empty id.
    pub unreadable: Option<String>,
}

/// The players of all worlds in a mirror, by name. A database that is no mirror has none.
///
/// Minecraft's names are those of the stored `usercache.json` and the server's other lists. Where
/// only a world is mirrored, they are looked up beside its folder on this machine.
///
/// # Errors
/// [`InteropError::Database`]. A player's broken file is [none](Player::unreadable).
pub fn players(at: &Snapshot) -> Result<Vec<Player>, InteropError> {
    let Some(files) = Files::if_any(at)? else { return Ok(Vec::new()) };
    let (source, mut players) = (Source::Stored(&files), Vec::new());
    for (folder, game) in source.worlds() {
        let blank = Player { world: folder.to_string(), ..Player::default() };
        match game {
            Game::Minecraft => players.extend(of_minecraft(&files, &folder, &blank)?),
            Game::Luanti => match of_luanti(source, &folder, &blank) {
                Ok(found) => players.extend(found),
                Err(error) => players.push(blank.unless(Err(error))?),
            },
        }
    }
    let name = |player: &Player| player.name.as_ref().map(|name| name.to_lowercase());
    players.sort_by_cached_key(|player| (player.name.is_none(), name(player), player.id.clone()));
    Ok(players)
}

impl Player {
    /// Notes why reading has failed, unless the failure is the database's as a whole.
    fn unless(self, read: Result<()>) -> Result<Self> {
        use ErrorKind::{Damaged, NotFound, OverLimit};
        match read {
            Err(InteropError::Database(error))
                if !matches!(error.kind(), Damaged | NotFound | OverLimit) =>
            {
                Err(error.into())
            }
            read => Ok(Self { unreadable: read.err().map(|error| error.to_string()), ..self }),
        }
    }

    fn read_nbt(&mut self, nbt: Value) {
        self.name = self.name.take().or_else(|| noted_name(nbt));
        self.dimension = nbt.get("Dimension").and_then(|dimension| {
            Some(match dimension.integer() {
                Some(0) => "minecraft:overworld".into(),
                Some(-1) => "minecraft:the_nether".into(),
                Some(1) => "minecraft:the_end".into(),
                Some(other) => format!("DIM{other}"),
                None => dimension.string()?.into(),
            })
        });
        let axes = nbt.get("Pos").into_iter().flat_map(|it| it.elements()).map(|it| it.float());
        self.position = position(axes, 1.0);
        let lists = ["Inventory", "equipment", "EnderItems"];
        self.inventory = lists
            .into_iter()
            .flat_map(|list| Some(Item::all_in(nbt.compound()?, list)))
            .flatten()
            .collect();
    }

    fn read_rows(&mut self, tables: &PlayerTables) -> Result<()> {
        self.position =
            position(tables.position(&self.id)?.into_iter().flatten().map(Some), TENTHS);
        let stacks = tables.stacks(&self.id)?.into_iter().filter_map(|(list, slot, text)| {
            Some(Item { list, slot: Some(slot), ..Item::from_itemstring(&text)? })
        });
        self.inventory = stacks.collect();
        Ok(())
    }

    fn read_text(&mut self, source: Source, file: &PlayerFile) -> Result<()> {
        let text = setting_in(&file.settings, "position").unwrap_or_default();
        let axes = text.trim_matches(['(', ')']).split(',').map(|it| it.trim().parse().ok());
        self.position = position(axes, TENTHS);
        let items = Item::from_inventory(&mut &file.inventory[..]);
        self.inventory = items.map_err(|why| source.damaged(&file.path, &why.to_string()))?;
        Ok(())
    }
}

fn position(mut axes: impl Iterator<Item = Option<f64>>, unit: f64) -> Option<[f64; 3]> {
    let mut next = || Some(axes.next()?? / unit).filter(|axis| axis.is_finite());
    Some([next()?, next()?, next()?])
}

fn of_minecraft(files: &Files, folder: &InnerPath, blank: &Player) -> Result<Vec<Player>> {
    let (world, mut names) = (World::of(Source::Stored(files), folder), Names::default());
    names.add_around(world.source, folder);
    if folder.is_root() {
        names.add_above(Path::new(&files.manifest.source));
    }
    let one = |id: String| {
        let mut player = Player { name: names.0.get(&id).cloned(), id, ..blank.clone() };
        let mut read = || {
            // On a server, what `level.dat` has is left from when the world was a single player's.
            if let Some(file) = world.read(&world.files_of(&player.id)[0])? {
                player.read_nbt(file.root());
            } else if let Some(level) = world.read(&world.level_file())? {
                level.single_player().into_iter().for_each(|(_, nbt)| player.read_nbt(nbt));
            }
            Ok(())
        };
        let read = read();
        player.unless(read)
    };
    world.ids().into_iter().map(one).collect()
}

fn of_luanti(source: Source, folder: &InnerPath, blank: &Player) -> Result<Vec<Player>> {
    let players = Players::of(source, folder)?;
    let one = |name: String| {
        let mut player = Player { id: name.clone(), name: Some(name), ..blank.clone() };
        let read = match &players {
            Players::Tables(tables) => tables.iter().try_for_each(|it| player.read_rows(it)),
            Players::Files(files) => player.read_text(source, &files[&player.id]),
        };
        player.unless(read)
    };
    players.names()?.into_iter().map(one).collect()
}
