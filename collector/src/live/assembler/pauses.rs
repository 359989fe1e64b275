//! Pauses, and where they cut ranges.
//!
//! A thread says itself whether recording was on when it opened and closed a range. The switches
//! only give the moments to cut at, so the loose order between rings cannot lose a range.

use crate::format::tables::{Pause, Range, RangeKind};

#[derive(Clone, Copy, Debug)]
pub(super) struct OpenRange {
    pub row: Range,
    /// Recording has been paused for all of its life so far.
    pub hidden: bool,
    paused_ns: Option<u64>,
}

impl OpenRange {
    #[inline]
    pub fn new(row: Range, recording: bool) -> Self {
        Self { row, hidden: !recording, paused_ns: None }
    }
}

#[derive(Clone, Copy, Debug)]
struct Switch {
    time_ns: u64,
    thread: Option<u64>,
    recording: bool,
}

#[derive(Debug, Default)]
pub(super) struct Pauses {
    open: Vec<Pause>,
    /// Those of this batch and the one before, in time order. Earlier ones are in the open ranges.
    switches: Vec<Switch>,
    switches_before_batch: usize,
}

impl Pauses {
    /// A switch for the process overrules every earlier one for a thread.
    pub fn switch(&mut self, time_ns: u64, thread: Option<u64>, recording: bool, ended: impl FnMut(Pause)) {
        self.switches.push(Switch { time_ns, thread, recording });
        let overruled = |pause: &Pause| match pause.thread {
            None => recording && thread.is_none(),
            paused => thread.is_none() || (recording && paused == thread),
        };
        self.end_where(overruled, time_ns, ended);
        if !recording && !self.open.iter().any(|pause| pause.thread.is_none() || pause.thread == thread) {
            self.open.push(Pause { start_ns: time_ns, duration_ns: 0, thread });
        }
    }

    pub fn end_thread(&mut self, thread: Option<u64>, end_ns: u64, ended: impl FnMut(Pause)) {
        self.end_where(|pause| thread.is_some() && pause.thread == thread, end_ns, ended);
    }

    fn end_where(&mut self, ends: impl Fn(&Pause) -> bool, end_ns: u64, ended: impl FnMut(Pause)) {
        self.open.extract_if(.., |pause| ends(pause)).map(|pause| until(pause, end_ns)).for_each(ended);
    }

    pub fn open_until(&self, end_ns: u64) -> impl Iterator<Item = Pause> {
        self.open.iter().map(move |&pause| until(pause, end_ns))
    }

    /// The range's row, unless it lay wholly inside a pause. If recording is off, it is cut.
    #[inline(always)]
    pub fn close(&self, mut open: OpenRange, mut end_ns: u64, recording: bool) -> Option<Range> {
        if open.hidden || !recording {
            self.settle(&mut open, end_ns);
        }
        if !recording {
            if open.hidden {
                return None;
            }
            end_ns = open.paused_ns.map_or(end_ns, |paused_ns| paused_ns.min(end_ns));
            open.row.cut_end = true;
        }
        Some(Range { duration_ns: end_ns.saturating_sub(open.row.start_ns) as i64, ..open.row })
    }

    /// Ends a part of a function's call at `at_ns`, and leaves the rest open. A part that lay in a pause has no row.
    pub fn split(&self, open: &mut OpenRange, at_ns: u64) -> Option<Range> {
        self.settle(open, at_ns);
        if open.hidden || open.row.start_ns > at_ns {
            open.row.start_ns = open.row.start_ns.max(at_ns);
            return None;
        }
        let paused_ns = open.paused_ns.filter(|&paused_ns| paused_ns <= at_ns);
        let duration_ns = paused_ns.unwrap_or(at_ns).saturating_sub(open.row.start_ns) as i64;
        let part = Range { duration_ns, cut_end: paused_ns.is_some(), ..open.row };
        open.row = Range { start_ns: at_ns, kind: Some(RangeKind::Continued), cut_start: false, ..open.row };
        open.hidden = paused_ns.is_some();
        Some(part)
    }

    pub fn end_batch<'a>(&mut self, ranges: impl Iterator<Item = &'a mut OpenRange>) {
        // Only the older switches: a range's end before a newer one may still be in its ring.
        if let Some(last) = self.switches[..self.switches_before_batch].last() {
            ranges.for_each(|open| self.settle(open, last.time_ns));
            self.switches.drain(..self.switches_before_batch);
        }
        self.switches_before_batch = self.switches.len();
    }

    /// Applies the switches inside a range, up to a time. Applying one twice changes nothing.
    pub fn settle(&self, open: &mut OpenRange, until_ns: u64) {
        let first = self.switches.partition_point(|switch| switch.time_ns < open.row.start_ns);
        for switch in self.switches[first..].iter().take_while(|switch| switch.time_ns <= until_ns) {
            if switch.thread.is_some() && switch.thread != open.row.thread {
                continue;
            }
            open.paused_ns = if switch.recording { None } else { open.paused_ns.or(Some(switch.time_ns)) };
            if switch.recording && std::mem::take(&mut open.hidden) {
                (open.row.start_ns, open.row.cut_start) = (switch.time_ns, true);
            }
        }
    }

    /// The range as it stands now, for an open state.
    pub fn settled(&self, mut open: OpenRange) -> OpenRange {
        self.settle(&mut open, u64::MAX);
        open
    }
}

fn until(pause: Pause, end_ns: u64) -> Pause {
    Pause { duration_ns: end_ns.saturating_sub(pause.start_ns) as i64, ..pause }
}
