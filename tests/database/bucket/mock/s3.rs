//! An S3 store with one bucket, `worlds`, in the dialects that real ones speak.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use regionstore::BucketOptions;

use super::http::{self, Request, Response};

/// Versions on a page of their listing.
const PAGE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Amazon,
    /// Its owner has turned versions on.
    Versioned,
    /// It compares `If-Match` with the tag that it has stored, which has no quotes.
    Ceph,
    /// No `If-Match` ever holds.
    NeverMatches,
    /// It ignores the conditions of puts.
    Google,
    /// A put with a condition gets 400.
    Alibaba,
    /// A put with a condition gets 501, and it always keeps versions.
    Backblaze,
}

struct Version {
    id: String,
    /// `None` for the marker that a delete leaves.
    bytes: Option<Vec<u8>>,
    cache_control: Option<String>,
}

#[derive(Default)]
struct Held {
    /// Oldest first.
    names: BTreeMap<String, Vec<Version>>,
    writes: usize,
}

#[derive(Clone)]
pub struct S3 {
    dialect: Dialect,
    held: Arc<Mutex<Held>>,
}

pub fn refusal(status: u16, code: &str) -> Response {
    Response::new(status, format!("<Error><Code>{code}</Code></Error>"))
}

/// For the world `valley` in the store at `endpoint`.
pub fn options(endpoint: &str) -> BucketOptions {
    BucketOptions::new("s3://worlds/valley")
        .setting("endpoint", endpoint)
        .setting("access_key_id", "dummy")
        .setting("secret_access_key", "dummy-secret")
        .disk_cache_bytes(0)
}

fn tag(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

impl S3 {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, held: Arc::default() }
    }

    pub fn serve(&self) -> String {
        self.serve_behind(|_| None)
    }

    /// It gets the requests that `front` does not answer.
    pub fn serve_behind(
        &self,
        front: impl Fn(&mut Request<'_>) -> Option<Response> + Send + Sync + 'static,
    ) -> String {
        let store = self.clone();
        http::serve(move |request| front(request).unwrap_or_else(|| store.answer(request)))
    }

    /// The bytes of all versions.
    pub fn billed(&self) -> usize {
        let held = self.held.lock().unwrap();
        held.names.values().flatten().filter_map(|it| Some(it.bytes.as_ref()?.len())).sum()
    }

    /// How many versions and markers no listing of objects shows.
    pub fn hidden(&self) -> usize {
        let held = self.held.lock().unwrap();
        let is_shown = |versions: &&Vec<Version>| versions.last().unwrap().bytes.is_some();
        held.names.values().flatten().count() - held.names.values().filter(is_shown).count()
    }

    pub fn answer(&self, request: &mut Request<'_>) -> Response {
        let mut body = Vec::new();
        let _ = request.body.read_to_end(&mut body);
        if request.header("content-length").is_some_and(|len| len != body.len().to_string()) {
            return refusal(400, "IncompleteBody");
        }
        let Some(name) = request.path.strip_prefix("/worlds") else {
            return refusal(404, "NoSuchBucket");
        };
        let (name, held) = (name.trim_start_matches('/'), &mut *self.held.lock().unwrap());
        let newest = held.names.get(name).and_then(|versions| versions.last());
        let bytes = newest.and_then(|version| version.bytes.as_deref());
        match (&*request.method, request.query.get("versionId")) {
            ("GET", _) if request.query.contains_key("versions") => held.list_versions(request),
            ("GET", _) if name.is_empty() => held.list(&request.query["prefix"]),
            ("GET", _) => {
                let Some((version, bytes)) = newest.zip(bytes) else {
                    return refusal(404, "NoSuchKey");
                };
                let mut response = self.about(version, Response::part(bytes, request.range()));
                response
                    .headers
                    .extend(version.cache_control.clone().map(|it| ("Cache-Control", it)));
                response
            }
            ("PUT", _) => self.judge(request, bytes).unwrap_or_else(|| {
                self.write(held, name, Some(body), request.header("cache-control"))
            }),
            ("DELETE", None) => Response { status: 204, ..self.write(held, name, None, None) },
            ("DELETE", Some(id)) => {
                held.names.entry(name.into()).or_default().retain(|version| version.id != *id);
                held.names.retain(|_, versions| !versions.is_empty());
                Response::new(204, "")
            }
            _ => refusal(400, "NotImplemented"),
        }
    }

    fn keeps_versions(&self) -> bool {
        matches!(self.dialect, Dialect::Versioned | Dialect::Backblaze)
    }

    /// The refusal of a put, if its condition earns one.
    fn judge(&self, request: &Request<'_>, there: Option<&[u8]>) -> Option<Response> {
        let wanted = request.header("if-match");
        wanted.or(request.header("if-none-match"))?;
        let holds = match (self.dialect, wanted) {
            (Dialect::Google, _) => true,
            (Dialect::Alibaba, _) => return Some(refusal(400, "NotImplemented")),
            (Dialect::Backblaze, _) => return Some(refusal(501, "NotImplemented")),
            (_, None) => there.is_none(),
            (Dialect::NeverMatches, _) => false,
            (Dialect::Ceph, _) => there.map(tag).as_deref() == wanted,
            _ => there.map(|bytes| format!("\"{}\"", tag(bytes))).as_deref() == wanted,
        };
        (!holds).then(|| refusal(412, "PreconditionFailed"))
    }

    fn write(
        &self,
        held: &mut Held,
        name: &str,
        bytes: Option<Vec<u8>>,
        cache_control: Option<&str>,
    ) -> Response {
        held.writes += 1;
        let start = if self.dialect == Dialect::Backblaze { "4_z" } else { "v" };
        let id = format!("{start}{:08}", held.writes);
        let version = Version { id, bytes, cache_control: cache_control.map(String::from) };
        let response = self.about(&version, Response::new(200, ""));
        if !self.keeps_versions() {
            held.names.remove(name);
        }
        if self.keeps_versions() || version.bytes.is_some() {
            held.names.entry(name.into()).or_default().push(version);
        }
        response
    }

    fn about(&self, version: &Version, response: Response) -> Response {
        let response = match &version.bytes {
            Some(bytes) => response.with("ETag", format!("\"{}\"", tag(bytes))),
            None if self.keeps_versions() => response.with("x-amz-delete-marker", true),
            None => response,
        };
        if self.keeps_versions() {
            response.with("x-amz-version-id", &version.id)
        } else {
            response
        }
    }
}

impl Held {
    fn list(&self, prefix: &str) -> Response {
        let below = self.names.iter().filter(|(name, _)| name.starts_with(prefix));
        let entries = below.filter_map(|(name, versions)| {
            let len = versions.last()?.bytes.as_ref()?.len();
            Some(format!(
                "<Contents><Key>{name}</Key><Size>{len}</Size>\
                 <LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
            ))
        });
        let entries: String = entries.collect();
        Response::new(200, format!("<ListBucketResult>{entries}</ListBucketResult>"))
    }

    fn list_versions(&self, request: &Request<'_>) -> Response {
        let below = self.names.iter().filter(|it| it.0.starts_with(&request.query["prefix"]));
        let mut all = below.flat_map(|(name, versions)| {
            versions.iter().rev().enumerate().map(move |(age, version)| (name, version, age == 0))
        });
        if let Some(id) = request.query.get("version-id-marker") {
            all.find(|it| (it.0, &it.1.id) == (&request.query["key-marker"], id)).unwrap();
        }
        let (mut xml, mut next) = (String::new(), String::new());
        for (name, Version { id, bytes, .. }, is_latest) in all.by_ref().take(PAGE) {
            let about = format!(
                "<IsLatest>{is_latest}</IsLatest><Key>{name}</Key><VersionId>{id}</VersionId>"
            );
            xml += &match bytes {
                Some(bytes) => format!("<Version>{about}<Size>{}</Size></Version>", bytes.len()),
                None => format!("<DeleteMarker>{about}</DeleteMarker>"),
            };
            next = format!(
                "<NextKeyMarker>{name}</NextKeyMarker><NextVersionIdMarker>{id}</NextVersionIdMarker>"
            );
        }
        let more = all.next().is_some();
        xml += &format!("<IsTruncated>{more}</IsTruncated>{}", if more { &next } else { "" });
        Response::new(200, format!("<ListVersionsResult>{xml}</ListVersionsResult>"))
    }
}
