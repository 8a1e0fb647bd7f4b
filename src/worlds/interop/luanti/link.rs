//! The lines of `world.mt` that point a server at a database of ours, as pure functions.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::world::setting_in;

const BACK_END: &str = "backend";
const CONNECTION: &str = "pgsql_connection";
/// Luanti keeps settings that it does not know.
const DATABASE: &str = "regionstore_database";
const NAME_PREFIX: &str = "regionstore_";
pub(in crate::worlds::interop) const SQLITE: &str = "sqlite3";
pub(in crate::worlds::interop) const POSTGRESQL: &str = "postgresql";

/// How a world's server reaches its map in a database.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// Where the server connects.
    pub address: SocketAddr,
    /// What it logs in with.
    pub password: String,
    /// Where the database was when it was last served.
    pub database: PathBuf,
    /// The database has the same, and so have its copies.
    pub(in crate::worlds::interop) token: String,
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Link");
        fields.field("address", &self.address).field("database", &self.database);
        fields.finish_non_exhaustive()
    }
}

impl Link {
    /// The one in a `world.mt`, whatever its back end is.
    pub(in crate::worlds::interop) fn find(settings: &[u8]) -> Option<Self> {
        let connection = setting_in(settings, CONNECTION)?;
        let field = |name: &str| {
            let mut pairs = connection.split_whitespace().filter_map(|it| it.split_once('='));
            pairs.rfind(|pair| pair.0 == name).map(|pair| pair.1)
        };
        let token = field("dbname")?.strip_prefix(NAME_PREFIX)?.into();
        // An owner may have put the name of a host there, for a server in a container.
        let host = field("host").and_then(|it| it.parse().ok()).unwrap_or([127, 0, 0, 1].into());
        Some(Self {
            address: SocketAddr::new(host, field("port")?.parse().ok()?),
            password: field("password")?.into(),
            database: setting_in(settings, DATABASE).unwrap_or_default().into(),
            token,
        })
    }

    /// `settings` with this link and that back end.
    pub(in crate::worlds::interop) fn put_into(&self, settings: &[u8], back_end: &str) -> Vec<u8> {
        let Self { address, password, database, token } = self;
        let was_at = Self::find(settings).map(|old| (old.address, old.password, old.token));
        let connection = match was_at == Some((*address, password.clone(), token.clone())) {
            true => setting_in(settings, CONNECTION).unwrap_or_default(),
            false => format!(
                "host={} port={} user=luanti password={password} dbname={NAME_PREFIX}{token}",
                address.ip(),
                address.port()
            ),
        };
        let database = database.to_string_lossy().replace(char::is_control, "?");
        let values = [(BACK_END, back_end), (CONNECTION, &connection), (DATABASE, &database)];
        values.iter().fold(settings.into(), |text, (name, value)| set(&text, name, Some(value)))
    }
}

pub(in crate::worlds::interop) fn back_end(settings: &[u8]) -> String {
    setting_in(settings, BACK_END).unwrap_or(SQLITE.into())
}

/// `settings` with no link, and with SQLite in its place if it was in use.
pub(in crate::worlds::interop) fn unlinked(settings: &[u8]) -> Vec<u8> {
    let without = set(&set(settings, CONNECTION, None), DATABASE, None);
    match back_end(settings) == POSTGRESQL {
        true => set(&without, BACK_END, Some(SQLITE)),
        false => without,
    }
}

/// Replaces or removes a setting where it stands, outside any group in braces, or adds it.
fn set(settings: &[u8], name: &str, value: Option<&str>) -> Vec<u8> {
    let end = if settings.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let mut new_line = value.map(|value| format!("{name} = {value}{end}"));
    let (mut text, mut depth) = (Vec::new(), 0usize);
    for line in settings.split_inclusive(|&byte| byte == b'\n') {
        let read = String::from_utf8_lossy(line);
        let read = read.trim_start_matches('\u{feff}').trim();
        match read.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some((key, _)) if key.starts_with('#') => {}
            Some((_, "{")) => depth += 1,
            Some((key, _)) if key == name && depth == 0 => {
                text.extend(new_line.take().unwrap_or_default().bytes());
                continue;
            }
            None if read == "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        text.extend_from_slice(line);
    }
    if new_line.is_some() && text.last().is_some_and(|&last| last != b'\n') {
        text.extend(end.bytes());
    }
    text.extend(new_line.unwrap_or_default().bytes());
    text
}

/// Reads `settings` and writes a link into them.
#[cfg(any(test, fuzzing))]
pub fn fuzz_link(settings: &[u8]) -> Option<Link> {
    let (address, database) = (([127, 0, 0, 1], 5433).into(), "/a b=c".into());
    let link = Link { address, password: "secret".into(), database, token: "t".into() };
    let linked = link.put_into(settings, POSTGRESQL);
    Link::find(&unlinked(&linked));
    Link::find(&linked).filter(|found| *found == link && back_end(&linked) == POSTGRESQL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_goes_into_settings_as_people_save_them_and_out_again() {
        for text in [
            &b"gameid = minetest\nbackend = sqlite3\nworld_name = K\xF6ln\n"[..],
            b"backend = sqlite3\r\n# backend = redis\r\ngameid = minetest\r\n",
            b"group = {\nbackend = x\n}\nbackend = sqlite3\n",
        ] {
            let link = fuzz_link(text).unwrap();
            assert_eq!(unlinked(&link.put_into(text, POSTGRESQL)), text);
        }
        for text in ["", "gameid=minetest", "\u{feff}backend=sqlite3\n backend = sqlite3"] {
            assert!(fuzz_link(text.as_bytes()).is_some(), "{text:?}");
        }
    }
}
