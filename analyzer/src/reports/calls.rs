//! The call log: every traced call in the order in which they began.

use roctape_collector::format::tables::{Call, Direction, Domain};
use roctape_collector::format::{Row, TextList};
use serde::{Deserialize, Serialize};

use super::CALLS;
use crate::model::{Batch, Process, Timed, Trace, Window};
use crate::names::result_name;
use crate::table::{Field, Report, Shown, Unit, Value};

/// Deeper calls are indented no further.
const MAX_INDENT: u64 = 16;

/// A call, free of its segment. The fields' order is the log's: a caller comes before its callee.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Logged {
    start_ns: u64,
    process: usize,
    thread: Option<u64>,
    id: Option<u64>,
    depth: u64,
    /// The row, in which the texts no longer mean anything.
    words: <Call as Row>::Words,
    range: Option<Box<str>>,
    args_entry: Option<Box<str>>,
    args_exit: Option<Box<str>>,
}

impl Timed for Logged {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }

    fn heap_bytes(&self) -> usize {
        [&self.range, &self.args_entry, &self.args_exit].into_iter().flatten().map(|text| text.len()).sum()
    }
}

struct Entry<'t> {
    process: &'t Process,
    call: Call,
    logged: Logged,
}

pub fn calls(trace: &Trace, window: Window) -> Report<'_> {
    let log = trace.scan(Call::TABLE).all_columns().starting_in(window).named().ordered(add_calls);
    let entry = |logged: Logged| Entry {
        process: &trace.processes()[logged.process],
        call: Call::from_words(|position| logged.words[position]),
        logged,
    };
    let entries = log.map(move |logged| logged.map(entry));
    CALLS.explain(Report::stream(trace, fields(trace.processes().len() > 1), entries), trace, window)
}

fn add_calls(batch: &Batch, log: &mut Vec<Logged>) {
    log.extend(batch.rows().map(|call| logged(batch.process, &call, &batch.texts)));
}

/// A call's line in the log, without the indent.
pub(super) fn describe(process: &Process, call: &Call, texts: &TextList) -> String {
    Entry { process, call: Call { depth: 0, ..*call }, logged: logged(process, call, texts) }.line()
}

fn logged(process: &Process, call: &Call, texts: &TextList) -> Logged {
    let text = |id| texts.get(id).map(Box::from);
    Logged {
        start_ns: process.trace_ns(call.start_ns),
        process: process.index,
        thread: call.thread,
        id: call.id,
        depth: call.depth,
        words: call.to_words(),
        range: text(call.range),
        args_entry: text(call.args_entry),
        args_exit: text(call.args_exit),
    }
}

fn fields<'t>(has_processes: bool) -> Vec<Field<Entry<'t>>> {
    let data = Field::<Entry>::data;
    vec![
        Field::new("start_ns", "Start", Unit::Moment, |row| row.logged.start_ns.into()),
        Field::new("duration_ns", "Duration", Unit::Duration, |row| row.call.duration_ns.into()),
        Field::new("pid", "PID", Unit::Id, |row: &Entry| row.process.pid().into()).shown(if has_processes {
            Shown::Always
        } else {
            Shown::ToPrograms
        }),
        Field::new("thread", "Thread", Unit::Id, |row| row.call.thread.into()),
        Field::new("call", "Call", Unit::Text, |row: &Entry| row.line().into()).shown(Shown::ToPeople),
        data("name", Unit::Text, |row| row.process.operation_name(row.call.operation).into()),
        data("domain", Unit::Text, |row| row.domain().map(Domain::name).into()),
        data("id", Unit::Id, |row| row.call.id.into()),
        data("depth", Unit::Count, |row| row.call.depth.into()),
        data("result", Unit::Id, |row| row.call.result.into()),
        data("result_name", Unit::Text, |row| row.result_name().into()),
        data("range", Unit::Text, |row| row.logged.range.as_deref().into()),
        data("kernels", Unit::Count, |row| row.call.kernels.into()),
        data("stream", Unit::Text, |row| {
            row.call.stream.map(|handle| row.process.stream_label(handle)).into()
        }),
        data("event", Unit::Text, |row| row.call.event.map(hex).into()),
        data("bytes", Unit::Bytes, |row| row.call.bytes.into()),
        data("direction", Unit::Text, |row| row.call.direction.map(Direction::name).into()),
        data("address", Unit::Text, |row| row.call.address.map(hex).into()),
        data("source_address", Unit::Text, |row| row.call.source_address.map(hex).into()),
        data("value", Unit::Id, |row| row.call.value.into()),
        data("args", Unit::Text, |row| row.logged.args_entry.as_deref().map(arguments).map(pairs).into()),
        data("args_changed", Unit::Text, |row| {
            let changed = |(name, _, after): Argument<'_>| Some((name.to_owned(), after?.to_owned()));
            let is_known = row.logged.args_exit.is_some();
            is_known.then(|| row.arguments().filter_map(changed).collect::<Vec<_>>()).into()
        }),
    ]
}

/// A name, its value on entry, and its value on exit if that differs.
type Argument<'a> = (&'a str, &'a str, Option<&'a str>);

impl Entry<'_> {
    fn domain(&self) -> Option<Domain> {
        self.process.operations.get(&self.call.operation)?.domain
    }

    fn result_name(&self) -> Option<&'static str> {
        result_name(self.domain()?, self.call.result?)
    }

    fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let mut on_exit = arguments(self.logged.args_exit.as_deref().unwrap_or_default());
        arguments(self.logged.args_entry.as_deref().unwrap_or_default()).map(move |(name, before)| {
            let after = on_exit.next().filter(|&(same, after)| same == name && after != before);
            (name, before, after.map(|(_, after)| after))
        })
    }

    /// `hipMalloc(ptr=0 → 0x7f00, size=64) = hipSuccess`, indented by its depth.
    fn line(&self) -> String {
        let shown: Vec<String> = if self.logged.args_entry.is_some() {
            let show = |(name, before, after): Argument| match after {
                Some(after) => format!("{name}={before} → {after}"),
                None => format!("{name}={before}"),
            };
            self.arguments().map(show).collect()
        } else {
            self.kept_arguments()
        };
        let indent = "  ".repeat(self.call.depth.min(MAX_INDENT) as usize);
        let mut line = format!("{indent}{}", self.process.operation_name(self.call.operation));
        if self.logged.args_entry.is_some() || !shown.is_empty() {
            line += &format!("({})", shown.join(", "));
        }
        if let Some(result) = self.call.result {
            line += " = ";
            line += &self.result_name().map_or_else(|| result.to_string(), String::from);
        }
        line
    }

    fn kept_arguments(&self) -> Vec<String> {
        let Call { address, source_address, bytes, direction, event, stream, value, .. } = self.call;
        let kept = [
            ("address", address.map(hex)),
            ("source", source_address.map(hex)),
            ("bytes", bytes.map(|bytes| bytes.to_string())),
            ("direction", direction.map(|direction| direction.name().into())),
            ("event", event.map(hex)),
            // Ordinals are small; flags and handles read better in hexadecimal.
            ("value", value.map(|value| if value < 256 { value.to_string() } else { hex(value) })),
            ("stream", stream.map(|handle| self.process.stream_label(handle).into())),
        ];
        kept.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?))).collect()
    }
}

fn arguments(lines: &str) -> impl Iterator<Item = (&str, &str)> {
    lines.lines().map(|line| line.split_once('=').unwrap_or((line, "")))
}

fn pairs<'a>(arguments: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    Value::Pairs(arguments.map(|(name, value)| (name.into(), value.into())).collect())
}

fn hex(word: u64) -> String {
    format!("{word:#x}")
}
