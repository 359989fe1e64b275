//! What each thread was doing at a moment. Moments are asked for in order.

use std::cell::RefCell;
use std::cmp::Reverse;

use hashbrown::HashMap;
use roctape_collector::format::tables::{Call, Range, RangeKind};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::Cause;
use super::ledger::Accounts;
use crate::classify::CallKind;
use crate::model::{Batch, Ordered, Process, Result, Timed, Window};
use crate::reports::CALLS;
use crate::reports::gpu::lanes::Slice;
use crate::reports::gpu::rows;
use crate::reports::gpu::walk::merge;
use crate::reports::tally::Slots;

/// What the events refer to by number.
pub(super) struct Names {
    pub accounts: Accounts,
    /// By process and thread. Start/stop ranges have no thread.
    threads: HashMap<(usize, Option<u64>), u32>,
}

impl Names {
    pub fn new() -> Self {
        Self { accounts: Accounts::new(), threads: HashMap::new() }
    }

    fn thread(&mut self, process: usize, thread: Option<u64>) -> u32 {
        let next = self.threads.len() as u32;
        *self.threads.entry((process, thread)).or_insert(next)
    }
}

/// An outermost call, or a range. Of those that start together, the inner comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Event {
    pub start_ns: u64,
    end_ns: Reverse<u64>,
    depth: u16,
    thread: u32,
    /// `None` for a range.
    pub call: Option<CallKind>,
    pub account: u32,
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

impl Event {
    fn new(process: &Process, span: &impl Span, thread: u32, account: u32) -> Self {
        let (start_ns, end_ns) = (process.trace_ns(span.start_ns()), process.trace_ns(span.end_ns()));
        Self { start_ns, end_ns: Reverse(end_ns), depth: 0, thread, call: None, account }
    }

    pub fn end_ns(&self) -> u64 {
        self.end_ns.0
    }
}

/// Events by their starts, among them all that are still open.
#[derive(Clone, Default)]
struct Stack(Vec<Event>);

impl Stack {
    #[inline]
    fn push(&mut self, event: Event) {
        self.top(event.start_ns);
        // Events that overlap without nesting bury others that have ended.
        if self.0.len() >= 64 && self.0.len() == self.0.capacity() {
            self.0.retain(|open| open.end_ns() > event.start_ns);
            self.0.reserve(self.0.len());
        }
        self.0.push(event);
    }

    /// The last to start of those that are open.
    #[inline]
    fn top(&mut self, now_ns: u64) -> Option<Event> {
        while self.0.pop_if(|last| last.end_ns() <= now_ns).is_some() {}
        self.0.last().copied()
    }
}

#[derive(Clone, Default)]
struct Thread {
    calls: Stack,
    ranges: Stack,
}

/// A thread, as [`Host::doing`] knows it.
#[derive(Clone, Copy)]
pub(super) struct Launcher {
    thread: u32,
    process: u32,
    /// What its time outside calls is.
    pub outside: Cause,
}

pub(super) struct Doing {
    pub call: Option<Event>,
    /// The account of the innermost range, or the one for no range.
    pub range: u32,
    /// Nothing changes before this.
    pub until_ns: u64,
}

pub(super) struct Host<'a> {
    names: &'a RefCell<Names>,
    events: Option<Ordered<'a, Event>>,
    next: Option<Event>,
    threads: Vec<Thread>,
    launchers: HashMap<(usize, u64), Launcher>,
}

fn outside_calls(process: &Process) -> Cause {
    let has_all = process.why_untraced(CALLS.domain).is_none() && process.calls_filtered().is_empty();
    if has_all { Cause::OwnCode } else { Cause::Host }
}

fn calls(names: &RefCell<Names>) -> impl FnMut(&Batch, &mut Vec<Event>) {
    let mut operations = Slots::<Option<(CallKind, u32)>>::default();
    move |batch, events| {
        let (process, mut names, mut last) = (batch.process, names.borrow_mut(), None);
        for call in rows::calls(batch).filter(|call| call.depth == 0 && call.thread.is_some()) {
            let thread = match last {
                Some((same, thread)) if same == call.thread => thread,
                _ => last.insert((call.thread, names.thread(process.index, call.thread))).1,
            };
            let (kind, account) = *operations.of(call.operation).get_or_insert_with(|| {
                let kind = process.call_kind(call.operation);
                (kind, names.accounts.named(Cause::of_call(kind), &process.operation_name(call.operation)))
            });
            events.push(Event { call: Some(kind), ..Event::new(process, &call, thread, account) });
        }
    }
}

fn ranges(names: &RefCell<Names>, cause: Cause) -> impl FnMut(&Batch, &mut Vec<Event>) {
    move |batch, events| {
        let (mut names, mut known) = (names.borrow_mut(), vec![None; batch.texts.len()]);
        for range in batch.rows::<Range>() {
            let Some(name) = range.name else { continue };
            let (account, depth) = *known[name.index()].get_or_insert_with(|| {
                let account = names.accounts.named(cause, batch.texts.get(range.name).unwrap_or_default());
                (account, batch.texts.depth(range.name).try_into().unwrap_or(u16::MAX))
            });
            let owner = range.thread.filter(|_| range.kind != Some(RangeKind::StartStop));
            let thread = names.thread(batch.process.index, owner);
            events.push(Event { depth, ..Event::new(batch.process, &range, thread, account) });
        }
    }
}

impl<'a> Host<'a> {
    /// The threads of a lane's users, from the slice's start to the window's end.
    pub fn new(slice: &Slice<'a>, names: &'a RefCell<Names>) -> Result<Self> {
        let (mut events, onward) = (None, Window { since_ns: slice.part.since_ns, ..slice.window });
        for process in &slice.lane.users {
            let scan = |table| {
                let scan = slice.lane.trace.scan(table).of_process(process).overlapping(onward).unfiltered();
                scan.columns(&["start_ns", "duration_ns", "thread"])
            };
            merge(&mut events, scan(Call::TABLE).columns(&["operation", "depth"]), calls(names));
            let convert = ranges(names, outside_calls(process));
            merge(&mut events, scan(Range::TABLE).columns(&["name", "kind"]), convert);
        }
        let next = events.as_mut().and_then(Iterator::next).transpose()?;
        Ok(Self { names, events, next, threads: Vec::new(), launchers: HashMap::new() })
    }

    #[inline]
    pub fn launcher(&mut self, process: &Process, thread: u64) -> Launcher {
        *self.launchers.entry((process.index, thread)).or_insert_with(|| {
            let number = |thread| self.names.borrow_mut().thread(process.index, thread);
            Launcher { thread: number(Some(thread)), process: number(None), outside: outside_calls(process) }
        })
    }

    #[inline]
    fn thread(&mut self, number: u32) -> &mut Thread {
        if self.threads.len() <= number as usize {
            self.threads.resize(number as usize + 1, Thread::default());
        }
        &mut self.threads[number as usize]
    }

    #[inline]
    pub fn doing(&mut self, who: Launcher, now_ns: u64) -> Result<Doing> {
        while let Some(event) = self.next.filter(|event| event.start_ns <= now_ns) {
            if event.end_ns() > now_ns {
                let thread = self.thread(event.thread);
                if event.call.is_some() { &mut thread.calls } else { &mut thread.ranges }.push(event);
            }
            self.next = self.events.as_mut().and_then(Iterator::next).transpose()?;
        }
        let thread = self.thread(who.thread);
        let (call, range) = (thread.calls.top(now_ns), thread.ranges.top(now_ns));
        let range = range.or_else(|| self.thread(who.process).ranges.top(now_ns));
        let end_ns = |event: Option<Event>| event.map_or(u64::MAX, |event| event.end_ns());
        Ok(Doing {
            call,
            range: range.map_or(Accounts::unnamed(who.outside), |range| range.account),
            until_ns: end_ns(call).min(end_ns(range)).min(self.next.map_or(u64::MAX, |next| next.start_ns)),
        })
    }
}
