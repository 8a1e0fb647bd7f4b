//! The workloads. One sample opens a store, warms it, times it, checks its answers and closes it.

mod reads;
pub mod starts;
mod writes;

use std::cell::OnceCell;

use clap::ValueEnum;

use crate::plan::Plan;
use crate::shelf::Shelf;
use crate::stores::{Name, Setup, Store, with_store};
use crate::{Result, label, os};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Workload {
    /// Open read-only and decode one chunk
    OpenFirst,
    /// The same, opening for writing
    OpenWritable,
    /// In a new process, open and decode all within 12 chunks of a point; also peak memory
    WarmStart,
    /// Find a position
    Lookup,
    /// Read an uncompressed 256-byte chunk
    RawRead,
    /// Read a chunk that is in regionstore's cache
    CachedRead,
    /// Find and decode a chunk
    UncachedRead,
    /// Players walk about, with a cache of a tenth of the world
    Walk,
    /// Commit one changed chunk durably
    #[value(name = "commit_1")]
    Commit1,
    /// Commit 64 scattered changed chunks durably
    #[value(name = "commit_64")]
    Commit64,
    /// Store the whole world durably, without compaction
    BulkLoad,
    /// Bytes on disk
    Size,
    /// open_first in a new process with a cold page cache; also bytes read and faults
    ColdOpen,
    /// warm_start with a cold page cache; also bytes read and faults
    ColdStart,
    /// The 99th percentile of uncached reads while another thread saves
    ReadDuringSaves,
}

impl Workload {
    pub fn applies_to(self, name: Name) -> bool {
        match self {
            Self::ColdOpen | Self::ColdStart if !cfg!(target_os = "linux") => false,
            Self::UncachedRead => true,
            _ if name == Name::Zstd => false,
            Self::CachedRead => name.is_ours(),
            // A load is not compacted, so a fresh folder would repeat `regionstore`.
            Self::BulkLoad => !matches!(name, Name::RegionstoreFresh | Name::LmdbDict),
            Self::RawRead
            | Self::OpenWritable
            | Self::Commit1
            | Self::Commit64
            | Self::ReadDuringSaves => !matches!(name, Name::LmdbDict | Name::Anvil),
            Self::Lookup => name != Name::Anvil,
            _ => true,
        }
    }

    /// Those of the thread counts asked for that it is run on.
    pub fn threads(self, asked: &[usize]) -> Vec<usize> {
        match self {
            Self::OpenFirst | Self::OpenWritable | Self::ColdOpen | Self::Size => vec![1],
            Self::ReadDuringSaves => vec![2],
            _ => asked.to_vec(),
        }
    }

    pub fn is_compressed(self) -> bool {
        self != Self::RawRead
    }
}

/// One number from one sample. Lower is better.
pub struct Figure {
    /// What follows the workload's name in the row's; empty for its main figure.
    pub suffix: &'static str,
    pub value: f64,
    pub unit: &'static str,
}

impl Figure {
    fn main(value: f64, unit: &'static str) -> Vec<Self> {
        vec![Self { suffix: "", value, unit }]
    }
}

pub struct Bench<'a> {
    plan: &'a Plan,
    shelf: &'a Shelf<'a>,
    peer_level: i32,
    walk: OnceCell<Vec<Vec<reads::Query>>>,
}

impl<'a> Bench<'a> {
    pub fn new(plan: &'a Plan, shelf: &'a Shelf<'a>, peer_level: i32) -> Self {
        Self { plan, shelf, peer_level, walk: OnceCell::new() }
    }

    pub fn sample(&self, workload: Workload, name: Name, threads: usize) -> Result<Vec<Figure>> {
        let figures = if name == Name::Zstd {
            reads::zstd_alone(self.plan, &self.shelf.setup(Name::Regionstore, true, threads))
        } else {
            let setup = self.shelf.setup(name, workload.is_compressed(), threads);
            with_store!(name, sample(self, workload, &setup))
        };
        figures.map_err(|error| format!("{} of {}: {error}", label(workload), label(name)).into())
    }
}

fn sample<S: Store>(bench: &Bench, workload: Workload, setup: &Setup) -> Result<Vec<Figure>> {
    let Bench { plan, shelf, peer_level: level, .. } = *bench;
    if workload != Workload::BulkLoad {
        os::warm(&setup.folder)?;
    }
    // Whatever writes does so in a folder of its own, so every sample starts from the same state.
    let scratch = shelf.scratch()?;
    let empty = Setup { folder: scratch.path().into(), writable: true, level, ..setup.clone() };
    let copy = || os::copy(&setup.folder, &empty.folder).map(|()| &empty);
    match workload {
        Workload::OpenFirst => starts::open_first::<S>(plan, setup),
        Workload::OpenWritable => starts::open_first::<S>(plan, copy()?),
        Workload::WarmStart => starts::warm(plan, setup),
        Workload::ColdOpen => starts::cold(plan, setup, &[plan.chunks[plan.distinct[0]].0]),
        Workload::ColdStart => starts::cold(plan, setup, &plan.view),
        Workload::Lookup => reads::lookup::<S>(plan, setup),
        Workload::RawRead => reads::raw::<S>(plan, setup),
        Workload::CachedRead => reads::cached::<S>(plan, setup),
        Workload::UncachedRead => reads::uncached::<S>(plan, setup),
        Workload::Walk => {
            reads::walk::<S>(plan, setup, bench.walk.get_or_init(|| reads::steps(plan)))
        }
        Workload::Commit1 => writes::commit::<S>(plan, copy()?, 256, 1),
        Workload::Commit64 => writes::commit::<S>(plan, copy()?, 32, 64),
        Workload::BulkLoad => writes::bulk_load::<S>(plan, &empty),
        Workload::ReadDuringSaves => writes::read_during_saves::<S>(plan, copy()?),
        Workload::Size => Ok(Figure::main(os::size(&setup.folder)? as f64, "bytes")),
    }
}
