//! Settings from JSON text, with the field's name in every message that has one.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};

use super::{Settings, SettingsError};

pub(super) fn parse(text: &str) -> Result<Settings, SettingsError> {
    // serde would also take an array, as the fields in order.
    let other_start = match text.trim_start().chars().next() {
        Some('{') => None,
        Some('/' | '#') => Some("a comment, which JSON does not allow".to_owned()),
        Some(other) => Some(format!("{other:?}")),
        None => Some("nothing".to_owned()),
    };
    if let Some(found) = other_start {
        let cause = format!("expected a JSON object, such as {{}}, but found {found}");
        return Err(SettingsError::malformed(cause));
    }
    let mut json = serde_json::Deserializer::from_str(text);
    let settings = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let cause = error.inner().to_string();
        match error.path().to_string().as_str() {
            "." | "?" => SettingsError::malformed(cause),
            field => SettingsError::in_field(&field.escape_debug().to_string(), cause),
        }
    })?;
    json.end().map_err(|error| SettingsError::malformed(error.to_string()))?;
    Ok(settings)
}

pub(super) fn seed<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    from.deserialize_u64(SeedVisitor)
}

pub(super) fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    Count::deserialize(from).map(|count| count.0)
}

pub(super) fn three_counts<'de, D: Deserializer<'de>>(from: D) -> Result<[u32; 3], D::Error> {
    if !from.is_human_readable() {
        return <[u32; 3]>::deserialize(from);
    }
    match Vec::<Count>::deserialize(from)?[..] {
        [Count(x), Count(y), Count(z)] => Ok([x, y, z]),
        ref other => Err(de::Error::invalid_length(other.len(), &"three numbers: x, y and z")),
    }
}

/// A whole number. One that a `u32` cannot hold is out of range like any other, so it is clamped.
struct Count(u32);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_u32(CountVisitor).map(Self)
    }
}

struct CountVisitor;

impl Visitor<'_> for CountVisitor {
    type Value = u32;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number")
    }

    fn visit_u64<E>(self, number: u64) -> Result<u32, E> {
        Ok(number.try_into().unwrap_or(u32::MAX))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u32, E> {
        self.visit_u64(number.try_into().unwrap_or(0))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u32, E> {
        if number.fract() == 0.0 {
            Ok(number as u32)
        } else {
            Err(E::invalid_type(Unexpected::Float(number), &self))
        }
    }
}

/// A seed is never clamped or rounded, since a near one is another world.
struct SeedVisitor;

impl Visitor<'_> for SeedVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a whole number from 0 to {}, in plain digits", u64::MAX)
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(number)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u64, E> {
        // Past this, the digits that were typed may not have survived as a float.
        const EXACT_BELOW: f64 = 1e14;
        if number.fract() == 0.0 && (0.0..EXACT_BELOW).contains(&number) {
            Ok(number as u64)
        } else {
            Err(E::invalid_type(Unexpected::Float(number), &self))
        }
    }
}
