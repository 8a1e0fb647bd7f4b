//! A connection to Minecraft's remote console.
//!
//! The game hangs up unless each of its reads holds exactly one request, so a request is one write,
//! and the next waits for its reply. No error quotes a reply, which could echo the password.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::packet::{self, Packet};
use crate::signals::is_interrupted;

/// How often a wait looks for Ctrl-C.
const TICK: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum RconError {
    #[error("nothing listens there")]
    Closed,
    #[error("it refuses the password")]
    WrongPassword,
    #[error("it has not answered for {} s", .0.as_secs())]
    Silent(Duration),
    #[error("it has hung up")]
    HungUp,
    #[error("what answers there is not RCON")]
    NotRcon,
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// How long to wait for a reply.
#[derive(Clone, Copy)]
pub enum Patience {
    UntilInterrupted(Duration),
    /// For what has to be done also after Ctrl-C.
    Regardless(Duration),
}

pub struct Rcon {
    stream: TcpStream,
    received: Vec<u8>,
    last_id: i32,
    last_answered: i32,
}

impl Rcon {
    pub fn log_in(address: &str, password: &str, limit: Duration) -> Result<Self, RconError> {
        let mut connected = Err(io::Error::other("the name has no address"));
        for address in address.to_socket_addrs()? {
            connected = connected.or_else(|_| TcpStream::connect_timeout(&address, limit));
        }
        let stream = connected.map_err(|error| match error.kind() {
            io::ErrorKind::ConnectionRefused => RconError::Closed,
            _ => error.into(),
        })?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(TICK))?;
        stream.set_write_timeout(Some(limit))?;
        let mut rcon = Self { stream, received: Vec::new(), last_id: 0, last_answered: 0 };
        rcon.ask(packet::LOGIN, password, Patience::Regardless(limit))?;
        Ok(rcon)
    }

    /// Gives the first packet of the reply, which comes once the command is done.
    pub fn run(&mut self, command: &str, patience: Patience) -> Result<String, RconError> {
        self.ask(packet::COMMAND, command, patience)
    }

    /// Whether a request has been given up, so that the next would wait behind it, unread.
    pub fn is_busy(&self) -> bool {
        self.last_answered != self.last_id
    }

    fn ask(&mut self, kind: i32, text: &str, patience: Patience) -> Result<String, RconError> {
        self.last_id += 1;
        self.stream.write_all(&Packet { id: self.last_id, kind, text: text.into() }.encode())?;
        let (Patience::UntilInterrupted(limit) | Patience::Regardless(limit)) = patience;
        let start = Instant::now();
        while start.elapsed() < limit {
            match Packet::take(&mut self.received).map_err(|_| RconError::NotRcon)? {
                Some(reply) if reply.id == packet::REFUSED => return Err(RconError::WrongPassword),
                // Some servers send an empty reply ahead of their verdict.
                Some(reply) if kind == packet::LOGIN && reply.kind != packet::VERDICT => {}
                Some(reply) if reply.id == self.last_id => {
                    self.last_answered = reply.id;
                    return Ok(reply.text);
                }
                // The rest of a long reply, or a late one.
                Some(_) => {}
                None if matches!(patience, Patience::UntilInterrupted(_)) && is_interrupted() => {
                    return Err(RconError::Interrupted);
                }
                None => self.receive()?,
            }
        }
        Err(RconError::Silent(limit))
    }

    fn receive(&mut self) -> Result<(), RconError> {
        use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
        let mut piece = [0; 4096];
        match self.stream.read(&mut piece) {
            Ok(0) => return Err(RconError::HungUp),
            Ok(len) => self.received.extend_from_slice(&piece[..len]),
            Err(error) if matches!(error.kind(), Interrupted | TimedOut | WouldBlock) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
