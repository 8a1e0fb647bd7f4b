//! PostgreSQL's messages over a connection.

use std::io::{self, Read, Write};

use bytes::{BufMut, BytesMut};
use pgwire::messages::data::{DataRow, FieldDescription, NoData, RowDescription};
use pgwire::messages::response::{ErrorResponse, NoticeResponse};
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage};

use super::statement::{Refusal, Statement, Type};

/// Before the login, and after it.
pub const MAX_GREETING_LEN: usize = 10_000;
pub const MAX_MESSAGE_LEN: usize = 16 << 20;
const BUFFER_LEN: usize = 64 << 10;

/// Why a statement has no answer, or the connection is over.
#[derive(Debug)]
pub enum Stop {
    Refused(Refusal),
    Lost(io::Error),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Lost(error)
    }
}

pub enum Field<'a> {
    Integer(i32),
    Name(&'a str),
    Bytes(&'a [u8]),
}

pub struct Wire<S> {
    pub stream: S,
    pub context: DecodeContext,
    pub max_len: usize,
    received: BytesMut,
    unsent: BytesMut,
    room: Vec<u8>,
}

impl<S: Read + Write> Wire<S> {
    pub fn new(stream: S) -> Self {
        let (context, received, unsent) = Default::default();
        let (max_len, room) = (MAX_GREETING_LEN, vec![0; BUFFER_LEN]);
        Self { stream, context, max_len, received, unsent, room }
    }

    /// After a refusal nothing more can be read.
    pub fn receive(&mut self) -> Result<PgWireFrontendMessage, Stop> {
        loop {
            // The first messages have no byte for their type.
            let start = usize::from(!self.context.awaiting_frontend_startup);
            let stated = self.received.get(start..).and_then(<[u8]>::first_chunk);
            if stated.is_some_and(|&len| u32::from_be_bytes(len) as usize > self.max_len) {
                let message = format!("a message is over the limit of {} bytes", self.max_len);
                return Err(Refusal::new(Refusal::LIMIT, message).into());
            }
            let decoded = PgWireFrontendMessage::decode(&mut self.received, &self.context);
            if let Some(message) = decoded.map_err(|it| Refusal::new(Refusal::PROTOCOL, it))? {
                return Ok(message);
            }
            match self.stream.read(&mut self.room) {
                Ok(0) => return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
                Ok(len) => self.received.extend_from_slice(&self.room[..len]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// It may wait for a [`flush`](Self::flush).
    pub fn send(&mut self, message: impl Message) -> io::Result<()> {
        message.encode(&mut self.unsent).map_err(io::Error::other)?;
        if self.unsent.len() >= BUFFER_LEN { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.stream.write_all(&self.unsent);
        self.unsent.clear();
        written
    }

    /// `severity` is `ERROR`, or `FATAL` if the connection ends with it.
    pub fn refuse(&mut self, severity: &str, refusal: &Refusal) -> io::Result<()> {
        self.send(ErrorResponse::new(fields(severity, refusal)))?;
        self.flush()
    }

    pub fn warn(&mut self, warning: &Refusal) -> io::Result<()> {
        self.send(NoticeResponse::new(fields("WARNING", warning)))?;
        self.flush()
    }

    pub fn describe_rows(&mut self, statement: Statement, is_binary: [bool; 3]) -> io::Result<()> {
        let field = |(&(name, kind), is_binary): (&(&str, Type), bool)| {
            let len = if kind == Type::Integer { 4 } else { -1 };
            FieldDescription::new(name.into(), 0, 0, kind as u32, len, -1, is_binary.into())
        };
        match statement.columns() {
            [] => self.send(NoData::new()),
            columns => {
                self.send(RowDescription::new(columns.iter().zip(is_binary).map(field).collect()))
            }
        }
    }

    pub fn send_row(&mut self, fields: &[Field<'_>], is_binary: [bool; 3]) -> io::Result<()> {
        let mut row = BytesMut::new();
        let mut put = |bytes: &[u8]| {
            row.put_u32(bytes.len() as u32);
            row.put_slice(bytes);
        };
        for (field, is_binary) in fields.iter().zip(is_binary) {
            match (field, is_binary) {
                (Field::Integer(number), true) => put(&number.to_be_bytes()),
                (Field::Integer(number), false) => put(number.to_string().as_bytes()),
                (Field::Name(name), _) => put(name.as_bytes()),
                (Field::Bytes(bytes), true) => put(bytes),
                (Field::Bytes(bytes), false) => {
                    put(format!("\\x{}", hex::encode(bytes)).as_bytes())
                }
            }
        }
        self.send(DataRow::new(row, fields.len() as i16))
    }
}

fn fields(severity: &str, Refusal { code, message }: &Refusal) -> Vec<(u8, String)> {
    let fields = [(b'S', severity), (b'V', severity), (b'C', code), (b'M', message)];
    fields.map(|(kind, text)| (kind, text.replace('\0', " "))).into()
}
