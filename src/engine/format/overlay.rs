//! What an overlay stores beyond its chunks: which base it lies over, and a *mark* for each key
//! under which it hides something of that base.
//!
//! A layer's marks are a layer of their own, so sealing, history and repair keep them as they keep
//! chunks.

use super::wire::{self, Fields};
use super::{DatabaseId, Flaw, checksum};
use crate::engine::stamp::Stamp;

/// The catalog's feature that has the [`BaseLink`].
pub(super) const FEATURE: &str = "base";

/// A state of a database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BaseId {
    pub(crate) database: DatabaseId,
    pub(crate) commit: u64,
    pub(crate) time: u64,
}

impl std::fmt::Display for BaseId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "commit {} of the database {:016x}", self.commit, self.database.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BaseLink {
    pub(crate) base: BaseId,
    /// The id of a publish whose outcome is not yet known.
    pub(crate) publishing: Option<u64>,
    /// The overlay's last commit before one of its publishes became a part of the base, or 0.
    pub(crate) published: u64,
}

impl BaseLink {
    /// For an overlay that has lost its link. Any base counts as a patched one.
    pub(crate) const LOST: Self = Self {
        base: BaseId { database: DatabaseId(0), commit: 0, time: 0 },
        publishing: None,
        published: 0,
    };

    /// Without a publish under way.
    pub(crate) fn settled(self) -> Self {
        Self { publishing: None, ..self }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = self.base.database.0.to_le_bytes().to_vec();
        wire::put_varint(&mut out, self.base.commit);
        wire::put_varint(&mut out, self.base.time);
        if self.publishing.is_some() || self.published > 0 {
            wire::put_u64(&mut out, self.publishing.unwrap_or(0));
            wire::put_varint(&mut out, self.published);
        }
        out
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let mut fields = Fields(bytes);
        let database = DatabaseId(fields.u64()?);
        let base = BaseId { database, commit: fields.count()?, time: fields.varint()? };
        let publishing = if fields.0.is_empty() { 0 } else { fields.u64()? };
        let published = if fields.0.is_empty() { 0 } else { fields.varint()? };
        Ok(Self { base, publishing: Some(publishing).filter(|&id| id != 0), published })
    }
}

/// What was under a key, in few enough bytes to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Digest {
    Absent,
    /// Of the bytes, version and flags. A world that is baked again has other times throughout.
    Content(u64),
    /// Whatever this bucket had at this number, since a local commit never waits for the network.
    AsOf(u64, u64),
    /// It could not be read, so it counts as differing from everything.
    Unknown,
}

impl Digest {
    pub(crate) fn of(chunk: Option<(&[u8], Stamp)>) -> Self {
        chunk.map_or(Self::Absent, |(bytes, stamp)| {
            Self::Content(checksum::hash(bytes).wrapping_add(stamp.version_and_flags().into()))
        })
    }

    fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Absent => out.push(0),
            Self::Content(hash) => {
                out.push(1);
                wire::put_u64(out, hash);
            }
            Self::AsOf(bucket, number) => {
                out.push(2);
                wire::put_u64(out, bucket);
                wire::put_varint(out, number);
            }
            Self::Unknown => out.push(3),
        }
    }

    fn parse(fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        Ok(match fields.array()? {
            [0] => Self::Absent,
            [1] => Self::Content(fields.u64()?),
            [2] => Self::AsOf(fields.u64()?, fields.count()?),
            _ => Self::Unknown,
        })
    }
}

/// What a publish has sent for a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sent {
    pub(crate) publish: u64,
    pub(crate) digest: Digest,
    pub(crate) time: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// What the base had when the overlay first changed the key.
    pub(crate) replaced: Digest,
    pub(crate) sent: Option<Sent>,
}

impl Mark {
    pub(crate) fn of(replaced: Digest) -> Self {
        Self { replaced, sent: None }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.replaced.encode(&mut out);
        if let Some(sent) = self.sent {
            wire::put_u64(&mut out, sent.publish);
            sent.digest.encode(&mut out);
            wire::put_varint(&mut out, sent.time);
        }
        out
    }

    /// A malformed one still hides, and says nothing of what.
    pub(crate) fn parse(bytes: &[u8]) -> Self {
        let parse = |fields: &mut Fields<'_>| -> Result<Self, Flaw> {
            let replaced = Digest::parse(fields)?;
            if fields.0.is_empty() {
                return Ok(Self::of(replaced));
            }
            let (publish, digest) = (fields.u64()?, Digest::parse(fields)?);
            Ok(Self { replaced, sent: Some(Sent { publish, digest, time: fields.varint()? }) })
        };
        parse(&mut Fields(bytes)).unwrap_or(Self::of(Digest::Unknown))
    }
}
