//! Opening a world under other settings than it was made with.

use regionstore::voxel::{Block, Hills, Settings, Terrain, VoxelError, World, WorldOptions};
use regionstore::{Database, ErrorKind, Selection, Stamp};

use crate::mutate::mutations;
use crate::probe::{BRICK, HOME, Level, name_at, open, settings};

fn level(db: &Database, palette: &[&str]) -> Result<crate::probe::Played, VoxelError> {
    crate::probe::start(
        db,
        &Settings { palette: palette.iter().copied().map(String::from).collect(), ..settings() },
        Level::default(),
    )
}

fn set_named(world: &mut World, at: [i64; 3], name: &str) {
    world.set_block(at, world.palette().block(name).unwrap()).unwrap();
}

fn adopting() -> WorldOptions {
    WorldOptions::new().adopt_generator(true)
}

#[test]
fn another_seed_shape_or_generator_is_refused_by_name() {
    let db = Database::in_memory().unwrap();
    crate::probe::start(&db, &settings(), Level::default()).unwrap();
    let newer = Level { version: 1, ..Level::default() };
    for (outcome, words) in [
        (
            crate::probe::start(&db, &Settings { seed: 6, ..settings() }, Level::default()),
            "seed 5, not 6",
        ),
        (
            crate::probe::start(
                &db,
                &Settings { chunk_blocks: [8, 24, 16], ..settings() },
                Level::default(),
            ),
            "chunk_blocks [16, 24, 16], not [8, 24, 16]",
        ),
        (
            crate::probe::start(&db, &settings(), newer),
            r#"generator "level" version 0, not "level" version 1"#,
        ),
        (crate::probe::start(&db, &settings(), Hills), r#"not "regionstore.hills" version 1"#),
    ] {
        let error = outcome.unwrap_err();
        assert!(
            matches!(error, VoxelError::Mismatch { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
    assert_eq!(WorldOptions::new().stored_settings(&db).unwrap(), Some(settings()));
}

#[test]
fn other_settings_may_change_and_are_stored() {
    let db = Database::in_memory().unwrap();
    assert_eq!(WorldOptions::new().stored_settings(&db).unwrap(), None);
    open(&db, &settings());
    let changed =
        Settings { view_radius: 9, block_size: 2.0, material: Some("clay".into()), ..settings() };
    open(&db, &changed);
    assert_eq!(WorldOptions::new().stored_settings(&db).unwrap(), Some(changed));
}

#[test]
fn adopting_keeps_every_edit_in_place_on_the_new_terrain() {
    let db = Database::in_memory().unwrap();
    let mut rng = fastrand::Rng::with_seed(2);
    let edits: Vec<_> = (0..300)
        .map(|_| [rng.i64(-40..40), rng.i64(..).rem_euclid(20), rng.i64(-40..40)])
        .collect();
    let mut world = open(&db, &settings());
    edits.iter().for_each(|&at| set_named(&mut world, at, "brick"));
    drop(world);

    let new = Settings { seed: 6, chunk_blocks: [7, 20, 33], ..settings() };
    adopting().start(&db, &new, Hills).unwrap();
    let (mut world, terrain) = (
        open(&db, &Settings { view_radius: 16, ..new.clone() }),
        Terrain::new(&new, Hills).unwrap(),
    );
    world.fill(&HOME);
    for (x, z) in (-60..60).flat_map(|x| (-100..100).map(move |z| (x, z))) {
        let mut expected = terrain.column(x, z);
        edits
            .iter()
            .filter(|at| [at[0], at[2]] == [x, z])
            .for_each(|at| expected[at[1] as usize] = BRICK);
        assert!((0..20).map(|y| world.block([x, y, z]).unwrap()).eq(expected), "column {x}, {z}");
    }
    assert!(crate::probe::start(&db, &settings(), Hills).is_err());
}

#[test]
fn adopting_a_world_too_low_for_an_edit_changes_nothing() {
    let db = Database::in_memory().unwrap();
    open(&db, &settings()).set_block([40, 23, 0], BRICK).unwrap();
    let refused =
        adopting().start(&db, &Settings { chunk_blocks: [16, 23, 16], ..settings() }, Hills);
    assert!(matches!(refused, Err(VoxelError::OutsideWorld { at: [40, 23, 0], .. })));
    assert_eq!(open(&db, &settings()).block([40, 23, 0]).unwrap(), BRICK);
}

#[test]
fn changed_palette_leaves_terrain_and_edits_what_they_were() {
    let db = Database::in_memory().unwrap();
    let mut world = level(&db, &["air", "grass", "stone", "dirt", "gold"]).unwrap();
    for (x, name) in [(0, "stone"), (1, "dirt"), (2, "gold")] {
        set_named(&mut world, [x, 9, 0], name);
    }
    drop(world);

    for palette in
        [&["air", "gold", "dirt", "grass", "stone"][..], &["void", "clay", "clay", "dirt"], &[]]
    {
        let mut world = level(&db, palette).unwrap();
        assert_eq!(world.palette().names()[..palette.len()], *palette);
        for cameras in [&[][..], &HOME] {
            world.fill(cameras);
            let found = [[0, 0, 0], [0, 4, 0], [0, 9, 0], [1, 9, 0], [2, 9, 0]]
                .map(|at| name_at(&world, at));
            assert_eq!(found, ["stone", "grass", "stone", "dirt", "gold"], "{palette:?}");
            assert_eq!(world.block([0, 5, 0]).unwrap(), Block::AIR);
        }
        // Saves the chunk again, under this palette.
        set_named(&mut world, [3, 9, 0], ["stone", "gold"][palette.len() % 2]);
    }
}

#[test]
fn palette_that_moves_air_is_refused() {
    let db = Database::in_memory().unwrap();
    level(&db, &["air", "stone"]).unwrap();
    for palette in [["stone", "air"], ["stone", "dirt"], ["void", "air"]] {
        assert!(level(&db, &palette).unwrap_err().to_string().contains("`palette`"));
    }
}

#[test]
fn named_worlds_share_a_database_and_nothing_else() {
    let db = Database::in_memory().unwrap();
    open(&db, &settings()).set_block([0, 23, 0], BRICK).unwrap();
    let moon = WorldOptions::new()
        .name("moon")
        .start(&db, &Settings { seed: 1, ..settings() }, Hills)
        .unwrap();
    assert_eq!(moon.block([0, 23, 0]).unwrap(), Block::AIR);
}

#[test]
fn manifest_is_stored_as_documented() {
    let db = Database::in_memory().unwrap();
    crate::probe::start(&db, &Settings::default(), Hills).unwrap();
    let value = db.values().get("voxel/world").unwrap().unwrap();
    let settings = [0, 16, 24, 16, 0, 0, 0x80, 0x3f, 5, 0, 4, 3, 0, 0];
    let names = b"\x02\x03air\x06ground";
    assert_eq!(value[..], [&settings[..], b"\x11regionstore.hills\x01", names, names].concat());
    assert_eq!(value.stamp().version(), 1);
}

#[test]
fn edits_without_their_manifest_are_not_taken_over() {
    let db = Database::in_memory().unwrap();
    open(&db, &settings()).set_block([0, 23, 0], BRICK).unwrap();
    let mut tx = db.write().unwrap();
    tx.remove_value("voxel/world").unwrap();
    tx.commit().unwrap();
    assert!(matches!(
        crate::probe::start(&db, &settings(), Hills),
        Err(VoxelError::BadManifest { .. })
    ));
}

#[test]
fn damaged_manifest_is_refused_or_gives_a_working_world() {
    let original = Database::in_memory().unwrap();
    open(&original, &settings());
    for bytes in mutations(&original.values().get("voxel/world").unwrap().unwrap(), 300) {
        let db = Database::in_memory().unwrap();
        let mut tx = db.write().unwrap();
        tx.put_value_stamped("voxel/world", &bytes, Stamp::new().with_version(1)).unwrap();
        tx.commit().unwrap();
        if let Ok(world) = adopting().threads(0).start(&db, &settings(), Hills) {
            let mut world = crate::probe::Played(world, regionstore::Saver::new(&db));
            world.set_block([0; 3], BRICK).unwrap();
            world.save().unwrap();
            assert_eq!(world.reader().block([0; 3]).unwrap(), BRICK);
        }
    }
}

#[test]
fn manifest_of_a_later_release_is_refused_and_kept() {
    let db = Database::in_memory().unwrap();
    let mut tx = db.write().unwrap();
    tx.put_value_stamped("voxel/world", b"new", Stamp::new().with_version(2)).unwrap();
    tx.commit().unwrap();
    let error = adopting().start(&db, &settings(), Hills).unwrap_err();
    assert!(matches!(error, VoxelError::Database(error) if error.kind() == ErrorKind::Newer));
    assert_eq!(*db.values().get("voxel/world").unwrap().unwrap(), *b"new");
}

#[test]
fn a_save_keeps_its_blocks_names_when_a_restore_took_them_away() {
    for made_before in [false, true] {
        let db = Database::in_memory().unwrap();
        if made_before {
            level(&db, &["air", "grass"]).unwrap();
        }
        let earlier = db.snapshot();
        let mut world = level(&db, &["air", "grass", "stone"]).unwrap();
        db.restore(&earlier, &Selection::everything()).unwrap();
        set_named(&mut world, [0, 20, 0], "stone");
        world.save().unwrap();
        drop(world);
        let world = level(&db, &["air", "grass", "gold", "stone"]).unwrap();
        assert_eq!(name_at(&world, [0, 20, 0]), "stone");
    }
}

#[test]
fn a_world_does_not_save_under_another_shape_or_other_blocks() {
    let palette = ["air", "grass", "stone"];
    let taller = Settings {
        palette: palette.map(String::from).into(),
        chunk_blocks: [16, 32, 16],
        ..settings()
    };
    for other in [
        taller,
        Settings { palette: ["air", "grass", "gold"].map(String::from).into(), ..settings() },
    ] {
        let (db, backup) = (Database::in_memory().unwrap(), Database::in_memory().unwrap());
        crate::probe::start(&backup, &other, Level::default()).unwrap();
        let mut world = level(&db, &palette).unwrap();
        set_named(&mut world, [1, 20, 0], "stone");
        db.restore(&backup.snapshot(), &Selection::everything()).unwrap();
        assert!(matches!(world.save(), Err(VoxelError::Replaced { .. })));
        assert_eq!((world.unsaved(), db.layer("voxel/edits").unwrap().count().unwrap()), (1, 0));
    }
}

#[test]
fn edits_restored_from_before_a_new_shape_are_not_read_in_another_place() {
    for shape in [[32, 24, 16], [16, 32, 16], [16, 24, 32], [24, 16, 16]] {
        let db = Database::in_memory().unwrap();
        open(&db, &settings()).set_block([1, 5, 0], BRICK).unwrap();
        let earlier = db.snapshot();
        let world =
            adopting().start(&db, &Settings { chunk_blocks: shape, ..settings() }, Hills).unwrap();
        db.restore(&earlier, &Selection::all_layers()).unwrap();
        assert!(matches!(world.block([1, 5, 0]), Err(VoxelError::BadEdits { .. })), "{shape:?}");
    }
}
