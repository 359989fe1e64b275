//! The steps of a program's main loop: from a range that marks them, or from the kernels that repeat.

mod backlog;
mod busy;
mod cause;
mod choose;
mod cut;
mod launches;
mod marked;
mod measure;
mod pace;
mod period;
mod phase;
mod prose;
mod tables;

use std::ops::Range;

pub(crate) use backlog::Backlog;
pub use cause::{Cause, Causes, Contrast, Part, causes};
pub use pace::Pace;
use std::sync::Arc;

pub use tables::report;

use super::KERNELS;
use super::ranges::functions::FunctionPaths;
use crate::model::{Error, Process, RangeName, Result, Trace, Window};
use crate::names::printable;
use marked::Marker;
use measure::Clock;

/// The most steps that are kept, shared among the processes.
pub const MAX_STEPS: usize = 1_000_000;

/// One iteration. Times are trace time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// When the host was in it. What the process launched meanwhile is the step's work.
    pub host_ns: Range<u64>,
    /// When the host began it or, if that is later, when the step before it was done.
    pub start_ns: u64,
    /// Until the host has left it and its last kernel has ended.
    pub duration_ns: u64,
    /// Both are 0 unless [`Series::has_kernels`].
    pub kernels: u64,
    pub kernel_ns: u64,
    pub is_warm_up: bool,
    /// Steady, and well above the median of the steady steps.
    pub is_slow: bool,
    /// Whose push/pop range it is.
    thread: Option<u64>,
}

/// How a process's steps were told apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// By ranges of this name, which has `N` for numbers that differ.
    Range(String),
    /// By a sequence that repeats.
    Kernels {
        /// A kernel that marks each repeat.
        anchor: String,
        /// The kernels of a typical repeat, without the runtime's own.
        length: usize,
        /// Nothing but the sequence parts the repeats, so they could be the layers of a single step.
        may_be_layers: bool,
    },
}

/// The steps of one process.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its position in [`Trace::processes`].
    pub process: usize,
    pub source: Source,
    /// In order, warm-up first. At least the last is steady.
    pub steps: Vec<Step>,
    /// Whether kernels were traced.
    pub has_kernels: bool,
    /// Steps left out since a pause or an end of recording cut them.
    pub cut: u64,
    /// Whether more steps followed than are kept.
    pub is_truncated: bool,
    clock: Clock,
    backlog: Backlog,
}

impl Series {
    pub fn warm_up(&self) -> &[Step] {
        &self.steps[..self.steps.partition_point(|step| step.is_warm_up)]
    }

    pub fn steady(&self) -> &[Step] {
        &self.steps[self.warm_up().len()..]
    }

    /// From when the host began the first steady step until the last was done.
    pub fn steady_window(&self) -> Window {
        let since_ns = self.steady().first().map_or(0, |step| step.host_ns.start);
        Window { since_ns, until_ns: self.steady().iter().map(Step::end_ns).max().unwrap_or(since_ns) }
    }
}

impl Step {
    pub fn end_ns(&self) -> u64 {
        self.start_ns + self.duration_ns
    }
}

/// The steps that begin in the window, for each process that has any. A `name` that no range has is an error.
pub fn find(trace: &Trace, window: Window, name: Option<&RangeName>) -> Result<Vec<Series>> {
    let all = find_any(trace, window, name)?;
    if let Some(name) = name.filter(|_| all.is_empty())
        && !Marker::Asked(name.clone()).is_in(trace, &FunctionPaths::default())?
    {
        let name = printable(name.as_str());
        return Err(Error::Unmet(format!("no range is named `{name}`: `roctape report ranges` lists them")));
    }
    Ok(all)
}

/// As [`find`], without searching the whole trace for a `name` that the window lacks.
pub fn find_any(trace: &Trace, window: Window, name: Option<&RangeName>) -> Result<Vec<Series>> {
    let mut left_out = Arc::new(FunctionPaths::of(trace)?);
    let marker = match name {
        Some(name) => Some(Marker::Asked(name.clone())),
        None => choose::step_range(trace, window, &left_out)?.map(Marker::Pattern),
    };
    // A function is a step only by name, and only if none of the program's ranges has that name.
    if let Some(asked @ Marker::Asked(_)) = marker.as_ref().filter(|_| !left_out.is_empty())
        && !asked.is_in(trace, &left_out)?
    {
        left_out = Arc::default();
    }
    let max_steps = (MAX_STEPS / trace.processes().len().max(1)).max(1);
    let mut all = Vec::new();
    for process in trace.processes() {
        let mut series = match &marker {
            Some(marker) => marked::steps(trace, process, window, marker, &left_out, max_steps)?,
            None => None,
        };
        if series.is_none() && name.is_none() {
            series = cut::steps(trace, process, window, max_steps)?;
        }
        all.extend(series);
    }
    measure::add_kernels(trace, &mut all)?;
    all.iter_mut().for_each(pace::judge);
    Ok(all)
}

impl Series {
    /// `None` without steps. They have only their host times yet.
    fn new(
        process: &Process,
        source: Source,
        mut steps: Vec<Step>,
        cut: u64,
        max_steps: usize,
    ) -> Option<Self> {
        let is_truncated = steps.len() > max_steps;
        steps.truncate(max_steps);
        let has_kernels = process.why_untraced(KERNELS.domain).is_none();
        (!steps.is_empty()).then_some(Self {
            process: process.index,
            source,
            steps,
            has_kernels,
            cut,
            is_truncated,
            clock: Clock::Launch,
            backlog: Backlog::default(),
        })
    }
}
