//! GPU time by kernel.

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::stats::{self, Stats};
use super::{KERNELS, tally};
use crate::model::{Result, Trace, Window};
use crate::table::Report;

pub fn kernels(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let by_name = tally::by_name::<(Stats, ())>(
        trace,
        &trace.scan(Kernel::TABLE).columns(&["symbol", "duration_ns"]).starting_in(window),
        |process, symbol| process.kernel_name(symbol).into(),
        |slots, batch| {
            for (symbol, duration_ns) in batch.column("symbol").zip(batch.column("duration_ns")) {
                slots.of(symbol).0.add(duration_ns);
            }
        },
    )?;
    let whole_ns = stats::total_ns(&by_name);
    let fields = stats::fields("Kernel", vec![stats::percent_field()]);
    Ok(KERNELS.report(trace, window, fields, stats::groups(by_name, whole_ns)))
}
