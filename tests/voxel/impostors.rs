//! The shape of impostors, and when they are built.

use std::collections::HashMap;

use regionstore::voxel::{Block, Impostor, Settings};
use regionstore::{Database, Position};

use crate::mutate::mutations;
use crate::probe::{BRICK, HOME, Level, open, settings};
use crate::terrain::height;

const FAR: Position = [2, 0, 0];

fn banded() -> Settings {
    Settings { view_radius: 0, impostor_radius: 3, ..settings() }
}

fn triangles(mesh: &Impostor) -> impl Iterator<Item = [[f32; 3]; 3]> {
    mesh.indices()
        .as_chunks()
        .0
        .iter()
        .map(|corners: &[u32; 3]| corners.map(|v| mesh.positions()[v as usize]))
}

/// Saves, lets the edited chunks become impostors again, and gives the one at `FAR`.
fn far_impostor(world: &mut crate::probe::Played) -> Impostor {
    world.save().unwrap();
    world.fill(crate::probe::NOBODY);
    world.fill(&HOME);
    world.impostor(FAR).unwrap().clone()
}

#[test]
fn band_is_one_sheet_without_cracks_for_any_step_and_any_edits() {
    let mut rng = fastrand::Rng::with_seed(3);
    for (size_x, size_z) in [(16, 16), (7, 10), (1, 5)] {
        for step in [1, 2, 3, 4, 5, 7, 15, 16, 17, 64] {
            let settings =
                Settings { chunk_blocks: [size_x, 24, size_z], impostor_step: step, ..banded() };
            let mut world = open(&Database::in_memory().unwrap(), &settings);
            let (size_x, size_z) = (i64::from(size_x), i64::from(size_z));
            for _ in 0..60 {
                let at =
                    [rng.i64(size_x..4 * size_x), rng.i64(0..24), rng.i64(-size_z..2 * size_z)];
                world.set_block(at, if rng.bool() { BRICK } else { Block::AIR }).unwrap();
            }
            far_impostor(&mut world);

            // In a sheet without cracks, every edge off the outline is walked once each way.
            let (mut edges, mut area) = (HashMap::new(), 0);
            for position in (1..=3).flat_map(|x| (-1..=1).map(move |z| [x, 0, z])) {
                let origin = world.chunk_origin(position);
                for corners in triangles(world.impostor(position).unwrap()) {
                    let [a, b, c] = corners
                        .map(|at| [0, 1, 2].map(|i| ((origin[i] + f64::from(at[i])) * 8.0) as i64));
                    let upward = (b[2] - a[2]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[2] - a[2]);
                    assert!(upward > 0, "step {step}: a triangle faces down");
                    area += upward;
                    for edge in [(a, b), (b, c), (c, a)] {
                        assert_eq!(edges.insert(edge, ()), None);
                    }
                }
            }
            assert_eq!(area, 2 * 9 * size_x * size_z * 64);
            for &(a, b) in edges.keys().filter(|&&(a, b)| !edges.contains_key(&(b, a))) {
                let along = |axis: usize, lines: [i64; 2]| {
                    a[axis] == b[axis] && lines.contains(&(a[axis] / 8))
                };
                assert!(
                    along(0, [size_x, 4 * size_x]) || along(2, [-size_z, 2 * size_z]),
                    "step {step}: {a:?} {b:?}"
                );
            }
        }
    }
}

#[test]
fn vertices_lie_on_the_ground_and_neighbours_share_normals() {
    let settings = Settings { impostor_step: 5, block_size: 0.5, ..banded() };
    let mut world = open(&Database::in_memory().unwrap(), &settings);
    world.fill(&HOME);
    let mut normals = HashMap::new();
    for (position, mesh) in world.loaded().filter_map(|at| Some((at, world.impostor(at)?))) {
        assert_eq!(mesh.positions().len(), 25);
        let origin = world.chunk_origin(position);
        for ((at, normal), block) in mesh.positions().iter().zip(mesh.normals()).zip(mesh.blocks())
        {
            let [x, y, z] =
                world.block_at([0, 1, 2].map(|axis| origin[axis] + f64::from(at[axis])));
            let column: Vec<_> = (0..24).map(|y| world.block([x, y, z]).unwrap()).collect();
            assert_eq!((y as usize, block), (height(&column), &column[y as usize - 1]));
            assert_eq!(*normals.entry([x, z]).or_insert(normal), normal);
            assert!((normal.iter().map(|c| c * c).sum::<f32>() - 1.0).abs() < 1e-5);
        }
    }
    assert!(normals.values().any(|normal| normal[1] < 1.0));
}

#[test]
fn every_edit_of_the_surface_shows_and_undoing_it_shows_too() {
    for step in [1, 4, 5, 64] {
        let settings = Settings { impostor_step: step, ..banded() };
        let mut world =
            crate::probe::start(&Database::in_memory().unwrap(), &settings, Level::default())
                .unwrap();
        let untouched = far_impostor(&mut world);
        for [x, z] in [[32, 0], [36, 4], [37, 2], [47, 15]] {
            for (y, block, top) in [
                (20, BRICK, (21.0, BRICK)),
                (4, Block::AIR, (4.0, Block::new(2))),
                (4, BRICK, (5.0, BRICK)),
            ] {
                let before = world.set_block([x, y, z], block).unwrap();
                let mesh = far_impostor(&mut world);
                assert!(
                    mesh.positions().iter().zip(mesh.blocks()).any(|(at, &b)| (at[1], b) == top)
                );
                world.set_block([x, y, z], before).unwrap();
                assert_eq!(far_impostor(&mut world), untouched);
            }
        }
    }
}

#[test]
fn impostors_are_rebuilt_only_for_their_own_edits_or_new_settings() {
    let folder = tempfile::tempdir().unwrap();
    let level = Level::default();
    let session = |settings: &Settings| {
        let db = Database::open(folder.path().join("world")).unwrap();
        crate::probe::start(&db, settings, level.clone()).unwrap()
    };
    // The columns generated for impostors: all but those of the one chunk in full detail.
    let columns = |settings: &Settings| {
        level.take_count();
        session(settings).fill(&HOME);
        level.take_count() - 256
    };
    let each = columns(&banded()) / 48;
    assert!(each >= 25);
    assert_eq!(columns(&banded()), 0);
    assert_eq!(columns(&Settings { load_budget: 9, block_size: 3.0, ..banded() }), 0);

    session(&banded()).set_block([32, 20, 0], BRICK).unwrap();
    assert_eq!(columns(&banded()), each + 1);
    assert_eq!(columns(&banded()), 0);

    assert!(columns(&Settings { impostor_step: 2, ..banded() }) > 48 * each);
    let reordered = Settings {
        impostor_step: 2,
        palette: ["air", "brick", "stone", "grass"].map(String::from).into(),
        ..banded()
    };
    let mut world = session(&reordered);
    assert_eq!(far_impostor(&mut world).blocks()[0], Block::new(3));
}

#[test]
fn malformed_cache_entry_is_rebuilt_or_is_a_sound_mesh() {
    let db = Database::in_memory().unwrap();
    let mut world = open(&db, &banded());
    world.set_block([37, 23, 2], BRICK).unwrap();
    let original = far_impostor(&mut world);
    drop(world);
    let mut world = open(&db, &banded());
    let layer = db.find_layer("voxel/impostors").unwrap();
    for bytes in mutations(&layer.get(FAR).unwrap().unwrap(), 300).chain([vec![]]) {
        let mut tx = db.write().unwrap();
        tx.put(&layer, FAR, &bytes).unwrap();
        tx.commit().unwrap();
        assert!(triangles(&far_impostor(&mut world)).count() >= 32);
    }
    assert_eq!(far_impostor(&mut world), original);
}
