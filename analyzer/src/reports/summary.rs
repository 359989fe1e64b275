//! A few lines for the end of a recording. They must not keep the user waiting, so all but the top
//! kernels come from the index. Of a large trace those are left out, and only the end is judged.

use roctape_collector::flight::paths::SNAPSHOTS;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{
    Call, Communication, CpuSample, Kernel, Migration, Range, Reading, Transfer,
};

use super::overview::title;
use super::{CALLS, COPIES, KERNELS, RANGES, kernels};
use crate::model::{Process, Trace, Window};
use crate::names::{printable, shorten_all, width};
use crate::table::{Result, Unit};
use crate::units::{bytes, counted, duration};

const MAX_KERNELS_READ: u64 = 1_000_000;
const MAX_BYTES_READ: u64 = 16 << 20;
const MAX_LINES: usize = 6;
const MAX_TOP_KERNELS: usize = 3;
const NAME_WIDTH: usize = 44;

/// Three to six lines and one for any snapshots, each with its line end.
pub fn summary(trace: &Trace) -> Result<String> {
    let size: u64 = trace.processes().iter().map(|process| process.file.len_bytes()).sum();
    let events = counted(trace.event_count(), "event", "events");
    let last = if trace.processes().iter().any(Process::lacks_its_beginning) { "the last " } else { "" };
    let mut lines =
        vec![format!("{}: {events} in {last}{}, {}", title(trace), duration(trace.span_ns()), bytes(size))];

    let topics = [
        (KERNELS, Kernel::TABLE, "kernel", "kernels"),
        (COPIES, Transfer::TABLE, "copy", "copies"),
        (CALLS, Call::TABLE, "call", "calls"),
        (RANGES, Range::TABLE, "range", "ranges"),
    ];
    let counts = topics.into_iter().filter_map(|(topic, table, one, many)| match trace.row_count(table) {
        0 if topic.domain == RANGES.domain || trace.is_host_only() => None,
        0 if !topic.is_traced(trace) => Some(format!("{many} not recorded")),
        count => Some(counted(count, one, many)),
    });
    let optional = [
        (Communication::TABLE, "message or collective", "messages and collectives"),
        (Migration::TABLE, "migration", "migrations"),
        (CpuSample::TABLE, "CPU sample", "CPU samples"),
        (Reading::TABLE, "reading", "readings"),
    ];
    let optional = optional.into_iter().filter(|(table, ..)| trace.row_count(table) > 0);
    let counts: Vec<_> =
        counts.chain(optional.map(|(table, one, many)| counted(trace.row_count(table), one, many))).collect();
    lines.push(format!(
        "  {}",
        if counts.is_empty() { "no calls or ranges".into() } else { counts.join(", ") }
    ));

    // The report on kernels judges the whole trace as well.
    let is_small = size <= MAX_BYTES_READ && trace.row_count(Kernel::TABLE) <= MAX_KERNELS_READ;
    let top = if is_small { top_kernels(trace)? } else { Vec::new() };
    let verdict = verdict(trace, is_small || trace.judge_latest());
    lines.extend(top.into_iter().take(MAX_LINES - lines.len() - verdict.len()));
    lines.extend(verdict);
    lines.extend(snapshots(trace));
    Ok(lines.iter().map(|line| format!("{}\n", printable(line))).collect())
}

fn snapshots(trace: &Trace) -> Option<String> {
    let total = |count: fn(&Process) -> u64| trace.processes().iter().map(count).fold(0, u64::saturating_add);
    let (taken, skipped) = (total(Process::snapshot_count), total(Process::triggers_skipped));
    let mut line = format!("  {}", counted(taken, "snapshot", "snapshots"));
    if let Some(process) = trace.processes().iter().find(|process| process.snapshot_count() > 0) {
        line += &format!(" in {}", process.file.path().with_file_name(SNAPSHOTS).display());
    }
    if skipped > 0 {
        line += &format!("; {} skipped", counted(skipped, "trigger was", "triggers were"));
    }
    (taken > 0 || skipped > 0).then_some(line)
}

fn top_kernels(trace: &Trace) -> Result<Vec<String>> {
    let mut report = kernels(trace, Window::ALL)?;
    let positions = ["name", "total_ns", "percent", "calls"].map(|key| report.index_of(key));
    let rows = report.take_grid(&positions.into_iter().flatten().collect::<Vec<_>>(), MAX_TOP_KERNELS)?.rows;
    let names = shorten_all(&rows.iter().filter_map(|row| row[0].as_text()).collect::<Vec<_>>(), NAME_WIDTH);
    let room = names.iter().map(|name| width(name)).max().unwrap_or(0);
    let line = |(name, row): (&String, &crate::table::Row)| {
        let padding = " ".repeat(room - width(name));
        let (total, share) = (row[1].for_people(Unit::Duration), row[2].for_people(Unit::Percent));
        format!("  {name}{padding}  {total:>7}  {share:>6}  ×{}", row[3].for_people(Unit::Count))
    };
    Ok(names.iter().zip(&rows).map(line).collect())
}

/// One or two lines. That a trace is simulated is in its title.
fn verdict(trace: &Trace, is_all_judged: bool) -> Vec<String> {
    let warnings = [trace.problems(), trace.filter_warnings()].concat();
    let mut lines: Vec<_> = warnings.iter().take(2).map(|warning| format!("  warning: {warning}")).collect();
    match warnings.len() {
        0 if is_all_judged => lines.push("  complete: no event was dropped".into()),
        0 => {
            lines.push("  no event was dropped; `roctape info` checks the rest of a trace this large".into())
        }
        1 | 2 => {}
        all => lines[1] = format!("  and {} more warnings, which `roctape info` lists", all - 1),
    }
    lines
}
