//! A proxy on loopback that delays every request, and counts what passes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Bytes include HTTP's headers.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub requests: u64,
    /// The longest row of requests in which each began after the one before was answered.
    pub in_a_row: u64,
    pub sent: u64,
    pub received: u64,
    pub seconds: f64,
}

#[derive(Default)]
struct Shared {
    delay_ms: AtomicU64,
    traffic: Mutex<Traffic>,
}

pub struct Proxy {
    pub port: u16,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn to(server: u16) -> std::io::Result<Self> {
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0")?, Arc::<Shared>::default());
        let proxy = Self { port: listener.local_addr()?.port(), shared: shared.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || relay(&client, server, &shared));
            }
        });
        Ok(proxy)
    }

    pub fn delay(&self, milliseconds: u64) {
        self.shared.delay_ms.store(milliseconds, SeqCst);
    }

    pub fn watch<E>(&self, work: impl FnOnce() -> Result<(), E>) -> Result<Traffic, E> {
        *self.shared.traffic.lock().unwrap() = Traffic::default();
        let start = Instant::now();
        work()?;
        Ok(Traffic {
            seconds: start.elapsed().as_secs_f64(),
            ..*self.shared.traffic.lock().unwrap()
        })
    }
}

fn relay(client: &TcpStream, server: u16, shared: &Shared) -> std::io::Result<()> {
    let server = &TcpStream::connect(("127.0.0.1", server))?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    // The place in its row of the request that awaits an answer; 0 for none.
    let place = AtomicU64::new(0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            copy(server, client, |len| {
                let traffic = &mut *shared.traffic.lock().unwrap();
                traffic.received += len;
                traffic.in_a_row = traffic.in_a_row.max(place.swap(0, SeqCst));
            })
        });
        copy(client, server, |len| {
            let mut traffic = shared.traffic.lock().unwrap();
            traffic.sent += len;
            if place.compare_exchange(0, traffic.in_a_row + 1, SeqCst, SeqCst).is_ok() {
                traffic.requests += 1;
                drop(traffic);
                std::thread::sleep(Duration::from_millis(shared.delay_ms.load(SeqCst)));
            }
        })
    })
}

fn copy(
    mut from: &TcpStream,
    mut to: &TcpStream,
    mut before: impl FnMut(u64),
) -> std::io::Result<()> {
    let mut buffer = vec![0; 256 << 10];
    while let Ok(len @ 1..) = from.read(&mut buffer) {
        before(len as u64);
        to.write_all(&buffer[..len])?;
    }
    to.shutdown(Shutdown::Write)
}
