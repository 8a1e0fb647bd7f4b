//! Layers and values of your own types.
