//! Builds each store once, checks all of its answers, and keeps it in the work folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::plan::Plan;
use crate::play::Played;
use crate::stores::{Level, Name, Put, Reader, Setup, Store, ours, with_store};
use crate::workloads::replay::build as replayed;
use crate::{Result, label};

/// One of the stores on a shelf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub name: Name,
    /// Without it, the store has the world's raw chunks.
    pub compressed: bool,
    /// It matters only to a peer.
    pub level: Level,
}

impl Item {
    pub const OURS: Self =
        Self { name: Name::Regionstore, compressed: true, level: crate::stores::LEVEL };
}

pub struct Shelf<'a> {
    pub plan: &'a Plan,
    /// Set if its stores are as play leaves them, with the world before that. Else they are compacted.
    pub played: Option<(&'a Played, &'a Plan)>,
    folder: PathBuf,
    /// Room for the whole world, whatever an entry's overhead.
    cache_bytes: usize,
}

impl<'a> Shelf<'a> {
    pub fn new(plan: &'a Plan, work_folder: &Path) -> Result<Self> {
        let folder = work_folder.join(format!("{:016x}", plan.fingerprint()));
        fs::create_dir_all(&folder)?;
        Ok(Self {
            plan,
            played: None,
            folder,
            cache_bytes: 2 * plan.bytes() + 1024 * plan.chunks.len(),
        })
    }

    pub fn after_play(played: &'a Played, before: &'a Plan, work_folder: &Path) -> Result<Self> {
        Ok(Self { played: Some((played, before)), ..Self::new(&played.plan, work_folder)? })
    }

    /// For reading a built store.
    pub fn setup(&self, Item { name, compressed, level }: Item, threads: usize) -> Setup {
        let kind = if compressed { level.to_string() } else { "raw".into() };
        let folder = self.folder.join(format!("{}.{kind}", label(name)));
        let cache_bytes = self.cache_bytes;
        Setup { name, folder, threads, cache_bytes, compressed, writable: false, level }
    }

    /// An empty folder on the same disk.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(&self.folder)?)
    }

    /// Builds a store unless it is there from an earlier run, and checks it either way.
    pub fn stock(&self, item: Item, rebuild: bool) -> Result<()> {
        let Item { name, compressed, .. } = item;
        let setup = self.setup(item, std::thread::available_parallelism()?.get());
        let chunks = if compressed { &self.plan.chunks } else { &self.plan.raw_chunks };
        if rebuild && setup.folder.exists() {
            fs::remove_dir_all(&setup.folder)?;
        }
        if !setup.folder.exists() {
            eprintln!("building {}", setup.folder.display());
            // Built aside, so that a run that is cut short leaves no half of a store.
            let scratch = self.scratch()?;
            let draft = Setup { folder: scratch.path().into(), writable: true, ..setup.clone() };
            if name == Name::LmdbDict {
                fs::write(draft.dictionary(), self.dictionary()?)?;
            }
            match self.played {
                None => with_store!(name, build(&draft, chunks))?,
                Some((played, before)) if compressed => {
                    with_store!(name, replayed(&draft, &before.chunks, &played.play))?
                }
                Some((played, before)) => {
                    with_store!(name, replayed(&draft, &before.raw_chunks, &played.raw_play))?
                }
            }
            fs::rename(scratch.keep(), &setup.folder)?;
        }
        with_store!(name, check(&setup, self.plan, chunks))
    }

    /// That of regionstore's fullest region; empty if it does better without.
    fn dictionary(&self) -> Result<Vec<u8>> {
        let regions = ours::frames(&self.setup(Item::OURS, 1))?;
        let fullest = regions.into_iter().max_by_key(|region| region.frames.len());
        Ok(fullest.and_then(|region| region.dictionary).unwrap_or_default())
    }
}

fn build<S: Store>(setup: &Setup, chunks: &[Put]) -> Result<()> {
    S::load(setup, chunks)?;
    S::compact(setup)
}

/// Fails unless the store has every byte of `chunks`, and nothing next to them but the world.
pub fn check<S: Store>(setup: &Setup, plan: &Plan, chunks: &[Put]) -> Result<()> {
    let store = S::open(setup)?;
    let share = chunks.len().div_ceil(setup.threads);
    crate::os::on_threads(setup.threads, |thread| {
        store.read(|reader| {
            let mut buffer = Vec::new();
            for &(position, ref expected) in chunks.iter().skip(thread * share).take(share) {
                let found = reader.read_into(position, &mut buffer)?;
                confirm(found && buffer == *expected, position)?;
                let beside = [position[0] + 1, position[1], position[2]];
                if plan.index(beside).is_none() {
                    confirm(!reader.contains(beside)?, beside)?;
                }
            }
            Ok(())
        })
    })
}

#[inline]
pub fn confirm(right: bool, position: regionstore::Position) -> Result<()> {
    if right { Ok(()) } else { Err(wrong(position)) }
}

#[cold]
fn wrong(position: regionstore::Position) -> Box<dyn std::error::Error + Send + Sync> {
    format!("wrong answer for chunk {position:?}").into()
}
