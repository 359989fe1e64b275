//! The collector's side of the flight recorder: when a piece ends, and when a snapshot is due.
//!
//! A snapshot is asked for, waits, and is then taken by ending the piece. Whatever else asks for one
//! meanwhile joins it. It never waits so long that what asked for it could be let go.

use super::triggers::Reason;
use crate::flight::{FlightOptions, Keep};

/// What is kept is cut into about this many pieces.
const PIECES: u64 = 8;
/// A piece without events does not age until it has this much, so that a pause lets nothing go.
const MAX_EVENTLESS_BYTES: u64 = 1 << 20;
/// The longest that a snapshot waits for the GPU work that was in flight.
const MAX_GPU_WAIT_NS: u64 = 1_000_000_000;
/// After a snapshot, triggers gather for this long before they get the next.
const HOLD_OFF_NS: u64 = 10_000_000_000;
/// The triggers that a snapshot lists. Others are only counted.
const MAX_REASONS: u64 = 8;

impl Keep {
    pub(super) fn piece_ns(self) -> Option<u64> {
        self.ns.map(|ns| ns / PIECES)
    }

    /// What a batch may take from the rings, so that it stays a small part of the size.
    pub(super) fn batch_bytes(self) -> u64 {
        self.bytes.map_or(u64::MAX, |bytes| bytes / PIECES)
    }
}

/// Who wants a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asker {
    Trigger,
    /// By `roctape_snapshot`. It is not held off.
    Program,
    /// By `roctape ctl`. It is not held off, and does not count towards the maximum.
    User,
}

/// What a checkpoint keeps of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlightMark {
    /// The number of the piece that is being written, and where and when it began.
    pub piece: u64,
    pub piece_offset: u64,
    pub piece_ns: u64,
    /// The snapshots that have been asked for.
    pub snapshots: u64,
    /// Those of them that count towards the maximum.
    pub counted: u64,
    pub skipped: u64,
    /// The reasons of the snapshot that waits; 0 if none does.
    pub reasons: u64,
}

impl FlightMark {
    pub fn to_words(self) -> [u64; 7] {
        [
            self.piece,
            self.piece_offset,
            self.piece_ns,
            self.snapshots,
            self.counted,
            self.skipped,
            self.reasons,
        ]
    }

    pub fn from_words(words: [u64; 7]) -> Self {
        let [piece, piece_offset, piece_ns, snapshots, counted, skipped, reasons] = words;
        Self { piece, piece_offset, piece_ns, snapshots, counted, skipped, reasons }
    }
}

/// Where the recording stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub ns: u64,
    /// The bytes of all pieces so far.
    pub offset: u64,
}

pub struct Flight {
    pub options: FlightOptions,
    pub mark: FlightMark,
    /// When the snapshot that waits was first asked for, and when last.
    first_asked: Moment,
    last_asked_ns: u64,
    pub held_until_ns: u64,
    /// The piece's size without any event.
    pub opening_bytes: u64,
    /// The rows that are still to be written, with their snapshots' numbers.
    pub unwritten: Vec<(u64, Reason)>,
}

impl Flight {
    pub fn new(options: FlightOptions, mark: FlightMark) -> Self {
        let first_asked = Moment::default();
        Self {
            options,
            mark,
            first_asked,
            last_asked_ns: 0,
            held_until_ns: 0,
            opening_bytes: 0,
            unwritten: Vec::new(),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.mark.reasons > 0
    }

    /// Returns the snapshot's number, unless the maximum is reached.
    pub fn ask(&mut self, asker: Asker, now: Moment, reason: &dyn Fn() -> Reason) -> Option<u64> {
        let mark = &mut self.mark;
        if mark.reasons == 0 {
            if asker != Asker::User && mark.counted >= self.options.max_snapshots {
                mark.skipped += 1;
                return None;
            }
            mark.snapshots += 1;
            mark.counted += u64::from(asker != Asker::User);
            self.first_asked = now;
        }
        if asker != Asker::Trigger {
            self.held_until_ns = 0;
        }
        if mark.reasons < MAX_REASONS || asker == Asker::User {
            mark.reasons += 1;
            self.last_asked_ns = now.ns;
            self.unwritten.push((mark.snapshots, reason()));
        } else {
            mark.skipped += 1;
        }
        Some(mark.snapshots)
    }

    /// `oldest_launch_ns` is that of the GPU work in flight.
    pub fn is_snapshot_due(&self, now: Moment, oldest_launch_ns: impl FnOnce() -> Option<u64>) -> bool {
        if !self.is_waiting() {
            return false;
        }
        let keep = self.options.keep;
        let is_slipping = keep.bytes.is_some_and(|bytes| now.offset - self.first_asked.offset >= bytes / 4)
            || keep.ns.is_some_and(|ns| now.ns.saturating_sub(self.first_asked.ns) >= ns / 2);
        let has_waited = || {
            now.ns >= self.last_asked_ns + MAX_GPU_WAIT_NS
                || oldest_launch_ns().is_none_or(|launch_ns| launch_ns > self.last_asked_ns)
        };
        is_slipping || now.ns >= self.held_until_ns && has_waited()
    }

    pub fn is_piece_full(&self, now: Moment, has_events: bool) -> bool {
        let keep = self.options.keep;
        let new_bytes = (now.offset - self.mark.piece_offset).saturating_sub(self.opening_bytes);
        let is_old = keep.piece_ns().is_some_and(|ns| now.ns.saturating_sub(self.mark.piece_ns) >= ns);
        keep.bytes.is_some_and(|bytes| new_bytes >= bytes / PIECES)
            || is_old && (has_events || new_bytes >= MAX_EVENTLESS_BYTES)
    }

    /// Moves on to the next piece. With `takes_snapshot`, returns the number of the one that waited.
    pub fn cut(&mut self, now: Moment, takes_snapshot: bool) -> Option<u64> {
        (self.mark.piece, self.mark.piece_offset, self.mark.piece_ns) =
            (self.mark.piece + 1, now.offset, now.ns);
        takes_snapshot.then(|| {
            (self.mark.reasons, self.held_until_ns) = (0, now.ns + HOLD_OFF_NS);
            self.mark.snapshots
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storm_of_triggers_is_held_off_capped_and_counted() {
        let mut flight =
            Flight::new(FlightOptions { max_snapshots: 3, ..Default::default() }, Default::default());
        let reason = || Reason { start_ns: 0, duration_ns: 0, text: String::new() };
        let mut taken_s = Vec::new();
        for second in 1..=100 {
            let now = Moment { ns: second * 1_000_000_000, offset: 0 };
            flight.ask(Asker::Trigger, now, &reason);
            if flight.is_snapshot_due(now, || None) {
                flight.cut(now, true);
                taken_s.push(second);
            }
        }
        assert_eq!((taken_s, flight.unwritten.len(), flight.mark.skipped), (vec![1, 11, 21], 17, 83));
        assert_eq!(flight.ask(Asker::Program, Moment::default(), &reason), None);
        assert_eq!(flight.ask(Asker::User, Moment::default(), &reason), Some(4));
    }

    #[test]
    fn a_snapshot_waits_for_earlier_gpu_work_but_not_for_ever() {
        let keep = Keep { bytes: Some(4_000), ns: None };
        let mut flight = Flight::new(FlightOptions { keep, ..Default::default() }, Default::default());
        let at = |ns, offset| Moment { ns, offset };
        flight.ask(Asker::Trigger, at(50, 0), &|| Reason {
            start_ns: 0,
            duration_ns: 0,
            text: String::new(),
        });
        let is_due = |now, launch_ns| flight.is_snapshot_due(now, || Some(launch_ns));
        assert!(!is_due(at(60, 999), 40));
        assert!(is_due(at(60, 999), 55) && is_due(at(60, 1_000), 40) && is_due(at(1_000_000_050, 0), 40));
    }
}
