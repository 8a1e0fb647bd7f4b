//! `manual`.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::failure::{Result, io_failure};

/// Write a manual page for each command, as packages need them
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Manual {
    /// The folder for the pages
    folder: PathBuf,
}

impl Manual {
    pub fn run(self) -> Result {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(crate::Arguments::command(), &self.folder))
            .map_err(io_failure(&self.folder))
    }
}
