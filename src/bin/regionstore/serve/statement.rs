//! The statements that Luanti and its mapper send, known by their text.

use regionstore::Position;

/// What a client is told in place of an answer.
#[derive(Debug)]
pub struct Refusal {
    /// PostgreSQL's code for it.
    pub code: &'static str,
    pub message: String,
}

impl Refusal {
    pub const PROTOCOL: &str = "08P01";
    pub const UNSUPPORTED: &str = "0A000";
    pub const BAD_VALUE: &str = "22023";
    pub const FAILED_TRANSACTION: &str = "25P02";
    pub const LOGIN: &str = "28P01";
    pub const LIMIT: &str = "54000";
    pub const IN_USE: &str = "55006";
    pub const IO: &str = "58030";
    pub const DAMAGE: &str = "XX001";

    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    Empty,
    Begin,
    /// Begins a transaction if there is none, and has its reads see one moment.
    HoldMoment(&'static str),
    Commit,
    Rollback,
    FindTable,
    Read,
    Write,
    Delete,
    List,
    /// Between two x, two y and two z.
    ListBox,
    /// The same at every height.
    ListFlatBox,
    /// The x and z in a box, each pair once.
    ListColumns,
    /// At an x and a z, between two y.
    ReadColumn,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Bytes = 17,
    Name = 19,
    Integer = 23,
}

/// What is quoted of a statement that is not known.
const QUOTED_CHARS: usize = 120;

impl Statement {
    pub fn of(text: &str) -> Result<Self, Refusal> {
        let is_noise = |c: char| c.is_whitespace() || matches!(c, '(' | ')');
        let plain = text.to_ascii_lowercase().replace(is_noise, "");
        let plain = plain.replace("::int4", "").replace("::bytea", "");
        const AT: &str = "fromblockswhereposx=$1andposy=$2andposz=$3";
        const IN_BOX: &str =
            "fromblockswhereposxbetween$1and$2andposybetween$3and$4andposzbetween$5and$6";
        const REPEATABLE: &str = "isolationlevelrepeatableread";
        let forms: &[(&[&str], Self)] = &[
            (&[], Self::Empty),
            (&["begin"], Self::Begin),
            (&["starttransaction"], Self::Begin),
            (&["begin", REPEATABLE], Self::HoldMoment("BEGIN")),
            (&["starttransaction", REPEATABLE], Self::HoldMoment("START TRANSACTION")),
            (&["settransaction", REPEATABLE], Self::HoldMoment("SET")),
            (&["commit"], Self::Commit),
            (&["rollback"], Self::Rollback),
            (&["selectrelnamefrompg_classwhererelname='blocks'"], Self::FindTable),
            (&["selectdata", AT], Self::Read),
            (
                &[
                    "insertintoblocksposx,posy,posz,datavalues$1,$2,$3,$4",
                    "onconflictonconstraintblocks_pkeydoupdatesetdata=$4",
                ],
                Self::Write,
            ),
            (&["delete", AT], Self::Delete),
            (&["selectposx,posy,poszfromblocks"], Self::List),
            (&["selectposx,posy,posz", IN_BOX], Self::ListBox),
            (
                &["selectposx,posy,poszfromblockswhereposxbetween$1and$2andposzbetween$3and$4"],
                Self::ListFlatBox,
            ),
            (&["selectposx,posz", IN_BOX, "groupbyposx,posz"], Self::ListColumns),
            (
                &["selectposy,datafromblockswhereposx=$1andposz=$2andposybetween$3and$4"],
                Self::ReadColumn,
            ),
        ];
        let found = forms.iter().find(|form| form.0.concat() == plain.trim_end_matches(';'));
        found.map(|form| form.1).ok_or_else(|| {
            let start: String = text.chars().take(QUOTED_CHARS).collect();
            let message = format!(
                "regionstore keeps Luanti's map alone, and does not know the statement {start:?}; \
                 leave players, logins and mod storage on SQLite"
            );
            Refusal::new(Refusal::UNSUPPORTED, message)
        })
    }

    pub fn parameters(self) -> &'static [Type] {
        use Type::{Bytes, Integer};
        match self {
            Self::Read | Self::Delete => &[Integer; 3],
            Self::Write => &[Integer, Integer, Integer, Bytes],
            Self::ListBox | Self::ListColumns => &[Integer; 6],
            Self::ListFlatBox | Self::ReadColumn => &[Integer; 4],
            _ => &[],
        }
    }

    pub fn columns(self) -> &'static [(&'static str, Type)] {
        const X: (&str, Type) = ("posx", Type::Integer);
        const Y: (&str, Type) = ("posy", Type::Integer);
        const Z: (&str, Type) = ("posz", Type::Integer);
        const DATA: (&str, Type) = ("data", Type::Bytes);
        match self {
            Self::FindTable => &[("relname", Type::Name)],
            Self::Read => &[DATA],
            Self::List | Self::ListBox | Self::ListFlatBox => &[X, Y, Z],
            Self::ListColumns => &[X, Z],
            Self::ReadColumn => &[Y, DATA],
            _ => &[],
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Delete)
    }
}

/// A statement with its parameters.
pub struct Call {
    pub statement: Statement,
    pub numbers: [i32; 6],
    pub data: Vec<u8>,
    /// For each column, whether it is wanted in binary.
    pub is_binary: [bool; 3],
}

impl Call {
    /// Formats are as in `Bind`: none for text, one for all, or one for each.
    pub fn new(
        statement: Statement,
        values: &[Option<impl AsRef<[u8]>>],
        [value_formats, column_formats]: [&[i16]; 2],
    ) -> Result<Self, Refusal> {
        let is_binary = |formats: &[i16], index: usize| {
            formats.get(if formats.len() == 1 { 0 } else { index }) == Some(&1)
        };
        let types = statement.parameters();
        if values.len() != types.len() {
            let message = format!("it takes {} parameters, not {}", types.len(), values.len());
            return Err(Refusal::new(Refusal::PROTOCOL, message));
        }
        let columns = [0, 1, 2].map(|index| is_binary(column_formats, index));
        let mut call = Self { statement, numbers: [0; 6], data: Vec::new(), is_binary: columns };
        for (index, (value, kind)) in values.iter().zip(types).enumerate() {
            let (value, is_binary) = (value.as_ref(), is_binary(value_formats, index));
            let read = value.and_then(|value| match kind {
                Type::Integer => {
                    integer(value.as_ref(), is_binary).map(|it| call.numbers[index] = it)
                }
                _ => bytes(value.as_ref(), is_binary).map(|it| call.data = it),
            });
            let message = || format!("parameter ${} is null or malformed", index + 1);
            read.ok_or_else(|| Refusal::new(Refusal::BAD_VALUE, message()))?;
        }
        Ok(call)
    }

    pub fn position(&self) -> Position {
        [self.numbers[0], self.numbers[1], self.numbers[2]]
    }

    /// The lowest and the highest corner of what it lists.
    pub fn corners(&self) -> [Position; 2] {
        let ([a, b, c, d, e, f], low, high) = (self.numbers, i32::MIN, i32::MAX);
        match self.statement {
            Statement::ListBox | Statement::ListColumns => [[a, c, e], [b, d, f]],
            Statement::ListFlatBox => [[a, low, c], [b, high, d]],
            Statement::ReadColumn => [[a, c, b], [a, d, b]],
            _ => [[low; 3], [high; 3]],
        }
    }
}

fn integer(value: &[u8], is_binary: bool) -> Option<i32> {
    match (is_binary, value) {
        (true, &[high, low]) => Some(i16::from_be_bytes([high, low]).into()),
        (true, _) => value.try_into().ok().map(i32::from_be_bytes),
        (false, _) => str::from_utf8(value).ok()?.trim().parse().ok(),
    }
}

fn bytes(value: &[u8], is_binary: bool) -> Option<Vec<u8>> {
    if is_binary { Some(value.into()) } else { hex::decode(value.strip_prefix(b"\\x")?).ok() }
}
