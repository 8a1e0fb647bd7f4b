//! The versions that Backblaze B2 keeps, and bills, of whatever is deleted or replaced.
//!
//! There they cannot be turned off, so to delete is to delete them too. In other stores the owner
//! has turned them on, to be able to undo a deletion, and they are left alone.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use object_store::aws::{AmazonS3, AwsAuthorizer};
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{Error, Result};
use reqwest::Method;
use serde::Deserialize;

use super::fault::{self, Heard};
use crate::engine::remote::store::Hidden;

/// How the ids of its versions start, under whatever name it is reached.
const BACKBLAZE: &str = "4_z";

pub(super) struct Versions {
    store: AmazonS3,
    http: HttpClient,
    region: String,
    is_backblaze: AtomicBool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    version: Vec<Listed>,
    #[serde(default)]
    delete_marker: Vec<Listed>,
    is_truncated: bool,
    #[serde(default)]
    next_key_marker: String,
    #[serde(default)]
    next_version_id_marker: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
    version_id: String,
    is_latest: bool,
    size: Option<u64>,
}

fn failed(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Generic { store: "S3", source: source.into() }
}

impl Versions {
    pub(super) fn new(store: AmazonS3, http: HttpClient, region: &str) -> Self {
        Self { store, http, region: region.into(), is_backblaze: AtomicBool::new(false) }
    }

    pub(super) fn notice(&self, heard: &Heard) {
        if heard.header("x-amz-version-id").is_some_and(|id| id.starts_with(BACKBLAZE)) {
            self.is_backblaze.store(true, Relaxed);
        }
    }

    /// All that is not the present content of a name below `folder`.
    pub(super) async fn hidden(
        &self,
        folder: &Path,
        name_of: impl Fn(&Path) -> Option<String>,
    ) -> Result<Vec<Hidden>> {
        if !self.is_backblaze.load(Relaxed) {
            return Err(fault::unsupported());
        }
        let prefix = if folder.as_ref().is_empty() { String::new() } else { format!("{folder}/") };
        let (mut hidden, mut after) = (Vec::new(), None::<[String; 2]>);
        loop {
            let mut query = vec![("versions", ""), ("prefix", &prefix)];
            if let Some([key, id]) = &after {
                query.extend([("key-marker", &**key), ("version-id-marker", id)]);
            }
            let xml = self.send(Method::GET, &Path::default(), &query).await?;
            let page: Page = quick_xml::de::from_reader(&xml[..]).map_err(failed)?;
            let replaced = page.version.into_iter().filter(|version| !version.is_latest);
            let markers = page.delete_marker.into_iter().map(|it| Listed { size: None, ..it });
            hidden.extend(replaced.chain(markers).filter_map(|listed| {
                let name = name_of(&Path::parse(listed.key).ok()?)?;
                Some(Hidden { name, id: listed.version_id, len: listed.size })
            }));
            let next = Some([page.next_key_marker, page.next_version_id_marker]);
            if !page.is_truncated || std::mem::replace(&mut after, next) == after {
                return Ok(hidden);
            }
        }
    }

    pub(super) async fn delete(&self, path: &Path, id: &str) -> Result<()> {
        self.send(Method::DELETE, path, &[("versionId", id)]).await.map(drop)
    }

    async fn send(&self, method: Method, path: &Path, query: &[(&str, &str)]) -> Result<Vec<u8>> {
        // Only in signing one does the client tell a path's URL.
        let mut url = self.store.signed_url(method.clone(), path, Duration::from_secs(1)).await?;
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        url.set_query(Some(&query.replace('+', "%20")));
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        (*request.method_mut(), *request.uri_mut()) =
            (method, url.as_str().parse().map_err(failed)?);
        let keys = self.store.credentials().get_credential().await?;
        AwsAuthorizer::new(&keys, "s3", &self.region).try_authorize(&mut request, None)?;
        let response = self.http.execute(request).await.map_err(failed)?;
        match response.status().as_u16() {
            200..=299 => Ok(response.into_body().bytes().await.map_err(failed)?.into()),
            404 => Err(Error::NotFound { path: path.to_string(), source: "status 404".into() }),
            _ => Err(failed("the store refuses")),
        }
    }
}
