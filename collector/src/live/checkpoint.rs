//! The point from which another process can carry on: how long the file is, how far each ring had
//! been read by then, and what was open.
//!
//! There are two slots. The collector fills the spare one and then names it in one store, so one of
//! them is whole wherever the process dies, and no record is taken twice or not at all.

use std::sync::atomic::Ordering;

use super::arena::{Arena, RINGS};
use super::catalog::{LogMark, words_of};
use super::clock::Reading;
use super::flight::FlightMark;
use crate::format::Cell;
use crate::format::tables::LossCause;

#[derive(Clone, Copy, Debug, Default)]
pub struct RingMark {
    pub tail: u64,
    pub thread: Option<u64>,
}

#[derive(Debug)]
pub struct Checkpoint {
    /// Of all pieces so far.
    pub file_bytes: u64,
    /// Those bytes include the `Ending`.
    pub ended: bool,
    pub next_call_id: u64,
    pub baseline: Reading,
    pub latest_ns: u64,
    pub definitions: LogMark,
    pub flight: FlightMark,
    pub reported_losses: [u64; LossCause::ALL.len()],
    pub rings: Vec<RingMark>,
    pub open_segments: Vec<u8>,
}

impl Checkpoint {
    /// Open segments that do not fit are cut off, and whole ones before the cut still count.
    pub fn store(&self, arena: &Arena) {
        let spare = arena.header().checkpoint.load(Ordering::Relaxed) ^ 1;
        let Reading { ticks, ns } = self.baseline;
        let fixed =
            [self.file_bytes, self.ended.into(), self.next_call_id, ticks, ns, self.rings.len() as u64];
        let rings = self.rings.iter().flat_map(|ring| [ring.tail, ring.thread.to_word()]);
        let open = words_of(&self.open_segments);
        let words = fixed
            .into_iter()
            .chain([self.latest_ns, self.definitions.slot, self.definitions.words])
            .chain(self.flight.to_words())
            .chain(self.reported_losses)
            .chain(rings)
            .chain([open.len() as u64])
            .chain(open);
        for (slot, word) in arena.checkpoint(spare).iter().zip(words) {
            slot.store(word, Ordering::Relaxed);
        }
        arena.header().checkpoint.store(spare, Ordering::Release);
    }

    /// For an arena whose collector is gone.
    pub fn load(arena: &Arena) -> Self {
        let slot = arena.checkpoint(arena.header().checkpoint.load(Ordering::Acquire));
        let mut words = slot.iter().map(|word| word.load(Ordering::Relaxed));
        let mut next = || words.next().unwrap_or(0);
        let [file_bytes, ended, next_call_id, ticks, ns, ring_count] = std::array::from_fn(|_| next());
        let [latest_ns, slot, log_words] = std::array::from_fn(|_| next());
        let flight = FlightMark::from_words(std::array::from_fn(|_| next()));
        let reported_losses = std::array::from_fn(|_| next());
        let ring = |_| RingMark { tail: next(), thread: Cell::from_word(next()) };
        let rings = (0..ring_count.min(RINGS as u64)).map(ring).collect();
        let open_words = next() as usize;
        Self {
            file_bytes,
            ended: ended != 0,
            next_call_id,
            baseline: Reading { ticks, ns },
            latest_ns,
            definitions: LogMark { slot, words: log_words },
            flight,
            reported_losses,
            rings,
            open_segments: words.take(open_words).flat_map(u64::to_le_bytes).collect(),
        }
    }
}
