//! Host time by range name, and the GPU time that was launched inside.

pub(super) mod functions;
mod leaves;
pub(super) mod paths;
mod start_stop;
mod tree;

use std::collections::HashMap;

use roctape_collector::format::tables::{Kernel, Range, RangeKind};
use roctape_collector::format::{Row, Span};

pub(crate) use leaves::{Launcher, Leaves};
pub use tree::range_tree;

use super::kernels::Spread;
use super::quantiles::Quantiles;
use super::stats::{self, Group, Stats};
use super::tally::{Merge, merged};
use super::{KERNELS, RANGES};
use crate::model::{Batch, Result, Scan, Trace, Window};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::counted;

const UNNAMED: &str = "unknown range";

/// Kernels and their time on the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub kernels: u64,
    pub kernel_ns: u128,
}

/// `S` is what is kept of the durations beyond their sums.
#[derive(Default)]
struct Extra<S> {
    spread: S,
    /// Unknown if kernels were not traced.
    work: Option<Work>,
    cut: u64,
    has_start_stop: bool,
}

impl Work {
    fn of(duration_ns: i64) -> Self {
        Self { kernels: 1, kernel_ns: duration_ns.max(0) as u128 }
    }
}

impl Merge for Work {
    fn merge(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.kernel_ns += other.kernel_ns;
    }
}

impl<S: Merge> Merge for Extra<S> {
    fn merge(&mut self, other: Self) {
        self.spread.merge(other.spread);
        self.cut += other.cut;
        self.has_start_stop |= other.has_start_stop;
    }
}

pub fn ranges(trace: &Trace, window: Window) -> Result<Report<'_>> {
    Ok(with_spreads::<()>(trace, window)?.0)
}

/// The report, and the durations of each of its rows.
pub(crate) fn range_durations(trace: &Trace, window: Window) -> Result<(Report<'_>, Vec<Quantiles<1024>>)> {
    with_spreads(trace, window)
}

fn with_spreads<S: Spread + 'static>(trace: &Trace, window: Window) -> Result<(Report<'_>, Vec<S>)> {
    let columns = ["start_ns", "duration_ns", "name", "kind", "cut_start", "cut_end"];
    let scan = trace.scan(Range::TABLE).columns(&columns).overlapping(window).named();
    let mut by_name =
        merged(scan.fold(HashMap::new, |by_name, batch| add_ranges::<S>(by_name, batch, window))?);

    let scan = launches(trace, window);
    let (mut work, unlinked) =
        merged(scan.fold(Default::default, |totals, batch| add_kernels(totals, batch, window))?);
    if by_name.values().any(|(_, extra)| extra.has_start_stop) {
        work.merge(start_stop::work(
            trace,
            window,
            start_stop::Key::Name,
            start_stop::PIECES_PER_PASS,
            true,
        )?);
    }
    let no_work = KERNELS.is_traced(trace).then(Work::default);
    by_name.values_mut().for_each(|(_, extra)| extra.work = no_work);
    for (name, work) in work {
        // A range around the filter's own has only some of its kernels here.
        if trace.filter().skips_rows() && !by_name.contains_key(&name) {
            continue;
        }
        by_name.entry(name).or_default().1.work = Some(work);
    }

    let is_any_cut = by_name.values().any(|(_, extra)| extra.cut > 0);
    let own: Vec<Field<Group<Extra<S>>>> = vec![
        Field::new("kernels", "Kernels", Unit::Count, |row| row.extra.work.map(|work| work.kernels).into()),
        Field::new("kernel_ns", "GPU time", Unit::Duration, |row| {
            row.extra.work.map(|work| work.kernel_ns).into()
        }),
        Field::new("cut", "Cut", Unit::Count, |row: &Group<Extra<S>>| row.extra.cut.into())
            .shown(if is_any_cut { Shown::Always } else { Shown::ToPrograms }),
    ];
    let has_ranges = !by_name.is_empty();
    let mut groups = stats::groups(by_name, 0);
    let spreads = groups.iter_mut().map(|group| std::mem::take(&mut group.extra.spread)).collect();
    let mut report = RANGES.report(trace, window, stats::fields("Range", own), groups);
    if has_ranges {
        warn_of_kernels(&mut report, trace, unlinked);
    }
    Ok((report, spreads))
}

fn warn_of_kernels(report: &mut Report, trace: &Trace, unlinked: u64) {
    report.own_warnings.extend(trace.untraced_warnings(KERNELS.domain, KERNELS.what));
    if unlinked > 0 {
        let kernels = counted(unlinked, "kernel", "kernels");
        report.own_warnings.push(format!("ranges may miss {kernels} that could not be linked to a launch"));
    }
}

/// Every kernel, whatever the window: the index knows when kernels ran, and one can run any time after
/// its launch or, by a GPU clock that is off, before it.
fn launches(trace: &Trace, window: Window) -> Scan<'_> {
    let scan = trace.scan(Kernel::TABLE).columns(&["duration_ns", "range", "call"]);
    if window == Window::ALL { scan } else { scan.columns(&["start_ns", "launch_ns"]) }
}

#[inline]
fn is_launched_in(batch: &Batch, kernel: &Kernel, window: Window) -> bool {
    window == Window::ALL
        || window.contains(batch.process.trace_ns(kernel.launch_ns.unwrap_or(kernel.start_ns)))
}

#[inline]
fn clipped_ns(batch: &Batch, range: &Range, window: Window) -> u64 {
    let inside = window.clip(batch.process.trace_ns(range.start_ns), batch.process.trace_ns(range.end_ns()));
    inside.end - inside.start
}

fn add_ranges<S: Spread>(by_name: &mut HashMap<String, (Stats, Extra<S>)>, batch: &Batch, window: Window) {
    // By text, then one for the ranges without a name.
    let mut totals: Vec<(Stats, Extra<S>)> = (0..=batch.texts.len()).map(|_| Default::default()).collect();
    for range in batch.rows::<Range>() {
        let (stats, extra) = &mut totals[range.name.map_or(batch.texts.len(), |name| name.index())];
        let inside_ns = clipped_ns(batch, &range, window);
        let duration_ns = range.duration_ns.min(inside_ns as i64);
        if range.kind == Some(RangeKind::Continued) {
            stats.prolong(duration_ns);
            continue;
        }
        stats.add(duration_ns);
        extra.spread.add(duration_ns);
        extra.cut += u64::from(range.cut_start || range.cut_end || inside_ns < range.elapsed_ns());
        extra.has_start_stop |= range.kind == Some(RangeKind::StartStop);
    }
    for (id, total) in batch.texts.ids().map(Some).chain([None]).zip(totals) {
        if total.0.count > 0 || total.0.total_ns > 0 {
            by_name.entry(batch.texts.get(id).unwrap_or(UNNAMED).into()).or_default().merge(total);
        }
    }
}

/// Credits each kernel to the push/pop ranges around its launch, once for each name.
fn add_kernels((by_name, unlinked): &mut (HashMap<String, Work>, u64), batch: &Batch, window: Window) {
    let mut by_path = vec![Work::default(); batch.texts.len()];
    for kernel in batch.rows::<Kernel>() {
        if is_launched_in(batch, &kernel, window) {
            match kernel.range {
                Some(path) => by_path[path.index()].merge(Work::of(kernel.duration_ns)),
                None => *unlinked += u64::from(kernel.call.is_none()),
            }
        }
    }
    for (path, work) in batch.texts.ids().zip(by_path).filter(|(_, work)| work.kernels > 0) {
        let mut names = batch.texts.path(Some(path));
        names.sort_unstable();
        names.dedup();
        for name in names {
            by_name.entry(name.into()).or_default().merge(work);
        }
    }
}
