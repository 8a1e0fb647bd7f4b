//! The text of a new job's file. Settings that are not in use stand there as comments.

use std::path::{Path, PathBuf};

use toml::Value;

use super::plan::{Wishes, environment_file, password_file};

pub const DEFAULT_RULES: &str = "one night of each of the last 14 days, 8 weeks and 24 months";

pub struct Layout {
    pub file: PathBuf,
    pub server: String,
    pub wishes: Wishes,
    pub encrypts: Option<bool>,
    pub asks_machine: bool,
}

impl Layout {
    pub fn settings(&self) -> String {
        let Self { file, server, wishes, encrypts, asks_machine } = self;
        let name_of =
            |path: &Path| path.file_name().map(|name| name.to_string_lossy().into_owned());
        let list = |items: &Vec<String>| (!items.is_empty()).then(|| items.clone());
        let keep = |count: i64| (!wishes.keep_all).then_some(count);
        let password = name_of(&password_file(file)).filter(|_| *encrypts == Some(true));
        [
            "# The nightly job of regionstore. A path may start at this file's folder.\n".into(),
            line("server", Some(server.clone()), ""),
            line("database", wishes.database.clone(), ""),
            line("exclude", list(&wishes.exclude), r#"["logs", "*.zip"]"#),
            "\n# Folders or URLs. Only a URL is encrypted; a remote one has to be, or be told not to.\n"
                .into(),
            line("copies", list(&wishes.copies), r#"["/mnt/other/server.db", "s3://bucket/server"]"#),
            line("password_file", password, r#""secret.txt""#),
            line("encrypt", encrypts.filter(|encrypts| !encrypts), "false"),
            line("machine_credentials", asks_machine.then_some(true), "true"),
            line("environment_file", name_of(&environment_file(file)), ""),
            "\n# Without any of these, every night is kept.\n".into(),
            line("keep_daily", keep(14), "14"),
            line("keep_weekly", keep(8), "8"),
            line("keep_monthly", keep(24), "24"),
            "\n# A running server is paused through the RCON that its server.properties names.\n".into(),
            line("rcon", wishes.rcon.clone(), r#""minecraft:25575""#),
            line("before", None::<String>, r#""./before-snapshot.sh""#),
            line("after", None::<String>, r#""./after-snapshot.sh""#),
            "\n# A command, which gets the report as its input, or a URL to post it to.\n".into(),
            line("on_failure", wishes.on_failure.clone(), r#""mail -s backup root""#),
            line("on_success", wishes.on_success.clone(), r#""https://example.com/ping""#),
        ]
        .concat()
    }
}

fn line(name: &str, value: Option<impl Into<Value>>, example: &str) -> String {
    match value {
        Some(value) => format!("{name} = {}\n", value.into()),
        None => format!("# {name} = {example}\n"),
    }
}
