//! Whether a diff passes `--fail-over`, and whether it may be trusted to.

use super::runs::{Footing, Run};
use super::{By, Change, Diff, Section, Verdict};

/// Below this share of its section's time, a row counts only through the total.
pub(super) const MIN_SHARE: f64 = 0.05;
/// Unrelated programs still share the runtime's own kernels.
const MIN_COMMON_SHARE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Passed,
    Failed,
    /// With the reason.
    Undecided(String),
}

impl Diff {
    /// `None` without a threshold.
    pub fn gate(&self) -> Option<Gate> {
        self.options.fail_over_percent?;
        let is_unsure = |change: &&Change| change.verdict == Verdict::Unsure;
        Some(match (&self.obstacle, self.suspects().find(is_unsure)) {
            (Some(obstacle), _) => Gate::Undecided(obstacle.clone()),
            _ if self.changes.iter().any(|change| change.fails) => Gate::Failed,
            (None, Some(change)) => Gate::Undecided(format!(
                "{}, but ran too seldom to tell that from noise: compare several runs",
                change.describe()
            )),
            (None, None) => Gate::Passed,
        })
    }

    /// The host's time in a range is noisy and mostly waiting, so ranges count if asked for or alone.
    pub(super) fn is_about_ranges(&self) -> bool {
        let has_only_ranges = self.changes.iter().all(|change| change.section >= Section::Range);
        self.options.by.map_or(has_only_ranges && !self.changes.is_empty(), |by| by == By::Range)
    }

    /// Tells the rows that matter and are slower than the threshold allows, whatever the noise.
    fn suspicion(&self) -> impl Fn(&Change) -> bool + use<> {
        let (limit, is_about_ranges) = (self.options.fail_over_percent, self.is_about_ranges());
        let is_won_back = self.section(Section::Total).any(|total| total.verdict == Verdict::Faster);
        move |change| {
            let counts = match change.section {
                Section::Step | Section::Total => true,
                Section::Kernel => !is_won_back,
                Section::Range | Section::RangeGpu => is_about_ranges,
            };
            counts && change.share >= MIN_SHARE && limit.is_some() && change.percent > limit
        }
    }

    pub(super) fn suspects(&self) -> impl Iterator<Item = &Change> {
        let is_suspect = self.suspicion();
        self.changes.iter().filter(move |change| is_suspect(change))
    }

    pub(super) fn mark_failures(&mut self) {
        let (is_suspect, can_judge) = (self.suspicion(), self.obstacle.is_none());
        for change in &mut self.changes {
            change.fails = can_judge && change.verdict == Verdict::Slower && is_suspect(change);
        }
        self.changes.sort_by_key(|change| (change.section, !change.fails));
    }

    /// Totals of less work are smaller even if each call is slower, so they can fail but not pass.
    pub(super) fn find_shortfall(&self, footing: &Footing) -> Option<String> {
        let section = if self.is_about_ranges() { Section::Range } else { Section::Total };
        let gained: f64 = self.section(section).map(|change| change.after.calls - change.before.calls).sum();
        (footing.warning.is_some() && gained < 0.0 && self.gate() == Some(Gate::Passed))
            .then(|| "the steps do not match and there are fewer calls, which could hide a slowdown".into())
    }

    pub(super) fn find_obstacle(&self, runs: &[&Run], footing: &Footing) -> Option<String> {
        let has_kernels = self.section(Section::Kernel).next().is_some();
        let (section, what) = match self.options.by {
            _ if self.is_about_ranges() => (Section::Range, "ranges"),
            None if !has_kernels && !self.changes.is_empty() => (Section::Step, "steps"),
            Some(By::Step) => (Section::Step, "matching steps"),
            _ => (Section::Kernel, "timed kernels"),
        };
        for (run, measured) in runs.iter().zip(&footing.runs) {
            let label = &run.label;
            let mut entries = measured.profile.entries.iter();
            if !entries.any(|(key, entry)| key.0 == section && entry.sample.total_ns > 0) {
                return Some(format!("{label} has no {what} to compare"));
            }
            if run.is_incomplete() {
                return Some(format!("{label} is incomplete, and what it lacks could hide a slowdown"));
            }
            if run.workers() != runs[0].workers() {
                let (first, own) = (runs[0].workers(), run.workers());
                return Some(format!(
                    "the processes with kernels are {first} in {} and {own} in {label}",
                    runs[0].label
                ));
            }
        }
        if self.options.step.is_some() && !footing.is_marked {
            return Some("not every run has whole steps of that name".into());
        }
        let common = self.section(section).filter(|change| change.is_on_both_sides());
        let is_related =
            footing.is_marked || common.map(|change| change.share).sum::<f64>() >= MIN_COMMON_SHARE;
        (!is_related).then(|| format!("the runs have almost no {what} in common"))
    }
}
