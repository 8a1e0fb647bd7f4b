//! What a job needs of the shell that sets it up.

use std::path::Path;

use crate::console::warn;
use crate::job::environment::{GENERAL, STORES, Variables};
use crate::job::resolve;
use crate::pause::PASSWORD_VARIABLE;

/// The ends of the names of variables that hold a path.
const PATHS: [&str; 5] = ["_FILE", "_DIR", "_CREDENTIALS", "SERVICE_ACCOUNT", "_ACCOUNT_PATH"];

/// The keys of the stores that `copies` are in, and of no others.
pub fn of_this_shell(copies: &[String], here: &Path) -> Variables {
    let is_wanted = |name: &str| {
        GENERAL.contains(&name) && cfg!(unix)
            || name == PASSWORD_VARIABLE
            || STORES.iter().any(|(scheme, start)| name.starts_with(start) && uses(copies, scheme))
    };
    let mut variables = Variables::new();
    for (name, value) in std::env::vars_os() {
        let (Ok(name), Ok(mut value)) = (name.into_string(), value.into_string()) else { continue };
        if is_wanted(&name) && !value.is_empty() {
            if PATHS.iter().any(|end| name.ends_with(end)) && here.join(&value).exists() {
                value = resolve(here, &value).to_string_lossy().into();
            }
            variables.insert(name, value);
        }
    }
    if variables.contains_key("AWS_SESSION_TOKEN") {
        warn("keys that come with AWS_SESSION_TOKEN expire; give the job lasting ones");
    }
    variables
}

fn uses(copies: &[String], scheme: &str) -> bool {
    copies.iter().any(|copy| copy.to_lowercase().starts_with(scheme))
}

pub fn lacks_s3_keys(copies: &[String], variables: &Variables) -> bool {
    let ways = ["AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE"];
    uses(copies, "s3:")
        && !ways.iter().any(|name| variables.contains_key(*name))
        && !std::env::home_dir().is_some_and(|home| home.join(".aws/credentials").exists())
}

pub fn as_text(variables: &Variables) -> String {
    let table: toml::Table =
        variables.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
    format!("# The variables that each round has, the store's keys among them.\n{table}")
}
