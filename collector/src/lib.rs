//! roctape's trace format, and the rings and collector thread that write it.
//!
//! This crate is a part of the `roctape` command and library, not an interface of its own:
//! other programs read traces by `docs/format.md`.
#![doc(hidden)]

pub mod control;
pub mod counters;
pub mod demangle;
pub mod filters;
pub mod flight;
pub mod format;
pub mod functions;
pub mod hip_status;
pub mod live;
pub mod numbered;
pub mod options;
pub mod pc_sampling;
pub mod schedule;
pub mod surroundings;
pub mod units;
