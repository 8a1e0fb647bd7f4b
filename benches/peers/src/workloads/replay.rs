//! A game at play: durable saves, reads around them, and whatever the store does in the background.

use std::collections::HashMap;
use std::time::Instant;

use regionstore::Position;

use super::Figure;
use super::reads::probe;
use crate::Result;
use crate::os::{self, Usage};
use crate::plan::Plan;
use crate::play::{Play, Played};
use crate::report::quantile;
use crate::shelf::{check, confirm};
use crate::stores::{Put, Reader, Setup, Store};

/// The size is taken after one save in this many.
const SIZE_EVERY: usize = 16;
/// One changed chunk in this many is read back, with its six neighbours.
const READ_EVERY: usize = 8;

fn neighbourhood([x, y, z]: Position) -> impl Iterator<Item = Position> {
    let along = move |step: i32| [[x + step, y, z], [x, y + step, z], [x, y, z + step]];
    [-1, 1].into_iter().flat_map(along).chain([[x, y, z]])
}

pub fn replay<S: Store>(before: &Plan, played: &Played, setup: &Setup) -> Result<Vec<Figure>> {
    S::load(setup, &before.chunks)?;
    let mut expected: HashMap<Position, u32> =
        before.chunks.iter().map(|(position, bytes)| (*position, probe(bytes))).collect();
    let (mut play, mut times, mut sizes) = (played.play.clone(), Vec::new(), Vec::new());
    let store = S::open(setup)?;
    let (written, start) = (os::device_bytes_written(&setup.folder), Usage::now()?);
    play.run(|save| {
        let began = Instant::now();
        store.commit(save)?;
        times.push(began.elapsed().as_secs_f64() * 1e6);
        expected.extend(save.iter().map(|(position, bytes)| (*position, probe(bytes))));
        store.read(|reader| {
            let mut around = save.iter().step_by(READ_EVERY).flat_map(|put| neighbourhood(put.0));
            around.try_for_each(|position| {
                let answer = reader.get(position)?.map(|chunk| probe(&chunk));
                confirm(answer.as_ref() == expected.get(&position), position)
            })
        })?;
        if times.len().is_multiple_of(SIZE_EVERY) {
            sizes.push(os::size_with_journals(&setup.folder)? as f64);
        }
        Ok(())
    })?;
    let seals = store.seals();
    if seals == Some(0) {
        return Err("it has never sealed".into());
    }
    drop(store);
    let usage = Usage::now()?.since(start);
    let written =
        os::device_bytes_written(&setup.folder).zip(written).map(|(after, before)| after - before);
    let threads = std::thread::available_parallelism()?.get();
    check::<S>(&Setup { threads, ..setup.clone() }, &played.plan, &played.plan.chunks)?;

    let figure = |suffix, value, unit| Figure { suffix, value, unit };
    let mut figures = vec![
        figure("", quantile(&mut times, 0.5), "us"),
        figure("_p99", quantile(&mut times, 0.99), "us"),
        figure("_slowest", quantile(&mut times, 1.0), "us"),
        figure("_cpu", usage.cpu_micros as f64 / 1e3, "ms"),
        figure("_mean_size", sizes.iter().sum::<f64>() / sizes.len() as f64, "bytes"),
    ];
    figures.extend(written.map(|bytes| figure("_bytes_written", bytes as f64, "bytes")));
    figures.extend(seals.map(|seals| figure("_seals", seals as f64, "seals")));
    Ok(figures)
}

/// Builds the store as [`replay`] leaves it.
pub fn build<S: Store>(setup: &Setup, chunks: &[Put], play: &Play) -> Result<()> {
    S::load(setup, chunks)?;
    let store = S::open(setup)?;
    play.clone().run(|save| store.commit(save))
}
