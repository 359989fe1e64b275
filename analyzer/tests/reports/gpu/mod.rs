//! `report gpu`, `idle` and `launches`.

mod naive;
mod properties;
mod worked;
mod world;
