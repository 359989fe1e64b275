//! What was recorded of each process, and whether it is whole.

use roctape_collector::format::tables::{
    self, Allocation, Call, DeviceKind, Domain, Kernel, Mark, Outcome, Pause, Range, Scratch, SourceState,
    Transfer, key,
};
use roctape_collector::format::{Row, Table};

use crate::import::IMPORTED_BYTES;
use crate::model::{Doubts, Process, Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit, Value};

/// More processes than this get a line each.
const MAX_CARDS: usize = 4;

struct Info<'t> {
    process: &'t Process,
    doubts: Doubts,
    /// The rows that start in the window, by table id.
    counts: Vec<(u16, u64)>,
}

/// Checks every segment's checksum, and judges every row, so that `complete` and `whole` hold for the whole file.
pub fn info(trace: &Trace, window: Window) -> Result<Report<'_>> {
    trace.verify()?;
    let mut infos = Vec::new();
    for process in trace.processes() {
        let mut counts = Vec::new();
        for &table in tables::EVENTS {
            let count = if window == Window::ALL {
                process.row_count(table)
            } else {
                let scan = trace.scan(table).of_process(process).starting_in(window);
                scan.fold(|| 0, |count, batch| *count += batch.len() as u64)?.iter().sum()
            };
            counts.push((table.id, count));
        }
        infos.push(Info { process, doubts: process.doubts(), counts });
    }
    let mut report = Report::new(trace, fields(), infos);
    report.as_cards = trace.processes().len() <= MAX_CARDS;
    report.own_warnings.extend(trace.window_warning(window));
    Ok(report)
}

fn fields<'t>() -> Vec<Field<Info<'t>>> {
    let (new, data) = (Field::<Info>::new, Field::<Info>::data);
    let card = |key, title, unit, value| new(key, title, unit, value).shown(Shown::OnCards);
    let count = |key, title, value| new(key, title, Unit::Count, value).shown(Shown::IfRoom);
    vec![
        new("process", "Process", Unit::Name, |row| row.process.title().into()).shown(Shown::ToPeople),
        data("pid", Unit::Id, |row| row.process.pid().into()),
        data("rank", Unit::Id, |row| row.process.rank().into()),
        data("program", Unit::Text, |row| row.process.program().into()),
        card("command", "Command", Unit::Text, |row| row.process.property(key::COMMAND).into()),
        new("host", "Host", Unit::Text, |row| row.process.host().into()).shown(Shown::IfRoom),
        new("whole", "Whole", Unit::Text, |row| row.process.is_whole().into()),
        data("complete", Unit::Text, |row| row.process.is_complete().into()),
        card("ending", "Ending", Unit::Text, |row| {
            let unended = if row.process.is_running() { "running" } else { "unfinished" };
            row.process.outcome.map_or(unended, Outcome::name).into()
        }),
        new("span_ns", "Span", Unit::Duration, |row| span_ns(row.process).into()),
        new("events", "Events", Unit::Count, |row| {
            row.counts.iter().map(|&(_, count)| count).sum::<u64>().into()
        }),
        new("dropped", "Dropped", Unit::Count, |row| row.process.dropped().into()),
        card("damaged_segments", "Damaged", Unit::Count, |row| row.process.damaged_segments().into()),
        data("launches_without_kernels", Unit::Count, |row| {
            let count = row.if_traced(&[Domain::Hip, Domain::Kernels], row.doubts.launches_without_kernels);
            count.filter(|_| !row.process.dispatches_indirectly()).into()
        }),
        data("unlinked_kernels", Unit::Count, |row| {
            row.if_traced(&[Domain::Hip, Domain::Kernels], row.doubts.unlinked_kernels).into()
        }),
        data("inverted_kernels", Unit::Count, |row| {
            row.if_traced(&[Domain::Kernels], row.doubts.inverted_kernels).into()
        }),
        data("inverted_copies", Unit::Count, |row| {
            row.if_traced(&[Domain::Copies], row.doubts.inverted_copies).into()
        }),
        data("early_kernels", Unit::Count, |row| {
            row.if_traced(&[Domain::Kernels], row.doubts.early_kernels).into()
        }),
        data("unfinished_kernels", Unit::Count, |row| {
            row.if_traced(&[Domain::Kernels], row.process.open_state.unwrap_or_default().unfinished_kernels)
                .into()
        }),
        data("unfinished_copies", Unit::Count, |row| {
            row.if_traced(&[Domain::Copies], row.process.open_state.unwrap_or_default().unfinished_copies)
                .into()
        }),
        data("missing_sources", Unit::Count, |row| {
            (row.process.sources.keys().filter(|&&domain| row.process.is_missing(domain)).count() as u64)
                .into()
        }),
        count("kernels", "Kernels", |row| row.count(Kernel::TABLE, Domain::Kernels)),
        count("copies", "Copies", |row| row.count(Transfer::TABLE, Domain::Copies)),
        count("calls", "Calls", |row| row.count(Call::TABLE, Domain::Hip)),
        count("ranges", "Ranges", |row| row.count(Range::TABLE, Domain::Markers)),
        card("marks", "Marks", Unit::Count, |row| row.count(Mark::TABLE, Domain::Markers)),
        card("allocations", "Allocations", Unit::Count, |row| {
            row.count(Allocation::TABLE, Domain::Allocations)
        }),
        card("scratch", "Scratch", Unit::Count, |row| row.count(Scratch::TABLE, Domain::Scratch)),
        card("pauses", "Pauses", Unit::Count, |row| row.process.row_count(Pause::TABLE).into()),
        card("traced", "Traced", Unit::Text, |row| traced(row.process).into()),
        card("untraced", "Not traced", Unit::Text, |row| untraced(row.process).into()),
        data("cpu_sampling", Unit::Text, |row| row.process.property(key::CPU_SAMPLING).into()),
        card("sampling", "CPU samples", Unit::Text, |row| {
            row.process.property(key::CPU_SAMPLING).unwrap_or_default().into()
        })
        .shown(Shown::ToPeople),
        card("capture_filters", "Filters", Unit::Text, |row| row.process.capture_flags().into()),
        card("gpus", "GPUs", Unit::Text, |row| gpus(row.process).into()),
        data("simulated", Unit::Text, |row| row.process.is_simulated().into()),
        card("sdk_version", "SDK", Unit::Text, |row| row.process.property(key::SDK_VERSION).into()),
        card("intercept", "Intercept", Unit::Text, |row| row.process.property(key::INTERCEPT).into()),
        card("libraries", "Libraries", Unit::Text, |row| prefixed(row.process, key::LIBRARY_PREFIX).into()),
        card("environment", "Environment", Unit::Text, |row| prefixed(row.process, key::ENV_PREFIX).into()),
        card("roctape_version", "roctape", Unit::Text, |row| {
            row.process.property(key::ROCTAPE_VERSION).into()
        }),
        card("imported_from", "Imported", Unit::Text, |row| row.process.property(key::IMPORTED_FROM).into()),
        card("file", "File", Unit::Text, |row| row.process.file.path().to_string_lossy().into()),
        data("keep", Unit::Text, |row| row.process.property(key::KEEP).into()),
        data("pieces", Unit::Count, |row| (row.process.file.paths().len() as u64).into()),
        data("lacks_beginning", Unit::Text, |row| row.process.lacks_its_beginning().into()),
        data("snapshots", Unit::Count, |row| row.process.snapshot_count().into()),
        data("triggers_skipped", Unit::Count, |row| row.process.triggers_skipped().into()),
        new("file_bytes", "Size", Unit::Bytes, |row| file_bytes(row.process).into()).shown(Shown::IfRoom),
        data("format_version", Unit::Id, |row| {
            (!row.process.is_imported()).then(|| u64::from(row.process.file.version())).into()
        }),
    ]
}

impl Info<'_> {
    /// Unknown, not 0, unless all the sources that a count needs were traced.
    fn if_traced(&self, domains: &[Domain], count: u64) -> Option<u64> {
        (count > 0 || domains.iter().all(|&domain| self.process.why_untraced(domain).is_none()))
            .then_some(count)
    }

    /// Unknown, not 0, for a source that was not traced.
    fn count(&self, table: &Table, domain: Domain) -> Value {
        let count = self.counts.iter().find(|&&(id, _)| id == table.id).map(|&(_, count)| count);
        count.filter(|&count| count > 0 || self.process.why_untraced(domain).is_none()).into()
    }
}

/// Of another tool's run, all its files together.
fn file_bytes(process: &Process) -> Option<u64> {
    match process.is_imported() {
        true => process.property(IMPORTED_BYTES)?.parse().ok(),
        false => Some(process.file.len_bytes()),
    }
}

fn span_ns(process: &Process) -> Option<u64> {
    process.event_times().map(|(first_ns, last_ns)| last_ns - first_ns)
}

fn traced(process: &Process) -> Option<Vec<String>> {
    let traced = process.sources.iter().filter(|(_, source)| source.state == Some(SourceState::Traced));
    (!process.sources.is_empty()).then(|| traced.map(|(domain, _)| domain.name().into()).collect())
}

/// The sources that were asked for in vain, and why.
fn untraced(process: &Process) -> Vec<(String, String)> {
    process
        .sources
        .keys()
        .filter_map(|&domain| Some((domain.name().into(), process.why_source_untraced(domain)?)))
        .collect()
}

fn gpus(process: &Process) -> Vec<(String, String)> {
    let gpus = process.devices.iter().filter(|(_, device)| device.row.kind == Some(DeviceKind::Gpu));
    gpus.map(|(&id, device)| {
        let units = device.row.compute_units.map(|units| format!("{units} CUs"));
        let mut facts: Vec<_> = [device.model(), device.architecture.as_deref(), units.as_deref()]
            .into_iter()
            .flatten()
            .collect();
        facts.dedup();
        (
            process.device_label(Some(id)),
            if facts.is_empty() { "unknown model".into() } else { facts.join(", ") },
        )
    })
    .collect()
}

fn prefixed(process: &Process, prefix: &str) -> Vec<(String, String)> {
    let properties = process.properties.iter();
    properties.filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.into(), value.clone()))).collect()
}
