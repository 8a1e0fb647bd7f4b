//! What an encrypted bucket shows in the clear: the key slot at the start of its root.

use super::root;
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{Flaw, Unreadable, checksum};

pub(crate) const KEY_LEN: usize = 32;
pub(crate) const SALT_LEN: usize = 16;
/// What encrypting adds to a message: a tag, and a salt.
pub(crate) const OVERHEAD: usize = 16 + SALT_LEN;
/// What follows the content of a block: the id of its object, and that.
pub(crate) const TRAILER_LEN: u64 = 8 + OVERHEAD as u64;

/// The work that Argon2id does on a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cost {
    pub(crate) kibibytes: u32,
    pub(crate) passes: u32,
    pub(crate) lanes: u32,
}

impl Cost {
    /// The second choice of RFC 9106, for machines that are short of memory.
    #[cfg(feature = "bucket")]
    pub(crate) const USUAL: Self = Self { kibibytes: 64 << 10, passes: 3, lanes: 4 };
    /// A store can put any cost into a root, and it is paid before anything can be checked.
    const MOST: Self = Self { kibibytes: 256 << 10, passes: 8, lanes: 16 };

    fn parse(fields: &mut Fields<'_>) -> Result<Self, Unreadable> {
        let (kibibytes, passes, lanes) = (fields.u32()?, fields.u32()?, fields.u32()?);
        let most = Self::MOST;
        if kibibytes > most.kibibytes || passes > most.passes || lanes > most.lanes {
            return Err(Unreadable::NeedsFeature("a costlier key derivation".into()));
        } else if passes == 0 || lanes == 0 || kibibytes < 8 * lanes {
            return Err(Flaw("the slot of the bucket's key is malformed").into());
        }
        Ok(Self { kibibytes, passes, lanes })
    }
}

/// The bucket's key, encrypted under one that is derived from the password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeySlot {
    pub(crate) cost: Cost,
    pub(crate) salt: [u8; SALT_LEN],
    pub(crate) key: Vec<u8>,
}

impl KeySlot {
    /// The start of a root, up to the encrypted part.
    #[cfg_attr(not(feature = "bucket"), allow(dead_code))]
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = [&root::MAGIC[..], &[root::VERSION, root::ENCRYPTED]].concat();
        for number in [self.cost.kibibytes, self.cost.passes, self.cost.lanes] {
            wire::put_varint(&mut out, number.into());
        }
        out.extend(self.salt.iter().chain(&self.key));
        let sum = checksum::hash(&out);
        wire::put_u64(&mut out, sum);
        out
    }

    /// With what follows it. `None` if this is not the root of an encrypted bucket.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Option<(Self, &[u8])>, Unreadable> {
        let Some([root::VERSION, root::ENCRYPTED, rest @ ..]) = bytes.strip_prefix(root::MAGIC)
        else {
            return Ok(None);
        };
        let mut fields = Fields(rest);
        let (cost, salt) = (Cost::parse(&mut fields), fields.array()?);
        let key = fields.take(KEY_LEN + OVERHEAD)?.to_vec();
        // Without this, rot in the slot would pass for a wrong password or a later release.
        let sum = checksum::hash(&bytes[..bytes.len() - fields.0.len()]);
        if !checksum::matches(fields.u64()?, sum) {
            return Err(Flaw("the slot of the bucket's key fails its checksum").into());
        }
        Ok(Some((Self { cost: cost?, salt, key }, fields.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot(cost: Cost) -> KeySlot {
        KeySlot { cost, salt: [1; SALT_LEN], key: vec![2; KEY_LEN + OVERHEAD] }
    }

    #[test]
    fn a_cost_that_is_too_high_or_impossible_is_refused() {
        for (kibibytes, passes, lanes) in [
            (u32::MAX, 1, 1),
            (64, u32::MAX, 1),
            (1 << 16, 1, 17),
            (64, 0, 1),
            (8, 1, 0),
            (7, 1, 1),
        ] {
            assert!(KeySlot::parse(&slot(Cost { kibibytes, passes, lanes }).encode()).is_err());
        }
    }

    #[test]
    fn no_changed_or_shortened_slot_is_taken() {
        let sound = slot(Cost::USUAL).encode();
        assert_eq!(KeySlot::parse(&sound), Ok(Some((slot(Cost::USUAL), &[][..]))));
        for (at, bit) in (0..sound.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            let mut bytes = sound.clone();
            bytes[at] ^= 1 << bit;
            assert!(!matches!(KeySlot::parse(&bytes), Ok(Some(_))), "{at} {bit}");
            assert!(!matches!(KeySlot::parse(&sound[..at]), Ok(Some(_))), "{at}");
        }
    }
}
