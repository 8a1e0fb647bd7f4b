//! Any bytes as what a client sends before and after its login, and as `world.mt`.
#![no_main]
#![allow(dead_code)]

#[path = "../../src/bin/regionstore/serve/login.rs"]
mod login;
#[path = "../../src/bin/regionstore/serve/session.rs"]
mod session;
#[path = "../../src/bin/regionstore/serve/statement.rs"]
mod statement;
#[path = "../../src/bin/regionstore/serve/wire.rs"]
mod wire;

use std::io::{self, Read, Write};
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use pgwire::messages::response::TransactionStatus;
use statement::{Call, Refusal, Statement};
use wire::{Field, Stop, Wire};

/// Gives its bytes a few at a time.
struct Peer<'a>(&'a [u8]);

impl Read for Peer<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut room[..37])
    }
}

impl Write for Peer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Echo;

impl<'a> session::Answering<Peer<'a>> for Echo {
    fn expect(&mut self, _: Statement) {}

    fn answer(&mut self, call: Call, wire: &mut Wire<Peer<'a>>) -> Result<String, Stop> {
        let row = [Field::Integer(call.corners()[0][0]), Field::Bytes(&call.data)];
        Ok(wire.send_row(&row, call.is_binary).map(|()| "SELECT 1".into())?)
    }

    fn fail(&mut self, _: &Refusal) {}

    fn status(&self) -> TransactionStatus {
        TransactionStatus::Idle
    }
}

static VERIFIER: LazyLock<login::Verifier> =
    LazyLock::new(|| login::Verifier::new("secret", [1; 16]));

fuzz_target!(|bytes: &[u8]| {
    let mut wire = Wire::new(Peer(bytes));
    assert!(login::greet(&mut wire).and_then(|_| VERIFIER.log_in(&mut wire, 1)).is_err());

    let mut wire = Wire::new(Peer(bytes));
    (wire.context.awaiting_frontend_ssl, wire.context.awaiting_frontend_startup) = (false, false);
    let _ = session::Session::new(wire, Echo).run();

    regionstore::interop::mirror::served::fuzz_link(bytes);
});
