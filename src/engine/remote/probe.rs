//! Finding out what a store makes of conditional puts, by trying some that should fail and some that
//! should not.

use std::time::Duration;

use super::link::Link;
use super::store::{Action, Condition, Fault, Request, Version};
use crate::engine::error::Result;
use crate::engine::storage::Bytes;

/// Nobody deletes it.
pub(super) const NAME: &str = "regionstore.probe";
/// A rival's put can make a right tag fail too. This many failures in a row, while the tag has stayed
/// the same, are the store's doing.
const REFUSALS: u32 = 3;
const ROUNDS: u32 = 30;
const PAUSE: Duration = Duration::from_millis(100);

/// What a store does with the condition of a put.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conditions {
    /// It ignores them or refuses them all.
    Useless,
    Honoured,
    /// Ceph gives out tags in quotes, and knows them only without.
    HonouredUnquoted,
}

impl Conditions {
    /// For a put that is to replace this version, or nothing.
    pub(super) fn replacing(self, version: Option<Version>) -> Condition {
        match (self, version) {
            (Self::Useless, _) => Condition::Always,
            (_, None) => Condition::IfAbsent,
            (Self::Honoured, Some(version)) => Condition::IfStill(version),
            (Self::HonouredUnquoted, Some(Version { tag, generation })) => {
                let tag = tag.map(|tag| tag.trim_matches('"').to_owned());
                Condition::IfStill(Version { tag, generation })
            }
        }
    }
}

#[derive(PartialEq)]
enum Verdict {
    Taken,
    Refused,
    NotUnderstood,
}

impl Link {
    pub(super) fn conditions(&self) -> Result<Conditions> {
        match self.conditions.get() {
            Some(known) => Ok(*known),
            None => self.probe().map(|found| *self.conditions.get_or_init(|| found)),
        }
    }

    fn try_put(&self, condition: Condition) -> Result<Verdict> {
        match self.send(Request::new(NAME, Action::Put(Bytes::new(*b"regionstore\n"), condition))) {
            Ok(_) => Ok(Verdict::Taken),
            Err(Fault::Conflict) => Ok(Verdict::Refused),
            Err(Fault::Unsupported) => Ok(Verdict::NotUnderstood),
            Err(fault) => Err(self.failure(NAME, fault)),
        }
    }

    fn probe(&self) -> Result<Conditions> {
        let first = match self.try_put(Condition::IfAbsent)? {
            // The first put of all creates the probe.
            Verdict::Taken => self.try_put(Condition::IfAbsent)?,
            verdict => verdict,
        };
        if first != Verdict::Refused {
            return Ok(Conditions::Useless);
        }
        let (mut last, mut refusals) = (None, 0);
        for _ in 0..ROUNDS {
            let version = self.demand(&[Request::new(NAME, Action::Get(0))])?.remove(0).version;
            refusals = if last.as_ref() == Some(&version) { refusals + 1 } else { 0 };
            if refusals == REFUSALS {
                return Ok(Conditions::Useless);
            }
            if let Some(found) = self.try_tag(&version)? {
                return Ok(found);
            }
            last = Some(version);
            self.wait(self.scattered(PAUSE));
        }
        Err(self.failure(NAME, Fault::Conflict))
    }

    /// `None` if the store takes it in neither form.
    fn try_tag(&self, right: &Version) -> Result<Option<Conditions>> {
        let wrong = Version { tag: Some(format!("\"{:032}\"", 0)), generation: Some("1".into()) };
        for form in [Conditions::Honoured, Conditions::HonouredUnquoted] {
            let verdict = |version: &Version| self.try_put(form.replacing(Some(version.clone())));
            match verdict(right)? {
                Verdict::Refused => {}
                Verdict::Taken if verdict(&wrong)? == Verdict::Refused => return Ok(Some(form)),
                _ => return Ok(Some(Conditions::Useless)),
            }
        }
        Ok(None)
    }
}
