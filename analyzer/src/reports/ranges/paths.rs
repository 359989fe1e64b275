//! Ranges by their paths, with numbered names folded.

use std::collections::HashMap;
use std::sync::Arc;

use roctape_collector::format::tables::{Kernel, Range, RangeKind};
use roctape_collector::format::{Row, Span, TextId, TextList};

use super::functions::FunctionPaths;
use super::{UNNAMED, Work, clipped_ns, is_launched_in, launches, start_stop};
use crate::model::{Batch, Result, Trace, Window};
use crate::names::unnumbered;
use crate::reports::tally::{Merge, merged};

/// Past this many paths, the new names under each range share one node.
pub const MAX_NODES: usize = 100_000;
pub const OTHERS: &str = "(other ranges)";

/// All the ranges of one path.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// With `N` for its numbers.
    pub pattern: String,
    /// The name, while all its ranges have the same.
    only_name: Option<String>,
    /// Its position among the nodes, which is before this one's.
    pub parent: Option<usize>,
    pub is_start_stop: bool,
    pub calls: u64,
    pub cut: u64,
    pub total_ns: u128,
    /// Launched inside it and in none of its children.
    pub own: Work,
}

impl Node {
    pub fn name(&self) -> &str {
        self.only_name.as_deref().unwrap_or(&self.pattern)
    }
}

/// A start/stop range is a root without children.
#[derive(Default)]
pub struct Paths {
    pub nodes: Vec<Node>,
    /// Kernels with neither a range nor a call.
    pub unlinked: u64,
    /// The time of the kernels launched in the window, in a range or not.
    pub kernel_ns: u128,
    positions: HashMap<(Option<usize>, bool, String), usize>,
    left_out: Option<Arc<FunctionPaths>>,
}

impl Paths {
    /// With no GPU work yet. `by_range` says whether the filter's range applies.
    pub fn of_ranges(trace: &Trace, window: Window, by_range: bool) -> Result<Self> {
        Self::gather(trace, window, by_range, None)
    }

    /// As they would be had no functions been traced.
    pub fn of_own_ranges(trace: &Trace, window: Window, functions: &Arc<FunctionPaths>) -> Result<Self> {
        Self::gather(trace, window, false, Some(functions.clone()))
    }

    fn gather(
        trace: &Trace,
        window: Window,
        by_range: bool,
        left_out: Option<Arc<FunctionPaths>>,
    ) -> Result<Self> {
        let columns = ["start_ns", "duration_ns", "name", "kind", "cut_start", "cut_end"];
        let scan = trace.scan(Range::TABLE).columns(&columns).overlapping(window).by_range(by_range);
        let new = || Self { left_out: left_out.clone(), ..Self::default() };
        let paths: Self = merged(scan.fold(new, |paths, batch| paths.add_ranges(batch, window))?);
        Ok(Self { left_out, ..paths })
    }

    pub fn with_kernels(mut self, trace: &Trace, window: Window, by_range: bool) -> Result<Self> {
        let scan = launches(trace, window).by_range(by_range);
        let new = || Self { left_out: self.left_out.clone(), ..Self::default() };
        self.merge(merged(scan.fold(new, |paths, batch| paths.add_kernels(batch, window))?));
        if self.nodes.iter().any(|node| node.is_start_stop) {
            let lot = start_stop::PIECES_PER_PASS;
            for (pattern, work) in start_stop::work(trace, window, start_stop::Key::Pattern, lot, by_range)? {
                if let Some(&at) = self.positions.get(&(None, true, pattern)) {
                    self.nodes[at].own.merge(work);
                }
            }
        }
        Ok(self)
    }

    /// By node: what was launched inside it or its descendants.
    pub fn work(&self) -> Vec<Work> {
        let mut work: Vec<_> = self.nodes.iter().map(|node| node.own).collect();
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                let inside = work[at];
                work[parent].merge(inside);
            }
        }
        work
    }

    /// From the node's parent outwards.
    pub fn ancestors(&self, node: &Node) -> impl Iterator<Item = &Node> {
        std::iter::successors(node.parent, |&at| self.nodes[at].parent).map(|at| &self.nodes[at])
    }

    fn position(
        &mut self,
        parent: Option<usize>,
        is_start_stop: bool,
        pattern: &str,
        name: Option<&str>,
    ) -> usize {
        let mut key = (parent, is_start_stop, pattern.to_owned());
        let mut name = name;
        if self.nodes.len() >= MAX_NODES && !self.positions.contains_key(&key) {
            (key.2, name) = (OTHERS.into(), None);
        }
        let at = *self.positions.entry(key).or_insert_with_key(|(.., pattern)| {
            let (pattern, only_name) = (pattern.clone(), name.map(String::from));
            self.nodes.push(Node { pattern, only_name, parent, is_start_stop, ..Node::default() });
            self.nodes.len() - 1
        });
        self.nodes[at].only_name.take_if(|only| Some(only.as_str()) != name);
        at
    }

    fn named(&mut self, parent: Option<usize>, is_start_stop: bool, name: Option<&str>) -> usize {
        let name = name.unwrap_or(UNNAMED);
        self.position(parent, is_start_stop, &unnumbered(name), Some(name))
    }

    /// The node of a push/pop path. `known` remembers them by text.
    pub(super) fn pushed(&mut self, texts: &TextList, path: TextId, known: &mut [Option<usize>]) -> usize {
        if let Some(at) = known[path.index()] {
            return at;
        }
        let outwards = std::iter::successors(Some(path), |&id| texts.parent(Some(id)));
        let new: Vec<_> = outwards.take_while(|id| known[id.index()].is_none()).collect();
        new.into_iter().rev().fold(0, |_, id| {
            let parent = texts.parent(Some(id)).and_then(|parent| known[parent.index()]);
            *known[id.index()].insert(self.named(parent, false, texts.get(Some(id))))
        })
    }

    /// By text: its innermost name that is not left out. `None` if nothing is left out.
    fn own_names(&self, texts: &TextList) -> Option<Vec<Option<TextId>>> {
        let is_function = self.left_out.as_ref()?.among(texts);
        let mut own: Vec<Option<TextId>> = Vec::with_capacity(texts.len());
        for id in texts.ids() {
            let outer = texts.parent(Some(id)).and_then(|parent| own[parent.index()]);
            own.push(if is_function[id.index()] { outer } else { Some(id) });
        }
        Some(own)
    }

    /// Like [`Self::pushed`], passing over functions if `own` is given.
    fn kept(
        &mut self,
        texts: &TextList,
        path: TextId,
        own: Option<&[Option<TextId>]>,
        known: &mut [Option<usize>],
    ) -> Option<usize> {
        let Some(own) = own else { return Some(self.pushed(texts, path, known)) };
        let outer = |id: &TextId| own[texts.parent(Some(*id))?.index()];
        let new: Vec<_> = std::iter::successors(own[path.index()], outer)
            .take_while(|id| known[id.index()].is_none())
            .collect();
        for id in new.into_iter().rev() {
            let parent = outer(&id).and_then(|parent| known[parent.index()]);
            known[id.index()] = Some(self.named(parent, false, texts.get(Some(id))));
        }
        known[own[path.index()]?.index()]
    }

    fn add_ranges(&mut self, batch: &Batch, window: Window) {
        let (mut known, own) = (vec![None; batch.texts.len()], self.own_names(&batch.texts));
        for range in batch.rows::<Range>().filter(|range| own.is_none() || !range.is_function()) {
            let is_start_stop = range.kind == Some(RangeKind::StartStop);
            let at = match range.name {
                Some(path) if !is_start_stop => self.kept(&batch.texts, path, own.as_deref(), &mut known),
                name => Some(self.named(None, is_start_stop, batch.texts.get(name))),
            };
            let Some(at) = at else { continue };
            let is_part = range.cut_start || range.cut_end || range.kind == Some(RangeKind::Continued);
            let (node, inside_ns) = (&mut self.nodes[at], clipped_ns(batch, &range, window));
            node.calls += 1;
            node.total_ns += u128::from(inside_ns);
            node.cut += u64::from(is_part || inside_ns < range.elapsed_ns());
        }
    }

    fn add_kernels(&mut self, batch: &Batch, window: Window) {
        let (mut known, own) = (vec![None; batch.texts.len()], self.own_names(&batch.texts));
        for kernel in batch.rows::<Kernel>().filter(|kernel| is_launched_in(batch, kernel, window)) {
            let work = Work::of(kernel.duration_ns);
            self.kernel_ns += work.kernel_ns;
            match kernel.range {
                Some(path) => {
                    if let Some(at) = self.kept(&batch.texts, path, own.as_deref(), &mut known) {
                        self.nodes[at].own.merge(work);
                    }
                }
                None => self.unlinked += u64::from(kernel.call.is_none()),
            }
        }
    }
}

impl Merge for Paths {
    fn merge(&mut self, other: Self) {
        self.absorb(other);
    }
}

impl Paths {
    /// Gives the positions that the other's nodes now have.
    pub(super) fn absorb(&mut self, other: Self) -> Vec<usize> {
        self.unlinked += other.unlinked;
        self.kernel_ns += other.kernel_ns;
        let mut moved: Vec<usize> = Vec::with_capacity(other.nodes.len());
        for node in other.nodes {
            let parent = node.parent.map(|parent| moved[parent]);
            let at = self.position(parent, node.is_start_stop, &node.pattern, node.only_name.as_deref());
            moved.push(at);
            let known = &mut self.nodes[at];
            known.calls += node.calls;
            known.cut += node.cut;
            known.total_ns += node.total_ns;
            known.own.merge(node.own);
        }
        moved
    }
}
