//! The changes to make to files, and the judging of one file. It only reads.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use super::PutBackReport;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::open_regular;
use crate::interop::luanti::players::PlayerRows;
use crate::interop::mirror::past::Past;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::players::Source;
use crate::interop::mirror::rollback::view::View;
use crate::interop::mirror::source::listing::Node;
use crate::interop::mirror::source::sqlite::with_journals;
use crate::interop::mirror::source::vital::is_blank;
use crate::interop::mirror::store::content::unless_lost;
use crate::interop::mirror::stored::{FileChange, Files};
use crate::interop::notice::Notice;
use crate::{ChangeKind, Database, Progress};

pub(super) const UNKNOWN: &str = "the checkpoint excluded it, or could not read it";

pub(super) enum Edit {
    /// The stored file at this path.
    Copy(InnerPath),
    Write(Vec<u8>),
    Rows(PlayerRows),
    Remove,
    MakeFolder,
    /// Unless something in it stays.
    RemoveFolder,
}

pub(super) struct Plan<'a> {
    pub view: &'a View,
    pub then: &'a Files,
    pub past: Past,
    progress: Progress,
    pub report: &'a mut PutBackReport,
    pub edits: BTreeMap<InnerPath, Edit>,
}

impl<'a> Plan<'a> {
    pub fn new(
        db: &Database,
        view: &'a View,
        then: &'a Files,
        checkpoint: &str,
        report: &'a mut PutBackReport,
    ) -> Result<Self> {
        let past = Past::of(db, db.open_checkpoint(checkpoint)?, Some(checkpoint))?;
        db.progress().start(0);
        Ok(Self { view, then, past, progress: db.progress(), report, edits: BTreeMap::new() })
    }

    pub fn now(&self) -> Source<'a> {
        Source::Live(&self.view.survey.listing)
    }

    /// Makes the file at `path` what the stored one at `from` is, which the game may have moved.
    pub fn back_to(&mut self, from: &InnerPath, path: &InnerPath) -> Result<()> {
        self.progress.advance(1)?;
        let (place, is_there) = (path.under(self.view.root())?, self.now().has_file(path));
        let (was_there, is_known) =
            (self.then.record(from).is_some(), self.then.manifest.gap(from).is_none());
        if !is_there && !was_there {
            return Ok(());
        } else if is_there && was_there {
            match unless_lost(self.is_same(from, &place))? {
                Some(true) => return Ok(()),
                Some(false) => {}
                None => {
                    self.leave_damaged(path);
                    return Ok(());
                }
            }
        }
        // What is stored in a gap is older than the checkpoint, which beats only an empty file.
        let is_unknown = match was_there {
            true => !is_known && is_there && !is_blank(path, &place),
            false => !is_known || self.past.may_have_overlooked(&place),
        };
        if is_unknown {
            self.leave(path, UNKNOWN);
        } else {
            self.edit(path, if was_there { Edit::Copy(from.clone()) } else { Edit::Remove });
        }
        Ok(())
    }

    fn is_same(&self, from: &InnerPath, place: &Path) -> Result<bool> {
        let (mut file, len) = open_regular(place)?;
        let has_journal =
            with_journals(place)[1..].iter().any(|it| it.metadata().is_ok_and(|it| it.len() > 0));
        if has_journal || self.then.record(from).is_none_or(|record| record.len != len) {
            return Ok(false);
        }
        let (mut is_same, mut live) = (true, Vec::new());
        self.then.stream(from, &mut |stored| {
            live.clear();
            let read = (&mut file).take(stored.len() as u64).read_to_end(&mut live);
            read.map_err(InteropError::io(place))?;
            is_same &= live == stored;
            Ok(self.progress.advance(0)?)
        })?;
        Ok(is_same)
    }

    /// Gives the file at `path` these `bytes`, a part of which is from the stored one at `from`.
    pub fn splice(&mut self, from: &InnerPath, path: &InnerPath, bytes: Vec<u8>) {
        match self.then.manifest.gap(from) {
            Some(_) => self.leave(path, UNKNOWN),
            None => self.edit(path, Edit::Write(bytes)),
        }
    }

    /// Adds the edit, unless it could not be undone or would reach beyond the world.
    pub fn edit(&mut self, path: &InnerPath, edit: Edit) {
        let listing = &self.view.survey.listing;
        let is_new_link = |at: InnerPath| match listing.followed_links.get(&at) {
            Some(target) => self.then.manifest.followed_links.get(&at) != Some(target),
            None => {
                let is_link = || at.under(&listing.root).is_ok_and(|it| it.is_symlink());
                matches!(listing.nodes.get(&at), Some(Node::Link(_))) || at == *path && is_link()
            }
        };
        let is_hidden = |at: InnerPath| listing.gaps.contains_key(&at);
        if self.view.manifest.excluded.covers(path) || path.ancestors().any(is_hidden) {
            self.leave(path, "it is excluded or unreadable now, so a change could not be undone");
        } else if path.ancestors().any(is_new_link) {
            self.leave(path, "it is a link, or lies behind one; name what that leads to");
        } else {
            self.edits.insert(path.clone(), edit);
        }
    }

    pub fn leave(&mut self, path: &InnerPath, why: &str) {
        let place = self.view.root().join(path.to_string());
        self.report.files_left += 1;
        self.report.warnings.push(Notice::new(&place, format!("left as it is: {why}")));
    }

    pub fn leave_damaged(&mut self, path: &InnerPath) {
        let place = self.view.root().join(path.to_string());
        self.edits.remove(path);
        self.report.files_left += 1;
        let message = "it cannot be put back: it is damaged in the database";
        self.report.problems.push(Notice::new(&place, message));
    }

    pub fn list_changes(self) {
        let now = self.now();
        let change = |(path, edit): (&InnerPath, &Edit)| {
            let (end, kind) = match edit {
                Edit::MakeFolder => ("/", ChangeKind::Added),
                Edit::RemoveFolder => ("/", ChangeKind::Removed),
                Edit::Remove => ("", ChangeKind::Removed),
                _ if now.has(path) => ("", ChangeKind::Modified),
                _ => ("", ChangeKind::Added),
            };
            FileChange { path: format!("{path}{end}"), kind }
        };
        self.report.changes = self.edits.iter().map(change).collect();
    }
}
