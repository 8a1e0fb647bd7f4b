//! The streamer never lets go of a change that is not saved.

use std::time::Duration;

use regionstore::stream::{Event, LayerSource, StreamOptions, Streamer};
use regionstore::typed::{Postcard, Schema, TypedError, TypedLayer, TypedSource};
use regionstore::{Database, ErrorKind, Position, Stamp};

use crate::counters::Counters;

const HOME: Position = [0; 3];
const AWAY: Position = [50, 0, 0];

/// A streamer whose one chunk has been changed to 1.
fn changed(source: &Counters, options: StreamOptions) -> Streamer<Counters> {
    let mut streamer = Streamer::new(source.clone(), options.threads(1));
    streamer.fill(&[HOME]);
    *streamer.get_mut(HOME).unwrap() = 1;
    streamer
}

fn options() -> StreamOptions {
    StreamOptions::new(0).autosave(None)
}

#[test]
fn changed_chunk_stays_until_its_save_has_ended() {
    let source = Counters::default();
    let mut streamer = changed(&source, options());
    let gate = source.gate.lock();
    assert!((0..10).all(|_| streamer.update(&[AWAY]).is_empty()));
    assert_eq!(streamer.unsaved(), 1);
    drop(gate);
    assert!(streamer.fill(&[AWAY]).iter().any(|event| matches!(event, Event::Unloaded(HOME))));
    assert_eq!((source.state().stored[&HOME], streamer.unsaved()), (1, 0));
}

#[test]
fn failed_save_keeps_the_chunk_and_is_tried_again() {
    let source = Counters::default();
    let mut streamer = changed(&source, options().retry_after(Duration::ZERO));
    source.state().disk_full = true;
    assert!(matches!(streamer.fill(&[])[..], [Event::SaveFailed("disk full")]));
    assert_eq!(streamer.save(), Err("disk full"));
    assert_eq!(streamer.get(HOME), Some(&1));

    source.state().disk_full = false;
    assert!(matches!(streamer.fill(&[])[..], [Event::Unloaded(HOME)]));
    assert_eq!(source.state().stored[&HOME], 1);
}

#[test]
fn failed_save_is_not_repeated_every_frame() {
    let source = Counters::default();
    let mut streamer = changed(&source, options().retry_after(Duration::MAX));
    source.state().disk_full = true;
    assert_eq!((0..10).map(|_| streamer.fill(&[]).len()).sum::<usize>(), 1);
}

#[test]
fn change_made_during_a_save_is_saved_too() {
    let source = Counters::default();
    let mut streamer = changed(&source, options());
    let gate = source.gate.lock();
    streamer.start_save();
    source.wait_for_calls(2);
    *streamer.get_mut(HOME).unwrap() = 2;
    drop(gate);
    // Out of range, it could be saved again in this same call.
    streamer.fill(&[HOME]);
    assert_eq!((source.state().stored[&HOME], streamer.get(HOME)), (1, Some(&2)));
    streamer.fill(&[AWAY]);
    assert_eq!((source.state().stored[&HOME], streamer.get(HOME)), (2, None));
}

#[test]
fn load_that_began_before_a_change_does_not_undo_it() {
    let source = Counters::default();
    let mut streamer = changed(&source, options());
    streamer.save().unwrap();
    let gate = source.gate.lock();
    streamer.reload(HOME);
    streamer.update(&[HOME]);
    source.wait_for_calls(3);
    *streamer.get_mut(HOME).unwrap() = 2;
    drop(gate);
    streamer.fill(&[HOME]);
    assert_eq!(streamer.get(HOME), Some(&2));
}

#[test]
fn autosave_stores_chunks_that_stay_in_range() {
    let source = Counters::default();
    let mut streamer = changed(&source, options().autosave(Some(Duration::ZERO)));
    assert!(streamer.fill(&[HOME]).is_empty());
    assert_eq!(source.state().stored[&HOME], 1);
}

#[test]
fn dropping_saves() {
    let source = Counters::default();
    drop(changed(&source, options()));
    assert_eq!(source.state().stored[&HOME], 1);
}

/// A layer with the byte 7 at `HOME`, in version 1 with flags 9.
fn stored() -> (Database, regionstore::Layer) {
    let db = Database::in_memory().unwrap();
    let layer = db.layer("terrain").unwrap();
    let mut tx = db.write().unwrap();
    tx.put_stamped(&layer, HOME, [7], Stamp::new().with_version(1).with_flags(9).with_time(5))
        .unwrap();
    tx.commit().unwrap();
    (db, layer)
}

#[test]
fn layer_source_stores_only_changes_and_keeps_version_and_flags() {
    let (db, layer) = stored();
    let source = LayerSource::new(&db, &layer, |[x, ..]| vec![x as u8]);
    let mut streamer = Streamer::new(source, StreamOptions::new(2));
    streamer.fill(&[HOME]);
    assert_eq!(streamer.get([2, 0, 1]), Some(&vec![2]));
    streamer.get_mut(HOME).unwrap().push(8);
    streamer.fill(&[AWAY]);

    let chunk = layer.get(HOME).unwrap().unwrap();
    assert_eq!((&chunk[..], chunk.stamp().version(), chunk.stamp().flags()), (&[7, 8][..], 1, 9));
    assert!(chunk.stamp().time() > 5);
    assert_eq!(layer.count().unwrap(), 1);
}

#[test]
fn typed_source_migrates_old_chunks_and_does_not_generate_over_newer_ones() {
    let (db, layer) = stored();
    let streamer = |schema| {
        let source = TypedSource::new(&db, &TypedLayer::new(&layer, schema), |_| 0u32);
        Streamer::new(source, options())
    };
    let mut new =
        streamer(Schema::postcard(1).then(Postcard, |_, old: u8| Ok(u32::from(old) * 100)));
    new.fill(&[HOME]);
    *new.get_mut(HOME).unwrap() += 1;
    drop(new);
    assert_eq!(streamer(Schema::postcard(2)).load_now(HOME).unwrap(), &701);
    let events = streamer(Schema::postcard(1)).fill(&[HOME]);
    assert!(matches!(events[..], [Event::LoadFailed(HOME, TypedError::Newer { .. })]));
}

#[test]
fn generated_chunks_are_stored_on_request_and_stored_ones_are_not_written_again() {
    let (db, layer) = stored();
    let source = LayerSource::new(&db, &layer, |_| vec![1]);
    let mut streamer = Streamer::new(
        source,
        StreamOptions::new(1).coarse_radius(2).store_generated(true).autosave(None),
    );
    streamer.fill(&[HOME]);
    streamer.load_now(AWAY).unwrap();
    assert_eq!(streamer.unsaved(), 9);
    streamer.fill(&[]);
    assert_eq!((layer.count().unwrap(), streamer.iter().count()), (10, 0));
    assert_eq!(layer.meta(HOME).unwrap().unwrap().stamp().time(), 5);
}

#[test]
fn failed_generator_is_a_failed_load_that_stores_nothing() {
    let (db, layer) = stored();
    let options = options().store_generated(true);
    let source = LayerSource::try_new(&db, &layer, |_| Err("no map".into()));
    let events = Streamer::new(source, options.clone()).fill(&[AWAY]);
    let [Event::LoadFailed(AWAY, error)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(error.kind(), ErrorKind::Callback);
    assert!(error.to_string().contains("50,0,0") && error.to_string().ends_with("no map"));

    let typed = TypedLayer::new(&layer, Schema::<u8>::postcard(1));
    let source = TypedSource::try_new(&db, &typed, |_| Err("no map".into()));
    let mut streamer = Streamer::new(source, options);
    assert!(matches!(streamer.load_now(AWAY), Err(TypedError::Generate { .. })));
    assert_eq!(streamer.load_now(HOME).unwrap(), &7);
    drop(streamer);
    assert_eq!(layer.count().unwrap(), 1);
}
