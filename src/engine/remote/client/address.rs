//! From a URL to the store that it names.

use std::sync::Arc;

use object_store::path::Path;
use url::{Position, Url};

use super::folder::Folder;
use super::settings::{Login, invalid, is_name};
use super::{Client, clouds};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::remote::store::Store;

const EXAMPLES: &str = "give a URL like s3://bucket/world, or with gs, az, http, https or file; \
                        another store that speaks S3 is named by AWS_ENDPOINT";

/// A URL that is known to hold no secret.
pub(crate) struct Address {
    /// That of the folder.
    url: Url,
    /// Set if it names a single region file in that folder.
    pub(crate) file: Option<String>,
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut url = Url::parse(text.trim()).map_err(|why| {
            invalid(format!("this is not a URL ({why}); give one like s3://bucket/world"))
        })?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(invalid(
                "a URL with a login or a query would show in messages; give keys as settings",
            ));
        }
        if !url.has_host() && url.scheme() != "file" {
            return Err(invalid(EXAMPLES));
        }
        url.set_fragment(None);
        let path = Path::from_url_path(url.path());
        let path =
            path.map_err(|_| invalid(format!("{url}: the path has an empty or bad part")))?;
        let file = path.filename().filter(|name| name.ends_with(".rgn")).map(String::from);
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty();
            if file.is_some() {
                segments.pop();
            }
        }
        Ok(Self { url, file })
    }

    pub(crate) fn folder(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub(crate) fn is_local(&self) -> bool {
        self.url.scheme() == "file"
    }

    pub(crate) fn connect(&self, login: &Login) -> Result<Arc<dyn Store>> {
        let at = |cause: &str| Error::at(ErrorKind::InvalidUse, self.folder().as_ref(), cause);
        let service = match (self.url.scheme(), self.url.host_str()) {
            ("s3" | "gs" | "az", Some(name)) if self.url.port().is_some() || !is_bucket(name) => {
                return Err(at("this names no bucket; the store's host goes into its endpoint"));
            }
            ("s3", Some(bucket)) => clouds::s3(bucket, login)?,
            ("gs", Some(bucket)) => clouds::google(bucket, login)?,
            ("az", Some(container)) => clouds::azure(container, login)?,
            ("http" | "https", Some(_)) => clouds::web(&self.url[..Position::BeforePath])?,
            ("file", _) => {
                let path = self.url.to_file_path();
                let path = path.map_err(|()| at("give a whole path, as in file:///a/b"))?;
                return Ok(Arc::new(Folder::new(path)));
            }
            _ => return Err(invalid(EXAMPLES)),
        };
        let prefix =
            Path::from_url_path(self.url.path()).map_err(|_| at("the path is malformed"))?;
        Ok(Arc::new(Client { service: Arc::new(service), prefix }))
    }
}

/// Azure's own containers start with `$`.
fn is_bucket(name: &str) -> bool {
    name.trim_start_matches('$').split('.').all(is_name)
}
