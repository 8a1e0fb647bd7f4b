//! Files, threads, the page cache and this process's counters. The last two need Linux.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Result;

/// Runs `work` with each index below `threads`, the first on the caller's thread.
pub fn on_threads(threads: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let others: Vec<_> = (1..threads).map(|index| scope.spawn(move || work(index))).collect();
        work(0)?;
        others.into_iter().try_for_each(|other| other.join().expect("the work does not panic"))
    })
}

/// All files under `folder`.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    found.sort();
    Ok(found)
}

/// Copies a folder and syncs the copy, so that no later commit pays for it.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to)?;
        } else {
            fs::copy(&from, &to)?;
            File::open(&to)?.sync_all()?;
        }
    }
    Ok(File::open(to)?.sync_all()?)
}

/// Files that hold no data: locks, logs for people and SQLite's shared memory.
const NO_DATA: [&str; 5] = ["-lock", "-lck", "LOG", "OPTIONS", "-shm"];

/// The bytes of a compacted store. fjall's journal is then empty, but laid out ahead.
pub fn size(folder: &Path) -> Result<u64> {
    size_without(folder, &[&NO_DATA[..], &[".jnl"]].concat())
}

pub fn size_with_journals(folder: &Path) -> Result<u64> {
    size_without(folder, &NO_DATA)
}

/// Holes do not count, nor does a file that a running store deletes meanwhile.
fn size_without(folder: &Path, left_out: &[&str]) -> Result<u64> {
    let mut total = 0;
    for path in files(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match path.metadata() {
            _ if left_out.iter().any(|part| name.contains(part)) => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            file => total += file.map(|file| file.len().min(file.blocks() * 512))?,
        }
    }
    Ok(total)
}

/// Brings a store's files into the page cache.
pub fn warm(folder: &Path) -> Result<()> {
    for path in files(folder)? {
        io::copy(&mut File::open(path)?, &mut io::sink())?;
    }
    Ok(())
}

/// Drops a closed store's files from the page cache.
#[cfg(target_os = "linux")]
pub fn evict(folder: &Path) -> Result<()> {
    for path in files(folder)? {
        let file = File::open(path)?;
        // Dirty pages would stay.
        file.sync_data()?;
        rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn evict(_: &Path) -> Result<()> {
    Err("only Linux can drop files from the page cache".into())
}

/// What the device that holds `folder` has written, once all that was pending is. A process's own
/// count would take in a whole large page for each byte that changes in it.
#[cfg(target_os = "linux")]
pub fn device_bytes_written(folder: &Path) -> Option<u64> {
    rustix::fs::syncfs(File::open(folder).ok()?).ok()?;
    let device = folder.metadata().ok()?.dev();
    let (major, minor) = (rustix::fs::major(device), rustix::fs::minor(device));
    let counts = fs::read_to_string(format!("/sys/dev/block/{major}:{minor}/stat")).ok()?;
    Some(counts.split_whitespace().nth(6)?.parse::<u64>().ok()? * 512)
}

#[cfg(not(target_os = "linux"))]
pub fn device_bytes_written(_: &Path) -> Option<u64> {
    None
}

/// What this process has used so far.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    /// From the disk, read-ahead included.
    pub bytes_read: u64,

    /// Of all threads.
    pub cpu_micros: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    /// The most that was resident, mapped files included.
    pub peak_bytes: u64,
}

impl Usage {
    pub fn now() -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Ok(Self::default());
        }
        // The number that is `skip` words after `label`.
        let field = |file: &str, label: &str, skip: usize| -> Result<u64> {
            let text = fs::read_to_string(Path::new("/proc/self").join(file))?;
            let word = text.rsplit(label).next().and_then(|rest| rest.split_whitespace().nth(skip));
            Ok(word.unwrap_or_default().parse()?)
        };
        let cpu = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
        Ok(Self {
            bytes_read: field("io", "read_bytes:", 0)?,

            cpu_micros: (cpu.tv_sec * 1_000_000 + cpu.tv_nsec / 1000) as u64,
            minor_faults: field("stat", ")", 7)?,
            major_faults: field("stat", ")", 9)?,
            peak_bytes: field("status", "VmHWM:", 0)? * 1024,
        })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            bytes_read: self.bytes_read - earlier.bytes_read,

            cpu_micros: self.cpu_micros - earlier.cpu_micros,
            minor_faults: self.minor_faults - earlier.minor_faults,
            major_faults: self.major_faults - earlier.major_faults,
            peak_bytes: self.peak_bytes.saturating_sub(earlier.peak_bytes),
        }
    }
}
