//! The sources that need no ROCm.

mod functions;
mod harmless;
mod mpi;
mod openmp;
mod python;
mod sensors;
mod stacks;
mod telemetry;
mod wheel;

use std::ffi::OsStr;

use crate::rig::{Loading, Rig, Run};

/// Its programs are not linked with the stand-in.
fn machine() -> Rig {
    Rig::standin("1.0.0")
}

/// Spaces separate the options.
fn record<'a>(rig: &'a Rig, options: &str, program: impl AsRef<OsStr>) -> Run<'a> {
    options.split(' ').fold(rig.command(program).loading(Loading::Record), Run::option)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}
