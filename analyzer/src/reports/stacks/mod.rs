//! The host's call stacks: samples of its threads, and the stacks of launches.

mod functions;
mod launches;
mod tree;

use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{CpuSample, LaunchStack, ThreadState, key};

pub(super) use self::functions::by_function;
pub(crate) use self::launches::Launches;
use super::{LAUNCH_STACKS, Request, SAMPLES, explain_any};
use crate::model::{Function, FunctionId, Result, Trace, Window};
use crate::table::Report;
use crate::units::{count, counted, percent};

pub(super) fn report<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let has_only_launches = trace.row_count(CpuSample::TABLE) == 0 && trace.row_count(LaunchStack::TABLE) > 0;
    if asked.by == "launch" {
        let report = Launches::of(trace, asked.window)?.report(trace);
        return Ok(explain_any(report, trace, asked.window, &[LAUNCH_STACKS], "--launch-stacks"));
    }
    let samples = Samples::of(trace, asked.window)?;
    let report = match asked.by {
        "tree" => tree::by_path(trace, &samples),
        "thread" => functions::by_thread(trace, &samples),
        _ => by_function(trace, &samples),
    };
    let mut report = samples.explain(report, trace, asked.window);
    report.notes.extend(has_only_launches.then(|| "`--by launch` has the stacks of its launches.".into()));
    Ok(report)
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Amount {
    pub running: u64,
    pub blocked: u64,
    pub running_ns: u64,
    pub blocked_ns: u64,
}

impl Amount {
    fn of(row: &CpuSample) -> Self {
        match row.state {
            Some(ThreadState::Blocked) => {
                Self { blocked: row.samples, blocked_ns: row.weight_ns, ..Self::default() }
            }
            _ => Self { running: row.samples, running_ns: row.weight_ns, ..Self::default() },
        }
    }

    fn add(&mut self, other: Self) {
        self.running = self.running.saturating_add(other.running);
        self.blocked = self.blocked.saturating_add(other.blocked);
        self.running_ns = self.running_ns.saturating_add(other.running_ns);
        self.blocked_ns = self.blocked_ns.saturating_add(other.blocked_ns);
    }

    pub fn samples(self) -> u64 {
        self.running.saturating_add(self.blocked)
    }

    fn ns(self) -> u64 {
        self.running_ns.saturating_add(self.blocked_ns)
    }
}

/// A thread's samples at one stack.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub process: usize,
    pub thread: Option<u64>,
    /// Outermost first.
    pub stack: Vec<FunctionId>,
}

pub(crate) struct Samples {
    pub all: Vec<(Place, Amount)>,
    functions: HashMap<FunctionId, Function>,
    total: Amount,
    /// Of the running samples.
    without_stack: u64,
    /// Of those: the process's CPU time that no thread's probe saw.
    without_thread: u64,
    truncated: u64,
}

impl Samples {
    pub fn of(trace: &Trace, window: Window) -> Result<Self> {
        let mut places = hashbrown::HashMap::<Place, Amount>::new();
        let (mut total, mut without_stack, mut truncated) = (Amount::default(), 0_u64, 0_u64);
        trace.scan(CpuSample::TABLE).all_columns().starting_in(window).for_each(|batch| {
            let mut own = hashbrown::HashMap::<_, Amount>::new();
            for row in batch.rows::<CpuSample>() {
                own.entry((row.thread, row.stack, row.truncated)).or_default().add(Amount::of(&row));
            }
            for ((thread, stack, is_truncated), amount) in own {
                total.add(amount);
                without_stack =
                    without_stack.saturating_add(if stack.is_none() { amount.running } else { 0 });
                truncated = truncated.saturating_add(if is_truncated { amount.samples() } else { 0 });
                let stack = trace.functions_of(batch.process, batch.texts.get(stack), is_truncated);
                places.entry(Place { process: batch.process.index, thread, stack }).or_default().add(amount);
            }
        })?;
        let unseen = places.iter().filter(|(place, _)| place.thread.is_none());
        let without_thread = unseen.fold(0_u64, |sum, (_, amount)| sum.saturating_add(amount.running));
        let mut functions = HashMap::new();
        for &id in places.keys().flat_map(|place| &place.stack) {
            functions.entry(id).or_insert_with(|| trace.function(id));
        }
        Ok(Self {
            all: places.into_iter().collect(),
            functions,
            total,
            without_stack,
            without_thread,
            truncated,
        })
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[&id]
    }

    /// Says how they were taken, and what they lack.
    pub fn explain<'t>(&self, report: Report<'t>, trace: &Trace, window: Window) -> Report<'t> {
        let mut report = explain_any(report, trace, window, &[SAMPLES], "--sample-cpu HZ");
        let method = trace.processes().iter().find_map(|process| process.property(key::CPU_SAMPLING));
        if self.total.samples() > 0 {
            let (running, blocked) =
                (counted(self.total.running, "sample", "samples"), count(self.total.blocked));
            let method = method.map(|method| format!(", at {method}")).unwrap_or_default();
            report.notes.push(format!("{running} of running threads and {blocked} of blocked ones{method}."));
        }
        let share =
            |part: u64, whole: u64| Some(100.0 * part as f64 / whole as f64).filter(|&share| share >= 1.0);
        // Every thread runs for a moment before it is found.
        if let Some(share) = share(self.without_thread, self.total.running).filter(|&share| share >= 5.0) {
            let why = "threads ran before the sampler found them. A higher --sample-cpu finds them sooner";
            report.own_warnings.push(format!("{} of the CPU time has no stack: {why}", percent(share)));
        }
        if let Some(share) = share(self.without_stack.saturating_sub(self.without_thread), self.total.running)
        {
            let why = match method.is_some_and(|method| method.contains("outside the kernel")) {
                true => "perf events may not look into the kernel here. `--sample-cpu-method timer` can",
                false => "its threads block the timer's signal, SIGURG, or the sampler fell behind",
            };
            report.own_warnings.push(format!("{} of the CPU time has no stack: {why}", percent(share)));
        }
        if let Some(share) = share(self.truncated, self.total.samples()) {
            let why = "their stacks are deeper than 60 KiB, or have code without unwind tables";
            report
                .own_warnings
                .push(format!("{} of the samples lack their outer frames: {why}", percent(share)));
        }
        report
    }
}

/// `worker (412)`, after its process if there are several.
pub(crate) fn thread_label(trace: &Trace, place: &Place) -> String {
    let process = &trace.processes()[place.process];
    let name = place.thread.map_or("new threads", |thread| process.thread_name(thread).unwrap_or("thread"));
    let id = place.thread.map(|thread| format!(" ({thread})")).unwrap_or_default();
    let rank = process.rank().filter(|_| trace.processes().len() > 1).map(|rank| format!("rank {rank} "));
    format!("{}{name}{id}", rank.unwrap_or_default())
}
