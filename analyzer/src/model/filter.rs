//! Which processes and rows an analysis looks at, beyond its time window.
//!
//! A filter finds its columns by their meaning, so it applies to a new table with no code here.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use parking_lot::Mutex;
use regex::Regex;
use roctape_collector::format::tables::{
    Communication, CpuSample, Direction, LaunchStack, Migration, PageFault, Range, RangeKind,
};
use roctape_collector::format::{Cell, Meaning, Row, Span, Storage, Table, TextList};
use roctape_collector::numbered::is_called;

use super::{Error, Process, Result, Trace};
use crate::names::printable;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub ranks: Option<Numbers>,
    /// By their index among a host's GPUs.
    pub gpus: Option<Numbers>,
    /// Only what happened in, or was launched in, a range of this name.
    pub range: Option<RangeName>,
    /// Applies only to scans that are [`super::Scan::named`].
    pub name: Option<Regex>,
}

impl Filter {
    /// Whether scans skip any rows. Ranks are left out before that.
    pub fn skips_rows(&self) -> bool {
        self.gpus.is_some() || self.range.is_some() || self.name.is_some()
    }
}

/// A list such as `0,4-7`.
#[derive(Clone, Debug)]
pub struct Numbers(Vec<RangeInclusive<u64>>);

impl Numbers {
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|part| part.contains(&number))
    }
}

impl FromStr for Numbers {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let part = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let part = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (!part.is_empty()).then_some(part)
        };
        let parts = list.split(',').map(part).collect::<Option<_>>();
        parts.map(Self).ok_or_else(|| "expected a number, or a list such as 0,4-7".into())
    }
}

/// A range's name, with or without its numbers, or else a regular expression for the whole of it.
#[derive(Clone, Debug)]
pub struct RangeName {
    text: String,
    pattern: Option<Regex>,
}

impl RangeName {
    /// `step`, `step N` and `step \d+` all ask for `step 12`.
    pub fn matches(&self, name: &str) -> bool {
        is_called(name, &self.text) || self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl From<&str> for RangeName {
    fn from(text: &str) -> Self {
        // Checked by itself first, since `a)(b` would compile inside the group.
        let pattern = Regex::new(text).and_then(|_| Regex::new(&format!("^(?:{text})$"))).ok();
        Self { text: text.into(), pattern }
    }
}

/// A filter, with what it has learned about the trace.
#[derive(Debug, Default)]
pub(super) struct Sieve {
    pub filter: Filter,
    /// By process: when a start/stop range of the wanted name was open, in order and disjoint.
    open: Vec<Vec<std::ops::Range<u64>>>,
    /// By process and thread: when a push/pop range of that name was open. No thread stands for any.
    pushed: HashMap<(usize, Option<u64>), Vec<std::ops::Range<u64>>>,
    /// By process, table and id: whether a symbol or operation has a wanted name.
    is_named: Mutex<HashMap<(usize, u16, u64), bool>>,
}

/// Their rows name no range, and are in one by their time and thread.
const BY_TIME: [&Table; 5] =
    [CpuSample::TABLE, LaunchStack::TABLE, Communication::TABLE, PageFault::TABLE, Migration::TABLE];

fn is_by_time(table: &Table) -> bool {
    BY_TIME.iter().any(|known| known.id == table.id)
}

/// `stretches` are in order and disjoint.
fn holds(stretches: &[std::ops::Range<u64>], at_ns: u64) -> bool {
    stretches
        .get(stretches.partition_point(|stretch| stretch.end <= at_ns))
        .is_some_and(|stretch| stretch.start <= at_ns)
}

fn positions(table: &Table, meaning: Meaning) -> impl Iterator<Item = usize> {
    (0..table.columns.len()).filter(move |&at| table.columns[at].meaning == meaning)
}

fn find(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| column.name == name)
}

/// The column that gives a row its name.
fn name_position(table: &Table) -> Option<usize> {
    let has_own_operation = |&at: &usize| table.columns[at].storage == Storage::Unsigned;
    (positions(table, Meaning::Symbol).next())
        .or_else(|| positions(table, Meaning::Operation).find(has_own_operation))
        .or_else(|| find(table, "name"))
        .or_else(|| find(table, "direction"))
}

fn value(table: &Table, position: usize, word: u64) -> Option<u64> {
    if table.columns[position].storage == Storage::Optional { Cell::from_word(word) } else { Some(word) }
}

impl Sieve {
    /// `trace` has no filter yet.
    pub fn new(trace: &Trace, filter: Filter) -> Result<Self> {
        let (mut open, mut has_range) = (vec![Vec::new(); trace.processes().len()], false);
        let mut pushed = HashMap::<_, Vec<_>>::new();
        if let Some(wanted) = &filter.range {
            let needs_pushed = BY_TIME.iter().any(|table| trace.row_count(table) > 0);
            trace
                .scan(Range::TABLE)
                .columns(&["start_ns", "duration_ns", "thread", "name", "kind"])
                .for_each(|batch| {
                    let is_wanted = |id| batch.texts.get(Some(id)).is_some_and(|name| wanted.matches(name));
                    let is_wanted: Vec<_> = batch.texts.ids().map(is_wanted).collect();
                    for range in batch
                        .rows::<Range>()
                        .filter(|range| range.name.is_some_and(|id| is_wanted[id.index()]))
                    {
                        has_range = true;
                        if range.kind == Some(RangeKind::StartStop) {
                            open[batch.process.index].push(range.start_ns..range.end_ns());
                        } else if needs_pushed {
                            for thread in [range.thread, None] {
                                pushed
                                    .entry((batch.process.index, thread))
                                    .or_default()
                                    .push(range.start_ns..range.end_ns());
                            }
                        }
                    }
                })?;
            if !has_range {
                let name = printable(&wanted.text);
                return Err(Error::Unmet(format!(
                    "no range is named `{name}`: `roctape report ranges` lists them"
                )));
            }
        }
        open.iter_mut().chain(pushed.values_mut()).for_each(super::join_intervals);
        Ok(Self { filter, open, pushed, is_named: Mutex::default() })
    }

    /// The columns that [`Self::sift`] reads; none if the filter leaves the table alone.
    pub fn needs(&self, table: &Table, by_name: bool, by_range: bool) -> Vec<usize> {
        let mut needed = Vec::new();
        if self.filter.gpus.is_some() {
            needed.extend(positions(table, Meaning::Device));
        }
        if let Some(path) =
            positions(table, Meaning::Path).next().filter(|_| by_range && self.filter.range.is_some())
        {
            needed.extend([0, path].into_iter().chain(find(table, "launch_ns")));
        }
        if by_range && self.filter.range.is_some() && is_by_time(table) {
            needed.extend([0].into_iter().chain(find(table, "thread")));
        }
        if by_name && self.filter.name.is_some() {
            needed.extend(name_position(table));
        }
        needed
    }

    /// Clears `kept` for the rows that the filter leaves out.
    pub fn sift(&self, rows: &Rows, by_name: bool, by_range: bool, kept: &mut [bool]) {
        if let Some(gpus) = &self.filter.gpus {
            keep_on_gpus(rows, gpus, kept);
        }
        if let Some(range) = self.filter.range.as_ref().filter(|_| by_range) {
            self.keep_in_range(rows, range, kept);
        }
        if let Some(pattern) = self.filter.name.as_ref().filter(|_| by_name) {
            self.keep_named(rows, pattern, kept);
        }
    }

    fn keep_in_range(&self, rows: &Rows, wanted: &RangeName, kept: &mut [bool]) {
        if is_by_time(rows.table) {
            return self.keep_by_time(rows, kept);
        }
        let Some(path) = positions(rows.table, Meaning::Path).next() else { return };
        // By text word. Parents come before their children.
        let mut is_inside = vec![false];
        for id in rows.texts.ids().map(Some) {
            let in_parent = is_inside[rows.texts.parent(id).to_word() as usize];
            is_inside.push(in_parent || rows.texts.get(id).is_some_and(|name| wanted.matches(name)));
        }
        let (open, launch) = (&self.open[rows.process.index], find(rows.table, "launch_ns"));
        for (row, kept) in kept.iter_mut().enumerate() {
            let was_open = || {
                let at_ns =
                    launch.map_or(Some(rows.columns[0][row]), |at| Cell::from_word(rows.columns[at][row]));
                at_ns.is_some_and(|at_ns| holds(open, at_ns))
            };
            *kept &= is_inside[rows.columns[path][row] as usize] || was_open();
        }
    }

    fn keep_by_time(&self, rows: &Rows, kept: &mut [bool]) {
        let (process, thread) = (rows.process.index, find(rows.table, "thread"));
        for (row, kept) in kept.iter_mut().enumerate() {
            let (at_ns, thread) =
                (rows.columns[0][row], thread.and_then(|at| Cell::from_word(rows.columns[at][row])));
            let is_pushed = self.pushed.get(&(process, thread)).is_some_and(|pushed| holds(pushed, at_ns));
            *kept &= is_pushed || holds(&self.open[process], at_ns);
        }
    }

    fn keep_named(&self, rows: &Rows, pattern: &Regex, kept: &mut [bool]) {
        let Some(position) = name_position(rows.table) else { return };
        let Rows { process, table, texts, .. } = *rows;
        let is_named = |word: u64| {
            let id = value(table, position, word);
            // A name can be 10 KB long, so each is searched once.
            let remembered = |name: &dyn Fn(u64) -> bool| {
                id.is_some_and(|id| {
                    *self.is_named.lock().entry((process.index, table.id, id)).or_insert_with(|| name(id))
                })
            };
            match (table.columns[position].meaning, table.columns[position].storage) {
                (Meaning::Symbol, _) => remembered(&|id| pattern.is_match(&process.kernel_name(id))),
                (Meaning::Operation, _) => remembered(&|id| pattern.is_match(&process.operation_name(id))),
                (_, Storage::Text) => {
                    texts.get(Cell::from_word(word)).is_some_and(|name| pattern.is_match(name))
                }
                _ => {
                    pattern.is_match(Option::<Direction>::from_word(word).map_or("unknown", Direction::name))
                }
            }
        };
        let mut known = hashbrown::HashMap::new();
        for (kept, &word) in kept.iter_mut().zip(&rows.columns[position]) {
            *kept &= *known.entry(word).or_insert_with(|| is_named(word));
        }
    }
}

/// A segment's rows, with the columns that [`Sieve::needs`] named.
pub(super) struct Rows<'a> {
    pub process: &'a Process,
    pub table: &'static Table,
    pub columns: &'a [Vec<u64>],
    pub texts: &'a TextList,
}

/// A copy is on both of its devices.
fn keep_on_gpus(rows: &Rows, gpus: &Numbers, kept: &mut [bool]) {
    let wanted: Vec<_> =
        rows.process.gpu_indices().filter(|&(_, index)| gpus.contains(index)).map(|(id, _)| id).collect();
    let positions: Vec<_> = positions(rows.table, Meaning::Device).collect();
    for (row, kept) in kept.iter_mut().enumerate().filter(|_| !positions.is_empty()) {
        let device = |&at: &usize| value(rows.table, at, rows.columns[at][row]);
        *kept &= positions.iter().filter_map(device).any(|id| wanted.contains(&id));
    }
}
