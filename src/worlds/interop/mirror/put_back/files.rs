//! Works out what has to change for some files and folders to be as they were.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::plan::{Edit, Plan};
use crate::interop::error::Result;
use crate::interop::mirror::exclusions::Exclusions;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::rollback::view::View;
use crate::interop::mirror::source::listing::Node;
use crate::interop::mirror::source::sqlite;
use crate::interop::mirror::source::survey::LayerSource;
use crate::interop::mirror::store::manifest::Item;
use crate::interop::mirror::stored::Files;

fn all_paths<'a>(view: &'a View, then: &'a Files) -> BTreeSet<&'a InnerPath> {
    then.manifest.items.keys().chain(view.survey.listing.nodes.keys()).collect()
}

pub(super) fn pick(view: &View, then: &Files, typed: &[PathBuf]) -> Result<Exclusions> {
    let (known, mut picked) = (all_paths(view, then), Exclusions::default());
    for typed in typed {
        let meanings = then.pick(typed, view.root(), known.iter().copied())?;
        meanings.iter().for_each(|meaning| picked.add(meaning.clone()));
    }
    Ok(picked)
}

pub(super) fn plan(plan: &mut Plan, picked: &Exclusions) -> Result<()> {
    let (view, then) = (plan.view, plan.then);
    let listing = &view.survey.listing;
    let stored_layers = then.manifest.layers.values().map(|layer| layer.path());
    let layers: BTreeSet<_> =
        view.survey.layers.values().map(LayerSource::path).chain(stored_layers).collect();
    for &layer in layers.iter().filter(|layer| picked.covers(layer)) {
        plan.leave(layer, "it holds chunks, which `rollback --area` or `export --force` put back");
    }
    // Backwards, so that a folder comes after all that is in it.
    for path in all_paths(view, then).into_iter().rev().filter(|path| picked.covers(path)) {
        let is_of_layer = layers.contains(path) || layers.contains(&path.parent());
        // Nothing that is in it stays.
        let is_emptied = |plan: &Plan| {
            let mut inside =
                listing.nodes.range(path.join("")..).take_while(|it| it.0.is_within(path));
            let goes = |inner: &InnerPath, node: &Node| {
                plan.edits.contains_key(inner)
                    || matches!(node, Node::File(it) if sqlite::is_side_file(it))
            };
            inside.all(|(inner, node)| goes(inner, node))
                && listing.gaps_in(path).next().is_none()
                && !layers.iter().any(|layer| layer.is_within(path))
        };
        match (then.manifest.items.get(path), listing.nodes.get(path)) {
            _ if is_of_layer => {}
            _ if view.survey.is_link_to_database(path) => {
                plan.leave(path, "it leads the server to its map; `file get` prints the old one");
            }
            // It goes with its database.
            (None, Some(Node::File(place))) if sqlite::is_side_file(place) => {}
            (Some(Item::Folder), Some(Node::Folder)) => {}
            (Some(Item::Link(old)), Some(Node::Link(new))) if old == new => {}
            (Some(Item::Link(_)), _) | (_, Some(Node::Link(_))) => {
                plan.leave(
                    path,
                    "it is or was a link to a folder, which `export --force` puts back",
                );
            }
            (Some(Item::Folder), _) => plan.edit(path, Edit::MakeFolder),
            (Some(Item::File(_)), Some(Node::Folder)) if !is_emptied(plan) => {
                plan.leave(path, "it is a folder now, in which something stays");
            }
            (None, Some(Node::Folder)) => {
                if then.manifest.gap(path).is_none() && is_emptied(plan) {
                    plan.edit(path, Edit::RemoveFolder);
                }
            }
            _ => plan.back_to(path, path)?,
        }
    }
    Ok(())
}
