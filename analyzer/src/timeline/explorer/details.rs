//! What the page says about one shape, and its links: from GPU work to its launch, and back.

use roctape_collector::format::tables::{Call, Kernel};
use roctape_collector::format::{Cell, Row, SegmentRef};
use serde::Serialize;
use serde_json::{Value, json};

use super::atlas::Atlas;
use super::labels::caption;
use super::selection::{Events, RunId};
use super::shapes::{Packed, Screen, Shape};
use super::sheet::{Sheet, Strand};
use super::tape::{Position, TapeId, Topic};
use super::workers::share;
use crate::model::{Error, Process, Progress, Result};
use crate::timeline::shape::TextPool;

/// Of a call's work, the page gets this many: the first ones, and the last.
const MAX_WORK: usize = 256;
/// Another tool's trace may have GPU work start before its launch, by as much as its clocks disagree.
const CLOCK_SLACK_NS: u64 = 1_000_000_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Details {
    kind: &'static str,
    fields: Vec<Value>,
    separable: bool,
    launch: Packed,
    work: Packed,
    work_count: u64,
}

/// The first shapes and the last one, by start, of `count`.
#[derive(Default)]
struct Excerpt {
    shapes: Vec<Shape>,
    count: u64,
}

impl Excerpt {
    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.shapes.extend(other.shapes);
        self.shapes.sort_by_key(|shape| (shape.start_ns, shape.track));
        if self.shapes.len() > MAX_WORK {
            self.shapes.drain(MAX_WORK - 1..self.shapes.len() - 1);
        }
    }
}

/// Events that refer to one call.
struct Lookup {
    process: usize,
    topic: Topic,
    /// The position of the column with the call's id.
    column: usize,
    call: u64,
    /// How many rows there are, if that is known.
    rows: Option<u64>,
    /// Where on the process's clock they may be.
    clock: std::ops::RangeInclusive<u64>,
}

impl Atlas {
    /// Of the shape with this id on a track. `merged` is its stretch, if it has several events.
    pub fn details(&self, track: usize, id: u64, merged: Option<Screen>) -> Result<Details> {
        let (process, (tape, position)) = (self.tracks[track].place.process, Position::of_id(id));
        let unknown = || Error::Unmet(format!("track {track} has no event {id}"));
        let at = self.reels[process].tape(tape).segments.get(position.segment()).ok_or_else(unknown)?;
        let (origin, mut sheet) = (self.origin(process, tape, position.segment()), Sheet::default());
        sheet.load(origin)?;
        let (scan, mut columns) = (self.trace.scan(tape.topic.table()).all_columns(), Vec::new());
        let batch = scan.load(origin.process, at, &mut columns)?;
        let batch = batch.filter(|_| sheet.holds(position.ordinal())).ok_or_else(unknown)?;
        let word = |column| batch.words(column)[sheet.row(position.ordinal())];

        let mut pool = TextPool::default();
        let caption = caption(&batch, tape, word, &mut pool);
        let description = caption.kind.description();
        let known = description.fields.iter().zip(&caption.fields).filter(|(_, word)| word.0 > 0);
        let fields = known.filter(|_| merged.is_none()).map(|(field, &word)| {
            let mut described = json!(field);
            described["value"] = if field.is_text() { json!(pool.text(word)) } else { json!(word.0 - 1) };
            described
        });
        let (launch, work) = match tape.topic {
            _ if merged.is_some() => Default::default(),
            // A copy's first columns are those of a kernel.
            Topic::Kernels | Topic::Copies => {
                let launched = |column| {
                    if column <= const { Kernel::TABLE.position("graph") } { word(column) } else { 0 }
                };
                (self.launch_of(process, &Kernel::from_words(launched))?.shapes, Excerpt::default())
            }
            Topic::Calls => (Vec::new(), self.work_of(process, &Call::from_words(word))?),
            _ => Default::default(),
        };
        Ok(Details {
            kind: description.name,
            fields: fields.collect(),
            separable: merged.map(|stretch| self.is_separable(track, stretch)).transpose()?.unwrap_or(false),
            launch: Packed::new(&launch),
            work: Packed::new(&work.shapes),
            work_count: work.count,
        })
    }

    /// Whether a closer look shows several shapes in a stretch.
    fn is_separable(&self, track: usize, stretch: Screen) -> Result<bool> {
        let pixel_ns = ((stretch.end_ns - stretch.start_ns) / 64).max(1);
        let shapes = self.shapes(&[track], Screen { pixel_ns, ..stretch })?;
        let is_inside = |shape: &&Shape| shape.start_ns >= stretch.start_ns && shape.end_ns <= stretch.end_ns;
        Ok(shapes.iter().filter(is_inside).count() > 1)
    }

    fn launch_of(&self, process: usize, work: &Kernel) -> Result<Excerpt> {
        let Some(call) = work.call else { return Ok(Excerpt::default()) };
        let column = const { Call::TABLE.position("id") };
        let lookup = |clock| Lookup { process, topic: Topic::Calls, column, call, rows: Some(1), clock };
        // Nearly always the call was under way when its work was enqueued.
        let during = work.launch_ns.map(|launch_ns| self.look_up(&lookup(launch_ns..=launch_ns), false));
        match during.transpose()?.filter(|found| found.count > 0) {
            Some(found) => Ok(found),
            None => self.look_up(&lookup(0..=work.start_ns.saturating_add(CLOCK_SLACK_NS)), true),
        }
    }

    fn work_of(&self, process: usize, call: &Call) -> Result<Excerpt> {
        let Some(id) = call.id else { return Ok(Excerpt::default()) };
        let (column, mut work) = (const { Kernel::TABLE.position("call") }, Excerpt::default());
        for (topic, rows) in [(Topic::Kernels, call.kernels), (Topic::Copies, None)] {
            let clock = call.start_ns.saturating_sub(CLOCK_SLACK_NS)..=u64::MAX;
            work.absorb(self.look_up(&Lookup { process, topic, column, call: id, rows, clock }, false)?);
        }
        Ok(work)
    }

    /// Reads ever more segments at a time, until it has met all the rows.
    fn look_up(&self, lookup: &Lookup, backward: bool) -> Result<Excerpt> {
        let reaches = |at: &SegmentRef| {
            at.header.max_ns >= *lookup.clock.start() && at.header.min_ns <= *lookup.clock.end()
        };
        let mut segments = Vec::new();
        for tape in [false, true].map(|unfinished| TapeId { topic: lookup.topic, unfinished }) {
            let all = self.reels[lookup.process].tape(tape).segments.iter().enumerate();
            segments.extend(all.filter(|(_, at)| reaches(at)).map(|(segment, _)| (tape, segment)));
        }
        if backward {
            segments.reverse();
        }
        let (mut all, mut met, mut rest, mut at_once) = (Excerpt::default(), 0, &segments[..], 16);
        while !rest.is_empty() && lookup.rows.is_none_or(|rows| met < rows) {
            let now;
            (now, rest) = rest.split_at(at_once.min(rest.len()));
            let new_state = <(u64, Excerpt, Vec<u64>)>::default;
            let workers = share(now.len(), &Progress::current(), new_state, |(met, found, words), job| {
                let mut shapes = Vec::new();
                *met += self.look_in(lookup, now[job], words, &mut shapes)?;
                found.absorb(Excerpt { count: shapes.len() as u64, shapes });
                Ok(())
            })?;
            for (rows, found, _) in workers {
                met += rows;
                all.absorb(found);
            }
            at_once *= 2;
        }
        Ok(all)
    }

    /// Returns how many rows refer to the call. Those that are not drawn give no shape.
    fn look_in(
        &self,
        lookup: &Lookup,
        (tape, segment): (TapeId, usize),
        words: &mut Vec<u64>,
        shapes: &mut Vec<Shape>,
    ) -> Result<u64> {
        let (origin, wanted) = (self.origin(lookup.process, tape, segment), Some(lookup.call).to_word());
        let met = count_in(
            origin.process,
            &origin.reel.tape(tape).segments[segment],
            lookup.column,
            wanted,
            words,
        )?;
        if met > 0 {
            let mut sheet = Sheet::default();
            sheet.load(origin)?;
            for strand in &sheet.strands {
                for ordinal in strand.ordinals.clone().filter(|&at| words[sheet.row(at)] == wanted) {
                    let run =
                        self.run_of(strand, tape, Position::new(segment, ordinal), sheet.starts[ordinal]);
                    let (process, ordinals) = (lookup.process, strand.ordinals.clone());
                    let events =
                        run.map(|run| Events { run, process, tape, segment, sheet: &sheet, ordinals });
                    shapes.extend(events.map(|events| self.shape_of(&events, ordinal)));
                }
            }
        }
        Ok(met)
    }

    fn run_of(&self, strand: &Strand, tape: TapeId, position: Position, start_ns: u64) -> Option<RunId> {
        let tracks = self.shelves.get(&self.shelf(strand.place, tape.topic))?;
        tracks.iter().flat_map(|&track| self.runs_during(track, start_ns, start_ns)).find(|&id| {
            let run = self.run(id);
            (run.tape, run.ply) == (tape, strand.ply) && (run.first..=run.last).contains(&position)
        })
    }
}

/// How often a column has a word. Unless that is never, `words` is the column.
fn count_in(
    process: &Process,
    at: &SegmentRef,
    column: usize,
    word: u64,
    words: &mut Vec<u64>,
) -> Result<u64> {
    let count = process.read(at, |segment| {
        if !segment.bounds(column).contains(&word) {
            return Ok(0);
        }
        segment.column(column, words)?;
        Ok(words.iter().filter(|&&other| other == word).count() as u64)
    })?;
    Ok(count.unwrap_or(0))
}
