//! A diff in sentences.

use indexmap::IndexMap;

use super::{Basis, Change, Diff, Gate, Run, Section, Verdict};
use crate::names::shorten;
use crate::units::{counted, duration};

const NAME_WIDTH: usize = 32;
/// Stalls that move a total by less go unmentioned.
const NOTABLE_STALL_PERCENT: f64 = 2.0;

/// Each warning once, with the runs that it is true of.
pub(super) fn run_warnings(runs: &[&Run]) -> Vec<String> {
    let mut said = IndexMap::<_, Vec<_>>::new();
    for run in runs {
        run.trace
            .warnings()
            .into_iter()
            .for_each(|warning| said.entry(warning).or_default().push(&*run.label));
    }
    let sentence = |(warning, labels): (String, Vec<&str>)| match labels.len() == runs.len() {
        true => format!("every run: {warning}"),
        false => format!("{}: {warning}", labels.join(", ")),
    };
    let mut warnings: Vec<_> = said.into_iter().map(sentence).collect();
    let mut models: Vec<_> =
        runs.iter().map(|run| run.gpu_models()).filter(|models| !models.is_empty()).collect();
    models.dedup();
    if let [first, other, ..] = &models[..] {
        let [first, other] = [first, other].map(|models| Vec::from_iter(models.iter().copied()).join(", "));
        warnings.push(format!("the runs are from different GPUs: {first} and {other}"));
    }
    warnings
}

impl Change {
    /// `step time rose 9.8%`.
    pub(super) fn describe(&self) -> String {
        let name = shorten(&self.name, NAME_WIDTH);
        let subject = match self.section {
            Section::Step => "step time".into(),
            Section::Total => "kernel time".into(),
            Section::Kernel => name,
            Section::Range => format!("host time in {name}"),
            Section::RangeGpu => format!("GPU time in {name}"),
        };
        match self.percent {
            Some(percent) if percent.abs() < 0.05 => format!("{subject} did not move"),
            Some(percent) => {
                format!("{subject} {} {:.1}%", if percent > 0.0 { "rose" } else { "fell" }, percent.abs())
            }
            None => format!("{subject} changed"),
        }
    }
}

impl Diff {
    /// The answer to "did my change help?".
    pub fn headline(&self) -> String {
        if let Some(obstacle) = &self.obstacle {
            return format!("Cannot compare: {obstacle}.");
        }
        let wholes = self.wholes();
        let moved = |verdict| wholes.iter().find(|change| change.verdict == verdict);
        let (word, lead) = match (moved(Verdict::Slower), moved(Verdict::Faster), wholes.first()) {
            (Some(slower), Some(faster), _) => {
                return format!("Mixed: {}, but {}.", faster.describe(), slower.describe());
            }
            (Some(slower), None, _) => ("Slower", slower),
            (None, Some(faster), _) => ("Faster", faster),
            (None, None, Some(first)) if first.verdict == Verdict::Same => ("No clear change", first),
            (None, None, Some(first)) => ("Too few calls to tell", first),
            (None, None, None) => return "Nothing to compare.".into(),
        };
        let is_moved = |change: &&Change| matches!(change.verdict, Verdict::Slower | Verdict::Faster);
        let part = self.changes.iter().filter(is_moved).find(|change| change.fails || change.is_notable());
        if let (Verdict::Same, Some(part)) = (lead.verdict, part) {
            return format!("No clear change overall: {}, but {}.", lead.describe(), part.describe());
        }
        let [before, after] = [lead.before, lead.after].map(|side| duration(side.ns.round() as u128));
        let noise = lead.noise_percent.map(|noise| format!(" (noise ±{noise:.1}%)")).unwrap_or_default();
        let stalls = if lead.is_moved_by_stalls() { " without stalls" } else { "" };
        format!("{word}: {}{stalls}{noise}, from {before} to {after}.", lead.describe())
    }

    /// The rows that stand for a whole run.
    fn wholes(&self) -> Vec<&Change> {
        if !self.is_about_ranges() {
            return self.changes.iter().filter(|change| change.section <= Section::Total).collect();
        }
        let longest = |section| {
            let common = self.section(section).filter(|change| change.is_on_both_sides());
            common.max_by(|a, b| a.before.ns.total_cmp(&b.before.ns))
        };
        [Section::Range, Section::RangeGpu].into_iter().filter_map(longest).collect()
    }

    /// The lines under the headline: the gate's outcome, and what the figures rest on.
    pub(super) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if let (Some(gate), Some(limit)) = (self.gate(), self.options.fail_over_percent) {
            let failures: Vec<_> = self.changes.iter().filter(|change| change.fails).collect();
            let more =
                if failures.len() > 1 { format!(", and {} more", failures.len() - 1) } else { "".into() };
            remarks.push(match gate {
                Gate::Passed => format!("Passes the {limit}% limit."),
                Gate::Failed => format!("Fails the {limit}% limit: {}{more}.", failures[0].describe()),
                Gate::Undecided(_) if self.obstacle.is_some() => {
                    format!("The {limit}% limit was not checked.")
                }
                Gate::Undecided(why) => format!("Cannot check the {limit}% limit: {why}."),
            });
        }
        if self.changes.is_empty() {
            return remarks;
        }
        remarks.extend(self.kernel_counts());
        let times = match self.basis {
            Basis::PerStep => "Times are for one step, without warm-up.",
            Basis::Total if self.options.by == Some(super::By::Step) => "Warm-up is left out.",
            Basis::Total => "Times are totals.",
        };
        remarks.push(match self.runs {
            [1, 1] => format!("{times} With one run a side, run-to-run noise is unknown."),
            [before, after] => {
                format!(
                    "{times} Means of {} before and {after} after.",
                    counted(before as u64, "run", "runs")
                )
            }
        });
        remarks
    }

    fn kernel_counts(&self) -> Option<String> {
        use Verdict::*;
        let count = |verdict: Verdict| {
            let count = self.section(Section::Kernel).filter(|change| change.verdict == verdict).count();
            (count > 0).then(|| format!("{count} {}", verdict.for_people()))
        };
        let counts: Vec<_> =
            [Slower, Faster, New, Vanished, Same, Unsure].into_iter().filter_map(count).collect();
        (!counts.is_empty()).then(|| format!("Kernels: {}.", counts.join(", ")))
    }

    /// What a pass could hide.
    pub(super) fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::from_iter(self.obstacle.iter().map(|why| format!("cannot compare: {why}")));
        if let Some(change) = self.suspects().find(|change| change.verdict == Verdict::Same) {
            doubts.push(format!("{}, past the limit but within noise: compare more runs", change.describe()));
        }
        if self.wholes().into_iter().any(Change::is_moved_by_stalls) {
            doubts.push(
                "a few stalls were set aside; if they come with the change, several runs a side will show it"
                    .into(),
            );
        }
        doubts
    }
}

impl Change {
    fn is_notable(&self) -> bool {
        self.section == Section::Kernel && self.share >= super::gate::MIN_SHARE
    }

    pub(super) fn is_moved_by_stalls(&self) -> bool {
        let with_stalls = 100.0 * (self.after.ns / self.before.ns - 1.0);
        self.percent.is_some_and(|percent| (percent - with_stalls).abs() >= NOTABLE_STALL_PERCENT)
    }
}

impl Verdict {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Same => "same",
            Self::Unsure => "unsure",
            Self::New => "new",
            Self::Vanished => "vanished",
        }
    }

    pub(super) fn for_people(self) -> &'static str {
        match self {
            Self::Same => "within noise",
            Self::Unsure => "too rare to tell",
            other => other.name(),
        }
    }
}
