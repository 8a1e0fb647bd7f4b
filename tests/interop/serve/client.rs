//! A PostgreSQL client that sends what Luanti does, written from the protocol's documentation.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Child;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use regionstore::Position;
use regionstore::interop::mirror::served;
use ring::{digest, hmac, pbkdf2};

use crate::fixtures::stored_block;
use crate::shell::Shell;

pub const READ: &str =
    "SELECT data FROM blocks WHERE posX = $1::int4 AND posY = $2::int4 AND posZ = $3::int4";
pub const WRITE: &str = "INSERT INTO blocks (posX, posY, posZ, data) VALUES ($1::int4, $2::int4, \
    $3::int4, $4::bytea) ON CONFLICT ON CONSTRAINT blocks_pkey DO UPDATE SET data = $4::bytea";
pub const DELETE: &str =
    "DELETE FROM blocks WHERE posX = $1::int4 AND posY = $2::int4 AND posZ = $3::int4";

/// Rows, or the error's message.
pub type Answer = Result<Vec<Vec<Vec<u8>>>, String>;

pub struct Served {
    process: Child,
    pub address: SocketAddr,
    pub password: String,
}

impl Served {
    pub fn start(shell: &Shell, options: &str) -> Self {
        let mut process =
            shell.command(&format!("serve world db --port 0{options}")).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let Ok(address) = line.trim().parse() else { panic!("{:?}", process.wait_with_output()) };
        let standing = served::standing(shell.path("world")).unwrap();
        assert_eq!(standing.link().unwrap().address, address);
        Self { process, address, password: standing.link().unwrap().password.clone() }
    }

    pub fn connect(&self) -> Client {
        Client::log_in(self.address, &self.password).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some_and(|status| status.success())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

pub struct Client(pub TcpStream);

impl Client {
    pub fn greet(address: SocketAddr) -> Self {
        let mut client = Self(TcpStream::connect(address).unwrap());
        client.0.set_nodelay(true).unwrap();
        client.send("", &[&80877103u32.to_be_bytes()]);
        assert_eq!(client.bytes(1), b"N");
        client.send("", &[&[0, 3, 0, 0], b"user\0luanti\0\0"]);
        assert_eq!(client.receive().1, b"\0\0\0\x0ASCRAM-SHA-256\0\0");
        client
    }

    pub fn log_in(address: SocketAddr, password: &str) -> Result<Self, String> {
        let mut client = Self::greet(address);
        client.send("p", &[b"SCRAM-SHA-256\0\0\0\0\x0Bn,,n=,r=abc"]);
        let challenge = String::from_utf8(client.receive().1[4..].into()).unwrap();
        let parts: Vec<_> = challenge.split(',').map(|part| &part[2..]).collect();
        let (mut salted, salt) = ([0; 32], BASE64.decode(parts[1]).unwrap());
        let rounds = parts[2].parse().unwrap();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, &salt, password.as_bytes(), &mut salted);
        let sign = |key: &[u8], text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec()
        };
        let (key, last) = (sign(&salted, "Client Key"), format!("c=biws,r={}", parts[0]));
        let stored = digest::digest(&digest::SHA256, &key);
        let signature = sign(stored.as_ref(), &format!("n=,r=abc,{challenge},{last}"));
        let proof: Vec<u8> = key.iter().zip(signature).map(|(a, b)| a ^ b).collect();
        client.send("p", &[format!("{last},p={}", BASE64.encode(proof)).as_bytes()]);
        client.answer().map(|_| client)
    }

    pub fn send(&mut self, kind: &str, parts: &[&[u8]]) {
        let (body, kind) = (parts.concat(), kind.as_bytes());
        self.0.write_all(&[kind, &(body.len() as u32 + 4).to_be_bytes(), &body].concat()).unwrap();
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    fn receive(&mut self) -> (u8, Vec<u8>) {
        let start = self.bytes(5);
        (start[0], self.bytes(u32::from_be_bytes(start[1..].try_into().unwrap()) as usize - 4))
    }

    pub fn answer(&mut self) -> Answer {
        let (mut rows, mut error) = (Vec::new(), None);
        loop {
            match self.receive() {
                (b'Z', _) => return error.map_or(Ok(rows), Err),
                (b'E', text) if text.starts_with(b"SFATAL") => {
                    return Err(String::from_utf8(text).unwrap());
                }
                (b'E', text) => error = String::from_utf8(text).ok(),
                (b'D', row) => {
                    let (mut fields, mut rest) = (Vec::new(), &row[2..]);
                    while let Some((len, after)) = rest.split_first_chunk() {
                        let field;
                        (field, rest) = after.split_at(u32::from_be_bytes(*len) as usize);
                        fields.push(field.to_vec());
                    }
                    rows.push(fields);
                }
                _ => {}
            }
        }
    }

    pub fn query(&mut self, text: &str) -> Answer {
        self.send("Q", &[text.as_bytes(), &[0]]);
        self.answer()
    }

    /// With binary parameters and results.
    pub fn call(&mut self, text: &str, numbers: &[i32], data: Option<&[u8]>) -> Answer {
        let numbers = numbers.iter().map(|number| number.to_be_bytes().to_vec());
        let values: Vec<_> = numbers.chain(data.map(Vec::from)).collect();
        let sized =
            values.iter().flat_map(|it| [&(it.len() as u32).to_be_bytes(), &it[..]].concat());
        self.send("P", &[b"s\0", text.as_bytes(), &[0; 3]]);
        let count = [0, values.len() as u8];
        self.send("B", &[b"\0s\0", &[0, 1, 0, 1], &count, &Vec::from_iter(sized), &[0, 1, 0, 1]]);
        self.send("D", &[b"P\0"]);
        self.send("E", &[&[0; 5]]);
        self.send("S", &[]);
        self.answer()
    }

    pub fn save(&mut self, position: Position, payload: &[u8]) {
        self.call(WRITE, &position, Some(&stored_block(payload))).unwrap();
    }

    pub fn load(&mut self, position: Position) -> Option<Vec<u8>> {
        let data = self.call(READ, &position, None).unwrap().pop()?.remove(0);
        Some([&data[..1], &zstd::decode_all(&data[1..]).unwrap()].concat())
    }
}
