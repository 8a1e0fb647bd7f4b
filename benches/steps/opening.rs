//! From opening to the first answer: in a new process, as when a server restarts, and over and
//! over in one, where the allocator has the baseline's hash map at hand.

use std::path::Path;
use std::process::Command;

use regionstore::Options;

use crate::{Files, Query, median, open, row, timed};

const WAYS: [&str; 3] = ["read-only", "read-only, not mapped", "for writing"];
const BASELINE: &str = "baseline";
const CHILD: &str = "--first-answer";

pub fn compare(files: &Files, queries: &[Query]) {
    for (setting, measure) in [
        ("new process", in_new_process as fn(&Files, &str, Query) -> f64),
        ("repeated", first_answer),
    ] {
        let mut times = [(); 4].map(|()| Vec::new());
        for round in queries.chunks(20).take(10) {
            for (way, times) in [BASELINE].into_iter().chain(WAYS).zip(&mut times) {
                times.extend(round.iter().map(|&query| measure(files, way, query)));
            }
        }
        let [theirs, ours @ ..] = times.map(|times| median(times) * 1e6);
        for (way, ours) in WAYS.into_iter().zip(ours) {
            row(&format!("open {way}, {setting} (µs)"), theirs, ours, theirs / ours);
        }
    }
}

/// What was opened is dropped after the clock has stopped.
fn first_answer(files: &Files, way: &str, [x, y, z]: Query) -> f64 {
    if way == BASELINE {
        return timed(|| {
            let mut baseline = files.baseline();
            (baseline.query(x, y, z), baseline)
        })
        .1;
    }
    let options = Options::new().read_only(way != WAYS[2]).mapped(way != WAYS[1]);
    timed(|| {
        let mut cache = open(options.open(&files.db));
        (cache.query(x, y, z), cache)
    })
    .1
}

fn in_new_process(files: &Files, way: &str, query: Query) -> f64 {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args([CHILD, way])
        .arg(files.db.parent().unwrap())
        .args(query.map(|number| number.to_string()));
    String::from_utf8(child.output().unwrap().stdout).unwrap().parse().unwrap()
}

pub fn serve_if_child() {
    if let [_, flag, way, folder, x, y, z] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == CHILD
    {
        let query = [x, y, z].map(|number| number.parse().unwrap());
        print!("{}", first_answer(&Files::within(Path::new(folder)), way, query));
    }
}
