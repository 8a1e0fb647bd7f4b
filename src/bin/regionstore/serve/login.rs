//! The start of a connection, and its login by SCRAM-SHA-256 (RFC 5802 and 7677), in which the
//! password never travels.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::num::NonZeroU32;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use pgwire::messages::response::{GssEncResponse, SslResponse};
use pgwire::messages::startup::{
    Authentication, NegotiateProtocolVersion, ParameterStatus, PasswordMessageFamily,
};
use pgwire::messages::{PgWireFrontendMessage as Received, SslNegotiationMetaMessage as Offer};
use ring::{digest, hmac, pbkdf2};

use super::statement::Refusal;
use super::wire::{MAX_MESSAGE_LEN, Stop, Wire};

const MECHANISM: &str = "SCRAM-SHA-256";
const ITERATIONS: NonZeroU32 = NonZeroU32::new(4096).unwrap();
/// A client offers each kind of encryption once.
const MAX_OFFERS: usize = 2;
const SETTINGS: [(&str, &str); 5] = [
    ("server_version", "15.0 (regionstore)"),
    ("server_encoding", "UTF8"),
    ("client_encoding", "UTF8"),
    ("standard_conforming_strings", "on"),
    ("integer_datetimes", "on"),
];

/// Declines encryption, and gives the parameters that the client starts with.
pub fn greet(wire: &mut Wire<impl Read + Write>) -> Result<BTreeMap<String, String>, Stop> {
    for _ in 0..=MAX_OFFERS + 1 {
        match wire.receive()? {
            Received::SslNegotiation(Offer::PostgresSsl(_)) => wire.send(SslResponse::Refuse)?,
            Received::SslNegotiation(Offer::PostgresGss(_)) => wire.send(GssEncResponse::Refuse)?,
            Received::SslNegotiation(Offer::None) => wire.context.awaiting_frontend_ssl = false,
            Received::Startup(startup) => {
                wire.context.awaiting_frontend_startup = false;
                if startup.protocol_number_minor > 0 {
                    wire.send(NegotiateProtocolVersion::new(3 << 16, Vec::new()))?;
                }
                return Ok(startup.parameters);
            }
            _ => break,
        }
        wire.flush()?;
    }
    Err(Refusal::new(Refusal::PROTOCOL, "this is no start of a connection").into())
}

/// What checks a password.
pub struct Verifier {
    salt: [u8; 16],
    stored_key: digest::Digest,
    server_key: hmac::Key,
}

impl Verifier {
    pub fn new(password: &str, salt: [u8; 16]) -> Self {
        let mut salted = [0; 32];
        pbkdf2::derive(
            pbkdf2::PBKDF2_HMAC_SHA256,
            ITERATIONS,
            &salt,
            password.as_bytes(),
            &mut salted,
        );
        let sign = |text: &str| hmac::sign(&key(&salted), text.as_bytes());
        let stored_key = digest::digest(&digest::SHA256, sign("Client Key").as_ref());
        Self { salt, stored_key, server_key: key(sign("Server Key").as_ref()) }
    }

    /// `nonce` must be new for each login.
    pub fn log_in(&self, wire: &mut Wire<impl Read + Write>, nonce: u128) -> Result<(), Stop> {
        let wrong = || Refusal::new(Refusal::LOGIN, "the password is not the one in world.mt");
        let first = ask(wire, Authentication::SASL(vec![MECHANISM.into()]))?;
        let first =
            first.into_sasl_initial_response().ok().and_then(|it| it.data).ok_or_else(wrong)?;
        let (header, first) = split_first(&first).ok_or_else(wrong)?;
        let nonce = format!("{}{nonce:032x}", attribute(first, "r=").ok_or_else(wrong)?);
        let challenge = format!("r={nonce},s={},i={ITERATIONS}", BASE64.encode(self.salt));

        let last = ask(wire, Authentication::SASLContinue(challenge.clone().into()))?;
        let last = last.into_sasl_response().map_err(|_| wrong())?.data;
        let last = str::from_utf8(&last).ok().and_then(|it| it.rsplit_once(",p="));
        let (last, proof) = last.ok_or_else(wrong)?;
        let exchange = format!("{first},{challenge},{last}");
        let is_answer = attribute(last, "r=") == Some(&nonce)
            && attribute(last, "c=") == Some(&BASE64.encode(header));
        if !is_answer || !self.is_proved(&exchange, proof) {
            return Err(wrong().into());
        }
        let signature = BASE64.encode(hmac::sign(&self.server_key, exchange.as_bytes()));
        wire.send(Authentication::SASLFinal(format!("v={signature}").into()))?;
        wire.send(Authentication::Ok)?;
        wire.max_len = MAX_MESSAGE_LEN;
        for (name, value) in SETTINGS {
            wire.send(ParameterStatus::new(name.into(), value.into()))?;
        }
        Ok(())
    }

    /// Hashes are compared, so the time that it takes tells nothing of the key.
    fn is_proved(&self, exchange: &str, proof: &str) -> bool {
        let signature = hmac::sign(&key(self.stored_key.as_ref()), exchange.as_bytes());
        let proof = BASE64.decode(proof).unwrap_or_default();
        let client_key: Vec<u8> =
            proof.iter().zip(signature.as_ref()).map(|(a, b)| a ^ b).collect();
        digest::digest(&digest::SHA256, &client_key).as_ref() == self.stored_key.as_ref()
    }
}

fn key(bytes: &[u8]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, bytes)
}

fn ask(
    wire: &mut Wire<impl Read + Write>,
    question: Authentication,
) -> Result<PasswordMessageFamily, Stop> {
    wire.send(question)?;
    wire.flush()?;
    match wire.receive()? {
        Received::PasswordMessageFamily(answer) => Ok(answer),
        _ => Err(Refusal::new(Refusal::LOGIN, "log in first").into()),
    }
}

/// The client's first message, as its header and the rest. No channel is bound without encryption.
fn split_first(message: &[u8]) -> Option<(&str, &str)> {
    let parts = str::from_utf8(message).ok()?.split_at_checked(3)?;
    matches!(parts.0, "n,," | "y,,").then_some(parts)
}

fn attribute<'a>(message: &'a str, start: &str) -> Option<&'a str> {
    message.split(',').find_map(|part| part.strip_prefix(start))
}
