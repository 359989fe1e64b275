//! Each process's latest steps.

use roctape_analyzer::model::{RangeName, Result, Trace, Window};
use roctape_analyzer::reports::steps::{self, Pace, Series, Source, Step};
use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, Range};

use super::frame::SPARK_WIDTH;

/// Slow steps are looked for further back, until there are this many or one of the limits is met.
const ENOUGH_STEPS: usize = 8;
const MAX_REACH_NS: u64 = 600_000_000_000;
const MAX_ROWS: u64 = 500_000;

#[derive(Clone)]
pub struct StepRow {
    pub pid: Option<u64>,
    pub rank: Option<u64>,
    /// The range, or else the kernel that marks each repeat.
    pub name: String,
    pub count: u64,
    pub latest_ns: u64,
    pub median_ns: u64,
    pub max_ns: u64,
    /// The slowest of each run of steps, oldest first, so that no spike is averaged away.
    pub peaks_ns: Vec<u64>,
}

pub fn latest(trace: &Trace, mut window: Window, name: Option<&RangeName>) -> Result<Vec<StepRow>> {
    loop {
        let found = steps::find_any(trace, window, name)?;
        let reach_ns = (4 * (window.until_ns - window.since_ns)).min(MAX_REACH_NS);
        let wider = Window { since_ns: window.until_ns.saturating_sub(reach_ns), ..window };
        let rows =
            || [Kernel::TABLE, Range::TABLE].map(|table| trace.scan(table).starting_in(wider).max_rows());
        if found.iter().any(|series| series.steps.len() >= ENOUGH_STEPS)
            || wider.since_ns >= window.since_ns
            || rows().iter().sum::<u64>() > MAX_ROWS
        {
            return Ok(found.iter().filter_map(|series| row(trace, series)).collect());
        }
        window = wider;
    }
}

fn row(trace: &Trace, series: &Series) -> Option<StepRow> {
    let process = &trace.processes()[series.process];
    // A step whose kernels are in flight is longer than it looks. But one kernel may run for good.
    let is_done = |step: &Step| process.unsettled().is_none_or(|since| step.host_ns.end <= since.start);
    let steps = match series.steps.partition_point(is_done) {
        0 => &series.steps[..],
        done => &series.steps[..done],
    };
    let slowest = |steps: &[Step]| steps.iter().map(|step| step.duration_ns).max();
    Some(StepRow {
        pid: process.pid(),
        rank: process.rank(),
        name: match &series.source {
            Source::Range(name) | Source::Kernels { anchor: name, .. } => name.clone(),
        },
        count: steps.len() as u64,
        latest_ns: steps.last()?.duration_ns,
        median_ns: Pace::of(steps)?.median_ns(),
        max_ns: slowest(steps)?,
        peaks_ns: steps.rchunks(steps.len().div_ceil(SPARK_WIDTH)).rev().filter_map(slowest).collect(),
    })
}
