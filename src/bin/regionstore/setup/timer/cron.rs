//! One line in the user's crontab. All its other lines stay byte for byte.

use super::{Timer, call, must};
use crate::failure::{Result, Status};

pub fn is_installed() -> bool {
    call("crontab", &["-l"], b"").is_ok()
}

/// Says how to remove it.
pub fn install(timer: &Timer) -> Result<String> {
    let unread = |cause: &str| Status::Error.because(format!("cannot read your crontab: {cause}"));
    let listed = call("crontab", &["-l"], b"").map_err(|error| unread(&error.to_string()))?;
    let complaint = String::from_utf8_lossy(&listed.stderr);
    // Taken for an empty one, it would be wiped. The second is how BusyBox says it.
    let is_empty = ["no crontab", "No such file"].iter().any(|words| complaint.contains(words));
    if !listed.status.success() && !is_empty {
        return Err(unread(complaint.trim()));
    }
    let mark = format!(" # {}", timer.name);
    let lines = listed.stdout.split_inclusive(|&byte| byte == b'\n');
    let others = lines.filter(|line| !line.trim_ascii_end().ends_with(mark.as_bytes()));
    let mut table: Vec<u8> = others.flatten().copied().collect();
    table.extend(table.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
    // To cron a bare % ends the command, even in quotes. It mails what goes to standard error.
    let command = timer.command.replace('%', r"'\%'");
    let (minute, hour) = (timer.at.minute(), timer.at.hour());
    table.extend(format!("{minute} {hour} * * * {command} >/dev/null{mark}\n").bytes());
    must("crontab", &["-"], &table).map(|()| "crontab -e".into())
}
