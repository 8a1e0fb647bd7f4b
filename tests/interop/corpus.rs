//! Real files against their lists of right answers.

use std::fs;
use std::path::{Path, PathBuf};

use regionstore::interop::Source;
use xxhash_rust::xxh3::xxh3_64;

/// Every file of the corpus that has a `.tsv`, with the lines that `ls` should print for it.
fn files_with_answers(folder: &Path, found: &mut Vec<(PathBuf, Vec<String>)>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files_with_answers(&path, found);
        } else if path.extension().unwrap() == "tsv" && path.with_extension("").is_file() {
            let luanti = path.ends_with("map.sqlite.tsv");
            let text = fs::read_to_string(&path).unwrap();
            let line = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
                _ if luanti => format!("{line}\t0"),
                [x, z, seconds, len, hash] => {
                    format!(
                        "{x}\t0\t{z}\t{len}\t{hash}\t{}",
                        seconds.parse::<u64>().unwrap() * 1000
                    )
                }
                _ => panic!("{line}"),
            };
            let mut lines: Vec<_> = text.lines().map(line).collect();
            lines.sort();
            found.push((path.with_extension(""), lines));
        }
    }
}

#[test]
fn every_corpus_file_streams_and_answers_by_position() {
    let Some(corpus) = std::env::var_os("REGIONSTORE_CORPUS") else { return };
    let mut files = Vec::new();
    files_with_answers(Path::new(&corpus), &mut files);
    assert!(!files.is_empty());
    for (path, expected) in files {
        let source = Source::open(&path).unwrap();
        let mut lines = Vec::new();
        for (i, chunk) in source.chunks().enumerate() {
            let chunk = chunk.unwrap();
            let ([x, y, z], bytes, time) = (chunk.position(), chunk.payload(), chunk.time());
            lines.push(format!("{x}\t{y}\t{z}\t{}\t{:016x}\t{time}", bytes.len(), xxh3_64(bytes)));
            if i % 16 == 0 {
                assert_eq!(source.get(chunk.layer(), [x, y, z]).unwrap(), Some(chunk));
            }
        }
        lines.sort();
        assert!(lines == expected, "{path:?}");
    }
}
