//! `value`.

use std::path::PathBuf;

use regionstore::Address;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::log::list_versions;
use crate::console::{Console, read_payload};
use crate::failure::{Failure, Result, Status};
use crate::open::Opener;
use crate::when::When;

/// List, get, put and remove named values
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  regionstore value list world.db players/
  regionstore value put world.db level.dat < level.dat")]
pub enum Value {
    /// List values: name, length, xxh3-64 of the payload, time in Unix ms
    #[command(alias = "ls")]
    List {
        /// The database
        db: PathBuf,
        /// Only names that start so
        prefix: Option<String>,
        #[command(flatten)]
        when: When,
    },
    /// Write a value to standard output
    Get {
        /// The database
        db: PathBuf,
        /// The value's name
        name: String,
        #[command(flatten)]
        when: When,
    },
    /// List a value's kept versions, newest first, as `log` does a chunk's
    Log {
        /// The database
        db: PathBuf,
        /// The value's name
        name: String,
    },
    /// Store standard input as a value, creating the database if need be
    Put {
        /// The database
        db: PathBuf,
        /// The value's name
        name: String,
    },
    /// Remove a value
    Rm {
        /// The database
        db: PathBuf,
        /// The value's name
        name: String,
    },
}

impl Value {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        match self {
            Self::List { db, prefix, when } => {
                let entries =
                    when.open(&open.read(&db)?)?.values().list(&prefix.unwrap_or_default());
                console.begin_list();
                for entry in entries {
                    let read = entry.and_then(|entry| Ok((entry.name(), entry.read()?)));
                    let Some((name, value)) = console.past_damage(read)? else { continue };
                    let (length, time) = (value.len(), value.stamp().time());
                    let hash = format!("{:016x}", xxh3_64(&value));
                    console.row(
                        &[&name, &length, &hash, &time],
                        || json!({ "name": name, "length": length, "xxh3": hash, "time": time }),
                    );
                }
            }
            Self::Get { db, name, when } => {
                console.payload(
                    &when
                        .open(&open.read(&db)?)?
                        .values()
                        .get(&name)?
                        .ok_or_else(|| absent(&name))?,
                );
            }
            Self::Log { db, name } => {
                list_versions(&open.read(&db)?, &Address::Value(name), console)?
            }
            Self::Put { db, name } => {
                let payload = read_payload()?;
                open.create(&db, |db| {
                    let mut tx = db.write()?;
                    tx.put_value(&name, payload)?;
                    Ok(tx.commit()?)
                })?;
            }
            Self::Rm { db, name } => {
                let db = open.write(&db)?;
                if !db.values().contains(&name)? {
                    return Err(absent(&name));
                }
                let mut tx = db.write()?;
                tx.remove_value(&name)?;
                tx.commit()?;
                open.close(db)?;
            }
        }
        Ok(())
    }
}

fn absent(name: &str) -> Failure {
    Status::Absent.because(format!("there is no value \"{name}\""))
}
