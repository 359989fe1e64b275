//! MPI's and RCCL's messages and collectives.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use roctape_collector::format::tables::{Communication, Domain, Kernel, Pattern};
use roctape_collector::format::{Row, Span};

use super::{Request, Topic, explain_any};
use crate::model::{Process, Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit, Value};

const WHAT: &str = "messages or collectives";
const TOPICS: [Topic; 2] =
    [Topic { domain: Domain::Mpi, what: WHAT }, Topic { domain: Domain::Rccl, what: WHAT }];

pub(super) fn report<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let report =
        if asked.by == "peer" { by_peer(trace, asked.window)? } else { by_operation(trace, asked.window)? };
    Ok(explain_any(report, trace, asked.window, &TOPICS, "--trace mpi or --trace rccl"))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Operation {
    name: String,
    pattern: Option<Pattern>,
    communicator: Option<u64>,
    ranks: Option<u64>,
}

#[derive(Default)]
struct Totals {
    calls: u64,
    bytes: Option<u128>,
    host_ns: u128,
    /// Of the calls whose transfer has a known time.
    timed_bytes: u128,
    transfer_ns: Option<f64>,
}

impl Totals {
    fn add(&mut self, row: &Communication, transfer_ns: Option<f64>) {
        self.calls += 1;
        self.host_ns += u128::from(row.elapsed_ns());
        if let Some(bytes) = row.bytes {
            *self.bytes.get_or_insert(0) += u128::from(bytes);
        }
        if let Some(transfer_ns) = transfer_ns {
            self.timed_bytes += u128::from(row.bytes.unwrap_or(0));
            *self.transfer_ns.get_or_insert(0.0) += transfer_ns;
        }
    }

    fn bandwidth(&self) -> Option<f64> {
        self.transfer_ns.filter(|_| self.timed_bytes > 0).map(|ns| self.timed_bytes as f64 * 1e9 / ns)
    }
}

impl Operation {
    /// How much of the size each link carries, as rccl-tests defines it.
    fn bus_factor(&self) -> Option<f64> {
        use Pattern::*;
        let others = |ranks: u64| ranks.saturating_sub(1) as f64 / ranks as f64;
        match self.pattern? {
            AllReduce => self.ranks.map(|ranks| 2.0 * others(ranks)),
            AllGather | ReduceScatter | AllToAll => self.ranks.map(others),
            Send | Receive | Broadcast | Reduce => Some(1.0),
            Barrier | Gather | Scatter | Scan => None,
        }
    }
}

pub(super) fn by_operation(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut all = BTreeMap::<Operation, Totals>::new();
    for process in trace.processes().iter().filter(|process| process.row_count(Communication::TABLE) > 0) {
        let groups = groups(trace, process)?;
        trace.events(Communication::TABLE, window).of_process(process).named().for_each(|batch| {
            for row in batch.rows::<Communication>() {
                let name = process.operation_name(row.operation).into();
                let operation = Operation {
                    name,
                    pattern: row.pattern,
                    communicator: row.communicator,
                    ranks: row.ranks,
                };
                let on_gpu = || groups.get(&(row.thread, row.launched_ns?))?.share_ns(&row);
                all.entry(operation)
                    .or_default()
                    .add(&row, row.blocking.then_some(row.elapsed_ns() as f64).or_else(on_gpu));
            }
        })?;
    }
    type Row = (Operation, Totals);
    let mut rows: Vec<Row> = all.into_iter().collect();
    rows.sort_by_key(|(_, totals)| Reverse(totals.host_ns.max(totals.transfer_ns.unwrap_or(0.0) as u128)));
    let field = Field::<Row>::new;
    let fields = vec![
        field("name", "Function", Unit::Name, |(row, _)| row.name.as_str().into()),
        field("pattern", "Pattern", Unit::Text, |(row, _)| row.pattern.map(Pattern::name).into())
            .shown(Shown::IfRoom),
        Field::data("communicator", Unit::Id, |(row, _): &Row| row.communicator.into()),
        field("label", "Comm.", Unit::Text, |(row, _)| label(row.communicator)).shown(Shown::ToPeople),
        field("ranks", "Ranks", Unit::Count, |(row, _)| row.ranks.into()),
        field("calls", "Calls", Unit::Count, |(_, totals)| totals.calls.into()),
        field("bytes", "Size", Unit::Bytes, |(_, totals)| totals.bytes.into()),
        field("total_ns", "In call", Unit::Duration, |(_, totals)| totals.host_ns.into()),
        field("transfer_ns", "Transfer", Unit::Duration, |(_, totals)| {
            totals.transfer_ns.map(|ns| ns.round() as u64).into()
        }),
        field("bytes_per_second", "Bandwidth", Unit::BytesPerSecond, |(_, totals)| totals.bandwidth().into()),
        field("bus_bytes_per_second", "Bus", Unit::BytesPerSecond, |(row, totals)| {
            totals.bandwidth().zip(row.bus_factor()).map(|(bandwidth, factor)| bandwidth * factor).into()
        })
        .shown(Shown::IfRoom),
    ];
    let note = "Each rank's call counts. A transfer is a blocking MPI call or RCCL's kernel, with its wait for the others.";
    let has_rows = !rows.is_empty();
    let mut report = Report::new(trace, fields, rows);
    report.notes.extend(has_rows.then(|| note.into()));
    Ok(report)
}

fn label(communicator: Option<u64>) -> Value {
    communicator
        .map(|id| if id == Communication::WORLD { "world".into() } else { format!("{:06x}", id >> 24) })
        .into()
}

/// RCCL's calls that are launched together.
struct Group {
    start_ns: u64,
    calls: u64,
    bytes: u128,
    kernel_ns: Option<u128>,
}

impl Group {
    /// The calls divide their kernels' time by their sizes.
    fn share_ns(&self, row: &Communication) -> Option<f64> {
        let by_size = row.bytes.unwrap_or(0) as f64 / self.bytes as f64;
        Some(self.kernel_ns? as f64 * if self.bytes > 0 { by_size } else { 1.0 / self.calls as f64 })
    }
}

/// By thread, and by the time when they had been launched.
fn groups(trace: &Trace, process: &Process) -> Result<BTreeMap<(Option<u64>, u64), Group>> {
    let mut groups = BTreeMap::new();
    let scan = |table, columns| trace.scan(table).of_process(process).columns(columns).unfiltered();
    scan(Communication::TABLE, &["start_ns", "thread", "bytes", "launched_ns"]).for_each(|batch| {
        for row in batch.rows::<Communication>() {
            let Some(launched_ns) = row.launched_ns else { continue };
            let new = Group { start_ns: row.start_ns, calls: 0, bytes: 0, kernel_ns: None };
            let group = groups.entry((row.thread, launched_ns)).or_insert(new);
            (group.calls, group.bytes) = (group.calls + 1, group.bytes + u128::from(row.bytes.unwrap_or(0)));
        }
    })?;
    if !groups.is_empty() {
        scan(Kernel::TABLE, &["duration_ns", "thread", "launch_ns", "symbol"]).for_each(|batch| {
            for kernel in
                batch.rows().filter(|row: &Kernel| trace.kernel_class(process, row.symbol).is_communication())
            {
                let Some(launch_ns) = kernel.launch_ns else { continue };
                let next = groups.range_mut((kernel.thread, launch_ns)..=(kernel.thread, u64::MAX)).next();
                if let Some((_, group)) = next.filter(|(_, group)| group.start_ns <= launch_ns) {
                    *group.kernel_ns.get_or_insert(0) += u128::from(kernel.elapsed_ns());
                }
            }
        })?;
    }
    Ok(groups)
}

fn by_peer(trace: &Trace, window: Window) -> Result<Report<'_>> {
    /// A communicator, a sender and a receiver.
    type Row = ([Option<u64>; 3], Totals);
    let mut pairs = HashMap::<_, Totals>::new();
    trace.events(Communication::TABLE, window).named().for_each(|batch| {
        for row in batch.rows().filter(|row: &Communication| row.pattern == Some(Pattern::Send)) {
            pairs.entry([row.communicator, row.own_rank, row.peer]).or_default().add(&row, None);
        }
    })?;
    let mut rows: Vec<Row> = pairs.into_iter().collect();
    rows.sort_by_key(|(pair, totals)| (Reverse(totals.bytes), *pair));
    let field = Field::<Row>::new;
    let fields = vec![
        Field::data("communicator", Unit::Id, |([communicator, ..], _): &Row| (*communicator).into()),
        field("label", "Comm.", Unit::Text, |([communicator, ..], _)| label(*communicator))
            .shown(Shown::ToPeople),
        field("sender", "From", Unit::Id, |([_, sender, _], _)| (*sender).into()),
        field("receiver", "To", Unit::Id, |([.., receiver], _)| (*receiver).into()),
        field("calls", "Messages", Unit::Count, |(_, totals)| totals.calls.into()),
        field("bytes", "Size", Unit::Bytes, |(_, totals)| totals.bytes.into()),
        field("total_ns", "In call", Unit::Duration, |(_, totals)| totals.host_ns.into()),
    ];
    Ok(Report::new(trace, fields, rows))
}
