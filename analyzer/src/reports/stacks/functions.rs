//! Samples by function and by thread.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Amount, Samples, thread_label};
use crate::model::{Function, FunctionId, Trace};
use crate::table::{Field, Report, Shown, Unit};

/// A function, or a path of calls that ends in it.
pub(super) struct Entry {
    pub function: Function,
    /// Where it is innermost, and where it is anywhere in the stack.
    pub own: Amount,
    pub total: Amount,
    /// All samples of running threads.
    pub whole_ns: u64,
}

impl Entry {
    pub fn new(samples: &Samples, id: FunctionId) -> Self {
        let (function, whole_ns) = (samples.function(id).clone(), samples.total.running_ns);
        Self { function, own: Amount::default(), total: Amount::default(), whole_ns }
    }
}

pub(super) fn fields<R: AsRef<Entry>>() -> Vec<Field<R>> {
    let field = Field::<R>::new;
    vec![
        field("module", "Module", Unit::Name, |row| row.as_ref().function.module.as_deref().into())
            .shown(Shown::IfRoom),
        Field::data("self_samples", Unit::Count, |row: &R| row.as_ref().own.samples().into()),
        Field::data("total_samples", Unit::Count, |row: &R| row.as_ref().total.samples().into()),
        Field::data("self_ns", Unit::Duration, |row: &R| row.as_ref().own.ns().into()),
        Field::data("total_ns", Unit::Duration, |row: &R| row.as_ref().total.ns().into()),
        field("self_cpu_ns", "CPU self", Unit::Duration, |row| row.as_ref().own.running_ns.into()),
        field("cpu_percent", "Share", Unit::Percent, |row| {
            (100.0 * row.as_ref().own.running_ns as f64 / row.as_ref().whole_ns as f64).into()
        }),
        field("total_cpu_ns", "CPU total", Unit::Duration, |row| row.as_ref().total.running_ns.into()),
        field("total_blocked_ns", "Blocked", Unit::Duration, |row| row.as_ref().total.blocked_ns.into()),
    ]
}

impl AsRef<Entry> for Entry {
    fn as_ref(&self) -> &Self {
        self
    }
}

pub(in crate::reports) fn by_function<'t>(trace: &'t Trace, samples: &Samples) -> Report<'t> {
    let mut entries = HashMap::new();
    for (place, amount) in &samples.all {
        // A function that calls itself counts once.
        let mut distinct = place.stack.clone();
        distinct.sort_unstable();
        distinct.dedup();
        for id in distinct {
            let entry = entries.entry(id).or_insert_with(|| Entry::new(samples, id));
            entry.total.add(*amount);
            if place.stack.last() == Some(&id) {
                entry.own.add(*amount);
            }
        }
    }
    let is_wanted =
        |entry: &Entry| trace.filter().name.as_ref().is_none_or(|name| name.is_match(&entry.function.name));
    let mut entries: Vec<_> = entries.into_values().filter(is_wanted).collect();
    entries.sort_by_cached_key(|Entry { function, own, total, .. }| {
        (Reverse((own.running_ns, own.blocked_ns, total.running_ns, total.blocked_ns)), function.clone())
    });
    let name = Field::new("function", "Function", Unit::Name, |row: &Entry| (&*row.function.name).into());
    Report::new(trace, [name].into_iter().chain(fields()).collect(), entries)
}

pub(super) fn by_thread<'t>(trace: &'t Trace, samples: &Samples) -> Report<'t> {
    #[derive(Default)]
    struct Thread {
        label: String,
        pid: Option<u64>,
        id: Option<u64>,
        amount: Amount,
        /// Samples by the function that is responsible for them.
        functions: HashMap<Function, u64>,
    }
    let mut threads = HashMap::<_, Thread>::new();
    for (place, amount) in &samples.all {
        let thread = threads.entry((place.process, place.thread)).or_insert_with(|| Thread {
            label: thread_label(trace, place),
            pid: trace.processes()[place.process].pid(),
            id: place.thread,
            ..Thread::default()
        });
        thread.amount.add(*amount);
        if let Some(id) = trace.responsible(&place.stack) {
            let count = thread.functions.entry(samples.function(id).clone()).or_default();
            *count = count.saturating_add(amount.samples());
        }
    }
    let is_wanted =
        |thread: &Thread| trace.filter().name.as_ref().is_none_or(|name| name.is_match(&thread.label));
    let mut threads: Vec<_> = threads.into_values().filter(is_wanted).collect();
    threads.sort_by_key(|thread| (Reverse(thread.amount.running_ns), thread.pid, thread.id));
    let fields: Vec<Field<Thread>> = vec![
        Field::new("name", "Thread", Unit::Name, |row| row.label.as_str().into()),
        Field::data("pid", Unit::Id, |row| row.pid.into()),
        Field::data("thread", Unit::Id, |row| row.id.into()),
        Field::new("total_samples", "Samples", Unit::Count, |row| row.amount.samples().into()),
        Field::new("total_cpu_ns", "CPU", Unit::Duration, |row| row.amount.running_ns.into()),
        Field::new("total_blocked_ns", "Blocked", Unit::Duration, |row| row.amount.blocked_ns.into()),
        Field::new("function", "Mostly in", Unit::Name, |row| {
            let most = row.functions.iter().max_by_key(|&(function, count)| (count, Reverse(function)));
            most.map(|(function, _)| &*function.name).into()
        }),
    ];
    Report::new(trace, fields, threads)
}
