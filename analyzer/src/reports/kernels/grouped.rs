//! The full report on kernels: with percentiles and classes, and a choice of what a row stands for.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::thread;

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::shapes::by_launch;
use super::table::{self, Details};
use super::{Shape, Tally, by_name};
use crate::classify::{Class, Classifier};
use crate::model::{Result, Trace, Window};
use crate::names::base_name;
use crate::reports::quantiles::{Distribution, Quantiles};
use crate::reports::stats::Group;
use crate::reports::tally::Merge;
use crate::table::Report;

/// So many durations can all be kept, which makes every percentile exact.
const MAX_KEPT_DURATIONS: u64 = 1_000_000;
const MAX_EXACT_GROUP: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelsBy {
    Name,
    /// The name, the grid and the workgroup.
    Shape,
    Base,
    Family,
    Origin,
    Operation,
}

impl KernelsBy {
    pub(crate) const WORDS: &[&str] = &["name", "shape", "base", "family", "origin", "operation"];

    pub(crate) fn named(word: &str) -> Self {
        match word {
            "shape" => Self::Shape,
            "base" => Self::Base,
            "family" => Self::Family,
            "origin" => Self::Origin,
            "operation" => Self::Operation,
            _ => Self::Name,
        }
    }

    /// The name of a kernel's row.
    fn row_name(self, name: String, class: &Class, classifier: &Classifier) -> String {
        match self {
            Self::Name | Self::Shape => name,
            Self::Base => base_name(&name),
            Self::Family => classifier.family(&name),
            Self::Origin => class.origin.as_deref().unwrap_or("unknown").into(),
            Self::Operation => class.operation.as_deref().unwrap_or("unknown").into(),
        }
    }
}

pub fn kernels_by(trace: &Trace, window: Window, by: KernelsBy) -> Result<Report<'_>> {
    let rows = rows(trace, window, by, false)?;
    Ok(table::report(trace, window, table::fields(by, &rows), rows))
}

/// The report by name, and the durations of each of its rows.
pub(crate) fn kernel_distributions(
    trace: &Trace,
    window: Window,
) -> Result<(Report<'_>, Vec<Option<Distribution>>)> {
    let mut rows = rows(trace, window, KernelsBy::Name, true)?;
    let take = |Group { extra, .. }: &mut Group<Details>| {
        Some(Distribution { percentiles: extra.percentiles?, bins: std::mem::take(&mut extra.bins) })
    };
    let distributions = rows.iter_mut().map(take).collect();
    Ok((table::report(trace, window, table::fields(KernelsBy::Name, &rows), rows), distributions))
}

fn rows(trace: &Trace, window: Window, by: KernelsBy, with_bins: bool) -> Result<Vec<Group<Details>>> {
    match trace.row_count(Kernel::TABLE) <= MAX_KEPT_DURATIONS {
        true => gather::<{ usize::MAX }>(trace, window, by, with_bins),
        false => thread::scope(|scope| {
            // The rules take some milliseconds to compile, which a narrow window would notice.
            let _ = thread::Builder::new().spawn_scoped(scope, || trace.classifier().classify(""));
            gather::<MAX_EXACT_GROUP>(trace, window, by, with_bins)
        }),
    }
}

fn gather<const EXACT: usize>(
    trace: &Trace,
    window: Window,
    by: KernelsBy,
    with_bins: bool,
) -> Result<Vec<Group<Details>>> {
    let mut rows = HashMap::<_, (Tally<Quantiles<EXACT>>, Details)>::new();
    let mut add = |name: String, shape: Shape, tally| {
        let class = trace.classifier().classify(&name);
        let row = rows.entry((by.row_name(name, &class, trace.classifier()), shape)).or_default();
        row.0.merge(tally);
        row.1.include(class);
    };
    if by == KernelsBy::Shape {
        let shapes = by_launch(trace, window, |process, it| (process.kernel_name(it.symbol), it.shape))?;
        shapes.into_iter().for_each(|((name, shape), tally)| add(name.into(), shape, tally));
    } else {
        by_name(trace, window)?.into_iter().for_each(|(name, tally)| add(name, Shape::default(), tally));
    }
    let whole_ns = rows.values().map(|(tally, _)| tally.stats.total_ns).sum();
    let mut groups = Vec::with_capacity(rows.len());
    for ((name, shape), (Tally { stats, spread, untimed }, details)) in rows {
        let bins = if with_bins { spread.bins(stats.min_ns, stats.max_ns) } else { Vec::new() };
        let percentiles = spread.percentiles(stats.min_ns, stats.max_ns);
        groups.push(Group::new(
            name,
            stats,
            Details { untimed, shape, percentiles, bins, ..details },
            whole_ns,
        ));
    }
    groups.sort_unstable_by(|a, b| order(a).cmp(&order(b)));
    Ok(groups)
}

fn order(row: &Group<Details>) -> (Reverse<u128>, &str, Shape) {
    (Reverse(row.stats.total_ns), &row.name, row.extra.shape)
}
