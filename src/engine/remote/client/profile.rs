//! A profile in `~/.aws/config` and `~/.aws/credentials`, as the tools of AWS read them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};

use super::settings::{invalid, variable};
use crate::engine::error::{Error, ErrorKind, Result};

/// Ways to get keys that only the tools of AWS know.
const LOGINS: [&str; 5] =
    ["role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"];

/// By name in lower case. One that is indented under `s3 =` is `s3.name`.
type Values = BTreeMap<String, String>;
/// By the words between their brackets.
type Sections = BTreeMap<String, Values>;

pub(super) struct Profile {
    pub(super) name: String,
    values: Values,
}

impl Profile {
    /// The one that the environment names, or the default one, which need not be there.
    pub(super) fn load(named: Option<&str>) -> Result<Self> {
        let paths = [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")];
        let paths = paths.map(|(variable, name)| place(variable, name));
        let (name, mut found) = (named.unwrap_or("default"), None::<Values>);
        for path in paths.iter().flatten() {
            let mut sections = read(path)?;
            // Each of the two files has its own form, which people mix up.
            for title in [name.to_owned(), format!("profile {name}")] {
                let Some(values) = sections.remove(&title) else { continue };
                let services = values.get("services").map(|it| format!("services {it}"));
                let services = services.and_then(|title| sections.remove(&title));
                found
                    .get_or_insert_default()
                    .extend(values.into_iter().chain(services.unwrap_or_default()));
            }
        }
        if found.is_none() && named.is_some_and(|name| name != "default") {
            let paths: Vec<_> = paths.iter().flatten().map(|it| it.display().to_string()).collect();
            let paths = paths.join(" or ");
            return Err(invalid(format!(
                "there is no profile {name:?} in {paths}; check AWS_PROFILE"
            )));
        }
        Ok(Self { name: name.into(), values: found.unwrap_or_default() })
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// What the user has to do if it gets its keys in a way that we cannot follow.
    pub(super) fn foreign_login(&self) -> Option<String> {
        let way = LOGINS.into_iter().find(|way| self.get(way).is_some())?;
        // A role is taken on with the profile's own keys, which are then not the ones to use.
        (way == "role_arn" || self.get("aws_access_key_id").is_none()).then(|| {
            format!(
                "the profile {:?} gets its keys by {way}, which only the tools of AWS can do; set \
                 the variables that `aws configure export-credentials --format env` prints",
                self.name
            )
        })
    }
}

fn place(variable_name: &str, file_name: &str) -> Option<PathBuf> {
    let path = variable(variable_name).unwrap_or_else(|| format!("~/.aws/{file_name}"));
    match Path::new(&path).strip_prefix("~") {
        Ok(below) => Some(std::env::home_dir()?.join(below)),
        Err(_) => Some(path.into()),
    }
}

fn read(path: &Path) -> Result<Sections> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    let bytes = match std::fs::read(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Vec::new(),
        bytes => bytes.map_err(|error| Error::io(path, "read", error))?,
    };
    parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|line| {
        let cause = format!("line {line} is neither `[profile]` nor `name = value`");
        Error::at(ErrorKind::InvalidUse, path, cause)
    })
}

/// A comment starts a line or follows a space, since a secret may hold its sign.
fn without_comment(line: &str) -> &str {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    let start = line.match_indices(['#', ';']).map(|(at, _)| at).find(starts_word);
    line[..start.unwrap_or(line.len())].trim_end()
}

/// The error is the number of a line.
fn parse(text: &str) -> Result<Sections, usize> {
    let lines: Vec<&str> = text.lines().map(without_comment).collect();
    // The parser would take such a line for the start of the next one's name.
    let is_stray = |line: &&str| {
        let is_title = line.trim_start().starts_with('[') && line.ends_with(']');
        !line.is_empty() && !is_title && !line.contains(['=', ':'])
    };
    if let Some(index) = lines.iter().position(is_stray) {
        return Err(index + 1);
    }
    let options = ParseOption {
        enabled_escape: false,
        enabled_preserve_key_leading_whitespace: true,
        ..ParseOption::default()
    };
    let ini = Ini::load_from_str_opt(&lines.join("\n"), options).map_err(|error| error.line)?;
    let mut sections = Sections::new();
    for (title, properties) in ini.iter().filter_map(|(title, it)| Some((title?, it))) {
        let title = title.replace(['"', '\''], "").split_whitespace().collect::<Vec<_>>().join(" ");
        let (values, mut group) = (sections.entry(title).or_default(), None::<(usize, String)>);
        for (name, value) in properties {
            let (indent, name) = (name.len() - name.trim_start().len(), name.trim().to_lowercase());
            group.take_if(|(outer, _)| indent <= *outer);
            match &group {
                _ if value.is_empty() => _ = group.get_or_insert((indent, name)),
                Some((_, group)) => _ = values.insert(format!("{group}.{name}"), value.into()),
                None => _ = values.insert(name, value.into()),
            }
        }
    }
    Ok(sections)
}
