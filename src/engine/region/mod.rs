//! One region file: reading it, committing to it, building it.

mod append;
mod bases;
mod checked;
pub(crate) mod cursor;
pub(crate) mod draft;
#[cfg(test)]
pub(crate) mod fixture;
pub(crate) mod heal;
mod merge;
pub(crate) mod open;
pub(crate) mod pack;
mod patched;
mod patcher;
pub(crate) mod reader;
pub(crate) mod recipe;
pub(crate) mod sample;
pub(crate) mod scan;
mod staging;
pub(crate) mod upgrade;
mod vital;
pub(crate) mod writer;

use std::borrow::{Borrow, Cow};
use std::sync::Arc;

use crate::engine::codec::{self, Dictionary};
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::format::catalog::Catalog;
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::key::Key;
use crate::engine::format::node::IndexEntry;
use crate::engine::format::node::Stored;
use crate::engine::format::record::{CommitRef, Encoding, RecordRef};
use crate::engine::format::span::Span;
use crate::engine::format::{Flaw, LayerId, Unreadable, Version};
use cursor::{Cursor, Step};
use reader::{Reader, Record};

/// A region file as of one commit. Nothing that it can reach ever changes.
pub(crate) struct Region {
    pub(crate) reader: Reader,
    pub(crate) catalog: Catalog,
    pub(crate) commit: CommitRef,
    /// Parity is known to protect the bytes before this offset.
    pub(crate) covered: u64,
}

impl Region {
    /// `reader` reaches at least to the commit's end.
    pub(crate) fn at(reader: Reader, commit: CommitRef) -> Result<Self> {
        let version = reader.identity().version;
        let mut catalog =
            match Catalog::parse(reader.record(commit.catalog)?.payload().bytes, version) {
                Ok(catalog) => catalog,
                Err(Unreadable::Flawed(flaw)) => {
                    return Err(reader.damaged(flaw, commit.catalog.offset));
                }
                Err(Unreadable::NeedsFeature(name)) => {
                    return Err(Error::at(
                        ErrorKind::Newer,
                        reader.path(),
                        format!("it needs the feature {name:?}"),
                    ));
                }
            };
        if let Some(annex) = catalog.annex {
            let record = unless_damaged(reader.record(annex))?;
            catalog.add_annex(record.as_ref().map(|record| record.payload().bytes));
        }
        Ok(Self { reader, catalog, commit, covered: HEADER_LEN })
    }

    /// An earlier commit of the same file.
    pub(crate) fn earlier(&self, commit: CommitRef) -> Result<Arc<Self>> {
        if commit.end > self.commit.end {
            return Err(self.reader.damaged(Flaw("a kept commit lies past the end"), commit.end));
        }
        Self::at(self.reader.clone(), commit).map(Arc::new)
    }

    /// The same commit through another reader. The catalog is only read again if it was not whole.
    pub(crate) fn read_by(&self, reader: Reader) -> Result<Arc<Self>> {
        let catalog = match self.catalog.history.is_lost {
            true => Self::at(reader.clone(), self.commit)?.catalog,
            false => self.catalog.clone(),
        };
        Ok(Arc::new(Self { reader, catalog, ..*self }))
    }

    /// The same commit as the file has it now, trusting no earlier check.
    pub(crate) fn afresh(&self) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { covered: self.covered, ..Self::at(self.reader.afresh(), self.commit)? }))
    }

    pub(crate) fn version(&self) -> Version {
        self.reader.identity().version
    }

    /// What this file's index has under `key`.
    #[inline(always)]
    pub(crate) fn find(&self, layer: LayerId, key: &Key) -> Result<Option<IndexEntry>> {
        match self.catalog.root(layer) {
            Some(root) => self.reader.find(root, key),
            None => Ok(None),
        }
    }

    pub(crate) fn cursor(&self, layer: LayerId, span: Span) -> Cursor {
        Cursor::new(&self.reader, self.catalog.root(layer), span)
    }

    /// This file's entries in key order; `None` is a tombstone.
    pub(crate) fn entries(
        self: &Arc<Self>,
        layer: LayerId,
        span: Span,
    ) -> impl Iterator<Item = Step<Option<Located>>> + Send + use<> {
        let region = self.clone();
        self.cursor(layer, span).map(move |step| {
            let locate = |stored| Located { region: region.clone(), layer, stored };
            step.map(|(key, entry)| (key, entry.stored().map(locate)))
        })
    }

    /// Fails if a later release has put something here that writing, copying or repairing would
    /// lose.
    pub(crate) fn check_understood(&self) -> Result<()> {
        let Some(name) = &self.catalog.needed_to_write else { return Ok(()) };
        let cause = format!("it can only be read without the feature {name:?}");
        Err(Error::at(ErrorKind::Newer, self.reader.path(), cause))
    }

    /// Bytes that the file was started with, rather than had appended.
    pub(crate) fn carried(&self) -> u64 {
        self.catalog
            .first
            .unwrap_or(self.commit)
            .end
            .clamp(HEADER_LEN, self.commit.end.max(HEADER_LEN))
    }

    /// Appends the raw bytes of one of `layer`'s records to `out`.
    pub(crate) fn decode(
        &self,
        layer: LayerId,
        record: &Record<'_>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if record.is_patch() {
            return self.reader.decode_patch(record, out);
        }
        let dictionary = match codec::needs_dictionary(record.payload()) {
            true => self.dictionary(record.layer(layer))?,
            false => None,
        };
        codec::decode(record.payload(), dictionary.as_deref().map(Arc::as_ref), out).map_err(
            |why| why.error(self.reader.path(), |flaw| self.reader.damaged(flaw, record.offset)),
        )
    }

    pub(crate) fn dictionary(&self, layer: LayerId) -> Result<Option<Cow<'_, Arc<Dictionary>>>> {
        let at = self.catalog.layer(layer).and_then(|layer| layer.dictionary);
        at.map(|at| self.reader.dictionary(at)).transpose()
    }
}

/// For what is about to be replaced or repaired: it may be broken, but not a later release's.
pub(crate) fn refuse_newer(region: Result<impl Borrow<Region>>) -> Result<()> {
    match region {
        Ok(region) => region.borrow().check_understood(),
        Err(error) if error.kind() == ErrorKind::Newer => Err(error),
        Err(_) => Ok(()),
    }
}

/// A chunk in some region, with all that it takes to read it.
#[derive(Clone)]
pub(crate) struct Located {
    pub(crate) region: Arc<Region>,
    pub(crate) layer: LayerId,
    pub(crate) stored: Stored,
}

impl Located {
    pub(crate) fn record(&self) -> Result<Record<'_>> {
        self.region.reader.record(self.stored.record)
    }

    /// Checks its record, and its base if it is a patch, without decoding.
    pub(crate) fn check(&self) -> Result<()> {
        let record = self.record()?;
        record.is_patch().then(|| self.region.reader.patched(&record)).transpose().map(drop)
    }

    /// Its record's length, with its base's if it is a patch. It is good for estimates only. That
    /// of an unreadable one is 0.
    pub(crate) fn record_len(&self) -> u64 {
        let header = self.region.reader.unchecked_header(self.stored.record.offset);
        header.map_or(0, |header| {
            header.len as u64 + if header.encoding == Encoding::PATCH { self.base_len() } else { 0 }
        })
    }

    /// The base's share of that.
    pub(crate) fn base_len(&self) -> u64 {
        self.region.reader.base_len(self.stored.record)
    }

    /// For a chunk that was found lost: its last readable version, if it had one.
    pub(crate) fn version_before_loss(&self) -> Option<Self> {
        let stored = Stored { record: self.stored.record.flipped(), ..self.stored };
        Some(Self { stored, ..self.clone() }).filter(|older| older.record().is_ok())
    }

    /// Whether an earlier sealing has already found it lost.
    pub(crate) fn is_marked_lost(&self) -> bool {
        self.stored.record == RecordRef::NOWHERE
            || self.version_before_loss().is_some() && self.record().is_err()
    }

    /// Decodes it, leaving the cache alone.
    pub(crate) fn read(&self) -> Result<Vec<u8>> {
        let mut raw = Vec::new();
        self.region.decode(self.layer, &self.record()?, &mut raw)?;
        Ok(raw)
    }
}
