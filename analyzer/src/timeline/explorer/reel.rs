//! A process's tapes, and what must be known of them all to tell where one row is drawn.

use std::collections::HashMap;

use roctape_collector::format::tables::{Call, Kernel, Mark, Pause, Range, RangeKind, Transfer};
use roctape_collector::format::{Cell, Row, TextList};

use super::tape::{Tape, TapeId, Topic};
use crate::model::{Process, Result};
use crate::timeline::gather::IdSet;
use crate::timeline::lanes::{Lane, Level, Place};

/// The words of a row's [`Layout::place`] columns.
pub(super) type PlaceKey = [u64; 4];

/// The few columns that drawing needs, by position.
pub(super) struct Layout {
    pub place: &'static [usize],
    /// What names an event.
    pub what: usize,
    pub status: Option<usize>,
}

macro_rules! layout {
    ($row:ty, [$($place:literal),+], $what:literal $(, $status:literal)?) => {
        const {
            let statuses: &[usize] = &[$(<$row>::TABLE.position($status))?];
            Layout {
                place: &[$(<$row>::TABLE.position($place)),+],
                what: <$row>::TABLE.position($what),
                status: statuses.first().copied(),
            }
        }
    };
}

impl Topic {
    pub(super) fn layout(self) -> Layout {
        match self {
            Self::Ranges => layout!(Range, ["thread", "kind", "name"], "name"),
            Self::Marks => layout!(Mark, ["thread"], "name"),
            Self::Calls => layout!(Call, ["thread", "depth"], "operation", "result"),
            Self::Pauses => layout!(Pause, ["thread"], "thread"),
            Self::Kernels => layout!(Kernel, ["device", "stream", "graph", "queue"], "symbol"),
            Self::Copies => layout!(Transfer, ["device", "source_device", "stream"], "direction"),
        }
    }
}

#[derive(Default)]
pub(super) struct Reel {
    tapes: [Tape; TapeId::COUNT],
    /// The kernels that are drawn as copies, for each addition to the tapes. They are kept apart so that a
    /// segment always gives the same sheet, however the file grows.
    blits: Vec<Option<IdSet>>,
    /// The devices on which each stream has run kernels.
    pub stream_devices: HashMap<u64, Vec<u64>>,
}

impl Reel {
    pub fn tape(&self, id: TapeId) -> &Tape {
        &self.tapes[id.index()]
    }

    pub fn tape_mut(&mut self, id: TapeId) -> &mut Tape {
        &mut self.tapes[id.index()]
    }

    /// To be called after each addition.
    pub fn note_blits(&mut self, process: &Process) -> Result<()> {
        let (mut blits, mut words) = (None::<IdSet>, Vec::new());
        for unfinished in [false, true] {
            let tape = self.tape(TapeId { topic: Topic::Copies, unfinished });
            for at in &tape.segments[tape.latest()] {
                let position = const { Transfer::TABLE.position("kernel") };
                if process.read(at, |segment| segment.column(position, &mut words))?.is_some() {
                    let ids = words.iter().filter_map(|&word| Option::<u64>::from_word(word));
                    ids.for_each(|id| blits.get_or_insert_default().insert(id));
                }
            }
        }
        self.blits.push(blits);
        Ok(())
    }

    /// The blits that a segment may hold: a copy is written at about the same time as its kernel.
    pub fn blits(&self, id: TapeId, segment: usize) -> impl Iterator<Item = &IdSet> + Clone {
        let addition = if id.unfinished { self.blits.len() - 1 } else { self.tape(id).addition_of(segment) };
        let near = &self.blits[addition.saturating_sub(1)..=addition];
        near.iter().flatten().filter(move |_| id.topic == Topic::Kernels)
    }

    pub fn place(&self, process: &Process, topic: Topic, key: PlaceKey, texts: &TextList) -> Place {
        let columns = topic.layout().place;
        let word = |position| columns.iter().position(|&column| column == position).map_or(0, |at| key[at]);
        let (lane, level) = match topic {
            Topic::Ranges => match Range::from_words(word) {
                Range { kind: Some(RangeKind::StartStop), .. } => (Lane::Process, Level::Ranges { depth: 0 }),
                row => (Lane::Thread(row.thread), Level::Ranges { depth: texts.depth(row.name) }),
            },
            Topic::Marks => (Lane::Thread(Mark::from_words(word).thread), Level::Marks),
            Topic::Calls => {
                let row = Call::from_words(word);
                (Lane::Thread(row.thread), Level::Calls { depth: row.depth })
            }
            Topic::Pauses => {
                let thread = Pause::from_words(word).thread;
                (thread.map_or(Lane::Process, |id| Lane::Thread(Some(id))), Level::Pauses)
            }
            Topic::Kernels => (Lane::of_kernel(&Kernel::from_words(word)), Level::Work),
            Topic::Copies => {
                let row = Transfer::from_words(word);
                let seen_on = row.stream.and_then(|handle| self.stream_devices.get(&handle));
                (Lane::of_copy(&row, process, seen_on.map_or(&[], Vec::as_slice)), Level::Work)
            }
        };
        Place { process: process.index, lane, level }
    }
}
