//! Takes connections, each on a thread of its own, and lets in those that know the password.

use std::collections::VecDeque;
use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};

use super::client::Client;
use super::eager::Eager;
use super::loan::{self, Note};
use super::login::{Verifier, greet};
use super::random;
use super::session::Session;
use super::statement::Refusal;
use super::store::Store;
use super::wire::{Stop, Wire};
use crate::console::warn;

const MAX_CONNECTIONS: usize = 32;
/// Past this many that have not logged in the oldest is closed, so that idle ones lock nobody out.
const MAX_STRANGERS: usize = 64;
const LOGIN_TIME: Duration = Duration::from_secs(10);
/// For a client to take an answer, and before one that is silent is asked whether it is there.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Door {
    pub store: Store,
    note: Note,
    verifier: Verifier,
    strangers: Mutex<VecDeque<Arc<TcpStream>>>,
    connections: AtomicUsize,
}

impl Door {
    pub fn new(store: Store, note: Note, verifier: Verifier) -> Arc<Self> {
        let (strangers, connections) = Default::default();
        Arc::new(Self { store, note, verifier, strangers, connections })
    }

    pub fn listen(self: &Arc<Self>, listener: &TcpListener) {
        for stream in listener.incoming() {
            if let Err(error) = stream.and_then(|stream| self.take(stream)) {
                warn(format!("cannot take a connection: {error}"));
                std::thread::sleep(Duration::from_secs(1));
            }
        }
    }

    fn take(self: &Arc<Self>, stream: TcpStream) -> io::Result<()> {
        let (door, stranger) = (self.clone(), Arc::new(stream.try_clone()?));
        let mut strangers = self.strangers.lock();
        if strangers.len() >= MAX_STRANGERS {
            strangers.pop_front().map(|oldest| oldest.shutdown(Shutdown::Both));
        }
        strangers.push_back(stranger.clone());
        drop(strangers);
        let talk = move || {
            let is_known = || door.strangers.lock().retain(|it| !Arc::ptr_eq(it, &stranger));
            match door.talk(stream, &is_known) {
                Err(Stop::Refused(refusal)) => {
                    warn(format!("closed a connection: {}", refusal.message))
                }
                Err(Stop::Lost(error)) if error.kind() != io::ErrorKind::UnexpectedEof => {
                    warn(format!("lost a connection: {error}"));
                }
                // So leaves a server that is killed, and a client that only looks for a server.
                Err(Stop::Lost(_)) | Ok(()) => {}
            }
            is_known();
        };
        std::thread::Builder::new().name("connection".into()).spawn(talk).map(drop)
    }

    fn talk(&self, stream: TcpStream, is_known: &dyn Fn()) -> Result<(), Stop> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(LOGIN_TIME))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(PATIENCE))?;
        let mut wire = Wire::new(Eager(stream));
        match self.log_in(&mut wire, is_known) {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(Stop::Refused(refusal)) => return Ok(wire.refuse("FATAL", &refusal)?),
            Err(lost) => return Err(lost),
        }
        let outcome = if self.connections.fetch_add(1, SeqCst) < MAX_CONNECTIONS {
            let client =
                wire.stream.0.set_read_timeout(None).and_then(|()| Client::new(&self.store));
            client.map_err(Stop::Lost).and_then(|client| Session::new(wire, client).run())
        } else {
            let message = format!("there are {MAX_CONNECTIONS} connections already, the limit");
            let refusal = Refusal::new(Refusal::LIMIT, message);
            wire.refuse("FATAL", &refusal).map_err(Stop::Lost).and(Err(refusal.into()))
        };
        self.connections.fetch_sub(1, SeqCst);
        outcome
    }

    /// Says whether statements follow. A borrower's whole visit is this.
    fn log_in(&self, wire: &mut Wire<Eager>, is_known: &dyn Fn()) -> Result<bool, Stop> {
        let parameters = greet(wire)?;
        if self.note.knows(&parameters) {
            is_known();
            loan::lend(&self.store, &parameters, &wire.stream.0);
            return Ok(false);
        }
        self.verifier.log_in(wire, random()?)?;
        is_known();
        Ok(true)
    }
}
