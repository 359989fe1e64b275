//! Puts all runs on one footing: for each steady step if their steps match, and else in total.

use roctape_collector::format::tables::{Kernel, Outcome};
use roctape_collector::format::{Row, Span};

use super::noise::Spent;
use super::profile::{Profile, Scope};
use super::{By, Options, Section};
use crate::model::{Process, Result, Trace, join_intervals};
use crate::names::unnumbered;
use crate::reports::steps::{self, Backlog, Series, Source, Step};
use crate::units::count;

pub(super) const STEP_NAME: &str = "step time";
/// Steps that nobody asked for stand for a run only if they hold this much of its kernel time.
const MIN_COVERAGE: f64 = 0.9;

pub struct Run {
    /// What messages call it.
    pub label: String,
    pub trace: Trace,
}

/// What the times of kernels and ranges are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    PerStep,
    Total,
}

pub(super) struct Measured {
    pub profile: Profile,
    /// The steady steps of a process, or 1 for totals.
    divisor: f64,
}

pub(super) struct Footing {
    pub runs: Vec<Measured>,
    pub basis: Basis,
    /// Whether ranges mark the steps.
    pub is_marked: bool,
    pub warning: Option<String>,
}

impl Measured {
    pub fn spent(&self, key: &(Section, String)) -> Spent<'_> {
        if key.0 == Section::Total {
            let kernels = self.profile.entries.iter().filter(|(key, _)| key.0 == Section::Kernel);
            return Spent {
                samples: kernels.map(|(_, entry)| &entry.sample).collect(),
                divisor: self.divisor,
            };
        }
        let sample = self.profile.entries.get(key).map(|entry| &entry.sample);
        let steps = sample.filter(|_| key.0 == Section::Step).map(|steps| steps.calls as f64);
        Spent { samples: sample.into_iter().collect(), divisor: steps.unwrap_or(self.divisor) }
    }
}

pub(super) fn measure(runs: &[&Run], options: &Options) -> Result<Footing> {
    let find =
        |run: &&Run| steps::find(&run.trace, run.trace.narrowed(options.window), options.step.as_ref());
    let found = runs.iter().map(find).collect::<Result<Vec<_>>>()?;
    let is_marked = found.iter().flatten().all(|series| matches!(series.source, Source::Range(_)));
    let warning = mismatch(runs, &found, is_marked);
    let has_steps = warning.is_none() && found.iter().all(|all| !all.is_empty());
    let mut is_per_step = has_steps;
    for (run, all) in runs.iter().zip(&found).filter(|_| options.step.is_none()) {
        is_per_step = is_per_step && covers(&run.trace, options, all)?;
    }
    // Kernels that repeat in a small part of each run need not be the same loop.
    let is_one_loop = is_marked || is_per_step;
    // A step's time includes what `--range` leaves out.
    let is_whole = runs[0].trace.filter().range.is_none();
    let shows_steps = has_steps && options.by.map_or(is_one_loop && is_whole, |by| by == By::Step);
    // The same warm-up for all, so that the same steps are compared.
    let warm_up = found.iter().flatten().map(|series| series.warm_up().len()).max().unwrap_or(0);
    let mut measured = Vec::new();
    for (run, all) in runs.iter().zip(&found) {
        let scope = is_per_step.then(|| scope(&run.trace, all, warm_up));
        let mut profile = Profile::of(&run.trace, options, scope.as_ref(), all)?;
        let steps = || all.iter().flat_map(|series| steady(series, warm_up));
        if shows_steps {
            let position = profile.position(Section::Step, STEP_NAME);
            steps().for_each(|step| profile.entries[position].sample.add(step.duration_ns));
        }
        let divisor = if is_per_step { steps().count() as f64 / all.len() as f64 } else { 1.0 };
        measured.push(Measured { profile, divisor });
    }
    let basis = if is_per_step { Basis::PerStep } else { Basis::Total };
    Ok(Footing { runs: measured, basis, is_marked: is_marked && has_steps, warning })
}

fn steady(series: &Series, warm_up: usize) -> &[Step] {
    &series.steps[warm_up.min(series.steps.len() / 2).max(series.warm_up().len())..]
}

fn source(all: &[Series]) -> Option<&Source> {
    all.first().map(|series| &series.source)
}

/// Without ranges, more repeats can be more steps or more work in each, so only equal numbers match.
fn mismatch(runs: &[&Run], found: &[Vec<Series>], is_marked: bool) -> Option<String> {
    let steps = |all: &[Series]| all.iter().map(|series| series.steps.len() as u64).max().unwrap_or(0);
    let matches = |all: &[Series]| match (source(&found[0]), source(all)) {
        // A lone step keeps its number in its name.
        (Some(Source::Range(first)), Some(Source::Range(other))) if is_marked => {
            unnumbered(first) == unnumbered(other)
        }
        (Some(_), Some(_)) => steps(&found[0]).abs_diff(steps(all)) <= 1,
        (first, other) => first.is_none() && other.is_none(),
    };
    let odd = found.iter().position(|all| !matches(all))?;
    let [first, other] = [0, odd].map(|at| match source(&found[at]) {
        Some(Source::Range(name)) => {
            format!("{} of `{name}` in {}", count(steps(&found[at])), runs[at].label)
        }
        _ => format!("{} in {}", count(steps(&found[at])), runs[at].label),
    });
    Some(format!(
        "the steps do not match ({first}, {other}), so totals are compared; --step names a step's range"
    ))
}

fn covers(trace: &Trace, options: &Options, all: &[Series]) -> Result<bool> {
    let scan = trace.scan(Kernel::TABLE).columns(&["start_ns", "duration_ns", "launch_ns"]);
    let totals = scan.starting_in(trace.narrowed(options.window)).named().fold(
        || 0.0,
        |total_ns, batch| {
            let backlog = Backlog::of(all, batch.process);
            let kernels = batch.rows::<Kernel>().filter(|kernel| !backlog.has(kernel));
            *total_ns += kernels.map(|kernel| kernel.elapsed_ns() as f64).sum::<f64>()
        },
    )?;
    let in_steps_ns: f64 =
        all.iter().flat_map(|series| &series.steps).map(|step| step.kernel_ns as f64).sum();
    Ok(in_steps_ns >= MIN_COVERAGE * totals.iter().sum::<f64>())
}

fn scope(trace: &Trace, all: &[Series], warm_up: usize) -> Scope {
    let mut scope = vec![Vec::new(); trace.processes().len()];
    for series in all {
        let stretches = &mut scope[series.process];
        stretches.extend(steady(series, warm_up).iter().map(|step| step.host_ns.clone()));
        join_intervals(stretches);
    }
    scope
}

impl Run {
    /// Whether events are missing, which would pass for a speed-up. A worker's `_exit` loses none.
    pub(super) fn is_incomplete(&self) -> bool {
        let is_intact = |process: &Process| {
            process.is_complete()
                || process.outcome == Some(Outcome::Abrupt)
                    && process.dropped() + process.damaged_segments() == 0
        };
        !self.trace.processes().iter().all(is_intact)
    }

    /// The processes that ran kernels.
    pub(super) fn workers(&self) -> usize {
        self.trace.processes().iter().filter(|process| process.row_count(Kernel::TABLE) > 0).count()
    }

    pub(super) fn gpu_models(&self) -> std::collections::BTreeSet<&str> {
        let devices = self.trace.processes().iter().flat_map(|process| process.devices.values());
        devices
            .filter_map(|device| device.architecture.as_deref())
            .filter(|name| name.starts_with("gfx"))
            .collect()
    }
}
