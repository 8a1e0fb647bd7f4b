//! Reading an open store. A figure is the wall time for each read, of all threads together.
//! Where there are saves, the reads come in frames, each just after one of them.
//!
//! Every timed answer is checked by a probe that costs next to nothing. All bytes are compared
//! when a store is stocked, and those that come by way of a cache are compared here, untimed.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use regionstore::Position;

use super::Figure;
use crate::Result;
use crate::os::on_threads;
use crate::plan::Plan;
use crate::shelf::confirm;
use crate::stores::{Put, Reader, Setup, Store, ours};

/// A timing repeats its queries until about this much has passed.
const SPAN: Duration = Duration::from_millis(40);
/// Too many for a branch predictor to learn.
const QUERIES: usize = 1 << 16;
const DECODES: usize = 4096;
/// Reads between two commits.
const FRAME: usize = 256;
const WALK_CACHE_SHARE: usize = 10;

pub struct Query {
    position: Position,
    expected: u32,
}

/// The length and the middle byte.
#[inline]
pub fn probe(bytes: &[u8]) -> u32 {
    (bytes.len() as u32) << 8 | u32::from(bytes.get(bytes.len() / 2).copied().unwrap_or(0))
}

fn queries(chunks: &[Put], indices: &[usize]) -> Vec<Query> {
    let query =
        |&index: &usize| Query { position: chunks[index].0, expected: probe(&chunks[index].1) };
    indices.iter().map(query).collect()
}

/// A list for each thread.
fn scattered(plan: &Plan, chunks: &[Put], threads: usize) -> Vec<Vec<Query>> {
    (0..threads).map(|thread| queries(chunks, &plan.scattered(QUERIES, thread as u64))).collect()
}

/// Chunks that all differ, since decoding one that repeats is no work. A list for each thread,
/// each starting elsewhere.
fn distinct(plan: &Plan, threads: usize) -> Vec<Vec<usize>> {
    let (all, len) = (&plan.distinct, plan.distinct.len());
    let list = |thread| all.iter().cycle().skip(thread * len / threads).take(len.min(DECODES));
    (0..threads).map(|thread| list(thread).copied().collect()).collect()
}

/// Times `work`, which is given a thread's list and how often to go through it. A first pass
/// warms up.
fn time<Q: Sync>(
    lists: &[Vec<Q>],
    work: impl Fn(&[Q], usize) -> Result<()> + Sync,
) -> Result<Vec<Figure>> {
    let run = |passes| {
        let start = Instant::now();
        on_threads(lists.len(), |thread| work(&lists[thread], passes)).map(|()| start.elapsed())
    };
    let passes = SPAN.div_duration_f64(run(1).and_then(|_| run(1))?).ceil() as usize;
    let reads = passes * lists.iter().map(Vec::len).sum::<usize>();
    Ok(Figure::main(run(passes)?.as_nanos() as f64 / reads as f64, "ns"))
}

/// Times `is_right`, with a read transaction and a buffer for each thread and frame. `commit` is
/// not timed.
fn time_reads<S: Store>(
    store: &S,
    lists: &[Vec<Query>],
    (saves, commit): (&[Vec<Put>], impl Fn(&S, &[Put]) -> Result<()>),
    is_right: impl Fn(&mut S::Reader<'_>, &Query, &mut Vec<u8>) -> Result<bool> + Sync,
) -> Result<Vec<Figure>> {
    let read = |queries: &[Query], passes: usize| {
        store.read(|reader| {
            let mut buffer = Vec::new();
            for _ in 0..passes {
                for query in queries {
                    confirm(is_right(reader, query, &mut buffer)?, query.position)?;
                }
            }
            Ok(())
        })
    };
    if saves.is_empty() {
        return time(lists, read);
    }
    read(&lists[0], 1)?;
    let (mut elapsed, mut reads) = (Duration::ZERO, 0);
    for (save, frame) in saves.iter().zip(lists[0].chunks(FRAME).cycle()) {
        commit(store, save)?;
        let start = Instant::now();
        read(frame, 1)?;
        (elapsed, reads) = (elapsed + start.elapsed(), reads + frame.len());
        if elapsed > 2 * SPAN {
            break;
        }
    }
    Ok(Figure::main(elapsed.as_nanos() as f64 / reads as f64, "ns"))
}

pub fn lookup<S: Store>(plan: &Plan, setup: &Setup, saves: &[Vec<Put>]) -> Result<Vec<Figure>> {
    let lists = scattered(plan, &plan.chunks, setup.threads);
    time_reads(&S::open(setup)?, &lists, (saves, S::commit), |reader, query, _| {
        reader.contains(query.position)
    })
}

pub fn raw<S: Store>(plan: &Plan, setup: &Setup, saves: &[Vec<Put>]) -> Result<Vec<Figure>> {
    let lists = scattered(plan, &plan.raw_chunks, setup.threads);
    time_reads(&S::open(setup)?, &lists, (saves, S::commit), |reader, query, _| {
        Ok(reader.peek(query.position, probe)? == Some(query.expected))
    })
}

/// Compared with a bare look-up, which touches none of a chunk's bytes, so neither does this.
pub fn cached<S: Store>(plan: &Plan, setup: &Setup, saves: &[Vec<Put>]) -> Result<Vec<Figure>> {
    let store = S::open(setup)?;
    check_through_cache(&store, plan.chunks.iter())?;
    let commit = |store: &S, save: &[Put]| {
        store.commit(save).and_then(|()| check_through_cache(store, save.iter()))
    };
    time_reads(
        &store,
        &scattered(plan, &plan.chunks, setup.threads),
        (saves, commit),
        |reader, query, _| {
            Ok(reader
                .get(query.position)?
                .is_some_and(|chunk| chunk.len() as u32 == query.expected >> 8))
        },
    )
}

fn check_through_cache<'a, S: Store>(
    store: &S,
    mut chunks: impl Iterator<Item = &'a Put>,
) -> Result<()> {
    store.read(|reader| {
        chunks.try_for_each(|(position, expected)| {
            confirm(reader.get(*position)?.as_deref() == Some(expected), *position)
        })
    })
}

pub fn uncached<S: Store>(plan: &Plan, setup: &Setup, saves: &[Vec<Put>]) -> Result<Vec<Figure>> {
    let lists = distinct(plan, setup.threads);
    let lists: Vec<_> = lists.iter().map(|list| queries(&plan.chunks, list)).collect();
    time_reads(&S::open(setup)?, &lists, (saves, S::commit), |reader, query, buffer| {
        Ok(reader.read_into(query.position, buffer)? && probe(buffer) == query.expected)
    })
}

/// The reads of [`uncached`] without a store: regionstore's frames are at hand and only decoded.
pub fn zstd_alone(plan: &Plan, setup: &Setup) -> Result<Vec<Figure>> {
    let regions = ours::frames(setup)?;
    let mut by_content = HashMap::new();
    for (region, frames) in regions.iter().enumerate() {
        for frame in &frames.frames {
            let index = plan.index(frame.position).ok_or("a frame belongs to no chunk")?;
            by_content.insert(plan.hashes[index], (region, frame));
        }
    }
    if by_content.len() * 2 < plan.distinct.len() {
        return Err("most chunks have no frame; has the format changed?".into());
    }
    let job = |index: usize| {
        let chunk = &plan.chunks[index];
        (by_content.get(&plan.hashes[index]).copied(), chunk, probe(&chunk.1))
    };
    let lists = distinct(plan, setup.threads).into_iter();
    let lists: Vec<Vec<_>> = lists.map(|list| list.into_iter().map(job).collect()).collect();
    time(&lists, |jobs, passes| {
        let mut decoders: Vec<_> = regions.iter().map(|region| region.decoder()).collect();
        let mut buffer = Vec::new();
        for (frame, (position, bytes), expected) in (0..passes).flat_map(|_| jobs) {
            match frame {
                Some((region, frame)) => decoders[*region](frame, &mut buffer),
                // It did not compress, and lies in the file as it is.
                None => buffer.clone_from(bytes),
            }
            confirm(probe(&buffer) == *expected, *position)?;
        }
        Ok(())
    })
}

pub fn steps(plan: &Plan) -> Vec<Vec<Query>> {
    plan.walk(WALK_CACHE_SHARE).iter().map(|step| queries(&plan.chunks, step)).collect()
}

/// The threads share the players and one cache. The first quarter of the walk warms it, untimed.
pub fn walk<S: Store>(
    plan: &Plan,
    setup: &Setup,
    saves: &[Vec<Put>],
    steps: &[Vec<Query>],
) -> Result<Vec<Figure>> {
    let store = S::open(&Setup { cache_bytes: plan.bytes() / WALK_CACHE_SHARE, ..setup.clone() })?;
    let run = |steps: &[Vec<Query>]| {
        on_threads(setup.threads, |thread| {
            store.read(|reader| {
                for query in steps.iter().skip(thread).step_by(setup.threads).flatten() {
                    let answer = reader.get(query.position)?.map(|chunk| probe(&chunk));
                    confirm(answer == Some(query.expected), query.position)?;
                }
                Ok(())
            })
        })
    };
    let (warm_up, timed) = steps.split_at(steps.len() / 4);
    run(warm_up)?;
    let misses_before = store.misses();
    let mut elapsed = Duration::ZERO;
    for (index, frame) in timed.chunks(timed.len() / saves.len().max(1)).enumerate() {
        saves.get(index).map_or(Ok(()), |save| store.commit(save))?;
        let start = Instant::now();
        run(frame)?;
        elapsed += start.elapsed();
    }
    let misses = store.misses() - misses_before;
    let last_seen =
        timed.iter().rev().take(4).flatten().filter_map(|query| plan.index(query.position));
    let saved: HashMap<Position, &Put> = saves.iter().flatten().map(|put| (put.0, put)).collect();
    let newest =
        last_seen.map(|index| &plan.chunks[index]).map(|put| *saved.get(&put.0).unwrap_or(&put));
    check_through_cache(&store, newest)?;
    let reads: usize = timed.iter().map(Vec::len).sum();
    let mut figures = Figure::main(elapsed.as_nanos() as f64 / reads as f64, "ns");
    figures.push(Figure {
        suffix: "_misses",
        value: 100.0 * misses as f64 / reads as f64,
        unit: "%",
    });
    Ok(figures)
}
