//! The parsers under RCON, which the command has to itself.

#[path = "../../../src/bin/regionstore/pause/packet.rs"]
#[allow(dead_code)]
mod packet;
#[path = "../../../src/bin/regionstore/pause/properties.rs"]
mod properties;

use packet::Packet;
use properties::Properties;

const TYPED: &str = "! old\r\n  enable-rcon = TRUE \r\nrcon.port:1\n#rcon.port=2\\\nrcon.port 7\r\
                     rcon\\.password=a\\:\\\\b\\\n   \\uD83D\\uDE00 \nserver-ip=\\:\\:1";

#[test]
fn properties_are_read_as_java_reads_them() {
    let read = Properties::parse(TYPED);
    assert!(read.enables_rcon());
    assert_eq!((read.password(), read.port(), read.host()), ("a:\\b😀 ", Some(7), "::1"));
    assert!(!Properties::parse("enable-rcon=true\nrcon.password=").enables_rcon());
    assert_eq!(Properties::parse("").port(), Some(25575));
    assert_eq!(Properties::parse("rcon.port=70000").port(), None);
}

#[test]
fn a_packet_is_taken_only_once_it_is_whole() {
    let bytes = super::server::packet(7, 0, "Saved ä".as_bytes());
    for len in 0..bytes.len() {
        assert_eq!(Packet::take(&mut bytes[..len].to_vec()), Ok(None));
    }
    let mut two = bytes.repeat(2);
    let taken = Packet::take(&mut two).unwrap().unwrap();
    assert_eq!(taken, Packet { id: 7, kind: 0, text: "Saved ä".into() });
    assert_eq!((taken.encode(), two), (bytes.clone(), bytes));
    assert!(Packet::take(&mut b"HTTP/1.1 400".to_vec()).is_err());
}

#[test]
fn mutated_input_ends_in_a_value_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(27);
    let mut mutated = |bytes: &[u8]| {
        let mut bytes = bytes[..rng.usize(1..=bytes.len())].to_vec();
        for _ in 0..rng.usize(..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = if rng.bool() { rng.u8(..) } else { b"\\u\n=\0"[rng.usize(..5)] };
        }
        bytes
    };
    for _ in 0..5000 {
        let text = String::from_utf8_lossy(&mutated(TYPED.as_bytes())).into_owned();
        assert!(Properties::parse(&text).password().chars().count() <= text.len());
        let mut bytes = mutated(&super::server::packet(1, 0, b"Saved").repeat(2));
        let mut before = bytes.len();
        while let Ok(Some(_)) = Packet::take(&mut bytes) {
            assert!(bytes.len() + 14 <= std::mem::replace(&mut before, bytes.len()));
        }
    }
}
