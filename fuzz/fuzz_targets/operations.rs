//! Sequences of operations against a `BTreeMap`.

#![no_main]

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
    Transaction { changes: Vec<(Place, Option<Content>)>, commit: Option<bool> },
    ListBox(Position, Position),
    ListPrefix(String),
    Seal,
    Reopen,
    Remember,
    Restore,
}

/// A byte, how often it repeats, a version and a time.
type Content = (u8, u8, u16, u64);
type Model = BTreeMap<Address, (Vec<u8>, Stamp)>;

fn chunk(position: Position) -> Address {
    Address::Chunk { layer: "layer".into(), position }
}

fn list(db: &Database, bounds: Bounds, prefix: &str) -> Result<Model> {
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

fn check(db: &Database, model: &Model, bounds: Bounds, prefix: &str) -> Result<()> {
    let mut expected = model.clone();
    expected.retain(|address, _| match address {
        Address::Value(name) => name.starts_with(prefix),
        chunk => chunk.position().is_some_and(|position| bounds.contains(position)),
    });
    assert_eq!(list(db, bounds, prefix)?, expected);
    assert_eq!(db.layer("layer")?.count()? + db.values().count()?, model.len() as u64);
    Ok(())
}

fn run(single_file: bool, operations: Vec<Operation>) -> Result<()> {
    let (disk, options) = (Disk::empty(), options().single_file(single_file));
    let (mut db, mut model, mut remembered) =
        (disk.open(&options, WORLD)?, Model::new(), None::<(Snapshot, Model)>);
    for operation in operations.into_iter().take(32) {
        match operation {
            Operation::Transaction { changes, commit } => {
                let (layer, mut tx, mut own) = (db.layer("layer")?, db.write()?, model.clone());
                for (place, content) in changes {
                    let content = content.map(|(byte, len, version, time)| {
                        (
                            vec![byte; len.into()],
                            Stamp::new()
                                .with_version(version)
                                .with_flags(byte.into())
                                .with_time(time),
                        )
                    });
                    let address = match place {
                        Place::Near(position) => chunk(position.map(i32::from)),
                        Place::Anywhere(position) => chunk(position),
                        Place::Name(name)
                            if name.is_empty() || name.len() > 255 || name.contains('\0') =>
                        {
                            continue;
                        }
                        Place::Name(name) => Address::Value(name),
                    };
                    match (&address, address.position().unwrap_or_default(), &content) {
                        (Address::Value(name), _, Some((bytes, stamp))) => {
                            tx.put_value_stamped(name, bytes, *stamp)?
                        }
                        (Address::Value(name), _, None) => tx.remove_value(name)?,
                        (_, position, Some((bytes, stamp))) => {
                            tx.put_stamped(&layer, position, bytes, *stamp)?
                        }
                        (_, position, None) => tx.remove(&layer, position)?,
                    }
                    own.remove(&address);
                    own.extend(content.map(|content| (address, content)));
                }
                let Some(durable) = commit else { continue };
                if durable { tx.commit() } else { tx.commit_buffered() }?;
                model = own;
            }
            Operation::ListBox(a, b) => check(&db, &model, Bounds::new(a, b), "")?,
            Operation::ListPrefix(prefix) => {
                check(&db, &model, Bounds::around([0; 3], 70), &prefix)?
            }
            Operation::Seal => db.seal()?,
            Operation::Reopen => db = db.close().and_then(|()| disk.open(&options, WORLD))?,
            Operation::Remember => remembered = Some((db.snapshot(), model.clone())),
            Operation::Restore => {
                if let Some((snapshot, then)) = &remembered {
                    db.restore(snapshot, &Selection::everything())?;
                    model = then.clone();
                }
            }
        }
    }
    assert_eq!(db.verify()?.damage(), []);
    check(&db, &model, Bounds::ALL, "")
}

libfuzzer_sys::fuzz_target!(
    |input: (bool, Vec<Operation>)| run(input.0, input.1).expect("no operation fails")
);
