//! Tells a command or a URL how a round has ended. No message quotes either: they hold secrets.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use url::Url;

use crate::hook::Hook;
use crate::text::escape;

const LIMIT: Duration = Duration::from_secs(60);
const REQUEST_TIME: Duration = Duration::from_secs(15);
/// Before each try of a request.
const PAUSES: [u64; 3] = [0, 1, 4];
/// Discord takes 2,000 characters, and any pipe as many bytes.
const MAX_LEN: usize = 1900;

#[derive(Clone, Copy)]
pub enum Outcome {
    Success,
    Failure,
}

/// A command runs in `folder`.
pub fn tell(whom: &str, outcome: Outcome, lines: &[String], folder: &Path) -> Result<(), String> {
    let (label, result) = match outcome {
        Outcome::Success => ("on_success", "success"),
        Outcome::Failure => ("on_failure", "failure"),
    };
    let mut message = lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("\n");
    if let Some(end) = (MAX_LEN..message.len()).find(|&end| message.is_char_boundary(end)) {
        message.replace_range(end.., "…");
    }
    match Url::parse(whom.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
        Some(url) => post(&url, &message).map_err(|cause| {
            format!("{label}: {} was not told: {cause}", url.host_str().unwrap_or_default())
        }),
        None => Hook {
            label,
            line: whom,
            limit: Some(LIMIT),
            folder: Some(folder),
            is_cleanup: true,
            input: &format!("{message}\n"),
            variables: &[("REGIONSTORE_RESULT", result), ("REGIONSTORE_MESSAGE", &message)],
        }
        .run(),
    }
}

/// Most services take plain text. The two chats refuse it.
fn body_for(url: &Url, message: &str) -> (&'static str, String) {
    if url.path().starts_with("/api/webhooks/") {
        // Names of files are in it, and must not call everyone in the channel.
        let body = json!({ "content": message, "allowed_mentions": { "parse": [] } });
        ("application/json", body.to_string())
    } else if url.host_str() == Some("hooks.slack.com") {
        let text = message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        ("application/json", json!({ "text": text }).to_string())
    } else {
        ("text/plain; charset=utf-8", message.into())
    }
}

fn post(url: &Url, message: &str) -> Result<(), String> {
    // It fails only if there is one already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = reqwest::Client::builder()
        .user_agent(concat!("regionstore/", env!("CARGO_PKG_VERSION")))
        .timeout(REQUEST_TIME);
    if url.scheme() == "http" {
        // A container may have no certificates.
        client = client.tls_certs_only([]);
    }
    let client = client.build().map_err(cause)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| error.to_string())?;
    let (kind, body) = body_for(url, message);
    let mut last = String::new();
    for pause in PAUSES {
        std::thread::sleep(Duration::from_secs(pause));
        let request = client.post(url.clone()).header("Content-Type", kind).body(body.clone());
        match runtime.block_on(async { request.send().await }).map(|reply| reply.status()) {
            Ok(status) if status.is_success() => return Ok(()),
            Ok(status) if status.is_client_error() && status.as_u16() != 429 => {
                return Err(format!("it answers {status}"));
            }
            Ok(status) => last = format!("it answers {status}"),
            Err(error) => last = cause(error),
        }
    }
    Err(last)
}

fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
