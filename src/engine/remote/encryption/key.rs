//! Keys, and the bucket's bytes under one.
//!
//! The invariant: no cipher key encrypts twice. Each message has its own, derived from a fresh random
//! salt, so nothing depends on counters, on the hashes that name objects, or on who else is writing.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use zerocopy::IntoBytes;
use zerocopy::little_endian::U64;
use zeroize::Zeroizing;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::bucket::encrypted::{KEY_LEN, KeySlot, SALT_LEN, TRAILER_LEN};
use crate::engine::format::bucket::root::Root;
use crate::engine::format::bucket::{BLOCK_LEN, Object, name};
use crate::engine::remote::protection::{Opened, Protection};
use crate::engine::remote::roots;

/// The first byte of what a key's HMAC is taken of, which keeps its uses apart.
const FOR_CIPHER: u8 = 1;
const FOR_NAME: u8 = 2;

pub(super) fn fill_randomly(bytes: &mut [u8]) -> Result<()> {
    let cause = "the system gives no random numbers, and encrypting needs some";
    SystemRandom::new().fill(bytes).map_err(|_| Error::new(ErrorKind::Io, cause))
}

fn only_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

#[derive(Clone)]
pub(super) struct Key {
    secret: Zeroizing<[u8; KEY_LEN]>,
    mac: hmac::Key,
}

impl Key {
    pub(super) fn of(secret: Zeroizing<[u8; KEY_LEN]>) -> Self {
        Self { mac: hmac::Key::new(hmac::HMAC_SHA256, &*secret), secret }
    }

    pub(super) fn random() -> Result<Self> {
        let mut secret = Zeroizing::new([0; KEY_LEN]);
        fill_randomly(&mut *secret).map(|()| Self::of(secret))
    }

    fn derive(&self, purpose: u8, from: &[u8]) -> hmac::Tag {
        let mut context = hmac::Context::with_key(&self.mac);
        context.update(&[purpose]);
        context.update(from);
        context.sign()
    }

    fn cipher(&self, salt: &[u8]) -> LessSafeKey {
        let key = UnboundKey::new(&AES_256_GCM, self.derive(FOR_CIPHER, salt).as_ref());
        LessSafeKey::new(key.expect("SHA-256 is as long as the cipher's key"))
    }

    /// Encrypts what `out` has from `start` on, and appends the tag and the salt.
    fn encrypt_end(&self, out: &mut Vec<u8>, start: usize, context: &[u8], salt: &[u8]) {
        let (cipher, message) = (self.cipher(salt), &mut out[start..]);
        let tag = cipher.seal_in_place_separate_tag(only_nonce(), Aad::from(context), message);
        out.extend_from_slice(tag.expect("no message is near 64 GiB").as_ref());
        out.extend_from_slice(salt);
    }

    /// It can be decrypted only with the same `context`.
    fn encrypt(&self, context: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let mut salt = [0; SALT_LEN];
        fill_randomly(&mut salt)?;
        let mut out = message.to_vec();
        self.encrypt_end(&mut out, 0, context, &salt);
        Ok(out)
    }

    fn decrypt(&self, context: &[u8], stored: &[u8]) -> Option<Vec<u8>> {
        let (message, salt) = stored.split_last_chunk::<SALT_LEN>()?;
        let (cipher, mut bytes) = (self.cipher(salt), message.to_vec());
        let len = cipher.open_in_place(only_nonce(), Aad::from(context), &mut bytes).ok()?.len();
        bytes.truncate(len);
        Some(bytes)
    }

    pub(super) fn wrap(&self, context: &[u8], other: &Self) -> Result<Vec<u8>> {
        self.encrypt(context, &*other.secret)
    }

    pub(super) fn unwrap(&self, context: &[u8], stored: &[u8]) -> Option<Self> {
        let secret = Zeroizing::new(self.decrypt(context, stored)?);
        Some(Self::of(Zeroizing::new(secret[..].try_into().ok()?)))
    }
}

/// A bucket's key, with the slot that its root keeps it in.
pub(super) struct Encrypted {
    pub(super) key: Key,
    pub(super) slot: KeySlot,
}

impl Encrypted {
    /// What follows the slot, as the root of a clear bucket.
    pub(super) fn open_root(&self, rest: &[u8]) -> Option<Vec<u8>> {
        self.key.decrypt(&self.slot.encode(), rest)
    }
}

impl Protection for Encrypted {
    fn name(&self, object: &Object) -> String {
        let numbers = [object.epoch, object.id, object.len].map(U64::new);
        let mac = self.key.derive(FOR_NAME, numbers.as_bytes());
        let start = mac.as_ref().first_chunk().expect("SHA-256 has 32 bytes");
        name::encrypted(object.epoch, u128::from_be_bytes(*start))
    }

    fn trailer_len(&self) -> u64 {
        TRAILER_LEN
    }

    fn store(&self, object: &Object, first: u64, content: &[u8]) -> Result<Vec<u8>> {
        let blocks = content.chunks(BLOCK_LEN as usize);
        let mut salts = vec![0; blocks.len() * SALT_LEN];
        fill_randomly(&mut salts)?;
        let mut out = Vec::with_capacity(content.len() + blocks.len() * TRAILER_LEN as usize);
        for ((block, bytes), salt) in (first..).zip(blocks).zip(salts.chunks(SALT_LEN)) {
            let start = out.len();
            out.extend_from_slice(bytes);
            // In the message rather than its context, so that a swap can be told from a change.
            out.extend_from_slice(&object.id.to_le_bytes());
            self.key.encrypt_end(&mut out, start, &block.to_le_bytes(), salt);
        }
        Ok(out)
    }

    fn open(&self, object: &Object, block: u64, stored: &[u8]) -> Opened {
        let Some(mut bytes) = self.key.decrypt(&block.to_le_bytes(), stored) else {
            return Opened::Changed;
        };
        let Some(content) = bytes.strip_suffix(&object.id.to_le_bytes()) else {
            return Opened::Swapped;
        };
        bytes.truncate(content.len());
        Opened::Sound(bytes)
    }

    fn store_root(&self, root: &Root) -> Result<Vec<u8>> {
        let start = self.slot.encode();
        let rest = self.key.encrypt(&start, &roots::encode(root))?;
        Ok([start, rest].concat())
    }
}
