//! Writes the region files of a rollback beside the old ones, and then moves them into place.

use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry as Place};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::WORK_PREFIX;
use super::regions::{RegionPlan, only_whole};
use crate::interop::access::{Access, set_mode};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{entries, open_regular, remove_file, sync_file, sync_folder};
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::layout::anvil_writer::AnvilWriter;
use crate::interop::minecraft::layout::{Entry, Layout, NewRegion};
use crate::interop::minecraft::names::{Area, FileName};
use crate::interop::minecraft::region::{Region, RegionFile};
use crate::interop::reader::Packed;
use crate::{ChangeKind, Chunk, Layer, Position, Progress};

#[derive(Default)]
pub(super) struct Staged {
    /// The hidden folder in each folder of regions. Those may be on different disks.
    hidden: BTreeMap<PathBuf, TempDir>,
    /// Files to remove once the new ones are in place.
    stale: Vec<PathBuf>,
}

impl Staged {
    /// Removes what a killed rollback had staged in `folder`.
    pub fn clear_leftovers(folder: &Path) -> Result<()> {
        for entry in if folder.is_dir() { entries(folder)? } else { Vec::new() } {
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with(WORK_PREFIX) && path.is_dir() {
                fs::remove_dir_all(&path).map_err(InteropError::io(&path))?;
            }
        }
        Ok(())
    }

    /// Writes one region. `shape` is the name and the layout for it if there is no file to go by.
    pub fn add(
        &mut self,
        folder: &Path,
        plan: &RegionPlan,
        earlier: Option<&Layer>,
        shape: (String, Layout),
    ) -> Result<()> {
        let hidden = self.hidden_in(folder)?;
        // The plan has made sure that a file that is damaged lies wholly within the area.
        let old = match plan.file.as_ref().map(Region::open).transpose() {
            Err(InteropError::Damaged { .. }) => None,
            opened => opened?,
        };
        let slots = |region: &Region| (0..SLOTS).filter_map(|slot| region.time(slot)).count();
        let old = old.filter(|old| slots(old) > 0).zip(plan.file.as_ref());
        let all_go = plan.changes.iter().all(|(_, kind)| *kind == ChangeKind::Removed);
        let is_left_empty =
            all_go && old.as_ref().is_some_and(|it| slots(&it.0) == plan.changes.len());

        let then = |position| earlier.map_or(Ok(None), |layer| layer.get(position));
        let place = |file: &RegionFile| hidden.join(file.path.file_name().unwrap_or_default());
        match old {
            // Without a file, a stale twin would be taken for the region.
            Some(_) if is_left_empty && !plan.has_twins => {}
            Some((old, file)) if old.layout() == Layout::Anvil && !is_left_empty => {
                // A patched file keeps the room of removed chunks, which a trim is there to free.
                let is_trim = earlier.is_none();
                match is_trim
                    .then(|| write_anew(Some(old), plan, &then, Layout::Anvil, &place(file)))
                {
                    None | Some(Err(InteropError::Damaged { .. })) => {
                        patch_anvil(file, plan, &then, &place(file))?;
                    }
                    Some(written) => written?,
                }
            }
            Some((old, file)) => {
                let layout = old.layout();
                write_anew(Some(old), plan, &then, layout, &place(file))?;
            }
            None => write_anew(None, plan, &then, shape.1, &hidden.join(shape.0))?,
        }
        if let Some(file) = &plan.file {
            let externals = plan.changes.iter().filter_map(|(at, _)| file.externals.get(at));
            let is_replaced =
                |old: &&Path| hidden.join(old.file_name().unwrap_or_default()).exists();
            let old_files = externals.map(PathBuf::as_path).chain([&*file.path]);
            self.stale.extend(old_files.filter(|old| !is_replaced(old)).map(Path::to_owned));
        }
        Ok(())
    }

    fn hidden_in(&mut self, folder: &Path) -> Result<PathBuf> {
        let place = match self.hidden.entry(folder.into()) {
            Place::Occupied(known) => return Ok(known.get().path().into()),
            Place::Vacant(place) => place,
        };
        if !folder.exists() {
            fs::create_dir(folder).map_err(InteropError::io(folder))?;
            Access::copy(&Path::new(".").join(folder).with_file_name(""), folder)?;
        }
        let hidden = tempfile::Builder::new().prefix(WORK_PREFIX).tempdir_in(folder);
        Ok(place.insert(hidden.map_err(InteropError::io(folder))?).path().into())
    }

    /// Syncs the new files, and gives them the owner and the permissions of the old ones.
    pub fn make_ready(&self) -> Result<()> {
        for (new, place) in self.moves()? {
            sync_file(&new)?;
            if place.exists() {
                Access::copy(&place, &new)?;
            } else if let Some((folder, own)) =
                place.parent().and_then(Access::of).zip(Access::of(&new))
            {
                folder.owner.give(&new, &place)?;
                set_mode(&new, own.mode & folder.mode)?;
            }
        }
        Ok(())
    }

    /// Terrain comes last, so that a trim that is cut short still finds what it has not finished.
    pub fn move_into_place(self, progress: &Progress) -> Result<()> {
        let moves = self.moves()?;
        progress.start(moves.len() as u64);
        let mut folders = Vec::from_iter(self.hidden);
        folders.sort_by_key(|(folder, _)| folder.ends_with("region"));
        for (folder, hidden) in folders {
            let is_here = |path: &Path| path.parent() == Some(&folder);
            for (new, place) in moves.iter().filter(|(_, place)| is_here(place)) {
                fs::rename(new, place).map_err(InteropError::io(place))?;
                // Stopping now would leave the area half done, so a cancellation is not heeded.
                let _cancelled = progress.advance(1);
            }
            self.stale
                .iter()
                .filter(|path| is_here(path))
                .try_for_each(|path| remove_file(path))?;
            hidden.close().map_err(InteropError::io(&folder))?;
            sync_folder(&folder)?;
        }
        Ok(())
    }

    /// Each new file and its place. External chunks come before the regions that point at them.
    fn moves(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut moves = Vec::new();
        for (folder, hidden) in &self.hidden {
            let mut files = entries(hidden.path())?;
            files.sort_by_key(|it| matches!(FileName::of(&it.file_name()), FileName::Region(_)));
            moves.extend(files.iter().map(|file| (file.path(), folder.join(file.file_name()))));
        }
        Ok(moves)
    }
}

/// Reads a chunk as it was at the checkpoint.
type Then<'a> = &'a dyn Fn(Position) -> crate::Result<Option<Chunk>>;

/// Changes a copy of the file, in which every other chunk keeps its bytes, readable or not.
fn patch_anvil(old: &RegionFile, plan: &RegionPlan, then: Then, path: &Path) -> Result<()> {
    let mut original = open_regular(&old.path)?.0;
    let copied = fs::File::create_new(path).and_then(|mut copy| io::copy(&mut original, &mut copy));
    let mut writer =
        copied.and_then(|_| AnvilWriter::open(path)).map_err(InteropError::io(path))?;
    for &(position, _) in &plan.changes {
        match then(position)? {
            Some(chunk) => {
                writer
                    .put(position, chunk.stamp().time(), &chunk)
                    .map_err(InteropError::io(path))?;
            }
            None => writer.remove(position),
        }
    }
    writer.finish().map_err(InteropError::io(path))
}

fn write_anew(
    old: Option<Region>,
    plan: &RegionPlan,
    then: Then,
    layout: Layout,
    path: &Path,
) -> Result<()> {
    let (area, old) = (plan.area, RefCell::new(old));
    let changed: Vec<_> = plan.changes.iter().map(|(position, _)| Area::of(*position).1).collect();
    let chunk = |slot: usize| -> Result<Option<(u64, Vec<u8>)>> {
        if changed.contains(&slot) {
            return Ok(then(area.position(slot))?.map(|it| (it.stamp().time(), it.to_vec())));
        }
        let packed = old.borrow_mut().as_mut().map_or(Ok(None), |old| old.packed(slot));
        match packed.and_then(|packed| packed.map(Packed::unpacked).transpose()) {
            Err(InteropError::Damaged { path, cause, .. }) => Err(only_whole(area, path, &cause)),
            plain => Ok(plain?.map(|plain| (plain.stamp.time(), plain.bytes))),
        }
    };
    // Read twice, since the tables come first and a region need not fit in memory.
    let mut entries = BTreeMap::new();
    for slot in 0..SLOTS {
        let entry =
            |(time, payload): (u64, Vec<u8>)| (slot, Entry { len: payload.len() as u32, time });
        entries.extend(chunk(slot)?.map(entry));
    }
    let read = |slot| Ok(chunk(slot)?.map(|(_, payload)| payload).unwrap_or_default());
    NewRegion { area, entries, read: &read }.write(layout, path)
}
