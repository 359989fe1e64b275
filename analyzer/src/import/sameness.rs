//! What the content of files says about the runs that they belong to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use roctape_collector::format::tables::{Call, Counter, Kernel, Range, Transfer, UntimedKernel};
use roctape_collector::format::{Cell, Row, Table};

use crate::model::{Process, Result, listed};

/// A process is known by the first of these that has rows.
const TELLING: [&Table; 4] = [Kernel::TABLE, Call::TABLE, Transfer::TABLE, Range::TABLE];

/// How many of a run's readings a warning names.
const MAX_WORDS: usize = 8;

/// The processes that one of our files, or one run in one format, gave.
pub(super) struct Reading {
    pub processes: Vec<Process>,
    /// The paths of all that they were read from.
    pub files: Vec<String>,
    /// Whether it is our own export, whose times may count from another origin.
    pub is_export: bool,
}

type Times = (u64, u64);

fn overlap(one: Times, other: Times) -> bool {
    one.0 <= other.1 && other.0 <= one.1
}

fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

fn times(process: &Process, table: &Table) -> Option<Times> {
    process.file.extent(table).map(|extent| (extent.min_ns, extent.max_ns))
}

fn hull(times: impl Iterator<Item = Times>) -> Option<Times> {
    times.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
}

fn path(process: &Process) -> String {
    process.file.path().display().to_string()
}

impl Reading {
    pub fn name(&self) -> String {
        self.processes.first().map(path).unwrap_or_default()
    }

    /// Its files as one word of a shell: `run_{agent_info.csv,kernel_trace.csv}`.
    fn shell_word(&self) -> String {
        let [first, _, ..] = &self.files[..] else { return self.files.concat() };
        let mut starts = first.rmatch_indices(['/', '_']).map(|(at, _)| &first[..=at]);
        let shared = starts.find(|start| self.files.iter().all(|file| file.starts_with(start))).unwrap_or("");
        let rests: Vec<_> = self.files.iter().map(|file| &file[shared.len()..]).collect();
        format!("{shared}{{{}}}", rests.join(","))
    }

    pub fn is_own(&self) -> bool {
        !self.processes.iter().any(Process::is_imported)
    }

    pub fn is_complete(&self) -> bool {
        self.processes.iter().all(Process::is_complete)
    }

    pub fn kernels(&self) -> u64 {
        let count =
            |process: &Process| process.row_count(Kernel::TABLE) + process.row_count(UntimedKernel::TABLE);
        self.processes.iter().map(count).sum()
    }

    pub fn events(&self) -> u64 {
        self.processes.iter().map(Process::event_count).sum()
    }

    fn times(&self) -> Option<Times> {
        hull(self.processes.iter().filter_map(Process::event_times))
    }

    pub fn kernel_times(&self) -> Option<Times> {
        hull(self.processes.iter().filter_map(|process| times(process, Kernel::TABLE)))
    }

    /// Whether nothing speaks against two files with one run's name being of one run. Either may be a part.
    pub fn fits(&self, other: &Self) -> bool {
        let pairs =
            || self.processes.iter().flat_map(|one| other.processes.iter().map(move |other| (one, other)));
        match self.kernel_times().zip(other.kernel_times()).or(self.times().zip(other.times())) {
            Some((one, other)) if overlap(one, other) => true,
            Some(_) if self.kernels() > 0 && other.kernels() > 0 => false,
            Some(_) if self.is_complete() && other.is_complete() => false,
            // A file that was cut off may end before the other's kind of event begins.
            _ => pairs().any(|(one, other)| !differ(one.pid(), other.pid())),
        }
    }
}

/// The total time of a table's rows, and the least of their threads.
fn totals(process: &Process, table: &Table) -> Result<(i128, Option<u64>)> {
    let (mut total_ns, mut least) = (0, None);
    for at in process.file.segments(table) {
        let (mut durations, mut threads) = (Vec::new(), Vec::new());
        process.read(at, |segment| {
            segment.column(table.position("duration_ns"), &mut durations)?;
            segment.column(table.position("thread"), &mut threads)
        })?;
        total_ns += durations.into_iter().map(|word| i128::from(i64::from_word(word))).sum::<i128>();
        least = threads.into_iter().filter_map(Option::<u64>::from_word).chain(least).min();
    }
    Ok((total_ns, least))
}

/// A process, with its reading and its place there.
type Member<'a> = (&'a Reading, &'a Process, (usize, usize));

/// Of two with as many rows over as long a time. Ranks of a program that repeats itself exactly still
/// differ in who they are, or in when they began.
fn are_one(
    (reading, one, at): Member,
    (other_reading, other, other_at): Member,
    table: &Table,
) -> Result<bool> {
    let may_be_shifted = reading.is_export || other_reading.is_export;
    let are_apart = at.0 == other_at.0
        || differ(one.pid(), other.pid())
        || differ(one.rank(), other.rank())
        || differ(one.host(), other.host())
        || !may_be_shifted && times(one, table) != times(other, table);
    if are_apart {
        return Ok(false);
    }
    let (one, other) = (totals(one, table)?, totals(other, table)?);
    Ok(one.0 == other.0 && !differ(one.1, other.1))
}

/// Of processes that several files hold, keeps the richest. Returns what it left out.
pub(super) fn drop_repeats(readings: &mut [Reading]) -> Result<Vec<String>> {
    let mut alike = BTreeMap::<_, Vec<Member>>::new();
    for (index, reading) in readings.iter().enumerate() {
        for (place, process) in reading.processes.iter().enumerate() {
            let outline = |(position, table): (usize, &&Table)| {
                let (first_ns, last_ns) = times(process, table)?;
                Some((position, process.row_count(table), last_ns.saturating_sub(first_ns)))
            };
            if let Some(outline) = TELLING.iter().enumerate().find_map(outline) {
                alike.entry(outline).or_default().push((reading, process, (index, place)));
            }
        }
    }
    let (mut repeats, mut notes) = (BTreeSet::new(), BTreeSet::new());
    for ((position, ..), mut members) in alike {
        members.sort_by_key(|(reading, process, _)| {
            let rows = process.event_count() + process.row_count(Counter::TABLE);
            (process.is_imported(), Reverse(rows), reading.is_export, path(process).len())
        });
        let mut kept = Vec::<Member>::new();
        'members: for member in members {
            for &richer in &kept {
                if are_one(richer, member, TELLING[position])? {
                    let (left, read) = (path(member.1), path(richer.1));
                    notes.insert(format!("left out {left}: it repeats the run in {read}"));
                    repeats.insert(member.2);
                    continue 'members;
                }
            }
            kept.push(member);
        }
    }
    for &(index, place) in repeats.iter().rev() {
        readings[index].processes.remove(place);
    }
    Ok(notes.into_iter().collect())
}

/// The warning for other tools' runs of which one ended before the next began.
pub(super) fn separate_runs(readings: &[Reading]) -> Option<String> {
    // Ranks on several hosts have clocks of their own.
    let ranks: Option<Vec<_>> = readings.iter().flat_map(|one| &one.processes).map(Process::rank).collect();
    if ranks.is_some_and(|ranks| BTreeSet::from_iter(&ranks).len() == ranks.len()) {
        return None;
    }
    let mut timed: Vec<_> = readings.iter().filter_map(|one| Some((one.times()?, one))).collect();
    timed.sort_by_key(|&(times, _)| times);
    let (mut runs, mut end_ns) = (Vec::<Vec<&Reading>>::new(), None);
    for &((first_ns, last_ns), reading) in &timed {
        match runs.last_mut().filter(|_| end_ns >= Some(first_ns)) {
            Some(run) => run.push(reading),
            None => runs.push(vec![reading]),
        }
        end_ns = end_ns.max(Some(last_ns));
    }
    let files = |run: &Vec<&Reading>| {
        let words = run.iter().take(MAX_WORDS).map(|reading| reading.shell_word());
        let words: Vec<_> = words.chain((run.len() > MAX_WORDS).then(|| "…".into())).collect();
        format!("`{}`", words.join(" "))
    };
    (runs.len() > 1 && !timed.iter().all(|(_, reading)| reading.is_own())).then(|| {
        format!(
            "the trace holds {} separate runs, unless they are from different hosts: their times do not overlap. \
             Totals add them up; to see one, name its files: {}",
            runs.len(),
            listed(runs.iter().map(files))
        )
    })
}
