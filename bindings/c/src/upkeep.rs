//! Long work: backing up, verifying and compacting.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use regionstore::{Address, Damage, Progress};

use crate::arguments::{RgnBox, RgnString, give, need, tell};
use crate::database::RgnDatabase;
use crate::status::{ABSENT, Failure, OK, RgnStatus, c_string, free, guard};

/// Follows long work from another thread, and cancels it.
pub struct RgnProgress(Progress);

/// The damage that rgn_verify has found.
pub struct RgnReport(Vec<Finding>);

struct Finding {
    message: CString,
    layer: Option<CString>,
    value: Option<CString>,
    area: Option<RgnBox>,
    is_in_history: bool,
}

/// One piece of damage. Its strings are the report's, and last until that is freed.
#[repr(C)]
pub struct RgnDamage {
    /// The file, the place and the cause.
    pub message: *const c_char,
    /// The layer whose chunks are affected, or NULL.
    pub layer: *const c_char,
    /// The value that is affected, or NULL.
    pub value: *const c_char,
    /// A box around the affected chunks, or NULL. It too is the report's.
    pub area: *const RgnBox,
    /// Whether it concerns checkpoints alone, and not the live world.
    pub is_in_history: bool,
}

impl Finding {
    fn of(damage: &Damage) -> Self {
        Self {
            message: c_string(&damage.to_string()),
            layer: damage.layer.as_deref().map(c_string),
            value: match &damage.address {
                Some(Address::Value(name)) => Some(c_string(name)),
                _ => None,
            },
            area: damage.bounds.map(Into::into),
            is_in_history: damage.is_in_history,
        }
    }
}

fn or_new(progress: Option<&RgnProgress>) -> Progress {
    progress.map_or_else(Progress::new, |progress| progress.0.clone())
}

/// Makes one for a single piece of work. Free with rgn_progress_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_progress_new(
    out: Option<&mut MaybeUninit<Option<Box<RgnProgress>>>>,
) -> RgnStatus {
    guard(|| give(out, || Ok(RgnProgress(Progress::new()))))
}

/// How much is done, of how much. The total is 0 while it is unknown. Either may be NULL. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_progress_read(
    progress: Option<&RgnProgress>,
    done: Option<&mut MaybeUninit<u64>>,
    total: Option<&mut MaybeUninit<u64>>,
) -> RgnStatus {
    guard(|| {
        let progress = &need(progress, "progress")?.0;
        tell(done, progress.done()).and(tell(total, progress.total()))
    })
}

/// Makes the work stop soon with RGN_CANCELLED, leaving everything whole. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_progress_cancel(progress: Option<&RgnProgress>) -> RgnStatus {
    guard(|| {
        need(progress, "progress")?.0.cancel();
        OK
    })
}

/// Frees the handle. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_progress_free(progress: Option<Box<RgnProgress>>) {
    free(progress);
}

/// Makes the folder `path` a copy of the database with its checkpoints, while commits go on. Run again
/// it copies only what is new. It fails rather than replace a good backup with damage, and with
/// RGN_FORKED if the backup has commits that the database lacks. RGN_UNSAVED says that the copy was made,
/// and lacks ticks which could not be committed first, as on a full disk. `progress` may be NULL.
/// Writes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_backup(
    db: Option<&RgnDatabase>,
    path: RgnString,
    progress: Option<&RgnProgress>,
) -> RgnStatus {
    guard(|| need(db, "db")?.0.with_progress(&or_new(progress)).backup(path.path()?).map(|_| OK)?)
}

/// Rewrites the database in its smallest form. `progress` may be NULL. Writes. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_compact(
    db: Option<&RgnDatabase>,
    progress: Option<&RgnProgress>,
) -> RgnStatus {
    guard(|| need(db, "db")?.0.with_progress(&or_new(progress)).compact().map(|()| OK)?)
}

/// Checks every byte, while commits go on: RGN_OK if all is sound. With RGN_DAMAGED it gives a report,
/// to free with rgn_report_free. `progress` and `report` may be NULL. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_verify(
    db: Option<&RgnDatabase>,
    progress: Option<&RgnProgress>,
    report: Option<&mut MaybeUninit<Option<Box<RgnReport>>>>,
) -> RgnStatus {
    guard(|| {
        let out = report.map(|out| out.write(None));
        let report = need(db, "db")?.0.with_progress(&or_new(progress)).verify()?;
        let [first, rest @ ..] = &report.damage[..] else { return OK };
        if let Some(out) = out {
            *out = Some(Box::new(RgnReport(report.damage.iter().map(Finding::of).collect())));
        }
        let more = if rest.is_empty() { "".into() } else { format!(", and {} more", rest.len()) };
        Err(Failure::new(RgnStatus::RgnDamaged, format!("{first}{more}; restore a backup")))
    })
}

/// The damage at `index`, from 0, or RGN_ABSENT past the last. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_report_get(
    report: Option<&RgnReport>,
    index: usize,
    out: Option<&mut MaybeUninit<RgnDamage>>,
) -> RgnStatus {
    guard(|| {
        let Some(finding) = need(report, "report")?.0.get(index) else { return ABSENT };
        let text =
            |text: &Option<CString>| text.as_deref().map_or(std::ptr::null(), |text| text.as_ptr());
        let damage = RgnDamage {
            message: finding.message.as_ptr(),
            layer: text(&finding.layer),
            value: text(&finding.value),
            area: finding.area.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
            is_in_history: finding.is_in_history,
        };
        tell(Some(need(out, "out")?), damage)
    })
}

/// Frees the report. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn rgn_report_free(report: Option<Box<RgnReport>>) {
    free(report);
}
