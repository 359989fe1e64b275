//! Steps without markers: learns a rule from a sample of a process's kernels, and cuts them all by it.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use roctape_collector::format::tables::Pause;
use roctape_collector::format::{Row, Span};

use super::launches::{Launch, Launches};
use super::measure::Clock;
use super::period::{Bursts, Sequence};
use super::phase::Rule;
use super::{Series, Source, Step};
use crate::model::{Process, Result, Trace, Window};

const SAMPLE_KERNELS: usize = 1 << 18;
/// A trace has no more layers than this.
const MAX_LAYERS: usize = 200;

pub(super) fn steps(
    trace: &Trace,
    process: &Process,
    window: Window,
    max_steps: usize,
) -> Result<Option<Series>> {
    let mut launches = Launches::new(trace, &trace.processes()[process.index]);
    let mut sample = launches.sample(window, SAMPLE_KERNELS)?;
    // Launch times for some kernels and start times for others give no order at all.
    let unlinked = sample.iter().filter(|launch| !launch.is_linked).count();
    if unlinked * 20 > sample.len() && unlinked < sample.len() {
        launches.clock = Clock::Start;
        sample = launches.sample(window, SAMPLE_KERNELS)?;
    }
    let Some(rule) = Rule::of(&Sequence::new(&std::mem::take(&mut sample))) else { return Ok(None) };
    let mut cutter = Cutter::new(&rule);
    launches.each(window, |launch| {
        cutter.add(launch);
        if cutter.edges_ns.len() > max_steps + 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let edges_ns = cutter.finish();
    let mut steps: Vec<_> =
        edges_ns.windows(2).map(|pair| Step { host_ns: pair[0]..pair[1], ..Step::default() }).collect();
    let cut = drop_paused(trace, process, &mut steps)?;
    let may_be_layers = rule.may_be_layers && steps.len() <= MAX_LAYERS;
    let source =
        Source::Kernels { anchor: launches.name(rule.anchor.name), length: rule.length, may_be_layers };
    let series = Series::new(process, source, steps, cut, max_steps).filter(|_| edges_ns.len() > 2);
    Ok(series.map(|series| Series { clock: launches.clock, ..series }))
}

/// Removes the steps during which recording paused, and counts them.
fn drop_paused(trace: &Trace, process: &Process, steps: &mut Vec<Step>) -> Result<u64> {
    let (count, mut is_cut) = (steps.len(), vec![false; steps.len()]);
    trace.scan(Pause::TABLE).of_process(process).columns(&["start_ns", "duration_ns"]).for_each(|batch| {
        for pause in batch.rows::<Pause>() {
            let first = steps.partition_point(|step| step.host_ns.end <= process.trace_ns(pause.start_ns));
            let end = steps.partition_point(|step| step.host_ns.start < process.trace_ns(pause.end_ns()));
            is_cut[first..end.max(first)].fill(true);
        }
    })?;
    let mut is_cut = is_cut.into_iter();
    steps.retain(|_| is_cut.next() == Some(false));
    Ok((count - steps.len()) as u64)
}

/// The stretch between a kernel and those launched before it.
#[derive(Clone, Copy)]
struct Gap {
    /// When those were launched and done.
    done_ns: u64,
    /// When it was launched, or its graph.
    launch_ns: u64,
    /// How long the GPU was idle before it.
    idle_ns: u64,
}

/// Turns launches into the host times at which one step gives way to the next.
struct Cutter<'r> {
    rule: &'r Rule,
    bursts: Bursts,
    /// Before each of the latest kernels.
    gaps: VecDeque<Gap>,
    count: usize,
    last: Launch,
    done_ns: u64,
    /// The positions of first kernels that are still to come.
    awaited: VecDeque<usize>,
    /// The position of the last edge.
    open: Option<usize>,
    /// Should no edge follow: the best end of the open step so far, after how badly it fits.
    ending: Option<((bool, usize), u64)>,
    edges_ns: Vec<u64>,
}

impl<'r> Cutter<'r> {
    fn new(rule: &'r Rule) -> Self {
        Self {
            rule,
            bursts: Bursts::default(),
            gaps: VecDeque::new(),
            count: 0,
            last: Launch::default(),
            done_ns: 0,
            awaited: VecDeque::new(),
            open: None,
            ending: None,
            edges_ns: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, launch: &Launch) {
        let (at, Rule { anchor, offset, length, .. }) = (self.count, self.rule);
        let replay = self.gaps.back().copied().filter(|_| launch.is_replayed_with(&self.last));
        let gap = replay.unwrap_or(Gap {
            done_ns: self.done_ns,
            launch_ns: launch.launch_ns,
            idle_ns: launch.start_ns.saturating_sub(self.done_ns),
        });
        if self.gaps.len() > 2 * length {
            self.gaps.pop_front();
        }
        self.gaps.push_back(gap);
        self.consider_ending(gap.done_ns.min(gap.launch_ns));
        self.done_ns = self.done_ns.max(launch.end_ns).max(launch.launch_ns.saturating_add(1));
        (self.count, self.last) = (at + 1, *launch);
        if launch.name == anchor.name && self.bursts.is_new(at, launch, anchor.min_gap) {
            match at.checked_add_signed(*offset) {
                Some(first) => self.awaited.push_back(first),
                // The first step lacks a few kernels.
                None if self.is_whole(length - (offset.unsigned_abs() - at)) => self.awaited.push_back(0),
                None => {}
            }
        }
        while let Some(first) = self.awaited.pop_front_if(|first| *first + self.rule.slack() <= at) {
            self.cut_before(first);
        }
    }

    /// A step ends best after its usual last kernel, and then nearest to its usual length.
    #[inline]
    fn consider_ending(&mut self, end_ns: u64) {
        let Some(first) = self.open else { return };
        let distance = (self.count - first).abs_diff(self.rule.length);
        let misfit = (self.last.name != self.rule.last_name, distance);
        if distance * 10 <= self.rule.length && self.ending.is_none_or(|(best, _)| misfit < best) {
            self.ending = Some((misfit, end_ns));
        }
    }

    fn is_whole(&self, kernels: usize) -> bool {
        kernels * 10 >= self.rule.length * 9
    }

    fn gap_before(&self, position: usize) -> Gap {
        self.gaps[self.gaps.len().saturating_sub(self.count - position)]
    }

    /// Where steps begin with a pause, a few kernels more or less beside the anchor do not move the edge off it.
    fn nearest_pause(&self, first: usize) -> Option<usize> {
        let (pause_ns, slack) = (self.rule.pause_ns?, self.rule.slack());
        let near = first.saturating_sub(slack)..self.count.min(first + slack + 1);
        near.filter(|&at| self.gap_before(at).idle_ns >= pause_ns).min_by_key(|at| at.abs_diff(first))
    }

    /// The host's time between two steps goes to the second, which it prepares.
    fn cut_before(&mut self, first: usize) {
        let first = self.nearest_pause(first).unwrap_or(first);
        let is_closed_by_anchor = self.rule.offset > 0;
        if self.edges_ns.is_empty() && is_closed_by_anchor && self.is_whole(first) {
            self.edges_ns.push(self.gap_before(first.saturating_sub(self.rule.length)).launch_ns);
        }
        let Gap { done_ns, launch_ns, .. } = self.gap_before(first);
        self.push_edge(if self.edges_ns.is_empty() { launch_ns } else { done_ns.min(launch_ns) });
        (self.open, self.ending) = (Some(first), None);
    }

    fn push_edge(&mut self, edge_ns: u64) {
        if self.edges_ns.last().is_none_or(|&last_ns| last_ns < edge_ns) {
            self.edges_ns.push(edge_ns);
        }
    }

    /// Ends the last step, unless the trace ends well within it.
    fn finish(mut self) -> Vec<u64> {
        while let Some(first) = self.awaited.pop_front_if(|first| *first < self.count) {
            self.cut_before(first);
        }
        let has_anchor = self.rule.offset <= 0 || !self.awaited.is_empty();
        self.consider_ending(self.done_ns);
        if let Some((_, end_ns)) = self.ending.filter(|_| has_anchor) {
            self.push_edge(end_ns);
        }
        self.edges_ns
    }
}
