//! Writing. Compression is timed, and all that was written is read back from the reopened store.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use regionstore::Position;

use super::Figure;
use crate::Result;
use crate::plan::{Plan, edits};
use crate::report::quantile;
use crate::shelf::{check, confirm};
use crate::stores::{Put, Reader, Setup, Store};

/// Reads for each read transaction, while another thread saves.
const FRAME: usize = 256;

/// The mean of `count` commits of `len` chunks, so that checkpoints and the like are in it. As
/// many go before them untimed, by which SQLite has its log laid out and LMDB its free pages.
pub fn commit<S: Store>(
    plan: &Plan,
    setup: &Setup,
    count: usize,
    len: usize,
) -> Result<Vec<Figure>> {
    let saves = edits(&plan.chunks, 2 * count, len);
    let store = S::open(setup)?;
    saves[..count].iter().try_for_each(|save| store.commit(save))?;
    let syncs_before = store.syncs();
    let start = Instant::now();
    saves[count..].iter().try_for_each(|save| store.commit(save))?;
    let mut figures = Figure::main(start.elapsed().as_secs_f64() * 1e6 / count as f64, "us");
    figures.extend(store.syncs().zip(syncs_before).map(|(after, before)| Figure {
        suffix: "_syncs",
        value: (after - before) as f64 / count as f64,
        unit: "syncs",
    }));
    drop(store);
    check_saves::<S>(plan, setup, saves).map(|()| figures)
}

fn check_saves<S: Store>(plan: &Plan, setup: &Setup, saves: Vec<Vec<Put>>) -> Result<()> {
    let newest: HashMap<Position, Vec<u8>> = saves.into_iter().flatten().collect();
    check::<S>(setup, plan, &Vec::from_iter(newest))
}

pub fn bulk_load<S: Store>(plan: &Plan, setup: &Setup) -> Result<Vec<Figure>> {
    let start = Instant::now();
    S::load(setup, &plan.chunks)?;
    let millis = start.elapsed().as_secs_f64() * 1e3;
    let threads = std::thread::available_parallelism()?.get();
    check::<S>(&Setup { threads, writable: false, ..setup.clone() }, plan, &plan.chunks)?;
    Ok(Figure::main(millis, "ms"))
}

/// One thread commits 64 chunks at a time without a pause; another times each of its reads.
pub fn read_during_saves<S: Store>(plan: &Plan, setup: &Setup) -> Result<Vec<Figure>> {
    let saves = edits(&plan.chunks, 64, 64);
    let mut versions = HashMap::<Position, Vec<&Vec<u8>>>::new();
    for (position, bytes) in plan.chunks.iter().chain(saves.iter().flatten()) {
        versions.entry(*position).or_default().push(bytes);
    }
    let store = S::open(&Setup { threads: 1, ..setup.clone() })?;
    let positions: Vec<_> =
        plan.scattered(1 << 15, 5).iter().map(|&at| plan.chunks[at].0).collect();
    let (mut times, mut buffer) = (Vec::with_capacity(1 << 20), Vec::new());
    let mut frame = |positions: &[Position], times: &mut Vec<f64>| {
        // The first read pays for beginning the transaction.
        let mut start = Instant::now();
        store.read(|reader| {
            positions.iter().try_for_each(|&position| {
                let found = reader.read_into(position, &mut buffer)?;
                times.push(start.elapsed().as_secs_f64() * 1e6);
                confirm(found && versions[&position].contains(&&buffer), position)?;
                start = Instant::now();
                Ok(())
            })
        })
    };
    positions.chunks(FRAME).take(32).try_for_each(|positions| frame(positions, &mut times))?;
    times.clear();

    let saved = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let saver = scope.spawn(|| {
            let result = saves.iter().try_for_each(|save| store.commit(save));
            saved.store(true, Relaxed);
            result
        });
        for positions in positions.chunks(FRAME).cycle() {
            frame(positions, &mut times)?;
            if saved.load(Relaxed) {
                break;
            }
        }
        saver.join().expect("saving does not panic")
    })?;
    drop(store);
    check_saves::<S>(plan, setup, saves)?;
    let figure = |(suffix, at)| Figure { suffix, value: quantile(&mut times, at), unit: "us" };
    Ok([("_p50", 0.5), ("_p99", 0.99)].map(figure).into())
}
