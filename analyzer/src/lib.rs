//! roctape's trace model, and what reads it: reports, the timeline and exports.
//!
//! This crate is a part of the `roctape` command, not an interface of its own.
#![doc(hidden)]

pub mod classify;
pub mod code;
pub mod diff;
pub mod export;
pub mod flat;
mod gauges;
mod grids;
mod import;
pub mod model;
pub mod names;
pub mod reports;
mod sdk_names;
pub mod sql;
pub mod table;
pub mod timeline;

pub use roctape_collector::units;
