//! Real worlds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fastanvil::{Chunk, JavaChunk};
use regionstore::changes::{self, ChangesOptions, Report, Verb};
use regionstore::{Database, Position};

use crate::fixtures::read_all;

type Chunks = BTreeMap<Position, Vec<u8>>;

fn corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("REGIONSTORE_CORPUS").expect("REGIONSTORE_CORPUS")).join(path)
}

fn between(layer: &str, states: [&Chunks; 2], all: bool) -> Report {
    let db = Database::in_memory().unwrap();
    for (name, chunks) in ["before", "after"].into_iter().zip(states) {
        let (layer, mut tx) = (db.layer(layer).unwrap(), db.write().unwrap());
        chunks.iter().for_each(|(at, payload)| tx.put(&layer, *at, payload).unwrap());
        tx.commit().unwrap();
        db.checkpoint(name).unwrap();
    }
    let report = changes::find(&db, ChangesOptions::since("before").all(all)).unwrap();
    assert_eq!(report.unreadable, []);
    report
}

/// Each chunk in the place of another, so that nearly every section differs.
fn shifted(chunks: &Chunks) -> Chunks {
    chunks.keys().copied().zip(chunks.values().cycle().skip(1).cloned()).collect()
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_blocks_of_every_version_are_those_that_fastanvil_reads() {
    for version in
        ["1.8.9", "1.12.2", "1.14.4", "1.18.2", "1.21.1"].map(|it| format!("anvil/versions/{it}"))
    {
        let mut before = read_all(corpus(&version)).0;
        between("region", [&Chunks::new(), &before], true);
        let is_full = |payload: &[u8]| {
            let marks: [&[u8]; 3] =
                [b"TerrainPopulated\x01", b"Status\0\x04full", b"minecraft:full"];
            marks.iter().any(|mark| payload.windows(mark.len()).any(|it| it == *mark))
        };
        before = before.into_iter().filter(|it| is_full(&it.1)).take(6).collect();
        let after = shifted(&before);
        let report = between("region", [&before, &after], true);
        let ours = BTreeMap::from_iter(
            report
                .places
                .iter()
                .flat_map(|it| report.blocks(it))
                .map(Result::unwrap)
                .map(|it| (it.position, it)),
        );
        assert!(ours.len() > 10_000, "{version}");
        // fastanvil has its own names for numbered blocks.
        if ours.values().any(|it| !it.before.name.contains(':')) {
            continue;
        }
        for at in before.keys() {
            let sides = [&before, &after].map(|side| JavaChunk::from_bytes(&side[at]).unwrap());
            for (y, n) in (-64..320).flat_map(|y| (0..256).map(move |n| (y, n))) {
                let [old, new] = sides
                    .each_ref()
                    .map(|it| it.block(n % 16, y, n / 16).map_or("minecraft:air", |it| it.name()));
                match ours.get(&[at[0] * 16 + n as i32 % 16, y as i32, at[2] * 16 + n as i32 / 16])
                {
                    Some(change) => {
                        assert_eq!([&*change.before.name, &*change.after.name], [old, new])
                    }
                    None => assert_eq!(old, new, "{version}"),
                }
            }
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_luanti_of_format_28_and_the_newest_schema_is_readable() {
    for map in ["luanti/format-28/map.sqlite", "luanti/xyz-columns/map.sqlite"] {
        let before: Chunks = read_all(corpus(map)).0.into_iter().step_by(20).collect();
        assert!(!between("map", [&before, &shifted(&before)], true).places.is_empty());
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_play_shows_the_builders_and_none_of_the_water() {
    let saves = format!("file:{}?immutable=1", corpus("luanti/v7-play/saves.sqlite").display());
    let saves = rusqlite::Connection::open(saves).unwrap();
    let mut rows = saves
        .prepare("SELECT pos, data FROM saves GROUP BY pos HAVING rowid = max(rowid)")
        .unwrap();
    let after = Chunks::from_iter(
        rows.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap().map(|row| {
            let (key, data): (i64, Vec<u8>) = row.unwrap();
            let at =
                [0, 12, 24].map(|shift| ((key + 0x8_0080_0800) >> shift & 0xFFF) as i32 - 0x800);
            (at, [vec![29], zstd::decode_all(&data[1..]).unwrap()].concat())
        }),
    );
    let source = regionstore::interop::Source::open(corpus("luanti/v7")).unwrap();
    let before = source.chunks().map(Result::unwrap).filter(|it| after.contains_key(&it.position));
    let report =
        between("map", [&before.map(|it| (it.position, it.payload)).collect(), &after], false);
    let count = |verb, name: &str| -> u64 {
        let deeds = report.places.iter().flat_map(|place| &place.deeds);
        deeds.filter(|it| it.verb == verb && it.name.contains(name)).map(|it| it.count).sum()
    };
    assert_eq!(count(Verb::Poured, ""), 0);
    assert_eq!(count(Verb::Built, "flow"), 0);
    assert!(
        count(Verb::Built, "default:brick") > 900 && count(Verb::Broke, "default:stone") > 4000
    );
}
