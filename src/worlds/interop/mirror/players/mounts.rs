//! The entities that Minecraft saves with a player, and not in a chunk.

use super::minecraft::World;
use super::{Game, Source};
use crate::Snapshot;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::stored::Files;
use crate::worlds::contents::Entity;
use crate::worlds::contents::minecraft::entities::add_with_riders;

/// What the players whose files have changed ride, or have on their shoulders, at `later`.
pub(crate) fn mounts(earlier: &Snapshot, later: &Snapshot) -> Result<Vec<Entity>> {
    let (Some(earlier), Some(later)) = (Files::if_any(earlier)?, Files::if_any(later)?) else {
        return Ok(Vec::new());
    };
    let (source, mut mounts) = (Source::Stored(&later), Vec::new());
    for (folder, _) in source.worlds().into_iter().filter(|world| world.1 == Game::Minecraft) {
        let world = World::of(source, &folder);
        let files = world.ids().into_iter().map(|id| world.files_of(&id)[0].clone());
        for path in files.chain([world.level_file()]) {
            if earlier.record(&path) == later.record(&path) {
                continue;
            }
            let file = match world.read(&path) {
                Err(InteropError::Database(error)) if error.kind() == crate::ErrorKind::Io => {
                    return Err(error.into());
                }
                // The game cannot bring back what a broken file holds either.
                Err(_) | Ok(None) => continue,
                Ok(Some(file)) => file,
            };
            let player = file.single_player().map_or(file.root(), |single| single.1);
            let ridden = player.get("RootVehicle").and_then(|vehicle| vehicle.get("Entity"));
            let perched = ["ShoulderEntityLeft", "ShoulderEntityRight"].map(|it| player.get(it));
            for mount in perched.into_iter().flatten().chain(ridden) {
                add_with_riders(mount, 0, 0, &mut mounts);
            }
        }
    }
    Ok(mounts)
}
