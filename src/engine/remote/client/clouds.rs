//! The client for each kind of store, with keys from where its own tools take them.
//!
//! Left alone, a client without keys asks the cloud's metadata address for some. Here it gets empty
//! ones and signs nothing, unless the user has asked for the machine's.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3Key, AwsCredential};
use object_store::azure::{AzureConfigKey as AzureKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::client::HttpConnector;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey as GoogleKey};
use object_store::http::HttpBuilder;
use object_store::{ClientConfigKey, ClientOptions, RetryConfig, StaticCredentialProvider};

use super::profile::Profile;
use super::settings::{Login, Settings, invalid, is_name, is_one_line, variable};
use super::transport::Connector;
use super::versions::Versions;
use super::{Kind, Service};
use crate::engine::error::Result;

const S3_KEYS: [S3Key; 2] = [S3Key::AccessKeyId, S3Key::SecretAccessKey];

/// Retries and deadlines are ours, since a put of the root must not be repeated blindly.
fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

fn client_options() -> ClientOptions {
    ClientOptions::new().with_allow_http(true)
}

/// The client's message may quote a key.
fn built<T>(result: object_store::Result<T>, suspects: &str) -> Result<T> {
    result.map_err(|_| invalid(format!("the store's settings are malformed; check {suspects}")))
}

/// What to check if access is denied. `wanted` says how keys are given.
fn advice(login: &Login, has_keys: bool, wanted: &str) -> String {
    match (has_keys, login.asks_machine, login.settings.is_empty()) {
        (true, _, true) => "check the keys in the environment, and what they may do".into(),
        (true, _, false) => "check the keys in the settings, and what they may do".into(),
        (false, true, _) => "check what this machine may do in its cloud".into(),
        (false, false, true) => {
            format!("no keys were found: set {wanted}, or ask for machine credentials")
        }
        (false, false, false) => "the settings have no keys, and with any setting the \
                                  environment is not read"
            .into(),
    }
}

pub(super) fn web(origin: &str) -> Result<Service> {
    let builder = HttpBuilder::new().with_url(origin).with_client_options(client_options());
    let store = builder.with_retry(no_retries()).with_http_connector(Connector).build();
    let advice = "check the URL, and that anyone may read it".into();
    Ok(Service {
        store: Box::new(built(store, "the URL")?),
        advice,
        is_public: true,
        kind: Kind::Web,
    })
}

/// `None` if it is not to be used.
fn s3_profile(login: &Login, has_keys: bool) -> Result<Option<Profile>> {
    let named = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
    if !login.settings.is_empty() || login.asks_machine && named.is_none() {
        return Ok(None);
    }
    let profile = match Profile::load(named.as_deref()) {
        Err(error) if has_keys && named.is_none() => {
            log::warn!("the default profile is passed over: {error}");
            return Ok(None);
        }
        profile => profile?,
    };
    // A public bucket can be read whatever the default profile is for.
    match profile.foreign_login().filter(|_| named.is_some() && !has_keys && !login.asks_machine) {
        Some(cause) => Err(invalid(cause)),
        None => Ok(Some(profile)),
    }
}

/// Adds what the settings lack. If that includes the keys, it says what to check about them.
fn fill_from(profile: &Profile, settings: &mut Settings<S3Key>) -> Option<String> {
    settings.fill(S3Key::Region, profile.get("region"));
    settings.fill(S3Key::Endpoint, profile.get("s3.endpoint_url").or(profile.get("endpoint_url")));
    if settings.has_any(&S3_KEYS) {
        return None;
    } else if let Some(cause) = profile.foreign_login() {
        return Some(cause);
    }
    settings.fill(S3Key::AccessKeyId, profile.get("aws_access_key_id"));
    settings.fill(S3Key::SecretAccessKey, profile.get("aws_secret_access_key"));
    settings.take(&S3Key::Token);
    settings.fill(S3Key::Token, profile.get("aws_session_token"));
    let advice = format!("check the keys of the profile {:?}, and what they may do", profile.name);
    settings.has_any(&S3_KEYS).then_some(advice)
}

/// Puts the bucket's name into the host's, for a store that takes it in no other place.
fn place_bucket(bucket: &str, wants_host: bool, settings: &mut Settings<S3Key>) -> Result<()> {
    let Some(url) = settings.complete_endpoint(S3Key::Endpoint)? else { return Ok(()) };
    let host = url.domain().unwrap_or_default();
    let is_alibaba =
        host.ends_with(".aliyuncs.com") && host.trim_start_matches("s3.").starts_with("oss-");
    let is_decided = settings.has_any(&[S3Key::VirtualHostedStyleRequest]);
    if (is_alibaba || wants_host && !host.is_empty()) && !is_decided {
        let endpoint =
            url.as_str().trim_end_matches('/').replacen("://", &format!("://{bucket}."), 1);
        settings.set(S3Key::Endpoint, endpoint);
        settings.set(S3Key::VirtualHostedStyleRequest, "true");
    }
    Ok(())
}

pub(super) fn s3(bucket: &str, login: &Login) -> Result<Service> {
    let mut settings = Settings::of(login, "AWS_")?;
    let (region, endpoint) =
        (settings.take(&S3Key::DefaultRegion), settings.take(&S3Key::S3Endpoint));
    settings.fill(S3Key::Region, region);
    endpoint.into_iter().for_each(|endpoint| settings.set(S3Key::Endpoint, endpoint));
    let profile = s3_profile(login, settings.has_any(&S3_KEYS))?;
    let about_profile = profile.as_ref().and_then(|profile| fill_from(profile, &mut settings));
    let style = profile.as_ref().and_then(|profile| profile.get("s3.addressing_style"));
    place_bucket(bucket, style == Some("virtual"), &mut settings)?;
    settings.check(&[S3Key::Region], is_name)?;
    settings.check(&[S3Key::AccessKeyId, S3Key::Token], is_one_line)?;
    // A request for each object works everywhere, and the bulk call does not.
    settings.fill(S3Key::DisableBulkDelete, Some("true"));

    let has_keys = settings.has_any(&S3_KEYS);
    if let Some(key) = S3_KEYS.iter().find(|key| has_keys && settings.get(key).is_none()) {
        return Err(invalid(format!("the keys lack their {}", key.as_ref())));
    }
    let mut builder = AmazonS3Builder::new().with_client_options(client_options());
    let is_public = !login.asks_machine && !has_keys;
    if is_public {
        let none = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        let none = Arc::new(StaticCredentialProvider::new(none));
        builder = builder.with_credentials(none).with_skip_signature(true);
    }
    let region = settings.get(&S3Key::Region).unwrap_or("us-east-1").to_owned();
    let builder = settings.apply(builder, AmazonS3Builder::with_config).with_bucket_name(bucket);
    let builder = builder.with_retry(no_retries()).with_http_connector(Connector);
    let suspects = "those that are neither keys nor the endpoint";
    let http = built(Connector.connect(&line_options(&builder)), suspects)?;
    let store = built(builder.build(), suspects)?;
    let wanted = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    Ok(Service {
        kind: Kind::S3(Versions::new(store.clone(), http, &region)),
        store: Box::new(store),
        is_public,
        advice: about_profile.unwrap_or_else(|| advice(login, has_keys, wanted)),
    })
}

/// Those of its settings that decide how the store is reached.
fn line_options(builder: &AmazonS3Builder) -> ClientOptions {
    use ClientConfigKey as Key;
    let proxy = [Key::ProxyUrl, Key::ProxyExcludes, Key::ProxyCaCertificate];
    let keys = proxy.into_iter().chain([Key::AllowHttp, Key::AllowInvalidCertificates]);
    let set = keys.filter_map(|key| Some((key, builder.get_config_value(&S3Key::Client(key))?)));
    set.fold(client_options(), |options, (key, value)| options.with_config(key, value))
}

pub(super) fn google(bucket: &str, login: &Login) -> Result<Service> {
    use GoogleKey::{ApplicationCredentials, BearerToken, ServiceAccount, ServiceAccountKey};
    let mut settings = Settings::of(login, "GOOGLE_")?;
    settings.complete_endpoint(GoogleKey::BaseUrl)?;
    settings.check(&[BearerToken], is_one_line)?;
    let has_keys =
        settings.has_any(&[ServiceAccount, ServiceAccountKey, ApplicationCredentials, BearerToken]);
    let mut builder = GoogleCloudStorageBuilder::new().with_client_options(client_options());
    let is_public = !login.asks_machine && !has_keys;
    if is_public {
        let none = Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: String::new() }));
        builder = builder.with_credentials(none).with_skip_signature(true);
    }
    let builder = settings.apply(builder, GoogleCloudStorageBuilder::with_config);
    let builder = builder.with_bucket_name(bucket).with_retry(no_retries());
    let store = builder.with_http_connector(Connector).build();
    Ok(Service {
        store: Box::new(built(
            store,
            "that the file with the keys is there, and is Google's JSON",
        )?),
        advice: advice(login, has_keys, "GOOGLE_APPLICATION_CREDENTIALS"),
        is_public,
        kind: Kind::Other,
    })
}

/// Adds the variables that Azure's own tools read, and `object_store` does not.
fn fill_as_azure_does(settings: &mut Settings<AzureKey>) {
    let text = variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let part = |name: &str| {
        let mut parts = text.split(';').filter_map(|part| part.trim().split_once('='));
        parts.find(|part| part.0.eq_ignore_ascii_case(name)).map(|part| part.1.to_owned())
    };
    let endpoint = part("BlobEndpoint").or_else(|| {
        Some(format!("https://{}.blob.{}", part("AccountName")?, part("EndpointSuffix")?))
    });
    // A string with a signature has the account only in its endpoint.
    let in_endpoint =
        || Some(endpoint.as_ref()?.split_once("://")?.1.split('.').next()?.to_owned());
    let account = part("AccountName").or_else(in_endpoint);
    // It says nothing about another account.
    if account.is_some()
        && settings.get(&AzureKey::AccountName).is_none_or(|it| Some(it) == account.as_deref())
    {
        settings.fill(AzureKey::AccountName, account);
        settings.fill(AzureKey::Endpoint, endpoint);
        settings.fill(AzureKey::AccessKey, part("AccountKey"));
        settings.fill(AzureKey::SasKey, part("SharedAccessSignature"));
    }
    settings.fill(AzureKey::AccountName, variable("AZURE_STORAGE_ACCOUNT"));
    if !settings.has_any(&[AzureKey::SasKey]) {
        settings.fill(AzureKey::AccessKey, variable("AZURE_STORAGE_KEY"));
    }
}

pub(super) fn azure(container: &str, login: &Login) -> Result<Service> {
    use AzureKey::{AccessKey, AccountName, AuthorityId, ClientId, ClientSecret, SasKey, Token};
    let mut settings = Settings::of(login, "AZURE_")?;
    if login.settings.is_empty() {
        fill_as_azure_does(&mut settings);
    }
    if !settings.has_any(&[AccountName, AzureKey::UseEmulator]) {
        return Err(invalid("no account is named; set AZURE_STORAGE_ACCOUNT or `account_name`"));
    }
    settings.complete_endpoint(AzureKey::Endpoint)?;
    settings.check(&[AccountName], is_name)?;
    settings.check(&[Token], is_one_line)?;
    let is_client =
        [ClientId, ClientSecret, AuthorityId].iter().all(|it| settings.get(it).is_some());
    let has_keys = is_client || settings.has_any(&[AccessKey, SasKey, Token]);
    let mut builder = MicrosoftAzureBuilder::new().with_client_options(client_options());
    let is_public = !login.asks_machine && !has_keys;
    if is_public {
        let none = StaticCredentialProvider::new(AzureCredential::BearerToken(String::new()));
        builder = builder.with_credentials(Arc::new(none)).with_skip_signature(true);
    }
    let builder = settings.apply(builder, MicrosoftAzureBuilder::with_config);
    let builder = builder.with_container_name(container).with_retry(no_retries());
    let store = builder.with_http_connector(Connector).build();
    Ok(Service {
        store: Box::new(built(store, "that the account's key or the signature is whole")?),
        advice: advice(login, has_keys, "AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN"),
        is_public,
        kind: Kind::Other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_goes_into_the_name_of_a_host_that_wants_it_there() {
        for (typed, wants_host, meant) in [
            ("oss-cn-beijing.aliyuncs.com", false, "https://b.oss-cn-beijing.aliyuncs.com"),
            ("b.oss-cn-beijing.aliyuncs.com", false, "https://b.oss-cn-beijing.aliyuncs.com"),
            ("s3.example.com", false, "https://s3.example.com"),
            ("s3.example.com", true, "https://b.s3.example.com"),
            ("127.0.0.1:9000", true, "http://127.0.0.1:9000"),
        ] {
            let login =
                Login { settings: vec![("endpoint".into(), typed.into())], ..Login::default() };
            let mut settings = Settings::of(&login, "AWS_").unwrap();
            place_bucket("b", wants_host, &mut settings).unwrap();
            assert_eq!(settings.get(&S3Key::Endpoint), Some(meant));
            let has_moved = meant.contains("//b.") && !typed.starts_with("b.");
            assert_eq!(settings.has_any(&[S3Key::VirtualHostedStyleRequest]), has_moved);
        }
    }
}
