//! Each kernel's counters, added up over its dispatches.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Counter, Kernel, UntimedKernel, key};

use super::formulas::Formula;
use super::gpu::Gpu;
use crate::model::{Result, Trace, Window};
use crate::table::Report;
use crate::units::counted;

#[derive(Clone, Copy)]
pub struct Values {
    pub count: u64,
    pub total: f64,
    pub min: f64,
    pub max: f64,
    /// The dispatches among them that have a time, and the sum of that.
    timed: u64,
    duration_ns: u128,
}

impl Values {
    fn of(row: &Counter) -> Self {
        let (value, duration_ns) = (row.value, row.kernel_duration_ns);
        let (timed, duration_ns) = (duration_ns.is_some().into(), duration_ns.unwrap_or(0).into());
        Self { count: 1, total: value, min: value, max: value, timed, duration_ns }
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total += other.total;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.timed += other.timed;
        self.duration_ns += other.duration_ns;
    }

    pub fn mean(&self) -> f64 {
        self.total / self.count as f64
    }

    pub fn is_zero(&self) -> bool {
        self.min == 0.0 && self.max == 0.0
    }
}

/// A kernel on one model of GPU.
#[derive(Default)]
pub struct Counted {
    pub name: String,
    pub gpu: Gpu,
    /// With counters or without, in the processes that have any.
    pub dispatches: u64,
    pub counters: BTreeMap<Option<String>, Values>,
}

impl Counted {
    /// A value is the sum over a counter's instances, so `TCC_HIT` does for `TCC_HIT_sum`.
    pub fn counter(&self, name: &str) -> Option<&Values> {
        let get = |name: &str| self.counters.get(&Some(name.into()));
        get(name).or_else(|| get(name.strip_suffix("_sum")?))
    }

    pub fn formula(&self, term: &str) -> Option<Formula> {
        Formula::find(term, self.gpu.architecture.as_deref(), &|name| self.counter(name).is_some())
    }

    pub fn value(&self, term: &str) -> Option<f64> {
        let formula = self.formula(term)?;
        formula.value(&|word| match word {
            "compute_units" => self.gpu.compute_units.map(|count| count as f64),
            "dies" => self.gpu.dies().map(|count| count as f64),
            "seconds" => {
                mean_ns(formula.counters().iter().filter_map(|name| self.counter(name))).map(|ns| ns / 1e9)
            }
            counter => self.counter(counter).map(Values::mean),
        })
    }

    pub fn mean_ns(&self) -> Option<f64> {
        mean_ns(self.counters.values())
    }

    /// Where the kernel's own rows are missing, at least those that had a counter.
    pub fn dispatch_count(&self) -> u64 {
        self.counters.values().map(|values| values.count).fold(self.dispatches, u64::max)
    }
}

fn mean_ns<'a>(counters: impl Iterator<Item = &'a Values>) -> Option<f64> {
    let (count, ns) =
        counters.fold((0, 0), |(count, ns), values| (count + values.timed, ns + values.duration_ns));
    (count > 0).then(|| ns as f64 / count as f64)
}

/// By process and id. A counter's row does not say which range launched its kernel.
fn kept_dispatches(trace: &Trace) -> Result<HashSet<(usize, Option<u64>)>> {
    let mut kept = HashSet::new();
    for process in trace.processes().iter().filter(|process| process.row_count(Counter::TABLE) > 0) {
        trace.scan(Kernel::TABLE).of_process(process).columns(&["id"]).for_each(|batch| {
            kept.extend(batch.column::<Option<u64>>("id").flatten().map(|id| (process.index, Some(id))));
        })?;
    }
    Ok(kept)
}

pub struct Gathered {
    /// In order of name. Each has a counter.
    pub kernels: Vec<Counted>,
    /// Values that no window can hold.
    untimed: u64,
}

impl Gathered {
    pub fn read(trace: &Trace, window: Window) -> Result<Self> {
        let (mut kernels, mut untimed) = (BTreeMap::<_, Counted>::new(), 0);
        let in_range = trace.filter().range.as_ref().map(|_| kept_dispatches(trace)).transpose()?;
        let columns =
            ["kernel", "symbol", "device", "kernel_start_ns", "kernel_duration_ns", "name", "value"];
        // On one thread, as sums of real numbers depend on their order.
        trace.scan(Counter::TABLE).columns(&columns).named().for_each(|batch| {
            let mut by_ids = HashMap::<_, Values>::new();
            let is_kept = |row: &Counter| {
                in_range.as_ref().is_none_or(|kept| kept.contains(&(batch.process.index, row.kernel)))
            };
            for row in batch.rows::<Counter>().filter(is_kept) {
                let is_inside =
                    row.kernel_start_ns.map(|start_ns| window.contains(batch.process.trace_ns(start_ns)));
                if window == Window::ALL || is_inside == Some(true) {
                    let values = Values::of(&row);
                    let ids = (row.symbol, row.device, row.name);
                    by_ids.entry(ids).and_modify(|all| all.merge(values)).or_insert(values);
                } else if is_inside.is_none() {
                    untimed += 1;
                }
            }
            for ((symbol, device, name), values) in BTreeMap::from_iter(by_ids) {
                let key = (batch.process.kernel_name(symbol).into_owned(), Gpu::of(batch.process, device));
                let counter =
                    kernels.entry(key).or_default().counters.entry(batch.texts.get(name).map(String::from));
                counter.and_modify(|all| all.merge(values)).or_insert(values);
            }
        })?;

        for process in trace.processes().iter().filter(|process| process.row_count(Counter::TABLE) > 0) {
            let timed = trace.scan(Kernel::TABLE).starting_in(window);
            let untimed = (window == Window::ALL).then(|| trace.scan(UntimedKernel::TABLE));
            let mut counts = HashMap::<(u64, Option<u64>), u64>::new();
            for scan in [timed].into_iter().chain(untimed) {
                scan.columns(&["symbol", "device"]).named().of_process(process).for_each(|batch| {
                    let ids = batch.column("symbol").zip(batch.column("device"));
                    ids.for_each(|ids| *counts.entry(ids).or_default() += 1);
                })?;
            }
            for ((symbol, device), count) in counts {
                let key = (process.kernel_name(symbol).into_owned(), Gpu::of(process, device));
                kernels.entry(key).and_modify(|kernel| kernel.dispatches += count);
            }
        }
        let kernels =
            kernels.into_iter().map(|((name, gpu), kernel)| Counted { name, gpu, ..kernel }).collect();
        Ok(Self { kernels, untimed })
    }

    /// The counters that are zero in every dispatch of every kernel.
    pub fn zeros(&self) -> Vec<&str> {
        let mut is_zero = BTreeMap::new();
        for (name, values) in self.kernels.iter().flat_map(|kernel| &kernel.counters) {
            *is_zero.entry(name.as_deref()).or_insert(true) &= values.is_zero();
        }
        is_zero.into_iter().filter_map(|(name, is_zero)| name.filter(|_| is_zero)).collect()
    }

    /// The counters that `--pmc` asked for, and that none of these kernels has.
    fn uncollected<'t>(&self, trace: &'t Trace) -> Vec<&'t str> {
        let asked = trace.processes().iter().filter_map(|process| process.property(key::COUNTERS));
        let mut names: BTreeSet<_> = asked.flat_map(|names| names.split(',')).collect();
        names.retain(|name| self.kernels.iter().all(|kernel| kernel.counter(name).is_none()));
        names.into_iter().collect()
    }

    /// Adds what every view of the counters has to say.
    pub fn explain<'t>(&self, mut report: Report<'t>, trace: &Trace, window: Window) -> Report<'t> {
        report.if_empty = match trace.row_count(Counter::TABLE) {
            0 => "No counters in this trace. `roctape record --pmc` collects them; the program's own are in `report telemetry`.".into(),
            _ if self.kernels.is_empty() && window == Window::ALL => "No counters match the filters.".into(),
            _ if self.kernels.is_empty() => "No counters in this window.".into(),
            _ => report.if_empty,
        };
        report.own_warnings.extend(trace.window_warning(window));
        if self.untimed > 0 {
            let values = counted(self.untimed, "counter value was", "counter values were");
            report.own_warnings.push(format!("{values} recorded without times: left out of any window"));
        }
        let uncollected = self.uncollected(trace);
        if !self.kernels.is_empty() && !uncollected.is_empty() {
            report.own_warnings.push(format!(
                "asked for and not collected: {}. The GPU lacks them, or no kernel ran often enough to reach their pass",
                uncollected.join(", ")
            ));
        }
        let zeros = self.zeros();
        report
            .own_warnings
            .extend((!zeros.is_empty()).then(|| roctape_collector::counters::always_zero(&zeros)));
        report
    }
}
