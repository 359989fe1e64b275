//! Reads the end of one process's trace.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use roctape_collector::format::tables::{Call, Direction, Kernel, Range, RangeKind, Transfer};
use roctape_collector::format::{Row, Span, TextId, TextList};

use crate::model::{Process, Result, Trace};
use crate::names::{is_failure, result_name};
use crate::reports::calls;

const MAX_FAILED_CALLS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Process,
    OpenCall,
    OpenRange,
    ProcessRange,
    LastCall,
    FailedCall,
    Kernel,
    Copy,
}

impl Section {
    pub fn key(self) -> &'static str {
        match self {
            Self::Process => "process",
            Self::OpenCall => "open_calls",
            Self::OpenRange => "open_ranges",
            Self::ProcessRange => "open_process_ranges",
            Self::LastCall => "last_calls",
            Self::FailedCall => "failed_calls",
            Self::Kernel => "unfinished_kernels",
            Self::Copy => "unfinished_copies",
        }
    }
}

/// A row of the report. Its times are trace time.
#[derive(Clone)]
pub(super) struct Item<'t> {
    pub process: &'t Process,
    pub section: Section,
    pub thread: Option<u64>,
    /// Borrowed for a kernel, whose name can be huge and stand in many rows.
    pub name: Cow<'t, str>,
    pub start_ns: Option<u64>,
    pub duration_ns: Option<u64>,
    pub depth: Option<u64>,
    /// A call with its arguments, or the function that launched GPU work.
    pub call: Option<String>,
    pub result_name: Option<&'static str>,
    pub range: Option<String>,
    pub device: Option<String>,
    pub stream: Option<String>,
    pub bytes: Option<u64>,
    pub state: Option<&'static str>,
    pub age_ns: Option<u64>,
}

impl<'t> Item<'t> {
    pub fn new(process: &'t Process, section: Section) -> Self {
        Self {
            process,
            section,
            thread: None,
            name: Cow::default(),
            start_ns: None,
            duration_ns: None,
            depth: None,
            call: None,
            result_name: None,
            range: None,
            device: None,
            stream: None,
            bytes: None,
            state: None,
            age_ns: None,
        }
    }

    fn of_span(process: &'t Process, section: Section, row: &impl Span, thread: Option<u64>) -> Self {
        let (start_ns, duration_ns) = (Some(process.trace_ns(row.start_ns())), Some(row.elapsed_ns()));
        Self { start_ns, duration_ns, thread, ..Self::new(process, section) }
    }

    fn of_call(process: &'t Process, section: Section, call: &Call, texts: &TextList) -> Self {
        let domain = process.operations.get(&call.operation).and_then(|known| known.domain);
        Self {
            name: process.operation_name(call.operation),
            depth: Some(call.depth),
            call: Some(calls::describe(process, call, texts)),
            result_name: domain.zip(call.result).and_then(|(domain, result)| result_name(domain, result)),
            range: path(texts, call.range),
            stream: call.stream.map(|handle| process.stream_label(handle).into()),
            bytes: call.bytes,
            ..Self::of_span(process, section, call, call.thread)
        }
    }

    pub fn end_ns(&self) -> u64 {
        self.start_ns.unwrap_or(0).saturating_add(self.duration_ns.unwrap_or(0))
    }
}

pub(super) struct Scene<'t> {
    pub process: &'t Process,
    /// Whether the process is alive on this machine, and still has its file open.
    pub is_running: bool,
    /// The latest start or end of an event, on the process's clock.
    pub last_ns: Option<u64>,
    /// How long ago that was by the wall clock, for a trace with no ending.
    pub age_ns: Option<u64>,
    /// Whether every call was read, so that none can have failed unseen.
    pub has_all_calls: bool,
    /// By section. What is open comes oldest first, and what has ended newest first.
    pub items: Vec<Item<'t>>,
}

impl<'t> Scene<'t> {
    pub fn gather(trace: &'t Trace, process: &'t Process, now: SystemTime) -> Result<Self> {
        let is_open = !process.has_ended();
        let is_running = process.is_running();
        let mut scene =
            Self { process, is_running, last_ns: None, age_ns: None, has_all_calls: true, items: Vec::new() };
        scene.last_ns = process.event_times().map(|(_, last_ns)| last_ns);
        scene.add_open(trace)?;
        let now_ns = process.clock_at(now).filter(|_| is_open);
        scene.age_ns = now_ns.zip(scene.last_ns).and_then(|(now_ns, last_ns)| now_ns.checked_sub(last_ns));
        // Open states stop when nothing changes, so what a live process had open is open still.
        if let (true, Some(now_ns), Some(state)) = (is_running, now_ns, process.open_state) {
            for duration_ns in scene.items.iter_mut().flat_map(|item| &mut item.duration_ns) {
                *duration_ns = duration_ns.saturating_add(now_ns.saturating_sub(state.time_ns));
            }
        }
        scene.items.sort_by_key(|item| (item.section, item.start_ns, item.depth));
        scene.add_finished_calls(trace)?;
        scene.items.sort_by_key(|item| item.section);
        Ok(scene)
    }

    pub fn section(&self, section: Section) -> impl DoubleEndedIterator<Item = &Item<'t>> {
        self.items.iter().filter(move |item| item.section == section)
    }

    fn add_open(&mut self, trace: &Trace) -> Result<()> {
        let process = self.process;
        let launcher = |operation: Option<u64>| operation.map(|id| process.operation_name(id).into());
        let stream = |handle: Option<u64>| handle.map(|handle| process.stream_label(handle).into());
        self.add_rows(trace, |call, texts| Item::of_call(process, Section::OpenCall, call, texts))?;
        self.add_rows(trace, |range: &Range, texts| {
            let is_shared = range.kind == Some(RangeKind::StartStop);
            let section = if is_shared { Section::ProcessRange } else { Section::OpenRange };
            Item {
                name: texts.get(range.name).unwrap_or_default().to_owned().into(),
                depth: Some(texts.depth(range.name).saturating_sub(1) as u64),
                range: path(texts, texts.parent(range.name)),
                ..Item::of_span(process, section, range, range.thread)
            }
        })?;
        self.add_rows(trace, |kernel: &Kernel, texts| Item {
            name: process.kernel_name(kernel.symbol),
            call: launcher(kernel.operation),
            range: path(texts, kernel.range),
            device: kernel.device.map(|id| process.device_label(Some(id))),
            stream: stream(kernel.stream),
            ..Item::of_span(process, Section::Kernel, kernel, kernel.thread)
        })?;
        self.add_rows(trace, |copy: &Transfer, texts| Item {
            name: copy.direction.map_or("copy", Direction::name).into(),
            call: launcher(copy.operation),
            range: path(texts, copy.range),
            device: copy.device.map(|id| process.device_label(Some(id))),
            stream: stream(copy.stream),
            bytes: copy.bytes,
            ..Item::of_span(process, Section::Copy, copy, copy.thread)
        })
    }

    fn add_rows<R: Span>(&mut self, trace: &Trace, item: impl Fn(&R, &TextList) -> Item<'t>) -> Result<()> {
        trace.scan(R::TABLE).of_process(self.process).unfinished().all_columns().for_each(|batch| {
            for row in batch.rows::<R>() {
                self.last_ns = self.last_ns.max(Some(row.start_ns()));
                self.items.push(item(&row, &batch.texts));
            }
        })
    }

    /// The runtime reports an end a little after a synchronisation returns, and a death can come
    /// between. Such work must not send the reader looking for a fault on the GPU.
    fn note_synchronised_work(&mut self, calls: &[Call]) {
        const LATEST: usize = 64;
        let process = self.process;
        let is_work = |item: &&mut Item| matches!(item.section, Section::Kernel | Section::Copy);
        let devices: BTreeSet<_> =
            self.items.iter_mut().filter(is_work).map(|item| item.device.clone()).collect();
        let is_named = |call: &Call, name| {
            call.result == Some(0) && process.operation_name(call.operation).starts_with(name)
        };
        let waits = calls.iter().rev().filter(|call| {
            // A call does not say which device it waited for.
            is_named(call, "hipStreamSynchronize")
                || (devices.len() == 1 && is_named(call, "hipDeviceSynchronize"))
        });
        for wait in waits.take(if devices.is_empty() { 0 } else { LATEST }) {
            let (began_ns, stream) =
                (process.trace_ns(wait.start_ns), wait.stream.map(|handle| process.stream_label(handle)));
            for item in self.items.iter_mut().filter(is_work) {
                let is_on_stream = stream.is_none() || stream.as_deref() == item.stream.as_deref();
                if item.start_ns < Some(began_ns) && is_on_stream && item.thread == wait.thread {
                    item.state = Some("synchronised");
                }
            }
        }
    }

    fn add_finished_calls(&mut self, trace: &Trace) -> Result<()> {
        let process = self.process;
        let segments = trace.latest_segments(process, Call::TABLE);
        self.has_all_calls = segments.last().copied() == process.file.segments(Call::TABLE).next();
        let newest_first = |item: &Item| (Reverse(item.end_ns()), item.depth);
        let has_failed = |call: &&Call| {
            let domain = || process.operations.get(&call.operation)?.domain;
            call.result.is_some_and(|result| result != 0 && is_failure(domain(), result))
        };
        let (mut last, mut failed) = (Vec::new(), Vec::new());
        for at in segments {
            let read = process.read(at, |segment| Ok((segment.rows::<Call>()?, segment.texts()?)))?;
            let Some((mut calls, texts)) = read else {
                self.has_all_calls = false;
                continue;
            };
            calls.sort_by_key(|call| (call.end_ns(), Reverse(call.depth)));
            self.note_synchronised_work(&calls);
            let item = |section, call| Item::of_call(process, section, call, &texts);
            let mut by_thread = BTreeMap::new();
            calls.iter().for_each(|call| _ = by_thread.insert(call.thread, call));
            last.extend(by_thread.into_values().map(|call| item(Section::LastCall, call)));
            let failures = calls.iter().rev().filter(has_failed).take(MAX_FAILED_CALLS);
            failed.extend(failures.map(|call| item(Section::FailedCall, call)));
        }
        last.sort_by_key(|item| (item.thread, newest_first(item)));
        last.dedup_by_key(|item| item.thread);
        last.sort_by_key(newest_first);
        failed.sort_by_key(newest_first);
        failed.truncate(MAX_FAILED_CALLS);
        self.items.extend(last.into_iter().chain(failed));
        Ok(())
    }
}

fn path(texts: &TextList, id: Option<TextId>) -> Option<String> {
    id.map(|_| texts.path(id).join(" › "))
}
