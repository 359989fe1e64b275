//! Page migrations and page faults.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use roctape_collector::format::tables::{Direction, Domain, Migration, MigrationCause, PageFault};
use roctape_collector::format::{Row, Span};

use super::{Request, Topic, explain_any};
use crate::model::{Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::counted;

pub(super) fn report<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let (mut report, what) = match asked.by {
        "fault" => (faults(trace, asked.window)?, "page faults"),
        _ => (migrations(trace, asked.window)?, "page migrations"),
    };
    let all_faults = trace.row_count(PageFault::TABLE);
    if asked.by != "fault" && all_faults > 0 {
        report.notes.push(format!(
            "The trace has {}: `--by fault`.",
            counted(all_faults, "page fault", "page faults")
        ));
    }
    Ok(explain_any(
        report,
        trace,
        asked.window,
        &[Topic { domain: Domain::UnifiedMemory, what }],
        "--trace unified-memory",
    ))
}

#[derive(Default)]
struct Totals {
    count: u64,
    total_ns: u128,
    /// Of migrations that succeeded.
    bytes: u128,
    failed: u64,
}

impl Totals {
    fn add(&mut self, row: &impl Span) -> &mut Self {
        self.count += 1;
        self.total_ns += u128::from(row.elapsed_ns());
        self
    }
}

fn longest_first<K>(groups: BTreeMap<K, Totals>) -> Vec<(K, Totals)> {
    let mut rows = Vec::from_iter(groups);
    rows.sort_by_key(|(_, totals)| Reverse(totals.total_ns));
    rows
}

fn times<K>() -> [Field<(K, Totals)>; 3] {
    [
        Field::new("count", "Count", Unit::Count, |(_, totals)| totals.count.into()),
        Field::new("total_ns", "Total", Unit::Duration, |(_, totals)| totals.total_ns.into()),
        Field::new("mean_ns", "Mean", Unit::Duration, |(_, totals)| {
            (totals.total_ns as f64 / totals.count as f64).into()
        }),
    ]
}

pub(super) fn migrations(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut groups = BTreeMap::<_, Totals>::new();
    trace.events(Migration::TABLE, window).named().for_each(|batch| {
        for row in batch.rows::<Migration>() {
            let totals = groups.entry((row.direction, row.cause)).or_default().add(&row);
            if row.failed { totals.failed += 1 } else { totals.bytes += u128::from(row.bytes) }
        }
    })?;
    let failed =
        if groups.values().any(|totals| totals.failed > 0) { Shown::Always } else { Shown::ToPrograms };
    let field = Field::<((Option<Direction>, Option<MigrationCause>), Totals)>::new;
    let mut fields = vec![
        field("name", "Migration", Unit::Name, |((direction, _), _)| direction.map(Direction::name).into()),
        field("cause", "Cause", Unit::Text, |((_, cause), _)| cause.map(MigrationCause::name).into()),
    ];
    fields.extend(times());
    fields.extend([
        field("bytes", "Size", Unit::Bytes, |(_, totals)| totals.bytes.into()),
        field("bytes_per_second", "Bandwidth", Unit::BytesPerSecond, |(_, totals)| {
            (totals.bytes as f64 * 1e9 / totals.total_ns as f64).into()
        }),
        field("errors", "Failed", Unit::Count, |(_, totals)| totals.failed.into()).shown(failed),
    ]);
    Ok(Report::new(trace, fields, longest_first(groups)))
}

fn faults(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut groups = BTreeMap::<_, Totals>::new();
    trace.events(PageFault::TABLE, window).for_each(|batch| {
        for row in batch.rows::<PageFault>() {
            groups
                .entry((batch.process.device_label(row.device), row.write, row.migrated))
                .or_default()
                .add(&row);
        }
    })?;
    let field = Field::<((String, bool, bool), Totals)>::new;
    let mut fields = vec![
        field("name", "GPU", Unit::Name, |((gpu, ..), _)| gpu.as_str().into()),
        field("access", "Access", Unit::Text, |&((_, write, _), _)| {
            if write { "write" } else { "read" }.into()
        }),
        field("migrated", "Migrated", Unit::Text, |&((.., migrated), _)| migrated.into()),
    ];
    fields.extend(times());
    Ok(Report::new(trace, fields, longest_first(groups)))
}
