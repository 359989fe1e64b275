//! Copies by direction.

use roctape_collector::format::tables::{Direction, Transfer};
use roctape_collector::format::{Cell, Row, Span};

use super::COPIES;
use super::stats::{self, Group, Stats};
use super::tally::{self, Merge};
use crate::model::{Result, Trace, Window};
use crate::table::{Field, Report, Unit};
use crate::units::counted;

/// The copies whose size is known.
#[derive(Default)]
struct Measured {
    count: u64,
    bytes: u128,
    total_ns: u128,
}

impl Merge for Measured {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
        self.total_ns += other.total_ns;
    }
}

pub fn copies(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let by_name = tally::by_name::<(Stats, Measured)>(
        trace,
        &trace
            .scan(Transfer::TABLE)
            .columns(&["direction", "duration_ns", "bytes"])
            .starting_in(window)
            .named(),
        |_, word| Option::<Direction>::from_word(word).map_or("unknown", Direction::name).into(),
        |slots, batch| {
            for copy in batch.rows::<Transfer>() {
                let (stats, measured) = slots.of(copy.direction.to_word());
                stats.add(copy.duration_ns);
                if let Some(bytes) = copy.bytes {
                    measured.merge(Measured {
                        count: 1,
                        bytes: bytes.into(),
                        total_ns: copy.elapsed_ns().into(),
                    });
                }
            }
        },
    )?;
    let unmeasured = by_name.values().map(|(stats, measured)| stats.count - measured.count).sum();
    let whole_ns = stats::total_ns(&by_name);
    let own: Vec<Field<Group<Measured>>> = vec![
        Field::new("bytes", "Size", Unit::Bytes, |row| {
            (row.extra.count > 0).then_some(row.extra.bytes).into()
        }),
        Field::new("bytes_per_second", "Bandwidth", Unit::BytesPerSecond, |row| {
            (row.extra.bytes as f64 * 1e9 / row.extra.total_ns as f64).into()
        }),
    ];
    let mut report =
        COPIES.report(trace, window, stats::fields("Copy", own), stats::groups(by_name, whole_ns));
    if unmeasured > 0 {
        let copies = counted(unmeasured, "copy", "copies");
        report.own_warnings.push(format!("sizes and bandwidths leave out {copies} of unknown size"));
    }
    Ok(report)
}
