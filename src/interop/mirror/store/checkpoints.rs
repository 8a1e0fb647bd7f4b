//! The checkpoints that a mirror makes. Each is made right after an update, so the newest of them
//! shows whether anything else has changed the mirror since.

use jiff::Timestamp;

use super::blob;
use super::manifest::Manifest;
use crate::interop::error::Result;
use crate::{Database, ErrorKind, Selection, Snapshot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::interop::mirror) enum Occasion {
    #[default]
    Update,
    BeforeRollback,
    /// The first update is about to replace chunks that came in some other way.
    BeforeFirstUpdate,
}

impl Occasion {
    fn prefix(self) -> &'static str {
        match self {
            Self::Update => "snapshot-",
            Self::BeforeRollback => "before-rollback-",
            Self::BeforeFirstUpdate => "before-snapshot-",
        }
    }
}

/// Makes a checkpoint named for the occasion and the time, and gives its name.
pub(in crate::interop::mirror) fn make(db: &Database, occasion: Occasion) -> Result<String> {
    let stem = format!("{}{}", occasion.prefix(), Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ"));
    let (mut name, mut in_this_second) = (stem.clone(), 1);
    loop {
        match db.checkpoint(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => in_this_second += 1,
            made => return Ok(made.map(|_| name)?),
        }
        name = format!("{stem}-{in_this_second}");
    }
}

/// Whether the mirror's layers and values are as the last update left them. If they are not, that
/// a file is unchanged does not mean that the database has it.
pub(in crate::interop::mirror) fn is_as_last_updated(
    db: &Database,
    now: &Snapshot,
    manifest: &Manifest,
) -> Result<bool> {
    let prefixes = [Occasion::Update, Occasion::BeforeRollback].map(Occasion::prefix);
    let is_ours = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let Some(last) = db.checkpoints().into_iter().rfind(|it| is_ours(it.name())) else {
        return Ok(false);
    };
    let mirror = Selection::layers(manifest.layers.keys()).with_values(blob::PREFIX);
    let then = db.open_checkpoint(last.name());
    match then.and_then(|then| then.diff(now, &mirror)?.next().transpose()) {
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::NotFound) => Ok(false),
        first_change => Ok(first_change?.is_none()),
    }
}
