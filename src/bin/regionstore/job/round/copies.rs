//! The steps that concern a copy.

use regionstore::ErrorKind;

use super::Round;
use super::database::newest_night;
use crate::console::{LongWork, warn};
use crate::failure::{Failure, Status};
use crate::job::copy::{Copy, PASSWORD_WAYS, Reached};
use crate::open::no_database;
use crate::text::show_bytes;

impl Round<'_> {
    pub(super) fn back_up(&mut self, copy: &Copy) {
        let mut bucket = None;
        self.step(&format!("back up to {}", copy.name), |round| {
            round.refuse_if_gone(&copy.name, copy.is_vacant(), "")?;
            let db = round.open.read(&round.job.database)?;
            // One that a kill has left empty would claim the copy for itself.
            let Some(night) = newest_night(&db)? else { return Ok(String::new()) };
            if copy.is_vacant() {
                round.state.places.remove(&copy.name);
            }
            let reached = copy.reach(round.job, round.open)?;
            let target = reached.as_target().replace(round.replaceable.contains(&copy.name));
            let report =
                db.with_progress(&LongWork::start("copying bytes").progress).backup(target);
            let report = report.map_err(|error| round.explain(error))?;
            let place = round.state.place(&copy.name);
            place.holds = Some(night);
            if let Reached::Bucket { bucket: reached, is_encrypted } = reached {
                (bucket, place.is_encrypted) = (Some(reached), is_encrypted);
            }
            Ok(format!("sent {}", show_bytes(report.bytes_copied)))
        });
        let Some(bucket) = bucket else { return };
        self.step(&format!("collect in {}", copy.name), |_| {
            // The last backup has every kept night, and nothing that was forgotten.
            let report = bucket.collect_garbage(1).map_err(no_database)?;
            if report.bytes_retained > 0 {
                warn(format!(
                    "{}: the store keeps {} of what was deleted as earlier versions, and bills \
                     them; give it a lifecycle rule that expires noncurrent versions",
                    copy.name,
                    show_bytes(report.bytes_retained)
                ));
            }
            Ok(format!("deleted {}", show_bytes(report.bytes)))
        });
    }

    fn explain(&self, error: regionstore::Error) -> Failure {
        let take_back = format!("{} --take-back", self.job.command("run"));
        Status::Error.because(match error.kind() {
            ErrorKind::Forked => format!(
                "this copy is newer than the database was, as after a disk is put back, and is \
                 left as it is. To take its nights back and go on from them: {take_back}"
            ),
            ErrorKind::NotOurs => format!(
                "{error}. If it is an earlier backup of this server, move the database aside and \
                 run: {take_back}"
            ),
            ErrorKind::Password => format!("{error}. {PASSWORD_WAYS}"),
            _ => return no_database(error),
        })
    }

    pub(super) fn check_copy(&mut self, copy: &Copy) {
        let is_there = self.state.has_used(&copy.name) && !copy.is_vacant();
        if !is_there || self.state.place(&copy.name).days_to_check().is_empty() {
            return;
        }
        let remedy = format!(
            "Move the copy aside, or name another place, and run {} --start-anew",
            self.job.command("run")
        );
        self.step(&format!("check {}", copy.name), |round| {
            // Reached anew, so that no block is remembered from sending it.
            let db = copy.reach(round.job, round.open)?.read(round.open);
            let db = db.map_err(|error| match error.kind() {
                ErrorKind::Password => round.explain(error),
                _ => no_database(error),
            })?;
            round.state.place(&copy.name).check(&db, &remedy)
        });
    }
}
