//! Starting from a closed store. Closing it again is never timed.
//!
//! A whole view is read by a new process, so that it pays for its memory as a game's start does,
//! and so that its faults and its peak are its own.

use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use regionstore::Position;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Figure;
use crate::Result;
use crate::os::{self, Usage};
use crate::plan::{Plan, digest};
use crate::report::quantile;
use crate::shelf::confirm;
use crate::stores::{Reader, Setup, Store, with_store};

const OPENS: usize = 25;
/// A store that has a journal to go through is opened less often.
const PATIENCE: Duration = Duration::from_millis(200);
/// Has glibc ask for huge pages, which a player could set and none does.
const HUGE_PAGES: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");

/// The median of several openings, each for another chunk.
pub fn open_first<S: Store>(plan: &Plan, setup: &Setup) -> Result<Vec<Figure>> {
    let (mut times, began) = (Vec::new(), Instant::now());
    for &index in
        plan.distinct.iter().cycle().take(OPENS).take_while(|_| began.elapsed() < PATIENCE)
    {
        let ((position, expected), mut buffer) = (&plan.chunks[index], Vec::new());
        let start = Instant::now();
        let store = S::open(setup)?;
        let found = store.read(|reader| {
            let found = reader.read_into(*position, &mut buffer)?;
            times.push(start.elapsed().as_secs_f64() * 1e6);
            Ok(found)
        })?;
        confirm(found && buffer == *expected, *position)?;
    }
    Ok(Figure::main(quantile(&mut times, 0.5), "us"))
}

pub fn warm(plan: &Plan, setup: &Setup) -> Result<Vec<Figure>> {
    let Outcome { millis, usage, .. } = in_new_process(plan, setup, &plan.view, &[])?;
    let mut figures = Figure::main(millis, "ms");
    if cfg!(target_os = "linux") {
        let value = in_new_process(plan, setup, &plan.view, &[HUGE_PAGES])?.millis;
        figures.push(Figure { suffix: "_with_huge_pages", value, unit: "ms" });
        let value = usage.minor_faults as f64;
        figures.push(Figure { suffix: "_minor_faults", value, unit: "faults" });
        let value = usage.peak_bytes as f64;
        figures.push(Figure { suffix: "_peak_memory", value, unit: "bytes" });
    }
    Ok(figures)
}

pub fn cold(plan: &Plan, setup: &Setup, positions: &[Position]) -> Result<Vec<Figure>> {
    os::evict(&setup.folder)?;
    let Outcome { millis, usage, .. } = in_new_process(plan, setup, positions, &[])?;
    if usage.bytes_read == 0 {
        return Err("nothing was read from a disk; give a --work-dir that is on one".into());
    }
    let count = |suffix, value: u64, unit| Figure { suffix, value: value as f64, unit };
    let mut figures = Figure::main(millis, "ms");
    figures.extend([
        count("_bytes_read", usage.bytes_read, "bytes"),
        count("_major_faults", usage.major_faults, "faults"),
        count("_minor_faults", usage.minor_faults, "faults"),
    ]);
    Ok(figures)
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    millis: f64,
    usage: Usage,
    /// Of every answer's bytes.
    digest: u64,
}

fn in_new_process(
    plan: &Plan,
    setup: &Setup,
    positions: &[Position],
    variables: &[(&str, &str)],
) -> Result<Outcome> {
    let mut command = Command::new(std::env::current_exe()?);
    command.envs(variables.iter().copied());
    let mut child = command.arg("start").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let input = io::BufWriter::new(child.stdin.take().ok_or("the process has no input")?);
    serde_json::to_writer(input, &(setup, positions))?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!("the new process failed: {}", output.status).into());
    }
    let outcome: Outcome = serde_json::from_slice(&output.stdout)?;
    let hash = |&position: &Position| plan.index(position).map_or(0, |index| plan.hashes[index]);
    if outcome.digest != digest(positions.iter().map(hash)) {
        return Err("wrong answers".into());
    }
    Ok(outcome)
}

/// The new process: takes its orders from standard input and answers on standard output.
pub fn serve() -> Result<String> {
    let (setup, positions): (Setup, Vec<Position>) = serde_json::from_reader(io::stdin().lock())?;
    let outcome = with_store!(setup.name, start(&setup, &positions))?;
    Ok(serde_json::to_string(&outcome)?)
}

fn start<S: Store>(setup: &Setup, positions: &[Position]) -> Result<Outcome> {
    let before = Usage::now()?;
    let start = Instant::now();
    let store = S::open(setup)?;
    let chunks = store.get_many(positions)?;
    let millis = start.elapsed().as_secs_f64() * 1e3;
    let usage = Usage::now()?.since(before);
    let digest = digest(chunks.iter().map(|chunk| chunk.as_deref().map_or(0, xxh3_64)));
    Ok(Outcome { millis, usage, digest })
}
