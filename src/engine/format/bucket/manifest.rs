//! The list of a backup's region files, and the objects that hold each.

use super::page::PageRef;
use super::{MALFORMED, Object, Piece};
use crate::engine::format::header::{Identity, Role, Slot};
use crate::engine::format::record::CommitRef;
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{DatabaseId, FileId, Flaw, LayerId, Version};

/// What a region file's header says, which is all that a bucket keeps of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Heading {
    pub(crate) identity: Identity,
    pub(crate) commit: CommitRef,
    pub(crate) covered: u64,
}

impl Heading {
    pub(crate) fn header(&self) -> Vec<u8> {
        self.identity.header(&Slot::synced(0, self.commit, self.covered))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        let Identity { version, role, database, file } = self.identity;
        out.push(version as u8);
        [database.0, file.0].into_iter().for_each(|id| wire::put_u64(out, id));
        CommitRef::encode_if(Some(self.commit), out);
        wire::put_varint(out, self.covered);
        let Role::Sealed { layer, area } = role else { return out.push(0) };
        out.push(1);
        wire::put_varint(out, layer.0.into());
        area.into_iter().for_each(|coordinate| wire::put_signed(out, coordinate));
    }

    pub(super) fn parse(fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        let [version] = fields.array()?;
        let version = Version::numbered(version.into()).ok_or(MALFORMED)?;
        let (database, file) = (DatabaseId(fields.u64()?), FileId(fields.u64()?));
        let (commit, covered) = (CommitRef::parse_if(fields)?.ok_or(MALFORMED)?, fields.count()?);
        let role = match fields.array()? {
            [0] => Role::Head,
            _ => Role::Sealed {
                layer: LayerId(fields.u32()?),
                area: [fields.signed()?, fields.signed()?, fields.signed()?],
            },
        };
        Ok(Self { identity: Identity { version, role, database, file }, commit, covered })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BackedFile {
    pub(crate) heading: Heading,
    /// All of it after the header.
    pub(crate) pieces: Vec<Piece>,
    /// The index of a sealed region of a user's layer, for the next backup to use again.
    pub(crate) leaves: Vec<PageRef>,
}

impl BackedFile {
    pub(crate) fn id(&self) -> FileId {
        self.heading.identity.file
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Object> {
        let leaves = self.leaves.iter().map(|leaf| leaf.object);
        self.pieces.iter().map(|piece| piece.object).chain(leaves)
    }
}

/// The files, in order of id.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Manifest(pub(crate) Vec<BackedFile>);

impl Manifest {
    pub(crate) fn file(&self, id: FileId) -> Option<&BackedFile> {
        self.0.get(self.0.binary_search_by_key(&id, BackedFile::id).ok()?)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        wire::put_list(&mut out, &self.0, |out, file| {
            file.heading.encode(out);
            Piece::encode_all(&file.pieces, out);
            wire::put_list(out, &file.leaves, |out, leaf| leaf.encode(out));
        });
        out
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let files = Fields(bytes).list(|fields| -> Result<BackedFile, Flaw> {
            Ok(BackedFile {
                heading: Heading::parse(fields)?,
                pieces: Piece::parse_all(fields, None)?,
                leaves: fields.list(|fields| PageRef::parse(fields, None))?,
            })
        })?;
        if files.is_sorted_by(|a, b| a.id() < b.id()) { Ok(Self(files)) } else { Err(MALFORMED) }
    }
}
