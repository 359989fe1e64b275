//! Hardware counters by kernel, the metrics that follow from them, and the roofline.

mod formulas;
mod gather;
mod gpu;
mod metrics;
mod plot;
mod roofline;

use std::collections::{BTreeMap, BTreeSet};

use self::gather::{Gathered, Values};
pub use self::roofline::Peaks;
use super::Request;
use crate::model::{Process, Result, Trace};
use crate::table::{Field, Report, Shown, Unit};

pub const BY: &[&str] = &["counter", "kernel", "metric", "roofline"];

pub fn report<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let gathered = Gathered::read(trace, asked.window)?;
    let mut report = match asked.by {
        "kernel" => metrics::by_kernel(trace, &gathered.kernels),
        "metric" => metrics::definitions(trace, &gathered.kernels),
        "roofline" => roofline::report(trace, &gathered.kernels, asked.peaks),
        _ => by_counter(trace, &gathered),
    };
    // A recording of our own says so in every report.
    if !gathered.kernels.is_empty() && trace.processes().iter().any(Process::is_imported) {
        report.notes.push("Timings are serialised: under counters a GPU runs one kernel at a time.".into());
    }
    Ok(gathered.explain(report, trace, asked.window))
}

struct Group {
    kernel: String,
    counter: Option<String>,
    values: Values,
    /// The share of the kernel's dispatches that have a value.
    percent: f64,
    is_always_zero: bool,
}

fn by_counter<'t>(trace: &'t Trace, gathered: &Gathered) -> Report<'t> {
    let zeros = BTreeSet::from_iter(gathered.zeros());
    let mut groups = Vec::new();
    for models in gathered.kernels.chunk_by(|one, other| one.name == other.name) {
        let dispatches: u64 = models.iter().map(|kernel| kernel.dispatch_count()).sum();
        let mut counters = BTreeMap::<_, Values>::new();
        for (name, &values) in models.iter().flat_map(|kernel| &kernel.counters) {
            counters.entry(name).and_modify(|all| all.merge(values)).or_insert(values);
        }
        groups.extend(counters.into_iter().map(|(counter, values)| Group {
            kernel: models[0].name.clone(),
            counter: counter.clone(),
            values,
            percent: 100.0 * values.count as f64 / dispatches as f64,
            is_always_zero: counter.as_deref().is_some_and(|name| zeros.contains(name)),
        }));
    }
    let is_partial = groups.iter().any(|group| group.percent < 100.0);
    let mut report = Report::new(trace, fields(is_partial), groups);
    if is_partial {
        report.notes.push(
            "Share is that of a kernel's dispatches in which a counter was collected. Totals cover only those: \
             compare means."
                .into(),
        );
    }
    if !gathered.kernels.is_empty() {
        report.notes.push(
            "--by kernel gives hit rates, bandwidth and occupancy, and --by roofline a roofline.".into(),
        );
    }
    report
}

fn fields(is_partial: bool) -> Vec<Field<Group>> {
    let number = |key, title, value| Field::<Group>::new(key, title, Unit::Number, value);
    vec![
        Field::new("kernel", "Kernel", Unit::Name, |group| group.kernel.as_str().into()),
        Field::new("counter", "Counter", Unit::Text, |group| group.counter.as_deref().into()),
        Field::new("dispatches", "Dispatches", Unit::Count, |group| group.values.count.into()),
        number("total", "Total", |group| group.values.total.into()),
        number("mean", "Mean", |group| group.values.mean().into()),
        number("min", "Min", |group| group.values.min.into()).shown(Shown::IfRoom),
        number("max", "Max", |group| group.values.max.into()).shown(Shown::IfRoom),
        Field::<Group>::new("dispatch_percent", "Share", Unit::Percent, |group| group.percent.into())
            .shown(if is_partial { Shown::Always } else { Shown::ToPrograms }),
        Field::data("always_zero", Unit::Text, |group| group.is_always_zero.into()),
    ]
}
