//! Any bytes as a chunk's edits, a cached impostor or the world's description: an error, or a
//! world that can be streamed, edited and saved.
#![no_main]

use libfuzzer_sys::fuzz_target;
use regionstore::Database;
use regionstore::voxel::{Block, Hills, Settings, WorldOptions};

fuzz_target!(|input: &[u8]| {
    let &[place, step, keep, ref bytes @ ..] = input else { return };
    let settings = Settings {
        chunk_blocks: [5, 8, 3],
        palette: ["air", "grass", "stone"].map(String::from).into(),
        view_radius: 0,
        impostor_radius: 1,
        impostor_step: u32::from(step % 8),
        ..Settings::default()
    };
    let options = WorldOptions::new().threads(0).adopt_generator(true);
    let db = Database::in_memory().unwrap();
    let mut world = options.start(&db, &settings, Hills).unwrap();
    world.set_block([6, 7, 1], Block::new(2)).unwrap();
    save(&db, &mut world);
    // Within the margin the edited chunk would stay in full detail, and get no impostor.
    world.fill(&[] as &[[f64; 3]]);
    world.fill(&[[0.0; 3]]);
    drop(world);

    // The input overwrites part of a valid payload, or all of it, so no seeds are needed.
    let damaged = |valid: &[u8]| {
        let start = usize::from(keep).min(valid.len());
        let tail = valid.get(start + bytes.len()..).filter(|_| place & 4 == 0);
        [&valid[..start], bytes, tail.unwrap_or_default()].concat()
    };
    let mut tx = db.write().unwrap();
    if place & 1 == 0 {
        let name = if place & 2 == 0 { "voxel/edits" } else { "voxel/impostors" };
        let layer = db.find_layer(name).unwrap();
        let valid = layer.get([1, 0, 0]).unwrap().unwrap();
        tx.put_stamped(&layer, [1, 0, 0], damaged(&valid), valid.stamp()).unwrap();
    } else {
        let valid = db.values().get("voxel/world").unwrap().unwrap();
        tx.put_value_stamped("voxel/world", damaged(&valid), valid.stamp()).unwrap();
    }
    tx.commit().unwrap();

    let settings =
        if place & 8 == 0 { settings } else { Settings { chunk_blocks: [2, 9, 7], ..settings } };
    let Ok(mut world) = options.start(&db, &settings, Hills) else { return };
    world.fill(&[[0.0; 3]]);
    for mesh in world.loaded().filter_map(|position| world.impostor(position)) {
        assert!(mesh.indices().iter().all(|&index| (index as usize) < mesh.positions().len()));
    }
    if world.set_block([5, 0, 0], Block::AIR).is_ok() {
        save(&db, &mut world);
        assert_eq!(world.reader().block([5, 0, 0]).unwrap(), Block::AIR);
    }
});

fn save(db: &Database, world: &mut regionstore::voxel::World) {
    let mut saver = regionstore::Saver::new(db);
    world.save_into(&mut saver).unwrap();
    saver.flush().unwrap();
}
