//! `overlay`.

use std::path::PathBuf;

use regionstore::Address;
use serde_json::json;

use super::history::Part;
use super::upkeep::address_json;
use crate::console::Console;
use crate::failure::{Result, Status};
use crate::open::Opener;
use crate::text::count;
use crate::url::refuse_url;

/// Work with a save that holds only how it differs from a base
#[derive(clap::Subcommand)]
#[command(after_help = "\
Every other command takes an overlay too, with --base.

Examples:
  regionstore overlay name map.rgn valley
  regionstore overlay make save.db --base map.rgn
  regionstore overlay clashes save.db --base map-2.rgn --accept-patched-base
  regionstore overlay flatten save.db whole.db --base map.rgn")]
pub enum Overlay {
    /// Name a map, so that saves over it follow its patches and refuse other maps; or show its name
    Name {
        /// The map
        db: PathBuf,
        /// What this map and all its later versions are called
        name: Option<String>,
    },
    /// Make an empty overlay; with --accept-patched-base, move one to another base
    #[command(alias = "create")]
    Make {
        /// The overlay
        db: PathBuf,
    },
    /// List what both the overlay and its base have changed
    Clashes {
        /// The overlay
        db: PathBuf,
    },
    /// Settle clashes in the overlay's favour
    Keep {
        /// The overlay
        db: PathBuf,
        #[command(flatten)]
        part: Part,
    },
    /// Take the overlay's changes back, so that the base shows; needs --yes
    Revert {
        /// The overlay
        db: PathBuf,
        #[command(flatten)]
        part: Part,
        /// Lose those changes
        #[arg(long, required = true)]
        yes: bool,
    },
    /// Write the overlay and its base as one new database
    Flatten {
        /// The overlay
        db: PathBuf,
        /// The new database
        out: PathBuf,
    },
}

impl Overlay {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let mut report = |did: &str, number: u64, noun: &str| {
            console.report([format!("{did} {}", count(number, noun))], json!({ "count": number }));
        };
        match self {
            Self::Name { db, name: Some(name) } => {
                let db = open.write(&db)?;
                db.name_map(&name)?;
                open.close(db)
            }
            Self::Name { db, name: None } => {
                let map = open.read(&db)?.snapshot();
                let name =
                    map.map_name().ok_or_else(|| Status::Absent.because("it has no name"))?;
                console.report([name.to_owned()], json!({ "name": name }));
                Ok(())
            }
            Self::Make { db } => open.create(&db, |db| match db.is_overlay() {
                true => Ok(()),
                false => Err(Status::Usage.because("give a new path, and the base with --base")),
            }),
            Self::Clashes { db } => {
                let clashes = open.read(&db)?.clashes()?;
                console.begin_list();
                clashes.iter().for_each(|address| show_address(address, console));
                Ok(())
            }
            Self::Keep { db, part } => {
                let db = open.write(&db)?;
                report("Kept", db.keep_own(&part.selection(&[&db.snapshot()])?)?, "change");
                open.close(db)
            }
            Self::Revert { db, part, .. } => {
                let db = open.write(&db)?;
                report("Took back", db.revert(&part.selection(&[&db.snapshot()])?)?, "change");
                open.close(db)
            }
            Self::Flatten { db, out } => {
                refuse_url(&out)?;
                Ok(open.read(&db)?.snapshot().flatten(out)?)
            }
        }
    }
}

pub fn show_address(address: &Address, console: &mut Console) {
    let json = || address_json(address);
    match address {
        Address::Chunk { layer, position: [x, y, z] } => console.row(&[layer, x, y, z], json),
        Address::Value(name) => console.row(&[name], json),
        other => console.row(&[other], json),
    }
}
