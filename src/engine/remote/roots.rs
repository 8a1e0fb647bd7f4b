//! Reading the root, and replacing it.
//!
//! A put of the root may land and still report failure. So every change has an id, the root lists
//! the last few, and whoever has to try again first looks for its own.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::envelope;
use super::host::Host;
use super::probe::Conditions;
use super::protection::Protection;
use super::retry::Retry;
use super::store::{Action, Fault, Request, Version};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::Unreadable;
use crate::engine::format::bucket::root::{self, Root};
use crate::engine::storage::Bytes;

const MAX_ROOT_LEN: usize = 16 << 20;
/// Reads of a root that fails its checks, before that counts as damage.
const READS: u32 = 3;
/// Rivals are outwaited for this many deadlines, or this many races.
const PATIENCE: u32 = 10;
const RACES: u32 = 1000;
/// How often a change starts over because a collector has overtaken the root that it has read.
const STARTS: u32 = 6;

/// The root as it was read.
pub(super) struct Fetched {
    pub(super) root: Root,
    protection: Arc<dyn Protection>,
    version: Version,
    /// If so, the store may have a later one.
    pub(super) is_cached: bool,
}

/// A change that has landed.
pub(crate) struct Landed {
    /// Its root, or a later one.
    pub(crate) root: Root,
    /// The root's number after it.
    pub(crate) number: u64,
}

pub(super) fn encode(root: &Root) -> Vec<u8> {
    [&root::MAGIC[..], &[root::VERSION, root::UNPROTECTED], &envelope::wrap(&root.encode())]
        .concat()
}

/// A root that is not encrypted.
pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Root> {
    let parsed = match bytes.strip_prefix(root::MAGIC) {
        Some([version, ..]) if *version > root::VERSION => {
            Err(Unreadable::NeedsFeature(format!("format {version}")))
        }
        Some([root::VERSION, protection, ..]) if *protection != root::UNPROTECTED => {
            Err(Unreadable::NeedsFeature(format!("protection {protection}")))
        }
        Some([root::VERSION, _, rest @ ..] | [_, rest @ ..]) => {
            let bytes = envelope::unwrap(rest, MAX_ROOT_LEN);
            Root::parse(&bytes.map_err(|why| why.error(path, |it| unreadable(path, it.into())))?)
        }
        _ => return Err(Error::at(ErrorKind::NotOurs, path, "this is not the root of a world")),
    };
    parsed.map_err(|why| unreadable(path, why))
}

pub(super) fn unreadable(path: &Path, why: Unreadable) -> Error {
    match why {
        Unreadable::Flawed(flaw) => Error::at(ErrorKind::Damaged, path, flaw.0),
        Unreadable::NeedsFeature(name) => {
            Error::at(ErrorKind::Newer, path, format!("it needs {name:?}"))
        }
    }
}

impl Host {
    pub(super) fn fetch_root(&self, action: &Action) -> Result<Option<Fetched>> {
        let mut reads = 0;
        loop {
            let reply = match self.link.send(Request::new(root::NAME, action.clone())) {
                Err(Fault::Missing) => return Ok(None),
                answer => answer.map_err(|fault| self.link.failure(root::NAME, fault))?,
            };
            reads += 1;
            let parsed = match reply.bytes.len() as u64 == reply.whole_len {
                true => self.keys().open_root(&self.link, &reply.bytes),
                false => Err(self.link.failure(root::NAME, Fault::WrongRange)),
            };
            match parsed {
                Ok((root, protection)) => {
                    let (version, is_cached) = (reply.version, reply.is_cached);
                    return Ok(Some(Fetched { root, protection, version, is_cached }));
                }
                Err(error) if reads == READS || error.kind() == ErrorKind::Password => {
                    // A cache may still have the root from before the password was set or changed.
                    if reply.is_cached && matches!(action, Action::Get(_)) {
                        return self.fetch_root(&Action::GetPastCaches);
                    }
                    return Err(error);
                }
                Err(_) => {}
            }
        }
    }

    fn read_root(&self) -> Result<Option<Fetched>> {
        match self.fetch_root(&Action::Get(0))? {
            Some(Fetched { is_cached: true, .. }) => self.fetch_root(&Action::GetPastCaches),
            fetched => Ok(fetched),
        }
    }

    pub(crate) fn newest_root(&self) -> Result<Option<Root>> {
        Ok(self.read_root()?.map(|fetched| fetched.root))
    }

    /// `None` without a root. It takes no password.
    pub(crate) fn is_encrypted(&self) -> Result<Option<bool>> {
        match self.without_password().newest_root() {
            Err(error) if error.kind() == ErrorKind::Password => Ok(Some(true)),
            root => Ok(root?.map(|_| false)),
        }
    }

    pub(crate) fn no_world(&self) -> Error {
        self.link.error(ErrorKind::NotFound, "there is no database here; check the URL")
    }

    pub(crate) fn root(&self) -> Result<Root> {
        self.newest_root()?.ok_or_else(|| self.no_world())
    }

    /// Whether the store takes a put just if its condition holds.
    pub(crate) fn honours_conditions(&self) -> Result<bool> {
        Ok(self.link.conditions()? != Conditions::Useless)
    }

    /// Replaces the root by what `change` makes of it, which is asked again whenever a rival was
    /// quicker. `None` if `change` gives up. After `Unavailable` it may have landed, or yet land.
    pub(crate) fn change_root(
        &self,
        id: u64,
        change: impl FnMut(Option<&Root>) -> Result<Option<Root>>,
    ) -> Result<Option<Landed>> {
        self.change_root_under(None, id, change)
    }

    /// The same with a `new` protection, which a bucket's first root needs.
    pub(crate) fn change_root_under(
        &self,
        new: Option<&Arc<dyn Protection>>,
        id: u64,
        mut change: impl FnMut(Option<&Root>) -> Result<Option<Root>>,
    ) -> Result<Option<Landed>> {
        let (link, conditions) = (&self.link, self.link.conditions()?);
        let (mut retry, mut starts, mut races) = (Retry::new(link), 0, 0);
        let mut first_race: Option<Instant> = None;
        // The change that made the root which an unanswered put was to replace.
        let mut doubt: Option<u64> = None;
        loop {
            let round = Instant::now();
            let fetched = self.read_root()?.map(|it| (it.root, (it.version, it.protection)));
            let (root, rest) = fetched.unzip();
            let (version, protection) = rest.unzip();
            if let Some(root) = &root {
                if let Some(own) = root.recalls(id) {
                    return Ok(Some(Landed { root: root.clone(), number: own.number }));
                }
                if doubt.is_some_and(|before| root.recalls(before).is_none()) {
                    let why = "a reply was lost, and the root has moved on too far to tell";
                    return Err(link.failure(root::NAME, Fault::Failed(why.into())));
                }
            }
            let read_time = round.elapsed();
            let next = match change(root.as_ref()) {
                // A collector has overtaken this root already.
                Err(error) if error.kind() == ErrorKind::Expired && starts < STARTS => {
                    starts += 1;
                    continue;
                }
                next => next?,
            };
            let Some(mut next) = next else { return Ok(None) };
            next.note(id);
            let protection = new.or(protection.as_ref()).ok_or_else(|| self.no_world())?;
            let stored = Bytes::new(protection.store_root(&next)?);
            let (condition, sent) = (conditions.replacing(version), Instant::now());
            let put = Request::new(root::NAME, Action::Put(stored, condition));
            match link.round_trip(vec![put], retry.patience()).remove(0) {
                Ok(_) => return Ok(Some(Landed { number: next.number, root: next })),
                Err(Fault::Conflict)
                    if races < RACES
                        && first_race.get_or_insert(sent).elapsed() < link.deadline * PATIENCE =>
                {
                    races += 1;
                    // Rivals spread over a few round trips, so that most of them find the way free.
                    let spread = read_time.clamp(Duration::from_millis(1), Duration::from_secs(1));
                    let trips = link.random() % u64::from(4 * races.min(4));
                    link.wait(link.scattered(spread * trips as u32));
                }
                Err(fault) if fault.may_pass() && retry.goes_on(sent.elapsed(), [&fault]) => {
                    doubt = root.and_then(|root| Some(root.recent.first()?.id));
                }
                Err(fault) => return Err(link.failure(root::NAME, fault)),
            }
        }
    }
}
