//! Finds out whether a value would read back, and if not, why.
//!
//! That its bytes decode is not enough. Postcard has no field names, so where a field was left out,
//! the bytes of the next one may decode in its place. Nor can the decoded value be required to
//! equal the first, since a type may tidy itself up on loading, or store the time that a timer has
//! left. So the two are compared by outline, and a difference is held against the value only if a
//! field was left out, or if it goes on changing with each round trip.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::parts::{Part, for_each_part};
use super::{BoxError, Encoding, Postcard};

/// How many parts of each kind a value has. Order does not count, since that of a `HashMap` varies.
#[derive(Default, PartialEq)]
struct Outline {
    scalars: usize,
    text_bytes: usize,
    collections: usize,
    nones: usize,
    somes: usize,
    /// A sum over their indices.
    variants: u64,
    skipped_fields: usize,
}

impl Outline {
    fn of<T: Serialize>(value: &T) -> Self {
        let mut outline = Self::default();
        for_each_part(value, |part| match part {
            Part::Scalar(_) => outline.scalars += 1,
            Part::Text(len) => outline.text_bytes += len,
            Part::Collection => outline.collections += 1,
            Part::None => outline.nones += 1,
            Part::Some => outline.somes += 1,
            Part::Variant(index) => {
                outline.variants = outline.variants.wrapping_add(u64::from(index) + 1);
            }
            Part::Unit | Part::Fields => {}
            Part::Skipped(_) => outline.skipped_fields += 1,
        });
        outline
    }
}

/// `bytes` are what postcard has made of `value`.
pub(super) fn check<T: Serialize + DeserializeOwned>(
    value: &T,
    bytes: &[u8],
) -> Result<(), BoxError> {
    let outline = Outline::of(value);
    let decoded: Result<T, _> = Postcard.decode(bytes);
    if outline.skipped_fields > 0 {
        // Only a field that takes no bytes anyway can be left out without harm.
        let is_intact = decoded.is_ok_and(|decoded| {
            Outline::of(&decoded) == outline
                && Postcard.encode(&decoded).is_ok_and(|again| again.len() == bytes.len())
        });
        return if is_intact { Ok(()) } else { Err(skipped_field(value)) };
    }
    let decoded = decoded.map_err(undecodable)?;
    let decoded_outline = Outline::of(&decoded);
    if decoded_outline == outline {
        return Ok(());
    }
    match Postcard.encode(&decoded).and_then(|again| Postcard.decode(&again)) {
        Ok::<T, _>(again) if Outline::of(&again) == decoded_outline => Ok(()),
        _ => Err(refusal(
            "it would read back as another value, as happens after a variant with #[serde(skip)] \
             or a field that is skipped in one direction only",
        )),
    }
}

/// CBOR has one null for `None` and `()`, and writes a `Some` as what it holds.
pub(super) fn check_no_some_is_null<T: Serialize>(value: &T) -> Result<(), BoxError> {
    let (mut is_after_some, mut is_null) = (false, false);
    for_each_part(value, |part| {
        is_null |= is_after_some && matches!(part, Part::None | Part::Unit);
        is_after_some = matches!(part, Part::Some);
    });
    if is_null {
        let cause = "CBOR would read a Some(None) or Some(()) back as None; use an enum or a bool \
                     there, or Schema::postcard";
        return Err(cause.into());
    }
    Ok(())
}

fn skipped_field<T: Serialize>(value: &T) -> BoxError {
    let mut first = None;
    for_each_part(value, |part| {
        if let Part::Skipped(field) = part {
            first.get_or_insert(field);
        }
    });
    refusal(&format!(
        "it would not read back, since #[serde(skip_serializing_if)] leaves out the field `{}` \
         and postcard cannot tell that a field is missing",
        first.unwrap_or_default()
    ))
}

fn undecodable(error: BoxError) -> BoxError {
    match error.downcast_ref() {
        Some(postcard::Error::WontImplement) => refusal(
            "it would not read back, since postcard stores no names or types, which \
             #[serde(tag)], #[serde(untagged)] and #[serde(flatten)] need",
        ),
        _ => format!(
            "it would not read back ({error}); see that the type's Deserialize takes all that its \
             Serialize writes"
        )
        .into(),
    }
}

/// Puts a failure to encode into words that name the attribute behind it.
pub(super) fn unencodable(error: postcard::Error) -> BoxError {
    match error {
        postcard::Error::SerializeSeqLengthUnknown => refusal(
            "postcard must know the length of a map or list beforehand, which #[serde(flatten)] \
             and some iterators do not give",
        ),
        other => other.into(),
    }
}

fn refusal(cause: &str) -> BoxError {
    format!("{cause}; use Schema::cbor for this type").into()
}
