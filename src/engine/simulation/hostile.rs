//! Files whose checksums are all right and whose content is made to hurt.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::kit;
use crate::engine::database::repair_on;
use crate::engine::format::catalog::Catalog;
use crate::engine::format::header::{HEADER_LEN, Identity, Role, Slot};
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::format::node::{self, IndexEntry, NodeRef, Stored};
use crate::engine::format::record::{
    self, CommitRef, Encoding, Owner, Payload, RecordHeader, RecordRef,
};
use crate::engine::format::{DatabaseId, FileId, LayerId, Version, checksum};
use crate::engine::storage::{Access, Storage};
use crate::{Database, ErrorKind, Progress, Result, Selection, Stamp};

const ID: FileId = FileId(77);
const LAYER: LayerId = LayerId(1);

/// Where a sound file's records lie.
pub fn record_ranges(file: &[u8]) -> Vec<Range<usize>> {
    let id = Identity::parse(file).unwrap().file;
    let record_at = |offset: usize| {
        let header = RecordHeader::parse(&file[offset..]).ok()?;
        let at = RecordRef { offset: offset as u64, tag: header.tag() };
        header
            .check(file.get(offset..offset + header.len)?, id, at)
            .ok()
            .map(|()| offset..offset + header.len)
    };
    (0..file.len()).filter_map(record_at).collect()
}

/// How many of a sound file's records are patches.
pub fn patches_in(disk: &crate::engine::storage::simulated::Simulated, path: &Path) -> usize {
    let mut file = Vec::new();
    disk.edit(path, |bytes| file.clone_from(bytes));
    let encoding =
        |record: &Range<usize>| RecordHeader::parse(&file[record.start..]).unwrap().encoding;
    record_ranges(&file).iter().filter(|record| encoding(record) == Encoding::PATCH).count()
}

/// Where the bases of a sound file's patches lie.
pub fn base_ranges(file: &[u8]) -> Vec<Range<usize>> {
    use crate::engine::format::{patch::Base, wire::Fields};
    let records = record_ranges(file);
    let base_of = |record: &Range<usize>| {
        let header = RecordHeader::parse(&file[record.start..]).unwrap();
        let payload = &mut Fields(&file[record.start + header.payload_start..]);
        let base = Base::parse(payload).ok().filter(|_| header.encoding == Encoding::PATCH)?;
        records.iter().find(|record| record.start as u64 == base.offset).cloned()
    };
    records.iter().filter_map(base_of).collect()
}

struct Forgery {
    bytes: Vec<u8>,
    layer: LayerState,
    role: Role,
}

impl Forgery {
    fn new() -> Self {
        Self {
            bytes: vec![0; HEADER_LEN as usize],
            layer: LayerState::empty(Arc::new(LayerSpec::plain(LAYER, "terrain"))),
            role: Role::Single,
        }
    }

    fn record(&mut self, owner: &Owner, payload: Payload<'_>) -> RecordRef {
        record::encode(&mut self.bytes, (ID, 0), owner, payload, false)
    }

    fn node(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> NodeRef {
        let start = self.bytes.len();
        encode(&mut self.bytes);
        NodeRef::new(
            start as u64,
            self.bytes.len() - start,
            checksum::placed(&self.bytes[start..], ID, start as u64),
        )
    }

    /// A leaf in which every chunk around the origin has `record`.
    fn leaf(&mut self, record: RecordRef) -> NodeRef {
        let entry = IndexEntry::Stored(Stored { record, stamp: Stamp::new(), order: 0 });
        self.node(|out| node::encode_leaf(out, &Key::of_position([0; 3])[..15], &[Some(entry); 64]))
    }

    fn with_chunk(mut self, encoding: Encoding, raw_len: usize, bytes: &[u8]) -> Self {
        let owner = Owner::Chunk { layer: LAYER, key: Key::of_position([0; 3]), schema: 0 };
        let record = self.record(&owner, Payload { encoding, raw_len, bytes });
        (self.layer.root, self.layer.chunks) = (Some(self.leaf(record)), 64);
        self
    }

    fn catalog(&self) -> Vec<u8> {
        Catalog { last_layer: 1, layers: vec![self.layer.clone()], ..Catalog::default() }.encode()
    }

    fn finish(self) -> Vec<u8> {
        let catalog = self.catalog();
        self.finish_with(&catalog, |_| {})
    }

    fn finish_with(mut self, catalog: &[u8], change: impl FnOnce(&mut Slot)) -> Vec<u8> {
        let catalog = self.record(&Owner::Catalog, Payload::raw(catalog));
        let mut slot =
            Slot::synced(0, CommitRef { end: self.bytes.len() as u64, catalog }, HEADER_LEN);
        change(&mut slot);
        self.bytes[..HEADER_LEN as usize].copy_from_slice(
            &Identity {
                version: Version::CURRENT,
                role: self.role,
                database: DatabaseId(1),
                file: ID,
            }
            .header(&slot),
        );
        self.bytes
    }
}

fn read_all(file: &[u8]) -> Result<()> {
    let db = Database::from_bytes(file.to_vec())?;
    db.layer("terrain")?.get([0; 3])?;
    kit::content(&db.snapshot()).map(drop)
}

/// Reading is damage; and verifying, writing to it and repairing it all come to an end.
fn assert_refused(file: Vec<u8>) {
    assert_eq!(read_all(&file).unwrap_err().kind(), ErrorKind::Damaged);
    let (storage, path) = (Storage::memory(), Path::new("/hostile"));
    storage.open(path, Access::Create).unwrap().write_at(0, &file).unwrap();
    let _report = repair_on(&storage, path, Path::new("/repaired"), &Progress::new()).unwrap();
    let Ok(db) = crate::Options::new().open_on(storage, path) else { return };
    assert!(!db.verify().unwrap().is_sound());
    assert_eq!(db.compact().unwrap_err().kind(), ErrorKind::Damaged);
    let mut tx = db.write().unwrap();
    drop(tx.put(&db.layer("terrain").unwrap(), [0; 3], b"new").and_then(|()| tx.commit()));
}

fn frame(raw: &[u8]) -> Vec<u8> {
    crate::engine::codec::Encoder::new(3).compress(raw).unwrap()
}

#[test]
fn a_forgery_without_harm_in_it_reads() {
    read_all(&Forgery::new().with_chunk(Encoding::Zstd, 500, &frame(&[7; 500])).finish()).unwrap();
}

#[test]
fn decompression_stops_at_the_stated_length() {
    let bomb = frame(&vec![0; 64 << 20]);
    for stated in [100, 1 << 20, crate::limits::MAX_CHUNK_LEN + 1, usize::MAX] {
        assert_refused(Forgery::new().with_chunk(Encoding::Zstd, stated, &bomb).finish());
    }
    assert_refused(Forgery::new().with_chunk(Encoding::Zstd, 501, &frame(&[7; 500])).finish());
}

#[test]
fn a_patch_needs_the_whole_record_that_it_names_and_makes_at_most_twice_that() {
    use crate::engine::format::patch::{Base, put_step};
    let forge = |base: Payload<'_>, flipped: u32, copies: usize| {
        let (mut forgery, mut patch) = (Forgery::new(), Vec::new());
        let offset = forgery.record(&Owner::Bookkeeping, base).offset;
        let checksum = RecordHeader::parse(&forgery.bytes[offset as usize..]).unwrap().checksum();
        Base { offset, checksum: checksum ^ flipped }.encode(&mut patch);
        (0..copies)
            .for_each(|copy| put_step(&mut patch, &[], 100, if copy > 0 { -100 } else { 0 }));
        forgery.with_chunk(Encoding::PATCH, 100 * copies, &patch).finish()
    };
    let whole = Payload::raw(&[7; 100]);
    read_all(&forge(whole, 0, 2)).unwrap();
    assert_refused(forge(whole, 0, 3));
    assert_refused(forge(whole, 1 << 31, 1));
    assert_refused(forge(Payload::raw(&[7; 99]), 0, 1));
    assert_refused(forge(Payload::patch(&[7; 100], 100), 0, 1));
}

#[test]
fn a_bad_dictionary_is_damage() {
    let mut malformed = kit::noise(1, 4000);
    malformed[..4].copy_from_slice(&0xEC30_A437_u32.to_le_bytes());
    for dictionary in [malformed, vec![0; 2 << 20]] {
        let mut forgery =
            Forgery::new().with_chunk(Encoding::ZstdWithDictionary, 500, &frame(&[7; 500]));
        forgery.layer.dictionary =
            Some(forgery.record(&Owner::Dictionary(LAYER), Payload::raw(&dictionary)));
        assert_refused(forgery.finish());
    }
}

#[test]
fn an_index_that_goes_in_circles_or_shares_subtrees_is_damage() {
    // The second would be 64^15 leaves to a walk that believed it.
    for depths in [vec![3; 40], (0..15).rev().collect()] {
        let mut forgery = Forgery::new().with_chunk(Encoding::Raw, 1, b"x");
        for depth in depths {
            let children = [forgery.layer.root; 64];
            forgery.layer.root = Some(forgery.node(|out| {
                node::encode_branch(out, &Key::of_position([0; 3])[..depth], &children)
            }));
        }
        assert_refused(forgery.finish());
    }
}

#[test]
fn a_list_whose_keys_repeat_or_are_out_of_order_is_damage() {
    let listing = |xs: [i32; 2]| {
        let mut forgery = Forgery::new();
        let owner = Owner::Chunk { layer: LAYER, key: Key::of_position([0; 3]), schema: 0 };
        let record = forgery.record(&owner, Payload::raw(b"x"));
        let entry = IndexEntry::Stored(Stored { record, stamp: Stamp::new(), order: 0 });
        let keys = xs.map(|x| Key::of_position([x, 0, 0]));
        let listed = keys.each_ref().map(|key| (key, entry));
        forgery.layer.root = Some(forgery.node(|out| node::encode_list(out, 14, &listed)));
        forgery.finish()
    };
    read_all(&listing([0, 4])).unwrap();
    assert_refused(listing([4, 0]));
    assert_refused(listing([0, 0]));
}

#[test]
fn references_into_the_header_past_the_end_or_into_other_records_are_damage() {
    for offset in [0, 512, HEADER_LEN + 1, 1 << 40, u64::MAX] {
        let mut forgery = Forgery::new().with_chunk(Encoding::Raw, 40, &[0xD0; 40]);
        forgery.layer.root = Some(forgery.leaf(RecordRef { offset, tag: 0 }));
        assert_refused(forgery.finish());
        let mut forgery = Forgery::new();
        forgery.layer.root = Some(NodeRef::new(offset & 0xFFFF_FFFF_FFFF, 60_000, 0));
        assert_refused(forgery.finish());
    }
}

#[test]
fn huge_counts_are_damage() {
    let sound = Forgery::new().catalog();
    // The features, and the layers after five other numbers and the first commit.
    for at in [0, 6] {
        let catalog = [&sound[..at], &[0xFF; 8], &[0x7F], &sound[at + 1..]].concat();
        assert_refused(Forgery::new().finish_with(&catalog, |_| {}));
    }
    for end in [1 << 43, u64::MAX] {
        let file = Forgery::new().finish_with(&sound, |slot| slot.commit.end = end);
        assert_eq!(read_all(&file).unwrap_err().kind(), ErrorKind::Damaged);
    }
}

#[test]
fn a_name_in_a_file_never_becomes_a_path() {
    let disk = crate::engine::storage::simulated::Simulated::new(1);
    let db =
        super::workload::options(true).open_on(disk.storage(), Path::new("/saves/world")).unwrap();
    kit::put_all(&db, &db.layer("../../escape").unwrap(), [([0; 3], b"x")]);
    db.checkpoint("../up")
        .and_then(|_| db.seal())
        .and_then(|()| db.backup("/saves/backup"))
        .unwrap();
    for path in disk.files().keys() {
        assert!(
            !path.to_string_lossy().contains("..")
                && ["/saves/world", "/saves/backup"].iter().any(|ours| path.starts_with(ours)),
            "{path:?}"
        );
    }
}

/// A sound file of a later release, with a feature that this one does not know.
fn with_feature(need: u8, role: Role) -> Vec<u8> {
    let forgery = Forgery { role, ..Forgery::new() }.with_chunk(Encoding::Raw, 1, b"x");
    let catalog = [b"\x01\x08teleport", &[need, 2, 9, 9][..], &forgery.catalog()[1..]].concat();
    forgery.finish_with(&catalog, |_| {})
}

fn is_refused<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| {
        assert!(error.kind() == ErrorKind::Newer && error.cause().contains("teleport"), "{error}");
        true
    })
}

#[test]
fn an_unknown_feature_is_refused_by_name_only_where_it_is_needed() {
    for (need, to_read, to_write) in [(0, false, false), (1, true, true), (2, false, true)] {
        let (file, folder) = (with_feature(need, Role::Single), tempfile::tempdir().unwrap());
        let placed = |name: &str, bytes: &[u8]| {
            std::fs::write(folder.path().join(name), bytes).unwrap();
            folder.path().join(name)
        };
        assert_eq!(is_refused(read_all(&file)), to_read);
        let (path, unfinished) =
            (placed("opened", &file), placed("opened.regionstore-tmp", b"theirs"));
        assert_eq!(is_refused(Database::open(&path)), to_write);
        assert_eq!(is_refused(crate::repair(&path, folder.path().join("mended"))), to_write);
        let backup =
            Database::from_bytes(file.clone()).and_then(|db| db.backup(folder.path().join("copy")));
        assert_eq!(is_refused(backup), to_write);
        let nothing = Database::in_memory().unwrap().snapshot();
        assert_eq!(is_refused(nothing.save_as(&path, &Selection::everything())), to_write);
        assert_eq!(std::fs::read(&path).unwrap() == file, to_write);
        assert_eq!(unfinished.exists(), to_write);

        let mut slotless = file.clone();
        [512, 4608].into_iter().for_each(|slot| slotless[slot..slot + 64].fill(0));
        let mended = crate::repair(placed("slotless", &slotless), folder.path().join("scanned"));
        assert_eq!(is_refused(mended), to_write);
    }
}

#[test]
fn a_backup_does_not_replace_a_copy_that_a_later_release_has_written_to() {
    let source = Database::from_bytes(with_feature(0, Role::Single)).unwrap();
    let mut later_version = with_feature(0, Role::Head);
    [8, 4096 + 8].into_iter().for_each(|version| later_version[version] = 4);
    for head in [with_feature(1, Role::Head), with_feature(2, Role::Head), later_version] {
        let target = tempfile::tempdir().unwrap();
        source.backup(target.path()).unwrap();
        std::fs::write(target.path().join(format!("head-00000009-{:016x}.rgn", ID.0)), head)
            .unwrap();
        let before = kit::files(target.path());
        assert_eq!(source.backup(target.path()).unwrap_err().kind(), ErrorKind::Newer);
        assert!(kit::files(target.path()) == before);
    }
}

#[test]
fn an_unknown_layer_flag_is_a_later_release() {
    let mut catalog = Forgery::new().catalog();
    let flags = catalog.len() - 4;
    catalog.splice(flags..=flags, [0x80, 0x80, 0x02]);
    let file = Forgery::new().finish_with(&catalog, |_| {});
    assert_eq!(read_all(&file).unwrap_err().kind(), ErrorKind::Newer);
}

#[test]
fn an_unknown_method_is_a_later_release_unless_its_record_is_ruined() {
    let mut forgery = Forgery::new();
    // The mark, method 200, one byte that stands for 100, an owner of layer 1 at the origin.
    let rest = [0xD3, 200, 1, 100, 4, 1, 0, 0, 0, b'x'];
    let sum = checksum::placed(&rest, ID, HEADER_LEN);
    forgery.bytes.extend(sum.to_le_bytes().into_iter().chain(rest));
    let root = forgery.leaf(RecordRef { offset: HEADER_LEN, tag: sum as u16 });
    (forgery.layer.root, forgery.layer.chunks) = (Some(root), 64);
    let mut file = forgery.finish();

    let (storage, path) = (Storage::memory(), Path::new("/later"));
    storage.open(path, Access::Create).unwrap().write_at(0, &file).unwrap();
    let repaired = repair_on(&storage, path, Path::new("/repaired"), &Progress::new()).map(drop);
    let db = crate::Options::new().open_on(storage, path).unwrap();
    for refused in [read_all(&file), repaired, db.verify().map(drop), db.compact()] {
        let error = refused.unwrap_err();
        assert!(error.kind() == ErrorKind::Newer && error.cause().contains("200"), "{error}");
    }
    file[HEADER_LEN as usize + 5] ^= 1;
    assert_refused(file);
}
