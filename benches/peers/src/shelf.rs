//! Builds each store once, checks all of its answers, and keeps it in the work folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::plan::Plan;
use crate::stores::{LEVEL, Name, Put, Reader, Setup, Store, ours, with_store};
use crate::{Result, label};

pub struct Shelf<'a> {
    plan: &'a Plan,
    folder: PathBuf,
    /// Room for the whole world, whatever an entry's overhead.
    cache_bytes: usize,
}

impl<'a> Shelf<'a> {
    pub fn new(plan: &'a Plan, work_folder: &Path) -> Result<Self> {
        let folder = work_folder.join(format!("{:016x}", plan.fingerprint()));
        fs::create_dir_all(&folder)?;
        Ok(Self { plan, folder, cache_bytes: 2 * plan.bytes() + 1024 * plan.chunks.len() })
    }

    /// For reading a built store: the world, or if not `compressed` its raw chunks.
    pub fn setup(&self, name: Name, compressed: bool, threads: usize) -> Setup {
        let folder = self.folder.join(label(name) + if compressed { "" } else { ".raw" });
        let cache_bytes = self.cache_bytes;
        Setup { name, folder, threads, cache_bytes, compressed, writable: false, level: LEVEL }
    }

    /// An empty folder on the same disk.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(&self.folder)?)
    }

    /// Builds a store unless it is there from an earlier run, and checks it either way.
    pub fn stock(&self, name: Name, compressed: bool, rebuild: bool) -> Result<()> {
        let setup = self.setup(name, compressed, std::thread::available_parallelism()?.get());
        let chunks = if compressed { &self.plan.chunks } else { &self.plan.raw_chunks };
        if rebuild && setup.folder.exists() {
            fs::remove_dir_all(&setup.folder)?;
        }
        if !setup.folder.exists() {
            eprintln!("building {}{}", label(name), if compressed { "" } else { ", uncompressed" });
            // Built aside, so that a run that is cut short leaves no half of a store.
            let scratch = self.scratch()?;
            let draft = Setup { folder: scratch.path().into(), writable: true, ..setup.clone() };
            if name == Name::LmdbDict {
                fs::write(draft.dictionary(), self.dictionary()?)?;
            }
            with_store!(name, build(&draft, chunks))?;
            fs::rename(scratch.keep(), &setup.folder)?;
        }
        with_store!(name, check(&setup, self.plan, chunks))
    }

    /// That of regionstore's fullest region; empty if it does better without.
    fn dictionary(&self) -> Result<Vec<u8>> {
        let regions = ours::frames(&self.setup(Name::Regionstore, true, 1))?;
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
