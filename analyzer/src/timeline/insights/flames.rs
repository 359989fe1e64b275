//! The flame graphs that the panel offers. A new one is a function and a line in [`ALL`].

use roctape_collector::format::Row;
use roctape_collector::format::tables::{CpuSample, Kernel, LaunchStack, PcSample, TracedInstruction};
use serde::Serialize;

use super::flame::{Frame, Graph, Look};
use super::{Remarks, code, stacks};
use crate::code::Measure;
use crate::model::{Error, Result, Trace, Window};
use crate::reports::{Launcher, Leaves};

#[derive(Serialize)]
pub(super) struct Flame {
    /// In the page's link.
    pub id: &'static str,
    title: &'static str,
    /// Of the frames' values: `ns`, `samples` or `cycles`.
    unit: &'static str,
    /// What the frames' events are, in the plural; `None` if they are not counted.
    events: Option<&'static str>,
    #[serde(skip)]
    is_offered: fn(&Trace) -> bool,
    #[serde(skip)]
    make: fn(&Trace, Window) -> Result<Graph>,
}

const ALL: &[Flame] = &[
    Flame {
        id: "gpu",
        title: "GPU time by range",
        unit: "ns",
        events: Some("kernels"),
        // Where it could only be empty, another comes first.
        is_offered: |trace| {
            trace.row_count(Kernel::TABLE) > 0
                || [PcSample::TABLE, TracedInstruction::TABLE, CpuSample::TABLE]
                    .iter()
                    .all(|table| trace.row_count(table) == 0)
        },
        make: gpu_time,
    },
    Flame {
        id: "launch",
        title: "GPU time by launching stack",
        unit: "ns",
        events: Some("kernels"),
        is_offered: |trace| trace.row_count(LaunchStack::TABLE) > 0,
        make: stacks::launched,
    },
    Flame {
        id: "cpu",
        title: "CPU time by stack",
        unit: "ns",
        events: Some("samples"),
        is_offered: |trace| trace.row_count(CpuSample::TABLE) > 0,
        make: |trace, window| stacks::sampled(trace, window, false),
    },
    Flame {
        id: "threads",
        title: "Threads' time, running and blocked",
        unit: "ns",
        events: Some("samples"),
        is_offered: |trace| trace.row_count(CpuSample::TABLE) > 0,
        make: |trace, window| stacks::sampled(trace, window, true),
    },
    Flame {
        id: "source",
        title: "PC samples by source location",
        unit: "samples",
        events: None,
        is_offered: |trace| trace.row_count(PcSample::TABLE) > 0,
        make: |trace, window| code::by_source(trace, window, Measure::Samples),
    },
    Flame {
        id: "code",
        title: "PC samples by code object",
        unit: "samples",
        events: None,
        is_offered: |trace| trace.row_count(PcSample::TABLE) > 0,
        make: |trace, window| code::by_code_object(trace, window, Measure::Samples),
    },
    Flame {
        id: "latency-source",
        title: "Thread trace latency by source location",
        unit: "cycles",
        events: None,
        is_offered: |trace| trace.row_count(TracedInstruction::TABLE) > 0,
        make: |trace, window| code::by_source(trace, window, Measure::Latency),
    },
    Flame {
        id: "latency-code",
        title: "Thread trace latency by code object",
        unit: "cycles",
        events: None,
        is_offered: |trace| trace.row_count(TracedInstruction::TABLE) > 0,
        make: |trace, window| code::by_code_object(trace, window, Measure::Latency),
    },
];

pub(super) fn of(trace: &Trace) -> impl Iterator<Item = &'static Flame> {
    ALL.iter().filter(|flame| (flame.is_offered)(trace))
}

pub(super) fn graph(trace: &Trace, window: Window, id: &str) -> Result<Graph> {
    let flame = of(trace).find(|flame| flame.id == id);
    (flame.ok_or_else(|| Error::Unmet(format!("this trace has no flame graph `{id}`")))?.make)(trace, window)
}

fn gpu_time(trace: &Trace, window: Window) -> Result<Graph> {
    let leaves = Leaves::of(trace, window)?;
    let nodes = &leaves.paths.nodes;
    let mut graph = Graph::default();
    let mut frames: Vec<Frame> = Vec::with_capacity(nodes.len());
    for node in nodes {
        frames.push(graph.frame(node.parent.map(|at| frames[at]), Look::Range, node.name()));
    }
    for (&(launcher, process, symbol), work) in &leaves.work {
        let parent = match launcher {
            Launcher::Range(at) => frames[at],
            Launcher::Unknown if !nodes.is_empty() => graph.frame(None, Look::Other, "launch unknown"),
            _ => graph.frame(None, Look::Other, "outside any range"),
        };
        let kernel = graph.frame(Some(parent), Look::Kernel, &trace.processes()[process].kernel_name(symbol));
        graph.add(kernel, work.kernel_ns, work.kernels);
    }
    graph.remarks = Remarks::of(trace, &leaves.caveats(trace, window));
    if nodes.iter().any(|node| node.is_start_stop) {
        graph.remarks.notes.push("Start/stop ranges do not nest, so only the Ranges tab has them.".into());
    } else if nodes.is_empty() && !leaves.work.is_empty() {
        let advice = "Mark a program's phases with `roctxRangePush` to see its kernels by phase.";
        graph.remarks.notes.push(format!("There are no ranges here. {advice}"));
    }
    Ok(graph)
}
