//! One run: stocks the stores, then samples them in turn, round after round.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::RangedU64ValueParser;

use crate::plan::{Game, Plan};
use crate::report::{Row, quantile, table};
use crate::shelf::Shelf;
use crate::stores::{LEVEL, Name};
use crate::workloads::{Bench, Workload};
use crate::{Result, label};

#[derive(clap::Args)]
pub struct Options {
    /// A Minecraft world, a region file or a Luanti map; without one, a world is generated
    path: Option<PathBuf>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Only these workloads, separated by commas
    #[arg(long, value_delimiter = ',')]
    workload: Vec<Workload>,
    /// Only these stores, separated by commas
    #[arg(long, value_delimiter = ',')]
    store: Vec<Name>,
    /// The numbers of threads to run on
    #[arg(long, value_delimiter = ',', default_value = "1,2")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    threads: Vec<usize>,
    /// Samples of each figure; 0 only builds and checks the stores
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// The zstd level of the peers' timed writes; regionstore commits at 1
    #[arg(long, default_value_t = LEVEL, value_parser = clap::value_parser!(i32).range(1..=22))]
    peer_level: i32,
    /// Keep the built stores here, and use those of earlier runs; by default a temporary folder
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// Build regionstore's stores again, after a change to how it writes
    #[arg(long, requires = "work_dir")]
    rebuild: bool,
}

impl Options {
    fn workloads(&self) -> Vec<Workload> {
        let asked = |workload| self.workload.is_empty() || self.workload.contains(&workload);
        // A cached read is judged against the peers' look-up.
        let needed = |&workload: &Workload| {
            asked(workload) || (workload == Workload::Lookup && asked(Workload::CachedRead))
        };
        Workload::value_variants().iter().copied().filter(needed).collect()
    }

    fn stores(&self, game: Game) -> Result<Vec<Name>> {
        let obstacle = |name| match name {
            Name::Anvil if game != Game::Minecraft => Some("anvil takes only Minecraft worlds"),
            Name::Rocksdb if !cfg!(feature = "rocksdb") => Some("rocksdb needs --features rocksdb"),
            _ => None,
        };
        if let Some(obstacle) = self.store.iter().copied().find_map(obstacle) {
            return Err(obstacle.into());
        }
        let asked = |name| self.store.is_empty() || self.store.contains(&name);
        let all = Name::value_variants().iter().copied();
        Ok(all.filter(|&name| asked(name) && obstacle(name).is_none()).collect())
    }
}

pub fn run(options: &Options) -> Result<String> {
    let plan = Plan::read(options.path.as_deref())?;
    let in_view = plan.view.iter().filter(|&&position| plan.index(position).is_some()).count();
    let (count, distinct) = (plan.chunks.len(), plan.distinct.len());
    let megabytes = plan.bytes() as f64 / 1e6;
    eprintln!("{count} chunks, {distinct} distinct, {megabytes:.1} MB; {in_view} in the view");

    let temporary = tempfile::tempdir()?;
    let shelf = Shelf::new(&plan, options.work_dir.as_deref().unwrap_or(temporary.path()))?;
    let (workloads, stores) = (options.workloads(), options.stores(plan.game)?);
    stock(&shelf, &workloads, &stores, options.rebuild)?;
    if options.rounds == 0 {
        return Ok(String::new());
    }

    let (bench, mut rows) = (Bench::new(&plan, &shelf, options.peer_level), Vec::new());
    for workload in workloads {
        eprintln!("measuring {}", label(workload));
        let stores = stores.iter().filter(|&&name| workload.applies_to(name));
        let on = |threads| stores.clone().map(move |&name| (threads, name));
        let cases: Vec<_> = workload.threads(&options.threads).into_iter().flat_map(on).collect();
        rows.extend(measure(&bench, workload, &cases, options.rounds)?);
    }
    Ok(if options.json {
        serde_json::to_string_pretty(&rows)? + "\n"
    } else {
        table::render(&rows, plan.game)
    })
}

fn stock(shelf: &Shelf, workloads: &[Workload], stores: &[Name], rebuild: bool) -> Result<()> {
    // Sorted, so that `regionstore` is built before what is made from it.
    let mut needed = BTreeSet::new();
    for workload in workloads.iter().filter(|&&workload| workload != Workload::BulkLoad) {
        for &name in stores.iter().filter(|&&name| workload.applies_to(name)) {
            needed.extend(name.is_derived().then_some((Name::Regionstore, true)));
            needed.extend((name != Name::Zstd).then_some((name, workload.is_compressed())));
        }
    }
    needed.into_iter().try_for_each(|(name, compressed)| {
        let stocked = shelf.stock(name, compressed, rebuild && !name.is_peer());
        stocked.map_err(|error| format!("{}: {error}", label(name)).into())
    })
}

/// Each round samples every case once, and starts one further on, so that neither a drift in the
/// machine's speed nor a place in the order favours a store.
fn measure(
    bench: &Bench,
    workload: Workload,
    cases: &[(usize, Name)],
    rounds: usize,
) -> Result<Vec<Row>> {
    let mut samples: Vec<Vec<_>> = cases.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for index in (0..cases.len()).map(|turn| (turn + round) % cases.len()) {
            let (threads, name) = cases[index];
            samples[index].push(bench.sample(workload, name, threads)?);
        }
    }
    let mut rows = Vec::new();
    for (&(threads, store), samples) in cases.iter().zip(&samples) {
        for (index, figure) in samples[0].iter().enumerate() {
            let mut values: Vec<f64> = samples.iter().map(|sample| sample[index].value).collect();
            let [low, median, high] = [0.25, 0.5, 0.75].map(|at| quantile(&mut values, at));
            let (workload, unit) = (label(workload) + figure.suffix, figure.unit.into());
            rows.push(Row { workload, store, threads, median, spread: high - low, unit });
        }
    }
    Ok(rows)
}
