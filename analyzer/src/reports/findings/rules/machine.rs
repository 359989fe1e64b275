//! Problems of the machine, which only telemetry shows.

use roctape_collector::format::tables::Unit;

use super::{Case, Finding, Wording};
use crate::model::Result;
use crate::reports::telemetry::throttling::Throttling;
use crate::units::{percent, reading};

pub(super) fn throttling(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "throttling",
        title: "The GPU is throttled",
        advice: "Check its power cap and its cooling (amd-smi metric). `roctape report telemetry` has its readings.",
    };
    let Some(window) = case.window() else { return Ok(Vec::new()) };
    let window_ns = (window.until_ns - window.since_ns).max(1) as f64;
    // Some of the window, such as a slow step, is not examined.
    let examined = case.sweep.examined_ns as f64 / window_ns;
    let finding = |worst: Throttling| {
        let (cause, held_ns) = worst.main_cause();
        let evidence = format!(
            "{} was throttled{cause} for {} of the time, and then ran at {} of its {}.",
            worst.gpu,
            percent(100.0 * held_ns / window_ns),
            reading(worst.clock_hz(), Unit::Hertz),
            reading(worst.peak_hz, Unit::Hertz),
        );
        Finding {
            stake_ns: Some(((worst.lost_ns() as f64).min(window_ns) * examined).round() as u64),
            count: worst.readings,
            example_ns: worst.first_ns.map(|first_ns| first_ns.max(window.since_ns)),
            subject: Some(worst.gpu),
            ..wording.finding(evidence)
        }
    };
    Ok(Vec::from_iter(Throttling::worst(case.trace, window)?.map(finding)))
}
