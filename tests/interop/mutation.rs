//! Seeded damage to a file of each format: no panic, no hang, and no wrong payload where the
//! format has a checksum.

use std::fs;
use std::path::Path;

use regionstore::interop::Source;
use tempfile::tempdir;

use crate::fixtures::*;
use crate::layouts::{b_linear, bucketed, pump};

/// Reads many mutants of `whole`, and shows `check` each payload that comes out.
fn read_mutants(path: &Path, whole: &[u8], seeds: u64, check: impl Fn(&[u8]) -> bool) {
    let telling: Vec<_> = (0..whole.len()).filter(|&at| !matches!(whole[at], 0 | 0xEE)).collect();
    let mut noticed = 0;
    for seed in 0..seeds {
        let (mut rng, mut file) = (fastrand::Rng::with_seed(seed), whole.to_vec());
        for _ in 0..rng.usize(1..4) {
            let at = telling[rng.usize(..telling.len())].saturating_sub(rng.usize(..4));
            file[at] = [0, 1, 0x7F, 0xFF, rng.u8(..)][rng.usize(..5)];
        }
        if seed % 8 == 0 {
            file.truncate(rng.usize(..file.len()));
        }
        let Ok(source) = Source::open(write(path, file)) else { continue };
        for chunk in source.chunks() {
            match chunk {
                Ok(chunk) => {
                    assert!(check(&chunk.payload[..]), "seed {seed}");
                    let _ = source.get(&chunk.layer, chunk.position);
                }
                Err(_) => noticed += 1,
            }
        }
    }
    assert!(noticed > seeds / 20, "only {noticed} mutations reached the parser");
}

#[test]
fn mutated_regions_give_the_right_payload_or_an_error() {
    let (dir, payload) = (tempdir().unwrap(), [nbt(1, 40), vec![5; 200]].concat());
    let chunks = [1, 2, 4].map(|codec| (codec.into(), codec, encode(codec, &payload)));
    let path = dir.path().join("r.0.0.mca");
    read_mutants(&path, &anvil_of(&chunks), 1000, |read| read == payload);
    read_mutants(&path, &linear(&[&payload, &payload]), 1000, |read| read == payload);
    read_mutants(&path, &anvil_of(&[(0, 3, nbt(1, 4))]), 1000, |read| read.len() < 4096);
}

#[test]
fn mutated_luanti_maps_end() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("map.sqlite");
    let map = luanti_map(&path);
    (0..300).for_each(|x| save_block(&map, [x, 0, 0], &[29, 1, 2, 3]));
    drop(map);
    read_mutants(&path, &fs::read(&path).unwrap(), 1000, |read| !read.is_empty());
}

#[test]
fn mutated_regions_of_other_servers_give_the_right_payload_or_an_error() {
    let (dir, payload) = (tempdir().unwrap(), nbt(1, 40));
    let chunks = [(3, payload.clone()), (700, payload.clone())].into();
    for (name, file) in [
        ("r.0.0.linear", bucketed(&chunks, 3, 2, false)),
        ("r.0.0.linear", bucketed(&chunks, 2, 2, true)),
        ("r.0.0.b_linear", b_linear(&chunks, 2)),
        ("r.0.0.b_linear", b_linear(&chunks, 3)),
    ] {
        read_mutants(&dir.path().join(name), &file, 200, |read| read == payload);
    }
    read_mutants(&dir.path().join("r.0.0.pump"), &pump(&chunks), 200, |read| read.len() < 4096);
}
