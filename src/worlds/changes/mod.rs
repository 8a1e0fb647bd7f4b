//! What was broken, built, taken or killed in a Minecraft or Luanti world, and where.
//!
//! [`find`] compares each checkpoint of a [mirror](crate::interop::mirror) with the next, so what
//! was built on one day and destroyed on another shows too. It reads only chunks that differ.
//!
//! ```no_run
//! use regionstore::changes::{self, ChangesOptions};
//!
//! let db = regionstore::Database::open("world.db")?;
//! let report = changes::find(&db, ChangesOptions::since("before-the-party"))?;
//! for place in report.places.iter().take(3) {
//!     println!("{:?}: {}", place.position, place.summary);
//!     for block in report.blocks(place) {
//!         let block = block?;
//!         println!("  {:?} was {}, and is {}", block.position, block.before, block.after);
//!     }
//! }
//! # Ok::<(), regionstore::interop::InteropError>(())
//! ```

mod blocks;
mod containers;
mod entities;
mod options;
mod patch;
mod places;
mod report;
mod rules;
mod step;
mod survey;
mod words;

use std::cmp::Reverse;

pub use self::options::ChangesOptions;
pub use self::report::{
    BlockChange, ContainerChange, Deed, EntityChange, Moment, Place, Report, UnreadableChunk, Verb,
};
use self::step::{State, Step};
pub use super::contents::{Block, Item};
use crate::interop::InteropError;
use crate::interop::mirror::Dimension;
use crate::{Database, Error, ErrorKind, Layer, Snapshot};

/// Lists the places of one dimension where players have changed something.
///
/// New terrain and what changes by itself are left out, unless the options ask for
/// [all](ChangesOptions::all). A chunk that is damaged or broken is named in the report.
///
/// # Errors
/// [`NotFound`](ErrorKind::NotFound) for a checkpoint, also if the end lies before the start;
/// [`InteropError::WhichDimension`]; those of [`Snapshot::diff`]; or if the work is cancelled.
pub fn find(db: &Database, options: ChangesOptions) -> Result<Report, InteropError> {
    let (first, last) =
        (State::at(db, Some(&options.since))?, State::at(db, options.until.as_deref())?);
    let dimension_in = |snapshot: &Snapshot| {
        Dimension::find(snapshot.layers().iter().map(Layer::name), options.dimension.as_deref())
    };
    // One that has been deleted is only in the earlier state.
    let dimension = dimension_in(&last.snapshot)
        .or_else(|error| dimension_in(&first.snapshot).map_err(|_| error))?;

    let mut report = Report::new(dimension.terrain(), &options);
    let (mut earlier, progress) = (first, db.progress());
    progress.start(0);
    for moment in moments(db, &options)? {
        let snapshot = match &moment.checkpoint {
            Some(name) => db.open_checkpoint(name)?,
            None => last.snapshot.clone(),
        };
        let later = State { moment, snapshot };
        if earlier.snapshot.commit_number() != later.snapshot.commit_number() {
            let step = Step::new([earlier, later.clone()], &dimension);
            let found = survey::survey(&step, &options, &progress)?;
            report.add(step, found);
        }
        earlier = later;
    }
    report.places.sort_by_key(|it| (Reverse((it.harm, it.size())), it.from.time, it.position));
    Ok(report)
}

/// Those after the start, up to the end.
fn moments(db: &Database, options: &ChangesOptions) -> crate::Result<Vec<Moment>> {
    let mut moments = Vec::from_iter(options.until.is_none().then(|| Moment::now(db)));
    for checkpoint in db.list_checkpoints().rev() {
        let checkpoint = checkpoint?;
        if !moments.is_empty() || options.until.as_deref() == Some(checkpoint.name()) {
            moments.push(Moment::of(&checkpoint));
        }
        if checkpoint.name() == options.since {
            break;
        }
    }
    if moments.pop().is_none() {
        let (since, until) = (&options.since, options.until.as_deref().unwrap_or_default());
        let cause =
            format!("no checkpoint {until:?} follows {since:?}; give the earlier one first");
        return Err(Error::new(ErrorKind::NotFound, cause));
    }
    moments.reverse();
    Ok(moments)
}
