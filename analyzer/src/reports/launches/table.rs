//! `report launches`.

use super::{GraphReplays, KernelLaunches};
use crate::model::{Result, Trace, Window};
use crate::reports::{CALLS, Idle, KERNELS, Stretch};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units::{count, counted, duration};

/// `by` is `kernel`, `stretch` or `graph`.
pub fn launches<'t>(trace: &'t Trace, window: Window, by: &str) -> Result<Report<'t>> {
    let (report, none) = match by {
        "stretch" => (stretches(trace, window)?, Some("launch-bound stretch")),
        "graph" => (graphs(trace, window)?, Some("graph replay with GPU work")),
        _ => (kernels(trace, window)?, None),
    };
    let mut report = KERNELS.explain(report, trace, window);
    if let Some(what) = none.filter(|_| KERNELS.is_traced(trace)) {
        report.if_empty = match CALLS.is_traced(trace) {
            true => format!("No {what} was found."),
            false => format!("Without HIP calls, no {what} can be found."),
        };
    }
    report.own_warnings.extend(trace.untraced_warnings(CALLS.domain, CALLS.what));
    Ok(report)
}

/// Unknown if there were none.
fn mean(total_ns: u128, count: u64) -> Value {
    (total_ns as f64 / count as f64).into()
}

fn share(part_ns: impl Into<u128>, whole_ns: impl Into<u128>) -> Value {
    (100.0 * part_ns.into() as f64 / whole_ns.into() as f64).into()
}

fn kernels(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let time = |key, title, value| Field::<KernelLaunches>::new(key, title, Unit::Duration, value);
    let fields: Vec<Field<KernelLaunches>> = vec![
        Field::new("name", "Kernel", Unit::Name, |row| row.name.as_str().into()),
        Field::new("calls", "Launches", Unit::Count, |row| row.kernels.into()),
        Field::data("from_graphs", Unit::Count, |row| row.from_graphs.into()),
        time("call_ns", "In calls", |row| (row.called > 0).then_some(row.call_ns).into()),
        time("mean_call_ns", "Mean call", |row| mean(row.call_ns, row.called)),
        time("max_call_ns", "Max call", |row| (row.called > 0).then_some(row.max_call_ns).into())
            .shown(Shown::IfRoom),
        Field::data("queued", Unit::Count, |row| (row.linked > 0).then_some(row.queued).into()),
        Field::data("queue_ns", Unit::Duration, |row| (row.linked > 0).then_some(row.queue_ns).into()),
        time("mean_queue_ns", "Mean queue", |row| match row.linked {
            0 => Value::Unknown,
            _ => mean(row.queue_ns, row.queued.max(1)),
        }),
        Field::data("max_queue_ns", Unit::Duration, |row| {
            (row.linked > 0).then_some(row.max_queue_ns).into()
        }),
        Field::data("run_ns", Unit::Duration, |row| row.run_ns.into()),
        time("mean_run_ns", "Mean run", |row| mean(row.run_ns, row.kernels)),
    ];
    let rows = KernelLaunches::all(trace, window)?;
    let (all, linked) =
        rows.iter().fold((0, 0), |(all, linked), row| (all + row.kernels, linked + row.linked));
    let mut report = Report::new(trace, fields, rows);
    if linked < all && CALLS.is_traced(trace) {
        let (some, all) = (count(all - linked), counted(all, "kernel", "kernels"));
        report
            .own_warnings
            .push(format!("call and queue times leave out {some} of {all}: the call is unknown"));
    }
    Ok(report)
}

fn stretches(trace: &Trace, window: Window) -> Result<Report<'_>> {
    type Row = (Stretch, Option<u64>);
    let Idle { gpus, stretches, .. } = Idle::of(trace, window)?;
    let gpu = Field::<Row>::new("gpu", "GPU", Unit::Name, |(row, _)| row.gpu.as_str().into());
    let fields: Vec<Field<Row>> = vec![
        gpu.shown(if gpus > 1 { Shown::Always } else { Shown::ToPrograms }),
        Field::new("start_ns", "Start", Unit::Moment, |(row, _)| row.start_ns.into()),
        Field::new("duration_ns", "Duration", Unit::Duration, |(row, _)| row.duration_ns.into()),
        Field::new("kernels", "Kernels", Unit::Count, |(row, _)| row.kernels.into()),
        Field::new("gaps", "Ran dry", Unit::Count, |(row, _)| row.gaps.into()),
        Field::new("lost_ns", "Lost", Unit::Duration, |(row, _)| row.lost_ns.into()),
        Field::new("percent", "Share", Unit::Percent, |(row, _)| share(row.lost_ns, row.duration_ns)),
        Field::data("pid", Unit::Id, |&(_, pid)| pid.into()),
        Field::new("thread", "Thread", Unit::Id, |(row, _)| row.thread.into()),
    ];
    let omitted = stretches.count as usize - stretches.worst.len();
    let rows = stretches.worst.iter().map(|row| (row.clone(), trace.processes()[row.process].pid()));
    let mut report = Report::new(trace, fields, rows.collect());
    report.omitted = omitted;
    if stretches.count > 0 {
        report.notes.push(format!(
            "Launching could not keep up in {}, with {}: {} lost of {}.",
            counted(stretches.count, "stretch", "stretches"),
            counted(stretches.kernels, "kernel", "kernels"),
            duration(stretches.lost_ns),
            duration(stretches.duration_ns)
        ));
    }
    Ok(report)
}

fn graphs(trace: &Trace, window: Window) -> Result<Report<'_>> {
    type Row = (GraphReplays, Option<u64>);
    let time = |key, title, value| Field::<Row>::new(key, title, Unit::Duration, value);
    let pid = Field::<Row>::new("pid", "Pid", Unit::Id, |&(_, pid)| pid.into());
    let fields: Vec<Field<Row>> = vec![
        Field::new("name", "Graph", Unit::Text, |(row, _)| row.handle.map(|at| format!("{at:#x}")).into()),
        pid.shown(if trace.processes().len() > 1 { Shown::Always } else { Shown::ToPrograms }),
        Field::new("replays", "Replays", Unit::Count, |(row, _)| row.replays.into()),
        Field::new("kernels", "Kernels", Unit::Count, |(row, _)| row.kernels.into()),
        Field::data("start_ns", Unit::Moment, |(row, _)| row.first_ns.into()),
        Field::data("call_ns", Unit::Duration, |(row, _)| row.call_ns.into()),
        time("span_ns", "On GPU", |(row, _)| row.span_ns.into()),
        Field::data("gap_ns", Unit::Duration, |(row, _)| row.gap_ns.into()),
        time("mean_call_ns", "Mean call", |(row, _)| mean(row.call_ns, row.replays)),
        time("mean_span_ns", "Mean span", |(row, _)| mean(row.span_ns, row.replays)),
        time("mean_gap_ns", "Mean gaps", |(row, _)| mean(row.gap_ns, row.replays)),
        Field::new("percent", "In gaps", Unit::Percent, |(row, _)| share(row.gap_ns, row.span_ns)),
    ];
    let rows = GraphReplays::all(trace, window)?.into_iter().map(|row| {
        let pid = trace.processes()[row.process].pid();
        (row, pid)
    });
    Ok(Report::new(trace, fields, rows.collect()))
}
