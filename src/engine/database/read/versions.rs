//! The story of one chunk or value.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::{Checkpoint, values};
use crate::engine::chunk::{Address, Chunk};
use crate::engine::database::handle::Database;
use crate::engine::error::Result;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::history::checkpoint::{self, LAST_COMMIT};
use crate::engine::stamp::Stamp;
use crate::engine::view::diff::{self, Comparison};
use crate::engine::view::past::Archive;
use crate::engine::view::{Found, View};

/// One version of a chunk or value, or a time in which there was none; see
/// [`Database::versions`].
#[derive(Clone)]
pub struct KeptVersion {
    checkpoint: Option<Checkpoint>,
    found: Option<(LayerId, Found)>,
}

impl KeptVersion {
    /// The last checkpoint that has it; `None` for the version that the database has now.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_ref()
    }

    /// Its version, flags and time of change; `None` if there was no chunk.
    pub fn stamp(&self) -> Option<Stamp> {
        self.found.as_ref().map(|(_, found)| found.hit().stamp().public())
    }

    /// Its bytes; `None` if there was no chunk.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) or [`Damaged`](crate::ErrorKind::Damaged).
    pub fn read(&self) -> Result<Option<Chunk>> {
        self.found.as_ref().map(|(layer, found)| found.hit().read(*layer)).transpose()
    }

    fn is_same_as(&self, other: &Self) -> Result<bool> {
        match (&self.found, &other.found) {
            (Some(a), Some(b)) => {
                let same = diff::is_same([a.1.hit(), b.1.hit()], [a.0, b.0], Comparison::default());
                // The stamps are equal by now, so a damaged one is most likely the same damaged one.
                Ok(crate::engine::error::unless_damaged(same)?.unwrap_or(true))
            }
            (a, b) => Ok(a.is_none() && b.is_none()),
        }
    }
}

impl fmt::Debug for KeptVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeptVersion")
            .field("checkpoint", &self.checkpoint)
            .field("stamp", &self.stamp())
            .finish()
    }
}

impl Database {
    /// Every version of a chunk or value that the last commit or a checkpoint has, newest first.
    /// The first is the present one, even if that is no chunk; the time before there ever was one
    /// is left out.
    ///
    /// The cost follows the versions, and the checkpoints made since the last sealing; in an
    /// overlay, all checkpoints.
    ///
    /// ```
    /// # use regionstore::{Address, Database};
    /// # let db = Database::in_memory()?;
    /// for (day, weather) in [("monday", "rain"), ("tuesday", "rain"), ("wednesday", "sun")] {
    ///     let mut tx = db.write()?;
    ///     tx.put_value_stamped("weather", weather, tx.stamp().with_time(0))?;
    ///     tx.commit()?;
    ///     db.checkpoint(day)?;
    /// }
    /// let versions = db.versions(&Address::Value("weather".into()))?;
    /// assert_eq!(versions.len(), 2);
    /// assert_eq!(versions[1].checkpoint().unwrap().name(), "tuesday");
    /// assert_eq!(versions[1].read()?.as_deref(), Some(&b"rain"[..]));
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) or [`Damaged`](crate::ErrorKind::Damaged) if an index or the
    /// list of checkpoints cannot be read, and those of [`Values`](crate::Values) for a bad name.
    pub fn versions(&self, address: &Address) -> Result<Vec<KeptVersion>> {
        let (engine, now) = (self.engine(), self.engine().current.committed());
        let (name, key) = match address {
            Address::Chunk { layer, position } => (Some(layer), Key::of_position(*position)),
            Address::Value(name) => (None, values::key(name)?),
        };
        let mut versions: Vec<KeptVersion> = Vec::new();
        let mut add = |view: &View, checkpoint: Option<Checkpoint>| -> Result<()> {
            let is_it = |spec: &Arc<crate::engine::format::layer::LayerSpec>| {
                name.map_or(spec.id == LayerId::VALUES, |name| spec.is_grid() && spec.name == *name)
            };
            let layer = view.layers().into_iter().find(is_it).map(|spec| spec.id);
            let found = layer.map(|layer| view.find(layer, &key)).transpose()?.flatten();
            let version = KeptVersion { checkpoint, found: layer.zip(found) };
            if !versions.last().map_or(Ok(false), |newer| newer.is_same_as(&version))? {
                versions.push(version);
            }
            Ok(())
        };
        add(&engine.current.world(), None)?;
        for checkpoint in now.head.catalog.old_checkpoints.iter().rev() {
            add(
                &*engine.at_old_checkpoint(&now, checkpoint)?,
                Some(Checkpoint::of_old(checkpoint)),
            )?;
        }
        let mut points = turning_points(&now, &key, name.is_none())?;
        if let Some(name) = name.filter(|_| now.head.catalog.base.is_some()) {
            points.extend(changes_of_layer(&now, name)?);
        }
        for commit in points.into_iter().rev() {
            let record = now.checkpoint_of(commit)?;
            let checkpoint = Checkpoint::of(&record);
            add(&engine.current.over_base(now.at(record)?), Some(checkpoint))?;
        }
        if versions.len() > 1 {
            versions.pop_if(|oldest| oldest.found.is_none());
        }
        Ok(versions)
    }
}

/// The checkpoints after which `key` may have changed, in any layer.
fn turning_points(now: &Arc<View>, key: &Key, is_name: bool) -> Result<BTreeSet<u64>> {
    let base = now.head.catalog.history.base.map(|base| base.number);
    let young =
        now.listed_commits(checkpoint::by_commit, base.map_or(0, |base| base + 1)..=LAST_COMMIT)?;
    let (mut points, mut untils): (BTreeSet<u64>, Vec<u64>) =
        (young.into_iter().collect(), base.into_iter().collect());
    if let Some(archive) = Archive::of(now)? {
        let layers = now.head.catalog.layers.iter().filter_map(|layer| layer.id.history_of());
        for layer in layers.filter(|layer| layer.has_names() == is_name) {
            let Some(chain) = archive.chain(layer, key)? else { continue };
            untils.extend(chain.versions.iter().map(|version| version.until));
            for &full in &chain.older {
                untils
                    .extend(archive.full_chain(full)?.versions.iter().map(|version| version.until));
            }
        }
    }
    for until in untils {
        points.extend(now.last_checkpoints(0..=until)?.last());
    }
    Ok(points)
}

/// The checkpoints after which an overlay has got or dropped the layer `name`. That shows or hides
/// the base's chunks, of which its history knows nothing.
fn changes_of_layer(now: &View, name: &str) -> Result<Vec<u64>> {
    let (mut points, mut last) = (Vec::new(), None);
    for commit in now.listed_commits(checkpoint::by_commit, 0..=LAST_COMMIT)? {
        let mut layers = now.checkpoint_of(commit)?.layers;
        layers.retain(|spec| spec.name == name);
        let before = last.replace((commit, layers.clone()));
        points.extend(before.filter(|(_, before)| *before != layers).map(|(commit, _)| commit));
    }
    // The last of all is a turning point in any case.
    Ok(points)
}
