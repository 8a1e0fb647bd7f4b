//! Decides which chunks go, from what it is shown of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::settings::{self, Files};
use super::{TrimChoice, TrimOptions};
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::path::InnerPath;
use crate::interop::notice::Notice;

/// A time in 1970 is a number that was meant as something else.
const FIRST_LIKELY_TIME: u64 = 365 * 24 * 3_600_000;

pub(super) struct Choice<'a> {
    options: &'a TrimOptions,
    /// The world or the database, for messages.
    path: &'a Path,
    doomed: Vec<Position>,
    /// The z of the chunks that stay, by their x. Only a margin needs it.
    kept: BTreeMap<i32, BTreeSet<i32>>,
    seen: Seen,
    warnings: Vec<Notice>,
}

/// How many chunks there were of each kind.
#[derive(Default)]
struct Seen {
    all: u64,
    inside: u64,
    in_spared_box: u64,
    older: u64,
    without_time: u64,
    times: Times,
}

/// Whether `InhabitedTime` tells chunks apart. Where a server fixes it, all have one value, or 0
/// if they are not finished.
#[derive(Clone, Copy, Default, PartialEq)]
enum Times {
    #[default]
    Unseen,
    AllAlike(Duration),
    Telling,
}

impl<'a> Choice<'a> {
    pub fn new(options: &'a TrimOptions, path: &'a Path) -> Result<Self> {
        let (doomed, kept, seen, warnings) = Default::default();
        let this = Self { options, path, doomed, kept, seen, warnings };
        let TrimOptions { inside, outside, older_than, inhabited_under, .. } = options;
        match (inside, outside, older_than, inhabited_under) {
            (None, None, None, None) => {
                Err(this.refuse("without a condition every chunk would go"))
            }
            _ => Ok(this),
        }
    }

    /// `time` is when the chunk was saved, or 0 if that is unknown.
    pub fn consider(
        &mut self,
        position: Position,
        time: u64,
        inhabited: impl FnOnce() -> Result<Option<Duration>>,
    ) -> Result<()> {
        let (options, seen) = (self.options, &mut self.seen);
        let is_inside = options.inside.is_none_or(|bounds| bounds.contains(position));
        let is_spared = options.outside.is_some_and(|bounds| bounds.contains(position));
        let is_older = options.older_than.is_none_or(|limit| (1..limit).contains(&time));
        seen.all += 1;
        seen.inside += u64::from(is_inside);
        seen.in_spared_box += u64::from(is_spared);
        seen.older += u64::from(is_older);
        let mut goes = is_inside && !is_spared && is_older;
        if let Some(limit) =
            options.inhabited_under.filter(|_| goes || seen.times != Times::Telling)
        {
            let inhabited = inhabited()?;
            seen.without_time += u64::from(goes && inhabited.is_none());
            seen.times = inhabited.map_or(seen.times, |time| seen.times.with(time, limit));
            goes &= inhabited.is_some_and(|time| time < limit);
        }
        if goes {
            self.doomed.push(position)
        } else {
            self.keep(position)
        }
        Ok(())
    }

    fn keep(&mut self, [x, _, z]: Position) {
        if self.options.margin > 0 {
            self.kept.entry(x).or_default().insert(z);
        }
    }

    /// Takes in what the server has written down about the Minecraft dimension in `folder`.
    pub fn heed(&mut self, files: &dyn Files, folder: &InnerPath) -> Result<()> {
        let folder = folder.relative()?;
        if self.options.inhabited_under.is_some()
            && let Some(file) = settings::fixing_inhabited_time(files, &folder)
        {
            let cause = format!(
                "{} sets fixed-chunk-inhabited-time, so InhabitedTime does not show where players live",
                file.display()
            );
            return Err(self.refuse(&cause));
        }
        let forced = settings::force_loaded(files, &folder).map_err(|error| {
            self.refuse(&format!("it is not known which chunks are force-loaded: {error}"))
        })?;
        let spared: Vec<_> = self.doomed.extract_if(.., |at| forced.contains(at)).collect();
        spared.iter().for_each(|&position| self.keep(position));
        if !spared.is_empty() {
            self.warn(format!(
                "kept {} that the game keeps force-loaded",
                chunks(spared.len() as u64)
            ));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<TrimChoice> {
        self.check_conditions()?;
        let margin = i32::from(self.options.margin);
        let around = |axis: i32| axis.saturating_sub(margin)..=axis.saturating_add(margin);
        self.doomed.retain(|&[x, _, z]| {
            self.kept.range(around(x)).all(|(_, column)| column.range(around(z)).next().is_none())
        });
        self.doomed.sort_unstable();
        Ok(TrimChoice { positions: self.doomed, warnings: self.warnings })
    }

    fn check_conditions(&mut self) -> Result<()> {
        const EMPTY_BOX: &str = "no chunk lies in the box, which counts chunks of 16 blocks";
        let Seen { all, inside, in_spared_box, older, without_time, times } = self.seen;
        let TrimOptions { inside: within, outside, older_than, .. } = *self.options;
        if outside.is_some() && within.is_none() && all > 0 && in_spared_box == 0 {
            return Err(self.refuse(&format!("{EMPTY_BOX}, so it would spare nothing")));
        } else if let Times::AllAlike(time) = times
            && self.doomed.len() > 1
        {
            return Err(self.refuse(&format!(
                "no chunk has an InhabitedTime but 0 or {} s, as when a server fixes it, so it does \
                 not show where players live",
                time.as_secs()
            )));
        }
        if within.is_some() && inside == 0 {
            self.warn(EMPTY_BOX);
        } else if let Some(time) = older_than.filter(|_| older == 0) {
            let date =
                i64::try_from(time).ok().and_then(|it| jiff::Timestamp::from_millisecond(it).ok());
            let message = format!(
                "no chunk is known to be older than {:.0}",
                date.unwrap_or(jiff::Timestamp::MAX)
            );
            if time < FIRST_LIKELY_TIME {
                return Err(self.refuse(&format!("{message}; an age needs its unit, as in 90d")));
            }
            self.warn(message);
        }
        if without_time > 0 {
            self.warn(format!("kept {} without an InhabitedTime", chunks(without_time)));
        }
        Ok(())
    }

    fn warn(&mut self, message: impl ToString) {
        self.warnings.push(Notice::new(self.path, message));
    }

    fn refuse(&self, cause: &str) -> InteropError {
        InteropError::Unconfirmed {
            path: self.path.into(),
            cause: format!("{cause}. Nothing was removed"),
        }
    }
}

impl Times {
    fn with(self, time: Duration, limit: Duration) -> Self {
        match self {
            _ if time >= limit => Self::Telling,
            Self::Unseen | Self::AllAlike(Duration::ZERO) => Self::AllAlike(time),
            Self::AllAlike(first) if time.is_zero() || time == first => self,
            _ => Self::Telling,
        }
    }
}

fn chunks(count: u64) -> String {
    format!("{count} chunk{}", if count == 1 { "" } else { "s" })
}
