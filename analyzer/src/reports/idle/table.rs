//! `report idle`.

use roctape_collector::format::tables::Domain;

use super::{Cause, Charge, Idle, IdleGap};
use crate::model::{Result, Trace, Window};
use crate::reports::{CALLS, COPIES, KERNELS, RANGES, SAMPLES};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units::{counted, duration, percent};

/// `by` is `cause`, `range`, `gap` or `function`.
pub fn idle<'t>(trace: &'t Trace, window: Window, by: &str) -> Result<Report<'t>> {
    let idle = Idle::of(trace, window)?;
    let (unlinked_ns, idle_ns) = (idle.charged_ns(|cause| cause == Cause::Unlinked), idle.idle_ns);
    let (summary, blame) = (summary(&idle), idle.blame_in_words());
    let shares = |charges: Vec<Charge>| charges.into_iter().map(|charge| (charge, idle_ns)).collect();
    let report = match by {
        "gap" => gaps(trace, &idle),
        "function" => functions(trace, &idle),
        "range" => Report::new(trace, charge_fields(trace, true), shares(idle.by_range)),
        _ => Report::new(trace, charge_fields(trace, false), shares(idle.by_cause)),
    };
    let mut report = KERNELS.explain(report, trace, window);
    report.notes.extend(summary.into_iter().chain(blame));
    if by == "function" && idle_ns > 0 {
        report.if_empty = match SAMPLES.is_traced(trace) {
            true => "No sample of a launching thread fell in a gap that the host caused.",
            false => "Naming functions needs CPU samples. Record with --sample-cpu HZ.",
        }
        .into();
    } else if idle.gpus > 0 {
        report.if_empty = match trace.filter().skips_rows() {
            _ if trace.lacks_kernels(window) => {
                "Idle time is unknown while a capture filter leaves kernels out."
            }
            true => "No idle gap comes before work that matches the filters.",
            false if window == Window::ALL => "No GPU was idle between its first work and its last.",
            false => "No GPU was idle in this window, between its first work and its last.",
        }
        .into();
    }
    for topic in [COPIES, CALLS].into_iter().chain((by == "range").then_some(RANGES)) {
        report.own_warnings.extend(trace.untraced_warnings(topic.domain, topic.what));
    }
    if unlinked_ns > 0 {
        let share = percent(100.0 * unlinked_ns as f64 / idle_ns as f64);
        report.own_warnings.push(format!(
            "{share} of the idle time has no known cause: the next work is not linked to a launch"
        ));
    }
    Ok(report)
}

fn summary(idle: &Idle) -> Option<String> {
    let share = |ns: u64, of_ns: u64| percent(100.0 * ns as f64 / of_ns as f64);
    let (time, gaps) = (duration(idle.idle_ns), counted(idle.gaps, "gap", "gaps"));
    let whose = if idle.gpus > 1 { format!("The {} GPUs were", idle.gpus) } else { "The GPU was".into() };
    let host = match idle.charged_ns(Cause::is_host) {
        0 => String::new(),
        host_ns => format!(
            " For {} of that, the host had not yet launched the next work.",
            share(host_ns, idle.idle_ns)
        ),
    };
    let of_active = share(idle.idle_ns, idle.active_ns);
    (idle.gaps > 0).then(|| {
        format!("{whose} idle for {time} in {gaps}: {of_active} of the time from first work to last.{host}")
    })
}

/// What people read for a cause and its name.
fn phrase(cause: Cause, name: Option<&str>, without_range: &str) -> String {
    match (cause, name) {
        (Cause::OwnCode | Cause::Host, Some(range)) => format!("in {range}"),
        (_, Some(call)) => call.into(),
        (Cause::OwnCode | Cause::Host, None) => without_range.into(),
        (Cause::LaunchLatency, None) => "just launched".into(),
        (Cause::Dispatch, None) => "between queued work".into(),
        (Cause::Dependency, None) => "queued but held back".into(),
        (_, None) => "launch unknown".into(),
    }
}

/// A charge, and all idle time.
type Share = (Charge, u64);

fn charge_fields(trace: &Trace, by_range: bool) -> Vec<Field<Share>> {
    let place: fn(&Share) -> Value = match trace.has_window_without(Domain::Markers) {
        true => |(row, _)| phrase(row.cause, row.name.as_deref(), "range unknown").into(),
        false => |(row, _)| phrase(row.cause, row.name.as_deref(), "outside any range").into(),
    };
    let detail: Field<Share> = Field::new("detail", "Where", Unit::Name, place);
    vec![
        Field::new("cause", "Cause", Unit::Text, |(row, _)| row.cause.name().into()),
        Field::<Share>::new("name", if by_range { "Range" } else { "Name" }, Unit::Name, |(row, _)| {
            row.name.as_deref().into()
        })
        .shown(Shown::ToPrograms),
        detail.shown(Shown::ToPeople),
        Field::new("idle_ns", "Idle", Unit::Duration, |(row, _)| row.idle_ns.into()),
        Field::new("percent", "Share", Unit::Percent, |(row, all_ns)| {
            (100.0 * row.idle_ns as f64 / *all_ns as f64).into()
        }),
        Field::new("gaps", "Gaps", Unit::Count, |(row, _)| row.gaps.into()),
        Field::new("max_ns", "Longest", Unit::Duration, |(row, _)| row.max_ns.into()),
        Field::<Share>::new("max_at_ns", "At", Unit::Moment, |(row, _)| row.max_at_ns.into())
            .shown(Shown::IfRoom),
    ]
}

/// The host's part of the idle time is divided as its samples are.
fn functions<'t>(trace: &'t Trace, idle: &Idle) -> Report<'t> {
    /// With its samples, their share of all, and the host's part.
    type Row = (String, u64, f64, u64);
    let fields: Vec<Field<Row>> = vec![
        Field::new("function", "Function", Unit::Name, |(name, ..)| name.as_str().into()),
        Field::new("samples", "Samples", Unit::Count, |&(_, samples, ..)| samples.into()),
        Field::new("percent", "Share", Unit::Percent, |&(_, _, share, _)| (100.0 * share).into()),
        Field::new("idle_ns", "Idle, about", Unit::Duration, |&(.., share, ns)| {
            ((share * ns as f64).round() as u64).into()
        }),
    ];
    let (all, host_ns) = (idle.samples() as f64, idle.charged_ns(Cause::is_host));
    let row = |(name, samples): &(String, u64)| (name.clone(), *samples, *samples as f64 / all, host_ns);
    Report::new(trace, fields, idle.by_function.iter().map(row).collect())
}

fn gaps<'t>(trace: &'t Trace, idle: &Idle) -> Report<'t> {
    type Row = (IdleGap, Option<u64>);
    let gpu = Field::<Row>::new("gpu", "GPU", Unit::Name, |(gap, _)| gap.gpu.as_str().into());
    let fields: Vec<Field<Row>> = vec![
        Field::new("start_ns", "Start", Unit::Moment, |(gap, _)| gap.start_ns.into()),
        Field::new("duration_ns", "Idle", Unit::Duration, |(gap, _)| gap.duration_ns.into()),
        gpu.shown(if idle.gpus > 1 { Shown::Always } else { Shown::ToPrograms }),
        Field::data("cause", Unit::Text, |(gap, _)| gap.cause.name().into()),
        Field::data("name", Unit::Name, |(gap, _)| gap.name.as_deref().into()),
        Field::data("cause_ns", Unit::Duration, |(gap, _)| gap.cause_ns.into()),
        Field::<Row>::new("mostly", "Mostly", Unit::Name, |(gap, _)| match (gap.cause, &gap.name) {
            (Cause::OwnCode | Cause::Host, Some(range)) => format!("{} in {range}", gap.cause.name()).into(),
            (_, name) => name.as_deref().unwrap_or(gap.cause.name()).into(),
        })
        .shown(Shown::ToPeople),
        Field::<Row>::new("function", "Function", Unit::Name, |(gap, _)| gap.function.as_deref().into())
            .shown(if idle.by_function.is_empty() { Shown::ToPrograms } else { Shown::Always }),
        Field::new("previous", "Previous", Unit::Name, |(gap, _)| gap.previous.as_deref().into()),
        Field::new("next", "Next", Unit::Name, |(gap, _)| gap.next.as_str().into()),
        Field::data("pid", Unit::Id, |&(_, pid)| pid.into()),
        Field::data("thread", Unit::Id, |(gap, _)| gap.thread.into()),
    ];
    let rows = idle.longest.iter().map(|gap| (gap.clone(), trace.processes()[gap.process].pid())).collect();
    let mut report = Report::new(trace, fields, rows);
    report.omitted = idle.gaps as usize - idle.longest.len();
    report
}
