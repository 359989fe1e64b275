//! Two runs, or two sets of runs, compared by step, kernel and range, with change told from noise.

mod gate;
mod maths;
mod noise;
mod profile;
mod prose;
mod runs;
mod sample;
mod view;

use indexmap::IndexMap;

pub use gate::Gate;
pub use runs::{Basis, Run};

use crate::model::{Error, RangeName, Result, Trace, Window};
use maths::mean;
use noise::{Estimate, Spent};
use runs::Measured;

/// The chance of any false alarm in a section.
const FALSE_ALARMS: f64 = 0.05;
/// One run of each side cannot show how runs differ, so changes up to this are taken for drift.
const SINGLE_RUN_FLOOR_PERCENT: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Kernel,
    Range,
    Step,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub window: Window,
    pub step: Option<RangeName>,
    /// `None` for all of them.
    pub by: Option<By>,
    pub fail_over_percent: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
    Step,
    /// All kernels together.
    Total,
    Kernel,
    /// A range's time on the host.
    Range,
    /// The time of the kernels launched inside a range.
    RangeGpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Slower,
    Faster,
    /// Within noise.
    Same,
    /// Too few calls to measure noise.
    Unsure,
    New,
    Vanished,
}

/// A side's mean over its runs.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub ns: f64,
    pub calls: f64,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub section: Section,
    pub name: String,
    pub before: Side,
    pub after: Side,
    /// Of the time, without stalls.
    pub percent: Option<f64>,
    /// The slowdown that noise could explain.
    pub noise_percent: Option<f64>,
    /// Of its section's time, on the side where that is more.
    pub share: f64,
    /// The blocks of calls that were set aside.
    pub stalls: u64,
    pub verdict: Verdict,
    pub fails: bool,
}

pub struct Diff {
    /// By section; in each what changed comes first, by the time that it gained or lost.
    pub changes: Vec<Change>,
    pub basis: Basis,
    /// The number of runs before and after.
    pub runs: [usize; 2],
    /// Why the runs cannot be compared.
    pub obstacle: Option<String>,
    pub warnings: Vec<String>,
    options: Options,
    /// A table asks its trace for warnings, and these are of many.
    no_trace: Trace,
}

impl Options {
    fn shows(&self, section: Section) -> bool {
        self.by.is_none_or(|by| match section {
            Section::Step => by == By::Step,
            Section::Total | Section::Kernel => by == By::Kernel,
            Section::Range | Section::RangeGpu => by == By::Range,
        })
    }
}

impl Diff {
    pub fn new(before: &[Run], after: &[Run], mut options: Options) -> Result<Self> {
        if before.is_empty() || after.is_empty() {
            return Err(Error::Unmet("each side needs a run".into()));
        }
        if before[0].trace.filter().name.is_some() {
            options.by.get_or_insert(By::Kernel);
        }
        let runs: Vec<_> = before.iter().chain(after).collect();
        runs.iter().for_each(|run| run.trace.judge(run.trace.narrowed(options.window)));
        let footing = runs::measure(&runs, &options)?;
        let (before_runs, after_runs) = footing.runs.split_at(before.len());
        let mut diff = Self {
            changes: compare([before_runs, after_runs], &options),
            basis: footing.basis,
            runs: [before.len(), after.len()],
            obstacle: None,
            warnings: Vec::new(),
            options,
            no_trace: Trace::of_files(Vec::new())?,
        };
        diff.obstacle = diff.find_obstacle(&runs, &footing);
        diff.mark_failures();
        diff.obstacle = diff.find_shortfall(&footing).or(diff.obstacle);
        diff.warnings = [prose::run_warnings(&runs), Vec::from_iter(footing.warning), diff.doubts()].concat();
        Ok(diff)
    }

    pub fn section(&self, section: Section) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.section == section)
    }
}

fn compare(sides: [&[Measured]; 2], options: &Options) -> Vec<Change> {
    let total = (Section::Total, String::new());
    let entries = sides.into_iter().flatten().flat_map(|run| &run.profile.entries);
    let mut names: IndexMap<_, _> = entries.map(|(key, entry)| (key, entry.name.as_str())).collect();
    if names.keys().any(|key| key.0 == Section::Kernel) {
        names.insert(&total, "all kernels");
    }
    let mut rows: Vec<_> = names.into_iter().map(|(key, name)| estimate(sides, key, name)).collect();
    rows.sort_by_key(|(change, _)| change.section);
    // Whoever sets a lower threshold vouches for a steadier machine.
    let floor_percent = match sides.map(<[_]>::len) {
        [1, 1] => SINGLE_RUN_FLOOR_PERCENT.min(options.fail_over_percent.unwrap_or(f64::MAX)),
        _ => 0.0,
    };
    rows.chunk_by_mut(|a, b| a.0.section == b.0.section).for_each(|section| judge(section, floor_percent));
    let mut changes: Vec<_> = rows.into_iter().map(|(change, _)| change).collect();
    changes.sort_by(|a, b| {
        let order = |change: &Change| (change.section, !change.is_news());
        let size = |change: &Change| (change.after.ns - change.before.ns).abs();
        order(a)
            .cmp(&order(b))
            .then(size(b).total_cmp(&size(a)))
            .then(b.share.total_cmp(&a.share))
            .then_with(|| a.name.cmp(&b.name))
    });
    changes
}

fn estimate(sides: [&[Measured]; 2], key: &(Section, String), name: &str) -> (Change, Option<Estimate>) {
    let spent = sides.map(|runs| runs.iter().map(|run| run.spent(key)).collect::<Vec<_>>());
    let [before, after] = spent.each_ref().map(|runs| Side {
        ns: mean(runs.iter().map(Spent::ns)),
        calls: mean(runs.iter().map(Spent::calls)),
    });
    let estimate = Estimate::of(&spent[0], &spent[1]);
    let change = Change {
        section: key.0,
        name: name.into(),
        before,
        after,
        percent: estimate.as_ref().map(|estimate| 100.0 * (estimate.ratio - 1.0)),
        noise_percent: None,
        share: 0.0,
        stalls: estimate.as_ref().map_or(0, |estimate| estimate.stalls),
        verdict: match (before.calls > 0.0, after.calls > 0.0) {
            (false, _) => Verdict::New,
            (_, false) => Verdict::Vanished,
            _ => Verdict::Unsure,
        },
        fails: false,
    };
    (change, estimate)
}

/// Bonferroni's correction, weighted: half of the allowance is shared equally, and half by time.
fn judge(section: &mut [(Change, Option<Estimate>)], floor_percent: f64) {
    let times = || section.iter().map(|(change, _)| [change.before.ns, change.after.ns]);
    let sums = [0, 1].map(|side| times().map(|ns| ns[side]).sum::<f64>().max(f64::MIN_POSITIVE));
    // Ranges nest, so they are measured against the longest.
    let wholes = match section[0].0.section {
        Section::Range | Section::RangeGpu => {
            [0, 1].map(|side| times().map(|ns| ns[side]).fold(1.0, f64::max))
        }
        _ => sums,
    };
    let (count, floor) = (section.len() as f64, (floor_percent / 100.0).ln_1p());
    let weighed = |(change, estimate): &(Change, Option<Estimate>)| match estimate {
        Some(estimate) if change.section == Section::Kernel => {
            (change.before.ns * estimate.ratio.ln(), change.before.ns)
        }
        _ => (0.0, 0.0),
    };
    let all = section.iter().map(weighed).fold((0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1));
    for row in section {
        let (own, (change, estimate)) = (weighed(row), row);
        change.share = (change.before.ns / wholes[0]).max(change.after.ns / wholes[1]);
        let allowance = FALSE_ALARMS * (1.0 / count + change.before.ns / sums[0]) / 2.0;
        let Some(estimate) = estimate else { continue };
        let Some(margin) = estimate.margin(allowance) else { continue };
        let moved = estimate.ratio.ln();
        // Drift moves all kernels together, so one of them must pass what the others did too.
        let drift = (all.0 - own.0) / (all.1 - own.1).max(1.0) * moved.signum();
        let margin = margin.max(floor) + drift.clamp(0.0, floor);
        change.noise_percent = Some(100.0 * margin.exp_m1());
        change.verdict = match moved {
            _ if moved > margin => Verdict::Slower,
            _ if moved < -margin => Verdict::Faster,
            _ => Verdict::Same,
        };
    }
}

impl Change {
    fn is_news(&self) -> bool {
        !matches!(self.verdict, Verdict::Same | Verdict::Unsure) || self.has_other_calls()
    }

    fn has_other_calls(&self) -> bool {
        (self.after.calls - self.before.calls).abs() > 1e-9 * self.before.calls
    }

    fn is_on_both_sides(&self) -> bool {
        !matches!(self.verdict, Verdict::New | Verdict::Vanished)
    }
}
