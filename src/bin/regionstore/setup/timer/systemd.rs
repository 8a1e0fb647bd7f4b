//! A service and its timer: the system's for root, and otherwise the user's own.

use std::path::PathBuf;

use super::{Timer, call, must};
use crate::failure::{Result, io_failure};

pub struct Manager {
    /// `--system` or `--user`.
    scope: &'static str,
    folder: PathBuf,
}

impl Manager {
    /// `None` unless it runs.
    pub fn of_this_user(folder: Option<PathBuf>) -> Option<Self> {
        let (scope, usual) = match rustix::process::geteuid().is_root() {
            true => ("--system", "/etc/systemd/system".into()),
            false => ("--user", dirs::config_dir()?.join("systemd/user")),
        };
        let answer = call("systemctl", &[scope, "show-environment"], b"").ok()?;
        answer.status.success().then(|| Self { scope, folder: folder.unwrap_or(usual) })
    }

    /// A user's timers stop when they log out, unless the user is set to linger.
    pub fn outlasts_logins(&self) -> bool {
        let user = rustix::process::geteuid().as_raw().to_string();
        self.scope == "--system"
            || call("loginctl", &["show-user", &user, "--property=Linger"], b"")
                .is_ok_and(|answer| answer.stdout.trim_ascii() == b"Linger=yes")
    }

    /// Says how to remove it.
    pub fn install(&self, timer: &Timer) -> Result<String> {
        if !self.outlasts_logins() {
            must("loginctl", &["enable-linger"], b"")?;
        }
        std::fs::create_dir_all(&self.folder).map_err(io_failure(&self.folder))?;
        for (kind, text) in [("service", service(timer)), ("timer", schedule(timer))] {
            let path = self.folder.join(format!("{}.{kind}", timer.name));
            std::fs::write(&path, text).map_err(io_failure(&path))?;
        }
        let unit = format!("{}.timer", timer.name);
        must("systemctl", &[self.scope, "daemon-reload"], b"")?;
        must("systemctl", &[self.scope, "enable", "--now", &unit], b"")?;
        Ok(format!("systemctl {} disable --now {unit}", self.scope))
    }
}

/// Through a shell, since systemd refuses some characters in a program's own path.
fn service(timer: &Timer) -> String {
    let command = timer.command.replace('\\', r"\\").replace('"', "\\\"");
    let command = command.replace('%', "%%").replace('$', "$$");
    format!(
        "[Unit]
Description=A round of the backup job {name}
Wants=network-online.target
After=network-online.target remote-fs.target

[Service]
Type=oneshot
ExecStart=/bin/sh -c \"exec {command}\"
# A round that hangs must not keep the next from starting.
TimeoutStartSec=23h
TimeoutStopSec=5min
# A server that the job's commands have started goes on.
KillMode=process
",
        name = timer.name
    )
}

fn schedule(timer: &Timer) -> String {
    format!(
        "[Unit]
Description=The backup job {name}, every night

[Timer]
OnCalendar=*-*-* {at}:00
Persistent=true

[Install]
WantedBy=timers.target
",
        name = timer.name,
        at = timer.at.strftime("%H:%M")
    )
}
