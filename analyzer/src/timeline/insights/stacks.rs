//! Flame graphs of the host's call stacks.

use super::Remarks;
use super::flame::{Frame, Graph, Look};
use crate::model::{Function, Result, Trace, Window};
use crate::reports::stacks::{Launches, Samples, thread_label};
use crate::table::Report;

fn add_function(graph: &mut Graph, parent: Option<Frame>, function: &Function) -> Option<Frame> {
    Some(graph.frame(
        parent,
        if function.name.starts_with('[') { Look::Other } else { Look::Kernel },
        &function.name,
    ))
}

/// `by_thread` gives each thread's whole time, and else all threads' time on a CPU.
pub(super) fn sampled(trace: &Trace, window: Window, by_thread: bool) -> Result<Graph> {
    let (samples, mut graph) = (Samples::of(trace, window)?, Graph::default());
    for (place, amount) in samples.all.iter().filter(|(_, amount)| by_thread || amount.running > 0) {
        let thread = by_thread.then(|| graph.frame(None, Look::Range, &thread_label(trace, place)));
        let innermost = place
            .stack
            .iter()
            .fold(thread, |parent, &id| add_function(&mut graph, parent, samples.function(id)));
        innermost.into_iter().for_each(|frame| graph.add(frame, amount.running_ns.into(), amount.running));
        if by_thread && amount.blocked > 0 {
            let blocked = graph.frame(innermost, Look::Other, "blocked");
            graph.add(blocked, amount.blocked_ns.into(), amount.blocked);
        }
    }
    let empty = Report::from_rows(trace, Vec::new(), std::iter::empty());
    graph.remarks = Remarks::of(trace, &samples.explain(empty, trace, window));
    Ok(graph)
}

pub(super) fn launched(trace: &Trace, window: Window) -> Result<Graph> {
    let (launches, mut graph) = (Launches::of(trace, window)?, Graph::default());
    for (&(stack, process, symbol), work) in &launches.work {
        let functions = launches.stacks[stack].iter().map(|&id| trace.function(id));
        let caller =
            functions.fold(None, |parent, function| Some(graph.frame(parent, Look::Range, &function.name)));
        let kernel = graph.frame(caller, Look::Kernel, &trace.processes()[process].kernel_name(symbol));
        graph.add(kernel, work.kernel_ns, work.kernels);
    }
    graph.remarks = Remarks::of(trace, &Report::from_rows(trace, Vec::new(), std::iter::empty()));
    Ok(graph)
}
