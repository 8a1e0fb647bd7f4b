//! A cached read from Rust, from C and from C#. `bindings/bench` builds the others and runs this.
//!
//! Each argument is a program that is given a world and a side. It reads that square's chunks in the
//! order of `time_reads`, and prints the nanoseconds that one read takes in its quickest pass.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use regionstore::{Database, Layer, Result};

const READS: u32 = 1_000_000;
const PASSES: usize = 5;
const ROUNDS: usize = 5;

fn main() -> Result<()> {
    let programs: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let world = Path::new(env!("CARGO_TARGET_TMPDIR")).join("read");
    make(&world)?;
    for side in [8, 128] {
        println!("a cached read among {} chunks of 4 KiB", side * side);
        let mut times = vec![Vec::new(); programs.len() + 1];
        // In turns, so that a slow spell of the machine hits all alike.
        for _ in 0..ROUNDS {
            let layer = Database::open_read_only(&world)?.layer("terrain")?;
            times[0].push((0..PASSES).map(|_| time_reads(&layer, side)).fold(f64::MAX, f64::min));
            for (program, times) in programs.iter().zip(&mut times[1..]) {
                let output = Command::new(program).arg(&world).arg(side.to_string()).output();
                let output = output.unwrap();
                assert!(output.status.success(), "{output:?}");
                times.push(String::from_utf8_lossy(&output.stdout).trim().parse().unwrap());
            }
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let names = ["Rust"].into_iter().chain(programs.iter().map(String::as_str));
        for (name, own) in names.zip(&times) {
            let (median, rust) = (own[ROUNDS / 2], times[0][ROUNDS / 2]);
            println!("  {median:>6.1} ns  {:.2}×  {name}", median / rust);
        }
    }
    Ok(())
}

fn make(path: &Path) -> Result<()> {
    let db = Database::open(path)?;
    let (terrain, mut tx) = (db.layer("terrain")?, db.write()?);
    for index in 0..128 * 128_i32 {
        tx.put(&terrain, [index / 128, 0, index % 128], index.to_le_bytes().repeat(1024))?;
    }
    tx.commit()?;
    db.seal()?;
    db.close()
}

fn time_reads(layer: &Layer, side: u32) -> f64 {
    let (started, mut state, mut sum) = (Instant::now(), 1_u32, 0);
    for _ in 0..READS {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let [x, z] = [state >> 24, state >> 16].map(|bits| (bits & (side - 1)) as i32);
        sum += layer.get([x, 0, z]).unwrap().unwrap()[0] as usize;
    }
    black_box(sum);
    started.elapsed().as_nanos() as f64 / f64::from(READS)
}
