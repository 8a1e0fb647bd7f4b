//! Which checkpoints to keep: all of the recent ones, and ever fewer of the older.
//!
//! ```
//! use regionstore::retention::Retention;
//! use regionstore::{CheckpointKind, Database};
//!
//! let db = Database::in_memory()?;
//! db.checkpoint("before the update")?;
//! for name in ["first", "second", "third"] {
//!     db.checkpoint(regionstore::NewCheckpoint { name: name.to_owned(), kind: CheckpointKind::Automatic })?;
//! }
//!
//! let all = db.list_checkpoints().collect::<Result<Vec<_>, _>>()?;
//! let expired = Retention::new().last(2).expired(&all);
//! assert_eq!(db.drop_checkpoints(expired.iter().map(|it| it.name()))?, 1);
//! assert!(db.open_checkpoint("first").is_err());
//! # Ok::<(), regionstore::Error>(())
//! ```
//!
//! [`Options::retention`] applies a policy whenever an automatic checkpoint is made.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::engine::history::checkpoint::Thinning;
use crate::{Checkpoint, CheckpointKind, Error, ErrorKind, Options, Result};

/// How long the calendar's rules spare every checkpoint, unless told otherwise.
const RECENT: Duration = Duration::from_secs(48 * 3600);

/// A policy for thinning checkpoints. One stays if any rule keeps it, and with no rule all stay.
///
/// With a rule for hours, days, weeks or months, all of the last 48 hours stay too, so that a
/// checkpoint of damage does not push out the clean one of the same day; see [`within`](Self::within).
///
/// The rules count only periods that have a checkpoint, so a world that has lain idle for a year
/// loses nothing by that. They are about [automatic](CheckpointKind::Automatic) checkpoints.
/// One that [undoes](CheckpointKind::Undo) a rollback takes the place of none, and stays as long
/// as an automatic one from before it does.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Retention {
    last: u32,
    /// How many of each of [`Period::ALL`].
    periods: [u32; 4],
    within: Option<Duration>,
    thins_named: bool,
    /// `None` for the system's.
    zone: Option<TimeZone>,
}

impl Retention {
    /// No rules yet, in the system's time zone, sparing the checkpoints that a person named.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the last `count` that were made.
    pub fn last(self, count: u32) -> Self {
        Self { last: count, ..self }
    }

    /// Keeps the last one of each of the last `count` hours that have one.
    pub fn hourly(self, count: u32) -> Self {
        self.with(Period::Hour, count)
    }

    /// The same for days.
    pub fn daily(self, count: u32) -> Self {
        self.with(Period::Day, count)
    }

    /// The same for weeks, which start on Monday.
    pub fn weekly(self, count: u32) -> Self {
        self.with(Period::Week, count)
    }

    /// The same for months.
    pub fn monthly(self, count: u32) -> Self {
        self.with(Period::Month, count)
    }

    /// Keeps all that are less than `time` older than the last one, in place of the 48 hours that
    /// the rules above spare.
    pub fn within(self, time: Duration) -> Self {
        Self { within: Some(time), ..self }
    }

    /// Treats [named](CheckpointKind::Named) checkpoints as automatic ones.
    pub fn thin_named(self, thins_named: bool) -> Self {
        Self { thins_named, ..self }
    }

    /// Where days begin, by a name such as `UTC` or `Europe/Berlin`.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if the system does not know the name.
    pub fn time_zone(self, name: &str) -> Result<Self> {
        let zone = TimeZone::get(name)
            .map_err(|cause| Error::new(ErrorKind::NotFound, cause.to_string()))?;
        Ok(Self { zone: Some(zone), ..self })
    }

    /// Those of `checkpoints` that no rule keeps. They must be in the order in which
    /// [`list_checkpoints`](crate::Database::list_checkpoints) gives them. It looks at no clock.
    pub fn expired<'a>(&self, checkpoints: &'a [Checkpoint]) -> Vec<&'a Checkpoint> {
        let made: Vec<_> = checkpoints.iter().map(|it| (it.time(), it.kind())).collect();
        let judged = checkpoints.iter().zip(self.stays(&made));
        judged.filter_map(|(checkpoint, stays)| (!stays).then_some(checkpoint)).collect()
    }

    fn with(mut self, period: Period, count: u32) -> Self {
        self.periods[period as usize] = count;
        self
    }
}

impl Options {
    /// Thins the checkpoints by `policy` each time that
    /// [`checkpoint_every`](Self::checkpoint_every) has made one. The commit that does so reads
    /// the list of checkpoints, and the next sealing frees their space.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use regionstore::{Options, retention::Retention};
    /// let options = Options::new()
    ///     .checkpoint_every(Duration::from_secs(3600))
    ///     .retention(Retention::new().hourly(48).daily(30).monthly(24));
    /// # options.open(regionstore::Place::Memory)?;
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    pub fn retention(mut self, policy: Retention) -> Self {
        self.thinning = Some(Arc::new(policy));
        self
    }
}

impl Thinning for Retention {
    /// Goes by the order of making and not by the times, so a clock that was set back never
    /// costs the newest checkpoint.
    fn stays(&self, made: &[(u64, CheckpointKind)]) -> Vec<bool> {
        let mut stays = vec![true; made.len()];
        let has_periods = self.periods != [0; 4];
        let within = self.within.unwrap_or(if has_periods { RECENT } else { Duration::ZERO });
        if self.last == 0 && !has_periods && within.is_zero() {
            return stays;
        }
        let zone = self.zone.clone().unwrap_or_else(TimeZone::system);
        let is_thinned = |&index: &usize| match made[index].1 {
            CheckpointKind::Automatic => true,
            CheckpointKind::Named => self.thins_named,
            CheckpointKind::Undo => false,
        };
        let newest = (0..made.len()).rfind(is_thinned).map_or(0, |index| made[index].0);
        let is_recent = |time: u64| Duration::from_millis(newest.saturating_sub(time)) < within;
        let (mut seen, mut oldest_kept) = (<[HashSet<_>; 4]>::default(), 0);
        for (newer, index) in (0..made.len()).rev().filter(is_thinned).enumerate() {
            stays[index] = newer < self.last as usize || is_recent(made[index].0);
            for ((period, count), seen) in Period::ALL.iter().zip(self.periods).zip(&mut seen) {
                stays[index] |=
                    seen.len() < count as usize && seen.insert(period.number(made[index].0, &zone));
            }
            if stays[index] {
                oldest_kept = index;
            }
        }
        for (stays, (time, kind)) in stays.iter_mut().zip(made).take(oldest_kept) {
            *stays &= *kind != CheckpointKind::Undo || is_recent(*time);
        }
        stays
    }
}

#[derive(Clone, Copy)]
enum Period {
    Hour,
    Day,
    Week,
    Month,
}

impl Period {
    const ALL: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];

    /// A number that two times share if they lie in the same period.
    fn number(self, milliseconds: u64, zone: &TimeZone) -> i64 {
        let time = Timestamp::from_millisecond(milliseconds.try_into().unwrap_or(i64::MAX));
        let time = time.unwrap_or(Timestamp::MAX);
        let local = time.as_second() + i64::from(zone.to_offset(time).seconds());
        let day = local.div_euclid(24 * 3600);
        match self {
            // When it began, which tells apart the hour that comes twice at the end of summer time.
            Self::Hour => time.as_second() - local.rem_euclid(3600),
            Self::Day => day,
            // Day 0 was a Thursday.
            Self::Week => (day + 3).div_euclid(7),
            Self::Month => {
                let date = zone.to_datetime(time);
                i64::from(date.year()) * 12 + i64::from(date.month())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CheckpointKind::{Automatic, Named, Undo};

    const HOUR: u64 = 3_600_000;

    fn in_berlin() -> Retention {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        Retention { zone: Some(zone), ..Retention::new() }.within(Duration::ZERO)
    }

    #[test]
    fn the_calendar_spares_the_last_two_days_unless_told_otherwise() {
        let made = [1, 52, 53, 99, 100].map(|hour| (hour * HOUR, Automatic));
        let daily = Retention::new().daily(1);
        assert_eq!(daily.stays(&made), [false, false, true, true, true]);
        let hours = |count: u64| Duration::from_secs(count * 3600);
        assert_eq!(daily.within(hours(2)).stays(&made), [false, false, false, true, true]);
        assert_eq!(
            Retention::new().within(hours(49)).stays(&made),
            [false, true, true, true, true]
        );
        assert_eq!(Retention::new().last(1).stays(&made), [false, false, false, false, true]);
    }

    /// What stays of a checkpoint every hour for a year until `last`, by the local clock.
    fn kept_of_a_year(policy: Retention, last: &str) -> Vec<String> {
        let last = last.parse::<Timestamp>().unwrap().as_millisecond() as u64;
        let made: Vec<_> = (0..365 * 24).rev().map(|age| (last - age * HOUR, Automatic)).collect();
        let kept = made.iter().zip(policy.stays(&made)).filter(|(_, stays)| *stays);
        let time = |time: u64| Timestamp::from_millisecond(time as i64).unwrap();
        let show = |at| {
            policy.zone.as_ref().unwrap().to_datetime(time(at)).strftime("%m-%d %H").to_string()
        };
        kept.map(|((time, _), _)| show(*time)).collect()
    }

    #[test]
    fn each_rule_keeps_the_last_of_its_local_periods() {
        // A Tuesday, in a week that began in the year before.
        let kept = |policy| kept_of_a_year(policy, "2030-01-01T10:30+01:00");
        assert_eq!(kept(in_berlin().last(2)), ["01-01 09", "01-01 10"]);
        assert_eq!(kept(in_berlin().daily(3)), ["12-30 23", "12-31 23", "01-01 10"]);
        assert_eq!(kept(in_berlin().weekly(3)), ["12-23 23", "12-30 23", "01-01 10"]);
        assert_eq!(
            kept(in_berlin().hourly(2).daily(2).monthly(5)),
            ["09-30 23", "10-31 23", "11-30 23", "12-31 23", "01-01 09", "01-01 10"]
        );
        assert_eq!(kept(in_berlin()).len(), 365 * 24);
    }

    #[test]
    fn the_hour_that_comes_twice_counts_twice() {
        let kept = kept_of_a_year(in_berlin().hourly(3), "2026-10-25T03:30+01:00");
        assert_eq!(kept, ["10-25 02", "10-25 02", "10-25 03"]);
    }

    #[test]
    fn idle_days_do_not_count_and_no_clock_costs_the_newest() {
        let made = [1, 48, 50, 9000, u64::MAX / HOUR, 24].map(|hour| (hour * HOUR, Automatic));
        assert_eq!(in_berlin().daily(4).stays(&made), [false, false, true, true, true, true]);
    }

    #[test]
    fn named_and_undoing_checkpoints_take_no_automatic_ones_place() {
        let made = [Named, Undo, Automatic, Automatic, Named, Undo].map(|kind| (HOUR, kind));
        let policy = in_berlin().daily(1);
        assert_eq!(policy.stays(&made), [true, false, false, true, true, true]);
        assert_eq!(policy.thin_named(true).stays(&made), [false, false, false, false, true, true]);
    }

    #[test]
    fn a_database_thins_its_automatic_checkpoints_and_frees_their_space() {
        let options = Options::new().checkpoint_every(std::time::Duration::ZERO);
        let db =
            options.retention(Retention::new().last(3)).open(regionstore::Place::Memory).unwrap();
        db.checkpoint("mine").unwrap();
        let noise = |seed| {
            let mut bytes = vec![0; 100_000];
            fastrand::Rng::with_seed(seed).fill(&mut bytes);
            bytes
        };
        let save = |round| {
            let mut tx = db.write().unwrap();
            tx.put_value("state", noise(round)).unwrap();
            tx.commit().unwrap();
        };
        (0..30).for_each(save);
        let kept = db.list_checkpoints().collect::<Result<Vec<_>>>().unwrap();
        let kinds = Vec::from_iter(kept.iter().map(Checkpoint::kind));
        assert_eq!(kinds, [Named, Automatic, Automatic, Automatic]);
        db.seal().unwrap();
        for (round, checkpoint) in (27..).zip(&kept[1..]) {
            let then = db.open_checkpoint(checkpoint.name()).unwrap();
            assert!(*then.values().get("state").unwrap().unwrap() == *noise(round));
        }
        assert!(db.disk_usage().unwrap().bytes < 500_000);
        db.close().unwrap();
    }

    #[test]
    fn an_unknown_zone_is_refused() {
        assert!(Retention::new().time_zone("UTC").is_ok());
        assert_eq!(
            Retention::new().time_zone("Mars/Base").unwrap_err().kind(),
            ErrorKind::NotFound
        );
    }
}
