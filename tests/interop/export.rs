//! Exporting through the library.

use std::fs::{self, File};
use std::path::Path;

use regionstore::interop::{ExportOptions, Format, InteropError, Source, export};
use regionstore::{Database, Position, Progress, Stamp};
use tempfile::tempdir;

use crate::fixtures::*;

const FOLDER_FORMATS: [Format; 4] = [Format::Anvil, Format::Linear, Format::Luanti, Format::Sync];

fn database(chunks: &[(&str, Position, &[u8])]) -> Database {
    let db = Database::in_memory().unwrap();
    let mut tx = db.write().unwrap();
    for (layer, position, payload) in chunks {
        let stamp = Stamp::new().with_version(3).with_time(5_999);
        tx.put_stamped(&db.layer(layer).unwrap(), *position, payload, stamp).unwrap();
    }
    tx.commit().unwrap();
    db
}

fn names_in(folder: &Path) -> Vec<String> {
    files_in(folder).keys().map(|path| path.to_str().unwrap().replace('\\', "/")).collect()
}

#[test]
fn fastanvil_reads_an_exported_region() {
    let dir = tempdir().unwrap();
    // Stored, the last is 255 sectors long.
    let payloads = [nbt(1, 10), nbt(2, 5000), vec![0; 3 << 20], nbt(3, 255 * 4096 - 500)];
    let places = [[-32, 0, 64], [-1, 0, 95], [-5, 0, 70], [-6, 0, 70]];
    let chunks: Vec<_> =
        places.iter().zip(&payloads).map(|(at, p)| ("region", *at, &p[..])).collect();
    export(&database(&chunks), dir.path(), Format::Anvil, ExportOptions::new()).unwrap();
    assert_eq!(names_in(dir.path()), ["region/r.-1.2.mca"]);

    let file = File::open(dir.path().join("region/r.-1.2.mca")).unwrap();
    assert_eq!(file.metadata().unwrap().len() % 4096, 0);
    let mut region = fastanvil::Region::from_stream(file).unwrap();
    for ([x, _, z], payload) in places.into_iter().zip(payloads) {
        assert!(region.read_chunk((x & 31) as usize, (z & 31) as usize).unwrap() == Some(payload));
    }
    assert_eq!(region.iter().count(), 4);
}

#[test]
fn a_chunk_over_255_sectors_gets_a_file_of_its_own() {
    let (dir, large) = (tempdir().unwrap(), nbt(4, 255 * 4096));
    let db = database(&[("region", [-1, 0, 3], &large)]);
    export(&db, dir.path(), Format::Anvil, ExportOptions::new()).unwrap();
    let region = fs::read(dir.path().join("region/r.-1.0.mca")).unwrap();
    assert_eq!((region.len(), &region[8192..8197]), (3 * 4096, &[0, 0, 0, 1, 130][..]));
    assert!(read_clean(dir.path()) == [large.clone()]);

    // fastanvil does not follow external files, but decodes their content once it is put back.
    let data = fs::read(dir.path().join("region/c.-1.3.mcc")).unwrap();
    let inline = std::io::Cursor::new(anvil_of(&[(0, 2, data)]));
    assert!(
        fastanvil::Region::from_stream(inline).unwrap().read_chunk(0, 0).unwrap() == Some(large)
    );
}

#[test]
fn each_format_gives_back_the_payloads_and_what_it_keeps_of_the_stamp() {
    let (new, old) = (block(1), [28, 1, 2, 3]);
    let db = database(&[("terrain", [-2048, 0, 2047], &new), ("terrain", [0, 0, 0], &old)]);
    for (format, kept) in FOLDER_FORMATS.into_iter().zip([(0, 5000), (0, 5000), (0, 0), (3, 5999)])
    {
        let dir = tempdir().unwrap();
        assert_eq!(export(&db, dir.path(), format, ExportOptions::new()).unwrap().chunks, 2);
        assert_eq!(read_clean(dir.path()), [&new[..], &old]);
        let source = Source::open(dir.path()).unwrap();
        let stamp = source.chunks().next().unwrap().unwrap().stamp;
        assert_eq!((source.format(), (stamp.version(), stamp.time())), (format, kept));
    }
}

#[test]
fn the_ends_of_the_grid_survive_anvil() {
    let dir = tempdir().unwrap();
    let ends = [[i32::MIN, 0, i32::MAX], [i32::MAX, 0, i32::MIN]];
    let db = database(&ends.map(|at| ("region", at, &b""[..])));
    export(&db, dir.path(), Format::Anvil, ExportOptions::new()).unwrap();
    assert!(read_all(dir.path()).0.into_keys().eq(ends));
}

#[test]
fn what_a_format_cannot_hold_is_refused_by_position_and_nothing_is_left() {
    let dir = tempdir().unwrap();
    let refused = |db: &Database, format| {
        let error = export(db, dir.path().join("a/b"), format, ExportOptions::new()).unwrap_err();
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
        if let InteropError::CannotHold { position, .. } = error {
            position
        } else {
            panic!("{error}")
        }
    };
    for (format, position, payload) in [
        (Format::Anvil, [1, 1, 1], &b"a"[..]),
        (Format::Linear, [1, -1, 1], b"a"),
        (Format::Linear, [900, 0, 1], b""),
        (Format::Luanti, [1, 2048, 1], b"a"),
        (Format::Luanti, [1, 1, 1], b""),
    ] {
        let db = database(&[("map", [0, 0, 0], b"fine"), ("map", position, payload)]);
        assert_eq!(refused(&db, format), position);
    }
    let db = database(&[]);
    let mut tx = db.write().unwrap();
    let late = Stamp::new().with_time(1000 << 32);
    tx.put_stamped(&db.layer("map").unwrap(), [2, 0, 2], b"a", late).unwrap();
    tx.commit().unwrap();
    assert_eq!(refused(&db, Format::Anvil), [2, 0, 2]);
}

#[test]
fn only_overwrite_replaces_and_then_no_old_chunk_stays_until_it_is_undone() {
    let (old, new) =
        (database(&[("l", [99, 0, 0], &block(1))]), database(&[("l", [0, 0, 0], &block(2))]));
    for format in FOLDER_FORMATS {
        let dir = tempdir().unwrap();
        let world = dir.path().join("world");
        let settings = write(world.join("notes.txt"), "mine");
        export(&old, &world, format, ExportOptions::new()).unwrap();
        let before = files_in(dir.path());
        let unasked = export(&new, &world, format, ExportOptions::new());
        assert!(matches!(unasked, Err(InteropError::Exists { .. })), "{format}");

        let overwrite = ExportOptions::new().overwrite(true).server_is_stopped(true);
        let cancelled = Progress::new();
        cancelled.cancel();
        export(&new.with_progress(&cancelled), &world, format, overwrite.clone()).unwrap_err();
        assert_eq!(files_in(dir.path()), before);

        let report = export(&new, &world, format, overwrite).unwrap();
        assert_eq!(report.replaced_files, 1);
        assert_eq!(read_clean(&world), [block(2)]);
        assert_eq!(fs::read(settings).unwrap(), b"mine");
        regionstore::interop::mirror::undo_export(report.set_aside.unwrap(), true).unwrap();
        assert_eq!(read_clean(&world), [block(1)]);
    }
}

#[test]
fn overwriting_a_luanti_map_drops_its_wal_and_keeps_its_settings() {
    let dir = tempdir().unwrap();
    let world = dir.path().join("world");
    for name in ["map.sqlite", "map.sqlite-wal", "world.mt"] {
        write(world.join(name), "gameid = mine\n");
    }
    let db = database(&[("map", [0, 0, 0], &block(1))]);
    let overwrite = ExportOptions::new().overwrite(true).server_is_stopped(true);
    export(&db, &world, Format::Luanti, overwrite).unwrap();
    assert_eq!(names_in(&world), ["map.sqlite", "world.mt"]);
    assert_eq!(fs::read(world.join("world.mt")).unwrap(), b"gameid = mine\n");
}

#[test]
fn layers_go_to_the_folders_of_their_names() {
    let dir = tempdir().unwrap();
    let db =
        database(&["DIM-1/region", "entities", "region"].map(|layer| (layer, [0; 3], &b"a"[..])));
    export(&db, dir.path(), Format::Linear, ExportOptions::new()).unwrap();
    let expected = ["DIM-1/region/r.0.0.linear", "entities/r.0.0.linear", "region/r.0.0.linear"];
    assert_eq!(names_in(dir.path()), expected);
    let to_one_map = export(&db, dir.path(), Format::Luanti, ExportOptions::new());
    assert!(matches!(to_one_map, Err(InteropError::WhichLayer { .. })));
}

#[test]
fn no_layer_name_leads_out_of_the_destination() {
    let dir = tempdir().unwrap();
    let absolute = dir.path().join("abs/region");
    for name in [
        "../region",
        "a/../../poi",
        absolute.to_str().unwrap(),
        r"..\region",
        "C:x",
        "nul",
        "Region",
    ] {
        let (world, db) =
            (dir.path().join("world"), database(&[(name, [0; 3], b"a"), ("region", [0; 3], b"b")]));
        let both = export(&db, &world, Format::Anvil, ExportOptions::new());
        assert!(matches!(both, Err(InteropError::UnusableName { .. })), "{name}");
        export(&db, &world, Format::Anvil, ExportOptions::new().layer(name)).unwrap();
        assert_eq!(names_in(dir.path()), ["world/region/r.0.0.mca"], "{name}");
        fs::remove_dir_all(world).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_the_destination_is_not_followed() {
    let (world, elsewhere) = (tempdir().unwrap(), tempdir().unwrap());
    std::os::unix::fs::symlink(elsewhere.path(), world.path().join("DIM1")).unwrap();
    let db = database(&[("DIM1/region", [0; 3], b"a")]);
    export(&db, world.path(), Format::Anvil, ExportOptions::new().overwrite(true)).unwrap_err();
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
}

#[test]
fn old_regions_stay_if_the_new_ones_cannot_be_moved_in() {
    let dir = tempdir().unwrap();
    let world = dir.path().join("world");
    write(world.join("region/r.0.0.mca"), anvil(&[b"old"]));
    write(world.join("region/r.0.0.linear/in the way"), "");
    let before = files_in(dir.path());
    let db = database(&[("region", [-1, 0, 0], b"new"), ("region", [0, 0, 0], b"new")]);
    export(&db, &world, Format::Linear, ExportOptions::new().overwrite(true)).unwrap_err();
    assert_eq!(files_in(dir.path()), before);
}
