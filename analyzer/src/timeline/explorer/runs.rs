//! Cuts strands into runs: summaries of a few hundred neighbouring events each, or of one.
//!
//! A run holds a number of events, not a stretch of time, so runs are narrow where events are dense and there
//! are none where the trace is idle.

use std::ops::Range;

use hashbrown::HashMap;

use super::labels::{Label, Names};
use super::sheet::{Origin, Sheet};
use super::tape::{Position, TapeId};
use crate::timeline::lanes::Place;

/// Runs of different segments stay apart if the gap between them is this many times their own length.
const GAP_FACTOR: u64 = 16;

/// The events of one place and ply from one position of a tape to another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub start_ns: u64,
    pub end_ns: u64,
    /// The sum of their durations.
    pub busy_ns: u64,
    pub first: Position,
    pub last: Position,
    pub events: u32,
    /// That of one of them.
    pub label: Label,
    pub tape: TapeId,
    pub ply: u8,
}

impl Run {
    pub fn extent_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }

    pub fn touches(&self, start_ns: u64, end_ns: u64) -> bool {
        self.start_ns <= end_ns && self.end_ns >= start_ns
    }

    fn absorb(&mut self, next: &Self) {
        if next.busy_ns > self.busy_ns {
            self.label = next.label;
        }
        self.start_ns = self.start_ns.min(next.start_ns);
        self.end_ns = self.end_ns.max(next.end_ns);
        self.busy_ns = self.busy_ns.saturating_add(next.busy_ns);
        self.events += next.events;
        self.last = next.last;
    }
}

/// Cuts consecutive segments of one tape.
pub(super) struct Cutter<'a> {
    pub runs: HashMap<(Place, u8), Vec<Run>>,
    /// The most events in a run.
    grain: usize,
    credit: Credit,
    names: &'a Names,
}

/// How many more runs may be made than the grain calls for.
struct Credit {
    /// To keep runs narrow, which only saves time.
    for_gaps: u64,
    /// To keep overlapping events apart.
    for_overlaps: u64,
}

fn spend(credit: &mut u64, runs: u64) -> bool {
    credit.checked_sub(runs).map(|left| *credit = left).is_some()
}

impl<'a> Cutter<'a> {
    pub fn new(rows: u64, grain: usize, names: &'a Names) -> Self {
        let runs = rows / grain as u64 / 2 + 256;
        Self { runs: HashMap::new(), grain, credit: Credit { for_gaps: runs, for_overlaps: runs }, names }
    }

    pub fn cut(&mut self, sheet: &Sheet, origin: Origin) {
        let Self { grain, credit, names, .. } = self;
        for strand in &sheet.strands {
            let runs = self.runs.entry((strand.place, strand.ply)).or_default();
            let summary = |ordinals| summarise(sheet, origin, strand.ply, ordinals, names);
            let Range { start: mut next, end } = strand.ordinals;
            for parts_left in (1..=strand.ordinals.len().div_ceil(*grain)).rev() {
                let ordinals = next..next + (end - next) / parts_left;
                next = ordinals.end;
                let run = summary(ordinals.clone());
                match outlier(sheet, &ordinals, run.extent_ns()).filter(|_| spend(&mut credit.for_gaps, 2)) {
                    None => append(runs, run, *grain, credit),
                    Some(alone) => {
                        let parts = [ordinals.start..alone, alone..alone + 1, alone + 1..ordinals.end];
                        runs.extend(parts.into_iter().filter(|part| !part.is_empty()).map(summary));
                    }
                }
            }
        }
    }
}

fn summarise(sheet: &Sheet, origin: Origin, ply: u8, ordinals: Range<usize>, names: &Names) -> Run {
    let (starts, ends) = (&sheet.starts[ordinals.clone()], &sheet.ends[ordinals.clone()]);
    let busy_ns = starts.iter().zip(ends).fold(0, |sum: u64, (start, end)| sum.wrapping_add(end - start));
    let (start_ns, end_ns) = (starts[0], sheet.end_of(ply, ordinals.clone()));
    // The event at a chance moment lends its name, so that names appear in proportion to their time.
    let chance = u128::from(start_ns.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let moment_ns = start_ns + ((u128::from(end_ns - start_ns) * chance) >> 64) as u64;
    let lender = ends.partition_point(|&end| end < moment_ns).min(ends.len() - 1);
    Run {
        start_ns,
        end_ns,
        busy_ns,
        first: Position::new(origin.segment, ordinals.start),
        last: Position::new(origin.segment, ordinals.end - 1),
        events: ordinals.len() as u32,
        label: names.label(sheet, origin.tape.topic, ordinals.start + lender),
        tape: origin.tape,
        ply,
    }
}

/// The event that, with the gap before it, takes most of a run's time. Left in, it would make the run wider
/// than a pixel, and so have its segment read, long before the others can be told apart.
fn outlier(sheet: &Sheet, ordinals: &Range<usize>, extent_ns: u64) -> Option<usize> {
    let (start_ns, ends) = (sheet.starts[ordinals.start], &sheet.ends[ordinals.clone()]);
    // It must cover the middle.
    let index = ends.partition_point(|&end| end <= start_ns + extent_ns / 2);
    let since_ns = index.checked_sub(1).map_or(start_ns, |before| ends[before]);
    let taken_ns = ends.get(index)?.saturating_sub(since_ns);
    (ordinals.len() > 8 && taken_ns > extent_ns / 2).then_some(ordinals.start + index)
}

/// Joins small runs of successive segments, as a trace of many threads has. Those that overlap or lie far
/// apart are joined only once the credit is spent.
fn append(runs: &mut Vec<Run>, run: Run, grain: usize, credit: &mut Credit) {
    if let Some(last) = runs.last_mut().filter(|last| (last.events + run.events) as usize <= grain) {
        let near_ns = last.extent_ns().saturating_add(run.extent_ns()).saturating_mul(GAP_FACTOR);
        let is_few = (last.events + run.events) as usize * 4 <= grain;
        let stays_apart = match run.start_ns.checked_sub(last.end_ns) {
            Some(gap_ns) => !is_few && gap_ns > near_ns && spend(&mut credit.for_gaps, 1),
            None => spend(&mut credit.for_overlaps, 1),
        };
        if !stays_apart {
            return last.absorb(&run);
        }
    }
    runs.push(run);
}
