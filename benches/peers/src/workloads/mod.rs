//! The workloads. One sample opens a store, warms it, times it, checks its answers and closes it.

mod reads;
pub mod replay;
pub mod starts;
mod writes;

use std::cell::OnceCell;

use clap::ValueEnum;

use crate::shelf::{Item, Shelf};
use crate::stores::{Name, Setup, Store, with_store};
use crate::{Result, label, os};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Workload {
    /// Play through several seals: the median, 99th percentile and slowest save, and what all of it costs
    Replay,
    /// open_first on the world that replay leaves
    PlayedOpenFirst,
    /// warm_start on that world
    PlayedWarmStart,
    /// lookup on that world, just after a commit
    PlayedLookup,
    /// raw_read on that world, between commits
    PlayedRawRead,
    /// cached_read on that world, between commits
    PlayedCachedRead,
    /// uncached_read on that world, between commits
    PlayedUncachedRead,
    /// walk on that world, between commits
    PlayedWalk,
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
    /// What it does, whether on the played world or on the compacted one.
    fn at_rest(self) -> Self {
        match self {
            Self::PlayedOpenFirst => Self::OpenFirst,
            Self::PlayedWarmStart => Self::WarmStart,
            Self::PlayedLookup => Self::Lookup,
            Self::PlayedRawRead => Self::RawRead,
            Self::PlayedCachedRead => Self::CachedRead,
            Self::PlayedUncachedRead => Self::UncachedRead,
            Self::PlayedWalk => Self::Walk,
            other => other,
        }
    }

    pub fn is_played(self) -> bool {
        self == Self::Replay || self != self.at_rest()
    }

    /// Whether it starts from a store on the shelf, and not from nothing.
    pub fn needs_stock(self) -> bool {
        !matches!(self, Self::Replay | Self::BulkLoad)
    }

    pub fn applies_to(self, name: Name) -> bool {
        match self {
            Self::PlayedCachedRead => name == Name::Regionstore,
            _ if self.is_played() => name == Name::Regionstore || name.is_database(),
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
            Self::Replay | Self::PlayedWarmStart => asked.to_vec(),
            _ if self.is_played() => vec![1],
            _ => asked.to_vec(),
        }
    }

    pub fn is_compressed(self) -> bool {
        self.at_rest() != Self::RawRead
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

/// Frames of reads on a played world, and the chunks that are committed before each.
const FRAMES: usize = 128;
const FRAME_SAVE_LEN: usize = 8;

pub struct Bench<'a> {
    pub shelf: Shelf<'a>,
    walk: OnceCell<Vec<Vec<reads::Query>>>,
}

impl<'a> Bench<'a> {
    pub fn new(shelf: Shelf<'a>) -> Self {
        Self { shelf, walk: OnceCell::new() }
    }

    pub fn sample(&self, workload: Workload, item: Item, threads: usize) -> Result<Vec<Figure>> {
        let name = item.name;
        let figures = if name == Name::Zstd {
            reads::zstd_alone(self.shelf.plan, &self.shelf.setup(Item::OURS, threads))
        } else {
            with_store!(name, sample(self, workload, &self.shelf.setup(item, threads)))
        };
        figures.map_err(|error| format!("{} of {}: {error}", label(workload), label(name)).into())
    }
}

fn sample<S: Store>(bench: &Bench, workload: Workload, setup: &Setup) -> Result<Vec<Figure>> {
    let Shelf { plan, played, .. } = bench.shelf;
    if workload.needs_stock() {
        os::warm(&setup.folder)?;
    }
    // Whatever writes does so in a folder of its own, so every sample starts from the same state.
    let scratch = bench.shelf.scratch()?;
    let empty = Setup { folder: scratch.path().into(), writable: true, ..setup.clone() };
    let copy = || os::copy(&setup.folder, &empty.folder).map(|()| &empty);
    let saves = played.map_or_else(Vec::new, |(played, _)| {
        played.more_saves(setup.compressed, FRAMES, FRAME_SAVE_LEN)
    });
    let reading = || if saves.is_empty() { Ok(setup) } else { copy() };
    match workload {
        Workload::Replay => {
            let (played, before) = played.ok_or("nothing was played")?;
            replay::replay::<S>(before, played, &empty)
        }
        Workload::OpenFirst | Workload::PlayedOpenFirst => starts::open_first::<S>(plan, setup),
        Workload::OpenWritable => starts::open_first::<S>(plan, copy()?),
        Workload::WarmStart | Workload::PlayedWarmStart => starts::warm(plan, setup),
        Workload::ColdOpen => starts::cold(plan, setup, &[plan.chunks[plan.distinct[0]].0]),
        Workload::ColdStart => starts::cold(plan, setup, &plan.view),
        Workload::Lookup | Workload::PlayedLookup => reads::lookup::<S>(plan, reading()?, &saves),
        Workload::RawRead | Workload::PlayedRawRead => reads::raw::<S>(plan, reading()?, &saves),
        Workload::CachedRead | Workload::PlayedCachedRead => {
            reads::cached::<S>(plan, reading()?, &saves)
        }
        Workload::UncachedRead | Workload::PlayedUncachedRead => {
            reads::uncached::<S>(plan, reading()?, &saves)
        }
        Workload::Walk | Workload::PlayedWalk => reads::walk::<S>(
            plan,
            reading()?,
            &saves,
            bench.walk.get_or_init(|| reads::steps(plan)),
        ),
        Workload::Commit1 => writes::commit::<S>(plan, copy()?, 256, 1),
        Workload::Commit64 => writes::commit::<S>(plan, copy()?, 24, 64),
        Workload::BulkLoad => writes::bulk_load::<S>(plan, &empty),
        Workload::ReadDuringSaves => writes::read_during_saves::<S>(plan, copy()?),
        Workload::Size => Ok(Figure::main(os::size(&setup.folder)? as f64, "bytes")),
    }
}
