//! HTTP: who may ask, and which function answers.
//!
//! Every path starts with a random token. A cookie would go to all other ports of this machine too.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use regionstore::{Database, Progress};
use ring::rand::{SecureRandom, SystemRandom};
use serde::de::DeserializeOwned;

use super::{Site, assets, line, places, players, tiles, world};
use crate::failure::{Failure, Result, Status};

/// More than a browser asks at once. It bounds the memory of answers being made.
const MAX_WORKERS: usize = 8;
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub struct Server {
    pub port: u16,
    listener: TcpListener,
    site: Site,
    token: Arc<str>,
}

fn cannot_serve(error: impl std::fmt::Display) -> Failure {
    Status::Error.because(format!("cannot serve the page: {error}"))
}

impl Server {
    pub fn new(listener: TcpListener, site: Site) -> Result<Self> {
        let mut random = [0; 16];
        SystemRandom::new().fill(&mut random).map_err(|_| cannot_serve("no random numbers"))?;
        let token = format!("{:032x}", u128::from_le_bytes(random)).into();
        let port = listener.local_addr().map_err(cannot_serve)?.port();
        Ok(Self { port, listener, site, token })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Until the process is ended.
    pub fn run(self) -> Result {
        let router = Router::new()
            .route(
                "/{token}",
                get(|Path(token): Path<String>| async move { Redirect::to(&format!("{token}/")) }),
            )
            .route("/{token}/", get(|| async { asset("index.html") }))
            .route(
                "/{token}/{name}",
                get(|Path((_, name)): Path<(String, String)>| async move { asset(&name) }),
            )
            .route("/{token}/api/world", question(world::world))
            .route("/{token}/api/extent", question(world::extent))
            .route("/{token}/api/tile", question(tiles::tile))
            .route("/{token}/api/top", question(tiles::top))
            .route("/{token}/api/places", question(places::list))
            .route("/{token}/api/place", question(places::details))
            .route("/{token}/api/players", question(players::list))
            .route("/{token}/api/player", question(players::belongings))
            .route("/{token}/api/rollback", question(line::rollback))
            .with_state(Arc::new(self.site))
            .layer(middleware::from_fn_with_state(self.token, guard));
        let serve = async {
            self.listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let listener = axum::serve::ListenerExt::tap_io(listener, |stream| {
                // It only saves waiting.
                let _ = stream.set_nodelay(true);
            });
            axum::serve(listener, router).await
        };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().max_blocking_threads(MAX_WORKERS).build();
        runtime.and_then(|runtime| runtime.block_on(serve)).map_err(cannot_serve)
    }
}

async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    // Hashes are compared in constant time.
    let has_token = blake3::hash(given.as_bytes()) == blake3::hash(token.as_bytes());
    let mut response = if host.is_some_and(is_this_machine) && has_token {
        next.run(request).await
    } else {
        let advice = "Open the address that `regionstore view` printed. Each run has a new one.";
        (StatusCode::FORBIDDEN, advice).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any other name may be a stranger's site that resolves to here. A tunnel may change the port.
fn is_this_machine(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = name.map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|own| name.eq_ignore_ascii_case(own))
}

fn asset(name: &str) -> Response {
    match assets::find(name) {
        Some((media_type, text)) => ([(header::CONTENT_TYPE, media_type)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Stops the work when the browser no longer waits for it.
struct CancelOnDrop(Progress);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Has `answer` run on a thread that may block, with the database open for just that long.
fn question<Terms: DeserializeOwned + Send + 'static, Answer: IntoResponse + 'static>(
    answer: fn(&Site, &Database, Terms) -> Result<Answer>,
) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, Query(terms): Query<Terms>| async move {
        let waiting = CancelOnDrop(Progress::new());
        let progress = waiting.0.clone();
        let work = tokio::task::spawn_blocking(move || {
            let db = site.source.lend()?;
            answer(&site, &db.with_progress(&progress), terms).map(IntoResponse::into_response)
        });
        work.await.unwrap_or_else(|error| Err(cannot_serve(error))).unwrap_or_else(|failure| {
            let status = match failure.status {
                Status::Usage => StatusCode::BAD_REQUEST,
                Status::Absent => StatusCode::NOT_FOUND,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            };
            (status, failure.message).into_response()
        })
    })
}
