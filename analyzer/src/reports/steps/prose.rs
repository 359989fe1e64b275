//! What the tables of steps say in words.

use super::{Causes, MAX_STEPS, Pace, Series, Source};
use crate::model::Trace;
use crate::names::{clip, printable, shorten};
use crate::units::{count, counted, duration, percent};

const NAME_WIDTH: usize = 48;

impl Source {
    /// Completes "Steps are …".
    pub fn describe(&self) -> String {
        match self {
            Self::Range(name) => format!("the ranges named `{}`", clip(&printable(name), NAME_WIDTH)),
            Self::Kernels { anchor, length, .. } => {
                let kernels = counted(*length as u64, "kernel", "kernels");
                format!("the repeats of a sequence of {kernels}, marked by `{}`", shorten(anchor, NAME_WIDTH))
            }
        }
    }
}

/// Where the steps come from, and what was left out.
pub(super) fn origins(trace: &Trace, all: &[Series]) -> Vec<String> {
    let Some(first) = all.first() else { return Vec::new() };
    let others = all.iter().filter(|series| series.source != first.source).count() as u64;
    let mut notes = vec![match others {
        0 => format!("Steps are {}.", first.source.describe()),
        _ => format!(
            "In {}, steps are {}; they differ in {}.",
            trace.processes()[first.process].title(),
            first.source.describe(),
            counted(others, "other process", "other processes")
        ),
    }];
    if all.iter().any(|series| matches!(series.source, Source::Kernels { may_be_layers: true, .. })) {
        notes.push("The GPU does not pause between them: if the trace holds a single iteration, they are its layers.".into());
    }
    let without = (trace.processes().len() - all.len()) as u64;
    if without > 0 {
        notes.push(format!("{} no steps.", counted(without, "process has", "processes have")));
    }
    let cut: u64 = all.iter().map(|series| series.cut).sum();
    if cut > 0 {
        notes.push(format!(
            "Left out: {} that a pause or an end of recording cut.",
            counted(cut, "step", "steps")
        ));
    }
    notes
}

pub(super) fn truncation(all: &[Series]) -> Option<String> {
    let most = count(MAX_STEPS as u64);
    let warning =
        format!("only the first steps are kept, {most} among all processes: --since shows later ones");
    all.iter().any(|series| series.is_truncated).then_some(warning)
}

/// How much the slow steps cost.
pub(super) fn slowness(all: &[Series]) -> Option<String> {
    let (mut slow, mut steady, mut lost_ns, mut total_ns) = (0, 0, 0u128, 0u128);
    for series in all {
        let median_ns = Pace::of(series.steady())?.median_ns();
        for step in series.steady() {
            steady += 1;
            total_ns += u128::from(step.duration_ns);
            slow += u64::from(step.is_slow);
            lost_ns += u128::from(if step.is_slow { step.duration_ns - median_ns } else { 0 });
        }
    }
    (slow > 0).then(|| {
        format!(
            "{} of {} steady steps {} slow, which costs {} ({} of their time): `--by cause` says why.",
            count(slow),
            count(steady as u64),
            if slow == 1 { "is" } else { "are" },
            duration(lost_ns),
            percent(100.0 * lost_ns as f64 / total_ns as f64)
        )
    })
}

pub(super) fn comparison(causes: &Causes) -> Vec<String> {
    let steps = counted(causes.slow_steps, "step takes", "steps take");
    let subject = match causes.is_slowest_tenth {
        true => {
            format!("No step stands out as slow. The slowest {}", steps.strip_prefix("1 ").unwrap_or(&steps))
        }
        false => steps.replacen(" step", " slow step", 1),
    };
    let [slow, extra, typical] =
        [causes.duration.slow_ns, causes.duration.extra_ns(), causes.duration.typical_ns]
            .map(|ns| duration(ns.round() as u64));
    vec![
        format!("{subject} {slow}, which is {extra} more than a typical step's {typical}."),
        "Times and counts are means for one step. The host and the GPU work at once, so rows overlap.".into(),
    ]
}
