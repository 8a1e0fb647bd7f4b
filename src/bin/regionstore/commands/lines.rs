//! `lines`.

use std::path::PathBuf;

use regionstore::Line;
use serde_json::json;

use crate::console::Console;
use crate::failure::{Result, Status};
use crate::open::no_database;
use crate::time::show_time;

/// List the states of the world in a folder in which two copies were mixed, or keep one of them
#[derive(clap::Args)]
#[command(after_help = "\
A sync tool, or a copy over an old save, can put the files of two machines that both played into one
folder. Nothing writes to it then until a line is kept. The others are set aside, not deleted, and
`repair HEAD OUT` makes a database of any.

A row is the head; `current`, `rival`, `older` or `set aside`; its commits; the time of the last; and
how many of its files are missing.

Examples:
  regionstore lines world.db
  regionstore lines world.db --keep HEAD")]
pub struct Lines {
    /// The database's folder
    db: PathBuf,
    /// Make the line with this head the world: a path as listed, or the file's name
    #[arg(long, value_name = "HEAD")]
    keep: Option<PathBuf>,
}

impl Lines {
    pub fn run(self, console: &mut Console) -> Result {
        crate::url::refuse_url(&self.db)?;
        let list = || regionstore::lines(&self.db).map_err(no_database);
        let mut lines = list()?;
        if lines.is_empty() {
            return Err(
                Status::Error.because(format!("{}: it holds no database", self.db.display()))
            );
        }
        if let Some(head) = &self.keep {
            let is_meant = |line: &&Line| {
                let is_same_file = |real| line.head.canonicalize().is_ok_and(|it| it == real);
                line.head.ends_with(head) || head.canonicalize().is_ok_and(is_same_file)
            };
            let unknown = || format!("{}: no line has this head; list them first", head.display());
            let line =
                lines.iter().find(is_meant).ok_or_else(|| Status::Absent.because(unknown()))?;
            regionstore::keep_line(&line.head)?;
            lines = list()?;
        }
        console.begin_list();
        for line in &lines {
            let (head, state) = (line.head.to_string_lossy(), state(line));
            let (commits, time, missing) = (line.commit_number, line.time, line.missing_regions);
            console.row(&[&head, &state, &commits, &show_time(time), &missing], || {
                json!({
                    "head": head, "state": state, "commit": commits, "time": time,
                    "missing_regions": missing,
                })
            });
        }
        Ok(())
    }
}

fn state(line: &Line) -> &'static str {
    if line.is_current {
        "current"
    } else if line.is_set_aside {
        "set aside"
    } else if line.is_older {
        "older"
    } else {
        "rival"
    }
}
