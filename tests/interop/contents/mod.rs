//! What chunks hold: listing what has changed, and putting back exactly that.

mod broken;
mod corpus;
mod deeds;
mod exact;
mod listing;
mod scene;
