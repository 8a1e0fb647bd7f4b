//! Checks every byte that a database depends on, trusting nothing that earlier reads have checked.

use std::collections::HashSet;
use std::sync::Arc;

use super::damage::{Damage, MAX_LISTED};
use super::shared::{Form, Shared};
use super::{Database, pool};
use crate::error::{Error, Result};
use crate::format::catalog::{LayerState, SealedRef};
use crate::format::header::{HEADER_USED, Identity};
use crate::format::key::{Area, Key};
use crate::format::node::{IndexEntry, Stored};
use crate::format::span::Span;
use crate::format::{BLOCK_LEN, FileId, Flaw};
use crate::position::Bounds;
use crate::progress::Progress;
use crate::region::cursor::Cursor;
use crate::region::open::{Header, Recovery};
use crate::region::{Region, heal};

/// Chunks that are checked together, and records that are remembered as sound.
const ROUND: usize = 4096;
const MAX_REMEMBERED: usize = 1 << 20;

/// What [`Database::verify`] found.
#[derive(Clone, Debug)]
#[must_use = "damage is in the report, not an error"]
pub struct VerifyReport {
    files: u64,
    chunks: u64,
    damage: Vec<Damage>,
}

impl VerifyReport {
    /// Whether nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty()
    }

    /// What is wrong: the first 2²⁰ findings.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// Region files checked.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// Chunks and values checked, older versions in sealed regions and checkpoints included.
    pub fn chunks(&self) -> u64 {
        self.chunks
    }
}

impl Database {
    /// Checks every header, index, record and parity block of the last commit and of the
    /// checkpoints, and decodes every chunk, on several threads. Commits go on meanwhile.
    ///
    /// ```
    /// # let db = regionstore::Database::in_memory()?;
    /// for damage in db.verify()?.damage() {
    ///     eprintln!("{damage}");
    /// }
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only if the check itself cannot go on. Damage and unreadable files go into the report.
    pub fn verify(&self) -> Result<VerifyReport> {
        self.verify_with(&Progress::new())
    }

    /// Like [`verify`](Self::verify), with progress and cancellation.
    pub fn verify_with(&self, progress: &Progress) -> Result<VerifyReport> {
        let (shared, head) = (self.shared(), self.shared().head());
        let listed = |layer: &LayerState| {
            pool::listing(&head, layer.id, &Span::All).flatten().map(|listed| listed.1.chunks())
        };
        let counts =
            head.catalog.layers.iter().flat_map(|layer| listed(layer).chain([layer.chunks]));
        progress.start(counts.fold(0, u64::saturating_add));

        let mut checker = Checker::new(shared, progress, true);
        checker.header(&head)?;
        checker.commit(&head)?;
        for checkpoint in &head.catalog.checkpoints {
            let opened = shared.open_checkpoint(&head, checkpoint);
            let was_dropped =
                opened.as_ref().is_err_and(|error| error.kind() == crate::ErrorKind::NotFound);
            if !was_dropped && let Some(region) = checker.note(opened, Damage::of_file)? {
                checker.commit(&region)?;
            }
        }
        Ok(checker.report)
    }
}

/// Fails if a chunk of `region`, other than a cache's, fails its checksum. Nothing is decoded.
pub(super) fn check_before_copying(
    shared: &Arc<Shared>,
    region: &Region,
    progress: &Progress,
) -> Result<()> {
    let mut checker = Checker::new(shared, progress, false);
    let region = Region::at(region.reader.afresh(), region.commit)?;
    for layer in region.catalog.layers.iter().filter(|layer| !layer.spec.is_cache()) {
        region.dictionary(layer.id)?;
        checker.tree(&region, layer, None)?;
    }
    let Some(first) = checker.report.damage.first() else { return Ok(()) };
    let what = first.address().map(|address| format!("{address}: ")).unwrap_or_default();
    Err(Error::at(crate::ErrorKind::Damaged, first.path(), format!("{what}{}", first.cause())))
}

struct Checker<'a> {
    shared: &'a Arc<Shared>,
    progress: &'a Progress,
    decode: bool,
    report: VerifyReport,
    seen: HashSet<FileId>,
}

impl<'a> Checker<'a> {
    fn new(shared: &'a Arc<Shared>, progress: &'a Progress, decode: bool) -> Self {
        let report = VerifyReport { files: 0, chunks: 0, damage: Vec::new() };
        Self { shared, progress, decode, report, seen: HashSet::new() }
    }

    /// Puts damage into the report. A block that the device cannot read is damage too.
    fn note<T>(
        &mut self,
        result: Result<T>,
        describe: impl FnOnce(&Error) -> Damage,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_damage() || error.kind() == crate::ErrorKind::Io => {
                if self.report.damage.len() < MAX_LISTED {
                    self.report.damage.push(describe(&error));
                }
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn flaw(&mut self, region: &Region, flaw: &'static str, offset: u64) -> Result<()> {
        self.note::<()>(Err(region.reader.damaged(Flaw(flaw), offset)), Damage::of_file).map(drop)
    }

    fn header(&mut self, region: &Region) -> Result<()> {
        let Some(file) = region.reader.file() else { return Ok(()) };
        let Some(bytes) = self.note(file.read(0, HEADER_USED), Damage::of_file)? else {
            return Ok(());
        };
        for copy in (0..2)
            .filter(|&copy| Identity::parse_copy(&bytes, copy) != Ok(region.reader.identity()))
        {
            self.flaw(region, "a copy of the header is unreadable", copy as u64 * BLOCK_LEN)?;
        }
        if self
            .note(Header::read(file), Damage::of_file)?
            .is_some_and(|header| header.recovery == Some(Recovery::UnreadableSlot))
        {
            self.flaw(region, "a slot of the header is unreadable", 0)?;
        }
        Ok(())
    }

    fn blocks(&mut self, region: &Region) -> Result<()> {
        if !self.seen.insert(region.reader.id()) {
            return Ok(());
        }
        self.report.files += 1;
        let Some(healing) =
            self.note(heal::heal(&region.reader, &|| self.progress.advance(0)), Damage::of_file)?
        else {
            return Ok(());
        };
        for &offset in healing.rebuilt.keys() {
            self.flaw(region, "a block has changed, and repair can rebuild it", offset)?;
        }
        for offset in healing.ruined {
            self.flaw(region, "a block has changed", offset)?;
        }
        for offset in healing
            .unprotected
            .into_iter()
            .chain(Some(healing.reach).filter(|&reach| reach < region.covered))
        {
            self.flaw(region, "parity is wrong or missing", offset)?;
        }
        Ok(())
    }

    /// A commit of a head or single file, and the sealed regions that it lists.
    fn commit(&mut self, head: &Region) -> Result<()> {
        let fresh = Region::at(head.reader.afresh(), head.commit)
            .map(|fresh| Arc::new(Region { covered: head.covered, ..fresh }));
        let Some(head) = self.note(fresh, Damage::of_file)? else { return Ok(()) };
        self.blocks(&head)?;
        for layer in &head.catalog.layers {
            self.tree(&head, layer, None)?;
            for listed in pool::listing(&head, layer.id, &Span::All)
                .filter(|_| self.shared.form == Form::Folder)
                .collect::<Vec<_>>()
            {
                if let Some((area, sealed)) =
                    self.note(listed, |error| Damage::of_bounds(error, &layer.spec, Bounds::ALL))?
                {
                    self.sealed(&head, layer, area, sealed)?;
                }
            }
        }
        Ok(())
    }

    fn sealed(
        &mut self,
        head: &Region,
        layer: &LayerState,
        area: Area,
        sealed: SealedRef,
    ) -> Result<()> {
        if self.seen.contains(&sealed.file()) {
            return Ok(());
        }
        let opened = self.shared.open_sealed(head, layer.id, area, sealed);
        let Some(region) =
            self.note(opened, |error| Damage::of_bounds(error, &layer.spec, area.bounds()))?
        else {
            return Ok(());
        };
        self.header(&region)?;
        self.blocks(&region)?;
        region
            .catalog
            .layer(layer.id)
            .map_or(Ok(()), |layer| self.tree(&region, layer, Some((head, area))))
    }

    fn tree(
        &mut self,
        region: &Region,
        layer: &LayerState,
        under: Option<(&Region, Area)>,
    ) -> Result<()> {
        let mut cursor = Cursor::new(&region.reader, layer.root, Span::All);
        let (mut sound, mut count, mut whole) = (HashSet::new(), 0, true);
        loop {
            let mut round: Vec<(Key, Stored)> = Vec::new();
            while round.len() < ROUND {
                let Some((key, entry)) = cursor.next_or_gap() else { break };
                let bounds = under
                    .filter(|_| key.is_empty())
                    .map_or(key.bounds(), |(_, area)| area.bounds());
                match self.note(entry, |error| Damage::of_bounds(error, &layer.spec, bounds))? {
                    Some(IndexEntry::Stored(stored)) => round.push((key, stored)),
                    entry => whole &= entry.is_some(),
                }
            }
            if round.is_empty() {
                break;
            }
            if sound.len() >= MAX_REMEMBERED {
                sound.clear();
            }
            let records: Vec<_> = round
                .iter()
                .map(|(_, stored)| stored.record)
                .filter(|&record| sound.insert(record))
                .collect();
            let results =
                self.shared.options.threads.only_if(records.len() > 64).map(&records, |&at| {
                    let record = region.reader.record(at)?;
                    if self.decode {
                        region.decode(layer.id, &record, &mut Vec::new())
                    } else {
                        Ok(())
                    }
                });
            for (record, error) in records
                .iter()
                .zip(results)
                .filter_map(|(record, result)| Some((record, result.err()?)))
            {
                sound.remove(record);
                for (key, _) in round.iter().filter(|(_, stored)| stored.record == *record) {
                    let newer =
                        |head: &Region| head.reader.find(head.catalog.root(layer.id)?, key).ok()?;
                    let is_replaced = under.is_some_and(|(head, _)| newer(head).is_some());
                    self.note::<()>(Err(error.clone()), |error| {
                        if is_replaced {
                            Damage::of_file(error)
                        } else {
                            Damage::of_chunk(error, &layer.spec, key)
                        }
                    })?;
                }
            }
            count += round.len() as u64;
            self.progress.advance(if self.decode { round.len() as u64 } else { 0 })?;
        }
        self.report.chunks += count;
        if whole && count != layer.chunks {
            self.flaw(region, "a layer's count is wrong", region.commit.catalog.offset)
        } else {
            Ok(())
        }
    }
}
