//! From a URL and settings to a client.
//!
//! Left alone, a client without keys asks the cloud's metadata address for some. Here it gets empty
//! ones and signs nothing, unless the user has asked for the machine's.

use std::str::FromStr;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, RetryConfig, StaticCredentialProvider};
use url::{Position, Url};

use super::Client;
use crate::engine::error::{Error, ErrorKind, Result};

const LOCK: &str = "regionstore.lock";

/// How to get into a store.
#[derive(Clone, Default)]
pub(crate) struct Login {
    /// Without any, the environment's are used.
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) asks_machine: bool,
}

/// A URL that is known to hold no secret.
pub(crate) struct Address {
    /// That of the folder.
    url: Url,
    /// Set if it names a single region file in that folder.
    pub(crate) file: Option<String>,
}

fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidUse, cause)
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

    pub(crate) fn connect(&self, login: &Login) -> Result<Client> {
        let at = |cause: &str| Error::at(ErrorKind::InvalidUse, self.folder().as_ref(), cause);
        // Another part of the program may have chosen already, and then its choice stands.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (origin, mut lock) = (&self.url[..Position::BeforePath], None);
        let store = match (self.url.scheme(), self.url.host_str()) {
            ("s3", Some(bucket)) => s3(bucket, login)?,
            ("gs", Some(bucket)) => google(bucket, login)?,
            ("az", Some(container)) => azure(container, login)?,
            ("http" | "https", Some(_)) => {
                let builder = HttpBuilder::new().with_url(origin).with_retry(no_retries());
                shared(builder.with_client_options(client_options()).build())
            }
            ("file", _) => {
                let folder = self.url.to_file_path();
                lock = Some(
                    folder.map_err(|()| at("give a whole path, as in file:///a/b"))?.join(LOCK),
                );
                shared(Ok(LocalFileSystem::new().with_fsync(true)))
            }
            _ => return Err(at("give a URL that starts with s3, gs, az, http, https or file")),
        };
        // The client's message may quote a key.
        let store = store.ok_or_else(|| {
            at("the store's settings are malformed, or this system has no root certificates")
        })?;
        let prefix =
            Path::from_url_path(self.url.path()).map_err(|_| at("the path is malformed"))?;
        Ok(Client { store, prefix, lock })
    }
}

type Built = Option<Arc<dyn ObjectStore>>;

fn shared(built: object_store::Result<impl ObjectStore>) -> Built {
    built.ok().map(|store| Arc::new(store) as _)
}

/// Retries and deadlines are ours, since a put of the root must not be repeated blindly.
fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

fn client_options() -> ClientOptions {
    ClientOptions::new().with_allow_http(true).with_timeout_disabled()
}

/// The settings, or without any the environment's variables that start with `prefix`.
fn settings<K: FromStr>(login: &Login, prefix: &str) -> Result<Vec<(K, String)>> {
    let parse = |name: &str| name.to_ascii_lowercase().parse().ok();
    if login.settings.is_empty() {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| name.starts_with(prefix))?;
            Some((parse(name)?, value.to_str()?.trim().to_owned()))
        });
        return Ok(variables.filter(|(_, value)| !value.is_empty()).collect());
    }
    let known = |(name, value): &(String, String)| match parse(name) {
        Some(key) => Ok((key, value.trim().to_owned())),
        None => Err(invalid(format!("this kind of store has no setting {name:?}"))),
    };
    login.settings.iter().map(known).collect()
}

fn has_any<K: PartialEq>(settings: &[(K, String)], keys: &[K]) -> bool {
    settings.iter().any(|(key, _)| keys.contains(key))
}

fn s3(bucket: &str, login: &Login) -> Result<Built> {
    use AmazonS3ConfigKey::{AccessKeyId, SecretAccessKey};
    let settings = settings(login, "AWS_")?;
    let mut builder = AmazonS3Builder::new().with_client_options(client_options());
    if !login.asks_machine && !has_any(&settings, &[AccessKeyId, SecretAccessKey]) {
        let none = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        let none = Arc::new(StaticCredentialProvider::new(none));
        builder = builder.with_credentials(none).with_skip_signature(true);
    }
    let builder = settings.into_iter().fold(builder, |it, (key, value)| it.with_config(key, value));
    Ok(shared(builder.with_bucket_name(bucket).with_retry(no_retries()).build()))
}

fn google(bucket: &str, login: &Login) -> Result<Built> {
    use GoogleConfigKey::{ApplicationCredentials, BearerToken, ServiceAccount, ServiceAccountKey};
    let settings = settings(login, "GOOGLE_")?;
    let mut builder = GoogleCloudStorageBuilder::new().with_client_options(client_options());
    let keys = [ServiceAccount, ServiceAccountKey, ApplicationCredentials, BearerToken];
    if !login.asks_machine && !has_any(&settings, &keys) {
        let none = Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: String::new() }));
        builder = builder.with_credentials(none).with_skip_signature(true);
    }
    let builder = settings.into_iter().fold(builder, |it, (key, value)| it.with_config(key, value));
    Ok(shared(builder.with_bucket_name(bucket).with_retry(no_retries()).build()))
}

fn azure(container: &str, login: &Login) -> Result<Built> {
    use AzureConfigKey::{AccessKey, AuthorityId, ClientId, ClientSecret, SasKey, Token};
    let settings = settings(login, "AZURE_")?;
    let mut builder = MicrosoftAzureBuilder::new().with_client_options(client_options());
    let is_client =
        [ClientId, ClientSecret, AuthorityId].into_iter().all(|key| has_any(&settings, &[key]));
    if !login.asks_machine && !is_client && !has_any(&settings, &[AccessKey, SasKey, Token]) {
        let none = StaticCredentialProvider::new(AzureCredential::BearerToken(String::new()));
        builder = builder.with_credentials(Arc::new(none)).with_skip_signature(true);
    }
    let builder = settings.into_iter().fold(builder, |it, (key, value)| it.with_config(key, value));
    Ok(shared(builder.with_container_name(container).with_retry(no_retries()).build()))
}
