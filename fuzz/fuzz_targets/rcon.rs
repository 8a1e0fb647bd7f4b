//! Any bytes as `server.properties`, and as what comes back from RCON.
#![no_main]
#![allow(dead_code)]

#[path = "../../src/bin/regionstore/pause/packet.rs"]
mod packet;
#[path = "../../src/bin/regionstore/pause/properties.rs"]
mod properties;

use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    let read = properties::Properties::parse(&String::from_utf8_lossy(bytes));
    assert!(read.port() != Some(0) && !(read.enables_rcon() && read.password().is_empty()));

    let (mut received, mut left) = (bytes.to_vec(), bytes.len());
    while let Ok(Some(_)) = packet::Packet::take(&mut received) {
        assert!(received.len() < std::mem::replace(&mut left, received.len()));
    }
});
