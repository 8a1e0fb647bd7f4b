//! Which job a command means.
//!
//! The current folder is never searched: it may be the server's, whose plugins could leave a job
//! there, with commands for root to run.

use std::path::{Path, PathBuf};

use super::Job;
use crate::failure::{Result, Status};
use crate::text::quote_path;

#[derive(clap::Args)]
pub struct Which {
    /// The job's TOML file, or the server's folder [default: what `setup` has written]
    job: Option<PathBuf>,
}

impl Which {
    /// At least one.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let (files, whose) = match &self.job {
            Some(file) if !file.is_dir() => return Ok(vec![file.clone()]),
            Some(server) => (jobs_of(server)?, format!(" for {}", server.display())),
            None => (all_jobs()?, String::new()),
        };
        if files.is_empty() {
            return Err(Status::Error.because(format!(
                "{} has no job{whose}. Run this as the user who ran `regionstore setup`, or name \
                 the job's file",
                jobs_folder()?.display()
            )));
        }
        Ok(files)
    }

    pub fn file(&self) -> Result<PathBuf> {
        <[PathBuf; 1]>::try_from(self.files()?).map(|[file]| file).map_err(|files| {
            let names: Vec<_> = files.iter().map(|file| quote_path(file)).collect();
            Status::Usage.because(format!("name one of the jobs: {}", names.join(", ")))
        })
    }
}

pub fn jobs_folder() -> Result<PathBuf> {
    let folder = dirs::config_dir().map(|folder| folder.join("regionstore"));
    folder.ok_or_else(|| Status::Usage.because("this user has no home; name the job's file"))
}

fn all_jobs() -> Result<Vec<PathBuf>> {
    let paths = jobs_folder()?.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let is_job = |path: &PathBuf| path.extension().is_some_and(|end| end == "toml");
    let mut files: Vec<_> = paths.filter(is_job).collect();
    files.sort();
    Ok(files)
}

/// A job that cannot be read may be the one, so it is given if no other is.
pub fn jobs_of(server: &Path) -> Result<Vec<PathBuf>> {
    let (mut own, mut unread) = (Vec::new(), Vec::new());
    for file in all_jobs()? {
        match Job::load(&file) {
            Ok(job) if job.server.canonicalize().ok() == server.canonicalize().ok() => {
                own.push(file)
            }
            Ok(_) => {}
            Err(_) => unread.push(file),
        }
    }
    Ok(if own.is_empty() { unread } else { own })
}
