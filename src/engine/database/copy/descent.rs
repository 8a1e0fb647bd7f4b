//! Whether a backup may take the place of a copy.
//!
//! The rule: the database has been in the copy's state on its way to its own, so nothing is lost
//! that the database has not itself replaced.

use std::path::Path;

use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::folder::backup::Target;
use crate::engine::folder::lineage::{self, Ancestry};
use crate::engine::format::Version;
use crate::engine::format::lineage::Moment;
use crate::engine::region::Region;

/// The state that is to be backed up.
pub(in crate::engine::database) struct Descent<'a> {
    path: &'a Path,
    head: &'a Region,
    ancestry: Ancestry,
}

impl<'a> Descent<'a> {
    /// In a bucket, what was `published` lies over the `head`.
    pub(in crate::engine::database) fn of(
        path: &'a Path,
        head: &'a Region,
        published: Option<Moment>,
    ) -> Result<Self> {
        let mut ancestry = Ancestry::of(head)?;
        published.into_iter().for_each(|moment| ancestry.go_on_to(moment));
        Ok(Self { path, head, ancestry })
    }

    pub(in crate::engine::database) fn includes(&self, moment: Moment) -> bool {
        moment.commit == 0 || self.ancestry.includes(moment)
    }

    pub(super) fn check_folder(&self, target: &Target) -> Result<()> {
        let (path, lines) = (&target.folder().path, target.lines()?);
        if lines.is_empty() {
            // Repair could still save them.
            let sealed = target.last_sealing()?;
            if sealed > self.ancestry.moment().commit {
                let finding = format!("this copy is damaged, but newer: it has commit {sealed}");
                return Err(self.refusal(path, &finding));
            }
        }
        let went_past_damage = target.went_past_damage()?;
        lines.iter().try_for_each(|copy| self.check(path, copy, went_past_damage))
    }

    /// Fails with `Forked` if `copy`, the head of what is at `path`, has commits that this lacks.
    pub(in crate::engine::database) fn check(
        &self,
        path: &Path,
        copy: &Region,
        went_past_damage: bool,
    ) -> Result<()> {
        // The usual case takes one record of the copy, which may lie in a bucket.
        if self.includes(lineage::moment(copy)?) {
            return Ok(());
        }
        let mut theirs = Ancestry::of(copy)?;
        // What was filled in past damage is no commit of the user's. 0.2 did not mark it as such.
        let was_filled_in =
            theirs.ends_with_filling() || went_past_damage && copy.version() != Version::CURRENT;
        let descends = match was_filled_in && theirs.undo_lone_commit() {
            true => self.includes(theirs.moment()) || self.ancestry.may_include(&theirs),
            false => self.ancestry.may_include(&theirs) && !self.contradicts(copy)?,
        };
        if descends {
            return Ok(());
        }
        let is_newer =
            theirs.includes(self.ancestry.moment()) || theirs.may_include(&self.ancestry);
        let finding =
            if is_newer { "this copy is newer" } else { "the two have gone different ways" };
        Err(self.refusal(path, &format!("{finding}: it has commit {}", copy.catalog.commit)))
    }

    /// Whether the two are one file, and this has something else where the copy has its commit.
    fn contradicts(&self, copy: &Region) -> Result<bool> {
        if self.head.reader.id() != copy.reader.id() {
            return Ok(false);
        }
        let state = |head: &Region| (head.catalog.commit, head.catalog.time);
        let then = unless_damaged(self.head.earlier(copy.commit))?;
        Ok(then.is_none_or(|then| state(&then) != state(copy)))
    }

    /// `finding` says what the copy at `path` has.
    pub(in crate::engine::database) fn refusal(&self, path: &Path, finding: &str) -> Error {
        let cause = format!(
            "{finding}, while {} has commit {}; nothing was changed. Take the copy's state back by \
             backing up the other way, choose another place, or replace the copy on purpose",
            self.path.display(),
            self.ancestry.moment().commit
        );
        Error::at(ErrorKind::Forked, path, cause)
    }
}
