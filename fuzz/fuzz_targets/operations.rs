//! Sequences of operations against a `BTreeMap`.

#![no_main]

use regionstore::fuzzing::{is_far_behind, step_background};
use regionstore::{Batch, Prune};
use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use regionstore::fuzzing::Disk;
use regionstore::{Address, Bounds, Database, Position, Result, Selection, Snapshot, Stamp};
use regionstore_fuzz::{WORLD, options};

#[derive(Arbitrary, Debug)]
enum Place {
    Near([i8; 3]),
    Anywhere(Position),
    Name(String),
}

#[derive(Arbitrary, Debug)]
enum Operation {
    Transaction {
        changes: Vec<(Place, Option<Content>)>,
        commit: Option<bool>,
    },
    Batch(Vec<(Place, Option<Content>)>),
    ListBox(Position, Position),
    ListPrefix(String),
    Seal,
    Reopen,
    Remember,
    Restore,
    /// Makes the checkpoint, or drops it if it is there.
    Checkpoint(u8),
    Backup,
    Prune([i8; 3], [i8; 3]),
    Background(u8),
}

/// A byte, how often it repeats, a version and a time.
type Content = (u8, u8, u16, u64);
type Model = BTreeMap<Address, (Vec<u8>, Stamp)>;

fn chunk(position: Position) -> Address {
    Address::Chunk { layer: "layer".into(), position }
}

fn list(db: &Snapshot, bounds: Bounds, prefix: &str) -> Result<Model> {
    let mut found = Model::new();
    for entry in db.layer("layer")?.iter_box(bounds) {
        let position = entry?.position();
        found.extend(
            db.layer("layer")?
                .get(position)?
                .map(|bytes| (chunk(position), (bytes.to_vec(), bytes.stamp()))),
        );
    }
    for entry in db.values().list(prefix) {
        let name = entry?.name();
        found.extend(
            db.values()
                .get(&name)?
                .map(|bytes| (Address::Value(name), (bytes.to_vec(), bytes.stamp()))),
        );
    }
    Ok(found)
}

fn check(db: &Snapshot, model: &Model, bounds: Bounds, prefix: &str) -> Result<()> {
    let mut expected = model.clone();
    expected.retain(|address, _| match address {
        Address::Value(name) => name.starts_with(prefix),
        chunk => chunk.position().is_some_and(|position| bounds.contains(position)),
    });
    assert_eq!(list(db, bounds, prefix)?, expected);
    assert_eq!(db.layer("layer")?.count()? + db.values().count()?, model.len() as u64);
    Ok(())
}

type Change = (Address, Option<(Vec<u8>, Stamp)>);

fn change((place, content): (Place, Option<Content>)) -> Option<Change> {
    let address = match place {
        Place::Near(position) => chunk(position.map(i32::from)),
        Place::Anywhere(position) => chunk(position),
        Place::Name(name) if name.is_empty() || name.len() > 255 || name.contains('\0') => {
            return None;
        }
        Place::Name(name) => Address::Value(name),
    };
    let content = content.map(|(byte, len, version, time)| {
        let stamp = Stamp::new().with_version(version).with_flags(byte.into()).with_time(time);
        (vec![byte; len.into()], stamp)
    });
    Some((address, content))
}

/// Gives `$changes` to a transaction or a batch, and to `$model`.
macro_rules! apply {
    ($changes:expr, $to:expr, $layer:expr, $model:expr) => {
        for (address, content) in $changes.into_iter().filter_map(change) {
            match (&address, address.position().unwrap_or_default(), &content) {
                (Address::Value(name), _, Some((bytes, stamp))) => {
                    $to.put_value_stamped(name, bytes, *stamp)?
                }
                (Address::Value(name), _, None) => $to.remove_value(name)?,
                (_, at, Some((bytes, stamp))) => $to.put_stamped($layer, at, bytes, *stamp)?,
                (_, at, None) => $to.remove($layer, at)?,
            }
            $model.remove(&address);
            $model.extend(content.map(|content| (address, content)));
        }
    };
}

fn check_all(db: &Database, model: &Model, checkpoints: &BTreeMap<String, Model>) -> Result<()> {
    assert_eq!(
        (&db.verify()?.damage[..], db.list_checkpoints().count()),
        (&[][..], checkpoints.len())
    );
    for (name, then) in checkpoints {
        check(&db.open_checkpoint(name)?, then, Bounds::ALL, "")?;
    }
    check(&db.snapshot(), model, Bounds::ALL, "")
}

fn run(single_file: bool, operations: Vec<Operation>) -> Result<()> {
    let options = options().single_file(single_file).auto_seal(true).seal_after(1000);
    let (disk, mut model, mut checkpoints) = (Disk::empty(), Model::new(), BTreeMap::new());
    let (mut db, mut remembered) = (disk.open_stepped(&options, WORLD)?, None::<(Snapshot, Model)>);
    db.layer("layer").and_then(|_| db.write()?.commit())?;
    for operation in operations.into_iter().take(32) {
        while is_far_behind(&db) && step_background(&db)? {}
        let layer = db.layer("layer")?;
        match operation {
            Operation::Transaction { changes, commit } => {
                let (mut tx, mut own) = (db.write()?, model.clone());
                apply!(changes, tx, &layer, own);
                let Some(durable) = commit else { continue };
                if durable { tx.commit() } else { tx.commit_buffered() }?;
                model = own;
            }
            Operation::Batch(changes) => {
                let mut batch = Batch::new();
                apply!(changes, batch, &layer, model);
                let mut saver = regionstore::Saver::new(&db);
                saver.put_back(&batch).and_then(|()| saver.submit())?;
                assert_eq!(layer.count()? + db.values().count()?, model.len() as u64);
            }
            Operation::ListBox(a, b) => check(&committed(&db)?, &model, Bounds::new(a, b), "")?,
            Operation::ListPrefix(prefix) => {
                check(&committed(&db)?, &model, Bounds::around([0; 3], 70), &prefix)?
            }
            Operation::Seal => db.seal()?,
            Operation::Reopen => {
                db = db.close().and_then(|()| disk.open_stepped(&options, WORLD))?
            }
            Operation::Remember => remembered = Some((committed(&db)?, model.clone())),
            Operation::Restore => {
                if let Some((snapshot, then)) = &remembered {
                    db.restore(snapshot, &Selection::everything())?;
                    model = then.clone();
                }
            }
            Operation::Checkpoint(_) if single_file => {}
            Operation::Checkpoint(number) => {
                let name = (number % 4).to_string();
                if checkpoints.remove(&name).is_some() {
                    assert_eq!(db.drop_checkpoints([&name])?, 1);
                } else {
                    checkpoints.insert(name.clone(), db.checkpoint(&name).map(|_| model.clone())?);
                }
            }
            Operation::Backup => {
                db.backup("/backup")?;
                check_all(
                    &disk.open(&options.clone().read_only(true), "/backup")?,
                    &model,
                    &checkpoints,
                )?;
            }
            Operation::Prune(a, b) => {
                let (bounds, before) =
                    (Bounds::new(a.map(i32::from), b.map(i32::from)), model.len());
                model
                    .retain(|address, _| !address.position().is_some_and(|at| bounds.contains(at)));
                assert_eq!(
                    db.prune(&layer, &Prune::new().within(bounds))?,
                    (before - model.len()) as u64
                );
            }
            Operation::Background(steps) => {
                (0..steps % 12).try_for_each(|_| step_background(&db).map(drop))?
            }
        }
    }
    db.flush().and_then(|()| check_all(&db, &model, &checkpoints))
}

fn committed(db: &Database) -> Result<Snapshot> {
    db.flush().map(|()| db.snapshot())
}

libfuzzer_sys::fuzz_target!(
    |input: (bool, Vec<Operation>)| run(input.0, input.1).expect("no operation fails")
);
