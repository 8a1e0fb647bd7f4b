//! Keeps a running server from saving while its files are read, by RCON or the owner's commands.
//!
//! Whatever fails here, the snapshot is taken: a live one is better than none. And whatever was
//! paused is resumed: at the end of reading, after an error, or by the next run after a kill.

mod note;
mod packet;
mod properties;
mod rcon;
mod saves;
mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use regionstore::interop::mirror::{FoundWorld, find_worlds};

use self::note::Note;
use self::rcon::RconError;
use self::saves::Saves;
pub use self::server::PASSWORD_VARIABLE;
use self::server::{Server, Session, properties_around};
use crate::hook::Hook;
use crate::signals::is_interrupted;
use crate::time::parse_duration;

const LEFT_OFF: &str = "the server may not be saving; give it save-on in its console";

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Beside a running server")]
pub struct Pausing {
    /// Where RCON is, if not on this machine at the port in server.properties. Its password comes
    /// from that file, or from REGIONSTORE_RCON_PASSWORD
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_address)]
    pub rcon: Option<String>,
    /// Leave RCON alone
    #[arg(long, conflicts_with = "rcon")]
    pub no_rcon: bool,
    /// Run this in the shell before reading
    #[arg(long, value_name = "COMMAND")]
    pub before: Option<String>,
    /// Run this as soon as all is read, and also after an error
    #[arg(long, value_name = "COMMAND")]
    pub after: Option<String>,
    /// End either of those after this long [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub hook_timeout: Option<Duration>,
    /// Where those run, if not here.
    #[arg(skip)]
    pub hook_folder: Option<PathBuf>,
}

pub fn parse_address(text: &str) -> Result<String, &'static str> {
    let is_host = |host: &str| !host.is_empty() && !host.contains(['@', '/', ' ']);
    match text.trim().rsplit_once(':') {
        Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok() => {
            Ok(text.trim().into())
        }
        _ => Err("expected a host and a port, such as minecraft:25575"),
    }
}

/// What a pause has to tell.
#[derive(Default)]
pub struct Findings {
    /// A server was paused by RCON throughout.
    pub was_paused: bool,
    /// How to enable RCON, where it is off.
    pub advice: Option<String>,
    /// Why RCON has not paused a server that it should have.
    pub misses: Vec<String>,
    /// A command has failed, or saving may still be off.
    pub errors: Vec<String>,
}

/// Whether a kill has left a server paused for the database `db`.
pub fn is_left_paused(db: &Path) -> bool {
    Note::left_in(db).is_some()
}

impl Pausing {
    /// Ends a pause that a kill has left, if there is one, and gives the errors.
    pub fn mend(&self, source: &Path, db: &Path) -> Vec<String> {
        Note::left_in(db).map_or(Vec::new(), |note| self.resume(source, Some(note)))
    }

    /// The same where a kill is known of, and any note has gone with the database's disk.
    pub fn mend_unnoted(&self, source: &Path) -> Vec<String> {
        self.resume(source, None)
    }

    fn resume(&self, source: &Path, note: Option<Note>) -> Vec<String> {
        let mut pause = Pause::idle(self, source);
        pause.note = note;
        for (server, _) in pause.find_servers(&find_worlds(source)) {
            match server.log_in() {
                Ok(session) => pause.sessions.push(session),
                Err(RconError::Closed) => {}
                Err(error) => pause.left_off(&server, &error),
            }
        }
        if !pause.findings.misses.is_empty() {
            pause.note = None;
        }
        pause.end();
        let Findings { misses, errors, .. } = pause.take_findings();
        misses.into_iter().map(|cause| format!("{LEFT_OFF}. {cause}")).chain(errors).collect()
    }

    fn run_hook(&self, label: &str, line: &str, is_cleanup: bool) -> Result<(), String> {
        let (limit, folder) = (self.hook_timeout, self.hook_folder.as_deref());
        Hook { label, line, limit, folder, is_cleanup, input: "", variables: &[] }.run()
    }
}

pub struct Pause {
    how: Pausing,
    source: PathBuf,
    note: Option<Note>,
    sessions: Vec<Session>,
    /// Worlds that were in use when reading began, or may have been.
    in_use: Vec<PathBuf>,
    /// Worlds that hold still all the same.
    held: Vec<PathBuf>,
    is_spoilt: bool,
    has_ended: bool,
    findings: Findings,
}

impl Pause {
    fn idle(how: &Pausing, source: &Path) -> Self {
        Self {
            how: how.clone(),
            source: source.into(),
            note: None,
            sessions: Vec::new(),
            in_use: Vec::new(),
            held: Vec::new(),
            is_spoilt: false,
            has_ended: false,
            findings: Findings::default(),
        }
    }

    /// The caller must be the writer of `db`.
    pub fn begin(how: &Pausing, source: &Path, db: &Path) -> Self {
        let mut pause = Self::idle(how, source);
        if how.before.is_some() || how.after.is_some() {
            pause.put_note(db);
        }
        if let Some(line) = &how.before {
            let saves = Saves::watch(&find_worlds(source));
            match how.run_hook("the command before the snapshot", line, false) {
                Ok(()) => pause.held = saves.saved(),
                Err(error) => {
                    pause.is_spoilt = true;
                    pause.findings.errors.push(error);
                }
            }
        }
        let worlds = find_worlds(source);
        pause.in_use = maybe_in_use(&worlds).collect();
        for (server, worlds) in pause.find_servers(&worlds) {
            if !is_interrupted()
                && let Err(cause) = pause.pause(&server, &worlds, db)
            {
                pause.findings.misses.push(format!("{server}: {cause}"));
            }
        }
        pause
    }

    fn put_note(&mut self, db: &Path) {
        // A full disk is no reason to go without: the next pause ends with `save-on` in any case.
        self.note = self.note.take().or_else(|| Note::put_in(db).ok());
    }

    /// Each with its worlds. A stopped world's settings are never followed, since they may be a
    /// copy of those of another server that runs.
    fn find_servers(&mut self, worlds: &[FoundWorld]) -> Vec<(Server, Vec<FoundWorld>)> {
        let worlds = worlds.iter().filter(|world| world.folder.join("level.dat").exists());
        let mut found = Vec::new();
        if let Some(address) = &self.how.rcon {
            let worlds: Vec<_> = worlds.cloned().collect();
            let file = worlds.iter().find_map(|world| properties_around(&world.folder));
            found.push((Server::at(address, file.as_deref()), worlds));
        } else if !self.how.no_rcon {
            for world in worlds.filter(|world| world.is_in_use != Some(false)) {
                let file = properties_around(&world.folder);
                let server = file.as_deref().and_then(|it| Server::described_by(it).transpose());
                match server.map(|it| (found.iter().position(|(known, _)| *known == it), it)) {
                    Some((Some(index), _)) => found[index].1.push(world.clone()),
                    Some((None, server)) => found.push((server, vec![world.clone()])),
                    None => self.findings.advice = Some(how_to_enable(file.as_deref())),
                }
            }
        }
        let usable = |(server, worlds): (Result<Server, String>, _)| {
            Some((server.map_err(|cause| self.findings.misses.push(cause)).ok()?, worlds))
        };
        found.into_iter().filter_map(usable).collect()
    }

    fn pause(&mut self, server: &Server, worlds: &[FoundWorld], db: &Path) -> Result<(), String> {
        let is_seen_to_run = worlds.iter().any(|world| world.is_in_use == Some(true));
        let mut session = match server.log_in() {
            Ok(session) => session,
            // A stopped container has no address either.
            Err(RconError::Closed | RconError::Io(_)) if !is_seen_to_run => {
                self.held.extend(maybe_in_use(worlds));
                return Ok(());
            }
            Err(error) => {
                self.is_spoilt = true;
                return Err(format!(
                    "{error}. Restart the server if server.properties has changed, or name \
                     RCON's address (--rcon)"
                ));
            }
        };
        self.put_note(db);
        let saves = Saves::watch(worlds);
        let saved = session.pause().map(|()| saves.wait_for_any());
        if let Ok(saved @ [_, ..]) = saved.as_deref() {
            self.held.extend_from_slice(saved);
            self.sessions.push(session);
            return Ok(());
        }
        self.is_spoilt = true;
        self.resume(session);
        saved.and(Err("the server there has saved no world of this folder, so it is another one; \
                       give each its own rcon.port"
            .into()))
    }

    /// Says whether saving had been off until now.
    fn resume(&mut self, session: Session) -> bool {
        let server = session.server.clone();
        session.resume().inspect_err(|error| self.left_off(&server, error)).unwrap_or(false)
    }

    fn left_off(&mut self, server: &Server, error: &RconError) {
        // The note stays, so that the next run tries again.
        self.note = None;
        self.findings.errors.push(format!("{LEFT_OFF}. {server}: {error}"));
    }

    /// Lets the servers go on, the first time. Says whether the files have held still.
    pub fn end(&mut self) -> bool {
        if std::mem::replace(&mut self.has_ended, true) {
            return !self.is_spoilt;
        }
        // Before the command for afterwards, which may start a server.
        self.in_use.extend(maybe_in_use(&find_worlds(&self.source)));
        self.is_spoilt |= self.in_use.iter().any(|world| !self.held.contains(world));
        for session in std::mem::take(&mut self.sessions) {
            let was_off = self.resume(session);
            self.is_spoilt |= !was_off;
            self.findings.was_paused |= was_off;
        }
        crate::signals::forget_sudden_end();
        if let Some(line) = &self.how.after {
            let ran = self.how.run_hook("the command after the snapshot", line, true);
            self.findings.errors.extend(ran.err());
        }
        if let Some(Err(error)) = self.note.take().map(Note::remove) {
            self.findings.errors.push(format!("cannot remove the note of the pause: {error}"));
        }
        !self.is_spoilt
    }

    pub fn take_findings(&mut self) -> Findings {
        std::mem::take(&mut self.findings)
    }
}

/// For a panic.
impl Drop for Pause {
    fn drop(&mut self) {
        self.end();
    }
}

fn maybe_in_use(worlds: &[FoundWorld]) -> impl Iterator<Item = PathBuf> {
    worlds.iter().filter(|world| world.is_in_use != Some(false)).map(|world| world.folder.clone())
}

fn how_to_enable(properties: Option<&Path>) -> String {
    match properties {
        Some(file) => format!(
            "For backups of one moment, set enable-rcon=true and a long rcon.password in {}, keep \
             rcon.port closed in your firewall, and restart the server",
            file.display()
        ),
        None => {
            "For a backup of one moment, leave the world first, or name its RCON (--rcon)".into()
        }
    }
}
