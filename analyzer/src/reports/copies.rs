//! Copies by direction, and by size within each.

use std::collections::HashMap;

use roctape_collector::format::tables::{Direction, Transfer};
use roctape_collector::format::{Cell, Row, Span};

use super::COPIES;
use super::stats::{self, Group, Stats};
use super::tally::{self, Merge};
use crate::model::{Result, Trace, Window};
use crate::table::{Field, Report, Unit};
use crate::units::counted;

/// Where each size class starts. A small copy's time is latency, and a large one's the link's.
const CLASSES: [(u64, &str); 6] = [
    (0, "under 4 KiB"),
    (4 << 10, "4–64 KiB"),
    (64 << 10, "64 KiB–1 MiB"),
    (1 << 20, "1–16 MiB"),
    (16 << 20, "16–256 MiB"),
    (256 << 20, "256 MiB or more"),
];
const UNKNOWN_CLASS: usize = CLASSES.len();
/// The words of a direction and of a class make one id.
const IDS_PER_DIRECTION: u64 = UNKNOWN_CLASS as u64 + 1;

/// The copies whose size is known.
#[derive(Default)]
struct Measured {
    count: u64,
    bytes: u128,
    total_ns: u128,
    /// The id of their direction and class.
    id: u64,
}

impl Merge for Measured {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
        self.total_ns += other.total_ns;
        self.id = self.id.max(other.id);
    }
}

impl Measured {
    fn class(&self) -> usize {
        (self.id % IDS_PER_DIRECTION) as usize
    }
}

fn direction_name(id: u64) -> &'static str {
    Option::<Direction>::from_word(id / IDS_PER_DIRECTION).map_or("unknown", Direction::name)
}

fn class_of(bytes: Option<u64>) -> usize {
    bytes.map_or(UNKNOWN_CLASS, |bytes| CLASSES.partition_point(|&(least, _)| least <= bytes) - 1)
}

pub fn copies(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let by_name = measure(trace, window, false)?;
    let whole_ns = stats::total_ns(&by_name);
    Ok(report(trace, window, stats::groups(by_name, whole_ns), Vec::new()))
}

pub fn copies_by_size(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let by_name = measure(trace, window, true)?;
    let whole_ns = stats::total_ns(&by_name);
    let mut groups = stats::groups(by_name, whole_ns);
    groups.sort_by_key(|group| group.extra.id);
    let bound = |key, value| Field::<Group<Measured>>::data(key, Unit::Bytes, value);
    let own = vec![
        Field::data("direction", Unit::Text, |row: &Group<Measured>| direction_name(row.extra.id).into()),
        bound("from_bytes", |row| CLASSES.get(row.extra.class()).map(|class| class.0).into()),
        bound("below_bytes", |row| CLASSES.get(row.extra.class() + 1).map(|class| class.0).into()),
    ];
    Ok(report(trace, window, groups, own))
}

fn measure(trace: &Trace, window: Window, by_size: bool) -> Result<HashMap<String, (Stats, Measured)>> {
    let columns: &[_] = if by_size { &["call", "kernel"] } else { &[] };
    let scan = trace.scan(Transfer::TABLE).columns(&["direction", "duration_ns", "bytes"]).columns(columns);
    let name = |id: u64| match CLASSES.get((id % IDS_PER_DIRECTION) as usize) {
        _ if !by_size => direction_name(id).into(),
        Some((_, class)) => format!("{}, {class}", direction_name(id)),
        None => format!("{}, unknown size", direction_name(id)),
    };
    tally::by_name::<(Stats, Measured)>(
        trace,
        &scan.starting_in(window).named(),
        |_, id| name(id),
        |slots, batch| {
            // A copy's first blit kernel has all of its bytes, and the others belong in its class.
            let is_blit = |copy: &Transfer| copy.kernel.is_some() && copy.call.is_some();
            let firsts = batch.rows().filter(|copy| is_blit(copy) && copy.bytes != Some(0));
            let wholes: hashbrown::HashMap<_, _> = firsts.map(|copy| (copy.call, copy.bytes)).collect();
            for copy in batch.rows::<Transfer>() {
                let class = match copy.bytes {
                    _ if !by_size => 0,
                    Some(0) if is_blit(&copy) => class_of(wholes.get(&copy.call).copied().flatten()),
                    bytes => class_of(bytes),
                };
                let id = copy.direction.to_word() * IDS_PER_DIRECTION + class as u64;
                let (stats, measured) = slots.of(id);
                stats.add(copy.duration_ns);
                measured.id = id;
                if let Some(bytes) = copy.bytes {
                    let total_ns = copy.elapsed_ns().into();
                    measured.merge(Measured { count: 1, bytes: bytes.into(), total_ns, id });
                }
            }
        },
    )
}

fn report(
    trace: &Trace,
    window: Window,
    groups: Vec<Group<Measured>>,
    mut own: Vec<Field<Group<Measured>>>,
) -> Report<'_> {
    let unmeasured = groups.iter().map(|group| group.stats.count - group.extra.count).sum();
    own.push(Field::new("bytes", "Size", Unit::Bytes, |row| {
        (row.extra.count > 0).then_some(row.extra.bytes).into()
    }));
    own.push(Field::new("bytes_per_second", "Bandwidth", Unit::BytesPerSecond, |row| {
        (row.extra.bytes as f64 * 1e9 / row.extra.total_ns as f64).into()
    }));
    let mut report = COPIES.report(trace, window, stats::fields("Copy", own), groups);
    if unmeasured > 0 {
        let copies = counted(unmeasured, "copy", "copies");
        report.own_warnings.push(format!("sizes and bandwidths leave out {copies} of unknown size"));
    }
    report
}
