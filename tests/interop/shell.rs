//! Runs the command as a script would, in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regionstore"));
        command.current_dir(self.0.path()).args(line.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, line: &str, input: &[u8]) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        // It may have ended without reading.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn put(&self, line: &str, input: &[u8]) {
        let output = self.feed(line, input);
        assert!(output.status.success(), "{line}: {output:?}");
    }

    /// Standard output and standard error of a command that must end with `status`.
    #[track_caller]
    pub fn ends(&self, status: i32, line: &str) -> (String, String) {
        let output = self.feed(line, b"");
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// Standard output of a command that must succeed without a word on standard error.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let (out, errors) = self.ends(0, line);
        assert_eq!(errors, "", "{line}");
        out
    }

    #[track_caller]
    pub fn json(&self, status: i32, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ends(status, &format!("{line} --json")).0).unwrap()
    }

    /// Flips a bit of `payload`, which must lie uncompressed in the database `db`.
    pub fn damage(&self, db: &str, payload: &[u8]) {
        for path in crate::kit::region_files(&self.path(db), "") {
            let mut bytes = fs::read(&path).unwrap();
            if let Some(at) = bytes.windows(32).position(|bytes| bytes == &payload[..32]) {
                bytes[at] ^= 1;
                return fs::write(path, bytes).unwrap();
            }
        }
        panic!("the payload is not in {db}");
    }
}
