//! What the owner has to keep elsewhere, since the settings are lost with the machine.

use crate::job::Job;
use crate::text::{quote, quote_path};
use crate::url::as_url;

pub fn instructions(job: &Job) -> Vec<String> {
    let mut urls = job.settings.copies.iter().filter_map(|copy| as_url(copy.0.as_ref()));
    let Some(url) = urls.next() else { return Vec::new() };
    let needs = match job.password_file() {
        Some(_) => "the PASSWORD, without which the copy cannot be read, the store's keys, and",
        None => "the store's keys, and",
    };
    let [server, database] = [&job.server, &job.database].map(|path| quote_path(path));
    vec![
        String::new(),
        format!("Keep away from this machine {needs} these lines, which bring all back:"),
        format!("  regionstore bucket restore {} {database}", quote(url)),
        format!("  regionstore export {database} {server}"),
    ]
}
