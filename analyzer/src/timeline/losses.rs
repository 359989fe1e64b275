//! When the recorder lost events.

use std::collections::BTreeMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables;
use serde::Serialize;

use super::outline::Outline;
use crate::model::{Result, Trace, Window, explain_loss};

/// A process's losses of one cause in one such part of the timeline share a mark.
const SLICES: u64 = 512;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Loss {
    pub time_ns: u64,
    pub events: u64,
    cause: &'static str,
}

pub(super) fn add_to(outline: &mut Outline, trace: &Trace, window: Window) -> Result<()> {
    let span = outline.span();
    let slice_ns = (span.end - span.start).div_ceil(SLICES).max(1);
    for (process, group) in trace.processes().iter().zip(&mut outline.groups) {
        let mut marks = BTreeMap::new();
        let losses = trace.scan(tables::Loss::TABLE).of_process(process).starting_in(window);
        losses.all_columns().for_each(|batch| {
            for row in batch.rows::<tables::Loss>().filter(|row| row.count > 0) {
                // The last losses are written after the last event.
                let time_ns = process.trace_ns(row.time_ns).clamp(span.start, span.end);
                let none = Loss { time_ns, events: 0, cause: explain_loss(row.cause) };
                let mark = marks.entry((time_ns / slice_ns, row.cause)).or_insert(none);
                mark.time_ns = mark.time_ns.max(time_ns);
                mark.events = mark.events.saturating_add(row.count);
            }
        })?;
        group.losses = marks.into_values().collect();
        group.losses.sort_by_key(|loss| loss.time_ns);
    }
    Ok(())
}
