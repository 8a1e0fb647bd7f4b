//! Once an area is undone under a running streamer, nothing brings the old changes back.

use regionstore::stream::{Detail, Event, LayerSource, StreamOptions, Streamer};
use regionstore::{Bounds, Database, ErrorKind, Position};

use crate::counters::Counters;
use crate::probe::{self, BRICK};

const HOME: Position = [0; 3];
const NEXT_DOOR: Position = [1, 0, 0];

fn home() -> Bounds {
    Bounds::around(HOME, 0)
}

/// A streamer with a house at `HOME`, which the checkpoint `before` has too.
fn village() -> (Database, Streamer<LayerSource>) {
    let db = Database::in_memory().unwrap();
    let source = LayerSource::new(&db, &db.layer("terrain").unwrap(), |_| Vec::new());
    let mut streamer = Streamer::batched(source, StreamOptions::new(1).threads(1));
    streamer.fill(&[HOME]);
    build(&mut streamer, HOME, "house");
    save(&db, &mut streamer);
    db.checkpoint("before").unwrap();
    (db, streamer)
}

fn save(db: &Database, streamer: &mut Streamer<LayerSource>) {
    let mut saver = regionstore::Saver::new(db);
    streamer.save_into(&mut saver).and_then(|()| saver.submit()).unwrap();
}

fn build(streamer: &mut Streamer<LayerSource>, at: Position, what: &str) {
    streamer.get_mut(at).unwrap().extend(what.bytes());
}

fn stored(db: &Database, at: Position) -> String {
    let chunk = db.layer("terrain").unwrap().get(at).unwrap();
    String::from_utf8(chunk.map_or(Vec::new(), |chunk| chunk.to_vec())).unwrap()
}

#[test]
fn restore_undoes_saved_and_unsaved_changes_and_a_change_right_after_it_starts_afresh() {
    let (db, mut streamer) = village();
    build(&mut streamer, HOME, " lava");
    save(&db, &mut streamer);
    build(&mut streamer, HOME, " fire");
    build(&mut streamer, NEXT_DOOR, "shed");

    let at_any_height = Bounds::around([0, 70, 0], 0);
    assert_eq!(streamer.restore(&db.open_checkpoint("before").unwrap(), at_any_height).unwrap(), 1);
    build(&mut streamer, HOME, " fence");
    assert!(matches!(streamer.fill(&[HOME])[..], [Event::Reloaded(HOME, Detail::Full)]));
    save(&db, &mut streamer);
    assert_eq!([stored(&db, HOME), stored(&db, NEXT_DOOR)], ["house fence", "shed"]);
}

#[test]
fn failed_restore_drops_nothing() {
    let (db, mut streamer) = village();
    build(&mut streamer, HOME, " lava");
    let before = db.open_checkpoint("before").unwrap();
    let tx = db.write().unwrap();
    assert_eq!(streamer.restore(&before, home()).unwrap_err().kind(), ErrorKind::InvalidUse);
    drop(tx);
    assert_eq!((&streamer.get(HOME).unwrap()[..], streamer.unsaved()), (&b"house lava"[..], 1));
}

#[test]
fn discard_drops_unsaved_changes_in_its_area_alone() {
    let (db, mut streamer) = village();
    build(&mut streamer, HOME, " lava");
    build(&mut streamer, NEXT_DOOR, "shed");
    streamer.discard(home()).unwrap();
    assert_eq!((&streamer.get(HOME).unwrap()[..], streamer.unsaved()), (&b"house"[..], 1));
    save(&db, &mut streamer);
    assert_eq!([stored(&db, HOME), stored(&db, NEXT_DOOR)], ["house", "shed"]);
}

#[test]
fn load_that_began_before_a_discard_is_not_used() {
    let source = Counters::default();
    let mut streamer = source.streamer(StreamOptions::new(0).threads(1));
    let gate = source.gate.lock();
    streamer.update(&[HOME]);
    source.wait_for_calls(1);
    crate::kit::put_all(
        &source.db,
        &source.db.layer("counts").unwrap(),
        [(HOME, vec![5, 0, 0, 0])],
    );
    streamer.discard(Bounds::ALL).unwrap();
    drop(gate);
    streamer.fill(&[HOME]);
    assert_eq!(streamer.get(HOME), Some(&5));
}

#[test]
fn chunk_that_cannot_be_loaded_again_is_gone_rather_than_stale() {
    let source = Counters::default();
    let mut streamer = source.streamer(StreamOptions::new(0));
    streamer.fill(&[HOME]);
    *streamer.get_mut(HOME).unwrap() = 1;
    source.state().unreadable = Some(HOME);
    streamer.discard(home()).unwrap();
    assert_eq!(streamer.get_mut(HOME), None);
    assert_eq!(
        streamer.fill(&[HOME]),
        [Event::Unloaded(HOME), Event::LoadFailed(HOME, crate::counters::Trouble("damaged"))]
    );

    source.state().unreadable = None;
    streamer.discard(home()).unwrap();
    assert_eq!(streamer.fill(&[HOME]), [Event::Loaded(HOME, Detail::Full)]);
}

#[test]
fn world_restores_and_discards_edits() {
    let db = Database::in_memory().unwrap();
    let mut world = probe::open(&db, &probe::settings());
    let ([saved, unsaved, later], before) = ([1, 2, 3].map(|x| [x, 23, 0]), db.snapshot());
    let bricks = |world: &regionstore::voxel::World| {
        [saved, unsaved, later].map(|at| world.block(at).unwrap() == BRICK)
    };
    world.set_block(saved, BRICK).unwrap();
    world.save().unwrap();
    world.set_block(unsaved, BRICK).unwrap();
    world.discard(home()).unwrap();
    assert_eq!(bricks(&world), [true, false, false]);

    world.set_block(unsaved, BRICK).unwrap();
    assert_eq!(world.restore(&before, home()).unwrap(), 1);
    world.set_block(later, BRICK).unwrap();
    drop(world);
    assert_eq!(bricks(&probe::open(&db, &probe::settings())), [false, false, true]);
}
