//! The flight recorder cuts a process's trace into pieces, and lets the oldest go. This joins those
//! that are left, and says what is gone.

use std::collections::BTreeMap;

use roctape_collector::flight::paths;
use roctape_collector::format::tables::{Outcome, Pause, Property, Range, Trigger, key};
use roctape_collector::format::{Cell, Row, SegmentRef, Span, Table, TraceFile};

use super::{Process, Result};
use crate::units::{counted, duration, moment};

/// Only the latest triggers are spelled out.
const MAX_TRIGGERS_SHOWN: usize = 8;

/// Where a file stands among its process's pieces.
struct Place {
    recording: String,
    number: u64,
}

impl Place {
    fn of(file: &TraceFile) -> Option<Self> {
        let mut found = BTreeMap::new();
        for segment in file.segments(Property::TABLE).filter_map(|at| file.read(at).ok()) {
            let (Ok(rows), Ok(texts)) = (segment.rows::<Property>(), segment.texts()) else { continue };
            let text = |id| texts.get(id).map(String::from);
            found.extend(rows.iter().filter_map(|row| text(row.key).zip(text(row.value))));
        }
        Some(Self { number: found.get(key::PIECE)?.parse().ok()?, recording: found.remove(key::RECORDING)? })
    }
}

/// Makes one process of each recording's latest pieces that have no gap. It notes any that it leaves out.
pub(super) fn join(files: Vec<TraceFile>, notes: &mut Vec<String>) -> Result<Vec<Process>> {
    let (mut processes, mut recordings) = (Vec::new(), BTreeMap::<_, BTreeMap<_, TraceFile>>::new());
    let has_others = files.len() > 1;
    for file in files {
        match Place::of(&file) {
            Some(Place { recording, number }) => {
                // A snapshot that was copied repeats pieces.
                let pieces = recordings.entry(recording).or_default();
                if pieces.get(&number).is_none_or(|known| known.len_bytes() < file.len_bytes()) {
                    pieces.insert(number, file);
                }
            }
            // The piece was only just begun.
            None if has_others
                && paths::split_later_piece(file.path()).is_some()
                && file.listed_segments().next().is_none() => {}
            None => processes.push(Process::load(file)?),
        }
    }
    for mut pieces in recordings.into_values() {
        let is_first = |&&number: &&u64| number == 0 || !pieces.contains_key(&(number - 1));
        let first = pieces.keys().rfind(is_first).copied().unwrap_or(0);
        let mut latest = pieces.split_off(&first).into_values();
        let Some(file) = latest.next() else { continue };
        if let Some((_, last)) = pieces.last_key_value() {
            notes.push(format!(
                "left out {} up to {}, since the next one is missing: name them, or one snapshot's folder, to read them",
                counted(pieces.len() as u64, "earlier piece", "earlier pieces"),
                last.path().display()
            ));
        }
        processes.push(Process::load(latest.try_fold(file, TraceFile::followed_by)?)?);
    }
    Ok(processes)
}

impl Process {
    /// Whether its earlier past was let go, or lies in pieces that were not read.
    pub fn lacks_its_beginning(&self) -> bool {
        self.cut_ns.is_some()
    }

    /// The trace time before its first piece, in which only other processes have events.
    pub fn let_go(&self) -> Option<std::ops::Range<u64>> {
        let (first_ns, _) = self.cut_ns.and(self.event_times())?;
        Some(0..self.trace_ns(first_ns)).filter(|during| !during.is_empty())
    }

    /// Whether its ending made rows of the ranges and pauses that were open. If not, they are in the last open state.
    pub fn has_ended(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome != Outcome::Continued)
    }

    /// Whether the segment may hold ranges or pauses that were open at the cut.
    pub(crate) fn crosses_cut(&self, at: &SegmentRef) -> bool {
        self.cut_ns.is_some_and(|cut_ns| at.header.min_ns < cut_ns)
            && [Range::TABLE.id, Pause::TABLE.id].contains(&at.header.table)
    }

    /// Has such rows begin with the process's first event, and marks the ranges: not all that they held is here.
    /// `columns` has the start and the duration.
    pub(crate) fn clip_to_cut(&self, table: &Table, columns: &mut [Vec<u64>]) {
        let (cut_ns, first_ns) =
            (self.cut_ns.unwrap_or(0), self.event_times().map_or(0, |(first_ns, _)| first_ns));
        let flag = (table.id == Range::TABLE.id).then_some(const { Range::TABLE.position("cut_start") });
        for row in 0..columns[0].len() {
            let (start_ns, duration_ns) = (columns[0][row], i64::from_word(columns[1][row]).max(0));
            if start_ns < cut_ns {
                let lost_ns = first_ns.saturating_sub(start_ns).min(duration_ns as u64);
                (columns[0][row], columns[1][row]) =
                    (start_ns + lost_ns, (duration_ns - lost_ns as i64).to_word());
                if let Some(cell) = flag.and_then(|flag| columns[flag].get_mut(row)) {
                    *cell = true.to_word();
                }
            }
        }
    }

    /// The snapshots that had been asked for by the trace's end.
    pub fn snapshot_count(&self) -> u64 {
        self.property(key::SNAPSHOTS).and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    pub fn triggers_skipped(&self) -> u64 {
        self.property(key::TRIGGERS_SKIPPED).and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// What a reader should know of the pieces. None of it is a fault.
    pub(super) fn piece_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.lacks_its_beginning() {
            notes.push(match self.property(key::KEEP) {
                Some(keep) => {
                    format!("the trace holds the recent past only: --keep {keep} lets earlier events go")
                }
                None => "the trace begins in mid-run: the earlier pieces were not read".into(),
            });
        }
        notes.extend(self.cut_window_note());
        let older = self.triggers.len().saturating_sub(MAX_TRIGGERS_SHOWN);
        if older > 0 {
            notes.push(format!(
                "the table `triggers` has {}",
                counted(older as u64, "earlier one", "earlier ones")
            ));
        }
        notes.extend(self.triggers[older..].iter().map(|(row, reason)| self.describe(row, reason)));
        if self.outcome == Some(Outcome::Continued) && self.triggers.is_empty() {
            notes.push("the trace ends in mid-run: the program ran on after it".into());
        }
        if self.triggers_skipped() > 0 {
            let skipped = counted(self.triggers_skipped(), "more trigger was", "more triggers were");
            notes.push(format!("{skipped} skipped, within a snapshot's hold-off or past --max-snapshots"));
        }
        notes
    }

    fn describe(&self, row: &Trigger, reason: &str) -> String {
        let (start_ns, end_ns) = (self.trace_ns(row.start_ns), self.trace_ns(row.end_ns()));
        let place = match row.elapsed_ns() {
            0 => format!("at {}: see --until {}", duration(end_ns), moment(end_ns + 1000)),
            _ => format!(
                "at {}: see --since {} --until {}",
                duration(start_ns),
                moment(start_ns),
                moment(end_ns + 1000)
            ),
        };
        format!("snapshot {}: {reason}, {place}", row.snapshot)
    }
}
