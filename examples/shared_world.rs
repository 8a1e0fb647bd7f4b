//! Two servers share one world through a bucket:
//! `cargo run --features bucket --example shared_world`.
//!
//! The bucket here lives in memory. A real one is `Bucket::new("s3://worlds/valley")?`.

use regionstore::{Bucket, Database, ErrorKind, Position, Result, Selection};

fn build(db: &Database, position: Position, what: &str) -> Result<()> {
    let mut tx = db.write()?;
    tx.put(&db.layer("terrain")?, position, what)?;
    tx.commit()
}

/// Publishes, and gives way wherever another server was quicker.
fn publish(name: &str, db: &Database) -> Result<()> {
    loop {
        match db.publish() {
            Ok(report) => {
                println!("{name} has published {} changes", report.changes);
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::Clash => {
                let (terrain, mut tx) = (db.layer("terrain")?, db.write()?);
                for position in error.clashes().iter().filter_map(|address| address.position()) {
                    println!("{name} gives way at {position:?}");
                    tx.revert(&terrain, position)?;
                }
                tx.commit()?;
            }
            Err(error) => return Err(error),
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, bucket, map) = (tempfile::tempdir()?, Bucket::in_memory(), Database::in_memory()?);
    (0..3).try_for_each(|x| build(&map, [x, 0, 0], "a meadow"))?;
    map.backup_to_bucket(&bucket)?;

    let west = Database::open_over_bucket(folder.path().join("west"), &bucket)?;
    let east = Database::open_over_bucket(folder.path().join("east"), &bucket)?;
    build(&west, [0, 0, 0], "a mill")?;
    build(&west, [1, 0, 0], "a bridge")?;
    build(&east, [1, 0, 0], "a ferry")?;
    build(&east, [2, 0, 0], "an inn")?;
    publish("west", &west)?;
    publish("east", &east)?;

    let before = west.snapshot();
    west.follow()?;
    for change in before.diff(&west.snapshot(), &Selection::everything())? {
        println!("west loads {} again", change?.address());
    }
    for entry in west.layer("terrain")?.iter() {
        let entry = entry?;
        println!("{:?}: {}", entry.position(), String::from_utf8_lossy(&entry.read()?));
    }
    Ok(())
}
