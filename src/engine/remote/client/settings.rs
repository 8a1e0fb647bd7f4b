//! A store's settings, from the program or from the environment.
//!
//! The client panics at some values and quotes others, so they are checked here. No message shows one.

use std::str::FromStr;

use url::{Host, Url};

use crate::engine::error::{Error, ErrorKind, Result};

/// How to get into a store.
#[derive(Clone, Default)]
pub(crate) struct Login {
    /// Without any, the environment's are used.
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) asks_machine: bool,
}

/// Each key is there once at most.
pub(super) struct Settings<K>(Vec<(K, String)>);

pub(super) fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidUse, cause)
}

/// `None` if it is empty, too.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// By the words that `object_store` takes for "true".
pub(super) fn is_on(value: &str) -> bool {
    ["1", "true", "on", "yes", "y"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Whether it can be a part of a host's name.
pub(super) fn is_name(value: &str) -> bool {
    value.len() < 256 && value.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}

/// Whether it can be a header's value.
pub(super) fn is_one_line(value: &str) -> bool {
    !value.contains(char::is_control)
}

/// Without a scheme it has TLS, unless it is on this machine.
fn endpoint(text: &str) -> Option<Url> {
    let mut url = match text.contains("://") {
        true => Url::parse(text).ok()?,
        false => Url::parse(&format!("https://{text}")).ok()?,
    };
    let is_here = match url.host()? {
        Host::Domain(name) if !name.split('.').all(is_name) => return None,
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    };
    if is_here && !text.contains("://") && url.port().is_some() {
        url.set_scheme("http").ok()?;
    }
    let is_plain = url.username().is_empty() && url.password().is_none();
    let ends_with_path = url.query().is_none() && url.fragment().is_none();
    (is_plain && ends_with_path && ["http", "https"].contains(&url.scheme())).then_some(url)
}

impl<K: FromStr + AsRef<str> + PartialEq> Settings<K> {
    /// The program's, or without any the environment's variables that start with `prefix`.
    pub(super) fn of(login: &Login, prefix: &str) -> Result<Self> {
        let (parse, mut settings) =
            (|name: &str| name.to_ascii_lowercase().parse().ok(), Self(Vec::new()));
        for (name, value) in &login.settings {
            let unknown = || invalid(format!("this kind of store has no setting {name:?}"));
            settings.set(parse(name).ok_or_else(unknown)?, value.trim());
        }
        if login.settings.is_empty() {
            let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            for name in names.filter(|name| name.starts_with(prefix)) {
                if let Some((key, value)) = parse(&name).zip(variable(&name)) {
                    settings.set(key, value);
                }
            }
        }
        Ok(settings)
    }

    pub(super) fn get(&self, key: &K) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    pub(super) fn has_any(&self, keys: &[K]) -> bool {
        keys.iter().any(|key| self.get(key).is_some())
    }

    pub(super) fn take(&mut self, key: &K) -> Option<String> {
        let at = self.0.iter().position(|(known, _)| known == key)?;
        Some(self.0.remove(at).1)
    }

    pub(super) fn set(&mut self, key: K, value: impl Into<String>) {
        self.take(&key);
        self.0.push((key, value.into()));
    }

    /// Sets it unless it is set.
    pub(super) fn fill(&mut self, key: K, value: Option<impl Into<String>>) {
        if let Some(value) = value.filter(|_| self.get(&key).is_none()) {
            self.set(key, value);
        }
    }

    pub(super) fn check(&self, keys: &[K], is_sound: fn(&str) -> bool) -> Result<()> {
        let is_bad = |key: &&K| self.get(key).is_some_and(|value| !is_sound(value));
        let bad = |key: &K| format!("the setting {} has a character that it cannot", key.as_ref());
        keys.iter().find(is_bad).map_or(Ok(()), |key| Err(invalid(bad(key))))
    }

    /// Makes a whole URL of it, if it is set.
    pub(super) fn complete_endpoint(&mut self, key: K) -> Result<Option<Url>> {
        let Some(text) = self.get(&key) else { return Ok(None) };
        let url = endpoint(text).ok_or_else(|| {
            invalid(format!(
                "the setting {} is not an address like https://host:port, without a login or a query",
                key.as_ref()
            ))
        })?;
        self.set(key, url.as_str().trim_end_matches('/'));
        Ok(Some(url))
    }

    pub(super) fn apply<B>(self, builder: B, with: impl Fn(B, K, String) -> B) -> B {
        self.0.into_iter().fold(builder, |builder, (key, value)| with(builder, key, value))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_endpoint_without_a_scheme_has_tls_unless_it_is_on_this_machine() {
        for (typed, meant) in [
            ("s3.example.com", "https://s3.example.com/"),
            ("10.0.0.7:9000/store", "https://10.0.0.7:9000/store"),
            ("localhost:9000", "http://localhost:9000/"),
            ("[::1]:9000", "http://[::1]:9000/"),
            ("https://localhost:9000", "https://localhost:9000/"),
        ] {
            assert_eq!(super::endpoint(typed).unwrap().as_str(), meant);
        }
    }
}
