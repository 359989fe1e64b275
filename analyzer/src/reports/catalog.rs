//! Every report that is one table of a trace, for the command line to offer.

use super::kernels::{KernelsBy, kernels_by};
use super::{api, calls, copies, counters, pc, ranges};
use crate::model::{RangeName, Result, Trace, Window};
use crate::table::Report;

/// What a user asks of a report, beyond the trace's filter.
#[derive(Clone, Debug)]
pub struct Request {
    pub window: Window,
    /// One of [`Kind::by`]; empty if there are none.
    pub by: &'static str,
    /// The range that is one step. Without it, steps are found.
    pub step: Option<RangeName>,
    /// Each a `REGEX=FACTOR`.
    pub speedups: Vec<String>,
    pub peaks: counters::Peaks,
}

impl Request {
    pub const fn new(window: Window) -> Self {
        Self { window, by: "", step: None, speedups: Vec::new(), peaks: counters::Peaks::NONE }
    }
}

pub struct Kind {
    pub name: &'static str,
    pub about: &'static str,
    /// What a row can stand for. The first is the default.
    pub by: &'static [&'static str],
    pub takes_step: bool,
    pub takes_speedups: bool,
    pub make: for<'t> fn(&'t Trace, &Request) -> Result<Report<'t>>,
}

impl Kind {
    const fn new(
        name: &'static str,
        about: &'static str,
        make: for<'t> fn(&'t Trace, &Request) -> Result<Report<'t>>,
    ) -> Self {
        Self { name, about, by: &[], takes_step: false, takes_speedups: false, make }
    }
}

pub const KINDS: &[Kind] = &[
    Kind {
        by: KernelsBy::WORDS,
        ..Kind::new("kernels", "GPU time by kernel", |trace, asked| {
            kernels_by(trace, asked.window, KernelsBy::named(asked.by))
        })
    },
    Kind::new("occupancy", "Theoretical occupancy by kernel and launch shape", |trace, asked| {
        super::occupancy::report(trace, asked.window)
    }),
    Kind::new("gpu", "Each GPU's time: compute, communication, copies and idle", |trace, asked| {
        super::gpu(trace, asked.window)
    }),
    Kind {
        by: &["cause", "range", "gap", "function"],
        ..Kind::new("idle", "What the host was doing while the GPU was idle", |trace, asked| {
            super::idle(trace, asked.window, asked.by)
        })
    },
    Kind {
        by: &["kernel", "stretch", "graph"],
        ..Kind::new("launches", "Call, queue and run time; launch-bound stretches; graphs", |trace, asked| {
            super::launches(trace, asked.window, asked.by)
        })
    },
    Kind::new("api", "Host time by function of HIP, HSA, MPI or a library", |trace, asked| {
        api(trace, asked.window)
    }),
    Kind {
        by: &["direction", "size"],
        ..Kind::new("copies", "Time, size and bandwidth of copies", |trace, asked| match asked.by {
            "size" => super::copies_by_size(trace, asked.window),
            _ => copies(trace, asked.window),
        })
    },
    Kind {
        by: &["device", "time", "site", "leak"],
        ..Kind::new("memory", "Live memory, its peak, and what was never freed", super::memory::memory)
    },
    Kind {
        by: &["name", "tree"],
        ..Kind::new("ranges", "Host time by range, and the GPU time launched inside", |trace, asked| {
            if asked.by == "tree" {
                super::range_tree(trace, asked.window)
            } else {
                ranges(trace, asked.window)
            }
        })
    },
    Kind {
        by: &["summary", "step", "cause"],
        takes_step: true,
        ..Kind::new(
            "steps",
            "Time per iteration, warm-up apart, and what slows the slow ones",
            super::steps::report,
        )
    },
    Kind {
        by: &["rank", "collective"],
        ..Kind::new("ranks", "Imbalance between ranks, and who keeps the others waiting", super::ranks::ranks)
    },
    Kind {
        by: &["function", "peer"],
        ..Kind::new(
            "communication",
            "MPI's and RCCL's messages and collectives: sizes and bandwidth",
            super::communication::report,
        )
    },
    Kind::new("clocks", "How the hosts' clocks were aligned, and the error that is left", |trace, _| {
        Ok(super::clocks(trace))
    }),
    Kind {
        takes_speedups: true,
        ..Kind::new("whatif", "What the run would gain from faster kernels", super::whatif::whatif)
    },
    Kind {
        takes_step: true,
        ..Kind::new(
            "findings",
            "Every problem found, with its evidence and the time at stake",
            super::findings::findings,
        )
    },
    Kind {
        by: counters::BY,
        ..Kind::new(
            "counters",
            "Hardware counters; hit rates, bandwidth and occupancy; a roofline",
            counters::report,
        )
    },
    Kind {
        by: &["instruction", "line", "kernel"],
        ..Kind::new(
            "pc",
            "Where inside kernels the time goes: PC samples or thread traces",
            |trace, asked| pc(trace, asked.window, asked.by),
        )
    },
    Kind {
        by: &["function", "tree", "thread", "launch"],
        ..Kind::new(
            "stacks",
            "Where the host's threads ran and waited, and who launched each kernel",
            super::stacks::report,
        )
    },
    Kind {
        by: &["sensor", "step"],
        takes_step: true,
        ..Kind::new(
            "telemetry",
            "Power, clocks, throttling, network and memory; energy per step",
            super::telemetry::report,
        )
    },
    Kind {
        by: &["migration", "fault"],
        ..Kind::new(
            "unified-memory",
            "Page migrations by direction and cause, and page faults",
            super::unified_memory::report,
        )
    },
    Kind::new("windows", "The windows that were recorded, to choose from with --window", |trace, asked| {
        super::windows::windows(trace, asked.window)
    }),
    Kind::new("calls", "Every call in order, with its arguments and result", |trace, asked| {
        Ok(calls(trace, asked.window))
    }),
];
