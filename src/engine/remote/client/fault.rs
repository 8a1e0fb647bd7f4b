//! Puts the client's errors into our own words. Its messages quote URLs and replies, and either
//! may hold a key or a signature, so none of their text is passed on.

use object_store::Error;
use object_store::client::{HttpError, HttpErrorKind};

use crate::engine::remote::store::Fault;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        // The client has no public type for a status, nor for a wrong range.
        let status =
            text.split_once("status code: ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
        let is_range =
            ["partial response", "Range header", "CONTENT_RANGE", "Requested ", "Wanted range"]
                .iter()
                .any(|words| text.contains(words));
        match (&error, status) {
            (_, Some(405 | 501u16)) | (Error::NotImplemented { .. }, _) => Self::Unsupported,
            (Error::NotFound { .. }, _) => Self::Missing,
            (Error::Precondition { .. } | Error::AlreadyExists { .. }, _) => Self::Conflict,
            (Error::NotSupported { .. }, _) | (_, Some(416)) => Self::WrongRange,
            (_, Some(code @ (408 | 429 | 500..))) => Self::Failed(format!("status {code}")),
            // S3 says so when an upload has stalled.
            (_, Some(400)) if text.contains("RequestTimeout") => Self::Failed("status 400".into()),
            (_, Some(code)) => Self::Refused(format!("status {code}")),
            _ if text.contains("redirect without LOCATION") => Self::Refused("wrong region".into()),
            _ if is_range => Self::WrongRange,
            _ => Self::Failed(cause(&error)),
        }
    }
}

fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let sources = || std::iter::successors(Some(error), |error| error.source());
    // The system's words, or those of TLS, which name no request.
    if let Some(system) = sources().filter_map(|it| it.downcast_ref::<std::io::Error>()).last() {
        return system.to_string();
    }
    match sources().find_map(|it| it.downcast_ref::<HttpError>()).map(HttpError::kind) {
        Some(HttpErrorKind::Connect) => "cannot connect",
        Some(HttpErrorKind::Timeout) => "no answer in time",
        Some(_) => "the connection broke",
        None => "its reply makes no sense",
    }
    .into()
}
