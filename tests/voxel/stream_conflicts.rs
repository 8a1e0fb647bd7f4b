//! A streamer never saves over a write that it has not seen.

use regionstore::stream::{Detail, Event, LayerSource, StreamOptions, Streamer};
use regionstore::{Address, Bounds, Bucket, Database, ErrorKind, Position, Saver, Selection};

const HOME: Position = [0; 3];

struct Game {
    db: Database,
    terrain: Streamer<LayerSource>,
    saver: Saver,
}

impl Game {
    fn on(db: &Database) -> Self {
        let source = LayerSource::new(db, &db.layer("terrain").unwrap(), |_| b"grass".to_vec());
        let mut terrain = Streamer::batched(source, StreamOptions::new(1).threads(1));
        terrain.fill(&[HOME]);
        Self { db: db.clone(), terrain, saver: Saver::new(db) }
    }

    fn new() -> Self {
        Self::on(&Database::in_memory().unwrap())
    }

    fn build(&mut self, what: &str) {
        self.terrain.get_mut(HOME).unwrap().extend(what.bytes());
    }

    fn save(&mut self) -> regionstore::Result<()> {
        self.terrain.save_into(&mut self.saver).and_then(|()| self.saver.flush())
    }

    fn put(&self, at: Position, what: &str) -> regionstore::Result<()> {
        let mut tx = self.db.write()?;
        tx.put(&self.db.layer("terrain")?, at, what)?;
        tx.commit()
    }

    fn stored(&self) -> String {
        let chunk = self.db.layer("terrain").unwrap().get(HOME).unwrap().unwrap();
        String::from_utf8(chunk.to_vec()).unwrap()
    }
}

const WRITES: [fn(&mut Game); 4] = [
    |game| game.put(HOME, "tower").unwrap(),
    |game| {
        game.saver.batch().put(&game.db.layer("terrain").unwrap(), HOME, "tower").unwrap();
        game.saver.submit().unwrap();
    },
    |game| {
        let other = Game::new();
        other.put(HOME, "tower").unwrap();
        game.db.restore(&other.db.snapshot(), &Selection::all_layers()).unwrap();
    },
    |game| {
        let mut other = Game::on(&game.db);
        *other.terrain.get_mut(HOME).unwrap() = b"tower".to_vec();
        other.save().unwrap();
    },
];

#[test]
fn an_unchanged_chunk_is_loaded_again_after_any_write() {
    for write in WRITES {
        let mut game = Game::new();
        write(&mut game);
        assert!(!game.terrain.is_settled());
        assert!(matches!(game.terrain.fill(&[HOME])[..], [Event::Reloaded(HOME, Detail::Full)]));
        assert_eq!(game.terrain.get(HOME).unwrap(), b"tower");
    }
}

#[test]
fn a_change_right_after_a_write_builds_on_it() {
    for write in WRITES {
        let mut game = Game::new();
        write(&mut game);
        game.build(" flag");
        game.save().unwrap();
        assert_eq!(game.stored(), "tower flag");
    }
}

#[test]
fn a_changed_chunk_is_a_conflict_that_holds_the_tick_back_until_a_side_is_chosen() {
    for (write, keeps_own) in WRITES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut game = Game::new();
        game.build(" hole");
        write(&mut game);
        game.saver.batch().put_value("players/ada", "a stone").unwrap();
        let error = game.save().unwrap_err();
        let address = Address::Chunk { layer: "terrain".into(), position: HOME };
        assert_eq!((error.kind(), error.address()), (ErrorKind::Conflict, Some(&address)));
        assert_eq!(game.saver.flush().unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!((game.stored(), game.db.values().count().unwrap()), ("tower".into(), 0));
        assert!(matches!(game.terrain.fill(&[HOME])[..], [Event::SaveFailed(_)]));
        assert!(game.terrain.conflicts().eq([HOME]));

        match keeps_own {
            true => game.terrain.keep_own(Bounds::ALL),
            false => game.terrain.discard(Bounds::around(HOME, 0)).unwrap(),
        }
        game.save().unwrap();
        assert_eq!(game.stored(), if keeps_own { "grass hole" } else { "tower" });
        assert_eq!(game.db.values().count().unwrap(), 1);
    }
}

#[test]
fn its_own_saves_and_writes_elsewhere_are_no_news() {
    let mut game = Game::new();
    for _ in 0..3 {
        game.build("!");
        game.put([90, 0, 0], "far away").unwrap();
        game.terrain.save_into(&mut game.saver).and_then(|()| game.saver.submit()).unwrap();
        assert!(game.terrain.fill(&[HOME]).is_empty());
    }
    assert_eq!(game.stored(), "grass!!!");
}

#[test]
fn a_put_in_the_same_batch_is_not_saved_over() {
    let mut game = Game::new();
    game.saver.batch().put(&game.db.layer("terrain").unwrap(), HOME, "tower").unwrap();
    game.build(" hole");
    assert_eq!(game.save().unwrap_err().kind(), ErrorKind::Conflict);
    game.terrain.keep_own(Bounds::ALL);
    game.save().unwrap();
    assert_eq!(game.stored(), "grass hole");
}

#[test]
fn a_write_that_a_batch_on_its_way_would_undo_is_refused() {
    let (mut game, conflict) = (Game::new(), ErrorKind::Conflict);
    let (db, mut other) = (game.db.clone(), Saver::new(&game.db));
    let layer = db.layer("terrain").unwrap();
    game.build(" hole");
    game.terrain.save_into(&mut game.saver).unwrap();
    assert_eq!(game.put(HOME, "tower").unwrap_err().kind(), conflict);
    other.batch().put(&layer, HOME, "tower").unwrap();
    assert_eq!(other.submit().unwrap_err().kind(), conflict);

    let mut tx = db.write().unwrap();
    game.saver.submit().unwrap();
    tx.put(&layer, HOME, "wall").unwrap();
    assert_eq!(tx.commit().unwrap_err().kind(), conflict);
    other.flush().unwrap();
    assert_eq!(game.stored(), "tower");
}

#[test]
fn no_increment_is_lost_between_a_streamer_and_another_threads_transactions() {
    let mut game = Game::new();
    let (db, mut by_streamer) = (game.db.clone(), 0);
    let by_transactions = std::thread::scope(|scope| {
        let rival = scope.spawn(|| {
            let layer = db.layer("terrain").unwrap();
            let add = |_: &u32| {
                let mut tx = db.write().unwrap();
                let old = tx.get(&layer, HOME).unwrap().map_or(b"grass".to_vec(), |it| it.to_vec());
                tx.put(&layer, HOME, [&old[..], b"t"].concat()).and_then(|()| tx.commit()).is_ok()
            };
            (0..300).filter(add).count()
        });
        for _ in 0..300 {
            game.build("s");
            match game.terrain.save_into(&mut game.saver) {
                Ok(()) => by_streamer += game.saver.submit().map(|()| 1).unwrap(),
                Err(_) => game.terrain.discard(Bounds::ALL).unwrap(),
            }
            game.terrain.update(&[HOME]);
        }
        rival.join().unwrap()
    });
    let count = |letter| game.stored()[5..].matches(letter).count();
    assert_eq!([count('s'), count('t')], [by_streamer, by_transactions]);
}

#[test]
fn following_a_bucket_brings_in_what_another_server_has_published() {
    let (folder, bucket, map) = (tempfile::tempdir().unwrap(), Bucket::in_memory(), Game::new());
    map.put(HOME, "map").and_then(|()| map.db.backup(&bucket)).unwrap();
    let [mut ours, mut theirs] = ["a", "b"]
        .map(|name| Game::on(&Database::open_over(folder.path().join(name), &bucket).unwrap()));
    let publish = |game: &mut Game, what| {
        game.build(what);
        game.save().and_then(|()| game.db.publish())
    };
    publish(&mut theirs, " 1").unwrap();
    ours.db.follow().unwrap();
    publish(&mut ours, " 2").unwrap();
    assert_eq!(ours.stored(), "map 1 2");

    // One's own publish is no news, even with a change since.
    ours.build(" 3");
    ours.save().unwrap();
    ours.build(" 4");
    ours.db.publish().unwrap();
    ours.save().and_then(|()| ours.db.publish()).unwrap();

    theirs.build(" 5");
    theirs.db.follow().unwrap();
    assert_eq!(theirs.save().unwrap_err().kind(), ErrorKind::Conflict);
    theirs.terrain.discard(Bounds::ALL).unwrap();

    // A batch that was made before following clashes, though it is submitted after.
    ours.build(" 6");
    ours.terrain.save_into(&mut ours.saver).unwrap();
    publish(&mut theirs, " 7").unwrap();
    ours.db.follow().and_then(|_| ours.saver.flush()).unwrap();
    assert_eq!(ours.db.publish().unwrap_err().kind(), ErrorKind::Clash);
    assert_eq!(theirs.stored(), "map 1 2 3 4 7");
}

#[test]
fn a_chunk_in_a_batch_is_not_replaced_there_nor_after_its_streamer_has_gone() {
    let (mut game, conflict) = (Game::new(), ErrorKind::Conflict);
    let (layer, mut workers) = (game.db.layer("terrain").unwrap(), regionstore::Batch::new());
    game.build(" hole");
    game.terrain.save_into(&mut game.saver).unwrap();
    workers.put(&layer, HOME, "tower").unwrap();
    assert_eq!(game.saver.batch().put(&layer, HOME, "tower").unwrap_err().kind(), conflict);
    assert_eq!(game.saver.batch().append(&mut workers).unwrap_err().kind(), conflict);
    game.terrain = Game::on(&game.db).terrain;
    assert_eq!(game.put(HOME, "tower").unwrap_err().kind(), conflict);
    game.saver.submit().unwrap();
    game.build(" flag");
    game.save().unwrap();
    assert_eq!(game.stored(), "grass hole flag");

    game.saver.batch().append(&mut workers).unwrap();
    game.save().unwrap();
    assert!(workers.is_empty() && game.stored() == "tower");
}

#[test]
fn dropping_a_streamer_in_conflict_does_not_let_half_of_its_tick_land() {
    let mut game = Game::new();
    game.build(" hole");
    game.put(HOME, "tower").unwrap();
    game.saver.batch().put_value("players/ada", "a stone").unwrap();
    game.save().unwrap_err();
    drop(game.terrain);
    assert_eq!(game.saver.flush().unwrap_err().kind(), ErrorKind::Conflict);
    game.saver.batch().clear();
    game.saver.flush().unwrap();
}

#[test]
fn a_chunk_that_was_only_generated_yields_and_is_no_loss() {
    let mut game = Game::new();
    let source = game.terrain.source().clone();
    game.terrain = Streamer::batched(source, StreamOptions::new(1).store_generated(true));
    game.terrain.fill(&[HOME]);
    game.put(HOME, "tower").and_then(|()| game.save()).unwrap();
    game.terrain.fill(&[HOME, [50, 0, 0]]);
    assert_eq!(game.terrain.get(HOME).unwrap(), b"tower");
    game.db.close().unwrap();
}

#[test]
fn a_streamed_layer_is_not_dropped_and_a_snapshots_is_not_saved() {
    let mut game = Game::new();
    game.put(HOME, "tower").unwrap();
    assert_eq!(game.db.drop_layer("terrain").unwrap_err().kind(), ErrorKind::Conflict);
    let past = game.db.snapshot().layer("terrain").unwrap();
    game.terrain =
        Streamer::batched(LayerSource::new(&game.db, &past, |_| vec![]), StreamOptions::new(0));
    game.terrain.fill(&[HOME]);
    game.build(" flag");
    assert_eq!(game.save().unwrap_err().kind(), ErrorKind::InvalidUse);
}

#[test]
fn a_readers_streamer_follows_a_refresh() {
    let folder = tempfile::tempdir().unwrap();
    let writer = Game::on(&Database::open(folder.path()).unwrap());
    writer.put(HOME, "hut").unwrap();
    let mut reader = Game::on(&Database::open_read_only(folder.path()).unwrap());
    writer.put(HOME, "tower").and_then(|()| reader.db.refresh()).unwrap();
    assert!(matches!(reader.terrain.fill(&[HOME])[..], [Event::Reloaded(HOME, _)]));
}

#[test]
fn a_checkpoint_does_not_pass_for_whole_once_later_changes_are_published() {
    let (folder, bucket, map) = (tempfile::tempdir().unwrap(), Bucket::in_memory(), Game::new());
    map.put(HOME, "castle").and_then(|()| map.db.backup(&bucket)).unwrap();
    let open = || Game::on(&Database::open_over(folder.path(), &bucket).unwrap());
    let game = open();
    game.db.checkpoint("before").and_then(|_| game.put(HOME, "crater")).unwrap();
    game.db.publish().and_then(|_| game.db.checkpoint("after")).unwrap();
    game.db.seal().and_then(|()| game.db.close()).unwrap();
    let db = open().db;
    assert_eq!(db.open_checkpoint("before").unwrap_err().kind(), ErrorKind::Expired);
    db.open_checkpoint("after").unwrap();
}
