//! Walks the `blocks` table a few rows at a time, and steps over damaged pages.
//!
//! A reader's lock keeps a running server from saving, and the server gives up after a few
//! seconds, so no query stays open while its rows are used. A block that is saved meanwhile moves
//! to the table's end, where the walk meets it again.

use std::collections::VecDeque;

use rusqlite::Error::SqliteFailure;
use rusqlite::{Connection, OptionalExtension, ffi};

use super::connect::{describe, is_damage};
use super::world::Map;
use crate::interop::error::{InteropError, Result};
use crate::interop::reader::Packed;

/// One query ends at either of these.
const ROWS_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: usize = 1 << 20;
/// Rows out of order that one query puts up with before it calls the table damaged.
const MAX_DISORDERS: usize = 16;
/// The most blocks named for one damaged stretch of the table.
const MAX_NAMED: usize = 10_000;
/// Naming a stretch's blocks reads the whole index, so later stretches go by row number.
const MAX_NAMED_STRETCHES: usize = 64;

pub(super) struct Rows<'a> {
    map: &'a Map,
    /// The lowest row number not yet seen; `None` at the end.
    next: Option<i64>,
    ready: VecDeque<Result<Packed>>,
    stretches: usize,
}

impl<'a> Rows<'a> {
    pub fn new(map: &'a Map) -> Self {
        Self { map, next: Some(i64::MIN), ready: VecDeque::new(), stretches: 0 }
    }

    fn fetch(&mut self, connection: &Connection, from: i64) -> rusqlite::Result<()> {
        let mut query = connection.prepare_cached(&self.map.schema.scan)?;
        let mut rows = query.query([from])?;
        let (mut bytes, mut previous, mut disorders) = (0, None, 0);
        while let Some(row) = rows.next()? {
            let number: i64 = row.get(0)?;
            let in_order = previous.map_or(number >= from, |previous| number > previous);
            // The next query starts from the last row's number, so stop only where the row after
            // it bears that number out. A damaged one could leap over the rest of the table.
            if in_order && (self.ready.len() >= ROWS_AT_ONCE || bytes >= BYTES_AT_ONCE) {
                return Ok(());
            }
            disorders += usize::from(!in_order);
            if !in_order && (previous.is_none() || disorders > MAX_DISORDERS) {
                let corrupt = ffi::Error::new(ffi::SQLITE_CORRUPT);
                return Err(SqliteFailure(corrupt, Some("rows are out of order".into())));
            }
            let packed = match self.map.schema.position(row) {
                Some(position) => self.map.packed(position, row.get_ref(1)?),
                None => Err(self.damaged(format!("row {number} has no valid position"))),
            };
            bytes += packed.as_ref().map_or(0, |packed| packed.bytes.len());
            self.ready.push_back(packed);
            previous = Some(number);
            if number >= from {
                self.next = number.checked_add(1);
            }
        }
        self.next = None;
        Ok(())
    }

    /// Reports the damaged rows that start at `from`, and moves past them.
    fn skip_damage(&mut self, connection: &Connection, from: i64, cause: &rusqlite::Error) {
        self.next = self.next_readable(connection, from);
        let last = self.next.map_or(i64::MAX, |next| next - 1);
        let before = self.ready.len();
        self.stretches += 1;
        let all_named = self.stretches <= MAX_NAMED_STRETCHES
            && self.name_lost(connection, [from, last], cause).unwrap_or(false);
        if !all_named || self.ready.len() == before {
            let first = if from == i64::MIN { "the start".into() } else { format!("row {from}") };
            let last = if last == i64::MAX { "the end".into() } else { format!("row {last}") };
            let error = self.damaged(format!("blocks are lost from {first} to {last}: {cause}"));
            self.ready.push_back(Err(error));
        }
    }

    /// A row number after `from` at which reading works again: gallops, then bisects.
    fn next_readable(&self, connection: &Connection, from: i64) -> Option<i64> {
        let readable = |number: i64| {
            let query = connection.prepare_cached(&self.map.schema.scan);
            let first = query.and_then(|mut query| query.query_row([number], |row| row.get(0)));
            first
                .optional()
                .is_ok_and(|first: Option<i64>| first.is_none_or(|first| first >= number))
        };
        // Row numbers usually start at 1, and a gallop from the lowest would leap over them all.
        let leaps = (0..64).map(|power| from.saturating_add_unsigned(1 << power));
        let from_zero = (0..63).map(|power| 1 << power).filter(|_| from < 0);
        let mut tries: Vec<i64> = leaps.chain(from_zero).filter(|&number| number > from).collect();
        tries.sort_unstable();
        let found = tries.iter().position(|&number| readable(number))?;
        let (mut bad, mut good) = (found.checked_sub(1).map_or(from, |i| tries[i]), tries[found]);
        while good.abs_diff(bad) > 1 {
            let middle = bad.midpoint(good);
            *if readable(middle) { &mut good } else { &mut bad } = middle;
        }
        Some(good)
    }

    /// Reports each block that the index lists for `rows`, and says whether that was all of them.
    fn name_lost(
        &mut self,
        connection: &Connection,
        rows: [i64; 2],
        cause: &rusqlite::Error,
    ) -> rusqlite::Result<bool> {
        let mut query = connection.prepare_cached(&self.map.schema.name_rows)?;
        let mut rows = query.query(rows)?;
        for _ in 0..MAX_NAMED {
            let Some(row) = rows.next()? else { return Ok(true) };
            let position = self.map.schema.position(row);
            self.ready.push_back(Err(InteropError::damaged(&self.map.path, position, cause)));
        }
        Ok(false)
    }

    fn damaged(&self, cause: String) -> InteropError {
        InteropError::damaged(&self.map.path, None, cause)
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Packed>;

    fn next(&mut self) -> Option<Self::Item> {
        if let (true, Some(from)) = (self.ready.is_empty(), self.next) {
            let connection = self.map.connection.lock();
            match (self.fetch(&connection, from), self.next) {
                (Ok(()), _) => {}
                (Err(error), Some(at)) if is_damage(&error) => {
                    self.skip_damage(&connection, at, &error);
                }
                (Err(error), _) => {
                    self.next = None;
                    self.ready.push_back(Err(describe(&self.map.path, error)));
                }
            }
        }
        self.ready.pop_front()
    }
}
