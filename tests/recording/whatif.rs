//! What-if estimates, against recording the program again with smaller grids.

use serde_json::Value;

use crate::rig::{Rig, Trace, number};

on_rocm!(the_estimate_is_within_a_tenth_of_a_rerun);

/// A busy machine can hold up either run, so a miss is tried again.
const ATTEMPTS: usize = 4;

fn steps_ns(trace: &Trace) -> f64 {
    number(&trace.report("ranges").named("steps").one(), "total_ns") as f64
}

/// The estimate's error and that of plain arithmetic, as shares of the rerun's time.
fn errors(rig: &Rig, recorded: &Trace, speedup: &str, smaller: &[&str]) -> [f64; 2] {
    let command = rig.roctape(&["report", "whatif", "--format=json", "--range=steps", "--speedup", speedup]);
    let report: Value = serde_json::from_str(&command.arg(&recorded.folder).succeeds().stdout).unwrap();
    // Only the steps are compared: the time that ROCm takes to start differs from run to run.
    let rerun_ns = steps_ns(&rig.record("two_streams", smaller).trace());
    ["gain_ns", "naive_gain_ns"].map(|gain| {
        let predicted_ns = steps_ns(recorded) - number(&report["rows"][0], gain) as f64;
        (predicted_ns - rerun_ns).abs() / rerun_ns
    })
}

fn the_estimate_is_within_a_tenth_of_a_rerun(rig: &Rig) {
    // Only there does a kernel's time follow its grid exactly.
    if !rig.is_emulated() {
        return;
    }
    // A step takes 600 + 80 ms. With reduce at 150 ms it takes 320 + 80, and with scale at 80 ms 600 + 20.
    let cases = [("reduce=4", ["150", "320", "2"]), ("scale=4", ["600", "80", "2"])];
    let passes = |_| {
        let recorded = rig.record("two_streams", &["600", "320", "2"]).trace();
        cases.iter().all(|(speedup, smaller)| {
            let [error, naive_error] = errors(rig, &recorded, speedup, smaller);
            println!("{speedup}: off by {:.2}%, and naively by {:.0}%", 100.0 * error, 100.0 * naive_error);
            error < 0.1 && naive_error > 0.25
        })
    };
    assert!((0..ATTEMPTS).any(passes));
}
