//! The root: the one name in a bucket whose content changes.

use std::sync::Arc;

use super::manifest::Heading;
use super::page::PageRef;
use super::{MALFORMED, Object};
use crate::engine::format::catalog::Catalog;
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::format::lineage::{Moment, Session};
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{Flaw, LayerId, Unreadable, Version};

pub(crate) const NAME: &str = "regionstore.root";
pub(crate) const MAGIC: &[u8; 8] = b"\x89RGNBK\r\n";
/// The byte after the magic number.
pub(crate) const VERSION: u8 = Version::CURRENT as u8;
/// The byte after that, from version 3 on: the root and the objects are stored as they are.
pub(crate) const UNPROTECTED: u8 = 0;
/// Or they are encrypted, and a key slot follows.
pub(crate) const ENCRYPTED: u8 = 1;
/// Changes that a root remembers.
const RECENT: usize = 32;

/// An index in key order, with the records that it leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) top: PageRef,
    /// That of the newest publish in it; 0 in a backup.
    pub(crate) number: u64,
    /// The length of a published run's objects.
    pub(crate) len: u64,
}

/// The last backup, over which all publishes lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LastBackup {
    /// The id and number of the change that made it.
    pub(crate) change: Change,
    pub(crate) head: Heading,
    pub(crate) catalog: Catalog,
    /// The same as the head has it, which may be in a format that is no longer written.
    pub(crate) stored_catalog: Vec<u8>,
    pub(crate) manifest: Object,
    /// The head's entries, and then those of the sealed regions.
    pub(crate) runs: Vec<Run>,
}

/// A put of the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) id: u64,
    /// The root's number after it.
    pub(crate) number: u64,
}

/// A copy of a root that lists objects which the one after it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Earlier {
    pub(crate) root: Object,
    /// The last number that they were a part of.
    pub(crate) until: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Root {
    /// Drawn by the first backup.
    pub(crate) bucket: u64,
    /// Counts backups and publishes.
    pub(crate) number: u64,
    /// What only lower numbers need may have been deleted.
    pub(crate) kept_from: u64,
    /// Counts collections.
    pub(crate) epoch: u64,
    /// The world's commit number and time.
    pub(crate) commit: u64,
    pub(crate) time: u64,
    /// Newest first.
    pub(crate) recent: Vec<Change>,
    /// The state that the next backup has to descend from. 0.2 set it only after a publish.
    pub(crate) required: Option<Moment>,
    pub(crate) earlier: Option<Earlier>,
    pub(crate) backup: LastBackup,
    /// Those that publishes have added.
    pub(crate) layers: Vec<Arc<LayerSpec>>,
    /// What has been published since the backup, newest first.
    pub(crate) runs: Vec<Run>,
}

impl Root {
    /// Notes the change that makes this root, which also makes it differ from all before it.
    pub(crate) fn note(&mut self, id: u64) {
        self.recent.insert(0, Change { id, number: self.number });
        self.recent.truncate(RECENT);
    }

    pub(crate) fn recalls(&self, id: u64) -> Option<Change> {
        self.recent.iter().copied().find(|change| change.id == id)
    }

    /// The backup's catalog with all that publishes have added.
    pub(crate) fn catalog(&self) -> Catalog {
        let mut catalog = self.backup.catalog.clone();
        self.layers.iter().for_each(|spec| catalog.declare(spec));
        Catalog { commit: self.commit, time: self.time, ..catalog }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = self.bucket.to_le_bytes().to_vec();
        let (out, backup) = (&mut bytes, &self.backup);
        for number in [self.number, self.kept_from, self.epoch, self.commit, self.time] {
            wire::put_varint(out, number);
        }
        wire::put_list(out, &self.recent, |out, change| put_change(out, *change));
        wire::put_list(out, self.required, |out, moment| {
            put_change(out, Change { id: moment.session.0, number: moment.commit });
        });
        wire::put_list(out, self.earlier, |out, earlier| {
            earlier.root.encode(out);
            wire::put_varint(out, earlier.until);
        });
        put_change(out, backup.change);
        backup.head.encode(out);
        wire::put_bytes(out, &backup.stored_catalog);
        wire::put_bytes(
            out,
            &backup.catalog.annex.map_or(Vec::new(), |_| backup.catalog.encode_annex()),
        );
        backup.manifest.encode(out);
        put_runs(out, &backup.runs);
        wire::put_list(out, &self.layers, |out, spec| LayerState::empty(spec.clone()).encode(out));
        put_runs(out, &self.runs);
        bytes
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        let fields = &mut Fields(bytes);
        let moment = |Change { id, number }| Moment { session: Session(id), commit: number };
        let earlier = |fields: &mut Fields<'_>| -> Result<Earlier, Flaw> {
            Ok(Earlier { root: Object::parse(fields, None)?, until: fields.count()? })
        };
        let layer = |fields: &mut Fields<'_>| -> Result<Arc<LayerSpec>, Unreadable> {
            let layer = LayerState::parse(fields, Version::CURRENT)?;
            if layer.id <= LayerId::LAST_MADE { Ok(layer.spec) } else { Err(MALFORMED.into()) }
        };
        Ok(Self {
            bucket: fields.u64()?,
            number: fields.count()?,
            kept_from: fields.count()?,
            epoch: fields.count()?,
            commit: fields.count()?,
            time: fields.varint()?,
            recent: fields.list(change)?,
            required: fields.list(change)?.pop().map(moment),
            earlier: fields.list(earlier)?.pop(),
            backup: backup(fields)?,
            layers: fields.list(layer)?,
            runs: runs(fields)?,
        })
    }
}

fn backup(fields: &mut Fields<'_>) -> Result<LastBackup, Unreadable> {
    let (change, head) = (change(fields)?, Heading::parse(fields)?);
    let stored_catalog = fields.bytes()?.to_vec();
    let mut catalog = Catalog::parse(&stored_catalog, head.identity.version)?;
    let annex = fields.bytes()?;
    if catalog.annex.is_some() {
        catalog.add_annex(Some(annex));
    }
    Ok(LastBackup {
        change,
        head,
        catalog,
        stored_catalog,
        manifest: Object::parse(fields, None)?,
        runs: runs(fields)?,
    })
}

fn put_change(out: &mut Vec<u8>, change: Change) {
    wire::put_u64(out, change.id);
    wire::put_varint(out, change.number);
}

fn change(fields: &mut Fields<'_>) -> Result<Change, Flaw> {
    Ok(Change { id: fields.u64()?, number: fields.count()? })
}

fn put_runs(out: &mut Vec<u8>, runs: &[Run]) {
    wire::put_list(out, runs, |out, run| {
        run.top.encode(out);
        [run.number, run.len].into_iter().for_each(|number| wire::put_varint(out, number));
    });
}

fn runs(fields: &mut Fields<'_>) -> Result<Vec<Run>, Flaw> {
    fields.list(|fields| {
        Ok(Run {
            top: PageRef::parse(fields, None)?,
            number: fields.count()?,
            len: fields.count()?,
        })
    })
}
