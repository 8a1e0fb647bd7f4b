//! `check-swb`.

use std::path::PathBuf;

use regionstore::interop::swb;
use serde_json::json;

use crate::console::Console;
use crate::failure::{Result, Status};

/// Tell whether ModernUO would still use a .swb step cache; the exit status is 3 if it is stale
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regionstore check-swb 0.swb ~/UltimaOnline")]
pub struct CheckSwb {
    /// The step cache
    file: PathBuf,
    /// The folder of tiledata.mul and the map's files
    data: PathBuf,
    /// The N of mapN.mul [default: the cache's map id]
    #[arg(long, value_name = "N")]
    file_index: Option<u32>,
}

impl CheckSwb {
    pub fn run(self, console: &mut Console) -> Result {
        let header = swb::Reader::open(&self.file)?.header();
        let index = self.file_index.unwrap_or(header.map_id);
        let hashes = [header.fingerprint, swb::server_fingerprint(&self.data, index)?];
        let [baked, now] = hashes.map(|hash| format!("{hash:016x}"));
        let line = format!("It was baked from {baked}, and the files of map {index} are {now}");
        console.report([line], json!({ "stale": baked != now, "baked": baked, "files": now }));
        match baked == now {
            true => Ok(()),
            false => Err(Status::Absent.because(format!("{}: it is stale", self.file.display()))),
        }
    }
}
