//! Luanti's inventories, which are lines of text.

use super::cursor::Cursor;
use crate::engine::hash::xxh3_64;
use crate::worlds::contents::{Item, Result};

/// In an item's metadata: before each field's name, and between the name and the value.
const FIELD_START: [char; 2] = ['\u{1}', '\u{3}'];
const FIELD_VALUE: char = '\u{2}';

pub(super) fn skip_inventory(input: &mut Cursor) -> Result<()> {
    while input.line()? != b"EndInventory" {}
    Ok(())
}

impl Item {
    /// Reads lists of items up to the line `EndInventory`, and leaves what follows in `text`.
    pub(crate) fn from_inventory(text: &mut &[u8]) -> Result<Vec<Self>> {
        /// Each item has a copy of it.
        const MAX_LIST_NAME: usize = 100;
        let mut input = Cursor(text);
        let (mut items, mut list, mut slot) = (Vec::new(), String::new(), 0);
        loop {
            let line = String::from_utf8_lossy(input.line()?);
            match word(&line) {
                ("EndInventory", _) => break,
                ("List", rest) => {
                    (list, slot) = (word(rest).0.chars().take(MAX_LIST_NAME).collect(), 0);
                }
                ("Item", stack) => {
                    let placed = |item| Self { list: list.clone(), slot: Some(slot), ..item };
                    items.extend(Self::from_itemstring(stack).map(placed));
                    slot += 1;
                }
                ("Empty", _) => slot += 1,
                _ => {}
            }
        }
        *text = input.0;
        Ok(items)
    }

    /// A name, then perhaps a count, wear and metadata. `None` for an empty stack.
    pub(crate) fn from_itemstring(text: &str) -> Option<Self> {
        #[rustfmt::skip]
        const OLD_KINDS: [&str; 7] =
            ["node", "NodeItem", "MaterialItem3", "craft", "CraftItem", "tool", "ToolItem"];
        let (kind, rest) = word(text.trim());
        let (name, rest) = quoted_word(if OLD_KINDS.contains(&kind) { rest } else { text.trim() });
        let (count, rest) = word(rest);
        // An old tool has its wear there.
        let count =
            count.parse().ok().filter(|_| !matches!(kind, "tool" | "ToolItem")).unwrap_or(1);
        let metadata = quoted_word(word(rest).1).0;
        let mut fields: Vec<_> =
            metadata.split(FIELD_START).filter(|field| !field.is_empty()).collect();
        fields.sort_unstable();
        let label =
            fields.iter().find_map(|it| it.strip_prefix("description")?.strip_prefix(FIELD_VALUE));
        let details = if fields.is_empty() { 0 } else { xxh3_64(fields.concat().as_bytes()) };
        let item = Self { name, count, label: label.map(Into::into), details, ..Self::default() };
        (count > 0 && !item.name.is_empty()).then_some(item)
    }
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// Luanti quotes as JSON does, but escapes each byte of UTF-8 by itself.
fn quoted_word(text: &str) -> (String, &str) {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let Some(Ok(quoted)) = text.starts_with('"').then(|| strings.next()).flatten() else {
        return (word(text).0.into(), word(text).1);
    };
    let bytes: Option<Vec<u8>> = quoted.chars().map(|byte| byte.try_into().ok()).collect();
    let unquoted = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(quoted);
    (unquoted, text[strings.byte_offset()..].trim_start())
}
