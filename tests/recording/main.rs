//! Recording, end to end: the real command and library, on programs whose right trace is known.
//!
//! A test is a function of a [`rig::Rig`], listed in one of the macros of [`rig`]. Those that need
//! real ROCm run with `cargo test --test recording -- --ignored rocm`.

#[macro_use]
mod rig;

mod calls;
mod control;
mod demo;
mod discovery;
mod intercept;
mod kernels;
mod loading;
mod memory;
mod options;
mod peer;
mod processes;
mod ranges;
mod signatures;
mod streams;
