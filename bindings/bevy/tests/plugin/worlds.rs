use bevy_app::{App, AppExit, Last};
use bevy_ecs::prelude::*;
use bevy_regionstore::*;
use regionstore::{Database, SaveState};

use crate::kit::*;

#[test]
fn leaving_waits_for_the_disk_even_if_it_is_asked_for_last() {
    let folder = tempfile::tempdir().unwrap();
    let (mut app, _) = start(&Database::open(folder.path()).unwrap());
    app.add_systems(Last, |mut bank: ResMut<Bank>, mut exit: MessageWriter<AppExit>| {
        bank.0 = 5;
        exit.write(AppExit::Success);
    });
    let receipt = app.world_mut().resource_mut::<Store>().receipt();
    app.update();
    assert_eq!((receipt.state(), app.should_exit()), (SaveState::Saved, Some(AppExit::Success)));
    let reader = Database::open_read_only(folder.path()).unwrap();
    assert_eq!(stored(&reader.snapshot(), "resources/bank"), Some(5));
}

#[test]
fn nothing_of_one_world_gets_into_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = app(StorePlugin::default(), chests());
    app.update();
    app.world_mut().spawn(ChunkViewer::new(HOME, 1));
    for (name, visits) in [("one", 0), ("two", 0), ("one", 1)] {
        let db = Database::open(folder.path().join(name)).unwrap();
        app.world_mut().commands().queue(open_world(db));
        settle(&mut app);
        let mut player = app.world_mut().spawn((SaveKey::new("ada"), Pack(0)));
        assert_eq!(player.get(), Some(&Pack(visits)));
        player.insert(Pack(visits + 1));
        assert_eq!(chest(&mut app, HOME).0, 10 + visits);
        chest(&mut app, HOME).0 += 1;
        assert_eq!(*app.world().resource::<Bank>(), Bank(visits));
        app.insert_resource(Bank(visits + 1));
    }
    app.world_mut().commands().queue(close_world);
    app.update();
    assert_eq!((count::<Chest>(&mut app), count::<Pack>(&mut app)), (0, 0));
    assert_eq!(failures(&mut app), [""; 0]);
}

/// Saving fails until the value is put again.
fn break_saving(app: &mut App) {
    let mut store = app.world_mut().resource_mut::<Store>();
    store.batch().put_value_deferred("diary", || Err("no ink".into())).unwrap();
}

#[test]
fn a_failed_frame_is_one_message_and_lands_with_later_ones() {
    let db = Database::in_memory().unwrap();
    let (mut app, _) = start(&db);
    break_saving(&mut app);
    chest(&mut app, HOME).0 = 0;
    app.update();
    assert!(db.write().is_err());
    let mut messages = failures(&mut app);
    app.insert_resource(Bank(10));
    (0..3).for_each(|_| messages.extend(settle(&mut app)));
    close_world(app.world_mut());
    messages.extend(failures(&mut app));
    assert!(messages.len() == 1 && messages[0].contains("no ink"), "{messages:?}");
    assert!(app.world().resource::<Store>().trouble().is_some());
    assert_eq!(stored_chest(&db.snapshot(), HOME), None);
    assert_ne!(stored(&db.snapshot(), "resources/bank"), Some(10));

    app.world_mut().resource_mut::<Store>().batch().put_value("diary", b"dear").unwrap();
    close_world(app.world_mut());
    assert!(!app.world().contains_resource::<Store>());
    assert_eq!(stored_chest(&db.snapshot(), HOME), Some(0));
    assert_eq!(stored(&db.snapshot(), "resources/bank"), Some(10));
}

#[test]
fn leaving_unsaved_is_an_error() {
    let (mut app, _) = start(&Database::in_memory().unwrap());
    break_saving(&mut app);
    app.world_mut().write_message(AppExit::Success);
    app.update();
    assert!(app.should_exit().unwrap().is_error());
}

#[test]
fn a_failure_in_the_background_is_a_message() {
    let db = Database::in_memory().unwrap();
    let (mut app, _) = start(&db);
    let mut own = regionstore::Batch::new();
    own.put_value_deferred("diary", || Err("no ink".into())).unwrap();
    db.submit(own).unwrap().wait().unwrap_err();
    assert!(settle(&mut app).concat().contains("no ink"));
}
