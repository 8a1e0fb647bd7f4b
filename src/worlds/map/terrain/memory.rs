//! What columns looked like when they were last read, at a few moments each.

use lru::LruCache;

use super::sample::Sample;
use super::tile::Column;

const VERSIONS_OF_A_COLUMN: usize = 8;

/// Keeps `N` samples for each version of a column, and forgets the columns that were not used.
pub(super) struct Memory<const N: usize> {
    /// The newest version last.
    columns: LruCache<u64, Vec<(u64, [Sample; N])>>,
    versions: usize,
    max_versions: usize,
}

pub(super) enum Recalled<'a> {
    Exact(&'a [Sample]),
    /// The same column at another moment.
    Similar(&'a [Sample]),
    Nothing,
}

impl<const N: usize> Memory<N> {
    pub fn new(max_versions: usize) -> Self {
        Self { columns: LruCache::unbounded(), versions: 0, max_versions }
    }

    pub fn recall(&mut self, column: &Column) -> Recalled<'_> {
        let versions = self.columns.get(&column.place).map_or(&[][..], Vec::as_slice);
        match (versions.iter().find(|it| it.0 == column.version), versions.last()) {
            (Some((_, samples)), _) => Recalled::Exact(samples),
            (None, Some((_, samples))) => Recalled::Similar(samples),
            (None, None) => Recalled::Nothing,
        }
    }

    pub fn keep(&mut self, column: &Column, samples: [Sample; N]) {
        let versions = self.columns.get_or_insert_mut(column.place, Vec::new);
        self.versions -= versions.len();
        versions.retain(|it| it.0 != column.version);
        if versions.len() == VERSIONS_OF_A_COLUMN {
            versions.remove(0);
        }
        versions.reserve_exact(1);
        versions.push((column.version, samples));
        self.versions += versions.len();
        while self.versions > self.max_versions
            && let Some((_, forgotten)) = self.columns.pop_lru()
        {
            self.versions -= forgotten.len();
        }
    }
}
