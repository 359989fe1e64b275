//! GPU time by kernel.

use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, UntimedKernel};

use super::stats::{self, Group, Stats};
use super::{KERNELS, tally};
use crate::model::{Result, Trace, Window};
use crate::table::{Field, Report, Unit};
use crate::units::counted;

pub fn kernels(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut by_name = tally::by_name::<(Stats, u64)>(
        trace,
        &trace.scan(Kernel::TABLE).columns(&["symbol", "duration_ns"]).starting_in(window).named(),
        |process, symbol| process.kernel_name(symbol).into(),
        |slots, batch| {
            for (symbol, duration_ns) in batch.column("symbol").zip(batch.column("duration_ns")) {
                slots.of(symbol).0.add(duration_ns);
            }
        },
    )?;
    if window == Window::ALL {
        for (name, untimed) in untimed_by_name(trace)? {
            by_name.entry(name).or_default().1 = untimed;
        }
    }
    let whole_ns = stats::total_ns(&by_name);
    let mut report = KERNELS.report(trace, window, fields(), stats::groups(by_name, whole_ns));
    let untimed = trace.row_count(UntimedKernel::TABLE);
    if untimed > 0 {
        let kernels = counted(untimed, "kernel was", "kernels were");
        let effect = if window == Window::ALL { "counted in calls only" } else { "left out of any window" };
        report.own_warnings.push(format!("{kernels} recorded without times: {effect}"));
    }
    Ok(report)
}

fn untimed_by_name(trace: &Trace) -> Result<HashMap<String, u64>> {
    tally::by_name(
        trace,
        &trace.scan(UntimedKernel::TABLE).columns(&["symbol"]).named(),
        |process, symbol| process.kernel_name(symbol).into(),
        |slots, batch| batch.column("symbol").for_each(|symbol| *slots.of(symbol) += 1),
    )
}

/// A group's extra is the number of its kernels that have no times.
fn fields() -> Vec<Field<Group<u64>>> {
    let share = Field::<Group<u64>>::new("percent", "Share", Unit::Percent, |row| {
        row.stats.if_any(row.percent()).into()
    });
    let mut fields = stats::fields("Kernel", vec![share]);
    fields[1] = Field::new("calls", "Calls", Unit::Count, |row| (row.stats.count + row.extra).into());
    fields[2] =
        Field::new("total_ns", "Total", Unit::Duration, |row| row.stats.if_any(row.stats.total_ns).into());
    fields
}
