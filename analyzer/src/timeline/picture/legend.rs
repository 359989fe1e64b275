//! The kernels that took the most time in the picture.

use std::cmp::Reverse;
use std::collections::HashMap;

use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{Row, Span};

use crate::model::{Result, Trace, Window};
use crate::timeline::captions::kernel_label;
use crate::timeline::gather::blits;

pub const ENTRIES: usize = 6;

pub struct Entry {
    pub full_name: String,
    /// As its shapes are labelled.
    pub name: String,
    /// Inside the window.
    pub total_ns: u128,
    /// Of all kernels' time there.
    pub percent: f64,
}

/// From the trace, since merged shapes do not know all their names.
pub fn top_kernels(trace: &Trace, window: Window) -> Result<Vec<Entry>> {
    let mut by_name = HashMap::<_, u128>::new();
    for process in trace.processes() {
        let (blits, mut by_symbol) = (blits(trace, process, window)?, HashMap::<_, u128>::new());
        let kernels = trace.scan(Kernel::TABLE).of_process(process).overlapping(window).named();
        kernels.columns(&["start_ns", "duration_ns", "symbol", "id"]).for_each(|batch| {
            for row in batch.rows::<Kernel>().filter(|row| !row.id.is_some_and(|id| blits.contains(id))) {
                let inside = window.clip(process.trace_ns(row.start_ns), process.trace_ns(row.end_ns()));
                *by_symbol.entry(row.symbol).or_default() += u128::from(inside.end - inside.start);
            }
        })?;
        for (symbol, total_ns) in by_symbol {
            *by_name.entry(process.kernel_name(symbol)).or_default() += total_ns;
        }
    }
    let all_ns = by_name.values().sum::<u128>().max(1) as f64;
    let mut totals = Vec::from_iter(by_name.into_iter().map(|(name, total_ns)| (Reverse(total_ns), name)));
    totals.sort_unstable();
    let entries = totals.into_iter().take(ENTRIES).map(|(Reverse(total_ns), name)| Entry {
        name: kernel_label(&name),
        full_name: name.into_owned(),
        total_ns,
        percent: 100.0 * total_ns as f64 / all_ns,
    });
    Ok(entries.collect())
}
