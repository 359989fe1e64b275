//! A process's events in the order in which they begin, outer ones first.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use roctape_collector::format::tables::{Call, Kernel, Mark, Pause, Range, Transfer};
use roctape_collector::format::{Row, Span, Table, TextId};
use serde::{Deserialize, Serialize};

use crate::model::{Batch, Ordered, Process, Timed, Trace, Window};

/// Of two events with the same times, the one whose table comes first encloses the other.
const TABLES: [&Table; 6] =
    [Pause::TABLE, Range::TABLE, Call::TABLE, Mark::TABLE, Transfer::TABLE, Kernel::TABLE];

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Event {
    /// In trace time.
    pub start_ns: u64,
    /// An arrow must leave its call before it reaches the GPU.
    is_on_gpu: bool,
    elapsed_ns: Reverse<u64>,
    /// A position in [`TABLES`].
    table: u8,
    depth: u64,
    words: Vec<u64>,
    /// A range's or a mark's name, a call's arguments, or the range that launched GPU work.
    pub text: Option<Box<str>>,
    /// A hash of the path that ends in `text`, for a range and for GPU work that has no call.
    pub path: Option<u64>,
    /// Whether it was still open when the trace ended.
    pub is_unfinished: bool,
}

/// An event's row. Its texts mean nothing here.
#[derive(Clone, Copy)]
pub enum What {
    Pause(Pause),
    Range(Range),
    Call(Call),
    Mark(Mark),
    Copy(Transfer),
    Kernel(Kernel),
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.words[..]) + self.text.as_deref().map_or(0, str::len)
    }
}

impl Event {
    pub fn elapsed_ns(&self) -> u64 {
        self.elapsed_ns.0
    }

    pub fn end_ns(&self) -> u64 {
        self.start_ns.saturating_add(self.elapsed_ns.0)
    }

    pub fn what(&self) -> What {
        let word = |position: usize| self.words[position];
        match self.table {
            0 => What::Pause(Row::from_words(word)),
            1 => What::Range(Row::from_words(word)),
            2 => What::Call(Row::from_words(word)),
            3 => What::Mark(Row::from_words(word)),
            4 => What::Copy(Row::from_words(word)),
            _ => What::Kernel(Row::from_words(word)),
        }
    }

    /// As the reports have it.
    pub fn name<'a>(&'a self, process: &'a Process) -> Cow<'a, str> {
        match self.what() {
            What::Pause(_) => "Recording paused".into(),
            What::Range(_) => self.text.as_deref().unwrap_or("unknown range").into(),
            What::Mark(_) => self.text.as_deref().unwrap_or("unknown mark").into(),
            What::Call(call) => process.operation_name(call.operation),
            What::Copy(copy) => copy.direction.map_or("copy", |direction| direction.name()).into(),
            What::Kernel(kernel) => process.kernel_name(kernel.symbol),
        }
    }
}

pub(super) fn in_order<'t>(trace: &'t Trace, process: &Process, window: Window) -> Ordered<'t, Event> {
    let scan = |table: u8| trace.events(TABLES[usize::from(table)], window).of_process(process);
    let convert = |table, is_unfinished| {
        move |batch: &Batch, events: &mut Vec<Event>| {
            Source { batch, table, is_unfinished }.add(events, window)
        }
    };
    let mut events = scan(0).ordered(convert(0, false));
    for table in 1..TABLES.len() as u8 {
        events = events.and(scan(table), convert(table, false));
    }
    // An ending writes the pauses and ranges that were open as ordinary rows.
    for table in if process.has_ended() { 2 } else { 0 }..TABLES.len() as u8 {
        events = events.and(scan(table).unfinished(), convert(table, true));
    }
    events
}

struct Source<'a> {
    batch: &'a Batch<'a>,
    table: u8,
    is_unfinished: bool,
}

impl Source<'_> {
    fn add(&self, events: &mut Vec<Event>, window: Window) {
        let (batch, process) = (self.batch, self.batch.process);
        match self.table {
            0 => events.extend(batch.rows().map(|row| self.span(&process.clip_pause(row, window), 0, None))),
            1 => events.extend(batch.rows().map(|row| {
                self.with_path(&process.clip_range(row, window), batch.texts.depth(row.name) as u64, row.name)
            })),
            2 => events.extend(
                batch.rows().map(|row: Call| self.span(&row, row.depth, row.args_exit.or(row.args_entry))),
            ),
            3 => events.extend(batch.rows().map(|row: Mark| self.event(&row, row.time_ns, row.name))),
            4 => events.extend(batch.rows().map(|row: Transfer| self.work(&row, row.call, row.range))),
            _ => events.extend(batch.rows().map(|row: Kernel| self.work(&row, row.call, row.range))),
        }
    }

    fn span(&self, row: &impl Span, depth: u64, text: Option<TextId>) -> Event {
        Event { elapsed_ns: Reverse(row.elapsed_ns()), depth, ..self.event(row, row.start_ns(), text) }
    }

    fn event<R: Row>(&self, row: &R, clock_ns: u64, text: Option<TextId>) -> Event {
        Event {
            start_ns: self.batch.process.trace_ns(clock_ns),
            is_on_gpu: [Transfer::TABLE.id, Kernel::TABLE.id].contains(&R::TABLE.id),
            elapsed_ns: Reverse(0),
            table: self.table,
            depth: 0,
            words: row.to_words().as_ref().into(),
            text: self.batch.texts.get(text).map(Box::from),
            path: None,
            is_unfinished: self.is_unfinished,
        }
    }

    fn with_path(&self, row: &impl Span, depth: u64, path: Option<TextId>) -> Event {
        let hash = |_| BuildHasherDefault::<DefaultHasher>::default().hash_one(self.batch.texts.path(path));
        Event { path: path.map(hash), ..self.span(row, depth, path) }
    }

    fn work(&self, row: &impl Span, call: Option<u64>, range: Option<TextId>) -> Event {
        if call.is_some() { self.span(row, 0, range) } else { self.with_path(row, 0, range) }
    }
}
