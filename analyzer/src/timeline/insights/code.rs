//! Flame graphs of PC samples and thread traces.

use super::Remarks;
use super::flame::{Frame, Graph, Look};
use crate::code::{Detail, FileLabels, Measure, Profile, Spot, UNKNOWN_KERNEL};
use crate::model::{Result, Trace, Window};
use crate::names::shorten;
use crate::table::Report;

const FUNCTION_COLUMNS: usize = 60;

/// Kernel, inlined calls, line.
pub(super) fn by_source(trace: &Trace, window: Window, measure: Measure) -> Result<Graph> {
    let profile = Profile::of(trace, window, Detail::Lines)?;
    let labels = FileLabels::new(profile.spots.iter().filter_map(|spot| spot.location.as_ref()));
    Ok(graph(trace, &profile, measure, |graph, spot| {
        let mut parent = function(graph, None, spot);
        let frames = spot.location.as_ref().map_or(&[][..], |location| &location.frames);
        for call in frames.windows(2) {
            let inlined =
                call[1].function.as_deref().map_or("call".into(), |it| shorten(it, FUNCTION_COLUMNS));
            parent =
                graph.frame(Some(parent), Look::Range, &format!("{inlined} at {}", labels.line(&call[0])));
        }
        match frames.last() {
            Some(line) => graph.frame(Some(parent), Look::Range, &labels.line(line)),
            None => graph.frame(Some(parent), Look::Other, "no source line"),
        }
    }))
}

/// Code object, kernel, instruction.
pub(super) fn by_code_object(trace: &Trace, window: Window, measure: Measure) -> Result<Graph> {
    let profile = Profile::of(trace, window, Detail::Instructions)?;
    Ok(graph(trace, &profile, measure, |graph, spot| {
        let object = match profile.object_name(spot) {
            Some(name) => graph.frame(None, Look::Range, name),
            None => graph.frame(None, Look::Other, "unknown code object"),
        };
        let parent = Some(function(graph, Some(object), spot));
        match (&spot.instruction, spot.offset) {
            (Some(text), Some(offset)) => graph.frame(parent, Look::Range, &format!("{text} at {offset:#x}")),
            (Some(text), None) => graph.frame(parent, Look::Range, text),
            (None, Some(offset)) => graph.frame(parent, Look::Other, &format!("{offset:#x}")),
            (None, None) => graph.frame(parent, Look::Other, "unknown instruction"),
        }
    }))
}

fn graph(
    trace: &Trace,
    profile: &Profile,
    measure: Measure,
    place: impl Fn(&mut Graph, &Spot) -> Frame,
) -> Graph {
    let mut graph = Graph::default();
    for spot in profile.spots.iter().filter(|spot| spot.weight.amount(measure) > 0) {
        let frame = place(&mut graph, spot);
        graph.add(frame, spot.weight.amount(measure), 0);
    }
    graph.remarks = Remarks::of(trace, &profile.explain(Report::new::<()>(trace, Vec::new(), Vec::new())));
    graph
}

/// The kernel's frame, or in it that of the function which it called.
fn function(graph: &mut Graph, parent: Option<Frame>, spot: &Spot) -> Frame {
    let kernel = match &spot.kernel {
        Some(name) => graph.frame(parent, Look::Kernel, name),
        None => graph.frame(parent, Look::Other, UNKNOWN_KERNEL),
    };
    spot.callee.as_ref().map_or(kernel, |name| graph.frame(Some(kernel), Look::Kernel, name))
}
