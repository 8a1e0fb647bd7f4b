use std::time::{Duration, Instant};

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_regionstore::*;
use regionstore::typed::{Schema, TypedLayer, TypedValues};
use regionstore::{Database, Position, Snapshot};
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chest(pub u32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pack(pub u32);

#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bank(pub u32);

pub const HOME: Position = [0, 0, 0];

pub fn chests() -> ChunkLayer<Chest> {
    ChunkLayer::new("chests", Schema::postcard(1), |_| Chest(10))
}

pub fn app(plugin: StorePlugin, layer: ChunkLayer<Chest>) -> App {
    let mut app = App::new();
    app.add_plugins(plugin)
        .stream_chunks(layer)
        .save_component::<Pack>("pack", Schema::postcard(1))
        .save_resource::<Bank>("bank", Schema::postcard(1));
    app
}

/// An app whose viewer has its chunks around `HOME`.
pub fn start(db: &Database) -> (App, Entity) {
    let mut app = app(StorePlugin::open(db.clone()), chests());
    let viewer = app.world_mut().spawn(ChunkViewer::new(HOME, 1)).id();
    settle(&mut app);
    (app, viewer)
}

/// Runs frames until all in view has loaded, and gives the failures of those frames.
pub fn settle(app: &mut App) -> Vec<String> {
    let (started, mut all) = (Instant::now(), Vec::new());
    loop {
        app.update();
        all.extend(failures(app));
        if app.world().resource::<Chunks<Chest>>().is_settled() {
            return all;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "it never settles");
        std::thread::yield_now();
    }
}

pub fn failures(app: &mut App) -> Vec<String> {
    let mut messages = app.world_mut().resource_mut::<Messages<StoreFailure>>();
    messages.drain().map(|failure| failure.to_string()).collect()
}

pub fn go(app: &mut App, viewer: Entity, position: Position) {
    app.world_mut().get_mut::<ChunkViewer>(viewer).unwrap().position = position;
}

pub fn chunk(app: &App, position: Position) -> Option<Entity> {
    app.world().resource::<Chunks<Chest>>().get(position)
}

pub fn chest(app: &mut App, position: Position) -> Mut<'_, Chest> {
    let entity = chunk(app, position).unwrap();
    app.world_mut().get_mut(entity).unwrap()
}

pub fn count<C: Component>(app: &mut App) -> usize {
    app.world_mut().query::<&C>().iter(app.world()).count()
}

pub fn flushed(db: &Database) -> Snapshot {
    db.flush().unwrap();
    db.snapshot()
}

pub fn stored_chest(world: &Snapshot, position: Position) -> Option<u32> {
    let layer = TypedLayer::new(&world.find_layer("chests")?, Schema::<u32>::postcard(1));
    layer.get(position).unwrap().map(|items| *items)
}

pub fn stored(world: &Snapshot, name: &str) -> Option<u32> {
    let values = TypedValues::new(&world.values(), Schema::<u32>::postcard(1));
    values.get(name).unwrap().map(|items| *items)
}
