//! `stat`.

use std::path::PathBuf;

use regionstore::Usage;
use serde_json::{Value, json};

use crate::console::Console;
use crate::failure::Result;
use crate::open::Opener;
use crate::text::{box_json, count, escape, show_box, show_bytes};
use crate::time::show_time;

/// Show layers, counts, bounds, sizes, what history takes, and what compaction would free
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regionstore stat world.db --json")]
pub struct Stat {
    /// The database
    db: PathBuf,
}

impl Stat {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let db = open.read(&self.db)?;
        let snapshot = db.snapshot();
        let mut table =
            vec![["layer", "chunks", "size", "stored", "dense", "bounds"].map(String::from)];
        let mut layers = Vec::new();
        for layer in snapshot.layers() {
            let usage = console.past_damage(layer.usage())?;
            let bounds = usage.map(|_| layer.bounds()).transpose()?.flatten();
            let cache = if layer.fingerprint().is_some() { " (cache)" } else { "" };
            table.push(row(&(escape(layer.name()) + cache), usage, bounds.map(show_box)));
            layers.push(json!({
                "name": layer.name(),
                "chunks": usage.map(|usage| usage.count),
                "bytes": usage.map(|usage| usage.size),
                "stored_bytes": usage.map(|usage| usage.stored_size),
                "dense_chunks": usage.map(|usage| usage.dense),
                "bounds": bounds.map(box_json),
                "compressed": layer.is_compressed(),
                "fingerprint": layer.fingerprint().map(|fingerprint| format!("{fingerprint:016x}")),
            }));
        }
        let values = console.past_damage(snapshot.values().usage())?;
        if values.is_none_or(|values| values.count > 0) {
            table.push(row("(values)", values, None));
        }
        let disk = console.past_damage(db.disk_usage())?;
        let disk = disk.as_ref();
        let mut checkpoints = 0;
        for listed in db.list_checkpoints() {
            checkpoints += u64::from(console.past_damage(listed)?.is_some());
        }

        let mut lines = align(&table);
        lines.push(String::new());
        lines.extend(disk.map(|disk| {
            format!(
                "{} in {}. History takes about {}, and compaction would free about {}.",
                show_bytes(disk.bytes),
                count(disk.files, "file"),
                show_bytes(disk.history()),
                show_bytes(disk.reclaimable),
            )
        }));
        let (commit, time) = (snapshot.commit_number(), snapshot.time());
        lines.push(format!(
            "Commit {commit} of {}; {}.",
            show_time(time),
            count(checkpoints, "checkpoint")
        ));
        let json = json!({
            "layers": Value::Array(layers),
            "values": values.map(|values| values.count),
            "checkpoints": checkpoints,
            "commit": commit,
            "time": time,
            "files": disk.map(|disk| disk.files),
            "disk_bytes": disk.map(|disk| disk.bytes),
            "history_bytes": disk.map(|disk| disk.history()),
            "reclaimable_bytes": disk.map(|disk| disk.reclaimable),
        });
        console.report(lines, json);
        Ok(())
    }
}

fn row(name: &str, usage: Option<Usage>, bounds: Option<String>) -> [String; 6] {
    let [chunks, size, stored] = usage.map_or(["damaged", "", ""].map(String::from), |usage| {
        [usage.count.to_string(), show_bytes(usage.size), show_bytes(usage.stored_size)]
    });
    let dense = usage.filter(|usage| usage.dense > 0).map(|it| 100 * it.dense / it.count);
    let dense = dense.map_or(String::new(), |share| format!("{share}%"));
    [name.into(), chunks, size, stored, dense, bounds.unwrap_or_default()]
}

fn align(table: &[[String; 6]]) -> Vec<String> {
    let width =
        |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let [a, b, c, d] = [0, 1, 2, 3].map(width);
    let has_dense = table[1..].iter().any(|row| !row[4].is_empty());
    let line = |[name, chunks, size, stored, dense, bounds]: &[String; 6]| {
        let dense = if has_dense { format!("{dense:>5}  ") } else { String::new() };
        format!("{name:a$}  {chunks:>b$}  {size:>c$}  {stored:>d$}  {dense}{bounds}")
            .trim_end()
            .to_owned()
    };
    table.iter().map(line).collect()
}
