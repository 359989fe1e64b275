//! One segment's events, decoded and sorted into strands.
//!
//! A strand is events of one place that follow one another without overlap. The same segment always gives
//! the same sheet, so the atlas can refer to events by their ordinals in it.

use std::ops::Range;

use hashbrown::HashMap;
use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{Cell, Malformed, Row, Segment, Shape, TextList};

use super::reel::{PlaceKey, Reel};
use super::tape::{TapeId, Topic};
use crate::model::{Process, Result, Window};
use crate::timeline::lanes::Place;
use crate::timeline::tracks::MAX_TRACKS;

const START: usize = 0;
const DURATION: usize = 1;
const KERNEL_ID: usize = Kernel::TABLE.position("id");

/// A segment, and all that its sheet depends on.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub process: &'a Process,
    pub reel: &'a Reel,
    pub window: Window,
    pub tape: TapeId,
    pub segment: usize,
}

pub(super) struct Strand {
    pub place: Place,
    /// Tells the strands of one place apart.
    pub ply: u8,
    pub ordinals: Range<usize>,
}

#[derive(Default)]
pub(super) struct Sheet {
    /// By ordinal, in trace time.
    pub starts: Vec<u64>,
    pub ends: Vec<u64>,
    pub strands: Vec<Strand>,
    /// Only for a topic with names of its own.
    pub texts: TextList,
    /// Each ordinal's row in the segment; empty where they are the same.
    rows: Vec<u32>,
    columns: Vec<Vec<u64>>,
    what: usize,
    status: Option<usize>,
    sorter: Sorter,
}

/// Scratch space.
#[derive(Default)]
struct Sorter {
    by_key: HashMap<PlaceKey, usize>,
    by_place: HashMap<Place, usize>,
    places: Vec<Place>,
    /// The rows of each of `places`.
    members: Vec<Vec<u32>>,
    spare: Vec<u64>,
}

impl Sheet {
    /// A damaged segment gives an empty sheet.
    pub fn load(&mut self, origin: Origin) -> Result<()> {
        let Origin { process, reel, window, tape, segment } = origin;
        self.strands.clear();
        self.rows.clear();
        let at = &reel.tape(tape).segments[segment];
        let Some(common_key) = process.read(at, |segment| self.decode(segment, origin))? else {
            return Ok(());
        };
        let is_in_order = self.convert_times(process, at.header.min_ns..at.header.max_ns);
        let is_inside =
            || [self.starts.first(), self.ends.last()].iter().flatten().all(|&&ns| window.contains(ns));
        match common_key {
            Some(key) if is_in_order && is_inside() => {
                let place = reel.place(process, tape.topic, key, &self.texts);
                self.strands.push(Strand { place, ply: 0, ordinals: 0..self.starts.len() });
            }
            _ => self.sort(origin, common_key),
        }
        Ok(())
    }

    /// False if the segment has been damaged since the ordinal was noted.
    pub fn holds(&self, ordinal: usize) -> bool {
        self.strands.last().is_some_and(|last| ordinal < last.ordinals.end)
    }

    pub fn row(&self, ordinal: usize) -> usize {
        self.rows.get(ordinal).map_or(ordinal, |&row| row as usize)
    }

    /// When the last of some events of one strand ends.
    pub fn end_of(&self, ply: u8, ordinals: Range<usize>) -> u64 {
        let may_overlap = usize::from(ply) == MAX_TRACKS - 1;
        let first = if may_overlap { ordinals.start } else { ordinals.end - 1 };
        self.ends[first..ordinals.end].iter().copied().fold(0, u64::max)
    }

    /// The word that names an event, and that of its status.
    #[inline]
    pub fn naming(&self, ordinal: usize) -> (u64, u16) {
        let row = self.row(ordinal);
        let status = self.status.map_or(0, |position| self.columns[position][row]);
        (self.columns[self.what][row], status.try_into().unwrap_or(u16::MAX))
    }

    /// Returns the place key, if the header of each of its columns says that all rows share it.
    fn decode(&mut self, segment: &Segment, origin: Origin) -> Result<Option<PlaceKey>, Malformed> {
        let Origin { process, reel, tape, .. } = origin;
        let (table, layout) = (tape.topic.table(), tape.topic.layout());
        (self.what, self.status) = (layout.what, layout.status);
        self.columns.resize(table.columns.len().max(self.columns.len()), Vec::new());

        let has_blits = reel.blits(tape, origin.segment).next().is_some();
        let mut common_key = (!has_blits).then_some(PlaceKey::default());
        for (index, &position) in layout.place.iter().enumerate() {
            let (least, most) = segment.bounds(position).into_inner();
            common_key = common_key.filter(|_| least == most).map(|mut key| {
                key[index] = least;
                key
            });
        }
        let duration = (table.shape == Shape::Span).then_some(DURATION);
        let always =
            [Some(START), duration, Some(layout.what), layout.status, has_blits.then_some(KERNEL_ID)];
        let places = layout.place.iter().copied().filter(|_| common_key.is_none());
        let wanted = always.into_iter().flatten().chain(places).fold(0u64, |bits, at| bits | 1 << at);
        // A column that keeps its length need not be zeroed before it is filled.
        for (position, words) in self.columns.iter_mut().enumerate() {
            match wanted >> position & 1 {
                0 => words.clear(),
                _ => segment.column(position, words)?,
            }
        }
        let at = &reel.tape(tape).segments[origin.segment];
        process.judge_segment(at, segment, &self.columns)?;
        if process.crosses_cut(at) {
            process.clip_to_cut(table, &mut self.columns);
        }
        if tape.topic.has_own_names() {
            self.texts = segment.texts()?;
        }
        std::mem::swap(&mut self.starts, &mut self.columns[START]);
        if duration.is_some() {
            std::mem::swap(&mut self.ends, &mut self.columns[DURATION]);
        } else {
            self.ends.clear();
            self.ends.resize(self.starts.len(), 0);
        }
        Ok(common_key)
    }

    /// From clock readings and durations. Returns whether each event ends before the next begins.
    fn convert_times(&mut self, process: &Process, clock: Range<u64>) -> bool {
        // One subtraction serves, unless the segment reaches past an end of trace time.
        let origin_ns = clock.start.wrapping_sub(process.trace_ns(clock.start));
        let mut all_bits = 0;
        let is_plain = process.trace_ns(clock.end) == clock.end.wrapping_sub(origin_ns);
        if is_plain {
            for (start, end) in self.starts.iter_mut().zip(&mut self.ends) {
                // The low bit of a zigzag-coded word is its sign.
                let elapsed_ns = (*end >> 1) & (*end & 1).wrapping_sub(1);
                *start = start.wrapping_sub(origin_ns) & (u64::MAX >> 1);
                *end = *start + elapsed_ns;
                all_bits |= *end;
            }
        } else {
            for (start, end) in self.starts.iter_mut().zip(&mut self.ends) {
                let clock_end = start.saturating_add(i64::from_word(*end).max(0) as u64);
                (*start, *end) = (process.trace_ns(*start), process.trace_ns(clock_end));
                all_bits |= *end;
            }
        }
        let gaps = self.starts[1..].iter().zip(&self.ends).map(|(start, end)| start.wrapping_sub(*end));
        gaps.fold(all_bits, |bits, gap| bits | gap) >> 63 == 0
    }

    fn sort(&mut self, origin: Origin, common_key: Option<PlaceKey>) {
        self.group_by_place(origin, common_key);
        let Self { starts, ends, strands, rows, sorter, .. } = self;
        for (&place, members) in sorter.places.iter().zip(&mut sorter.members) {
            let mut add = |ply: usize, members: &[u32]| {
                let ordinals = rows.len()..rows.len() + members.len();
                strands.push(Strand { place, ply: ply as u8, ordinals });
                rows.extend_from_slice(members);
            };
            if members.is_sorted_by(|&a, &b| ends[a as usize] <= starts[b as usize]) {
                add(0, members);
            } else {
                untangle(members, starts, ends).iter().enumerate().for_each(|(ply, rows)| add(ply, rows));
            }
        }
        for times in [starts, ends] {
            sorter.spare.clear();
            sorter.spare.extend(rows.iter().map(|&row| times[row as usize]));
            std::mem::swap(times, &mut sorter.spare);
        }
    }

    fn group_by_place(&mut self, origin: Origin, common_key: Option<PlaceKey>) {
        let Origin { process, reel, window, tape, segment } = origin;
        let Sorter { by_key, by_place, places, members, .. } = &mut self.sorter;
        by_key.clear();
        by_place.clear();
        members[..places.len()].iter_mut().for_each(Vec::clear);
        places.clear();
        let (positions, blits) = (tape.topic.layout().place, Vec::from_iter(reel.blits(tape, segment)));
        let mut last = None;
        for (row, (&start_ns, &end_ns)) in self.starts.iter().zip(&self.ends).enumerate() {
            let id = || Option::<u64>::from_word(self.columns[KERNEL_ID][row]);
            if !window.overlaps(start_ns, end_ns)
                || blits.iter().any(|set| id().is_some_and(|id| set.contains(id)))
            {
                continue;
            }
            let key = common_key.unwrap_or_else(|| {
                std::array::from_fn(|index| positions.get(index).map_or(0, |&at| self.columns[at][row]))
            });
            let group = match last {
                Some((last_key, group)) if last_key == key => group,
                _ => *by_key.entry(key).or_insert_with(|| {
                    let place = reel.place(process, tape.topic, key, &self.texts);
                    *by_place.entry(place).or_insert_with(|| {
                        places.push(place);
                        members.resize_with(members.len().max(places.len()), Vec::new);
                        places.len() - 1
                    })
                }),
            };
            members[group].push(row as u32);
            last = Some((key, group));
        }
    }

    /// The name of an event whose topic has names of its own.
    pub fn own_name(&self, topic: Topic, ordinal: usize) -> Option<&str> {
        let id = topic.has_own_names().then(|| Cell::from_word(self.naming(ordinal).0))?;
        Some(self.texts.get(id).unwrap_or_default())
    }
}

/// Puts each row in the first ply with room. The last of [`MAX_TRACKS`] takes all that fit nowhere.
fn untangle(members: &mut [u32], starts: &[u64], ends: &[u64]) -> Vec<Vec<u32>> {
    members.sort_by_key(|&row| (starts[row as usize], ends[row as usize]));
    let mut plies: Vec<Vec<u32>> = Vec::new();
    for &row in &*members {
        let has_room =
            |ply: &Vec<u32>| ply.last().is_some_and(|&last| ends[last as usize] <= starts[row as usize]);
        match plies.iter().position(has_room).or((plies.len() == MAX_TRACKS).then_some(MAX_TRACKS - 1)) {
            Some(ply) => plies[ply].push(row),
            None => plies.push(vec![row]),
        }
    }
    plies
}
