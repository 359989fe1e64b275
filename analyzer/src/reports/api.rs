//! Host time by API function.

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Call, Domain};

use super::CALLS;
use super::stats::{self, Group, Stats};
use super::tally::{self, Merge};
use crate::model::{Result, Trace, Window};
use crate::names::is_failure;
use crate::table::{Field, Report, Unit};

#[derive(Default)]
struct Outcomes {
    domain: Option<Domain>,
    has_status: bool,
    errors: u64,
    /// The time of the calls that no other traced call encloses.
    outermost_ns: u128,
}

impl Merge for Outcomes {
    fn merge(&mut self, other: Self) {
        self.domain = self.domain.max(other.domain);
        self.has_status |= other.has_status;
        self.errors += other.errors;
        self.outermost_ns += other.outermost_ns;
    }
}

pub fn api(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let by_name = tally::by_name::<(Stats, Outcomes)>(
        trace,
        &trace
            .scan(Call::TABLE)
            .columns(&["operation", "duration_ns", "result", "depth"])
            .starting_in(window)
            .named(),
        |process, operation| process.operation_name(operation).into(),
        |slots, batch| {
            for call in batch.rows::<Call>() {
                let (stats, outcomes) = slots.of(call.operation);
                if stats.count == 0 {
                    outcomes.domain =
                        batch.process.operations.get(&call.operation).and_then(|known| known.domain);
                }
                stats.add(call.duration_ns);
                outcomes.has_status |= call.result.is_some();
                outcomes.errors += u64::from(is_failure(outcomes.domain, call.result.unwrap_or(0)));
                if call.depth == 0 {
                    outcomes.outermost_ns += call.duration_ns.max(0) as u128;
                }
            }
        },
    )?;
    let whole_ns = by_name.values().map(|(_, outcomes)| outcomes.outermost_ns).sum();
    let own: Vec<Field<Group<Outcomes>>> = vec![
        stats::percent_field(),
        Field::new("errors", "Errors", Unit::Count, |row| {
            row.extra.has_status.then_some(row.extra.errors).into()
        }),
        Field::data("domain", Unit::Text, |row| row.extra.domain.map(Domain::name).into()),
    ];
    Ok(CALLS.report(trace, window, stats::fields("Function", own), stats::groups(by_name, whole_ns)))
}
