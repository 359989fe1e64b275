//! What one run spent on each kernel, range and step.

use std::ops::Range as Stretch;

use hashbrown::HashMap;
use indexmap::IndexMap;
use roctape_collector::format::tables::{Kernel, Range};
use roctape_collector::format::{Row, Span, TextList};

use super::sample::Sample;
use super::{Options, Section};
use crate::model::{Process, Result, Trace};
use crate::names::unnumbered;
use crate::reports::steps::{Backlog, Series, Source};

/// By process: the stretches of trace time that count, in order and disjoint.
pub(super) type Scope = Vec<Vec<Stretch<u64>>>;

pub(super) struct Entry {
    pub name: String,
    pub sample: Sample,
}

/// The entries by their section, and by a name that all formats agree on.
pub(super) struct Profile {
    pub entries: IndexMap<(Section, String), Entry>,
    /// What the steps' ranges are called without their numbers, so that `step 1` and `step 2` are one row.
    step_name: Option<String>,
}

/// Tells whether moments that come nearly in order lie in a scope.
struct Cursor<'s> {
    scope: Option<&'s Scope>,
    at: usize,
}

impl Cursor<'_> {
    #[inline]
    fn holds(&mut self, process: &Process, clock_ns: u64) -> bool {
        let Some(scope) = self.scope else { return true };
        let (stretches, time_ns) = (&scope[process.index], process.trace_ns(clock_ns));
        let holds = |at: usize| stretches.get(at).is_some_and(|stretch| stretch.contains(&time_ns));
        if !holds(self.at) {
            self.at = stretches.partition_point(|stretch| stretch.end <= time_ns);
        }
        holds(self.at)
    }
}

/// Demanglers differ in spaces, and in whether they give a return type or the descriptor's suffix.
fn kernel_key(name: &str) -> String {
    let name = name.strip_suffix(" [clone .kd]").or_else(|| name.strip_suffix(".kd")).unwrap_or(name);
    name.strip_prefix("void ").unwrap_or(name).replace(' ', "")
}

impl Profile {
    /// Without a scope, all of the window counts.
    pub fn of(trace: &Trace, options: &Options, scope: Option<&Scope>, steps: &[Series]) -> Result<Self> {
        let step_name = steps.first().and_then(|series| match &series.source {
            Source::Range(name) => Some(unnumbered(name).into()),
            Source::Kernels { .. } => None,
        });
        let mut profile = Self { entries: IndexMap::new(), step_name };
        if options.shows(Section::Kernel) || options.shows(Section::RangeGpu) {
            profile.add_kernels(trace, options, scope, steps)?;
        }
        if options.shows(Section::Range) {
            profile.add_ranges(trace, options, scope)?;
        }
        profile.entries.retain(|(section, _), entry| entry.sample.calls > 0 && options.shows(*section));
        Ok(profile)
    }

    pub fn position(&mut self, section: Section, name: &str) -> usize {
        let name = self
            .step_name
            .as_deref()
            .filter(|&step| section >= Section::Range && step == unnumbered(name))
            .unwrap_or(name);
        let key = if section == Section::Kernel { kernel_key(name) } else { name.into() };
        let entry = self.entries.entry((section, key));
        let position = entry.index();
        entry.or_insert_with(|| Entry { name: name.into(), sample: Sample::default() });
        position
    }

    fn add_kernels(
        &mut self,
        trace: &Trace,
        options: &Options,
        scope: Option<&Scope>,
        steps: &[Series],
    ) -> Result<()> {
        let mut scan = trace.scan(Kernel::TABLE).columns(&["symbol", "duration_ns"]);
        scan = match scope {
            Some(_) => scan.columns(&["start_ns", "launch_ns"]),
            None => scan.starting_in(trace.narrowed(options.window)),
        };
        if options.shows(Section::RangeGpu) {
            scan = scan.columns(&["range"]);
        }
        if options.shows(Section::Kernel) {
            scan = scan.named();
        }
        let (mut cursor, mut positions) = (Cursor { scope, at: 0 }, HashMap::new());
        scan.for_each(|batch| {
            let (process, ranges) = (batch.process, self.ranges_of_paths(trace, &batch.texts));
            let backlog = scope.map_or_else(Backlog::default, |_| Backlog::of(steps, process));
            for kernel in batch.rows::<Kernel>().filter(|kernel| !backlog.has(kernel)) {
                if !cursor.holds(process, kernel.launch_ns.unwrap_or(kernel.start_ns)) {
                    continue;
                }
                let own = *positions
                    .entry((process.index, kernel.symbol))
                    .or_insert_with(|| self.position(Section::Kernel, &process.kernel_name(kernel.symbol)));
                self.entries[own].sample.add(kernel.elapsed_ns());
                for &range in kernel.range.map_or(&[][..], |path| &ranges[path.index()]) {
                    self.entries[range].sample.add(kernel.elapsed_ns());
                }
            }
        })
    }

    /// By text: the entries of the names in its path, each once.
    fn ranges_of_paths(&mut self, trace: &Trace, texts: &TextList) -> Vec<Vec<usize>> {
        let mut paths: Vec<Vec<usize>> = Vec::new();
        for id in texts.ids().map(Some) {
            let mut path = texts.parent(id).map_or(Vec::new(), |parent| paths[parent.index()].clone());
            let is_named =
                |name: &&str| trace.filter().name.as_ref().is_none_or(|wanted| wanted.is_match(name));
            let own = texts.get(id).filter(is_named).map(|name| self.position(Section::RangeGpu, name));
            path.extend(own.filter(|own| !path.contains(own)));
            paths.push(path);
        }
        paths
    }

    fn add_ranges(&mut self, trace: &Trace, options: &Options, scope: Option<&Scope>) -> Result<()> {
        let scan = trace.scan(Range::TABLE).columns(&["start_ns", "duration_ns", "name"]).named();
        let mut cursor = Cursor { scope, at: 0 };
        scan.starting_in(trace.narrowed(options.window)).for_each(|batch| {
            let mut positions = vec![None; batch.texts.len()];
            for range in batch.rows::<Range>().filter(|range| cursor.holds(batch.process, range.start_ns)) {
                let (Some(id), Some(name)) = (range.name, batch.texts.get(range.name)) else { continue };
                let own = *positions[id.index()].get_or_insert_with(|| self.position(Section::Range, name));
                self.entries[own].sample.add(range.elapsed_ns());
            }
        })
    }
}
