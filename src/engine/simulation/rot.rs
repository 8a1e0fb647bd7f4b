//! Every byte flipped, every length cut, every block zeroed or swapped. A read is right or an
//! error; and after one ruined block, repair loses at most the chunks that lay in it.

use std::collections::BTreeSet;
use std::path::Path;

use super::kit::{self, Content};
use super::workload::{self, WORLD};
use crate::engine::database::repair_on;
use crate::engine::storage::simulated::Simulated;
use crate::{Address, Database, ErrorKind, Fate, LayerOptions, Progress, RepairReport, Stamp};

const BLOCK: usize = 4096;
/// A chunk that every commit changes a little, so that it is a patch.
const BUSY: crate::Position = [61, 1, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// One file of several commits, closed.
    Appended,
    Compacted,
    /// Sealed regions under a head with changes.
    Folder,
    /// Like `Folder`, but the writer was killed.
    Killed,
}

struct Sample {
    disk: Simulated,
    shape: Shape,
    content: Content,
    /// Each commit's content, oldest first.
    history: Vec<Content>,
    /// All that ever had a chunk.
    addresses: BTreeSet<Address>,
}

impl Sample {
    fn new(shape: Shape, side: i32) -> Self {
        let disk = Simulated::new(7);
        let db = workload::options(matches!(shape, Shape::Folder | Shape::Killed))
            .open_on(disk.storage(), Path::new(WORLD))
            .unwrap();
        let (terrain, raw) = (
            db.layer("terrain").unwrap(),
            db.layer_with("raw", LayerOptions::new().compressed(false)).unwrap(),
        );
        let hills = db.layer_with("hills", kit::hilly().dense(true)).unwrap();
        let (mut history, mut rng) = (vec![Content::new()], fastrand::Rng::with_seed(3));
        for round in 0..12u16 {
            let (mut tx, stamp) =
                (db.write().unwrap(), Stamp::new().with_time(round.into()).with_version(round));
            let changed = |_: &_| round == 0 || rng.i32(..).rem_euclid(side * side) < 3;
            for [x, y, z] in kit::square(side).filter(changed).collect::<Vec<_>>() {
                let position = [x + 60, y, z];
                match rng.u8(..8) {
                    0 if round > 0 => tx.remove(&terrain, position),
                    // One record serves many chunks.
                    1..4 if round == 0 => {
                        tx.put_stamped(&terrain, position, kit::terrain(0, 900), stamp)
                    }
                    _ => tx.put_stamped(&terrain, position, kit::terrain(rng.u64(..), 900), stamp),
                }
                .unwrap();
            }
            let busy = [kit::terrain(1, 900), kit::noise(round.into(), 8)].concat();
            tx.put_stamped(&terrain, BUSY, busy, stamp).unwrap();
            tx.put_stamped(&hills, [round.into(), 0, 0], kit::hills(round.into()), stamp).unwrap();
            tx.put_stamped(&raw, [0, round.into(), 0], kit::noise(round.into(), 40), stamp)
                .unwrap();
            tx.put_value_stamped(
                &format!("player {}", round % 3),
                kit::noise(rng.u64(..), 30),
                stamp,
            )
            .unwrap();
            tx.commit().unwrap();
            history.push(kit::content(&db.snapshot()).unwrap());
            if (shape == Shape::Compacted && round == 11)
                || (matches!(shape, Shape::Folder | Shape::Killed) && round == 4)
            {
                db.seal().and_then(|()| db.compact()).unwrap();
                assert_eq!(hills.usage().unwrap().dense, u64::from(round) + 1);
            }
        }
        let killed = disk.after_kill(disk.steps());
        db.close().unwrap();
        let addresses = history.iter().flat_map(|content| content.keys().cloned()).collect();
        let disk = if shape == Shape::Killed { killed } else { disk };
        let patches = |file: (&std::path::PathBuf, &usize)| match file.1 {
            0 | 1 => 0,
            _ => super::hostile::patches_in(&disk, file.0),
        };
        assert_eq!(disk.files().iter().map(patches).sum::<usize>() > 3, shape != Shape::Compacted);
        Self { disk, shape, content: history[history.len() - 1].clone(), history, addresses }
    }

    fn region_files(&self) -> Vec<(std::path::PathBuf, usize)> {
        self.disk.files().into_iter().filter(|file| file.1 > 1).collect()
    }

    /// Runs `check` while the file is changed.
    fn with_damage(&self, path: &Path, change: impl FnOnce(&mut Vec<u8>), check: impl FnOnce()) {
        let mut original = Vec::new();
        self.disk.edit(path, |bytes| {
            original.clone_from(bytes);
            change(bytes);
        });
        check();
        self.disk.edit(path, |bytes| *bytes = original);
    }

    /// Says whether any read failed.
    fn check_reads(&self, label: &dyn Fn() -> String) -> bool {
        let db = match workload::options(true)
            .read_only(true)
            .open_on(self.disk.storage(), Path::new(WORLD))
        {
            Ok(db) => db,
            Err(error) => {
                assert!(
                    matches!(
                        error.kind(),
                        ErrorKind::Damaged | ErrorKind::NotOurs | ErrorKind::Newer
                    ),
                    "{}: {error}",
                    label()
                );
                return true;
            }
        };
        // Only a database that was not closed may fall back, and it must say so.
        let expected = if self.shape == Shape::Killed && db.recovery().is_some() {
            &self.history[db.snapshot().commit_number() as usize]
        } else {
            &self.content
        };
        let mut failed = false;
        for address in &self.addresses {
            match get(&db, address) {
                Ok(found) => assert!(
                    found.as_ref() == expected.get(address),
                    "{}: {address} is wrong",
                    label()
                ),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Damaged, "{}", label());
                    failed = true;
                }
            }
        }
        assert!(
            kit::content(&db.snapshot()).map_or(true, |listed| listed == *expected),
            "{}: the listing is wrong",
            label()
        );
        assert!(!failed || !db.verify().unwrap().is_sound(), "{}: verify missed it", label());
        failed
    }

    fn repair(&self) -> (RepairReport, Content) {
        let disk = self.disk.copy();
        let report =
            repair_on(&disk.storage(), Path::new(WORLD), Path::new("/repaired"), &Progress::new())
                .unwrap();
        let db = workload::options(true).open_on(disk.storage(), Path::new("/repaired")).unwrap();
        let content = kit::content(&db.snapshot()).unwrap_or_else(|error| {
            assert!(error.is_damage() && !report.is_complete(), "{error}");
            let read = |address: &Address| Some((address.clone(), get(&db, address).ok()??));
            self.addresses.iter().filter_map(read).collect()
        });
        for (address, _) in report.chunks().filter(|(_, fate)| *fate == Fate::Lost) {
            assert!(get(&db, address).is_err(), "{address} is lost, and reads as absent");
        }
        (report, content)
    }

    /// The addresses that differ after repair. All must be announced, and nothing made up.
    fn check_repair(&self, label: &str) -> (RepairReport, Vec<Address>) {
        let (report, repaired) = self.repair();
        let bytes = |content: &Content, address: &Address| {
            content.get(address).map(|chunk| (chunk.0.clone(), chunk.1.version()))
        };
        let differing: Vec<_> = self
            .addresses
            .iter()
            .filter(|address| bytes(&repaired, address) != bytes(&self.content, address))
            .cloned()
            .collect();
        for address in &differing {
            let fate = report.chunks().find(|listed| listed.0 == address).map(|listed| listed.1);
            let in_gap =
                report.gaps.iter().any(|gap| match (gap.layer.as_ref().zip(gap.bounds), address) {
                    (Some((name, bounds)), Address::Chunk { layer, position }) => {
                        name == layer && bounds.contains(*position)
                    }
                    (place, _) => place.is_none(),
                });
            assert!(fate.is_some() || in_gap, "{label}: {address} differs unannounced: {report:?}");
            assert!(
                fate != Some(Fate::Lost) || !repaired.contains_key(address),
                "{label}: {address}"
            );
            assert!(
                self.history.iter().any(|past| bytes(past, address) == bytes(&repaired, address)),
                "{label}: {address} is made up"
            );
        }
        assert!(
            !report.is_complete() || repaired == self.content,
            "{label}: not complete after all"
        );
        (report, differing)
    }
}

fn get(db: &Database, address: &Address) -> crate::Result<Option<(Vec<u8>, Stamp)>> {
    let chunk = match address {
        Address::Chunk { layer, position } => db.layer(layer)?.get(*position),
        Address::Value(name) => db.values().get(name),
    };
    Ok(chunk?.map(|chunk| (chunk.to_vec(), chunk.stamp())))
}

const SHAPES: [Shape; 4] = [Shape::Appended, Shape::Compacted, Shape::Folder, Shape::Killed];

#[test]
fn a_flipped_byte_or_a_cut_file_never_gives_a_wrong_read() {
    let (stride, mut cases, mut failures) =
        (kit::rounds("REGIONSTORE_ROT_STRIDE", 23) as usize, 0, 0);
    for shape in SHAPES {
        let sample = Sample::new(shape, 5);
        for (path, len) in sample.region_files() {
            // The slots and identities get every byte even in a quick run.
            for at in (0..len).filter(|at| {
                at % stride == 0 || (*at < 2 * BLOCK && at % BLOCK % 512 < 64 && at % BLOCK < 1024)
            }) {
                let mut check = |what: &str| {
                    failures += u64::from(
                        sample
                            .check_reads(&|| format!("{shape:?}, {} {what} {at}", path.display())),
                    )
                };
                sample.with_damage(
                    &path,
                    |bytes| bytes[at] ^= 1 << (at % 8),
                    || check("flipped at"),
                );
                sample.with_damage(&path, |bytes| bytes.truncate(at), || check("cut at"));
                cases += 2;
            }
        }
    }
    println!("{cases} cases, of which {failures} gave errors");
    assert!(failures > cases / 4);
}

#[test]
fn zeroed_or_swapped_blocks_and_swapped_files_never_give_a_wrong_read() {
    for shape in SHAPES {
        let sample = Sample::new(shape, 8);
        let files = sample.region_files();
        for (path, len) in &files {
            for first in (0..len / BLOCK).map(|block| block * BLOCK) {
                let label = || format!("{shape:?}, {} at {first}", path.display());
                sample.with_damage(
                    path,
                    |bytes| bytes[first..first + BLOCK].fill(0),
                    || _ = sample.check_reads(&label),
                );
                for second in (0..first).step_by(BLOCK) {
                    let swap = |bytes: &mut Vec<u8>| {
                        (0..BLOCK).for_each(|at| bytes.swap(first + at, second + at))
                    };
                    sample.with_damage(path, swap, || _ = sample.check_reads(&label));
                }
            }
            for (other, _) in files.iter().filter(|other| other.0 != *path) {
                let mut theirs = Vec::new();
                sample.disk.edit(other, |bytes| theirs.clone_from(bytes));
                let label = || format!("{shape:?}, {} over {}", other.display(), path.display());
                sample.with_damage(
                    path,
                    |bytes| *bytes = theirs,
                    || _ = sample.check_reads(&label),
                );
            }
        }
    }
}

#[test]
fn one_ruined_block_costs_a_closed_database_nothing() {
    let mut blocks = 0;
    for shape in [Shape::Appended, Shape::Compacted, Shape::Folder] {
        let sample = Sample::new(shape, 24);
        for (path, len) in sample.region_files() {
            for start in (0..len).step_by(BLOCK) {
                let ruin = |bytes: &mut Vec<u8>| {
                    fastrand::Rng::with_seed(1).fill(&mut bytes[start..len.min(start + BLOCK)])
                };
                sample.with_damage(&path, ruin, || {
                    let (report, repaired) = sample.repair();
                    assert!(
                        report.is_complete() && repaired == sample.content,
                        "{shape:?}, {} at {start}: {report:?}",
                        path.display()
                    );
                });
                blocks += 1;
            }
        }
    }
    println!("{blocks} blocks");
}

#[test]
fn one_ruined_block_costs_a_killed_writer_only_the_changes_that_lay_in_it() {
    let sample = Sample::new(Shape::Killed, 24);
    let (path, len) = sample.region_files().swap_remove(0);
    let mut original = Vec::new();
    sample.disk.edit(&path, |bytes| original.clone_from(bytes));
    // Each commit starts with the records of its chunks, and ends with its catalog.
    let ends: Vec<usize> =
        (0..len).filter(|&at| original[at..].starts_with(b"\x07terrain")).collect();
    // Compaction has left several before the commits that followed it.
    let bases = super::hostile::base_ranges(&original);
    let first_in_head = 5;
    let ends = &ends[ends.len() - (sample.history.len() - first_in_head)..];
    let mut lost = 0;
    for start in (0..len).step_by(BLOCK) {
        sample.with_damage(
            &path,
            |bytes| bytes[start..len.min(start + BLOCK)].fill(0),
            || {
                for address in sample.check_repair(&format!("block at {start}")).1 {
                    let commit = (1..sample.history.len()).rfind(|&commit| {
                        sample.history[commit].get(&address)
                            != sample.history[commit - 1].get(&address)
                    });
                    let index = commit
                        .unwrap()
                        .checked_sub(first_in_head + 1)
                        .unwrap_or_else(|| panic!("{address} was sealed, block at {start}"));
                    let is_hit = |bytes: &std::ops::Range<usize>| {
                        bytes.start < start + BLOCK && start < bytes.end
                    };
                    assert!(
                        is_hit(&(ends[index]..ends[index + 1] + 64))
                            || address == kit::chunk_at("terrain", BUSY)
                                && bases.iter().any(is_hit),
                        "{address} lay elsewhere than the block at {start}"
                    );
                    lost += 1;
                }
            },
        );
    }
    assert!(lost > 0);
}

#[test]
fn repair_announces_all_that_heavy_damage_changes() {
    let mut rng = fastrand::Rng::with_seed(5);
    for shape in SHAPES {
        let sample = Sample::new(shape, 16);
        for round in 0..kit::rounds("REGIONSTORE_REPAIR_RUNS", 60) {
            let (path, len) = rng.choice(sample.region_files()).unwrap();
            let (start, reach, kind) =
                (rng.usize(2 * BLOCK + 2000..len), rng.usize(..5 * BLOCK), rng.u8(..4));
            let ruin = |bytes: &mut Vec<u8>| match kind {
                0 => bytes.truncate(start),
                1 => [0..2 * BLOCK, start..len.min(start + reach)]
                    .into_iter()
                    .for_each(|range| bytes[range].fill(0)),
                _ => bytes[start..len.min(start + reach)].fill(0),
            };
            sample.with_damage(&path, ruin, || {
                drop(sample.check_repair(&format!("{shape:?}, round {round}")))
            });
        }
    }
}

#[test]
fn repair_needs_neither_header_block() {
    for shape in SHAPES {
        let sample = Sample::new(shape, 16);
        for (path, _) in sample.region_files() {
            sample.with_damage(
                &path,
                |bytes| bytes[..2 * BLOCK].fill(0),
                || assert!(sample.repair().1 == sample.content, "{shape:?}"),
            );
        }
    }
}

#[test]
fn repair_finds_records_by_their_own_keys_when_index_and_parity_are_gone() {
    let sample = Sample::new(Shape::Compacted, 24);
    let (path, _) = sample.region_files().swap_remove(0);
    let ruin_all_but_records = |bytes: &mut Vec<u8>| {
        let records = super::hostile::record_ranges(bytes);
        (2 * BLOCK..bytes.len())
            .filter(|at| !records.iter().any(|record| record.contains(at)))
            .for_each(|at| bytes[at] = 0);
    };
    sample.with_damage(&path, ruin_all_but_records, || {
        let (report, differing) = sample.check_repair("no index");
        assert!(report.chunks().all(|(_, fate)| fate == Fate::Unconfirmed) && report.saved > 300);
        // A shared record names only its first chunk.
        assert!(differing.iter().all(|address| sample.content[address].0 == kit::terrain(0, 900)));
    });
}

#[test]
fn repair_rebuilds_a_destroyed_dictionary() {
    let sample = Sample::new(Shape::Compacted, 40);
    let (path, _) = sample.region_files().swap_remove(0);
    let ruin_dictionary = |bytes: &mut Vec<u8>| {
        let is_dictionary = |record: &std::ops::Range<usize>| bytes[record.start + 4] == 0xD8;
        let dictionary = super::hostile::record_ranges(bytes)
            .into_iter()
            .find(is_dictionary)
            .expect("a dictionary won");
        bytes[dictionary].fill(0);
    };
    sample.with_damage(&path, ruin_dictionary, || {
        assert!(sample.check_reads(&String::new));
        assert!(sample.repair().1 == sample.content);
    });
}

#[test]
fn without_its_head_a_folder_comes_back_as_it_was_sealed() {
    let sample = Sample::new(Shape::Folder, 16);
    // A layer too small for a file of its own may have stayed in the head.
    let is_as_sealed = || {
        let is_terrain = |chunk: &(Address, _)| matches!(&chunk.0, Address::Chunk { layer, .. } if layer == "terrain");
        sample
            .repair()
            .1
            .into_iter()
            .filter(is_terrain)
            .eq(sample.history[5].clone().into_iter().filter(is_terrain))
    };
    let (head, _) = sample.region_files().swap_remove(0);
    sample.with_damage(
        &head,
        |bytes| bytes.fill(0),
        || assert!(sample.check_repair("zeroed").0.saved > 0 && is_as_sealed()),
    );
    sample.disk.storage().remove(&head).unwrap();
    assert!(sample.check_reads(&String::new));
    assert!(!sample.check_repair("deleted").0.is_complete() && is_as_sealed());
}
