//! The reports. Each reads a [`Trace`] in a [`Window`] and gives a [`Report`] for any format.
//!
//! A kernel, copy or call counts whole in the window in which it starts, so that adjacent windows
//! add up. Ranges and busy time are cut at the window's edges.

mod api;
mod busy;
mod calls;
mod catalog;
mod clocks;
mod communication;
mod compile;
mod copies;
mod counters;
pub mod findings;
mod gpu;
mod idle;
mod info;
mod kernels;
mod last;
mod launches;
mod load;
pub mod memory;
pub mod occupancy;
mod overview;
mod pc;
pub(crate) mod quantiles;
mod ranges;
pub mod ranks;
pub(crate) mod stacks;
pub(crate) mod stats;
pub mod steps;
mod summary;
pub(crate) mod tally;
mod telemetry;
mod unified_memory;
pub mod whatif;
mod windows;

use roctape_collector::format::tables::Domain;

pub use api::api;
pub use busy::busy;
pub use calls::calls;
pub use catalog::{KINDS, Kind, Request};
pub use clocks::clocks;
pub use compile::compile;
pub use copies::{copies, copies_by_size};
pub use counters::Peaks;
pub use gpu::{GpuTime, gpu};
pub use idle::{Cause, Charge, Idle, IdleGap, Stretch, Stretches, idle};
pub use info::info;
pub(crate) use kernels::kernel_distributions;
pub use kernels::{KernelsBy, Shape, kernels, kernels_by};
pub use last::PostMortem;
pub use launches::{GraphReplays, KernelLaunches, launches};
pub use load::{Load, load};
pub use overview::Overview;
pub use pc::pc;
pub(crate) use ranges::{Launcher, Leaves, range_durations};
pub use ranges::{range_tree, ranges};
pub use summary::summary;

use crate::model::{Trace, Window};
use crate::table::Report;

/// What a report is about.
#[derive(Clone, Copy)]
struct Topic {
    domain: Domain,
    /// Its events, in the plural.
    what: &'static str,
}

const KERNELS: Topic = Topic { domain: Domain::Kernels, what: "kernels" };
const CALLS: Topic = Topic { domain: Domain::Hip, what: "HIP calls" };
const COPIES: Topic = Topic { domain: Domain::Copies, what: "copies" };
const RANGES: Topic = Topic { domain: Domain::Markers, what: "ranges" };
const SAMPLES: Topic = Topic { domain: Domain::CpuSamples, what: "CPU samples" };
const LAUNCH_STACKS: Topic = Topic { domain: Domain::LaunchStacks, what: "launch stacks" };

/// As [`Topic::explain`], for a report that any of several sources can fill. `how` says how to get one.
fn explain_any<'t>(
    report: Report<'t>,
    trace: &Trace,
    window: Window,
    topics: &[Topic],
    how: &str,
) -> Report<'t> {
    let is_asked =
        |topic: &&Topic| trace.processes().iter().any(|process| process.sources.contains_key(&topic.domain));
    let traced = topics.iter().find(|topic| topic.is_traced(trace));
    let mut report =
        traced.or(topics.iter().find(is_asked)).unwrap_or(&topics[0]).explain(report, trace, window);
    match traced {
        // A job's launcher and helpers use none of them.
        Some(_) => report.own_warnings.retain(|warning| !warning.contains(" were not recorded: ")),
        None if topics.iter().any(|topic| is_asked(&topic)) => {}
        None => {
            report.own_warnings.clear();
            report.if_empty += &format!(" Record with {how}.");
        }
    }
    report
}

impl Topic {
    /// Whether any process can tell that there were none, when it has none.
    fn is_traced(self, trace: &Trace) -> bool {
        trace.processes().iter().any(|process| process.why_untraced(self.domain).is_none())
    }

    /// Makes a report tell "none happened" from "none were recorded", and has the verdict cover its window.
    fn explain<'t>(self, mut report: Report<'t>, trace: &Trace, window: Window) -> Report<'t> {
        trace.judge(window);
        report.if_empty = match self.is_traced(trace) {
            false if trace.is_host_only() && !self.domain.is_of_host() && self.domain != RANGES.domain => {
                format!("No {}: the program did not use ROCm.", self.what)
            }
            false => format!("No {} were recorded.", self.what),
            true if trace.filter().skips_rows() => format!("No {} match the filters.", self.what),
            true if window == Window::ALL => format!("No {} in this trace.", self.what),
            true => format!("No {} in this window.", self.what),
        };
        report.own_warnings.extend(trace.untraced_warnings(self.domain, self.what));
        report.own_warnings.extend(trace.window_warning(window));
        report
    }
}
