//! Steps that the program marked with ranges.

use std::sync::LazyLock;

use regex::Regex;
use roctape_collector::format::tables::{Range, RangeKind};
use roctape_collector::format::{Row, Span, TextList};

use super::{Series, Source, Step};
use crate::model::{Process, RangeName, Result, Trace, Window};
use crate::names::unnumbered;
use crate::reports::ranges::functions::FunctionPaths;

static WARM_UP: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)^warm.?up").expect("a valid regex"));

/// The ranges that are steps.
pub(super) enum Marker {
    Asked(RangeName),
    /// A name with `N` for its numbers.
    Pattern(String),
}

/// What a path says of its range.
#[derive(Clone, Copy, Default)]
struct Role {
    is_step: bool,
    is_in_step: bool,
    is_in_warm_up: bool,
}

impl Marker {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Pattern(wanted) => unnumbered(name) == *wanted,
            Self::Asked(wanted) => wanted.matches(name),
        }
    }

    /// By text. The functions that are left out play none.
    fn roles(&self, texts: &TextList, left_out: &FunctionPaths) -> Vec<Role> {
        let is_left_out = left_out.among(texts);
        let mut roles: Vec<Role> = Vec::with_capacity(texts.len());
        for id in texts.ids().map(Some) {
            let outer = texts.parent(id).map_or_else(Role::default, |parent| roles[parent.index()]);
            if is_left_out[roles.len()] {
                roles.push(Role { is_step: false, ..outer });
                continue;
            }
            let name = texts.get(id).unwrap_or_default();
            let is_step = !outer.is_in_step && self.matches(name);
            let is_in_warm_up = outer.is_in_warm_up || WARM_UP.is_match(name);
            roles.push(Role { is_step, is_in_step: outer.is_in_step || is_step, is_in_warm_up });
        }
        roles
    }

    /// Whether any range matches, whatever the window and filters.
    pub fn is_in(&self, trace: &Trace, left_out: &FunctionPaths) -> Result<bool> {
        let scan = trace.scan(Range::TABLE).columns(&["name"]).unfiltered();
        let found = scan.fold(bool::default, |found, batch| {
            *found = *found || self.roles(&batch.texts, left_out).iter().any(|role| role.is_step);
        })?;
        Ok(found.contains(&true))
    }
}

/// One worker's steps.
#[derive(Default)]
struct Gathered {
    steps: Vec<Step>,
    cut: u64,
    /// The least and greatest of their names.
    names: Vec<String>,
}

impl Gathered {
    /// Keeps the first steps, and one more to show that there were more.
    fn trim(&mut self, max_steps: usize) {
        self.steps.sort_by_key(|step| (step.host_ns.start, step.host_ns.end, step.thread));
        self.steps.truncate(max_steps + 1);
    }

    fn note_name(&mut self, name: &str) {
        self.names.push(name.into());
        self.names.sort_unstable();
        if self.names.len() > 2 {
            self.names.remove(1);
        }
    }
}

pub(super) fn steps(
    trace: &Trace,
    process: &Process,
    window: Window,
    marker: &Marker,
    left_out: &FunctionPaths,
    max_steps: usize,
) -> Result<Option<Series>> {
    let scan = trace.scan(Range::TABLE).of_process(process).starting_in(window).by_range(false);
    let scan = scan.columns(&["start_ns", "duration_ns", "thread", "name", "kind", "cut_start", "cut_end"]);
    let parts = scan.fold(Gathered::default, |gathered, batch| {
        let (roles, mut last_name) = (marker.roles(&batch.texts, left_out), None);
        for range in batch.rows::<Range>().filter(|range| range.kind != Some(RangeKind::Continued)) {
            let Some(role) = range.name.map(|name| roles[name.index()]).filter(|role| role.is_step) else {
                continue;
            };
            if range.cut_start || range.cut_end {
                gathered.cut += 1;
                continue;
            }
            if std::mem::replace(&mut last_name, range.name) != range.name {
                gathered.note_name(batch.texts.get(range.name).unwrap_or_default());
            }
            gathered.steps.push(Step {
                host_ns: process.trace_ns(range.start_ns)..process.trace_ns(range.end_ns()),
                thread: range.thread.filter(|_| range.kind != Some(RangeKind::StartStop)),
                is_warm_up: role.is_in_warm_up,
                ..Step::default()
            });
        }
        if gathered.steps.len() > 2 * max_steps {
            gathered.trim(max_steps);
        }
    })?;
    let mut all = Gathered::default();
    for part in parts {
        all.cut += part.cut;
        all.steps.extend(part.steps);
        all.trim(max_steps);
        part.names.iter().for_each(|name| all.note_name(name));
    }
    all.names.dedup();
    let name = match (&all.names[..], marker) {
        ([only], _) => only.clone(),
        ([first, last], _) if unnumbered(first) == unnumbered(last) => unnumbered(first).into(),
        (_, Marker::Asked(name)) => name.as_str().into(),
        (_, Marker::Pattern(pattern)) => pattern.clone(),
    };
    Ok(Series::new(process, Source::Range(name), all.steps, all.cut, max_steps))
}
