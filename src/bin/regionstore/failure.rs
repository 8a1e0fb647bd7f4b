//! Exit statuses, and which one each error gets.

use std::io;
use std::path::Path;

use regionstore::ErrorKind;
use regionstore::interop::InteropError;

use crate::password;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Error = 1,
    Usage = 2,
    Absent = 3,
    Damage = 4,
    /// What a shell reports for Ctrl-C.
    Interrupted = 130,
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Status {
    pub fn because(self, message: impl ToString) -> Failure {
        Failure { status: self, message: message.to_string() }
    }
}

pub fn io_failure(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Status::Error.because(format!("{}: {error}", path.display()))
}

pub fn which_layer<'a>(names: impl Iterator<Item = &'a str>) -> Failure {
    let names: Vec<_> = names.map(|name| format!("\"{name}\"")).collect();
    match names.is_empty() {
        true => Status::Absent.because("the database has no layers"),
        false => Status::Usage.because(format!("give --layer one of {}", names.join(", "))),
    }
}

impl From<regionstore::Error> for Failure {
    fn from(error: regionstore::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Status::Absent.because(error),
            ErrorKind::Damaged => Status::Damage.because(error),
            ErrorKind::Password => Status::Error.because(format!("{error}. {}", password::WAYS)),
            ErrorKind::Cancelled => Status::Interrupted.because("interrupted; everything is whole"),
            _ => Status::Error.because(error),
        }
    }
}

impl From<InteropError> for Failure {
    fn from(error: InteropError) -> Self {
        match error {
            InteropError::Database(error) => error.into(),
            InteropError::Damaged { .. } => Status::Damage.because(error),
            InteropError::Exists { .. } => {
                Status::Error.because(format!("{error}; --force replaces it"))
            }
            InteropError::NoMirror { path, .. } => Status::Usage.because(format!(
                "{}: `snapshot` has put no whole world in it; give --format to export its chunks",
                path.display()
            )),
            InteropError::WhichDimension { folders, .. } if folders.is_empty() => {
                Status::Usage.because("no layer is named like a dimension's; give --layer")
            }
            InteropError::WhichDimension { folders, .. } => Status::Usage
                .because(format!("give --dimension one of \"{}\"", folders.join("\", \""))),
            InteropError::WhichLayer { layers, .. } => {
                which_layer(layers.iter().map(String::as_str))
            }
            _ => Status::Error.because(error),
        }
    }
}
