//! Sees which worlds have been saved. Every save writes `level.dat` anew, and that is the only proof
//! that it was this folder's server which took a command: two servers may share their settings.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use regionstore::interop::mirror::FoundWorld;

/// For a server that answers before it has written.
const GRACE: Duration = Duration::from_secs(3);
const COMPARED_BYTES: u64 = 1 << 20;

/// Times alone are too coarse on some file systems.
type Sighting = Option<(SystemTime, Vec<u8>)>;

pub struct Saves(Vec<(PathBuf, Sighting)>);

impl Saves {
    pub fn watch(worlds: &[FoundWorld]) -> Self {
        Self(worlds.iter().map(|world| (world.folder.clone(), look(&world.folder))).collect())
    }

    /// The worlds that have been saved since, with those beside them, which the same server has.
    pub fn saved(&self) -> Vec<PathBuf> {
        let changed = self.0.iter().filter(|(world, before)| look(world) != *before);
        let servers: Vec<_> = changed.map(|(world, _)| world.parent()).collect();
        let worlds = self.0.iter().map(|(world, _)| world);
        worlds.filter(|world| servers.contains(&world.parent())).cloned().collect()
    }

    pub fn wait_for_any(&self) -> Vec<PathBuf> {
        let start = Instant::now();
        while self.saved().is_empty() && start.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(50));
        }
        self.saved()
    }
}

fn look(world: &Path) -> Sighting {
    let path = Some(world.join("level.dat")).filter(|path| path.is_file())?;
    let (file, mut bytes) = (File::open(path).ok()?, Vec::new());
    (&file).take(COMPARED_BYTES).read_to_end(&mut bytes).ok()?;
    Some((file.metadata().ok()?.modified().ok()?, bytes))
}
