//! Baked pathfinding steps.
