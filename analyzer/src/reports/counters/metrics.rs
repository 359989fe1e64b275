//! Derived metrics: their values by kernel, and what each is made of.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::formulas::Formula;
use super::gather::Counted;
use super::gpu::Gpu;
use crate::model::Trace;
use crate::table::{Column, Field, Report, Row, Shown, Unit, Value};

const fn metric(key: &'static str, title: &'static str, unit: Unit, shown: Shown) -> Column {
    Column { key, title, unit, shown }
}

/// Each key is a term of `formulas.toml`.
const METRICS: [Column; 13] = [
    metric("l2_hit_percent", "L2 hit", Unit::Percent, Shown::Always),
    metric("vl1d_hit_percent", "vL1D hit", Unit::Percent, Shown::IfRoom),
    metric("hbm_bytes_per_second", "HBM", Unit::BytesPerSecond, Shown::Always),
    metric("occupancy_percent", "Occupancy", Unit::Percent, Shown::Always),
    metric("valu_busy_percent", "VALU busy", Unit::Percent, Shown::IfRoom),
    metric("lds_conflict_percent", "LDS conflict", Unit::Percent, Shown::IfRoom),
    metric("flops_per_second", "Compute", Unit::FlopsPerSecond, Shown::IfRoom),
    metric("flops_per_byte", "FLOP/B", Unit::Number, Shown::IfRoom),
    metric("l2_bytes_per_second", "L2", Unit::BytesPerSecond, Shown::IfRoom),
    metric("lds_conflicts_per_access", "Conflicts/access", Unit::Number, Shown::IfRoom),
    metric("valu_lanes_percent", "VALU lanes", Unit::Percent, Shown::IfRoom),
    metric("hbm_read_bytes_per_second", "HBM read", Unit::BytesPerSecond, Shown::IfRoom),
    metric("hbm_write_bytes_per_second", "HBM write", Unit::BytesPerSecond, Shown::IfRoom),
];

/// The kernels that take most time first.
pub fn by_time(kernels: &[Counted]) -> Vec<&Counted> {
    let total_ns = |kernel: &Counted| kernel.mean_ns().unwrap_or(0.0) * kernel.dispatch_count() as f64;
    let mut timed: Vec<_> = kernels.iter().map(|kernel| (total_ns(kernel), kernel)).collect();
    timed.sort_by(|one, other| other.0.total_cmp(&one.0));
    timed.into_iter().map(|(_, kernel)| kernel).collect()
}

pub fn by_gpu(kernels: &[Counted]) -> BTreeMap<&Gpu, Vec<&Counted>> {
    let mut by_gpu = BTreeMap::<_, Vec<_>>::new();
    by_time(kernels).into_iter().for_each(|kernel| by_gpu.entry(&kernel.gpu).or_default().push(kernel));
    by_gpu
}

/// The columns that say which kernel a row is about.
pub fn kernel_columns(kernels: &[Counted]) -> [Column; 4] {
    let has_one_model = kernels.iter().all(|kernel| kernel.gpu == kernels[0].gpu);
    [
        metric("kernel", "Kernel", Unit::Name, Shown::Always),
        metric("gpu", "GPU", Unit::Text, if has_one_model { Shown::ToPrograms } else { Shown::Always }),
        metric("dispatches", "Calls", Unit::Count, Shown::Always),
        metric("mean_ns", "Mean", Unit::Duration, Shown::Always),
    ]
}

pub fn kernel_cells(kernel: &Counted) -> [Value; 4] {
    let Counted { name, gpu, .. } = kernel;
    [
        name.as_str().into(),
        gpu.model.as_deref().into(),
        kernel.dispatch_count().into(),
        kernel.mean_ns().into(),
    ]
}

/// The formula to record for.
fn usual_formula(term: &str, gpu: &Gpu) -> Option<Formula> {
    Formula::find(term, gpu.architecture.as_deref(), &|_| true)
}

/// The value of a `--pmc` that gives all of these. `None` if this GPU has no formula for one.
pub fn pmc_for(terms: &[&str], gpu: &Gpu) -> Option<String> {
    let formulas: Option<Vec<_>> = terms.iter().map(|term| usual_formula(term, gpu)).collect();
    Some(Vec::from_iter(formulas?.iter().flat_map(Formula::counters).collect::<IndexSet<_>>()).join(","))
}

/// What a reader must know about values of these terms.
pub fn caveats(terms: &[&str], kernels: &[Counted]) -> Vec<String> {
    let (mut caveats, mut is_split) = (BTreeSet::new(), false);
    for kernel in kernels {
        for formula in terms.iter().filter_map(|term| kernel.formula(term)) {
            let mut counters = formula.counters().into_iter().filter_map(|name| kernel.counter(name));
            is_split |= counters.any(|values| values.count < kernel.dispatch_count());
            caveats.extend(formula.caveats);
        }
    }
    caveats.extend(is_split.then_some(
        "some counters saw only a share of a kernel's dispatches. Metrics combine each counter's mean per dispatch, \
         which assumes that the dispatches are alike",
    ));
    caveats.into_iter().map(String::from).collect()
}

pub fn by_kernel<'t>(trace: &'t Trace, kernels: &[Counted]) -> Report<'t> {
    let row = |kernel: &Counted| -> Row {
        kernel_cells(kernel)
            .into_iter()
            .chain(METRICS.map(|metric| kernel.value(metric.key).into()))
            .collect()
    };
    let rows: Vec<_> = by_time(kernels).into_iter().map(row).collect();
    let mut columns = [&kernel_columns(kernels)[..], &METRICS].concat();
    for (position, column) in columns.iter_mut().enumerate() {
        if rows.iter().all(|row| row[position] == Value::Unknown) {
            column.shown = Shown::ToPrograms;
        }
    }
    let mut report = Report::from_rows(trace, columns, rows.into_iter().map(Ok));
    report.own_warnings = caveats(&METRICS.map(|metric| metric.key), kernels);
    for (gpu, kernels) in by_gpu(kernels) {
        let is_missing = |metric: &&Column| kernels.iter().all(|kernel| kernel.formula(metric.key).is_none());
        let advice = |metric: &Column| {
            let counters = usual_formula(metric.key, gpu)?.counters();
            Some(match counters.len() {
                ..=5 => format!("{}: --pmc {}", metric.key, counters.join(",")),
                count => format!("{}: {count} counters, which --by metric lists", metric.key),
            })
        };
        let missing: Vec<_> = METRICS.iter().filter(is_missing).filter_map(advice).collect();
        if !missing.is_empty() {
            report.notes.push(format!("Missing on {}, and what to record for each:", gpu.title()));
            report.notes.extend(missing);
        }
    }
    report
}

struct Definition {
    key: &'static str,
    gpu: Gpu,
    kernels: u64,
    formula: Option<String>,
    pmc: Option<String>,
}

pub fn definitions<'t>(trace: &'t Trace, kernels: &[Counted]) -> Report<'t> {
    let mut by_gpu = by_gpu(kernels);
    // A trace without counters still tells what to record next.
    let gpus_of = |process| {
        let gpu = move |&id| Gpu::of(process, Some(id));
        process.devices.keys().map(gpu).filter(|gpu| gpu.architecture.is_some())
    };
    let idle: Vec<_> = trace.processes().iter().filter(|_| kernels.is_empty()).flat_map(gpus_of).collect();
    by_gpu.extend(idle.iter().map(|gpu| (gpu, Vec::new())));

    let mut definitions = Vec::new();
    for (gpu, kernels) in by_gpu {
        for Column { key, .. } in METRICS {
            let formula =
                kernels.iter().find_map(|kernel| kernel.formula(key)).or_else(|| usual_formula(key, gpu));
            definitions.push(Definition {
                key,
                gpu: gpu.clone(),
                kernels: kernels.iter().filter(|kernel| kernel.value(key).is_some()).count() as u64,
                formula: formula.map(|formula| formula.text()),
                pmc: pmc_for(&[key], gpu),
            });
        }
    }
    let fields: Vec<Field<Definition>> = vec![
        Field::new("metric", "Metric", Unit::Text, |metric| metric.key.into()),
        Field::new("gpu", "GPU", Unit::Text, |metric| metric.gpu.model.as_deref().into()),
        Field::data("architecture", Unit::Text, |metric| metric.gpu.architecture.as_deref().into()),
        Field::new("kernels", "Kernels that have it", Unit::Count, |metric| metric.kernels.into()),
        Field::new("formula", "Formula", Unit::Text, |metric| metric.formula.as_deref().into()),
        Field::new("pmc", "--pmc", Unit::Text, |metric| metric.pmc.as_deref().into()),
    ];
    let mut report = Report::new(trace, fields, definitions);
    report.as_cards = true;
    report
}
