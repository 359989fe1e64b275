//! Recording, end to end: the real command and library, on programs whose right trace is known.
//!
//! A test is a function of a [`rig::Rig`], listed in one of the macros of [`rig`]. Those that need
//! real ROCm run with `cargo test --test recording -- --ignored rocm`.

#[macro_use]
mod rig;

mod annotate;
mod calls;
mod control;
mod counters;
mod deaths;
mod demo;
mod discovery;
mod doctor;
mod dropin;
mod filters;
mod findings;
mod flight;
mod flight_snapshots;
mod host;
mod hostile;
mod intercept;
mod jobs;
mod kernels;
mod launcher;
mod libraries;
mod live;
mod loading;
mod mcp;
mod memory;
mod options;
mod pc_sampling;
mod peer;
mod peer_json;
mod post_mortem;
mod processes;
mod ranges;
mod rocpd;
#[path = "../export/rocpd_views.rs"]
mod rocpd_views;
mod signatures;
mod streams;
mod unified_memory;
mod verdict;
mod whatif;
mod windows;
