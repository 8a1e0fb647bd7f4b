//! Finds the player that an owner means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::options::{Belongings, PutBackOptions};
use super::plan::Plan;
use super::{luanti, minecraft};
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::players::luanti::Players;
use crate::interop::mirror::players::minecraft::{World, noted_name};
use crate::interop::mirror::players::names::Names;
use crate::interop::mirror::players::{Game, Source};
use crate::interop::mirror::rollback::view::View;
use crate::interop::mirror::stored::Files;
use crate::{Database, Error, ErrorKind};

/// How many players an error names.
const MAX_NAMED: usize = 20;

#[derive(Serialize, Deserialize)]
pub(super) struct WantedPlayer {
    pub world: InnerPath,
    game: Game,
    pub id: String,
    pub only_inventory: bool,
}

impl WantedPlayer {
    pub fn find(
        db: &Database,
        view: &View,
        then: &Files,
        typed: &str,
        options: &PutBackOptions,
    ) -> Result<Self> {
        let last = Files::if_any(&db.snapshot())?;
        let sources = [Source::Live(&view.survey.listing), Source::Stored(then)];
        let mut worlds: BTreeMap<_, _> = sources.iter().flat_map(|it| it.worlds()).collect();
        if let Some(wanted) = &options.world {
            let folders = worlds.keys().map(shown).collect();
            worlds.retain(|folder, _| InnerPath::of(Path::new(wanted)).as_ref() == Some(folder));
            if worlds.is_empty() {
                return Err(InteropError::WhichDimension { folders });
            }
        }
        let only_inventory = matches!(options.what, Belongings::Inventory(_));
        let (mut found, mut others) = (Vec::new(), BTreeSet::new());
        for (world, game) in worlds {
            let known = match game {
                Game::Minecraft => of_minecraft(sources, last.as_ref(), &world, view.root(), typed),
                Game::Luanti => of_luanti(sources, &world)?,
            };
            let ids = matching(&known, typed.trim());
            found.extend(ids.map(|id| Self {
                world: world.clone(),
                game,
                id: id.clone(),
                only_inventory,
            }));
            others.extend(known.into_iter().map(|(id, name)| name.unwrap_or(id)));
        }
        let refusal = |kind, cause: String| Err(Error::new(kind, cause).into());
        match &found[..] {
            [_] => Ok(found.remove(0)),
            [] => {
                let named = Vec::from_iter(others.into_iter().take(MAX_NAMED)).join(", ");
                let hint = if named.is_empty() {
                    "there are no players".into()
                } else {
                    format!("give a name or a UUID, such as one of {named}")
                };
                refusal(ErrorKind::NotFound, format!("no player is known as {typed}; {hint}"))
            }
            [first, ..] if found.iter().all(|it| it.world == first.world) => {
                let ids = Vec::from_iter(found.into_iter().map(|it| it.id)).join(", ");
                refusal(
                    ErrorKind::InvalidUse,
                    format!("several players are {typed}; give one of {ids}"),
                )
            }
            _ => Err(InteropError::WhichDimension {
                folders: found.iter().map(|it| shown(&it.world)).collect(),
            }),
        }
    }

    pub fn plan(&self, plan: &mut Plan) -> Result<()> {
        match self.game {
            Game::Minecraft => minecraft::plan(plan, self),
            Game::Luanti => luanti::plan(plan, self),
        }
    }

    /// For an inventory that has nowhere to come from, or to go.
    pub fn absent(&self, when: &str) -> InteropError {
        let cause = format!(
            "the player {} does not exist {when}; roll back all of the player instead",
            self.id
        );
        Error::new(ErrorKind::NotFound, cause).into()
    }
}

fn shown(world: &InnerPath) -> String {
    if world.is_root() { ".".into() } else { world.to_string() }
}

/// Ids with their names.
type Known = BTreeMap<String, Option<String>>;

/// An id as it is comes before any other spelling. Only a UUID's hyphens do not count.
fn matching<'a>(known: &'a Known, typed: &'a str) -> impl Iterator<Item = &'a String> {
    let is_exact = known.contains_key(typed);
    known.iter().filter_map(move |(id, name)| {
        let is_uuid = name.as_ref() != Some(id)
            && id.replace('-', "").eq_ignore_ascii_case(&typed.replace('-', ""));
        let is_like = is_uuid || name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(typed));
        (if is_exact { id == typed } else { is_like }).then_some(id)
    })
}

fn of_minecraft(
    sources: [Source; 2],
    last: Option<&Files>,
    folder: &InnerPath,
    root: &Path,
    typed: &str,
) -> Known {
    let mut names = Names::default();
    names.add_around(sources[0], folder);
    if folder.is_root() {
        names.add_above(root);
    }
    [sources[1]]
        .into_iter()
        .chain(last.map(Source::Stored))
        .for_each(|it| names.add_around(it, folder));
    let worlds = sources.map(|source| World::of(source, folder));
    let ids = worlds.iter().flat_map(World::ids);
    let mut known: Known = ids.map(|id| (id.clone(), names.0.get(&id).cloned())).collect();
    // That takes reading every file.
    if matching(&known, typed).next().is_none() {
        for (id, name) in known.iter_mut().filter(|(_, name)| name.is_none()) {
            let noted =
                |world: &World| noted_name(world.read(&world.files_of(id)[0]).ok()??.root());
            *name = worlds.iter().find_map(noted);
        }
    }
    known
}

fn of_luanti(sources: [Source; 2], folder: &InnerPath) -> Result<Known> {
    let mut known = Known::new();
    for source in sources {
        let names = Players::of(source, folder)?.names()?;
        known.extend(names.into_iter().map(|name| (name.clone(), Some(name))));
    }
    Ok(known)
}
