//! A stack of items, in either game.

/// A stack of items in a container or an inventory.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Item {
    /// Such as `minecraft:diamond` or `default:mese`. Before Minecraft 1.8, a number.
    pub name: String,
    /// How many there are.
    pub count: u32,
    /// The list that it lies in, as the game calls it: `Items`, `main`, `fuel`.
    pub list: String,
    /// Its place in that list.
    pub slot: Option<i32>,
    /// The name that a player gave it, or a book's title.
    pub label: Option<String>,
    /// What is in it, if it is a shulker box or a bundle.
    pub contents: Vec<Item>,
    /// A hash of what else tells it from others of its name, such as enchantments, but not wear.
    #[serde(skip)]
    pub(crate) details: u64,
}
