//! Puts failures into our own words. The client's messages quote URLs and replies, and either may
//! hold a key or a signature, so none of their text is passed on.

use std::time::Duration;

use object_store::Error;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::settings::is_name;
use crate::engine::remote::store::{Action, Condition, Fault, Request};

const NO_BUCKET: &str = "the store has no such bucket; check the URL and the endpoint";
const FULL: &str = "the store is full, or the account has reached its limit";
const WRONG_REGION: &str = "AuthorizationHeaderMalformed";
/// The codes of refusals that tell their cause.
const CAUSES: [(&[&str], &str); 6] = [
    (&["NoSuchBucket", "ContainerNotFound"], NO_BUCKET),
    (&["QuotaExceeded", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded"], FULL),
    (&["RequestTimeTooSkewed"], "this machine's clock is too far from the store's; set it"),
    (&[WRONG_REGION], "the store has another region; set AWS_REGION"),
    (&["InvalidObjectState", "BlobArchived"], "the store has archived this object; bring it back"),
    (&["SecondLevelDomainForbidden"], "the store wants the bucket's name in that of its host"),
];
const CAUSES_IN_KEYS: [(&[&str], &str); 3] = [
    (&["InvalidAccessKeyId"], "the store does not know this key"),
    (&["SignatureDoesNotMatch"], "the secret does not belong to this key"),
    (&["ExpiredToken", "TokenRefreshRequired"], "the keys have expired"),
];

/// A reply, without its body.
pub(super) struct Heard {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    /// The store's name for a refusal.
    code: String,
}

impl Heard {
    pub(super) fn new(status: StatusCode, headers: HeaderMap, body: &[u8]) -> Self {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Refusal {
            code: String,
        }
        let body = Some(body).filter(|_| !status.is_success());
        let refusal = body.and_then(|body| quick_xml::de::from_reader::<_, Refusal>(body).ok());
        Self { status, headers, code: refusal.map_or(String::new(), |refusal| refusal.code) }
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn seconds(&self, name: &str) -> Option<Duration> {
        self.header(name)?.parse().ok().filter(|&seconds| seconds > 0).map(Duration::from_secs)
    }

    pub(super) fn is_cached(&self) -> bool {
        let is_hit = |name| self.header(name).is_some_and(|it| it.to_lowercase().contains("hit"));
        self.seconds("age").is_some() || is_hit("x-cache") || is_hit("cf-cache-status")
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.header("x-amz-delete-marker") == Some("true")
    }

    fn cause(&self, advice: &str) -> Option<String> {
        let is_elsewhere = self.status == 301 || self.code == WRONG_REGION;
        if let Some(region) =
            self.header("x-amz-bucket-region").filter(|it| is_elsewhere && is_name(it))
        {
            return Some(format!("the bucket is in another region; set AWS_REGION={region}"));
        }
        let among = |causes: &[(&[&str], &str)]| {
            causes.iter().find(|it| it.0.contains(&&*self.code)).map(|it| it.1.to_owned())
        };
        among(&CAUSES).or_else(|| Some(format!("{}; {advice}", among(&CAUSES_IN_KEYS)?)))
    }
}

/// For what this kind of store cannot do.
pub(super) fn unsupported() -> Error {
    Error::NotImplemented { operation: String::new(), implementer: String::new() }
}

/// For a request that has failed although the line has not. `heard` is its last reply.
pub(super) fn of(error: &Error, heard: Option<Heard>, request: &Request, advice: &str) -> Fault {
    if let Some(cause) = heard.as_ref().and_then(|heard| heard.cause(advice)) {
        return Fault::Refused(cause);
    }
    let heard = match (error, heard) {
        (Error::NotFound { .. }, _) => return Fault::Missing,
        (Error::Precondition { .. } | Error::AlreadyExists { .. }, _) => return Fault::Conflict,
        (Error::NotImplemented { .. }, _) => return Fault::Unsupported,
        (_, Some(heard)) => heard,
        (_, None) if matches!(request.action, Action::GetRange(_)) => return Fault::WrongRange,
        (_, None) => return Fault::Refused(format!("the request cannot be made; {advice}")),
    };
    let has_condition =
        matches!(request.action, Action::Put(_, Condition::IfAbsent | Condition::IfStill(_)));
    let status = heard.status.as_u16();
    let failed = || Fault::Failed(format!("status {status}"));
    match status {
        206 | 416 => Fault::WrongRange,
        200..=299 => Fault::Refused(
            "the reply is not that of this kind of store; check the URL and the endpoint".into(),
        ),
        405 | 501 => Fault::Unsupported,
        507 => Fault::Refused(FULL.into()),
        408 | 429 | 500.. => heard.seconds("retry-after").map_or_else(failed, Fault::Throttled),
        // S3 says so when an upload has stalled.
        400 if ["RequestTimeout", "IncompleteBody"].contains(&&*heard.code) => failed(),
        // Alibaba's way to say that it knows no conditions. Without a code it is not the store's.
        400 if has_condition && !heard.code.is_empty() => Fault::Unsupported,
        301 => Fault::Refused("the bucket is in another region; set AWS_REGION".into()),
        413 => Fault::Refused("the store, or a proxy before it, takes no objects this long".into()),
        _ => Fault::Refused(format!("the store refuses (status {status}); {advice}")),
    }
}

/// For a request that got no whole reply.
pub(super) fn of_line(error: reqwest::Error) -> Fault {
    let first: &(dyn std::error::Error + 'static) = &error;
    // An I/O error gives the source of what it wraps, and skips that itself.
    let sources = std::iter::successors(Some(first), |error| match error.downcast_ref() {
        Some(system) => std::io::Error::get_ref(system).map(|inner| inner as _),
        None => error.source(),
    });
    // The words of TLS and of the system name no request.
    if let Some(tls) = sources.clone().find_map(|it| it.downcast_ref::<rustls::Error>()) {
        return match tls {
            rustls::Error::InvalidMessage(_) if error.is_connect() => {
                Fault::Refused("the host does not speak TLS; start its address with http://".into())
            }
            rustls::Error::InvalidCertificate(_) | rustls::Error::General(_) => Fault::Refused(
                format!("this system does not trust the host ({tls}); check its root certificates"),
            ),
            _ => Fault::Failed(tls.to_string()),
        };
    }
    match sources.filter_map(|it| it.downcast_ref::<std::io::Error>()).last() {
        Some(system) => Fault::Failed(system.to_string()),
        None if error.is_builder() => Fault::Refused("the settings forbid plain HTTP".into()),
        None if error.is_redirect() => Fault::Refused("the host's redirects lead nowhere".into()),
        None if error.is_connect() => Fault::Failed("cannot connect".into()),
        None => Fault::Failed("the connection broke".into()),
    }
}
