//! Sensors and the program's own counters, and what follows from them: energy and throttling.

mod energy;
pub(super) mod throttling;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{self, Domain, Kernel, Reading};

pub(super) use self::energy::in_words as energy_in_words;
use super::{Request, Topic, explain_any, steps};
use crate::model::{Level, Process, Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units;

const fn topic(domain: Domain) -> Topic {
    Topic { domain, what: "readings" }
}

pub(super) fn report<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let needs_steps = asked.by == "step" || asked.step.is_some() || energy::may_have_any(trace);
    let steps = if needs_steps { steps::find(trace, asked.window, asked.step.as_ref())? } else { Vec::new() };
    let explain = |report, domains: &[Domain]| {
        let topics: Vec<_> = domains.iter().copied().map(topic).collect();
        explain_any(report, trace, asked.window, &topics, "--trace telemetry")
    };
    let mut report = match asked.by {
        "step" => explain(energy::by_step(trace, &steps)?, &[Domain::GpuTelemetry]),
        _ => explain(
            by_sensor(trace, asked.window)?,
            &[Domain::GpuTelemetry, Domain::NicTelemetry, Domain::ProcessTelemetry],
        ),
    };
    if asked.by == "step" && steps.is_empty() && energy::may_have_any(trace) {
        report.if_empty = "No steps were found. --step names a range.".into();
    }
    report.notes.extend(energy_in_words(trace, &steps)?);
    Ok(report)
}

/// The devices that a process ran kernels on.
fn gpus_used(trace: &Trace, process: &Process) -> Result<BTreeSet<u64>> {
    let scan = trace.scan(Kernel::TABLE).of_process(process).columns(&["device"]).by_range(false);
    let parts =
        scan.fold(BTreeSet::new, |used, batch| used.extend(batch.column::<Option<u64>>("device").flatten()))?;
    Ok(parts.into_iter().flatten().collect())
}

/// `GPU 0`, `host` or a process, after its host if the trace has several.
fn owner(trace: &Trace, level: &Level) -> String {
    let process = level.process;
    let has_several = trace.processes().iter().any(|other| other.host() != process.host());
    match (level.row.device, process.host().filter(|_| has_several)) {
        _ if !level.is_of_host() => {
            process.rank().map_or_else(|| process.title(), |rank| format!("rank {rank}"))
        }
        (None, host) => host.unwrap_or("host").into(),
        (device, None) => process.device_label(device),
        (device, Some(host)) => format!("{host} {}", process.device_label(device)),
    }
}

struct Sensor {
    owner: String,
    name: String,
    domain: Option<Domain>,
    unit: tables::Unit,
    readings: u64,
    min: f64,
    max: f64,
    /// A sensor's readings weigh as many seconds as they stand for, and a counter's one each.
    weight: f64,
    weighted: f64,
}

impl Sensor {
    fn mean(&self) -> f64 {
        self.weighted / self.weight
    }

    /// Bytes, packets or joules.
    fn total(&self) -> Option<f64> {
        use tables::Unit::*;
        let is_flow = matches!(self.unit, BytesPerSecond | Watts)
            || self.unit == PerSecond && self.domain == Some(Domain::NicTelemetry);
        is_flow.then_some(self.weighted)
    }

    fn shown(&self, value: f64) -> Value {
        units::reading(value, self.unit).into()
    }
}

fn by_sensor(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut sensors = IndexMap::new();
    trace.each_level(trace.scan(Reading::TABLE).named(), window, |level| {
        let Reading { domain, device, value, .. } = level.row;
        let whose = if level.is_of_host() {
            (level.process.host().map(String::from), None)
        } else {
            (None, Some(level.process.index))
        };
        let sensor = sensors
            .entry(((device.is_none(), whose.1, whose.0, device), domain, level.name.to_owned()))
            .or_insert_with(|| Sensor {
                owner: owner(trace, level),
                name: level.name.into(),
                domain,
                unit: level.row.unit.unwrap_or(tables::Unit::Number),
                readings: 0,
                min: value,
                max: value,
                weight: 0.0,
                weighted: 0.0,
            });
        let weight = if level.inside_ns > 0 { level.inside_ns as f64 / 1e9 } else { 1.0 };
        (sensor.min, sensor.max) = (sensor.min.min(value), sensor.max.max(value));
        (sensor.weight, sensor.weighted) = (sensor.weight + weight, sensor.weighted + weight * value);
        sensor.readings += 1;
        Ok(())
    })?;
    sensors.sort_by(|one, _, other, _| one.0.cmp(&other.0));
    let data = Field::<Sensor>::data;
    let told = |title, value| Field::<Sensor>::new(title, title, Unit::Number, value).shown(Shown::ToPeople);
    let fields = vec![
        Field::new("owner", "Of", Unit::Name, |row: &Sensor| row.owner.as_str().into()),
        Field::new("name", "Reading", Unit::Name, |row: &Sensor| row.name.as_str().into()),
        data("domain", Unit::Text, |row| row.domain.map(Domain::name).into()),
        data("unit", Unit::Text, |row| row.unit.name().into()),
        data("readings", Unit::Count, |row| row.readings.into()),
        data("mean", Unit::Number, |row| row.mean().into()),
        data("min", Unit::Number, |row| row.min.into()),
        data("max", Unit::Number, |row| row.max.into()),
        data("total", Unit::Number, |row| row.total().into()),
        told("Mean", |row| row.shown(row.mean())),
        told("Min", |row| row.shown(row.min)),
        told("Max", |row| row.shown(row.max)),
        told("Total", |row| match (row.total(), row.unit) {
            (None, _) => "".into(),
            (Some(joules), tables::Unit::Watts) => units::energy(joules).into(),
            (Some(bytes), tables::Unit::BytesPerSecond) => units::bytes(bytes.round() as u128).into(),
            (Some(packets), _) => units::count(packets.round() as u128).into(),
        }),
    ];
    Ok(Report::new(trace, fields, sensors.into_values().collect()))
}
