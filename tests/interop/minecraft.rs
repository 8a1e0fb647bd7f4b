//! Reading Anvil and Linear files as they really are.

use regionstore::interop::{Format, InteropError, Source};
use tempfile::tempdir;

use crate::fixtures::*;

#[test]
fn empty_and_header_only_regions_hold_nothing() {
    let dir = tempdir().unwrap();
    for (name, len) in [("r.0.0.mca", 0), ("r.1.0.mca", 8192), ("r.2.0.linear", 0)] {
        assert!(read_clean(write(dir.path().join(name), vec![0; len])).is_empty());
    }
    assert!(read_clean(dir.path()).is_empty());
}

#[test]
fn every_codec_reads_with_a_short_length_or_an_unpadded_sector() {
    let dir = tempdir().unwrap();
    // 4,079 makes uncompressed data end with its sector.
    for (codec, len) in (1..=4).flat_map(|codec| [(codec, 100), (codec, 4079), (codec, 600_000)]) {
        let payload = nbt(1, len);
        let data = encode(codec, &payload);
        for (short, unpadded) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut file = anvil_of(&[(0, codec, data.clone())]);
            if short {
                file[8192..8196].copy_from_slice(&(data.len() as u32).to_be_bytes());
            }
            if unpadded {
                file.truncate(8192 + 5 + data.len());
            }
            let read = read_clean(write(dir.path().join("r.0.0.mca"), file));
            assert!(read == [payload.clone()], "{codec} {len} {short} {unpadded}");
        }
    }
}

#[test]
fn chunks_over_255_sectors_read_from_their_own_file_or_in_place() {
    let (dir, large) = (tempdir().unwrap(), nbt(2, 1_200_000));
    let region = anvil_of(&[(0, 130, vec![]), (1, 2, encode(2, &large))]);
    let region = write(dir.path().join("R.-1.0.MCA"), region);
    write(dir.path().join("C.-32.0.MCC"), encode(2, &large));
    assert!(read_clean(dir.path()) == [large.clone(), large.clone()]);
    assert!(read_clean(region) == [large.clone(), large]);
}

#[test]
fn a_stray_region_does_not_hide_a_world_that_has_only_dimensions() {
    let (dir, layer) = (tempdir().unwrap(), "dimensions/minecraft/overworld/region");
    write(dir.path().join(layer).join("r.0.0.mca"), anvil(&[b"chunk"]));
    write(dir.path().join("r.5.5.mca"), anvil(&[b"stray"]));
    assert!(Source::open(dir.path()).unwrap().layers().any(|name| name == layer));
}

#[test]
fn a_stray_region_hides_no_dimension_and_no_world_of_a_server() {
    for folder in ["DIM-1", "world", "dimensions/mod/moon"] {
        let (dir, layer) = (tempdir().unwrap(), format!("{folder}/region"));
        write(dir.path().join(&layer).join("r.0.0.mca"), anvil(&[b"chunk"]));
        write(dir.path().join(folder).join("r.5.5.mca"), anvil(&[b"stray"]));
        let source = Source::open(dir.path()).unwrap();
        assert!(source.layers().eq([layer]));
        assert!(matches!(source.left_alone(), [stray] if stray.reason.is_some()));
        assert_eq!(Source::open(dir.path().join(folder)).unwrap().layers().len(), 1);
    }
}

#[test]
fn a_world_has_a_layer_for_each_folder_and_names_what_it_leaves() {
    let dir = tempdir().unwrap();
    let world = dir.path().join("мой мир 世界");
    let layers = ["DIM-1/region", "dimensions/mod/moon/poi", "entities", "region"];
    for layer in layers {
        write(world.join(layer).join("r.0.0.mca"), anvil(&[layer.as_bytes()]));
    }
    let strays = ["level.dat", "playerdata/a.dat", "region/r.0.0 copy.mca", "region/r.0.0.mcr"];
    for stray in strays.iter().chain(&["region/old/r.5.5.mca"]) {
        write(world.join(stray), anvil(&[b"stray"]));
    }
    let source = Source::open(&world).unwrap();
    assert_eq!(source.layers().collect::<Vec<_>>(), layers);
    assert_eq!(source.size_on_disk().unwrap(), 4 * 3 * 4096);
    let left = source.left_alone().iter();
    let left: Vec<_> = left.map(|file| (file.path.as_path(), file.reason.is_some())).collect();
    let expected = [
        ("level.dat", false),
        ("playerdata", false),
        ("region/old", false),
        ("region/r.0.0 copy.mca", true),
        ("region/r.0.0.mcr", true),
    ];
    assert_eq!(left, expected.map(|(path, explained)| (path.as_ref(), explained)));
    for layer in layers {
        let chunk = source.get(layer, [0, 0, 0]).unwrap().unwrap();
        assert_eq!(
            (&chunk.payload[..], chunk.stamp.time()),
            (layer.as_bytes(), u64::from(SECONDS) * 1000)
        );
        assert_eq!(source.get(layer, [0, 1, 0]).unwrap(), None);
        assert_eq!(source.get(layer, [1, 0, 0]).unwrap(), None);
        assert_eq!(Source::open(world.join(layer)).unwrap().layers().collect::<Vec<_>>(), [layer]);
    }
}

#[cfg(unix)]
#[test]
fn a_circle_of_links_is_walked_once() {
    let dir = tempdir().unwrap();
    write(dir.path().join("region/r.0.0.mca"), anvil(&[b"a"]));
    std::os::unix::fs::symlink(dir.path(), dir.path().join("again")).unwrap();
    assert_eq!(Source::open(dir.path()).unwrap().layers().len(), 1);
}

#[test]
fn content_tells_the_format_whatever_the_extension() {
    let dir = tempdir().unwrap();
    for (name, file, format) in [
        ("r.0.0.mca", linear(&[b"a"]), Format::Linear),
        ("r.0.0.linear", anvil(&[b"a"]), Format::Anvil),
        ("r.0.0.mca.bak", anvil(&[b"a"]), Format::Anvil),
    ] {
        let path = write(dir.path().join(name), file);
        assert_eq!(Source::open(&path).unwrap().format(), format);
        assert_eq!(read_clean(path), [b"a"]);
    }
    let text = write(dir.path().join("r.0.0.txt"), [b'x'; 9000]);
    assert!(matches!(Source::open(text), Err(InteropError::UnknownFormat { .. })));
}

#[test]
fn a_region_without_coordinates_says_so() {
    for name in ["spawn.mca", "r.a.0.mca", "r.67108864.0.mca"] {
        let dir = tempdir().unwrap();
        let file = write(dir.path().join(name), anvil(&[b"a"]));
        for path in [&file, dir.path()] {
            assert!(
                matches!(Source::open(path), Err(InteropError::NoCoordinates { .. })),
                "{name}"
            );
        }
    }
}

#[test]
fn damaged_chunks_are_named_and_the_rest_is_read() {
    let dir = tempdir().unwrap();
    let mut chunks: Vec<_> = (0..9).map(|slot| (slot, 2, encode(2, &nbt(3, 50)))).collect();
    chunks[1].2[20] ^= 1;
    chunks[2].1 = 9;
    chunks[3].1 = 130;
    chunks[4] = (4, 4, encode(4, &nbt(3, 50)));
    chunks[4].2[40] ^= 1;
    let mut file = anvil_of(&chunks);
    file[4 * 5..][..4].copy_from_slice(&[0, 0, 1, 1]);
    file[(2 + 6) * 4096..][..4].copy_from_slice(&u32::MAX.to_be_bytes());
    file.truncate((2 + 8) * 4096 + 20);
    write(dir.path().join("r.0.0.mca"), file);
    write(dir.path().join("r.1.0.mca"), [1; 100]);
    let (chunks, errors) = read_all(dir.path());
    assert_eq!(chunks.into_keys().collect::<Vec<_>>(), [[0, 0, 0], [7, 0, 0]]);
    let named = [1, 2, 3, 4, 5, 6, 8].map(|x| Some([x, 0, 0]));
    assert_eq!(damaged_positions(&errors), [&named[..], &[None]].concat());
}

#[test]
fn a_bomb_stops_at_the_chunk_limit() {
    let dir = tempdir().unwrap();
    let bomb = anvil(&[&vec![0; regionstore::limits::MAX_CHUNK_LEN + 1]]);
    let (_, errors) = read_all(write(dir.path().join("r.0.0.mca"), bomb));
    assert!(errors[0].to_string().contains("limit"), "{}", errors[0]);
}

#[test]
fn a_custom_codec_and_a_later_linear_are_refused_by_name() {
    let dir = tempdir().unwrap();
    let custom = anvil_of(&[(0, 127, b"\0\x08mod:zstd....".to_vec())]);
    let (_, errors) = read_all(write(dir.path().join("r.0.0.mca"), custom));
    assert!(errors[0].to_string().contains("mod:zstd"), "{}", errors[0]);

    let mut file = linear(&[b"a"]);
    file[8] = 2;
    assert_eq!(read_clean(write(dir.path().join("r.1.0.linear"), &file)), [b"a"]);
    file[8] = 4;
    let error = Source::open(write(dir.path().join("r.1.0.linear"), &file)).unwrap_err();
    assert!(error.to_string().contains("Linear version 4"), "{error}");
}

#[test]
fn a_linear_region_that_fails_its_checksum_yields_no_chunk() {
    let dir = tempdir().unwrap();
    let mut file = linear(&[&noise(1, 300_000), &noise(2, 300_000)]);
    file[100_000] ^= 1;
    let (chunks, errors) = read_all(write(dir.path().join("r.0.0.linear"), file));
    assert_eq!((chunks.len(), damaged_positions(&errors)), (0, vec![None]));
}

#[test]
fn a_linear_region_too_large_to_hold_reads_in_any_order() {
    let dir = tempdir().unwrap();
    let path = write(dir.path().join("r.0.0.linear"), linear(&[b"a", &vec![7; 65 << 20], b"c"]));
    let source = Source::open(path).unwrap();
    for (x, payload) in [(2, b"c"), (0, b"a"), (2, b"c")] {
        assert_eq!(source.get("region", [x, 0, 0]).unwrap().unwrap().payload, payload);
    }
}
