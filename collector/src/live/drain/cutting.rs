//! Ends one piece and begins the next, between two batches.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering;

use super::{AT_CUT, Drain, PERIODIC};
use crate::format::tables::{Ending, Outcome, key};
use crate::format::{Indexer, file_header};
use crate::live::catalog::Definition;
use crate::live::flight::{Asker, Moment};
use crate::live::pieces::Cut;
use crate::live::triggers::{self, Reason};

/// PC samples are fetched from the GPU several times within this.
const SAMPLE_LAG_NS: u64 = 400_000_000;

impl Drain<'_> {
    fn now(&self) -> Moment {
        Moment { ns: self.converter.now_ns(), offset: self.file_bytes }
    }

    /// Has a coming batch take a snapshot. Returns its number, unless the maximum is reached.
    pub fn ask_for_snapshot(&mut self, asker: Asker, text: &str) -> Option<u64> {
        let now = self.now();
        self.flight.ask(asker, now, &|| Reason { start_ns: now.ns, duration_ns: 0, text: text.into() })
    }

    /// Whether a snapshot waits for nothing but the GPU.
    pub fn is_about_to_snapshot(&self) -> bool {
        self.flight.is_waiting() && self.converter.now_ns() >= self.flight.held_until_ns
    }

    /// For a batch whose rows are all encoded.
    pub(super) fn check_triggers(&mut self) {
        let now = self.now();
        let Self { assembler, flight, arena, .. } = self;
        let (bytes, triggers) = (&assembler.encoder.bytes, std::mem::take(&mut flight.options.triggers));
        let segments = bytes.strip_prefix(&file_header()).unwrap_or(bytes);
        triggers::search(&triggers, segments, &assembler.catalog, |reason| {
            _ = flight.ask(Asker::Trigger, now, reason)
        });
        flight.options.triggers = triggers;

        let (has_rows, skipped) = (!flight.unwritten.is_empty(), flight.mark.skipped);
        let has_skipped = arena.header().pieces.triggers_skipped.swap(skipped, Ordering::Relaxed) != skipped;
        if has_rows || has_skipped {
            flight
                .unwritten
                .drain(..)
                .for_each(|(snapshot, reason)| assembler.add_trigger(snapshot, &reason));
            assembler.set_property(key::SNAPSHOTS, flight.mark.snapshots);
            assembler.set_property(key::TRIGGERS_SKIPPED, skipped);
            assembler.end_batch(now.ns);
        }
    }

    /// The launch of the oldest GPU work that is in flight, or whose samples may be.
    fn oldest_awaited_ns(&self) -> Option<u64> {
        let is_sampled = self.assembler.catalog.property(key::PC_SAMPLING).is_some();
        let sampled_ns = is_sampled.then(|| self.now().ns.saturating_sub(SAMPLE_LAG_NS));
        self.assembler.oldest_launch_ns().into_iter().chain(sampled_ns).min()
    }

    pub(super) fn cut_if_due<E>(&mut self, write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let takes_snapshot = self.flight.is_snapshot_due(self.now(), || self.oldest_awaited_ns());
        let has_events = self.assembler.encoder.events > self.events_before_piece;
        if takes_snapshot || self.flight.is_piece_full(self.now(), has_events) {
            self.cut(takes_snapshot, write)
        } else {
            Ok(())
        }
    }

    /// It does nothing while the disk is hundreds of pieces behind.
    pub(super) fn cut<E>(
        &mut self,
        takes_snapshot: bool,
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (pieces, next) = (&self.arena.header().pieces, self.flight.mark.piece + 1);
        if !pieces.has_room_for(next) {
            return Ok(());
        }
        if next == 2 {
            // Until now, this may have been an ordinary file.
            let recording = RandomState::new().hash_one((std::process::id(), self.now().ns));
            self.assembler.set_property(key::RECORDING, format!("{recording:016x}"));
            self.assembler.set_property(key::PIECE, 1);
            self.assembler.set_property(key::PIECE_START_NS, 0);
            self.assembler.end_batch(self.now().ns);
        }
        let time_ns = self.now().ns.max(self.assembler.latest_ns());
        self.add_snapshot(time_ns, AT_CUT);
        self.assembler.push(&Ending { time_ns, outcome: Some(Outcome::Continued) });
        self.assembler.end_batch(time_ns);
        self.hand_over(&mut write)?;

        // One checkpoint passes the ending and names the next piece, so a rescuer does both or neither.
        let snapshot = self.flight.cut(self.now(), takes_snapshot);
        for (key, value) in [(key::PIECE, next), (key::PIECE_START_NS, self.assembler.latest_ns())] {
            self.assembler.catalog.add(Definition::property(key, &value.to_string()));
        }
        pieces.set_cut(next, Cut { offset: self.file_bytes, time_ns, snapshot });
        self.store_checkpoint();
        pieces.newest.store(next, Ordering::Release);

        self.indexer = Indexer::new();
        self.events_before_piece = self.assembler.encoder.events;
        self.assembler.begin_piece();
        self.add_anchor();
        self.assembler.end_batch(time_ns);
        self.add_snapshot(time_ns, PERIODIC);
        self.commit(write)?;
        self.flight.opening_bytes = self.file_bytes - self.flight.mark.piece_offset;
        Ok(())
    }
}
