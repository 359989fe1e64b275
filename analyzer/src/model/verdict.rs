//! The doubts that only the rows can raise: launches without kernels, unlinked kernels, wrong times.
//!
//! A segment is judged once, when something first reads it, so a report pays little for the table
//! that it reads anyway. Columns whose bounds rule a fault out are not decoded.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use roctape_collector::format::tables::{Call, Domain, Kernel, Pause, Transfer};
use roctape_collector::format::{
    Cell, INDEX, Malformed, Row, Segment, SegmentHeader, SegmentRef, Span, Table, launches_kernels,
};

use super::parallel::{Placed, cost_rows, in_parallel};
use super::{Process, Trace, Window};

const JUDGED: [&Table; 3] = [Kernel::TABLE, Transfer::TABLE, Call::TABLE];
/// The host's and the GPU's clocks agree no better than this.
const CLOCK_SLACK_NS: u64 = 10_000;
/// How long a call is given to enqueue its kernels.
const LONGEST_CALL_NS: u64 = 1_000_000_000;
/// Comparing starts with launches costs as much as a whole report. Past this many kernels it is
/// done for a sample of the segments, and for all once that finds a fault.
const MAX_KERNELS_UNSAMPLED: u64 = 4_000_000;
/// The rows of each table that a post-mortem reads, and that are judged at the end of a recording.
const QUICK_ROWS: u64 = 1_000_000;
const GLANCE_ROWS: u64 = 100_000;

/// Counts of the rows that have been judged so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubts {
    pub launches_without_kernels: u64,
    pub unlinked_kernels: u64,
    pub inverted_kernels: u64,
    pub inverted_copies: u64,
    /// Kernels that start before their launch.
    pub early_kernels: u64,
}

#[derive(Debug, Default)]
struct Judged {
    doubts: Doubts,
    /// By a segment's offset: whether sampling left its starts unchecked.
    is_partial: hashbrown::HashMap<u64, bool>,
}

#[derive(Debug, Default)]
pub(super) struct Judge {
    /// The operations that must give a kernel; none if kernels were not traced.
    launches: Vec<u64>,
    /// With the stretches in which kernels were filtered.
    pauses: Vec<Pause>,
    expects_links: bool,
    /// When a kernel's call may be missing, because it began before a window opened or the window left calls out.
    unlinkable: Vec<Range<u64>>,
    is_sampling: AtomicBool,
    /// Takes no header's word for its rows.
    is_verifying: AtomicBool,
    judged: Mutex<Judged>,
}

thread_local! {
    static SPARE: RefCell<[Vec<u64>; 2]> = RefCell::default();
}

impl Judged {
    /// Counts only what no earlier look at the segment has.
    fn add(&mut self, offset: u64, doubts: Doubts, is_partial: bool) {
        let all = &mut self.doubts;
        let was_partial = self.is_partial.entry(offset).or_insert_with(|| {
            all.launches_without_kernels += doubts.launches_without_kernels;
            all.unlinked_kernels += doubts.unlinked_kernels;
            all.inverted_kernels += doubts.inverted_kernels;
            all.inverted_copies += doubts.inverted_copies;
            true
        });
        if *was_partial {
            all.early_kernels += doubts.early_kernels;
            *was_partial = is_partial;
        }
    }
}

impl Judge {
    pub fn new(process: &Process) -> Self {
        let (of_kernels, of_calls): (Vec<_>, Vec<_>) =
            process.capture_filters.iter().partition(|filter| filter.kind.is_of_kernels());
        let left_out = process.windows_without(Domain::Kernels).map(|window| &window.during);
        let filtered =
            of_kernels.into_iter().map(|filter| &filter.during).chain(left_out).map(|during| Pause {
                start_ns: during.start,
                duration_ns: during.end.saturating_sub(during.start).try_into().unwrap_or(i64::MAX),
                thread: None,
            });
        let after_edge = |edge_ns: u64| edge_ns..edge_ns.saturating_add(LONGEST_CALL_NS);
        let mut unlinkable: Vec<_> =
            process.windows.iter().map(|window| after_edge(window.during.start)).collect();
        unlinkable.extend(
            process
                .windows_without(Domain::Hip)
                .map(|window| window.during.start..after_edge(window.during.end).end),
        );
        super::join_intervals(&mut unlinkable);
        let has_kernels = process.why_untraced(Domain::Kernels).is_none();
        let launches = process
            .operations
            .iter()
            .filter(|(_, operation)| has_kernels && operation.name.as_deref().is_some_and(launches_kernels));
        Self {
            launches: launches.map(|(&id, _)| id).collect(),
            pauses: process.pauses.iter().copied().chain(filtered).collect(),
            unlinkable,
            expects_links: of_calls.is_empty() && process.why_untraced(Domain::Hip).is_none(),
            is_sampling: (process.row_count(Kernel::TABLE) > MAX_KERNELS_UNSAMPLED).into(),
            is_verifying: false.into(),
            judged: Mutex::default(),
        }
    }

    fn concerns(&self, at: &SegmentRef) -> bool {
        let is_vouched_for = at.header.linked && !self.is_verifying.load(Ordering::Relaxed);
        let matters = at.header.table != Call::TABLE.id || !(is_vouched_for || self.launches.is_empty());
        matters && !at.header.open && JUDGED.iter().any(|table| table.id == at.header.table)
    }

    fn is_due(&self, at: &SegmentRef) -> bool {
        let is_unfinished = |&is_partial: &bool| is_partial && !self.is_sampling.load(Ordering::Relaxed);
        self.concerns(at) && self.judged.lock().is_partial.get(&at.offset).is_none_or(is_unfinished)
    }

    /// `decoded` has, by position, the whole columns that the caller has at hand; others are empty.
    pub fn see(&self, at: &SegmentRef, segment: &Segment, decoded: &[Vec<u64>]) -> Result<(), Malformed> {
        if self.is_due(at) { self.judge(at, segment, decoded) } else { Ok(()) }
    }

    fn judge(&self, at: &SegmentRef, segment: &Segment, decoded: &[Vec<u64>]) -> Result<(), Malformed> {
        let columns = Columns { segment, decoded };
        let (mut doubts, mut is_partial) = (Doubts::default(), false);
        if at.header.table == Call::TABLE.id {
            doubts.launches_without_kernels = self.launches_without_kernels(&columns)?;
        } else if at.header.table == Transfer::TABLE.id {
            doubts.inverted_copies = columns.inverted()?;
        } else {
            doubts.inverted_kernels = columns.inverted()?;
            doubts.unlinked_kernels =
                if self.expects_links { columns.unlinked(&self.unlinkable)? } else { 0 };
            // Fibonacci hashing picks one in 16, whatever the segments' sizes.
            let is_in_sample = at.offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 == 0;
            is_partial = !is_in_sample && self.is_sampling.load(Ordering::Relaxed);
            doubts.early_kernels = if is_partial { 0 } else { columns.early()? };
            if doubts.early_kernels > 0 {
                self.is_sampling.store(false, Ordering::Relaxed);
            }
        }
        self.judged.lock().add(at.offset, doubts, is_partial);
        Ok(())
    }

    fn launches_without_kernels(&self, columns: &Columns) -> Result<u64, Malformed> {
        let positions = const { [Call::TABLE.position("operation"), Call::TABLE.position("kernels")] };
        let [operations, kernels] = positions.map(|position| columns.segment.bounds(position));
        let none = Some(0).to_word();
        if !kernels.contains(&none) || !self.launches.iter().any(|id| operations.contains(id)) {
            return Ok(0);
        }
        let mut may_launch = [false; 1024];
        self.launches.iter().for_each(|&id| may_launch[id as usize % 1024] = true);
        let has_suspect = columns.with(positions, |[operations, kernels]| {
            operations.iter().zip(kernels).any(|(id, &kernels)| {
                (may_launch[*id as usize % 1024] & (kernels == none)) && self.launches.contains(id)
            })
        })?;
        if !has_suspect {
            return Ok(0);
        }
        let names = ["start_ns", "duration_ns", "thread", "result", "depth", "capturing"];
        let wanted = names.map(|name| Call::TABLE.position(name)).into_iter().chain(positions);
        let is_empty_launch = |call: &&Call| {
            (call.kernels, call.result, call.depth, call.capturing) == (Some(0), Some(0), 0, false)
                && self.launches.contains(&call.operation)
                && !self.met_pause(call)
        };
        Ok(columns.segment.rows_with::<Call>(wanted)?.iter().filter(is_empty_launch).count() as u64)
    }

    fn met_pause(&self, call: &Call) -> bool {
        self.pauses.iter().any(|pause| {
            pause.start_ns <= call.end_ns()
                && call.start_ns <= pause.end_ns()
                && (pause.thread.is_none() || pause.thread == call.thread)
        })
    }
}

struct Columns<'a> {
    segment: &'a Segment,
    decoded: &'a [Vec<u64>],
}

impl Columns<'_> {
    /// Looks at one or two columns.
    fn with<const N: usize, T>(
        &self,
        positions: [usize; N],
        look: impl FnOnce([&[u64]; N]) -> T,
    ) -> Result<T, Malformed> {
        let at_hand = |position: usize| self.decoded.get(position).filter(|words| !words.is_empty());
        SPARE.with_borrow_mut(|spare| {
            for (&position, words) in positions.iter().zip(spare.iter_mut()) {
                if at_hand(position).is_none() {
                    self.segment.column(position, words)?;
                }
            }
            Ok(look(std::array::from_fn(|index| &at_hand(positions[index]).unwrap_or(&spare[index])[..])))
        })
    }

    fn inverted(&self) -> Result<u64, Malformed> {
        // The low bit of a zigzag-coded word is its sign.
        self.with([const { Kernel::TABLE.position("duration_ns") }], |[words]| {
            words.iter().map(|word| word & 1).sum()
        })
    }

    fn unlinked(&self, excused: &[Range<u64>]) -> Result<u64, Malformed> {
        let position = const { Kernel::TABLE.position("call") };
        if !self.segment.bounds(position).contains(&0) {
            return Ok(0);
        }
        let is_excused = |launch_ns: u64| {
            let next = excused.get(excused.partition_point(|during| during.end <= launch_ns));
            next.is_some_and(|during| during.contains(&launch_ns))
        };
        let is_unlinked = |&(&call, &launch): &(&u64, &u64)| {
            call == 0 && !Option::from_word(launch).is_some_and(is_excused)
        };
        self.with([position, const { Kernel::TABLE.position("launch_ns") }], |[calls, launches]| {
            calls.iter().zip(launches).filter(is_unlinked).count() as u64
        })
    }

    fn early(&self) -> Result<u64, Malformed> {
        let is_early = |&(&start_ns, &launch): &(&u64, &u64)| {
            Option::<u64>::from_word(launch).unwrap_or(0).saturating_sub(start_ns) > CLOCK_SLACK_NS
        };
        let positions = ["start_ns", "launch_ns"].map(|name| Kernel::TABLE.position(name));
        self.with(positions, |[starts, launches]| starts.iter().zip(launches).filter(is_early).count() as u64)
    }
}

impl Process {
    /// For a reader that is no scan, so that the verdict need not read the segment again.
    pub(crate) fn judge_segment(
        &self,
        at: &SegmentRef,
        segment: &Segment,
        decoded: &[Vec<u64>],
    ) -> Result<(), Malformed> {
        self.judge.see(at, segment, decoded)
    }

    /// What the segments that have been judged so far show.
    pub fn doubts(&self) -> Doubts {
        self.judge.judged.lock().doubts
    }
}

impl Trace {
    /// Judges the segments that reach into a window. Asking after a report has read its own is cheaper.
    pub fn judge(&self, window: Window) {
        self.judge_segments(|| {
            JUDGED.iter().flat_map(|table| self.scan(table).starting_in(window).segments())
        });
    }

    /// Checks every segment's checksum and judges every row, so that the warnings cover the whole trace.
    pub fn verify(&self) -> super::Result<()> {
        let mut segments = Vec::new();
        for process in self.processes() {
            process.judge.is_sampling.store(false, Ordering::Relaxed);
            process.judge.is_verifying.store(true, Ordering::Relaxed);
            let listed: Vec<_> = process.file.listed_segments().collect();
            let is_listed = |at: &SegmentRef| listed.binary_search_by_key(&at.offset, |at| at.offset).is_ok();
            for at in process.file.all_segments().iter().filter(|at| !is_listed(at)) {
                if at.header.table == INDEX.id {
                    segments.push((process, at));
                } else {
                    // The index hides it from every report, and from every count.
                    process.damaged.lock().insert(at.offset, SegmentHeader { rows: 0, ..at.header });
                }
            }
            segments.extend(listed.into_iter().map(|at| (process, at)));
        }
        let see = |(): &mut (), process: &Process, at: &SegmentRef| {
            process.read(at, |segment| process.judge.see(at, segment, &[])).map(drop)
        };
        in_parallel(segments.into_iter(), || (), see).map(drop)
    }

    /// Judges the end of each process, quickly at any size. Returns whether that was all of the trace.
    pub fn judge_latest(&self) -> bool {
        let (mut segments, mut is_all) = (Vec::new(), true);
        for process in self.processes() {
            for table in JUDGED {
                let latest = self.last_rows(process, table, GLANCE_ROWS);
                is_all &= latest.last().copied() == process.file.segments(table).next();
                segments.extend(latest.into_iter().map(|at| (process, at)));
            }
        }
        self.judge_segments(|| segments.iter().copied());
        is_all
    }

    /// The last segments of a table, newest first: a process's share of a quick look, and at least one.
    pub fn latest_segments<'t>(&self, process: &'t Process, table: &Table) -> Vec<&'t SegmentRef> {
        self.last_rows(process, table, QUICK_ROWS)
    }

    fn last_rows<'t>(&self, process: &'t Process, table: &Table, rows: u64) -> Vec<&'t SegmentRef> {
        let mut room = (rows / self.processes().len() as u64).max(1);
        let fits = |at: &&SegmentRef| {
            let had_room = room > 0;
            room = room.saturating_sub(cost_rows(at));
            had_room
        };
        process.file.segments(table).rev().take_while(fits).collect()
    }

    fn judge_segments<'t, I: Iterator<Item = Placed<'t>> + Send>(&self, segments: impl Fn() -> I) {
        let is_due = |&(process, at): &Placed| {
            process.judge.is_due(at) && !process.damaged.lock().contains_key(&at.offset)
        };
        let judge = |(): &mut (), process: &Process, at: &SegmentRef| {
            // A segment that only the verdict needs must not stop a report: it counts as unreadable.
            if process.read(at, |segment| process.judge.judge(at, segment, &[])).is_err() {
                process.damaged.lock().insert(at.offset, at.header);
            }
            Ok(())
        };
        let sampling = || {
            self.processes()
                .iter()
                .filter(|process| process.judge.is_sampling.load(Ordering::Relaxed))
                .count()
        };
        let before = sampling();
        drop(in_parallel(segments().filter(is_due), || (), judge));
        // A sample found a fault, and had passed some segments over by then.
        if sampling() < before {
            drop(in_parallel(segments().filter(is_due), || (), judge));
        }
    }
}
