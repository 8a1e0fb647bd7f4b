//! A kind of block with its state, as a chunk stores it and as it is shown.

use std::borrow::Cow;
use std::fmt;

use crate::interop::nbt::Value;

/// One entry of a palette.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct StoredBlock<'a> {
    /// Before Minecraft 1.13, the block's number.
    pub name: Cow<'a, str>,
    pub(super) state: State<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State<'a> {
    None,
    Properties(Value<'a>),
    Numbered { id: u16, data: u8 },
    Param2(u8),
}

impl<'a> StoredBlock<'a> {
    pub(super) fn named(name: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), state: State::None }
    }

    pub(super) fn numbered(id: u16, data: u8) -> Self {
        Self { name: id.to_string().into(), state: State::Numbered { id, data } }
    }

    /// Its number and its four bits of data, before Minecraft 1.13.
    pub fn number(&self) -> Option<(u16, u8)> {
        let State::Numbered { id, data } = self.state else { return None };
        Some((id, data))
    }

    /// Also what Luanti has not generated yet.
    pub fn is_air(&self) -> bool {
        let name = self.name.strip_prefix("minecraft:").unwrap_or(&self.name);
        matches!(name, "air" | "cave_air" | "void_air" | "ignore" | "0")
    }

    pub fn to_block(&self) -> Block {
        let mut state: Vec<(String, String)> = match self.state {
            State::None | State::Numbered { data: 0, .. } | State::Param2(0) => Vec::new(),
            State::Numbered { data, .. } => vec![("data".into(), data.to_string())],
            State::Param2(param2) => vec![("param2".into(), param2.to_string())],
            State::Properties(properties) => {
                let owned = |(name, value): (&[u8], Value)| {
                    let text = value.string().map(Cow::into_owned);
                    let text = text.or_else(|| Some(value.integer()?.to_string()))?;
                    Some((String::from_utf8_lossy(name).into(), text))
                };
                properties.compound().into_iter().flatten().filter_map(owned).collect()
            }
        };
        state.sort_unstable();
        Block { name: self.name.to_string(), state }
    }
}

/// A kind of block in one state. It is shown as `minecraft:oak_log[axis=y]`, in Luanti as
/// `default:chest[param2=3]`, and before Minecraft 1.13 as `35[data=14]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Block {
    /// Before Minecraft 1.13, its number.
    pub name: String,
    /// Its properties and their values, sorted. A `param2` or `data` of 0 is left out.
    pub state: Vec<(String, String)>,
}

impl Block {
    /// The value of one of its properties.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.state.iter().find(|property| property.0 == name).map(|property| &*property.1)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        for (index, (name, value)) in self.state.iter().enumerate() {
            write!(f, "{}{name}={value}", if index == 0 { '[' } else { ',' })?;
        }
        if self.state.is_empty() { Ok(()) } else { f.write_str("]") }
    }
}

impl serde::Serialize for Block {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
