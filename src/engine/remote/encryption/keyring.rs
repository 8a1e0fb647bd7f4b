//! From a password to a bucket's key. That is slow on purpose, so it is done once.

use std::sync::Arc;

use argon2::{Algorithm, Argon2, Params, Version};
use parking_lot::Mutex;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use super::key::{self, Encrypted, Key};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::bucket::encrypted::{Cost, KEY_LEN, KeySlot, SALT_LEN};
use crate::engine::format::bucket::name::{self, Kind, Listed};
use crate::engine::format::bucket::root;
use crate::engine::remote::link::Link;
use crate::engine::remote::protection::{Drawn, Keys, Protection};
use crate::engine::remote::store::{Action, Condition, Fault, Request};
use crate::engine::storage::Bytes;

/// The context of the key in a root's slot.
const IN_ROOT: &[u8] = b"root";

pub(crate) struct Password {
    text: Zeroizing<String>,
    /// For the slots that it makes.
    cost: Cost,
}

/// What a password gives with one salt.
struct Derived {
    key: Key,
    cost: Cost,
    salt: [u8; SALT_LEN],
}

impl Derived {
    fn slot(&self, context: &[u8], key: &Key) -> Result<KeySlot> {
        Ok(KeySlot { cost: self.cost, salt: self.salt, key: self.key.wrap(context, key)? })
    }
}

impl Password {
    pub(crate) fn new(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::new(ErrorKind::InvalidUse, "the password is empty"));
        }
        // The simulations open buckets by the thousand.
        let cost =
            if cfg!(test) { Cost { kibibytes: 8, passes: 1, lanes: 1 } } else { Cost::USUAL };
        // One keyboard's "é" is two characters on another.
        Ok(Self { text: Zeroizing::new(text.nfc().collect()), cost })
    }

    fn derive(&self, cost: Cost, salt: [u8; SALT_LEN]) -> Result<Derived> {
        let mut secret = Zeroizing::new([0; KEY_LEN]);
        Params::new(cost.kibibytes, cost.passes, cost.lanes, None)
            .map(|params| Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
            .and_then(|argon| argon.hash_password_into(self.text.as_bytes(), &salt, &mut *secret))
            .map_err(|why| {
                Error::new(ErrorKind::Io, format!("cannot derive a key from the password: {why}"))
            })?;
        Ok(Derived { key: Key::of(secret), cost, salt })
    }

    fn derive_afresh(&self) -> Result<Derived> {
        let mut salt = [0; SALT_LEN];
        key::fill_randomly(&mut salt).and_then(|()| self.derive(self.cost, salt))
    }

    /// `key` in a new slot, which this opens.
    pub(super) fn lock(&self, key: Key) -> Result<Encrypted> {
        Ok(Encrypted { slot: self.derive_afresh()?.slot(IN_ROOT, &key)?, key })
    }

    /// `None` if it is the wrong one.
    fn unlock(&self, context: &[u8], slot: &KeySlot) -> Result<Option<(Derived, Key)>> {
        let derived = self.derive(slot.cost, slot.salt)?;
        Ok(derived.key.unwrap(context, &slot.key).map(|key| (derived, key)))
    }
}

#[derive(Default)]
struct Known {
    /// That of the last root that was read.
    current: Option<Arc<Encrypted>>,
    /// That of a root which this process is about to put, and which may lose to a rival's.
    drawn: Option<Arc<Encrypted>>,
}

pub(in crate::engine::remote) struct Keyring {
    password: Password,
    known: Mutex<Known>,
}

impl From<Password> for Keys {
    fn from(password: Password) -> Self {
        Self { ring: Some(Arc::new(Keyring { password, known: Mutex::default() })) }
    }
}

impl Keyring {
    pub(super) fn unlocked(&self) -> Arc<Encrypted> {
        self.known.lock().current.clone().expect("only a root leads to objects")
    }

    pub(in crate::engine::remote) fn current(&self) -> Arc<dyn Protection> {
        self.unlocked()
    }

    /// The root in the clear, and the protection for the one that replaces it. That has this root's
    /// slot, so a process that still runs with an old password goes on, and never brings it back.
    pub(in crate::engine::remote) fn open_root(
        &self,
        link: &Link,
        (slot, rest): (KeySlot, &[u8]),
    ) -> Result<(Vec<u8>, Arc<dyn Protection>)> {
        let open = |key: &Key| {
            let encrypted = Encrypted { key: key.clone(), slot: slot.clone() };
            encrypted.open_root(rest).map(|bytes| (bytes, Arc::new(encrypted)))
        };
        // Held throughout, so that several threads derive the key once.
        let known = &mut *self.known.lock();
        let candidates = || known.current.iter().chain(&known.drawn);
        let mut opened = candidates().find_map(|it| open(&it.key));
        if opened.is_none() && !candidates().any(|it| it.slot == slot) {
            let wrong = || link.error(ErrorKind::Password, "the password is wrong");
            opened = open(&self.password.unlock(IN_ROOT, &slot)?.ok_or_else(wrong)?.1);
        }
        let (bytes, encrypted) = opened.ok_or_else(|| {
            let cause = "the root was changed after it was encrypted";
            Error::at(ErrorKind::Damaged, &link.path(root::NAME), cause)
        })?;
        known.current = Some(encrypted.clone());
        Ok((bytes, encrypted))
    }

    /// A new key, or the one that an unfinished upload has left under this password.
    pub(in crate::engine::remote) fn draw(
        &self,
        link: &Link,
        epoch: u64,
        listed: &[Listed],
    ) -> Result<Drawn> {
        // So that a store cannot pass off another bucket's key, which may have leaked, as this one's.
        let context = format!("unfinished {}", link.url.display()).into_bytes();
        let (derived, key) = match self.left_behind(link, &context, listed)? {
            Some(left) => left,
            None => (self.password.derive_afresh()?, Key::random()?),
        };
        let note = Bytes::new(derived.slot(&context, &key)?.encode());
        let note = Request::new(name::unfinished_key(epoch), Action::Put(note, Condition::Always));
        let encrypted = Arc::new(Encrypted { slot: derived.slot(IN_ROOT, &key)?, key });
        self.known.lock().drawn = Some(encrypted.clone());
        Ok(Drawn { protection: encrypted, key_note: Some(note) })
    }

    fn left_behind(
        &self,
        link: &Link,
        context: &[u8],
        listed: &[Listed],
    ) -> Result<Option<(Derived, Key)>> {
        let notes = listed.iter().filter(|it| it.kind == Kind::UnfinishedKey);
        let Some(Listed { name, .. }) = notes.max_by_key(|it| it.epoch) else { return Ok(None) };
        let bytes = match link.send(Request::new(name, Action::Get(0))) {
            Err(Fault::Missing) => return Ok(None),
            answer => answer.map_err(|fault| link.failure(name, fault))?.bytes,
        };
        // One that cannot be read costs only the sending of its objects again.
        let Ok(Some((slot, _))) = KeySlot::parse(&bytes) else { return Ok(None) };
        self.password.unlock(context, &slot)
    }
}
