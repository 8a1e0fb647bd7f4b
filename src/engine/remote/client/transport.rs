//! The HTTP under `object_store`. It is our own, since that crate shows neither how a transfer
//! goes nor the headers of a refusal, and needs a TLS provider for the whole process.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpService,
};
use object_store::{ClientConfigKey, ClientOptions};
use parking_lot::Mutex;
use reqwest::header::{CACHE_CONTROL, CONTENT_LENGTH, HeaderValue, RANGE, TRANSFER_ENCODING};
use reqwest::{Method, NoProxy, Proxy, StatusCode};

use super::fault::{self, Heard};
use super::round::Round;
use super::settings::is_on;
use super::tls;
use crate::engine::remote::store::{Fault, MAX_UNEXPECTED_LEN, Request};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A body goes out in pieces of this length, each of which shows that it moves.
const PIECE_LEN: usize = 16 << 10;

/// What a cache on the way may answer with.
#[derive(Clone, Copy)]
pub(super) enum Freshness {
    Any,
    /// Only what it has checked with the store, if it listens to its clients.
    Checked,
    /// Nothing, if it tells URLs apart by their queries.
    NewQuery(u64),
}

/// One of our requests. It may take several over HTTP, for keys or for the pages of a listing.
pub(super) struct Exchange {
    round: Arc<Round>,
    expected_len: u64,
    freshness: Freshness,
    /// How the last of them has ended.
    heard: Mutex<Option<Result<Heard, Fault>>>,
}

tokio::task_local! {
    static EXCHANGE: Arc<Exchange>;
}

impl Exchange {
    pub(super) fn new(round: &Arc<Round>, request: &Request, freshness: Freshness) -> Arc<Self> {
        let (round, expected_len) = (round.clone(), request.reply_len());
        Arc::new(Self { round, expected_len, freshness, heard: Mutex::new(None) })
    }

    /// All HTTP of `work` is a part of this exchange.
    pub(super) async fn during<T>(self: Arc<Self>, work: impl Future<Output = T>) -> T {
        EXCHANGE.scope(self, work).await
    }

    pub(super) fn take_heard(&self) -> Option<Result<Heard, Fault>> {
        self.heard.lock().take()
    }

    fn outgoing(&self, request: HttpRequest) -> Result<reqwest::Request, Fault> {
        let (parts, body) = request.into_parts();
        let url = parts.uri.to_string().parse();
        let url = url.map_err(|_| Fault::Refused("the settings make no valid URL".into()))?;
        let mut request = reqwest::Request::new(parts.method, url);
        *request.headers_mut() = parts.headers;
        if request.method() == Method::GET && !matches!(self.freshness, Freshness::Any) {
            request.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        }
        if let Freshness::NewQuery(number) = self.freshness {
            request.url_mut().set_query(Some(&format!("fresh={number:x}")));
        }
        *request.body_mut() = Some(match body.as_bytes() {
            Some(bytes) => bytes.clone().into(),
            None => self.watched(body),
        });
        Ok(request)
    }

    fn watched(&self, body: HttpRequestBody) -> reqwest::Body {
        let round = self.round.clone();
        let pieces = body.into_data_stream().map_ok(|bytes| {
            let starts = stream::iter((0..bytes.len()).step_by(PIECE_LEN));
            starts
                .map(move |at| Ok::<_, HttpError>(bytes.slice(at..bytes.len().min(at + PIECE_LEN))))
        });
        let pieces = pieces.try_flatten().inspect_ok(move |piece| round.note_bytes(piece.len()));
        reqwest::Body::wrap_stream(pieces)
    }

    async fn carry_out(
        &self,
        client: &reqwest::Client,
        request: HttpRequest,
    ) -> Result<(Heard, Vec<u8>), Fault> {
        let wants_range = request.headers().contains_key(RANGE);
        let sending = self.round.sending(request.body().content_length());
        let mut response = client.execute(self.outgoing(request)?).await.map_err(fault::of_line)?;
        self.round.note_reply();
        drop(sending);

        let (status, most) = (response.status(), self.expected_len.max(MAX_UNEXPECTED_LEN));
        let is_other_range = wants_range && status == StatusCode::OK;
        if is_other_range || response.content_length().is_some_and(|len| len > most) {
            return Err(Fault::WrongRange);
        }
        let mut body = Vec::with_capacity(response.content_length().unwrap_or(0) as usize);
        while let Some(piece) = response.chunk().await.map_err(fault::of_line)? {
            self.round.note_bytes(piece.len());
            body.extend_from_slice(&piece);
            if body.len() as u64 > most {
                return Err(Fault::WrongRange);
            }
        }
        let headers = std::mem::take(response.headers_mut());
        // Such a body ends when the host hangs up, which looks the same if the line breaks.
        let is_open_ended =
            !headers.contains_key(CONTENT_LENGTH) && !headers.contains_key(TRANSFER_ENCODING);
        if is_open_ended && status == StatusCode::OK && (body.len() as u64) < self.expected_len {
            return Err(Fault::Failed("a reply was cut short".into()));
        }
        Ok((Heard::new(status, headers, &body), body))
    }
}

#[derive(Debug)]
pub(super) struct Connector;

#[derive(Debug)]
struct Connections(reqwest::Client);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = client(options);
        let client =
            client.map_err(|source| object_store::Error::Generic { store: "HTTP", source });
        Ok(HttpClient::new(Connections(client?)))
    }
}

/// Settings that only tune connections are passed over, since time is kept by [`Round`].
fn client(
    options: &ClientOptions,
) -> Result<reqwest::Client, Box<dyn std::error::Error + Send + Sync>> {
    use ClientConfigKey as Key;
    let setting = |key| options.get_config_value(&key);
    let is_set = |key| setting(key).is_some_and(|value| is_on(&value));
    let trust = match is_set(Key::AllowInvalidCertificates) {
        true => tls::Trust::Anyone,
        false => tls::Trust::system_and(setting(Key::ProxyCaCertificate).as_deref())?,
    };
    let name = concat!("regionstore/", env!("CARGO_PKG_VERSION"));
    let mut builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::config(trust)?)
        .user_agent(setting(Key::UserAgent).unwrap_or_else(|| name.into()))
        .https_only(!is_set(Key::AllowHttp))
        .connect_timeout(CONNECT_TIME)
        .http1_only()
        // Another crate may have turned these on, and ranges count the bytes as they are stored.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    if let Some(url) = setting(Key::ProxyUrl) {
        let excluded = setting(Key::ProxyExcludes).and_then(|list| NoProxy::from_string(&list));
        builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
    }
    Ok(builder.build()?)
}

#[async_trait::async_trait]
impl HttpService for Connections {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let failed = || HttpError::new(HttpErrorKind::Unknown, std::fmt::Error);
        let exchange = EXCHANGE.try_with(Arc::clone).map_err(|_| failed())?;
        let (heard, response) = match exchange.carry_out(&self.0, request).await {
            Ok((heard, body)) => {
                let mut headers = heard.headers.clone();
                // Hosts may leave it out, and `object_store` insists on it.
                headers.insert(CONTENT_LENGTH, body.len().into());
                let mut response = HttpResponse::new(body.into());
                (*response.status_mut(), *response.headers_mut()) = (heard.status, headers);
                (Ok(heard), Ok(response))
            }
            Err(fault) => (Err(fault), Err(failed())),
        };
        *exchange.heard.lock() = Some(heard);
        response
    }
}
