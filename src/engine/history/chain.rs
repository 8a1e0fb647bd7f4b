//! The old versions of one key, newest first, each a delta against the next newer.
//!
//! The newest builds on what the history's base has, so the live world never passes through a
//! delta. A chain that is full starts with a whole version and moves to a record of its own, which
//! bounds what a read decodes and what a change writes again.

use crate::engine::chunk::Chunk;
use crate::engine::codec::{Undecoded, delta};
use crate::engine::format::key::Key;
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{Flaw, checksum};
use crate::engine::stamp::Stamp;
use crate::engine::storage::Bytes;
use crate::limits::MAX_CHUNK_LEN;

/// A chain is full with this many deltas, versions, or bytes stored.
const MAX_DELTAS: usize = 32;
const MAX_VERSIONS: usize = 256;
const MAX_STORED: usize = 512 << 10;
const MALFORMED: Flaw = Flaw("a chain of old versions is malformed");
const NO_BASE: Flaw = Flaw("the version that an old one builds on is damaged");
const LOST: Flaw = Flaw("an old version was found ruined when it was archived");

#[derive(Clone)]
pub(crate) enum Form {
    Absent,
    Lost,
    Whole(Bytes),
    Delta {
        len: usize,
        frame: Bytes,
    },
    /// The bytes of the next newer version, under another stamp.
    Same {
        len: usize,
    },
}

#[derive(Clone)]
pub(crate) struct OldVersion {
    /// The last kept commit that had it.
    pub(crate) until: u64,
    pub(crate) stamp: Stamp,
    pub(crate) form: Form,
}

/// What a key had at some commit.
#[derive(Clone)]
pub(crate) enum Content {
    Absent,
    Lost(Stamp),
    Chunk(Chunk),
}

impl Content {
    pub(crate) fn bytes(&self) -> Option<&Bytes> {
        if let Self::Chunk(chunk) = self { Some(&chunk.bytes) } else { None }
    }
}

impl OldVersion {
    fn new(until: u64, content: &Content, newer: Option<&Bytes>) -> Self {
        let (stamp, form) = match content {
            Content::Absent => (Stamp::from_parts(0, 0), Form::Absent),
            Content::Lost(stamp) => (*stamp, Form::Lost),
            Content::Chunk(chunk) if newer.is_some_and(|newer| **newer == **chunk) => {
                (chunk.stamp, Form::Same { len: chunk.len() })
            }
            Content::Chunk(chunk) => {
                let frame = newer.and_then(|newer| delta::encode(chunk, newer)).map(Bytes::new);
                let whole = || Form::Whole(Bytes::new(chunk.to_vec()));
                (
                    chunk.stamp,
                    frame.map_or_else(whole, |frame| Form::Delta { len: chunk.len(), frame }),
                )
            }
        };
        Self { until, stamp, form }
    }

    fn builds_on_newer(&self) -> bool {
        matches!(self.form, Form::Delta { .. } | Form::Same { .. })
    }

    /// Its length, and what it takes in its chain.
    pub(crate) fn lens(&self) -> (usize, usize) {
        match &self.form {
            Form::Absent | Form::Lost => (0, 0),
            Form::Whole(bytes) => (bytes.len(), bytes.len()),
            Form::Delta { len, frame } => (*len, frame.len()),
            Form::Same { len } => (*len, 0),
        }
    }

    fn content(&self, newer: Option<&Bytes>) -> Result<Content, Undecoded> {
        let bytes = match (&self.form, newer) {
            (Form::Absent, _) => return Ok(Content::Absent),
            (Form::Whole(bytes), _) => Some(Chunk::copy_of(bytes, self.stamp).bytes),
            (Form::Same { len }, Some(newer)) if newer.len() == *len => Some(newer.clone()),
            (Form::Delta { len, frame }, Some(newer)) => {
                match delta::apply(frame, *len, newer.clone()) {
                    Err(Undecoded::Flawed(_)) => None,
                    bytes => Some(bytes?),
                }
            }
            _ => None,
        };
        Ok(bytes.map_or(Content::Lost(self.stamp), |bytes| {
            Content::Chunk(Chunk { bytes, stamp: self.stamp })
        }))
    }
}

/// The last of `contents`, unless one on the way to it is an error.
fn last(
    mut contents: impl Iterator<Item = Result<Content, Undecoded>>,
) -> Result<Option<Content>, Undecoded> {
    contents.try_fold(None, |_, content| content.map(Some))
}

/// A full chain of the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FullChain {
    /// That of its newest version.
    pub(crate) until: u64,
    pub(crate) serial: u64,
}

impl FullChain {
    pub(crate) fn key(self) -> Key {
        Key::of_numbers(0, self.serial)
    }
}

/// The chunk that a chain's newest version builds on.
#[derive(Clone, Copy, Default)]
struct Base {
    /// A commit that has it.
    commit: u64,
    checksum: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Chain {
    base: Base,
    pub(crate) versions: Vec<OldVersion>,
    /// Newest first.
    pub(crate) older: Vec<FullChain>,
}

impl Chain {
    /// That of its newest version.
    pub(crate) fn until(&self) -> Option<u64> {
        self.versions
            .first()
            .map(|version| version.until)
            .or(self.older.first().map(|full| full.until))
    }

    /// The commit that its newest version builds on, if that is no whole one.
    pub(crate) fn builds_on(&self) -> Option<u64> {
        self.versions.first().is_some_and(OldVersion::builds_on_newer).then_some(self.base.commit)
    }

    /// The full chain that has the version which `commit` saw.
    pub(crate) fn full_chain_for(&self, commit: u64) -> Option<FullChain> {
        self.older.iter().rfind(|full| full.until >= commit).copied()
    }

    /// The index of the version that `commit` saw, unless a full chain has it.
    pub(crate) fn index_for(&self, commit: u64) -> Option<usize> {
        self.versions.iter().rposition(|version| version.until >= commit)
    }

    /// Whether decoding the version at `index` takes the base.
    pub(crate) fn needs_base(&self, index: usize) -> bool {
        self.versions[..=index].iter().all(OldVersion::builds_on_newer)
    }

    pub(crate) fn decode(&self, index: usize, base: Option<Bytes>) -> Result<Chunk, Undecoded> {
        let start = self.versions[..=index].iter().rposition(|version| !version.builds_on_newer());
        let start = start.unwrap_or(0);
        match last(self.contents_from(start, base).take(index - start + 1))? {
            Some(Content::Chunk(chunk)) => Ok(chunk),
            _ if matches!(self.versions[index].form, Form::Lost) => Err(LOST.into()),
            _ => Err(NO_BASE.into()),
        }
    }

    /// What each version had, newest first. One that is flawed is lost. What follows an error
    /// says nothing.
    pub(crate) fn contents(
        &self,
        base: Option<Bytes>,
    ) -> impl Iterator<Item = Result<Content, Undecoded>> {
        self.contents_from(0, base)
    }

    fn contents_from(
        &self,
        start: usize,
        base: Option<Bytes>,
    ) -> impl Iterator<Item = Result<Content, Undecoded>> {
        let base = base.filter(|base| checksum::matches(self.base.checksum, sum(base)));
        self.versions[start..].iter().scan(base, |newer, version| {
            let content = version.content(newer.as_ref());
            *newer = content.as_ref().ok().and_then(Content::bytes).cloned();
            Some(content)
        })
    }

    /// Notes that the key went from `old`, which this chain builds on, to `new` at `commit`. If
    /// that fills the chain, it starts afresh, and its versions are given back as a full one that
    /// the caller [links](Self::link).
    pub(crate) fn push(
        &mut self,
        until: u64,
        old: &Content,
        new: &Content,
        commit: u64,
    ) -> Option<Self> {
        debug_assert!(self.until().is_none_or(|newest| newest < until) && until < commit);
        if self.builds_on().is_some()
            && old.bytes().is_none_or(|old| self.base.checksum != sum(old))
        {
            self.versions[0].form = Form::Lost;
        }
        let version = OldVersion::new(until, old, new.bytes());
        let is_full =
            !self.versions.is_empty() && !Self::is_short(self.versions.iter().chain([&version]), 1);
        if is_full || version.lens().1 > MAX_STORED {
            let versions = std::mem::take(&mut self.versions);
            let newest = OldVersion::new(until, old, None);
            return Some(Self {
                versions: [newest].into_iter().chain(versions).collect(),
                ..Self::default()
            });
        }
        self.versions.insert(0, version);
        self.set_base(new, commit);
        None
    }

    pub(crate) fn link(&mut self, full: FullChain) {
        self.older.insert(0, full);
    }

    /// Whether these versions leave room in a chain, if its limits are divided by `share`.
    fn is_short<'a>(versions: impl Iterator<Item = &'a OldVersion>, share: usize) -> bool {
        let (mut count, mut deltas, mut stored) = (0, 0, 0);
        for version in versions {
            count += share;
            deltas += if matches!(version.form, Form::Delta { .. }) { share } else { 0 };
            stored += version.lens().1 * share;
        }
        count <= MAX_VERSIONS && deltas <= MAX_DELTAS && stored <= MAX_STORED
    }

    /// Makes it build on `new`, for when no checkpoint saw `old`.
    pub(crate) fn rebase(
        &mut self,
        old: &Content,
        new: &Content,
        commit: u64,
    ) -> Result<(), Undecoded> {
        let newest = self.contents(old.bytes().cloned()).next().transpose()?;
        if let Some(content) = newest {
            self.versions[0] = OldVersion::new(self.versions[0].until, &content, new.bytes());
            self.set_base(new, commit);
        }
        Ok(())
    }

    fn set_base(&mut self, content: &Content, commit: u64) {
        self.base = Base { commit, checksum: content.bytes().map_or(0, |bytes| sum(bytes)) };
    }

    /// Drops the versions that `is_wanted` does not take, by their index.
    pub(crate) fn retain(
        &mut self,
        base: Option<Bytes>,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<(), Undecoded> {
        let mut newer = base
            .clone()
            .filter(|base| self.builds_on().is_some() && self.base.checksum == sum(base));
        let mut kept = Vec::new();
        for (index, content) in self.contents(base).enumerate() {
            let content = content?;
            if !is_wanted(index) {
                continue;
            }
            let version = &self.versions[index];
            let is_as_before = index == 0 || is_wanted(index - 1);
            kept.push(if is_as_before {
                version.clone()
            } else {
                OldVersion::new(version.until, &content, newer.as_ref())
            });
            newer = content.bytes().cloned();
        }
        self.versions = kept;
        Ok(())
    }

    /// Whether the two are better off as one.
    pub(crate) fn has_room_for(&self, older: &Self) -> bool {
        Self::is_short(self.versions.iter().chain(&older.versions), 2)
    }

    /// Takes over the versions of the next older full chain.
    pub(crate) fn append(&mut self, base: Option<Bytes>, mut older: Self) -> Result<(), Undecoded> {
        let (oldest, next) = (last(self.contents(base))?, older.contents(None).next().transpose()?);
        if let Some((oldest, next)) = oldest.zip(next) {
            older.versions[0] = OldVersion::new(older.versions[0].until, &next, oldest.bytes());
        }
        self.versions.extend(older.versions);
        Ok(())
    }

    /// Its record. The newest stamp goes into the index, so that equal chunks can share a record.
    pub(crate) fn encode(&self) -> (Vec<u8>, Stamp) {
        let stamp = self.versions.first().map_or(Stamp::from_parts(0, 0), |version| version.stamp);
        let (mut out, mut previous) = (Vec::new(), None::<&OldVersion>);
        wire::put_list(&mut out, &self.versions, |out, version| {
            wire::put_varint(
                out,
                previous.map_or(version.until, |newer| newer.until - version.until),
            );
            if let Some(newer) = previous {
                let earlier = newer.stamp.time().wrapping_sub(version.stamp.time()) as i64;
                wire::put_varint(out, ((earlier << 1) ^ (earlier >> 63)) as u64);
                wire::put_varint(out, version.stamp.schema());
            }
            let (kind, len, data) = match &version.form {
                Form::Absent => (0, None, None),
                Form::Lost => (1, None, None),
                Form::Whole(bytes) => (2, None, Some(bytes)),
                Form::Delta { len, frame } => (3, Some(len), Some(frame)),
                Form::Same { len } => (4, Some(len), None),
            };
            out.push(kind);
            len.into_iter().for_each(|&len| wire::put_varint(out, len as u64));
            data.into_iter().for_each(|data| wire::put_bytes(out, data));
            previous = Some(version);
        });
        if let Some(commit) = self.builds_on() {
            wire::put_varint(&mut out, commit);
            out.extend_from_slice(&self.base.checksum.to_le_bytes());
        }
        wire::put_list(&mut out, &self.older, |out, full| {
            [full.until, full.serial].into_iter().for_each(|number| wire::put_varint(out, number));
        });
        (out, stamp)
    }

    pub(crate) fn parse(record: &Chunk) -> Result<Self, Flaw> {
        let (mut fields, mut chain) = (Fields(record), Self::default());
        let data = |fields: &mut Fields<'_>| record.bytes.share(fields.bytes()?).ok_or(MALFORMED);
        for _ in 0..fields.at_most(MAX_VERSIONS + 1)? {
            let step = fields.count()?;
            let (until, stamp) = match chain.versions.last() {
                None => (step, record.stamp),
                Some(newer) => {
                    let earlier = fields.varint()?;
                    let time = newer
                        .stamp
                        .time()
                        .wrapping_sub((earlier >> 1) ^ (earlier & 1).wrapping_neg());
                    let until =
                        newer.until.checked_sub(step).filter(|_| step > 0).ok_or(MALFORMED)?;
                    (until, Stamp::from_parts(fields.varint()?, time))
                }
            };
            let form = match fields.array()? {
                [0] => Form::Absent,
                [1] => Form::Lost,
                [2] => Form::Whole(data(&mut fields)?),
                [3] => {
                    Form::Delta { len: fields.at_most(MAX_CHUNK_LEN)?, frame: data(&mut fields)? }
                }
                [4] => Form::Same { len: fields.at_most(MAX_CHUNK_LEN)? },
                _ => return Err(MALFORMED),
            };
            chain.versions.push(OldVersion { until, stamp, form });
        }
        if chain.builds_on().is_some() {
            chain.base =
                Base { commit: fields.count()?, checksum: u32::from_le_bytes(fields.array()?) };
        }
        chain.older = fields
            .list(|fields| Ok(FullChain { until: fields.count()?, serial: fields.count()? }))?;
        let untils = chain
            .versions
            .iter()
            .map(|version| version.until)
            .chain(chain.older.iter().map(|full| full.until));
        if untils.is_sorted_by(|newer, older| newer > older) { Ok(chain) } else { Err(MALFORMED) }
    }
}

fn sum(bytes: &[u8]) -> u32 {
    checksum::hash(bytes) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(edit: u8) -> Content {
        let mut bytes = vec![0; 2000];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes[usize::from(edit)] ^= 1;
        Content::Chunk(Chunk::copy_of(
            &bytes,
            Stamp::from_parts(edit.into(), 1000 - u64::from(edit)),
        ))
    }

    fn stored(chain: &Chain) -> Chain {
        let (bytes, stamp) = chain.encode();
        Chain::parse(&Chunk::copy_of(&bytes, stamp)).unwrap()
    }

    fn chain_of_edits(count: u8) -> Chain {
        let mut chain = Chain::default();
        for edit in 0..count {
            assert!(
                chain
                    .push(edit.into(), &chunk(edit), &chunk(edit + 1), u64::from(edit) + 1)
                    .is_none()
            );
        }
        stored(&chain)
    }

    fn assert_has(chain: &Chain, base: u8, edit: u8) {
        let found = chain
            .decode(chain.index_for(edit.into()).unwrap(), chunk(base).bytes().cloned())
            .unwrap();
        let Content::Chunk(expected) = chunk(edit) else { unreachable!() };
        assert!(*found == *expected && found.stamp == expected.stamp, "version {edit}");
    }

    #[test]
    fn small_edits_take_little_and_come_back_after_others_are_dropped() {
        let mut chain = chain_of_edits(20);
        assert!(chain.encode().0.len() < 20 * 50);
        (0..20).for_each(|edit| assert_has(&chain, 20, edit));
        chain.retain(chunk(20).bytes().cloned(), |index| index % 3 == 1).unwrap();
        chain.rebase(&chunk(20), &chunk(99), 21).unwrap();
        (0..20).step_by(3).for_each(|edit| assert_has(&stored(&chain), 99, edit));
        assert!(chain.encode().0.len() < 7 * 50);
    }

    #[test]
    fn another_base_is_damage_and_never_another_version() {
        let chain = chain_of_edits(3);
        for base in [None, chunk(7).bytes().cloned()] {
            assert_eq!(chain.decode(2, base).unwrap_err(), NO_BASE.into());
        }
    }

    #[test]
    fn a_full_chain_needs_no_base() {
        let mut chain = chain_of_edits(32);
        let full = stored(&chain.push(32, &chunk(32), &chunk(33), 33).unwrap());
        assert!(chain.versions.is_empty() && full.builds_on().is_none());
        (0..=32).for_each(|edit| assert_has(&full, 200, edit));
    }
}
