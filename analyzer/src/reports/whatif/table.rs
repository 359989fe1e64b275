//! The table of scenarios, and the assumptions under it.

use super::{Assumed, Outcome, Speedup, WhatIf};
use crate::model::{Result, Trace, Window};
use crate::reports::ranks::{Member, Ranks};
use crate::reports::{KERNELS, Request};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::{counted, duration};

struct Row {
    outcome: Outcome,
    recorded_ns: u64,
    predicted_ns: u64,
}

impl Row {
    fn percent(&self, gain_ns: i64) -> f64 {
        100.0 * gain_ns as f64 / self.recorded_ns as f64
    }
}

pub fn whatif<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let speedups = asked.speedups.iter().map(|text| text.parse()).collect::<Result<Vec<Speedup>>>()?;
    let all = WhatIf::of(trace, asked.window, &speedups)?;
    let row = |outcome: &Outcome| Row {
        outcome: outcome.clone(),
        recorded_ns: all.recorded_ns,
        predicted_ns: all.predicted_ns(outcome),
    };
    let mut report = Report::new(trace, fields(), all.outcomes.iter().map(row).collect());
    if !all.outcomes.is_empty() {
        let what = if asked.window == Window::ALL { "run" } else { "window" };
        report.notes.push(format!(
            "The {what} took {}. Naive is the kernel time saved; Gain is how much sooner the run would end.",
            duration(all.recorded_ns)
        ));
        report.notes.extend(assumptions(all.assumed).into_iter().map(|text| format!("Assumed: {text}.")));
    }
    let mut report = KERNELS.explain(report, trace, asked.window);
    if !all.outcomes.is_empty() {
        report.own_warnings.extend(kept_waits(&Ranks::unfiltered(trace, asked.window)?));
    }
    Ok(report)
}

/// The replay does not couple ranks, which misleads as soon as they wait for each other.
fn kept_waits(ranks: &Ranks) -> Option<String> {
    let (straggler, _) = ranks.straggler()?;
    let advice = match (ranks.member, straggler.number) {
        (Member::Rank, Some(number)) => format!(". Add `--rank {number}` to see what that rank would gain"),
        (Member::Process, _) => ". Name only that process's file to see what it would gain".into(),
        _ => String::new(),
    };
    Some(format!(
        "these gains can be far off: ranks wait for each other, most for {}, and a collective's time includes \
         waiting. The replay takes that for work, so it can show too little gain for compute and too much for \
         collectives{advice}",
        straggler.name
    ))
}

fn fields() -> Vec<Field<Row>> {
    let new = Field::<Row>::new;
    vec![
        new("name", "Kernels", Unit::Name, |row| row.outcome.scenario.name().into()),
        new("speed", "Speed", Unit::Id, |row| {
            row.outcome.scenario.factor().map(|factor| format!("{factor}×")).into()
        })
        .shown(Shown::ToPeople),
        Field::data("factor", Unit::Number, |row| row.outcome.scenario.factor().into()),
        Field::data("calls", Unit::Count, |row| row.outcome.calls.into()),
        new("kernel_ns", "Total", Unit::Duration, |row| row.outcome.kernel_ns.into()).shown(Shown::IfRoom),
        new("naive_gain_ns", "Naive", Unit::Duration, |row| row.outcome.naive_gain_ns.into()),
        new("gain_ns", "Gain", Unit::Duration, |row| row.outcome.gain_ns.into()),
        new("gain_percent", "Of run", Unit::Percent, |row| row.percent(row.outcome.gain_ns).into()),
        Field::data("recorded_ns", Unit::Duration, |row| row.recorded_ns.into()),
        new("predicted_ns", "Run time", Unit::Duration, |row| row.predicted_ns.into()),
    ]
}

fn assumptions(assumed: Assumed) -> Vec<String> {
    let mut texts = vec![
        "the host's own time, launch latency, copies and all other kernels last as long as they did, and work \
         that overlaps does not compete for the GPU"
            .to_owned(),
    ];
    let mut add = |count: u64, one: &str, many: &str, rest: &str| {
        texts.extend((count > 0).then(|| format!("{} {rest}", counted(count, one, many))));
    };
    add(
        assumed.unlinked,
        "kernel or copy that has no recorded call keeps",
        "kernels and copies that have no recorded call keep",
        "the gap to the work before. If the host could not launch any faster, the gain is less",
    );
    add(
        assumed.gpu_waits,
        "kernel or copy",
        "kernels and copies",
        "that started late, for a cause that the trace lacks, waited for the work that ended last",
    );
    add(
        assumed.host_waits,
        "blocking call",
        "blocking calls",
        "whose stream or event is unknown waited for the work that ended last",
    );
    add(assumed.stalls, "slow call", "slow calls", "waited for room in a full queue");
    add(
        assumed.thread_waits,
        "time",
        "times",
        "a silent thread was waiting for another that waited for the GPU",
    );
    if assumed.processes > 1 {
        texts.push(format!(
            "each of the {} waits only for those that ended before it began. Collectives last as long as \
             they did",
            counted(assumed.processes, "process", "processes")
        ));
    }
    texts
}
