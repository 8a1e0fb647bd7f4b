//! The words of a sign or a name, without their colours.

use serde_json::Value as Json;

use crate::interop::nbt::Value;

const MAX_DEPTH: usize = 8;

/// A text component is JSON in a string from 1.8 to 1.21.4, and plain text or NBT otherwise.
pub(super) fn plain(component: Value) -> String {
    let mut text = String::new();
    let json = component.string().and_then(|it| serde_json::from_str::<Json>(&it).ok());
    match json.filter(|json| !json.is_number() && !json.is_boolean()) {
        Some(json) => add_json(&json, &mut text),
        None => add_nbt(component, 0, &mut text),
    }
    text
}

/// `serde_json` has bounded the nesting.
fn add_json(component: &Json, text: &mut String) {
    match component {
        Json::String(part) => *text += part,
        Json::Array(parts) => parts.iter().for_each(|part| add_json(part, text)),
        Json::Object(fields) => {
            let parts = ["text", "translate", "extra"].iter().filter_map(|it| fields.get(*it));
            parts.for_each(|part| add_json(part, text));
        }
        _ => {}
    }
}

fn add_nbt(component: Value, depth: usize, text: &mut String) {
    text.extend(component.string());
    if depth < MAX_DEPTH {
        let fields = component.compound().map(|it| it.pick(["", "text", "translate", "extra"]));
        let parts = fields.into_iter().flatten().flatten().chain(component.elements());
        parts.for_each(|part| add_nbt(part, depth + 1, text));
    }
}
