//! Estimates the memory that a serde value owns. Its encoded length will not do, since postcard
//! spends one byte on a small `u64` or an empty list.
//!
//! It adds up numbers at their full width, and the headers and contents of strings and
//! collections. It cannot see padding, spare capacity, or the room that a `None` leaves unused.

use serde::Serialize;

use super::parts::{Part, for_each_part};

const COLLECTION: usize = size_of::<Vec<u8>>();
const TAG: usize = 1;

pub(super) fn heap_size<T: Serialize>(value: &T) -> usize {
    let mut total = 0usize;
    for_each_part(value, |part| {
        total = total.wrapping_add(match part {
            Part::Scalar(bytes) => bytes,
            Part::Text(len) => COLLECTION + len,
            Part::Collection => COLLECTION,
            Part::None | Part::Skipped(_) => size_of::<usize>(),
            Part::Unit | Part::Fields => 0,
            Part::Some | Part::Variant(_) => TAG,
        });
    });
    total.saturating_sub(size_of::<T>())
}
