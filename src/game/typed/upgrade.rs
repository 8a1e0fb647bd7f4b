//! Rewrites old chunks or values on a live database.
//!
//! Each one's version says whether it is done, so resuming needs no record of its own. Steps run
//! outside the transaction, and their result is stored only over the very bytes it came from.

use super::TypedError;
use super::guard::Guard;
use crate::engine::{Spot, Unsaved};
use crate::{Address, Chunk, Database, Entries, Entry, Layer, Position, Progress, Transaction};

/// The most that one commit takes, which bounds both memory and the wait of other writers.
const ROUND_CHUNKS: usize = 1024;
const ROUND_BYTES: usize = 8 << 20;

pub(super) enum Place<'a> {
    Chunk(&'a Layer, Position),
    Value(String),
}

impl Place<'_> {
    fn spot(&self) -> Spot<'_> {
        match self {
            Self::Chunk(_, position) => Spot::Position(*position),
            Self::Value(name) => Spot::Name(name),
        }
    }

    pub fn address(&self) -> Address {
        match self {
            Self::Chunk(layer, position) => {
                Address::Chunk { layer: layer.name().to_owned(), position: *position }
            }
            Self::Value(name) => Address::Value(name.clone()),
        }
    }
}

struct Migrated<'a> {
    place: Place<'a>,
    old: Chunk,
    new: Vec<u8>,
}

pub(super) fn upgrade<'a, T: 'static, K>(
    db: &Database,
    guard: &Guard<T>,
    progress: &Progress,
    entries: impl Fn() -> Entries<K>,
    place: impl Fn(&Entry<K>) -> Place<'a>,
) -> Result<u64, TypedError> {
    let schema = &guard.schema;
    let is_current = |entry: &Entry<K>| entry.stamp().version() == schema.version();
    let outdated = || entries().filter(|entry| !entry.as_ref().is_ok_and(is_current));

    let mut total = 0;
    for entry in outdated() {
        let entry = entry?;
        schema.check(&place(&entry).address(), entry.stamp().version())?;
        progress.advance(0)?;
        total += 1;
    }
    progress.start(total);

    let (mut round, mut bytes, mut upgraded) = (Vec::new(), 0, 0);
    let mut rest = outdated().peekable();
    while let Some(entry) = rest.next() {
        let entry = entry?;
        let (place, old) = (place(&entry), entry.read()?);
        let new = migrate(guard, &place, &old)?;
        bytes += old.len() + new.len();
        round.push(Migrated { place, old, new });
        progress.advance(1)?;
        if round.len() == ROUND_CHUNKS || bytes >= ROUND_BYTES || rest.peek().is_none() {
            let mut tx = db.write()?;
            tx.tell_nobody();
            for migrated in round.drain(..) {
                upgraded += u64::from(store(&mut tx, guard, migrated)?);
            }
            tx.commit()?;
            bytes = 0;
        }
    }
    Ok(upgraded)
}

/// Goes by way of `T`, so that nothing is stored that would not load.
fn migrate<T: 'static>(
    guard: &Guard<T>,
    place: &Place,
    old: &Chunk,
) -> Result<Vec<u8>, TypedError> {
    let address = place.address();
    let value = guard.read(&address, old)?;
    Ok(guard.schema.encode(|| address, &value)?.into_owned())
}

/// Says whether there was still something to upgrade.
fn store<T: 'static>(
    tx: &mut Transaction,
    guard: &Guard<T>,
    Migrated { place, old, mut new }: Migrated,
) -> Result<bool, TypedError> {
    let schema = &guard.schema;
    let present = match &place {
        Place::Chunk(layer, position) => tx.get_own(layer, *position)?,
        Place::Value(name) => tx.get_own_value(name)?,
    };
    let Some(present) = present.filter(|chunk| chunk.stamp().version() != schema.version()) else {
        return Ok(false);
    };
    if (present.stamp.schema(), &present[..]) != (old.stamp.schema(), &old[..]) {
        new = migrate(guard, &place, &present)?;
    }
    guard.admit(Unsaved::Transaction(tx), place.spot())?;
    let stamp = schema.stamp(present.stamp());
    match &place {
        Place::Chunk(layer, position) => tx.put_stamped(layer, *position, new, stamp)?,
        Place::Value(name) => tx.put_value_stamped(name, new, stamp)?,
    }
    Ok(true)
}
