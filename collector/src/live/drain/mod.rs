//! Reads the rings in batches. A batch's records stay in their rings until its segments and a
//! checkpoint are in the arena.

mod cutting;

use std::sync::atomic::Ordering;

use super::arena::Arena;
use super::assembler::{Assembler, Early, Listing, Record, SPARE_TEXT_BYTES};
use super::catalog::{Catalog, Definition};
use super::checkpoint::{Checkpoint, RingMark};
use super::clock::{Converter, read_ns};
use super::flight::{Flight, FlightMark};
use super::pieces::Cut;
use super::record::{Header, PREFIX_WORDS};
use crate::flight::FlightOptions;
use crate::format::tables::{Anchor, Ending, Loss, LossCause, Outcome};
use crate::format::{Indexer, SegmentEncoder};

/// The ring of definitions and pauses, which the session claims first.
const SHARED_RING: usize = 0;
/// A batch ends early at this much memory. It is well below the spool's size.
const BATCH_BYTES: usize = 1 << 20;
const ANCHOR_PERIOD_NS: u64 = 60_000_000_000;
const SNAPSHOT_PERIOD_NS: u64 = 90_000_000;
/// It is not renewed as ranges come and go in a pause, so it must not list them.
const PERIODIC: Listing = Listing { limit: 32, has_hidden: false };
const AT_CUT: Listing = Listing { has_hidden: true, ..PERIODIC };
/// For a checkpoint and the last snapshot.
const FULL: Listing = Listing { limit: 1 << 14, has_hidden: true };

#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    position: u64,
    head: u64,
    /// Every record before this was in the ring when an earlier batch stopped at an early one.
    waited_up_to: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    AtHead,
    AtEarlyRecord,
    OverBudget,
}

/// How far a recording has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub events: u64,
    pub dropped: u64,
    pub unfinished_kernels: u64,
}

pub struct Drain<'a> {
    /// As of the last batch.
    pub tally: Tally,
    arena: &'a Arena,
    assembler: Assembler,
    converter: Converter,
    cursors: Vec<Cursor>,
    /// Where the next batch begins, so that a ring which fills a batch alone starves no other.
    first_ring: usize,
    open_encoder: SegmentEncoder,
    indexer: Indexer,
    flight: Flight,
    /// The words that the batch may still take from the rings.
    allowance: u64,
    /// Of all pieces so far.
    file_bytes: u64,
    ended: bool,
    reported_losses: [u64; LossCause::ALL.len()],
    anchor_ns: Option<u64>,
    snapshot_ns: u64,
    snapshot_is_stale: bool,
    snapshot_was_empty: bool,
    has_progressed: bool,
    /// The count of events when the piece began.
    events_before_piece: u64,
}

impl<'a> Drain<'a> {
    /// Makes a new arena ready for [`Self::resume`].
    pub fn prepare(arena: &Arena, options: &FlightOptions) {
        let mut catalog = Catalog::default();
        options.properties().iter().for_each(|(key, value)| catalog.add(Definition::property(key, value)));
        let baseline = arena.clock().reading();
        let start = Checkpoint {
            file_bytes: 0,
            ended: false,
            next_call_id: 1,
            baseline,
            latest_ns: 0,
            definitions: catalog.store(arena),
            flight: FlightMark { piece: 1, piece_ns: baseline.ns, ..FlightMark::default() },
            reported_losses: Default::default(),
            rings: Vec::new(),
            open_segments: Vec::new(),
        };
        arena.header().pieces.set_cut(1, Cut { time_ns: baseline.ns, ..Cut::default() });
        start.store(arena);
    }

    /// Carries on from a checkpoint. The bytes of later batches follow its `file_bytes`.
    pub fn resume(arena: &'a Arena, checkpoint: &Checkpoint, indexer: Indexer) -> Self {
        let catalog = Catalog::load(arena, checkpoint.definitions);
        let options = FlightOptions::from_properties(|key| catalog.property(key));
        let mut assembler = Assembler::new(catalog);
        assembler.earlier_ns = checkpoint.latest_ns;
        assembler.next_call_id = checkpoint.next_call_id;
        assembler.expect_rings(checkpoint.rings.len());
        for (ring, mark) in checkpoint.rings.iter().enumerate() {
            assembler.set_thread(ring, mark.thread);
        }
        if let Err(cause) = assembler.restore_open(&checkpoint.open_segments) {
            tracing::warn!("the calls and ranges that were open are lost: {cause}");
        }
        if checkpoint.file_bytes == checkpoint.flight.piece_offset {
            assembler.begin_piece();
        }
        Self {
            tally: Tally::default(),
            arena,
            assembler,
            converter: Converter::new(checkpoint.baseline),
            cursors: checkpoint
                .rings
                .iter()
                .map(|mark| Cursor { position: mark.tail, ..Cursor::default() })
                .collect(),
            first_ring: 0,
            open_encoder: SegmentEncoder::new(true),
            indexer,
            flight: Flight::new(options, checkpoint.flight),
            allowance: 0,
            file_bytes: checkpoint.file_bytes,
            ended: checkpoint.ended,
            reported_losses: checkpoint.reported_losses,
            anchor_ns: None,
            snapshot_ns: 0,
            snapshot_is_stale: false,
            // A file that was begun may end with a snapshot, which a new one has to supersede.
            snapshot_was_empty: checkpoint.file_bytes == 0,
            has_progressed: false,
            events_before_piece: 0,
        }
    }

    /// Encodes what the rings hold, gives it to `write`, and frees the rings.
    /// Returns false if the batch had to leave records behind.
    pub fn batch<E>(&mut self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<bool, E> {
        let stop = self.read_rings();
        let now_ns = self.converter.now_ns();
        self.add_losses(now_ns);
        // A paused program's ranges pass through the rings too, and must not grow the file.
        let has_changed = std::mem::take(&mut self.assembler.has_visible_change);
        if has_changed && self.anchor_ns.is_none_or(|last_ns| now_ns >= last_ns + ANCHOR_PERIOD_NS) {
            self.add_anchor();
        }
        self.assembler.end_batch(now_ns);
        self.check_triggers();
        self.snapshot_is_stale |= has_changed;
        if self.snapshot_is_stale && now_ns >= self.snapshot_ns + SNAPSHOT_PERIOD_NS {
            self.add_snapshot(now_ns, PERIODIC);
        }
        self.commit(&mut write)?;
        self.cut_if_due(write)?;
        Ok(stop == Stop::AtHead)
    }

    /// Batches until all that the rings hold now is out, however fast threads add to them.
    pub fn catch_up<E>(&mut self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let heads: Vec<_> = (0..self.arena.rings_in_use()).map(|ring| self.arena.ring(ring).head()).collect();
        loop {
            let at_heads = self.batch(&mut write)?;
            if at_heads || self.cursors.iter().zip(&heads).all(|(cursor, &head)| cursor.position >= head) {
                return Ok(());
            }
        }
    }

    /// Has the next batch say what is open, however recent the last snapshot is.
    pub fn hasten_snapshot(&mut self) {
        self.snapshot_ns = 0;
    }

    /// Ends the file, with what was open at the end.
    pub fn finish<E>(
        mut self,
        outcome: Outcome,
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.ended {
            return Ok(());
        }
        self.catch_up(&mut write)?;
        if self.flight.is_waiting() {
            self.cut(true, &mut write)?;
        }
        let time_ns = self.converter.now_ns().max(self.assembler.latest_ns());
        self.add_snapshot(time_ns, FULL);
        self.assembler.cut_everything(time_ns);
        self.assembler.end_batch(time_ns);
        self.assembler.push(&Ending { time_ns, outcome: Some(outcome) });
        self.assembler.end_batch(time_ns);
        self.ended = true;
        self.commit(write)
    }

    fn read_rings(&mut self) -> Stop {
        let count = self.arena.rings_in_use().max(self.cursors.len());
        self.cursors.resize(count, Cursor::default());
        self.assembler.expect_rings(count);
        // The shared ring's head is taken last and its records read first, so that every
        // definition comes before the events that refer to it.
        for (ring, cursor) in self.cursors.iter_mut().enumerate().rev() {
            cursor.head = self.arena.ring(ring).head();
        }
        self.converter.update(self.arena.clock().reading());
        self.allowance = self.flight.options.keep.batch_bytes() / 8;

        let thread_rings =
            (0..count).map(|ring| (ring + self.first_ring) % count).filter(|&ring| ring != SHARED_RING);
        let order: Vec<_> = [SHARED_RING].into_iter().chain(thread_rings).take(count).collect();
        let mut stop = Stop::AtHead;
        // A second pass, because work can end on an earlier ring than it began on.
        for is_second_pass in [false, true] {
            for &ring in &order {
                match self.read_ring(ring, is_second_pass) {
                    Stop::OverBudget => {
                        self.first_ring = ring + 1;
                        return Stop::OverBudget;
                    }
                    Stop::AtEarlyRecord if is_second_pass => stop = Stop::AtEarlyRecord,
                    _ => {}
                }
            }
        }
        if stop == Stop::AtEarlyRecord {
            self.cursors.iter_mut().for_each(|cursor| cursor.waited_up_to = cursor.head);
        }
        stop
    }

    /// With `may_skip`, an early record that has waited a whole batch is passed over: nothing began
    /// what it ends, or the beginning was lost and counted.
    fn read_ring(&mut self, index: usize, may_skip: bool) -> Stop {
        let ring = self.arena.ring(index);
        let Cursor { mut position, head, waited_up_to } = self.cursors[index];
        let last = position.saturating_add(self.allowance);
        let kept_bytes = self.flight.options.keep.batch_bytes().min(BATCH_BYTES as u64) as usize;
        let max_bytes = BATCH_BYTES.min(SPARE_TEXT_BYTES + kept_bytes);
        let mut stop = Stop::AtHead;
        while position < head {
            let header = Header(ring.word(position));
            let is_intact = (PREFIX_WORDS as u64..=head - position).contains(&header.words());
            if !is_intact || head - position > ring.capacity() {
                tracing::warn!("the program overwrote the recorder's memory, and some events are lost");
                self.arena.count_loss(LossCause::Overwritten);
                position = head;
                break;
            }
            let (record, call_words) = (Record { ring, position, header }, 2 * PREFIX_WORDS as u64);
            if head - position >= call_words
                && self.assembler.apply_plain_call(index, record, &self.converter)
            {
                position += call_words;
            } else if let Err(Early) = self.assembler.apply(index, record, &self.converter)
                && !(may_skip && position < waited_up_to)
            {
                stop = Stop::AtEarlyRecord;
                break;
            } else {
                position += header.words();
            }
            if self.assembler.batch_bytes() > max_bytes || position > last {
                stop = Stop::OverBudget;
                break;
            }
        }
        self.allowance = last.saturating_sub(position);
        self.has_progressed |= position != self.cursors[index].position;
        self.cursors[index].position = position;
        stop
    }

    fn add_losses(&mut self, time_ns: u64) {
        for (&cause, reported) in LossCause::ALL.iter().zip(&mut self.reported_losses) {
            let total = self.arena.header().losses[cause as usize].load(Ordering::Relaxed);
            if total > *reported {
                self.assembler.push(&Loss { time_ns, cause: Some(cause), count: total - *reported });
                *reported = total;
            }
        }
    }

    fn add_anchor(&mut self) {
        let (time_ns, unix_ns) = (read_ns(libc::CLOCK_BOOTTIME), read_ns(libc::CLOCK_REALTIME));
        self.assembler.push(&Anchor { time_ns, unix_ns });
        self.anchor_ns = Some(time_ns);
    }

    fn add_snapshot(&mut self, time_ns: u64, listing: Listing) {
        let time_ns = time_ns.max(self.assembler.latest_ns());
        let snapshot = self.assembler.encode_open(&mut self.open_encoder, time_ns, listing);
        let is_empty = self.open_encoder.bytes.is_empty();
        if !(is_empty && self.snapshot_was_empty) {
            self.assembler.encoder.bytes.append(&mut self.open_encoder.bytes);
            self.assembler.push(&snapshot);
            self.assembler.end_batch(time_ns);
        }
        (self.snapshot_ns, self.snapshot_is_stale, self.snapshot_was_empty) = (time_ns, false, is_empty);
    }

    fn commit<E>(&mut self, write: impl FnOnce(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let bytes = &mut self.assembler.encoder.bytes;
        if !std::mem::take(&mut self.has_progressed) && bytes.is_empty() {
            return Ok(());
        }
        if !self.ended {
            self.indexer.extend(bytes);
        }
        self.hand_over(write)?;
        self.store_checkpoint();
        Ok(())
    }

    fn hand_over<E>(&mut self, write: impl FnOnce(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let bytes = &mut self.assembler.encoder.bytes;
        write(bytes)?;
        self.file_bytes += bytes.len() as u64;
        bytes.clear();
        Ok(())
    }

    fn store_checkpoint(&mut self) {
        let definitions = self.assembler.catalog.store(self.arena);
        let open = self.assembler.encode_open(&mut self.open_encoder, self.converter.now_ns(), FULL);
        self.tally = Tally {
            events: self.assembler.encoder.events,
            dropped: self.reported_losses.iter().sum(),
            unfinished_kernels: open.unfinished_kernels,
        };
        let mark = |(ring, cursor): (usize, &Cursor)| RingMark {
            tail: cursor.position,
            thread: self.assembler.thread_of(ring),
        };
        let checkpoint = Checkpoint {
            file_bytes: self.file_bytes,
            ended: self.ended,
            next_call_id: self.assembler.next_call_id,
            baseline: self.converter.baseline(),
            latest_ns: self.assembler.latest_ns(),
            definitions,
            flight: self.flight.mark,
            reported_losses: self.reported_losses,
            rings: self.cursors.iter().enumerate().map(mark).collect(),
            open_segments: std::mem::take(&mut self.open_encoder.bytes),
        };
        checkpoint.store(self.arena);
        for (ring, cursor) in self.cursors.iter().enumerate() {
            self.arena.ring(ring).release(cursor.position);
        }
    }
}
