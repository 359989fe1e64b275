//! Replays each thread's ranges, calls and marks in order of time, to find what encloses each.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::File;

use roctape_collector::format::tables::{Call, Domain, Kernel, Mark, Range, RangeKind};
use roctape_collector::format::{Cell, MAX_PATH_DEPTH, Row, Shape, Span, TextId, TraceWriter};
use serde::{Deserialize, Serialize};

use super::{Cause, HOST, Words};
use crate::model::{Batch, Error, Process, Result, Timed, Trace};

/// In the order of replay: at one moment, ranges open before calls, and the longer before the shorter.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Event {
    start_ns: u64,
    /// A position in [`HOST`].
    table: u8,
    duration_ns: Reverse<i64>,
    /// Of two that span the same time, the outer got its id first.
    id: u64,
    words: Words,
    name: String,
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }

    fn heap_bytes(&self) -> usize {
        self.name.len()
    }
}

fn events_of(index: u8) -> impl FnMut(&Batch, &mut Vec<Event>) {
    let table = HOST[usize::from(index)];
    let position = |name| table.columns.iter().position(|column| column.name == name);
    let (id, name) = (position("id"), position("name"));
    move |batch, events| {
        events.extend((0..batch.len()).map(|row| {
            let mut words = Words::default();
            (0..table.columns.len()).for_each(|position| words[position] = batch.words(position)[row]);
            Event {
                start_ns: batch.process.trace_ns(words[0]),
                table: index,
                duration_ns: Reverse(if table.shape == Shape::Span { i64::from_word(words[1]) } else { 0 }),
                id: id.map_or(0, |position| words[position]),
                name: name
                    .and_then(|at| batch.texts.get(Cell::from_word(words[at])))
                    .unwrap_or_default()
                    .into(),
                words,
            }
        }));
    }
}

/// What is open on a thread, outermost first.
#[derive(Default)]
struct Open {
    /// Each range's end and path.
    ranges: Vec<(u64, Option<TextId>)>,
    /// Each call's end, and the outermost HIP call among it and those around it.
    calls: Vec<(u64, Option<Launch>)>,
}

#[derive(Clone, Copy)]
struct Launch {
    id: Option<u64>,
    operation: u64,
    start_ns: u64,
    stream: Option<u64>,
}

impl Open {
    fn close_until(&mut self, now_ns: u64) {
        while self.ranges.pop_if(|(end_ns, _)| *end_ns <= now_ns).is_some() {}
        while self.calls.pop_if(|(end_ns, _)| *end_ns <= now_ns).is_some() {}
    }

    fn path(&self) -> Option<TextId> {
        self.ranges.last()?.1
    }
}

/// Writes a draft's host events to `out`, and passes on what each that has an id could have launched.
pub(super) fn nest(
    draft: &Trace,
    out: &mut TraceWriter<File>,
    mut pass_on: impl FnMut(Cause) -> Result<()>,
) -> Result<()> {
    let scan = |index: u8| draft.scan(HOST[usize::from(index)]).all_columns();
    let events = scan(0).ordered(events_of(0)).and(scan(1), events_of(1)).and(scan(2), events_of(2));
    let mut threads = HashMap::<Option<u64>, Open>::new();
    for event in events {
        let Event { table, words, name, .. } = event?;
        let table = HOST[usize::from(table)];
        let thread = Cell::from_word(words[table.position("thread")]);
        let open = threads.entry(thread).or_default();
        open.close_until(words[0]);
        let (written, cause) = if table.id == Call::TABLE.id {
            let (call, cause) = enter_call(&draft.processes()[0], open, Call::from_words(|at| words[at]));
            (out.push(&call), cause)
        } else if table.id == Range::TABLE.id {
            let (range, cause) = enter_range(out, open, Range::from_words(|at| words[at]), &name);
            (out.push(&range), cause)
        } else {
            let name = out.texts.text(name);
            (out.push(&Mark { name, range: open.path(), ..Mark::from_words(|at| words[at]) }), None)
        };
        written.map_err(Error::Spill)?;
        cause.map(&mut pass_on).transpose()?;
    }
    Ok(())
}

fn enter_call(process: &Process, open: &mut Open, call: Call) -> (Call, Option<Cause>) {
    // A call that ends before this one does not enclose it: coarse times made them overlap.
    while open.calls.pop_if(|(end_ns, _)| *end_ns < call.end_ns()).is_some() {}
    let depth = open.calls.len() as u64;
    let call = Call { depth, range: open.path(), args_entry: None, args_exit: None, ..call };
    let own = Launch { id: call.id, operation: call.operation, start_ns: call.start_ns, stream: call.stream };
    let is_hip =
        process.operations.get(&call.operation).is_some_and(|known| known.domain == Some(Domain::Hip));
    let outermost_hip = open.calls.last().and_then(|(_, launch)| *launch).or(is_hip.then_some(own));
    if call.thread.is_some() {
        open.calls.push((call.end_ns(), outermost_hip));
    }
    let launch = outermost_hip.unwrap_or(own);
    let launched = Kernel {
        call: launch.id,
        thread: call.thread,
        operation: Some(launch.operation),
        launch_ns: Some(launch.start_ns),
        stream: launch.stream,
        range: call.range,
        graph: process.operation_name(launch.operation).contains("GraphLaunch"),
        ..Kernel::default()
    };
    (call, call.id.map(|id| Cause::new(id, false, &launched)))
}

/// Where only ranges were traced, rocprofv3 gives a kernel the correlation id of the innermost one.
fn enter_range(
    out: &mut TraceWriter<File>,
    open: &mut Open,
    range: Range,
    name: &str,
) -> (Range, Option<Cause>) {
    let parent_end_ns = open.ranges.last().map_or(u64::MAX, |(end_ns, _)| *end_ns);
    let is_nested = match range.kind {
        Some(kind) => kind == RangeKind::PushPop,
        None => range.end_ns() <= parent_end_ns,
    };
    if !is_nested || open.ranges.len() == MAX_PATH_DEPTH {
        return (Range { name: out.texts.text(name), kind: Some(RangeKind::StartStop), ..range }, None);
    }
    let path = out.texts.child(open.path(), name);
    open.ranges.push((range.end_ns().min(parent_end_ns), path));
    let launched = Kernel { thread: range.thread, range: path, ..Kernel::default() };
    let cause = range.id.map(|id| Cause::new(id, true, &launched));
    (Range { name: path, kind: Some(RangeKind::PushPop), id: None, ..range }, cause)
}
