//! Whatever repair makes of a broken database is a sound one.

#![no_main]

use regionstore_fuzz::{WORLD, broken_database, options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (disk, _) = broken_database(input);
    if let Ok(report) = disk.repair(WORLD, "/repaired") {
        regionstore::fuzzing::ignore_checksums(false);
        let db = disk.open(&options().read_only(true), "/repaired").expect("the result opens");
        let check = db.verify().expect("the result can be checked");
        let counts =
            db.layers().into_iter().map(|layer| layer.count()).chain([db.values().count()]);
        let saved: u64 = counts.map(|count| count.expect("the result can be counted")).sum();
        assert_eq!((check.damage(), saved), (&[][..], report.saved()));
    }
});
