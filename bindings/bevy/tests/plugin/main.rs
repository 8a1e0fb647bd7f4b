//! The plugin as a game uses it.

mod chunks;
mod example;
mod kit;
mod values;
mod worlds;
