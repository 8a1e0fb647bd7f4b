//! Bytes of any length as values: one value if they are few, and else numbered pieces, of which
//! only those that change are written again.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::Path;

use crate::engine::hash::xxh3_128;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::RECORDS_PREFIX;
use crate::interop::mirror::path::InnerPath;
use crate::limits::MAX_NAME_LEN;
use crate::{ErrorKind, Transaction, Values};

/// What all of a mirror's values start with.
pub(in crate::worlds::interop::mirror) const PREFIX: &str = "mirror/";
const PIECE_LEN: usize = 4 << 20;
/// The most that is read into memory as one record.
const MAX_RECORD_LEN: usize = 1 << 30;

pub(in crate::worlds::interop::mirror) struct Blob {
    /// The value that holds it if it is shorter than a piece.
    whole: String,
    /// What the names of its pieces start with.
    pieces: String,
}

impl Blob {
    pub fn of_file(path: &InnerPath) -> Self {
        // The longest end that a piece's name can have.
        const ROOM: usize = "mirror/pieces//18446744073709551615".len();
        match path.as_str().filter(|path| path.len() + ROOM <= MAX_NAME_LEN) {
            Some(path) => Self {
                whole: format!("{PREFIX}files/{path}"),
                pieces: format!("{PREFIX}pieces/{path}/"),
            },
            None => Self::named(format!("{PREFIX}hashed/{}", hash(path.as_bytes()))),
        }
    }

    pub fn manifest() -> Self {
        Self::named(format!("{RECORDS_PREFIX}manifest"))
    }

    /// The digests of a layer's chunks, or of those in one `part` of it.
    pub fn digests(layer: &str, part: [i32; 2]) -> Self {
        let [x, z] = part;
        Self::named(format!("{RECORDS_PREFIX}digests/{}/{x}.{z}", hash(layer.as_bytes())))
    }

    fn named(whole: String) -> Self {
        Self { pieces: format!("{whole}/"), whole }
    }

    fn piece(&self, index: u64) -> String {
        format!("{}{index}", self.pieces)
    }

    /// Makes it what `source` holds. After an error of the source it is only in part.
    pub fn store(
        &self,
        tx: &mut Transaction,
        mut source: impl Read,
        path: &Path,
    ) -> Result<Stored> {
        let (mut stored, mut piece, mut pieces) = (Stored::default(), Vec::new(), 0);
        loop {
            piece.clear();
            let read = (&mut source).take(PIECE_LEN as u64).read_to_end(&mut piece);
            stored.len += read.map_err(InteropError::io(path))? as u64;
            if pieces == 0 && piece.len() < PIECE_LEN {
                stored.is_changed |= set(tx, &self.whole, Some(&piece))?;
                break;
            } else if piece.is_empty() {
                stored.is_changed |= set(tx, &self.whole, None)?;
                break;
            }
            stored.is_changed |= set(tx, &self.piece(pieces), Some(&piece))?;
            pieces += 1;
            // Only the last piece may be short, even if the file has grown since.
            if piece.len() < PIECE_LEN {
                stored.is_changed |= set(tx, &self.whole, None)?;
                break;
            }
        }
        stored.is_changed |= self.remove_pieces(tx, pieces)?;
        Ok(stored)
    }

    pub fn remove(&self, tx: &mut Transaction) -> Result<()> {
        set(tx, &self.whole, None)?;
        self.remove_pieces(tx, 0).map(drop)
    }

    /// Takes back what the transaction has done to it.
    pub fn restore(&self, tx: &mut Transaction, before: &Values) -> Result<()> {
        set(tx, &self.whole, before.get(&self.whole)?.as_deref())?;
        let mut pieces = 0;
        while let Some(piece) = before.get(&self.piece(pieces))? {
            set(tx, &self.piece(pieces), Some(&piece))?;
            pieces += 1;
        }
        self.remove_pieces(tx, pieces).map(drop)
    }

    fn remove_pieces(&self, tx: &mut Transaction, first: u64) -> Result<bool> {
        let mut index = first;
        while set(tx, &self.piece(index), None)? {
            index += 1;
        }
        Ok(index > first)
    }

    /// Writes it to the file at `path`, which must come to `len` bytes if it is in pieces.
    pub fn copy_to(
        &self,
        values: &Values,
        len: u64,
        mut file: impl Write,
        path: &Path,
    ) -> Result<()> {
        let mut write = |bytes: &[u8]| file.write_all(bytes).map_err(InteropError::io(path));
        if let Some(whole) = values.get(&self.whole)? {
            return write(&whole);
        }
        for name in (0..len.div_ceil(PIECE_LEN as u64).max(1)).map(|index| self.piece(index)) {
            let missing = || {
                let cause = format!("the mirror lacks the value {:?}; mirror again", self.whole);
                crate::Error::new(ErrorKind::NotFound, cause)
            };
            write(&values.get(&name)?.ok_or_else(missing)?)?;
        }
        Ok(())
    }

    /// All of it, for the mirror's own records.
    pub fn load(&self, values: &Values) -> Result<Option<Vec<u8>>> {
        if let Some(whole) = values.get(&self.whole)? {
            return Ok(Some(whole.to_vec()));
        }
        let (mut bytes, mut index) = (Vec::new(), 0);
        while let Some(piece) = values.get(&self.piece(index))? {
            if bytes.len() + piece.len() > MAX_RECORD_LEN {
                let cause = format!("{} is over the limit of {MAX_RECORD_LEN} bytes", self.whole);
                return Err(crate::Error::new(ErrorKind::OverLimit, cause).into());
            }
            bytes.extend_from_slice(&piece);
            index += 1;
        }
        Ok((index > 0).then_some(bytes))
    }

    pub fn save(&self, tx: &mut Transaction, bytes: &[u8]) -> Result<()> {
        self.store(tx, bytes, Path::new(&self.whole)).map(drop)
    }
}

/// Tells which values belong to any of some blobs.
pub(in crate::worlds::interop::mirror) struct Blobs {
    wholes: HashSet<String>,
    pieces: HashSet<String>,
}

impl Blobs {
    pub fn own(&self, name: &str) -> bool {
        let without_index = name.trim_end_matches(|c: char| c.is_ascii_digit());
        self.wholes.contains(name) || self.pieces.contains(without_index)
    }
}

impl FromIterator<Blob> for Blobs {
    fn from_iter<T: IntoIterator<Item = Blob>>(blobs: T) -> Self {
        let (wholes, pieces) = blobs.into_iter().map(|blob| (blob.whole, blob.pieces)).unzip();
        Self { wholes, pieces }
    }
}

#[derive(Default)]
pub(in crate::worlds::interop::mirror) struct Stored {
    pub len: u64,
    pub is_changed: bool,
}

impl Stored {
    /// Takes in a later attempt at the same file.
    pub fn then(&mut self, later: Self) {
        *self = Self { len: later.len, is_changed: self.is_changed || later.is_changed };
    }
}

/// Puts or removes a value unless it is so already, and says whether it was not.
fn set(tx: &mut Transaction, name: &str, bytes: Option<&[u8]>) -> Result<bool> {
    match tx.get_value(name) {
        Ok(old) if old.as_deref() == bytes => return Ok(false),
        // Writing over a damaged value heals it.
        Err(error) if error.kind() != ErrorKind::Damaged => return Err(error.into()),
        _ => {}
    }
    match bytes {
        Some(bytes) => tx.put_value(name, bytes)?,
        None => tx.remove_value(name)?,
    }
    Ok(true)
}

fn hash(name: &[u8]) -> String {
    format!("{:032x}", xxh3_128(name))
}
