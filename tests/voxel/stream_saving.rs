//! The streamer never lets go of a change that is not saved.

use regionstore::stream::{Event, LayerSource, Source, StreamOptions, Streamer};
use regionstore::typed::{Postcard, Schema, TypedError, TypedLayer, TypedSource};
use regionstore::{Bounds, Database, ErrorKind, Position, Saver, Stamp};

use crate::counters::Counters;

const HOME: Position = [0; 3];
const AWAY: Position = [50, 0, 0];

/// A streamer whose one chunk has been changed to 1.
fn changed(source: &Counters) -> (Streamer<Counters>, Saver) {
    let mut streamer = source.streamer(options().threads(1));
    streamer.fill(&[HOME]);
    *streamer.get_mut(HOME).unwrap() = 1;
    (streamer, Saver::new(&source.db))
}

fn options() -> StreamOptions {
    StreamOptions::new(0)
}

fn save<S: Source>(streamer: &mut Streamer<S>) {
    let mut saver = Saver::new(streamer.source().database());
    assert!(streamer.save_into(&mut saver).is_ok());
    saver.flush().unwrap();
}

#[test]
fn changed_chunk_stays_until_reads_see_it() {
    let source = Counters::default();
    let ((mut streamer, mut saver), _in_the_way) = (changed(&source), source.db.write());
    assert!(streamer.fill(&[AWAY]).len() == 1 && streamer.get(HOME) == Some(&1));
    streamer.save_into(&mut saver).unwrap();
    assert!(streamer.fill(&[AWAY]).is_empty());
    saver.submit().unwrap();
    assert_eq!(streamer.fill(&[AWAY]), [Event::Unloaded(HOME)]);
    assert_eq!((streamer.unsaved(), streamer.load_now(HOME)), (1, Ok(&1)));
}

#[test]
fn a_tick_that_a_streamer_has_failed_to_join_is_not_saved_without_it() {
    let source = Counters::default();
    let (mut streamer, mut saver) = changed(&source);
    source.state().refuses_saves = true;
    saver.batch().put_value("player", b"what was taken from it").unwrap();
    streamer.save_into(&mut saver).unwrap_err();
    assert!(saver.submit().unwrap_err().to_string().contains("half way"));
    assert_eq!((source.db.values().count().unwrap(), source.stored(HOME)), (0, 0));

    source.state().refuses_saves = false;
    streamer.save_into(&mut saver).unwrap();
    saver.submit().unwrap();
    assert_eq!((source.db.values().count().unwrap(), source.stored(HOME)), (1, 1));
}

#[test]
fn load_that_began_before_a_change_does_not_undo_it() {
    let source = Counters::default();
    let (mut streamer, _) = changed(&source);
    save(&mut streamer);
    streamer.fill(&[HOME]);
    streamer.reload(HOME);
    streamer.update(&[HOME]);
    source.wait_for_calls(2);
    *streamer.get_mut(HOME).unwrap() = 2;
    streamer.fill(&[HOME]);
    assert_eq!(streamer.get(HOME), Some(&2));
}

#[test]
fn closing_counts_a_streamers_changes_also_after_it_was_dropped() {
    for is_dropped in [false, true] {
        let source = Counters::default();
        let _kept = Some(changed(&source)).filter(|_| !is_dropped);
        let error = source.db.close().unwrap_err();
        assert!(error.kind() == ErrorKind::Unsaved && error.cause().starts_with("1 change"));
    }
    let source = Counters::default();
    changed(&source).0.discard(Bounds::ALL).unwrap();
    save(&mut changed(&source).0);
    source.db.close().unwrap();
}

#[test]
fn a_tool_that_never_updates_keeps_few_chunks() {
    let mut streamer = Counters::default().streamer(options());
    for x in 0..50 {
        streamer.load_now([x, 0, 0]).unwrap();
        *streamer.get_mut([x, 0, 0]).unwrap() = 1;
        save(&mut streamer);
        assert_eq!(streamer.iter().count(), 1);
    }
}

#[test]
fn a_chunk_that_cannot_be_encoded_stays_unsaved_while_the_others_land() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Sign(#[serde(skip_serializing_if = "Option::is_none")] Option<u8>, u8);
    let db = Database::in_memory().unwrap();
    let layer = TypedLayer::new(&db.layer("signs").unwrap(), Schema::postcard(1));
    let mut signs =
        Streamer::batched(TypedSource::new(&db, &layer, |_| Sign(Some(1), 0)), options());
    let mut saver = Saver::new(&db);
    signs.fill(&[HOME, AWAY]);
    signs.get_mut(HOME).unwrap().0 = None;
    let mut tick = |signs: &mut Streamer<_>| {
        signs.save_into(&mut saver).unwrap();
        let has_skipped = saver.flush().is_err_and(|error| saver.skip(&error));
        saver.flush().unwrap();
        signs.fill(&[AWAY]);
        has_skipped
    };
    [HOME, AWAY].iter().for_each(|&at| signs.get_mut(at).unwrap().1 = 7);
    assert_eq!([tick(&mut signs), tick(&mut signs)], [true, false]);
    assert_eq!((signs.get(HOME), signs.unsaved()), (Some(&Sign(None, 7)), 1));
    assert!(layer.get(HOME).unwrap().is_none() && layer.get(AWAY).unwrap().is_some());

    signs.get_mut(HOME).unwrap().0 = Some(2);
    assert!(!tick(&mut signs));
    assert_eq!(*layer.get(HOME).unwrap().unwrap(), Sign(Some(2), 7));
    db.close().unwrap();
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
    let mut streamer = Streamer::batched(source, StreamOptions::new(2));
    streamer.fill(&[HOME]);
    assert_eq!(streamer.get([2, 0, 1]), Some(&vec![2]));
    streamer.get_mut(HOME).unwrap().push(8);
    save(&mut streamer);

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
        Streamer::batched(source, options())
    };
    let mut new =
        streamer(Schema::postcard(1).then(Postcard, |_, old: u8| Ok(u32::from(old) * 100)));
    new.fill(&[HOME]);
    *new.get_mut(HOME).unwrap() += 1;
    save(&mut new);
    assert_eq!(streamer(Schema::postcard(2)).load_now(HOME).unwrap(), &701);
    let events = streamer(Schema::postcard(1)).fill(&[HOME]);
    assert!(matches!(events[..], [Event::LoadFailed(HOME, TypedError::Newer { .. })]));
}

#[test]
fn generated_chunks_are_stored_on_request_and_stored_ones_are_not_written_again() {
    let (db, layer) = stored();
    let source = LayerSource::new(&db, &layer, |_| vec![1]);
    let mut streamer =
        Streamer::batched(source, StreamOptions::new(1).coarse_radius(2).store_generated(true));
    streamer.fill(&[HOME]);
    streamer.load_now(AWAY).unwrap();
    assert_eq!(streamer.unsaved(), 9);
    save(&mut streamer);
    streamer.fill(crate::probe::NOBODY);
    assert_eq!((layer.count().unwrap(), streamer.iter().count()), (10, 0));
    assert_eq!(layer.meta(HOME).unwrap().unwrap().stamp().time(), 5);
}

#[test]
fn failed_generator_is_a_failed_load_that_stores_nothing() {
    let (db, layer) = stored();
    let options = options().store_generated(true);
    let source = LayerSource::try_new(&db, &layer, |_| Err("no map".into()));
    let events = Streamer::batched(source, options.clone()).fill(&[AWAY]);
    let [Event::LoadFailed(AWAY, error)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(error.kind(), ErrorKind::Callback);
    assert!(error.to_string().contains("50,0,0") && error.to_string().ends_with("no map"));

    let typed = TypedLayer::new(&layer, Schema::<u8>::postcard(1));
    let source = TypedSource::try_new(&db, &typed, |_| Err("no map".into()));
    let mut streamer = Streamer::batched(source, options);
    assert!(matches!(streamer.load_now(AWAY), Err(TypedError::Generate { .. })));
    assert_eq!(streamer.load_now(HOME).unwrap(), &7);
    save(&mut streamer);
    assert_eq!(layer.count().unwrap(), 1);
}
