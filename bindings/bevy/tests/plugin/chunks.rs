use std::time::Duration;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_regionstore::*;
use regionstore::typed::Schema;
use regionstore::{Database, Options, Stamp};

use crate::kit::*;

#[test]
fn chunks_come_and_go_with_their_viewers_and_only_changed_ones_are_stored() {
    let db = Database::in_memory().unwrap();
    let (mut app, viewer) = start(&db);
    let far = app.world_mut().spawn(ChunkViewer::new([50, 7, 0], 2)).id();
    settle(&mut app);
    assert_eq!(count::<Chest>(&mut app), 9 + 25);
    let entity = chunk(&app, [52, 0, -2]).unwrap();
    assert_eq!(app.world().get::<ChunkPosition>(entity).unwrap().get(), [52, 0, -2]);

    // Changed in the very frame in which it goes.
    chest(&mut app, HOME).0 = 3;
    go(&mut app, viewer, [-50, 0, 0]);
    app.world_mut().despawn(far);
    settle(&mut app);
    assert_eq!((count::<ChunkPosition>(&mut app), chunk(&app, HOME)), (9, None));
    assert_eq!(flushed(&db).layer("chests").unwrap().count().unwrap(), 1);

    go(&mut app, viewer, HOME);
    settle(&mut app);
    assert_eq!(*chest(&mut app, HOME), Chest(3));
}

#[test]
fn a_world_at_rest_makes_no_commit() {
    let db = Database::in_memory().unwrap();
    let (mut app, _) = start(&db);
    app.world_mut().spawn((SaveKey::new("ada"), Pack(1)));
    chest(&mut app, HOME).0 = 3;
    app.update();
    let (mut store, before) = (app.world_mut().resource_mut::<Store>(), flushed(&db));
    assert!(store.batch().is_empty());
    // With the writer taken, whatever a frame saved would have to wait.
    let in_the_way = db.write().unwrap();
    (0..5).for_each(|_| app.update());
    assert_eq!(app.world().resource::<Store>().unsaved(), 0);
    drop(in_the_way);
    assert_eq!(flushed(&db).commit_number(), before.commit_number());
}

#[test]
fn a_chunk_that_returns_before_the_disk_has_it_keeps_its_change() {
    let db = Database::in_memory().unwrap();
    let (mut app, viewer) = start(&db);
    let in_the_way = db.write().unwrap();
    chest(&mut app, HOME).0 = 3;
    for position in [[50, 0, 0], HOME] {
        go(&mut app, viewer, position);
        settle(&mut app);
    }
    assert_eq!(chest(&mut app, HOME).0, 3);
    assert_ne!(app.world().resource::<Store>().unsaved(), 0);
    drop(in_the_way);
}

#[test]
fn no_change_is_lost_however_the_game_handles_the_entity() {
    let ways: [fn(EntityWorldMut); 5] = [
        |mut chunk| _ = chunk.insert(Chest(3)),
        |mut chunk| {
            chunk.get_mut::<Chest>().unwrap().0 = 3;
            chunk.despawn();
        },
        |mut chunk| _ = chunk.insert(Chest(3)).remove::<Chest>(),
        |mut chunk| _ = chunk.remove::<Chest>().insert(Chest(3)),
        |mut chunk| _ = chunk.insert((Chest(3), Disabled)),
    ];
    for (index, way) in ways.into_iter().enumerate() {
        for position in [HOME, [50, 0, 0]] {
            let db = Database::in_memory().unwrap();
            let (mut app, viewer) = start(&db);
            let entity = chunk(&app, HOME).unwrap();
            way(app.world_mut().entity_mut(entity));
            go(&mut app, viewer, position);
            app.update();
            assert_eq!(stored_chest(&flushed(&db), HOME), Some(3), "way {index}, to {position:?}");
            go(&mut app, viewer, HOME);
            settle(&mut app);
            assert_eq!(*chest(&mut app, HOME), Chest(3), "way {index}, to {position:?}");
            assert_eq!(count::<ChunkPosition>(&mut app), count::<Chest>(&mut app));
        }
    }
}

#[test]
fn what_observers_do_as_a_chunk_comes_is_in_that_frames_commit() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().checkpoint_every(Duration::ZERO).open(folder.path()).unwrap();
    let mut app = app(StorePlugin::open(db.clone()), chests());
    app.add_observer(
        |event: On<Add, Chest>, mut chests: Query<&mut Chest>, mut bank: ResMut<Bank>| {
            bank.0 += std::mem::take(&mut chests.get_mut(event.entity).unwrap().0);
        },
    );
    let viewer = app.world_mut().spawn(ChunkViewer::new(HOME, 1)).id();
    for x in [0, 1, 2, 3, 40, 2, 0] {
        go(&mut app, viewer, [x, 0, 0]);
        settle(&mut app);
        db.flush().unwrap();
    }
    assert_eq!(app.world().resource::<Bank>().0, 10 * (18 + 9));
    assert!(db.list_checkpoints().count() >= 5);
    for checkpoint in db.list_checkpoints() {
        let world = db.open_checkpoint(checkpoint.unwrap().name()).unwrap();
        let looted = world.find_layer("chests").map_or(0, |layer| layer.count().unwrap() as u32);
        assert_eq!(stored(&world, "resources/bank").unwrap_or(0), 10 * looted);
    }
}

#[test]
fn a_cubic_layer_can_store_what_it_generates() {
    let db = Database::in_memory().unwrap();
    let layer = chests().vertical_radius(1).store_generated(true).load_budget(4);
    let mut app = app(StorePlugin::open(db.clone()), layer);
    app.world_mut().spawn(ChunkViewer::new([0, 9, 0], 1));
    settle(&mut app);
    assert_eq!(flushed(&db).layer("chests").unwrap().count().unwrap(), 27);
    assert_eq!(stored_chest(&db.snapshot(), [1, 10, 1]), Some(10));
}

#[test]
fn a_chunk_that_cannot_be_read_or_generated_is_a_message_and_no_entity() {
    let db = Database::in_memory().unwrap();
    let (layer, mut tx) = (db.layer("chests").unwrap(), db.write().unwrap());
    tx.put_stamped(&layer, HOME, [77], Stamp::new().with_version(2)).unwrap();
    tx.commit().unwrap();
    let generate =
        |position| if position == [1, 0, 1] { Err("no seed".into()) } else { Ok(Chest(1)) };
    let layer = ChunkLayer::try_new("chests", Schema::postcard(1), generate).store_generated(true);
    let mut app = app(StorePlugin::open(db.clone()), layer);
    app.world_mut().spawn(ChunkViewer::new(HOME, 1));

    let failures = settle(&mut app);
    assert_eq!((failures.len(), count::<Chest>(&mut app)), (2, 7));
    assert!(failures.concat().contains("no seed") && failures.concat().contains("version 2"));
    assert_eq!(*flushed(&db).layer("chests").unwrap().get(HOME).unwrap().unwrap(), [77]);
}
