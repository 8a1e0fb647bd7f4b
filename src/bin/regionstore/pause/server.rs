//! One Minecraft server: where its RCON is, and turning its saving off and on.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::packet::MAX_REQUEST_TEXT;
use super::properties::Properties;
use super::rcon::{Patience, Rcon, RconError};
use crate::text::read_typed;

const PROPERTIES: &str = "server.properties";
pub const PASSWORD_VARIABLE: &str = "REGIONSTORE_RCON_PASSWORD";
const LOGIN_TIME: Duration = Duration::from_secs(15);
/// For each step, after a second Ctrl-C.
const HURRIED_TIME: Duration = Duration::from_millis(500);
const REPLY_TIME: Duration = Duration::from_secs(60);
const FLUSH_TIME: Duration = Duration::from_secs(10 * 60);

/// It has no `Debug`, and shows only its address.
#[derive(Clone, PartialEq)]
pub struct Server {
    address: String,
    password: String,
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RCON at {}", self.address)
    }
}

/// The settings of the server that has the world in `folder`, or whose own folder it is.
pub fn properties_around(folder: &Path) -> Option<PathBuf> {
    // The world may be a link to another disk, or the path a link into the server's folder.
    let paths = [std::path::absolute(folder), folder.canonicalize()];
    let around = paths.iter().flatten().flat_map(|path| path.ancestors().take(3));
    around.map(|folder| folder.join(PROPERTIES)).find(|file| file.is_file())
}

impl Server {
    /// `None` if the file leaves RCON off.
    pub fn described_by(file: &Path) -> Result<Option<Self>, String> {
        let properties = Properties::parse(&read_typed(file).map_err(|it| it.message)?);
        if !properties.enables_rcon() {
            return Ok(None);
        }
        let port = properties.port();
        let port = port.ok_or_else(|| format!("{}: rcon.port is no port", file.display()))?;
        let host = properties.host().parse().ok().filter(is_this_machine);
        let address = SocketAddr::new(host.unwrap_or(Ipv4Addr::LOCALHOST.into()), port);
        Self::new(address.to_string(), properties.password()).map(Some)
    }

    /// At an address that the owner has given.
    pub fn at(address: &str, file: Option<&Path>) -> Result<Self, String> {
        let password = match (std::env::var(PASSWORD_VARIABLE), file) {
            (Ok(password), _) if !password.is_empty() => password,
            (_, Some(file)) => {
                Properties::parse(&read_typed(file).map_err(|it| it.message)?).password().into()
            }
            _ => String::new(),
        };
        Self::new(address.into(), &password)
    }

    fn new(address: String, password: &str) -> Result<Self, String> {
        match password.len() {
            0 => Err(format!("RCON needs rcon.password in {PROPERTIES}, or {PASSWORD_VARIABLE}")),
            1..=MAX_REQUEST_TEXT if password.contains(char::REPLACEMENT_CHARACTER) => {
                Err(format!("rcon.password is not UTF-8; save {PROPERTIES} as that"))
            }
            1..=MAX_REQUEST_TEXT => Ok(Self { address, password: password.into() }),
            _ => Err(format!("RCON's password is over the limit of {MAX_REQUEST_TEXT} bytes")),
        }
    }

    pub fn log_in(&self) -> Result<Session, RconError> {
        let rcon = Rcon::log_in(&self.address, &self.password, LOGIN_TIME)?;
        Ok(Session { rcon, server: self.clone() })
    }

    /// The game carries out what it has read, also if nobody waits for the reply. If this fails,
    /// the next run tries again.
    fn resume_in_a_hurry(&self) {
        if let Ok(mut rcon) = Rcon::log_in(&self.address, &self.password, HURRIED_TIME) {
            let _ = rcon.run("save-on", Patience::Regardless(HURRIED_TIME));
        }
    }
}

/// Sends nothing. Some systems let anything be bound, but only our own address is its own route.
fn is_this_machine(host: &IpAddr) -> bool {
    let is_own_route = || {
        let any: IpAddr = if host.is_ipv4() { [0; 4].into() } else { [0_u8; 16].into() };
        let socket = UdpSocket::bind((any, 0))?;
        socket.connect((*host, 1))?;
        socket.local_addr().map(|from| from.ip() == *host)
    };
    host.is_loopback()
        || !host.is_unspecified()
            && UdpSocket::bind((*host, 0)).is_ok()
            && is_own_route().unwrap_or(false)
}

pub struct Session {
    pub server: Server,
    rcon: Rcon,
}

impl Session {
    /// Turns saving off and has all written. After an error too, saving may be off.
    pub fn pause(&mut self) -> Result<(), String> {
        let server = self.server.clone();
        crate::signals::before_sudden_end(move || server.resume_in_a_hurry());
        for (command, limit) in [("save-off", REPLY_TIME), ("save-all flush", FLUSH_TIME)] {
            let reply = self.rcon.run(command, Patience::UntilInterrupted(limit));
            let reply = reply.map_err(|error| format!("after {command}, {error}"))?.to_lowercase();
            if ["unknown", "unable", "failed", "error"].iter().any(|word| reply.contains(word)) {
                return Err(format!("it could not carry out {command}; see the server's log"));
            }
        }
        Ok(())
    }

    /// Turns saving on, and says whether it had been off until now.
    pub fn resume(mut self) -> Result<bool, RconError> {
        let save_on = |rcon: &mut Rcon| rcon.run("save-on", Patience::Regardless(REPLY_TIME));
        let reply = if self.rcon.is_busy() { None } else { save_on(&mut self.rcon).ok() };
        match reply.map_or_else(|| save_on(&mut self.server.log_in()?.rcon), Ok) {
            Ok(reply) => Ok(!reply.contains("already")),
            // It has stopped, and will start with saving on.
            Err(RconError::Closed) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
