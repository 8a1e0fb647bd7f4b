//! The names of Minecraft's players, whose files have only their UUIDs.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::Source;
use crate::interop::files::read_start;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::stored::MAX_READ_LEN;

/// The best comes first. Forge's maps UUIDs to names, and the others are lists of objects.
const FILES: [&str; 5] =
    ["usercache.json", "usernamecache.json", "ops.json", "whitelist.json", "banned-players.json"];
/// From a world up to its server's folder, and from a single player's up to the game's.
const ABOVE: [&str; 2] = ["..", "../.."];

/// By UUID. A file that cannot be read only costs its names.
#[derive(Default)]
pub(in crate::worlds::interop::mirror) struct Names(pub BTreeMap<String, String>);

impl Names {
    /// Adds those that lie in `world` or in a folder above it.
    pub fn add_around(&mut self, source: Source, world: &InnerPath) {
        for folder in world.ancestors().chain([InnerPath::default()]) {
            for file in FILES {
                source.read(&folder.join(file)).into_iter().flatten().for_each(|it| self.add(&it));
            }
        }
    }

    /// Adds those above the mirrored folder, which has none itself if it is a world alone.
    pub fn add_above(&mut self, root: &Path) {
        for path in ABOVE.iter().flat_map(|up| FILES.map(|file| root.join(up).join(file))) {
            read_start(&path, MAX_READ_LEN).into_iter().for_each(|bytes| self.add(&bytes));
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        let json = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).unwrap_or(Value::Null);
        let listed = json.as_array().into_iter().flatten();
        let listed = listed.filter_map(|it| Some((it["uuid"].as_str()?, it["name"].as_str()?)));
        let mapped = json.as_object().into_iter().flatten();
        let mapped = mapped.filter_map(|(id, name)| Some((id.as_str(), name.as_str()?)));
        for (id, name) in listed.chain(mapped) {
            self.0.entry(id.to_ascii_lowercase()).or_insert_with(|| name.into());
        }
    }
}
