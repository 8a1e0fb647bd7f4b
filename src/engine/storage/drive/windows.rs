//! Windows is asked by the file's handle, which sees through links and mounted folders.

use std::fs::File;
use std::io;

use zerocopy::FromBytes;

use crate::engine::storage::raw::volume::information;

const FILE_FS_SIZE_INFORMATION: i32 = 3;
const FILE_FS_DEVICE_INFORMATION: i32 = 4;
const FILE_REMOVABLE_MEDIA: u32 = 0x1;
const FILE_REMOTE_DEVICE: u32 = 0x10;
const FILE_PORTABLE_DEVICE: u32 = 0x4_0000;

#[derive(FromBytes)]
#[repr(C)]
struct Device {
    _kind: u32,
    characteristics: u32,
}

#[derive(FromBytes)]
#[repr(C)]
struct Size {
    _units: u64,
    /// Within the user's quota.
    free_units: u64,
    sectors_per_unit: u32,
    sector_len: u32,
}

pub(super) fn may_vanish(file: &File) -> io::Result<bool> {
    let Device { characteristics, .. } = information(file, FILE_FS_DEVICE_INFORMATION)?;
    Ok(characteristics & (FILE_REMOVABLE_MEDIA | FILE_REMOTE_DEVICE | FILE_PORTABLE_DEVICE) != 0)
}

pub(super) fn free_room(file: &File) -> io::Result<u64> {
    let size: Size = information(file, FILE_FS_SIZE_INFORMATION)?;
    Ok(size
        .free_units
        .saturating_mul(u64::from(size.sectors_per_unit) * u64::from(size.sector_len)))
}
