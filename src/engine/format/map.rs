//! Which map a database is, and which an overlay lies over, across any number of patches.

use std::sync::Arc;

use super::key::Key;
use super::overlay::Digest;
use super::wire::{self, Fields};
use super::{Flaw, checksum};

/// The catalog's feature that has the [`MapIdentity`].
pub(super) const FEATURE: &str = "map";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct MapIdentity {
    /// What this database has been named.
    pub(crate) name: Option<Arc<str>>,
    /// What an overlay knows its base by. Those of format 2 start without.
    pub(crate) base: Option<KnownBy>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum KnownBy {
    Name(Arc<str>),
    Sample(Sample),
}

/// A few of a map's chunks and values, by hash. They are chosen by the [rank](Self::rank) of their
/// keys, so another map can be searched for them with little decoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sample {
    pub(crate) highest_rank: u32,
    pub(crate) prints: Arc<[u32]>,
}

impl Sample {
    /// Every commit of an overlay stores them. A patch of three quarters of a map's chunks misses
    /// all of so many once in 10,000 times.
    pub(crate) const MAX_LEN: usize = 32;

    pub(crate) fn rank(layer: &str, key: &Key) -> u32 {
        (checksum::hash(layer.as_bytes()) ^ checksum::hash(key)) as u32
    }

    /// `None` for what has no content.
    pub(crate) fn print(rank: u32, digest: Digest) -> Option<u32> {
        if let Digest::Content(hash) = digest { Some(rank ^ hash as u32) } else { None }
    }
}

impl MapIdentity {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        wire::put_bytes(&mut out, self.name.as_deref().unwrap_or_default().as_bytes());
        match &self.base {
            None => out.push(0),
            Some(KnownBy::Name(name)) => {
                out.push(1);
                wire::put_bytes(&mut out, name.as_bytes());
            }
            Some(KnownBy::Sample(sample)) => {
                out.push(2);
                out.extend(sample.highest_rank.to_le_bytes());
                wire::put_list(&mut out, sample.prints.iter(), |out, print| {
                    out.extend(print.to_le_bytes());
                });
            }
        }
        out
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let mut fields = Fields(bytes);
        let name = Some(fields.name()?).filter(|name| !name.is_empty()).map(Arc::from);
        let base = match fields.array()? {
            [0] => None,
            [1] => Some(KnownBy::Name(fields.name()?.into())),
            [2] => Some(KnownBy::Sample(Sample {
                highest_rank: u32::from_le_bytes(fields.array()?),
                prints: (0..fields.at_most(Sample::MAX_LEN)?)
                    .map(|_| fields.array().map(u32::from_le_bytes))
                    .collect::<Result<_, _>>()?,
            })),
            _ => return Err(Flaw("an overlay knows its base by something unknown")),
        };
        Ok(Self { name, base })
    }
}
