//! Defaults, clamps, encodings and messages of the voxel world's settings.

use regionstore::Database;
use regionstore::voxel::{Hills, Settings, Terrain, World, WorldOptions};

use crate::mutate::mutations;

const FULL: &str = r#"{
  "seed": 18446744073709551615,
  "chunk_blocks": [8, 300, 4],
  "block_size": 0.5,
  "view_radius": 999,
  "impostor_radius": 40,
  "impostor_step": 3,
  "load_budget": 7,
  "palette": ["air", "Gräs🌱"],
  "material": "m"
}"#;

fn read(json: &str) -> Settings {
    Settings::from_json(json).unwrap()
}

#[test]
fn empty_object_gives_the_defaults() {
    let settings = read("{}");
    assert_eq!(settings, Settings::default());
    assert_eq!((settings.seed, settings.chunk_blocks, settings.block_size), (0, [16, 24, 16], 1.0));
    assert_eq!((settings.view_radius, settings.impostor_radius), (5, 0));
    assert_eq!((settings.impostor_step, settings.load_budget), (4, 3));
    assert_eq!((settings.palette.len(), settings.material), (0, None));
}

#[test]
fn a_world_has_the_settings_that_are_in_effect() {
    let db = Database::in_memory().unwrap();
    let tiny = read(r#"{"chunk_blocks":[0,0,0],"block_size":0.0,"load_budget":0}"#);
    let world = World::start(&db, &tiny, Hills).unwrap();
    assert_eq!((world.settings().chunk_blocks, world.settings().block_size), ([1, 1, 1], 0.01));
    assert_eq!(world.block_at([0.015; 3]), [1; 3]);
    assert_eq!(WorldOptions::new().stored_settings(&db).unwrap(), Some(tiny));
    assert_eq!(
        Settings { block_size: f32::NAN, ..Settings::default() }.in_effect().block_size,
        0.01
    );
}

#[test]
fn radii_are_clamped() {
    for (json, expected) in [
        (r#"{"view_radius":999,"impostor_radius":999}"#, (32, 96)),
        (r#"{"view_radius":10,"impostor_radius":2}"#, (10, 10)),
        (r#"{"view_radius":4294967295}"#, (32, 32)),
        (r#"{"view_radius":4294967296,"impostor_radius":1e30}"#, (32, 96)),
        (r#"{"view_radius":-1,"impostor_radius":6.0}"#, (0, 6)),
    ] {
        let s = read(json).in_effect();
        assert_eq!((s.view_radius, s.impostor_radius), expected, "{json}");
    }
}

#[test]
fn whole_seed_may_have_a_point() {
    assert_eq!(read(r#"{"seed":99999999999999.0}"#).seed, 99_999_999_999_999);
}

#[test]
fn step_and_budget_are_clamped() {
    let low = read(r#"{"impostor_step":0,"load_budget":0}"#).in_effect();
    assert_eq!((low.impostor_step, low.load_budget), (1, 1));
    assert_eq!(read(r#"{"impostor_step":999}"#).in_effect().impostor_step, 64);
}

#[test]
fn json_and_postcard_keep_what_was_typed() {
    let settings = read(FULL);
    assert_eq!(read(&settings.to_json()), settings);
    let seed = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
    let numbers = [8, 0xac, 2, 4, 0, 0, 0, 0x3f, 0xe7, 7, 40, 3, 7];
    let bytes = [&seed[..], &numbers, "\x02\x03air\x09Gräs🌱\x01\x01m".as_bytes()].concat();
    assert_eq!(postcard::to_stdvec(&settings).unwrap(), bytes);
    assert_eq!(postcard::from_bytes::<Settings>(&bytes).unwrap(), settings);
}

#[test]
fn mistakes_name_their_field() {
    for (json, expected, hint) in [
        (r#"{"veiw_radius":3}"#, "veiw_radius", "view_radius"),
        (r#"{"seed":"7"}"#, "seed", "string"),
        (r#"{"seed":-1}"#, "seed", "-1"),
        (r#"{"seed":7.5}"#, "seed", "whole number"),
        (r#"{"seed":9007199254740993.0}"#, "seed", "plain digits"),
        (r#"{"load_budget":2.5}"#, "load_budget", "whole number"),
        (r#"{"chunk_blocks":[16,true,16]}"#, "chunk_blocks[1]", "whole number"),
        (r#"{"chunk_blocks":[1,2,3,4]}"#, "chunk_blocks", "three numbers"),
        (r#"{"chunk_blocks":[4096,4096,2]}"#, "chunk_blocks", "16777216"),
        (r#"{"chunk_blocks":[4294967295,4294967295,4294967295]}"#, "chunk_blocks", "too large"),
        (r#"{"block_size":1e38}"#, "block_size", "large"),
        (r#"{"palette":["air",3]}"#, "palette[1]", "string"),
    ] {
        let error = Settings::from_json(json).unwrap_err();
        assert_eq!(error.field.as_deref(), Some(expected));
        assert!(error.to_string().contains(hint), "{error}");
    }
}

#[test]
fn huge_chunk_is_refused_however_it_arrives() {
    let huge = Settings { chunk_blocks: [1 << 16; 3], ..Settings::default() };
    assert!(Settings::from_json(huge.to_json()).is_err());
    assert!(Terrain::new(&huge, Hills).is_err());
}

#[test]
fn what_is_not_one_object_is_refused() {
    for json in ["", "[]", "null", "{} {}", "{\"seed\":1,}", r#"{"seed":1,"seed":2}"#] {
        assert!(Settings::from_json(json).is_err(), "{json}");
    }
    let latin1 = Settings::from_json(b"{\n\"material\":\"Gr\xe4s\"}").unwrap_err().to_string();
    assert!(latin1.contains("line 2") && latin1.contains("UTF-8"), "{latin1}");
}

#[test]
fn files_as_editors_save_them_read_like_clean_ones() {
    for mark in ["", "\u{feff}"] {
        let text = format!("{mark}{}\r\n", FULL.replace('\n', "\r\n"));
        let encodings: [Vec<u8>; 5] = [
            text.bytes().collect(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
            text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(),
        ];
        for bytes in encodings {
            assert_eq!(Settings::from_json(bytes).unwrap(), read(FULL));
        }
    }
}

#[test]
fn file_errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.json");
    let message = || Settings::from_json_file(&path).unwrap_err().to_string();
    assert!(message().contains("world.json"));
    let missing = Settings::from_json_file(&path).unwrap_err();
    assert_eq!(missing.path.as_deref(), Some(&*path));
    assert_eq!(missing.io.unwrap().kind(), std::io::ErrorKind::NotFound);
    std::fs::write(&path, r#"{"sed":1}"#).unwrap();
    assert!(message().contains("world.json: setting `sed`"), "{}", message());
}

#[test]
fn damaged_settings_fail_or_stay_in_range() {
    for settings in mutations(FULL.as_bytes(), 3000).flat_map(Settings::from_json) {
        let settings = settings.in_effect();
        let sides = settings.chunk_blocks.map(|blocks| blocks as f32 * settings.block_size);
        assert!(sides.iter().all(|side| side.is_finite() && *side >= 0.01));
        assert!(settings.view_radius <= settings.impostor_radius);
    }
}
