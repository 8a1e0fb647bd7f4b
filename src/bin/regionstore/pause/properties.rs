//! What `server.properties` says of RCON, read by the rules of Java's properties.

use std::collections::BTreeMap;

const DEFAULT_PORT: u16 = 25575;

pub struct Properties(BTreeMap<String, String>);

impl Properties {
    /// Any text is valid. Of two lines with one name the later counts.
    pub fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let mut lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(is_blank));
        let mut values = BTreeMap::new();
        while let Some(first) = lines.next() {
            if first.is_empty() || first.starts_with(['#', '!']) {
                continue;
            }
            let (mut line, mut part) = (String::new(), first);
            while part.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
                line += &part[..part.len() - 1];
                part = lines.next().unwrap_or_default();
            }
            line += part;
            let (name, rest) = line.split_at(name_len(&line));
            let rest = rest.trim_start_matches(is_blank);
            let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(is_blank);
            values.insert(unescape(name), unescape(value));
        }
        Self(values)
    }

    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Without a password the game leaves it off.
    pub fn enables_rcon(&self) -> bool {
        self.get("enable-rcon").trim().eq_ignore_ascii_case("true") && !self.password().is_empty()
    }

    pub fn password(&self) -> &str {
        self.get("rcon.password")
    }

    /// `None` if it is no port.
    pub fn port(&self) -> Option<u16> {
        match self.get("rcon.port").trim() {
            "" => Some(DEFAULT_PORT),
            port => port.parse().ok().filter(|&port| port > 0),
        }
    }

    /// Where the game listens, RCON included. Empty for everywhere.
    pub fn host(&self) -> &str {
        self.get("server-ip").trim()
    }
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{c}')
}

fn name_len(line: &str) -> usize {
    let mut is_escaped = false;
    let ends_name = |c: char| {
        let ends = !is_escaped && (is_blank(c) || c == '=' || c == ':');
        is_escaped = !is_escaped && c == '\\';
        ends
    };
    line.find(ends_name).unwrap_or(line.len())
}

/// `\uXXXX` is a unit of UTF-16, so two may make one character.
fn unescape(text: &str) -> String {
    let (mut units, mut rest) = (Vec::new(), text.chars());
    while let Some(c) = rest.next() {
        let plain = match (c == '\\').then(|| rest.next()) {
            None => c,
            Some(Some('u')) => {
                let digits: String = rest.by_ref().take(4).collect();
                units.push(u16::from_str_radix(&digits, 16).unwrap_or(0xFFFD));
                continue;
            }
            Some(Some('t')) => '\t',
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(Some('f')) => '\u{c}',
            Some(Some(other)) => other,
            Some(None) => break,
        };
        units.extend_from_slice(plain.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
