//! What the owner has to keep elsewhere, since the settings are lost with the machine.

use crate::job::Job;
use crate::text::{quote, quote_path};
use crate::url::as_url;

pub fn instructions(job: &Job) -> Vec<String> {
    let mut urls = job.settings.copies.iter().filter_map(|copy| as_url(copy.0.as_ref()));
    let Some(url) = urls.next() else { return Vec::new() };
    let [server, database] = [&job.server, &job.database].map(|path| quote_path(path));
    vec![
        String::new(),
        "These lines bring all back if this machine is lost. Keep them away from it, with".into(),
        match job.password_file() {
            Some(_) => {
                "the store's address and keys, and the PASSWORD: nothing else opens the copy."
            }
            None => "the store's address and keys.",
        }
        .into(),
        format!("  regionstore bucket restore {} {database}", quote(url)),
        format!("  regionstore export {database} {server}"),
    ]
}
