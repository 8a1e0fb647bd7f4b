//! Real worlds through a database, against the lists that come with them.

use std::path::{Path, PathBuf};

use regionstore::Database;
use regionstore::interop::Source;

use crate::kit;

fn listed_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            listed_files(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "tsv") {
            found.push(path.with_extension(""));
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn every_chunk_of_the_corpus_comes_back_as_listed() {
    let corpus = kit::corpus();
    let mut files = Vec::new();
    ["anvil", "luanti"].iter().for_each(|kind| listed_files(&corpus.join(kind), &mut files));
    assert!(files.len() > 15);
    for file in files {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::open_file(folder.path().join("world")).unwrap();
        let (layer, mut tx) = (db.layer("chunks").unwrap(), db.write().unwrap());
        for chunk in Source::open(&file).unwrap().chunks().map(Result::unwrap) {
            tx.put_stamped(&layer, chunk.position, chunk.payload, chunk.stamp).unwrap();
        }
        tx.commit().and_then(|()| db.seal()).and_then(|()| db.close()).unwrap();

        let layer =
            Database::open_read_only(folder.path().join("world")).unwrap().layer("chunks").unwrap();
        let list = std::fs::read_to_string(format!("{}.tsv", file.display())).unwrap();
        for line in list.lines() {
            let fields: Vec<&str> = line.split('\t').collect();
            let number = |index: usize| fields[index].parse::<i64>().unwrap();
            let is_flat = file.starts_with(corpus.join("anvil"));
            let position = if is_flat { [number(0), 0, number(1)] } else { [0, 1, 2].map(number) };
            let chunk = layer.get(position.map(|c| c as i32)).unwrap().unwrap();
            assert_eq!(
                (chunk.len() as i64, &*format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&chunk))),
                (number(3), fields[4])
            );
            assert!(!is_flat || chunk.stamp().time() as i64 == number(2) * 1000);
        }
        assert_eq!(layer.count().unwrap(), list.lines().count() as u64, "{}", file.display());
    }
}
