//! Works out what has to change for a Minecraft player to be as they were.

use libdeflater::{CompressionLvl, Compressor};

use super::plan::Plan;
use super::player::WantedPlayer;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::players::Source;
use crate::interop::mirror::players::minecraft::{NbtFile, World};
use crate::interop::nbt::{Encoded, Value};

/// From 1.21.5, armour and the other hand are no longer in the first.
const CARRIED: [&str; 2] = ["Inventory", "equipment"];

/// A player's NBT, and the file that it is in.
#[derive(Clone, Copy)]
struct Stored<'a> {
    nbt: Value<'a>,
    path: &'a InnerPath,
}

pub(super) fn plan(plan: &mut Plan, player: &WantedPlayer) -> Result<()> {
    let then = World::of(Source::Stored(plan.then), &player.world);
    let mut now = World::of(plan.now(), &player.world);
    now.layout = now.layout.or(then.layout);
    let (old_files, files) = (then.files_of(&player.id), now.files_of(&player.id));
    let (old_path, path, level_path) = (&old_files[0], &files[0], &now.level_file());
    // One that is broken has no player whom the game would load.
    let [old_level, level] = [&then, &now].map(|it| it.read(level_path).ok().flatten());
    let [was_in_level, in_level] = [&old_level, &level].map(|level| {
        let (id, nbt) = level.as_ref()?.single_player()?;
        (id == player.id).then_some(Stored { nbt, path: level_path })
    });
    let old_file = match player.only_inventory || in_level.is_some() && was_in_level.is_none() {
        true => then.read(old_path)?,
        false => None,
    };
    let was_in_file = old_file.as_ref().map(|file| Stored { nbt: file.root(), path: old_path });

    if player.only_inventory {
        let file = now.read(path)?;
        let old =
            was_in_file.or(was_in_level).ok_or_else(|| player.absent("at that checkpoint"))?;
        if file.is_none() && in_level.is_none() {
            return Err(player.absent("now"));
        }
        if let Some(file) = &file
            && let Some(new) = with_inventory(file.root(), old)?
        {
            plan.splice(old.path, path, gzip(new));
        }
        let old = was_in_level.unwrap_or(old);
        if let Some((level, live)) = level.as_ref().zip(in_level)
            && let Some(new) = with_inventory(live.nbt, old)?
        {
            plan.splice(old.path, level_path, with_player(level, Some(new)));
        }
        return Ok(());
    }

    let (was_there, is_there) = (then.source.has_file(old_path), now.source.has_file(path));
    match was_in_level.filter(|_| !was_there && is_there && in_level.is_none()) {
        // The game has since moved them out of `level.dat`.
        Some(old) => plan.splice(old.path, path, gzip(with(old.nbt, &[]))),
        None => plan.back_to(old_path, path)?,
    }
    if was_there != is_there {
        // The game falls back on that.
        let spare = |path: &InnerPath| path.parent().join(format!("{}_old", path.name()));
        plan.back_to(&spare(old_path), &spare(path))?;
    }
    (1..files.len()).try_for_each(|at| plan.back_to(&old_files[at], &files[at]))?;

    let Some((level, data)) = level.as_ref().and_then(|it| Some((it, it.level_data()?))) else {
        return Ok(());
    };
    let is_vacant = data.get("Player").or(data.get("singleplayer_uuid")).is_none();
    let old = was_in_level.or(was_in_file);
    let [wanted, live] = [old, in_level].map(|it| it.map(|it| it.nbt));
    if wanted != live && (in_level.is_some() || is_vacant && was_in_level.is_some()) {
        old.map_or(Ok(()), |old| check_version(in_level.map_or(data, |it| it.nbt), old))?;
        if old.is_none() && old_level.is_none() {
            plan.leave(level_path, "the checkpoint has none that can be read");
        } else {
            let new = with_player(level, old.map(|old| with(old.nbt, &[])));
            plan.splice(old.map_or(level_path, |old| old.path), level_path, new);
        }
    }
    Ok(())
}

/// The game converts a file by the version that it states, so it would lose an older one's items.
fn check_version(live: Value, old: Stored) -> Result<()> {
    let [now, then] = [live, old.nbt].map(|nbt| nbt.get("DataVersion").and_then(|it| it.integer()));
    if now == then {
        return Ok(());
    }
    Err(InteropError::Unsupported {
        path: old.path.to_string().into(),
        what: "mixing what two versions of the game have saved".into(),
        advice: "put back all of this file, with `rollback --file`".into(),
    })
}

/// `None` if `live` carries the same.
fn with_inventory(live: Value, old: Stored) -> Result<Option<Encoded>> {
    let new = with(live, &CARRIED.map(|name| (name, old.nbt.get(name))));
    if new.value() == live {
        return Ok(None);
    }
    check_version(live, old).map(|()| Some(new))
}

/// The bytes of a `level.dat` in which nothing else has changed.
fn with_player(level: &NbtFile, player: Option<Encoded>) -> Vec<u8> {
    let player = [("Player", player.as_ref().map(Encoded::value))];
    let data = level.level_data().map(|data| with(data, &player));
    gzip(with(level.root(), &[("Data", data.as_ref().map(Encoded::value))]))
}

fn with(compound: Value, changes: &[(&str, Option<Value>)]) -> Encoded {
    compound
        .compound()
        .expect("files, their data and players are checked when they are read")
        .with(changes)
}

fn gzip(root: Encoded) -> Vec<u8> {
    let (plain, mut compressor) = (root.into_root(), Compressor::new(CompressionLvl::default()));
    let mut packed = vec![0; compressor.gzip_compress_bound(plain.len())];
    let len = compressor.gzip_compress(&plain, &mut packed).expect("there is room for the worst");
    packed.truncate(len);
    packed
}
