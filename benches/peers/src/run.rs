//! One run: stocks the stores, then samples them in turn, round after round.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::RangedU64ValueParser;

use crate::plan::{Game, Plan};
use crate::play::Played;
use crate::report::{Row, quantile, table};
use crate::shelf::{Item, Shelf};
use crate::stores::{LEVEL, Level, Name};
use crate::workloads::{Bench, Workload};
use crate::{Result, label};

#[derive(clap::Args)]
pub struct Options {
    /// A Minecraft world, a region file or a Luanti map; without one, a world is generated
    path: Option<PathBuf>,
    /// The saves of a Luanti server on that map, for replay; without them, saves are generated
    #[arg(long, value_name = "FILE")]
    saves: Option<PathBuf>,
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
    /// The zstd levels that peers are tried at, of which the better counts, and lz4 to show beside it
    #[arg(long, value_delimiter = ',', default_value = "1,3,lz4")]
    peer_level: Vec<Level>,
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
            asked(workload)
                || (workload == Workload::Lookup && asked(Workload::CachedRead))
                || (workload == Workload::PlayedLookup && asked(Workload::PlayedCachedRead))
        };
        Workload::value_variants().iter().copied().filter(needed).collect()
    }

    fn stores(&self, game: Game) -> Result<Vec<Name>> {
        let obstacle = |name: Name| match name {
            Name::Anvil if game != Game::Minecraft => {
                Some("anvil takes only Minecraft worlds".into())
            }
            _ => name
                .missing_feature()
                .map(|feature| format!("{feature} needs --features {feature}")),
        };
        if let Some(obstacle) = self.store.iter().copied().find_map(obstacle) {
            return Err(obstacle.into());
        }
        let asked = |name| self.store.is_empty() || self.store.contains(&name);
        let all = Name::value_variants().iter().copied();
        Ok(all.filter(|&name| asked(name) && obstacle(name).is_none()).collect())
    }

    /// What `workload` is run on.
    fn items(&self, workload: Workload, stores: &[Name]) -> Vec<Item> {
        let compressed = workload.is_compressed();
        let at_each_level = |&name: &Name| {
            let levels =
                if compressed && name.is_database() { &self.peer_level[..] } else { &[LEVEL] };
            levels.iter().map(move |&level| Item { name, compressed, level })
        };
        stores.iter().filter(|&&name| workload.applies_to(name)).flat_map(at_each_level).collect()
    }
}

pub fn run(options: &Options) -> Result<String> {
    let plan = Plan::read(options.path.as_deref())?;
    let in_view = plan.view.iter().filter(|&&position| plan.index(position).is_some()).count();
    let (count, distinct) = (plan.chunks.len(), plan.distinct.len());
    let megabytes = plan.bytes() as f64 / 1e6;
    eprintln!("{count} chunks, {distinct} distinct, {megabytes:.1} MB; {in_view} in the view");

    let temporary = tempfile::tempdir()?;
    let folder = options.work_dir.as_deref().unwrap_or(temporary.path());
    let stores = options.stores(plan.game)?;
    let (playing, at_rest): (Vec<_>, Vec<_>) =
        options.workloads().into_iter().partition(|workload| workload.is_played());
    let mut rows = Vec::new();
    if !playing.is_empty() {
        let real = options.saves.as_deref().map(crate::saves::saves).transpose()?;
        let played = Played::new(&plan, real)?;
        let bench = Bench::new(Shelf::after_play(&played, &plan, folder)?);
        rows.extend(run_on(&bench, &playing, &stores, options)?);
    }
    rows.extend(run_on(&Bench::new(Shelf::new(&plan, folder)?), &at_rest, &stores, options)?);
    if options.rounds == 0 {
        return Ok(String::new());
    }
    Ok(if options.json {
        serde_json::to_string_pretty(&rows)? + "\n"
    } else {
        table::render(&rows, plan.game)
    })
}

fn run_on(
    bench: &Bench,
    workloads: &[Workload],
    stores: &[Name],
    options: &Options,
) -> Result<Vec<Row>> {
    // Sorted, so that `regionstore` is built before what is made from it.
    let mut needed = BTreeSet::new();
    for &workload in workloads.iter().filter(|workload| workload.needs_stock()) {
        for item in options.items(workload, stores) {
            needed.extend(item.name.is_derived().then_some(Item::OURS));
            needed.extend((item.name != Name::Zstd).then_some(item));
        }
    }
    for item in needed {
        let stocked = bench.shelf.stock(item, options.rebuild && !item.name.is_peer());
        stocked.map_err(|error| format!("{}: {error}", label(item.name)))?;
    }
    let mut rows = Vec::new();
    for &workload in workloads.iter().filter(|_| options.rounds > 0) {
        eprintln!("measuring {}", label(workload));
        let items = options.items(workload, stores);
        let on = |threads| items.iter().map(move |&item| (threads, item));
        let cases: Vec<_> = workload.threads(&options.threads).into_iter().flat_map(on).collect();
        rows.extend(measure(bench, workload, &cases, options.rounds)?);
    }
    Ok(rows)
}

/// Each round samples every case once, and starts one further on, so that neither a drift in the
/// machine's speed nor a place in the order favours a store.
fn measure(
    bench: &Bench,
    workload: Workload,
    cases: &[(usize, Item)],
    rounds: usize,
) -> Result<Vec<Row>> {
    let mut samples: Vec<Vec<_>> = cases.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for index in (0..cases.len()).map(|turn| (turn + round) % cases.len()) {
            let (threads, item) = cases[index];
            samples[index].push(bench.sample(workload, item, threads)?);
        }
    }
    let mut rows = Vec::<Row>::new();
    for (&(threads, Item { name: store, level, .. }), samples) in cases.iter().zip(&samples) {
        let lz4 = level == Level::Lz4;
        for (index, figure) in samples[0].iter().enumerate() {
            let mut values: Vec<f64> = samples.iter().map(|sample| sample[index].value).collect();
            let [low, median, high] = [0.25, 0.5, 0.75].map(|at| quantile(&mut values, at));
            let (workload, unit) = (label(workload) + figure.suffix, figure.unit.into());
            let is_same = |row: &&mut Row| {
                (&row.workload, row.store, row.lz4, row.threads) == (&workload, store, lz4, threads)
            };
            let other_level = rows.iter_mut().find(is_same);
            let row = Row { workload, store, lz4, threads, median, spread: high - low, unit };
            match other_level {
                Some(other) if other.median <= median => {}
                Some(other) => *other = row,
                None => rows.push(row),
            }
        }
    }
    Ok(rows)
}
