//! A connection that stays awake between statements which come in a row.
//!
//! Luanti waits for each answer, and waking a thread takes longer than finding a block.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

/// A little more than the game takes to get its next block ready.
const WAKEFUL: Duration = Duration::from_micros(300);

pub struct Eager(pub TcpStream);

impl Eager {
    fn poll(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let began = Instant::now();
        loop {
            match self.0.read(room) {
                Err(error)
                    if error.kind() == ErrorKind::WouldBlock && began.elapsed() < WAKEFUL =>
                {
                    // The game may need this very core.
                    std::thread::yield_now();
                }
                read => return read,
            }
        }
    }
}

impl Read for Eager {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.0.set_nonblocking(true)?;
        let polled = self.poll(room);
        self.0.set_nonblocking(false)?;
        match polled {
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.0.read(room),
            read => read,
        }
    }
}

impl Write for Eager {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
