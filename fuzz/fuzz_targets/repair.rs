//! Whatever repair makes of a broken database has no damage but the losses that it has reported.

#![no_main]

use regionstore_fuzz::{WORLD, broken_database, options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (disk, _) = broken_database(input);
    if let Ok(report) = disk.repair(WORLD, "/repaired") {
        regionstore::fuzzing::ignore_checksums(false);
        let db = disk.open(&options().read_only(true), "/repaired").expect("the result opens");
        let check = db.verify().expect("the result can be checked");
        if !report.is_complete() {
            return;
        }
        let counts =
            db.layers().into_iter().map(|layer| layer.count()).chain([db.values().count()]);
        let saved: u64 = counts.map(|count| count.expect("the result can be counted")).sum();
        assert_eq!(saved, report.saved);
        assert!(check.is_sound() || !report.history_losses.is_empty(), "{check:?}");
    }
});
