//! The energy that a step's GPUs drew while it lasted.

use std::collections::BTreeSet;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Domain, Reading, sensor};

use super::gpus_used;
use crate::model::{Result, Trace, Window, overlap_ns};
use crate::reports::steps::{Series, Step};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::{counted, energy};

/// The readings must cover this much of a step.
const MIN_COVERAGE: f64 = 0.9;

pub(super) fn may_have_any(trace: &Trace) -> bool {
    trace.processes().iter().any(|process| process.why_untraced(Domain::GpuTelemetry).is_none())
}

struct Meter<'s> {
    series: &'s Series,
    /// Those that its process ran kernels on. If it ran none, all of its host's count.
    used: BTreeSet<u64>,
    read: BTreeSet<u64>,
    /// By step: joules, and the time of all its GPUs that readings cover.
    drawn: Vec<(f64, u64)>,
}

impl Meter<'_> {
    fn joules(&self, at: usize) -> Option<f64> {
        let ((joules, covered_ns), gpus) = (self.drawn[at], self.used.len().max(self.read.len()));
        let coverage = covered_ns as f64 / (self.series.steps[at].duration_ns as f64 * gpus as f64);
        (coverage >= MIN_COVERAGE).then(|| joules / coverage)
    }
}

fn measure<'s>(trace: &Trace, all: &'s [Series]) -> Result<Vec<Meter<'s>>> {
    let mut meters = Vec::new();
    for series in all.iter().filter(|_| may_have_any(trace)) {
        let used = gpus_used(trace, &trace.processes()[series.process])?;
        meters.push(Meter { series, used, read: BTreeSet::new(), drawn: vec![(0.0, 0); series.steps.len()] });
    }
    if meters.is_empty() {
        return Ok(meters);
    }
    trace.each_level(trace.scan(Reading::TABLE), Window::ALL, |level| {
        let Some(device) = level.row.device.filter(|_| level.name == sensor::POWER) else { return Ok(()) };
        for Meter { series, used, read, drawn } in &mut meters {
            if trace.processes()[series.process].host() != level.process.host()
                || !(used.is_empty() || used.contains(&device))
            {
                continue;
            }
            read.insert(device);
            let begun = series.steps.partition_point(|step| step.start_ns < level.during.end);
            for at in (0..begun).rev().take_while(|&at| series.steps[at].end_ns() > level.during.start) {
                let ns = overlap_ns(&level.during, &(series.steps[at].start_ns..series.steps[at].end_ns()));
                drawn[at] = (drawn[at].0 + level.row.value * ns as f64 / 1e9, drawn[at].1.saturating_add(ns));
            }
        }
        Ok(())
    })?;
    Ok(meters)
}

pub(super) fn by_step<'t>(trace: &'t Trace, all: &[Series]) -> Result<Report<'t>> {
    struct Row {
        label: String,
        pid: Option<u64>,
        rank: Option<u64>,
        number: u64,
        step: Step,
        joules: Option<f64>,
    }
    let mut rows = Vec::new();
    for meter in measure(trace, all)? {
        let process = &trace.processes()[meter.series.process];
        let (label, pid, rank) = (process.title(), process.pid(), process.rank());
        rows.extend(meter.series.steps.iter().enumerate().map(|(at, step)| Row {
            label: label.clone(),
            pid,
            rank,
            number: at as u64 + 1,
            step: step.clone(),
            joules: meter.joules(at),
        }));
    }
    let field = Field::<Row>::new;
    let process =
        field("process", "Process", Unit::Name, |row| row.label.as_str().into()).shown(Shown::ToPeople);
    let mut fields = Vec::from_iter((all.len() > 1).then_some(process));
    fields.extend([
        Field::data("pid", Unit::Id, |row: &Row| row.pid.into()),
        Field::data("rank", Unit::Id, |row: &Row| row.rank.into()),
        field("step", "Step", Unit::Id, |row| row.number.into()),
        field("phase", "Phase", Unit::Text, |row| {
            if row.step.is_warm_up { "warm-up" } else { "steady" }.into()
        }),
        field("start_ns", "Start", Unit::Moment, |row| row.step.start_ns.into()),
        field("duration_ns", "Duration", Unit::Duration, |row| row.step.duration_ns.into()),
        field("joules", "Energy", Unit::Joules, |row| row.joules.into()),
        field("watts", "Power", Unit::Watts, |row| {
            row.joules.map(|joules| joules * 1e9 / row.step.duration_ns as f64).into()
        }),
    ]);
    Ok(Report::new(trace, fields, rows))
}

/// The mean of the steady steps, if the trace tells it.
pub(in crate::reports) fn in_words(trace: &Trace, all: &[Series]) -> Result<Option<String>> {
    let meters = measure(trace, all)?;
    let (mut joules, mut ns, mut steps) = (0.0, 0.0, 0.0);
    for meter in &meters {
        for (at, step) in meter.series.steps.iter().enumerate().filter(|(_, step)| !step.is_warm_up) {
            if let Some(own) = meter.joules(at) {
                (joules, ns, steps) = (joules + own, ns + step.duration_ns as f64, steps + 1.0);
            }
        }
    }
    let gpus = counted(meters.iter().map(|meter| meter.read.len() as u64).max().unwrap_or(0), "GPU", "GPUs");
    let whose = if meters.len() > 1 { " of a process" } else { "" };
    let watts = joules * 1e9 / ns;
    Ok((steps > 0.0).then(|| {
        format!("A steady step{whose} takes {} on {gpus}, at {watts:.0} W.", energy(joules / steps))
    }))
}
