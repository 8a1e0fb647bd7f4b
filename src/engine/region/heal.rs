//! Checks a file's blocks against its parity frames, and rebuilds those that parity can.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::open::Header;
use super::reader::Reader;
use super::{Region, scan};
use crate::engine::error::Result;
use crate::engine::format::BLOCK_LEN;
use crate::engine::format::header::{HEADER_LEN, Identity};
use crate::engine::format::parity::{MAX_BLOCKS, Parity};
use crate::engine::format::record::{CommitRef, Owner};
use crate::engine::storage::File;

/// Sound frames cover each block about once. This much work is enough for any sound file.
const WORK_PER_BYTE: u64 = 4;

#[derive(Default)]
pub(crate) struct Healing {
    /// Blocks as they should be, by offset.
    pub(crate) rebuilt: BTreeMap<u64, Vec<u8>>,
    /// Offsets of blocks that are wrong and stay so.
    pub(crate) ruined: BTreeSet<u64>,
    /// Offsets from which parity is itself wrong or missing.
    pub(crate) unprotected: Vec<u64>,
    /// Where the last frame ends.
    pub(crate) reach: u64,
}

/// Blocks as they should be, by offset.
pub(crate) type Mends = Arc<BTreeMap<u64, Vec<u8>>>;

/// What parity can put right in one file.
#[derive(Clone, Default)]
pub(crate) struct Mending(Mends);

impl Mending {
    /// It reads the whole file.
    pub(crate) fn of(region: &Region) -> Result<Self> {
        Ok(Self(Arc::new(heal(&region.reader, &|| Ok(()))?.rebuilt)))
    }

    /// The commit that `header` gives, with its catalog put right too, and how many blocks were.
    pub(crate) fn open(file: Arc<File>, header: &Header) -> Result<(Arc<Region>, u64)> {
        let (commit, covered) = (header.slot.commit, header.slot.covered);
        let plain = Reader::plain(file.clone(), header.identity, commit.end, file.path(), None);
        let reader = plain.published(commit.end, false);
        let mending = Self(Arc::new(heal(&reader, &|| Ok(()))?.rebuilt));
        let reader = if mending.0.is_empty() { reader } else { reader.mended(&mending.0) };
        Ok((Arc::new(Region { covered, ..Region::at(reader, commit)? }), mending.blocks()))
    }

    /// The same for a sealed region that has lost its header. Its last catalog is its commit, and
    /// checksums hold only in the file that `identity` names. `None` if there is no such catalog.
    pub(crate) fn open_headless(
        file: Arc<File>,
        identity: Identity,
        end: u64,
    ) -> Result<Option<(Arc<Region>, u64)>> {
        let plain = Reader::plain(file.clone(), identity, end, file.path(), None);
        let healing = heal(&plain, &|| Ok(()))?;
        // Parity that is whole to the end vouches that no later catalog has been overlooked.
        if healing.reach != end || !healing.ruined.is_empty() {
            return Ok(None);
        }
        let (mending, mut last) = (Self(Arc::new(healing.rebuilt)), None);
        let reader = plain.mended(&mending.0);
        scan::records(&reader, &|| Ok(()), |at, owner| {
            last = Some(at).filter(|_| owner == Owner::Catalog).or(last);
            Ok(())
        })?;
        let Some(catalog) = last else { return Ok(None) };
        let covered = end / BLOCK_LEN * BLOCK_LEN;
        let region = Region { covered, ..Region::at(reader, CommitRef { end, catalog })? };
        Ok(Some((Arc::new(region), mending.blocks() + HEADER_LEN / BLOCK_LEN)))
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.0.len() as u64
    }

    /// Any commit of the file, with those blocks as they should be. The file stays as it is.
    pub(crate) fn apply(&self, region: &Arc<Region>) -> Result<Arc<Region>> {
        if self.0.is_empty() {
            Ok(region.clone())
        } else {
            region.read_by(region.reader.mended(&self.0))
        }
    }
}

pub(crate) fn heal(reader: &Reader, go_on: &dyn Fn() -> Result<()>) -> Result<Healing> {
    let mut healing = Healing { reach: HEADER_LEN, ..Healing::default() };
    let (mut budget, mut run_end) = (reader.end().saturating_mul(WORK_PER_BYTE), HEADER_LEN);
    reader.unchecked_pieces(HEADER_LEN, reader.end(), |start, piece| {
        for (offset, block) in
            (start..).step_by(BLOCK_LEN as usize).zip(piece.chunks(BLOCK_LEN as usize))
        {
            let fits = |&len: &usize| len as u64 <= budget.min(reader.end() - offset);
            let Some(len) = Parity::frame_len(block).filter(fits) else { continue };
            budget -= len as u64;
            let frame = Parity::parse(&reader.unchecked_bytes(offset, len)?, reader.id(), offset);
            let Some(frame) = frame
                .filter(|frame| frame.start >= HEADER_LEN && frame.end() - frame.start <= budget)
            else {
                continue;
            };
            budget -= frame.end() - frame.start;
            // A run follows the one before it, or else that one's frame.
            let skips_a_run =
                frame.start > run_end && frame.start != healing.reach / BLOCK_LEN * BLOCK_LEN;
            // A frame follows its run or another frame, unless it is the first of a very long run's.
            let skips_a_frame = offset != frame.end()
                && offset != healing.reach.next_multiple_of(BLOCK_LEN)
                && frame.checksums.len() < MAX_BLOCKS;
            if skips_a_run || skips_a_frame {
                healing.unprotected.push(run_end);
            }
            (run_end, healing.reach) = (run_end.max(frame.end()), offset + len as u64);
            healing.check_run(reader, &frame, offset)?;
        }
        go_on()
    })?;
    // A mirror may have brought back what another frame could not.
    healing.ruined.retain(|offset| !healing.rebuilt.contains_key(offset));
    Ok(healing)
}

impl Healing {
    fn check_run(&mut self, reader: &Reader, frame: &Parity, frame_offset: u64) -> Result<()> {
        let mut now = Parity::with_groups(frame.start, frame.groups());
        reader.unchecked_pieces(frame.start, frame.end(), |_, blocks| {
            now.add(blocks, reader.id());
            Ok(())
        })?;
        if now.checksums == frame.checksums && now.xors != frame.xors {
            self.unprotected.push(frame_offset);
        }
        for index in (0..frame.checksums.len())
            .filter(|&index| now.checksums[index] != frame.checksums[index])
        {
            let offset = frame.start + index as u64 * BLOCK_LEN;
            let block = reader.unchecked_bytes(offset, BLOCK_LEN as usize)?.into_owned();
            match frame.rebuild(&now, index, block, reader.id()) {
                // The earlier frame counts: a later one may have been made of rotten bytes.
                Some(block) => _ = self.rebuilt.entry(offset).or_insert(block),
                None => _ = self.ruined.insert(offset),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::format::LayerId;
    use crate::engine::format::layer::LayerSpec;
    use crate::engine::region::fixture;
    use crate::engine::region::writer::Durability;
    use crate::engine::storage::Storage;

    #[test]
    fn bookkeeping_survives_any_two_blocks_and_each_ruined_block_is_noticed() {
        let (mut writer, file) = fixture::head(&Storage::memory());
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(1), vec![0; 3 * BLOCK_LEN as usize]);
        rng.fill(&mut bytes);
        writer.draft.declare(&LayerSpec::unnamed(LayerId::CHECKPOINTS));
        writer.draft.write_note(&bytes).unwrap();
        let vital = writer.draft.write_bookkeeping(&bytes[..6000]).unwrap();
        writer.draft.catalog.ledger = Some(vital);
        writer.commit(Durability::Durable).unwrap();
        let (region, end) = (writer.region(), writer.region().commit.end);
        let sound = file.read(0, end as usize).unwrap();

        for second in (HEADER_LEN..end).step_by(BLOCK_LEN as usize) {
            for first in (HEADER_LEN..=second).step_by(BLOCK_LEN as usize) {
                for at in [first, second] {
                    file.write_at(at, &vec![0xA5; BLOCK_LEN.min(end - at) as usize]).unwrap();
                }
                let found = heal(&region.reader.afresh(), &|| Ok(())).unwrap();
                let wrong = found.rebuilt.len() + found.ruined.len() + found.unprotected.len();
                assert!(wrong > 0 || found.reach < end, "{first} and {second}");
                let mended = region.reader.mended(&Arc::new(found.rebuilt));
                assert!(mended.record(vital).is_ok(), "{first} and {second}");
                assert!(Region::at(mended, region.commit).is_ok(), "{first} and {second}");
                file.write_at(0, &sound).unwrap();
            }
        }
    }
}
