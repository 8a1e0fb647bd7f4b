//! RCON's packets: a length, an id, a kind, text and two zeros. Numbers are little-endian.

pub const LOGIN: i32 = 3;
pub const COMMAND: i32 = 2;
/// The kind of the answer to a login.
pub const VERDICT: i32 = 2;
/// The id of the answer to a wrong password.
pub const REFUSED: i32 = -1;
/// The most that the game takes in a request.
pub const MAX_REQUEST_TEXT: usize = 1446;

/// What the length counts besides the text.
const FRAME: usize = 10;
/// The game cuts a reply after 4,096 characters, each of up to three bytes. Others send more.
const MAX_LEN: usize = 1 << 16;

#[derive(Debug, PartialEq)]
pub struct Packet {
    pub id: i32,
    pub kind: i32,
    pub text: String,
}

#[derive(Debug, PartialEq)]
pub struct Malformed;

impl Packet {
    pub fn encode(&self) -> Vec<u8> {
        let head = [(self.text.len() + FRAME) as i32, self.id, self.kind].map(i32::to_le_bytes);
        [head.as_flattened(), self.text.as_bytes(), &[0, 0]].concat()
    }

    /// Removes the first packet from `received`, once all of it is there.
    pub fn take(received: &mut Vec<u8>) -> Result<Option<Self>, Malformed> {
        let number = |at: usize| Some(i32::from_le_bytes(*received.get(at..)?.first_chunk()?));
        let Some(len) = number(0) else { return Ok(None) };
        let len = usize::try_from(len).ok().filter(|len| (FRAME..=MAX_LEN).contains(len));
        let end = 4 + len.ok_or(Malformed)?;
        let (Some(id), Some(kind), Some(rest)) = (number(4), number(8), received.get(12..end))
        else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(&rest[..rest.len() - 2]).into_owned();
        received.drain(..end);
        Ok(Some(Self { id, kind, text }))
    }
}
