//! `report steps`: a summary, every step, or what slows the slow ones.

use std::rc::Rc;

use super::{Cause, Pace, Part, Series, Source, Step, causes, find, prose};
use crate::model::{Process, Result, Trace};
use crate::names::printable;
use crate::reports::{CALLS, KERNELS, RANGES, Request};
use crate::table::{Field, Report, Shown, Unit, Value};

pub fn report<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let all = find(trace, asked.window, asked.step.as_ref())?;
    let report = match asked.by {
        "step" => list(trace, &all)?,
        "cause" => explanation(trace, &all)?,
        _ => summary(trace, &all)?,
    };
    let mut report = KERNELS.explain(report, trace, asked.window);
    report.if_empty = match &asked.step {
        _ if !all.is_empty() => {
            "Nothing to compare: no steady step is slower than the others in any part.".into()
        }
        Some(name) => format!("No whole range named `{}` begins here.", printable(name.as_str())),
        None if !KERNELS.is_traced(trace) => {
            "No steps: no range marks them, and no kernels were recorded.".into()
        }
        None if !RANGES.is_traced(trace) => {
            "No steps: no sequence of kernels repeats, and no ranges were recorded.".into()
        }
        None => {
            "No steps: no range marks them, and no sequence of kernels repeats. --step names a range.".into()
        }
    };
    report.notes.splice(0..0, prose::origins(trace, &all));
    report.notes.extend(crate::reports::telemetry::energy_in_words(trace, &all)?);
    report.own_warnings.extend(prose::truncation(&all));
    Ok(report)
}

/// What all rows of a process share.
struct Owner {
    label: String,
    pid: Option<u64>,
    rank: Option<u64>,
    source: Source,
    has_kernels: bool,
    lacks_kernels: bool,
}

/// Some steps of one process.
struct Of<T> {
    owner: Rc<Owner>,
    is_warm_up: bool,
    busy_ns: u128,
    total_ns: u128,
    own: T,
}

impl Owner {
    fn new(process: &Process, series: &Series) -> Rc<Self> {
        let label = process.rank().map_or_else(|| process.title(), |rank| format!("rank {rank}"));
        let (source, has_kernels) = (series.source.clone(), series.has_kernels);
        let lacks_kernels = process.lacks_kernels(series.steady_window());
        Rc::new(Self { label, pid: process.pid(), rank: process.rank(), source, has_kernels, lacks_kernels })
    }

    fn if_traced(&self, value: impl Into<Value>) -> Value {
        if self.has_kernels { value.into() } else { Value::Unknown }
    }
}

/// A table's own fields, between those that tell whose steps they are and how busy the GPU was.
fn fields<T>(all: &[Series], own: Vec<Field<Of<T>>>) -> Vec<Field<Of<T>>> {
    let field = Field::<Of<T>>::new;
    let process = field("process", "Process", Unit::Name, |row| row.owner.label.as_str().into());
    let mut fields = Vec::from_iter((all.len() > 1).then(|| process.shown(Shown::ToPeople)));
    fields.extend([
        Field::data("pid", Unit::Id, |row: &Of<T>| row.owner.pid.into()),
        Field::data("rank", Unit::Id, |row: &Of<T>| row.owner.rank.into()),
        field("phase", "Phase", Unit::Text, |row| if row.is_warm_up { "warm-up" } else { "steady" }.into()),
    ]);
    fields.extend(own);
    fields.extend([
        Field::data("busy_ns", Unit::Duration, |row: &Of<T>| row.owner.if_traced(row.busy_ns)),
        field("busy_percent", "GPU busy", Unit::Percent, |row| {
            row.owner.if_traced(
                (!row.owner.lacks_kernels).then(|| 100.0 * row.busy_ns as f64 / row.total_ns as f64),
            )
        }),
    ]);
    fields
}

struct Phase {
    steps: u64,
    slow: u64,
    pace: Pace,
    kernels: u64,
    kernel_ns: u128,
}

fn summary<'t>(trace: &'t Trace, all: &[Series]) -> Result<Report<'t>> {
    let mut rows = Vec::new();
    for series in all {
        let (owner, busy_ns) =
            (Owner::new(&trace.processes()[series.process], series), series.busy_ns(trace)?);
        let (warm_ns, steady_ns) = busy_ns.split_at(series.warm_up().len());
        for (steps, busy_ns) in [(series.warm_up(), warm_ns), (series.steady(), steady_ns)] {
            let Some(pace) = Pace::of(steps) else { continue };
            let sum = |part: fn(&Step) -> u64| steps.iter().map(|step| u128::from(part(step))).sum::<u128>();
            let (slow, kernels) = (sum(|step| step.is_slow.into()) as u64, sum(|step| step.kernels) as u64);
            rows.push(Of {
                owner: owner.clone(),
                is_warm_up: steps[0].is_warm_up,
                busy_ns: busy_ns.iter().copied().map(u128::from).sum(),
                total_ns: sum(|step| step.duration_ns),
                own: Phase {
                    steps: steps.len() as u64,
                    slow,
                    pace,
                    kernels,
                    kernel_ns: sum(|step| step.kernel_ns),
                },
            });
        }
    }
    let time = |key, title, value| Field::<Of<Phase>>::new(key, title, Unit::Duration, value);
    let own: Vec<Field<Of<Phase>>> = vec![
        Field::data("source", Unit::Text, |row| {
            if matches!(row.owner.source, Source::Range(_)) { "range" } else { "kernels" }.into()
        }),
        Field::data("name", Unit::Name, |row| {
            let (Source::Range(name) | Source::Kernels { anchor: name, .. }) = &row.owner.source;
            name.as_str().into()
        }),
        Field::new("steps", "Steps", Unit::Count, |row| row.own.steps.into()),
        Field::data("slow_steps", Unit::Count, |row| row.own.slow.into()),
        time("median_ns", "Median", |row| row.own.pace.median_ns().into()),
        time("p90_ns", "p90", |row| row.own.pace.percentile_ns(90).into()),
        time("p99_ns", "p99", |row| row.own.pace.percentile_ns(99).into()),
        time("min_ns", "Min", |row| row.own.pace.percentile_ns(0).into()),
        time("max_ns", "Max", |row| row.own.pace.percentile_ns(100).into()),
        time("total_ns", "Total", |row| row.total_ns.into()).shown(Shown::IfRoom),
        Field::data("kernels", Unit::Count, |row| row.owner.if_traced(row.own.kernels)),
        Field::data("kernel_ns", Unit::Duration, |row| row.owner.if_traced(row.own.kernel_ns)),
    ];
    let mut report = Report::new(trace, fields(all, own), rows);
    report.notes.extend(prose::slowness(all));
    Ok(report)
}

fn list<'t>(trace: &'t Trace, all: &[Series]) -> Result<Report<'t>> {
    let mut rows = Vec::new();
    for series in all {
        let owner = Owner::new(&trace.processes()[series.process], series);
        rows.extend((1..).zip(&series.steps).zip(series.busy_ns(trace)?).map(|((number, step), busy_ns)| {
            Of {
                owner: owner.clone(),
                is_warm_up: step.is_warm_up,
                busy_ns: busy_ns.into(),
                total_ns: step.duration_ns.into(),
                own: (number, step.clone()),
            }
        }));
    }
    let own: Vec<Field<Of<(u64, Step)>>> = vec![
        Field::new("step", "Step", Unit::Id, |row| row.own.0.into()),
        Field::new("start_ns", "Start", Unit::Moment, |row| row.own.1.start_ns.into()),
        Field::new("duration_ns", "Duration", Unit::Duration, |row| row.total_ns.into()),
        Field::new("host_ns", "Host", Unit::Duration, |row| {
            (row.own.1.host_ns.end - row.own.1.host_ns.start).into()
        }),
        Field::new("kernels", "Kernels", Unit::Count, |row| row.owner.if_traced(row.own.1.kernels)),
        Field::new("kernel_ns", "GPU time", Unit::Duration, |row| row.owner.if_traced(row.own.1.kernel_ns)),
    ];
    let mut fields = fields(all, own);
    fields.push(Field::data("slow", Unit::Text, |row| row.own.1.is_slow.into()));
    let mark = Field::new("mark", "", Unit::Text, |row: &Of<(u64, Step)>| {
        if row.own.1.is_slow { "slow" } else { "" }.into()
    });
    fields.extend(rows.iter().any(|row| row.own.1.is_slow).then(|| mark.shown(Shown::ToPeople)));
    // A row of values is several times the size of a step, so a long list is made page by page.
    Ok(match rows.len() > 10_000 {
        true => Report::stream(trace, fields, rows.into_iter().map(Ok)),
        false => Report::new(trace, fields, rows),
    })
}

fn explanation<'t>(trace: &'t Trace, all: &[Series]) -> Result<Report<'t>> {
    let found = causes(trace, all)?;
    let notes = if found.slow_steps > 0 { prose::comparison(&found) } else { Vec::new() };
    let extra_ns = found.duration.extra_ns();
    let rows =
        found.causes.into_iter().map(|cause| (100.0 * cause.contrast.extra_ns() / extra_ns, cause)).collect();
    fn calls(cause: &Cause, calls: f64) -> Value {
        (cause.part != Part::Idle).then_some(calls).into()
    }
    let field = Field::<(f64, Cause)>::new;
    let fields = vec![
        field("kind", "Kind", Unit::Text, |(_, cause)| cause.part.name().into()),
        field("name", "Name", Unit::Name, |(_, cause)| cause.name.as_str().into()),
        field("extra_ns", "Extra", Unit::Duration, |(_, cause)| cause.contrast.extra_ns().into()),
        field("percent", "Share", Unit::Percent, |&(percent, _)| percent.into()),
        field("slow_ns", "Slow", Unit::Duration, |(_, cause)| cause.contrast.slow_ns.into()),
        field("typical_ns", "Typical", Unit::Duration, |(_, cause)| cause.contrast.typical_ns.into()),
        Field::data("slow_calls", Unit::Number, |(_, cause)| calls(cause, cause.contrast.slow_calls)),
        Field::data("typical_calls", Unit::Number, |(_, cause)| calls(cause, cause.contrast.typical_calls)),
        field("how", "How", Unit::Text, |(_, cause)| how(cause).into()).shown(Shown::ToPeople),
    ];
    let mut report = Report::new(trace, fields, rows);
    report.notes = notes;
    if found.slow_steps > 0 {
        report.own_warnings.extend(trace.untraced_warnings(CALLS.domain, CALLS.what));
    }
    Ok(report)
}

fn how(cause: &Cause) -> String {
    let (slow, typical) = (cause.contrast.slow_calls, cause.contrast.typical_calls);
    match slow / typical {
        _ if cause.part == Part::Idle => String::new(),
        _ if typical == 0.0 => "only when slow".into(),
        ratio if ratio >= 1.1 => format!("{ratio:.1}× as often"),
        _ => "takes longer".into(),
    }
}
