//! Finds records without the index, by trying every offset, in time linear in the bytes.

use std::collections::HashSet;

use super::reader::Reader;
use crate::engine::error::Result;
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::record::{MAX_HEADER_LEN, Owner, RecordHeader, RecordRef};
use crate::engine::format::{FileId, checksum};

const WINDOW_LEN: u64 = 1 << 20;
/// Bytes that may be hashed in vain for each byte of the file.
const WORK_PER_BYTE: u64 = 8;
/// Records that get a say in what the file's id is.
const MAX_VOTERS: usize = 1 << 16;

/// Offers `judge` whatever looks like a record, with its whole bytes. What it accepts is skipped.
fn candidates(
    reader: &Reader,
    go_on: &dyn Fn() -> Result<()>,
    mut judge: impl FnMut(u64, RecordHeader, Owner, &[u8]) -> Result<bool>,
) -> Result<()> {
    let (mut offset, mut budget) = (HEADER_LEN, reader.end().saturating_mul(WORK_PER_BYTE));
    while offset < reader.end() {
        go_on()?;
        let start = offset;
        let window = reader.unchecked_bytes(
            start,
            (reader.end() - start).min(WINDOW_LEN + MAX_HEADER_LEN as u64) as usize,
        )?;
        while offset < reader.end().min(start + WINDOW_LEN) {
            let rest = &window[(offset - start) as usize..];
            let fits =
                |header: &RecordHeader| header.len as u64 <= budget.min(reader.end() - offset);
            let candidate = RecordHeader::parse(rest)
                .ok()
                .filter(fits)
                .and_then(|header| Some((header, header.owner(rest).ok()?)));
            let Some((header, owner)) = candidate else {
                offset += 1;
                continue;
            };
            let bytes = rest.get(..header.len).map_or_else(
                || reader.unchecked_bytes(offset, header.len),
                |bytes| Ok(bytes.into()),
            )?;
            if judge(offset, header, owner, &bytes)? {
                offset += header.len as u64;
            } else {
                (offset, budget) = (offset + 1, budget - header.len as u64);
            }
        }
    }
    Ok(())
}

/// Calls `found` for each whole record, oldest first.
pub(crate) fn records(
    reader: &Reader,
    go_on: &dyn Fn() -> Result<()>,
    mut found: impl FnMut(RecordRef, Owner) -> Result<()>,
) -> Result<()> {
    candidates(reader, go_on, |offset, header, owner, bytes| {
        let at = RecordRef { offset, tag: header.tag() };
        if header.check(bytes, reader.id(), at).is_ok() {
            found(at, owner).map(|()| true)
        } else {
            Ok(false)
        }
    })
}

/// For a file that has lost its header: an id under which its checksums hold. The id enters a
/// checksum by XOR, so each record implies one, and two that agree are right.
pub(crate) fn implied_id(
    reader: &Reader,
    go_on: &dyn Fn() -> Result<()>,
) -> Result<Option<FileId>> {
    let (mut implied, mut agreed) = (HashSet::new(), None);
    candidates(reader, go_on, |offset, header, _, bytes| {
        if agreed.is_none() && implied.len() < MAX_VOTERS {
            let id = header.checksum() ^ checksum::placed(&bytes[4..], FileId(0), offset);
            agreed = (!implied.insert(id)).then_some(FileId(id.into()));
        }
        Ok(agreed.is_some())
    })?;
    Ok(agreed)
}
