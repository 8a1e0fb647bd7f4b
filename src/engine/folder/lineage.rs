//! Whether one head is known to replace another.

use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::lineage::{Lineage, Moment, Session};
use crate::engine::format::record::CommitRef;
use crate::engine::format::{FileId, checksum};
use crate::engine::region::Region;
use crate::engine::region::draft::Draft;

/// Sessions that a head remembers. A copy that is older than all of them counts as another line.
const MAX_ANCESTORS: usize = 512;

/// All that a head knows of where it comes from.
#[derive(Clone, Default)]
pub(crate) struct Ancestry {
    /// Its own first, then the last of each earlier session.
    moments: Vec<Moment>,
    parent: Option<(FileId, CommitRef)>,
}

/// What is unreadable is left out, which can only make other heads look like strangers.
fn read(
    head: &Region,
    at: Option<crate::engine::format::record::RecordRef>,
) -> Result<Option<Lineage>> {
    Ok(at.map(|at| unless_damaged(head.reader.parsed(at, Lineage::parse))).transpose()?.flatten())
}

/// The state that `head` holds. Without a session, it matches only an exact copy.
pub(crate) fn moment(head: &Region) -> Result<Moment> {
    let catalog = &head.catalog;
    let made_up = || {
        let facts = [head.reader.id().0, catalog.commit, catalog.time].map(u64::to_le_bytes);
        Session(checksum::hash(facts.as_flattened()))
    };
    let session = read(head, catalog.lineage)?.map_or_else(made_up, |lineage| lineage.session);
    Ok(Moment { session, commit: catalog.commit })
}

impl Ancestry {
    pub(crate) fn of(head: &Region) -> Result<Self> {
        let mut ancestry = Self { moments: vec![moment(head)?], parent: None };
        let mut at = head.catalog.lineage;
        while ancestry.moments.len() < MAX_ANCESTORS
            && let Some(lineage) = read(head, at)?
        {
            ancestry.moments.extend(lineage.ancestors);
            ancestry.parent = ancestry.parent.or(lineage.parent);
            // Only backwards, so that no file makes this go in circles.
            at = lineage.earlier.filter(|earlier| at.is_some_and(|at| earlier.offset < at.offset));
        }
        Ok(ancestry)
    }

    /// Whether this is the head that was replaced last, as it was then. Its header alone tells.
    pub(super) fn is_parent(&self, file: FileId, commit: CommitRef) -> bool {
        self.parent.is_some_and(|parent| parent.0 == file && parent.1.catalog == commit.catalog)
    }

    /// Whether the world has been in that state on its way here.
    pub(crate) fn includes(&self, moment: Moment) -> bool {
        self.moments.iter().any(|own| own.session == moment.session && moment.commit <= own.commit)
    }

    /// Adds heads of format 1, which name no ancestors themselves.
    pub(crate) fn adopt(&mut self, moments: Vec<Moment>) {
        self.moments.extend(moments);
    }

    /// Gives the next head this ancestry. `old` is the head that it replaces, at its last commit,
    /// which may be later than the one that the ancestry was read at.
    pub(crate) fn pass_on(&self, old: &Region, next: &mut Draft) -> Result<()> {
        let mut moments = Self::of(old)?.moments;
        let known: std::collections::HashSet<u64> =
            moments.iter().map(|moment| moment.session.0).collect();
        moments.extend(self.moments.iter().filter(|moment| !known.contains(&moment.session.0)));
        moments.truncate(MAX_ANCESTORS);
        let own = moments.remove(0);
        let parent = Some((old.reader.id(), old.commit));
        let lineage = Lineage { session: own.session, ancestors: moments, parent, earlier: None };
        next.catalog.lineage = Some(next.write_note(&lineage.encode())?);
        Ok(())
    }
}

/// Notes in `draft`, which follows `head`, that its commit is the first of `session`.
pub(crate) fn begin_session(head: &Region, draft: &mut Draft, session: Session) -> Result<()> {
    let (ancestors, earlier) = (vec![moment(head)?], head.catalog.lineage);
    let lineage = Lineage { session, ancestors, parent: None, earlier };
    draft.catalog.lineage = Some(draft.write_note(&lineage.encode())?);
    Ok(())
}
