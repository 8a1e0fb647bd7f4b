//! The steps that concern the database itself.

use std::path::PathBuf;

use regionstore::interop::mirror::{self, UpdateOptions, UpdateReport};
use regionstore::{CheckpointKind, Database};

use super::Round;
use crate::commands::snapshot::{Taken, take};
use crate::console::warn;
use crate::failure::{Failure, Result, Status};
use crate::job::state::GoodSnapshot;
use crate::job::{is_vacant, now};
use crate::text::{count, quote_path};

/// Problems that a round names. `snapshot` names all.
const NAMED: usize = 3;

impl Round<'_> {
    /// All that a round writes to the database, and so needs to be its only writer for.
    pub(super) fn update_database(&mut self) {
        self.step("snapshot", Self::snapshot);
        if !is_vacant(&self.job.database) {
            self.step("thin", Self::thin);
        }
    }

    fn snapshot(&mut self) -> Result<String> {
        let job = self.job;
        if is_vacant(&job.database) {
            self.prepare_new_database()?;
        }
        let exclude = self.exclusions();
        let lapsed = self.state.exclude.iter().filter(|it| !exclude.contains(it));
        let options = lapsed.fold(UpdateOptions::new(), UpdateOptions::drop_exclusion);
        let options = exclude.iter().fold(options, UpdateOptions::exclude);
        let Taken { report, pause, outcome } =
            take(self.open, &job.server, &job.database, options, &job.pausing());

        pause.advice.iter().for_each(warn);
        for cause in pause.misses.into_iter().chain(pause.errors) {
            self.fail("pause", Status::Error.because(cause));
        }
        let by_hand = format!(
            "regionstore snapshot {} {}",
            quote_path(&job.server),
            quote_path(&job.database)
        );
        let Some(report) = report else {
            return outcome.map(|()| String::new()).map_err(|Failure { status, message }| {
                status.because(message.replace("snapshot --yes", &format!("{by_hand} --yes")))
            });
        };
        if let Err(failure) = outcome {
            self.fail("snapshot", failure);
        }
        self.note_snapshot(&report, exclude);
        if !report.problems.is_empty() {
            let named: Vec<_> =
                report.problems.iter().take(NAMED).map(ToString::to_string).collect();
            return Err(Status::Damage.because(format!(
                "{}, for which {} has the last good version: {}. `{by_hand}` names all",
                count(report.problems.len() as u64, "problem"),
                report.checkpoint,
                named.join("; ")
            )));
        }
        Ok(format!(
            "made {}; {} and {} are new or changed",
            report.checkpoint,
            count(report.chunks_written, "chunk"),
            count(report.files_written, "other file")
        ))
    }

    fn note_snapshot(&mut self, report: &UpdateReport, exclude: Vec<String>) {
        // That an exclusion matches nothing is said when it is new, and not every night.
        let is_old = |path: &PathBuf| self.state.exclude.iter().any(|it| path.as_os_str() == &**it);
        let is_own = |path: &PathBuf| {
            exclude[self.job.settings.exclude.len()..].iter().any(|it| path.as_os_str() == &**it)
        };
        report.warnings.iter().filter(|it| !is_old(&it.path) && !is_own(&it.path)).for_each(warn);
        self.state.exclude = exclude;
        self.state.left_out.clone_from(&report.excluded);
        self.state.place(&self.database_name()).holds = Some(now());
        if report.problems.is_empty() {
            let (checkpoint, is_live) = (report.checkpoint.clone(), report.is_live);
            self.state.snapshot = Some(GoodSnapshot { checkpoint, time: now(), is_live });
        }
    }

    /// The owner's, and then the job's own files and buckets if they lie in the server's folder.
    fn exclusions(&self) -> Vec<String> {
        let job = self.job;
        let buckets = job.copies.iter().filter(|copy| copy.is_url()).map(|it| it.folder.clone());
        let files = [job.password_file(), job.environment_file()].into_iter();
        let own = files.chain([job.state_file(), job.lock_file()].map(Some)).chain(buckets);
        let inside = |path: PathBuf| {
            let (real, server) = (path.canonicalize().ok()?, job.server.canonicalize().ok()?);
            Some(format!("./{}", real.strip_prefix(server).ok()?.to_str()?))
        };
        let typed = job.settings.exclude.iter().map(|line| line.0.clone());
        typed.chain(own.flatten().filter_map(inside)).collect()
    }

    /// A new database could never be backed up to the copies of an old one.
    fn prepare_new_database(&mut self) -> Result {
        let (job, name) = (self.job, self.database_name());
        let take_back = format!("{} --take-back", job.command("run"));
        let from_copy = format!("To bring it back from a copy: {take_back}. ");
        self.refuse_if_gone(&name, true, if job.copies.is_empty() { "" } else { &from_copy })?;
        for copy in job.copies.iter().filter(|copy| !copy.is_vacant()) {
            // One that cannot be read now is told of by its own step.
            if copy.reach(job, self.open).is_ok_and(|it| it.read(self.open).is_ok()) {
                return Err(Status::Error.because(format!(
                    "there is no database at {name}, but {} has one. If that is another server's, \
                     give this job a place of its own. To take its nights back and go on from \
                     them: {take_back}",
                    copy.name
                )));
            }
        }
        self.state.places.remove(&name);
        Ok(())
    }

    fn thin(&mut self) -> Result<String> {
        let db = self.open.beside_game().write(&self.job.database)?;
        let all = db.list_checkpoints().collect::<regionstore::Result<Vec<_>>>()?;
        let expired = self.job.settings.retention().expired(&all);
        db.drop_checkpoints(expired.iter().map(|checkpoint| checkpoint.name()))?;
        mirror::free_unused(&db)?;
        self.open.close(db)?;
        let dropped = count(expired.len() as u64, "checkpoint");
        Ok(format!("dropped {dropped} and kept {}", all.len() - expired.len()))
    }

    pub(super) fn check_database(&mut self) {
        let (job, name) = (self.job, self.database_name());
        let mut remedy = "`regionstore repair` saves what is left".to_owned();
        if !job.copies.is_empty() {
            remedy += &format!("; or move it aside, and run {} --take-back", job.command("run"));
        }
        if !self.state.place(&name).days_to_check().is_empty() {
            self.step(&format!("check {name}"), |round| {
                round.state.place(&name).check(&round.open.read(&job.database)?, &remedy)
            });
        }
    }
}

/// When its newest snapshot was taken.
pub(super) fn newest_night(db: &Database) -> Result<Option<u64>> {
    let mut listed = db.list_checkpoints();
    let newest =
        listed.rfind(|it| !it.as_ref().is_ok_and(|it| it.kind() != CheckpointKind::Automatic));
    Ok(newest.transpose()?.map(|checkpoint| checkpoint.time()))
}
