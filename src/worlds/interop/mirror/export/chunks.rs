//! Writes one file of chunks. Where the checkpoint cannot say what a chunk was, the one in the
//! file that it replaces is carried over.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::interop::error::{InteropError, Result};
use crate::interop::files::remove_file;
use crate::interop::job::Job;
use crate::interop::luanti::world::Map;
use crate::interop::luanti::writer::MapWriter;
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::export::{PlannedRegion, write_region};
use crate::interop::minecraft::layout::{Entry, NewRegion};
use crate::interop::minecraft::region::{Region, RegionFile};
use crate::interop::mirror::past::{Knowledge, PastLayer, Unknowns, Verdict};
use crate::interop::reader::{Packed, Reader};
use crate::{Bounds, ErrorKind, Layer};

pub(super) struct RegionTask<'a> {
    pub region: PlannedRegion,
    pub past: PastLayer<'a>,
    pub knowledge: Knowledge,
    /// The region's file in the destination.
    pub live: Option<PathBuf>,
}

pub(super) struct MapTask<'a> {
    pub layer: &'a Layer,
    pub past: PastLayer<'a>,
    /// Within the destination.
    pub path: PathBuf,
    pub has_axes: bool,
}

pub(super) fn is_damage(error: &InteropError) -> bool {
    matches!(error, InteropError::Database(error) if error.kind() == ErrorKind::Damaged)
}

impl RegionTask<'_> {
    pub fn write(&self, job: &Job, root: &Path) -> Result<Unknowns> {
        let path = root.join(&self.region.path);
        if self.knowledge == Knowledge::Whole {
            match write_region(job, &self.region, root) {
                Err(error) if is_damage(&error) && path.exists() => remove_file(&path)?,
                Err(error) if is_damage(&error) => {}
                written => return written.map(|()| Unknowns::default()),
            }
        }
        self.write_merged(job, &path)
    }

    fn write_merged(&self, job: &Job, path: &Path) -> Result<Unknowns> {
        let PlannedRegion { ref layer, area, layout, .. } = self.region;
        let live = self.live.as_deref().map(|live| RegionFile::alone(live.into(), area));
        let live = RefCell::new(if_readable(live.as_ref().map(Region::open).transpose())?);
        let live_chunk =
            |slot| if_readable(live.borrow_mut().as_mut().map_or(Ok(None), |live| live.read(slot)));
        let (mut unknowns, mut entries) = (Unknowns::default(), BTreeMap::new());
        let mut is_carried = [false; SLOTS];
        for (slot, is_carried) in is_carried.iter_mut().enumerate() {
            let (position, now) = (area.position(slot), live_chunk(slot)?);
            let verdict = self.past.judge(position, self.knowledge, Ok(now.as_ref()))?;
            unknowns.note(position, &verdict);
            *is_carried = matches!(verdict, Verdict::Unknown | Verdict::Damaged);
            let chunk = match *is_carried {
                true => now.map(|now| (now.bytes.len(), now.stamp)),
                false => layer.get(position)?.map(|then| (then.len(), then.stamp())),
            };
            let entry =
                |(len, stamp): (usize, crate::Stamp)| Entry { len: len as u32, time: stamp.time() };
            entries.extend(chunk.map(|chunk| (slot, entry(chunk))));
        }
        let read = |slot: usize| {
            job.progress.advance(1)?;
            let payload = match is_carried[slot] {
                true => live_chunk(slot)?.map(|now| now.bytes),
                false => layer.get(area.position(slot))?.map(|then| then.to_vec()),
            };
            Ok(payload.unwrap_or_default())
        };
        if !entries.is_empty() {
            NewRegion { area, entries, read: &read }.write(layout, path)?;
        }
        Ok(unknowns)
    }
}

impl MapTask<'_> {
    pub fn write(&self, job: &Job, root: &Path) -> Result<Unknowns> {
        let (name, mut unknowns) = (self.layer.name(), Unknowns::default());
        let mut map = MapWriter::create(&root.join(&self.path), self.has_axes)?;
        let mut is_sound = true;
        for entry in self.layer.iter() {
            let position = entry.as_ref().ok().map(|entry| entry.position());
            match entry.map_err(Into::into).and_then(|entry| map.put_entry(name, &entry)) {
                Err(error) if is_damage(&error) => {
                    is_sound = false;
                    unknowns.damaged.add(position.unwrap_or_default());
                }
                put => put?,
            }
            job.progress.advance(1)?;
        }
        let (knowledge, live) = (self.past.knowledge_of_map(), job.destination.join(&self.path));
        if job.overwrite
            && (!is_sound || knowledge != Knowledge::Whole)
            && live.is_file()
            && let Some(live) = if_readable(Map::open(&live).map(Some))?
        {
            for position in if_readable(live.positions(Bounds::ALL).map(Some))?.unwrap_or_default()
            {
                let now =
                    live.get(0, position).and_then(|now| now.map(Packed::unpacked).transpose());
                let Some(now) = if_readable(now)? else { continue };
                match self.past.judge(position, knowledge, Ok(Some(&now)))? {
                    Verdict::Unknown => unknowns.unread.add(position),
                    Verdict::Damaged => {}
                    _ => continue,
                }
                map.put(name, position, &now.bytes)?;
                job.progress.advance(0)?;
            }
        }
        map.commit().map(|()| unknowns)
    }
}

/// What cannot be read in the destination cannot be carried over. It is set aside with its file.
fn if_readable<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(InteropError::Damaged { .. } | InteropError::Unsupported { .. }) => Ok(None),
        read => read,
    }
}
