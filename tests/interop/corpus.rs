//! Real files against their lists of right answers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regionstore::interop::Source;
use xxhash_rust::xxh3::xxh3_64;

use crate::shell::Shell;
use crate::worlds::contents;

pub fn corpus() -> PathBuf {
    std::env::var_os("REGIONSTORE_CORPUS").expect("REGIONSTORE_CORPUS is not set").into()
}

/// Every file of the corpus that has a `.tsv`, with the lines that `ls` should print for it.
fn files_with_answers(folder: &Path, found: &mut Vec<(PathBuf, String)>) {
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
            found.push((path.with_extension(""), text.lines().map(|l| line(l) + "\n").collect()));
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn every_corpus_file_lists_as_its_tsv_after_import_and_after_each_export() {
    let corpus = corpus();
    let mut files = Vec::new();
    files_with_answers(&corpus, &mut files);
    assert!(!files.is_empty());
    for (path, expected) in files {
        let shell = Shell::new();
        let imported = shell.command("import").arg(&path).arg("db").output().unwrap();
        assert!(imported.status.success(), "{imported:?}");
        assert!(shell.ok("ls db") == expected, "{path:?}");
        let luanti = path.ends_with("map.sqlite");
        for format in if luanti { &["luanti"][..] } else { &["anvil", "linear"] } {
            shell.ok(&format!("export db {format} --format {format}"));
            shell.ok(&format!("import {format} {format}.db"));
            assert!(shell.ok(&format!("ls {format}.db")) == expected, "{path:?} as {format}");
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_chunks_of_every_version_become_dense_and_still_list_as_their_tsv() {
    let mut files = Vec::new();
    files_with_answers(&corpus(), &mut files);
    // The snapshots below cover the large worlds. Luanti's format 28, which stays zstd, is large too.
    files.retain(|(_, lines)| (50..=300).contains(&lines.lines().count()));
    assert!(files.len() >= 6);
    for (path, expected) in files {
        let shell = Shell::new();
        assert!(shell.command("import").arg(&path).arg("db").output().unwrap().status.success());
        shell.ok("compact db --dense");
        assert!(shell.ok("ls db") == expected, "{path:?}");
        let db = regionstore::Database::open_read_only(shell.path("db")).unwrap();
        let dense: u64 = db.layers().iter().map(|layer| layer.usage().unwrap().dense).sum();
        assert_eq!(dense, expected.lines().count() as u64, "{path:?}");
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn reading_by_position_agrees_with_streaming() {
    let corpus = corpus();
    for path in ["anvil/overworld", "anvil/codecs", "anvil/linear", "luanti/xyz-columns"] {
        let source = Source::open(corpus.join(path)).unwrap();
        for chunk in source.chunks().map(Result::unwrap) {
            assert!(source.get(&chunk.layer, chunk.position).unwrap() == Some(chunk), "{path}");
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn step_caches_come_back_with_the_same_header_and_bodies() {
    let corpus = corpus();
    let digests = fs::read_to_string(corpus.join("swb/edge-cases.digests.tsv")).unwrap();
    for (name, digests) in [("swb/edge-cases.swb", &*digests), ("swb/empty.swb", "")] {
        let (shell, original) = (Shell::new(), fs::read(corpus.join(name)).unwrap());
        fs::write(shell.path("STEPS.BIN"), &original).unwrap();
        shell.ok("import STEPS.BIN db");
        shell.ok("export db out/0.swb --format swb");
        shell.ends(1, "export db out/0.swb --format swb");
        shell.ok("export db out/0.swb --format swb --force");
        shell.ok("import out/0.swb again");
        assert_eq!(shell.ok("ls db --layer steps"), shell.ok("ls again"));
        assert_eq!(fs::read(shell.path("out/0.swb")).unwrap()[..32], original[..32]);

        let exported = Source::open(shell.path("out/0.swb")).unwrap();
        let digest = |chunk: regionstore::interop::SourceChunk| {
            let ([x, _, y], body) = (chunk.position, &chunk.payload[..]);
            format!("{x}\t{y}\t{}\t{:016x}", body.len(), xxh3_64(body))
        };
        let found: BTreeSet<_> = exported.chunks().map(Result::unwrap).map(digest).collect();
        assert_eq!(found, digests.lines().skip(1).map(String::from).collect());

        shell.put("put db -1 0 0", &shell.feed("get db 3 0 6", b"").stdout);
        assert!(shell.ends(1, "export db 1.swb --format swb").1.contains("(-1, 0, 0)"));
        assert!(!shell.path("1.swb").exists());
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn real_worlds_come_out_of_a_snapshot_as_they_went_in() {
    let worlds = "anvil/overworld anvil/codecs anvil/linear anvil/versions/1.8.9 luanti/v7 \
                  luanti/format-28 luanti/xyz-columns";
    for world in worlds.split(' ').map(|name| corpus().join(name)) {
        let shell = Shell::new();
        let taken = shell.command("snapshot").arg(&world).arg("db").output().unwrap();
        assert!(taken.status.success(), "{taken:?}");
        shell.ok("export db out");
        let [exported, original] = [&shell.path("out"), &world].map(|folder| {
            // Their chunks are compared with their region's, into which a short one moves.
            let mut files = contents(folder);
            files.retain(|name, _| name.extension().is_none_or(|extension| extension != "mcc"));
            files
        });
        assert!(exported == original, "{world:?}");
    }
}
