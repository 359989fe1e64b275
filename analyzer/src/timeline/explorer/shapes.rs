//! What a screen can show of some tracks.
//!
//! Runs narrower than a pixel are merged by their running sums. Only wider ones are read, and a track has
//! at most one of those to a pixel, so the work is bounded by the screen and not by the trace.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;
use serde::Serialize;

use super::atlas::Atlas;
use super::labels::{Name, Namer, Naming};
use super::selection::{Events, RunId};
use super::tape::Position;
use super::workers::share;
use crate::model::{Progress, Result};

/// A closed stretch of trace time, and the width of a pixel, which is at least 1.
#[derive(Clone, Copy)]
pub(super) struct Screen {
    pub start_ns: u64,
    pub end_ns: u64,
    pub pixel_ns: u64,
}

impl Screen {
    /// Columns are fixed in time, not on the screen, so that panning does not shimmer.
    pub fn column_end(&self, time_ns: u64) -> u64 {
        (time_ns - time_ns % self.pixel_ns).saturating_add(self.pixel_ns)
    }
}

/// One event, or several that are too small to tell apart.
#[derive(Clone)]
pub(super) struct Shape {
    pub track: u32,
    /// That of its first event.
    pub id: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    pub events: u64,
    pub busy_ns: u64,
    pub name: Arc<Name>,
}

/// Shapes as the page reads them: six numbers each, of which the last is a position in `names`.
#[derive(Serialize)]
pub(super) struct Packed {
    names: Vec<(String, &'static str)>,
    tracks: Vec<(u32, Vec<u64>)>,
}

impl Atlas {
    /// By track, then time.
    pub fn shapes(&self, tracks: &[usize], screen: Screen) -> Result<Vec<Shape>> {
        let new_state = || (Namer::new(self), Vec::new(), Vec::new());
        let summaries =
            share(tracks.len(), &Progress::current(), new_state, |(namer, shapes, wide), job| {
                self.add_summaries(tracks[job], screen, namer, shapes, wide)
            })?;
        let (mut shapes, mut wide) = (Vec::new(), Vec::new());
        for (_, own_shapes, own_wide) in summaries {
            shapes.extend(own_shapes);
            wide.extend(own_wide);
        }
        let new_state = <(Vec<Shape>, HashMap<Naming, Arc<Name>>)>::default;
        let read = self.read(wide, new_state, |(shapes, names), events| {
            self.add_events(events, screen, names, shapes)
        })?;
        shapes.extend(read.into_iter().flat_map(|(shapes, _)| shapes));
        shapes.sort_by_key(|shape| (shape.track, shape.start_ns, shape.end_ns));
        shapes.dedup_by(|next, shape| join(shape, next, screen));
        Ok(shapes)
    }

    fn add_summaries(
        &self,
        number: usize,
        screen: Screen,
        namer: &mut Namer,
        shapes: &mut Vec<Shape>,
        wide: &mut Vec<RunId>,
    ) -> Result<()> {
        let track = &self.tracks[number];
        let Range { start: mut next, end } = track.near(screen.start_ns, screen.end_ns);
        let (runs, mut stride) = (&track.runs()[..end], 1);
        while let Some(run) = runs.get(next) {
            let first = next;
            next += 1;
            if !run.touches(screen.start_ns, screen.end_ns) {
                continue;
            }
            let is_wide = run.extent_ns() >= screen.pixel_ns;
            if is_wide && run.events > 1 {
                wide.push(RunId::new(number, first));
                continue;
            }
            if !is_wide && !track.is_crowded {
                let column_end = screen.column_end(run.start_ns);
                stride = count_while(&runs[first..], stride, |run| run.start_ns < column_end).max(1);
                // Only the last to begin in a column can be wider than it.
                next = first + stride - usize::from(runs[first + stride - 1].extent_ns() >= screen.pixel_ns);
            }
            let (sums, end_ns) = (track.sums(first..next), runs[next - 1].end_ns);
            shapes.push(Shape {
                track: number as u32,
                id: run.first.id(run.tape),
                start_ns: run.start_ns,
                end_ns,
                events: sums.events,
                busy_ns: sums.busy_ns,
                name: namer.name(track.place.process, run)?,
            });
        }
        Ok(())
    }

    fn add_events(
        &self,
        events: &Events,
        screen: Screen,
        names: &mut HashMap<Naming, Arc<Name>>,
        shapes: &mut Vec<Shape>,
    ) {
        let Events { sheet, process, tape, .. } = *events;
        let (starts, ends) = (&sheet.starts[..events.ordinals.end], &sheet.ends[..events.ordinals.end]);
        let mut next = events.ordinals.start;
        while starts.get(next).is_some_and(|&start_ns| start_ns <= screen.end_ns) {
            let first = next;
            next += 1;
            if ends[first] < screen.start_ns {
                continue;
            }
            let (start_ns, mut end_ns, mut busy_ns) =
                (starts[first], ends[first], ends[first] - starts[first]);
            if busy_ns < screen.pixel_ns {
                let limit_ns = screen.column_end(start_ns).min(screen.end_ns.saturating_add(1));
                while next < starts.len()
                    && starts[next] < limit_ns
                    && ends[next] - starts[next] < screen.pixel_ns
                {
                    (end_ns, busy_ns) =
                        (end_ns.max(ends[next]), busy_ns.saturating_add(ends[next] - starts[next]));
                    next += 1;
                }
            }
            // The event under the middle lends its colour, so colours appear in proportion to their time.
            let middle =
                first + ends[first..next - 1].partition_point(|&end| end < start_ns.midpoint(end_ns));
            let look_up = || self.name_of_event(process, tape, sheet, middle);
            let name = match tape.topic.has_own_names() {
                true => look_up(),
                false => {
                    Arc::clone(names.entry((process, tape, sheet.naming(middle))).or_insert_with(look_up))
                }
            };
            let (id, count) = (Position::new(events.segment, first).id(tape), (next - first) as u64);
            shapes.push(Shape {
                track: events.run.track,
                id,
                start_ns,
                end_ns,
                events: count,
                busy_ns,
                name,
            });
        }
    }

    pub fn shape_of(&self, events: &Events, ordinal: usize) -> Shape {
        let (start_ns, end_ns) = (events.sheet.starts[ordinal], events.sheet.ends[ordinal]);
        Shape {
            track: events.run.track,
            id: Position::new(events.segment, ordinal).id(events.tape),
            start_ns,
            end_ns,
            events: 1,
            busy_ns: end_ns - start_ns,
            name: self.name_of_event(events.process, events.tape, events.sheet, ordinal),
        }
    }
}

/// How many items at the front hold, searching outward from a guess. Neighbouring pixels hold about as many
/// runs, so this touches little memory.
fn count_while<T>(items: &[T], guess: usize, holds: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut step) = (guess.min(items.len()), guess.min(items.len()), 1);
    while low > 0 && !holds(&items[low - 1]) {
        (high, low, step) = (low - 1, low.saturating_sub(step), 2 * step);
    }
    while high < items.len() && holds(&items[high]) {
        (low, high, step) = (high + 1, items.len().min(high + step), 2 * step);
    }
    low + items[low..high].partition_point(holds)
}

/// Makes one of two neighbours if they overlap, or are small and begin in one column.
fn join(shape: &mut Shape, next: &Shape, screen: Screen) -> bool {
    let is_small = |shape: &Shape| shape.events > 1 || shape.end_ns - shape.start_ns < screen.pixel_ns;
    let shares_column =
        || is_small(shape) && is_small(next) && next.start_ns < screen.column_end(shape.start_ns);
    let joins = shape.track == next.track && (next.start_ns < shape.end_ns || shares_column());
    if joins {
        if next.busy_ns > shape.busy_ns {
            shape.name = Arc::clone(&next.name);
        }
        shape.end_ns = shape.end_ns.max(next.end_ns);
        shape.events += next.events;
        shape.busy_ns = shape.busy_ns.saturating_add(next.busy_ns);
    }
    joins
}

impl Packed {
    pub fn new(shapes: &[Shape]) -> Self {
        let mut names = IndexSet::<_, hashbrown::DefaultHashBuilder>::default();
        // Most shapes share their name with others, and comparing addresses is quicker.
        let mut positions = HashMap::new();
        let mut pack = |shapes: &[Shape]| {
            let mut numbers = Vec::with_capacity(6 * shapes.len());
            for shape in shapes {
                let add = || names.insert_full(Arc::clone(&shape.name)).0 as u64;
                let name = *positions.entry(Arc::as_ptr(&shape.name)).or_insert_with(add);
                let extent_ns = shape.end_ns - shape.start_ns;
                numbers.extend([shape.id, shape.start_ns, extent_ns, shape.events, shape.busy_ns, name]);
            }
            (shapes[0].track, numbers)
        };
        let tracks = shapes.chunk_by(|one, next| one.track == next.track).map(&mut pack).collect();
        Self { names: names.iter().map(|name| (name.text.clone(), name.style)).collect(), tracks }
    }
}
