//! The sections that only the overview has: each GPU's time in brief, and the steps.

use std::ops::Range;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{PcSample, Reading, TracedInstruction};

use super::Section;
use crate::model::{Result, Trace, Window};
use crate::names::unnumbered;
use crate::reports::findings::Findings;
use crate::reports::steps::{Pace, Series, Source};
use crate::reports::{COPIES, GpuTime, KERNELS, busy};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units::{count, counted, duration, moment, percent};

/// With this much of the time before or after the loop, the tables say little about the loop.
const MIN_OUTSIDE_PERCENT: f64 = 20.0;

struct Usage {
    time: GpuTime,
    has_kernels: bool,
    has_copies: bool,
}

impl Usage {
    fn of_kernels(&self, ns: u64) -> Value {
        (ns > 0 || self.has_kernels).then_some(ns).into()
    }
}

/// [`busy()`] is a pass of its own that people do not see, so it is made when its rows are read.
pub(super) fn gpus(trace: &Trace, window: Window) -> Report<'_> {
    let rows = std::iter::once_with(move || busy(trace, window)).flat_map(|report| match report {
        Ok(report) => report.collect(),
        Err(error) => vec![Err(error.into())],
    });
    Report::from_rows(trace, busy::columns(trace), rows)
}

/// The parts that people see add up to the span.
pub(super) fn gpu_time(trace: &Trace, window: Window) -> Result<Section<'_>> {
    let mut times = GpuTime::all(trace, window)?;
    times.retain(|time| time.span_ns > 0);
    let time = |key, title, value| Field::<Usage>::new(key, title, Unit::Duration, value);
    let fields = vec![
        Field::new("name", "GPU", Unit::Name, |row: &Usage| row.time.name.as_str().into()),
        time("compute_ns", "Compute", |row| row.of_kernels(row.time.compute_ns)),
        time("exposed_communication_ns", "Comm.", |row| row.of_kernels(row.time.exposed_communication_ns)),
        time("exposed_copy_ns", "Copy", |row| {
            (row.time.copy_ns > 0 || row.has_copies).then_some(row.time.exposed_copy_ns).into()
        }),
        time("idle_ns", "Idle", |row| row.time.known_idle_ns().into()),
        time("ends", "Start, end", |row| (row.time.startup_ns + row.time.wind_down_ns).into())
            .shown(Shown::ToPeople),
        Field::data("startup_ns", Unit::Duration, |row| row.time.startup_ns.into()),
        Field::data("wind_down_ns", Unit::Duration, |row| row.time.wind_down_ns.into()),
        time("paused_ns", "Paused", |row| row.time.paused_ns.into()),
        time("filtered_ns", "Filtered", |row| row.time.filtered_ns.into()),
        Field::new("percent", "Busy", Unit::Percent, |row| row.time.busy_percent().into()),
    ];
    let if_any = |key, part: fn(&GpuTime) -> u64| times.iter().any(|time| part(time) > 0).then_some(key);
    let shown = [
        Some("name"),
        Some("compute_ns"),
        if_any("exposed_communication_ns", |time| time.communication_ns),
        Some("exposed_copy_ns"),
        Some("idle_ns"),
        if_any("ends", |time| time.startup_ns + time.wind_down_ns),
        if_any("paused_ns", |time| time.paused_ns),
        if_any("filtered_ns", |time| time.filtered_ns),
        Some("percent"),
    ];
    let (has_kernels, has_copies) = (KERNELS.is_traced(trace), COPIES.is_traced(trace));
    let rows = times.into_iter().map(|time| Usage { time, has_kernels, has_copies }).collect();
    let shown = shown.into_iter().flatten().collect();
    Ok(Section { key: "gpu_time", report: Report::new(trace, fields, rows), top: 8, shown })
}

/// A row for each process that has steps.
pub(super) fn steps<'t>(trace: &'t Trace, all: &[Series]) -> Report<'t> {
    struct Row {
        name: String,
        pace: Pace,
        /// Steady, warm-up and slow steps.
        counts: [usize; 3],
    }
    let fields: Vec<Field<Row>> = vec![
        Field::data("name", Unit::Name, |row| row.name.as_str().into()),
        Field::data("steady_steps", Unit::Count, |row| (row.counts[0] as u64).into()),
        Field::data("warm_up_steps", Unit::Count, |row| (row.counts[1] as u64).into()),
        Field::data("slow_steps", Unit::Count, |row| (row.counts[2] as u64).into()),
        Field::data("median_ns", Unit::Duration, |row| row.pace.median_ns().into()),
        Field::data("min_ns", Unit::Duration, |row| row.pace.percentile_ns(0).into()),
        Field::data("max_ns", Unit::Duration, |row| row.pace.percentile_ns(100).into()),
    ];
    let row = |series: &Series| {
        let (steady, name) = (series.steady(), trace.processes()[series.process].title());
        let slow = steady.iter().filter(|step| step.is_slow).count();
        Some(Row { name, pace: Pace::of(steady)?, counts: [steady.len(), series.warm_up().len(), slow] })
    };
    Report::new(trace, fields, all.iter().filter_map(row).collect())
}

/// Of the process that has the most. `None` if they may be the layers of a single step.
pub(super) fn steps_in_words(all: &[Series]) -> Option<String> {
    let series = all.iter().rev().max_by_key(|series| series.steps.len())?;
    let source = match &series.source {
        Source::Kernels { may_be_layers: true, .. } => return None,
        Source::Kernels { length, .. } => {
            format!("repeats of {}", counted(*length as u64, "kernel", "kernels"))
        }
        Source::Range(name) => format!("range \"{}\"", crate::names::shorten(name, 24)),
    };
    let (steady, pace) = (series.steady().len(), Pace::of(series.steady())?);
    let [median, least, most] = [50, 0, 100].map(|percent| duration(pace.percentile_ns(percent)));
    let spread = if steady > 1 { format!(" (median; {least} to {most})") } else { String::new() };
    let warm_up = match series.warm_up().len() {
        0 => String::new(),
        steps => format!(", after {} of warm-up", count(steps as u64)),
    };
    Some(format!("{} of {median}{spread}{warm_up}: {source}", counted(steady as u64, "step", "steps")))
}

pub(super) fn step_ranges(all: &[Series]) -> Vec<String> {
    let name = |series: &Series| match &series.source {
        Source::Range(name) => Some(name.clone()),
        Source::Kernels { .. } => None,
    };
    all.iter().filter_map(name).collect()
}

/// Steps such as `ProfilerStep#7` have a row each, and would hide the ranges inside them.
pub(super) fn drop_numbered_steps<'t>(trace: &'t Trace, ranges: &mut Report<'t>, step_ranges: Vec<String>) {
    let (columns, Some(at)) = (ranges.columns().to_vec(), ranges.index_of("name")) else { return };
    let is_step = move |name: &str| {
        let folded = unnumbered(name);
        folded != name && step_ranges.iter().any(|step| *step == folded)
    };
    let all = std::mem::replace(ranges, Report::from_rows(trace, Vec::new(), std::iter::empty()));
    let others = all.filter(
        move |row| !matches!(row.as_ref().map(|row| &row[at]), Ok(Value::Text(name)) if is_step(name)),
    );
    *ranges = Report::from_rows(trace, columns, others);
}

/// A word on the time that the tables cover and the findings do not, if that is much.
pub(super) fn outside_in_words(shown: &Range<u64>, findings: &Findings) -> Option<String> {
    // Without steps there is no loop, and the time before the first kernel need not be set-up.
    let the_loop = findings.during.as_ref().filter(|_| findings.steps > 0)?;
    let part = |ns: u64| {
        let share = 100.0 * ns as f64 / (shown.end - shown.start).max(1) as f64;
        (share >= MIN_OUTSIDE_PERCENT).then(|| format!("{} ({})", duration(ns), percent(share)))
    };
    let before = part(the_loop.start.saturating_sub(shown.start));
    let after = part(shown.end.saturating_sub(the_loop.end));
    // A moment is rounded down to a microsecond, which would cut the last step.
    let (since, until) = (moment(the_loop.start), moment(the_loop.end.saturating_add(999)));
    let (what, options) = match (before, after) {
        (None, None) => return None,
        (Some(before), None) => {
            (format!("The first {before} are taken for set-up and warm-up"), format!("--since={since}"))
        }
        (None, Some(after)) => (format!("The last {after} come after the loop"), format!("--until={until}")),
        (Some(before), Some(after)) => (
            format!("The first {before} and the last {after} lie outside the loop"),
            format!("--since={since} --until={until}"),
        ),
    };
    Some(format!("{what}. For the loop alone: {options}"))
}

/// Points to what the overview has no room for.
pub(super) fn inside_kernels(trace: &Trace) -> Option<String> {
    let what = match [PcSample::TABLE, TracedInstruction::TABLE].map(|table| trace.row_count(table)) {
        [0, 0] => return None,
        [0, _] => "Thread traces".into(),
        [samples, _] => counted(samples, "PC sample", "PC samples"),
    };
    Some(format!("{what}: `roctape report pc` and `roctape annotate` look inside the kernels."))
}

/// Likewise.
pub(super) fn readings(trace: &Trace) -> Option<String> {
    let rows = Some(trace.row_count(Reading::TABLE)).filter(|&rows| rows > 0)?;
    Some(format!(
        "{} of sensors and counters: `roctape report telemetry`",
        counted(rows, "reading", "readings")
    ))
}
