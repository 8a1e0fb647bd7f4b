//! Pumpkin's `.pump`: NBT without a root name, whose compound `chunks` has a zstd frame under each
//! slot's number. It keeps no times.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::held::{self, HeldRegion};
use super::{LEVEL, Layout, NewRegion, len_field};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::nbt::{self, Compound};

pub(super) fn open(path: &Path) -> Result<HeldRegion> {
    let file = held::read_file(path)?;
    let damaged = |cause: &str| InteropError::damaged(path, None, cause);
    let chunks =
        Compound::whole_unnamed_root(&file).and_then(|root| root.get("chunks")?.compound());
    let mut region = HeldRegion::new(Layout::Pump);
    for (name, value) in chunks.ok_or_else(|| damaged("it is not the NBT of a .pump region"))? {
        let slot = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
        let slot = slot.filter(|&slot| slot < SLOTS);
        let (slot, frame) =
            slot.zip(value.bytes()).ok_or_else(|| damaged("one of its chunks is not a slot's"))?;
        region.add_frame(slot, 0, frame.to_vec()).map_err(|error| damaged(&error.to_string()))?;
    }
    Ok(region)
}

pub(super) fn write(region: &NewRegion, path: &Path) -> io::Result<()> {
    let mut file = BufWriter::new(File::create_new(path)?);
    file.write_all(&[nbt::COMPOUND])?;
    for (name, coordinate) in ["x", "z"].into_iter().zip(region.area.coordinates()) {
        file.write_all(&field(nbt::INT, name))?;
        file.write_all(&coordinate.to_be_bytes())?;
    }
    file.write_all(&field(nbt::COMPOUND, "chunks"))?;
    for &slot in region.entries.keys() {
        let frame = zstd::bulk::compress(&region.payload(slot)?, LEVEL.into())?;
        file.write_all(&field(nbt::BYTE_ARRAY, &slot.to_string()))?;
        file.write_all(&len_field(frame.len())?)?;
        file.write_all(&frame)?;
    }
    file.write_all(&[nbt::END; 2])?;
    file.flush()
}

fn field(tag: u8, name: &str) -> Vec<u8> {
    [&[tag][..], &(name.len() as u16).to_be_bytes(), name.as_bytes()].concat()
}
