//! Minecraft's players: a file of NBT for each, and until 26.1 the single player in `level.dat`.

use std::collections::BTreeSet;

use super::Source;
use crate::interop::error::Result;
use crate::interop::minecraft::layout::codec;
use crate::interop::mirror::path::InnerPath;
use crate::interop::nbt::{self, Compound, Encoded, Value};

pub(in crate::worlds::interop::mirror) const LEVEL_FILE: &str = "level.dat";
/// What stands for a single player of a version that gave them no UUID.
const SINGLE_PLAYER: &str = "singleplayer";
/// A longer name is that of a file which the game was writing, or found broken.
const UUID_LEN: usize = 36;
/// The folders of players, statistics and advancements: from 26.1, from 1.7.6, and before.
const LAYOUTS: [[&str; 3]; 3] = [
    ["players/data", "players/stats", "players/advancements"],
    ["playerdata", "stats", "advancements"],
    ["players", "stats", "advancements"],
];

/// One world at one moment.
pub(in crate::worlds::interop::mirror) struct World<'a> {
    pub source: Source<'a>,
    pub folder: &'a InnerPath,
    /// `None` if it has no folder of players.
    pub layout: Option<[&'static str; 3]>,
}

/// A file's NBT, which is whole.
pub(in crate::worlds::interop::mirror) struct NbtFile(Encoded);

impl NbtFile {
    pub fn root(&self) -> Value<'_> {
        self.0.value()
    }

    /// Of a `level.dat`.
    pub fn level_data(&self) -> Option<Value<'_>> {
        self.root().get("Data").filter(|data| data.compound().is_some())
    }

    /// Of a `level.dat`, with their id.
    pub fn single_player(&self) -> Option<(String, Value<'_>)> {
        let player = self.level_data()?.get("Player").filter(|it| it.compound().is_some())?;
        let id = uuid(player).map_or(SINGLE_PLAYER.into(), |uuid| {
            let hex = format!("{uuid:032x}");
            [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
        });
        Some((id, player))
    }
}

/// Four ints from 1.16, and two longs before.
fn uuid(player: Value) -> Option<u128> {
    match player.get("UUID") {
        Some(ints) => {
            ints.ints().map(|int| u128::from(int as u32)).reduce(|all, it| all << 32 | it)
        }
        None => {
            let half = |name| Some(u128::from(player.get(name)?.integer()? as u64));
            Some(half("UUIDMost")? << 64 | half("UUIDLeast")?)
        }
    }
}

impl<'a> World<'a> {
    pub fn of(source: Source<'a>, folder: &'a InnerPath) -> Self {
        let layout = LAYOUTS.into_iter().find(|[players, ..]| source.has(&folder.join(players)));
        Self { source, folder, layout }
    }

    /// A player's own file, and those of their statistics and advancements.
    pub fn files_of(&self, id: &str) -> [InnerPath; 3] {
        let [players, statistics, advancements] = self.layout.unwrap_or(LAYOUTS[1]);
        [(players, "dat"), (statistics, "json"), (advancements, "json")]
            .map(|(folder, end)| self.folder.join(folder).join(format!("{id}.{end}")))
    }

    pub fn level_file(&self) -> InnerPath {
        self.folder.join(LEVEL_FILE)
    }

    /// A `level.dat` that cannot be read hides only its own player.
    pub fn ids(&self) -> BTreeSet<String> {
        let folder = self.files_of("")[0].parent();
        let stems = self.source.files_in(&folder).filter_map(|it| it.name().strip_suffix(".dat"));
        let level = self.read(&self.level_file()).ok().flatten();
        let single = level.and_then(|level| Some(level.single_player()?.0));
        stems.filter(|stem| stem.len() <= UUID_LEN).map(String::from).chain(single).collect()
    }

    pub fn read(&self, path: &InnerPath) -> Result<Option<NbtFile>> {
        let Some(stored) = self.source.read(path)? else { return Ok(None) };
        let plain = codec::unpacker(codec::GZIP).and_then(|unpack| unpack(stored));
        let plain = plain.map_err(|cause| self.source.damaged(path, &cause))?;
        let root = Compound::root(&plain).filter(|_| nbt::is_whole(&plain));
        let root = root.ok_or_else(|| self.source.damaged(path, "it is not NBT"))?;
        Ok(Some(NbtFile(root.with(&[]))))
    }
}

/// The name that Bukkit and its heirs note in a player's file.
pub(in crate::worlds::interop::mirror) fn noted_name(player: Value) -> Option<String> {
    Some(player.get("bukkit")?.get("lastKnownName")?.string()?.into())
}
