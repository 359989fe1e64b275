//! What the slow steps spend more time on than the typical steps of their process.

use std::collections::HashMap;
use std::hash::Hash;

use roctape_collector::format::tables::{Call, Direction, Kernel, Range, Transfer};
use roctape_collector::format::{Row, Span, Table};

use super::measure::{Owners, launched};
use super::{Pace, Series, Step};
use crate::model::{Batch, Result, Scan, Trace};
use crate::names::unnumbered;
use crate::reports::tally::{Merge, merged};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Kernel,
    Copy,
    /// The host's time in a range and in none of its children.
    Range,
    Call,
    Idle,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Range => "range",
            Self::Call => "call",
            Self::Idle => "idle",
        }
    }
}

/// Means for one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contrast {
    pub slow_ns: f64,
    pub typical_ns: f64,
    pub slow_calls: f64,
    pub typical_calls: f64,
}

impl Contrast {
    pub fn extra_ns(&self) -> f64 {
        self.slow_ns - self.typical_ns
    }
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub part: Part,
    pub name: String,
    pub contrast: Contrast,
}

#[derive(Clone, Debug, Default)]
pub struct Causes {
    /// How many steps were compared with the typical ones.
    pub slow_steps: u64,
    /// No step is slow, so the slowest tenth stand in.
    pub is_slowest_tenth: bool,
    /// Of the steps themselves.
    pub duration: Contrast,
    /// Those with at least 1% of the steps' extra time, largest first. Host and GPU work at once, so they overlap.
    pub causes: Vec<Cause>,
}

const TYPICAL: usize = 0;
const SLOW: usize = 1;

/// Counts and times in the typical steps and in the slow ones.
#[derive(Clone, Copy, Default)]
struct Sums([(u64, i128); 2]);

impl Sums {
    fn add(&mut self, side: usize, calls: u64, ns: i128) {
        self.0[side].0 += calls;
        self.0[side].1 += ns;
    }
}

impl Merge for Sums {
    fn merge(&mut self, other: Self) {
        [TYPICAL, SLOW].into_iter().for_each(|side| self.add(side, other.0[side].0, other.0[side].1));
    }
}

pub fn causes(trace: &Trace, all: &[Series]) -> Result<Causes> {
    let is_slowest_tenth = !all.iter().flat_map(|series| &series.steps).any(|step| step.is_slow);
    let sides: Vec<_> = all.iter().map(|series| sides(series, is_slowest_tenth)).collect();
    let count = |sides: &[Option<usize>], side| sides.iter().filter(|&&known| known == Some(side)).count();
    let slow_steps: usize = sides.iter().map(|sides| count(sides, SLOW)).sum();
    let (mut duration, mut by_name) = (Contrast::default(), HashMap::<_, Contrast>::new());
    for (series, sides) in all.iter().zip(&sides).filter(|(_, sides)| count(sides, SLOW) > 0) {
        // Each slow step is set against the typical step of its own process.
        let weight = count(sides, SLOW) as f64 / count(sides, TYPICAL) as f64;
        let add = |contrast: &mut Contrast, Sums([typical, slow]): Sums| {
            contrast.slow_ns += slow.1 as f64 / slow_steps as f64;
            contrast.slow_calls += slow.0 as f64 / slow_steps as f64;
            contrast.typical_ns += typical.1 as f64 * weight / slow_steps as f64;
            contrast.typical_calls += typical.0 as f64 * weight / slow_steps as f64;
        };
        let comparison = Comparison { trace, series, sides, owners: Owners::new(&series.steps) };
        add(&mut duration, comparison.of_steps(series.steps.iter().map(|step| step.duration_ns)));
        comparison.parts()?.into_iter().for_each(|(key, sums)| add(by_name.entry(key).or_default(), sums));
    }
    let is_wanted = |name: &str| trace.filter().name.as_ref().is_none_or(|wanted| wanted.is_match(name));
    let mut causes: Vec<_> = (by_name.into_iter())
        .map(|((part, name), contrast)| Cause { part, name, contrast })
        .filter(|cause| cause.contrast.extra_ns() * 100.0 >= duration.extra_ns() && is_wanted(&cause.name))
        .collect();
    causes.sort_by(|a, b| {
        let by_time = b.contrast.extra_ns().total_cmp(&a.contrast.extra_ns());
        by_time.then_with(|| (a.part, &a.name).cmp(&(b.part, &b.name)))
    });
    Ok(Causes { slow_steps: slow_steps as u64, is_slowest_tenth, duration, causes })
}

/// By step; `None` for warm-up. The median step is always typical.
fn sides(series: &Series, is_slowest_tenth: bool) -> Vec<Option<usize>> {
    let limit_ns = Pace::of(series.steady()).filter(|_| is_slowest_tenth).map(|pace| {
        let below_slowest_ns = pace.percentile_ns(100).saturating_sub(1);
        pace.percentile_ns(90).min(below_slowest_ns).max(pace.median_ns())
    });
    let is_slow = |step: &Step| limit_ns.map_or(step.is_slow, |limit_ns| step.duration_ns > limit_ns);
    series
        .steps
        .iter()
        .map(|step| (!step.is_warm_up).then(|| if is_slow(step) { SLOW } else { TYPICAL }))
        .collect()
}

struct Comparison<'a> {
    trace: &'a Trace,
    series: &'a Series,
    sides: &'a [Option<usize>],
    owners: Owners<'a>,
}

/// An event: what it is, when and by which thread it was begun, and how long it took.
type Event<K> = (K, u64, Option<u64>, u64);

impl Comparison<'_> {
    fn of_steps(&self, times_ns: impl Iterator<Item = u64>) -> Sums {
        let mut sums = Sums::default();
        let compared = self.sides.iter().zip(times_ns).filter_map(|(side, ns)| Some(((*side)?, ns)));
        compared.for_each(|(side, ns)| sums.add(side, 1, ns.into()));
        sums
    }

    fn parts(&self) -> Result<HashMap<(Part, String), Sums>> {
        let (trace, series) = (self.trace, self.series);
        let process = &trace.processes()[series.process];
        let mut parts = HashMap::<_, Sums>::new();
        let mut add = |part, name: &str, sums| parts.entry((part, name.to_owned())).or_default().merge(sums);

        let kernels =
            self.sums(launched(trace, series, Kernel::TABLE).columns(&["symbol"]), |row: Kernel| {
                (!series.backlog.has(&row)).then_some((
                    row.symbol,
                    series.clock.read(row.launch_ns, row.start_ns),
                    row.thread,
                    row.elapsed_ns(),
                ))
            })?;
        kernels.into_iter().for_each(|(symbol, sums)| add(Part::Kernel, &process.kernel_name(symbol), sums));
        let copies =
            self.sums(launched(trace, series, Transfer::TABLE).columns(&["direction"]), |row: Transfer| {
                let name = row.direction.map_or("unknown", Direction::name);
                Some((name, series.clock.read(row.launch_ns, row.start_ns), row.thread, row.elapsed_ns()))
            })?;
        copies.into_iter().for_each(|(name, sums)| add(Part::Copy, name, sums));
        let calls = self.sums(self.on_host(Call::TABLE).columns(&["operation", "depth"]), |row: Call| {
            (row.depth == 0).then(|| (row.operation, row.start_ns, row.thread, row.elapsed_ns()))
        })?;
        calls
            .into_iter()
            .for_each(|(operation, sums)| add(Part::Call, &process.operation_name(operation), sums));
        let ranges = self.on_host(Range::TABLE).columns(&["name"]);
        let ranges = merged(ranges.fold(HashMap::new, |by_name, batch| self.add_ranges(by_name, batch))?);
        ranges.into_iter().for_each(|(name, sums)| add(Part::Range, &name, sums));
        if series.has_kernels
            && !process.lacks_kernels(series.steady_window())
            && !trace.filter().skips_rows()
        {
            let busy_ns = series.busy_ns(trace)?;
            let idle_ns = series.steps.iter().zip(busy_ns).map(|(step, busy_ns)| step.duration_ns - busy_ns);
            add(Part::Idle, "GPU idle", self.of_steps(idle_ns));
        }
        Ok(parts)
    }

    fn on_host(&self, table: &'static Table) -> Scan<'_> {
        let scan = self.trace.scan(table).of_process(&self.trace.processes()[self.series.process]);
        scan.overlapping(self.series.steady_window()).columns(&["start_ns", "duration_ns", "thread"])
    }

    fn sums<R: Row, K: Eq + Hash + Send>(
        &self,
        scan: Scan,
        event: impl Fn(R) -> Option<Event<K>> + Sync,
    ) -> Result<HashMap<K, Sums>> {
        let parts = scan.fold(hashbrown::HashMap::<K, Sums>::new, |by_key, batch| {
            let mut begun = 0;
            for (key, at_ns, thread, elapsed_ns) in batch.rows().filter_map(&event) {
                let step = self.owners.at(batch.process.trace_ns(at_ns), thread, &mut begun);
                if let Some(side) = step.and_then(|step| self.sides[step]) {
                    by_key.entry(key).or_default().add(side, 1, elapsed_ns.into());
                }
            }
        })?;
        Ok(merged(parts.into_iter().map(HashMap::from_iter)))
    }

    /// Ranges are cut at the edges of steps, and their time is taken from their parents', so that the one to blame stands out.
    fn add_ranges(&self, by_name: &mut HashMap<String, Sums>, batch: &Batch) {
        let mut by_path = vec![Sums::default(); batch.texts.len()];
        for range in batch.rows::<Range>() {
            let Some(path) = range.name else { continue };
            let [start_ns, end_ns] = [range.start_ns, range.end_ns()].map(|ns| batch.process.trace_ns(ns));
            for (at, step) in self.owners.during(start_ns, end_ns, range.thread) {
                let Some(side) = self.sides[at] else { continue };
                let inside_ns = i128::from(end_ns.min(step.host_ns.end) - start_ns.max(step.host_ns.start));
                by_path[path.index()].add(side, 1, inside_ns);
                if let Some(parent) = batch.texts.parent(Some(path)) {
                    by_path[parent.index()].add(side, 0, -inside_ns);
                }
            }
        }
        for (path, sums) in batch.texts.ids().zip(by_path) {
            let name = unnumbered(batch.texts.get(Some(path)).unwrap_or_default());
            by_name.entry(name.into()).or_default().merge(sums);
        }
    }
}
