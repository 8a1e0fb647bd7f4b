//! Where a head comes from, so that an older head can be told from one that went its own way.
//!
//! Every opening that commits draws a *session* id. One session's commits are one line, so a
//! session and a commit number name a state of the world wherever it has been copied to.

use super::record::{CommitRef, RecordRef};
use super::wire::{self, Fields};
use super::{FileId, Flaw};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Session(pub(crate) u64);

/// The world as a session had it after a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moment {
    pub(crate) session: Session,
    pub(crate) commit: u64,
}

/// How far back a lineage cannot say which states the world has been in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Horizon {
    /// The last commit that was made without a session, as by 0.1 or in a single file of 0.2.
    pub(crate) sessionless: u64,
    pub(crate) sessionless_time: u64,
    /// The last commit whose session has been dropped from the list, or lost.
    pub(crate) forgotten: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lineage {
    /// The session of the last commit.
    pub(crate) session: Session,
    /// The last moments of earlier sessions, newest first.
    pub(crate) ancestors: Vec<Moment>,
    /// The head that this one has replaced, and its last commit.
    pub(crate) parent: Option<(FileId, CommitRef)>,
    /// The record in this head that has more ancestors.
    pub(crate) earlier: Option<RecordRef>,
    /// It counts in the record that has no earlier one.
    pub(crate) horizon: Horizon,
}

impl Lineage {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = self.session.0.to_le_bytes().to_vec();
        wire::put_list(&mut out, &self.ancestors, |out, moment| {
            wire::put_u64(out, moment.session.0);
            wire::put_varint(out, moment.commit);
        });
        CommitRef::encode_if(self.parent.map(|parent| parent.1), &mut out);
        self.parent.into_iter().for_each(|parent| wire::put_u64(&mut out, parent.0.0));
        RecordRef::encode_if(self.earlier, &mut out);
        if self.horizon != Horizon::default() {
            let Horizon { sessionless, sessionless_time, forgotten } = self.horizon;
            for number in [sessionless, sessionless_time, forgotten] {
                wire::put_varint(&mut out, number);
            }
        }
        out
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let mut fields = Fields(bytes);
        Ok(Self {
            session: Session(fields.u64()?),
            ancestors: fields.list(|fields| {
                Ok(Moment { session: Session(fields.u64()?), commit: fields.count()? })
            })?,
            parent: match CommitRef::parse_if(&mut fields)? {
                Some(commit) => Some((FileId(fields.u64()?), commit)),
                None => None,
            },
            earlier: RecordRef::parse_if(&mut fields)?,
            horizon: match fields.0 {
                [] => Horizon::default(),
                _ => Horizon {
                    sessionless: fields.count()?,
                    sessionless_time: fields.varint()?,
                    forgotten: fields.count()?,
                },
            },
        })
    }
}
