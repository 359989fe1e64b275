//! A tape is one table of one process, as a list of segments. An event is known by its position on it.

use roctape_collector::format::tables::{Call, Kernel, Mark, Pause, Range, Transfer};
use roctape_collector::format::{Row, SegmentRef, Table};

use crate::model::{Process, Window};

/// The tables that are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Topic {
    Ranges,
    Marks,
    Calls,
    Pauses,
    Kernels,
    Copies,
}

impl Topic {
    pub const ALL: [Self; 6] =
        [Self::Ranges, Self::Marks, Self::Calls, Self::Pauses, Self::Kernels, Self::Copies];

    pub fn table(self) -> &'static Table {
        match self {
            Self::Ranges => Range::TABLE,
            Self::Marks => Mark::TABLE,
            Self::Calls => Call::TABLE,
            Self::Pauses => Pause::TABLE,
            Self::Kernels => Kernel::TABLE,
            Self::Copies => Transfer::TABLE,
        }
    }

    pub fn is_gpu_work(self) -> bool {
        matches!(self, Self::Kernels | Self::Copies)
    }

    /// Whether its names are texts of each segment, and so have no bound.
    pub fn has_own_names(self) -> bool {
        matches!(self, Self::Ranges | Self::Marks)
    }
}

/// Which of a process's tapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TapeId {
    pub topic: Topic,
    /// Whether it holds what was open at the last open state.
    pub unfinished: bool,
}

impl TapeId {
    pub const COUNT: usize = 2 * Topic::ALL.len();

    pub fn all() -> impl Iterator<Item = Self> {
        Topic::ALL.into_iter().flat_map(|topic| [false, true].map(|unfinished| Self { topic, unfinished }))
    }

    pub fn index(self) -> usize {
        2 * self.topic as usize + usize::from(self.unfinished)
    }
}

/// A segment's number on its tape, and an event's in that segment's sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(u64);

impl Position {
    /// A segment has at most 65,536 rows.
    const ORDINAL_BITS: u32 = 16;

    pub fn new(segment: usize, ordinal: usize) -> Self {
        Self((segment as u64) << Self::ORDINAL_BITS | ordinal as u64)
    }

    pub fn segment(self) -> usize {
        (self.0 >> Self::ORDINAL_BITS) as usize
    }

    pub fn ordinal(self) -> usize {
        (self.0 % (1 << Self::ORDINAL_BITS)) as usize
    }

    /// What the page knows the event by, within its process.
    pub fn id(self, tape: TapeId) -> u64 {
        self.0 * TapeId::COUNT as u64 + tape.index() as u64
    }

    pub fn of_id(id: u64) -> (TapeId, Self) {
        let tape = TapeId::all().nth(id as usize % TapeId::COUNT).expect("there are that many");
        (tape, Self(id / TapeId::COUNT as u64))
    }
}

#[derive(Default)]
pub(super) struct Tape {
    /// Those that reach into the window, in file order.
    pub segments: Vec<SegmentRef>,
    pub rows: u64,
    /// The first segment of each time that some were added.
    additions: Vec<usize>,
}

impl Tape {
    /// The segments that the file has gained, or `None` if it is no longer the same file.
    pub fn news(&self, process: &Process, id: TapeId, window: Window) -> Option<Vec<SegmentRef>> {
        let table = id.topic.table();
        let reaches = |at: &&SegmentRef| {
            process.trace_ns(at.header.min_ns) < window.until_ns
                && process.trace_ns(at.header.max_ns) >= window.since_ns
        };
        if id.unfinished {
            // An ending writes the ranges and pauses that were open as ordinary rows.
            let is_written = process.has_ended() && matches!(id.topic, Topic::Ranges | Topic::Pauses);
            // Such work is known only by its launch, so a queue of it would look like work that overlaps.
            let is_pending = process.is_running() && id.topic.is_gpu_work();
            let open = process.open_segments(table).filter(|_| !is_written && !is_pending);
            return Some(open.filter(reaches).copied().collect());
        }
        let [first_ns, last_ns] = [window.since_ns, window.until_ns].map(|edge| process.clock_at_edge(edge));
        let all = process.file.segments_during(table, first_ns, last_ns).filter(reaches);
        let Some(last) = self.segments.last() else { return Some(all.copied().collect()) };
        let mut backward = all.rev().peekable();
        let mut news = Vec::from_iter(std::iter::from_fn(|| backward.next_if(|at| at.offset > last.offset)));
        news.reverse();
        (backward.next() == Some(last)).then(|| news.into_iter().copied().collect())
    }

    pub fn add(&mut self, news: Vec<SegmentRef>) {
        self.rows += news.iter().map(|at| u64::from(at.header.rows)).sum::<u64>();
        self.additions.push(self.segments.len());
        self.segments.extend(news);
    }

    /// The numbers of the segments that were added last.
    pub fn latest(&self) -> std::ops::Range<usize> {
        self.additions.last().copied().unwrap_or(0)..self.segments.len()
    }

    /// With which addition a segment came, from 0.
    pub fn addition_of(&self, segment: usize) -> usize {
        self.additions.partition_point(|&first| first <= segment).saturating_sub(1)
    }
}
